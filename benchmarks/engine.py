"""The main job from Python strings, warm, with default options, beside each peer."""

from collections.abc import Iterator
from functools import partial

import polars as pl
from lenlp import sparse as lenlp
from river.feature_extraction import TFIDF, BagOfWords
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer

from benchmarks.harness import Row, race, texts
from streambow import Analyzer, OnlineCounter, StreamVectorizer

WORD = r"\w+"  # our rule, on ASCII
counting = partial(CountVectorizer, token_pattern=WORD)
hashing = partial(
    HashingVectorizer, token_pattern=WORD, n_features=2**18, alternate_sign=False, norm=None
)


def polars_counts(docs: list[str]) -> pl.DataFrame:
    return pl.Series("term", docs).str.to_lowercase().str.extract_all(WORD).explode().value_counts()


def check_agreement(docs: list[str]) -> None:
    docs = [doc for doc in docs if doc.isascii()]
    analyzer = Analyzer(max_length=None)
    vec, peer = (
        StreamVectorizer(analyzer, min_df=1, n_features=2**21),
        counting(),
    )
    assert (StreamVectorizer(analyzer).transform(docs) != hashing().transform(docs)).nnz == 0
    ours = vec.fit(docs).snapshot.compact("alphabetical")
    assert (ours.transform(docs) != peer.fit_transform(docs)).nnz == 0
    assert dict(ours.vocabulary) == peer.vocabulary_
    assert dict(vec.counter.most_common()) == dict(polars_counts(docs).drop_nulls().rows())
    bag = BagOfWords(tokenizer_pattern=WORD, strip_accents=False)
    for doc in docs[:500]:
        named = {ours.term(column): count for column, count in ours.transform_one(doc).items()}
        assert named == bag.transform_one(doc)


def ours_one_by_one(docs: list[str], **options: object) -> None:
    vec = StreamVectorizer(**options)
    for doc in docs:
        vec.transform_one(doc)
        vec.learn_one(doc)
    len(vec.counter)  # documents that still wait to be counted are part of the work


def river_one_by_one(docs: list[str], **options: object) -> None:
    options = {"tokenizer_pattern": WORD, "strip_accents": False} | options
    bag, tfidf = BagOfWords(**options), TFIDF(**options)
    for doc in docs:
        bag.transform_one(doc)
        tfidf.learn_one(doc)


def rows_for(name: str) -> Iterator[Row]:
    docs = texts(name)
    check_agreement(docs)
    yield race(
        "`partial_fit` against `CountVectorizer.fit`",
        name,
        lambda: StreamVectorizer().partial_fit(docs),
        lambda: counting().fit(docs),
        floor=12,
        goal=20,
    )
    yield race(
        "`update_many` against polars",
        name,
        lambda: OnlineCounter().update_many(docs),
        lambda: polars_counts(docs),
        floor=3,
        goal=5,
    )
    vec = StreamVectorizer().fit(docs)
    transform = partial(vec.transform, docs)
    yield race(
        "`transform` against the faster of scikit-learn's two",
        name,
        transform,
        partial(counting().fit(docs).transform, docs),
        partial(hashing().transform, docs),
        floor=10,
        goal=20,
    )
    peer = partial(lenlp.CountVectorizer().fit(docs).transform, docs)
    yield race("`transform` against lenlp", name, transform, peer, floor=3, goal=5)
    yield race(
        "`fit_transform` with bigrams against `CountVectorizer`",
        name,
        lambda: StreamVectorizer(Analyzer(ngram_range=(1, 2))).fit_transform(docs),
        lambda: counting(ngram_range=(1, 2)).fit_transform(docs),
        floor=8,
        goal=15,
        rounds=2,
    )
    yield race(
        "`transform_one` and `learn_one` against river",
        name,
        partial(ours_one_by_one, docs),
        partial(river_one_by_one, docs),
        floor=3,
        goal=10 if name == "news" else 5,
    )
    threads = partial(vec.snapshot.transform, docs, n_jobs=2)
    assert (threads() != transform()).nnz == 0
    yield race(
        "`transform`, two threads against one",
        name,
        threads,
        transform,
        floor=1.5,
        goal=1.8,
        rounds=15,
    )


def run() -> Iterator[Row]:
    for name in ("news", "chat"):
        yield from rows_for(name)
