import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import streambow
from tests.cli.helpers import run
from tests.servers.conftest import name, redis  # noqa: F401

EXAMPLES = Path(__file__).parents[1] / "examples"
MAIL = EXAMPLES / "data" / "mail"


def run_example(example, folder, *arguments):
    command = [sys.executable, EXAMPLES / f"{example}.py", *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def plain_run(tmp_path_factory):
    """An example's output and folder, from one run with no arguments in an empty folder."""
    runs = {}

    def once(example):
        if example not in runs:
            folder = tmp_path_factory.mktemp(example)
            runs[example] = run_example(example, folder), folder
        return runs[example]

    return once


def percentage(output):
    return float(re.search(r"([\d.]+)%", output)[1])


@pytest.mark.parametrize("example", sorted(path.stem for path in EXAMPLES.glob("*.py")))
def test_it_runs_as_it_is(example, plain_run):
    assert plain_run(example)[0].strip()


def test_the_spam_filter_explains_itself_and_restarts_where_it_stopped(plain_run, tmp_path):
    whole = plain_run("spam_filter")[0]
    assert percentage(whole) > 80 and re.search(r"^spam .* click", whole, re.MULTILINE)
    for box in ("inbox.mbox", "spam.mbox"):
        mails = re.split(r"(?m)^(?=From )", (MAIL / box).read_text())
        (tmp_path / box).write_text("".join(mails[:9]))
    run_example("spam_filter", tmp_path, "inbox.mbox", "spam.mbox")
    resumed = run_example("spam_filter", tmp_path, MAIL).splitlines()
    assert resumed[0] == "16 new mails, after 16 learned before"
    assert resumed[1:-1] == whole.splitlines()[1:-1]


def test_the_river_pipeline_learns(plain_run):
    assert percentage(plain_run("river_pipeline")[0]) > 75


def test_the_chat_has_a_subject_each_day(plain_run):
    _, second, third = plain_run("trending_chat")[0].splitlines()
    assert "+outage" in second and "-release" in second and "+picnic" in third


def test_a_live_stream_goes_on_from_the_backfill(plain_run, redis, name):  # noqa: F811
    out = plain_run("dask_backfill")[1] / "demo-output" / "backfill"
    mails, before = list(streambow.read(MAIL)), streambow.StreamVectorizer.load(out / "state.bow")
    rows = scipy.sparse.vstack([scipy.sparse.load_npz(p) for p in sorted(out.glob("rows/*.npz"))])
    ids = np.concatenate([np.load(path) for path in sorted(out.glob("rows/*.npy"))])
    assert (rows != before.transform(mail.text for mail in mails)).nnz == 0
    assert ids.tolist() == [mail.id for mail in mails]

    redis.send(name, ["free picnic"] * 3)
    run("ingest", redis.url(name), "--state", out / "state.bow")
    after = streambow.StreamVectorizer.load(out / "state.bow")
    assert after.counter["free"].df == before.counter["free"].df + 3
    assert after.snapshot.diff(before.snapshot) == ({"picnic"}, set(), set())
