"""Ctrl-C is how people end an endless stream, so it must not land in the middle of an update."""

import signal
import threading
from typing import Any


class Uninterrupted:
    """Holds SIGINT back until the block ends. Only the main thread ever handles one."""

    _active = False

    def __enter__(self) -> None:
        self._handler: Any = None
        if not Uninterrupted._active and threading.current_thread() is threading.main_thread():
            handler = signal.getsignal(signal.SIGINT)
            if callable(handler):
                self._held: list[tuple[Any, ...]] = []
                signal.signal(signal.SIGINT, lambda *arguments: self._held.append(arguments))
                self._handler, Uninterrupted._active = handler, True

    def __exit__(self, *_: object) -> None:
        if self._handler is not None:
            Uninterrupted._active = False
            signal.signal(signal.SIGINT, self._handler)
            for arguments in self._held:
                self._handler(*arguments)
