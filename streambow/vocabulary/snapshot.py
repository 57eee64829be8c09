"""A frozen vocabulary, and the vectorizing of text against it."""

import json
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import mmh3
import numpy as np

from streambow import options, sections, store
from streambow.kernel.types import Array
from streambow.ranking import Trends
from streambow.rows.column_kernels import NO_COLUMN
from streambow.rows.layout import Layout
from streambow.rows.matrix import Block, MatrixBuilder
from streambow.rows.owners import Owners
from streambow.rows.single import RowMaker, row_maker
from streambow.rows.weights import Weights
from streambow.text.alphabet import pack
from streambow.text.analyzer import Analyzer
from streambow.text.documents import Document
from streambow.text.strings import Strings
from streambow.threads import map_in_order, thread_count
from streambow.vocabulary import comparing, describing, explaining
from streambow.vocabulary.corpus import CorpusStats
from streambow.vocabulary.estimator import TextTransformer
from streambow.vocabulary.settings import Settings
from streambow.vocabulary.term_list import ReadOnlyDict, TermList

if TYPE_CHECKING:
    from pandas import DataFrame
    from scipy.sparse import csr_matrix

_DERIVED = ("owners", "layout", "make_row", "vocabulary")


class Snapshot(TextTransformer):
    """A vocabulary with its columns and weights. It never changes, and threads may share it.

    >>> from streambow import OnlineCounter
    >>> counter = OnlineCounter()
    >>> counter.update_many(["tea jam", "tea fig"])
    >>> snapshot = counter.freeze(n_features=8)
    >>> dict(snapshot.vocabulary), snapshot.transform_one("tea tea")
    ({'tea': 4}, {4: 2.0})
    """

    analyzer: Analyzer
    settings: Settings
    corpus: CorpusStats
    is_compact: bool
    _entries: TermList | Callable[[], TermList]
    _size: int

    def __init__(
        self,
        analyzer: Analyzer,
        settings: Settings,
        corpus: CorpusStats,
        entries: TermList | Callable[[], TermList],
        size: int | None = None,
        is_compact: bool = False,
    ) -> None:
        """With `size`, the number of named terms, `entries` may be left to work out when needed."""
        own = vars(self)
        own.update(analyzer=analyzer, settings=settings, corpus=corpus, is_compact=is_compact)
        own["_entries"] = entries
        own["_size"] = len(self.entries.named) if size is None else size

    @property
    def entries(self) -> TermList:
        entries = self._entries
        if not isinstance(entries, TermList):
            entries = self._entries = entries()
        return entries

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):  # scikit-learn marks the steps of a pipeline
            raise AttributeError("a Snapshot never changes: freeze a new one")
        super().__setattr__(name, value)

    @classmethod
    def empty(cls, analyzer: Analyzer, settings: Settings) -> "Snapshot":
        return cls(analyzer, settings, CorpusStats(), TermList.none())

    @property
    def version(self) -> int:
        return self.corpus.version

    @property
    def n_docs(self) -> int:
        return self.corpus.n_docs

    @property
    def time(self) -> float | None:
        """The stream's clock at the freeze, in epoch seconds."""
        return self.corpus.time

    @property
    def n_features(self) -> int:
        return len(self) if self.is_compact else self.settings.n_features

    def __len__(self) -> int:
        return self._size

    def __bool__(self) -> bool:
        return True

    def __contains__(self, term: object) -> bool:
        return term in self.vocabulary

    @cached_property
    def owners(self) -> Owners:
        return Owners.of(self.entries.columns, self.n_features)

    @cached_property
    def layout(self) -> Layout:
        return Layout(
            self.entries.terms.searchable(), self.owners, self.weights_of(self.entries.df)
        )

    @cached_property
    def make_row(self) -> RowMaker:
        return row_maker(self.layout, self.analyzer.scanner, not self.is_compact)

    def weights_of(self, df: Array) -> Weights:
        settings, corpus = self.settings, self.corpus
        totals = corpus.shared_df, corpus.total_docs, corpus.total_tokens
        return Weights.of(settings.weighting, settings.norm, df, *totals)

    def shed(self) -> None:
        """Let go of the lookup tables, which are built again when needed."""
        for name in _DERIVED:
            vars(self).pop(name, None)

    def transform(
        self, docs: Iterable[Document], fallback: bool = True, n_jobs: int | None = None
    ) -> "csr_matrix":
        """A row for each document. Without `fallback`, words outside the vocabulary are dropped."""
        scanner, layout = self.analyzer.scanner, self.layout
        fallback = bool(fallback) and not self.is_compact
        threads = thread_count(n_jobs)
        blocks: Iterable[Block]
        if threads == 1:
            blocks = (layout.rows(terms, fallback) for terms in scanner.chunks(docs))
        else:
            blocks = map_in_order(
                lambda chunk: layout.rows(scanner.scan(chunk), fallback),
                scanner.cut(docs),
                threads,
            )
        return MatrixBuilder(operator.length_hint(docs)).extend(blocks).finish(self.n_features)

    def transform_one(self, doc: Document, fallback: bool = True) -> dict[int, float]:
        return self.make_row(doc, fallback)

    def contributions(self, doc: Document, coef: Any) -> list[tuple[str, float]]:
        """What each of a document's terms adds to `row @ coef`, the largest in size first.

        Terms that share a column share its part, by how often each occurs.
        """
        return explaining.contributions(
            self.analyzer(doc), self.columns_of, self.transform_one(doc), coef, self.n_features
        )

    def to_frame(self, docs: Iterable[Document], sparse: bool | None = None) -> "DataFrame":
        """The documents' rows as a pandas frame, with a column for each named term. By default
        it is sparse only if it would otherwise be large."""
        named = self.entries.commonest_first(self.settings.rank_by)
        matrix = self.transform(docs)[:, self.entries.columns[named]]
        return explaining.frame(matrix, self.entries.spell(named), docs, sparse)

    @cached_property
    def vocabulary(self) -> Mapping[str, int]:
        """Each term's column, the commonest term first."""
        return ReadOnlyDict({term: column for term, column, _, _ in self.table()})

    @property
    def blocked(self) -> frozenset[str]:
        """The terms that failed only `max_df`. They are dropped, not hashed."""
        return frozenset(self.entries.spell(np.flatnonzero(self.entries.columns == NO_COLUMN)))

    def table(self) -> list[tuple[str, int, float, float]]:
        """(term, column, tf, df) for the vocabulary, by `rank_by`; ties as first seen."""
        order = self.entries.commonest_first(self.settings.rank_by)
        numbers = (values[order].tolist() for values in self.entries[1:])
        return list(zip(self.entries.spell(order), *numbers, strict=True))

    def columns_of(self, terms: Strings) -> Array:
        """Where each term is counted, or -1."""
        keys = self.layout.keys(terms, not self.is_compact)[: terms.size]
        return np.where(keys == 2 * NO_COLUMN, NO_COLUMN, keys.view(np.uint32) >> np.int64(1))

    def column(self, term: str) -> int | None:
        """Where a term is counted; None if it is dropped."""
        column = self.columns_of(pack([term])).item()
        return None if column == NO_COLUMN else column

    def term(self, column: int) -> str | None:
        """The term that owns a column; None for a shared one."""
        owner = self.owners.terms_of(np.array([self.checked_column(column)]))
        return self.entries.spell(owner)[0] if owner[0] >= 0 else None

    def checked_column(self, column: int) -> int:
        if not 0 <= operator.index(column) < self.n_features:
            raise IndexError(f"column {column} is not among the {self.n_features:,} columns")
        return int(column)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        names = np.array([f"#{column}" for column in range(self.n_features)], object)
        named = self.entries.named
        terms = self.entries.spell(named)
        names[self.entries.columns[named]] = terms
        explaining.tell_apart(names, self.entries.columns[named], terms)
        return names

    def compact(self, order: str = "frequency") -> "Snapshot":
        """The same vocabulary and weights in columns 0 to V-1, with no fallback."""
        if options.choice("order", order, ("frequency", "alphabetical")) == "frequency":
            terms = self.entries.commonest_first(self.settings.rank_by)
        else:
            terms = self.entries.alphabetical()
        columns = np.full_like(self.entries.columns, NO_COLUMN)
        columns[terms] = np.arange(len(terms))
        entries = self.entries._replace(columns=columns)
        return Snapshot(self.analyzer, self.settings, self.corpus, entries, is_compact=True)

    def without(self, matches: Callable[[Strings], Array]) -> "Snapshot":
        """The same version after an erasure, less the terms for which `matches` is true."""
        erased = matches(self.entries.terms.strings())
        if not erased.any():
            return self
        entries = self.entries.take(np.flatnonzero(~erased))
        corpus = self.corpus._replace(erased=True)
        return Snapshot(self.analyzer, self.settings, corpus, entries)

    def diff(self, older: "Snapshot") -> comparing.Diff:
        _expect_snapshot(older)
        return comparing.diff(self.vocabulary, older.vocabulary)

    def trending(self, older: "Snapshot", n: int | None = 20) -> Trends:
        """The `n` terms whose share of documents most surely rose since `older`, and fell."""
        _expect_snapshot(older)
        if self.analyzer != older.analyzer:
            raise ValueError(comparing.UNRELATED)
        return comparing.trending(self.entries, self.corpus, older.entries, older.corpus, n)

    def compare(self, other: "Snapshot", n: int | None = 20) -> Trends:
        """The `n` terms whose share of documents is most surely higher here than in `other`, a
        snapshot of any stream, and lower."""
        _expect_snapshot(other)
        if differing := self.analyzer.differences(other.analyzer):
            raise ValueError(f"cannot compare: the analyzers differ in {', '.join(differing)}")
        return comparing.compare(self.entries, self.corpus, other.entries, other.corpus, n)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for snapshots that give equal rows and names, in any process."""
        rule = self.analyzer.definition()
        if callable(tokenizer := rule["tokenizer"]):
            rule["tokenizer"] = getattr(tokenizer, "__qualname__", type(tokenizer).__qualname__)
        weighting = self.settings.weighting
        shape = [self.n_features, self.is_compact, weighting, self.settings.norm]
        order = self.entries.terms.strings().sorted_order()
        terms = self.entries.terms.strings(order)
        parts = [terms.lengths, terms.concatenated(), self.entries.columns[order]]
        # The IDFs count by what they come from, since logarithms vary between machines.
        if len(self.weights_of(self.entries.df).idf):
            corpus = self.corpus
            shape += [
                corpus.total_docs,
                corpus.shared_df,
                corpus.total_tokens * (weighting == "bm25"),
            ]
            parts.append(self.entries.df[order].astype(np.float64))
        hasher = mmh3.mmh3_x64_128(json.dumps([rule, shape, terms.size], sort_keys=True).encode())
        for part in parts:
            hasher.update(part.tobytes())
        return hasher.digest().hex()

    def fit(self, docs: object = None, y: object = None) -> "Snapshot":
        """Learns nothing, so that a snapshot can stand in a pipeline that is being fitted."""
        return self

    def fit_transform(self, docs: Iterable[Document], y: object = None) -> "csr_matrix":
        return self.transform(docs)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {}

    def __sklearn_clone__(self) -> "Snapshot":
        return self

    def __repr__(self) -> str:
        return f"<{describing.summary(self)}>"

    def _repr_html_(self) -> str:
        return describing.html(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        self.analyzer.expect_storable()
        store.save(path, "snapshot", {"snapshot": self.to_section()})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Snapshot":
        stored = store.load(path, "snapshot")
        with sections.reading(f"snapshot in {path}", store.StateError):
            return cls.from_section(stored["snapshot"])

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot.from_section, (self.to_section(),)

    def to_section(self) -> dict[str, Any]:
        return self.entries.to_section() | {
            "analyzer": self.analyzer.to_section(),
            "settings": self.settings._asdict(),
            "census": self.corpus._asdict(),  # the name that format 1 gave it
            "is_compact": self.is_compact,
        }

    @classmethod
    def from_section(cls, section: Mapping[str, Any], like: Analyzer | None = None) -> "Snapshot":
        """An analyzer equal to `like` is replaced by it, so that the two share their caches."""
        with sections.reading("snapshot"):
            analyzer = Analyzer.from_section(section["analyzer"])
            snapshot = cls(
                like if like is not None and analyzer == like else analyzer,
                Settings(**section["settings"]).checked(),
                CorpusStats.from_section(section["census"]),
                TermList.from_section(section),
                is_compact=options.flag("is_compact", section["is_compact"]),
            )
            fits = snapshot.entries.columns.max(initial=NO_COLUMN) < snapshot.n_features
            # The fallback would search for ever if no column were free.
            fits &= len(snapshot) <= snapshot.settings.max_features
            sections.expect(fits, "the columns do not fit the width")
        return snapshot


def _expect_snapshot(other: object) -> None:
    if not isinstance(other, Snapshot):
        raise TypeError(
            f"expected a Snapshot, such as a vectorizer's `snapshot`, not a {type(other).__name__}"
        )
