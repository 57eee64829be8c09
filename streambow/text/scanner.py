"""The steps from documents to terms, in order: normalize, split, drop, stem, form n-grams."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from streambow.text import documents, gram_kernels, word_kernels
from streambow.text.alphabet import Alphabet, Located, pack
from streambow.text.roots import Roots
from streambow.text.stops import Stops
from streambow.text.strings import Strings, Terms
from streambow.text.word_kernels import EDGES_A_TURN

NO_LIMIT = 2**62


def _split(folded: Strings) -> Terms:
    edges = np.empty(folded.bounds[-1] + 2 + EDGES_A_TURN, np.int64)
    rows = np.empty(folded.size + 1, np.int64)
    word_kernels.split(folded, folded.size, edges, rows)
    return _trimmed(Strings(folded.data, edges), rows)


def _trimmed(strings: Strings, rows: np.ndarray) -> Terms:
    return Terms(strings.between(0, rows.item(-1)), rows)


@dataclass(frozen=True, eq=False)
class Scanner:
    """Runs a rule, ours or scikit-learn's, over many documents at once."""

    alphabet: Alphabet
    tokenizer: Callable[[str], Iterable[str]] | None = None
    stops: Stops | None = None
    lengths: tuple[int, int] = (1, NO_LIMIT)
    roots: Roots | None = None
    ngram_range: tuple[int, int] = (1, 1)
    _latest: list[Any] = field(default_factory=lambda: [(None, [])], init=False)

    def chunks(self, docs: Iterable[documents.Document], position: int = 0) -> Iterator[Terms]:
        """The terms of all the documents before the first bad one, which raises."""
        for located in documents.chunks(docs, position):
            if self.tokenizer is None:
                yield self.scan(located)
                continue
            token_lists: list[list[str]] = []
            try:
                token_lists.extend(map(self.tokens_of, located.texts))
            except Exception as error:
                error.add_note(f"The tokenizer failed on document {position + len(token_lists)}.")
                if token_lists:
                    yield self.from_tokens(token_lists)
                raise
            yield self.from_tokens(token_lists)
            position += len(token_lists)

    def scan(self, located: Located) -> Terms:
        if self.tokenizer is not None:
            return self.from_tokens(list(map(self.tokens_of, located.texts)))
        folded = self.alphabet.fold(located)
        if self.alphabet.purpose in ("char", "char_wb"):
            return self._character_grams(folded)
        return self._from_words(*_split(folded))

    def tokens_of(self, text: str) -> list[str]:
        assert self.tokenizer is not None
        tokens = list(self.tokenizer(self.alphabet.fold_one(text)))
        "".join(tokens)  # the quickest test that all are strings
        return tokens

    def tokens_of_one(self, text: str) -> list[str]:
        """A lone document is often transformed and then learned, so the latest is remembered."""
        latest = self._latest[0]
        if latest[0] is not text:
            latest = text, self.tokens_of(text)
            if len(text) < documents.CHUNK_BYTES:
                self._latest[0] = latest
        return latest[1]

    def from_tokens(self, token_lists: list[list[str]]) -> Terms:
        rows = np.cumsum([0, *map(len, token_lists)])
        return self._from_words(pack(list(chain.from_iterable(token_lists))), rows)

    def _from_words(self, words: Strings, rows: np.ndarray) -> Terms:
        n_docs = len(rows) - 1
        if self.stops is not None:
            word_kernels.drop_stops(words, rows, n_docs, self.stops, self.stops.words.find(words))
        word_kernels.keep_lengths(words, rows, n_docs, *self.lengths)
        terms = _trimmed(words, rows)
        if self.roots is not None:
            terms = Terms(self.roots.of(terms.strings), rows)
        return terms if self.ngram_range == (1, 1) else self._word_grams(terms)

    def _most_grams(self, sizes: np.ndarray) -> int:
        """A bound on the n-grams of sequences of these sizes."""
        shortest, longest = self.ngram_range
        return int(sizes.sum()) * max(1, min(longest, int(sizes.max(initial=0))) - shortest + 1)

    def _word_grams(self, terms: Terms) -> Terms:
        words, rows = terms
        size = int(words.lengths.sum()) + words.size
        grams = Strings.empty(self._most_grams(rows[1:] - rows[:-1]), size)
        gram_kernels.word_grams(words, rows, terms.n_docs, *self.ngram_range, grams)
        return _trimmed(grams, rows)

    def _character_grams(self, folded: Strings) -> Terms:
        padded = self.alphabet.purpose == "char_wb"
        pieces, rows = _split(folded) if padded else (folded, np.arange(folded.size + 1))
        sizes = pieces.lengths + 2
        starts = np.empty(sizes.max(initial=0) + 1, np.int64)
        grams = Strings(folded.data, np.empty(2 * self._most_grams(sizes), np.int64))
        gram_kernels.character_grams(pieces, rows, *self.ngram_range, padded, starts, grams)
        return _trimmed(grams, rows)
