"""Decides which layers run on codes, and says why each other one does not."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node
from torch.utils._pytree import tree_leaves

from . import moves, recurrent, spatial, weighted  # noqa: F401 (they fill RECOGNISERS)
from .calibration import Calibration
from .codes import Quantization
from .layers import RECOGNISERS, Layer, Role, Unfit, is_moderate
from .pointwise import argument_of_function, table
from .source import Source, arguments_of, is_float, name_of

Leave = Callable[[Node], "str | None"]

_HUGE = 1e8
# A table is too coarse if its error is over this share of how much its results vary, and so many times its input's.
_MOST_TABLE_ERROR, _MOST_AMPLIFICATION = 0.03, 4
_MASKING = (
    "masked_fill",
    "where",
    "full",
    "full_like",
    "new_full",
    "fill",
    "scalar_tensor",
    "add",
    "sub",
    "rsub",
    "mul",
)
_MOVES = ("_to_copy", "slice", "select", "cat", "index", "triu", "tril", "pad", "constant_pad_nd", "getitem", "copy")


class Choice:
    def __init__(self, source: Source, calibration: Calibration, leave: Leave | None, has_coded_ends: bool) -> None:
        self._source, self._calibration = source, calibration
        self.ranges = calibration.ranges
        self.reasons: dict[Node, str] = {}
        self.layers: dict[Node, Layer] = {}
        """By the node at which each is written."""
        self._recognise()
        self._refuse(leave)
        self._outputs = set(source.graph.output_node().all_input_nodes)
        self.wanted = self._find_wanted(self._outputs if has_coded_ends else set())
        """The nodes whose values reach a weighted layer, or an output of codes, through layers that can take codes."""
        inputs = source.graph.find_nodes(op="placeholder") if has_coded_ends else []
        self.coded_inputs = [node for node in inputs if node in self.wanted]
        self._choose()
        self._pass_ranges_back()

    def share_table(self, node: Node, user: Node) -> bool:
        return node in self._arguments and user in self._arguments

    def _recognise(self) -> None:
        source, claimed, arguments = self._source, set[Node](), dict[Node, Node]()
        for node in source.graph.nodes:
            if node.op != "call_function" or node in claimed or source.is_constant(node):
                continue
            if x := argument_of_function(source, node, arguments):
                arguments[node] = x
                if is_float(node):
                    self.layers[node] = table(source, node, x)
            elif name_of(node) in RECOGNISERS and _gives_floats(node):
                try:
                    layer = RECOGNISERS[name_of(node)](source, node, arguments_of(node))
                except Unfit as unfit:
                    self.reasons[node] = str(unfit)
                    continue
                if all(is_float(each) and not source.is_constant(each) for each in layer.inputs):
                    for taken in layer.nodes:
                        self.layers.pop(taken, None)
                    self.layers[node] = layer
                    claimed.update(layer.nodes)
        self._arguments = arguments

    def _refuse(self, leave: Leave | None) -> None:
        masks = self._find_masks()
        for node, layer in list(self.layers.items()):
            reason = next(filter(None, map(leave, layer.nodes)), None) if leave else None
            if reason := reason or self._fault_in_ranges(layer, masks):
                self._drop(node, reason)
            elif self._is_too_coarse(layer):
                self._drop(node, "8 bits are too few for its input")
                self._drop_source_of(layer.inputs[0], f"8 bits are too few for the {name_of(node)} of its result")

    def _drop(self, node: Node, reason: str) -> None:
        self.reasons.update(dict.fromkeys(self.layers.pop(node).nodes, reason))

    def _drop_source_of(self, x: Node, reason: str) -> None:
        for node, layer in list(self.layers.items()):
            if layer.result is x and node in self.layers:
                self._drop(node, reason)
                for each in layer.inputs if layer.role is not Role.WEIGHTED else ():
                    self._drop_source_of(each, reason)

    def _find_masks(self) -> set[Node]:
        """What may hold the huge values of an additive mask, even if calibration hid nothing and saw only zeros."""
        masks = set[Node]()
        for node in self._source.graph.nodes:
            layer, name = self.layers.get(node), name_of(node)
            if name in _MASKING or name in _MOVES or (layer and layer.role is Role.MOVING):
                constants = [
                    each
                    for each in node.args
                    if self._source.is_constant(each) and (is_float(each) or isinstance(each, int | float))
                ]
                values = (torch.as_tensor(self._source.constant(each)).float() for each in constants)
                if masks.intersection(node.all_input_nodes) or (name in _MASKING and not all(map(is_moderate, values))):
                    masks.add(node)
        return masks

    def _fault_in_ranges(self, layer: Layer, masks: set[Node]) -> str | None:
        ends = [*layer.inputs, layer.result]
        if any(max(map(abs, self.ranges[node])) > _HUGE for node in ends):
            return "calibration gave it huge or infinite values"
        if any(node in masks and (layer.role is not Role.WEIGHTED or self.ranges[node][0] < -9000) for node in ends):
            return "it may get huge values, as from a mask"
        if any(self.ranges[node] == (0, 0) for node in layer.inputs):
            return "calibration gave it only zeros"
        return None

    def _is_too_coarse(self, layer: Layer) -> bool:
        """As the logarithm of a power spectrum is, most of whose values round to zero."""
        if layer.function is None or all(user in self._arguments for user in layer.result.users):
            return False
        sample = self._calibration.sample(layer.inputs[0])
        quantization = Quantization.spanning(*self.ranges[layer.inputs[0]])
        rounded = quantization.decode(quantization.encode(sample))
        results = layer.function(rounded).nan_to_num(0).clamp(*self.ranges[layer.result])
        error = _usual_error(results, layer.function(sample))
        return error > max(_MOST_TABLE_ERROR, _MOST_AMPLIFICATION * _usual_error(rounded, sample))

    def _find_wanted(self, outputs: set[Node]) -> set[Node]:
        wanted = set(outputs)
        for layer in reversed(self.layers.values()):
            if layer.role is Role.WEIGHTED or (layer.result in wanted and layer.role is not Role.ENDING):
                wanted.update(layer.inputs)
        return wanted

    def _choose(self) -> None:
        coded, chosen = set(self.coded_inputs), set[Layer]()
        for layer in self.layers.values():
            have = [node in coded for node in layer.inputs]
            is_drawn = layer.result in self.wanted and (any(have) or not have)
            if layer.role is Role.WEIGHTED or (have and all(have)) or is_drawn:
                chosen.add(layer)
                if layer.gives_codes and (layer.role is not Role.ENDING or layer.result in self.wanted):
                    coded.add(layer.result)

        takers = {node for layer in chosen for node in layer.nodes}
        for layer in reversed(self.layers.values()):
            users = [user in takers for user in layer.result.users]
            if layer.role in (Role.MOVING, Role.POOLING) and all(users) and layer.result in self.wanted:
                chosen.add(layer)
                takers.update(layer.nodes)
            elif layer.role is Role.MOVING and not any(users) and layer.result not in self._outputs:
                chosen.discard(layer)  # A host's optimizer can often do without moving floats.
                takers.difference_update(layer.nodes)

        for node, layer in list(self.layers.items()):
            if layer not in chosen:
                self._drop(node, "" if layer.selects else "its input is in float")

    def _pass_ranges_back(self) -> None:
        """So the parts of a concatenation have one scale, and a ReLU after a maximum costs nothing."""
        for layer in reversed(self.layers.values()):
            for node in layer.inputs if layer.selects else ():
                if all(user in layer.nodes for user in node.users) and self.ranges[layer.result] != (0, 0):
                    self.ranges[node] = self.ranges[layer.result]


def _usual_error(rounded: torch.Tensor, exact: torch.Tensor) -> float:
    """That of all but a tenth, since any table is far off right beside a step."""
    spread = float(exact.std(correction=0) + 0.1 * exact.mean().abs())
    return float((rounded - exact).abs().quantile(0.9)) / spread if spread > 0 else 0.0


def _gives_floats(node: Any) -> bool:
    first = next(iter(tree_leaves(node.meta.get("val"))), None)
    return isinstance(first, torch.Tensor) and first.dtype in (torch.float32, torch.float16, torch.bfloat16)
