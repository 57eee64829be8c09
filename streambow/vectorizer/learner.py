"""What a vectorizer has learned, and how it learns more and freezes on schedule."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from streambow.counting.counter import OnlineCounter
from streambow.counting.erasing import Erasure
from streambow.counting.time_rules import Time, as_seconds
from streambow.kernel.types import Array
from streambow.options import stored_period
from streambow.text.documents import Document
from streambow.text.strings import Terms
from streambow.vectorizer.history import History, Stats
from streambow.vectorizer.schedule import Schedule
from streambow.vocabulary.settings import Settings
from streambow.vocabulary.snapshot import Snapshot
from streambow.vocabulary.working import WorkingVocabulary


class Learner:
    def __init__(
        self,
        counter: OnlineCounter,
        history: History,
        settings: Settings,
        schedule: Schedule,
        keep: int | None,
    ) -> None:
        self.counter, self.history = counter, history
        self.settings, self.schedule, self.keep = settings, schedule, keep
        self._start_from_history()

    def _start_from_history(self) -> None:
        self.snapshot = list(self.history)[-1]
        self.prepared: Snapshot | None = self.snapshot  # there are no tables to share yet
        self._vocabulary = WorkingVocabulary(self.counter, self.settings, self.snapshot)
        self._look_at_schedule()

    def _look_at_schedule(self) -> None:
        """No freeze comes before `_due` documents, or before the time `_period_end`."""
        self._due = self.schedule.next_count(self.counter.n_docs)
        self._period_end = self.schedule.period_end(self.counter.time)
        if self._period_end == -math.inf:  # each document is checked until one has a time
            self._due = 0

    def continuing(self, counter: OnlineCounter, history: History) -> "Learner":
        """These options, applied to what was learned before."""
        return Learner(counter, history, self.settings, self.schedule, self.keep)

    def differences(self, other: "Learner") -> list[str]:
        """The options that differ and that cannot change in mid-stream."""
        pairs: list[tuple[object, object, str]]
        pairs = [(self.counter, other.counter, name) for name in ("analyzer", "half_life")]
        pairs.append((self.snapshot, other.snapshot, "n_features"))
        return [
            name for ours, theirs, name in pairs if getattr(ours, name) != getattr(theirs, name)
        ]

    def adopt(self, other: "Learner", counter_options: dict[str, Any]) -> None:
        """Go on under the other's options. Newly pinned terms get their names at once."""
        with self.counter.lock:
            self.counter.configure(**counter_options)
            self.settings, self.schedule, self.keep = other.settings, other.schedule, other.keep
            self.history.trim(self.keep)
            self._start_from_history()
            if not self._names_pinned():
                self.freeze(closing=True)

    def options(self) -> dict[str, Any]:
        timeline = self.counter.timeline
        return self.settings._asdict() | {
            "memory": self.counter.memory,
            "half_life": stored_period(self.counter.half_life),
            "freeze_every": stored_period(self.schedule.every),
            "keep_snapshots": self.keep,
            "pinned": sorted(self.counter.pinned),
            "timeline": None if timeline is None else stored_period(timeline.period),
            "timeline_memory": self.counter.timeline_memory,
        }

    def checked_times(self, times: Array | None) -> Array | None:
        return self.counter.checked_times(times, "freeze_every" if self.schedule.seconds else None)

    def learn_one(self, doc: Document, time: Time) -> None:
        counter = self.counter
        with counter.queue_lock:
            late = time is not None and as_seconds(time) >= self._period_end
            if late or not counter.add(doc, time, self._due):  # a freeze may be due
                terms = counter.analyzer.scanner.scan_one(doc)
                self.learn([(terms, np.array([as_seconds(time)]))])
                self._look_at_schedule()  # a merge may have moved the counter past it

    def learn(self, chunks: Iterable[tuple[Terms, Array | None]]) -> None:
        for terms, times in chunks:
            times, done = self.checked_times(times), 0
            while done < terms.n_docs:
                with self.counter.lock:
                    done = self.learn_part(terms, times, done, terms.n_docs)

    def learn_part(
        self,
        terms: Terms,
        times: Array | None,
        start: int,
        stop: int,
        take_rows: Callable[[WorkingVocabulary, Terms, Array | None], None] | None = None,
    ) -> int:
        """Learn the documents from `start` up to `stop` or to the next freeze, and give where that
        ended. `take_rows` is called before that freeze. The caller holds the counter's lock."""
        counter, ahead = self.counter, None if times is None else times[start:stop]
        due = start + self.schedule.docs_to_freeze(counter, ahead)
        stop = min(stop, due)
        part = terms.between(start, stop)
        numbers = counter.learn_terms(part, None if ahead is None else ahead[: stop - start])
        if take_rows:
            take_rows(self._vocabulary, part, numbers)
        if stop == due:
            self.freeze()
        elif not self._due:
            self._look_at_schedule()
        return stop

    def freeze(self, closing: bool = False) -> Snapshot:
        counter = self.counter
        with counter.lock:
            if closing and self._is_current(self.snapshot) and self._names_pinned():
                return self.snapshot
            # With no schedule, the snapshots that close runs are all that there is to keep.
            closing = closing and self.schedule.every is not None
            self.prepared = None
            turnover = self._vocabulary.freeze(self.snapshot.version + 1, closing)
            snapshot = self.snapshot = self._vocabulary.snapshot
            corpus = snapshot.corpus
            when = corpus.version, corpus.n_docs, corpus.time
            health = (
                0 if corpus.exact else counter.max_error,
                corpus.tracked,
                counter.tally.bytes_in_use,
            )
            self.history.add(snapshot, Stats(*when, len(snapshot), *turnover, *health), self.keep)
            self._look_at_schedule()
            return snapshot

    def prepare_snapshot(self) -> Snapshot:
        """The latest snapshot, made ready to give rows. It stays in `prepared` until the next."""
        with self.counter.lock:
            self._vocabulary.share_layout()
            prepared = self.prepared = self.snapshot
        return prepared

    def _is_current(self, snapshot: Snapshot) -> bool:
        counted = self.counter.n_docs, self.counter.n_tokens
        unchanged = (snapshot.n_docs, snapshot.corpus.n_tokens) == counted
        return unchanged and snapshot.settings == self.settings

    def _names_pinned(self) -> bool:
        return all(term in self.snapshot for term in self.counter.pinned)

    def advance_time(self, seconds: float) -> Snapshot | None:
        counter = self.counter
        with counter.lock:
            if counter.time is None:
                return None
            period_end = self.schedule.period_end(counter.time)
            counter.advance(seconds)
            self._look_at_schedule()
            if counter.time < period_end:
                return None
            regular = [kept for kept in self.history if not kept.corpus.closing]
            return None if regular and self._is_current(regular[-1]) else self.freeze()

    def erase(self, erasure: Erasure) -> None:
        """Take terms that have left the counter out of the retained snapshots too."""
        if erasure.terms.size:
            self.history.replace(snapshot.without(erasure.matches) for snapshot in self.history)
        self._start_from_history()
