"""Whole processes, from a file to rows. STREAMBOW_INGEST_MB sets the inputs' size."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import CORPORA, Row, best_times, race, records

ROOT = Path(__file__).parents[1]
MEGABYTES = float(os.environ.get("STREAMBOW_INGEST_MB", 300))
ROUNDS = 1 if MEGABYTES > 100 else 2


def mbox_bytes() -> bytes:
    entries = []
    with tarfile.open(CORPORA / "spamassassin.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            raw = archive.extractfile(member).read()
            raw = raw.partition(b"\n")[2] if raw.startswith(b"From ") else raw
            body = re.sub(rb"(?m)^From ", b">From ", raw)
            entries.append(b"From sender@example.org Thu Aug 22 12:36:23 2002\n" + body + b"\n\n")
    return b"".join(entries)


def jsonl_bytes(name: str) -> bytes:
    return "".join(json.dumps(record) + "\n" for record in records(name)).encode()


def csv_bytes(name: str) -> tuple[bytes, bytes]:
    rows = io.StringIO()
    csv.writer(rows).writerows(record.values() for record in records(name))
    return rows.getvalue().encode(), f"{','.join(records(name)[0])}\r\n".encode()


def fill(path: Path, body: bytes, header: bytes = b"") -> Path:
    """The corpus over and over, to about the wanted size."""
    with path.open("wb") as file:
        file.write(header)
        for _ in range(max(1, round(MEGABYTES * 1e6 / len(body)))):
            file.write(body)
        file.flush()
        os.fsync(file.fileno())
    return path


def python(*arguments: object, cores: int = 1, cwd: Path = ROOT) -> str:
    def pin() -> None:
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])

    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, preexec_fn=pin, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.summary: dict = {}
        self._runs = 0

    def ours(self, source: Path, jobs: int = 1) -> None:
        self._rows = self._fresh()
        arguments = ("--state", self._rows / "s.bow", "--out", self._rows, "--jobs", jobs)
        self.summary = json.loads(
            python(
                "-m",
                "streambow",
                "ingest",
                source.name,
                *arguments,
                "--json",
                "-q",
                cores=jobs,
                cwd=source.parent,
            )
        )

    def peer(self, source: Path) -> None:
        self._peer_rows = self._fresh()
        python("-m", "benchmarks.ingest_peer", source, self._peer_rows)

    def check(self, same_text: bool) -> None:
        """As many rows, and about as many words: mail parsers and word rules differ a little."""
        (rows, words), (peer_rows, peer_words) = map(_totals, (self._rows, self._peer_rows))
        assert rows == peer_rows, (rows, peer_rows)
        assert abs(words / peer_words - 1) < (0.002 if same_text else 0.1), (words, peer_words)
        shutil.rmtree(self.folder / "runs")

    def _fresh(self) -> Path:
        self._runs += 1
        (path := self.folder / "runs" / str(self._runs)).mkdir(parents=True)
        return path


def _totals(folder: Path) -> tuple[int, float]:
    rows = words = 0
    for path in folder.glob("part-*.npz"):
        with np.load(path) as part:
            rows, words = rows + int(part["shape"][0]), words + float(part["data"].sum(dtype=float))
    return rows, words


def startup(bench: Bench) -> Iterator[Row]:
    small = bench.folder / "small.jsonl"
    small.write_text("".join(json.dumps(record) + "\n" for record in records("chat")[:200]))
    python("-m", "compileall", "-q", "streambow")  # as installing does
    bench.ours(small)  # compiles the kernels if need be
    importing = partial(python, "-c", "import sklearn.feature_extraction.text")
    work = "whole ingest command, against importing scikit-learn's vectorizers"
    yield race(work, "200 messages", partial(bench.ours, small), importing, floor=1, rounds=5)


def mail(bench: Bench) -> Iterator[Row]:
    source = fill(bench.folder / "mail.mbox", mbox_bytes())
    jobs = (
        partial(bench.ours, source),
        partial(bench.ours, source, 2),
        partial(bench.peer, source),
    )
    one, two, peer = best_times(*jobs, rounds=ROUNDS)
    bench.check(same_text=False)
    data = f"SpamAssassin, {source.stat().st_size / 1e6:.0f} MB"
    work = "mbox to rows{}, against mailbox + email + selectolax + HashingVectorizer"
    for seconds, how, floor in ((one, "", 2), (two, " with two jobs", 3)):
        yield Row(
            work.format(how),
            data,
            peer / seconds,
            "x",
            floor,
            5,
            f"{seconds:.2f} s against {peer:.1f} s",
        )
    source.unlink()


def table(bench: Bench, kind: str, name: str) -> Iterator[Row]:
    if kind == "CSV":
        source = fill(bench.folder / f"{name}.csv", *csv_bytes(name))
    else:
        source = fill(bench.folder / f"{name}.jsonl", jsonl_bytes(name))
    data = f"{name}, {source.stat().st_size / 1e6:.0f} MB"
    seconds, peer = best_times(
        partial(bench.ours, source), partial(bench.peer, source), rounds=ROUNDS
    )
    bench.check(same_text=True)
    work = f"{kind} to rows, against the standard reader + HashingVectorizer"
    yield Row(work, data, peer / seconds, "x", 5, 10, f"{seconds:.2f} s against {peer:.1f} s")
    if kind != "CSV":
        share, detail = (
            100 * bench.summary["commit_seconds"] / seconds,
            f"commits: {bench.summary['commits']}",
        )
        yield Row(
            "share of that run spent on checkpoints", data, share, "%", 10, None, detail, True
        )
    source.unlink()


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        yield from startup(bench)
        yield from mail(bench)
        for kind in ("JSON Lines", "CSV"):
            for name in ("news", "chat"):
                yield from table(bench, kind, name)
