"""Each row's nearest other rows, by cosine."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import diags
from scipy.sparse.linalg import norm

from streambow.counting.tally import top

_CELLS_A_BLOCK = 2**22


def nearest(matrix: Any, count: int) -> Iterator[tuple[int, int, float]]:
    """(row, neighbour, cosine), best first for each row. Rows that share no word are left out."""
    lengths = norm(matrix, axis=1)
    unit = diags(1 / np.where(lengths > 0, lengths, 1)) @ matrix
    transposed, step = unit.T.tocsr(), max(1, _CELLS_A_BLOCK // matrix.shape[0])
    for start in range(0, matrix.shape[0], step):
        # Rounded, so that equal documents tie, and ties go to the earliest.
        for row, cosines in enumerate(
            (unit[start : start + step] @ transposed).toarray().round(12), start
        ):
            cosines[row] = 0
            best = np.flatnonzero(top(cosines, min(count, len(cosines))) & (cosines > 0))
            for other in best[np.argsort(-cosines[best], kind="stable")].tolist():
                yield row, other, cosines.item(other)
