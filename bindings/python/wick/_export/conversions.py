"""Keeps sizes dynamic through int(), float(), len(), range() and math's functions, which must return plain numbers.

When one of them meets a dynamic size, the module of the model that called it gets versions that pass the size on, and
the trace starts again. Every other module keeps Python's own.
"""

from __future__ import annotations

import builtins
import contextlib
import math
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch import SymBool, SymFloat, SymInt, Tensor
from torch.fx.experimental.sym_node import SymNode
from torch.fx.experimental.symbolic_shapes import statically_known_true

from .blame import is_models


class ConversionsChanged(BaseException):
    """Asks for another trace. No model's `except` may catch it."""


class _PassesFor(type):
    """Lets a class serve wherever code uses its base as a type."""

    symbolic: type

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, (cls.__mro__[1], cls.symbolic))

    def __subclasscheck__(cls, other: type) -> bool:
        return issubclass(other, cls.__mro__[1])

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls.__mro__[1]

    def __hash__(cls) -> int:
        return hash(cls.__mro__[1])


def _number(value: Any) -> Any:
    value = value.item() if isinstance(value, Tensor) else value
    return torch.sym_ite(value, 1, 0) if isinstance(value, SymBool) else value


class _Int(int, metaclass=_PassesFor):
    symbolic, dtype = SymInt, np.dtype(int)

    def __new__(cls, value: Any = 0, *args: Any, **kwargs: Any) -> Any:
        value = _number(value)
        return torch.sym_int(value) if isinstance(value, SymInt | SymFloat) else int(value, *args, **kwargs)


class _Float(float, metaclass=_PassesFor):
    symbolic, dtype = SymFloat, np.dtype(float)

    def __new__(cls, value: Any = 0.0) -> Any:
        return torch.sym_float(_number(value))


def _len(value: Any) -> Any:
    return value.shape[0] if isinstance(value, Tensor) and value.dim() > 0 else len(value)


def _range(*bounds: Any) -> Any:
    """Fixes the number of steps, and not the sizes that it follows from."""
    if not any(isinstance(bound, SymInt) for bound in bounds):
        return range(*bounds)
    start, stop, step = (*([0] if len(bounds) == 1 else []), *bounds, 1)[:3]
    span = stop - start if step > 0 else start - stop
    stride = step if step > 0 else -step
    count = 1 if statically_known_true(span == stride) else int((span + stride - 1) // stride)
    return [start + index * step if index else start for index in range(count)]


class _Math:
    @staticmethod
    def ceil(value: Any) -> Any:
        return math.ceil(_number(value))

    @staticmethod
    def floor(value: Any) -> Any:
        return math.floor(_number(value))

    @staticmethod
    def sqrt(value: Any) -> Any:
        return torch.sym_sqrt(_number(value))

    def __getattr__(self, name: str) -> Any:
        return getattr(math, name)


_VERSIONS: dict[int, Any] = {
    id(stock): version
    for stock, version in [
        (int, _Int),
        (float, _Float),
        (len, _len),
        (range, _range),
        (math, _Math()),
        (math.ceil, _Math.ceil),
        (math.floor, _Math.floor),
        (math.sqrt, _Math.sqrt),
    ]
}


@contextlib.contextmanager
def symbolic_conversions() -> Iterator[None]:
    """Raises ConversionsChanged from inside a trace. The changes last until the end."""

    def replace_in_caller() -> None:
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
        frame = next((frame for frame in frames if is_models(frame.f_code.co_filename) or _starts_trace(frame)), None)
        if frame is None or _starts_trace(frame):
            return
        module = frame.f_globals
        used = {name: id(module.get(name, vars(builtins).get(name))) for name in frame.f_code.co_names}
        versions = {name: _VERSIONS[stock] for name, stock in used.items() if stock in _VERSIONS}
        for name, version in versions.items():
            changes.callback(*((module.__setitem__, name, module[name]) if name in module else (module.pop, name)))
            module[name] = version
        if versions:
            raise ConversionsChanged

    def watched(guard: Callable[..., Any]) -> Callable[..., Any]:
        def watch(node: SymNode, *args: Any) -> Any:
            if not node.expr.is_number:
                replace_in_caller()
            return guard(node, *args)

        return watch

    guards: dict[str, Any] = {name: watched(getattr(SymNode, name)) for name in ("guard_int", "guard_float")}
    with contextlib.ExitStack() as changes, mock.patch.multiple(SymNode, **guards):
        yield


def _starts_trace(frame: Any) -> bool:
    return frame.f_code is torch.export.export.__code__
