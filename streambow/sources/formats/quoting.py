"""Which quotes in a table enclose a cell, so that its rows can be told apart in the bytes.

A cell is quoted when a quote opens it, every quote inside is doubled and a quote closes it.
Any other quote is text, so one stray quote never swallows the rows after it.
"""

import re
from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from streambow.sources.base import SourceError
from streambow.sources.formats.layouts import offsets_of

# This many lines, each with a row's number of cells, are rows even after an opening quote.
_ROWS_TO_BE_SURE = 20
# Stands in for an escaping backslash, and is what Arrow takes as one.
ESCAPE = b"\x1b"


class Dialect(NamedTuple):
    source: str
    delimiter: bytes
    newline: bytes
    width: int
    # True: as spreadsheets write. False: quotes are text. None: it may be either.
    quoting: bool | None
    backslash_escapes: bool = False


class Quotes:
    """The quotes of a block that starts with a row. `bounds` open and close cells by turns.

    `final` says that nothing follows the block. Where its rows' `ends` are known, they hold.
    """

    def __init__(
        self, data: bytes, dialect: Dialect, final: bool, ends: np.ndarray | None = None
    ) -> None:
        escapes = 0
        if dialect.backslash_escapes:
            escaped = rb'\\[\\"\r\n%b]' % re.escape(dialect.delimiter)
            data, escapes = re.subn(escaped, ESCAPE + b"_", data)
        self.data, self._dialect = data, dialect
        self.bounds = offsets_of(b'"', data if dialect.quoting is not False else b"")
        # Whether every quote is markup, as in a file that a library wrote.
        self.is_regular = not len(self.bounds) or (
            self._adjoin() and not (final and self.left_open)
        )
        if self.is_regular and len(self.bounds) and not dialect.quoting:
            joins_cells = len(self.outside(dialect.delimiter)) < data.count(dialect.delimiter)
            self.is_regular = not (joins_cells or self.left_open or dialect.width == 1)
        self.is_plain = self.is_regular and not escapes  # so that Arrow reads it as it is
        if not self.is_regular:
            self.bounds = np.array(self._find_cells(final, ends), np.int64)

    @property
    def left_open(self) -> bool:
        return len(self.bounds) % 2 == 1

    def outside(self, byte: bytes) -> np.ndarray:
        """The offsets at which `byte` is neither in a quoted cell nor escaped."""
        return offsets_of(byte, self.data, self.bounds)

    def stray(self) -> np.ndarray:
        """The offsets of the quotes that are text, outside quoted cells."""
        offsets = offsets_of(b'"', self.data)
        before = np.searchsorted(self.bounds, offsets, "right")
        return offsets[(before & 1 == 0) & (np.append(-1, self.bounds)[before] != offsets)]

    def _adjoin(self) -> bool:
        """Whether a separator, a quote or the block's edge is on the outer side of each quote."""
        array, edges = np.frombuffer(self.data, np.uint8), self._dialect.delimiter + b'"'
        before = array.take(self.bounds[::2] - 1, mode="clip").tobytes()
        after = array.take(self.bounds[1::2] + 1, mode="clip").tobytes()
        odd_before = before.translate(None, edges + self._dialect.newline)
        return not odd_before and not after.translate(None, edges + b"\r\n")

    def _find_cells(self, final: bool, ends: np.ndarray | None) -> list[int]:
        delimiter, quoting = re.escape(self._dialect.delimiter), self._dialect.quoting
        border = delimiter + rb"\r\n"
        # A typed table may have a space after the delimiter.
        opening = rb'(?<![^%b]")|(?<=[%b] ")' % (delimiter + self._dialect.newline, delimiter)
        cell = rb'"(?:%b)[^"]*+(?:""[^"]*+)*+(?:(" *(?![^%b]))|(\Z)|)' % (opening, border)
        search, row_ends = re.compile(cell).search, None if ends is None else ends.tolist()
        bounds: list[int] = []
        at = 0
        while match := search(self.data, at):
            start, end = match.span()
            at = start + 1
            if row_ends and row_ends[bisect_right(row_ends, start)] < end:
                continue
            if match[1]:
                if quoting or not self._splits_rows(start, end):
                    bounds += (start, match.start(1))
                    at = end
            elif match[2] is not None and not row_ends:
                enough = (2 if quoting else 1) if final else _ROWS_TO_BE_SURE
                if (quoting and not final) or not self._are_rows(start, end, enough):
                    return [*bounds, start]
        return bounds

    def _splits_rows(self, start: int, end: int) -> bool:
        """Whether two quotes are in different cells of rows that are complete as they stand."""
        if self._dialect.width == 1 and self.data.find(self._dialect.newline, start, end) >= 0:
            raise SourceError(
                f"{self._dialect.source}: a quote opens on one line and closes on a later one: "
                "pass `quoting=True` if that is one cell, or `quoting=False` if each line is a "
                "document"
            )
        spans_cells = self.data.find(self._dialect.delimiter, start, end) >= 0
        return spans_cells and self._are_rows(start, end, 1, exactly=True)

    def _are_rows(self, start: int, end: int, enough: int, exactly: bool = False) -> bool:
        """Whether the lines that `start:end` touches are `enough`, and each as wide as a row."""
        data, (_, delimiter, newline, usual, *_) = self.data, self._dialect
        line, rows = data.rfind(newline, 0, start) + 1, 0
        while line < end and rows < _ROWS_TO_BE_SURE:
            stop = data.find(newline, line) + 1 or len(data)
            width = data.count(delimiter, line, stop) + 1
            if width == usual or (width > usual and not exactly):
                rows += 1
            elif stop < len(data) and data[line:stop].strip():
                return False
            line = stop
        return rows >= enough
