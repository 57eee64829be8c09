"""The vocabulary between freezes. Each freeze changes it in place, at the cost of what changed."""

import weakref
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import mmh3
import numpy as np

from streambow.counting.tally import Tally
from streambow.kernel.types import Array
from streambow.rows.cache import ColumnCache
from streambow.rows.column_kernels import FORMER
from streambow.rows.layout import Layout
from streambow.rows.matrix import Block, key_array
from streambow.rows.owners import Owners
from streambow.text.strings import Strings, Terms
from streambow.text.table import TermTable
from streambow.vocabulary import freeze_kernels as kernels
from streambow.vocabulary.corpus import CorpusStats
from streambow.vocabulary.freeze_kernels import NO_SCORE
from streambow.vocabulary.log import Members, VocabularyLog
from streambow.vocabulary.selection import Selection, compete
from streambow.vocabulary.settings import Settings
from streambow.vocabulary.snapshot import Snapshot

if TYPE_CHECKING:
    from streambow.counting.counter import OnlineCounter

_numbers = partial(np.empty, dtype=np.int32)
_NO_MEMBERS: Array = _numbers(0)
_MANY_SHARING = 4
_ID_TERMS = 1024  # the first terms of a stream, whose spellings and counts make its id


class _Entrants(NamedTuple):
    terms: Array
    members: Array
    strings: Strings
    wanted: Array  # room for the key of the column that each was falling into
    losers: Array  # and for the members that a better entrant beats to theirs


class Turnover(NamedTuple):
    added: int
    removed: int
    fallback_share: float | None  # of the words since the freeze before, if there were any


