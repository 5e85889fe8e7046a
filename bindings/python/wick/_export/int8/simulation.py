"""What rounding does to the float graph, in PyTorch."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from typing import Any, cast

import torch
from torch import Tensor
from torch.fx import GraphModule, Interpreter, Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves

from ..compare import relative_error
from .choice import Choice
from .codes import Quantization
from .layers import Layer
from .source import Source


class LayerErrors(Interpreter):
    """Runs the float graph, and each weighted layer once more with its own rounding alone."""

    def __init__(self, source: Source, choice: Choice, quantizations: Mapping[Node, Quantization]) -> None:
        super().__init__(source.module, garbage_collect_values=False)
        self._layers = {layer.result: layer for layer in choice.layers.values() if layer.weights}
        self._quantizations, self._ranges = quantizations, choice.ranges
        self.errors: dict[Layer, float] = {}

    def run_node(self, node: Node) -> Any:
        result = super().run_node(node)
        if node in self._layers:
            rounded, exact = (tree_leaves(each)[0] for each in (self._with_rounding(self._layers[node]), result))
            # What lies beyond the range is of no use to the next layer, as the least values are to a maximum.
            self.errors[self._layers[node]] = relative_error(
                rounded, exact.clamp(*self._ranges[node]) if node in self._quantizations else exact
            )
        return result

    def _with_rounding(self, layer: Layer) -> Any:
        values = {weight: _rounded_weights(self.env[weight], dim) for weight, dim in layer.weights}
        values |= {node: self._round(node, self.env[node]) for node in layer.inputs}
        for node in cast(list[Any], layer.nodes):
            args, kwargs = map_arg(
                (node.args, node.kwargs), lambda each: values[each] if each in values else self.env[each]
            )
            values[node] = node.target(*args, **kwargs)
        return self._round(layer.result, values[layer.result])

    def _round(self, node: Node, values: Any) -> Any:
        each = self._quantizations.get(node)
        return values if each is None else _rounded(values, each.scale, each.zero_point, each.dtype)


def simulation(source: Source, choice: Choice, quantizations: Mapping[Node, Quantization]) -> GraphModule:
    """The float graph, with rounding where the file has it. It has none of the integer arithmetic, and so checks it."""
    graph, copies = torch.fx.Graph(), dict[Node, Node]()
    graph.output(graph.graph_copy(source.graph, copies))
    graph.set_codegen(copy.deepcopy(source.graph._codegen))

    def insert(node: Node, users: Iterable[Node], function: Any, *arguments: Any) -> None:
        for user in [copies.get(each, graph.output_node()) for each in users if each in node.users]:
            with graph.inserting_before(user):
                user.replace_input_with(copies[node], graph.call_function(function, (copies[node], *arguments)))

    for layer in choice.layers.values():
        for weight, dim in layer.weights:
            insert(weight, layer.nodes, _rounded_weights, dim)
    takers = {node for layer in choice.layers.values() for node in layer.nodes}
    for node, each in quantizations.items():
        # Within a table, nothing is rounded.
        users = [
            user for user in node.users if (node in takers or user in takers) and not choice.share_table(node, user)
        ]
        insert(node, users, _rounded, each.scale, each.zero_point, each.dtype)
    return GraphModule(source.module, graph)


def _rounded(values: Tensor, *numbers: Any) -> Tensor:
    quantization = Quantization(*numbers)
    return quantization.decode(quantization.encode(values)).to(values.dtype)


def _rounded_weights(weight: Tensor, dim: int) -> Tensor:
    others = [each for each in range(weight.dim()) if each != dim]
    scales = (weight.float().abs().amax(others, keepdim=True) / 127).clamp(min=1e-30)
    return ((weight / scales).round() * scales).to(weight.dtype)
