"""What a format offers when its file may grow: where each record ends, and what it says."""

import codecs
import re
from dataclasses import dataclass

import numpy as np

from streambow.records.batch import Records
from streambow.records.columns import Places, TextColumn
from streambow.sources.base import SourceError
from streambow.sources.formats import mails, values
from streambow.sources.formats.fields import assemble
from streambow.sources.read_options import ReadOptions

_FEW_BYTES = 1 << 20  # which numpy searches in less time than a kernel takes to load
_USUAL_HITS = 1 << 17
_NO_GAPS = np.empty(0, np.int64)


@dataclass
class Lines:
    """A document a line. The other layouts refine this one; all of them pickle for workers."""

    name: str
    options: ReadOptions
    newline: bytes = b"\n"

    def ends(self, data: bytes, final: bool) -> np.ndarray:
        """The end of each record that its terminator closes. `data` starts with a record."""
        return offsets_of(self.newline, data) + 1

    def decode(self, data: bytes, ends: np.ndarray, places: Places) -> Records:
        failed: values.Failed = {}
        texts = values.checked(lines_of(data, ends), failed, self.options.encoding)
        return assemble({"text": texts}, places, self.options, failed)

    def is_whole(self, last: bytes) -> bool:
        """Whether a last record with no terminator could be complete."""
        decoder = codecs.getincrementaldecoder("utf-8")("ignore")
        decoder.decode(last[-4:])
        return not decoder.getstate()[0]

    def has_settled(self, last: bytes, quiet_seconds: float) -> bool:
        """Whether a followed file's last record, with no terminator, is done growing."""
        return False

    def abridge(self, record: bytes) -> tuple[bytes, int]:
        """A short stand-in for the start of an oversize record, and how many last bytes to keep."""
        return b"x", 1

    def check(self, sample: bytes, ends: np.ndarray) -> None:
        """Raise if the file's first records show that the options do not fit it."""


@dataclass
class Mbox(Lines):
    label: str = ""

    def ends(self, data: bytes, final: bool) -> np.ndarray:
        from streambow.mail import mbox

        try:
            return np.array(mbox.ends(data), np.int64)
        except ValueError as error:
            raise SourceError(f"{self.name}: {error}") from None

    def decode(self, data: bytes, ends: np.ndarray, places: Places) -> Records:
        labels = [self.label] * len(ends)
        return mails.decode(pieces(data, ends), "mbox", places, self.options, labels=labels)

    def check(self, sample: bytes, ends: np.ndarray) -> None:
        if any(map(self.options.named, ("id", "time", "label"))):
            batch = self.decode(sample, ends, Places("", np.arange(len(ends))))
            mails.check_headers(batch, self.name, self.options)

    def is_whole(self, last: bytes) -> bool:
        return last.count(self.newline) > 1

    def has_settled(self, last: bytes, quiet_seconds: float) -> bool:
        # Only the next message ends this one for certain, but a delivery takes just a moment.
        blank_line = re.compile(rb"\n\r?\n")
        if last.endswith((b"\n\n", b"\n\r\n")) and blank_line.search(last.rstrip()):
            return quiet_seconds > 2
        return last.endswith(b"\n") and quiet_seconds > 10

    def abridge(self, record: bytes) -> tuple[bytes, int]:
        return b"From x", 4096


def offsets_of(byte: bytes, data: bytes, gaps: np.ndarray = _NO_GAPS) -> np.ndarray:
    """`gaps` are the offsets of other bytes, which by turns stop and resume the search."""
    array = np.frombuffer(data, np.uint8)
    if len(data) < _FEW_BYTES:
        offsets = np.flatnonzero(array == ord(byte))
        return offsets[gaps.searchsorted(offsets) & 1 == 0]
    from streambow.sources.formats.search_kernels import BLOCK, find_byte

    room = _USUAL_HITS
    array.flags.writeable = False  # one type of argument, so one compilation
    while True:
        found = np.empty(room + BLOCK, np.int64)
        if (count := find_byte(array, ord(byte), gaps, found)) <= room:
            return found[:count]
        room = count


def lines_of(data: bytes, ends: np.ndarray) -> TextColumn:
    """The records without their line ends, unchecked."""
    array, starts = np.frombuffer(data, np.uint8), np.append(0, ends)[:-1]
    for terminator in b"\n\r":
        ends = ends - ((array[ends - 1] == terminator) & (ends > starts))
    return TextColumn(array, starts, ends)


def pieces(data: bytes, ends: np.ndarray) -> list[bytes]:
    stops = ends.tolist()
    return [data[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]
