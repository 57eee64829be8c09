"""What changed between two snapshots."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from streambow import options
from streambow.kernel.types import Array
from streambow.vocabulary.census import Census
from streambow.vocabulary.entries import Entries

# Each term is given this many documents in the shorter period, and the same share of the longer.
PRIOR_DOCS = 0.75
# Tens of thousands of terms are tested at once, so the usual 5% would let noise through.
DOUBT = 0.001
# In a long stream even the slightest drift of `the` is certain.
LEAST_FACTOR = 1.1


class Diff(NamedTuple):
    added: set[str]
    removed: set[str]
    moved: set[str]


class Trend(NamedTuple):
    term: str
    score: float  # its share of documents surely changed by 2 ** score or more; negative for a fall
    before: float  # documents with the term up to the older snapshot
    since: float  # and after it
    estimated: bool  # one snapshot lacks the term, so the counts understate the change


class Trends(NamedTuple):
    rising: list[Trend]
    falling: list[Trend]
    docs_before: float
    docs_since: float


def diff(newer: Mapping[str, int], older: Mapping[str, int]) -> Diff:
    moved = {term for term, column in newer.items() if older.get(term, column) != column}
    return Diff(newer.keys() - older.keys(), older.keys() - newer.keys(), moved)


def trending(new: Entries, now: Census, old: Entries, then: Census, n: int | None) -> Trends:
    """Rank by the end of the share ratio's credible interval that is nearest to no change.

    A very common word has a ratio near 1 and a rare one a wide interval, so neither comes first.
    """
    limit = None if n is None else options.integer("n", n, 0)
    if then.n_docs > now.n_docs:
        raise ValueError(f"version {then.version} is newer than {now.version}: swap the two")
    faded = now.faded_since(then)
    docs_since = max(now.total_docs - faded * then.total_docs, 0.0)
    if not then.total_docs or not docs_since or then.n_docs == now.n_docs:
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
    since = np.minimum(total - faded * before, docs_since)
    # A count that shrank faster than decay explains was evicted meanwhile, and tells nothing.
    known = since > -1e-3 * before
    since = since.clip(0)
    estimated = np.ones(terms.size, np.bool_)
    estimated[old_places[old_places < len(new.df)]] = False

    def best(sign: int, factors: Array) -> list[Trend]:
        places = np.flatnonzero((factors > LEAST_FACTOR) & known)
        places = places[np.argsort(-factors[places], kind="stable")][:limit]
        columns = (sign * np.log2(factors[places]), before[places], since[places])
        numbers = (values.tolist() for values in (*columns, estimated[places]))
        return list(map(Trend, terms.strings(places).decode(), *numbers))

    rising = best(1, _sure_factors(since, docs_since, before, then.total_docs))
    falling = best(-1, _sure_factors(before, then.total_docs, since, docs_since))
    return Trends(rising, falling, then.total_docs, docs_since)


def _sure_factors(hits: Array, docs: float, other_hits: Array, other_docs: float) -> Array:
    """How many times the other period's share each term's share surely is; 0 if it is no more.

    The part of a term's documents that falls in one period has a beta posterior. Unlike a normal
    approximation, its quantile holds for a term that one period never saw.
    """
    from scipy.special import betaincinv

    prior = PRIOR_DOCS / min(docs, other_docs)
    higher = hits / docs > LEAST_FACTOR * other_hits / other_docs
    # Most terms are rare and have the same few counts.
    pairs, places = np.unique(hits[higher] + 1j * other_hits[higher], return_inverse=True)
    part = betaincinv(pairs.real + prior * docs, pairs.imag + prior * other_docs, DOUBT)
    factors = np.zeros(len(hits))
    factors[higher] = (part / (1 - part) * other_docs / docs)[places]
    return factors
