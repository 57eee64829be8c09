import itertools
import pickle
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from scipy.sparse import csr_array, vstack
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from streambow import Analyzer, StreamVectorizer
from streambow.threads import helpers_for
from streambow.vectorizer import history
from tests.engine import oracle
from tests.engine.streams import contents, cramped, cuts, rows_of, stream

ANALYZERS = [
    {},
    {"ngram_range": (1, 3), "min_length": 3, "strip_accents": True},
    {"stop_words": ["é1", "w2 é1"], "ngram_range": (2, 2), "lowercase": False},
    {"stem": "english", "stop_words": "english"},
    {"lemmatize": "english"},
    {"unit": "char_wb", "ngram_range": (2, 3)},
    {"unit": "char"},
    {"tokenizer": r"\d+|\D+"},
]
WEIGHTS = ["count", "binary", "frequency", "log", "tfidf", "log-tfidf", "bm25"]


def everything(vec):
    return contents(vec.counter), [s.fingerprint for s in vec.history], vec.history.stats


@cramped
@pytest.mark.parametrize("seed", range(32))
def test_batching_and_saving_never_show(seed, tmp_path):
    rng = random.Random(seed)
    docs = [f"{doc} The Baking went" for doc in stream(seed, 400)]
    times = [rng.choice([None, n + rng.uniform(-9, 9)]) for n in range(400)]
    times[0] = 0.0
    options = {
        "analyzer": Analyzer(**ANALYZERS[seed % len(ANALYZERS)]),
        "weighting": WEIGHTS[seed % len(WEIGHTS)],
        "norm": rng.choice([None, "l1", "l2"]),
        "memory": rng.choice([4000, "1MiB"]),
        "half_life": rng.choice([None, 50, "1m"]),
        "freeze_every": rng.choice(["auto", 37, "30s"]),
        "max_df": rng.choice([1.0, 0.5]),
        "n_features": 256,
        "keep_snapshots": 3,
    }
    single, expected = StreamVectorizer(**options), []
    for doc, time in zip(docs, times, strict=True):
        expected.append((single.snapshot.version, single.transform_one(doc)))
        single.learn_one(doc, time)
    vec, rows = StreamVectorizer(**options), []
    for part in cuts(rng, 400):
        position = 0
        for batch in vec.stream(iter(docs[part]), rng.choice([1, 7, 1000]), times[part]):
            assert batch.rows == slice(position, position := position + batch.matrix.shape[0])
            rows += [(batch.version, row) for row in rows_of(batch.matrix)]
        vec.save(tmp_path / "s.bow")
        vec = StreamVectorizer.load(tmp_path / "s.bow")
    whole = StreamVectorizer(**options).partial_fit(docs, times=times)
    assert rows == expected
    assert everything(vec) == everything(single) == everything(whole)
    assert everything(pickle.loads(pickle.dumps(vec))) == everything(vec)


def test_the_automatic_schedule_and_a_freeze_by_hand():
    vec = StreamVectorizer().partial_fit(["tea"] * 150)
    assert "next freeze at document 1,000" in repr(vec)
    vec.freeze()
    vec.partial_fit(["tea"] * 20_000)
    assert [s.n_docs for s in vec.history] == [0, 100, 150, 1000, 10_000, 20_000]
    assert vec.fit(["jam"] * 200).history.versions == [0, 1] and list(vec.counter) == ["jam"]


def test_transforming_changes_nothing_and_threads_agree():
    docs = stream(0, 30_000)
    vec = StreamVectorizer(Analyzer(stem="english"), weighting="tfidf").fit(docs[:500])
    before, expected = everything(vec), vec.transform(docs)
    assert (vec.set_params(n_jobs=3).transform(iter(docs)) != expected).nnz == 0
    assert vec.transform([]).shape == (0, 2**18)
    assert everything(vec) == before


