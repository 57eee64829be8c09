"""The timeline's counts: periods, their cells, and the terms that the cells name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streambow import sections
from streambow.kernel.types import Array
from streambow.text.strings import Strings
from streambow.text.table import TermTable, arena_cost
from streambow.timeline import cell_kernels as kernels
from streambow.timeline.cell_kernels import CELL, CELLS, N_GRADES, PERIOD, PERIODS, SLOTS
from streambow.timeline.periods import outermost

SLOTS_PER_TERM = 2
TERM_BYTES = 16 + 4 * SLOTS_PER_TERM + 8  # its key, its slots in the table, and its mark
_PERIOD_FIELDS = ("start", "width", "n_docs", "floor", "size", "slots")
_CELL_FIELDS = ("term", "df", "error", "slots")
_FARTHEST = 2**52  # milliseconds; merged periods may reach well past any date


def term_costs(lengths: Array) -> Array:
    return TERM_BYTES + np.where(lengths >= _SHORTEST_LONG, lengths + _LONG_EXTRA, 0)


_SHORTEST_LONG = next(length for length in range(64) if arena_cost(length))
_LONG_EXTRA = arena_cost(_SHORTEST_LONG) - _SHORTEST_LONG


def _enlarged(array: Array, used: int, size: int) -> Array:
    larger = np.empty(size, array.dtype)
    larger.view(np.uint8)[: used * array.itemsize] = array[:used].view(np.uint8)
    return larger


class Grid:
    """Folded periods, which are distinct and in order of time, and after them a log of pieces of
    periods in order of arrival. Folding the log changes no count, so it may happen at any time.
    """

    def __init__(self, room: int) -> None:
        self.room = room  # the bytes that it is expected to fill
        self._table = TermTable.empty()
        self._is_searchable = True
        self._marks = np.zeros(0, np.int64)  # all zero, but for the terms of an open period
        self._periods, self._cells = np.empty(0, PERIOD), np.empty(0, CELL)
        self._ends = np.zeros(3, np.int64)
        self._n_folded = 0

    @property
    def periods(self) -> Array:
        return self._periods[: self._ends.item(PERIODS)]

    @property
    def cells(self) -> Array:
        return self._cells[: self._ends.item(CELLS)]

    @property
    def is_folded(self) -> bool:
        return self._n_folded == self._ends.item(PERIODS)

    @property
    def n_terms(self) -> int:
        return self._table.size

    @property
    def term_bytes(self) -> int:
        return self._table.size * TERM_BYTES + self._table.arena_size

    @property
    def table(self) -> TermTable:
        """The terms, for searching."""
        if not self._is_searchable:
            self._index(self._table)
        return self._table

    def strings(self, terms: Array | None = None) -> Strings:
        return self._table.strings(terms)

    def has_first_terms_of(self, other: TermTable) -> bool:
        ours = self._table
        keys, arena = slice(2 * ours.size), slice(ours.arena_size)
        return np.array_equal(ours.keys[keys], other.keys[keys]) and np.array_equal(
            ours.arena[arena], other.arena[arena]
        )

    def copy_later_terms(self, other: TermTable) -> None:
        """Take the rest of the terms of a table that has ours first, with no search."""
        old = table = self._table
        if other.size == old.size:
            return
        if other.size > old.capacity or other.arena_size > old.arena_capacity:
            capacity = self._ample(old.size) + 2 * (other.size - old.size)
            table = TermTable.empty(capacity, 4 * other.arena_size + capacity, slots_per_term=0)
        keys = slice(2 * table.size, 2 * other.size)
        arena = slice(table.arena_size, other.arena_size)
        table.keys[keys], table.arena[arena] = other.keys[keys], other.arena[arena]
        table.used[:] = other.used
        if table is not old:
            self._use(table)
        self._is_searchable = False

    def number(self, strings: Strings) -> Array:
        """The strings' numbers; new ones are added."""
        numbers = self.table.add(strings)
        while len(numbers) < strings.size:
            table, rest = self.table, strings.between(len(numbers), strings.size)
            capacity, arena = table.capacity, table.arena_capacity
            if table.size == capacity:
                capacity = min(self._ample(capacity), 4 * capacity) + 64 + min(rest.size, 2**15)
            needed = table.arena_size + arena_cost(int(rest.bounds[1] - rest.bounds[0]))
            self._use(table.resized(capacity, max(arena, 4 * needed, capacity), SLOTS_PER_TERM))
            numbers = np.concatenate([numbers, self.table.add(rest)])
        return numbers

    def _index(self, table: TermTable) -> None:
        self._table = table
        capacity = min(self._ample(table.size), 2 * table.size)
        self._use(table.resized(capacity, table.arena_size * 3 // 2, SLOTS_PER_TERM))

    def _use(self, table: TermTable) -> None:
        marks = np.zeros(table.capacity, np.int64)
        shared = min(table.size, len(self._marks))
        marks[:shared] = self._marks[:shared]
        self._table, self._marks, self._is_searchable = table, marks, True

    def reserve(self, n_periods: int, n_cells: int) -> None:
        periods, cells, _ = self._ends.tolist()
        if periods + n_periods > len(self._periods):
            self._periods = _enlarged(self._periods, periods, 2 * periods + n_periods * 5 // 4)
        if cells + n_cells >= len(self._cells):
            size = self._ample(cells, term_weight=0.5)  # new terms get rarer as a stream goes on
            self._cells = _enlarged(self._cells, cells, size + n_cells * 5 // 4 + 1)

    def _ample(self, count: int, term_weight: float = 1) -> int:
        """What a number of cells or terms will be when the room is full, at the present mix.

        Long strides spare copying, and pages that are never written cost nothing.
        """
        stride = self.room / (self.cells.nbytes + term_weight * self.term_bytes + 1)
        return int(count * (min(max(stride, 1.125), 64) if stride >= 1 else 1.5))

    def record(
        self, terms: Array, rows: Array, first_uses: Array | None, times: Array, width: int
    ) -> None:
        """Log documents, given by their terms' numbers and their times in seconds. `first_uses`
        are the places where a document first uses a term, if they are known."""
        rows = rows[: len(times) + 1]
        if first_uses is None:
            room = np.empty(rows.item(-1) + 1, np.int32)
            first_uses = room[: kernels.find_first_uses(self._marks, terms, rows, room)]
        first_uses = first_uses[: first_uses.searchsorted(np.int32(rows[-1]))]
        self.reserve(len(times), len(first_uses) + 1)
        kept = self._periods, self._cells, self._marks, self._ends
        kernels.record(*kept, terms, rows, first_uses, times, width, np.empty_like(first_uses))

    def append(self, periods: Array, cells: Array) -> None:
        """Log whole periods, whose cells lie end to end."""
        self._close()
        self.reserve(len(periods), len(cells))
        n_periods, n_cells, _ = self._ends.tolist()
        self._ends[:2] += len(periods), len(cells)
        self.periods[n_periods:] = periods
        self.periods["first"][n_periods:] = n_cells + np.cumsum(periods["size"]) - periods["size"]
        self.cells[n_cells:].view(np.uint8)[:] = cells.view(np.uint8)

    def _close(self) -> None:
        kernels.close(self._periods, self._cells, self._marks, self._ends)

    def log(self) -> tuple[Array, Array]:
        """The periods and cells that are not folded yet. There must be some."""
        self._close()
        periods = self.periods[self._n_folded :]
        return periods, self.cells[periods["first"][0] :]

    @property
    def needs_adding_up(self) -> bool:
        """Not while each period in the log comes after the one before it."""
        tail = self.periods[max(self._n_folded - 1, 0) :]
        return bool((np.diff(tail["start"]) < tail["width"][:-1]).any())

    def fold(self) -> None:
        """Rewrites the periods from the earliest that the log touches, which is mostly the last."""
        if self.is_folded:
            return
        earliest = self.log()[0]["start"].min()
        if not self.needs_adding_up:
            self._n_folded = len(self.periods)
            return
        first = self._periods["start"][: self._n_folded].searchsorted(earliest)
        if (
            first
            and self._periods["start"][first - 1] + self._periods["width"][first - 1] > earliest
        ):
            first -= 1
        tail = self.periods[first:]
        leaders, holders = outermost(tail["start"], tail["width"])
        order = holders.argsort(kind="stable")
        bounds = np.concatenate([[0], np.cumsum(np.bincount(holders))])
        sums, cells = self.combined(tail.take(order), bounds)
        sums["start"], sums["width"] = tail["start"][leaders], tail["width"][leaders]
        self._ends[:2] = first, tail["first"][0]
        self.append(sums, cells)
        self._n_folded = len(self.periods)

    def combined(self, periods: Array, bounds: Array) -> tuple[Array, Array]:
        """The sum of each group of periods, without its place in time, and the sums' cells."""
        sums, cells = np.zeros(len(bounds) - 1, PERIOD), np.empty(periods["size"].sum(), CELL)
        return sums, cells[
            : kernels.combine(periods, bounds, self._cells, self._marks, sums, cells)
        ]

    def move(self, starts: Array, widths: Array) -> None:
        """Give the folded periods new places in time, and add up those that then coincide."""
        self.periods["start"], self.periods["width"] = starts, widths
        self._n_folded = 0
        self.fold()

    def ranks(self) -> tuple[Array, Array]:
        """Each cell's rank in its period, and each term's best rank, or the largest int32."""
        ranks = np.empty(len(self.cells), np.int32)
        best = np.full(self.n_terms, 2**31 - 1, np.int32)
        kernels.rank(self.periods, self._cells, np.zeros(N_GRADES, np.int64), ranks, best)
        return ranks, best

    def keep(self, cells: Array, terms: Array, cover: bool) -> Array:
        """Drop the cells and terms that these masks leave out, and any period without documents.

        With `cover` the floors account for the dropped cells. Gives each term's new number, or -1.
        """
        numbers = np.where(terms, np.cumsum(terms, dtype=np.int32) - 1, -1)
        self._ends[CELLS] = kernels.keep(self.periods, self._cells, cells, numbers, cover)
        self._periods = self.periods[self.periods["n_docs"] > 0]
        self._ends[PERIODS] = self._n_folded = len(self._periods)
        self._index(self._table.listing(np.flatnonzero(terms)))
        return numbers

    def totals(self, periods: Array) -> tuple[Array, Array]:
        """Every term's count in some periods, and its error."""
        df, ruled_out = np.zeros((2, self.n_terms), np.int64)
        kernels.add_up(periods, self._cells, df, ruled_out)
        if not (floor := periods["floor"].sum()):
            return df, ruled_out
        return df, np.minimum(floor - ruled_out, periods["n_docs"].sum() - df).clip(0)

    def section(self, first_term: int, periods: Array, cells: Array) -> dict[str, Array]:
        """Some periods and their cells as stored, with the terms from `first_term` on."""
        strings = self.strings(np.arange(first_term, self.n_terms))
        counts = {f"period_{name}": periods[name] for name in _PERIOD_FIELDS[1:]}
        counts |= {f"cell_{name}": cells[name] for name in _CELL_FIELDS}
        counts["lengths"] = strings.lengths
        narrow = {name: np.array(sections.narrowest(values)) for name, values in counts.items()}
        return narrow | {"terms": strings.concatenated(), "period_start": periods["start"].copy()}

    def load(self, section: Mapping[str, Any]) -> None:
        """Add what `section` gave. Kernels check no bounds, so every index is checked here."""
        added = TermTable.from_section(section)
        expected = self.n_terms + added.size
        if self.n_terms:
            self.number(added.strings())
        else:
            self._use(added)
        sections.expect(self.n_terms == expected, "a term is listed twice")
        periods = _records(section, "period", PERIOD, _PERIOD_FIELDS)
        cells = _records(section, "cell", CELL, _CELL_FIELDS)
        sections.expect(periods["size"].sum() == len(cells), "the periods' sizes do not add up")
        sections.expect((cells["term"] < expected).all(), "a cell names no term")
        sections.expect(periods["width"].all(), "a period has no width")
        sections.expect(not (periods["start"] % periods["width"]).any(), "a period is misplaced")
        self.append(periods, cells)


def _records(section: Mapping[str, Any], kind: str, dtype: Any, names: tuple[str, ...]) -> Array:
    records = np.zeros(len(section[f"{kind}_{names[0]}"]), dtype)
    for name in names:
        key, lowest = f"{kind}_{name}", -_FARTHEST if name == "start" else 0
        values = sections.array(section, key, np.int64, len(records), lowest)
        highest = 2**SLOTS - 1 if name == "slots" else min(np.iinfo(dtype[name]).max, _FARTHEST)
        sections.expect(values.max(initial=0) <= highest, f"{key} is out of range")
        records[name] = values
    return records
