"""The .npz that `scipy.sparse.load_npz` reads, with each row's id, label and time."""

import io
from functools import lru_cache
from itertools import chain
from typing import IO, Any

import numpy as np

from streambow.store import durable
from streambow.writers.arrays import NumberArray, StringArray
from streambow.writers.labelled import Rows
from streambow.writers.zip64 import ZipWriter


class NpzContent:
    """The rows of one snapshot that will make one file. They wait in `spool`, or in memory."""

    def __init__(self, spool: IO[bytes] | None = None, corrections: bool = False) -> None:
        self.n_rows = self.n_values = self.width = self.version = 0
        names = ("data", "indices", "indptr", "times")
        self.numbers = {name: NumberArray(spool) for name in names}
        tags = ("ids", "labels", "previous_labels")[: 2 + corrections]
        self.strings = {name: StringArray(spool) for name in tags}
        self.numbers["indptr"].add(np.zeros(1, np.int32))

    def add(self, rows: Rows) -> None:
        """The matrix is not copied, so it must stay as it is until the file is written."""
        matrix, numbers = rows.matrix, self.numbers
        (count, self.width), self.version = matrix.shape, rows.version
        for name, array in self.strings.items():
            array.add(getattr(rows, name), count)
        numbers["data"].add(matrix.data)
        numbers["indices"].add(matrix.indices)
        numbers["indptr"].add(np.add(matrix.indptr[1:], self.n_values, dtype=np.int64))
        times = np.full(count, np.nan) if rows.times is None else np.array(rows.times, np.float64)
        numbers["times"].add(times)
        self.n_rows, self.n_values = self.n_rows + count, self.n_values + len(matrix.data)


def write(file: IO[bytes], content: NpzContent, **scalars: Any) -> None:
    """Writes to an empty file that can seek.

    Deflating would take longer than everything else together, so it is kept for strings among
    which a few long ones would make the rest mostly padding.
    """
    index_type = np.int32 if max(content.n_values, content.width) < 2**31 else np.int64
    content.numbers["indices"].dtype = content.numbers["indptr"].dtype = np.dtype(index_type)
    arrays: dict[str, NumberArray | StringArray] = {**content.numbers, **content.strings}
    stored = [array for array in arrays.values() if not array.mostly_padding]
    durable.reserve(file, sum(array.length * array.dtype.itemsize for array in stored))
    archive = ZipWriter(file)
    shape = content.n_rows, content.width
    for name, value in dict(format=b"csr", shape=shape, version=content.version, **scalars).items():
        small = np.asarray(value)
        archive.add(f"{name}.npy", [_header(small.dtype, small.shape), small.tobytes()])
    for name, array in arrays.items():
        chunks = chain([_header(array.dtype, (array.length,))], array.chunks())
        archive.add(f"{name}.npy", chunks, deflate=array.mostly_padding)
    archive.finish()


@lru_cache(maxsize=16)  # most come again in each part, and numpy is slow to spell them
def _header(dtype: np.dtype, shape: tuple[int, ...]) -> bytes:
    fields = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header := io.BytesIO(), fields)
    return header.getvalue()
