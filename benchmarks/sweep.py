"""Every interface on inputs that nothing was tuned to, against the best peer for each."""

import json
import random
import re
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

import dask.bag
import Stemmer
from dask_ml.feature_extraction.text import HashingVectorizer as DaskHashing
from lenlp import sparse as lenlp
from sklearn.feature_extraction import text as theirs

from benchmarks import engine
from benchmarks.harness import Row, best_times, race, texts
from benchmarks.ingest import python
from streambow import Analyzer, StreamVectorizer
from streambow import sklearn as ours
from streambow.dask import transform as dask_transform

TINY = "10 messages"


def shuffled_words(language: str, n_docs: int) -> list[str]:
    """More text than the corpus has: its sentences' pieces, recombined."""
    rng, source = random.Random(0), texts(language)
    if language == "zh":
        pieces = [doc[at : at + 8] for doc in source for at in range(0, len(doc), 8)]
        return ["，".join(rng.choices(pieces, k=5)) for _ in range(n_docs)]
    words = " ".join(source).split()
    return [" ".join(rng.choices(words, k=18)) for _ in range(n_docs)]


def unique_words(n_words: int, repeats: int = 1) -> list[str]:
    docs = [" ".join(f"w{n * 7919:x}" for n in range(at, at + 20)) for at in range(0, n_words, 20)]
    return docs * repeats


def inputs() -> Iterator[tuple[str, list[str], dict]]:
    chat, news = texts("chat"), texts("news")
    yield TINY, chat[5000:5010], {}
    yield "20-byte messages", [doc[:20] for doc in chat], {}
    yield "one 50 MB document", [(" ".join(news) * 2)[:50_000_000]], {}
    yield "Russian", shuffled_words("ru", 40_000), {}
    yield "Chinese", shuffled_words("zh", 60_000), {}
    yield "ASCII with emoji", [f"{doc} 🙂" for doc in chat], {}
    yield "unique words, 1 MiB", unique_words(2_000_000), {"memory": "1MiB", "max_features": 2048}
    million = {"memory": None, "n_features": 2**22, "max_features": 2**20}
    yield "a million terms", unique_words(1_000_000, 2), million
    yield "`freeze_every=100`", chat, {"freeze_every": 100}


def against(work: str, data: str, *jobs: Callable[[], object]) -> Row:
    """Ten messages cost microseconds, once, so their rows are shown but have no floor. Any other
    row gets more rounds only if it is near its floor."""
    is_tiny = data == TINY
    row = race(work, data, *jobs, floor=None if is_tiny else 1, rounds=1)
    if is_tiny:
        row = race(work, data, *jobs, rounds=2 if "ingest" in work else 200)
    elif row.value < 2:
        row = race(work, data, *jobs, floor=1, rounds=1, in_a_row=3)
    return row


def interface_rows(data: str, docs: list[str], options: dict) -> Iterator[Row]:
    new = partial(StreamVectorizer, **options)
    yield against(
        "`partial_fit`",
        data,
        lambda: new().partial_fit(docs),
        lambda: engine.counting().fit(docs),
        lambda: lenlp.CountVectorizer().fit(docs),
        lambda: engine.polars_counts(docs),
    )
    yield against(
        "`stream`, against hashing alone",
        data,
        partial(engine.streamed, docs, **options),
        partial(engine.in_batches, engine.hashing().transform, docs),
    )
    one_by_one = partial(engine.ours_one_by_one, docs, **options)
    yield against("one by one", data, one_by_one, partial(engine.river_one_by_one, docs))
    if "freeze_every" in options:
        return
    peers = engine.counting().fit(docs), engine.hashing(), lenlp.CountVectorizer().fit(docs)
    jobs = (partial(fitted.transform, docs) for fitted in (new().fit(docs), *peers))
    yield against("`transform`", data, *jobs)
    jobs = (partial(module.TfidfVectorizer().fit_transform, docs) for module in (ours, theirs))
    yield against("`TfidfVectorizer.fit_transform`", data, *jobs)


