"""Cutting a stream into blocks of whole records, each with the position after it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from streambow.records.batch import Position, Records, Skip
from streambow.records.columns import Places
from streambow.sources.base import Context, SourceError, log
from streambow.sources.files.positions import Fingerprint
from streambow.sources.formats.checks import EncodingCheck
from streambow.sources.formats.layouts import Lines, pieces
from streambow.sources.read_options import BATCH_BYTES, HEAD_BYTES, ReadOptions

_BLANK = b" \t\r\n\x1a"

# From a block's records: their marks, and which of them to give.
Marker = Callable[[list[bytes]], tuple[np.ndarray, np.ndarray]]


class Readable(Protocol):
    def read(self, size: int) -> bytes: ...


@dataclass
class _Block:
    data: bytes
    ends: np.ndarray
    before: Fingerprint
    start: int  # of `data` in the stream
    records: int  # before this block
    position: Position
    oversize: bool = False
    marks: np.ndarray | None = None


class Cursor:
    """A place in a stream. `buffer` starts at a record, which is at offset `start`.

    A last record with no terminator may be counted as it stands. It is then kept open, so that
    when the stream grows the record is found again and passed over, not counted as a second one.
    """

    def __init__(
        self,
        stream: Readable,
        layout: Lines,
        buffer: bytes,
        context: Context,
        encoding: EncodingCheck,
        resume: tuple[Position, Fingerprint] | None = None,
        marker: Marker | None = None,
    ) -> None:
        self.stream, self.layout, self.buffer = stream, layout, buffer
        self._context, self._encoding, self._options = context, encoding, layout.options
        position, self._fingerprint = resume or ({}, Fingerprint())
        self.start: int = position.get("start", 0)
        self._records: int = position.get("records", 0)
        self._open: bool = self.start < self._fingerprint.offset
        self._marker = marker
        self._dropped = 0  # bytes of an oversize record that the buffer no longer holds

    @property
    def is_waiting(self) -> bool:
        """Whether the buffer holds something that has not been counted."""
        return bool(self.buffer[self._hashed() if self._open else 0 :].strip(_BLANK))

    def batches(
        self, is_final: Callable[[], bool], replayable: bool
    ) -> Iterator[tuple[Records, Position]]:
        """What the stream holds now. `is_final` says whether its end also ends a record."""
        blocks = self._blocks(is_final, replayable)
        tasks = ((block, self._task(block)) for block in blocks)
        for block, batch in self._context.workers.map(_decode, tasks):
            self._encoding(batch)
            if self._options.strict and batch.skips:
                yield from self._up_to_skip(block, batch.skips[0])
            yield _finished(batch, block), block.position

    def positions(self, is_final: Callable[[], bool]) -> Iterator[Position]:
        """Those that `batches` would give, without the work of decoding."""
        return (block.position for block in self._blocks(is_final, replayable=True))

    def _task(self, block: _Block) -> tuple[Lines, bytes, np.ndarray, Places, bool]:
        data, ends = block.data, block.ends
        numbers = block.records + 1 + np.arange(len(ends))
        if self._marker and not block.oversize:
            records = pieces(data, ends)
            block.marks, is_given = self._marker(records)
            if not is_given.all():
                data = b"".join(records[index] for index in np.flatnonzero(is_given))
                ends, numbers = np.diff(ends, prepend=0)[is_given].cumsum(), numbers[is_given]
        return self.layout, data, ends, Places(f"{self.layout.name}:", numbers), block.oversize

    def _up_to_skip(self, block: _Block, skip: Skip) -> Iterator[tuple[Records, Position]]:
        if good := int(skip.place.rpartition(":")[2]) - block.records - 1:
            ends, fingerprint = block.ends[:good], block.before.copy()
            fingerprint.update(block.data[fingerprint.offset - block.start : ends[-1]])
            part = replace(block, data=block.data[: ends[-1]], ends=ends)
            position = {"start": block.start + int(ends[-1]), "records": block.records + good}
            yield _finished(_decode(*self._task(part)), part), fingerprint.position() | position

    def _blocks(self, is_final: Callable[[], bool], replayable: bool) -> Iterator[_Block]:
        while True:
            yield from self._cut(self.layout.ends(self.buffer, False))
            if len(self.buffer) > max(self._options.max_record_size, HEAD_BYTES):
                self._abridge()
            # Doubling keeps the rescans of a long record linear.
            if not (more := self.stream.read(max(BATCH_BYTES, min(len(self.buffer), 64 << 20)))):
                break
            self.buffer = b"".join((self.buffer, more))  # which, unlike +, releases the GIL
        if not self.is_waiting or not is_final():
            return
        yield from self._cut(self.layout.ends(self.buffer, True))
        # The first line of an mbox's message does not yet show that one has begun.
        if self._open and not self.buffer[self._hashed() :].lstrip().startswith(b"From "):
            self._check_growth(len(self.buffer))
        if self._open or not self.is_waiting:
            return
        if self._dropped or not replayable or self.layout.is_whole(self.buffer):
            yield self._take(np.array([len(self.buffer)]), closed=False)
        else:
            message = f"{self.layout.name}:{self._records + 1}: the last record is unfinished"
            if self._options.strict:
                raise SourceError(message)
            log.warning("%s; it will be counted once it is complete", message)

    def _cut(self, ends: np.ndarray) -> Iterator[_Block]:
        if self._open and len(ends):
            self._check_growth(int(ends[0]))
        if self._open and len(ends):
            self._advance(int(ends[0]))
            self._open, ends = False, ends[1:] - ends[0]
        limit = self._options.max_record_size
        is_any_large = len(ends) > 0 and ends[-1] + self._dropped > limit
        oversize = np.diff(ends, prepend=-self._dropped) > limit if is_any_large else ends[:0]
        while len(ends):
            count = min(len(ends), self._options.batch_records)
            if oversize[:count].any():
                count = int(oversize.argmax()) or 1
            yield self._take(ends[:count], closed=True)
            ends, oversize = ends[count:] - ends[count - 1], oversize[count:]

    def _take(self, ends: np.ndarray, closed: bool) -> _Block:
        size = int(ends[-1])
        before = self._fingerprint.copy()
        block = _Block(self.buffer[:size], ends, before, self.start, self._records, {})
        block.oversize = int(ends[0]) + self._dropped > self._options.max_record_size
        self._records += len(ends)
        if closed:
            self._advance(size)
        else:
            self._hash(size)
            self._open = True
        block.position = self._fingerprint.position()
        block.position |= {"start": self.start, "records": self._records}
        return block

    def _advance(self, size: int) -> None:
        self._hash(size)
        self.buffer, self.start = self.buffer[size:], self.start + self._dropped + size
        self._dropped = 0

    def _hash(self, size: int) -> None:
        """Brings the fingerprint up to the buffer's first `size` bytes."""
        if self._context.resume:
            self._fingerprint.update(memoryview(self.buffer)[self._hashed() : size])
        else:
            self._fingerprint.offset = self.start + self._dropped + size

    def _hashed(self) -> int:
        return self._fingerprint.offset - self.start - self._dropped

    def _abridge(self) -> None:
        stand_in, kept = self.layout.abridge(self.buffer)
        self._hash(len(self.buffer) - kept)
        self._dropped += len(self.buffer) - kept - len(stand_in)
        self.buffer = stand_in + self.buffer[-kept:]

    def _check_growth(self, size: int) -> None:
        """The open record must be as it was counted, unless it was skipped for its size."""
        if self._dropped or not self.buffer[self._hashed() : size].strip(_BLANK):
            return
        if not self._options.accept_rewritten:
            raise SourceError(
                f"{self.layout.name}:{self._records} was counted while the file ended in the "
                "middle of it, and has grown since. To count the whole record as well and go on, "
                "pass `accept_rewritten=True`"
            )
        self._open, self._records = False, self._records - 1


def _finished(batch: Records, block: _Block) -> Records:
    batch.start = [block.start, block.records]
    if block.marks is not None and batch.numbers is not None:
        batch.marks = block.marks[batch.numbers - block.records - 1]
    return batch


def _decode(
    layout: Lines, data: bytes, ends: np.ndarray, places: Places, oversize: bool
) -> Records:
    if oversize:
        return Records(skips=[too_large(places[0], layout.options)])
    return layout.decode(data, ends, places) if len(ends) else Records()


def too_large(place: str, options: ReadOptions) -> Skip:
    return Skip(place, f"larger than `max_record_size` ({options.max_record_size:,} bytes)")
