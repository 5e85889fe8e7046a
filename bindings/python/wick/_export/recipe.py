"""What a kind of quantization adds to the steps of an export."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from torch.fx import GraphModule


@dataclass(frozen=True)
class FloatLayer:
    """A layer of a quantized model that computes in floats."""

    layer: str
    reason: str

    def __str__(self) -> str:
        return f"{self.layer}: {self.reason}"


@dataclass(frozen=True)
class Converted:
    """A quantized method."""

    simulation: GraphModule  # It runs in PyTorch.
    module: GraphModule  # It is traced for the file.
    float_layers: Sequence[FloatLayer]


@dataclass(frozen=True)
class Recipe:
    convert: Callable[..., dict[str, Converted]] | None = None
    """In place of the next two. Takes the model, its traced methods, the calibration calls, and whether inputs and
    outputs are to be codes."""

    quantizer: Any = None
    """A torchao Quantizer, which chooses the tensors to quantize in a traced graph."""

    rewrite: Callable[[GraphModule], GraphModule] = lambda module: module
    """Runs on the quantized graph, while its layers are whole and its weights are attributes."""

    edge_passes: Sequence[Any] = ()
    """ExecuTorch passes for the lowered graph."""

    partitioner: Any = None
    """The delegate that takes the quantized layers."""
