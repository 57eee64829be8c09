"""What changed between two snapshots."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from streambow import options
from streambow.kernel.types import Array
from streambow.vocabulary.entries import Entries
from streambow.vocabulary.settings import Census

PRIOR_DOCS = 2.0  # of each term, spread over the two periods in proportion to their sizes
# Tens of thousands of terms are tested at once, so the usual two would let noise through.
STANDARD_ERRORS = 3.0


class Diff(NamedTuple):
    added: set[str]
    removed: set[str]
    moved: set[str]


class Trend(NamedTuple):
    term: str
    score: float  # the change in log-odds that is certain; negative for a fall
    before: float  # documents with the term up to the older snapshot
    since: float  # and after it


class Trends(NamedTuple):
    rising: list[Trend]
    falling: list[Trend]
    docs_before: float
    docs_since: float


def diff(newer: Mapping[str, int], older: Mapping[str, int]) -> Diff:
    moved = {term for term, column in newer.items() if older.get(term, column) != column}
    return Diff(newer.keys() - older.keys(), older.keys() - newer.keys(), moved)


def trending(new: Entries, now: Census, old: Entries, then: Census, n: int | None) -> Trends:
    """Rank by the end of the log-odds ratio's confidence interval that is nearest to no change.

    A very common word has a small ratio and a rare one a wide interval, so neither comes first.
    """
    limit = None if n is None else options.integer("n", n, 0)
    if then.n_docs > now.n_docs:
        raise ValueError(f"version {then.version} is newer than {now.version}: swap the two")
    faded = now.faded_since(then)
    docs_since = max(now.total_docs - faded * then.total_docs, 0.0)
    if not then.total_docs or not docs_since:
        return Trends([], [], then.total_docs, docs_since)

    terms, old_places = new.terms.searchable().with_all(old.terms.strings())
    # A term that one snapshot lacks had at most the count at its cut. Of the counts up to that,
    # take the one that shows the least change.
    steady = faded + docs_since / then.total_docs
    before, total = np.zeros((2, terms.size))
    total[: len(new.df)] = new.df
    before[: len(new.df)] = np.minimum(new.df / steady, then.cut_df)
    before[old_places] = old.df
    total[len(new.df) :] = np.minimum(before[len(new.df) :] * steady, now.cut_df)
    since = np.clip(total - faded * before, 0, docs_since)

    prior = PRIOR_DOCS / (then.total_docs + docs_since)
    odds_before, variance_before = _log_odds(before, then.total_docs, prior)
    odds_since, variance_since = _log_odds(since, docs_since, prior)
    change = odds_since - odds_before
    margin = STANDARD_ERRORS * np.sqrt(variance_before + variance_since)
    scores = np.sign(change) * np.maximum(abs(change) - margin, 0)

    def best(signed: Array) -> list[Trend]:
        places = np.flatnonzero(signed > 0)
        places = places[np.argsort(-signed[places], kind="stable")][:limit]
        numbers = (values[places].tolist() for values in (scores, before, since))
        return list(map(Trend, terms.strings(places).decode(), *numbers))

    return Trends(best(scores), best(-scores), then.total_docs, docs_since)


def _log_odds(hits: Array, docs: float, prior: float) -> tuple[Array, Array]:
    present, absent = hits + prior * docs, np.maximum(docs - hits, 0) + prior * docs
    return np.log(present / absent), 1 / present + 1 / absent
