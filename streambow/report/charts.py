"""The charts, as Plotly figures."""

import math
from collections.abc import Callable, Sequence
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from streambow.report.facts import fallback_share, moment, rounded, size

if TYPE_CHECKING:
    from streambow import StreamVectorizer
    from streambow.vectorizer.history import Stats

Figure = dict[str, Any]

BLUE, GREEN, ORANGE, PURPLE, GREY = "#2563eb", "#0d9488", "#d9600f", "#7c3aed", "#667085"
_GRID = "#edf0f4"
_CURVE_POINTS, _MOST_MARKERS = 400, 40
_FADED_OUT = 0.1  # decay takes counts down through hundreds of powers of ten
_NO_FREEZE = "No snapshot has been frozen yet."


class Panel(NamedTuple):
    name: str
    title: str
    caption: str
    figure: Figure | None
    instead: str = _NO_FREEZE  # what to say where there is nothing to draw


def panels(vec: "StreamVectorizer") -> list[Panel]:
    stats, cap = vec.history.stats, vec.counter.memory
    timeline, most = Timeline(stats), vec.snapshot.settings.max_features
    largest = max((row.nbytes for row in stats), default=0)
    unit, scale = ("MiB", 2**20) if largest >= 2**20 else ("KiB", 2**10)
    fallback = timeline.line(fallback_share, "fell back", PURPLE)
    error = timeline.line(lambda row: row.max_error, "largest error", ORANGE)
    return [
        Panel(
            "size",
            "Vocabulary size",
            "Terms with a column of their own, at each freeze.",
            timeline.figure(
                [timeline.line(lambda row: row.size, "terms", BLUE)],
                limit=(most, f"max_features {most:,}"),
                counted=True,
            ),
        ),
        Panel(
            "turnover",
            "Turnover",
            "Terms that entered (up) and left (down).",
            timeline.figure(
                [
                    timeline.line(lambda row: row.added, "added", GREEN),
                    timeline.line(lambda row: -row.removed, "removed", ORANGE),
                ],
                counted=True,
            ),
        ),
        Panel(
            "fallback",
            "Fallback share",
            "Words outside the vocabulary, which were hashed.",
            timeline.figure([fallback], tickformat=".3~%", hoverformat=".2%"),
            "Every word is hashed until the first freeze; the share is drawn from the second.",
        ),
        Panel(
            "ranks",
            "Rank and frequency",
            "Tracked terms, commonest first, and the cut.",
            _rank_figure(vec),
            "No words have been counted.",
        ),
        Panel(
            "memory",
            "Memory",
            f"What the counter needs{f', of the {size(cap)} it may use' if cap else ''}.",
            timeline.figure(
                [timeline.line(lambda row: row.nbytes / scale, "in use", BLUE)],
                limit=(cap / scale, f"cap {size(cap)}") if cap else None,
                ticksuffix=f" {unit}",
            ),
        ),
        Panel(
            "error",
            "Counting error",
            "The most that a document count can be too low.",
            timeline.figure([error]) if any(error["y"]) else None,
            "None: memory had not filled, so the counts were exact." if stats else _NO_FREEZE,
        ),
    ]


class Timeline:
    """The freezes, placed by the stream's clock where that tells them apart."""

    def __init__(self, stats: Sequence["Stats"]) -> None:
        self.stats = stats
        moments = [moment(row.time) for row in stats]
        self.by_time = all(moments) and len(set(moments)) > max(1, 0.8 * len(stats))
        self.places = moments if self.by_time else [row.n_docs for row in stats]

    def line(self, value: Callable[["Stats"], float | None], name: str, colour: str) -> Figure:
        return _line(self.places, list(map(value, self.stats)), name, colour) | {
            "customdata": [row.version for row in self.stats],
            "hovertemplate": f"%{{y}} {name} at version %{{customdata}}<extra></extra>",
            "fill": "tozeroy",
            "fillcolor": f"{colour}14",
            "connectgaps": True,
        }

    def figure(
        self,
        lines: list[Figure],
        limit: tuple[float, str] | None = None,
        counted: bool = False,
        **y_axis: Any,
    ) -> Figure | None:
        values = [value for line in lines for value in line["y"] if value is not None]
        if not values:
            return None
        x_axis: Figure = {"title": {"text": "stream time (UTC)"}}
        if not self.by_time:
            end = max(self.stats[-1].n_docs, 4) * 1.04
            x_axis = {"title": {"text": "documents"}, "range": [0, end], "hoverformat": ",d"}
        # A limit far above the line would press it flat.
        limit = limit if limit and limit[0] <= 3 * max(values) else None
        top = max(*values, limit[0] if limit else 0) or 1
        bottom = min(0, *values)
        y_axis = {"range": [bottom * 1.12, top * 1.12], "hoverformat": ",.2~f"} | y_axis
        if counted:
            y_axis |= {"tickformat": ",d"} | ({"dtick": 1} if top - bottom < 5 else {})
        figure = _figure(lines, x_axis, y_axis)
        if limit:
            label = {"text": limit[1], "y": limit[0], "xanchor": "right", "yanchor": "bottom"}
            _add_rule(figure, "y", limit[0], label)
        return figure


