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

_bound: dict[Any, Callable[..., Any]] = {}  # the kernels, each from its first use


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
        self._make_room(len(numbers), n_numbers)
        block = Block.empty(terms.n_docs, len(numbers))
        self._call(cache_kernels.make_rows, *terms.strings, terms.rows, numbers, *block)
        return block

    def keys(self, terms: Terms, numbers: Array, n_numbers: int) -> Array:
        self._make_room(STRETCH, n_numbers)
        keys = key_array(len(numbers))
        self._call(cache_kernels.make_keys, *terms.strings, numbers, keys)
        return keys

    def _call(self, kernel: Any, *arguments: Array) -> None:
        if (bound := _bound.get(kernel)) is None:
            bound = _bound[kernel] = bind(kernel, self._workspace, *arguments)
        bound(self._workspace.address, *arguments)

    def _make_room(self, count: int, n_numbers: int) -> None:
        if n_numbers > len(self._known):
            known = np.zeros(n_numbers, np.int32)
            known[: len(self._known)] = self._known
            self._known, self._room = known, -1
        if count > self._room:
            self._room = count + count // 2
            sizes = self._room, self._room, STRETCH, STRETCH
            scratch = *map(key_array, sizes), np.empty(2 * STRETCH, np.int64)
            workspace = _Workspace(self.layout, self._known, self._has_vocabulary, *scratch)
            self._workspace = Pinned(workspace)
