"""A subcommand's parameters, declared in its signature, as click's options and arguments."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import click


@dataclass(frozen=True)
class Argument:
    metavar: str
    help: str | None = None

    def for_click(self, name: str, kind: Any, default: Any) -> click.Parameter:
        kind, is_required = _without_none(kind), default is Parameter.empty
        is_list = get_origin(kind) is list
        metavar = self.metavar + "..." * is_list
        return click.Argument(
            [name],
            help=self.help,
            type=get_args(kind)[0] if is_list else kind,
            nargs=-1 if is_list else 1,
            callback=(lambda context, parameter, values: list(values)) if is_list else None,
            required=is_required,
            metavar=metavar if is_required else f"[{metavar}]",
        )


class Option:
    """With no `flags`, it is spelled as its parameter is, and a switch also has a `--no-` form."""

    def __init__(
        self,
        *flags: str,
        help: str,
        metavar: str | None = None,
        min: int | None = None,
        heading: str = "Options",
    ) -> None:
        self._flags, self._help, self._metavar = flags, help, metavar
        self._min, self._heading = min, heading

    def for_click(self, name: str, kind: Any, default: Any) -> click.Parameter:
        kind, word = _without_none(kind), name.replace("_", "-")
        flags = self._flags or [f"--{word}/--no-{word}" if kind is bool else f"--{word}"]
        chosen: dict[str, Any] = {"required": True}
        if default is not Parameter.empty:
            chosen = {"default": default, "show_default": bool(default)}
        if kind is bool:
            chosen["is_flag"] = True
        elif get_origin(kind) is Literal:
            chosen["type"] = click.Choice(get_args(kind))
        else:
            chosen["type"] = kind if self._min is None else click.IntRange(self._min)
            chosen["metavar"] = self._metavar or ("N" if kind is int else None)
        return _Option(self._heading, [name, *flags], help=self._help, **chosen)


class GroupOption(Option):
    """One option of a group. `kind` is its type, or takes its text to its Python value."""

    def __init__(
        self, heading: str, help: str, kind: Any, metavar: str | None = None, *flags: str
    ) -> None:
        super().__init__(*flags, help=help, metavar=metavar, heading=heading)
        self.type = kind if kind in (bool, int) else str
        self._parse: Callable[[Any], Any] = kind

    def convert(self, name: str, value: Any) -> Any:
        try:
            return self._parse(value)
        except (ValueError, OSError) as error:
            flag = "--" + name.replace("_", "-")
            raise click.BadParameter(str(error), param_hint=flag) from None


class Command(click.Command):
    """Its help lists the options under their headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "heading", "Options"), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


class _Option(click.Option):
    def __init__(self, heading: str, names: list[str], **settings: Any) -> None:
        super().__init__(names, **settings)
        self.heading = heading


def _without_none(kind: Any) -> Any:
    if get_origin(kind) not in (Union, UnionType):
        return kind
    return next(member for member in get_args(kind) if member is not NoneType)
