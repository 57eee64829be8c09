"""The one pass that a freeze makes over every tracked term."""

import math

from numba import uint64

from streambow.kernel.compiler import kernel
from streambow.kernel.types import Array, Struct


@kernel
def select(counts: Array, limits: Struct, by_tf: bool, terms: Array, ranks: Array) -> int:
    """List the terms that pass both minimums. Those over `max_df` get an infinite rank."""
    size = 0
    for term in range(len(counts)):
        entry = counts[term]
        terms[uint64(size)] = term
        size += (entry.df >= limits.min_df) & (entry.tf >= limits.min_tf)
    for index in range(size):
        entry = counts[uint64(terms[index])]
        count, error = (entry.tf, entry.tf_error) if by_tf else (entry.df, entry.df_error)
        ranks[index] = math.inf if entry.df > limits.max_df else min(count + error, 2 * count)
    return size
