"""Writing a stored file: one writer at a time, one transaction a commit.

The file uses SQLite's rollback journal, not its write-ahead log. So between commits the file
alone is the whole state, and readers need no write access to its folder.
"""

import errno
import os
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Self

from streambow.store import format, reader
from streambow.store.durable import replacing
from streambow.store.errors import explained
from streambow.store.format import Packed, Section
from streambow.store.lock import Lock


def save(path: str | os.PathLike[str], kind: str, sections: Mapping[str, Section]) -> None:
    """Replace the file's contents, all or nothing. Only a sound file of this kind is replaced."""
    with Writer(path, kind) as writer:
        writer.commit(sections)


class Writer:
    """The right to write one file, held from construction to `close`."""

    def __init__(self, path: str | os.PathLike[str], kind: str) -> None:
        self.path, self.kind = Path(path), kind
        self._target = self.path.resolve()
        if not self._target.parent.is_dir():
            raise FileNotFoundError(errno.ENOENT, "its folder does not exist", str(path))
        if self._target.exists() and not self._target.is_file():
            raise OSError(errno.EINVAL, "not a regular file", str(path))
        self._lock = Lock(Path(f"{self._target}-lock"), path)
        self._checksums: dict[str, bytes] | None = None

    def load(self) -> dict[str, Section] | None:
        """The last commit, or None for a file that is missing or empty."""
        if self.is_new():
            return None
        sections, self._checksums = reader.read(self.path, self.kind)
        return sections

    def commit(self, sections: Mapping[str, Section]) -> None:
        """Make `sections` the file's whole contents. Unchanged ones are not written again."""
        packed = {name: format.pack(section) for name, section in sections.items()}
        with explained(self.path):
            if self.is_new():
                # Left by a file that was deleted after a crash, it would be played into this one.
                Path(f"{self._target}-journal").unlink(missing_ok=True)
                with replacing(self._target, exclusive=True) as draft:
                    self._checksums = self._write(draft, packed, None)
            else:
                if self._checksums is None:
                    self.load()
                # A commit that fails may still have landed, so the next one must look again.
                stored, self._checksums = self._checksums, None
                self._checksums = self._write(self._target, packed, stored)

    def close(self) -> None:
        self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def is_new(self) -> bool:
        return not self._target.exists() or self._target.stat().st_size == 0

    def _write(
        self, path: Path, packed: dict[str, Packed], stored: dict[str, bytes] | None
    ) -> dict[str, bytes]:
        checksums = {name: section.checksum() for name, section in packed.items()}
        # Closing a connection rolls back what it has not committed.
        with closing(format.connect(path)) as db:
            if stored is None:
                _create(db)
                stored = {}
            else:
                db.execute("PRAGMA synchronous = EXTRA")
            # Words that a state has dropped must not linger in its file.
            db.execute("PRAGMA secure_delete = ON")
            db.execute("BEGIN EXCLUSIVE")
            for name, checksum in stored.items():
                if checksums.get(name) != checksum:
                    db.execute("DELETE FROM sections WHERE name = ?", (name,))
                    db.execute("DELETE FROM chunks WHERE section = ?", (name,))
            for name, checksum in checksums.items():
                if stored.get(name) != checksum:
                    _insert(db, name, packed[name], checksum)
            db.execute("DELETE FROM manifest")
            manifest = (self.kind, format.manifest_checksum(self.kind, checksums))
            db.execute("INSERT INTO manifest VALUES (?, ?)", manifest)
            db.execute("COMMIT")
        return checksums


def _create(db: sqlite3.Connection) -> None:
    """Lays out a draft, which needs no journal as nobody sees it until it is whole."""
    for pragma in (
        "journal_mode = OFF",
        "synchronous = OFF",
        "page_size = 16384",
        "auto_vacuum = FULL",
        f"application_id = {format.APPLICATION_ID}",
        f"user_version = {format.FORMAT_VERSION}",
    ):
        db.execute(f"PRAGMA {pragma}")
    for table in format.SCHEMA:
        db.execute(table)


def _insert(db: sqlite3.Connection, name: str, section: Packed, checksum: bytes) -> None:
    db.execute("INSERT INTO sections VALUES (?, ?, ?)", (name, section.header, checksum))
    chunks = (
        buffer[start : start + format.CHUNK_BYTES]
        for buffer in section.buffers
        for start in range(0, len(buffer), format.CHUNK_BYTES)
    )
    rows = ((name, number, chunk) for number, chunk in enumerate(chunks))
    db.executemany("INSERT INTO chunks VALUES (?, ?, ?)", rows)
