"""Runs a float graph on typical inputs, and notes the values of each node."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor
from torch.fx import Interpreter, Node

from .source import Source, is_float

Range = tuple[float, float]

_SAMPLE_SIZE = 509  # Of one call. A prime, so that the sample does not fall on a few channels.
_MOST_SAMPLES = 64


class Calibration(Interpreter):
    def __init__(self, source: Source) -> None:
        super().__init__(source.module)
        self.extra_traceback = False
        self._source = source
        self.ranges: dict[Node, Range] = defaultdict(lambda: (0.0, 0.0))
        """The extremes and zero. NaN counts as both infinities."""
        self._samples: dict[Node, list[Tensor]] = defaultdict(list)

    def sample(self, node: Node) -> Tensor:
        return torch.cat([torch.empty(0), *self._samples[node]])

    def run_node(self, node: Any) -> Any:
        result = super().run_node(node)
        if node.target is torch.ops.aten.copy_.default and is_float(node.args[0]):
            self._note(node.args[0], result)  # State starts the next call with this.
        elif is_float(node) and not self._source.is_constant(node):
            self._note(node, result)
        return result

    def _note(self, node: Node, values: Tensor) -> None:
        if values.numel() == 0:
            return
        low, high = map(float, values.aminmax())
        known = self.ranges[node]
        self.ranges[node] = (-math.inf, math.inf) if math.isnan(low) else (min(known[0], low), max(known[1], high))
        samples = self._samples[node]
        samples.append(values.take(torch.arange(_SAMPLE_SIZE) * values.numel() // _SAMPLE_SIZE).float())
        if len(samples) > _MOST_SAMPLES:
            del samples[::2]
