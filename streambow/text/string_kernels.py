"""Kernels on `Strings`: reading, copying, hashing and decoding."""

import numpy as np
from numba import int64, uint32, uint64

from streambow.kernel.compiler import gil_kernel, inlined, kernel
from streambow.kernel.cpython import set_decoded
from streambow.kernel.memory import choose, copy16, load32, load64, swap_bytes
from streambow.kernel.types import Array, Struct

PADDING = 128  # bytes after the last string, so that wide loads and stores need no care
BYTE_MASKS = np.array([256**count - 1 for count in range(8)] + [-1], np.int64)

_C1, _C2, _C3 = np.uint32(0xCC9E2D51), np.uint32(0x1B873593), np.uint32(0xE6546B64)
_F1, _F2, _FIVE = np.uint32(0x85EBCA6B), np.uint32(0xC2B2AE35), np.uint32(5)


@inlined
def span(strings: Struct, index: int) -> tuple[int, int]:
    """The start and the length of a string. Unsigned indexes spare the test for negative ones."""
    start = strings.bounds[uint64(2 * index)]
    return start, strings.bounds[uint64(2 * index + 1)] - start


@inlined
def set_span(strings: Struct, index: int, start: int, end: int) -> None:
    strings.bounds[uint64(2 * index)] = start
    strings.bounds[uint64(2 * index + 1)] = end


@inlined
def leading_bytes(data: Array, start: int, length: int) -> int:
    """The first eight of `length` bytes, or all of them, as one number."""
    return load64(data, start) & BYTE_MASKS[uint64(min(length, 8))]


@inlined
def copy_bytes(target: Array, to: int, source: Array, start: int, length: int) -> None:
    """Copy, and spoil up to 16 bytes after the copy."""
    copy16(target, to, source, start)
    offset = 16
    while offset < length:
        copy16(target, to + offset, source, start + offset)
        offset += 16


@inlined
def _scramble(block: int) -> int:
    block = uint32(uint32(block) * _C1)
    return uint32(uint32(block << 15 | block >> 17) * _C2)


@inlined
def _absorb(state: int, block: int) -> int:
    mixed = uint32(state ^ _scramble(block))
    return int64(uint32(uint32(mixed << 13 | mixed >> 19) * _FIVE + _C3))


@inlined
def avalanche(value: int) -> int:
    """MurmurHash3's finalizer, a permutation of the 32-bit numbers."""
    first = uint32(value)
    second = uint32(uint32(first ^ first >> 16) * _F1)
    third = uint32(uint32(second ^ second >> 13) * _F2)
    return int64(third ^ third >> 16)


@inlined
def murmur3(data: Array, start: int, length: int, seed: int) -> int:
    """MurmurHash3 x86-32, unsigned."""
    state = seed
    # Word lengths follow no pattern, so two blocks are mixed whether or not they count.
    for offset in (0, 4):
        state = choose(offset + 4 <= length, _absorb(state, load32(data, start + offset)), state)
    whole = length & -4
    for offset in range(8, whole, 4):
        state = _absorb(state, load32(data, start + offset))
    tail = leading_bytes(data, start + whole, length & 3)
    return avalanche(state ^ _scramble(tail) ^ length)


@kernel
def hash_all(strings: Struct, seed: int, hashes: Array) -> None:
    for index in range(len(hashes)):
        start, length = span(strings, index)
        hashes[index] = murmur3(strings.data, start, length, seed)


@kernel
def read_digits(strings: Struct, indexes: Array, depth: int, digits: Array) -> None:
    """Seven bytes from `depth` on and then how many are left, as numbers that sort as text does."""
    for place in range(len(indexes)):
        start, length = span(strings, indexes[place])
        left = min(length - depth, 8)
        word = leading_bytes(strings.data, start + depth, left)
        digits[place] = (swap_bytes(word) >> 8 & 2**56 - 1) << 4 | left


@kernel
def concatenate(strings: Struct, target: Array) -> None:
    at = 0
    for index in range(len(strings.bounds) // 2):
        start, length = span(strings, index)
        copy_bytes(target, at, strings.data, start, length)
        at += length


@gil_kernel
def decode_into(strings: Struct, items: int) -> bool:
    for index in range(len(strings.bounds) // 2):
        start, length = span(strings, index)
        if not set_decoded(items, index, strings.data, start, length):
            return False
    return True
