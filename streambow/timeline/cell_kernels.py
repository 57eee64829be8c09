"""Kernels on the timeline's periods and on their cells, each one term's count in one period."""

from typing import Any

import numpy as np
from numba import int64, uint64

from streambow.kernel.compiler import inlined, kernel
from streambow.kernel.memory import choose, prefetch
from streambow.kernel.types import Array

# A period is cut into SLOTS equal parts, and `slots` has a bit for each part that was used.
SLOTS = 16
# Times are epoch milliseconds. A term that has no cell was in at most `floor` of the documents.
PERIOD = np.dtype(
    [(name, "i8") for name in ("start", "width", "n_docs", "floor", "first")]
    + [("size", "i4"), ("slots", "i4")]
)
# The true count lies in [df, df + error]. An error of AT_FLOOR stands for the period's floor.
CELL = np.dtype([("term", "i4"), ("df", "u4"), ("error", "u2"), ("slots", "u2")])
AT_FLOOR = 2**16 - 1
MOST_DF = 2**32 - 1
# While a period is open, a term's mark holds its slots and, above them, its count.
_DF_SHIFT = 16
_IN_DOCUMENT = 1 << 62  # set only while one document is looked through
MOST_OPEN_DOCS = 2**23 - 1
# The places in `ends`: periods, cells, and documents in the open period (0 if none is open).
PERIODS, CELLS, OPEN_DOCS = 0, 1, 2
N_GRADES = 256 + 32 * 64


@kernel
def translate(numbers: Array, known: Array, terms: Array, unknown: Array) -> int:
    """Look the counter's term numbers up in `known`. Lists the places that it has no term for."""
    count, last = 0, uint64(len(known) - 1)
    for index in range(len(numbers)):
        terms[index] = known[min(uint64(numbers[index]), last)]
    for index in range(len(numbers)):
        unknown[uint64(count)] = index
        count += terms[index] < 0
    return count


@kernel
def first_places(terms: Array, known: int, places: Array) -> int:
    """Where each term from the number `known` on first occurs. They must come in order."""
    count = 0
    for index in range(len(terms)):
        if terms[index] == known + count:
            places[count] = index
            count += 1
    return count


@inlined
def _close(periods: Array, cells: Array, marks: Array, ends: Array) -> None:
    if not ends[OPEN_DOCS]:
        return
    period = periods[ends[PERIODS] - 1]
    period.n_docs, period.size = ends[OPEN_DOCS], ends[CELLS] - period.first
    for index in range(period.first, ends[CELLS]):
        cell = cells[uint64(index)]
        mark = marks[uint64(cell.term)]
        cell.df, cell.error, cell.slots = mark >> _DF_SHIFT & 0xFFFFFF, 0, mark & 0xFFFF
        marks[uint64(cell.term)] = 0
    ends[OPEN_DOCS] = 0


@kernel
def close(periods: Array, cells: Array, marks: Array, ends: Array) -> None:
    """Move the open period's counts from the marks to its cells."""
    _close(periods, cells, marks, ends)


@kernel
def find_first_uses(marks: Array, terms: Array, rows: Array, places: Array) -> int:
    """List the places where a document first uses a term, and give their number."""
    count = 0
    for doc in range(len(rows) - 1):
        first = count
        for index in range(rows[doc], rows[doc + 1]):
            term = uint64(terms[uint64(index)])
            places[uint64(count)] = index
            count += marks[term] & _IN_DOCUMENT == 0
            marks[term] |= _IN_DOCUMENT
        for index in range(first, count):
            marks[uint64(terms[uint64(places[uint64(index)])])] ^= _IN_DOCUMENT
    return count


@inlined
def _mark(cells: Array, end: int, marks: Array, terms: Array, low: int, high: int, bit: int) -> int:
    """Count one slot's first uses. Gives the new number of cells."""
    for index in range(uint64(low), uint64(high)):
        prefetch(marks, terms[min(index + uint64(32), uint64(len(terms) - 1))])
        term = terms[index]
        mark = marks[uint64(term)]
        marks[uint64(term)] = (mark | bit) + (1 << _DF_SHIFT)
        cells[uint64(end)].term = term  # stays only if the period had no such cell
        end += mark == 0
    return end


@inlined
def _count_below(places: Array, limit: int) -> int:
    low, high = 0, len(places)
    while low < high:
        middle = low + high >> 1
        is_below = places[uint64(middle)] < limit
        low, high = choose(is_below, middle + 1, low), choose(is_below, high, middle)
    return low


@kernel
def record(
    periods: Array,
    cells: Array,
    marks: Array,
    ends: Array,
    terms: Array,
    rows: Array,
    uses: Array,
    times: Array,
    width: int,
    used: Array,
) -> None:
    """Count documents, appending a period each time that the stream moves to another.

    `uses` are the places of their first uses of terms, and `used` is room for those terms.
    """
    for index in range(len(uses)):
        used[index] = terms[uint64(uses[index])]
    doc = use = 0
    while doc < len(times):
        time = int64(np.floor(times[doc] * 1000))
        is_open = 0 < ends[OPEN_DOCS] < MOST_OPEN_DOCS
        if not is_open or not 0 <= time - periods[ends[PERIODS] - 1].start < width:
            _close(periods, cells, marks, ends)
            period = periods[ends[PERIODS]]
            period.start, period.width, period.first = time // width * width, width, ends[CELLS]
            period.floor = period.slots = 0
            ends[PERIODS] += 1
        period = periods[ends[PERIODS] - 1]
        slot = (time - period.start) * SLOTS // width
        low = period.start + (slot * width + SLOTS - 1) // SLOTS
        high = period.start + ((slot + 1) * width + SLOTS - 1) // SLOTS
        first, most = doc, min(len(times), doc + MOST_OPEN_DOCS - ends[OPEN_DOCS])
        while doc == first or (doc < most and low <= times[uint64(doc)] * 1000 < high):
            doc += 1
        start, use = use, _count_below(uses, rows[doc])
        ends[CELLS] = _mark(cells, ends[CELLS], marks, used, start, use, 1 << slot)
        ends[OPEN_DOCS] += doc - first
        period.slots |= 1 << slot


