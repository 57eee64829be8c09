"""The client's message objects, as columns."""

from collections.abc import Sequence
from typing import Any
from zlib import crc32

import numpy as np

from streambow.records.columns import MixedPlaces
from streambow.sources.servers.decoding import Times
from streambow.sources.servers.kafka_kernels import FAILED, read_numbers, read_values
from streambow.sources.servers.spans import Payloads

_PARTITION, _OFFSET, _CLOCK, _LENGTH = range(4)
_FIRST_ROOM = 1 << 20


class Fetched:
    """Up to `most` records in order of arrival, and the offset of each partition's end that was
    `reached`."""

    def __init__(self, message_type: Any, most: int, with_times: bool) -> None:
        self._type, self._with_times = message_type, with_times
        self.count, self.reached = 0, dict[int, int]()
        self._numbers = np.empty((4, most), np.int64)
        self._data, self._size = np.empty(_FIRST_ROOM, np.uint8), 0

    def add(self, records: list[Any]) -> None:
        numbers = self._numbers[:, self.count : self.count + len(records)]
        getters = {_PARTITION: self._type.partition, _OFFSET: self._type.offset}
        getters |= {_CLOCK: self._type.timestamp} if self._with_times else {}
        for row, getter in getters.items():
            if not read_numbers(id(records), id(getter), row == _CLOCK, numbers[row]):
                raise MemoryError  # nothing else makes the client's methods fail
        self._add_values(records, numbers[_LENGTH])
        self.count += len(records)

    def _add_values(self, records: list[Any], lengths: np.ndarray) -> None:
        getter, done = self._type.value, 0
        while True:
            room = self._data, self._size
            done, self._size = read_values(id(records), id(getter), done, lengths, *room)
            if done == len(records):
                return
            if done == FAILED:
                raise MemoryError
            self._data = np.empty(2 * len(self._data) + lengths[done] + 1, np.uint8)
            self._data[: self._size] = room[0][: self._size]

    def marks(self) -> dict[str, list[int]]:
        """Of each partition's last record."""
        partitions, offsets, *_ = self._numbers[:, : self.count]
        run_ends = np.flatnonzero(np.diff(partitions, append=-1))
        lasts = dict(zip(partitions[run_ends].tolist(), run_ends.tolist(), strict=True))
        values = self._values()
        return {str(key): mark_of(offsets.item(row), values[row]) for key, row in lasts.items()}

    def _values(self) -> Payloads:
        lengths = self._numbers[_LENGTH, : self.count]
        ends = np.cumsum(lengths + 1) - 1
        return Payloads(self._data[: self._size], ends - lengths.clip(0), ends)

    def columns(self, topic: str) -> tuple[Payloads, Sequence[str], Times]:
        """The values, places and times, but for tombstones, which only delete a key."""
        numbers, values = self._numbers[:, : self.count], self._values()
        if not (kept := numbers[_LENGTH] >= 0).all():
            numbers, values = numbers[:, kept], values[kept]
        partitions, offsets, clocks, _ = numbers
        prefixes = [f"{topic}:{number}:" for number in range(partitions.max(initial=0) + 1)]
        times = np.where(clocks > 0, clocks / 1000, np.nan) if self._with_times else None
        return values, MixedPlaces(prefixes, partitions, offsets), times


def mark_of(offset: int, value: bytes | None) -> list[int]:
    return [offset, crc32(value or b"")]
