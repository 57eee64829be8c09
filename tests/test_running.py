"""The package in other processes and unkind surroundings."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import streambow
from tests.engine.streams import contents, stream

PACKAGE = Path(streambow.__file__).parent


def python(*arguments, cwd=None, **environment):
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | environment
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_a_read_only_install_and_home(tmp_path):
    copy = tmp_path / "streambow"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [path for path in copy.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()  # in the way even of root, who may write anywhere
    (tmp_path / "in.txt").write_text("tea jam\ntea\n")
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), os.devnull) | {"NUMBA_CACHE_DIR": ""}
    done = python("-m", "streambow", "matrix", "in.txt", cwd=tmp_path, **nowhere)
    assert "tea\t2\t2" in done.stdout and "compiling" in done.stderr


def test_help_needs_no_numba_and_the_vectorizer_no_scikit_learn():
    imports = python("-X", "importtime", "-m", "streambow", "--help").stderr
    assert "click" in imports and "numba" not in imports
    use = "import streambow; streambow.StreamVectorizer().fit_transform(['tea'])"
    imports = python("-X", "importtime", "-c", use).stderr
    assert "numba" in imports and "sklearn" not in imports


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_gives_equal_rows():
    script = """if True:
        import os, streambow
        docs = ["tea jam é"] * 100_000
        vec = streambow.StreamVectorizer(n_jobs=2).fit(docs)
        rows, row = vec.transform(docs), vec.transform_one(docs[0])
        if not os.fork():
            os._exit((vec.transform(docs) != rows).nnz > 0 or vec.transform_one(docs[0]) != row)
        print(os.wait()[1])
    """
    assert python("-c", script).stdout == "0\n"


def test_another_process_goes_on_alike(tmp_path):
    docs = stream(0, 2000)
    vec = streambow.StreamVectorizer(memory=30_000, max_features=99).partial_fit(docs[:900])
    vec.save(tmp_path / "s.bow")
    (tmp_path / "rest").write_text("\n".join(docs[900:]), "utf-8")
    script = """if True:
        import streambow
        docs = open("rest", encoding="utf-8").read().split("\\n")
        streambow.StreamVectorizer.load("s.bow").partial_fit(docs).save("s.bow")
    """
    python("-c", script, cwd=tmp_path, PYTHONHASHSEED="7")
    there = streambow.StreamVectorizer.load(tmp_path / "s.bow")
    assert contents(there.counter) == contents(vec.partial_fit(docs[900:]).counter)
    assert there.snapshot.fingerprint == vec.snapshot.fingerprint and there.counter.max_error
