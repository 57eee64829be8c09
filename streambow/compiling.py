"""Compiling every kernel ahead of its use, by using each feature on a little made-up text.

numba compiles a kernel for the types that it is called with, and only real calls are sure to have
the real types.
"""

import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from streambow.counting.looked_up import LookedUp
from streambow.records.columns import TextColumn
from streambow.rows.matrix import key_array
from streambow.rows.row_kernels import place_by_hash
from streambow.sources.formats.layouts import offsets_of
from streambow.sources.read_options import BATCH_BYTES
from streambow.sources.servers.kafka_kernels import read_numbers, read_values
from streambow.sources.servers.reply_kernels import scan_reply
from streambow.state.opening import open as open_state
from streambow.text.alphabet import pack
from streambow.text.analyzer import Analyzer
from streambow.text.strings import Terms
from streambow.text.table import NO_BUDGET, TermTable
from streambow.vectorizer.stream import StreamVectorizer
from streambow.vocabulary.snapshot import Snapshot

_DOCS = [f"tea word{n % 50} day{n // 100} café a_term_that_is_rare_{n}" for n in range(4000)]
_TIMES = 1.6e9 + 864 * np.arange(len(_DOCS))
_ANALYZERS: list[dict[str, Any]] = [
    {},
    {"rule": "messages", "numbers": "shape", "stop_words": ["a b"], "stem": "english"},
    {"tokenizer": r"\S+", "ngram_range": (1, 2)},
    {"stop_words": ["a"]},
    {"unit": "char_wb"},
]


def compile_kernels() -> None:
    """Compile all that any feature could need into numba's cache, so that no later run waits."""
    for options in _ANALYZERS:
        _analyze(Analyzer(**options))
    with tempfile.TemporaryDirectory() as folder:
        _count(Path(folder))
        _count(Path(folder), memory="64KiB", timeline_memory="64KiB", half_life="30d")
        _read_and_write(Path(folder))
    # Small freezes, at which the best term outside the vocabulary comes to enter it.
    StreamVectorizer(min_df=3, freeze_every=1).partial_fit([_DOCS[0], *_DOCS[:150], *_DOCS[:9] * 2])
    _call_the_rest()


def _documents(analyzer: Analyzer) -> Iterator[Any]:
    yield ["tea www.example.org", {"subject": "tea", "to": ["jam"]}]
    yield from (pa.array(["tea"], kind) for kind in (pa.string(), pa.string_view()))
    yield ["tea jam " * analyzer.scanner.chunk_bytes]  # long enough to come in pieces


def _analyze(analyzer: Analyzer) -> None:
    vec = StreamVectorizer(analyzer, min_df=1, weighting="tfidf")
    for docs in _documents(analyzer):
        list(vec.stream(docs, times=_TIMES[: len(docs)]))
        vec.transform(docs)
    for doc in ("tea", {"subject": "teas"}):
        vec.transform_one(doc)


def _count(folder: Path, **options: Any) -> None:
    options |= {"min_df": 1, "max_features": 60, "freeze_every": 500, "pinned": ["jam"]}
    vec = StreamVectorizer(weighting="tfidf", **options)
    list(vec.stream(_DOCS, 100, times=_TIMES))
    vec.partial_fit(_DOCS[:500], times=_TIMES[:500])  # late, so that periods reopen
    vec.save(folder / "counts.bow")
    vec.snapshot.save(folder / "snapshot.bow")
    for copy in (StreamVectorizer.load(folder / "counts.bow"), pickle.loads(pickle.dumps(vec))):
        _query(copy)
        copy.merge(vec).forget(_DOCS[:1], times=_TIMES[:1])
        copy.redact(["word1"])
        _query(copy.partial_fit(_DOCS, times=_TIMES))
    _use(Snapshot.load(folder / "snapshot.bow"))
    for file in list(folder.iterdir()):
        file.unlink()


def _query(vec: StreamVectorizer) -> None:
    for snapshot in (*vec.history, vec.freeze(), vec.snapshot.compact()):
        _use(snapshot)
    vec.explain(0)
    vec.counter.most_common(5)
    if (timeline := vec.timeline) is not None:
        timeline.series(["tea"], every="7d")
        timeline.top()
        timeline.trending(_TIMES[-700], _TIMES[-1])
        timeline.bursts(every="1d")


def _use(snapshot: Snapshot) -> None:
    snapshot.transform(["tea"])
    snapshot.transform_one("tea")
    snapshot.compare(snapshot)
    assert snapshot.fingerprint


def _read_and_write(folder: Path) -> None:
    source = folder / "messages.csv"
    source.write_text("text,label\n" + "".join(f"{doc},é\n" for doc in _DOCS), "utf-8")
    with open_state(folder / "state.bow") as state:
        state.learn(source, out=folder / "rows", label_field="label")


def _call_the_rest() -> None:
    """Their features need a server, an optional library, a large file or a race of threads."""
    found = LookedUp.of(Terms.of_one(pack(["tea"])), np.full(1, -1, np.int32), None)
    found.add_to(TermTable.empty(8), 0, NO_BUDGET)
    place_by_hash(pack([]), 1, True, key_array(0))
    scan_reply(np.zeros(1, np.uint8), 0, 0, np.zeros(1, np.int64), np.zeros(1, np.int64), 0, 1)
    read_numbers(id([]), 0, True, np.zeros(0, np.int64))
    read_values(id([]), 0, 0, np.zeros(0, np.int64), np.zeros(0, np.uint8), 0)
    offsets_of(b"\n", bytes(BATCH_BYTES))
    TextColumn.of(_DOCS)[::-1].pack()
