"""The tracked terms and their counts, under a cap in bytes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streambow import sections
from streambow.counting import tally_kernels as kernels
from streambow.counting.floors import BUCKET_BYTES, Floors, rounded_up
from streambow.counting.tally_kernels import COUNTS, DF, TF
from streambow.kernel.types import Array
from streambow.text.strings import Strings, Terms
from streambow.text.table import NO_BUDGET, TermTable, arena_cost

SLOTS_PER_TERM = 2
TERM_BYTES = 16 + 4 * SLOTS_PER_TERM + COUNTS.itemsize
_FIXED_BYTES = TermTable.empty().nbytes
_ERRORS = (("tf_error", TF), ("df_error", DF))


def top(scores: Array, count: int) -> Array:
    """A mask of the `count` highest scores, ties going to the earliest."""
    if not count:
        return np.zeros(len(scores), np.bool_)
    lowest = np.partition(scores, -count)[-count]
    chosen = scores > lowest
    chosen[np.flatnonzero(scores == lowest)[: count - np.count_nonzero(chosen)]] = True
    return chosen


class Tally:
    """Eviction starts when the terms' cost passes `budget`, whatever has been allocated so far,
    and picks by counts and first-seen order. So it depends on the stream alone."""

    def __init__(self, memory: int | None) -> None:
        self.table = TermTable.empty()
        self.counts = np.zeros(0, COUNTS)
        self.numbering = object()  # stays the same object while each term keeps its number
        # Up to a quarter of the memory is for floors.
        self.floors = Floors(1 << (memory // 4 // BUCKET_BYTES).bit_length() - 1 if memory else 0)
        self._room = (memory or NO_BUDGET) - self.floors.n_buckets * BUCKET_BYTES - _FIXED_BYTES
        # The slack spares dividing the room anew whenever the share of long terms shifts.
        self.budget = self._room - self._room // 64

    @property
    def tracked(self) -> Array:
        return self.counts[: self.table.size]

    @property
    def nbytes(self) -> int:
        return self.table.nbytes + self.counts.nbytes + self.floors.levels.nbytes

    @property
    def bytes_in_use(self) -> int:
        """Unlike `nbytes`, the same however the stream was batched or saved."""
        return self._cost + self.floors.levels.nbytes

    @property
    def _cost(self) -> int:
        return self.table.size * TERM_BYTES + self.table.arena_size

    def learn(self, terms: Terms, weights: Array, docs_before: int) -> Array | None:
        """Gives the terms' numbers, unless room had to be made on the way."""
        rest, done = terms.strings, 0
        while rest.size:
            known = self.table.size
            numbers = self.table.add(rest, TERM_BYTES, self.budget)
            if self.floors.in_use:
                self._inherit_floors(known)
            kernels.count(self.counts, numbers, done, terms.rows, weights, docs_before)
            if len(numbers) == terms.strings.size:
                return numbers
            done += len(numbers)
            rest = rest.between(len(numbers), rest.size)
            if rest.size and not self._make_room(arena_cost(int(rest.bounds[1] - rest.bounds[0]))):
                doc = terms.rows.searchsorted(done, side="right") - 1
                self.floors.add(rest.between(0, 1), weights[doc])
                rest, done = rest.between(1, rest.size), done + 1
        return None

    def _inherit_floors(self, first: int) -> None:
        floors = self.floors.under(self.table.strings(np.arange(first, self.table.size)))
        for name, column in _ERRORS:
            self.tracked[name][first:] = floors[:, column]

    def _make_room(self, long_bytes: int) -> bool:
        """Make room for one more term, unless it would take an unfair part of the memory."""
        if self._cost + TERM_BYTES + long_bytes <= self.budget:
            self._allocate(self.table.size + 1, self.table.arena_size + long_bytes, growth=2)
        elif long_bytes <= self.budget // 8:
            self._evict(self.table.size * 3 // 4, self.budget * 7 // 8 - TERM_BYTES)
        else:
            return False
        return True

    def _allocate(self, terms: int, arena: int, growth: float = 1 / 8) -> None:
        needed = terms * TERM_BYTES + arena
        spare = min(self._room - needed, max(int(growth * needed), 2**15))
        spare_arena = int(spare * min(max(arena / max(needed, 1), 1 / 8), 7 / 8))
        capacity = terms + (spare - spare_arena) // TERM_BYTES
        table = self.table.resized(capacity, arena + spare_arena, SLOTS_PER_TERM)
        counts = np.zeros(capacity, COUNTS)
        counts.view(np.uint8)[: self.tracked.nbytes] = self.tracked.view(np.uint8)
        self.table, self.counts = table, counts

    def _survivors(self, count: int) -> Array:
        """A third stay for their certain counts, so that no flood of new words, whose upper
        bounds start at the floor, can push them out; the rest go by upper bound."""
        established = top(self.tracked["df"], count // 3)
        possible = self.tracked["df"] + self.tracked["df_error"]
        possible[established] = np.inf
        return top(possible, count)

    def _evict(self, most_terms: int, most_bytes: int) -> None:
        while True:
            survives = self._survivors(most_terms)
            kept = np.flatnonzero(survives)
            if most_terms * TERM_BYTES + self.table.arena_bytes(kept) <= most_bytes:
                break
            most_terms = most_terms * 3 // 4
        evicted = np.flatnonzero(~survives)
        self.floors.cover(self.table.strings(evicted), self.counts, evicted)
        self.numbering = object()
        self.table.keep(kept)
        kernels.keep_counts(self.counts, kept)

    def look_up(self, term: Strings) -> tuple[float, ...]:
        number = self.table.find(term)[0]
        if number < 0:
            return 0.0, 0.0, *self.floors.under(term)[0].tolist()
        tf, df, _, tf_error, df_error = self.counts[number].item()
        return tf, df, tf_error, df_error

    def scale(self, factor: float) -> None:
        """`factor` is a power of two, so nothing is rounded but what underflows."""
        for name in ("tf", "df", "tf_error", "df_error"):
            self.tracked[name] *= factor
        self.floors.replace(self.floors.levels * np.float32(factor))

    def merge(self, other: "Tally", scale: float) -> None:
        """Add `scale` times the other's counts. Where one side does not track a term, its floor
        is its error."""
        known = self.table.size
        table, theirs = self.table.with_all(other.table.strings())
        counts = np.zeros(table.capacity, COUNTS)
        counts[:known] = self.counts[:known]
        self.table, self.counts = table, counts
        for name in ("tf", "df"):
            counts[name][theirs] += other.tracked[name] * scale
        if self.floors.in_use:
            self._inherit_floors(known)
        if other.floors.in_use:
            errors = other.floors.under(table.strings())
            for name, column in _ERRORS:
                errors[theirs, column] = other.tracked[name]
                added = errors[:, column] * np.float64(scale)
                self.tracked[name] = rounded_up(self.tracked[name] + added)
            self.floors.merge(other.floors, scale)
        if self._cost > self.budget:
            self._evict(self.table.size * self.budget // self._cost, self.budget)
        self._allocate(self.table.size, self.table.arena_size)

    def to_section(self) -> dict[str, Any]:
        arrays = {name: self.tracked[name] for name in ("tf", "df", "tf_error", "df_error")}
        arrays["floors"] = self.floors.levels.ravel()
        narrow = {name: np.array(sections.narrowest(values)) for name, values in arrays.items()}
        return self.table.to_section() | narrow

    @classmethod
    def from_section(cls, section: Mapping[str, Any], memory: int | None) -> "Tally":
        tally = cls(memory)
        tally.table = TermTable.from_section(section)
        sections.expect(tally._cost <= tally.budget, "it holds more than its memory allows")
        tally.counts = np.zeros(tally.table.size, COUNTS)
        for name in ("tf", "df", "tf_error", "df_error"):
            tally.counts[name] = sections.array(section, name, np.float64, tally.table.size)
        levels = sections.array(section, "floors", np.float64).astype(np.float32).reshape(-1, 2)
        if len(levels):
            n_buckets = tally.floors.n_buckets = tally.floors.n_buckets or len(levels)
            fitting = len(levels) == n_buckets and n_buckets.bit_count() == 1
            sections.expect(fitting, "floors has the wrong length")
            tally.floors.replace(levels)
        tally._allocate(tally.table.size, tally.table.arena_size)
        return tally
