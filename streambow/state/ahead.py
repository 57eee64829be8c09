"""Making a generator's next item in a helper thread, while the caller works on this one."""

from collections.abc import Generator, Iterator
from functools import partial
from typing import TypeVar

from streambow.threads import Helpers, Task

Item = TypeVar("Item")


class Ahead(Iterator[Item]):
    """Without `helpers`, it is the generator itself."""

    def __init__(self, items: Generator[Item, None, None], helpers: Helpers) -> None:
        self._items, self._helpers = items, helpers
        self._coming: Task[Item] | None = None

    def start_next(self) -> None:
        self._coming = self._helpers.start(partial(next, self._items))

    def __next__(self) -> Item:
        coming = self._coming
        item = next(self._items) if coming is None else self._helpers.help_until(coming)
        self._coming = None
        return item

    def close(self) -> None:
        if self._coming:
            self._coming.abandon()
        self._items.close()
