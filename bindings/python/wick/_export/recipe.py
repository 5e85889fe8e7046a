"""What a kind of quantization adds to the steps of an export."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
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
    layer_errors: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    convert: Callable[..., dict[str, Converted]] | None = None
    """For static int8. Takes the model, its traced methods, the calibration calls, and whether inputs and outputs are
    to be codes."""

    weight_bits: int | None = None
    """For the weights that are still floats in the decomposed graphs."""

    rounds_activations: bool = False
    """Whether their layers choose codes for their inputs on each call."""

    quantizer: Any = None
    """For a delegate: a torchao Quantizer, which chooses the tensors to quantize in a traced graph."""

    partitioner: Any = None
    """The delegate that takes the quantized layers."""
