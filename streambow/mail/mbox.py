"""Cutting an mbox into messages, with their places in the file."""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from streambow.mail.limits import MAX_SIZE

_LINE_END = rb"(?:\r{0,2}\n|\r)"
_FIELD = rb"[!-9;-~]{1,100}+:"
_DATE = rb" (?:\w{3} {1,2}\d\d?|\d\d? \w{3} \d{4}) {1,2}\d\d?:\d\d"
# Writers do not all escape a body's "From " lines, so a separator has to look like one: a date
# and then a header field, or, with no date that we know, an address and then two fields.
_SEPARATOR = re.compile(
    rb"From (?=[^\r\n]{0,400}?%b)[^\r\n]{0,500}+%b(?:%b|>From )" % (_DATE, _LINE_END, _FIELD)
    + rb"|From (?:[^\s@]{1,200}+@|MAILER-DAEMON|-?(?=[ \r\n]))[^\r\n]{0,300}+%b" % _LINE_END
    + rb"%b[^\r\n]{0,1000}+%b(?:%b|[ \t])" % (_FIELD, _LINE_END, _FIELD)
)
# No match is longer, so a "From " further than this from the end of the data is settled.
_LOOKAHEAD = 2048


class Span(NamedTuple):
    """One message, separator included. `raw` is None if it is larger than `MAX_SIZE`."""

    start: int
    end: int
    raw: bytes | None
    closed: bool


class Splitter:
    """Takes an mbox in chunks of any size, from offset `start`, and gives out its messages.

    With `inside`, `start` is in a message that was read before, which is passed over.
    """

    def __init__(self, start: int = 0, inside: bool = False) -> None:
        self._start = start  # of the open message
        self._settled: list[bytes] = []  # its bytes before the tail
        self._tail = b""
        self._tail_start = start
        self._skipping = inside
        self._separator = start if inside else None  # where the open message's "From " is

    def feed(self, chunk: bytes) -> list[Span]:
        """The messages that `chunk` closes."""
        data, spans, cut = self._tail + chunk, [], 0
        if self._separator is None:
            if (first := _first_separator(data)) < 0:
                self._tail = data
                return []
            self._separator = self._start + first
        at = max(self._separator - self._tail_start, 0)
        while (at := data.find(b"From ", at + 1)) >= 0:
            if data[at - 1] in b"\r\n" and _SEPARATOR.match(data, at):
                if not self._skipping:
                    spans.append(self._span(data[cut:at], self._tail_start + at, True))
                self._start = self._separator = self._tail_start + at
                self._settled, self._skipping, cut = [], False, at
        keep = max(cut, len(data) - _LOOKAHEAD)
        self._settled.append(data[cut:keep])
        self._tail, self._tail_start = data[keep:], self._tail_start + keep
        if self._tail_start - self._start > MAX_SIZE:
            self._settled = []
        return spans

    def pending(self) -> Span | None:
        """The last message so far, which no separator has closed."""
        if self._skipping or self._separator is None:
            return None
        return self._span(self._tail, self._tail_start + len(self._tail), False)

    def _span(self, last: bytes, end: int, closed: bool) -> Span:
        if end - self._start > MAX_SIZE:
            return Span(self._start, end, None, closed)
        raw = b"".join([*self._settled, last]) if self._settled else last
        return Span(self._start, end, raw, closed)


def split(
    chunks: Iterable[bytes], start: int = 0, final: bool = True, inside: bool = False
) -> Iterator[Span]:
    """The messages in `chunks`; the last one, which may be unfinished, only if `final`."""
    splitter = Splitter(start, inside)
    for chunk in chunks:
        yield from splitter.feed(chunk)
    if final and (last := splitter.pending()):
        yield last


def _content(head: bytes) -> bytes:
    return head.removeprefix(codecs.BOM_UTF8).lstrip()


def _first_separator(head: bytes) -> int:
    """Where the first "From " is, or -1 if `head` is too short to tell."""
    content = _content(head)
    offset = len(head) - len(content)
    if offset < _LOOKAHEAD:
        if content.startswith(b"From "):
            return offset
        if b"From ".startswith(content) or codecs.BOM_UTF8.startswith(head) or len(head) < 2:
            return -1
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ValueError("not an mbox: it was saved as UTF-16; convert it to UTF-8")
    raise ValueError(
        'not an mbox: it does not start with a "From " line; a single message is format "eml"'
    )
