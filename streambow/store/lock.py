"""One writer at a time."""

import os
from contextlib import suppress
from pathlib import Path

from streambow.store.errors import StateInUseError


class Lock:
    """Takes `file` at once or raises. The system drops it if its process dies."""

    def __init__(self, file: Path, guarded: str | os.PathLike[str]) -> None:
        from filelock import FileLock, Timeout

        self._lock = FileLock(file, blocking=False, mode=0o600, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise StateInUseError(
                f"{guarded} is in use by another writer: wait for it, stop it, or write elsewhere"
            ) from None
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(guarded)) from error

    def release(self) -> None:
        if self._lock.is_locked:
            # Safe while it is held: filelock starts again if it locks a file that has no name.
            with suppress(OSError):
                os.unlink(self._lock.lock_file)
            self._lock.release()
