"""The `ingest` subcommand."""

import json
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import streambow
from streambow.cli import flags, output
from streambow.cli.analyzer_options import AnalyzerOptions
from streambow.cli.app import command
from streambow.cli.output import counted, log
from streambow.cli.progress_bar import progress
from streambow.cli.reading_options import ReadingOptions
from streambow.cli.signals import stopping
from streambow.cli.signatures import Option
from streambow.cli.vectorizer_options import VectorizerOptions


def _operating(help: str, metavar: str) -> Any:
    return Option(help=help, metavar=metavar, heading="Operating")


@command
def ingest(
    sources: flags.Sources,
    state: flags.State,
    *,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Also write each document's row here, in parts."),
    ] = None,
    follow: Annotated[
        bool, Option("--follow", "-f", help="Keep reading as the sources grow.")
    ] = False,
    order: Annotated[
        str,
        Option(metavar="NAME", help="time: dated files go oldest first. source: as they lie."),
    ] = "time",
    dedupe: Annotated[
        bool, Option("--dedupe", help="Count an id once, among the last million.")
    ] = False,
    checkpoint_every: Annotated[
        int | None,
        Option(metavar="N", help="Commit every N documents. Default: every few seconds."),
    ] = None,
    accept_rewritten: Annotated[
        bool,
        Option("--accept-rewritten", help="Count a rewritten source again, as a new one."),
    ] = False,
    events: Annotated[
        Path | None, _operating("Append a JSON line for each event; - is standard output.", "FILE")
    ] = None,
    metrics_port: Annotated[int | None, _operating("Serve Prometheus metrics.", "PORT")] = None,
    metrics_host: Annotated[str, _operating("The address to serve them on.", "HOST")] = "127.0.0.1",
    as_json: flags.Json = False,
    quiet: flags.Quiet = False,
    reading: ReadingOptions,
    words: AnalyzerOptions,
    counts: VectorizerOptions,
) -> None:
    """Learn from what is new in the sources. Kill it and run it again at any time."""
    if quiet:
        log.setLevel(logging.WARNING)
    with stopping() as (stop, received), progress(quiet, endless=follow) as show:
        output.announce_compilation()
        chosen: dict[str, Any] = {**words, **counts}
        with streambow.open(state, **chosen) as opened, _lines(events) as write:
            totals = opened.learn(
                *sources,
                follow=follow,
                order=order,
                dedupe=dedupe,
                out=out,
                checkpoint_every=checkpoint_every,
                events=write,
                metrics_port=metrics_port,
                metrics_host=metrics_host,
                stop=stop,
                on_progress=show,
                accept_rewritten=accept_rewritten,
                **dict(reading),
            )
    stopped = stop.is_set() and bool(received)
    done = [counted(totals.documents, "new document")]
    done += [f"{totals.skipped:,} skipped"] * bool(totals.skipped)
    done += [counted(totals.duplicates, "duplicate")] * bool(totals.duplicates)
    done += [counted(totals.corrections, "correction")] * bool(totals.corrections)
    log.info(
        f"{'stopped after ' * stopped}{', '.join(done)}; {state} holds "
        f"{counted(totals.n_docs, 'document')} and snapshot {totals.version}"
    )
    if as_json:
        output.print_json(asdict(totals))
    if stopped and not follow:  # a signal is how following is meant to end
        raise SystemExit(128 + received[0])


@contextmanager
def _lines(path: Path | None) -> Iterator[Callable[[Any], None] | None]:
    """Gives what writes an event. Bursts name words, so a new file is private."""
    if path is None:
        yield None
    elif str(path) == "-":
        yield lambda event: print(json.dumps(event), flush=True)
    else:
        with open(path, "a", opener=lambda name, how: os.open(name, how, 0o600)) as file:
            yield lambda event: print(json.dumps(event), file=file, flush=True)
