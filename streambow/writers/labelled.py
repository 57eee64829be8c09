"""Rows on their way out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np


class Rows(NamedTuple):
    """Rows of one snapshot. A column is None where no row has a value."""

    matrix: Any  # scipy CSR; for parts, also the function that a deferred `stream` gives
    version: int
    ids: Sequence[str] | None = None
    labels: Sequence[str] | None = None
    times: np.ndarray | None = None  # epoch seconds, NaN where missing
    previous_labels: Sequence[str] | None = None  # only in corrections
