"""Asking the client's message objects for their contents, with no list or tuple kept for any."""

from streambow.kernel.compiler import gil_kernel
from streambow.kernel.cpython import (
    call,
    copy_ascii,
    inspect_bytes,
    integer_of,
    list_item,
    release,
    tuple_item,
)
from streambow.kernel.types import Array

FAILED = -1
_NEWLINE = 10


@gil_kernel
def read_numbers(messages: int, getter: int, is_pair: bool, numbers: Array) -> bool:
    """What `getter` gives for each message, or the second of the pair that it gives."""
    for index in range(len(numbers)):
        answer = call(getter, list_item(messages, index))
        number = tuple_item(answer, 1) if answer and is_pair else answer
        numbers[index] = integer_of(number) if number else -1
        release(answer)
        if not number:
            return False
    return True


@gil_kernel
def read_values(
    messages: int, getter: int, first: int, lengths: Array, data: Array, size: int
) -> tuple[int, int]:
    """Append the values from `first` on to `data[:size]`, with a line feed after each. One that is
    None has the length -1. Gives the index of the first that had no room, or FAILED; and the size.
    """
    for index in range(first, len(lengths)):
        value = call(getter, list_item(messages, index))
        if not value:
            return FAILED, size
        address, length = inspect_bytes(value)
        lengths[index], end = length, size + length
        if size <= end < len(data):
            copy_ascii(data, size, address, length)
            data[end] = _NEWLINE
        release(value)
        if end >= len(data):
            return index, size
        size = end + 1
    return len(lengths), size
