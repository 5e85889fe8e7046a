"""Loading a program and calling its methods."""

from __future__ import annotations

import ctypes
import math
import operator
import secrets
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Literal

import numpy as np

from ._c_api import TENSOR, Buffer, File, Options, Source, Value, call, library, source_of, sources_of
from ._errors import Error, InputError
from ._nesting import Nesting, flat, is_container, nester
from ._values import (
    ValueInfo,
    array_at,
    borrow,
    buffer_of,
    check_buffer,
    copy_out,
    describe,
    empty_like,
    is_torch_tensor,
    part_of,
)

# An output of so many elements is worth allocating first, so that it need not be copied.
_LARGE_OUTPUT = 1 << 14


@dataclass(frozen=True)
class Signature:
    """What a method takes and gives. Inputs that the model writes to come back first among the outputs."""

    inputs: tuple[ValueInfo, ...]
    outputs: tuple[ValueInfo, ...]


class Program:
    """A loaded .pte file with its state. Get one from `load`.

    Any thread may use it, and calls take turns. To run calls side by side, load the file once for each thread.
    """

    methods: tuple[str, ...]
    """The names of its methods."""

    def __init__(self, source: Source, data_files: list[Source], options: Options, structured: bool = False) -> None:
        program, self._instance = ctypes.c_void_p(), ctypes.c_void_p()
        call(library.wick_program_load, source, (Source * len(data_files))(*data_files), len(data_files), program)
        try:
            count = library.wick_program_method_count(program)
            names = (library.wick_program_method_name(program, index) for index in range(count))
            self.methods = tuple(name.decode(errors="surrogateescape") for name in names)
            is_metadata = library.wick_program_method_is_metadata
            self._metadata_keys = [name for index, name in enumerate(self.methods) if is_metadata(program, index)]
            call(library.wick_instance_create, program, options, self._instance)
        finally:
            library.wick_program_free(program)
        self._borrowed = source, data_files
        self._structured = structured
        self._nestings: dict[str, Nesting] = {}
        self._nesters: dict[str, Callable[[Sequence[Any]], Any]] = {}
        self._large_outputs: dict[str, list[Value | None]] = {}
        # Not at exit, when a daemon thread may still be in a call.
        weakref.finalize(self, library.wick_instance_free, self._instance).atexit = False
        # Held until a call's outputs are copied, because the next call or a reset overwrites them.
        self._turn = threading.Lock()

    def __call__(self, /, *inputs: Any, **keywords: Any) -> Any:
        """Runs the method "forward"."""
        return self._call("forward", inputs, keywords)

    def run(self, method: str, *inputs: Any, **keywords: Any) -> Any:
        """Runs a method on arrays, torch tensors or numbers, which may be nested in tuples, lists and dicts.

        Dicts and keyword arguments are matched by the names that they had at export.

        Returns the output, or a tuple if there are several, unless the program was loaded with `structured`. They are
        copies: torch tensors if any input is one, and otherwise NumPy arrays.
        """
        return self._call(method, inputs, keywords)

    def input_place(self, position: int, shape: tuple[int, ...] | None = None, method: str = "forward") -> np.ndarray:
        """An array over the memory where a method keeps an input, by default at its largest shape.

        A call that is given it copies nothing. Calls overwrite it, so fill it before each.
        """
        handle, described, address = self._method(method), Value(), ctypes.c_void_p()
        with self._turn:
            call(library.wick_method_input_place, handle, position, address)
        call(library.wick_method_describe_input, handle, position, described)
        return array_at(address.value or 0, described, shape, owner=self)

    def run_in_place(self, inputs: Sequence[Any], out: Sequence[Any], method: str = "forward") -> tuple[Any, ...]:
        """Runs a method on flat inputs. `out` has an array, a tensor or None for each output, with room for its largest
        shape. Returns the parts of those that were written, and copies in the places of None."""
        described = _each(library.wick_method_describe_output, library.wick_method_output_count, self._method(method))
        for position, (item, output) in enumerate(zip(out, described, strict=False)):
            try:
                if item is not None:
                    check_buffer(item, output)
            except InputError as error:
                raise InputError(f"{method}: output {position}: {error}") from None
        return self._run(method, inputs, any(map(is_torch_tensor, inputs)), out)

    @property
    def metadata(self) -> dict[str, Any]:
        """What the file stores by key, such as "sample_rate": a copy of what each of its constant methods returns."""
        return {key: self._nest(key, self._run(key, (), as_tensors=False)) for key in self._metadata_keys}

    def signature(self, method: str = "forward") -> Signature:
        """The names, dtypes and shapes of a method's inputs and outputs. Loads the method, as its first call does."""
        handle = self._method(method)
        inputs = _each(library.wick_method_describe_input, library.wick_method_input_count, handle)
        outputs = _each(library.wick_method_describe_output, library.wick_method_output_count, handle)
        return Signature(
            _described(inputs, library.wick_method_input_name, handle),
            _described(outputs, library.wick_method_output_name, handle),
        )

    def fallback_reason(self, method: str = "forward") -> str | None:
        """Why the optimizer had to leave a method, or a part of it, to run as written, which is correct but slow.

        None if it did not, or if `reference` was asked for. Loads the method, as its first call does.
        """
        reason: bytes | None = library.wick_method_fallback_reason(self._method(method))
        return None if reason is None else reason.decode(errors="replace")

    def reset(self) -> None:
        """Returns the state, which is what methods carry from call to call, to what it was after loading."""
        with self._turn:
            call(library.wick_instance_reset, self._instance)

    def save_state(self) -> bytes:
        """The state, for `restore_state` on this or another load of the same file."""
        size = ctypes.c_size_t()
        with self._turn:
            call(library.wick_instance_save_state, self._instance, None, 0, size)
            state = ctypes.create_string_buffer(size.value)
            call(library.wick_instance_save_state, self._instance, state, len(state), size)
        return state.raw

    def restore_state(self, state: bytes | bytearray | memoryview) -> None:
        """Takes any bytes-like object. Raises, and changes nothing, if it is damaged or belongs to another file."""
        if not isinstance(state, bytes):
            state = memoryview(state).tobytes()  # A copy, which no thread can change once it has been checked.
        with self._turn:
            call(library.wick_instance_restore_state, self._instance, state, len(state))

    def __reduce__(self) -> Any:
        raise TypeError("a wick.Program cannot be copied or pickled: load its file again")

    def _call(self, method: str, inputs: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        if keywords or any(map(is_container, inputs)):
            if method not in self._nestings:
                spec = library.wick_method_input_nesting(self._method(method))
                self._nestings[method] = Nesting(spec, self.signature(method).inputs)
            try:
                inputs = self._nestings[method].flatten(inputs, keywords)
            except InputError as error:
                raise InputError(f"{method}: {error}") from None
        outputs = self._run(method, inputs, as_tensors=any(map(is_torch_tensor, inputs)))
        return self._nest(method, outputs) if self._structured else flat(outputs)

    def _nest(self, method: str, outputs: Sequence[Any]) -> Any:
        if method not in self._nesters:
            self._nesters[method] = nester(library.wick_method_output_nesting(self._method(method)), len(outputs))
        return self._nesters[method](outputs)

    def _run(self, method: str, inputs: Sequence[Any], as_tensors: bool, out: Sequence[Any] = ()) -> tuple[Any, ...]:
        values = []
        for position, item in enumerate(inputs):
            try:
                values.append(borrow(item))
            except InputError as error:
                raise InputError(f"{method}: input {position}: {error}") from None
        with self._turn:
            handle = self._method(method)
            out = out or [each and empty_like(each, as_tensors) for each in self._large_outputs_of(method, handle)]
            buffers = (Buffer * len(out))(*map(buffer_of, out))
            call(
                library.wick_method_run_in_place, handle, (Value * len(values))(*values), len(values), buffers, len(out)
            )
            outputs = _each(library.wick_method_output, library.wick_method_output_count, handle)
            return tuple(
                copy_out(value, as_tensors) if item is None else part_of(item, value)
                for value, item in zip_longest(outputs, out)
            )

    def _large_outputs_of(self, method: str, handle: ctypes.c_void_p) -> list[Value | None]:
        """Their descriptions, among None for the others. Empty if there are only others."""
        if method not in self._large_outputs:
            described = _each(library.wick_method_describe_output, library.wick_method_output_count, handle)
            large = [each if _is_large(each) else None for each in described]
            self._large_outputs[method] = large if any(large) else []
        return self._large_outputs[method]

    def _method(self, name: str) -> ctypes.c_void_p:
        if name not in self.methods:
            raise Error(f"the program has no method {name!r}, only {', '.join(map(repr, self.methods))}")
        handle = ctypes.c_void_p()
        call(library.wick_instance_method, self._instance, name.encode(errors="surrogateescape"), handle)
        return handle


def load(
    program: File,
    data_files: File | Iterable[File] = (),
    *,
    threads: int = 0,
    reference: bool = False,
    memory_limit: int = 0,
    instruction_limit: int = 0,
    seed: int | None = 0,
    precision: Literal["float32", "bfloat16", "float16"] = "float32",
    structured: bool = False,
) -> Program:
    """Loads a .pte file, from a path or from its bytes.

    Args:
        program: A path is mapped into memory, so the file must not be overwritten in place while the result lives.
        data_files: The .ptd files that hold weights kept outside the program.
        threads: 0 means one for each performance core.
        reference: Run the file as written, with no optimizer and on the plain loops, as firmware does.
        memory_limit: The most bytes that the program may ask for. 0 means 16 GiB.
        instruction_limit: The most instructions in one call. 0 means 100 million.
        seed: Where each method's random numbers start, at first and after a reset. None draws one from the system.
        precision: The narrowest numbers that float32 layers may multiply, if the processor has instructions for them.
        structured: Return results in the model's own tuples, lists and dicts, rather than flat.
    """
    # ctypes would wrap these around in silence.
    if not (0 <= threads < 2**31 and 0 <= memory_limit < 2**64 and 0 <= instruction_limit < 2**64):
        raise ValueError("threads, memory_limit or instruction_limit is negative or too large")
    seed = secrets.randbits(64) if seed is None else operator.index(seed)
    if not 0 <= seed < 2**64:
        raise ValueError(f"the seed is {seed}, but must be from 0 to 2**64 - 1")
    precisions = ("float32", "bfloat16", "float16")
    if precision not in precisions:
        raise ValueError(f"the precision is {precision!r}, but must be one of {', '.join(precisions)}")
    options = Options(
        threads=threads,
        reference=bool(reference),
        memory_limit=memory_limit,
        instruction_limit=instruction_limit,
        seed=seed,
        precision=precisions.index(precision),
    )
    return Program(source_of(program), sources_of(data_files), options, structured)


def arena_size(program: File) -> int:
    """In bytes, on a 32-bit microcontroller."""
    source, handle, size = source_of(program), ctypes.c_void_p(), ctypes.c_uint64()
    call(library.wick_program_load, source, None, 0, handle)
    try:
        call(library.wick_program_arena_size, handle, size)
    finally:
        library.wick_program_free(handle)
    return size.value


def _is_large(output: Value) -> bool:
    return output.kind == TENSOR and not output.dynamic and math.prod(output.sizes[: output.rank]) >= _LARGE_OUTPUT


def _described(values: list[Value], name: Any, method: ctypes.c_void_p) -> tuple[ValueInfo, ...]:
    return tuple(describe(value, name(method, index).decode(errors="replace")) for index, value in enumerate(values))


def _each(get: Any, count: Any, method: ctypes.c_void_p) -> list[Value]:
    values = [Value() for _ in range(count(method))]
    for index, value in enumerate(values):
        call(get, method, index, value)
    return values
