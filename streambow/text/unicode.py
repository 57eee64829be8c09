"""The default rule: what each character becomes, and what belongs to a word."""

import re
import unicodedata
from functools import cache
from itertools import takewhile

from streambow.text.alphabet import Alphabet, Purpose
from streambow.text.fold_kernels import GAP, JOINS_PREVIOUS, MARK, ORDER_SHIFT, PAIRED, TAKES_NEXT

_WITHOUT_SPACES = re.compile(
    "[\u0e00-\u0eff"  # Thai, Lao
    "\u1000-\u109f\ua9e0-\ua9ff\uaa60-\uaa7f\u1780-\u17ff"  # Myanmar, Khmer
    "\u3040-\u30ff\u31f0-\u31ff\U0001aff0-\U0001b16f"  # kana
    "\u3005-\u303c\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"  # Han
)
# Variation selectors and the grapheme joiner: marks by category, but as invisible as formats.
_INVISIBLE_MARKS = re.compile("[\u034f\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")
# The diacritics that scripts share, and the optional points of Hebrew and Arabic.
_ACCENTS = re.compile(
    "[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f"
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u064b-\u065f\u0670]"
)
_LATIN_WITH_STROKE = re.compile(r"LATIN (SMALL|CAPITAL) LETTER ([A-Z]) WITH (?!SMALL)")
_MARKS_ON_I = re.compile(r"(?<=i)[^\w\s]+")
_DOT = "\u0307"


@cache
def _composing() -> tuple[set[str], set[str]]:
    """The characters that come first, and those that come second, in a pair that composes."""
    firsts = set(map(chr, range(0x1100, 0x1113)))  # Hangul composes by rule, not by table
    seconds = set(map(chr, [*range(0x1161, 0x1176), *range(0x11A8, 0x11C3)]))
    for character in map(chr, [*range(0x3100), *range(0x10000, 0x17000)]):
        parts = unicodedata.decomposition(character)
        if " " in parts and "<" not in parts and unicodedata.is_normalized("NFC", character):
            first, second = (chr(int(part, 16)) for part in parts.split())
            firsts.add(first)
            seconds.add(second)
    return firsts, seconds


def _without_dot(found: re.Match[str]) -> str:
    marks = "".join(takewhile(unicodedata.combining, found[0]))
    return marks.replace(_DOT, "") + found[0][len(marks) :]


def _without_accents(text: str) -> str:
    letters = []
    for letter in _ACCENTS.sub("", unicodedata.normalize("NFD", text)):
        if stroked := _LATIN_WITH_STROKE.match(unicodedata.name(letter, "")):
            letter = stroked[2].lower() if stroked[1] == "SMALL" else stroked[2]
        letters.append(letter)
    return unicodedata.normalize("NFC", "".join(letters))


class UnicodeAlphabet(Alphabet):
    """NFKC and case folding: each character by itself, then composition where it is needed."""

    def __init__(self, purpose: Purpose, lowercase: bool, strip_accents: bool) -> None:
        super().__init__(purpose, lowercase)
        self.strip_accents = strip_accents

    def replace(self, character: str) -> str:
        category = unicodedata.category(character)
        if category == "Cf" or _INVISIBLE_MARKS.match(character):
            return ""
        text = unicodedata.normalize("NFKC", character)
        if category == "Cs" or (self.purpose == "word" and category[0] not in "LMN"):
            return "_" if text == "_" else " "
        if category[0] == "S":  # NFKC would spell some out, as "TM" or "kg"
            return character
        if self.lowercase:
            text = unicodedata.normalize("NFKC", text.replace("İ", "i").casefold())
        return _without_accents(text) if self.strip_accents else text

    def word_kind(self, character: str) -> int:
        category = unicodedata.category(character)
        if category[0] == "M":
            return MARK
        kind = super().word_kind(character)
        if kind != GAP and category != "Nd" and _WITHOUT_SPACES.match(character):
            return PAIRED
        return kind

    def flags(self, original: str, character: str) -> int:
        firsts, seconds = _composing()
        order = unicodedata.combining(character)
        composed = not unicodedata.is_normalized("NFD", character)
        takes_next = TAKES_NEXT if order or composed or character in firsts else 0
        return order << ORDER_SHIFT | takes_next | (JOINS_PREVIOUS if character in seconds else 0)

    def settle(self, original: str, folded: str) -> str:
        if self.lowercase and _DOT in folded:  # a decomposed İ is i too
            folded = _MARKS_ON_I.sub(_without_dot, unicodedata.normalize("NFD", folded))
        return unicodedata.normalize("NFC", folded)


unicode_alphabet = cache(UnicodeAlphabet)
