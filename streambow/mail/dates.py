"""Dates of header fields and mbox separators, in epoch seconds. No zone means UTC."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_tz

_SEPARATOR_DATE = re.compile(rb" ((?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? [^\n]*)")
_COMMENT = re.compile(r"\([^()]*\)")
_MAX_LENGTH = 200
_DAY = 86_400


def date_of_field(value: bytes) -> float | None:
    text = value[:_MAX_LENGTH].decode("latin-1")
    try:
        fields = parsedate_tz(_COMMENT.sub(" ", text) if "(" in text else text)
        if fields is None:
            return None
        year, month, day, hour, minute, second = fields[:6]
        if 100 <= year < 200:  # mailers that printed the years since 1900
            year += 1900
        minute_start = datetime(year, month, day, hour, minute, tzinfo=UTC).timestamp()
    except (ValueError, IndexError, OverflowError):
        return None
    offset = fields[9] or 0
    return minute_start + second - offset if abs(offset) < _DAY and 0 <= second <= 60 else None


def date_of_separator(line: bytes) -> float | None:
    date = _SEPARATOR_DATE.search(line)
    return date_of_field(date[1]) if date else None
