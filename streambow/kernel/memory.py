"""Unaligned loads and stores, and bit counts, which numba has no words for.

Every access through an array is checked under NUMBA_BOUNDSCHECK, as plain indexing is.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

BYTE, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


class Code:
    """The place in a kernel where an operation writes its LLVM instructions."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def pointer(self, array: Any, index: Any, kind: Any, count: Any = 1) -> Any:
        """A pointer to `count` values of `kind`, starting at `array[index]`."""
        builder = self.builder
        if config.BOUNDSCHECK:
            size = builder.mul(I64(count) if isinstance(count, int) else count, self._size(kind))
            start = builder.mul(index, array.itemsize)
            limit = builder.add(builder.mul(array.nitems, array.itemsize), I64(1))
            for offset in (start, builder.add(start, size)):
                cgutils.do_boundscheck(self.context, builder, offset, limit)
        return builder.bitcast(builder.gep(array.data, [index]), kind.as_pointer())

    def load(self, array: Any, index: Any, kind: Any) -> Any:
        return self.builder.load(self.pointer(array, index, kind), align=1)

    def store(self, array: Any, index: Any, value: Any) -> None:
        self.builder.store(value, self.pointer(array, index, value.type), align=1)

    def _size(self, kind: Any) -> Any:
        return I64(self.context.get_abi_sizeof(kind))


def operation(returns: Any = types.void) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(code, *arguments)` callable in kernels. Integers reach it as 64 bits."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            arguments = []
            values = cgutils.unpack_tuple(builder, packed[0])
            for kind, value in zip(signature.args[0], values, strict=True):
                if isinstance(kind, types.Array):
                    value = context.make_array(kind)(context, builder, value)
                elif isinstance(kind, types.Integer | types.Boolean):
                    value = context.cast(builder, value, kind, types.int64)
                arguments.append(value)
            result = emit(Code(context, builder), *arguments)
            return context.get_dummy_value() if result is None else result

        def typer(_: Any, *kinds: Any) -> Any:
            return returns(types.StarArgTuple.from_types(kinds)), generate

        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typer)

    return decorate


@operation(types.int64)
def load64(code: Code, array: Any, index: Any) -> Any:
    return code.load(array, index, I64)


@operation(types.int64)
def load32(code: Code, array: Any, index: Any) -> Any:
    return code.builder.zext(code.load(array, index, I32), I64)


@operation()
def store32(code: Code, array: Any, index: Any, value: Any) -> None:
    code.store(array, index, code.builder.trunc(value, I32))


@operation()
def copy16(code: Code, target: Any, to: Any, source: Any, start: Any) -> None:
    code.store(target, to, code.load(source, start, ir.VectorType(BYTE, 16)))


@operation()
def prefetch(code: Code, array: Any, index: Any) -> None:
    """Start to fetch `array[index]` into the cache. Any index is harmless."""
    builder = code.builder
    kind = ir.FunctionType(ir.VoidType(), [BYTE.as_pointer(), I32, I32, I32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    pointer = builder.bitcast(builder.gep(array.data, [index]), BYTE.as_pointer())
    builder.call(function, [pointer, I32(0), I32(3), I32(1)])


@operation(types.int64)
def choose(code: Code, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A conditional that stays free of branches, for conditions that follow no pattern."""
    builder = code.builder
    chosen = builder.select(builder.icmp_signed("!=", condition, I64(0)), if_true, if_false)
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen


@operation(types.int64)
def swap_bytes(code: Code, value: Any) -> Any:
    return code.builder.bswap(value)


@operation(types.int64)
def count_ones(code: Code, value: Any) -> Any:
    return code.builder.ctpop(value)


@operation(types.int64)
def trailing_zeros(code: Code, value: Any) -> Any:
    return code.builder.cttz(value, ir.IntType(1)(0))


@operation(types.int64)
def without_lowest_one(code: Code, value: Any) -> Any:
    return code.builder.and_(value, code.builder.sub(value, I64(1)))


@operation(types.int64)
def low_bits(code: Code, count: Any) -> Any:
    """A mask of `count` ones: none below 0, all from 64."""
    builder = code.builder
    mask = builder.not_(builder.shl(I64(-1), builder.and_(count, I64(63))))
    mask = builder.select(builder.icmp_signed(">", count, I64(63)), I64(-1), mask)
    return builder.select(builder.icmp_signed("<", count, I64(0)), I64(0), mask)


@operation(types.int64)
def folded_product(code: Code, left: Any, right: Any) -> Any:
    """The two halves of the 128-bit product, xored: a strong mix in one multiplication."""
    builder, wide = code.builder, ir.IntType(128)
    product = builder.mul(builder.zext(left, wide), builder.zext(right, wide))
    high = builder.trunc(builder.lshr(product, wide(64)), I64)
    return builder.xor(builder.trunc(product, I64), high)
