"""The public vectorizer: learn a stream, freeze vocabularies, give rows."""

import inspect
from collections.abc import Collection, Iterable, Iterator
from datetime import timedelta
from typing import TYPE_CHECKING

import numpy as np

from streambow import options
from streambow.counting.counter import OnlineCounter
from streambow.counting.time_rules import Time, Times, as_seconds
from streambow.interrupts import uninterrupted
from streambow.kernel.types import Array
from streambow.rows.matrix import CONTAINERS, MatrixBuilder, sparse_container
from streambow.sources.ledger import Ledger
from streambow.text import documents
from streambow.text.analyzer import Analyzer, checked_analyzer
from streambow.text.documents import Document
from streambow.text.strings import Terms
from streambow.threads import thread_count
from streambow.vectorizer.batches import Batch, Batcher
from streambow.vectorizer.history import History
from streambow.vectorizer.learner import Learner
from streambow.vectorizer.parameters import Configurable, new_learner, rereadable
from streambow.vectorizer.saving import Saveable
from streambow.vectorizer.saving import _unpickle as _unpickle  # where 0.1.0's pickles look for it
from streambow.vectorizer.scanning import scanned
from streambow.vocabulary.estimator import TextTransformer, TimesConsumer
from streambow.vocabulary.freezing import warn_if_cramped
from streambow.vocabulary.snapshot import Snapshot

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from streambow.timeline.queries import Timeline


