"""Stems and lemmas, asked of their library once for each distinct word."""

import threading

import numpy as np

from streambow.text.alphabet import Alphabet
from streambow.text.languages import Rewriter
from streambow.text.strings import PADDING, Strings
from streambow.text.table import TermTable

# The cache starts afresh past either limit.
MAX_WORDS = 2**18
MAX_BYTES = 2**23


class Roots:
    def __init__(self, rewrite: Rewriter, alphabet: Alphabet) -> None:
        self._rewrite, self._alphabet = rewrite, alphabet
        self._lock = threading.Lock()
        self._clear()

    def _clear(self) -> None:
        self._words = TermTable.empty()
        self._roots = Strings.empty(0, 0)  # only ever appended to, since results point into it
        self._bytes = 0

    def of(self, words: Strings) -> Strings:
        with self._lock:
            if self._words.size > MAX_WORDS or self._bytes + self._words.arena_size > MAX_BYTES:
                self._clear()
            known = self._words.size
            try:
                self._words, numbers = self._words.with_all(words)
                if self._words.size > known:
                    self._look_up(known)
            except BaseException:
                self._clear()  # else it would hold words that have no root
                raise
            return self._roots.take(numbers)

    def _look_up(self, known: int) -> None:
        size = self._words.size
        words = self._words.strings(np.arange(known, size)).decode()
        roots = self._rewrite(words)
        if not all(roots):
            roots = [root or word for root, word in zip(roots, words, strict=True)]
        new = self._alphabet.fold_all(roots)
        start, end = self._bytes, self._bytes + int(new.bounds[-1])
        if size > self._roots.size or end + PADDING > len(self._roots.data):
            old, self._roots = self._roots, Strings.empty(2 * size, 2 * end)
            self._roots.data[:start] = old.data[:start]
            self._roots.bounds[: 2 * known] = old.bounds[: 2 * known]
        self._roots.data[start:end] = new.data[: end - start]
        self._roots.bounds[2 * known : 2 * size] = new.bounds + start
        self._bytes = end
