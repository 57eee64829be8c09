"""The passes that a freeze makes over the tracked terms."""

import math

import numpy as np
from numba import uint64

from streambow.kernel.compiler import kernel
from streambow.kernel.memory import choose
from streambow.kernel.types import Array, Struct


@kernel
def select(
    counts: Array, limits: Struct, by_tf: bool, terms: Array, ranks: Array
) -> tuple[int, float, float]:
    """List the terms that pass both minimums; those over `max_df` get an infinite rank.
    Returns their number, the sum of every df, and the highest df that does not pass."""
    size = highest_failing = 0
    total = 0.0
    for term in range(len(counts)):
        entry = counts[term]
        passes = (entry.df >= limits.min_df) & (entry.tf >= limits.min_tf)
        terms[uint64(size)] = term
        size += passes
        total += entry.df
        # Floats that are not negative order as their bits do, and integers compare faster.
        highest_failing = max(
            highest_failing, choose(passes, 0, np.float64(entry.df).view(np.int64))
        )
    for index in range(size):
        entry = counts[uint64(terms[index])]
        count, error = (entry.tf, entry.tf_error) if by_tf else (entry.df, entry.df_error)
        ranks[index] = math.inf if entry.df > limits.max_df else min(count + error, 2 * count)
    return size, total, np.int64(highest_failing).view(np.float64)


@kernel
def keep(
    counts: Array, kept: Array, terms: Array, ranks: Array, cut_df: float
) -> tuple[int, float]:
    """Drop, in place, what is not `kept`. Returns the number left and the highest df left out."""
    size = 0
    for index in range(len(kept)):
        cut_df = max(cut_df, counts[uint64(terms[index])].df * (1 - kept[index]))
        terms[uint64(size)], ranks[uint64(size)] = terms[index], ranks[index]
        size += kept[index]
    return size, cut_df


@kernel
def read_counts(counts: Array, terms: Array, unit: float, tf: Array, df: Array) -> float:
    """Copy out the terms' counts. Returns the sum of their stored df."""
    total, scale = 0.0, 1 / unit
    for index in range(len(terms)):
        entry = counts[uint64(terms[index])]
        tf[index], df[index] = entry.tf * scale, entry.df * scale
        total += entry.df
    return total


@kernel
def gained_tf(counts: Array, terms: Array, old_tf: Array, scale: float) -> float:
    """How much the terms' tf has grown since it was `scale` times `old_tf`. -1 is no term."""
    total = 0.0
    for index in range(len(terms)):
        if terms[index] >= 0:
            total += counts[uint64(terms[index])].tf - scale * old_tf[index]
    return total
