"""Decoding in worker processes, with results in the order of the input."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Tag = TypeVar("Tag")


class Workers:
    def __init__(self, jobs: int = 1) -> None:
        self.jobs = jobs
        self._pool: Executor | None = None

    def map(
        self, function: Callable[..., Any], tasks: Iterable[tuple[Tag, tuple[Any, ...]]]
    ) -> Iterator[tuple[Tag, Any]]:
        """Each task's tag, which stays in this process, with `function` of its arguments."""
        from concurrent.futures import BrokenExecutor

        pending: deque[tuple[Tag, Future]] = deque()
        failure = None
        try:
            for number, task in enumerate(_until_failure(tasks)):
                if isinstance(task, Exception):
                    failure = task
                elif self.jobs == 1 or number == 0:  # one task is not worth starting workers for
                    yield task[0], function(*task[1])
                else:
                    pending.append((task[0], self._start().submit(function, *task[1])))
                if len(pending) > 2 * self.jobs:
                    yield pending[0][0], pending.popleft()[1].result()
            while pending:
                yield pending[0][0], pending.popleft()[1].result()
        except BrokenExecutor as error:
            raise ChildProcessError(
                "a worker died, perhaps out of memory: try fewer jobs"
            ) from error
        if failure:
            raise failure

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def _start(self) -> "Executor":
        if self._pool is None:
            from concurrent.futures import ProcessPoolExecutor
            from multiprocessing import get_context

            # A forked worker would share the state's lock, and hold it after a crash.
            self._pool = ProcessPoolExecutor(self.jobs, get_context("spawn"), _serve_parent)
        return self._pool


def _until_failure(tasks: Iterable[Any]) -> Iterator[Any]:
    """The tasks and then any error in making them, so that it comes after their results."""
    try:
        yield from tasks
    except Exception as error:
        yield error


def _serve_parent() -> None:
    """Leave Ctrl-C to the parent, which commits first, and never outlive it."""
    from multiprocessing import parent_process

    def die_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=die_with_parent, daemon=True).start()
