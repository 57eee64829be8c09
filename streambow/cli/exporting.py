"""The subcommands that make one stored file from others: `export` and `merge`."""

from pathlib import Path
from typing import Annotated

import streambow
from streambow.cli import flags, output
from streambow.cli.app import command
from streambow.cli.signatures import Argument, Option


@command
def export(
    state: flags.State,
    out: Annotated[Path, Option(metavar="FILE", help="The file for Snapshot.load.")],
    version: flags.Version = None,
) -> None:
    """Save one snapshot, with its vocabulary and no other word, to ship with a model."""
    output.announce_compilation()
    snapshot = streambow.load_snapshot(state, version)
    snapshot.save(out)
    output.log.info(f"{out} holds snapshot {snapshot.version}: {len(snapshot.vocabulary):,} terms")


@command
def merge(
    paths: Annotated[list[Path], Argument("STATE")],
    out: Annotated[Path, Option(metavar="FILE", help="The merged state; may be one of them.")],
    force: Annotated[bool, Option("--force", help="Replace another state at --out.")] = False,
) -> None:
    """Add up states that read different sources. The first gives the columns and the options."""
    output.announce_compilation()
    vec = streambow.merge(paths, out, force)
    output.log.info(
        f"{out} holds {vec.counter.n_docs:,} documents and snapshot {vec.snapshot.version}"
    )
