"""What a count turns into."""

from typing import NamedTuple

import numpy as np

from streambow.kernel.types import Array
from streambow.vocabulary import row_kernels as kernels

SCHEMES = {
    "count": kernels.COUNT,
    "binary": kernels.BINARY,
    "frequency": kernels.FREQUENCY,
    "log": kernels.LOG,
    "tfidf": kernels.COUNT,
    "log-tfidf": kernels.LOG,
    "bm25": kernels.BM25,
}
NORMS = {None: kernels.NO_NORM, "l1": kernels.L1, "l2": kernels.L2}
_LOGS = 1 + np.log(np.arange(256).clip(1))


class Weights(NamedTuple):
    scheme: int
    norm: int
    mean_length: float  # 0 where it is not known
    idf: Array  # of the shared columns, then of each term; empty where every IDF is 1
    logs: Array

    @classmethod
    def of(
        cls, weighting: str, norm: str | None, df: Array, total_docs: float, total_tokens: float
    ) -> "Weights":
        """`df` is in the order of `idf`."""
        df, idf = np.minimum(df, total_docs), np.empty(0)
        if total_docs and weighting.endswith("tfidf"):
            idf = np.log((1 + total_docs) / (1 + df)) + 1
        elif total_docs and weighting == "bm25":
            idf = np.log1p((total_docs - df + 0.5) / (df + 0.5))
        mean_length = total_tokens / total_docs if total_docs else 0.0
        return cls(SCHEMES[weighting], NORMS[norm], mean_length, idf, _LOGS)

    @property
    def change_counts(self) -> bool:
        return self.scheme != kernels.COUNT or self.norm != kernels.NO_NORM or len(self.idf) > 0
