"""What `streambow ingest --out` is measured against: SOURCE FOLDER, by the usual libraries."""

import csv
import json
import mailbox
import sys
from collections.abc import Iterator
from itertools import count, islice

import scipy.sparse
from sklearn.feature_extraction.text import HashingVectorizer


def mail_text(message: mailbox.mboxMessage) -> str:
    from selectolax.lexbor import LexborHTMLParser

    found: dict[str, list[str]] = {"text/plain": [], "text/html": []}
    for part in message.walk():
        if part.get_content_type() in found:
            payload = part.get_payload(decode=True) or b""
            try:
                text = payload.decode(part.get_content_charset() or "utf-8", "replace")
            except LookupError:
                text = payload.decode("latin-1")
            found[part.get_content_type()].append(text)
    bodies = found["text/plain"]
    if not bodies:
        for html in found["text/html"]:
            tree = LexborHTMLParser(html)
            tree.strip_tags(["script", "style"])
            bodies.append(tree.text(separator=" "))
    return "\n".join([str(message.get("subject", "")), *bodies])


def texts(path: str) -> Iterator[str]:
    if path.endswith(".mbox"):
        yield from map(mail_text, mailbox.mbox(path))
        return
    with open(path, encoding="utf-8", newline="") as file:
        if path.endswith(".csv"):
            csv.field_size_limit(1 << 30)
            rows = csv.reader(file)
            column = next(rows).index("text")
            yield from (row[column] for row in rows)
        else:
            yield from (json.loads(line)["text"] for line in file)


def main(source: str, folder: str) -> None:
    vectorizer = HashingVectorizer(
        token_pattern=r"\w+", n_features=2**18, alternate_sign=False, norm=None
    )
    documents = texts(source)
    for number in count():
        if not (batch := list(islice(documents, 10_000))):
            return
        scipy.sparse.save_npz(
            f"{folder}/part-{number}.npz", vectorizer.transform(batch), compressed=False
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
