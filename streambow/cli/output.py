"""Printing: data on stdout, everything else on stderr, and users' text only ever as text."""

import csv
import json
import logging
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

# Controls, and the marks that reorder a line.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
log = logging.getLogger("streambow")


def safe(value: object) -> str:
    """Text that a terminal shows and does not obey."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(value))


def say(message: str) -> None:
    print(f"streambow: {safe(message)}", file=sys.stderr, flush=True)


def number(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else safe(value)
    return f"{value:,.0f}" if value == round(value, 0) or abs(value) >= 1000 else f"{value:.4g}"


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Aligned on a terminal; separated by tabs, with numbers in full, for another program."""
    if not sys.stdout.isatty():
        for row in (header, *rows):
            print("\t".join("" if cell is None else safe(cell) for cell in row))
        return
    from rich.cells import cell_len

    rows = list(rows)
    cells = [[number(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    numeric = [isinstance(cell, int | float) for cell in (rows[0] if rows else header)]
    for line in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        padded = (
            gap + cell if right else cell + gap
            for cell, gap, right in zip(line, gaps, numeric, strict=True)
        )
        print("  ".join(padded).rstrip())


def write_csv(file: IO[str], header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)


def print_rows(
    header: Sequence[str], rows: Iterable[Sequence[Any]], as_json: bool, as_csv: bool = False
) -> None:
    """A table, a JSON list of objects, or CSV."""
    if as_json:
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    elif as_csv:
        write_csv(sys.stdout, header, rows)
    else:
        print_table(header, rows)


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    return f"'{safe(cell)}" if cell.lstrip().startswith(("=", "+", "-", "@")) else safe(cell)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


@contextmanager
def messages() -> Iterator[None]:
    """Shows the library's log and warnings as plain lines."""
    if hasattr(sys.stdout, "reconfigure"):
        # A pipe on Windows, or in the C locale, would not take every script.
        sys.stdout.reconfigure(
            encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace"
        )
    handler, level = _Handler(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: log.warning("%s", message)
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def announce_compilation() -> None:
    """Call this before the engine's first use; it imports numba."""
    from streambow.kernel import on_compile

    on_compile(lambda: log.info("compiling the kernels, which only the first run waits for"))
