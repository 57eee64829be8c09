"""Documents scanned for a counter, by helper threads if there are any."""

import threading
from collections.abc import Iterable, Iterator
from typing import Any

from streambow.counting.counter import OnlineCounter
from streambow.counting.looked_up import LookedUp
from streambow.text.documents import Document
from streambow.text.strings import Terms
from streambow.text.table import TermTable
from streambow.threads import map_in_order


def scanned(
    counter: OnlineCounter, docs: Iterable[Document], threads: int, position: int = 0
) -> Iterator[Terms]:
    """The scanner's `chunks`, for a caller that is itself one of the `threads`."""
    if threads == 1:
        return counter.analyzer.scanner.chunks(docs, position)
    return _with_helpers(counter, docs, threads, position)


def _with_helpers(
    counter: OnlineCounter, docs: Iterable[Document], threads: int, position: int
) -> Iterator[Terms]:
    """A helper looks a chunk's terms up too. The caller would only be doing that twice."""
    scanner, caller = counter.analyzer.scanner, threading.get_ident()

    def tasks() -> Iterator[tuple[Any, TermTable, object]]:
        for chunk in scanner.cut(docs, position):
            with counter.queue_lock:
                tally = counter.tally
                task = chunk, tally.table, tally.numbering
            yield task

    def prepare(task: tuple[Any, TermTable, object]) -> Terms:
        chunk, table, numbering = task
        terms = scanner.scan(chunk)
        if threading.get_ident() == caller or terms.is_long:
            return terms
        return LookedUp.of(terms, table.find(terms.strings), numbering)

    return map_in_order(prepare, tasks(), threads)
