"""Builders of small messages."""

import base64
import re

from streambow.mail import MailOptions, parse


def split_words(text):
    return re.findall(r"\w+", text.lower())


def words(raw, **options):
    return split_words(parse(raw, MailOptions(**options)).text)


def part(body, content_type="text/plain", *fields):
    head = "".join(f"{field}\n" for field in (f"Content-Type: {content_type}", *fields))
    return head.encode() + b"\n" + (body.encode() if isinstance(body, str) else body)


def base64_part(data, content_type="text/plain", *fields):
    encoded = base64.encodebytes(data)
    return part(encoded, content_type, "Content-Transfer-Encoding: base64", *fields)


def multipart(*parts, kind="mixed", boundary="cut"):
    mark = b"--" + boundary.encode()
    body = b"".join(mark + b"\n" + each + b"\n" for each in parts) + mark + b"--\n"
    return part(b"preamble\n" + body + b"epilogue\n", f'multipart/{kind}; boundary="{boundary}"')
