"""Filling the page's template, and saving the page."""

import base64
import hashlib
import os
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from streambow.extras import require
from streambow.report import charts, facts
from streambow.store.durable import replacing

if TYPE_CHECKING:
    from streambow import StreamVectorizer

_TITLE = "Stream report"


def render(vec: "StreamVectorizer", title: str = _TITLE) -> str:
    """The page, with its data, styles and scripts inside it."""
    plotly, jinja2 = require("plotly.offline", "report"), require("jinja2", "report")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= facts.FORMATS
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    scripts = [plotly.get_plotlyjs(), _asset("page.js")]
    with vec.counter.lock:  # so that every figure is of one moment
        panels = charts.panels(vec)
        page = environment.from_string(_asset("page.html")).render(
            title=title,
            style=_asset("page.css"),
            scripts=scripts,
            script_hashes=map(_hash, scripts),
            panels=panels,
            data={
                "figures": {panel.name: panel.figure for panel in panels if panel.figure},
                "vocabulary": facts.vocabulary(vec.snapshot),
            },
            **facts.gather(vec),
        )
    # A file name that is not UTF-8 holds lone surrogates.
    return str(page.encode("utf-8", "backslashreplace").decode())


def write(vec: "StreamVectorizer", path: str | os.PathLike[str], title: str = _TITLE) -> None:
    """Saves the page, for its owner's eyes only, since it shows the stream's words."""
    path = Path(path)
    if path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise FileExistsError(f"{path} exists and is not a page: name a file that ends in .html")
    page = render(vec, title)
    with replacing(path) as draft:
        draft.write_bytes(page.encode())


def _asset(name: str) -> str:
    return files("streambow.report").joinpath(name).read_text("utf-8")


def _hash(script: str) -> str:
    """By which the page's content security policy lets these scripts run, and no other."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
