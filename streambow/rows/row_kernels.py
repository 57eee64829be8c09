"""From terms to sparse rows.

Each occurrence of a term becomes a 32-bit key: its column, then one bit that is set where it
counts as -1 (only scikit-learn's signed hashing sets it). Sorting a row's keys puts equal columns
together.
"""

import math

import numpy as np
from numba import uint64

from streambow.kernel.compiler import inlined, kernel
from streambow.kernel.memory import (
    choose,
    count_ones,
    load32,
    load64,
    low_bits,
    prefetch,
)
from streambow.kernel.types import Array, Struct
from streambow.kernel.vectors import list_ones
from streambow.rows.column_kernels import (
    FORMER,
    NO_COLUMN,
    first_candidate,
    free_candidate,
    owner_of,
)
from streambow.rows.lane_kernels import (
    DROPPED,
    GROUP,
    LANES,
    exchange_mirrored,
    exchange_straight,
    merge_group,
    odd_lanes,
    sort_group,
    sort_two_vectors,
    sort_vector,
    store_runs,
)
from streambow.text.string_kernels import murmur3, span
from streambow.text.strings import Strings
from streambow.text.table_kernels import find

STRETCH = 1024  # terms that go through several steps together
COUNT, BINARY, FREQUENCY, LOG, BM25 = range(5)
NO_NORM, L1, L2 = range(3)
K1, B = 1.2, 0.75  # BM25's usual constants


@inlined
def list_odd(keys: Array, first: int, end: int, places: Array) -> int:
    """List the places of the odd keys, and give their number. `places` needs a little room more."""
    count = 0
    for at in range(first, end, LANES):
        odd = odd_lanes(keys, at) & low_bits(end - at)
        list_ones(places, count, odd, at)
        count += count_ones(odd)
    return count


@kernel
def place(
    owners: Struct, strings: Struct, count: int, fallback: bool, keys: Array, unknown: Array
) -> None:
    """Turn the strings' numbers in the vocabulary, given in `keys`, into their keys. Both arrays
    come from `key_array`."""
    columns, outside = owners.columns, 1 if fallback else 2 * NO_COLUMN
    if not len(columns):
        keys[:count] = outside
    for index in range(count if len(columns) else 0):
        term = load32(keys, index)  # past the end if absent, or added to the table since
        column = columns[uint64(min(term, len(columns) - 1))]
        is_known = (term < len(columns)) & (column != FORMER)
        keys[uint64(index)] = choose(is_known, 2 * column, outside)
    n_unknown = list_odd(keys, 0, count, unknown)
    for index in unknown[:n_unknown]:
        start, length = span(strings, index)
        column = first_candidate(murmur3(strings.data, start, length, 0), owners.width)
        keys[uint64(index)] = 2 * column
        prefetch(owners.slots, column & len(owners.slots) - 1)
    n_taken = 0
    for index in unknown[:n_unknown]:
        unknown[uint64(n_taken)] = index
        n_taken += owner_of(owners, load32(keys, index) >> 1) >= 0
    for index in unknown[:n_taken]:
        keys[uint64(index)] = 2 * free_candidate(owners, strings, index)


@kernel
def find_keys(layout: Struct, strings: Struct, fallback: bool, keys: Array, spare: Array) -> None:
    """A stretch at a time, so that an unknown string is still in the cache when it is hashed."""
    size = len(strings.bounds) // 2
    for first in range(0, size, STRETCH):
        part, count = Strings(strings.data, strings.bounds[2 * first :]), min(STRETCH, size - first)
        find(layout.table, part, count, keys[first:])
        place(layout.owners, part, count, fallback, keys[first:], spare)


@kernel
def place_by_hash(strings: Struct, width: int, signed: bool, keys: Array) -> None:
    for index in range(len(strings.bounds) // 2):
        start, length = span(strings, index)
        hashed = murmur3(strings.data, start, length, 0)
        keys[uint64(index)] = 2 * first_candidate(hashed, width) + (hashed >> 31 & signed)


@inlined
def _sort(keys: Array, start: int, count: int, ordered: Array) -> None:
    """A bitonic sort. It does more work than others, but on whole vectors and with no branch
    on the data. Its blocks all ascend, so groups past the end can be left out."""
    if count <= LANES:
        sort_vector(ordered, 0, keys, start, count)
        return
    if count <= 2 * LANES:
        sort_two_vectors(ordered, 0, keys, start, count)
        return
    for at in range(0, count, GROUP):
        sort_group(ordered, at, keys, start + at, count - at)
    half = GROUP
    while half < count:
        for block in range(0, count - half, 2 * half):
            middle, end = block + half, min(block + 2 * half, count)
            for at in range(middle, end, GROUP):
                exchange_mirrored(ordered, 2 * middle - GROUP - at, at)
            step = half >> 1
            while step >= GROUP:
                at = block + step
                while at < end:
                    exchange_straight(ordered, at - step, at)
                    at = at + GROUP | step
                step >>= 1
            for at in range(block, end, GROUP):
                merge_group(ordered, at)
        half *= 2


@kernel
def add_up(keys: Array, rows: Array, n_docs: int, ordered: Array, block: Struct) -> None:
    """Write each row's columns, in order, and the sum of the occurrences in each."""
    size = block.indptr[0] = 0
    for doc in range(n_docs):
        start, count = rows[uint64(doc)], rows[uint64(doc + 1)] - rows[uint64(doc)]
        _sort(keys, start, count, ordered)
        size += store_runs(block.indices, block.data, size, ordered, 0)
        for at in range(LANES, count, LANES):
            column = load32(ordered, at) >> 1
            goes_on = (column == load32(ordered, at - 1) >> 1) & (column != DROPPED)
            size -= goes_on
            so_far = choose(goes_on, load64(block.data, size), 0)  # the bits of a float
            first, size = size, size + store_runs(block.indices, block.data, size, ordered, at)
            block.data[uint64(first)] += np.int64(so_far).view(np.float64)
        block.indptr[uint64(doc + 1)] = size


@kernel
def weigh(weights: Struct, owners: Struct, rows: Array, n_docs: int, block: Struct) -> None:
    if weights.scheme == COUNT and weights.norm == NO_NORM and not len(weights.idf):
        return
    for doc in range(n_docs):
        length, size = rows[doc + 1] - rows[doc], 0.0
        saturation = K1 * (1 - B + B * length / weights.mean_length) if weights.mean_length else K1
        for index in range(block.indptr[doc], block.indptr[doc + 1]):
            value = block.data[uint64(index)]
            if weights.scheme == BINARY:
                value = 1.0
            elif weights.scheme == FREQUENCY:
                value /= length
            elif weights.scheme == LOG:
                whole = int(value)
                value = weights.logs[whole] if whole < len(weights.logs) else 1 + math.log(value)
            elif weights.scheme == BM25:
                value = value * (K1 + 1) / (value + saturation)
            if len(weights.idf):
                value *= weights.idf[uint64(owner_of(owners, block.indices[uint64(index)]) + 1)]
            block.data[uint64(index)] = value
            size += value * value if weights.norm == L2 else value
        if weights.norm != NO_NORM:
            size = math.sqrt(size) if weights.norm == L2 else size
            for index in range(block.indptr[doc], block.indptr[doc + 1]):
                block.data[uint64(index)] /= size