def test_threads_may_learn_and_transform_together():
    docs, vec = stream(0, 4000), StreamVectorizer(freeze_every=100)
    fixed = StreamVectorizer().fit(docs).snapshot

    def work(part):
        vec.partial_fit(part[:500])
        for doc in part[500:]:
            vec.transform_one(doc), vec.learn_one(doc)
        return list(map(fixed.transform_one, part))

    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(work, [docs[n : n + 1000] for n in range(0, 4000, 1000)]))
    assert list(itertools.chain(*rows)) == rows_of(fixed.transform(docs))
    assert dict(vec.counter.most_common(by="df")) == oracle.counts(docs)[1]
    assert [stats.n_docs for stats in vec.history.stats] == list(range(100, 4001, 100))


def test_a_stream_reads_nothing_ahead_and_gives_the_rows_before_a_bad_document():
    vec, numbers = StreamVectorizer(), itertools.count()
    next(vec.stream(map(str, numbers), batch_size=30))
    assert next(numbers) == vec.counter.n_docs == 30
    batches = vec.stream(["a", "b", "c", 4, "e"], batch_size=2)
    assert [next(batches).rows, next(batches).rows] == [slice(0, 2), slice(2, 3)]
    with pytest.raises(TypeError, match="document 3"):
        next(batches)
    with pytest.raises(TypeError, match="document 1"):
        vec.fit(["z", 1])
    assert vec.counter.n_docs == 33


@pytest.mark.parametrize("freeze_every", ["auto", "100s"])
def test_a_stream_learns_nothing_beyond_the_batch_that_it_yields(freeze_every):
    vec = StreamVectorizer(freeze_every=freeze_every, keep_snapshots=2)
    for batch in vec.stream(stream(0, 1200), times=range(1200)):
        assert vec.counter.n_docs == batch.rows.stop
        assert vec.history.get(version=batch.version).version == batch.version


def test_fit_transform_of_something_that_iterates_once():
    class Once:
        rest = iter(["tea", "jam"])

        def __iter__(self):
            return self.rest

    assert StreamVectorizer().fit_transform(Once()).shape[0] == 2


class Subclass(StreamVectorizer):
    def __init__(self, colour="red"):
        super().__init__(min_df=1)
        self.colour = colour


def test_every_part_pickles():
    vec = Subclass("blue").fit(["tea"])
    parts = vec, vec.history, vec.snapshot.vocabulary
    copy, past, vocabulary = pickle.loads(pickle.dumps(parts))
    assert (type(copy), copy.colour, everything(copy)) == (Subclass, "blue", everything(vec))
    assert (past.stats, vocabulary) == (vec.history.stats, vec.snapshot.vocabulary)
    with pytest.raises(KeyError, match="no times"):
        past.get(time=5)


def test_explain():
    vec = StreamVectorizer(n_features=8, freeze_every=None).partial_fit(["oat tea jam", "tea"])
    assert vec.explain(4) == ["tea", "oat"]
    vec.freeze()
    assert vec.explain(4) == ["tea"] and "oat" in vec.explain(vec.snapshot.column("oat"))


@pytest.mark.parametrize("freeze_every", [10, "100s"])
def test_a_late_label_finds_its_messages_snapshot(freeze_every):
    vec = StreamVectorizer(freeze_every=freeze_every, keep_snapshots=4)
    vec_versions = [b.version for b in vec.stream(stream(0, 95), 1, range(0, 950, 10))]
    vec = pickle.loads(pickle.dumps(vec))
    assert vec.history.versions == [6, 7, 8, 9] and len(vec.history.stats) == 9
    first = vec_versions.index(6)
    assert first == (60 if freeze_every == 10 else 61)
    for number in range(first, 95):
        assert vec.history.get(n_docs=number).version == vec_versions[number]
        assert vec.history.get(time=10 * number).version == vec_versions[number]
    for gone in ({"version": 5}, {"n_docs": first - 1}, {"time": 10 * first - 10}):
        with pytest.raises(KeyError, match="no longer kept: versions 6 to 9"):
            vec.history.get(**gone)
    with pytest.raises(KeyError, match="the newest is 9"):
        vec.history.get(version=10)


