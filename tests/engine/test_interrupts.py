import signal

import pytest

from streambow import StreamVectorizer
from streambow.counting import tally
from streambow.text.table import TermTable
from streambow.vectorizer.history import History
from tests.engine.streams import cramped, stream
from tests.engine.test_vectorizer import everything

OPTIONS = {"memory": 20_000, "freeze_every": 300}
WAYS = {
    "partial_fit": lambda vec, docs: vec.partial_fit(docs),
    "stream": lambda vec, docs: list(vec.stream(docs)),
    "learn_one": lambda vec, docs: list(map(vec.learn_one, docs)),
}


def break_into(monkeypatch, owner, name, action):
    """Runs `action` after the third call of a function."""
    original, calls = getattr(owner, name), []

    def wrapper(*arguments):
        result = original(*arguments)
        calls.append(None)
        if len(calls) == 3:
            action()
        return result

    monkeypatch.setattr(owner, name, wrapper)


@pytest.fixture
def ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@cramped
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("place", [(tally.kernels, "count"), (TermTable, "keep"), (History, "add")])
def test_ctrl_c_leaves_a_whole_prefix_of_the_stream(monkeypatch, ctrl_c, place, way):
    docs, vec = stream(0, 2000), StreamVectorizer(**OPTIONS)
    break_into(monkeypatch, *place, ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        WAYS[way](vec, docs)
    assert 0 < vec.counter.n_docs < 2000
    vec.partial_fit(docs[vec.counter.n_docs :])
    assert everything(vec) == everything(StreamVectorizer(**OPTIONS).partial_fit(docs))


@cramped
def test_counts_that_an_error_left_half_updated_never_replace_a_file(monkeypatch, tmp_path):
    def fail():
        raise MemoryError

    vec = StreamVectorizer(**OPTIONS).partial_fit(["tea"])
    vec.save(tmp_path / "s.bow")
    break_into(monkeypatch, TermTable, "keep", fail)
    with pytest.raises(MemoryError):
        vec.partial_fit(stream(0, 2000))
    with pytest.raises(RuntimeError, match="MemoryError broke off an update"):
        vec.save(tmp_path / "s.bow")
    assert StreamVectorizer.load(tmp_path / "s.bow").counter.n_docs == 1
    assert vec.fit(["jam"]).counter.n_docs == 1
