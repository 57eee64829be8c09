import math
import pickle
import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer

from streambow import Analyzer, OnlineCounter, Snapshot, StreamVectorizer
from streambow.text.alphabet import pack
from tests.engine import oracle
from tests.engine.streams import cramped, rows_of, stream
from tests.engine.test_counter import counted


@cramped
@pytest.mark.parametrize("seed", range(40))
def test_snapshots_and_rows_match_the_oracle(seed):
    rng, previous = random.Random(seed), None
    counter = OnlineCounter(memory=rng.choice([3000, 20_000, None]))
    width = rng.choice([2, 7, 64, 1000, 2**18, 2**31 - 1])
    for step in range(4):
        counter.update_many(stream(seed * 4 + step, 100))
        most = rng.randint(1, min(width // 2, 150))
        thresholds = {
            "min_df": rng.choice([0, 1, 2, 0.02]),
            "max_df": rng.choice([1.0, 0.3, 25]),
            "min_tf": rng.choice([0, 3]),
            "rank_by": rng.choice(["df", "tf"]),
        }
        old = dict(previous.vocabulary) if previous else {}
        vocabulary, blocked = oracle.freeze(counter, old, width, most, **thresholds)
        snapshot = counter.freeze(
            previous=previous, n_features=width, max_features=most, **thresholds
        )
        assert (dict(snapshot.vocabulary), snapshot.blocked) == (vocabulary, blocked)
        docs = stream(-seed, 10, words=80)
        expected = [oracle.row(doc, vocabulary, blocked, width) for doc in docs]
        assert rows_of(snapshot.transform(docs)) == expected
        assert list(map(snapshot.transform_one, docs)) == expected
        named = [{c: n for c, n in row.items() if snapshot.term(c)} for row in expected]
        assert rows_of(snapshot.transform(docs, fallback=False)) == named
        assert [snapshot.column(term) for term in vocabulary] == list(vocabulary.values())
        assert all(snapshot.column(term) is None for term in blocked)
        if previous:
            change = vocabulary.keys() - old.keys(), old.keys() - vocabulary.keys(), set()
            assert snapshot.diff(previous) == change
        previous = pickle.loads(pickle.dumps(snapshot))
        assert previous.fingerprint == snapshot.fingerprint and previous.version == step + 1


def test_before_the_first_freeze_rows_are_hashed_in_canonical_form_at_every_length():
    rng = random.Random(0)
    lengths = [*range(140), 255, 256, 257, 1000, 4097, 70_001]
    docs = [
        " ".join("x" * rng.randrange(20) + str(rng.randrange(n)) for _ in range(n)) for n in lengths
    ]
    ours = StreamVectorizer().transform(docs)
    theirs = HashingVectorizer(
        analyzer=str.split, n_features=2**18, alternate_sign=False, norm=None
    )
    theirs = theirs.transform(docs)
    for name in ("indptr", "indices", "data"):
        assert np.array_equal(getattr(ours, name), getattr(theirs, name))
    assert list(map(StreamVectorizer().transform_one, docs)) == rows_of(ours)


@given(st.sets(st.text("a\0é𝐀", max_size=3).map(lambda end: "aaaaaa" * len(end) + end)))
def test_terms_sort_as_python_sorts_them(terms):
    terms = [f"{start}{term}" for start in range(100, 140) for term in terms]
    assert [terms[index] for index in pack(terms).sorted_order()] == sorted(terms)


def test_known_columns():
    assert StreamVectorizer(n_features=1000).transform_one("akqlrggi") == {648: 1}
    assert StreamVectorizer(n_features=8).transform_one("tea oat") == {4: 2}


@pytest.mark.parametrize("docs", [["plum fig", "kiwi date"], ["kiwi date", "plum fig"]])
def test_ties_go_to_the_term_that_sorts_first(docs):
    assert set(counted(docs).freeze(min_df=1, max_features=2).vocabulary) == {"date", "fig"}


def test_an_empty_snapshot_says_why():
    vec = StreamVectorizer(min_df=3, max_df=0.9).fit(["tea", "tea"])
    assert "none of the 1 terms reaches min_df=3" in repr(vec.snapshot)
    assert "over max_df=0.9" in repr(vec.partial_fit(["tea"]).freeze())
    assert vec.snapshot.compact().transform(["tea"]).shape == (1, 0)
    assert list(vec.partial_fit(["jam"]).freeze().vocabulary) == ["tea"]


def test_names_and_compact_tables():
    docs = ["pear fig fig", "apple pear kiwi", "fig"]
    snapshot = counted(docs).freeze(min_df=1, n_features=16, max_features=3, rank_by="tf")
    names = snapshot.get_feature_names_out()
    assert [snapshot.term(n) or f"#{n}" for n in range(16)] == list(names)
    compact = snapshot.compact()
    table = pd.DataFrame(compact.transform(docs).toarray(), columns=compact.get_feature_names_out())
    assert table.to_dict("list") == {"fig": [2, 0, 1], "pear": [1, 1, 0], "apple": [0, 1, 0]}
    assert list(table) == ["fig", "pear", "apple"]
    assert list(snapshot.compact("alphabetical").get_feature_names_out()) == sorted(table)
    assert compact.transform_one("kiwi") == {} and compact.column("kiwi") is None
    with pytest.raises(IndexError, match="column 16"):
        snapshot.term(16)
    with pytest.raises(TypeError):
        snapshot.vocabulary["fig"] = 0


@pytest.mark.parametrize("norm", [None, "l1", "l2"])
@pytest.mark.parametrize("weighting", ["tfidf", "log-tfidf"])
def test_tfidf_is_scikit_learns(weighting, norm):
    docs = [*stream(1), "w5 " * 300]
    snapshot = counted(docs).freeze(min_df=1, weighting=weighting, norm=norm)
    theirs = TfidfVectorizer(analyzer=str.split, norm=norm, sublinear_tf=weighting != "tfidf")
    ours = snapshot.compact("alphabetical").transform(docs)
    assert abs(ours - theirs.fit_transform(docs)).max() < 1e-12


def test_the_other_weights():
    docs = ["tea tea jam", "tea", "fig oat rye rye"]
    bm25 = math.log(1 + 1.5 / 2.5) * 2 * 2.2 / (2 + 1.2 * (0.25 + 0.75 * 3 / (8 / 3)))
    expected = {"binary": 1, "frequency": 2 / 3, "log": 1 + math.log(2), "bm25": bm25}
    for weighting, value in expected.items():
        snapshot = counted(docs).freeze(weighting=weighting)
        assert snapshot.transform_one(docs[0])[snapshot.column("tea")] == pytest.approx(value)
    shared = counted(docs).freeze(weighting="tfidf", n_features=9).transform_one("new")
    assert list(shared.values()) == [pytest.approx(math.log(4 / (1 + 4 / 8)) + 1)]
    for weighting, value in (("tfidf", 2), ("bm25", 2 * 2.2 / 3.2)):
        row = StreamVectorizer(weighting=weighting).transform_one("tea tea")
        assert list(row.values()) == [pytest.approx(value)]


def test_a_saved_snapshot_holds_no_other_word(tmp_path):
    docs = ["the tea secretword", "the tea", "the averyveryverylongsecret"]
    snapshot = counted(docs).freeze(max_df=0.9, weighting="tfidf")
    snapshot.save(tmp_path / "s.bow")
    assert b"secret" not in (tmp_path / "s.bow").read_bytes() + pickle.dumps(snapshot)
    loaded = Snapshot.load(tmp_path / "s.bow")
    assert (loaded.fingerprint, loaded.blocked) == (snapshot.fingerprint, {"the"})
    assert rows_of(loaded.transform(docs)) == rows_of(snapshot.transform(docs))


def test_the_fingerprint_follows_what_changes_rows():
    docs = stream(0)
    changes = [{}, {"min_df": 3}, {"norm": "l2"}, {"weighting": "tfidf"}, {"n_features": 2**17}]
    snapshots = [counted(docs).freeze(**change) for change in changes]
    snapshots += [counted(docs, analyzer=Analyzer(min_length=2)).freeze(), snapshots[0].compact()]
    snapshots.append(counted([*docs, ""]).freeze(weighting="tfidf"))
    assert max(Counter(snapshot.fingerprint for snapshot in snapshots).values()) == 1
    assert counted(docs[::-1]).freeze().fingerprint == snapshots[0].fingerprint


def test_the_notebook_view_escapes_terms():
    counter = counted(["<b>x</b>"] * 2, analyzer=Analyzer(tokenizer=r"\S+"))
    assert "<td>&lt;b&gt;x&lt;/b&gt;</td>" in counter.freeze()._repr_html_()


def test_previous_must_fit():
    counter = counted(["tea", "tea"])
    previous = counter.freeze(n_features=64)
    assert counter.freeze(previous=previous).n_features == 64
    with pytest.raises(ValueError, match="n_features must stay 64"):
        counter.freeze(previous=previous, n_features=128)
    with pytest.raises(ValueError, match="compact"):
        counter.freeze(previous=previous.compact())
    with pytest.raises(ValueError, match="another analyzer"):
        OnlineCounter(Analyzer(min_length=2)).freeze(previous=previous)
