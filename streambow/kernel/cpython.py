"""Python's objects as kernels see them: by `id`, through the interpreter's API.

Reading a string where it lies spares joining and encoding a batch, which would cost as much as
counting it. The caller keeps each object alive. All but `character_at`, `copy_ascii` and
`find_byte` need the GIL.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from streambow.kernel.assumptions import ITEMS_AT, LENGTH_AT, TYPE_AT, UNICODE_SUBCLASS
from streambow.kernel.memory import BYTE, I32, I64, Code, operation

ASCII = 0  # the width of a string that is all ASCII; others take 1, 2 or 4 bytes a character
NOT_TEXT = -1
_OBJECT = BYTE.as_pointer()


def _call(code: Code, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(code.builder.module, kind, name)
    return code.builder.call(function, arguments)


def _object(code: Code, address: Any) -> Any:
    return code.builder.inttoptr(address, _OBJECT)


def _clear_error_if(code: Code, condition: Any) -> None:
    with code.builder.if_then(condition, likely=False):
        _call(code, "PyErr_Clear", ir.VoidType())


def _field(code: Code, address: Any, offset: Any) -> Any:
    builder = code.builder
    return builder.load(builder.inttoptr(builder.add(address, offset), I64.as_pointer()))


@operation(types.int64)
def type_of(code: Code, address: Any) -> Any:
    """The `id` of an object's type."""
    return _field(code, address, I64(TYPE_AT))


@operation(types.int64)
def list_length(code: Code, items: Any) -> Any:
    return _field(code, items, I64(LENGTH_AT))


@operation(types.int64)
def list_item(code: Code, items: Any, index: Any) -> Any:
    """As PyList_GET_ITEM, which is a macro: a call would double the cost of locating a string."""
    return _field(code, _field(code, items, I64(ITEMS_AT)), code.builder.mul(index, I64(8)))


def _append(code: Code, items: Any, item: Any) -> Any:
    status = _call(code, "PyList_Append", I32, _object(code, items), item)
    appended = cgutils.is_null(code.builder, status)
    _clear_error_if(code, code.builder.not_(appended))
    return appended


@operation(types.boolean)
def list_append(code: Code, items: Any, item: Any) -> Any:
    """False if memory ran out."""
    return _append(code, items, _object(code, item))


@operation(types.UniTuple(types.int64, 3))
def next_entry(code: Code, mapping: Any, position: Any) -> Any:
    """A dict's next position, key and value, starting from position 0. The key is 0 at the end."""
    builder = code.builder
    results = [cgutils.alloca_once_value(builder, value) for value in (position, I64(0), I64(0))]
    pointers = [builder.bitcast(result, _OBJECT.as_pointer()) for result in results[1:]]
    _call(code, "PyDict_Next", I32, _object(code, mapping), results[0], *pointers)
    return cgutils.pack_array(builder, [builder.load(result) for result in results])


@operation(types.UniTuple(types.int64, 3))
def inspect_text(code: Code, address: Any) -> Any:
    """The address, number and width of a string's characters."""
    builder, api = code.builder, code.context.get_python_api(code.builder)
    text = _object(code, address)
    result = cgutils.alloca_once_value(builder, ir.ArrayType(I64, 3)([0, 0, NOT_TEXT]))
    kind = builder.load(builder.inttoptr(builder.add(address, I64(TYPE_AT)), _OBJECT.as_pointer()))
    is_text = builder.icmp_unsigned("==", kind, api.get_c_object("PyUnicode_Type"))
    is_text = cgutils.alloca_once_value(builder, is_text)
    with builder.if_then(builder.not_(builder.load(is_text)), likely=False):
        flags = builder.and_(_call(code, "PyType_GetFlags", I32, kind), I32(UNICODE_SUBCLASS))
        builder.store(cgutils.is_true(builder, flags), is_text)
    with builder.if_then(builder.load(is_text)):
        _, data, length, width, is_ascii, _ = api.string_as_string_size_and_kind(text)
        width = builder.select(cgutils.is_true(builder, is_ascii), I32(ASCII), width)
        fields = [builder.ptrtoint(data, I64), length, builder.zext(width, I64)]
        builder.store(cgutils.pack_array(builder, fields), result)
    return builder.load(result)


