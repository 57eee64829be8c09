"""The main job from Python strings, warm, with default options, beside each peer."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd
import polars as pl
import pyarrow as pa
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


def streamed(docs: list[str], batch_size: int = 1000, **options: object) -> int:
    return sum(batch.matrix.nnz for batch in StreamVectorizer(**options).stream(docs, batch_size))


def in_batches(job: Callable[[list[str]], object], docs: list[str], size: int = 1000) -> None:
    for start in range(0, len(docs), size):
        job(docs[start : start + size])


def text_to_rows(name: str) -> Iterator[Row]:
    """Like for like: each side starts from the same strings and ends with their matrix."""
    docs = texts(name)
    check_agreement(docs)
    transform = partial(StreamVectorizer().fit(docs).transform, docs)
    yield race(
        "`transform` against the faster of scikit-learn's two",
        name,
        transform,
        partial(counting().fit(docs).transform, docs),
        partial(hashing().transform, docs),
        floor=10,
        goal=40,
    )
    yield race(
        "`fit_transform` against `CountVectorizer`",
        name,
        lambda: StreamVectorizer().fit_transform(docs),
        lambda: counting().fit_transform(docs),
        floor=8,
        goal=20,
    )
    for size in (1000, 32):
        yield race(
            f"`stream` in batches of {size:,} against `HashingVectorizer`",
            name,
            partial(streamed, docs, size),
            partial(in_batches, hashing().transform, docs, size),
            floor=8 if size == 1000 else 4,
            goal=40 if size == 1000 else 10,
        )
    yield race(
        "`fit_transform` with bigrams against `CountVectorizer`",
        name,
        lambda: StreamVectorizer(Analyzer(ngram_range=(1, 2))).fit_transform(docs),
        lambda: counting(ngram_range=(1, 2)).fit_transform(docs),
        floor=8,
        goal=15,
        rounds=2,
    )
    peer = partial(lenlp.CountVectorizer().fit(docs).transform, docs)
    yield race("`transform` against lenlp", name, transform, peer, floor=3, goal=5)
    yield race(
        "`transform_one` and `learn_one` against river",
        name,
        partial(ours_one_by_one, docs),
        partial(river_one_by_one, docs),
        floor=3,
        goal=10 if name == "news" else 5,
        rounds=2,
    )


def counting_alone(name: str) -> Iterator[Row]:
    docs = texts(name)
    yield race(
        "`partial_fit` against `CountVectorizer.fit`, which also builds a matrix",
        name,
        lambda: StreamVectorizer().partial_fit(docs),
        lambda: counting().fit(docs),
        floor=12,
        goal=20,
        rounds=2,
    )
    yield race(
        "`update_many` against polars",
        name,
        lambda: OnlineCounter().update_many(docs),
        lambda: polars_counts(docs),
        floor=3,
        goal=5,
    )


def columns(name: str) -> Iterator[Row]:
    docs = texts(name)
    transform = StreamVectorizer().fit(docs).transform
    for kind, column in (
        ("an Arrow", pa.array(docs)),
        ("a polars", pl.Series(docs)),
        ("a pandas", pd.Series(docs, dtype="string[pyarrow]")),
    ):
        assert (transform(column) != transform(docs)).nnz == 0
        jobs = partial(transform, column), partial(transform, docs)
        work = f"`transform` of {kind} column against a list"
        yield race(work, name, *jobs, floor=1, goal=1.3, rounds=45)  # on news they are 2% apart


def threads(name: str) -> Iterator[Row]:
    docs = texts(name)
    transform = StreamVectorizer().fit(docs).snapshot.transform
    assert (transform(docs, n_jobs=2) != transform(docs)).nnz == 0
    assert streamed(docs, n_jobs=2) == streamed(docs)
    for method, job, floor, goal in (
        ("transform", partial(transform, docs), 1.5, 1.8),
        ("partial_fit", lambda n_jobs: StreamVectorizer(n_jobs=n_jobs).partial_fit(docs), 1.2, 1.7),
        ("stream", partial(streamed, docs), 1.2, 1.7),
    ):
        jobs = partial(job, n_jobs=2), partial(job, n_jobs=1)
        work = f"`{method}`, two threads against one"
        yield race(work, name, *jobs, floor=floor, goal=goal, rounds=25)


def run() -> Iterator[Row]:
    for rows in (text_to_rows, counting_alone, columns, threads):
        for name in ("news", "chat"):
            yield from rows(name)
