"""From the counter's numbers for some terms to their rows, in one call."""

from collections import namedtuple

from numba import uint64

from streambow.kernel.compiler import inlined, kernel
from streambow.kernel.memory import prefetch
from streambow.kernel.types import Array, Struct
from streambow.rows.column_kernels import FORMER
from streambow.rows.row_kernels import STRETCH, add_up, list_odd, place, weigh
from streambow.text.string_kernels import set_span, span
from streambow.text.strings import Strings
from streambow.text.table_kernels import ABSENT, find

# Keys are even, so with its lowest bit set a key differs from the 0 of a term not yet met.
_MET = 1
_Rows = namedtuple("_Rows", "data indices indptr")


@inlined
def _find_keys(own: Struct, strings: Struct, numbers: Array, first: int, end: int) -> None:
    known, keys, missing, layout = own.known, own.keys, own.missing, own.layout
    for index in range(first, end):
        prefetch(known, numbers[uint64(min(index + 64, len(numbers) - 1))])
        keys[uint64(index)] = known[uint64(numbers[uint64(index)])] - _MET
    count = list_odd(keys, first, end, missing)
    new = Strings(strings.data, own.missing_bounds)
    for index in range(count):
        start, length = span(strings, missing[uint64(index)])
        set_span(new, index, start, start + length)
        prefetch(strings.data, start)  # it may lie in the cache of the core that scanned it
    if own.has_vocabulary:
        own.missing_keys[:count] = ABSENT
    else:
        find(layout.table, new, count, own.missing_keys)
    place(layout.owners, new, count, True, own.missing_keys, own.spare)
    for index in range(count):
        at, key = uint64(missing[uint64(index)]), own.missing_keys[uint64(index)]
        keys[at], known[uint64(numbers[at])] = key, key | _MET


@kernel
def enter_vocabulary(known: Array, columns: Array, numbers: Array) -> bool:
    """Note the keys of the vocabulary's terms. Returns whether each had a number."""
    is_whole = True
    for term in range(min(len(numbers), len(columns))):
        if columns[term] != FORMER:
            if numbers[term] < 0:
                is_whole = False
            else:
                known[uint64(numbers[term])] = 2 * columns[term] | _MET
    return is_whole


@kernel
def make_rows(
    workspace: Struct,
    text: Array,
    bounds: Array,
    rows: Array,
    numbers: Array,
    data: Array,
    indices: Array,
    indptr: Array,
) -> None:
    own, block, n_docs = workspace[0], _Rows(data, indices, indptr), len(rows) - 1
    for first in range(0, len(numbers), STRETCH):
        _find_keys(own, Strings(text, bounds), numbers, first, min(first + STRETCH, len(numbers)))
    add_up(own.keys, rows, n_docs, own.spare, block)
    weigh(own.layout.weights, own.layout.owners, rows, n_docs, block)