@operation(types.int64)
def character_at(code: Code, address: Any, width: Any, index: Any) -> Any:
    builder = code.builder
    result = cgutils.alloca_once(builder, I64)
    done = builder.append_basic_block()
    switch = builder.switch(width, done)
    for size in (1, 2, 4):
        case = builder.append_basic_block()
        switch.add_case(I64(size), case)
        builder.position_at_end(case)
        characters = builder.inttoptr(address, ir.IntType(8 * size).as_pointer())
        builder.store(builder.zext(builder.load(builder.gep(characters, [index])), I64), result)
        builder.branch(done)
    builder.position_at_end(done)
    return builder.load(result)


@operation()
def copy_ascii(code: Code, target: Any, to: Any, address: Any, length: Any) -> None:
    pointer = code.pointer(target, to, BYTE, length)
    cgutils.raw_memcpy(code.builder, pointer, _object(code, address), length, 1)


@operation(types.int64)
def find_byte(code: Code, address: Any, length: Any, byte: Any) -> Any:
    """Where a byte first occurs, or `length`. Reads nothing past that, where a page may end."""
    builder = code.builder
    found = _call(code, "memchr", _OBJECT, _object(code, address), builder.trunc(byte, I32), length)
    offset = builder.sub(builder.ptrtoint(found, I64), address)
    return builder.select(cgutils.is_null(builder, found), length, offset)


@operation(types.boolean)
def set_decoded(code: Code, items: Any, index: Any, data: Any, start: Any, length: Any) -> Any:
    """`items[index] = data[start : start + length].decode()`; false if that fails."""
    builder = code.builder
    errors = code.context.insert_const_string(builder.module, "surrogatepass")
    pointer = code.pointer(data, start, BYTE, length)
    text = _call(code, "PyUnicode_DecodeUTF8", _OBJECT, pointer, length, errors)
    decoded = cgutils.is_not_null(builder, text)
    with builder.if_else(decoded) as (success, failure):
        with success:
            _call(code, "PyList_SetItem", I32, _object(code, items), index, text)
        with failure:
            _call(code, "PyErr_Clear", ir.VoidType())
    return decoded


@operation(types.boolean)
def set_number(code: Code, mapping: Any, key: Any, value: Any) -> Any:
    """`mapping[key] = value`, for an integer and a float; false if memory ran out."""
    builder, api = code.builder, code.context.get_python_api(code.builder)
    boxes = [api.long_from_longlong(key), api.float_from_double(value)]
    stored = cgutils.alloca_once_value(builder, cgutils.false_bit)
    with builder.if_then(builder.and_(*(cgutils.is_not_null(builder, box) for box in boxes))):
        status = api.dict_setitem(_object(code, mapping), *boxes)
        builder.store(cgutils.is_null(builder, status), stored)
    with builder.if_then(builder.not_(builder.load(stored)), likely=False):
        api.err_clear()
    for box in boxes:
        api.decref(box)
    return builder.load(stored)


@operation(types.int64)
def call(code: Code, function: Any, argument: Any) -> Any:
    """`function(argument)`, which the caller must `release`; 0 if that raised."""
    arguments = _object(code, function), _object(code, argument)
    result = _call(code, "PyObject_CallOneArg", _OBJECT, *arguments)
    _clear_error_if(code, cgutils.is_null(code.builder, result))
    return code.builder.ptrtoint(result, I64)


@operation()
def release(code: Code, address: Any) -> None:
    _call(code, "Py_DecRef", ir.VoidType(), _object(code, address))


@operation(types.int64)
def tuple_item(code: Code, items: Any, index: Any) -> Any:
    """0 if it is no tuple, or too short a one."""
    item = _call(code, "PyTuple_GetItem", _OBJECT, _object(code, items), index)
    _clear_error_if(code, cgutils.is_null(code.builder, item))
    return code.builder.ptrtoint(item, I64)


@operation(types.int64)
def integer_of(code: Code, address: Any) -> Any:
    """-1 if it is no integer of 64 bits."""
    number = _call(code, "PyLong_AsLongLong", I64, _object(code, address))
    _clear_error_if(code, code.builder.icmp_signed("==", number, I64(-1)))
    return number


@operation(types.UniTuple(types.int64, 2))
def inspect_bytes(code: Code, address: Any) -> Any:
    """The address and the length of the content of `bytes`; NOT_TEXT is any other's length."""
    builder = code.builder
    data, length = (cgutils.alloca_once_value(builder, I64(value)) for value in (0, NOT_TEXT))
    pointers = builder.bitcast(data, _OBJECT.as_pointer()), length
    status = _call(code, "PyBytes_AsStringAndSize", I32, _object(code, address), *pointers)
    _clear_error_if(code, cgutils.is_true(builder, status))
    return cgutils.pack_array(builder, [builder.load(data), builder.load(length)])
