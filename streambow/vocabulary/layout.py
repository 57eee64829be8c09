"""What a snapshot needs to turn terms into rows."""

from typing import NamedTuple

from streambow.kernel.types import Array
from streambow.text import table_kernels
from streambow.text.strings import Strings, Terms
from streambow.text.table import TermTable
from streambow.vocabulary import row_kernels
from streambow.vocabulary.columns import Owners
from streambow.vocabulary.matrix import Block, key_array
from streambow.vocabulary.weights import Weights


class Layout(NamedTuple):
    table: TermTable
    owners: Owners
    weights: Weights

    def keys(self, strings: Strings, fallback: bool) -> Array:
        keys = key_array(strings.size)
        table_kernels.find(self.table, strings, strings.size, keys)
        self.owners.place(strings, fallback, keys)
        return keys

    def rows(self, terms: Terms, fallback: bool = True) -> Block:
        block = Block.from_keys(self.keys(terms.strings, fallback), terms.rows)
        if self.weights.change_counts:
            row_kernels.weigh(self.weights, self.owners, terms.rows, terms.n_docs, block)
        return block