def option_rows() -> Iterator[Row]:
    docs = texts("chat")[:50_000]
    for name, mine, peer in (
        ("bigrams", {"ngram_range": (1, 2)}, {"ngram_range": (1, 2)}),
        ("stop words", {"stop_words": ["the", "a", "to"]}, {"stop_words": {"the", "a", "to"}}),
        ("stemming", {"stem": "english"}, {"tokenizer": _stemming_tokenizer()}),
        ("custom tokenizer", {"tokenizer": str.split}, {"tokenizer": str.split}),
    ):

        def ours_job(mine: dict = mine) -> None:  # a new analyzer has no stems cached
            engine.ours_one_by_one(docs, analyzer=Analyzer(**mine))

        peer_job = partial(engine.river_one_by_one, docs, **peer)
        yield race(f"one by one, {name}", "50,000 of chat", ours_job, peer_job, floor=1)


def _stemming_tokenizer() -> Callable[[str], list[str]]:
    split, stem = re.compile(engine.WORD).findall, Stemmer.Stemmer("english").stemWords
    return lambda doc: stem(split(doc))


def generator_row() -> Row:
    chat = texts("chat")

    def docs() -> Iterator[str]:
        return (doc for _ in range(9) for doc in chat)

    return race(
        "`partial_fit` from a generator, against `CountVectorizer.fit`",
        "2 million messages",
        lambda: StreamVectorizer().partial_fit(docs()),
        lambda: engine.counting().fit(docs()),
        floor=1,
        rounds=1,
    )


def limit_rows() -> Iterator[Row]:
    for data in ("news", "chat"):
        docs = texts(data)
        learning, limit = best_times(
            lambda docs=docs: StreamVectorizer().partial_fit(docs),
            lambda docs=docs: sum(len(doc.lower().encode()) for doc in docs),
        )
        detail = f"{learning * 1000:.1f} ms against {limit * 1000:.1f} ms"
        work = "Time of `partial_fit` over lower-casing and encoding alone"
        yield Row(work, data, learning / limit, detail=detail, lower_is_better=True)


def outer_rows(data: str, docs: list[str], options: dict) -> Iterator[Row]:
    """The command as a whole process, and Dask in this one."""
    with tempfile.TemporaryDirectory() as folder:
        source, runs = Path(folder, "in.jsonl"), (Path(folder, str(n)) for n in count())
        records = ({"text": doc, "id": str(n), "label": "ab"[n % 2]} for n, doc in enumerate(docs))
        source.write_text("".join(json.dumps(record) + "\n" for record in records))
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        flags += "--id-field=id", "--label-field=label"

        def command() -> None:
            (out := next(runs)).mkdir()
            arguments = source, "--state", out / "s.bow", "--out", out, "--quiet", *flags
            python("-m", "streambow", "ingest", *arguments)

        def script() -> None:
            (out := next(runs)).mkdir()
            python("-m", "benchmarks.ingest_peer", source, out)

        yield against("`streambow ingest --out`", data, command, script)
    if "freeze_every" not in options:
        bag = dask.bag.from_delayed([dask.delayed(docs.copy, pure=False)()])
        snapshot = StreamVectorizer(**options).fit(docs).snapshot
        peer = DaskHashing(**engine.hashing.keywords)
        yield against(
            "Dask `transform`",
            data,
            lambda: dask_transform(bag, snapshot).persist(scheduler="sync"),
            lambda: peer.transform(bag).persist(scheduler="sync"),
        )


def run() -> Iterator[Row]:
    with warnings.catch_warnings(action="ignore"):
        kinds = interface_rows, outer_rows
        rows = [row for given in inputs() for kind in kinds for row in kind(*given)]
        rows += [*option_rows(), generator_row()]
    yield from sorted(rows, key=lambda row: row.value)
    yield from limit_rows()
