"""A stream as batches of rows. No batch spans a freeze, and none is learned ahead of its turn."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from streambow.counting.time_rules import Times
from streambow.kernel.types import Array
from streambow.rows.matrix import DEFERRED, Block, stacked
from streambow.text import documents
from streambow.text.documents import Document
from streambow.text.strings import Terms
from streambow.threads import Task, helpers_for
from streambow.vectorizer.learner import Learner
from streambow.vectorizer.scanning import scanned
from streambow.vocabulary.working import WorkingVocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


class Batch(NamedTuple):
    matrix: "csr_matrix"
    version: int  # of the snapshot that gave the rows
    rows: slice  # of the input


class Batcher:
    """One pass over some documents. `learner()` is asked anew for each batch, as the loop's body
    may change the vectorizer's options or start it afresh."""

    def __init__(
        self, learner: Callable[[], Learner], batch_size: int, threads: int, container: str | None
    ) -> None:
        self._learner, self._batch_size, self._threads = learner, batch_size, threads
        self._container = container
        self._analyzer, self._snapshot = learner().counter.analyzer, learner().snapshot
        self._blocks: list[Any] = []  # of the open batch, which `_snapshot` gave
        self._first = self._learned = 0  # the open batch's first document, and the next to learn
        self._end = 0  # where it ends, unless a freeze by time comes first

    def batches(self, docs: Iterable[Document], times: Times) -> Iterator[Batch]:
        with helpers_for(self._threads if self._container == DEFERRED else 1) as self._helpers:
            yield from self._batches(docs, times)

    def _batches(self, docs: Iterable[Document], times: Times) -> Iterator[Batch]:
        try:
            for terms, seconds in times.beside(self._chunks(docs)):
                seconds, done = self._learner().checked_times(seconds), 0
                while done < terms.n_docs:
                    learner = self._learner()
                    if learner.counter.analyzer is not self._analyzer:
                        self._expect_same_analyzer(learner)
                    with learner.counter.lock:
                        # Another thread may have frozen since the batch was opened.
                        if not self._blocks or learner.snapshot is self._snapshot:
                            self._snapshot, stop = learner.snapshot, done + self._room(learner)
                            stop = learner.learn_part(
                                terms, seconds, done, min(stop, terms.n_docs), self._take_rows
                            )
                            self._learned, done = self._learned + stop - done, stop
                    if self._learned == self._end or learner.snapshot is not self._snapshot:
                        yield self._finish()
        except (Exception, KeyboardInterrupt):
            if self._blocks:  # every document that was learned has its row
                yield self._finish()
            raise
        if self._blocks:
            yield self._finish()

    def _chunks(self, docs: Iterable[Document]) -> Iterator[Terms]:
        """What lies in memory is scanned many batches at a time. Nothing else is read ahead."""
        counter = self._learner().counter
        if isinstance(docs, Sequence) or hasattr(docs, "__array__"):
            yield from scanned(counter, docs, self._threads)
            return
        for group in documents.groups(docs, lambda: self._room(self._learner())):
            yield from scanned(counter, group, self._threads, self._learned)

    def _take_rows(self, working: WorkingVocabulary, terms: Terms, numbers: Array | None) -> None:
        if self._helpers.count:
            self._blocks.append(self._helpers.start(working.deferred_rows(terms, numbers)))
        else:
            self._blocks.append(working.rows(terms, numbers))

    def _room(self, learner: Learner) -> int:
        if self._end == self._learned:
            to_freeze = learner.schedule.docs_to_freeze(learner.counter, None)
            self._end += min(self._batch_size, to_freeze)
        return self._end - self._learned

    def _expect_same_analyzer(self, learner: Learner) -> None:
        if learner.counter.analyzer != self._analyzer:
            raise ValueError("the analyzer changed in the middle of a stream: call stream anew")

    def _finish(self) -> Batch:
        blocks, rows, snapshot = self._blocks, slice(self._first, self._learned), self._snapshot
        self._blocks, self._first = [], self._learned
        width, container = snapshot.settings.n_features, self._container
        matrix = (
            partial(_deferred, blocks, width)
            if container == DEFERRED
            else stacked(blocks, width, container)
        )
        return Batch(matrix, snapshot.corpus.version, rows)


def _deferred(blocks: list[Block | Task[Block]], width: int) -> Any:
    made = [block.result() if isinstance(block, Task) else block for block in blocks]
    return stacked(made, width, DEFERRED)
