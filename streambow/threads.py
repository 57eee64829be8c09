"""Helper threads, and the caller's share in their work."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, Generic, TypeVar

from streambow import options

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: Any) -> int:
    """As in scikit-learn: None is one, -1 is every core, -2 all but one."""
    if n_jobs is None:
        return 1
    if not options.is_integer(n_jobs) or n_jobs == 0:
        raise options.bad_option("n_jobs", n_jobs, "a number of threads, -1 for all cores, or None")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(n_jobs) if n_jobs > 0 else max(1, (cores or 1) + 1 + int(n_jobs))


class Task(Generic[Result]):
    """Work that is done once, by whichever thread comes to it first."""

    _result: Result

    def __init__(self, work: Callable[[], Result]) -> None:
        self._work: Callable[[], Result] | None = work
        self._failure: BaseException | None = None
        self._lock = threading.Lock()

    @property
    def is_running(self) -> bool:
        return self._lock.locked()

    def run(self) -> None:
        """Do it, unless it has been begun."""
        if not self.is_running:
            self._finish()

    def result(self) -> Result:
        self._finish()
        if self._failure:
            raise self._failure
        return self._result

    def cancel(self) -> None:
        """No thread will begin it. One that has may still be at it."""
        self._work = None

    def abandon(self) -> None:
        """Afterwards no thread is at it, or ever will be."""
        with self._lock:
            self._work = None

    def _finish(self) -> None:
        with self._lock:
            work, self._work = self._work, None
            try:
                if work:
                    self._result = work()
            except BaseException as error:
                self._failure = error
                if not isinstance(error, Exception):  # such as Ctrl-C, which must not wait its turn
                    raise


class Helpers:
    """The threads that work beside a caller. There may be none, as the caller does any task that
    it needs and that no helper has begun."""

    def __init__(self, count: int) -> None:
        self.count, self.users = count, 0
        self._pool = ThreadPoolExecutor(count, "streambow") if count else None
        self._queued: deque[Task[Any]] = deque()

    def start(self, work: Callable[[], Result]) -> Task[Result]:
        task = Task(work)
        if self._pool:
            self._queued.append(task)
            self._pool.submit(self._run_next)
        return task

    def help_until(self, task: Task[Result]) -> Result:
        """Its result. While a helper is at it, the caller takes the tasks behind it."""
        while task.is_running and self._queued:
            self._run_next()
        return task.result()

    def _run_next(self) -> None:
        try:
            task = self._queued.popleft()
        except IndexError:
            return
        task.run()

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()


NO_HELPERS = Helpers(0)
_in_use: dict[tuple[int, int, int], Helpers] = {}


@contextmanager
def helpers_for(threads: int) -> Iterator[Helpers]:
    """Those that make `threads` with the calling one.

    A thread's overlapping uses get the same helpers, so that reading, scanning and writing never
    push it off its core. They end with the last use, so forking stays safe.
    """
    key = os.getpid(), threading.get_ident(), threads
    helpers = _in_use[key] = _in_use.get(key) or Helpers(threads - 1)
    helpers.users += 1
    try:
        yield helpers
    finally:
        helpers.users -= 1
        if not helpers.users:
            del _in_use[key]
            helpers.close()


def map_in_order(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Like `map`, a few items ahead. If `items` fails, the results before that still come.

    A lone item starts no thread.
    """
    waiting: deque[Task[Result]] = deque()

    def first() -> Result:
        for task in islice(waiting, 1, None):  # rather than wait, work on a later item
            if not waiting[0].is_running:
                break
            task.run()
        return waiting.popleft().result()

    with helpers_for(threads) as helpers:
        rest, failure = iter(items), None
        try:
            while True:
                try:
                    item = next(rest)
                except StopIteration:
                    break
                except (Exception, KeyboardInterrupt) as error:
                    failure = error
                    break
                work = partial(function, item)
                waiting.append(helpers.start(work) if waiting else Task(work))
                if len(waiting) > 2 * threads:
                    yield first()
            while waiting:
                yield first()
        finally:
            for task in waiting:  # with no wait: the collector may close this inside one of them
                task.cancel()
    if failure is not None:
        raise failure
