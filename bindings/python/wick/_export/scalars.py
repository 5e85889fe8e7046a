"""Follows arithmetic on sizes through 0-d tensors, so that what comes out is again a function of the inputs' sizes.

Left to itself, the tracer knows nothing about a number that is read from a tensor.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import SymInt, Tensor
from torch.fx.experimental.symbolic_shapes import guard_or_false
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakTensorKeyDictionary

from .constants import Constants

# Below these, no operation overflows, and no rounding carries a quotient across a whole number.
_EXACT_BELOW = {torch.int64: 2**63, torch.int32: 2**31, torch.float64: 2**51, torch.float32: 2**22}


@dataclass(frozen=True)
class _Ratio:
    """The exact value of a tensor. That of a bool tensor is a truth over 1."""

    over: Any
    under: int = 1


def _whole(function: Callable[..., Any]) -> Callable[..., _Ratio | None]:
    return lambda *values: _Ratio(function(*(v.over for v in values))) if all(v.under == 1 for v in values) else None


def _shift(function: Callable[[Any, Any], Any]) -> Callable[..., _Ratio | None]:
    return lambda a, b: (
        _Ratio(function(a.over * b.under, b.over * a.under), a.under * b.under) if 1 in (a.under, b.under) else None
    )


def _by_constant(function: Callable[[Any, int], _Ratio]) -> Callable[..., _Ratio | None]:
    return lambda a, b: (
        function(a.over, b.over) if a.under == b.under == 1 and type(b.over) is int and b.over > 0 else None
    )


_RULES: dict[str, Callable[..., _Ratio | None]] = {
    "add": _shift(operator.add),
    "sub": _shift(operator.sub),
    "mul": _whole(operator.mul),
    "neg": lambda a: _Ratio(-a.over, a.under),
    **dict.fromkeys(("div", "truediv", "true_divide"), _by_constant(_Ratio)),
    **dict.fromkeys(("floordiv", "floor_divide"), _by_constant(lambda a, b: _Ratio(a // b))),
    **dict.fromkeys(("mod", "remainder"), _by_constant(lambda a, b: _Ratio(a % b))),
    "floor": lambda a: _Ratio(a.over // a.under),
    "ceil": lambda a: _Ratio((a.over + a.under - 1) // a.under),
    **dict.fromkeys(("maximum", "clamp_min"), _whole(torch.sym_max)),
    **dict.fromkeys(("minimum", "clamp_max"), _whole(torch.sym_min)),
    **{name: _whole(getattr(operator, name)) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
}
_REFLECTED = {"r" + name: name for name in ("add", "sub", "mul", "div", "truediv", "floordiv", "mod")}
_CONVERSIONS = {
    "to",
    "long",
    "int",
    "float",
    "double",
    "clone",
    "detach",
    "cpu",
    "tensor",
    "as_tensor",
    "scalar_tensor",
}
_READS = {Tensor.item, Tensor.tolist}
_TAKE_SIZES = {
    *(
        F.pad,
        Tensor.__getitem__,
        Tensor.__setitem__,
        Tensor.view,
        Tensor.reshape,
        Tensor.expand,
        Tensor.repeat,
        Tensor.narrow,
    ),
    *(Tensor.new_zeros, Tensor.new_ones, torch.reshape, torch.narrow, torch.zeros, torch.ones, torch.arange),
}


class SizeArithmetic(TorchFunctionMode):
    """`constants` are tensors with their whole values, which nothing writes to."""

    def __init__(self, constants: Iterable[tuple[Tensor, int]]) -> None:
        super().__init__()
        self._known = WeakTensorKeyDictionary()
        self._constants = Constants()
        self._ranges = WeakTensorKeyDictionary()
        for tensor, value in constants:
            self._note(tensor, _Ratio(value))

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if torch.compiler.is_dynamo_compiling():  # As for the body of a loop, and it cannot follow what is below.
            return function(*args, **kwargs)
        if function in _TAKE_SIZES:
            first = int(function not in (torch.zeros, torch.ones, torch.arange))
            args = (*args[:first], *map(self._as_sizes, args[first:]))
        elif function in _READS or function in (Tensor.__bool__, Tensor.__int__, Tensor.__index__):
            if (number := self._as_sizes(args[0], (torch.int32, torch.int64, torch.bool))) is not args[0]:
                return number if function in _READS else bool(number) if function is Tensor.__bool__ else int(number)
        result = function(*args, **kwargs)
        name = getattr(function, "__name__", "")
        name = name[2:-2] if name.startswith("__") else name.partition(".")[0]
        self._constants.follow(function, name, args, kwargs, result)
        if function is torch.arange and 0 < len(args) <= 2 and all(type(bound) in (int, SymInt) for bound in args):
            self._ranges[result] = (0, *args)[-2:], result._version
        elif isinstance(result, Tensor) and result.dim() == 0 and args:
            self._note(result, self._computed(name, args, kwargs, result))
        return result

    def _computed(self, name: str, args: Any, kwargs: Any, result: Tensor) -> _Ratio | None:
        if name == "getitem" and args[0] in self._ranges and type(args[1]) is int:
            (start, end), version = self._ranges[args[0]]
            return _Ratio((start if args[1] >= 0 else end) + args[1]) if version == args[0]._version else None
        if name in _CONVERSIONS:
            value = self._value_of(args[0])
            return value if value and value.under == 1 and result.dtype != torch.bool else None
        if name in ("div", "divide") and kwargs == {"rounding_mode": "floor"}:
            name, kwargs = "floordiv", {}
        if name in _REFLECTED:
            name, args = _REFLECTED[name], args[::-1]
        if name not in _RULES or kwargs or len(args) != (1 if name in ("neg", "floor", "ceil") else 2):
            return None
        values = [self._value_of(argument) for argument in args]
        return _RULES[name](*values) if all(values) else None

    def _note(self, tensor: Tensor, value: _Ratio | None) -> None:
        if value is None:
            return
        limit = _EXACT_BELOW.get(tensor.dtype, 0)
        if tensor.dtype in (torch.bool, torch.int64) or (
            guard_or_false(value.over < limit) and guard_or_false(value.over > -limit)
        ):
            self._known[tensor] = value, tensor._version

    def _value_of(self, operand: Any) -> _Ratio | None:
        """Of an operand of arithmetic, which a truth is not."""
        value = self._stored(operand) if isinstance(operand, Tensor) else _Ratio(operand)
        return value if value and type(value.over) in (int, SymInt) else None

    def _stored(self, tensor: Tensor) -> _Ratio | None:
        if (constant := self._constants.integer(tensor)) is not None:
            return _Ratio(constant)
        value, version = self._known.get(tensor, (None, None))
        return value if value and version == tensor._version else None

    def _as_sizes(self, argument: Any, dtypes: tuple[torch.dtype, ...] = (torch.int32, torch.int64)) -> Any:
        if isinstance(argument, slice):
            return slice(*map(self._as_sizes, (argument.start, argument.stop, argument.step)))
        if type(argument) in (tuple, list):
            return type(argument)(map(self._as_sizes, argument))
        value = self._stored(argument) if isinstance(argument, Tensor) and argument.dtype in dtypes else None
        return value.over if value else argument
