"""When the next freeze comes. It depends on the stream alone."""

import math
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from streambow import options
from streambow.counting.counter import OnlineCounter
from streambow.kernel.types import Array

NEVER = 2**62
_EARLY, _STEP = (100, 1_000), 10_000


class Schedule:
    def __init__(self, every: Any) -> None:
        self.every = "auto" if every == "auto" else options.period("freeze_every", every)
        self.seconds = self.every.total_seconds() if isinstance(self.every, timedelta) else None

    def next_count(self, n_docs: int) -> int:
        """The number of documents, above `n_docs`, after which a freeze is due."""
        step = self.every
        if step == "auto":
            step = next((point for point in _EARLY if n_docs < point), _STEP)
        return (n_docs // step + 1) * step if isinstance(step, int) else NEVER

    def period_start(self, time: Any) -> Any:
        """Periods are counted from the epoch, so that hourly freezes come on the hour."""
        return time // self.seconds * self.seconds

    def docs_in_period(self, readings: Array) -> int:
        """How many of the clock's readings come before the first of a later period."""
        periods = self.period_start(readings)
        later = periods > periods[np.isnan(periods).argmin()]
        return int(later.argmax()) if later.any() else len(readings)

    def describe(self, counter: OnlineCounter) -> str:
        if self.every is None:
            return "freezes only by hand"
        if self.seconds is None:
            return f"next freeze at document {self.next_count(counter.n_docs):,}"
        if counter.time is None:
            return f"freezes every {self.every} of stream time, once documents have times"
        due = self.period_start(counter.time) + self.seconds
        return f"next freeze at {_moment(due)}"


def _moment(seconds: float) -> str:
    try:
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"
    except (ValueError, OverflowError, OSError):
        return f"time {math.floor(seconds)}"
