"""Converts between the C API's values and Python's: arrays, tensors, numbers, strings and None."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import math
import sys
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ._c_api import NONE, NUMBER, STRING, TENSOR, Buffer, Value, call, library
from ._errors import Error, InputError

# Wick, NumPy, ml_dtypes and PyTorch all give a dtype the same name.
_NAMES = {code: name.decode() for code in range(128) if (name := library.wick_dtype_name(code))}
_CODES = {name: code for code, name in _NAMES.items()}
# How NumPy holds and saves bfloat16 when ml_dtypes is not there to name it.
_OPAQUE_BFLOAT16 = np.dtype("V2")


@dataclass(frozen=True)
class ValueInfo:
    """What a method takes or gives in one position."""

    kind: Literal["tensor", "number", "none", "string"]
    dtype: str | None = None
    shape: tuple[int, ...] = ()
    dynamic: bool = False
    """Whether `shape` is only an upper bound."""
    name: str = field(default="", compare=False)
    """The model's own, such as "wave" or "state.0.keys", or else the position, such as "2"."""


def describe(value: Value, name: str) -> ValueInfo:
    if value.kind in (NONE, STRING):
        return ValueInfo("none" if value.kind == NONE else "string", name=name)
    kind: Literal["tensor", "number"] = "tensor" if value.kind == TENSOR else "number"
    return ValueInfo(kind, _NAMES[value.dtype], tuple(value.sizes[: value.rank]), bool(value.dynamic), name)


def is_torch_tensor(item: object) -> bool:
    torch = sys.modules.get("torch")  # Whoever holds a tensor has imported it.
    return torch is not None and isinstance(item, torch.Tensor)


def borrow(item: Any) -> Value:
    """Describes `item` in place where that is possible. The result keeps the memory alive."""
    if item is None:
        return Value(kind=NONE)
    if is_torch_tensor(item):
        return _borrow_tensor(item)
    if isinstance(item, np.ndarray | np.generic):
        return _borrow_array(TENSOR, np.asarray(item))
    if isinstance(item, str):
        return _borrow_array(STRING, np.frombuffer(item.encode(), np.uint8))
    if isinstance(item, bool | float):
        return _borrow_array(NUMBER, np.array(item))
    if isinstance(item, int):
        if not -(2**63) <= item < 2**63:
            raise InputError(f"{item} does not fit in int64")
        return _borrow_array(NUMBER, np.array(item, np.int64))
    raise InputError(f"expected an array, a tensor, a number, a string or None, got {type(item).__name__}")


def _borrow_array(kind: int, array: np.ndarray) -> Value:
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    code, size = _code_of(array.dtype), array.itemsize
    if array.ctypes.data % min(size, 8) or any(stride < 0 or stride % size for stride in array.strides):
        array = array.copy()
    return _value(kind, code, array.shape, [stride // size for stride in array.strides], array.ctypes.data, array)


def _borrow_tensor(tensor: Any) -> Value:
    if not tensor.is_cpu or tensor.layout != sys.modules["torch"].strided or tensor.is_nested:
        raise InputError(f"expected a dense tensor on the CPU, got a {tensor.layout} one on {tensor.device}")
    tensor = tensor.resolve_conj().resolve_neg()
    return _value(TENSOR, _code_of(tensor.dtype), tensor.shape, tensor.stride(), tensor.data_ptr(), tensor)


def _value(kind: int, dtype: int, sizes: Any, strides: Any, address: int, owner: object) -> Value:
    numbers = ctypes.c_int64 * len(sizes)
    value = Value(
        kind=kind, dtype=dtype, rank=len(sizes), sizes=numbers(*sizes), strides=numbers(*strides), data=address
    )
    value.owner = owner
    return value


@functools.cache
def _code_of(dtype: Any) -> int:
    name = str(dtype).removeprefix("torch.")
    if name == str(_OPAQUE_BFLOAT16):
        name = "bfloat16"
    if name not in _CODES:
        raise InputError(f"Wick has no dtype {name}")
    return _CODES[name]


@functools.cache
def _numpy_dtype(name: str) -> np.dtype:
    with contextlib.suppress(TypeError):
        return np.dtype(name)
    try:
        import ml_dtypes

        return np.dtype(getattr(ml_dtypes, name))
    except (ImportError, AttributeError):
        if name == "bfloat16":
            return _OPAQUE_BFLOAT16
        raise Error(f"NumPy has no {name}: install ml_dtypes, or pass torch tensors to get tensors back") from None


def copy_out(value: Value, as_tensor: bool) -> Any:
    """A row-major copy of an output, which Python owns."""
    if value.kind == NONE:
        return None
    copy = empty_like(value, as_tensor and value.kind == TENSOR)
    buffer = buffer_of(copy)
    call(library.wick_value_copy, value, buffer.data, buffer.capacity)
    if value.kind == STRING:
        return copy.tobytes().decode(errors="replace")
    return copy.item() if value.kind == NUMBER else copy


def empty_like(value: Value, as_tensor: bool) -> Any:
    name, shape = _NAMES[value.dtype], value.sizes[: value.rank]
    if as_tensor:
        torch = sys.modules["torch"]
        return torch.empty(shape, dtype=getattr(torch, name), device="cpu")
    return np.empty(shape, _numpy_dtype(name))


def buffer_of(item: Any) -> Buffer:
    """Of a row-major array or tensor, or of None."""
    if item is None:
        return Buffer()
    return Buffer(item.ctypes.data if isinstance(item, np.ndarray) else item.data_ptr(), item.nbytes)


def check_buffer(item: Any, described: Value) -> None:
    if isinstance(item, np.ndarray):
        is_plain = item.flags.c_contiguous and item.flags.writeable and item.dtype.isnative
    else:
        is_plain = is_torch_tensor(item) and item.is_cpu and item.is_contiguous() and not item.is_conj()
    if not is_plain:
        raise InputError("its buffer must be a writable, row-major array or tensor")
    if described.kind == TENSOR and _code_of(item.dtype) != described.dtype:
        raise InputError(f"it is {_NAMES[described.dtype]}, but its buffer is {item.dtype}")


def part_of(item: Any, value: Value) -> Any:
    """The start of a buffer, in the shape of the output that it has been given."""
    shape = tuple(value.sizes[: value.rank])
    return item if item.shape == shape else item.reshape(-1)[: math.prod(shape)].reshape(shape)


def array_at(address: int, described: Value, shape: tuple[int, ...] | None, owner: object) -> np.ndarray:
    """Over the place of an input, in the order of its strides."""
    bounds, dtype = tuple(described.sizes[: described.rank]), _numpy_dtype(_NAMES[described.dtype])
    shape = bounds if shape is None else tuple(shape)
    if len(shape) != len(bounds) or not all(0 <= size <= most for size, most in zip(shape, bounds, strict=True)):
        raise InputError(f"the shape {shape} is not within the input's, {bounds}")
    memory: Any = (ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(address)
    memory.owner = owner
    order = sorted(range(len(shape)), key=lambda dim: -described.strides[dim])
    return np.frombuffer(memory, dtype).reshape([shape[dim] for dim in order]).transpose(np.argsort(order))
