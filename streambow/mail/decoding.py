"""Charsets and transfer encodings, as mail really uses them."""

import codecs
import re
from binascii import a2b_base64, a2b_qp
from contextlib import suppress
from encodings.aliases import aliases
from functools import lru_cache

# Importing this also registers the `whatwg-<label>` codecs, which know every label that browsers
# do and read each as the superset that senders mean: GBK for gb2312, Windows-1252 for Latin-1.
from turbohtml.detect import Detection, detect

# Lean to Western charsets, or one pound sign in English text passes for a Polish "Ł".
_DETECTION = Detection(tld="uk")
# Charsets that mail uses and browsers refuse or never knew, by the start of Python's name.
_MAIL_ONLY = ("iso2022", "hz", "utf_7", "utf_32", "cp4", "cp7", "cp85", "johab")
_WIDE = ("utf_32", "whatwg-utf-16", "whatwg-unicode", "whatwg-ucs-2")
# Mailers write these whatever the bytes are; the last is no charset, though browsers know it.
_DEFAULT_LABELS = (b"", b"us-ascii", b"ascii", b"utf-8", b"utf8", b"replacement")

# A line is base64 if that is all it holds, or if it starts with more than any word could be.
_BASE64_LINES = re.compile(
    rb"(?:\s*+[A-Za-z0-9+/]{40}[^=\n]*+\n?|[A-Za-z0-9+/]++(?:[ \t\r]*+(?:\n|\Z)|(?==)))*+=*+"
)
_MORE_BASE64 = re.compile(rb"\s*+(?=[A-Za-z0-9+/]{40}|[A-Za-z0-9+/]{2,39}==?\s*?(?:\n|\Z))")
_NOT_BASE64 = bytes(range(256)).translate(
    None, b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
)
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t]++\r?\n")


@lru_cache(maxsize=256)
def _codec(label: bytes) -> str | None:
    """The codec that a lower-case charset label names, if it says anything."""
    if label in _DEFAULT_LABELS or not re.fullmatch(rb"[\w.:-]{1,40}", label):
        return None
    name = label.decode()
    python_name = aliases.get(name.replace("-", "_"), name.replace("-", "_"))
    with suppress(LookupError):
        codec = python_name if python_name.startswith(_MAIL_ONLY) else f"whatwg-{name}"
        codecs.lookup(codec)
        return codec
    return None


def to_text(data: bytes, label: bytes = b"") -> str:
    """Decode `data`, believing its charset label unless the bytes are plainly UTF-8."""
    codec = _codec(label)
    if data.isascii():
        if codec is None and b"\x1b" not in data:  # an escape may start ISO-2022-JP
            return data.decode("ascii")
    elif not (codec and codec.startswith(_WIDE)):
        text = data.decode("utf-8", "replace")
        broken = text.count("\ufffd")
        if not broken or len(text) - len(text.encode("ascii", "ignore")) > 4 * broken:
            return text
    if codec is None or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        codec = detect(data, _DETECTION).codec or "cp1252"
    return data.decode(codec, "replace").removeprefix("\ufeff")


def from_base64(data: bytes) -> bytes:
    """Decode whatever the padding, and however the data was cut short."""
    digits = data.translate(None, _NOT_BASE64)
    return a2b_base64((digits[:-1] if len(digits) % 4 == 1 else digits) + b"==")


def undo_transfer(data: bytes, encoding: bytes) -> tuple[bytes, bytes]:
    """The content, and any plain text that a mailing list appended to its base64."""
    if encoding == b"quoted-printable":
        return a2b_qp(_PADDED_SOFT_BREAK.sub(b"", data) if b"= " in data else data), b""
    if encoding == b"base64":
        return _split_base64(data.lstrip())
    if encoding in (b"x-uuencode", b"uuencode", b"x-uue"):
        with suppress(ValueError):
            return codecs.decode(data.replace(b"\r", b"").rstrip() + b"\n", "uu"), b""
    return data, b""


def _split_base64(data: bytes) -> tuple[bytes, bytes]:
    # Some mailers pad every line or paragraph, so each padded run is decoded by itself.
    pieces, start = [], 0
    while (run := _BASE64_LINES.match(data, start)) and run.end() > start:
        pieces.append(from_base64(run[0]))
        start = run.end()
        if not (gap := _MORE_BASE64.match(data, start)):
            break
        start = gap.end()
    return b"".join(pieces), data[start:].strip()
