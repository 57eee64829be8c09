"""Giving the records of a run's files in order, and keeping track of which are counted."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from streambow.records.batch import Records
from streambow.sources.ledger import Ledger
from streambow.sources.ledger.backlog import Backlog
from streambow.sources.ledger.waiting import DateContext, Pending
from streambow.state.ahead import Ahead
from streambow.state.dates import DateGuard
from streambow.state.sorter import Keyed, Sorter
from streambow.threads import Helpers

_OWN_FILE = -1  # the owner of a record that is a whole file


@dataclass
class _OnDisk(Pending):
    """Records that can be read again, so that the ledger need only know which are counted."""

    note: Callable[[Records, slice], None] = field(kw_only=True)

    def count_to(self, stop: int) -> None:
        self.note(self.records, slice(self.done, stop))
        self.done = stop


def in_source_order(batch: Records, ledger: Ledger) -> Pending:
    if (backlog := ledger.backlogs.get(batch.stream)) is not None:
        assert batch.numbers is not None
        wanted = backlog.uncounted(batch.numbers)
        batch = batch if wanted.all() else batch.take(wanted)

    def note(records: Records, counted: slice) -> None:
        if records.marks is not None:
            ledger.progress.mark(records.marks[counted])
        if backlog is not None and records.numbers is not None:
            backlog.flip(records.numbers[counted])

    return _OnDisk(batch, note=note)


@dataclass
class _Stretch:
    """Consecutive batches of one file, or of one-document files."""

    backlog: Backlog | None
    guard: DateGuard
    wanted: np.ndarray = field(default_factory=lambda: np.empty(0, np.bool_))  # of those it holds
    last_time: float = -math.inf


class TimeOrder:
    """An undated record stays behind the one before it in its file, or else comes first."""

    def __init__(self, ledger: Ledger, folder: Path, tolerance: float) -> None:
        self._ledger, self._tolerance = ledger, tolerance
        self._new, self._corrections = Sorter(folder), Sorter(folder)
        self._stretch: _Stretch | None = None
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.oldest = math.inf
        self._serial = 0
        # For each stretch: the serial number that it starts at, and its place in `_backlogs`.
        self._starts: list[int] = []
        self._owners: list[int] = []
        self._backlogs: list[Backlog] = []

    def __bool__(self) -> bool:
        return bool(self._stretch or self._corrections)

    def add(self, batch: Records, clock: float | None) -> None:
        if batch.previous_labels is not None:
            self.finish_reading()
            self._begin_stretch(None, clock)
            self._corrections.add(self._keyed(batch, _own_times(batch)))
            return
        backlog = self._ledger.backlogs.open(batch, clock) if batch.stream else None
        stretch = self._stretch
        if stretch is None or stretch.backlog is not backlog:
            self.finish_reading()
            stretch = self._begin_stretch(backlog, clock)
        if backlog is None:
            wanted = np.ones(len(batch.texts), np.bool_)
        else:
            assert batch.numbers is not None
            wanted = backlog.uncounted(batch.numbers)
        stretch.wanted = np.concatenate((stretch.wanted, wanted))
        self._sort(stretch, stretch.guard.admit(batch))

    def _begin_stretch(self, backlog: Backlog | None, clock: float | None) -> _Stretch:
        self._starts.append(self._serial)
        self._owners.append(_OWN_FILE if backlog is None else len(self._backlogs))
        if backlog is not None:
            self._backlogs.append(backlog)
            clock = backlog.clock  # so that a run after a crash judges the dates alike
        self._stretch = _Stretch(backlog, DateGuard(DateContext.starting(clock), self._tolerance))
        return self._stretch

    def finish_reading(self) -> None:
        if self._stretch:
            self._sort(self._stretch, self._stretch.guard.flush())
        self._stretch = None

    def _sort(self, stretch: _Stretch, batch: Records) -> None:
        if not (count := len(batch.texts)):
            return
        wanted, stretch.wanted = stretch.wanted[:count], stretch.wanted[count:]
        times = _own_times(batch)
        if stretch.backlog is not None:
            times = _filled(times, stretch.last_time)
            stretch.last_time = times.item(-1)
        if wanted.any():
            keyed = self._keyed(batch, times)
            keyed = keyed if wanted.all() else keyed.take(wanted)
            if keyed.records.times is not None:
                self.oldest = np.fmin.reduce(keyed.records.times, initial=self.oldest)
            self._new.add(keyed)

    def _keyed(self, batch: Records, times: np.ndarray) -> Keyed:
        first, self._serial = self._serial, self._serial + len(times)
        return Keyed(batch.take(slice(None)), times, np.arange(first, self._serial))

    def drain(self, helpers: Helpers) -> Iterator[Pending]:
        """The new records, and then the corrections. Call `finish_reading` first."""
        starts, owners = np.array(self._starts), np.array(self._owners, np.int32)
        for sorter in (self._new, self._corrections):
            with closing(Ahead(sorter.drain(), helpers)) as pieces:
                for keyed in pieces:
                    pieces.start_next()
                    own = owners[starts.searchsorted(keyed.serials, "right") - 1]
                    yield _OnDisk(keyed.records, note=self._noting(own))
        self._ledger.backlogs.settle(is_reading=False)
        self._start_afresh()

    def _noting(self, owners: np.ndarray) -> Callable[[Records, slice], None]:
        def note(records: Records, counted: slice) -> None:
            if records.marks is not None:
                self._ledger.progress.mark(records.marks[counted])
            if records.numbers is not None and (owned := owners[counted] != _OWN_FILE).any():
                own, numbers = owners[counted][owned], records.numbers[counted][owned]
                self._ledger.backlogs.note_counted(self._backlogs, own, numbers)

        return note

    def close(self) -> None:
        self._new.close()
        self._corrections.close()


def _own_times(batch: Records) -> np.ndarray:
    if batch.times is None:
        return np.full(len(batch.texts), -math.inf)
    undated = np.isnan(batch.times)
    return np.where(undated, -math.inf, batch.times) if undated.any() else batch.times


def _filled(times: np.ndarray, last: float) -> np.ndarray:
    """Each missing time replaced by the one before it."""
    if (dated := times > -math.inf).all():
        return times
    nearest = np.maximum.accumulate(np.where(dated, np.arange(len(times)), -1))
    return np.where(nearest < 0, last, times[nearest])
