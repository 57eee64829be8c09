"""Real `ingest` processes, killed or cut off in mid-stream, against the same messages in a file."""

import json
import random
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from typing import NamedTuple

import pytest

from streambow import StreamVectorizer
from tests.servers.launch import PASSWORD, wait_until

COUNT = 3000
COMMAND = [sys.executable, "-m", "streambow", "ingest"]


class Case(NamedTuple):
    server: object
    url: str
    state: object
    expected: tuple


def counts(state):
    counter = StreamVectorizer.load(state).counter
    return (
        counter.n_docs,
        counter.n_tokens,
        {term: counter[term] for term, _ in counter.most_common()},
    )


def committed(state):
    return StreamVectorizer.load(state).counter.n_docs


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    """Each has a word of its own, so that one lost and one repeated cannot cancel out."""
    rng, folder = random.Random(0), tmp_path_factory.mktemp("file")
    words = [f"word{number}" for number in range(200)]
    texts = [" ".join([f"only{n}", *rng.choices(words, k=40)]) for n in range(COUNT)]
    file = folder / "messages.jsonl"
    file.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    subprocess.run([*COMMAND, file, "--state", folder / "state"], check=True, capture_output=True)
    return texts, counts(folder / "state")


@pytest.fixture(params=["dovecot", "redis", "kafka"])
def case(request, name, tmp_path):
    server = request.getfixturevalue(request.param)
    texts, expected = request.getfixturevalue("messages")
    url = server.url(name)
    if request.param == "dovecot":
        server.send(name, [f"To: a@example.org\r\n\r\n{text}".encode() for text in texts])
    elif request.param == "redis":
        server.send(name, texts)
    else:
        # In small batches and with no reading ahead, or the client would hold it all at once.
        for start in range(0, COUNT, 300):
            server.send(name, texts[start : start + 300])
        url += "?queued.min.messages=1&max.partition.fetch.bytes=20000"
    return Case(server, url, tmp_path / "state", expected)


@contextmanager
def paused_in_mid_stream(case, *options):
    command = [*COMMAND, case.url, "--state", case.state, "--checkpoint-every", "5", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            writes = set()
            while len(writes) < 6 and process.poll() is None:
                with suppress(FileNotFoundError):
                    writes.add(case.state.stat().st_mtime_ns)
                time.sleep(0.001)
            process.send_signal(signal.SIGSTOP)
            assert process.poll() is None, process.stderr.read()
            yield process
        finally:
            process.kill()


def test_killing_the_consumer(case):
    progress = [0]
    for _ in range(3):
        with paused_in_mid_stream(case):
            pass
        progress.append(committed(case.state))
        assert progress[-2] < progress[-1] < COUNT
    subprocess.run([*COMMAND, case.url, "--state", case.state], check=True, capture_output=True)
    assert counts(case.state) == case.expected
    assert PASSWORD.encode() not in case.state.read_bytes()


@pytest.mark.parametrize("follow", [False, True])
def test_cutting_the_server(case, follow):
    if not case.server.process:
        pytest.skip("a real broker is not ours to interrupt")
    with paused_in_mid_stream(case, *["--follow"] * follow) as process:
        with case.server.outage():
            process.send_signal(signal.SIGCONT)
            time.sleep(0.7)
            assert 0 < committed(case.state) < COUNT
        if follow:
            wait_until(lambda: committed(case.state) == COUNT)
            process.terminate()
        _, errors = process.communicate(timeout=60)
        assert process.returncode in (0, 128 + signal.SIGTERM * follow), errors
    assert counts(case.state) == case.expected
