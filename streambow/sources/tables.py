"""CSV and TSV, cut up with array operations so that only the wanted cells become strings."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from streambow.sources import jsonl
from streambow.sources.base import Batch, SourceError, log
from streambow.sources.fields import Places, assemble
from streambow.sources.layouts import Lines
from streambow.sources.quoting import Dialect, enclosing_quotes


class Grid:
    """The cells of whole rows, as offsets."""

    def __init__(self, data: bytes, ends: np.ndarray, dialect: Dialect) -> None:
        self.data, self.dialect = data, dialect
        self.array = array = np.frombuffer(data, np.uint8)
        self.quotes = enclosing_quotes(data, dialect, True)
        self.cuts = _outside(np.flatnonzero(array == ord(dialect.delimiter)), self.quotes)
        self.starts = np.concatenate(([0], ends[:-1]))
        self.stops = ends
        for terminator in b"\n\r":
            self.stops = self.stops - (
                (array[self.stops - 1] == terminator) & (self.stops > self.starts)
            )
        self.first_cut = np.searchsorted(self.cuts, self.starts)
        self.widths = np.diff(self.first_cut, append=len(self.cuts)) + 1
        self.cuts = np.append(self.cuts, len(data))

    def column(self, number: int, rows: np.ndarray, whole_row: bool = False) -> list[bytes]:
        """The cells without their quotes; empty where a row is too short."""
        cut, widths = self.first_cut[rows] + number, self.widths[rows]
        stops = np.where(
            (number + 1 < widths) & (not whole_row),
            self.cuts.take(cut, mode="clip"),
            self.stops[rows],
        )
        starts = self.cuts.take(cut - 1, mode="clip") + 1 if number else self.starts[rows]
        starts = np.where(number < widths, starts, stops)
        escaped: list[int] = []
        if len(self.quotes):
            first = np.searchsorted(self.quotes, starts)
            last = np.searchsorted(self.quotes, stops) - 1
            opens, closes = (self.quotes.take(index, mode="clip") for index in (first, last))
            quoted = (last > first) & (opens - starts < 2) & (closes == stops - 1)
            starts, stops = np.where(quoted, opens + 1, starts), stops - quoted
            escaped = np.flatnonzero(quoted & (last - first > 1)).tolist()
        data = self.data
        cells = [
            data[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)
        ]
        for index in escaped:
            cells[index] = cells[index].replace(b'""', b'"')
        return cells

    def row(self, index: int) -> list[bytes]:
        rows = np.array([index])
        return [self.column(number, rows)[0] for number in range(self.widths[index])]


@dataclass(kw_only=True)
class Table(Lines):
    dialect: Dialect
    header_rows: int = 0
    spaced: bool = False  # typed with a space after each delimiter
    names: list[str] = field(default_factory=list)
    columns: dict[str, int] = field(default_factory=dict)

    def ends(self, data: bytes, final: bool) -> np.ndarray:
        try:
            return (
                _outside(super().ends(data, final) - 1, enclosing_quotes(data, self.dialect, final))
                + 1
            )
        except ValueError as error:
            raise SourceError(f"{self.name}: {error}") from None

    def decode(self, data: bytes, ends: np.ndarray, places: Places) -> Batch:
        grid = Grid(data, ends, self.dialect)
        blank = grid.stops - grid.starts < grid.widths
        for row in np.flatnonzero(grid.widths < self.dialect.width):
            blank[row] |= not data[grid.starts[row] : grid.stops[row]].strip(b" \t\x1a")
        rows = np.flatnonzero(~blank & (places.numbers > self.header_rows))
        failed = self._ragged(grid, rows)
        numbers = (
            range(len(self.names)) if "fields" in self.options.wanted else self.columns.values()
        )
        cells = {n: _decoded(grid.column(n, rows, len(self.names) == 1), failed) for n in numbers}
        columns: dict[str, list[Any]] = {role: cells[n] for role, n in self.columns.items()}
        if self.spaced:
            columns |= {
                role: list(map(str.strip, columns[role])) for role in columns.keys() - {"text"}
            }
        if "fields" in self.options.wanted:
            records = zip(*cells.values(), strict=True)
            columns["fields"] = [dict(zip(self.names, row, strict=True)) for row in records]
        return assemble(columns, places[rows], self.options, failed)

    def is_whole(self, last: bytes) -> bool:
        grid = Grid(last, np.array([len(last)]), self.dialect)
        closed = len(grid.quotes) % 2 == 0
        return closed and grid.widths[0] >= self.dialect.width and super().is_whole(last)

    def check(self, sample: bytes, ends: np.ndarray) -> None:
        if "time" in self.columns and self.options.named("time") and not self.options.time_format:
            self._check_times(sample, ends)
        if self.dialect.quoting is None:
            quoted = replace(self, dialect=self.dialect._replace(quoting=True))
            if len(quoted.ends(sample[: ends[-1] if len(ends) else 0], True)) < len(ends):
                log.warning(
                    "%s: taking each line as a row; pass --quoting if quotes join lines", self.name
                )

    def abridge(self, record: bytes) -> tuple[bytes, int]:
        # Quotes at the very end may turn out to be doubled, so they are read again.
        kept = len(record) - len(record.rstrip(b'"')) + 1
        in_quotes = len(enclosing_quotes(record[:-kept], self.dialect, False)) % 2
        return b'"x' if in_quotes else b"x", kept

    def _check_times(self, sample: bytes, ends: np.ndarray) -> None:
        if len(ends):
            times = self.decode(
                sample[: ends[-1]], ends, Places("", np.arange(len(ends)) + 1)
            ).times
            if times is not None and len(times) and np.all((times > 25569) & (times < 60000)):
                raise SourceError(
                    f"{self.name}: the time {times[0]:g} may be a spreadsheet's day number or "
                    "seconds since 1970: pass --time-format serial or --time-format epoch"
                )

    def _ragged(self, grid: Grid, rows: np.ndarray) -> dict[int, str]:
        """The rows in which there is no telling which cell is the text."""
        failed, width, widths = {}, self.dialect.width, grid.widths[rows]
        hint = "--quoting" if self.dialect.quoting is not True else "--delimiter"
        for index in np.flatnonzero(
            (widths <= self.columns["text"]) | ((widths > width) & (width > 1))
        ):
            row = rows[index]
            surplus = grid.data[
                grid.cuts[min(grid.first_cut[row] + width - 1, len(grid.cuts) - 1)] : grid.stops[
                    row
                ]
            ]
            if widths[index] < width or surplus.strip(self.dialect.delimiter + b' "'):
                failed[int(index)] = (
                    f"{widths[index]} cells where there should be {width}; see {hint}"
                )
        if len(grid.quotes) % 2 and len(rows):
            failed[len(rows) - 1] = "a quote opens a cell and nothing closes it; see --no-quoting"
        return failed


def _outside(offsets: np.ndarray, quotes: np.ndarray) -> np.ndarray:
    return offsets[np.searchsorted(quotes, offsets) % 2 == 0] if len(quotes) else offsets


def _decoded(cells: list[bytes], failed: dict[int, str]) -> list[str]:
    try:
        return list(map(bytes.decode, cells))
    except UnicodeDecodeError:
        for index, cell in enumerate(cells):
            try:
                cell.decode()
            except UnicodeDecodeError as error:
                failed[index] = jsonl.explain(error)
        return [cell.decode(errors="replace") for cell in cells]
