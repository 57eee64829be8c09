"""Users' documents, checked and cut into chunks that fit the processor's cache."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import numpy as np

from streambow.text.alphabet import Located
from streambow.text.fold_kernels import MAX_CHARACTERS, locate

Document = str | bytes | float | None
Converter = Callable[[object, int], str]
CHUNK_BYTES = 2**19
BLOCK_DOCS = 8192


def as_text(doc: object, position: int | None = None) -> str:
    name = "the document" if position is None else f"document {position}"
    if isinstance(doc, bytes):
        try:
            doc = doc.decode()
        except UnicodeDecodeError as error:
            raise ValueError(
                f"{name} is not valid UTF-8 ({error.reason} at byte {error.start}): "
                "decode it with its own encoding first"
            ) from None
    if isinstance(doc, str):
        if len(doc) > MAX_CHARACTERS:
            raise ValueError(f"{name} is over the limit of {MAX_CHARACTERS:,} characters")
        return doc
    if doc is None or doc is getattr(sys.modules.get("pandas"), "NA", None):
        return ""
    if isinstance(doc, float | np.floating) and doc != doc:
        return ""
    raise TypeError(f"{name} is of type {type(doc).__name__}, not str, UTF-8 bytes or None")


class NotManyDocuments(TypeError, ValueError):
    """scikit-learn raises ValueError for this mistake, and Python's habit is TypeError."""


def expect_many(docs: object) -> None:
    if isinstance(docs, str | bytes):
        raise NotManyDocuments(
            "expected an iterable of documents, not one string: put it in a list"
        )
    if isinstance(docs, Mapping) or getattr(docs, "ndim", 1) != 1 or hasattr(docs, "columns"):
        raise NotManyDocuments(
            f"expected an iterable of documents, not a table ({type(docs).__name__}): "
            "pass the one column that holds the text"
        )


def groups(docs: Iterable[Document], size: Callable[[], int]) -> Iterator[Iterable[Document]]:
    """`size()` documents at a time, reading none ahead. Use each up before taking the next."""
    if isinstance(docs, list | tuple):
        start = 0
        while start < len(docs):
            yield docs[start : (start := start + size())]
        return
    rest = iter(docs)
    for first in rest:
        yield chain([first], islice(rest, size() - 1))


def _blocks(docs: Any) -> Iterator[list[Any]]:
    """Lists of our own, so that no other thread can free a string while a kernel reads it."""
    expect_many(docs)
    if isinstance(docs, list | tuple):
        for start in range(0, len(docs), BLOCK_DOCS):
            part = docs[start : start + BLOCK_DOCS]
            yield part if type(part) is list else list(part)
        return
    if hasattr(docs, "dtype") and hasattr(docs, "tolist"):  # numpy and pandas iterate slowly
        for start in range(0, len(docs), BLOCK_DOCS):
            yield getattr(docs, "iloc", docs)[start : start + BLOCK_DOCS].tolist()
        return
    block: list[Any] = []
    size = 0
    try:
        for doc in docs:
            block.append(doc)
            size += len(doc) + 64 if isinstance(doc, (str, bytes)) else 64
            if size >= CHUNK_BYTES:
                yield block
                block, size = [], 0
    except (Exception, KeyboardInterrupt):
        yield block  # what the iterator gave before it failed is not lost
        raise
    yield block


def chunks(
    docs: Iterable[Document], position: int = 0, convert: Converter = as_text
) -> Iterator[Located]:
    """The documents up to the first bad one, which raises. The first has number `position`."""
    for block in _blocks(docs):
        first, failure = 0, None
        while first < len(block):
            places = np.empty(3 * (len(block) - first), np.int64)
            count, room = locate(id(block), first, CHUNK_BYTES, places)
            if room < CHUNK_BYTES and first + count < len(block):
                failure = _convert(block, first + count, position, convert)
                continue
            yield Located(
                block if count == len(block) else block[first : first + count], places, room
            )
            first += count
        if failure:
            raise failure
        position += len(block)


def _convert(block: list[Any], first: int, position: int, convert: Converter) -> Exception | None:
    """Make strings of the documents, or cut the block at the first that is none."""
    for index in range(first, len(block)):
        doc = block[index]
        if type(doc) is not str or len(doc) > MAX_CHARACTERS:
            try:
                block[index] = convert(doc, position + index)
            except (TypeError, ValueError) as error:
                del block[index:]
                return error
    return None
