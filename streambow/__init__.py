"""Bag-of-words vectors from an endless stream of messages or mail, in bounded memory."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streambow.counting.counter import OnlineCounter as OnlineCounter
    from streambow.sources import read as read
    from streambow.text.analyzer import Analyzer as Analyzer
    from streambow.vectorizer.stream import StreamVectorizer as StreamVectorizer
    from streambow.vocabulary.snapshot import Snapshot as Snapshot

__version__ = "0.1.0"

# Names load on first use, so that `--help` and parsing workers never wait for numba.
_HOMES = {
    "Analyzer": "streambow.text.analyzer",
    "OnlineCounter": "streambow.counting.counter",
    "Snapshot": "streambow.vocabulary.snapshot",
    "StreamVectorizer": "streambow.vectorizer.stream",
    "read": "streambow.sources",
}
__all__ = ["Analyzer", "OnlineCounter", "Snapshot", "StreamVectorizer", "read"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'streambow' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
