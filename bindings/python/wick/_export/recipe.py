"""What a kind of quantization adds to the steps of an export."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from torch.fx import GraphModule


@dataclass(frozen=True)
class Recipe:
    quantizer: Any = None
    """A torchao Quantizer, which chooses the tensors to quantize in a traced graph."""

    rewrite: Callable[[GraphModule], GraphModule] = lambda module: module
    """Runs on the quantized graph, while its layers are whole and its weights are attributes."""

    edge_passes: Sequence[Any] = ()
    """ExecuTorch passes for the lowered graph."""

    partitioner: Any = None
    """The delegate that takes the quantized layers."""
