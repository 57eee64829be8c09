"""From a counter to the next snapshot: threshold, cut, and settle the columns."""

import math
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from streambow import sections
from streambow.counting.counter import OnlineCounter
from streambow.kernel.types import Array
from streambow.text.table import TermTable
from streambow.vocabulary.column_kernels import NO_COLUMN, claim
from streambow.vocabulary.columns import Owners
from streambow.vocabulary.entries import Entries
from streambow.vocabulary.freeze_kernels import select
from streambow.vocabulary.settings import Census, Settings
from streambow.vocabulary.snapshot import Snapshot


class Limits(NamedTuple):
    """The thresholds, in the counter's stored units."""

    min_df: float
    min_tf: float
    max_df: float

    @classmethod
    def of(cls, settings: Settings, counter: OnlineCounter) -> "Limits":
        def stored(threshold: float, total: float, direction: int) -> float:
            if isinstance(threshold, float):
                threshold *= total
            elif counter.half_life:  # a decayed count is never whole, so it is rounded
                threshold = math.nextafter(threshold + direction / 2, threshold)
            return threshold * counter.clock.unit

        docs, tokens = counter.totals
        never_blocks = isinstance(settings.max_df, float) and settings.max_df == 1
        return cls(
            stored(settings.min_df, docs, -1),
            stored(settings.min_tf, tokens, -1),
            math.inf if never_blocks else stored(settings.max_df, docs, 1),
        )


class Turnover(NamedTuple):
    added: int
    removed: int
    fallback_share: float | None  # of the words since the freeze before, if there were any


def warn_if_cramped(counter: OnlineCounter, settings: Settings) -> None:
    if counter.capacity < 2 * settings.max_features:
        warnings.warn(
            f"memory={counter.memory:,} bytes holds at most {counter.capacity:,} terms, too few to "
            f"choose max_features={settings.max_features:,} well: raise memory or lower "
            "max_features",
            stacklevel=4,
        )


def freeze_by_hand(
    counter: OnlineCounter, previous: Snapshot | None, given: Mapping[str, Any]
) -> Snapshot:
    if unknown := sorted(set(given) - set(Settings._fields)):
        raise TypeError(
            f"freeze takes {', '.join(Settings._fields)} and previous, not {unknown[0]}"
        )
    if previous is not None:
        if not isinstance(previous, Snapshot) or previous.is_compact:
            raise ValueError("previous must be a Snapshot, and not a compact one")
        if differing := counter.analyzer.differences(previous.analyzer):
            raise ValueError(f"previous has another analyzer: it differs in {', '.join(differing)}")
        given = {"n_features": previous.n_features, **given}
    settings = Settings(**given).checked()
    if previous is not None and previous.n_features != settings.n_features:
        raise ValueError(f"n_features must stay {previous.n_features}, as in previous")
    warn_if_cramped(counter, settings)
    with counter.lock:
        start = Snapshot.empty(counter.analyzer, settings) if previous is None else previous
        return freeze(counter, settings, start)[0]


def freeze(
    counter: OnlineCounter, settings: Settings, previous: Snapshot
) -> tuple[Snapshot, Turnover]:
    """The caller holds the counter's lock."""
    table, counts, unit = counter.tally.table, counter.tally.tracked, counter.clock.unit
    terms, ranks = np.empty(table.size, np.int64), np.empty(table.size)
    size = select(counts, Limits.of(settings, counter), settings.rank_by == "tf", terms, ranks)
    terms, ranks = _cut(table, terms[:size], ranks[:size], settings.max_features)

    veterans = table.find(previous.entries.terms.strings())  # -1 if evicted: the spare last place
    old_columns = np.full(table.size + 1, NO_COLUMN, np.int32)
    old_columns[veterans] = previous.entries.columns
    columns, blocked = old_columns.take(terms), ranks == np.inf
    columns[blocked] = NO_COLUMN
    entrants = np.flatnonzero((columns == NO_COLUMN) & ~blocked)
    strings = table.strings(terms[entrants])
    order = strings.sorted_order()
    order = order[np.argsort(-ranks[entrants[order]], kind="stable")]
    owners = Owners.of(columns, settings.n_features)
    claim(previous.owners, owners, entrants[order], strings.take(order))

    chosen = counts.take(terms)
    tf, df = chosen["tf"] / unit, chosen["df"] / unit
    n_named = len(terms) - int(np.count_nonzero(blocked))
    left_out = counts["df"].copy()
    left_out[terms] = 0
    census = Census(
        previous.version + 1,
        counter.n_docs,
        counter.n_tokens,
        counter.time,
        counter.clock.age,
        *counter.totals,
        tracked=table.size,
        cut_df=float(left_out.max(initial=0)) / unit,
        shared_df=float(left_out.sum()) / unit / (settings.n_features - n_named),
    )
    entries = Entries(table.listing(terms), columns, *map(sections.narrowest, (tf, df)))
    snapshot = Snapshot(counter.analyzer, settings, census, entries, owners=owners)

    faded = census.faded_since(previous.census)
    new_words = census.total_tokens - faded * previous.census.total_tokens
    tracked = veterans >= 0
    known_words = counts["tf"][veterans[tracked]].sum() / unit
    known_words -= faded * previous.entries.tf[tracked].sum(dtype=np.float64)
    learned = census.n_tokens > previous.census.n_tokens and new_words > 0
    fallback_share = min(max(1 - float(known_words) / new_words, 0.0), 1.0) if learned else None
    removed = len(previous) - (n_named - len(entrants))
    return snapshot, Turnover(len(entrants), removed, fallback_share)


def _cut(table: TermTable, terms: Array, ranks: Array, most: int) -> tuple[Array, Array]:
    """The blocked terms and the best `most` others, ties going to the term that sorts first."""
    most += int(np.count_nonzero(ranks == np.inf))
    if len(terms) <= most:
        return terms, ranks
    lowest = np.partition(ranks, -most)[-most]
    kept, tied = ranks > lowest, np.flatnonzero(ranks == lowest)
    order = table.strings(terms[tied]).sorted_order()
    kept[tied[order[: most - np.count_nonzero(kept)]]] = True
    places = np.flatnonzero(kept)
    return terms[places], ranks[places]
