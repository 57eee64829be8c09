"""The tracked terms and their counts, under a cap in bytes."""

import numpy as np

from streambow.counting import tally_kernels as kernels
from streambow.counting.changes import Changes, Mark
from streambow.counting.floors import BUCKET_BYTES, Floors, rounded_up
from streambow.counting.looked_up import LookedUp
from streambow.counting.tally_kernels import COUNTS, DF, TF
from streambow.kernel.types import Array
from streambow.text.strings import Strings, Terms
from streambow.text.table import NO_BUDGET, TermTable, aligned_zeros, arena_cost, arena_total

SLOTS_PER_TERM = 2
TERM_BYTES = 16 + 4 * SLOTS_PER_TERM + COUNTS.itemsize
_FIXED_BYTES = 20  # of a table; like the other sizes, it decides which stored states fit
FIELDS = ("tf", "df", "tf_error", "df_error")
_SAMPLE = 4096
BLOCK = 2**14  # terms that are worked on together, while they are in the cache
_ERRORS = (("tf_error", TF), ("df_error", DF))


def top(scores: Array, count: int) -> Array:
    """A mask of the `count` highest scores, ties going to the earliest."""
    if not count:
        return np.zeros(len(scores), np.bool_)
    scores = np.ascontiguousarray(scores, np.float64)
    # A partition is slow where scores tie by the thousand, but then a sample finds the cut.
    sample = np.sort(scores[:: len(scores) // _SAMPLE + 1])
    lowest = sample[-1 - (count - 1) * len(sample) // len(scores)]
    chosen, ties = scores > lowest, scores == lowest
    if not 0 < count - np.count_nonzero(chosen) <= np.count_nonzero(ties):
        lowest = np.partition(scores, -count)[-count]
        chosen, ties = scores > lowest, scores == lowest
    chosen[np.flatnonzero(ties)[: count - np.count_nonzero(chosen)]] = True
    return chosen


class Tally:
    """Eviction starts when the terms' cost passes `budget`, whatever has been allocated so far,
    and picks by counts and first-seen order. So it depends on the stream alone."""

    def __init__(self, memory: int | None) -> None:
        self.table = TermTable.empty()
        self.counts = np.zeros(0, COUNTS)
        self.numbering = object()  # stays the same object while each term keeps its number
        self.pinned = np.empty(0, np.int64)  # the numbers of the terms that are never evicted
        self.changes = Changes()
        # Up to a quarter of the memory is for floors.
        self.floors = Floors(1 << (memory // 4 // BUCKET_BYTES).bit_length() - 1 if memory else 0)
        room = (memory or NO_BUDGET) - self.floors.most_buckets * BUCKET_BYTES - _FIXED_BYTES
        # The slack holds the log of changes, and spares dividing the room anew whenever the share
        # of long terms shifts.
        self.budget = room - room // 64
        self._room = room - Changes.bytes_for(room // TERM_BYTES)

    @property
    def tracked(self) -> Array:
        return self.counts[: self.table.size]

    @property
    def nbytes(self) -> int:
        return (
            self.table.nbytes + self.counts.nbytes + self.floors.levels.nbytes + self.changes.nbytes
        )

    @property
    def bytes_in_use(self) -> int:
        """Unlike `nbytes`, the same however the stream was batched or saved."""
        return self.cost + self.floors.levels.nbytes

    @property
    def cost(self) -> int:
        return self.table.size * TERM_BYTES + self.table.arena_size

    def mark(self) -> Mark:
        """Stands for the counts as they are now. Any number of marks may be in use."""
        return self.changes.mark(self.table.size)

    def touched_since(self, mark: Mark) -> Array | None:
        """The numbers, ascending, of the terms that were counted since. None if anything else has
        happened, such as an eviction, a merge or a change of the stored unit."""
        return self.changes.since(mark, self.tracked)

    def learn(
        self, terms: Terms, weights: Array, first_uses: Array | None = None
    ) -> tuple[Array | None, Array]:
        """Gives the terms' numbers, unless any were evicted on the way, and the `rows`."""
        if terms.is_long:
            numbers, rows = None, np.zeros(2, np.int64)
            for piece in terms.pieces():
                self._count(piece, weights, None)
                rows += piece.rows
        else:
            numbers, rows = self._count(terms, weights, first_uses), terms.rows
        self.changes.docs += len(weights)
        return numbers, rows

    def _count(self, terms: Terms, weights: Array, first_uses: Array | None) -> Array | None:
        rest, done, changes = terms.strings, 0, self.changes
        found, numbering = [], self.numbering
        while rest.size:
            known = self.table.size
            if not done and isinstance(terms, LookedUp) and terms.numbering is self.numbering:
                numbers = terms.add_to(self.table, TERM_BYTES, self.budget)
            else:
                numbers = self.table.add(rest, TERM_BYTES, self.budget)
            if self.floors.in_use and self.table.size > known:
                self._inherit_floors(known)
            documents = terms.rows, weights, changes.docs
            changes.logged = kernels.count(
                self.counts, numbers, done, *documents, *changes.ring(), first_uses
            )
            if len(numbers) == terms.strings.size:
                return numbers
            found.append(numbers)
            done += len(numbers)
            rest = rest.between(len(numbers), rest.size)
            if rest.size and not self._make_room(arena_cost(int(rest.bounds[1] - rest.bounds[0]))):
                doc = terms.rows.searchsorted(done, side="right") - 1
                self.floors.add(rest.between(0, 1), weights[doc])
                changes.start_over()
                rest, done = rest.between(1, rest.size), done + 1
        whole = numbering is self.numbering and sum(map(len, found)) == terms.strings.size
        return np.concatenate(found) if found and whole else None

    def _inherit_floors(self, first: int) -> None:
        new = self.table.strings(np.arange(first, self.table.size))
        self.floors.pass_on(new, self.counts, first)

    def _make_room(self, long_bytes: int) -> bool:
        """Make room for one more term, unless it would take an unfair part of the memory."""
        if self.cost + TERM_BYTES + long_bytes <= self.budget:
            self.allocate(self.table.size + 1, self.table.arena_size + long_bytes, growth=2)
        elif long_bytes <= self.budget // 8:
            self._evict(self.table.size * 3 // 4, self.budget * 7 // 8 - TERM_BYTES)
        else:
            return False
        return True

    def allocate(self, terms: int, arena: int, growth: float = 1 / 8) -> None:
        """Arrays for at least so many terms and bytes of long terms, with some room to grow."""
        needed = terms * TERM_BYTES + arena
        spare = max(min(self._room - needed, max(int(growth * needed), 2**15)), 0)
        spare_arena = int(spare * min(max(arena / max(needed, 1), 1 / 8), 7 / 8))
        self._resize(terms + (spare - spare_arena) // TERM_BYTES, arena + spare_arena)

    def _resize(self, capacity: int, arena: int) -> None:
        table = self.table.resized(capacity, arena, SLOTS_PER_TERM)
        counts = aligned_zeros(capacity, COUNTS)
        counts.view(np.uint8)[: self.tracked.nbytes] = self.tracked.view(np.uint8)
        self.table, self.counts = table, counts
        self.changes.resize(capacity)

    def _survivors(self, count: int) -> Array:
        """A third stay for their certain counts, so that no flood of new words, whose upper
        bounds start at the floor, can push them out; the rest go by upper bound."""
        count = max(count, len(self.pinned))
        certain, possible = np.empty((2, self.table.size))
        kernels.read_df(self.counts, certain, possible)
        certain[self.pinned] = -1
        established = top(certain, (count - len(self.pinned)) // 3)
        kernels.promote(possible, established)
        possible[self.pinned] = np.inf
        return top(possible, count)

    def _evict(self, most_terms: int, most_bytes: int) -> None:
        while True:
            survives = self._survivors(most_terms)
            evicted = np.flatnonzero(~survives)
            if (
                self.cost - len(evicted) * TERM_BYTES - self.table.arena_bytes(evicted)
                <= most_bytes
            ):
                break
            most_terms = most_terms * 3 // 4
        self.floors.spread()
        self._cover(evicted)
        self._keep(np.flatnonzero(survives))

    def _cover(self, terms: Array) -> None:
        for start in range(0, len(terms), BLOCK):
            block = terms[start : start + BLOCK]
            self.floors.cover(self.table.strings(block), self.counts, block)

    def _keep(self, terms: Array) -> None:
        self.numbering = object()
        self.changes.start_over()
        places = terms.searchsorted(self.pinned)
        self.pinned = places[terms.searchsorted(self.pinned, side="right") > places]
        kernels.keep_counts(self.counts, terms)
        self.tracked[len(terms) :].view(np.uint8).fill(0)
        self.table.keep(terms)

    def remove(self, terms: Array) -> None:
        """Drop some terms. Their floors rise to cover whatever their entries still allow."""
        if not len(terms):
            return
        if self.floors.in_use:
            self._cover(terms)
        stays = np.ones(self.table.size, np.bool_)
        stays[terms] = False
        self._keep(np.flatnonzero(stays))

    @property
    def unseen(self) -> Array:
        """The numbers of the terms that have an entry only because they are pinned."""
        return self.pinned[self.counts["tf"][self.pinned] == 0]

    def check_pinned(self, terms: Strings) -> None:
        cost = terms.size * TERM_BYTES + arena_total(terms.lengths)
        if cost > self.budget // 2:
            raise ValueError(
                f"the {terms.size:,} terms in `pinned` need {cost:,} bytes, over half of the room "
                "for terms: raise `memory` or pin fewer"
            )

    def pin(self, terms: Strings) -> None:
        """Make these the pinned terms. Call `fit` afterwards."""
        unseen = self.unseen
        self.pinned = self._enter(terms, terms.size, arena_total(terms.lengths)).astype(np.int64)
        self.changes.start_over()
        self.remove(np.setdiff1d(unseen, self.pinned))

    def _enter(self, terms: Strings, most_new: int, most_long_bytes: int) -> Array:
        """The terms' numbers, with entries for the new ones whatever the budget. If the arrays must
        grow, they get room for `most_new` more terms."""
        known, arena_size, numbers = self.table.size, self.table.arena_size, self.table.add(terms)
        if len(numbers) < terms.size:
            self.allocate(known + most_new, arena_size + most_long_bytes)
            numbers = self.table.add(terms)
        if self.floors.in_use:
            self._inherit_floors(known)
        return numbers

    def fit(self) -> None:
        """Come back within the memory, with some room left so that no eviction follows at once."""
        if self.cost > self.budget:
            target = self.budget - self.budget // 32
            self._evict(self.table.size * target // self.cost, target)
        if self.table.capacity * TERM_BYTES + self.table.arena_capacity > self._room:
            self.allocate(self.table.size, self.table.arena_size)

    def look_up(self, term: Strings) -> tuple[float, ...]:
        number = self.table.find(term)[0]
        if number < 0:
            return 0.0, 0.0, *self.floors.under(term)[0].tolist()
        tf, df, _, tf_error, df_error = self.counts[number].item()
        return tf, df, tf_error, df_error

    def scale(self, factor: float) -> None:
        """`factor` is a power of two, so nothing is rounded but what underflows."""
        for name in FIELDS:
            self.tracked[name] *= factor
        self.floors.replace(self.floors.levels * np.float32(factor))
        self.changes.start_over()

    def add(self, other: "Tally", scale: float = 1.0) -> None:
        """Add `scale` times the other's counts. Where one side does not track a term, its floor
        is its error. Call `fit` afterwards."""
        known, size = self.table.size, other.table.size
        theirs = np.empty(size, np.int32)  # our numbers for their terms
        self.changes.start_over()
        for start in range(0, size, BLOCK):
            terms = other.table.strings(np.arange(start, min(start + BLOCK, size)))
            numbers = self._enter(terms, size - start, other.table.arena_size)
            kernels.add_counts(self.counts, numbers, other.counts[start:], scale)
            theirs[start : start + BLOCK] = numbers
        if other.floors.in_use:
            errors = other.floors.under(self.table.strings())
            for name, column in _ERRORS:
                errors[theirs, column] = other.tracked[name]
                added = errors[:, column] * np.float64(scale)
                self.tracked[name] = rounded_up(self.tracked[name] + added)
            self.floors.merge(other.floors, scale)
        unseen = theirs[other.unseen]
        self.remove(unseen[unseen >= known])
