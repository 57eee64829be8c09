"""Keeps the timeline: learns documents within its memory, forgets, merges and saves.

It looks at its size only when what it was given since the last look could have filled it, and
shrinks only then. That moment depends on the stream alone, so batching never shows.
"""

from collections import deque
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

import numpy as np

from streambow import options, sections
from streambow.kernel.types import Array
from streambow.text.strings import Strings, Terms
from streambow.text.table import TermTable
from streambow.timeline import periods
from streambow.timeline.cell_kernels import CELL, PERIOD
from streambow.timeline.grid import Grid
from streambow.timeline.numbering import Counted, Numbering, affordable
from streambow.timeline.shrinking import shrink

# The shares of the memory above which it shrinks, and to which.
FULL, SHRUNK = 7 / 8, 5 / 8
# A look comes at least this often, so that the log of a shuffled stream stays short.
MOST_CREDIT = 2**26
_COUNTS = ("n_undated", "n_earlier", "_credit")


class Recorder:
    def __init__(
        self, period: timedelta | str | None = "auto", memory: int | str | None = "16MiB"
    ) -> None:
        self.width, self.memory = _checked(period, memory)  # a width of 0: there is no timeline
        self.n_undated = 0
        self.n_earlier = 0  # documents that were counted where there was no timeline
        self._clear()

    def _clear(self) -> None:
        self._credit = min(self.memory or MOST_CREDIT, MOST_CREDIT)  # bytes until the next look
        self._grid = Grid(self.memory or MOST_CREDIT)
        self._numbering = Numbering(self.memory)
        self._journal: Journal | None = None

    @classmethod
    def starting_late(cls, n_docs: int) -> "Recorder":
        recorder = cls()
        recorder.n_earlier = n_docs
        return recorder

    @property
    def period(self) -> timedelta | None:
        return self.width * periods.MILLISECOND if self.width else None

    @property
    def grid(self) -> Grid:
        """The counts, folded."""
        if not self._grid.is_folded:
            if self._journal is not None:
                self._journal.add(*self._grid.log())
            self._grid.fold()
        return self._grid

    @property
    def n_docs(self) -> int:
        return int(self.grid.periods["n_docs"].sum())

    @property
    def nbytes(self) -> int:
        # A stream in order of time is measured as it lies, which keeps its last period open.
        grid = self.grid if self._grid.needs_adding_up else self._grid
        return grid.periods.nbytes + grid.cells.nbytes + self._numbering.term_bytes

    def learn(self, terms: Terms, times: Array | None, counted: Counted | None = None) -> None:
        if not self.width:
            self.n_earlier += terms.n_docs
        elif times is None:
            self.n_undated += terms.n_docs
        elif terms.is_long:
            self._learn_long(terms, times)
        else:
            numbers, first_uses = counted[:2] if counted else (None, None)
            undated = np.isnan(times)
            if undated.any():
                self.n_undated += int(undated.sum())
                terms, numbers = _only(terms, numbers, ~undated)
                times, first_uses = times[~undated], None
            self._numbering.follow(self._grid, counted, len(times) == len(undated))
            self._learn_dated(terms, np.ascontiguousarray(times), numbers, first_uses)

    def _learn_dated(
        self, terms: Terms, times: Array, numbers: Array | None, first_uses: Array | None
    ) -> None:
        done = 0
        while done < len(times):
            stop = done + affordable(terms.rows[done:], self._credit)
            part = terms.between(done, stop)
            theirs = None if numbers is None else numbers[terms.rows[done] : terms.rows[stop]]
            ours, count, spent = self._numbering.number(
                self._grid, part, theirs, self._credit, stop == len(times)
            )
            uses = first_uses
            if uses is not None and done:
                start = terms.rows.item(done)
                uses = uses[uses.searchsorted(np.int32(start)) :] - start
            self._grid.record(ours, part.rows, uses, times[done : done + count], self.width)
            done += count
            self._credit -= spent
            if self._credit <= 0:
                self._look()

    def _learn_long(self, document: Terms, times: Array) -> None:
        distinct, whole = _distinct(document, self.memory)
        self.learn(distinct, times)
        if not whole and not np.isnan(times[0]):
            uncertain = np.zeros(1, PERIOD)
            uncertain["start"] = int(np.floor(times[0] * 1000)) // self.width * self.width
            uncertain["width"], uncertain["floor"] = self.width, 1
            self._grid.append(uncertain, np.zeros(0, CELL))

    def _look(self) -> None:
        if self.memory and self.nbytes > FULL * self.memory:
            self._renumber(shrink(self.grid, int(SHRUNK * self.memory)))
        self._credit = max(min((self.memory or 2**62) - self.nbytes, MOST_CREDIT), 1)

    def _renumber(self, numbers: Array | None) -> None:
        """After any change but learning."""
        self._numbering.renumber(self._grid, numbers)
        self._journal = None

    def check_forget(self, times: Array | None, n_docs: int) -> None:
        unplaced = n_docs if times is None else n_docs - np.count_nonzero(self._holds(times))
        if unplaced > self.n_undated + self.n_earlier:
            raise ValueError(
                "cannot forget: the timeline counts each document under its time, so give the "
                "`times` that these documents were learned with"
            )

    def _holds(self, times: Array) -> Array:
        """Which of the times lie in a period that has documents."""
        held, moments = self.grid.periods, np.floor(times * 1000)
        ended = (held["start"] + held["width"]).searchsorted(moments, side="right")
        return held["start"].searchsorted(moments, side="right") > ended

    def forget(self, terms: Terms, times: Array | None) -> None:
        placed = np.zeros(terms.n_docs, np.bool_) if times is None else self._holds(times)
        unplaced = terms.n_docs - int(placed.sum())
        undated = min(unplaced, self.n_undated)
        self.n_undated -= undated
        self.n_earlier = max(self.n_earlier - (unplaced - undated), 0)
        if times is None or not placed.any():
            return
        if terms.is_long:
            terms = _distinct(terms, self.memory)[0]
        forgotten = Recorder(self.period, None)
        forgotten.learn(terms, np.where(placed, times, np.nan))
        self._add(forgotten.grid, sign=-1)
        grid = self._grid
        in_use = np.repeat(grid.periods["n_docs"] > 0, grid.periods["size"])
        self._keep(in_use & (grid.cells["df"] > 0))

    def erase(self, matches: Callable[[Strings], Array]) -> None:
        """Drop the terms that `matches` picks, as if no document had held them."""
        grid = self.grid
        if grid.n_terms and (erased := matches(grid.strings())).any():
            self._keep(~erased[grid.cells["term"]])

    def _keep(self, cells: Array) -> None:
        terms = np.zeros(self._grid.n_terms, np.bool_)
        terms[self._grid.cells["term"][cells]] = True
        self._renumber(self._grid.keep(cells, terms, cover=False))

    def check_merge(self, other: "Recorder") -> None:
        if self.width not in (0, other.width) and other.n_docs:
            ours, theirs = periods.spelled(self.width), periods.spelled(other.width)
            raise ValueError(f"cannot merge: `timeline` is {ours} and {theirs}")

    def merge(self, other: "Recorder") -> None:
        self.n_earlier += other.n_earlier
        if not self.width:
            self.n_earlier += other.n_undated + other.n_docs
            return
        self.n_undated += other.n_undated
        if other.n_docs:
            self._add(other.grid, sign=1)
            self._look()

    def _add(self, other: Grid, sign: int) -> None:
        added, cells = other.periods.copy(), other.cells.copy()
        added["n_docs"] *= sign
        cells["term"] = self._grid.number(other.strings())[cells["term"]]
        self._grid.append(added, cells)
        self._grid.fold()
        self._renumber(None)

    def configure(self, period: timedelta | str | None, memory: int | str | None) -> None:
        """Periods that are already counted stay whole, in the narrowest new ones that hold them."""
        width, memory = _checked(period, memory)
        if (width, memory) == (self.width, self.memory):
            return
        held = self.grid.periods
        if not width:
            self.n_earlier += self.n_docs + self.n_undated
            self.n_undated = 0
            self._clear()
        elif width != self.width:
            self._grid.move(*periods.fitted(held["start"], held["width"], width))
        self.width, self.memory = width, memory
        self._grid.room = memory or MOST_CREDIT
        self._numbering = Numbering(memory)
        self._renumber(None)
        self._look()

    def _header(self) -> dict[str, Any]:
        counts = {name.lstrip("_"): getattr(self, name) for name in _COUNTS}
        return counts | {"width": self.width, "memory": self.memory}

    def to_section(self) -> dict[str, Any]:
        grid = self.grid
        return self._header() | (
            grid.section(0, grid.periods, grid.cells) if len(grid.periods) else {}
        )

    def mark(self) -> tuple["Journal", int, int, dict[str, Any]]:
        n_terms = self.grid.n_terms
        if self._journal is None:
            self._journal = Journal((self.memory or MOST_CREDIT) // 8)
        return self._journal, self._journal.count, n_terms, self._header()

    def changes_since(self, mark: tuple["Journal", int, int, Any]) -> dict[str, Any] | None:
        journal, count, n_terms, header = mark
        grid = self.grid
        if journal is not self._journal or count < journal.count - len(journal.logs):
            return None
        if count == journal.count:
            return {} if header == self._header() else self._header()
        logs = list(journal.logs)[count - journal.count :]
        return self._header() | grid.section(n_terms, *map(np.concatenate, zip(*logs, strict=True)))

    @classmethod
    def from_section(cls, section: Mapping[str, Any]) -> "Recorder":
        with sections.reading("timeline"):
            width = sections.count(section, "width")
            recorder = cls(width * periods.MILLISECOND if width else None, section["memory"])
            for part in (section, *section.get("deltas", [])):
                for name in _COUNTS:
                    setattr(recorder, name, sections.count(part, name.lstrip("_")))
                if "terms" in part:
                    recorder._grid.load(part)
            sections.expect(0 < recorder._credit <= MOST_CREDIT, "credit is out of range")
            recorder._renumber(None)
        return recorder


class Journal:
    """The latest logs that were folded, from which a commit writes only what is new."""

    def __init__(self, room: int) -> None:
        self.logs: deque[tuple[Array, Array]] = deque()
        self.count = 0
        self._room = room

    def add(self, logged: Array, cells: Array) -> None:
        self.count += 1
        size = _log_bytes((logged, cells))
        while self.logs and size > self._room:
            self._room += _log_bytes(self.logs.popleft())
        if size <= self._room:
            self.logs.append((logged.copy(), cells.copy()))
            self._room -= size


def _log_bytes(log: tuple[Array, Array]) -> int:
    return log[0].nbytes + log[1].nbytes + 320  # with the objects that hold them


def _checked(period: object, memory: object) -> tuple[int, int | None]:
    size = options.memory(memory, "timeline_memory")
    if period is None:
        return 0, size
    return periods.DAY if period == "auto" else periods.milliseconds("timeline", period), size


def _only(terms: Terms, numbers: Array | None, docs: Array) -> tuple[Terms, Array | None]:
    sizes = np.diff(terms.rows)
    places = np.flatnonzero(np.repeat(docs, sizes))
    rows = np.concatenate([[0], np.cumsum(sizes[docs])])
    return Terms(terms.strings.take(places), rows), None if numbers is None else numbers[places]


def _distinct(document: Terms, memory: int | None) -> tuple[Terms, bool]:
    """A huge document's terms, once each, until they fill the memory; and whether all came."""
    table, whole = TermTable.empty(), True
    for piece in document.pieces():
        if memory and table.size * CELL.itemsize + table.arena_size > memory:
            whole = False
            break
        table, _ = table.with_all(piece.strings)
    return Terms(table.strings(), np.array([0, table.size])), whole
