"""Treats `if durations.sum() == 0` as what it is, a branch on whether a size that depends on values is empty."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakTensorKeyDictionary


class Counts(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self._totals = WeakTensorKeyDictionary()  # The sums of integer tensors.
        self._tests = WeakTensorKeyDictionary()  # From `total == 0` to the total's magnitude, and its own version.

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.compiler.is_dynamo_compiling():
            return function(*args, **kwargs or {})
        if function is Tensor.__bool__ and args[0] in self._tests:
            magnitude, version = self._tests[args[0]]
            if version == args[0]._version:
                count = magnitude.item()
                torch._check(count >= 0)
                return bool(count == 0)
        result = function(*args, **kwargs or {})
        if function in (torch.sum, Tensor.sum) and result.dim() == 0 and result.dtype == torch.int64:
            self._totals[result] = True
        elif function in (Tensor.eq, Tensor.__eq__) and args[0] in self._totals and _is_zero(args[-1]):
            self._tests[result] = args[0].abs(), result._version
        return result


def _is_zero(value: Any) -> bool:
    return type(value) is int and value == 0
