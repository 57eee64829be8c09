"""The latest snapshots, and the statistics of the earlier ones too."""

import math
import threading
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from sortedcontainers import SortedKeyList

from streambow import options, sections
from streambow.counting.times import Time, as_seconds
from streambow.text.analyzer import Analyzer
from streambow.vocabulary.snapshot import Snapshot

# Past this, every other row of the older half goes, so that memory does not grow with the stream.
MAX_STATS = 2**13


class Stats(NamedTuple):
    """One freeze."""

    version: int
    n_docs: int
    time: float | None  # the stream's clock
    size: int
    added: int
    removed: int
    fallback_share: float | None  # of the words since the freeze before
    max_error: float
    tracked: int
    nbytes: int  # what the tracked terms and their errors need


class _Kept(NamedTuple):
    snapshot: Snapshot
    since: float  # the earliest time of a document that it vectorized


class NoSuchSnapshot(KeyError, ValueError):
    __str__ = ValueError.__str__


class History:
    def __init__(self, first: Snapshot) -> None:
        self._kept = SortedKeyList([_Kept(first, -math.inf)], lambda kept: kept.snapshot.version)
        self._stats: list[Stats] = []
        self._lock = threading.Lock()

    def add(self, snapshot: Snapshot, since: float, stats: Stats, keep: int | None) -> None:
        with self._lock:
            self._kept[-1].snapshot.shed()
            self._kept.add(_Kept(snapshot, since))
            if keep is not None:
                del self._kept[:-keep]
            self._stats.append(stats)
            if len(self._stats) > MAX_STATS:
                del self._stats[1 : MAX_STATS // 2 : 2]

    def __iter__(self) -> Iterator[Snapshot]:
        """The retained snapshots, oldest first."""
        with self._lock:
            return iter([kept.snapshot for kept in self._kept])

    def __len__(self) -> int:
        return len(self._kept)

    @property
    def versions(self) -> list[int]:
        return [snapshot.version for snapshot in self]

    @property
    def stats(self) -> list[Stats]:
        return self._stats.copy()

    def get(
        self, version: int | None = None, n_docs: int | None = None, time: Time = None
    ) -> Snapshot:
        """The snapshot of that version, or the one that vectorized the document that came after
        `n_docs` others, or at `time`."""
        if [version, n_docs, time].count(None) != 2:
            raise TypeError("give exactly one of version, n_docs and time")
        with self._lock:
            oldest, newest = self._kept[0].snapshot.version, self._kept[-1].snapshot.version
            if version is not None:
                asked = f"version {options.integer('version', version, 0)}"
                found = list(self._kept.irange_key(version, version))
            elif n_docs is not None:
                asked = f"the snapshot for document {options.integer('n_docs', n_docs, 0):,}"
                found = [kept for kept in self._kept if kept.snapshot.n_docs <= n_docs]
            else:
                asked, seconds = f"the snapshot for time {time}", as_seconds(time)
                found = [kept for kept in self._kept if kept.since <= seconds]
        if found:
            return found[-1].snapshot
        if version is not None and version > newest:
            raise NoSuchSnapshot(f"there is no {asked} yet: the newest is {newest}")
        raise NoSuchSnapshot(
            f"{asked} is no longer kept: versions {oldest} to {newest} are, "
            "and a higher keep_snapshots would keep more"
        )

    def __repr__(self) -> str:
        versions = self.versions
        return f"<History: versions {versions[0]} to {versions[-1]}>"

    def to_sections(self) -> dict[str, dict[str, Any]]:
        stored = {f"snapshot/{snapshot.version}": snapshot.to_section() for snapshot in self}
        table = np.array(self._stats, np.float64).reshape(-1, len(Stats._fields))
        index = {"versions": self.versions, "since": np.array([kept.since for kept in self._kept])}
        columns = {name: table[:, place].copy() for place, name in enumerate(Stats._fields)}
        return stored | {"history": index | columns}

    @classmethod
    def from_sections(cls, stored: Mapping[str, Any], analyzer: Analyzer) -> "History":
        index = stored["history"]
        names = [f"snapshot/{version}" for version in index["versions"]]
        snapshots = [Snapshot.from_section(stored[name], analyzer) for name in names]
        for snapshot in snapshots:
            fits = snapshot.analyzer is analyzer and not snapshot.is_compact
            sections.expect(fits, f"snapshot {snapshot.version} does not belong to this counter")
        history = cls(snapshots[0])
        history._kept.clear()
        history._kept.update(
            _Kept(snapshot, float(since))
            for snapshot, since in zip(snapshots, index["since"], strict=True)
        )
        columns = [
            [int(x) if kind is int else x if x == x else None for x in index[name].tolist()]
            for name, kind in Stats.__annotations__.items()
        ]
        history._stats = [Stats(*row) for row in zip(*columns, strict=True)]
        return history
