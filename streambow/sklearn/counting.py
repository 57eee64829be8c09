"""`CountVectorizer` and `TfidfVectorizer`, through three of scikit-learn's private hooks."""

import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, repeat
from typing import Any

import numpy as np
from sklearn.feature_extraction import text

from streambow.kernel.types import Array
from streambow.sklearn import analysis
from streambow.text.alphabet import pack
from streambow.text.strings import Terms
from streambow.text.table import TermTable
from streambow.vocabulary.column_kernels import NO_COLUMN
from streambow.vocabulary.matrix import Block, MatrixBuilder

_MOST_REMEMBERED = 2**20  # distinct terms whose columns one `transform` keeps
_FEW_TERMS = 1000  # below this, Python sorts faster than numpy starts


def _columns(vocabulary: Mapping[Any, int], terms: list[Any]) -> Array:
    return np.fromiter(map(vocabulary.get, terms, repeat(NO_COLUMN)), np.int32, len(terms))


def _blocks_learning(chunks: Iterable[Terms], vocabulary: dict[Any, int]) -> Iterator[Block]:
    table = TermTable.empty()
    for terms in chunks:
        table, numbers = table.with_all(terms.strings)
        yield Block.from_columns(numbers, terms.rows)
    vocabulary.update(zip(table.strings().decode(), count()))


def _blocks_looking_up(chunks: Iterable[Terms], vocabulary: Mapping[Any, int]) -> Iterator[Block]:
    """The user may edit `vocabulary_` at any time, so each call asks it, once a distinct term."""
    table, columns = TermTable.empty(), np.empty(0, np.int32)
    for terms in chunks:
        if table.size > _MOST_REMEMBERED:
            table = TermTable.empty()
        known = table.size
        table, numbers = table.with_all(terms.strings)
        if len(columns) < table.size:
            columns = np.concatenate([columns, np.empty(table.capacity, np.int32)])
        new = table.strings(np.arange(known, table.size)).decode()
        columns[known : table.size] = _columns(vocabulary, new)
        yield Block.from_columns(columns.take(numbers), terms.rows)


def _blocks_of_tokens(
    chunks: Iterable[tuple[list[Any], Array]], vocabulary: dict[Any, int], fixed: bool
) -> Iterator[Block]:
    """A custom analyzer's tokens may be any hashable objects, so a dict numbers them."""
    numbers: dict[Any, int] = defaultdict(count().__next__)
    for tokens, rows in chunks:
        if fixed:
            columns = _columns(vocabulary, tokens)
        else:
            columns = np.fromiter(map(numbers.__getitem__, tokens), np.int32, len(tokens))
        yield Block.from_columns(columns, rows)
    vocabulary.update(numbers)


class CountVectorizer(text.CountVectorizer):
    __doc__ = text.CountVectorizer.__doc__

    def _count_vocab(self, raw_documents: Any, fixed_vocab: bool) -> tuple[dict[Any, int], Any]:
        vocabulary = self.vocabulary_ if fixed_vocab else {}
        analyze = self.build_analyzer()
        chunks = analysis.scan(self, raw_documents, analyze)
        if chunks is None:
            tokens = analysis.token_chunks(raw_documents, analyze)
            blocks = _blocks_of_tokens(tokens, vocabulary, fixed_vocab)
        else:
            blocks = (_blocks_looking_up if fixed_vocab else _blocks_learning)(chunks, vocabulary)
        dtype = self.dtype if self.dtype in analysis.FAST_DTYPES else np.intc
        builder = MatrixBuilder(operator.length_hint(raw_documents), dtype)
        for block in blocks:
            builder.append(block)
        if not vocabulary:
            raise ValueError("empty vocabulary; perhaps the documents only contain stop words")
        matrix = builder.finish(len(vocabulary), analysis.sparse_container())
        return vocabulary, matrix.astype(dtype if self.dtype is None else self.dtype, copy=False)

    def _sort_features(self, X: Any, vocabulary: dict[Any, int]) -> Any:
        if len(vocabulary) < _FEW_TERMS or set(map(type, vocabulary)) != {str}:
            X = super()._sort_features(X, vocabulary)
        else:
            terms = list(vocabulary)
            ranks, moves = np.empty((2, len(terms)), X.indices.dtype)
            ranks[pack(terms).sorted_order()] = np.arange(len(terms))
            moves[np.fromiter(vocabulary.values(), np.int64, len(terms))] = ranks
            vocabulary.update(zip(terms, ranks.tolist(), strict=True))
            X.indices = moves[X.indices]
        X.has_sorted_indices = False  # as scikit-learn leaves them, so that sums round alike
        return X

    def _limit_features(
        self, X: Any, vocabulary: Any, high: Any = None, low: Any = None, limit: Any = None
    ) -> Any:
        if limit is None and low is not None and low <= 1 and (high or 0) >= X.shape[0]:
            return X
        return super()._limit_features(X, vocabulary, high, low, limit)


class TfidfVectorizer(text.TfidfVectorizer, CountVectorizer):
    __doc__ = text.TfidfVectorizer.__doc__