@inlined
def error_of(cell: Any, floor: int) -> int:
    return floor if cell.error == AT_FLOOR else int64(cell.error)


@kernel
def combine(
    periods: Array, bounds: Array, cells: Array, marks: Array, sums: Array, summed: Array
) -> int:
    """Add up each group of periods that `bounds` marks off, into `sums` and the cells `summed`.

    A period with fewer than no documents is subtracted, and must come last in its group. A term's
    error is the sum of the floors, less what its cells rule out. Gives the number of cells.
    """
    end = 0
    for group in range(len(sums)):
        total, first = sums[group], end
        total.n_docs = total.floor = total.slots = 0
        alone = bounds[group + 1] - bounds[group] == 1
        for member in range(bounds[group], bounds[group + 1]):
            period = periods[member]
            total.n_docs += period.n_docs
            total.floor += period.floor
            total.slots |= period.slots
            source = cells[period.first : period.first + period.size]
            if alone:
                for index in range(len(source)):
                    summed[uint64(end + index)] = source[index]
                end += len(source)
            elif period.n_docs < 0:
                _subtract(source, marks, summed[first:])
            else:
                end = first + _add(source, period.floor, marks, summed[first:], end - first)
        for index in range(end if alone else first, end):
            cell = summed[uint64(index)]
            ruled_out = marks[uint64(cell.term)] >> 32
            cell.error = min(max(total.floor - ruled_out, 0), AT_FLOOR)
            marks[uint64(cell.term)] = 0
        total.first, total.size = first, end - first
    return end


@inlined
def _add(source: Array, floor: int, marks: Array, summed: Array, size: int) -> int:
    """A mark's low half is the place of the term's sum plus one; its high half is ruled out."""
    for index in range(len(source)):
        cell = source[index]
        mark = marks[uint64(cell.term)]
        if mark == 0:
            summed[uint64(size)] = cell
            size = mark = size + 1
        else:
            total = summed[uint64((mark & 0xFFFFFFFF) - 1)]
            total.df = min(int64(total.df) + int64(cell.df), MOST_DF)
            total.slots |= cell.slots
        marks[uint64(cell.term)] = mark + (floor - error_of(cell, floor) << 32)
    return size


@inlined
def _subtract(source: Array, marks: Array, summed: Array) -> None:
    for index in range(len(source)):
        cell = source[index]
        mark = marks[uint64(cell.term)]
        if mark:
            total = summed[uint64((mark & 0xFFFFFFFF) - 1)]
            total.df = max(int64(total.df) - int64(cell.df), 0)


@inlined
def _grade(count: int) -> int:
    """Small counts as they are, and then 32 steps to each doubling."""
    return count if count < 256 else int64(32 * np.log2(count))


@kernel
def rank(periods: Array, cells: Array, places: Array, ranks: Array, best_ranks: Array) -> None:
    """Each cell's rank in its period, highest upper bound first, and each term's best rank."""
    for number in range(len(periods)):
        period, highest = periods[number], 0
        for index in range(period.first, period.first + period.size):
            cell = cells[uint64(index)]
            grade = ranks[uint64(index)] = _grade(cell.df + error_of(cell, period.floor))
            places[uint64(grade)] += 1
            highest = max(highest, grade)
        above = 0
        for grade in range(highest, -1, -1):
            places[grade], above = above, above + places[grade]
        for index in range(period.first, period.first + period.size):
            grade, term = uint64(ranks[uint64(index)]), uint64(cells[uint64(index)].term)
            place = ranks[uint64(index)] = places[grade]
            places[grade] = place + 1
            best_ranks[term] = min(best_ranks[term], place)
        for grade in range(highest + 1):
            places[grade] = 0


@kernel
def keep(periods: Array, cells: Array, kept: Array, numbers: Array, cover: bool) -> int:
    """Drop the cells that are not `kept`, and give the others' terms their new `numbers`.

    With `cover`, each floor rises to the upper bounds that are dropped. Gives the number of cells.
    """
    end = 0
    for number in range(len(periods)):
        period, first, highest = periods[number], end, 0
        for index in range(period.first, period.first + period.size):
            cell, stays = cells[uint64(index)], kept[uint64(index)]
            highest = max(highest, choose(stays, 0, cell.df + error_of(cell, period.floor)))
            cell.term = numbers[uint64(cell.term)]
            cells[uint64(end)] = cell
            end += stays
        period.first, period.size = first, end - first
        if cover:
            period.floor = max(period.floor, highest)
    return end


@kernel
def add_up(periods: Array, cells: Array, df: Array, ruled_out: Array) -> None:
    """Each term's count in these periods, and how much less its error is than their floors."""
    for number in range(len(periods)):
        period = periods[number]
        for index in range(period.first, period.first + period.size):
            cell = cells[uint64(index)]
            df[uint64(cell.term)] += cell.df
            if period.floor:
                ruled_out[uint64(cell.term)] += period.floor - error_of(cell, period.floor)
