"""Blocks of rows, and the sparse matrix that they add up to."""

import sys
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from streambow.kernel.types import Array
from streambow.rows.lane_kernels import GROUP, LANES
from streambow.rows.row_kernels import add_up

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

DEFERRED = "deferred"  # a function that gives `CsrArrays`
CONTAINERS = None, "csr_matrix", "csr_array", DEFERRED
_FEW_ROWS = 2**12
_MOST_GUESSED = 2**27  # values reserved on a guess alone


class Block(NamedTuple):
    """Rows in CSR form. `data` and `indices` may be longer than the rows need."""

    data: Array
    indices: Array
    indptr: Array

    @classmethod
    def empty(cls, n_docs: int, n_terms: int) -> "Block":
        room = n_terms + LANES
        return cls(np.empty(room), np.empty(room, np.int32), np.empty(n_docs + 1, np.int64))

    @classmethod
    def from_keys(cls, keys: Array, rows: Array) -> "Block":
        """`keys` comes from `key_array`."""
        block = cls.empty(len(rows) - 1, len(keys))
        add_up(keys, rows, len(rows) - 1, np.empty_like(keys), block)
        return block

    @classmethod
    def from_columns(cls, columns: Array, rows: Array) -> "Block":
        """From the column of each occurrence; -1 drops it."""
        keys = key_array(len(columns))
        np.left_shift(columns, 1, out=keys[: len(columns)])
        return cls.from_keys(keys, rows)


class CsrArrays(NamedTuple):
    """A matrix for those who only pass it on, and so need not wait for scipy's import."""

    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]


def key_array(n_terms: int) -> Array:
    return np.empty(n_terms + GROUP, np.int32)


class MatrixBuilder:
    """Copies each block while it is still in the cache, to arrays that seldom have to grow."""

    def __init__(self, expected_docs: int = 0, dtype: Any = np.float64) -> None:
        self.n_docs = 0
        self._expected_docs = expected_docs
        self._data, self._indices = np.empty(0, dtype), np.empty(0, np.int32)
        self._ends = [np.zeros(1, np.int64)]
        self._size = 0

    def append(self, block: Block) -> None:
        start, count = self._size, block.indptr.item(-1)
        self.n_docs += len(block.indptr) - 1
        self._size += count
        if self._size > len(self._data):
            self._grow(start)
        self._data[start : self._size] = block.data[:count]
        self._indices[start : self._size] = block.indices[:count]
        self._ends.append(block.indptr[1:] + start)

    def extend(self, blocks: Iterable[Block]) -> "MatrixBuilder":
        for block in blocks:
            self.append(block)
        return self

    def _grow(self, filled: int) -> None:
        room = self._size
        if self.n_docs != self._expected_docs:  # memory that is never written costs nothing
            guess = self._size * self._expected_docs * 3 // (2 * self.n_docs)
            room = max(2 * self._size, min(guess, _MOST_GUESSED))
        data, indices = np.empty(room, self._data.dtype), np.empty(room, np.int32)
        data[:filled], indices[:filled] = self._data[:filled], self._indices[:filled]
        self._data, self._indices = data, indices

    def finish(self, width: int, container: str | None = None) -> "csr_matrix":
        indptr = np.concatenate(self._ends)
        return _matrix(Block(self._data, self._indices, indptr), width, container)


class RowSum:
    """The sum of many single rows, in memory that follows the number of distinct columns."""

    def __init__(self) -> None:
        self._columns, self._values = [np.empty(0, np.int32)], [np.empty(0)]
        self._waiting = 0

    def add(self, row: Block) -> None:
        count = row.indptr.item(1)
        self._columns.append(row.indices[:count].copy())
        self._values.append(row.data[:count].copy())
        self._waiting += count
        if self._waiting > 2 * len(self._columns[0]) + 2**18:
            self.block()

    def block(self) -> Block:
        columns = np.concatenate(self._columns)
        order = columns.argsort(kind="stable")  # which only has to merge sorted runs
        columns, values = columns[order], np.concatenate(self._values)[order]
        firsts = np.flatnonzero(np.diff(columns, prepend=-1))
        columns, values = columns[firsts], np.add.reduceat(values, firsts)
        self._columns, self._values, self._waiting = [columns], [values], 0
        return Block(values, columns, np.array([0, len(columns)]))


def stacked(blocks: list[Block], width: int, container: str | None) -> "csr_matrix":
    """The matrix of some blocks. A lone block's arrays become the matrix's own."""
    if len(blocks) == 1:
        return _matrix(blocks[0], width, container)
    sizes = [block.indptr.item(-1) for block in blocks]
    data = np.concatenate([block.data[:size] for block, size in zip(blocks, sizes, strict=True)])
    indices = [block.indices[:size] for block, size in zip(blocks, sizes, strict=True)]
    starts = accumulate(sizes, initial=0)
    ends = [block.indptr[1:] + start for block, start in zip(blocks, starts, strict=False)]
    indptr = np.concatenate([blocks[0].indptr[:1], *ends])
    return _matrix(Block(data, np.concatenate(indices), indptr), width, container)


def sparse_container() -> str:
    """What scikit-learn's `sparse_interface` asks for, where scikit-learn is in use."""
    get_config: Any = getattr(sys.modules.get("sklearn"), "get_config", dict)
    return "csr_array" if get_config().get("sparse_interface") == "sparray" else "csr_matrix"


def _matrix(block: Block, width: int, container: str | None) -> Any:
    data, indices, indptr = block
    size, n_docs = indptr.item(-1), len(indptr) - 1
    if size < len(data):
        data.resize(size, refcheck=False)
        indices.resize(size, refcheck=False)
    if size < 2**31:
        indptr = indptr.astype(np.int32)
    else:
        indices = indices.astype(np.int64)
    if container == DEFERRED:
        return CsrArrays(data, indices, indptr, (n_docs, width))
    make = _cached_blank if n_docs <= _FEW_ROWS else _blank
    blank = make(container or sparse_container(), n_docs, width)
    matrix = object.__new__(type(blank))
    vars(matrix).update(vars(blank), data=data, indices=indices, indptr=indptr)
    return matrix


def _blank(container: str, n_docs: int, width: int) -> Any:
    import scipy.sparse  # slow to import, and counting does without it

    blank = getattr(scipy.sparse, container)((n_docs, width))
    blank.has_canonical_format = True
    return blank


# scipy's constructor takes longer than vectorizing ten messages.
_cached_blank = lru_cache(maxsize=64)(_blank)
