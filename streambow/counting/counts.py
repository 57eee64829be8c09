"""All that a counter holds, and the changes to it. `Intake` adds the queue and the lock."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

import numpy as np

from streambow import options, sections
from streambow.counting import erasing, saved_tally
from streambow.counting.changes import Mark
from streambow.counting.clock import Clock
from streambow.counting.tally import Tally
from streambow.counting.tally_kernels import add_totals
from streambow.kernel.types import Array
from streambow.text.alphabet import pack
from streambow.text.analyzer import Analyzer
from streambow.text.strings import Terms

_NEW_IN_FORMAT_2: dict[str, Any] = {"stream_id": 0, "erased": False, "redacted": 0.0}


class Counts:
    """It is a `store.Incremental`, so a commit writes only the entries that changed."""

    def __init__(
        self, analyzer: Analyzer, memory: int | None, half_life: int | timedelta | None
    ) -> None:
        self.analyzer, self.memory = analyzer, memory
        self.tally, self.clock = Tally(memory), Clock(half_life)
        self.n_docs = self.n_tokens = 0
        self.totals = np.zeros(2)  # documents and tokens, weighted as the counts are
        self.stream_id = 0
        self.erased = False  # whether any count was ever taken back
        self.generation = object()
        # Occurrences of redacted terms, which documents that are forgotten later may still have.
        self.redacted = 0.0

    def learn(
        self, terms: Terms, times: Array | None, first_uses: Array | None = None
    ) -> Array | None:
        """May give the terms' numbers in the tally, and has then filled in `first_uses`."""
        runs, numbers = self.clock.advance(terms.n_docs, times), None
        for start, stop, rescale, weights in runs:
            self.rescale(rescale)
            numbers, rows = self.tally.learn(terms.between(start, stop), weights, first_uses)
            self.n_docs += stop - start
            self.n_tokens += rows.item(-1)
            add_totals(self.totals, rows, weights)
        return numbers if len(runs) == 1 else None

    def rescale(self, factor: float) -> None:
        if factor != 1:
            self.tally.scale(factor)
            self.totals *= factor
            self.redacted *= factor

    def wait_until(self, time: float) -> None:
        self.rescale(self.clock.wait_until(time))

    def merge(self, other: "Counts", follows: bool) -> None:
        rescale, scale = self.clock.merge(other.clock, other.n_docs if follows else 0)
        self.rescale(rescale)
        self.tally.add(other.tally, scale)
        self.tally.fit()
        self.totals += other.totals * scale
        self.redacted += other.redacted * scale
        self.n_docs += other.n_docs
        self.n_tokens += other.n_tokens

    @property
    def pinned(self) -> tuple[str, ...]:
        pinned = self.tally.pinned
        return tuple(self.tally.table.strings(pinned).decode()) if len(pinned) else ()

    def configured(self, memory: int | None, pinned: list[str]) -> Tally:
        """A tally with the same counts under other options. This one is left as it is."""
        tally, terms = Tally(memory), pack(pinned)
        tally.check_pinned(terms)
        tally.add(self.tally)
        tally.pin(terms)
        tally.fit()
        return tally

    def to_forget(self, chunks: Iterable[tuple[Terms, Array | None]]) -> "Counts":
        """The exact counts of some documents, as they now stand in these counts."""
        part = Counts(self.analyzer, None, None)
        for terms, times in chunks:
            weights = self._weights(terms.n_docs, times)
            rows = part.tally.learn(terms, weights)[1]
            part.n_docs += terms.n_docs
            part.n_tokens += rows.item(-1)
            add_totals(part.totals, rows, weights)
        return part

    def _weights(self, n_docs: int, times: Array | None) -> Array:
        if self.clock.half_life is None:
            return np.ones(n_docs)
        if isinstance(self.clock.half_life, int):
            raise ValueError(
                "cannot forget documents under a `half_life` in documents, as nothing records how "
                "far each has faded: redact their terms instead"
            )
        if times is None or not (times <= self.clock.time).all():
            raise ValueError(
                "under a `half_life` in time, forgetting needs the time at which each document was "
                "counted: pass `times`, or redact the terms of those that had none"
            )
        return self.clock.weights_at(times)

    def subtraction(self, part: "Counts") -> erasing.Subtraction:
        """Refuses documents that cannot have been learned. It changes nothing yet."""
        unit = self.clock.unit if self.clock.half_life else None
        subtraction = erasing.Subtraction(self.tally, part.tally, unit)
        documents_left = (self.totals[0] - part.totals[0]) + 1e-9 * (self.totals[0] + (unit or 0))
        possible = subtraction.is_possible and subtraction.highest_df() <= documents_left
        if self.redacted:  # their terms may be missing, or have been counted afresh since
            possible = subtraction.shortfall <= self.redacted * (1 + 1e-9)
        if not possible or part.n_docs > self.n_docs or part.n_tokens > self.n_tokens:
            raise ValueError(
                "not all of these documents can have been learned"
                f"{' at those times' * bool(unit)}, or some were forgotten before: the counts do "
                "not hold them. Nothing was forgotten"
            )
        return subtraction

    def subtract(self, part: "Counts", subtraction: erasing.Subtraction) -> erasing.Erasure:
        self.erased = True
        self.n_docs -= part.n_docs
        self.n_tokens -= part.n_tokens
        self.totals = np.fmax(self.totals - part.totals, 0) * [self.n_docs > 0, self.n_tokens > 0]
        self.redacted = max(self.redacted - subtraction.shortfall, 0.0)
        erasure = subtraction.apply()
        if erasure.terms.size:
            self.generation = object()
        return erasure

    def redact(self, terms: Iterable[str]) -> erasing.Erasure:
        erasure, occurrences = erasing.redact(self.tally, terms)
        self.erased, self.generation = True, object()
        self.redacted += occurrences
        return erasure

    def _figures(self) -> dict[str, Any]:
        return {
            "clock": self.clock.to_section(),
            "n_docs": self.n_docs,
            "n_tokens": self.n_tokens,
            "stream_id": self.stream_id,
            "erased": self.erased,
            "redacted": self.redacted,
        }

    def mark(self) -> tuple[Mark, dict[str, Any]]:
        return self.tally.mark(), self._figures()

    def changes_since(self, mark: tuple[Mark, dict[str, Any]]) -> dict[str, Any] | None:
        if (delta := saved_tally.delta(self.tally, mark[0])) is None:
            return None
        if not len(delta["gaps"]) and self._figures() == mark[1]:
            return {}
        return delta | self._figures() | {"totals": self.totals.copy()}

    def to_section(self) -> dict[str, Any]:
        return (
            saved_tally.whole(self.tally)
            | self._figures()
            | {
                "totals": self.totals.copy(),
                "analyzer": self.analyzer.to_section(),
                "memory": self.memory,
                "half_life": options.stored_period(self.clock.half_life),
            }
        )

    @classmethod
    def from_section(cls, section: Mapping[str, Any]) -> "Counts":
        memory = options.memory(section["memory"])
        half_life = options.period("half_life", section["half_life"])
        counts = cls(Analyzer.from_section(section["analyzer"]), memory, half_life)
        counts.tally = saved_tally.read(section, memory)
        latest = _NEW_IN_FORMAT_2 | dict([section, *section.get("deltas", ())][-1])
        counts.erased = options.flag("erased", latest["erased"])
        counts.clock = Clock.from_section(latest["clock"], half_life)
        counts.n_docs = sections.count(latest, "n_docs")
        counts.n_tokens = sections.count(latest, "n_tokens")
        counts.totals = sections.array(latest, "totals", np.float64, 2)
        counts.redacted = sections.number(latest, "redacted", highest=1e60)
        counts.stream_id = latest["stream_id"]
        sections.expect(isinstance(counts.stream_id, int), "stream_id is no integer")
        return counts
