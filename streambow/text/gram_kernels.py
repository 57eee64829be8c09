"""N-grams of words and of characters, as overlapping spans, in scikit-learn's order."""

from numba import uint64

from streambow.kernel.compiler import inlined, kernel
from streambow.kernel.types import Array, Struct
from streambow.text.fold_kernels import SPACE
from streambow.text.string_kernels import copy_bytes, set_span, span


@kernel
def word_grams(
    words: Struct, rows: Array, n_docs: int, shortest: int, longest: int, grams: Struct
) -> None:
    """Copy the words with one space between, and span each n-gram. Spoils `words`."""
    at = total = first = 0
    for doc in range(n_docs):
        end = rows[doc + 1]
        for index in range(first, end):
            start, length = span(words, index)
            copy_bytes(grams.data, at, words.data, start, length)
            grams.data[uint64(at + length)] = SPACE
            set_span(words, index, at, at + length)
            at += length + 1
        for n in range(shortest, min(longest, end - first) + 1):
            for index in range(first, end - n + 1):
                start, length = span(words, index + n - 1)
                set_span(grams, total, span(words, index)[0], start + length)
                total += 1
        first, rows[doc + 1] = end, total


@inlined
def _character_starts(data: Array, start: int, end: int, starts: Array) -> int:
    count = 0
    for at in range(start, end):
        starts[uint64(count)] = at
        count += data[uint64(at)] & 0xC0 != 0x80
    starts[uint64(count)] = end
    return count


@kernel
def character_grams(
    pieces: Struct,
    rows: Array,
    shortest: int,
    longest: int,
    padded: bool,
    starts: Array,
    grams: Struct,
) -> None:
    """Span the n-grams of each piece. A padded piece takes in the spaces on either side of it,
    and is itself the one n-gram if it is too short for any."""
    total = first = 0
    for doc in range(len(rows) - 1):
        for piece in range(first, rows[doc + 1]):
            start, length = span(pieces, piece)
            count = _character_starts(pieces.data, start - padded, start + length + padded, starts)
            for n in range(min(shortest, count) if padded else shortest, min(longest, count) + 1):
                for index in range(count - n + 1):
                    set_span(grams, total + index, starts[uint64(index)], starts[uint64(index + n)])
                total += count - n + 1
        first, rows[doc + 1] = rows[doc + 1], total