def _rank_figure(vec: "StreamVectorizer") -> Figure | None:
    snapshot = vec.snapshot
    by, decayed = snapshot.settings.rank_by, "decayed " if vec.counter.half_life else ""
    ranked = [pair for pair in vec.counter.most_common(by=by) if pair[1] >= _FADED_OUT]
    if not ranked:
        return None
    cut = min(len(snapshot) + len(snapshot.blocked), len(ranked))
    sample = np.geomspace(1, len(ranked), _CURVE_POINTS).round().astype(int).tolist()
    ranks = sorted({*sample, max(cut, 1)})

    def part(name: str, colour: str, ranks: list[int]) -> Figure:
        return _line(ranks, [rounded(ranked[rank - 1][1]) for rank in ranks], name, colour) | {
            # Plotly reads tags and entities in a label.
            "text": [escape(ranked[rank - 1][0], quote=False) for rank in ranks],
            "hovertemplate": "<b>%{text}</b>: %{y:,} at rank %{x:,}<extra></extra>",
        }

    lines = [
        part("hashed", GREY, [rank for rank in ranks if rank >= cut and cut < len(ranked)]),
        part("in the vocabulary", BLUE, [rank for rank in ranks if rank <= cut]),
    ]
    counted = "documents" if by == "df" else "occurrences"
    x_axis = _log_axis("rank", len(ranked))
    y_axis = _log_axis(decayed + counted, ranked[0][1] / ranked[-1][1])
    figure = _figure([line for line in lines if line["x"]], x_axis, y_axis)
    figure["layout"]["hovermode"] = "closest"
    if cut:
        side = "right" if cut**2 > len(ranked) else "left"
        label = {"text": f" cut at {len(snapshot):,} ", "xanchor": side, "yanchor": "top"}
        _add_rule(figure, "x", cut, label | {"x": math.log10(cut)})
    return figure


def _log_axis(title: str, span: float) -> Figure:
    ticks = {
        "dtick": 1 if span > 30 else "D2",
        "minorloglabels": "complete",
        "tickformat": ",.12~g",
    }
    return {"type": "log", "title": {"text": title}} | ticks


def _line(x: Sequence[Any], y: Sequence[Any], name: str, colour: str) -> Figure:
    return {
        "x": x,
        "y": y,
        "name": name,
        "mode": "lines+markers" if len(x) <= _MOST_MARKERS else "lines",
        "line": {"color": colour, "width": 2},
        "marker": {"size": 5},
        "cliponaxis": False,
    }


def _add_rule(figure: Figure, axis: str, at: float, label: Figure) -> None:
    """A dashed line right across the chart, at a value of `axis`."""
    across = "y" if axis == "x" else "x"
    ends = {f"{axis}0": at, f"{axis}1": at, f"{across}0": 0, f"{across}1": 1}
    style = {"type": "line", "line": {"color": GREY, "width": 1, "dash": "4px,3px"}}
    figure["layout"]["shapes"] = [ends | style | {f"{across}ref": "paper"}]
    figure["layout"]["annotations"] = [
        label | {across: 1, f"{across}ref": "paper", "showarrow": False, "yshift": 2}
    ]


def _figure(lines: list[Figure], x_axis: Figure, y_axis: Figure) -> Figure:
    for own in (x_axis, y_axis):
        own.get("title", {}).update(font={"size": 11}, standoff=8)
    axis = {"gridcolor": _GRID, "zeroline": False, "automargin": True, "nticks": 6}
    layout = {
        "xaxis": axis | {"showgrid": False, "showline": True, "linecolor": "#cfd5de"} | x_axis,
        "yaxis": axis | {"fixedrange": True, "ticklabelstandoff": 4} | y_axis,
        "font": {"family": "system-ui, sans-serif", "size": 11, "color": GREY},
        "margin": {"l": 40, "r": 12, "t": 22, "b": 40},
        "showlegend": len(lines) > 1,
        "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
        "hovermode": "x unified",
        "hoverlabel": {"bgcolor": "white"},
    }
    return {"data": lines, "layout": layout}