class StreamVectorizer(Configurable, Saveable, TimesConsumer, TextTransformer):
    """Turns a stream of documents into rows of fixed width, naming the commonest words' columns.

    >>> vec = StreamVectorizer(n_features=8, freeze_every=2)
    >>> [batch.version for batch in vec.stream(["tea jam", "tea fig", "more tea"])]
    [0, 1]
    >>> vec.snapshot.term(4)
    'tea'
    """

    analyzer: Analyzer | None
    n_jobs: int | None

    def __init__(
        self,
        analyzer: Analyzer | None = None,
        memory: int | str | None = "64MiB",
        half_life: int | timedelta | str | None = None,
        min_df: float = 2,
        max_df: float = 1.0,
        min_tf: float = 0,
        rank_by: str = "df",
        n_features: int = 2**18,
        max_features: int | str | None = "auto",
        freeze_every: int | timedelta | str | None = "auto",
        keep_snapshots: int | None = 20,
        n_jobs: int | None = None,
        weighting: str = "count",
        norm: str | None = None,
        pinned: Collection[str] | None = None,
        timeline: timedelta | str | None = "auto",
        timeline_memory: int | str | None = "16MiB",
    ) -> None:
        given = locals()
        params = {name: rereadable(given[name]) for name in self._defaults}
        vars(self).update(params, _outdated=[], _learner=new_learner(params))
        self.ledger = Ledger()  # where `ingest` is in its sources; saved with the counts
        warn_if_cramped(self.counter, self._learner.settings)

    @property
    def counter(self) -> OnlineCounter:
        return self._learner.counter

    @property
    def snapshot(self) -> Snapshot:
        return self._learner.snapshot

    @property
    def history(self) -> History:
        return self._learner.history

    @property
    def timeline(self) -> "Timeline | None":
        """Document counts by period. `get_params` has the option of the same name."""
        return self.counter.timeline

    @property
    def uses_time(self) -> bool:
        return bool(self._learner.schedule.seconds) or isinstance(self.counter.half_life, timedelta)

    def learn_one(self, doc: Document, time: Time = None) -> None:
        (self._current() if self._outdated else self._learner).learn_one(doc, time)

    def transform_one(self, doc: Document) -> dict[int, float]:
        if (snapshot := self._learner.prepared) is None:
            snapshot = self._learner.prepare_snapshot()
        return snapshot.make_row(doc, True)

    def partial_fit(
        self, docs: Iterable[Document], y: object = None, times: Iterable[Time] | None = None
    ) -> "StreamVectorizer":
        learner = self._current()
        chunks = scanned(learner.counter, docs, thread_count(self.n_jobs))
        learner.learn(Times(times, docs).beside(chunks))
        return self

    def transform(self, docs: Iterable[Document]) -> "csr_matrix":
        snapshot = self._learner.prepared or self._learner.prepare_snapshot()
        return snapshot.transform(docs, n_jobs=self.n_jobs)

    def fit(
        self, docs: Iterable[Document], y: object = None, times: Iterable[Time] | None = None
    ) -> "StreamVectorizer":
        """Start afresh, learn all the documents and freeze once. If that fails, nothing changes."""
        learner = new_learner(self.get_params(deep=False))
        chunks = scanned(learner.counter, docs, thread_count(self.n_jobs))
        return self._fit(learner, chunks, Times(times, docs))

    def _fit(self, learner: Learner, chunks: Iterable[Terms], times: Times) -> "StreamVectorizer":
        for terms, seconds in times.beside(chunks):
            learner.counter.learn_terms(terms, learner.checked_times(seconds))
        learner.freeze()
        vars(self).update(
            _learner=learner, ledger=Ledger(), _outdated=[]
        )  # no signal comes between
        return self

    def fit_transform(
        self, docs: Iterable[Document], y: object = None, times: Iterable[Time] | None = None
    ) -> "csr_matrix":
        scanner = checked_analyzer(self.analyzer).scanner
        if scanner.tokenizer is None and scanner.stems is None:  # scanning twice beats keeping
            docs = documents.kept(docs)
            return self.fit(docs, y, times).transform(docs)
        chunks, learner = list(scanner.chunks(docs)), new_learner(self.get_params(deep=False))
        rows = map(self._fit(learner, chunks, Times(times, docs)).snapshot.layout.rows, chunks)
        return MatrixBuilder(self.counter.n_docs).extend(rows).finish(self.snapshot.n_features)

    def stream(
        self,
        docs: Iterable[Document],
        batch_size: int = 1000,
        times: Iterable[Time] | None = None,
        container: str | None = None,
    ) -> Iterator[Batch]:
        """Vectorize each document, then learn it. A batch is learned by the time it is yielded."""
        batch_size = options.integer("batch_size", batch_size, 1)
        container = options.choice("container", container, CONTAINERS) or sparse_container()
        documents.expect_many(docs)
        batcher = Batcher(self._current, batch_size, thread_count(self.n_jobs), container)
        return batcher.batches(docs, Times(times, docs))

    def freeze(self, closing: bool = False) -> Snapshot:
        """A `closing` snapshot ends a run. It is made only if anything has changed, pushes no
        other kind out of the history, and is no default baseline for trends."""
        return self._current().freeze(closing)

    def advance_time(self, now: Time) -> Snapshot | None:
        """Move the stream's clock on with no document. Gives the new snapshot if that ends a
        period of `freeze_every` in which something was learned."""
        return self._current().advance_time(as_seconds(now))

    def merge(self, other: "StreamVectorizer") -> "StreamVectorizer":
        """Add the other's counts. Columns stay as they are; the next freeze uses the sum."""
        if not isinstance(other, StreamVectorizer):
            raise TypeError(f"can merge only a StreamVectorizer, not {type(other).__name__}")
        self.ledger.check_merge(other.ledger)
        with uninterrupted:
            self._current().counter.merge(other.counter)
            self.ledger.merge(other.ledger)
        return self

    def forget(self, docs: Iterable[Document], times: Iterable[Time] | None = None) -> int:
        """Take learned documents back out. Gives the number of terms of which nothing is left:
        they leave the retained snapshots too. Other terms' counts there stay as they were."""
        learner = self._current()
        self.ledger.check_erasable()
        docs = documents.kept(docs)  # no code of the user's runs under the lock
        with learner.counter.lock:
            erasure = learner.counter.forget(docs, times)
            learner.erase(erasure)
        return erasure.count

    def redact(self, terms: Iterable[str]) -> int:
        """Erase terms, and the longer terms that hold them, from the counter, the retained
        snapshots and the timeline. Gives the number of terms that left the counter."""
        learner = self._current()
        self.ledger.check_erasable()
        with learner.counter.lock:
            pinned, erasure = learner.counter.pinned, learner.counter.redact(terms)
            learner.erase(erasure)
            if learner.counter.pinned != pinned:
                vars(self)["pinned"] = list(learner.counter.pinned)
        return erasure.count

    def explain(self, column: int) -> list[str]:
        """The tracked terms that land in a column, commonest first."""
        snapshot = self.snapshot
        if (owner := snapshot.term(column)) is not None:
            return [owner]
        with self.counter.lock:
            tally = self.counter.tally
            terms = np.flatnonzero(snapshot.columns_of(tally.table.strings()) == column)
            order = np.argsort(-tally.counts["tf"][terms], kind="stable")
            return tally.table.strings(terms[order]).decode()

    def get_feature_names_out(self, input_features: object = None) -> Array:
        return self.snapshot.get_feature_names_out()

    def __repr__(self) -> str:
        changed = ", ".join(
            f"{name}={value!r}"
            for name, value in self.get_params(deep=False).items()
            if repr(value) != repr(self._defaults[name])
        )
        return (
            f"<StreamVectorizer({changed}): {self.counter.n_docs:,} documents, snapshot "
            f"v{self.snapshot.version} with {len(self.snapshot):,} terms, "
            f"{self._learner.schedule.describe(self.counter)}>"
        )


StreamVectorizer._defaults = {
    n: p.default for n, p in inspect.signature(StreamVectorizer).parameters.items()
}
