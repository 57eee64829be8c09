"""Seeded random messages: those the standard library writes, whole and damaged."""

import math
import random
from email.message import EmailMessage
from email.policy import SMTP, default

import pytest

from streambow.mail import MailOptions, parse
from tests.mail.samples import split_words, words

WORDS = {
    "utf-8": ["tea", "Grüße", "привет", "会議", "From"],
    "iso-8859-2": ["Łódź", "żółć", "tea"],
    "koi8-r": ["привет", "встреча"],
    "iso-2022-jp": ["明日", "会議", "tea"],
}
DAMAGE = [
    *(b"", b"\n", b"\r", b"\n\n", b"--", b"=", b"=?", b"?=", b'"', b";", b"\0", b"\xff", b"\x1b"),
    *(b"<", b"&#", b"*0*=", b"\nContent-Type: multipart/digest\n", b"; charset=utf-7", b"9" * 30),
    *(b"\nContent-Transfer-Encoding: base64\n", b"\nContent-Transfer-Encoding: uuencode\n"),
]


def random_message(rng, depth=0):
    """A message, and the text that it should give."""
    charset = rng.choice(list(WORDS))
    subject, text = (" ".join(rng.choices(WORDS[charset], k=rng.randint(1, 40))) for _ in "12")
    message = EmailMessage()
    message["Subject"] = subject
    message["Date"] = "Mon, 01 Jan 2024 10:00:00 +0100"
    coding = {"charset": charset, "cte": rng.choice(["8bit", "base64", "quoted-printable"])}
    html = f"<style>p {{}}</style><p>{text.replace(' ', '<br>')}</p>"
    kind = rng.choice(["plain", "html", "both"])
    message.set_content(*((html, "html") if kind == "html" else (text,)), **coding)
    if kind == "both":
        message.add_alternative(html, "html", **coding)
    for _ in range(rng.randint(0, 2)):
        if depth < 3 and rng.random() < 0.5:
            inner, inner_text = random_message(rng, depth + 1)
            message.add_attachment(inner)
            text += f" {inner_text}"
        else:
            message.add_attachment(rng.randbytes(200), "application", "pdf")
    for number, each in enumerate(message.walk()):
        if each.get_content_maintype() == "multipart":
            each.set_boundary(f"=_{number}")
    return message, f"{subject} {text}"


def as_bytes(message, rng):
    # Folding at the default width drops spaces between encoded words in some Python releases.
    return message.as_bytes(policy=rng.choice([SMTP, default]).clone(max_line_length=998))


@pytest.mark.parametrize("seed", range(100))
def test_what_was_written_is_read(seed):
    rng = random.Random(seed)
    message, text = random_message(rng)
    assert words(as_bytes(message, rng)) == split_words(text)


@pytest.mark.parametrize("seed", range(30))
def test_damage_is_never_refused(seed):
    rng = random.Random(seed)
    whole = as_bytes(random_message(rng)[0], rng)
    for _ in range(100):
        raw = bytearray(whole)
        for _ in range(rng.randint(1, 12)):
            at = rng.randrange(len(raw))
            raw[at : at + rng.randint(0, 5)] = rng.choice(DAMAGE)
        mail = parse(bytes(raw), MailOptions(("date",), rng.random() < 0.5, rng.random() < 0.5))
        assert isinstance(mail.text, str)
        assert mail.time is None or math.isfinite(mail.time)
        assert all(mail.header(name) == value for name, value in mail.headers().items())
