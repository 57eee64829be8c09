"""Reading a stored file, trusting nothing in it."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np

from streambow.store import format
from streambow.store.errors import StateError, damaged, explained
from streambow.store.format import Section

_OTHER_KIND = {
    "state": "open it with StreamVectorizer.load, or get its snapshot with `streambow export`",
    "snapshot": "it holds no counts; open it with Snapshot.load",
}


def load(path: str | os.PathLike[str], kind: str | None) -> dict[str, Section]:
    """The sections of the last commit. A `kind` of None takes a state or a snapshot."""
    return read(Path(path), kind)[0]


def read(path: Path, kind: str | None) -> tuple[dict[str, Section], dict[str, bytes]]:
    """The sections and their checksums."""
    _check_identity(path)
    with explained(path), closing(format.connect(path)) as db:
        db.execute("BEGIN")
        schema = [sql for (sql,) in db.execute("SELECT sql FROM sqlite_master") if sql]
        if set(schema) != set(format.SCHEMA):
            raise damaged(path, "its tables are not streambow's")
        sections, checksums, size = {}, {}, path.stat().st_size
        try:
            rows = db.execute("SELECT name, header, checksum FROM sections").fetchall()
            checksums = {name: checksum for name, _, checksum in rows}
            [(found, checksum)] = db.execute("SELECT kind, checksum FROM manifest")
            if checksum != format.manifest_checksum(found, checksums):
                raise ValueError("the list of sections fails its checksum")
            if kind in (None, found):
                for name, header, checksum in rows:
                    sections[name] = _section(db, name, header, checksum, size)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise damaged(path, error) from error
    if kind not in (None, found):
        raise StateError(
            f"{path} is a {found}, not a {kind}: {_OTHER_KIND.get(found, 'use another file')}"
        )
    return sections, checksums


def _check_identity(path: Path) -> None:
    """From the header's bytes, since SQLite may write to a foreign file that it opens."""
    with path.open("rb") as file:
        header = file.read(100)
    application, version = int.from_bytes(header[68:72]), int.from_bytes(header[60:64])
    if not header.startswith(b"SQLite format 3\0") or application != format.APPLICATION_ID:
        raise StateError(f"{path} is not a streambow file: check the path, or use a new file")
    if version > format.FORMAT_VERSION:
        raise StateError(
            f"{path} has format version {version}, newer than this release's "
            f"{format.FORMAT_VERSION}: upgrade streambow"
        )
    if version < 1:
        raise damaged(path, "it has no format version")


def _section(
    db: sqlite3.Connection, name: str, header: bytes, checksum: bytes, room: int
) -> Section:
    contents = json.loads(header)
    section, buffers = dict(contents["values"]), []
    chunks = db.execute("SELECT data FROM chunks WHERE section = ? ORDER BY number", (name,))
    for key, dtype, length in contents["arrays"]:
        if dtype not in format.DTYPES or (room := room - np.dtype(dtype).itemsize * length) < 0:
            raise ValueError(f"section {name!r} lists an impossible array")
        section[key] = np.empty(length, dtype)
        buffer = section[key].view(np.uint8).data
        for start in range(0, len(buffer), format.CHUNK_BYTES):
            (chunk,) = chunks.fetchone() or (b"",)
            if len(chunk) != min(format.CHUNK_BYTES, len(buffer) - start):
                raise ValueError(f"section {name!r} is cut short")
            buffer[start : start + len(chunk)] = chunk
        buffers.append(buffer)
    if format.Packed(header, buffers).checksum() != checksum:
        raise ValueError(f"section {name!r} fails its checksum")
    return section
