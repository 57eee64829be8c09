"""What a snapshot needs to turn terms into rows."""

from typing import NamedTuple

import numpy as np

from streambow.kernel.types import Array
from streambow.rows import row_kernels
from streambow.rows.matrix import Block, RowSum, key_array
from streambow.rows.owners import Owners
from streambow.rows.weights import Weights
from streambow.text.strings import Strings, Terms
from streambow.text.table import TermTable


class Layout(NamedTuple):
    table: TermTable
    owners: Owners
    weights: Weights

    def keys(self, strings: Strings, fallback: bool) -> Array:
        keys = key_array(strings.size)
        row_kernels.find_keys(self, strings, fallback, keys, key_array(row_kernels.STRETCH))
        return keys

    def rows(self, terms: Terms, fallback: bool = True) -> Block:
        if terms.is_long:
            block, rows = self._long_row(terms, fallback)
        else:
            block, rows = (
                Block.from_keys(self.keys(terms.strings, fallback), terms.rows),
                terms.rows,
            )
        if self.weights.change_counts:
            row_kernels.weigh(self.weights, self.owners, rows, terms.n_docs, block)
        return block

    def _long_row(self, document: Terms, fallback: bool) -> tuple[Block, Array]:
        """The counts of one document that comes in pieces, and its bounds among all its terms."""
        total, length = RowSum(), 0
        for piece in document.pieces():
            total.add(Block.from_keys(self.keys(piece.strings, fallback), piece.rows))
            length += piece.strings.size
        return total.block(), np.array([0, length])
