"""A step for river's pipelines."""

from typing import TYPE_CHECKING, Any

from streambow.extras import require
from streambow.vectorizer.stream import StreamVectorizer

if TYPE_CHECKING:
    from river.base import Transformer
else:
    Transformer = require("river.base", "river").Transformer


class Vectorizer(Transformer):
    """Turns a text into `{column: value}`, by a `StreamVectorizer` with these `options`.

    A sample is the text itself, or a dict that holds it under `on` and its time under `time`.

    >>> step = Vectorizer(on="body", n_features=8, freeze_every=2)
    >>> for body in ("tea jam", "tea fig"):
    ...     step.learn_one({"body": body})
    >>> step.transform_one({"body": "tea tea"}), step.vectorizer.explain(4)
    ({4: 2.0}, ['tea'])
    """

    def __init__(self, on: str | None = None, time: str | None = None, **options: Any) -> None:
        if on is None and time is not None:
            raise ValueError("time names a key of a dict, so name the text's key too, with on")
        self.on, self.time, self.options = on, time, options
        self.vectorizer = StreamVectorizer(**options)

    def learn_one(self, x: Any) -> None:
        self.vectorizer.learn_one(self._text(x), None if self.time is None else x[self.time])

    def transform_one(self, x: Any) -> dict[Any, float]:
        return self.vectorizer.transform_one(self._text(x))

    def _text(self, x: Any) -> Any:
        if self.on is not None:
            return x[self.on]
        if isinstance(x, dict):
            raise TypeError(f"the sample is a dict: name the text's key, of {list(x)}, with on")
        return x
