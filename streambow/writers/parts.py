"""A folder of parts and corrections that never holds a row which the state has not counted.

A file is written as a hidden draft, which takes its name only after the commit that counts it.
After a crash, the numbers of files in the state say which drafts to publish and which to drop.
"""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from streambow.store import durable
from streambow.store.lock import Lock
from streambow.threads import Task, helpers_for
from streambow.writers import npz
from streambow.writers.labelled import Rows

_PART_VALUES = 4 << 20
_PART_ROWS = 200_000
_MOST_COMING = 4  # deferred matrices that wait for a helper


class _NumberedFiles:
    """The files of one kind, of which the first `count` are written."""

    def __init__(self, folder: Path, kind: str, count: int) -> None:
        self.folder, self.kind, self.count = folder, kind, count
        self.unpublished = range(count, count)  # prepared for a commit
        self.content: npz.NpzContent | None = None  # of the next file
        self.scalars: dict[str, int] = {}

    def draft(self, number: int) -> Path:
        return self.folder / f".{self.kind}-{number:08d}.draft"

    def drafts(self) -> list[int]:
        return self._numbers(rf"\.{self.kind}-(\d+)\.draft")

    def committed_drafts(self) -> list[int]:
        return [number for number in self.drafts() if number < self.count]

    def are_foreign(self, known: bool) -> bool:
        numbers = self._numbers(rf"{self.kind}-(\d+)\.npz") + self.committed_drafts()
        return bool(numbers) and (
            max(numbers) >= self.count if known else max(numbers) != self.count - 1
        )

    def publish(self, number: int) -> None:
        os.replace(self.draft(number), self.folder / f"{self.kind}-{number:08d}.npz")

    def _numbers(self, pattern: str) -> list[int]:
        matches = map(re.compile(pattern).fullmatch, os.listdir(self.folder))
        return sorted(int(match[1]) for match in matches if match)


class Parts:
    """For each commit: `add` rows, `prepare`, store `count` and `corrections`, then `publish`.

    The state has committed `count` parts and `corrections` files of corrections, and `known` says
    that the last of them went to `folder`. Further `threads` write the files.
    """

    def __init__(
        self, folder: Path, count: int, known: bool, corrections: int = 0, threads: int = 1
    ) -> None:
        self.folder = folder
        self._kinds = self._parts, self._corrections = _kinds(folder, count, corrections)
        self._writing: Task[None] | None = None
        self._coming: deque[tuple[Task[Any], _NumberedFiles, Rows, dict[str, int]]] = deque()
        self._failure: BaseException | None = None
        if folder.exists() and not folder.is_dir():
            raise NotADirectoryError(f"{folder} is a file, but `out` names a folder for parts")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self._lock = Lock(folder / ".lock", folder)
        try:
            if any(files.are_foreign(known) for files in self._kinds):
                raise ValueError(
                    f"{folder} holds parts that this state did not write: name an empty folder "
                    "with `out`, or the state that they belong to"
                )
            recover(folder, count, corrections)
            for files in self._kinds:
                for number in files.drafts():
                    files.draft(number).unlink()
        except BaseException:
            self._lock.release()
            raise
        self._stack = ExitStack()
        self._helpers = self._stack.enter_context(helpers_for(threads))

    @property
    def count(self) -> int:
        return self._parts.count

    @property
    def corrections(self) -> int:
        return self._corrections.count

    def add(self, rows: Rows, start: int) -> None:
        """`start` is how many documents the state had counted before these.

        The matrix is not copied, so it must stay as it is until `prepare`. A deferred one is made
        by a helper, and then the same holds for the other columns.
        """
        self._add(self._parts, rows, start=start)

    def add_corrections(self, rows: Rows) -> None:
        self._add(self._corrections, rows)

    def prepare(self) -> int:
        """Puts every row so far safely on disk, and gives the number of parts to commit."""
        with self._all_or_nothing():
            self._collect()
            for files in self._kinds:
                self._flush(files)
            self._wait()
            for files in self._kinds:
                files.unpublished = range(files.unpublished.start, files.count)
                for number in files.unpublished:
                    durable.sync(files.draft(number))
            if any(files.unpublished for files in self._kinds):
                durable.sync(self.folder)
        return self.count

    def publish(self) -> None:
        """Parts come first, so that no correction appears before the row that it corrects."""
        for files in self._kinds:
            for number in files.unpublished:
                files.publish(number)
                files.unpublished = files.unpublished[1:]

    def close(self) -> None:
        try:
            if self._writing:
                self._writing.abandon()
            self._stack.close()
        finally:
            self._lock.release()

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Once rows may have been lost, no commit may count them, even if the caller goes on."""
        if self._failure:
            raise self._failure
        try:
            yield
        except BaseException as error:
            self._failure = error
            raise

    def _add(self, files: _NumberedFiles, rows: Rows, **scalars: int) -> None:
        with self._all_or_nothing():
            if callable(rows.matrix):
                self._coming.append((self._helpers.start(rows.matrix), files, rows, scalars))
                self._collect(leave=_MOST_COMING if self._helpers.count else 0)
            else:
                self._collect()
                self._append(files, rows, scalars)

    def _collect(self, leave: int = 0) -> None:
        while len(self._coming) > leave:
            task, files, rows, scalars = self._coming.popleft()
            self._append(files, rows._replace(matrix=task.result()), scalars)

    def _append(self, files: _NumberedFiles, rows: Rows, scalars: dict[str, int]) -> None:
        if not rows.matrix.shape[0]:
            return
        if files.content and files.content.version != rows.version:
            self._flush(files)
        if files.content is None:
            files.content = npz.NpzContent(corrections=files is self._corrections)
            files.scalars = scalars
        files.content.add(rows)
        if files.content.n_values >= _PART_VALUES or files.content.n_rows >= _PART_ROWS:
            self._flush(files)

    def _flush(self, files: _NumberedFiles) -> None:
        if files.content is None:
            return
        self._wait()  # so that a slow disk cannot make rows pile up in memory
        job = files, files.count, files.content, files.scalars
        if self._helpers.count:
            self._writing = self._helpers.start(partial(_write_draft, *job))
        else:
            _write_draft(*job)
        files.content, files.count = None, files.count + 1

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()


def recover(folder: Path, count: int, corrections: int = 0) -> None:
    """Publishes the drafts that a commit counted just before a crash."""
    for files in _kinds(folder, count, corrections):
        for number in files.committed_drafts():
            files.publish(number)


def _kinds(folder: Path, count: int, corrections: int) -> tuple[_NumberedFiles, _NumberedFiles]:
    return _NumberedFiles(folder, "part", count), _NumberedFiles(folder, "corrections", corrections)


def _write_draft(
    files: _NumberedFiles, number: int, content: npz.NpzContent, scalars: dict[str, int]
) -> None:
    draft = files.draft(number)
    try:
        durable.create_private(draft)
        with draft.open("r+b") as file:
            npz.write(file, content, **scalars)
        durable.write_behind(draft)
        if number > files.unpublished.stop:  # by now the last draft is on the disk
            durable.write_behind(files.draft(number - 1))
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(files.folder)) from error
