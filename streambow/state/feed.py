"""From a run's sources to the records to count, in the order in which to count them.

The ledger is true at every step: a record that has been read is counted, or waits in the ledger,
or is noted there to be read again. So a commit may fall anywhere between two steps.
"""

import math
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from streambow.counting.time_rules import without_future
from streambow.records.batch import Records
from streambow.sources import dispatch
from streambow.sources.base import Context, SourceError
from streambow.sources.ledger.waiting import Pending
from streambow.sources.pipes import PipeSource
from streambow.sources.read_options import ReadOptions
from streambow.state.ahead import Ahead
from streambow.state.dates import DateGuard
from streambow.state.events import Events
from streambow.state.ordering import TimeOrder, in_source_order
from streambow.state.period_ends import span_in_force
from streambow.state.remembered import Opened
from streambow.state.totals import Totals
from streambow.threads import NO_HELPERS, Helpers

if TYPE_CHECKING:
    from streambow.vectorizer.stream import StreamVectorizer

_SILENCE_SECONDS = 1.0  # after which a date waits no longer for others to bear it out
_MOST_UNDATED = 1000  # records that may wait for a stream's first date


class Pause(Enum):
    READING = "records were read, but none is ready to count"
    IDLE = "the sources have nothing new"


class Feed:
    def __init__(
        self,
        vec: "StreamVectorizer",
        opened: list[Opened],
        options: ReadOptions,
        context: Context,
        folder: Path,
        totals: Totals,
        events: Events,
    ) -> None:
        self._vec, self._ledger, self._options, self._context = vec, vec.ledger, options, context
        self._totals, self._events, self._by_time = totals, events, context.by_name
        # Files are sorted as one, so they come before pipes and servers.
        self._opened = sorted(opened, key=_keeps_order) if self._by_time else opened
        self._tolerance = _tolerance(vec)
        self._names_time = any(one.options.named("time") for one in opened)
        self._order = TimeOrder(self._ledger, folder, self._tolerance)
        self._oldest = math.inf
        self._heard_at = time.monotonic()
        self.has_advanced = False  # whether the ledger has changed
        self.failure: BaseException | None = None  # of a source, which leaves the ledger true

    def steps(self, helpers: Helpers) -> Generator[Pending | Pause, None, None]:
        """The caller counts all of each `Pending` before it asks for the next."""
        self._ledger.backlogs.begin_run()
        self._ledger.waiting.dates.catch_up(self._vec.counter.time)
        by_source = {id(one.source): one for one in self._opened}
        sources = [one.source for one in self._opened]
        # A batch that was read ahead is dropped if the run ends, which a pipe cannot afford.
        ahead = NO_HELPERS if any(isinstance(source, PipeSource) for source in sources) else helpers
        batches = Ahead(dispatch.sourced_batches(sources, self._context, self._options), ahead)
        with closing(self._order), closing(batches):
            yield from self._ready()
            while True:
                try:
                    found = next(batches)
                    if found:
                        self._check_times(found[1])
                except StopIteration:
                    break
                except (ValueError, OSError, KeyboardInterrupt) as error:
                    self.failure = error
                    break
                if not found:
                    yield from self._idle()
                    continue
                if not dispatch.reads_files(found[0]):
                    yield from self._sorted()
                as_read = self._take(by_source[id(found[0])], found[1])
                batches.start_next()
                if as_read:
                    yield as_read
                    self._ledger.backlogs.settle()
                yield from self._ready()
                yield Pause.READING
            # After a failure the oldest records may be unread, so the others stay on disk.
            # `strict`, though, promises to count what came before the bad record.
            stopped_at_record = self._options.strict and isinstance(self.failure, SourceError)
            if not self._context.stop.is_set() and (self.failure is None or stopped_at_record):
                yield from self._sorted(helpers)
                yield from self._ready(is_last=True)

    def _check_times(self, batch: Records) -> None:
        clock = self._vec.counter.time
        if batch.times is not None:
            self._oldest = np.fmin.reduce(batch.times, initial=self._oldest)
            batch.times = without_future(batch.times, self._oldest if clock is None else clock)
        may_be_dated = batch.times is not None or self._names_time or self._oldest < math.inf
        if len(batch.texts) and self._lacks_clock and not may_be_dated:
            raise _no_times(batch.ids[0] if batch.ids else "the source")

    def _take(self, opened: Opened, batch: Records) -> Pending | None:
        """Sorts the records, queues them, or gives them to be counted as they are."""
        uses_time, is_file = self._vec.uses_time, not _keeps_order(opened)
        is_sorted = is_file and self._by_time and (uses_time or self._names_time or batch.is_mail)
        # Unsorted dates are judged as they pass, which reading them again would not repeat.
        can_reread = is_sorted or (is_file and not uses_time)
        with self._vec.counter.lock:  # which keeps signal handlers from seeing half of this
            self._note(opened, batch, can_reread)
            if not len(batch.texts):
                return None
            if is_sorted:
                self._order.add(batch, self._vec.counter.time)
            elif can_reread:
                return in_source_order(batch, self._ledger)
            else:
                self._queue(batch)
            return None

    def _note(self, opened: Opened, batch: Records, can_reread: bool) -> None:
        ledger, skips = self._ledger, batch.skips
        self._context.advance(batch)
        self.has_advanced = True
        # A folder that is read together with another gives one batch with nothing in it.
        if len(batch.texts) or not (skips or batch.positions):
            opened.remember(ledger)
        if len(batch.texts):
            ledger.last_heard[opened.key], self._heard_at = time.time(), time.monotonic()
            if can_reread and batch.stream:
                ledger.backlogs.open(batch, self._vec.counter.time)
        if (backlog := ledger.backlogs.get(batch.stream)) is not None:
            skips = backlog.unreported(skips)
        ledger.note_skips(skips)
        self._totals.note(skips, batch.bad_times)
        for skip in skips:
            self._events.post("skip", place=skip.place, cause=skip.reason, records=skip.records)

    def _queue(self, batch: Records) -> None:
        """Puts records that keep their order in the ledger, which from now on answers for them."""
        ledger = self._ledger
        if (backlog := ledger.backlogs.get(batch.stream)) is not None:
            assert batch.numbers is not None
            wanted = backlog.uncounted(batch.numbers)
            backlog.flip(batch.numbers[wanted])
            batch = batch.take(wanted)
        if batch.marks is not None:
            ledger.progress.mark(batch.marks)
        if batch.previous_labels is not None:
            self._flush_dates()
            ledger.waiting.add(batch)
        else:
            ledger.waiting.add(DateGuard(ledger.waiting.dates, self._tolerance).admit(batch))

    def _flush_dates(self) -> None:
        waiting = self._ledger.waiting
        with self._vec.counter.lock:
            waiting.add(DateGuard(waiting.dates, self._tolerance).flush())

    def _idle(self) -> Iterator[Pending | Pause]:
        yield from self._sorted()
        if time.monotonic() - self._heard_at > _SILENCE_SECONDS:
            self._flush_dates()
            yield from self._ready()
        yield Pause.IDLE

    def _sorted(self, helpers: Helpers = NO_HELPERS) -> Iterator[Pending]:
        if not self._order or self._context.stop.is_set():
            return
        self._order.finish_reading()
        if not self._start_clock(self._order.oldest):
            raise _no_times("every record")
        for pending in self._order.drain(helpers):
            yield pending
            if self._context.stop.is_set():
                return

    def _ready(self, is_last: bool = False) -> Iterator[Pending]:
        waiting = self._ledger.waiting
        if is_last:
            self._flush_dates()
        if waiting.ready and self._lacks_clock and not self._start_clock(waiting.first_time()):
            if not is_last and len(waiting) <= _MOST_UNDATED:
                return
            self._flush_dates()
            if not self._start_clock(waiting.first_time()):
                raise _no_times(f"each of the first {len(waiting):,} records")
        while waiting.ready:
            yield waiting.ready[0]
            waiting.ready.popleft()

    @property
    def _lacks_clock(self) -> bool:
        return self._vec.uses_time and self._vec.counter.time is None

    def _start_clock(self, first: float) -> bool:
        """Undated records before the first date are counted at that date. False if none came."""
        if self._lacks_clock and first < math.inf:
            self._vec.counter.advance(float(first))
        return not self._lacks_clock


def _keeps_order(opened: Opened) -> bool:
    return not dispatch.reads_files(opened.source)


def _no_times(place: str) -> SourceError:
    return SourceError(
        f"{place} has no time, which a `half_life` or `freeze_every` in time needs: name one with "
        "`time_field`, or give those as numbers of documents"
    )


def _tolerance(vec: "StreamVectorizer") -> float:
    """The longest step of the clock that does no harm if it is wrong."""
    spans = (span_in_force(vec, name) for name in ("half_life", "freeze_every"))
    return min((span for span in spans if span), default=math.inf)
