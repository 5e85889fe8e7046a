"""Computes small integer tensors that depend on no input, so that a model can index and loop by their values."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.weak import WeakTensorKeyDictionary

_MOST_ELEMENTS = 4096
_PURE = {
    *("arange", "tensor", "as_tensor", "cartesian_prod", "meshgrid", "stack", "cat", "getitem", "unbind", "flip"),
    *("view", "reshape", "flatten", "clone", "to", "long", "int", "cumsum", "sum", "prod", "max", "min"),
    *("add", "radd", "sub", "rsub", "mul", "rmul", "neg", "floordiv", "floor_divide", "remainder"),
}


class Constants:
    def __init__(self) -> None:
        self._values = WeakTensorKeyDictionary()

    def follow(self, function: Any, name: str, args: Any, kwargs: Any, result: Any) -> None:
        """Takes a call that has been traced."""
        results = tree_leaves(result) if name in _PURE else []
        if not results or not all(map(_is_small, results)) or not all(map(self._is_known, tree_leaves((args, kwargs)))):
            return
        with torch._C.DisableTorchFunction(), _disable_current_modes():
            args, kwargs = tree_map_only(Tensor, lambda tensor: self._values[tensor][0], (args, kwargs))
            for traced, value in zip(results, tree_leaves(function(*args, **kwargs)), strict=True):
                self._values[traced] = value, traced._version

    def integer(self, tensor: Tensor) -> int | None:
        if not self._is_known(tensor):
            return None
        with torch._C.DisableTorchFunction(), _disable_current_modes():
            value = self._values[tensor][0]
            return int(value) if value.dim() == 0 else None

    def _is_known(self, argument: Any) -> bool:
        if isinstance(argument, Tensor):
            return bool(argument in self._values and self._values[argument][1] == argument._version)
        if isinstance(argument, slice):
            return all(isinstance(end, int | None) for end in (argument.start, argument.stop, argument.step))
        return not isinstance(argument, torch.SymInt | torch.SymFloat | torch.SymBool)


def _is_small(result: Any) -> bool:
    is_integer = isinstance(result, Tensor) and result.dtype in (torch.int32, torch.int64)
    return is_integer and isinstance(result.numel(), int) and result.numel() <= _MOST_ELEMENTS
