"""The layout of a stored file, and its checksums."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import mmh3
import numpy as np

# Each value is JSON or a one-dimensional array of numbers.
Section = dict[str, Any]

APPLICATION_ID = int.from_bytes(b"sBoW")
FORMAT_VERSION = 1
SCHEMA = (
    "CREATE TABLE manifest (kind TEXT NOT NULL, checksum BLOB NOT NULL)",
    "CREATE TABLE sections (name TEXT PRIMARY KEY, header BLOB NOT NULL, checksum BLOB NOT NULL)",
    "CREATE TABLE chunks (section TEXT NOT NULL, number INTEGER NOT NULL, data BLOB NOT NULL,"
    " PRIMARY KEY (section, number))",
)
# Arrays are cut up, since SQLite copies each blob and refuses one past a gigabyte.
CHUNK_BYTES = 1 << 20
DTYPES = frozenset(np.dtype(code).newbyteorder("<").str for code in "?bBhHiIqQefd")
_WAIT_SECONDS = 60


class Packed(NamedTuple):
    """A section as stored: a JSON header, and the bytes of the arrays that it lists."""

    header: bytes
    buffers: list[memoryview]

    def checksum(self) -> bytes:
        return _digest([self.header, *self.buffers])


def pack(section: Section) -> Packed:
    values, shapes, buffers = {}, [], []
    for key, value in section.items():
        if not isinstance(value, np.ndarray):
            values[key] = value.item() if isinstance(value, np.generic) else value
            continue
        array = np.ascontiguousarray(value, value.dtype.newbyteorder("<"))
        if value.ndim != 1 or array.dtype.str not in DTYPES:
            raise TypeError(f"cannot store {key!r}: it is not a one-dimensional array of numbers")
        shapes.append([key, array.dtype.str, len(array)])
        buffers.append(array.view(np.uint8).data)
    return Packed(json.dumps({"values": values, "arrays": shapes}).encode(), buffers)


def manifest_checksum(kind: str, checksums: Mapping[str, bytes]) -> bytes:
    """Ties the sections together, so that a lost or stale one shows."""
    listing = sorted((name, checksum.hex()) for name, checksum in checksums.items())
    return _digest([json.dumps([kind, listing]).encode()])


def _digest(pieces: Iterable[bytes | memoryview]) -> bytes:
    hasher = mmh3.mmh3_x64_128()
    for piece in pieces:
        hasher.update(piece)
    return hasher.digest()


def connect(path: Path) -> sqlite3.Connection:
    """Opens a file that exists; SQLite falls back to reading only where it may not write."""
    uri = f"{path.resolve().as_uri()}?mode=rw"
    return sqlite3.connect(uri, timeout=_WAIT_SECONDS, isolation_level=None, uri=True)
