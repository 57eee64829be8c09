"""Many byte strings in one buffer, so that a message needs no Python object."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streambow.records.columns import TextColumn
from streambow.sources.formats.values import checked, not_text

_NEWLINE = ord("\n")
_MOST_COMPARED = 16  # distinct strings, past which a dictionary finds the rest sooner


class Payloads(Sequence[bytes]):
    """String i is `data[starts[i]:ends[i]]`. An ASCII byte follows each."""

    def __init__(self, data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> None:
        self.data, self.starts, self.ends = data, starts, ends

    @property
    def lengths(self) -> np.ndarray:
        return self.ends - self.starts

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            return self.data[self.starts[index] : self.ends[index]].tobytes()
        return Payloads(self.data, self.starts[index], self.ends[index])

    def __iter__(self) -> Iterator[bytes]:
        view, spans = self.data.data, zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return (bytes(view[start:end]) for start, end in spans)

    def first_bytes(self) -> np.ndarray:
        return self.data[self.starts]

    def padded(self, width: int) -> np.ndarray:
        """A row of `width` bytes from the start of each. Past a string's end it holds anything."""
        data = self.data
        if self.starts.max() + width > len(data):
            data = np.concatenate([data, np.zeros(width, np.uint8)])
        return sliding_window_view(data, width)[self.starts]

    def as_text(self, encoding: str | None, failed: dict[int, str]) -> Sequence[str]:
        """UTF-8 stays where it lies. A string that is not text becomes empty, and has `failed`."""
        if encoding in (None, "utf-8"):
            return checked(TextColumn(self.data, self.starts, self.ends), failed)
        texts = [""] * len(self)
        for index, string in enumerate(self):
            try:
                texts[index] = string.decode(encoding)
            except UnicodeDecodeError as error:
                failed[index] = not_text(error, encoding)
        return texts

    def as_lines(self) -> bytes | None:
        """A line for each string, unless one holds a line break."""
        data, offsets = TextColumn(self.data, self.starts, self.ends + 1).pack()
        data = data.copy()
        data[offsets[1:] - 1] = _NEWLINE
        return data.tobytes() if np.count_nonzero(data == _NEWLINE) == len(self) else None

    def factorize(self) -> tuple[np.ndarray, list[bytes]]:
        """The number of each string among the distinct ones, and those in order of appearance."""
        codes, rest, lengths = np.empty(len(self), np.int64), np.arange(len(self)), self.lengths
        distinct: dict[bytes, int] = {}
        while len(rest) and len(distinct) < _MOST_COMPARED:
            string = self[rest[0]]
            is_same = lengths[rest] == len(string)
            if string:
                rows = self[rest[is_same]].padded(len(string))
                is_same[is_same] = rows.view(f"S{len(string)}")[:, 0] == string
            codes[rest[is_same]] = distinct.setdefault(string, len(distinct))
            rest = rest[~is_same]
        codes[rest] = [distinct.setdefault(string, len(distinct)) for string in self[rest]]
        return codes, list(distinct)
