"""Calls that cost next to nothing, for kernels that handle one short message.

Unpacking an array for a call takes as long as counting several words. So arguments that stay the
same are unpacked once, into memory that the kernel reads through a pointer.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.registry import cpu_target
from numba.extending import NativeValue, models, register_model, unbox

from streambow.kernel.compiler import kernel


class _PinnedType(types.CPointer):
    pass


class Pinned:
    """A tuple in a kernel's own form. Pass `address`; the kernel reads the tuple as `pinned[0]`."""

    def __init__(self, values: tuple[Any, ...]) -> None:
        self._values = values  # the copy holds bare pointers into these arrays
        kind = numba.typeof(values)
        context = cpu_target.target_context
        self._memory = np.empty(context.get_abi_sizeof(context.get_data_type(kind)), np.uint8)
        self._numba_type_ = _PinnedType(kind)
        self.address = self._memory.ctypes.data
        bind(_write, self, values)(self.address, values)


register_model(_PinnedType)(models.PointerModel)


@unbox(_PinnedType)
def _unbox(kind: Any, address: Any, call: Any) -> Any:
    pointer = call.pyapi.long_as_voidptr(address)
    return NativeValue(call.builder.bitcast(pointer, call.context.get_value_type(kind)))


@kernel
def _write(pinned: Any, values: tuple[Any, ...]) -> None:
    pinned[0] = values


def bind(compiled: Any, *example: object) -> Callable[..., Any]:
    """The machine code for arguments typed like `example`, without the dispatcher's type checks."""
    return compiled.compile(tuple(numba.typeof(argument) for argument in example))
