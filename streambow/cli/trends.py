"""The subcommands that say what changed: `diff`, `trending` and `compare`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from streambow.cli import flags, output, ranges
from streambow.cli.app import command
from streambow.cli.signatures import Argument, Option
from streambow.cli.terms import load, snapshot_in

if TYPE_CHECKING:
    from streambow import Snapshot, StreamVectorizer
    from streambow.ranking import Trends
    from streambow.timeline.queries import Timeline

Older = Annotated[
    int | None,
    Option("--from", min=0, help="The older version. Default: the one before --to."),
]
Newer = Annotated[int | None, Option("--to", min=0, help="The newer version. Default: the latest.")]
EachWay = Annotated[int, Option("-n", "--limit", min=0, help="How many terms each way.")]


@command
def diff(
    state: flags.State,
    start: Older = None,
    end: Newer = None,
    limit: Annotated[
        int | None,
        Option("-n", "--limit", min=0, help="How many terms of each kind. Default: all."),
    ] = None,
    as_json: flags.Json = False,
    as_csv: flags.Csv = False,
) -> None:
    """List the terms that entered, left or changed column between two snapshots, best first."""
    older, newer = _pair(load(state), state, start, end)
    changes = newer.diff(older)._asdict()
    listed = {}
    for kind, terms in changes.items():
        ranked = (older if kind == "removed" else newer).vocabulary
        listed[kind] = [term for term in ranked if term in terms][:limit]
    if as_json:
        output.print_json(_versions(older, newer) | listed)
        return
    totals = ", ".join(f"{len(terms):,} {kind}" for kind, terms in changes.items())
    output.log.info(f"{_between(older, newer)}: {totals}")
    rows = [
        (kind, term, older.vocabulary.get(term), newer.vocabulary.get(term))
        for kind, terms in listed.items()
        for term in terms
    ]
    output.print_rows(("change", "term", "old_column", "new_column"), rows, False, as_csv)


@command
def trending(
    state: flags.State,
    last: ranges.Last = None,
    since: ranges.Since = None,
    until: ranges.Until = None,
    baseline: Annotated[
        str | None,
        Option(metavar="SPAN", help="How much of the time before to compare. Default: 4w."),
    ] = None,
    start: Older = None,
    end: Newer = None,
    limit: EachWay = 20,
    as_json: flags.Json = False,
    as_csv: flags.Csv = False,
) -> None:
    """List the terms whose share of documents most surely rose, and fell.

    It compares a range of dates, by default the last seven periods, with the time before.
    With --from or --to, or if the timeline has no such time before, it compares two snapshots.
    The share changed by a factor of at least 2 to the power of the score.
    """
    by_date = any(given is not None for given in (last, since, until, baseline))
    by_version = start is not None or end is not None
    if by_date and by_version:
        raise ValueError("--from and --to name snapshots, and cannot be combined with dates")
    vec = load(state)
    if by_version or not (by_date or _has_baseline(vec.timeline)):
        trends, heading = _by_version(*_pair(vec, state, start, end), limit)
    else:
        timeline = ranges.timeline_of(vec, state)
        trends, heading = _by_date(timeline, since, until, last, baseline or "4w", limit)
    _print(trends, heading, ("before", "since"), as_json, as_csv)


@command
def compare(
    first: Annotated[Path, Argument("A", help="A state or a snapshot file.")],
    second: Annotated[Path, Argument("B", help="Another.")],
    limit: EachWay = 20,
    as_json: flags.Json = False,
    as_csv: flags.Csv = False,
) -> None:
    """List the terms that most surely set two streams apart, by their latest snapshots.

    Rising terms are commoner in A, and falling ones in B.
    """
    trends = snapshot_in(first).compare(snapshot_in(second), limit)
    output.log.info(
        f"rising terms are commoner in {first} ({trends.docs_since:,.0f} documents), "
        f"and falling ones in {second} ({trends.docs_before:,.0f})"
    )
    heading = {"a": str(first), "b": str(second)}
    _print(trends, heading, ("in_b", "in_a"), as_json, as_csv)


def _has_baseline(timeline: "Timeline | None") -> bool:
    return timeline is not None and timeline.trending(n=0).docs_before > 0


def _by_date(
    timeline: "Timeline",
    since: str | None,
    until: str | None,
    last: str | None,
    baseline: str,
    limit: int,
) -> tuple["Trends", dict[str, Any]]:
    start, end = ranges.span(timeline, since, until, last)
    if since is None and last is None:
        start = ranges.span(timeline, None, until, timeline.recent(end))[0]
    trends = timeline.trending(start, end, baseline, limit)
    output.log.info(
        f"the {output.counted(int(trends.docs_since), 'document')} "
        f"{ranges.described(timeline, start, end)}, "
        f"against the {trends.docs_before:,} of the {baseline} before"
    )
    if not trends.docs_since or not trends.docs_before:
        output.log.info("a trend needs documents on both sides: see --since and --baseline")
    elif limit and not (trends.rising or trends.falling):
        output.log.info("no change stands out from chance; an earlier --since compares more")
    return trends, {"start": start.isoformat(), "end": end.isoformat(), "baseline": baseline}


def _by_version(
    older: "Snapshot", newer: "Snapshot", limit: int
) -> tuple["Trends", dict[str, Any]]:
    trends = newer.trending(older, limit)
    output.log.info(
        f"the {newer.n_docs - older.n_docs:,} documents {_between(older, newer)}, "
        f"against the {older.n_docs:,} before"
    )
    if not older.n_docs:
        output.log.info("a trend needs two snapshots with documents: see --freeze-every")
    elif limit and not (trends.rising or trends.falling):
        output.log.info("no change stands out from chance; an earlier --from compares more")
    return trends, _versions(older, newer)


def _print(
    trends: "Trends", heading: dict[str, Any], sides: tuple[str, str], as_json: bool, as_csv: bool
) -> None:
    kinds = {"rising": trends.rising, "falling": trends.falling}
    if as_json:
        lists = {kind: [trend._asdict() for trend in listed] for kind, listed in kinds.items()}
        output.print_json(heading | trends._asdict() | lists)
        return
    rows = [
        (kind, trend.term, round(trend.score, 2), _tidy(trend.before), _tidy(trend.since))
        for kind, listed in kinds.items()
        for trend in listed
    ]
    output.print_rows(("trend", "term", "score", *sides), rows, False, as_csv)


def _tidy(count: float) -> float:
    return int(count) if count == int(count) else round(count, 1)


def _versions(older: "Snapshot", newer: "Snapshot") -> dict[str, Any]:
    times = {"from_time": older.time, "to_time": newer.time}
    return {"from": older.version, "to": newer.version} | {
        name: None if time is None else datetime.fromtimestamp(time, UTC).isoformat()
        for name, time in times.items()
    }


def _between(older: "Snapshot", newer: "Snapshot") -> str:
    def named(snapshot: "Snapshot") -> str:
        if snapshot.time is None:
            return str(snapshot.version)
        return f"{snapshot.version} ({datetime.fromtimestamp(snapshot.time, UTC):%Y-%m-%d %H:%M})"

    return f"from version {named(older)} to {named(newer)}"


def _pair(
    vec: "StreamVectorizer", state: Path, start: int | None, end: int | None
) -> tuple["Snapshot", "Snapshot"]:
    try:
        newer = vec.snapshot if end is None else vec.history.get(version=end)
        return vec.history.baseline(newer) if start is None else vec.history.get(start), newer
    except LookupError as error:
        raise ValueError(f"{state}: {error}") from error
