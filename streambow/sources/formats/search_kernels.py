"""Finding a byte in a buffer, 64 places at a time."""

from streambow.kernel.compiler import kernel
from streambow.kernel.memory import count_ones, low_bits
from streambow.kernel.types import Array
from streambow.kernel.vectors import BLOCK, list_ones, unpadded_between


@kernel
def find_byte(data: Array, byte: int, gaps: Array, found: Array) -> int:
    """List the offsets of `byte`, but for those from the first to the second of a pair in `gaps`.

    Gives their number. They are all listed only if `found` has room for a block more than that.
    """
    count, most = 0, len(found) - BLOCK
    for pair in range(len(gaps) // 2 + 1):
        start = gaps[2 * pair - 1] + 1 if pair else 0
        stop = gaps[2 * pair] if 2 * pair < len(gaps) else len(data)
        for at in range(start, stop, BLOCK):
            hits = unpadded_between(data, at, byte, byte) & low_bits(stop - at)
            list_ones(found, min(count, most), hits, at)
            count += count_ones(hits)
    return count
