"""Where each string's characters lie, whether in a Python string or in a column of UTF-8.

A place is three numbers: the address, the length in units, and the width of a unit.
"""

from typing import Any

from numba import types, uint64

from streambow.kernel.compiler import gil_kernel, inlined, kernel
from streambow.kernel.cpython import (
    ASCII,
    NOT_TEXT,
    character_at,
    inspect_text,
    list_item,
    list_length,
)
from streambow.kernel.memory import (
    BYTE,
    I64,
    Code,
    choose,
    count_ones,
    low_bits,
    operation,
    prefetch,
)
from streambow.kernel.types import Array
from streambow.kernel.vectors import BLOCK, unpadded_between

UTF8 = 8  # the width of valid UTF-8 that is not all ASCII; its units are bytes
MAX_CHARACTERS = 2**28  # in a document
SPACE = 32
_LAST_CODE = 0x10FFFF
_LONGEST_IN_VIEW = 12
_BYTES = types.Array(types.uint8, 1, "C", readonly=True)


@inlined
def get_place(places: Array, index: int) -> tuple[int, int, int]:
    return places[uint64(3 * index)], places[uint64(3 * index + 1)], places[uint64(3 * index + 2)]


@inlined
def set_place(places: Array, index: int, address: int, length: int, width: int) -> int:
    """Returns the room to give the string."""
    places[uint64(3 * index)] = address
    places[uint64(3 * index + 1)] = length
    places[uint64(3 * index + 2)] = width
    return 1 + (length if width == ASCII else 4 * length)


@inlined
def unit_size(width: int) -> int:
    return 1 if width in (ASCII, UTF8) else width


@inlined
def next_character(address: int, width: int, index: int) -> tuple[int, int]:
    """The code point that starts at unit `index`, and the index of the next."""
    if width != UTF8:
        return character_at(address, max(width, 1), index), index + 1
    lead = character_at(address, 1, index)
    if lead < 0x80:
        return lead, index + 1
    code = (lead & 0x1F) << 6 | character_at(address, 1, index + 1) & 0x3F
    if lead < 0xE0:
        return code, index + 2
    code = code << 6 | character_at(address, 1, index + 2) & 0x3F
    if lead < 0xF0:
        return code, index + 3
    code = (code & 0x7FFF) << 6 | character_at(address, 1, index + 3) & 0x3F
    return min(code, _LAST_CODE), index + 4


@inlined
def locate_one(text: int, places: Array, index: int) -> int:
    """Note where a Python string's characters lie. Returns its room, or NOT_TEXT."""
    address, length, width = inspect_text(text)
    room = set_place(places, index, address, length, width)
    return NOT_TEXT if width == NOT_TEXT or length > MAX_CHARACTERS else room


@inlined
def locate_all(texts: int, places: Array) -> bool:
    """Whether a list holds only strings, and `places` had room for them."""
    count = list_length(texts)
    for index in range(count):
        if 3 * index == len(places) or locate_one(list_item(texts, index), places, index) < 0:
            return False
    return True


@gil_kernel
def locate(texts: int, first: int, budget: int, places: Array) -> tuple[int, int, bool]:
    """Locate a list's strings from `first` on: as many as `budget` has room for, and at least one.

    Returns their number, their room, and whether the next item is not a string of allowed length.
    """
    count, room, last = 0, 0, list_length(texts) - 1
    while 3 * count < len(places):
        later = list_item(texts, min(first + count + 16, last))
        prefetch(places, (later - places.ctypes.data) >> 3)  # the strings lie scattered
        needed = locate_one(list_item(texts, first + count), places, count)
        if needed == NOT_TEXT:
            return count, room, True
        if count and room + needed > budget:
            break
        count, room = count + 1, room + needed
    return count, room, False


@inlined
def _is_ascii(data: Array, start: int, end: int) -> bool:
    high = unpadded_between(data, start, 0x80, 0xFF) & low_bits(end - start)
    for at in range(start + BLOCK, end, BLOCK):
        high |= unpadded_between(data, at, 0x80, 0xFF) & low_bits(end - at)
    return high == 0