def test_statistics_are_right_and_bounded(monkeypatch):
    vec = StreamVectorizer(freeze_every=2, max_features=1)
    vec.partial_fit(["tea", "tea", "tea jam", "jam fig", "jam", "jam"])
    seen = [(s.size, s.added, s.removed, s.fallback_share) for s in vec.history.stats]
    assert seen == [(1, 1, 0, 1), (1, 0, 0, 0.75), (1, 1, 1, 1)]
    monkeypatch.setattr(history, "MAX_STATS", 16)
    stats = vec.partial_fit(["tea"] * 200).history.stats
    assert len(stats) <= 16 and (stats[0].version, stats[-1].version) == (1, 103)


def test_scikit_learn_pipelines():
    docs, labels = ["tea and jam", "cash prize now", "more tea", "a cash prize"] * 5, [0, 1] * 10
    pipeline = make_pipeline(StreamVectorizer(n_features=64), MultinomialNB())
    grid = {"streamvectorizer__min_df": [1, 3], "streamvectorizer__analyzer__min_length": [1, 2]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(docs, labels)
    assert list(search.predict(["tea", "prize"])) == [0, 1]
    vec = search.best_estimator_[0]
    assert clone(vec).counter.n_docs == 0 and clone(vec).get_params() == vec.get_params()
    fitted = clone(make_pipeline(vec.snapshot, MultinomialNB())).fit(docs, labels)
    assert fitted[0] is vec.snapshot and list(fitted.predict(["prize"])) == [1]
    assert "tea" in fitted[:-1].get_feature_names_out() and repr(fitted)


def test_changing_options_never_drops_counts():
    vec = StreamVectorizer().partial_fit(["tea jam", "tea"])
    assert set(vec.set_params(min_df=1).freeze().vocabulary) == {"tea", "jam"}
    vec.max_features = 1
    assert set(vec.freeze().vocabulary) == {"tea"}
    with pytest.raises(ValueError, match="n_features changed"):
        vec.set_params(n_features=64).learn_one("fig")
    assert vec.counter.n_docs == 2 and vec.fit_transform(iter(["fig"])).shape == (1, 64)


@pytest.mark.parametrize(
    "bad",
    [
        {"analyzer": "word"},
        {"min_df": -1},
        {"max_df": 1.5},
        {"min_tf": "2"},
        {"rank_by": "idf"},
        {"n_features": 1},
        {"max_features": 2**17 + 1},
        {"freeze_every": 0},
        {"keep_snapshots": 0},
        {"n_jobs": 0},
        {"weighting": "tf-idf"},
        {"norm": "max"},
    ],
)
def test_bad_options_are_named(bad):
    for make in (StreamVectorizer, StreamVectorizer().set_params):
        with pytest.raises(ValueError, match=f"`{next(iter(bad))}` must be"):
            make(**bad)


def test_a_cap_too_small_for_the_vocabulary_warns():
    with pytest.warns(UserWarning, match="too few"):
        StreamVectorizer(memory="1MiB")


def test_a_callable_cannot_be_saved(tmp_path):
    vec = StreamVectorizer(Analyzer(tokenizer=str.split)).fit(["a+b", "a+b"])
    for thing in (vec, vec.snapshot):
        with pytest.raises(ValueError, match="callable cannot be saved"):
            thing.save(tmp_path / "s.bow")
    assert not list(tmp_path.iterdir()) and "a+b" in pickle.loads(pickle.dumps(vec)).snapshot


def test_closing_snapshots_never_push_out_scheduled_ones():
    week = 7 * 86_400
    vec = StreamVectorizer(freeze_every="7d", keep_snapshots=4)
    vec.partial_fit(["tea jam"] * 6, times=range(0, 6 * week, week))
    weekly = vec.history.versions
    for run in range(20):
        vec.learn_one("fig", 5 * week + run)
        assert vec.freeze(closing=True) is vec.freeze(closing=True)
        vec = pickle.loads(pickle.dumps(vec))
    assert vec.history.versions == [*weekly, 25]
    assert vec.history.baseline().version == 5
    with pytest.raises(KeyError, match="no longer kept: versions 2 to 5, 25"):
        vec.history.get(n_docs=10)
    vec.learn_one("oat", 6 * week)
    assert vec.history.versions == [3, 4, 5, 25, 26] and vec.history.baseline().version == 5


@pytest.mark.parametrize("times", [None, [None, None]])
def test_a_schedule_in_time_needs_a_time(times):
    vec = StreamVectorizer(freeze_every="1h")
    for learn in (vec.partial_fit, lambda docs, times: list(vec.stream(docs, times=times))):
        with pytest.raises(ValueError, match="times"):
            learn(["tea", "jam"], times=times)
    with pytest.raises(ValueError, match="time"):
        vec.learn_one("tea")
    assert vec.counter.n_docs == 0
    assert vec.partial_fit(["tea", "jam"], times=[None, 5]).partial_fit(["fig"]).counter.n_docs == 3


def test_options_are_compared_by_meaning():
    vec = StreamVectorizer(Analyzer(stem="en"), freeze_every="1d", max_df=1.0)
    assert vec.differing(freeze_every="24h", memory=2**26, stem="english", max_features=2**15) == []
    assert vec.differing(max_df=1, stem=None, min_df=2) == ["max_df", "stem"]


@cramped
@pytest.mark.parametrize("memory", [20_000, "2MiB", None])
@pytest.mark.parametrize("half_life", [None, 40])
def test_helper_threads_never_show(memory, half_life):
    docs, times = stream(3, 6000, words=30), range(0, 600_000, 100)
    results = []
    for n_jobs in (1, 3):
        options = {"memory": memory, "half_life": half_life, "n_jobs": n_jobs, "n_features": 2**10}
        streamed, fitted = (StreamVectorizer(Analyzer(), freeze_every=700, **options) for _ in "ab")
        for vec in (streamed, fitted):  # small chunks, so that helpers get well ahead
            vec.analyzer.scanner.chunk_bytes = 2**13
        matrix = vstack([batch.matrix for batch in streamed.stream(docs, 90, times)])
        arrays = [getattr(matrix, name).tobytes() for name in ("data", "indices", "indptr")]
        fitted.partial_fit(docs, times=times)
        results.append((arrays, everything(streamed), everything(fitted), fitted.timeline.top()))
    assert results[0] == results[1]


def test_a_stream_gives_the_container_asked_for():
    (later,), (array,) = (
        StreamVectorizer(n_features=8).stream(["tea tea", ""], container=container)
        for container in ("deferred", "csr_array")
    )
    plain = later.matrix()
    assert isinstance(array.matrix, csr_array) and array.matrix[0, 4] == 2
    assert (csr_array(plain[:3], plain.shape) != array.matrix).nnz == 0


@pytest.mark.parametrize("weighting", ["count", "log", "tfidf", "bm25"])
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_deferred_rows_are_those_of_their_own_snapshot(weighting, n_jobs):
    docs = [*stream(0, 1500), "tea jam " * 300_000, *stream(1, 500)]
    options = {"weighting": weighting, "norm": "l2", "freeze_every": 300, "memory": 30_000}
    options["n_jobs"] = n_jobs
    deferred, eager = (
        list(StreamVectorizer(max_features=99, **options).stream(docs, 200, container=container))
        for container in ("deferred", "csr_array")
    )
    for later, batch in zip(deferred, eager, strict=True):
        plain = later.matrix()
        assert isinstance(batch.matrix, csr_array) and batch.matrix.nnz
        assert (csr_array(plain[:3], plain.shape) != batch.matrix).nnz == 0


@pytest.mark.parametrize("weighting", ["count", "tfidf"])
@pytest.mark.parametrize("memory", [30_000, None])
def test_rows_that_wait_for_a_busy_helper_outlast_freezes_and_evictions(weighting, memory):
    docs, release = stream(2, 3000), threading.Event()
    options = {"weighting": weighting, "freeze_every": 300, "memory": memory, "max_features": 99}
    options["n_features"] = 256
    with helpers_for(2) as helpers:
        helpers.start(release.wait)
        try:
            vec = StreamVectorizer(n_jobs=2, **options)
            deferred = list(vec.stream(docs, 100, container="deferred"))
        finally:
            release.set()
    assert bool(vec.counter.max_error) == bool(memory)
    for later, batch in zip(deferred, StreamVectorizer(**options).stream(docs, 100), strict=True):
        plain = later.matrix()
        assert (csr_array(plain[:3], plain.shape) != batch.matrix).nnz == 0
