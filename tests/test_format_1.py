"""Files of format version 1, which every later release must open whole. Never write them anew.

`messages.jsonl` is the stream that they were made from, by:

    streambow ingest messages.jsonl --state state.bow --memory 4096 --half-life 2d \\
        --freeze-every 1d --n-features 64 --max-features 16 --max-df 0.2 --ngram-range 1,2 \\
        --stop-words the,a,to --weighting tfidf --norm l2
    streambow export --state state.bow --out snapshot.bow
"""

import json
import shutil
from pathlib import Path

import pytest

from streambow import Snapshot, StreamVectorizer
from tests.cli.helpers import query, run
from tests.engine.streams import cramped, rows_of

FOLDER = Path(__file__).parent / "fixtures" / "format-1"
TEXT = "The release is out, and a picnic follows the outage"


@pytest.fixture
def files(tmp_path):
    return Path(shutil.copytree(FOLDER, tmp_path / "files"))


def facts(snapshot):
    row = rows_of(snapshot.transform([TEXT]))[0]
    return {
        "version": snapshot.version,
        "fingerprint": snapshot.fingerprint,
        "vocabulary": dict(snapshot.vocabulary),
        "blocked": sorted(snapshot.blocked),
        "row": {str(column): round(value, 9) for column, value in row.items()},
    }


def state_facts(vec):
    counter = vec.counter
    return {
        "totals": [counter.n_docs, counter.n_tokens, counter.time, round(counter.max_error, 6)],
        "counts": {term: [round(n, 6) for n in counter[term]] for term in [*counter, "unseen"]},
        "snapshots": list(map(facts, vec.history)),
        "sizes": [stats.size for stats in vec.history.stats],
    }


def test_the_state_and_the_snapshot_open_whole(files):
    expected = json.loads((files / "expected.json").read_text())
    assert state_facts(StreamVectorizer.load(files / "state.bow")) == expected
    assert facts(Snapshot.load(files / "snapshot.bow")) == expected["snapshots"][-1]


@cramped
def test_ingest_goes_on_where_it_stopped(files):
    before = query("status", "--state", files / "state.bow")["n_docs"]
    with open(files / "messages.jsonl", "a") as source:
        source.write(json.dumps({"text": TEXT}) + "\n")
    run("ingest", files / "messages.jsonl", "--state", files / "state.bow")
    assert query("status", "--state", files / "state.bow")["n_docs"] == before + 1
