import codecs
import random

import pytest

from streambow.mail import mbox, parse

SEPARATORS = [
    b"From a@example.org Mon Jan  1 00:00:00 2024",
    "From zoë@exämple.org  Tue Feb 13 09:30:00 2024".encode(),
    b"From z\xf6e Tue Feb 13 09:30 CET 2024",
    b"From - Wed Mar 06 10:00:00 2024",
    b"From 1790@xxx Wed Jan 01 00:00:00 +0000 2020",
    b"From a at example.org  Mon, 1 Jan 2024 00:00:00 +0000",
    b"From a@example.org",
    b"From ",
]
BODY_LINES = [
    b"",
    b"From noon we are shut",
    b">From noon we are shut",
    b"From noon we are shut\nNote: really\nAlso: truly",
    b"From 10:30 on Mon we are shut\nNote: really",
    b"From a@example.org Mon Jan  1 00:00:00 2024\nwas its first line",
    b"see From a@example.org Mon Jan  1 00:00:00 2024\nTo: b",
    b"From",
    b"x" * 3000,
]


def random_messages(rng):
    line_end = rng.choice([b"\n", b"\r\n", b"\r"])
    messages = []
    for number in range(rng.randint(1, 6)):
        body = rng.choices(BODY_LINES, k=rng.randint(0, 5))
        lines = [rng.choice(SEPARATORS), b"Subject: %d" % number, b"To: b", b"", *body, b""]
        messages.append(b"\n".join(lines).replace(b"\n", line_end))
    messages[0] = rng.choice([b"", b"\n", codecs.BOM_UTF8]) + messages[0]
    return messages


def cut(data, rng):
    size, at = rng.choice([1, 7, 2048, 5000]), 0
    while at < len(data):
        yield data[at : (at := at + rng.randint(0, size))]


@pytest.mark.parametrize("seed", range(100))
def test_any_chunks_give_the_messages_that_were_written(seed):
    rng = random.Random(seed)
    messages = random_messages(rng)
    data = b"".join(messages)
    spans = list(mbox.split(cut(data, rng)))
    assert [span.raw for span in spans] == messages
    assert [data[span.start : span.end] for span in spans] == messages
    assert [span.closed for span in spans] == [True] * (len(spans) - 1) + [False]
    assert [parse(raw).header("subject") for raw in messages] == list(map(str, range(len(spans))))
    assert list(mbox.split([data], final=False)) == spans[:-1]

    index = rng.randrange(len(spans))
    start = spans[index].start
    assert list(mbox.split(cut(data[start:], rng), start)) == spans[index:]
    start += 4
    assert list(mbox.split(cut(data[start:], rng), start, inside=True)) == spans[index + 1 :]


@pytest.mark.parametrize("seed", range(100))
def test_chunks_do_not_show_in_a_damaged_file(seed):
    rng = random.Random(seed)
    data = bytearray(b"".join(random_messages(rng)))
    for _ in range(20):
        at = rng.randint(8, len(data))
        data[at : at + rng.randint(0, 9)] = rng.choice([b"", b"\n", b"\r", b":", *SEPARATORS])
    whole = list(mbox.split([bytes(data)]))
    assert list(mbox.split(cut(bytes(data), rng))) == whole
    assert b"".join(span.raw for span in whole) == data


def test_an_oversized_message_is_passed_over(monkeypatch):
    monkeypatch.setattr(mbox, "MAX_SIZE", 10_000)
    small = SEPARATORS[0] + b"\nSubject: s\n\n"
    data = small + small + b"x" * 50_000 + b"\n" + small
    for chunks in ([data], cut(data, random.Random(0))):
        assert [span.raw for span in mbox.split(chunks)] == [small, None, small]


def test_what_is_no_mbox():
    assert list(mbox.split([b"", b"\n"])) == []
    with pytest.raises(ValueError, match="eml"):
        list(mbox.split([b"Subject: one message\n"]))
    with pytest.raises(ValueError, match="UTF-16"):
        list(mbox.split(["From a".encode("utf-16")]))
