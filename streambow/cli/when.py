"""The subcommands that say when words were used: `series` and `bursts`."""

import math
import shutil
import sys
from typing import TYPE_CHECKING, Annotated

from streambow.cli import flags, output, ranges
from streambow.cli.app import command
from streambow.cli.signatures import Argument, Option
from streambow.cli.terms import load

if TYPE_CHECKING:
    from streambow.timeline.queries import Timeline
    from streambow.timeline.results import Series

_BARS, _PLAIN_BARS = "▁▂▃▄▅▆▇█", "_.:-=+*#"


@command
def series(
    terms: Annotated[list[str], Argument("TERM")],
    state: flags.State,
    every: ranges.Every = None,
    last: ranges.Last = None,
    since: ranges.Since = None,
    until: ranges.Until = None,
    as_json: flags.Json = False,
    as_csv: flags.Csv = False,
) -> None:
    """Show how many documents held each term, period by period.

    A terminal gets a sparkline for each term, and anything else a row for each term and period.
    """
    timeline = ranges.timeline_of(load(state), state)
    found = timeline.series(terms, every, *ranges.span(timeline, since, until, last))
    if as_json:
        output.print_json(
            {
                "starts": [start.isoformat() for start in found.starts],
                "ends": [end.isoformat() for end in found.ends],
                "n_docs": found.n_docs.tolist(),
                "df": {term: df.tolist() for term, df in found.df.items()},
                "df_error": {term: error.tolist() for term, error in found.df_error.items()},
            }
        )
    elif sys.stdout.isatty() and not as_csv:
        for line in sparklines(timeline, found, shutil.get_terminal_size().columns):
            print(line)
    else:
        starts, ends = (
            [ranges.shown(timeline, t) for t in side] for side in (found.starts, found.ends)
        )
        rows = [
            (start, end, term, *counts)
            for term in found.df
            for start, end, *counts in zip(
                starts,
                ends,
                found.df[term].tolist(),
                found.df_error[term].tolist(),
                found.n_docs.tolist(),
                strict=True,
            )
        ]
        output.print_rows(("start", "end", "term", "df", "df_error", "n_docs"), rows, False, as_csv)


def sparklines(timeline: "Timeline", found: "Series", columns: int) -> list[str]:
    """Periods without documents are left out, so that one wild date cannot squeeze the rest."""
    busy = found.n_docs.nonzero()[0]
    if not len(busy):
        return ["no documents in that range"]
    step = math.ceil(len(busy) / max(columns - 2, 10))
    bars = _BARS if (sys.stdout.encoding or "").lower().startswith("utf") else _PLAIN_BARS
    what = "a period" if step == 1 else f"the highest of {step} periods"
    skipped = "; periods without documents are left out" if len(busy) < len(found.starts) else ""
    span = ranges.described(timeline, found.starts[busy[0]], found.ends[busy[-1]])
    lines = [f"Documents {span}. Each bar is {what}{skipped}."]
    for term, df in found.df.items():
        peak, error = int(df.max()), int(found.df_error[term].sum())
        summary = f"{int(df.sum()):,} in all" + (f" (at most {error:,} too low)" if error else "")
        if peak:
            summary += f", most ({peak:,}) from {ranges.shown(timeline, found.starts[df.argmax()])}"
        heights = (int(df[busy[at : at + step]].max()) for at in range(0, len(busy), step))
        line = "".join(bars[math.ceil(height * 7 / max(peak, 1))] for height in heights)
        lines += [f"{output.safe(term)}: {summary}", f"  {line}"]
    return lines


@command
def bursts(
    state: flags.State,
    every: ranges.Every = None,
    last: ranges.Last = None,
    since: ranges.Since = None,
    until: ranges.Until = None,
    limit: Annotated[
        int, Option("-n", "--limit", min=0, help="How many terms for each period.")
    ] = 5,
    as_json: flags.Json = False,
    as_csv: flags.Csv = False,
) -> None:
    """List the terms that broke out, and when.

    `since` counts a term's documents in the period, and `before` in the 28 periods before it.
    """
    timeline = ranges.timeline_of(load(state), state)
    found = timeline.bursts(every, limit, *ranges.span(timeline, since, until, last))
    if limit and not found:
        output.log.info("no rise stands out from chance")
    if as_json:
        output.print_json(
            [
                {"start": start.isoformat(), "terms": [trend._asdict() for trend in trends]}
                for start, trends in found
            ]
        )
        return
    rows = [
        (
            ranges.shown(timeline, start),
            trend.term,
            round(trend.score, 2),
            trend.before,
            trend.since,
        )
        for start, trends in found
        for trend in trends
    ]
    output.print_rows(("start", "term", "score", "before", "since"), rows, False, as_csv)
