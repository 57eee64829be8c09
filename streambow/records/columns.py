"""Columns of text in UTF-8, so that no record needs a Python object."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np

from streambow.records import arrow

# Below this many strings, Python copies them in less time than a kernel takes to load.
_FEW = 2000


class TextColumn(Sequence[str]):
    """String i is `data[starts[i]:ends[i]]`: valid UTF-8, but for any lone surrogates.

    The strings may lie apart and in any order, so taking some copies no text. `data` may be
    read-only, and has no padding.
    """

    __slots__ = ("data", "ends", "starts")

    def __init__(self, data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> None:
        self.data, self.starts, self.ends = data, starts, ends  # uint8, int64, int64

    @classmethod
    def packed(cls, data: Any, offsets: np.ndarray) -> "TextColumn":
        """Strings that lie end to end in a buffer, with one offset more than there are strings."""
        offsets = offsets.astype(np.int64, copy=False)
        return cls(np.frombuffer(data, np.uint8), offsets[:-1], offsets[1:])

    @classmethod
    def of(cls, strings: Iterable[str]) -> "TextColumn":
        if isinstance(strings, TextColumn):
            return strings
        if isinstance(strings, Places | MixedPlaces):
            return strings.spelled()
        strings = strings if isinstance(strings, list) else list(strings)
        if all(map(str.isascii, strings)):
            return cls.packed("".join(strings).encode(), _offsets(map(len, strings)))
        encoded = [string.encode("utf-8", "surrogatepass") for string in strings]
        return cls.packed(b"".join(encoded), _offsets(map(len, encoded)))

    @classmethod
    def from_arrow(cls, array: Any) -> "TextColumn":
        """An Arrow array of strings, with nulls as empty ones; `TypeError` for any other type.

        Only views and several chunks are copied. A dictionary's strings stay in the dictionary.
        """
        import pyarrow as pa

        if isinstance(array, pa.ChunkedArray):
            return cls.concat([cls.from_arrow(chunk) for chunk in array.chunks])
        if array.null_count == len(array):
            return cls.packed(b"", np.zeros(len(array) + 1, np.int64))
        if pa.types.is_dictionary(array.type):
            indexes = arrow.slots(array.indices, _integer_type(array.type.index_type))
            column = cls.from_arrow(array.dictionary)[np.where(arrow.nulls(array), 0, indexes)]
        else:
            if array.type == pa.string_view():
                array = array.cast(pa.large_string())
            if array.type not in (pa.string(), pa.large_string()):
                raise TypeError(f"the column holds {array.type}, not strings")
            offsets = arrow.slots(array, np.int32 if array.type == pa.string() else np.int64, 1)
            column = cls.packed(array.buffers()[2] or b"", offsets)
        if array.null_count:
            column.ends = np.where(arrow.nulls(array), column.starts, column.ends)
        return column

    @classmethod
    def concat(cls, columns: Sequence[Sequence[str]]) -> "TextColumn":
        """The columns one after another. Text that none of them uses is left behind."""
        parts = [cls.of(column) for column in columns]
        if len(parts) < 2:
            return parts[0] if parts else cls.of([])
        parts = [part._trimmed() for part in parts]
        shifts = _offsets(len(part.data) for part in parts)
        shift = np.repeat(shifts[:-1], list(map(len, parts)))
        return cls(
            np.concatenate([part.data for part in parts]),
            np.concatenate([part.starts for part in parts]) + shift,
            np.concatenate([part.ends for part in parts]) + shift,
        )

    def pack(self) -> tuple[np.ndarray, np.ndarray]:
        """The bytes end to end, and the offsets from 0 that `packed` takes."""
        offsets = np.zeros(len(self) + 1, np.int64)
        np.cumsum(self.lengths, out=offsets[1:])
        if len(self) and np.array_equal(self.starts[1:], self.ends[:-1]):
            return self.data[self.starts[0] : self.ends[-1]], offsets
        if len(self) < _FEW:
            return np.frombuffer(b"".join(self.pieces()), np.uint8), offsets
        from streambow.records.packing_kernels import pack_strings

        packed = np.empty(offsets[-1], np.uint8)
        data, starts = self.data.view(), np.array(self.starts, np.int64)
        data.flags.writeable = False  # so that one compiled signature serves every column
        pack_strings(packed, offsets, data, starts)
        return packed, offsets

    def to_arrow(self) -> Any:
        """A `large_string` array. Arrow itself refuses lone surrogates only when it validates."""
        import pyarrow as pa

        data, offsets = self.pack()
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
        return pa.Array.from_buffers(pa.large_string(), len(self), buffers)

    def _trimmed(self) -> "TextColumn":
        """Packed, unless strings share their bytes, as a dictionary's do."""
        return self if self.lengths.sum() > len(self.data) else self.packed(*self.pack())

    def pieces(self) -> Iterator[bytes]:
        spans = map(slice, self.starts.tolist(), self.ends.tolist())
        if self.lengths.sum() < len(self.data) // 16:
            return map(bytes, map(self.data.data.__getitem__, spans))
        return map(self.data.tobytes().__getitem__, spans)  # bytes are quicker to slice

    @property
    def lengths(self) -> np.ndarray:
        """In bytes."""
        return self.ends - self.starts

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> Any:
        """A string for a number; a column for a slice, a mask or an array of numbers."""
        if isinstance(index, int | np.integer):
            return str(
                self.data.data[self.starts[index] : self.ends[index]], "utf-8", "surrogatepass"
            )
        return TextColumn(self.data, self.starts[index], self.ends[index])

    def __iter__(self) -> Iterator[str]:
        return map(bytes.decode, self.pieces(), repeat("utf-8"), repeat("surrogatepass"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TextColumn | list) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<TextColumn of {len(self):,} strings>"


class Places(Sequence[str]):
    """`prefix` + number for each record, without a string for each until one is asked for."""

    __slots__ = ("numbers", "prefix")

    def __init__(self, prefix: str, numbers: np.ndarray) -> None:
        self.prefix, self.numbers = prefix, numbers

    def spelled(self) -> TextColumn:
        """Each in a row of one width, with the prefix moved up to its first digit."""
        prefix = np.frombuffer(self.prefix.encode("utf-8", "surrogatepass"), np.uint8)
        if not len(self):
            return TextColumn.of([])
        fewest, most = len(str(self.numbers.min())), len(str(self.numbers.max()))
        rows = np.empty((len(self), len(prefix) + most), np.uint8)
        rows[:, : len(prefix)] = prefix
        rest: np.ndarray = self.numbers.astype(np.uint32 if most < 10 else np.uint64)
        for column in range(1, most + 1):
            rest, last = rest // 10, rest
            rows[:, -column] = last - 10 * rest + ord("0")
        ends = np.arange(1, len(self) + 1) * rows.shape[1]
        starts = ends - rows.shape[1]
        for digits in range(most - 1, fewest - 1, -1):
            shorter = self.numbers < 10**digits
            rows[shorter, most - digits : -digits] = prefix
            starts += shorter
        return TextColumn(rows.reshape(-1), starts, ends)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            return f"{self.prefix}{self.numbers[index]}"
        return Places(self.prefix, self.numbers[index])

    def __iter__(self) -> Iterator[str]:
        return (f"{self.prefix}{number}" for number in self.numbers.tolist())


class MixedPlaces(Sequence[str]):
    """`Places` in several streams. Record i has `prefixes[streams[i]]`."""

    __slots__ = ("numbers", "prefixes", "streams")

    def __init__(self, prefixes: list[str], streams: np.ndarray, numbers: np.ndarray) -> None:
        self.prefixes, self.streams, self.numbers = prefixes, streams, numbers

    def spelled(self) -> TextColumn:
        order, sizes = self.streams.argsort(kind="stable"), np.bincount(self.streams)
        numbers, ends = self.numbers[order], np.cumsum(sizes)
        column = TextColumn.concat(
            [
                Places(self.prefixes[stream], numbers[ends[stream] - sizes[stream] : ends[stream]])
                for stream in np.flatnonzero(sizes)
            ]
        )
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return column[places]

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            return f"{self.prefixes[self.streams[index]]}{self.numbers[index]}"
        return MixedPlaces(self.prefixes, self.streams[index], self.numbers[index])

    def __iter__(self) -> Iterator[str]:
        pairs = zip(self.streams.tolist(), self.numbers.tolist(), strict=True)
        return (f"{self.prefixes[stream]}{number}" for stream, number in pairs)


class TermColumn(Sequence[list[str]]):
    """Ready terms. Document i has `terms[starts[i]:ends[i]]`."""

    __slots__ = ("ends", "starts", "terms")

    def __init__(self, terms: TextColumn, starts: np.ndarray, ends: np.ndarray) -> None:
        self.terms, self.starts, self.ends = terms, starts, ends

    @classmethod
    def of(cls, lists: Sequence[Sequence[str]]) -> "TermColumn":
        if isinstance(lists, TermColumn):
            return lists
        offsets = _offsets(map(len, lists))
        terms = TextColumn.of(term for terms in lists for term in terms)
        return cls(terms, offsets[:-1], offsets[1:])

    @classmethod
    def from_arrow(cls, array: Any) -> "TermColumn":
        """An Arrow array of lists of strings. A null is an empty list, or an empty term."""
        import pyarrow as pa

        if isinstance(array, pa.ChunkedArray):
            return cls.concat([cls.from_arrow(chunk) for chunk in array.chunks])
        if not (pa.types.is_list(array.type) or pa.types.is_large_list(array.type)):
            raise TypeError(f"the column holds {array.type}, not lists of strings")
        kind = np.int32 if pa.types.is_list(array.type) else np.int64
        offsets = arrow.slots(array, kind, 1).astype(np.int64)
        terms = TextColumn.from_arrow(array.values[offsets[0] : offsets[-1]])
        offsets -= offsets[0]
        return cls(terms, offsets[:-1], np.where(arrow.nulls(array), offsets[:-1], offsets[1:]))

    @classmethod
    def concat(cls, columns: Sequence["TermColumn"]) -> "TermColumn":
        if len(columns) < 2:
            return columns[0] if columns else cls.of([])
        offsets = np.cumsum(np.concatenate([[0], *(part.ends - part.starts for part in columns)]))
        terms = TextColumn.concat([part.pack()[0] for part in columns])
        return cls(terms, offsets[:-1], offsets[1:])

    def pack(self) -> tuple[TextColumn, np.ndarray]:
        """The documents' terms one after another, and where each document's start, from 0."""
        offsets = np.append(0, np.cumsum(self.ends - self.starts))
        return self.terms[ranges(self.starts, self.ends)], offsets

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            return list(self.terms[self.starts[index] : self.ends[index]])
        return TermColumn(self.terms, self.starts[index], self.ends[index])


class FieldColumns(Sequence[dict[str, Any]]):
    """Documents with fields: a column of one length for each field."""

    __slots__ = ("by_name",)

    def __init__(self, by_name: Mapping[str, TextColumn | TermColumn]) -> None:
        self.by_name = by_name

    def __len__(self) -> int:
        return len(next(iter(self.by_name.values())))

    def __getitem__(self, index: Any) -> Any:
        taken = {name: column[index] for name, column in self.by_name.items()}
        return taken if isinstance(index, int | np.integer) else FieldColumns(taken)


def ranges(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The numbers of each range, one range after another."""
    sizes = stops - starts
    return np.repeat(stops - np.cumsum(sizes), sizes) + np.arange(sizes.sum())


def _offsets(lengths: Iterable[int]) -> np.ndarray:
    return np.cumsum(np.fromiter(chain([0], lengths), np.int64))


def _integer_type(arrow_type: Any) -> np.dtype:
    return np.dtype(str(arrow_type))  # the two libraries spell integer types alike
