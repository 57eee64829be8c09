"""What a vectorizer has learned, and the loop that learns more and freezes on schedule."""

import math
from collections.abc import Callable
from typing import Any

from streambow.counting.counter import OnlineCounter
from streambow.counting.times import Time, as_seconds
from streambow.kernel.types import Array
from streambow.options import stored_period
from streambow.text.documents import Document, as_text
from streambow.text.strings import Terms
from streambow.vectorizer.history import History, Stats
from streambow.vectorizer.schedule import Schedule
from streambow.vocabulary.freezing import freeze
from streambow.vocabulary.settings import Settings
from streambow.vocabulary.snapshot import Snapshot

Onlooker = Callable[[Terms, Snapshot], None]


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
        self.snapshot = list(history)[-1]
        self._due = 0  # the count of the next freeze, as last worked out

    def continuing(self, counter: OnlineCounter, history: History) -> "Learner":
        """These options, applied to what was learned before."""
        return Learner(counter, history, self.settings, self.schedule, self.keep)

    def differences(self, other: "Learner") -> list[str]:
        """The options that differ and that cannot change in mid-stream."""
        pairs: list[tuple[object, object, str]]
        pairs = [(self.counter, other.counter, n) for n in ("analyzer", "memory", "half_life")]
        pairs.append((self.snapshot, other.snapshot, "n_features"))
        return [
            name for ours, theirs, name in pairs if getattr(ours, name) != getattr(theirs, name)
        ]

    def options(self) -> dict[str, Any]:
        return self.settings._asdict() | {
            "memory": self.counter.memory,
            "half_life": stored_period(self.counter.half_life),
            "freeze_every": stored_period(self.schedule.every),
            "keep_snapshots": self.keep,
        }

    def freeze(self, since: float | None = None) -> Snapshot:
        counter = self.counter
        with counter.lock:
            snapshot, turnover = freeze(counter, self.settings, self.snapshot)
            if since is None:  # the document that set the clock came under the snapshot before
                since = (
                    -math.inf if counter.time is None else math.nextafter(counter.time, math.inf)
                )
            stats = Stats(
                snapshot.version,
                snapshot.n_docs,
                snapshot.time,
                len(snapshot),
                *turnover,
                counter.max_error,
                len(counter),
                counter.tally.bytes_in_use,
            )
            self.history.add(snapshot, since, stats, self.keep)
            self.snapshot = snapshot
            return snapshot

    def learn_one(self, doc: Document, time: Time) -> None:
        counter = self.counter
        with counter.lock:
            if time is not None and self.schedule.seconds:
                doc, time = as_text(doc), as_seconds(time)
                self._freeze_if_later_period(time)
            n_docs = counter.add(doc, time)
            if n_docs >= self._due:
                self._due = self.schedule.next_count(n_docs - 1)
                if n_docs == self._due:
                    self.freeze()

    def learn(self, terms: Terms, times: Array | None, before: Onlooker | None = None) -> None:
        """`before` is first shown each stretch of the documents, with the snapshot it is under."""
        counter, schedule, start = self.counter, self.schedule, 0
        with counter.lock:
            while start < terms.n_docs:
                due = schedule.next_count(counter.n_docs)
                stop = min(terms.n_docs, start + due - counter.n_docs)
                if times is not None and schedule.seconds:
                    self._freeze_if_later_period(times.item(start))
                    stop = start + schedule.docs_in_period(counter.clock.readings(times[start:]))
                part = terms.between(start, stop)
                if before is not None:
                    before(part, self.snapshot)
                counter.learn_terms(part, None if times is None else times[start:stop])
                if counter.n_docs == due:
                    self.freeze()
                start = stop

    def _freeze_if_later_period(self, time: float) -> None:
        now, start = self.counter.time, self.schedule.period_start(time)
        if now is not None and start > self.schedule.period_start(now):
            self.freeze(start)
