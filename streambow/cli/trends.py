"""The subcommands that compare two snapshots: `diff` and `trending`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streambow.cli import options, output
from streambow.cli.app import command
from streambow.cli.queries import load

if TYPE_CHECKING:
    from streambow import Snapshot

Older = Annotated[
    int | None,
    typer.Option("--from", min=0, help="The older version. Default: the one before --to."),
]
Newer = Annotated[
    int | None, typer.Option("--to", min=0, help="The newer version. Default: the latest.")
]


@command
def diff(
    state: options.State,
    start: Older = None,
    end: Newer = None,
    limit: Annotated[
        int | None,
        typer.Option("-n", "--limit", min=0, help="How many terms of each kind. Default: all."),
    ] = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """List the terms that entered, left or changed column between two snapshots, best first."""
    older, newer = _pair(state, start, end)
    changes = newer.diff(older)._asdict()
    listed = {}
    for kind, terms in changes.items():
        ranked = (older if kind == "removed" else newer).vocabulary
        listed[kind] = [term for term in ranked if term in terms][:limit]
    if as_json:
        output.print_json({"from": older.version, "to": newer.version} | listed)
        return
    totals = ", ".join(f"{len(terms):,} {kind}" for kind, terms in changes.items())
    output.log.info(f"from version {older.version} to {newer.version}: {totals}")
    rows = [
        (kind, term, older.vocabulary.get(term), newer.vocabulary.get(term))
        for kind, terms in listed.items()
        for term in terms
    ]
    output.print_rows(("change", "term", "old_column", "new_column"), rows, False, as_csv)


@command
def trending(
    state: options.State,
    start: Older = None,
    end: Newer = None,
    limit: Annotated[
        int, typer.Option("-n", "--limit", min=0, help="How many terms each way.")
    ] = 20,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """List the terms whose share of documents most surely rose, and fell, between two snapshots.

    The share changed by a factor of at least 2 to the power of the score.
    """
    older, newer = _pair(state, start, end)
    trends = newer.trending(older, limit)
    if as_json:
        lists = {
            kind: [trend._asdict() for trend in getattr(trends, kind)]
            for kind in ("rising", "falling")
        }
        output.print_json({"from": older.version, "to": newer.version} | trends._asdict() | lists)
        return
    output.log.info(
        f"the {newer.n_docs - older.n_docs:,} documents from version {older.version} to "
        f"{newer.version}, against the {older.n_docs:,} before"
    )
    if not older.n_docs:
        output.log.info("a trend needs two snapshots with documents: see --freeze-every")
    elif limit and not (trends.rising or trends.falling):
        output.log.info("no change stands out from chance; an earlier --from compares more")
    rows = [
        (kind, trend.term, round(trend.score, 2), _tidy(trend.before), _tidy(trend.since))
        for kind in ("rising", "falling")
        for trend in getattr(trends, kind)
    ]
    output.print_rows(("trend", "term", "score", "before", "since"), rows, False, as_csv)


def _tidy(count: float) -> float:
    return int(count) if count.is_integer() else round(count, 1)


def _pair(state: Path, start: int | None, end: int | None) -> tuple["Snapshot", "Snapshot"]:
    vec = load(state)
    try:
        newer = vec.snapshot if end is None else vec.history.get(version=end)
        return vec.history.get(max(newer.version - 1, 0) if start is None else start), newer
    except LookupError as error:
        raise ValueError(f"{state}: {error}") from error
