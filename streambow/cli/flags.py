"""The options that subcommands share, under their Python names.

Their defaults belong to the Python classes, so a group passes on only what the user gave.
"""

import re
from pathlib import Path
from typing import Annotated, Any

from streambow.cli.signatures import Argument, Option

Sources = Annotated[
    list[str],
    Argument(
        "SOURCE",
        help="Files, folders, Maildirs, - for stdin, or imaps://, redis:// or kafka:// URLs.",
    ),
]
State = Annotated[Path, Option("--state", metavar="FILE", help="The state file.")]
Version = Annotated[
    int | None, Option("--snapshot", min=0, help="A snapshot's version. Default: the latest.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Csv = Annotated[bool, Option("--csv", help="Print CSV that is safe in a spreadsheet.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print only warnings and errors.")]


def python_value(text: str) -> Any:
    """None for "none", an int for "3", a float for "0.5", and otherwise the text."""
    if re.fullmatch(r"[-+]?\d[\d_]*", text):
        return int(text)
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text):
        return float(text)
    return None if text.lower() == "none" else text


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
