"""Where the messages of an mbox end."""

import codecs
import re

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
_FROM_LINE = re.compile(rb"From (?<=[\r\n]From )")  # a literal start is found fastest
_MAX_BLANK_START = 2048


def ends(data: bytes) -> list[int]:
    """The offset of each separator but the first. The last message may be unfinished.

    >>> ends(b"From a@example.org\\nTo: b\\nSubject: c\\n\\nFrom noon we are shut\\n" * 2)
    [59]
    """
    starts = (line.start() for line in _FROM_LINE.finditer(data, _first_separator(data) + 1))
    return [start for start in starts if _SEPARATOR.match(data, start)]


def _first_separator(data: bytes) -> int:
    """Where the first "From " is, or the end of `data` if that is too short to tell."""
    head = data[: 2 * _MAX_BLANK_START]
    content = head.removeprefix(codecs.BOM_UTF8).lstrip()
    offset = len(head) - len(content)
    if offset < _MAX_BLANK_START:
        if content.startswith(b"From "):
            return offset
        if b"From ".startswith(content) or codecs.BOM_UTF8.startswith(head) or len(head) < 2:
            return len(data)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ValueError("not an mbox: it was saved as UTF-16; convert it to UTF-8")
    raise ValueError(
        'not an mbox: it does not start with a "From " line; a single message is format "eml"'
    )
