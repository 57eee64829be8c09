"""Rows for documents whose terms the counter has just numbered."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from streambow.kernel.binding import Pinned, bind
from streambow.kernel.types import Array
from streambow.rows import cache_kernels
from streambow.rows.layout import Layout
from streambow.rows.matrix import Block, key_array
from streambow.rows.row_kernels import STRETCH
from streambow.text.strings import Terms

_kernels: list[Callable[..., Any]] = []  # bound at first use


class _Workspace(NamedTuple):
    layout: Layout
    known: Array  # by number: the term's key, or 0
    has_vocabulary: int  # a term that is not known is then outside it
    keys: Array
    spare: Array
    missing: Array
    missing_keys: Array
    missing_bounds: Array


class ColumnCache:
    """Remembers each term's column by its number, so that it is looked up or hashed only once."""

    def __init__(self, layout: Layout, numbers: Array, n_numbers: int) -> None:
        """`numbers` are those of the layout's terms, or -1."""
        self.layout, self._known, self._room = layout, np.zeros(n_numbers, np.int32), -1
        columns = layout.owners.columns
        self._has_vocabulary = int(cache_kernels.enter_vocabulary(self._known, columns, numbers))

    def rows(self, terms: Terms, numbers: Array, n_numbers: int) -> Block:
        self._cover(n_numbers)
        if len(numbers) > self._room:
            self._room = len(numbers) * 3 // 2
            self._workspace = self._new_workspace(self._room)
        return _rows(self._workspace, terms, numbers)

    def deferred_rows(self, terms: Terms, numbers: Array, n_numbers: int) -> Callable[[], Block]:
        """Threads may call these together, since they would all note the same key for a term."""
        self._cover(n_numbers)
        return lambda: _rows(self._new_workspace(len(numbers)), terms, numbers)

    def _cover(self, n_numbers: int) -> None:
        if n_numbers > len(self._known):
            known = np.zeros(n_numbers, np.int32)
            known[: len(self._known)] = self._known
            self._known, self._room = known, -1

    def _new_workspace(self, room: int) -> Pinned:
        scratch = *map(key_array, (room, room, STRETCH, STRETCH)), np.empty(2 * STRETCH, np.int64)
        return Pinned(_Workspace(self.layout, self._known, self._has_vocabulary, *scratch))


def _rows(workspace: Pinned, terms: Terms, numbers: Array) -> Block:
    block, (strings, rows) = Block.empty(terms.n_docs, len(numbers)), terms
    if not _kernels:
        _kernels.append(bind(cache_kernels.make_rows, workspace, *strings, rows, numbers, *block))
    _kernels[0](workspace.address, *strings, rows, numbers, *block)
    return block
