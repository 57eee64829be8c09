"""Normalizing text by a table that fills as new characters turn up."""

import sys
from collections.abc import Callable
from functools import cache
from itertools import count
from typing import Literal, NamedTuple

import numpy as np

from streambow.kernel.binding import bind
from streambow.kernel.types import Array
from streambow.text import fold_kernels as kernels
from streambow.text.fold_kernels import (
    BLANK,
    GAP,
    KIND,
    LAST,
    LETTER,
    NO_ROOM,
    ORDER_SHIFT,
    PAGE_SHIFT,
    PLAIN,
    SEVERAL,
    SIZE_SHIFT,
    UNKNOWN_CHARACTERS,
    UNSETTLED,
    VANISHES,
)
from streambow.text.located import Located
from streambow.text.strings import Strings

# What the folded text is for: words with only spaces between them, the n-grams of "char" or
# "char_wb", or "text" that keeps its punctuation and spacing.
Purpose = Literal["word", "char", "char_wb", "text"]
_WATCHED = kernels.JOINS_PREVIOUS | kernels.CONTEXTUAL | kernels.STARTS_TAG
_CODE_POINTS = sys.maxunicode + 1
# Replacements of several units lie after the code points, each in room of one size. Threads,
# signal handlers and forked children can then all fill the table with no lock.
_LONGEST_EXPANSION = 18  # that of U+FDFA
_EXPANSIONS = 2**16  # full decomposition needs a quarter of them; unused room costs nothing


class Tables(NamedTuple):
    units: Array
    wanted: Array  # pages of code points that the kernel met and did not know
    # Flags, as integers: numba cannot store a tuple with booleans through a pointer.
    simple_ascii: int
    lowercase: int
    words_only: int


class Alphabet:
    """Leaves text as it is. A subclass says what replaces each character, and of what kind."""

    keeps_punctuation = False  # in ASCII, where the purpose is words

    def __init__(self, purpose: Purpose = "text", lowercase: bool = False) -> None:
        self.purpose, self.lowercase = purpose, lowercase
        self.tables = Tables(
            np.zeros(_CODE_POINTS + _EXPANSIONS * _LONGEST_EXPANSION, np.int64),
            np.zeros(_CODE_POINTS >> PAGE_SHIFT, np.bool_),
            int(purpose in ("word", "text")),
            int(lowercase),
            int(purpose == "word" and not self.keeps_punctuation),
        )
        self._free_places = count(_CODE_POINTS, _LONGEST_EXPANSION)

    def replace(self, character: str) -> str:
        return character

    def word_kind(self, character: str) -> int:
        """The kind of a character of a replacement, where the purpose is words."""
        return LETTER if character.isalnum() or character == "_" else GAP

    def keeps(self, original: str) -> bool:
        """Whether a character that separates words is written, and not a space for it."""
        return False

    def flags(self, original: str, character: str) -> int:
        """What marks a text as one that character-wise replacement may get wrong."""
        return 0

    def settle(self, original: str, folded: str) -> str:
        """For a text so marked, one that it gets right."""
        return original

    def fold(self, located: Located) -> Strings:
        folded, reports = self._fold(located)
        if reports is None:
            return folded
        unsettled = np.flatnonzero(reports)
        originals = VERBATIM.fold(located.take(unsettled)).decode()
        settled = list(map(self.settle, originals, folded.take(unsettled).decode()))
        return self._fold(located.replaced(unsettled, settled))[0]

    def fold_one(self, text: str) -> str:
        if self.purpose == "text" and text.isascii():
            return text.lower() if self.lowercase else text
        return self.fold_all([text]).decode()[0]

    def fold_all(self, texts: list[str]) -> Strings:
        return self.fold(Located.all(texts))

    def _fold(self, located: Located) -> tuple[Strings, Array | None]:
        n_docs = located.n_docs
        room = located.room * (2 if self.tables.simple_ascii else 4) + 1
        reports = np.empty(n_docs, np.uint8)
        while True:
            folded = Strings.empty(n_docs, room)
            report = _bound_fold()(self.tables, located.places, n_docs, folded, reports)
            if report & NO_ROOM:
                room *= 2
            elif report & UNKNOWN_CHARACTERS:
                self._look_up_wanted()
            else:
                return folded, reports if report & UNSETTLED else None

    def _look_up_wanted(self) -> None:
        units = self.tables.units
        # Other threads change the flags, and numpy counts them before it lists them.
        for page in np.flatnonzero(self.tables.wanted.copy()).tolist():
            for code in range(page << PAGE_SHIFT, page + 1 << PAGE_SHIFT):
                if not units[code]:
                    units[code] = self._entry(chr(code))
            self.tables.wanted[page] = False

    def _entry(self, original: str) -> int:
        units = [self._unit(original, part) for part in self.replace(original)] or [VANISHES]
        units[-1] |= LAST
        if len(units) == 1:
            return units[0]
        place = next(self._free_places)
        self.tables.units[place : place + _LONGEST_EXPANSION][: len(units)] = units
        return SEVERAL | place

    def _unit(self, original: str, character: str) -> int:
        kind = LETTER
        if self.purpose == "word":
            kind = self.word_kind(character)
        elif self.purpose != "text" and character.isspace():
            kind = BLANK if self.purpose == "char" else GAP
        character = " " if kind == GAP and not self.keeps(original) else character
        encoded = character.encode("utf-8", "surrogatepass")
        unit = int.from_bytes(encoded, "little") | len(encoded) << SIZE_SHIFT | kind
        unit |= self.flags(original, character)
        watched = unit & _WATCHED or unit >> ORDER_SHIFT
        return unit | PLAIN if unit & KIND in (LETTER, GAP) and not watched else unit


@cache
def _bound_fold() -> Callable[..., int]:
    """Checking the arguments' types would take as long as folding a hundred short messages."""
    room = Strings.empty(0, 0)
    return bind(kernels.fold, VERBATIM.tables, room.bounds, 0, room, room.data)


VERBATIM = Alphabet()
pack = VERBATIM.fold_all
