"""The `report` subcommand."""

from pathlib import Path
from typing import Annotated

import streambow
from streambow.cli import flags, output
from streambow.cli.app import command
from streambow.cli.signatures import Option


@command
def report(
    state: flags.State,
    out: Annotated[Path, Option(metavar="FILE.html", help="The page to write.")],
    title: Annotated[
        str | None, Option(help="The page's heading. Default: the state's file name.")
    ] = None,
) -> None:
    """Show a stream's dates, bursts and words on one HTML page that works offline."""
    from streambow.report import write

    output.announce_compilation()
    write(streambow.StreamVectorizer.load(state), out, title or state.name)
    output.log.info(f"wrote {out}")
