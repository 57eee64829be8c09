"""How does a state or a snapshot get to disk and back, whole? As named sections in SQLite."""

from streambow.store.errors import StateError, StateInUseError
from streambow.store.format import FORMAT_VERSION, Section
from streambow.store.reader import load
from streambow.store.writer import Writer, save

__all__ = ["FORMAT_VERSION", "Section", "StateError", "StateInUseError", "Writer", "load", "save"]
