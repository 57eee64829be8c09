"""The latest snapshots, and the statistics of the earlier ones too."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter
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


class NoSuchSnapshot(KeyError, ValueError):
    __str__ = ValueError.__str__


class History:
    def __init__(self, snapshots: Iterable[Snapshot], stats: Iterable[Stats] = ()) -> None:
        self._kept = SortedKeyList(snapshots, attrgetter("version"))
        self._stats = list(stats)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return History, (list(self), self.stats)

    def add(self, snapshot: Snapshot, stats: Stats, keep: int | None) -> None:
        with self._lock:
            self._kept[-1].shed()
            self._kept.add(snapshot)
            if keep is not None:
                del self._kept[:-keep]
            self._stats.append(stats)
            if len(self._stats) > MAX_STATS:
                del self._stats[1 : MAX_STATS // 2 : 2]

    def __iter__(self) -> Iterator[Snapshot]:
        """The retained snapshots, oldest first."""
        with self._lock:
            return iter(list(self._kept))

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
            oldest, newest = self._kept[0].version, self._kept[-1].version
            if version is not None:
                asked = f"version {options.integer('version', version, 0)}"
                found = list(self._kept.irange_key(version, version))
            elif n_docs is not None:
                asked = f"the snapshot for document {options.integer('n_docs', n_docs, 0):,}"
                found = [kept for kept in self._kept if kept.n_docs <= n_docs]
            else:
                asked, seconds = f"the snapshot for time {time}", as_seconds(time)
                if self._kept[-1].n_docs and self._kept[-1].time is None:
                    raise NoSuchSnapshot("these documents had no times: ask by n_docs or version")
                # The document that set a snapshot's time came under the snapshot before.
                found = [kept for kept in self._kept if kept.time is None or kept.time < seconds]
        if found:
            return found[-1]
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
        columns = {name: table[:, place].copy() for place, name in enumerate(Stats._fields)}
        return stored | {"history": {"versions": self.versions} | columns}

    @classmethod
    def from_sections(cls, stored: Mapping[str, Any], analyzer: Analyzer) -> "History":
        index = stored["history"]
        names = [f"snapshot/{version}" for version in index["versions"]]
        snapshots = [Snapshot.from_section(stored[name], analyzer) for name in names]
        for snapshot in snapshots:
            fits = snapshot.analyzer is analyzer and not snapshot.is_compact
            sections.expect(fits, f"snapshot {snapshot.version} does not belong to this counter")
        sections.expect(snapshots, "it has no snapshot")
        columns = [
            [int(x) if kind is int else x if x == x else None for x in index[name].tolist()]
            for name, kind in Stats.__annotations__.items()
        ]
        return cls(snapshots, [Stats(*row) for row in zip(*columns, strict=True)])
