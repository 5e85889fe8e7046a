"""What a spelling is, and the tensors that spellings are made of."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import torch
from case_writer import Assembly
from torch import Tensor, nn

Inputs = tuple[Tensor, ...]


@dataclass
class Spelling:
    """A small model, and the inputs of its calls in order. It is exported with the first."""

    model: nn.Module
    calls: Sequence[Inputs]
    dynamic_shapes: Any = None
    exporter: Literal["stock", "xnnpack", "wick"] = "stock"


Family = dict[str, Callable[[], Spelling]]


class Apply(Assembly):
    """A function as a module. It takes the module first."""

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(self, *inputs)


def coarse(x: Tensor) -> Tensor:
    """Values with few bits, which compress to a quarter."""
    return (x * 16).round() / 16


def noise(*shape: int) -> Tensor:
    return coarse(torch.randn(shape))


def parameter(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape))


def as_if_trained(model: nn.Module) -> nn.Module:
    """Moves the weights and statistics off their first values: ones and zeros would hide a lost scale or bias."""
    statistics = [buffer for name, buffer in model.named_buffers() if name.endswith(("running_mean", "running_var"))]
    for tensor in [*model.parameters(), *statistics]:
        tensor.data.copy_(coarse(tensor.data + (torch.rand_like(tensor) - 0.5) / 2))
    return model.eval()


def spell(model: nn.Module, *inputs: Tensor) -> Spelling:
    return Spelling(as_if_trained(model), [inputs])


def varying(spelling: Spelling, dim: int) -> Spelling:
    """Makes `dim` of every input dynamic, and adds a shorter call."""
    (inputs,) = spelling.calls
    size = inputs[0].shape[dim]
    shorter = tuple(x.narrow(dim, 0, size * 2 // 3).clone() for x in inputs)
    shapes = torch.export.ShapesCollection()
    for x in inputs:
        shapes[x] = {dim: torch.export.Dim.DYNAMIC(max=2 * size)}
    return Spelling(spelling.model, [inputs, shorter], shapes, spelling.exporter)


def exported_by(exporter: Literal["xnnpack", "wick"], spelling: Spelling) -> Spelling:
    return Spelling(spelling.model, spelling.calls, spelling.dynamic_shapes, exporter)
