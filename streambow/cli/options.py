"""The options that subcommands share, under their Python names.

Their defaults belong to the Python classes, so a group passes on only what the user gave.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypedDict

import typer

from streambow.sources.options import FORMATS, flag

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE",
        help="Files, folders, Maildirs, - for stdin, or imaps://, redis:// or kafka:// URLs.",
        show_default=False,
    ),
]
State = Annotated[Path, typer.Option("--state", help="The state file.", show_default=False)]
Version = Annotated[
    int | None, typer.Option("--snapshot", min=0, help="A snapshot's version. Default: the latest.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Csv = Annotated[bool, typer.Option("--csv", help="Print CSV that is safe in a spreadsheet.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only warnings and errors.")]


class Option:
    """One option of a group. `parse` takes its text to its Python value."""

    def __init__(
        self, panel: str, help: str, kind: Any, metavar: str | None = None, *names: str
    ) -> None:
        self.type = kind if kind in (bool, int, str, list[str]) else str
        self._parse: Callable[[str], Any] | None = None if self.type == kind else kind
        self.declaration = typer.Option(
            *names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False
        )

    def convert(self, name: str, value: Any) -> Any:
        try:
            return self._parse(value) if self._parse else value
        except (ValueError, OSError) as error:
            raise typer.BadParameter(str(error), param_hint=flag(name)) from None


def _value(text: str) -> Any:
    """None for "none", an int for "3", a float for "0.5", and otherwise the text."""
    if re.fullmatch(r"[-+]?\d[\d_]*", text):
        return int(text)
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text):
        return float(text)
    return None if text.lower() == "none" else text


def _range(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\(?(\d+) *[-, ] *(\d+)\)?", text)):
        raise ValueError(f"give the shortest and the longest, as in 1,2, not {text!r}")
    return int(found[1]), int(found[2])


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _stop_words(text: str) -> Any:
    if Path(text).is_file():
        return [
            line.strip() for line in Path(text).read_text("utf-8-sig").splitlines() if line.strip()
        ]
    return _names(text) if "," in text else _value(text)


def _size(text: str) -> int | None:
    from streambow.options import memory

    try:
        return int(text) if text.isdecimal() else memory(text)
    except ValueError:
        raise ValueError(f"give a size such as 16MiB, not {text!r}") from None


def _words(*arguments: Any) -> Option:
    return Option("Words", *arguments)


def _counts(*arguments: Any) -> Option:
    return Option("Counts and columns", *arguments)


def _reading(*arguments: Any) -> Option:
    return Option("Reading", *arguments)


# fmt: off
class AnalyzerOptions(TypedDict, total=False):
    lowercase: Annotated[Any, _words("Fold case. Default: yes.", bool)]
    strip_accents: Annotated[Any, _words("Remove accents. Default: no.", bool)]
    min_length: Annotated[Any, _words("Drop shorter words. Default: 1.", int, "N")]
    max_length: Annotated[Any, _words("Drop longer words. Default: 64.", _value, "N")]
    stop_words: Annotated[Any, _words(
        "A language, a file with a word a line, or words with commas.", _stop_words, "WORDS")]
    stem: Annotated[Any, _words("Stem words in this language.", _value, "LANGUAGE")]
    lemmatize: Annotated[Any, _words("Lemmatize words in this language.", _value, "LANGUAGE")]
    ngram_range: Annotated[Any, _words("N-gram lengths. Default: 1,1.", _range, "MIN,MAX")]
    unit: Annotated[Any, _words("word (default), char or char_wb.", str, "UNIT")]
    tokenizer: Annotated[Any, _words("A regular expression that matches a word.", str, "REGEX")]


class ThresholdOptions(TypedDict, total=False):
    min_df: Annotated[Any, _counts(
        "Fewest documents (2) or least share (0.01) for a term.", _value, "N")]
    max_df: Annotated[Any, _counts(
        "Block terms in more documents (500) or a larger share (0.9).", _value, "N")]
    min_tf: Annotated[Any, _counts("Fewest occurrences for a term.", _value, "N")]
    max_features: Annotated[Any, _counts("Most terms in the vocabulary.", _value, "N")]
    rank_by: Annotated[Any, _counts("Rank terms by df or tf.", str, "COUNT")]


class WeightOptions(TypedDict, total=False):
    weighting: Annotated[Any, _counts(
        "count (default), binary, frequency, log, tfidf, log-tfidf or bm25.", str, "NAME")]
    norm: Annotated[Any, _counts("l1, l2 or none (default).", _value, "NAME")]


class VectorizerOptions(ThresholdOptions, WeightOptions, total=False):
    n_features: Annotated[Any, _counts("Columns in a row. Default: 262144.", int, "N")]
    memory: Annotated[Any, _counts("Cap on the counter, or none. Default: 64MiB.", _value, "SIZE")]
    half_life: Annotated[Any, _counts(
        "Forget by documents (50000) or by stream time (7d).", _value, "SPAN")]
    freeze_every: Annotated[Any, _counts(
        "Documents (10000), stream time (1h), auto (default) or none.", _value, "SPAN")]
    keep_snapshots: Annotated[Any, _counts("Snapshots to keep. Default: 20.", _value, "N")]
    n_jobs: Annotated[Any, _counts("Threads for making rows.", int, "N")]


class ReadingOptions(TypedDict, total=False):
    format: Annotated[Any, _reading(f"{', '.join(FORMATS)}. Default: by name.", str, "NAME")]
    text_field: Annotated[Any, _reading(
        "Default: text. A number, from 0, is a column of a file with no header.", str, "FIELD")]
    id_field: Annotated[Any, _reading("Default: id, or else the record's place.", str, "FIELD")]
    time_field: Annotated[Any, _reading("Default: time; for mail, its delivery.", str, "FIELD")]
    label_field: Annotated[Any, _reading("Default: label; for mail, its folder.", str, "FIELD")]
    time_format: Annotated[Any, _reading(
        "A strptime layout, or serial. Default: ISO 8601 or epoch.", str, "LAYOUT")]
    encoding: Annotated[Any, _reading("Default: UTF-8, or by byte-order mark.", str, "NAME")]
    delimiter: Annotated[Any, _reading("Default: a comma, semicolon, tab or bar.", str, "CHAR")]
    quoting: Annotated[Any, _reading("Whether quotes in a table enclose cells.", bool)]
    headers: Annotated[Any, _reading("Mail header fields to add, as in from,to.", _names, "NAMES")]
    drop_quotes: Annotated[Any, _reading("Drop quoted replies from mail.", bool)]
    drop_signature: Annotated[Any, _reading("Drop signatures from mail.", bool)]
    max_record_size: Annotated[Any, _reading("Skip larger ones. Default: 256MiB.", _size, "SIZE")]
    strict: Annotated[Any, _reading("Stop at an unreadable record.", bool, None, "--strict")]
    jobs: Annotated[Any, _reading("Processes for parsing. Default: 1.", int, "N")]
# fmt: on
