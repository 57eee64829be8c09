"""What the subcommands that read the timeline share: their options, and dates as printed."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from streambow.cli import output
from streambow.cli.signatures import Option

if TYPE_CHECKING:
    from streambow import StreamVectorizer
    from streambow.timeline.queries import Timeline

Last = Annotated[
    str | None,
    Option(metavar="SPAN", help="Only this long before the timeline's end, such as 7d."),
]
Since = Annotated[
    str | None, Option(metavar="DATE", help="Only from this date on. UTC by default.")
]
Until = Annotated[str | None, Option(metavar="DATE", help="Only before this date.")]
Every = Annotated[
    str | None,
    Option(metavar="SPAN", help="The periods' length. Default: the timeline's finest."),
]


def timeline_of(vec: "StreamVectorizer", state: Path) -> "Timeline":
    """The state's timeline, after saying what it cannot see."""
    timeline = vec.timeline
    if timeline is None:
        raise ValueError(
            f"{state} keeps no timeline: `streambow configure --timeline 1d` starts one"
        )
    if not timeline.n_docs:
        reasons = [*timeline.limits(), "It takes the times of mail, or of the --time-field."]
        raise ValueError(f"the timeline of {state} is empty. {' '.join(reasons)}")
    for limit in timeline.limits():
        output.log.info(limit)
    return timeline


def span(
    timeline: "Timeline", since: str | None, until: str | None, last: timedelta | str | None
) -> tuple[datetime, datetime]:
    try:
        return timeline.span(since, until, last)
    except ValueError as error:
        raise ValueError(
            str(error).replace("`start`", "--since").replace("`end`", "--until")
        ) from None


def shown(timeline: "Timeline", time: datetime) -> str:
    """In UTC, and no more exact than the periods are."""
    if not timeline.period % timedelta(days=1):
        return time.date().isoformat()
    exactness = "seconds" if timeline.period % timedelta(minutes=1) else "minutes"
    exactness = "milliseconds" if timeline.period.microseconds else exactness
    return time.replace(tzinfo=None).isoformat(" ", exactness)


def described(timeline: "Timeline", start: datetime, end: datetime) -> str:
    return f"from {shown(timeline, start)} until {shown(timeline, end)} UTC"
