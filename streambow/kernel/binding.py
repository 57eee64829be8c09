"""Calls that cost next to nothing, for kernels that handle one short message.

Unpacking an array for a call takes as long as counting several words. So arguments that stay the
same are unpacked once, into memory that the kernel reads through a pointer.
"""

from collections.abc import Callable
from typing import Any, ClassVar

import numba
import numpy as np
from numba import types
from numba.core.registry import cpu_target
from numba.extending import NativeValue, models, register_model, unbox

from streambow.kernel.compiler import kernel


class _PinnedType(types.CPointer):
    pass


class Pinned:
    """A tuple in a kernel's own form. Pass `address`; the kernel reads the tuple as `pinned[0]`.

    All tuples of one class must hold arrays of the same types: they are worked out only once.
    """

    _forms: ClassVar[dict[type, tuple[Any, int, Callable[..., Any]]]] = {}

    def __init__(self, values: tuple[Any, ...]) -> None:
        if type(values) not in self._forms:
            kind, context = numba.typeof(values), cpu_target.target_context
            size = context.get_abi_sizeof(context.get_data_type(kind))
            pointer = _PinnedType(kind)
            self._forms[type(values)] = pointer, size, _write.compile((pointer, kind))
        self._numba_type_, size, write = self._forms[type(values)]
        self._values = values  # the copy holds bare pointers into these arrays
        self._memory = np.empty(size, np.uint8)
        self.address = self._memory.ctypes.data
        write(self.address, values)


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
