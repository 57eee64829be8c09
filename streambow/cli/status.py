"""The `status` subcommand."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import streambow
from streambow.cli import flags, output
from streambow.cli.app import command
from streambow.cli.output import counted, number, safe
from streambow.cli.signatures import Argument, Option

_MAX_SOURCES_SHOWN = 20
_Lines = Iterator[tuple[str, str]]


@command
def status(
    state: flags.State,
    servers: Annotated[
        list[str] | None,
        Argument("URL", help="Servers that need a password to tell their lag."),
    ] = None,
    offline: Annotated[
        bool, Option("--offline", help="Ask no server; show the lag last seen.")
    ] = False,
    as_json: flags.Json = False,
) -> None:
    """Show what a state has counted, how far behind each source it is, and what it skipped."""
    output.announce_compilation()
    facts = streambow.status(state, *servers or (), offline=offline)
    if as_json:
        output.print_json(facts)
        return
    for name, text in (*_counts(facts), *_sources(facts), *_rest(facts)):
        print(f"{name:<10} {safe(text)}")


def _counts(facts: dict[str, Any]) -> _Lines:
    snapshot, chosen, cap = facts["snapshot"], facts["options"], facts["options"]["memory"]
    error = f"document counts at most {number(facts['max_error'])} too low"
    yield "documents", f"{facts['n_docs']:,}, with {facts['n_tokens']:,} tokens"
    exactness = error if facts["max_error"] else "counts are exact"
    yield "terms", f"{facts['n_terms']:,} tracked; {exactness}"
    yield (
        "memory",
        f"{facts['nbytes'] / 2**20:,.1f} MiB" + (f" of {cap / 2**20:,.1f}" if cap else ""),
    )
    yield (
        "snapshot",
        f"version {snapshot['version']}, frozen at document {snapshot['n_docs']:,}: "
        f"{counted(snapshot['n_terms'], 'term')} in {chosen['n_features']:,} columns",
    )
    if facts["time"] is not None:
        yield "clock", _moment(facts["time"])
    if timeline := facts["timeline"]:
        if timeline["n_docs"]:
            span = f"{_moment(timeline['start'])} to {_moment(timeline['end'])}"
            yield "timeline", f"{counted(timeline['n_docs'], 'document')}, {span}"
        if facts["time"] is not None:
            yield from (
                ("timeline" * (not timeline["n_docs"]), line) for line in timeline["limits"]
            )


def _sources(facts: dict[str, Any]) -> _Lines:
    if len(facts["sources"]) > _MAX_SOURCES_SHOWN:
        yield "sources", f"{len(facts['sources']):,}; --json lists them all"
    for source in facts["sources"][-_MAX_SOURCES_SHOWN:]:
        details = [source["name"]]
        if source["records"] is not None:
            details.append(f"up to record {source['records']:,}")
        if source["kind"] == "server" and source["position"] is not None:
            details.append(f"at {source['position']}")
        if source["lag"] is not None:
            lag = f"lag {counted(source['lag'], source['lag_unit'][:-1])}"
            details.append(lag + " when last seen" * (not source["lag_is_current"]))
        yield "source", ", ".join(details) + _heard(source)
        if "problem" in source:
            yield "", f"could not ask for its lag: {source['problem']}"
    for folder in facts["folders"][-_MAX_SOURCES_SHOWN:]:
        yield "folder", folder["name"] + _heard(folder)
    if facts["files"]:
        yield "files", f"{facts['files']:,} of one document each"
    if facts["waiting"]:
        yield "waiting", f"{counted(facts['waiting'], 'record')}, read but not yet counted"


def _rest(facts: dict[str, Any]) -> _Lines:
    if facts["parts"]:
        yield "parts", f"{facts['parts']:,}, last written to {facts['out']}"
    for name, size in facts["attachments"].items():
        yield "attached", f"{name}, {counted(size, 'byte')}"
    yield "skipped", f"{facts['skipped']:,}"
    yield from (("", f"{skip['place']}: {skip['reason']}") for skip in facts["recent_skips"][-5:])
    chosen = facts["options"].items()
    shown = {name: f"{value}"[:40] for name, value in chosen if value not in (None, [], ())}
    yield "options", " ".join(f"{name}={value}" for name, value in shown.items())


def _moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds):%Y-%m-%d %H:%M:%S} UTC"


def _heard(source: dict[str, Any]) -> str:
    if source["last_heard"] is None:
        return ""
    ago = timedelta(seconds=max(round(time.time() - source["last_heard"]), 0))
    return f", last heard from {ago} ago"
