"""Operations on many bytes at once. LLVM lowers them to whatever the processor has."""

from typing import Any

from llvmlite import ir
from numba import types, uint64

from streambow.kernel.inlining import inlined
from streambow.kernel.memory import (
    BYTE,
    I32,
    I64,
    Code,
    operation,
    trailing_zeros,
    without_lowest_one,
)
from streambow.kernel.types import Array

BLOCK = 64  # bytes
_BYTES = ir.VectorType(BYTE, BLOCK)


def _each(character: str | int) -> Any:
    return _BYTES([ord(character) if isinstance(character, str) else character] * BLOCK)


def _between(builder: Any, block: Any, first: str, last: str) -> Any:
    offset = builder.sub(block, _each(first))
    return builder.icmp_unsigned("<=", offset, _each(ord(last) - ord(first)))


@operation()
def fold_ascii(code: Code, data: Any, at: Any, lowercase: Any, words_only: Any) -> None:
    """In one block, lower the letters, and blank what is no letter, digit or underscore."""
    builder = code.builder
    block = code.load(data, at, _BYTES)
    lowered = builder.or_(block, _each(0x20))
    letter = _between(builder, lowered, "a", "z")
    in_word = builder.or_(letter, _between(builder, block, "0", "9"))
    in_word = builder.or_(in_word, builder.icmp_unsigned("==", block, _each("_")))
    for wanted, keep, other in (
        (lowercase, builder.not_(letter), lowered),
        (words_only, in_word, _each(" ")),
    ):
        changed = builder.select(keep, block, other)
        block = builder.select(builder.icmp_signed("!=", wanted, I64(0)), changed, block)
    code.store(data, at, block)


@operation(types.int64)
def non_blanks(code: Code, data: Any, at: Any) -> Any:
    """One bit for each byte of a block, set where it is no space."""
    differs = code.builder.icmp_unsigned("!=", code.load(data, at, _BYTES), _each(" "))
    return code.builder.bitcast(differs, I64)


def _spread(builder: Any, value: Any, kind: Any = _BYTES) -> Any:
    block = builder.insert_element(kind(None), builder.trunc(value, kind.element), I32(0))
    return builder.shuffle_vector(block, block, ir.VectorType(I32, kind.count)(None))


@operation(types.int64)
def bytes_between(code: Code, data: Any, at: Any, first: Any, last: Any) -> Any:
    """One bit for each byte of a block, set where it lies from `first` to `last`."""
    builder = code.builder
    offset = builder.sub(code.load(data, at, _BYTES), _spread(builder, first))
    within = builder.icmp_unsigned("<=", offset, _spread(builder, builder.sub(last, first)))
    return builder.bitcast(within, I64)


@inlined
def unpadded_between(data: Array, at: int, first: int, last: int) -> int:
    """As `bytes_between`, for data with no padding."""
    if at + BLOCK <= len(data):
        return bytes_between(data, at, first, last)
    found = 0
    for offset in range(len(data) - at):
        found |= (first <= data[uint64(at + offset)] <= last) << offset
    return found


@inlined
def list_ones(places: Array, to: int, bits: int, base: int) -> None:
    """Write `base` plus the place of each one in `bits`, and spoil up to four more `places`."""
    while True:  # a few at a time, wanted or not: they come at random
        for turn in range(4):
            places[uint64(to + turn)] = base + trailing_zeros(bits)
            bits = without_lowest_one(bits)
        to += 4
        if not bits:
            break


@operation()
def copy_or_blank(code: Code, target: Any, to: Any, source: Any, at: Any, kept: Any) -> None:
    """Copy a block, with a space for each byte whose bit is not set in `kept`."""
    builder = code.builder
    wanted = builder.bitcast(kept, ir.VectorType(ir.IntType(1), BLOCK))
    code.store(target, to, builder.select(wanted, code.load(source, at, _BYTES), _each(" ")))


@operation()
def add_to_eight(code: Code, target: Any, to: Any, source: Any, start: Any, base: Any) -> None:
    """Write eight 64-bit numbers: `base` plus each of eight bytes."""
    builder, kind = code.builder, ir.VectorType(I64, 8)
    offsets = builder.zext(code.load(source, start, ir.VectorType(BYTE, 8)), kind)
    code.store(target, to, builder.add(offsets, _spread(builder, base, kind)))
