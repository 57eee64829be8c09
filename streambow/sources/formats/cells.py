"""A block of CSV or TSV rows as columns, by Arrow's parser.

Arrow takes only rows of one width with well-formed quotes. Any other block is first rewritten
to be one of those.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from streambow.records.arrow import parsed
from streambow.records.columns import TextColumn, ranges
from streambow.sources.formats.layouts import lines_of, offsets_of
from streambow.sources.formats.quoting import ESCAPE, Dialect, Quotes

_PIECE = 4 << 20


def read_cells(
    data: bytes, ends: np.ndarray, dialect: Dialect, wanted: Iterable[int], is_plain: bool = False
) -> tuple[dict[int, TextColumn], np.ndarray]:
    """The wanted columns, not yet checked for UTF-8, and the number of cells in each row.

    A short row is filled up with empty cells, and a long one's last cell takes in the rest.
    Empty cells past the width do not count. `is_plain` vouches for what `Quotes.is_plain` tells.
    """
    wanted = sorted(set(wanted))
    if is_plain or Quotes(data, dialect, True, ends).is_plain:
        with suppress(ValueError):
            columns = _parse([data], len(data), dialect, wanted, escaped=False)
            if len(columns[wanted[0]]) == len(ends):
                return columns, np.full(len(ends), dialect.width)
    edits, widths = _edits(data, ends, dialect)
    size = len(data) + len(edits.added) - len(edits.dropped)
    return _parse(_edited(data, edits), size, dialect, wanted, escaped=True), widths


def widths_of(ends: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return np.diff(np.searchsorted(cuts, ends), prepend=0) + 1


def _parse(
    pieces: Iterable[Any], size: int, dialect: Dialect, wanted: list[int], escaped: bool
) -> dict[int, TextColumn]:
    import pyarrow as pa
    from pyarrow import csv

    names = list(map(str, wanted))
    options = (
        csv.ReadOptions(
            use_threads=False,
            block_size=size + 1,
            column_names=list(map(str, range(dialect.width))),
        ),
        csv.ParseOptions(
            delimiter=dialect.delimiter.decode(),
            quote_char=dialect.quoting is not False and '"',
            escape_char=escaped and ESCAPE.decode(),
            newlines_in_values=True,
            ignore_empty_lines=False,
        ),
        csv.ConvertOptions(
            check_utf8=False, column_types=dict.fromkeys(names, pa.string()), include_columns=names
        ),
    )
    # Unlike `read_csv`, this reader leaves the process's signal handlers alone.
    table = parsed(pieces, size, lambda file: csv.open_csv(file, *options).read_all())
    return dict(zip(wanted, map(TextColumn.from_arrow, table.columns), strict=True))


class _Edits(NamedTuple):
    """Offsets into a block, each in rising order."""

    escapes: np.ndarray  # backslashes that become Arrow's escape
    dropped: np.ndarray
    before: np.ndarray  # where each of `added` goes
    added: np.ndarray


def _edits(data: bytes, ends: np.ndarray, dialect: Dialect) -> tuple[_Edits, np.ndarray]:
    """What brings every row to the dialect's width, and each row's own width."""
    quotes, array = Quotes(data, dialect, True, ends), np.frombuffer(data, np.uint8)
    stops, cuts = lines_of(quotes.data, ends).ends, quotes.outside(dialect.delimiter)
    rows = np.searchsorted(ends, cuts, "right")
    cells_before = np.arange(len(cuts)) - np.searchsorted(cuts, np.append(0, ends))[rows] + 1
    is_first_surplus = cells_before == dialect.width
    for cut, row in zip(cuts[is_first_surplus], rows[is_first_surplus], strict=True):
        if not data[cut : stops[row]].strip(dialect.delimiter + b' "\t\r'):
            stops[row] = cut
    widths = widths_of(ends, cuts[cuts < stops[rows]])

    # Line ends go, to come back as one line feed a row; so does a space before an opening quote.
    spaces = quotes.bounds[::2][quotes.bounds[::2] > 0] - 1
    spaces = spaces[(array[spaces] == ord(" ")) & (dialect.delimiter != b" ")]
    dropped = np.sort(np.append(ranges(stops, ends), _within(spaces, stops, ends)))

    # Whatever could be taken for markup, and is none, gets an escape.
    delimiters = offsets_of(dialect.delimiter, quotes.data)
    is_text = np.ones(len(delimiters), bool)
    is_text[np.searchsorted(delimiters, cuts[cells_before < dialect.width])] = False
    line_ends = (offsets_of(byte, quotes.data) for byte in (b"\r", b"\n"))
    text = [delimiters[is_text], *line_ends, quotes.stray(), offsets_of(ESCAPE, data)]
    insertions = {  # at one offset, what ends a row precedes what starts the next
        dialect.delimiter: np.repeat(ends, np.maximum(dialect.width - widths, 0)),
        b"\n": ends,
        ESCAPE: _within(np.concatenate(text), stops, ends),
    }
    before = np.concatenate(list(insertions.values()))
    added = np.repeat(
        np.frombuffer(b"".join(insertions), np.uint8), [*map(len, insertions.values())]
    )
    order = np.argsort(before, kind="stable")
    return _Edits(offsets_of(ESCAPE, quotes.data), dropped, before[order], added[order]), widths


def _within(offsets: np.ndarray, stops: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Those that come before their row's stop."""
    return offsets[offsets < stops[np.searchsorted(ends, offsets, "right")]]


def _edited(data: bytes, edits: _Edits) -> Iterator[np.ndarray]:
    """A piece at a time, so that a huge row needs no masks of its own size."""
    for start in range(0, len(data) + 1, _PIECE):
        escapes, dropped, inserted = (
            slice(*np.searchsorted(offsets, [start, start + _PIECE])) for offsets in edits[:3]
        )
        piece = np.frombuffer(data, np.uint8)[start : start + _PIECE].copy()
        piece[edits.escapes[escapes] - start] = ord(ESCAPE)
        gone, before = edits.dropped[dropped] - start, edits.before[inserted] - start
        before -= np.searchsorted(gone, before)
        yield np.insert(np.delete(piece, gone), before, edits.added[inserted])
