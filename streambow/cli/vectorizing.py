"""The `vectorize` subcommand."""

import logging
import sys
from pathlib import Path
from typing import Annotated

import streambow
from streambow.cli import flags, output
from streambow.cli.app import command
from streambow.cli.progress_bar import progress
from streambow.cli.reading_options import ReadingOptions
from streambow.cli.signatures import Option


@command
def vectorize(
    sources: flags.Sources,
    state: flags.State,
    out: Annotated[
        Path,
        Option(metavar="FILE", help="A .npz, .svm or .jsonl file, or - for standard output."),
    ],
    *,
    out_format: Annotated[
        str | None,
        Option(metavar="NAME", help="npz, svm or jsonl. Default: by name; jsonl for -."),
    ] = None,
    classes: Annotated[
        str | None,
        Option(metavar="LABELS", help="For svm, the labels from 0 up, as in ham,spam."),
    ] = None,
    version: flags.Version = None,
    quiet: flags.Quiet = False,
    reading: ReadingOptions,
) -> None:
    """Write a row for each document, with one snapshot. Learns nothing."""
    if quiet:
        output.log.setLevel(logging.WARNING)
    output.announce_compilation()
    hidden = quiet or (str(out) == "-" and sys.stdout.isatty())
    with progress(hidden) as show:
        streambow.vectorize(
            *sources,
            state=state,
            out=out,
            out_format=out_format,
            version=version,
            classes=None if classes is None else flags.names(classes),
            on_progress=show,
            **dict(reading),
        )
