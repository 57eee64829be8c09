"""Where do the messages come from? From files, folders, pipes and servers, as batches."""

from typing import TYPE_CHECKING

from streambow import lazy

if TYPE_CHECKING:
    from streambow.sources.base import SourceError as SourceError
    from streambow.sources.options import ReadOptions as ReadOptions
    from streambow.sources.records import Record as Record
    from streambow.sources.records import read as read

# Names load on first use, so that the command line can list the options without numpy.
_HOMES = {"ReadOptions": "options", "Record": "records", "SourceError": "base", "read": "records"}
__all__ = ["ReadOptions", "Record", "SourceError", "read"]
__getattr__ = lazy.names(__name__, _HOMES)
