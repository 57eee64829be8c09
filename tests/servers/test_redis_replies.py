"""The scanner of Redis's replies, against the values that were sent."""

import random

import numpy as np
import pytest

from streambow.sources.servers.redis_replies import ReplyError, receive
from streambow.sources.servers.server import Outage
from streambow.sources.servers.spans import Payloads


class Wire:
    """Gives its bytes in pieces of random sizes."""

    def __init__(self, data, rng):
        self.data, self.rng = data, rng

    def recv_into(self, buffer):
        size = min(len(buffer), len(self.data), self.rng.choice([1, 2, 7, 5000]))
        buffer[:size], self.data = self.data[:size], self.data[size:]
        return size


def encoded(value):
    if isinstance(value, list):
        return b"*%d\r\n" % len(value) + b"".join(map(encoded, value))
    return b":%d\r\n" % value if isinstance(value, int) else b"$%d\r\n%b\r\n" % (len(value), value)


def string(rng):
    return bytes(rng.choices(b"\r\n*$:-1a\0\xff", k=rng.choice([0, 1, 1, 2, 9, 300])))


@pytest.mark.parametrize("seed", range(20))
def test_what_was_sent_is_read(seed):
    rng = random.Random(seed)
    entries = [
        [b"%d-0" % number, [string(rng) for _ in range(2 * rng.randint(1, 3))]]
        for number in range(rng.choice([1, 30, 600]))
    ]
    replies = [[b"-length", -5, [], [string(rng)]], [[b"stream", entries]]]
    wire = Wire(b"".join(map(encoded, replies)) + b"*-1\r\n", rng)
    first, read, nil = receive(wire, 3, 0)
    assert [first.value(), read.value(), len(nil.entries().ids)] == [*replies, 0]
    found = read.entries()
    assert [[own, found.fields(row)] for row, own in enumerate(found.ids)] == entries
    codes, names = found.names.factorize()
    assert [names[code] for code in codes] == list(found.names)
    assert names == list(dict.fromkeys(found.names))


@pytest.mark.parametrize(
    "data", [b"*2\r\n:1\r\n", b"$5\r\nab", b"$x\r\n", b"*" + b"9" * 30 + b"\r\n", b"HTTP"]
)
def test_a_broken_reply_is_an_outage(data):
    with pytest.raises(Outage):
        receive(Wire(data, random.Random(0)), 1, 0)


def test_an_error():
    with pytest.raises(ReplyError, match=r"^NOPERM"):
        receive(Wire(b"+OK\r\n-NOPERM no\r\n", random.Random(0)), 2, 0)


def test_halves_of_a_character_are_not_text():
    failed = {}
    data = np.frombuffer("é".encode() + b"\n\xc3\n\xa9\n", np.uint8)
    payloads = Payloads(data, np.array([0, 3, 5]), np.array([2, 4, 6]))
    assert payloads.as_text(None, failed) == [
        "é",
        "",
        "",
    ]
    assert list(failed) == [1, 2]
