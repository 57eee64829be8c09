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

    def period_end(self, time: float | None) -> float:
        """Periods are counted from the epoch, so that hourly freezes come on the hour."""
        if self.seconds is None:
            return math.inf
        return -math.inf if time is None else (time // self.seconds + 1) * self.seconds

    def docs_to_freeze(self, counter: OnlineCounter, times: Array | None) -> int:
        """How many more documents come before the next freeze. By time, the first document of a
        later period is the last of them: its row is made before its time is known."""
        if self.seconds is None or times is None:
            return self.next_count(counter.n_docs) - counter.n_docs
        now = counter.time
        if now is None:
            now = times.item(np.isnan(times).argmin())
        later = times >= self.period_end(now)
        return int(later.argmax()) + 1 if later.any() else NEVER

    def describe(self, counter: OnlineCounter) -> str:
        if self.every is None:
            return "freezes only by hand"
        if self.seconds is None:
            return f"next freeze at document {self.next_count(counter.n_docs):,}"
        if counter.time is None:
            return f"freezes every {self.every} of stream time, once documents have times"
        return f"next freeze at {_moment(self.period_end(counter.time))}"


def _moment(seconds: float) -> str:
    try:
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"
    except (ValueError, OverflowError, OSError):
        return f"time {math.floor(seconds)}"
