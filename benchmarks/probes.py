"""Jobs that need a process of their own: `python -m benchmarks.probes NAME ARGUMENT...`."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator

import numpy as np


def in_a_process(name: str, *arguments: object, **environment: str) -> tuple[float, float]:
    """The job's seconds, and the process's peak RSS in MiB."""
    command = [sys.executable, "-m", "benchmarks.probes", name, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, check=True)
    return tuple(json.loads(done.stdout))


def endless(n_docs: int) -> Iterator[str]:
    """Messages of ten Zipf-distributed words, and five that never come again."""
    rng = np.random.default_rng(0)
    for start in range(0, n_docs, 1000):
        for number, ranks in enumerate(rng.zipf(1.1, (1000, 10)).tolist(), start):
            new = (f"n{number}x{k}" for k in range(5))
            yield " ".join([*(f"w{rank % 10**7}" for rank in ranks), *new])


def stream(n_docs: str) -> None:
    from streambow import StreamVectorizer

    vec = StreamVectorizer()
    for _ in vec.stream(endless(int(n_docs))):
        pass
    assert vec.counter.max_error > 0, "the counter never filled"


def hashing(n_docs: str) -> None:
    from itertools import islice

    from sklearn.feature_extraction.text import HashingVectorizer

    docs = endless(int(n_docs))
    while batch := list(islice(docs, 1000)):
        HashingVectorizer().transform(batch)


def counting(n_docs: str) -> None:
    from sklearn.feature_extraction.text import CountVectorizer

    CountVectorizer().fit(endless(int(n_docs)))


def every_kernel() -> None:
    from streambow import Analyzer, StreamVectorizer

    for options in ({"stop_words": ["a"], "ngram_range": (1, 2)}, {"unit": "char"}):
        vec = StreamVectorizer(Analyzer(**options), 2048, max_features=8, weighting="tfidf")
        vec.fit_transform(list(endless(1000)))
        vec.transform_one("tea"), vec.explain(0), vec.snapshot.fingerprint


def peak_mib() -> float:
    # getrusage would count what the parent held when it forked.
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


if __name__ == "__main__":
    started = time.perf_counter()
    globals()[sys.argv[1]](*sys.argv[2:])
    print(json.dumps([time.perf_counter() - started, peak_mib()]))
