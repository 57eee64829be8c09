"""Users' times as epoch seconds. NaN stands for a missing one."""

import math
import sys
from collections.abc import Iterable, Iterator, Sized
from datetime import UTC, datetime
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from streambow.kernel.types import Array
from streambow.text.strings import Terms

Time = datetime | float | None
LATEST = 1e19  # admits any 64-bit count, and keeps every age finite


def as_seconds(time: Any, position: int | None = None) -> float:
    if type(time) in (float, int) and abs(time) <= LATEST:
        return float(time)
    if time is None or time is getattr(sys.modules.get("pandas"), "NA", None):
        return math.nan
    if isinstance(time, datetime):
        if time != time:  # pandas' NaT
            return math.nan
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    if isinstance(time, np.datetime64):
        return float(_from_datetime64(time))
    name = "time" if position is None else f"the time of document {position}"
    if not isinstance(time, Real) or isinstance(time, bool):
        raise TypeError(f"{name} is {time!r}, not a datetime, epoch seconds or None")
    if abs(float(time)) > LATEST:
        raise ValueError(f"{name} is {time!r}, which is no moment in epoch seconds")
    return float(time)


def _from_datetime64(times: Any) -> Any:
    return (times.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


class Times:
    """Hands out the times that go with the documents, a chunk at a time."""

    def __init__(self, times: Any, docs: object) -> None:
        if times is not None and (
            isinstance(times, str)
            or not isinstance(times, Iterable)
            or getattr(times, "ndim", 1) != 1
        ):
            raise TypeError(f"times must hold one time for each document, not be {times!r}")
        if isinstance(times, Sized) and isinstance(docs, Sized) and len(times) != len(docs):
            raise ValueError(f"there are {len(docs)} documents but {len(times)} times")
        if getattr(getattr(times, "dtype", None), "kind", "O") in "fiuM":
            times = np.asarray(times)
        self._source: Any = times if times is None or isinstance(times, np.ndarray) else iter(times)
        self._position = 0

    def beside(self, chunks: Iterable[Terms]) -> Iterator[tuple[Terms, Array | None]]:
        """Each chunk with its times, up to the first bad time, which raises."""
        for terms in chunks:
            if self._source is None:
                yield terms, None
                continue
            seconds, failure = self._take(terms.n_docs)
            self._position += len(seconds)
            if len(seconds) == terms.n_docs:
                yield terms, seconds
                continue
            if len(seconds):
                yield terms.between(0, len(seconds)), seconds
            raise failure or ValueError(f"times ends before document {self._position}")

    def _take(self, count: int) -> tuple[Array, Exception | None]:
        given: Any
        if isinstance(self._source, np.ndarray):
            given = self._source[self._position : self._position + count]
            if given.dtype.kind == "M":
                given = _from_datetime64(given)
            plain = given.dtype.kind in "fiu"
        else:
            given = list(islice(self._source, count))
            plain = set(map(type, given)) <= {float, int}
        if plain and not (abs(seconds := np.array(given, np.float64)) > LATEST).any():
            return seconds, None
        checked: list[float] = []
        try:
            for position, time in enumerate(given, self._position):
                checked.append(as_seconds(time, position))
        except (TypeError, ValueError) as error:
            return np.array(checked), error
        return np.array(checked), None