@inlined
def _count_characters(data: Array, start: int, end: int) -> int:
    """-1 unless the bytes are UTF-8. Surrogates pass, as they do in a Python string."""
    count, errors, owed = end - start, 0, 0
    # Blocks overlap, so that a lead byte near the end of one is seen with what follows it.
    step = BLOCK - 4
    for at in range(start, end, step):
        inside = low_bits(end - at)
        own = inside & low_bits(step)
        following = unpadded_between(data, at, 0x80, 0xBF) & inside
        two = unpadded_between(data, at, 0xC0, 0xFF) & own
        three = unpadded_between(data, at, 0xE0, 0xFF) & own
        four = unpadded_between(data, at, 0xF0, 0xFF) & own
        owed = owed >> step | two << 1 | three << 2 | four << 3
        errors |= owed & ~following | following & own & ~owed
        errors |= two & ~unpadded_between(data, at, 0xC2, 0xF4)
        # These would spell a character in more bytes than it needs, or one past the last.
        low, lowest = unpadded_between(data, at, 0x80, 0x9F), unpadded_between(data, at, 0x80, 0x8F)
        errors |= (unpadded_between(data, at, 0xE0, 0xE0) & own) << 1 & low
        errors |= (unpadded_between(data, at, 0xF0, 0xF0) & own) << 1 & lowest
        errors |= (unpadded_between(data, at, 0xF4, 0xF4) & own) << 1 & ~lowest
        count -= count_ones(following & own)
    return -1 if errors else count


@inlined
def _locate_bytes(data: Array, start: int, end: int, places: Array, index: int) -> int:
    """As `locate_one`. Nothing about a user's column is taken on trust."""
    if not 0 <= start <= end <= len(data):
        return NOT_TEXT
    width, characters = ASCII, end - start
    if not _is_ascii(data, start, end):
        width, characters = UTF8, _count_characters(data, start, end)
    room = set_place(places, index, data.ctypes.data + start, end - start, width)
    return room if 0 <= characters <= MAX_CHARACTERS else NOT_TEXT


@kernel
def locate_column(
    data: Array, starts: Array, ends: Array, first: int, budget: int, places: Array
) -> tuple[int, int, bool]:
    """As `locate`, for a column of UTF-8."""
    count = room = 0
    while 3 * count < len(places):
        index = uint64(first + count)
        needed = _locate_bytes(data, starts[index], ends[index], places, count)
        if needed == NOT_TEXT:
            return count, room, True
        if count and room + needed > budget:
            break
        count, room = count + 1, room + needed
    return count, room, False


@operation(_BYTES)
def _bytes_at(code: Code, address: Any, size: Any) -> Any:
    """An array over memory that the caller keeps alive."""
    array = code.context.make_array(_BYTES)(code.context, code.builder)
    data = code.builder.inttoptr(address, BYTE.as_pointer())
    code.context.populate_array(
        array, data=data, shape=[size], strides=[I64(1)], itemsize=I64(1), meminfo=None
    )
    return array._getvalue()


@kernel
def locate_views(
    views: Array, buffers: Array, first: int, budget: int, places: Array
) -> tuple[int, int, bool]:
    """As `locate`, for Arrow's string views. `buffers` holds addresses and sizes, the views' last.

    A view is four numbers: the length, and then either a short string itself, or a prefix, a
    buffer and an offset. A null must have length 0.
    """
    count = room = 0
    while 3 * count < len(places):
        view = views[uint64(first + count)]
        inline = view[0] <= _LONGEST_IN_VIEW
        buffer = choose(inline, len(buffers) - 1, view[2])
        start = choose(inline, 16 * (first + count) + 4, view[3])
        if not 0 <= buffer < len(buffers):
            return count, room, True
        data = _bytes_at(buffers[uint64(buffer), 0], buffers[uint64(buffer), 1])
        needed = _locate_bytes(data, start, start + view[0], places, count)
        if needed == NOT_TEXT:
            return count, room, True
        if count and room + needed > budget:
            break
        count, room = count + 1, room + needed
    return count, room, False


@kernel
def locate_stretch(whole: Array, start: int, least: int, place: Array) -> tuple[int, int]:
    """Locate part of a string: `least` units from `start`, and on to the next ASCII white space.

    Returns where it ends, and its room.
    """
    address, length, width = get_place(whole, 0)
    end, size = min(start + least, length), unit_size(width)
    while end < length:
        unit = character_at(address, size, end)
        if unit == SPACE or 9 <= unit <= 13:
            break
        end += 1
    return end, set_place(place, 0, address + start * size, end - start, width)
