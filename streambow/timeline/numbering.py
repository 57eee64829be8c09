"""From the counter's numbers for terms to the timeline's, and what the new terms cost."""

from bisect import bisect_left
from typing import Any, NamedTuple

import numpy as np

from streambow.kernel.types import Array
from streambow.text.strings import Strings, Terms
from streambow.text.table import TermTable
from streambow.timeline import cell_kernels as kernels
from streambow.timeline.cell_kernels import CELL, PERIOD
from streambow.timeline.grid import Grid, term_costs


class Counted(NamedTuple):
    """What the counter found out about some documents' terms. It changes no result."""

    numbers: Array  # each term's number in `table`
    first_uses: Array  # the places where a document first uses a term
    table: TermTable
    size_before: int  # of the table, before these documents
    numbering: object  # stays the same object while each term keeps its number


def _charge(n_terms: Any, n_docs: Any) -> Any:
    """The most bytes that documents add, less their new terms: a period each, and a cell a term."""
    return n_terms * CELL.itemsize + n_docs * PERIOD.itemsize


def affordable(rows: Array, credit: int) -> int:
    """How many documents it takes to use the credit up, if none had a new term; at most all."""
    first, n_docs = rows.item(0), len(rows) - 1
    if _charge(rows.item(-1) - first, n_docs) <= credit:
        return n_docs
    return bisect_left(range(n_docs), credit, key=lambda n: _charge(rows.item(n) - first, n))


class Numbering:
    """The timeline has its own terms, so that nothing in it depends on what the counter evicts.

    Both number terms in the order first seen, so until either drops one their numbers agree.
    After that, a map from the counter's numbers spares almost every word a second search.
    """

    def __init__(self, memory: int | None) -> None:
        # The counter's later terms are mostly rare, and are searched for each time.
        self._most_known = max((memory or 2**40) // 64, 2**12)
        self._known = np.full(1, -1, np.int32)  # by the counter's number; the last stays -1
        self._source: object = None
        self._agree: bool | None = None  # None: not looked at yet
        # The terms of the documents recorded so far. The table may be ahead of them.
        self._n_terms = self.term_bytes = 0

    def follow(self, grid: Grid, counted: Counted | None, all_dated: bool) -> None:
        """Call before `number`, once for all the documents that were counted together."""
        if counted is None:
            self._agree = None
            return
        if counted.numbering is not self._source:
            self._source, self._agree = counted.numbering, None
            self._known.fill(-1)
        if counted.size_before != grid.n_terms or not all_dated:
            self._agree = False
        elif self._agree is None:
            self._agree = grid.has_first_terms_of(counted.table)
        if self._agree:
            grid.copy_later_terms(counted.table)

    def renumber(self, grid: Grid, numbers: Array | None) -> None:
        if numbers is not None:
            self._known = np.append(numbers, np.int32(-1)).take(self._known)
        self._agree = None
        self._n_terms, self.term_bytes = grid.n_terms, grid.term_bytes

    def number(
        self, grid: Grid, terms: Terms, theirs: Array | None, credit: int, is_last: bool
    ) -> tuple[Array, int, int]:
        """Number the terms of documents, up to the one that uses the credit up.

        Gives the numbers, how many documents they hold for, and what those may cost.
        """
        places = None
        if theirs is None:
            ours = grid.number(terms.strings)
        elif self._agree:
            ours = theirs
        else:
            ours, places = self._translated(grid, terms.strings, theirs)
        count, n_terms, added = terms.n_docs, grid.n_terms, grid.term_bytes - self.term_bytes
        spent = _charge(len(ours), count) + added
        if spent >= credit or not is_last:
            firsts = np.empty(n_terms - self._n_terms, np.int64)
            firsts = firsts[: kernels.first_places(ours, self._n_terms, firsts)]
            costs = np.concatenate([[0], np.cumsum(term_costs(terms.strings.take(firsts).lengths))])
            n_new = firsts.searchsorted(terms.rows)
            total = _charge(terms.rows, np.arange(count + 1)) + costs[n_new]
            count = min(int(total.searchsorted(credit)), count)
            n_terms = self._n_terms + int(n_new[count])
            spent, added = int(total[count]), int(costs[n_new[count]])
        self._n_terms, self.term_bytes = n_terms, self.term_bytes + added
        if theirs is not None and places is not None and len(places):
            self._remember(theirs[places], ours[places])
        return ours, count, spent

    def _translated(self, grid: Grid, strings: Strings, theirs: Array) -> tuple[Array, Array]:
        """Our numbers, and the places of those that had to be searched for."""
        ours, places = np.empty(len(theirs), np.int32), np.empty(len(theirs) + 1, np.int64)
        places = places[: kernels.translate(theirs, self._known, ours, places)]
        ours[places] = grid.number(strings.take(places))
        return ours, places

    def _remember(self, theirs: Array, ours: Array) -> None:
        size = len(self._known)
        if size <= self._most_known and (highest := int(theirs.max())) >= size - 1:
            more = min(2 * highest + 2, self._most_known + 1) - size
            self._known = np.concatenate([self._known, np.full(more, -1, np.int32)])
        self._known.put(theirs, ours, mode="clip")
        self._known[-1] = -1