class WorkingVocabulary:
    """Goes on from a snapshot, under settings and pinned terms that stay as they are. The caller
    holds the counter's lock."""

    # These exist from the first freeze on.
    _names: TermTable  # numbers the members
    _members: Members
    _owners: Owners
    _log: VocabularyLog
    _n_named: int
    _outside_df: float  # the sum over the tracked terms that are no members
    _cut_df: float  # and the highest among them

    def __init__(self, counter: "OnlineCounter", settings: Settings, snapshot: Snapshot) -> None:
        self.snapshot, self._counter, self._settings = snapshot, counter, settings
        self._in_log: weakref.WeakSet[Snapshot] = weakref.WeakSet()
        self._numbering: object = None  # the tally's, when the members' numbers were noted
        self._layout: Layout | None = None
        self._cached_numbering: object = None  # and when the column cache was made
        # Otherwise a term's fate can change while its counts do not, and all must be reviewed.
        self._has_fixed_thresholds = (
            not counter.half_life
            and type(settings.min_df) is type(settings.min_tf) is int
            and (type(settings.max_df), settings.max_df) == (float, 1)
        )

    def rows(self, terms: Terms, numbers: Array | None) -> Block:
        """The rows that the latest snapshot gives. `numbers` are those that counting has just
        found, which mostly spares the vocabulary looking each term up again."""
        layout = self._current_layout()
        if numbers is None or not (cache := self._cache_for(layout, numbers)):
            return layout.rows(terms)
        return cache.rows(terms, numbers, len(self._counter.tally.counts))

    def deferred_rows(self, terms: Terms, numbers: Array | None) -> Callable[[], Block]:
        """A function that gives those `rows` in any thread, also after later freezes."""
        layout = self._current_layout()
        if self._numbering is not None and layout.owners is self._owners:
            layout = self._layout = _lasting(layout)
            self._cached_numbering = None
        if numbers is None or not (cache := self._cache_for(layout, numbers)):
            return partial(layout.rows, terms)
        return cache.deferred_rows(terms, numbers, len(self._counter.tally.counts))

    def _current_layout(self) -> Layout:
        if self._layout is None:
            self._layout, self._n_asked, self._cached_numbering = self._new_layout(), 0, None
        return self._layout

    def _cache_for(self, layout: Layout, numbers: Array) -> ColumnCache | None:
        self._n_asked += len(numbers)
        if 2 * self._n_asked < len(self.snapshot):  # too few yet to pay for filling a cache
            return None
        tally = self._counter.tally
        if self._cached_numbering is not tally.numbering:
            if self._numbering is tally.numbering:
                members = self._members.terms[: self._names.size]
            else:
                members = tally.table.find(layout.table.strings())
            self._cache = ColumnCache(layout, members, len(tally.counts))
            self._cached_numbering = tally.numbering
        return self._cache

    def share_layout(self) -> None:
        """Spare the latest snapshot building its tables."""
        if self._numbering is not None:
            vars(self.snapshot).setdefault("layout", _lasting(self._new_layout()))

    def _new_layout(self) -> Layout:
        if self._numbering is None:
            return self.snapshot.layout
        weights = self.snapshot.weights_of(self._members.df[: self._names.size])
        return Layout(self._names, self._owners, weights)

    def freeze(self, version: int, closing: bool = False) -> Turnover:
        counter, before = self._counter, self.snapshot.corpus
        tally, age, totals = counter.tally, counter.clock.age, counter.totals
        n_docs, n_tokens = counter.n_docs, counter.n_tokens
        faded = 0.5 ** max(age - before.age, 0)
        touched, evicted = self._changes(tally, n_tokens)
        # If anything breaks off, the next freeze starts from the snapshot.
        self._numbering = self._layout = None
        if touched is None or counter.half_life:
            self._rule = Selection.of(self._settings, counter)
        added, removed, gained = self._update(tally, touched, evicted, faded / self._rule.scale)
        if n_docs and not counter.stream_id:
            counter.stream_id = _stream_id(tally, n_docs)
        scale = self._rule.scale
        shared_df = self._outside_df * scale / (self._settings.n_features - self._n_named)
        corpus = CorpusStats(
            *(version, n_docs, n_tokens, counter.time, age, *totals),
            *(len(counter), self._cut_df * scale, shared_df, counter.stream_id),
            *(closing, not tally.floors.in_use, counter.erased),
        )
        whole = not counter.half_life and n_tokens < 2**32
        entries = self._log.point(self._names, self._members, whole)
        self.snapshot = Snapshot(counter.analyzer, self._settings, corpus, entries, self._n_named)
        self._numbering, self._mark = tally.numbering, tally.mark()
        self._in_log.add(self.snapshot)
        new_words = corpus.total_tokens - faded * before.total_tokens
        if n_tokens <= before.n_tokens or new_words <= 0:
            return Turnover(added, removed, None)
        return Turnover(added, removed, min(max(1 - gained * scale / new_words, 0.0), 1.0))

    def _changes(self, tally: Tally, n_tokens: int) -> tuple[Array | None, Array]:
        """The terms to review, or None for all; and any members that are no longer tracked."""
        touched, evicted = None, _NO_MEMBERS
        if (
            self._numbering is not tally.numbering
            or self._names.size > 2 * len(self.snapshot) + 999
        ):
            evicted = self._start_from_snapshot(tally)
        elif self._has_fixed_thresholds and n_tokens < kernels.HIGHEST_NOTED_DF:
            touched = tally.touched_since(self._mark)
        if tally.table.size > len(self._members.of_term):
            of_term = _extended(self._members.of_term, tally.table.capacity, -1)
            self._members = self._members._replace(of_term=of_term)
        return touched, evicted

    def _start_from_snapshot(self, tally: Tally) -> Array:
        # Their own entries take less room than the old log and names, unless many share those.
        for snapshot in list(self._in_log) if len(self._in_log) < _MANY_SHARING else ():
            _ = snapshot.entries
        self._in_log.clear()
        entries = self.snapshot.entries
        strings = entries.terms.strings()
        self._names, _ = entries.terms.empty().with_all(strings)
        terms, of_term = tally.table.find(strings), np.full(tally.table.size + 1, -1, np.int32)
        of_term[terms] = np.arange(len(terms))
        of_term[-1] = -1  # the spare place took those that are no longer tracked
        tf, df = entries.tf.astype(np.float64), entries.df.astype(np.float64)
        scores = np.full(len(terms), NO_SCORE)
        self._members = Members(terms, entries.columns.copy(), tf, df, scores, of_term)
        self._owners = Owners.of(self._members.columns, self._settings.n_features)
        self._log, self._room, self._n_named = VocabularyLog(), 0, len(self.snapshot)
        return np.flatnonzero(terms < 0).astype(np.int32)

    def _update(
        self, tally: Tally, touched: Array | None, evicted: Array, old_unit: float
    ) -> tuple[int, int, float]:
        """Gives how many terms got a name and lost one, and the tf that the old members gained."""
        table, counts, rule = tally.table, tally.counts, self._rule
        terms = np.arange(table.size) if touched is None else touched
        changed, candidates = _numbers(len(terms) + 1), _numbers(len(terms) + 1)
        n_changed, n_candidates, gained = kernels.review(
            table, counts, rule, self._members, terms, old_unit, changed, candidates
        )
        entrants, ousted, most = candidates[:n_candidates], _NO_MEMBERS, self._settings.max_features
        if self._n_named + n_candidates > most:
            entrants, ousted = compete(tally, rule, self._members, self._names.size, entrants, most)
        changed = np.concatenate([changed[:n_changed], ousted, evicted])
        strings = table.strings(entrants.astype(np.int64))
        self._names, new_members = self._names.with_all(strings)
        self._make_room(len(entrants))
        members, room = self._members, (key_array(len(entrants)), key_array(len(entrants)))
        entering = _Entrants(entrants, new_members, strings, *room)
        added, removed, noted = kernels.settle_columns(
            table, counts, rule, members, self._owners, changed, entering
        )
        self._n_named += added - removed
        self._log.record(members, np.concatenate([changed, new_members]), touched is None)
        if touched is None:
            self._outside_df, _, self._cut_df = kernels.note_outsiders(
                counts, members.of_term, terms
            )
        else:
            if len(ousted):
                touched = np.concatenate([touched, members.terms[ousted]])
            self._note_outsiders(tally, touched, noted)
        return added, removed, gained

    def _make_room(self, n_entrants: int) -> None:
        """A term that comes back takes room too, as it leaves a used slot behind in `owners`."""
        self._room -= n_entrants
        if self._room < 0:
            self._room = self._names.size // 4 + 64
            *by_member, of_term = self._members
            fillers = zip(by_member, (-1, FORMER, 0, 0, NO_SCORE), strict=True)
            grown = (_extended(old, self._names.size + self._room, fill) for old, fill in fillers)
            self._members = Members(*grown, of_term)  # type: ignore[call-arg]
            self._owners = Owners.of(self._members.columns, self._settings.n_features)

    def _note_outsiders(self, tally: Tally, terms: Array, entrants_df: int) -> None:
        of_term = self._members.of_term
        total, noted, highest = kernels.note_outsiders(tally.counts, of_term, terms)
        self._outside_df += total - noted - entrants_df
        if highest < self._cut_df:  # the highest may be a term that has just entered
            highest = kernels.highest_outside(tally.tracked, of_term, self._cut_df)
        self._cut_df = highest


def _lasting(layout: Layout) -> Layout:
    """One that no freeze changes. The table of names only ever grows, so it need not be copied."""
    slots, columns, width = layout.owners
    return layout._replace(owners=Owners(slots.copy(), columns.copy(), width))


def _extended(values: Array, size: int, filler: Any) -> Array:
    longer = np.full(max(size, len(values)), filler, values.dtype)
    longer[: len(values)] = values
    return longer


def _stream_id(tally: Tally, n_docs: int) -> int:
    """It comes from the content, so that equal input gives equal states. It is never 0."""
    first = np.arange(min(tally.table.size, _ID_TERMS))
    parts = tally.table.strings(first).concatenated(), tally.counts["tf"][first], np.int64(n_docs)
    return mmh3.hash64(b"".join(part.tobytes() for part in parts), signed=False)[0] >> 12 | 1
