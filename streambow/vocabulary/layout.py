"""What a snapshot needs to turn terms into rows."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streambow.kernel.binding import Pinned, bind
from streambow.kernel.types import Array
from streambow.text import table_kernels
from streambow.text.alphabet import Located, Tables
from streambow.text.documents import Document, as_text
from streambow.text.scanner import Scanner
from streambow.text.stops import Stops
from streambow.text.strings import Strings, Terms
from streambow.text.table import TermTable
from streambow.vocabulary import row_kernels, single_kernels
from streambow.vocabulary.columns import Owners
from streambow.vocabulary.matrix import Block, key_array
from streambow.vocabulary.weights import Weights

RowMaker = Callable[[Document, bool], dict[int, float]]
_WORKBENCH_BYTES = 2**16


class Layout(NamedTuple):
    table: TermTable
    owners: Owners
    weights: Weights

    def keys(self, strings: Strings, fallback: bool) -> Array:
        keys = key_array(strings.size)
        table_kernels.find(self.table, strings, strings.size, keys)
        self.owners.place(strings, fallback, keys)
        return keys

    def rows(self, terms: Terms, fallback: bool = True) -> Block:
        block = Block.from_keys(self.keys(terms.strings, fallback), terms.rows)
        if self.weights.change_counts:
            row_kernels.weigh(self.weights, self.owners, terms.rows, terms.n_docs, block)
        return block

    def row_maker(self, scanner: Scanner, can_fall_back: bool) -> RowMaker:
        """The fastest way from one document to its row."""

        def by_steps(doc: Document, fallback: bool) -> dict[int, float]:
            terms = scanner.scan(Located.all([as_text(doc)]))
            block = self.rows(terms, can_fall_back and bool(fallback))
            count = block.indptr[1]
            return dict(
                zip(block.indices[:count].tolist(), block.data[:count].tolist(), strict=True)
            )

        if scanner.alphabet.purpose != "word" or scanner.roots is not None:
            return by_steps
        stops = scanner.stops or Stops.of([])
        rule = _Rule(scanner.alphabet.tables, stops, *scanner.lengths, *scanner.ngram_range)
        shared = Pinned((rule, self))
        kernel = bind(single_kernels.transform_one, 0, 0, True, shared, _own.workbench)

        def in_one_call(doc: Document, fallback: bool) -> dict[int, float]:
            row: dict[int, float] = {}
            if kernel(
                id(doc), id(row), can_fall_back and fallback, shared.address, _own.workbench.address
            ):
                return row
            return by_steps(doc, fallback)

        return in_one_call


class _Rule(NamedTuple):
    alphabet: Tables
    stops: Stops
    shortest: int
    longest: int
    fewest_words: int
    most_words: int


class _Workbench(NamedTuple):
    places: Array
    reports: Array
    rows: Array
    words: Strings
    grams: Strings
    keys: Array
    spare: Array
    block: Block
    most_terms: int


class _PerThread(threading.local):
    @cached_property
    def workbench(self) -> Pinned:
        size = _WORKBENCH_BYTES  # a byte can make no more than one word
        return Pinned(
            _Workbench(
                np.empty(3, np.int64),
                np.empty(1, np.uint8),
                np.empty(2, np.int64),
                Strings.empty(size, size),
                Strings.empty(size, size),
                key_array(size),
                key_array(size),
                Block.empty(1, size),
                size,
            )
        )


_own = _PerThread()
