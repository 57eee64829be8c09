"""Kernels on the counts of the tracked terms and on the error floors of the others."""

import numpy as np
from numba import float32, uint64

from streambow.kernel.compiler import inlined, kernel
from streambow.kernel.memory import prefetch
from streambow.kernel.types import Array

# Counts are floats, for decay; they are exact up to 2**53. Errors are rounded up to fit 32 bits.
COUNTS = np.dtype(
    [("tf", "f8"), ("df", "f8"), ("last_doc", "i8"), ("tf_error", "f4"), ("df_error", "f4")],
    align=True,
)
TF, DF = 0, 1  # the columns of the floors


@kernel
def count(
    counts: Array,
    terms: Array,
    first: int,
    rows: Array,
    weights: Array,
    docs_before: int,
    log: Array,
    logged: int,
    marked: int,
    first_uses: Array | None,
) -> int:
    """Count `terms`, which stand at places `first` and up in the documents that `rows` bound.

    Those that were last seen by document `marked` join the ring `log`. Gives its new `logged`.
    The places where a document first uses a term join `first_uses`, after their number.
    """
    n_uses = 0 if first_uses is None else first_uses[0]
    for doc in range(len(weights)):
        weight, number = weights[doc], docs_before + doc + 1
        for index in range(max(rows[doc] - first, 0), min(rows[doc + 1] - first, len(terms))):
            prefetch(counts, terms[uint64(min(index + 32, len(terms) - 1))])
            term = terms[uint64(index)]
            entry = counts[uint64(term)]
            last_doc = entry.last_doc
            entry.tf += weight
            entry.df += weight * (last_doc != number)
            entry.last_doc = number
            log[uint64(logged & len(log) - 1)] = term  # always, since a branch would cost more
            logged += last_doc <= marked
            if first_uses is not None:
                first_uses[uint64(n_uses + 1)] = first + index
                n_uses += last_doc != number
    if first_uses is not None:
        first_uses[0] = n_uses
    return logged


@inlined
def _rounded_up(value: float) -> float:
    nearest = float32(value)
    return nearest if nearest >= value else float32(value * (1 + 2.0**-23))


@kernel
def raise_floors(floors: Array, buckets: Array, counts: Array, terms: Array) -> float:
    """Lift each term's floor to its upper bound. Gives the highest `df` among those floors."""
    highest_df = 0.0
    for index in range(len(terms)):
        prefetch(floors, 2 * buckets[uint64(min(index + 32, len(terms) - 1))])
        entry, bucket = counts[uint64(terms[index])], uint64(buckets[index])
        floors[bucket, TF] = max(floors[bucket, TF], _rounded_up(entry.tf + entry.tf_error))
        floors[bucket, DF] = max(floors[bucket, DF], _rounded_up(entry.df + entry.df_error))
        highest_df = max(highest_df, floors[bucket, DF])
    return highest_df


@kernel
def inherit_floors(counts: Array, first: int, floors: Array, buckets: Array) -> None:
    """The new entries from `first` on take their floors as their errors."""
    for index in range(len(buckets)):
        prefetch(floors, 2 * buckets[uint64(min(index + 32, len(buckets) - 1))])
        entry, bucket = counts[uint64(first + index)], uint64(buckets[index])
        entry.tf_error, entry.df_error = floors[bucket, TF], floors[bucket, DF]


@kernel
def read_df(counts: Array, certain: Array, possible: Array) -> None:
    for index in range(len(certain)):
        certain[index] = counts[index].df
        possible[index] = counts[index].df + counts[index].df_error


@kernel
def promote(scores: Array, chosen: Array) -> None:
    for index in range(len(scores)):
        scores[index] = np.inf if chosen[index] else scores[index]


@kernel
def keep_counts(counts: Array, terms: Array) -> None:
    for index in range(len(terms)):
        counts[index] = counts[uint64(terms[index])]


@kernel
def add_counts(counts: Array, terms: Array, added: Array, scale: float) -> None:
    for index in range(len(terms)):
        prefetch(counts, terms[uint64(min(index + 32, len(terms) - 1))])
        entry = counts[uint64(terms[index])]
        entry.tf += added[index].tf * scale
        entry.df += added[index].df * scale


@kernel
def add_totals(totals: Array, rows: Array, weights: Array) -> None:
    """One document at a time, so that rounding does not depend on the batches."""
    documents, tokens = totals[0], totals[1]
    for doc in range(len(weights)):
        documents += weights[doc]
        tokens += weights[doc] * (rows[doc + 1] - rows[doc])
    totals[0], totals[1] = documents, tokens
