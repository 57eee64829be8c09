"""What every source gives: batches of records as columns, each with a position to resume from."""

import logging
import threading
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from streambow.sources.workers import Workers

Position = dict[str, Any]


class SourceError(ValueError):
    """A source that is wrong as a whole, or a bad record under `strict`."""


class Skip(NamedTuple):
    """Records that could not be read, or that a server dropped before they were."""

    place: str
    reason: str
    records: int = 1


@dataclass
class Batch:
    """Consecutive records of one source. A column is None where no record has that field."""

    texts: list[str] = field(default_factory=list)
    ids: Sequence[str] | None = None
    times: np.ndarray | None = None  # float64 epoch seconds; NaN where missing
    labels: list[str] | None = None  # "" where missing
    fields: list[dict[str, Any]] | None = None
    skips: list[Skip] = field(default_factory=list)
    # One line for each record that was counted without its time.
    bad_times: list[str] = field(default_factory=list)
    # Where to resume once this batch is counted, by the source's key. Empty frees the key.
    positions: dict[str, Position] = field(default_factory=dict)
    # The one-document files that this batch covers; see `seen.Entry`.
    seen: list[tuple[int, ...]] = field(default_factory=list)


@dataclass
class Context:
    """What a run shares with its sources. Only the run changes `positions` and `seen`."""

    positions: dict[str, Position] = field(default_factory=dict)
    seen: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    stop: threading.Event = field(default_factory=threading.Event)
    # False where nothing is remembered, so that a file named twice is read twice.
    resume: bool = True
    bytes_read: int = 0
    workers: Workers = field(default_factory=Workers)
    # The run's own files, which a folder that holds them must not offer as documents.
    outputs: tuple[Path, ...] = ()
    # `seen`, indexed once for all the sources of a run.
    seen_index: Any = None

    def advance(self, batch: Batch) -> None:
        """Takes `batch` as counted. A run calls this before it asks for the next."""
        for key, position in batch.positions.items():
            if position:
                self.positions[key] = position
            else:
                del self.positions[key]


class Source(Protocol):
    name: str  # shown and stored, so it holds no secret

    def size(self) -> int | None:
        """The bytes that one pass adds to `context.bytes_read`, where that is known."""

    def batches(self, context: Context) -> Generator[Batch | None, None, None]:
        """The records past `context.positions`, to the present end, or for ever under `follow`.

        None says that nothing is ready. A source yields at least every second or so, also
        while it waits to reconnect, and returns once `context.stop` is set.
        """


# Things that a user should know but that stop nothing. The command shows INFO too.
log = logging.getLogger("streambow")
