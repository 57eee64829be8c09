"""Quoted replies and signatures, by the marks that mail programs put on them."""

import re

# ">From " is an mbox's escape of the writer's own line.
_QUOTED_LINE = r"[ \t]{0,8}+>(?!From )[^\n]*+\n?"
_WROTE = r"(?:wrote|writes|schrieb|a écrit|escribió|ha scritto|escreveu|schreef|skrev)"
_ATTRIBUTION = (
    rf"(?:(?:On|Am|Le|El|Il|Em|Op) [^\n]{{1,200}}+\n)??(?=[^\n]{{0,200}}?\b{_WROTE}\b)"
    r"[^\n]{1,300}+(?:(?<=:)|(?<=:\r)|(?<=: ))\n(?:[ \t\r]*+\n){0,3}+"
)
_QUOTE = re.compile(rf"^(?:{_ATTRIBUTION})?(?:{_QUOTED_LINE})++", re.MULTILINE)
# Outlook marks no line: all that follows its rule or its block of fields is the older mail.
_OLDER_MAIL = re.compile(
    r"^[ \t]*+(?:-{2,20}+ ?Original Message ?-{2}|From: [^\n]++\s{1,8}+Sent: )",
    re.MULTILINE | re.IGNORECASE,
)
_SIGNATURE = re.compile(
    r"^(?:--[ \xa0]?|Sent from my [\w ]{1,30}|Get Outlook for \w{1,10})\r?$", re.MULTILINE
)
# A bare "--" is also a rule between paragraphs, so what follows it has to be short.
_MAX_SIGNATURE_LINES = 15


def without_quotes(text: str) -> str:
    if older := _OLDER_MAIL.search(text):
        text = text[: older.start()]
    return _QUOTE.sub("", text)


def without_signature(text: str) -> str:
    ending = text.rstrip().rsplit("\n", _MAX_SIGNATURE_LINES + 1)
    last_lines_start = len(ending[0]) if len(ending) > _MAX_SIGNATURE_LINES + 1 else 0
    for mark in _SIGNATURE.finditer(text):
        if mark.start() >= last_lines_start or mark[0].startswith("-- "):
            return text[: mark.start()]
    return text
