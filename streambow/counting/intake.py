"""How documents get into a counter: under one lock, through a queue, and never by halves."""

import math
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any, TypeVar

import numpy as np

from streambow.counting.counts import Counts
from streambow.counting.time_rules import Time, Times, as_seconds, missing_time, without_future
from streambow.interrupts import UninterruptedLock
from streambow.kernel.types import Array
from streambow.text.documents import CHUNK_BYTES, Document
from streambow.text.strings import Terms
from streambow.timeline.numbering import Counted
from streambow.timeline.recorder import Recorder

Result = TypeVar("Result")
_QUEUED_BYTES = 96  # what a queued text and its time take beside the characters


class Intake:
    """The half of `OnlineCounter` that learns.

    Single documents wait in a queue until a batch is worth a call to the kernels, or until anything
    is read or changed.
    """

    def __init__(self, counts: Counts, recorder: Recorder) -> None:
        self._counts, self._recorder = counts, recorder
        self.analyzer, self.half_life = counts.analyzer, counts.clock.half_life
        self.lock = UninterruptedLock()
        self.queue_lock = self.lock.bare  # enough for `add`, which changes nothing by halves
        self._failure: str | None = None
        self._empty_queue()

    def _empty_queue(self) -> None:
        self._queue: list[Any] = []  # a document, its time, a document, its time, ...
        self._n_queued = 0
        self._queue_room = min(CHUNK_BYTES, (self._counts.memory or math.inf) / 64)

    def update(self, doc: Document, time: Time = None) -> None:
        with self.queue_lock:
            if not self.add(doc, time, math.inf):
                terms = self.analyzer.scanner.scan_one(doc)
                self.learn_terms(terms, self.checked_times(np.array([as_seconds(time)])))

    def add(self, doc: Document, time: Time, limit: float) -> bool:
        """Queue a document, under `queue_lock`. It declines if `n_docs` would reach `limit`, and
        while a half-life still waits for its first time."""
        counts = self._counts
        if counts.n_docs + self._n_queued + 1 >= limit or (
            self.half_life and counts.clock.lacks_time
        ):
            return False
        if type(doc) is str and len(doc) <= CHUNK_BYTES and self.analyzer.tokenizer is None:
            size = len(doc) + _QUEUED_BYTES
        else:  # a bad document or a tokenizer must fail now, not when the queue is counted
            doc, size = self.analyzer.scanner.hold(doc)
        seconds = None if time is None else as_seconds(time)
        # Python runs signal handlers only at calls and loops, so none can run from this check on.
        if counts.n_docs + self._n_queued + 1 >= limit:
            return False
        self._queue += doc, seconds
        self._n_queued += 1
        self._queue_room -= size
        if self._queue_room < 0:
            self._current()
        return True

    def update_many(self, docs: Iterable[Document], times: Iterable[Time] | None = None) -> None:
        for terms, seconds in Times(times, docs).beside(self.analyzer.scanner.chunks(docs)):
            self.learn_terms(terms, self.checked_times(seconds))

    def checked_times(self, times: Array | None, needed_by: str | None = None) -> Array | None:
        """The times at which documents will be counted. Raises if a half-life in time, or the
        option `needed_by`, would have none to go by."""
        if needed_by is None and isinstance(self.half_life, timedelta):
            needed_by = "half_life"
        if needed_by and self.time is None and (times is None or np.isnan(times).all()):
            raise missing_time(needed_by)
        return None if times is None else without_future(times, self.time)

    def learn_terms(self, terms: Terms, times: Array | None) -> Array | None:
        """Count documents that the analyzer has scanned, at their `checked_times`. May give the
        terms' numbers in the tally."""
        return self._change(self._learn, terms, times)

    def advance(self, time: Time) -> None:
        """Move the stream's clock on with no document, as when a live stream falls silent."""
        with self.lock:
            seconds = without_future(np.array([as_seconds(time)]), self.time).item()
            self._change(self._counts.wait_until, seconds)

    @property
    def n_docs(self) -> int:
        with self.queue_lock:
            return self._counts.n_docs + self._n_queued

    @property
    def time(self) -> float | None:
        """The latest time seen, in epoch seconds."""
        return None if math.isnan(time := self._current().clock.time) else time

    def _current(self) -> Counts:
        """The counts, with every queued document in them."""
        with self.queue_lock:
            if self._n_queued or self._failure:
                self._change(lambda: None)
            return self._counts

    def _change(self, change: Callable[..., Result], *arguments: Any) -> Result:
        """Count the queued documents, then make a change. Signals wait for both. After anything
        else that breaks them off, such as running out of memory, the counts are half updated and
        must never be read or saved."""
        with self.lock:
            if self._failure:
                raise RuntimeError(
                    f"{self._failure} broke off an update, so these counts are no longer whole: "
                    "load the last saved state, or start afresh"
                )
            try:
                if self._n_queued:
                    self._learn_queue()
                return change(*arguments)
            except BaseException as error:
                self._failure = type(error).__name__
                raise

    def _learn_queue(self) -> None:
        docs, start = self._queue[::2], 0
        times = without_future(np.array(self._queue[1::2], np.float64), self._counts.clock.time)
        self._empty_queue()
        for terms in self.analyzer.scanner.chunks(docs):
            self._learn(terms, times[start : (start := start + terms.n_docs)])

    def _learn(self, terms: Terms, times: Array | None) -> Array | None:
        tally = self._counts.tally
        size_before, first_uses = tally.table.size, None
        if times is not None and self._recorder.width and not terms.is_long:
            first_uses = np.empty(terms.strings.size + 2, np.int32)
            first_uses[0] = 0
        numbers, counted = self._counts.learn(terms, times, first_uses), None
        if numbers is not None and first_uses is not None:
            places = first_uses[1 : 1 + first_uses.item(0)]
            counted = Counted(numbers, places, tally.table, size_before, tally.numbering)
        self._recorder.learn(terms, times, counted)
        return numbers
