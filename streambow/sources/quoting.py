"""Which quotes in a table enclose a cell, and which are just part of the text.

A cell is quoted when a quote opens it, every quote inside is doubled and a quote closes it.
Any other quote is text, so one stray quote never swallows the rows after it.
"""

import re
from typing import NamedTuple

import numpy as np

_QUOTE = re.compile(b'"')
# This many lines, each with a row's number of cells, are rows even after an opening quote.
_ROWS_TO_BE_SURE = 20


class Dialect(NamedTuple):
    delimiter: bytes
    newline: bytes
    width: int
    # True: as spreadsheets write. False: quotes are text. None: tab-separated, so it may be either.
    quoting: bool | None


def enclosing_quotes(data: bytes, dialect: Dialect, final: bool) -> np.ndarray:
    """Sorted offsets, such that a byte is inside a cell's quotes if an odd number precede it."""
    if dialect.quoting is False or b'"' not in data:
        return np.empty(0, np.int64)
    if dialect.quoting:
        array = np.frombuffer(data, np.uint8)
        quotes = np.flatnonzero(array == ord('"'))
        borders = np.zeros(256, bool)
        borders[list(b'"\r\n' + dialect.delimiter)] = True
        before = array.take(quotes[0::2] - 1, mode="clip")
        after = array.take(quotes[1::2] + 1, mode="clip")
        if not (final and len(quotes) % 2) and borders[before].all() and borders[after].all():
            return quotes
    return np.array(_one_by_one(data, dialect, final), np.int64)


def _one_by_one(data: bytes, dialect: Dialect, final: bool) -> list[int]:
    border = re.escape(dialect.delimiter) + rb"\r\n"
    # A typed table may have a space after the delimiter.
    opening = rb'(?<![^%b]")|(?<=[%b] ")' % (border, re.escape(dialect.delimiter))
    cell = re.compile(rb'"(?:%b)[^"]*+(?:""[^"]*+)*+(?:(" *(?![^%b]))|(\Z)|)' % (opening, border))
    offsets: list[int] = []
    at = 0
    while match := cell.search(data, at):
        start, end = match.span()
        at = start + 1
        if match[1]:
            if dialect.quoting or not _splits_rows(data, start, end, dialect):
                offsets += (quote.start() for quote in _QUOTE.finditer(data, start, end))
                at = end
        elif match[2] is not None:
            enough = (2 if dialect.quoting else 1) if final else _ROWS_TO_BE_SURE
            if (dialect.quoting and not final) or not _are_rows(data, start, end, dialect, enough):
                return [*offsets, start]
    return offsets


def _splits_rows(data: bytes, start: int, end: int, dialect: Dialect) -> bool:
    """Whether two quotes are in different cells of rows that are complete as they stand."""
    spans_cells = data.find(dialect.delimiter, start, end) >= 0
    if dialect.width == 1 and data.find(dialect.newline, start, end) >= 0:
        raise ValueError(
            "a quote opens on one line and closes on a later one: pass --quoting if that is one "
            "cell, or --no-quoting if each line is a document"
        )
    return spans_cells and _are_rows(data, start, end, dialect, 1, exactly=True)


def _are_rows(
    data: bytes, start: int, end: int, dialect: Dialect, enough: int, exactly: bool = False
) -> bool:
    """Whether the lines that `start:end` touches are `enough`, and each as wide as a row."""
    line, rows = data.rfind(dialect.newline, 0, start) + 1, 0
    while line < end and rows < _ROWS_TO_BE_SURE:
        stop = data.find(dialect.newline, line) + 1 or len(data)
        width = data.count(dialect.delimiter, line, stop) + 1
        if width == dialect.width or (width > dialect.width and not exactly):
            rows += 1
        elif stop < len(data) and data[line:stop].strip():
            return False
        line = stop
    return rows >= enough


def outside(offsets: np.ndarray, quotes: np.ndarray) -> np.ndarray:
    """Those of the sorted `offsets` that no quotes enclose."""
    if not len(quotes):
        return offsets
    # Searching for the quotes, of which a table has fewer than it has delimiters or lines.
    runs = np.diff(np.searchsorted(offsets, quotes), prepend=0, append=len(offsets))
    return offsets[np.repeat(np.arange(len(runs), dtype=np.int32) & 1 == 0, runs)]
