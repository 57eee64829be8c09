"""The public counter: term and document frequencies of a stream."""

import math
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from streambow import options, sections
from streambow.counting.clock import Clock
from streambow.counting.interrupts import Uninterrupted
from streambow.counting.tally import TERM_BYTES, Tally, top
from streambow.counting.tally_kernels import add_totals
from streambow.counting.times import Time, Times, as_seconds
from streambow.kernel.types import Array
from streambow.text.alphabet import pack
from streambow.text.analyzer import Analyzer, checked_analyzer
from streambow.text.documents import CHUNK_BYTES, Document, as_text
from streambow.text.strings import Terms

if TYPE_CHECKING:
    from streambow.vocabulary.snapshot import Snapshot


class TermCount(NamedTuple):
    """The true counts lie in `[tf, tf + tf_error]` and `[df, df + df_error]`."""

    tf: float
    df: float
    tf_error: float
    df_error: float


class OnlineCounter:
    """Counts how often each term occurs (`tf`) and in how many documents (`df`).

    >>> counter = OnlineCounter()
    >>> counter.update_many(["ant ant", "ant bee"])
    >>> counter["ant"]
    TermCount(tf=3, df=2, tf_error=0, df_error=0)
    """

    def __init__(
        self,
        analyzer: Analyzer | None = None,
        memory: int | str | None = "64MiB",
        half_life: int | timedelta | str | None = None,
    ) -> None:
        self.analyzer = checked_analyzer(analyzer)
        self.memory = options.memory(memory)
        self.half_life = options.period("half_life", half_life)
        self.lock = threading.RLock()
        self._tally = Tally(self.memory)
        self._clock = Clock(self.half_life)
        self._n_docs = self._n_tokens = 0
        self._totals = np.zeros(2)  # documents and tokens, weighted as the counts are
        # Single documents wait here until a batch is worth the call, or until anything is read.
        self._waiting: list[Any] = []  # a document, its time, a document, its time, ...
        self._most_waiting = min(CHUNK_BYTES, (self.memory or math.inf) / 64)
        self._waiting_room = self._most_waiting
        self._failure: str | None = None

    def update(self, doc: Document, time: Time = None) -> None:
        with self.lock:
            self.add(doc, time, math.inf)

    def add(self, doc: Document, time: Time, limit: float) -> bool:
        """`update` for a caller that holds the lock, unless `n_docs` would reach `limit`."""
        if self._n_docs + len(self._waiting) // 2 + 1 >= limit:
            return False
        if type(doc) is not str or len(doc) > CHUNK_BYTES:
            doc = as_text(doc)
        # A tokenizer may fail, and must do so now, so then it is the tokens that wait.
        item = doc if self.analyzer.tokenizer is None else self.analyzer.scanner.tokens_of_one(doc)
        self._waiting += item, None if time is None else as_seconds(time)
        self._waiting_room -= len(doc) + 96
        if self._waiting_room < 0:
            self._catch_up()
        return True

    def update_many(self, docs: Iterable[Document], times: Iterable[Time] | None = None) -> None:
        for terms, seconds in Times(times, docs).beside(self.analyzer.scanner.chunks(docs)):
            self.learn_terms(terms, seconds)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Ctrl-C waits for the change. After anything else that breaks it off, such as running
        out of memory, the counts are half updated and must never be read or saved."""
        with self.lock, Uninterrupted():
            try:
                yield
            except BaseException as error:
                self._failure = type(error).__name__
                raise

    def _catch_up(self) -> None:
        with self.lock:
            if self._failure:
                raise RuntimeError(
                    f"{self._failure} broke off an update, so these counts are no longer whole: "
                    "load the last saved state, or start afresh"
                )
            if not self._waiting:
                return
            with self._changing():
                docs, times = self._waiting[::2], np.array(self._waiting[1::2], np.float64)
                self._waiting, self._waiting_room = [], self._most_waiting
                if self.analyzer.tokenizer is None:
                    self.update_many(docs, times)
                else:
                    self.learn_terms(self.analyzer.scanner.from_tokens(docs), times)

    def learn_terms(self, terms: Terms, times: Array | None) -> Array | None:
        """Count documents that the analyzer has scanned. May give the terms' numbers in `tally`."""
        numbers = None
        with self._changing():
            for run in self.clock.advance(terms.n_docs, times):
                part = terms.between(run.start, run.stop)
                self._rescale(run.rescale)
                numbers = self._tally.learn(part, run.weights, self._n_docs)
                self._n_docs += part.n_docs
                self._n_tokens += part.strings.size
                add_totals(self._totals, part.rows, run.weights)
        return numbers if numbers is not None and len(numbers) == terms.strings.size else None

    def _rescale(self, factor: float) -> None:
        if factor != 1:
            self._tally.scale(factor)
            self._totals *= factor

    @property
    def tally(self) -> Tally:
        """The stored counts, in units of `clock.unit`. Hold `lock` while reading them."""
        self._catch_up()
        return self._tally

    @property
    def clock(self) -> Clock:
        self._catch_up()
        return self._clock

    @property
    def n_docs(self) -> int:
        with self.lock:
            return self._n_docs + len(self._waiting) // 2

    @property
    def n_tokens(self) -> int:
        self._catch_up()
        return self._n_tokens

    @property
    def totals(self) -> tuple[float, float]:
        """The numbers of documents and of tokens, decayed as the counts are."""
        with self.lock:
            unit = self.clock.unit
            return self._totals.item(0) / unit, self._totals.item(1) / unit

    @property
    def time(self) -> float | None:
        """The latest time seen, in epoch seconds."""
        return None if math.isnan(time := self.clock.time) else time

    @property
    def nbytes(self) -> int:
        return self.tally.nbytes

    @property
    def capacity(self) -> int:
        """The most terms that the memory holds; fewer if they are longer than 15 bytes."""
        return self._tally.budget // TERM_BYTES

    @property
    def max_error(self) -> float:
        """No `df_error` is higher, so every term that is truly commoner is tracked."""
        with self.lock:
            return self._reported([self.tally.floors.highest_df])[0]

    def _reported(self, stored: Any) -> list[Any]:
        values = np.asarray(stored, np.float64)
        return (values / self.clock.unit if self.half_life else values.astype(np.int64)).tolist()

    def __getitem__(self, term: str) -> TermCount:
        with self.lock:
            return TermCount(*self._reported(self.tally.look_up(pack([term]))))

    def __contains__(self, term: object) -> bool:
        with self.lock:
            return isinstance(term, str) and bool(self.tally.table.find(pack([term]))[0] >= 0)

    def __len__(self) -> int:
        return self.tally.table.size

    def __iter__(self) -> Iterator[str]:
        """The tracked terms, in the order first seen."""
        with self.lock:
            return iter(self.tally.table.strings().decode())

    def most_common(self, n: int | None = None, by: str = "tf") -> list[tuple[str, float]]:
        """Terms and the lower bounds of their counts; ties stay in the order first seen."""
        options.choice("by", by, ("tf", "df"))
        with self.lock:
            counts = self.tally.tracked[by]
            wanted = len(counts) if n is None else min(options.integer("n", n, 0), len(counts))
            best = np.flatnonzero(top(counts, wanted))
            best = best[np.argsort(-counts[best], kind="stable")]
            terms = self.tally.table.strings(best).decode()
            return list(zip(terms, self._reported(counts[best]), strict=True))

    def merge(self, other: "OnlineCounter", follows: bool = False) -> "OnlineCounter":
        """Add the other's counts to these, within this counter's memory. Returns this counter.

        Under decay by documents both streams end now, unless the other `follows` this one.
        """
        if not isinstance(other, OnlineCounter):
            raise TypeError(f"can merge only an OnlineCounter, not {type(other).__name__}")
        if differing := self.analyzer.differences(other.analyzer):
            raise ValueError(f"cannot merge: the analyzers differ in {', '.join(differing)}")
        if self.half_life != other.half_life:
            raise ValueError(f"cannot merge: half_life is {self.half_life} and {other.half_life}")
        if other is self:
            other = OnlineCounter.from_section(self.to_section())
        first, second = sorted((self, other), key=id)  # one order for all threads: no deadlock
        other._catch_up()
        with first.lock, second.lock, self._changing():
            rescale, scale = self.clock.merge(other.clock, other.n_docs if follows else 0)
            self._rescale(rescale)
            self._tally.merge(other.tally, scale)
            self._totals += other._totals * scale
            self._n_docs += other._n_docs
            self._n_tokens += other._n_tokens
        return self

    def freeze(self, *, previous: "Snapshot | None" = None, **settings: Any) -> "Snapshot":
        """A snapshot of the vocabulary, by `StreamVectorizer`'s options from `min_df` to `norm`.

        Terms that `previous` holds keep their columns, and its width is the default one.
        """
        from streambow.vocabulary.freezing import freeze_by_hand  # the one import that points back

        return freeze_by_hand(self, previous, settings)

    def __repr__(self) -> str:
        counts = f"errors up to {self.max_error:,.6g}" if self.max_error else "exact"
        return (
            f"<OnlineCounter: {len(self):,} terms from {self.n_docs:,} documents, "
            f"{self.nbytes / 2**20:,.1f} MiB, {counts}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return OnlineCounter.from_section, (self.to_section(),)

    def to_section(self) -> dict[str, Any]:
        with self.lock:
            return self.tally.to_section() | {
                "analyzer": self.analyzer.to_section(),
                "memory": self.memory,
                "half_life": options.stored_period(self.half_life),
                "clock": self._clock.to_section(),
                "n_docs": self._n_docs,
                "n_tokens": self._n_tokens,
                "totals": self._totals.copy(),
            }

    @classmethod
    def from_section(cls, section: Mapping[str, Any]) -> "OnlineCounter":
        with sections.reading("counter"):
            analyzer = Analyzer.from_section(section["analyzer"])
            counter = cls(analyzer, section["memory"], section["half_life"])
            counter._tally = Tally.from_section(section, counter.memory)
            counter._clock = Clock.from_section(section["clock"], counter.half_life)
            counter._n_docs = sections.count(section, "n_docs")
            counter._n_tokens = sections.count(section, "n_tokens")
            counter._totals = sections.array(section, "totals", np.float64, 2)
        return counter
