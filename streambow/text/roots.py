"""Stems and lemmas, asked of their library once for each distinct word."""

import threading
from typing import NamedTuple

import numpy as np

from streambow.kernel.binding import Pinned
from streambow.text.alphabet import Alphabet
from streambow.text.languages import Rewriter
from streambow.text.strings import PADDING, Strings
from streambow.text.table import TermTable

# The cache starts afresh past either limit.
MAX_WORDS = 2**18
MAX_BYTES = 2**23


class Cache(NamedTuple):
    words: TermTable
    roots: Strings  # only ever appended to, since results point into it

    @classmethod
    def empty(cls) -> "Cache":
        return cls(TermTable.empty(), Strings.empty(0, 0))


class Roots:
    def __init__(self, rewrite: Rewriter, alphabet: Alphabet) -> None:
        self._rewrite, self._alphabet = rewrite, alphabet
        self.lock = threading.Lock()
        self._clear()

    def _clear(self) -> None:
        self._words, self._roots = Cache.empty()
        self._bytes = 0
        self._pinned: Pinned | None = None

    def pinned(self) -> Pinned:
        """The cache, for a kernel that reads it while the caller holds `lock`."""
        if self._pinned is None:
            self._pinned = Pinned(Cache(self._words, self._roots))
        return self._pinned

    def of(self, words: Strings) -> Strings:
        with self.lock:
            if self._words.size > MAX_WORDS or self._bytes + self._words.arena_size > MAX_BYTES:
                self._clear()
            table, roots, known = self._words, self._roots, self._words.size
            try:
                self._words, numbers = table.with_all(words)
                if self._words.size > known:
                    self._look_up(known)
            except BaseException:
                self._clear()  # else it would hold words that have no root
                raise
            if self._words is not table or self._roots is not roots:
                self._pinned = None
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
