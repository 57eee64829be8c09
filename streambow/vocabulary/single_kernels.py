"""One document to one dict in one call: on a short message, each call costs as much as the work."""

from streambow.kernel.compiler import gil_kernel
from streambow.kernel.cpython import set_number
from streambow.kernel.types import Struct
from streambow.text.fold_kernels import fold, locate_one
from streambow.text.gram_kernels import word_grams
from streambow.text.table_kernels import find
from streambow.text.word_kernels import drop_stops, keep_lengths, split
from streambow.vocabulary.row_kernels import add_up, place, weigh


@gil_kernel
def transform_one(text: int, row: int, fallback: bool, shared: Struct, own: Struct) -> bool:
    """Fill the dict `row`. False if the text does not fit the workbench or needs Python's help."""
    (rule, layout), bench = shared[0], own[0]
    if locate_one(text, bench.places, 0) < 0:
        return False
    if fold(rule.alphabet, bench.places, 1, bench.words, bench.reports):
        return False
    strings, rows, keys = bench.words, bench.rows, bench.keys
    split(strings, 1, strings.bounds, rows)  # reads the one span before it writes over it
    if len(rule.stops.roles) > 1:
        find(rule.stops.words, strings, rows[1], keys)
        drop_stops(strings, rows, 1, rule.stops, keys)
    keep_lengths(strings, rows, 1, rule.shortest, rule.longest)
    if rule.most_words > 1:
        if rows[1] * (rule.most_words - rule.fewest_words + 1) > bench.most_terms:
            return False
        word_grams(strings, rows, 1, rule.fewest_words, rule.most_words, bench.grams)
        strings = bench.grams
    find(layout.table, strings, rows[1], keys)
    place(layout.owners, strings, rows[1], fallback, keys, bench.spare)
    add_up(keys, rows, 1, bench.spare, bench.block)
    weigh(layout.weights, layout.owners, rows, 1, bench.block)
    for index in range(bench.block.indptr[1]):
        if not set_number(row, bench.block.indices[index], bench.block.data[index]):
            return False
    return True
