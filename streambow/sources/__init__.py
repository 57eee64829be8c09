"""Where do the messages come from? From files, folders, pipes and servers, as batches."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streambow.sources.base import SourceError as SourceError
    from streambow.sources.options import ReadOptions as ReadOptions
    from streambow.sources.records import Record as Record
    from streambow.sources.records import read as read

# Names load on first use, so that the command line can list the options without numpy.
_HOMES = {"ReadOptions": "options", "Record": "records", "SourceError": "base", "read": "records"}
__all__ = ["ReadOptions", "Record", "SourceError", "read"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
