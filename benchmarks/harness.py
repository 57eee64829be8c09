"""What the suites share: the corpora, the timer and the shape of a result."""

import gc
import gzip
import json
import os
import time
from collections.abc import Callable
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

CORPORA = Path(
    os.environ.get("STREAMBOW_CORPORA", Path(__file__).resolve().parents[2] / "shared" / "corpora")
)


class Row(NamedTuple):
    """One figure. Higher is better unless `lower_is_better`."""

    work: str
    data: str
    value: float
    unit: str = "x"
    floor: float | None = None
    goal: float | None = None
    detail: str = ""
    lower_is_better: bool = False

    def meets(self, target: float | None) -> bool:
        if target is None:
            return True
        return self.value <= target if self.lower_is_better else self.value >= target


@cache
def records(name: str) -> list[dict]:
    with gzip.open(CORPORA / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


@cache
def texts(name: str) -> list[str]:
    """The documents of `news`, `chat`, `multilingual` or one of its languages, such as `ru`."""
    if name in ("news", "chat"):
        return [record["text"] for record in records(name)]
    pattern = "*.txt" if name == "multilingual" else f"{name}.txt"
    files = sorted((CORPORA / "multilingual").glob(pattern))
    return [line for file in files for line in file.read_text("utf-8").splitlines()]


def best_times(*jobs: Callable[[], object], rounds: int = 3, in_a_row: int = 1) -> list[float]:
    """Each job's best time. They take turns, so a slow spell of the machine touches them all.

    A virtual machine gives back memory that has lain free for seconds, and is slow to get it again.
    Runs `in_a_row` keep that cost out of a job that needs much.
    """
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for (index, job), _ in product(enumerate(jobs), range(in_a_row)):
            if best[index] > 0.01:  # collecting empties the caches, which would swamp a short job
                gc.collect()
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def race(
    work: str,
    data: str,
    ours: Callable[[], object],
    *peers: Callable[[], object],
    floor: float | None = None,
    goal: float | None = None,
    rounds: int = 3,
    in_a_row: int = 1,
) -> Row:
    """How many times faster we are than the fastest of `peers`."""
    our_time, *peer_times = best_times(ours, *peers, rounds=rounds, in_a_row=in_a_row)
    peer_time = min(peer_times)
    detail = f"{our_time * 1000:,.4g} ms against {peer_time * 1000:,.5g} ms"
    return Row(work, data, peer_time / our_time, "x", floor, goal, detail)
