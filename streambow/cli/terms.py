"""The subcommands that look into a state: `top` and `vocab`."""

import re
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import streambow
from streambow.cli import flags, output, ranges
from streambow.cli.app import command
from streambow.cli.signatures import Option

if TYPE_CHECKING:
    from streambow import Snapshot, StreamVectorizer


def load(state: Path) -> "StreamVectorizer":
    """The last commit, also while a writer is at work."""
    output.announce_compilation()
    return streambow.StreamVectorizer.load(state)


def snapshot_in(path: Path, version: int | None = None) -> "Snapshot":
    output.announce_compilation()
    return streambow.load_snapshot(path, version)


@command
def top(
    state: flags.State,
    limit: Annotated[int, Option("-n", "--limit", min=0, help="How many terms.")] = 20,
    by: Annotated[
        str | None,
        Option(metavar="COUNT", help="tf or df. Default: tf, or df in a range of dates."),
    ] = None,
    last: ranges.Last = None,
    since: ranges.Since = None,
    until: ranges.Until = None,
    match: Annotated[
        str | None, Option(metavar="REGEX", help="Only terms in which this finds a match.")
    ] = None,
    as_json: flags.Json = False,
    as_csv: flags.Csv = False,
) -> None:
    """List the commonest terms, of the whole stream or of a range of dates.

    A true count is at most its error above the one shown.
    """
    try:
        pattern = None if match is None else re.compile(match)
    except re.error as error:
        raise ValueError(f"--match is no regular expression: {error}") from None
    vec = load(state)
    if last is None and since is None and until is None:
        ranked = vec.counter.most_common(None if pattern else limit, by=by or "tf")
        terms = (term for term, _ in ranked if not pattern or pattern.search(term))
        rows = [(term, *vec.counter[term]) for term in islice(terms, limit)]
        output.print_rows(("term", "tf", "df", "tf_error", "df_error"), rows, as_json, as_csv)
        return
    if by not in (None, "df"):
        raise ValueError("the timeline counts only documents, so a range of dates needs --by df")
    timeline = ranges.timeline_of(vec, state)
    start, end = ranges.span(timeline, since, until, last)
    best = timeline.top(start, end, limit, pattern)
    n_docs, _, errors = timeline.totals([term for term, _ in best], start, end)
    output.log.info(
        f"the {output.counted(n_docs, 'document')} {ranges.described(timeline, start, end)}"
    )
    counts = [(term, df, errors[term]) for term, df in best]
    output.print_rows(("term", "df", "df_error"), counts, as_json, as_csv)


@command
def vocab(
    state: flags.State,
    version: flags.Version = None,
    limit: Annotated[
        int | None, Option("-n", "--limit", min=0, help="How many terms. Default: all.")
    ] = None,
    as_json: flags.Json = False,
    as_csv: flags.Csv = False,
) -> None:
    """List a snapshot's terms with their columns, best first."""
    rows = snapshot_in(state, version).table()[:limit]
    output.print_rows(("term", "column", "tf", "df"), rows, as_json, as_csv)
