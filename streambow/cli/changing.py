"""The subcommands that change a state without learning: `configure`, `forget` and `redact`."""

from typing import Annotated

import streambow
from streambow.cli import flags, output
from streambow.cli.app import command
from streambow.cli.output import counted, log
from streambow.cli.reading_options import ReadingOptions
from streambow.cli.signatures import Argument
from streambow.cli.vectorizer_options import VectorizerOptions


@command
def configure(state: flags.State, counts: VectorizerOptions) -> None:
    """Change a state's thresholds, weights, schedule, retention, memory or pinned terms."""
    if not counts:
        raise ValueError("name an option to change, such as --min-df 5; status shows them all")
    output.announce_compilation()
    with streambow.open(state, create=False) as opened:
        opened.configure(**counts)
    snapshot = opened.vectorizer.snapshot
    log.info(f"{state} has snapshot {snapshot.version}, with {counted(len(snapshot), 'term')}")


@command
def forget(sources: flags.Sources, state: flags.State, reading: ReadingOptions) -> None:
    """Take the documents in the sources back out of the counts."""
    output.announce_compilation()
    with streambow.open(state, create=False) as opened:
        totals = opened.forget(*sources, **reading)
    log.info(
        f"forgot {counted(totals.documents, 'document')}; {state} holds "
        f"{counted(totals.n_docs, 'document')} and snapshot {totals.version}"
    )


@command
def redact(
    terms: Annotated[list[str], Argument("TERM")],
    state: flags.State,
) -> None:
    """Erase terms from the counts, the snapshots and the timeline."""
    output.announce_compilation()
    with streambow.open(state, create=False) as opened:
        before = len(opened.vectorizer.counter)
        opened.redact(terms)
    log.info(f"erased {counted(before - len(opened.vectorizer.counter), 'term')} from {state}")
