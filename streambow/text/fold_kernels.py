"""From Python strings to normalized UTF-8, one table lookup a character.

The table gives each code point a unit: the bytes that replace it, and how they behave.
"""

from numba import uint64

from streambow.kernel.compiler import gil_kernel, inlined, kernel
from streambow.kernel.cpython import (
    ASCII,
    NOT_TEXT,
    character_at,
    copy_ascii,
    inspect_text,
    list_item,
)
from streambow.kernel.memory import store32
from streambow.kernel.types import Array, Struct
from streambow.kernel.vectors import BLOCK, fold_ascii
from streambow.text.string_kernels import PADDING, set_span

# A unit's low 32 bits are its bytes. Then come their number, its kind, flags and combining class.
SIZE_SHIFT, ORDER_SHIFT = 32, 48
KIND = 7 << 36
UNKNOWN = 0  # not looked up yet
LETTER = 1 << 36
GAP = 2 << 36  # separates words
MARK = 3 << 36  # belongs to the character before it
PAIRED = 4 << 36  # a letter of a script without spaces
BLANK = 5 << 36  # a run of these becomes one space
VANISHES = 6 << 36
SEVERAL = 7 << 36  # the low bits say where its units lie
PLAIN = 1 << 40  # needs no more than to be written
LAST = 1 << 41  # ends a list of units
JOINS_PREVIOUS = 1 << 42
TAKES_NEXT = 1 << 43
CONTEXTUAL = 1 << 44  # its replacement depends on its neighbours

PAGE_SHIFT = 5  # code points are looked up 32 at a time
MAX_MARKS = 255  # in a row; putting them in order takes quadratic time
MAX_CHARACTERS = 2**28  # in a document
SPACE = 32
NO_ROOM, UNKNOWN_CHARACTERS, UNSETTLED = 1, 2, 4  # what `fold` may report


@inlined
def locate_one(text: int, places: Array, index: int) -> int:
    """Note where a string's characters lie. Returns the room to give it, or NOT_TEXT."""
    address, length, width = inspect_text(text)
    places[3 * index], places[3 * index + 1], places[3 * index + 2] = address, length, width
    if width == NOT_TEXT or length > MAX_CHARACTERS:
        return NOT_TEXT
    return 1 + (length if width == ASCII else 4 * length)


@gil_kernel
def locate(texts: int, first: int, budget: int, places: Array) -> tuple[int, int]:
    """Locate strings from `first` on until `budget` is spent. Returns their number and room."""
    count = room = 0
    while 3 * count < len(places) and room < budget:
        needed = locate_one(list_item(texts, first + count), places, count)
        if needed == NOT_TEXT:
            break
        count, room = count + 1, room + needed
    return count, room


@inlined
def _write(data: Array, at: int, unit: int) -> int:
    store32(data, at, unit)
    return at + (unit >> SIZE_SHIFT & 7)


@inlined
def _fold_characters(
    alphabet: Struct, address: int, length: int, width: int, data: Array, at: int
) -> tuple[int, int]:
    """Write one string at `at`. Returns where it ends, and what there is to report."""
    report, previous = 0, GAP
    paired = marks = 0  # how many of each came in a row
    last = at  # where the latest paired character, or run of blanks, starts
    if at + 4 * length + PADDING > len(data):
        return at, NO_ROOM
    for index in range(length):
        code = character_at(address, width, index)
        unit = alphabet.units[uint64(code)]
        if unit & PLAIN and not paired:
            at, previous = _write(data, at, unit), unit
            continue
        place = unit & 0xFFFFFFFF if unit & KIND == SEVERAL else code
        while True:
            unit = alphabet.units[uint64(place)]
            kind, order = unit & KIND, unit >> ORDER_SHIFT
            repeat = at - last if paired > 1 else 0
            if at + repeat + 4 * (length - index) + PADDING > len(data):
                return at, NO_ROOM
            if kind == UNKNOWN:
                alphabet.wanted[code >> PAGE_SHIFT] = True
                report |= UNKNOWN_CHARACTERS
                break
            marks = marks if previous >> ORDER_SHIFT else 0
            stray = kind == MARK and previous & KIND == GAP
            if not (kind == VANISHES or stray or (order and marks >= MAX_MARKS)):
                if (
                    unit & CONTEXTUAL
                    or (unit & JOINS_PREVIOUS and previous & TAKES_NEXT)
                    or 0 < order < previous >> ORDER_SHIFT
                ):
                    report |= UNSETTLED
                if kind == PAIRED:
                    if paired != 1:  # a new word, which repeats the character before
                        data[uint64(at)] = SPACE
                        for offset in range(repeat):
                            data[uint64(at + 1 + offset)] = data[uint64(last + offset)]
                        at += 1 + repeat
                    last, paired = at, paired + 1
                elif kind == BLANK:
                    if previous & KIND == BLANK:
                        at, unit = last, unit >> 36 << 36 | 1 << SIZE_SHIFT | SPACE
                    last = at
                elif paired and kind != MARK:
                    data[uint64(at)] = SPACE
                    at, paired = at + 1, 0
                at, previous, marks = _write(data, at, unit), unit, marks + 1
            if unit & LAST:
                break
            place += 1
    return at, report


@inlined
def _fold_ascii(alphabet: Struct, data: Array, start: int, end: int) -> None:
    for block in range(start, end, BLOCK):
        fold_ascii(data, block, alphabet.lowercase, alphabet.words_only)


@kernel
def fold(alphabet: Struct, places: Array, count: int, folded: Struct, reports: Array) -> int:
    """Write the located strings to `folded`, a space on either side of each."""
    data, overall = folded.data, 0
    at = copied = 1  # from `copied` on lie ASCII strings, which are then folded as one
    data[0] = SPACE
    for index in range(count):
        address, length, width = places[3 * index], places[3 * index + 1], places[3 * index + 2]
        if width == ASCII and alphabet.simple_ascii:
            end, report = at + length, 0
            if end + PADDING > len(data):
                return NO_ROOM
            copy_ascii(data, at, address, length)
        else:
            _fold_ascii(alphabet, data, copied, at)
            end, report = _fold_characters(alphabet, address, length, max(width, 1), data, at)
            if report == NO_ROOM:
                return NO_ROOM
            copied = end + 1
        set_span(folded, index, at, end)
        data[uint64(end)] = SPACE
        reports[index] = report
        overall, at = overall | report, end + 1
    _fold_ascii(alphabet, data, copied, at)
    return overall
