"""wick.h in ctypes, which releases the GIL around every call."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterable
from ctypes import POINTER, c_char, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any, TypeAlias, cast

from ._errors import Error, InputError

File: TypeAlias = "str | os.PathLike[str] | bytes | bytearray | memoryview"
_Signatures: TypeAlias = dict[str, tuple[Any, ...]]

INVALID_INPUT = 4
TENSOR, NUMBER, NONE, STRING = range(4)


class Message(ctypes.Structure):
    _fields_ = (("text", c_char * 4096),)


class Sized(ctypes.Structure):
    """A struct that starts with its own size, by which the library knows which fields the caller has."""

    def __init__(self, **fields: Any) -> None:
        super().__init__(struct_size=ctypes.sizeof(self), **fields)


class Value(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("kind", c_int32),
        ("dtype", c_int32),
        ("rank", c_int32),
        ("sizes", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("data", c_void_p),
        ("dynamic", c_uint32),
        ("reserved", c_uint32),
    )


class Buffer(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("capacity", c_size_t))


class Source(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("fd", c_int32),
        ("path", c_char_p),
        ("data", c_char_p),
        ("offset", c_uint64),
        ("size", c_uint64),
    )


class Options(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("threads", c_int32),
        ("reference", c_uint32),
        ("instruction_limit", c_uint64),
        ("memory_limit", c_uint64),
        ("rank_limit", c_uint64),
        ("seed", c_uint64),
        ("precision", c_int32),
        ("reserved", c_uint32),
    )


# The result and the parameters of each function that cannot fail.
_INFALLIBLE: _Signatures = {
    "wick_version": (c_char_p,),
    "wick_dtype_name": (c_char_p, c_int32),
    "wick_program_free": (None, c_void_p),
    "wick_program_method_count": (c_size_t, c_void_p),
    "wick_program_method_name": (c_char_p, c_void_p, c_size_t),
    "wick_program_method_is_metadata": (c_int32, c_void_p, c_size_t),
    "wick_instance_free": (None, c_void_p),
    "wick_method_fallback_reason": (c_char_p, c_void_p),
    "wick_method_input_count": (c_size_t, c_void_p),
    "wick_method_input_name": (c_char_p, c_void_p, c_size_t),
    "wick_method_input_nesting": (c_char_p, c_void_p),
    "wick_method_output_count": (c_size_t, c_void_p),
    "wick_method_output_name": (c_char_p, c_void_p, c_size_t),
    "wick_method_output_nesting": (c_char_p, c_void_p),
}

# The parameters of the others, without the last, which takes the message.
_FALLIBLE: _Signatures = {
    "wick_program_load": (POINTER(Source), POINTER(Source), c_size_t, POINTER(c_void_p)),
    "wick_program_arena_size": (c_void_p, POINTER(c_uint64)),
    "wick_instance_create": (c_void_p, POINTER(Options), POINTER(c_void_p)),
    "wick_instance_method": (c_void_p, c_char_p, POINTER(c_void_p)),
    "wick_instance_reset": (c_void_p,),
    "wick_instance_save_state": (c_void_p, c_void_p, c_size_t, POINTER(c_size_t)),
    "wick_instance_restore_state": (c_void_p, c_char_p, c_size_t),
    "wick_method_describe_input": (c_void_p, c_size_t, POINTER(Value)),
    "wick_method_describe_output": (c_void_p, c_size_t, POINTER(Value)),
    "wick_method_run": (c_void_p, POINTER(Value), c_size_t),
    "wick_method_input_place": (c_void_p, c_size_t, POINTER(c_void_p)),
    "wick_method_run_in_place": (c_void_p, POINTER(Value), c_size_t, POINTER(Buffer), c_size_t),
    "wick_method_output": (c_void_p, c_size_t, POINTER(Value)),
    "wick_value_copy": (POINTER(Value), c_void_p, c_size_t),
}


def open_library(variable: str, name: str, infallible: _Signatures, fallible: _Signatures) -> ctypes.CDLL:
    """The one that an environment variable names, or else the package's own."""
    path = os.environ.get(variable) or str(Path(__file__).with_name(name))
    try:
        opened = ctypes.CDLL(path)
    except OSError as error:
        raise ImportError(
            f"{error}. Run `pip install .` in Wick's checkout, or set {variable} to its shared library."
        ) from None
    with_messages = {name: (c_int32, *parameters, POINTER(Message)) for name, parameters in fallible.items()}
    for symbol, (result, *parameters) in (infallible | with_messages).items():
        function = getattr(opened, symbol)
        function.restype, function.argtypes = result, parameters
    return opened


library = open_library("WICK_LIBRARY", "libwick.so", _INFALLIBLE, _FALLIBLE)


def call(function: Any, *arguments: Any) -> None:
    """Calls a fallible function, and raises its message if it fails."""
    message = Message()
    if status := function(*arguments, message):
        raise (InputError if status == INVALID_INPUT else Error)(message.text.decode(errors="replace"))


def source_of(file: File) -> Source:
    if isinstance(file, bytes | bytearray | memoryview):
        data = bytes(file)  # Copies only what could change after it has been verified.
        return Source(data=data, size=len(data))
    path = os.fsencode(file)
    if b"\0" in path:
        raise ValueError(f"the path {file!r} has a null byte")
    return Source(path=path)


def sources_of(files: File | Iterable[File]) -> list[Source]:
    is_one = isinstance(files, str | os.PathLike | bytes | bytearray | memoryview)
    return [source_of(file) for file in cast("Iterable[File]", [files] if is_one else files)]
