"""Registering subcommands, and turning their errors into one line and an exit code."""

import inspect
import os
import sys
from collections.abc import Callable
from typing import Any, get_args, get_type_hints, is_typeddict

import click

from streambow import __version__
from streambow.cli import output
from streambow.cli.signatures import Command

FAILED, IN_USE, INTERRUPTED, PIPE_CLOSED = 1, 3, 130, 141
_ORDER = (
    *("ingest", "status", "top", "series", "trending", "bursts", "report"),
    *("vectorize", "matrix", "vocab", "diff", "compare", "configure", "forget", "redact"),
)
_NOT_FLAGS = {"sources", "terms", "paths", "servers", "version"}  # arguments, or spelled otherwise


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self.commands, key=lambda name: (*_ORDER, name).index(name))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s", help="Show the version.")
def app() -> None:
    """Bag-of-words vectors from an endless stream of messages or mail, in bounded memory."""


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Makes `function` a subcommand.

    A parameter whose type is a TypedDict of `GroupOption`s stands for all of that group's options,
    and receives those that the user gave, converted to their Python values.
    """
    parameters, groups = [], {}
    for name, parameter in inspect.signature(function).parameters.items():
        if is_typeddict(parameter.annotation):
            hints = get_type_hints(parameter.annotation, include_extras=True)
            group = groups[name] = {key: get_args(hint)[1] for key, hint in hints.items()}
            parameters += [one.for_click(key, one.type, None) for key, one in group.items()]
        else:
            kind, declared = get_args(parameter.annotation)
            parameters.append(declared.for_click(name, kind, parameter.default))

    def run(**values: Any) -> None:
        for name, group in groups.items():
            given = {key: value for key in group if (value := values.pop(key)) is not None}
            values[name] = {key: group[key].convert(key, value) for key, value in given.items()}
        _reporting_errors(function, values)

    help = inspect.getdoc(function) or ""
    summary = help.partition("\n")[0]
    app.add_command(
        Command(function.__name__, callback=run, params=parameters, help=help, short_help=summary)
    )
    output.option_names.update({parameter.name for parameter in parameters} - _NOT_FLAGS)
    return function


def _reporting_errors(function: Callable[..., None], values: dict[str, Any]) -> None:
    try:
        with output.messages():
            function(**values)
            sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(PIPE_CLOSED) from None
    except KeyboardInterrupt:
        raise SystemExit(INTERRUPTED) from None
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        if os.environ.get("STREAMBOW_TRACEBACK"):
            raise
        from streambow.store import StateInUseError

        output.say(f"error: {describe(error)}")
        raise SystemExit(IN_USE if isinstance(error, StateInUseError) else FAILED) from None


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory: lower --memory or --max-record-size"
    return str(error)
