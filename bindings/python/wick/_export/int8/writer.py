"""Builds the graph of integer operators, and converts between floats and codes where the other is needed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, GraphModule, Node, Proxy
from torch.fx.node import map_arg
from torch.fx.proxy import GraphAppendingTracer

from .. import int8_operators  # noqa: F401 (declares torch.ops.wick_int8)
from .calibration import Range
from .codes import Codes, Quantization, channels_last, every_code
from .source import Source, shape_of

aten, integer, quantized = torch.ops.aten, torch.ops.wick_int8, torch.ops.quantized_decomposed


class Writer:
    """Its methods take nodes of the float graph, and give proxies in the new one."""

    def __init__(self, source: Source, ranges: Mapping[Node, Range], wanted: set[Node]) -> None:
        self._source, self._ranges = source, ranges
        self.wanted = wanted
        """The nodes that something needs in 8 bits."""
        self.quantizations: dict[Node, Quantization] = {}
        self._graph = Graph()
        self._graph.set_codegen(source.graph._codegen)
        self._tracer = GraphAppendingTracer(self._graph)
        self._attributes: dict[str, Any] = {}
        self._plain: dict[Node, Any] = {}
        self._codes: dict[Node, Codes] = {}
        self._originals: dict[Node, Node] = {}

    def plain(self, argument: Any) -> Any:
        """As the float graph has it."""
        return map_arg(argument, self._plain_node)

    def codes(self, node: Node, quantization: Quantization | None = None) -> Codes:
        """With the quantization that it has anyway, unless one is given."""
        order = tuple(range(len(shape_of(node))))
        if self._source.is_constant(node):
            values = self._source.constant(node)
            quantization = quantization or Quantization.spanning(*map(float, values.aminmax()))
            return Codes(self.constant(quantization.encode(values)), quantization, order, shape_of(node))
        if node not in self._codes:
            own = self.quantization(node)
            self.define(node, self.quantize(node, own), own, order)
        codes = self._codes[node]
        if quantization is None or quantization == codes.quantization:
            return codes
        table = quantization.encode(codes.quantization.decode(every_code()))
        return Codes(integer.lookup(codes.value, self.constant(table)), quantization, codes.order, codes.shape)

    def quantization(self, node: Node) -> Quantization:
        """The one that suits its range."""
        return Quantization.spanning(*self._ranges[node])

    def magnitude(self, node: Node) -> float:
        if self._source.is_constant(node):
            return float(self._source.constant(node).abs().max())
        return max(map(abs, self._ranges[node]))

    def quantize(self, node: Node, quantization: Quantization) -> Any:
        return quantized.quantize_per_tensor.default(self.plain(node).float(), *quantization.arguments)

    def constant(self, tensor: Tensor) -> Any:
        name = f"int8_constant_{len(self._attributes)}"
        self._attributes[name] = tensor.clone(memory_format=torch.contiguous_format)
        return Proxy(self._graph.get_attr(name), self._tracer)

    def define(
        self, node: Node, value: Any, quantization: Quantization, order: Sequence[int], flattened: Codes | None = None
    ) -> None:
        codes = Codes(value, quantization, tuple(order), shape_of(node), flattened)
        self.quantizations[node] = quantization
        if quantization.dtype == torch.int8:
            self._codes[node] = codes
        else:
            self._plain[node] = self._dequantize(node, codes)

    def define_image(self, node: Node, image: Any, quantization: Quantization) -> None:
        rank = len(shape_of(node))
        self.define(node, image if rank == 4 else image.flatten(1, 2), quantization, channels_last(rank))

    def take_as_codes(self, node: Node) -> None:
        """From now on an input is read only through its codes, so that the caller can give those."""
        self.codes(node)
        del self._plain[node]

    def copy(self, node: Any) -> None:
        """Of a node that stays as it is."""
        if node.target is aten.sym_size.int and node.args[0] in self._codes:
            codes = self._codes[node.args[0]]
            self._plain[node] = codes.value.shape[codes.order.index(node.args[1] % len(codes.order))]
            return
        if node.op == "get_attr":
            self._attributes[node.target] = attrgetter(node.target)(self._source.module)
        self.plain(node.all_input_nodes)
        copied = self._graph.node_copy(node, lambda argument: self._plain[argument].node)
        if node.target in (aten.view.default, aten._unsafe_view.default):
            copied.target = aten.reshape.default  # Its input may have other strides now.
        self._plain[node], self._originals[copied] = Proxy(copied, self._tracer), node

    def finish(self) -> tuple[GraphModule, list[Node]]:
        """Also gives the nodes of the float graph that are still in use."""
        self._graph.eliminate_dead_code()
        kept = [self._originals[node] for node in self._graph.nodes if node in self._originals]
        return GraphModule(self._attributes, self._graph), kept

    def _plain_node(self, node: Node) -> Any:
        if node not in self._plain:
            self._plain[node] = self._dequantize(node, self._codes[node])
        return self._plain[node]

    def _dequantize(self, node: Node, codes: Codes) -> Any:
        floats = quantized.dequantize_per_tensor.default(codes.arranged(), *codes.quantization.arguments)
        return floats if node.meta["val"].dtype == torch.float32 else floats.to(node.meta["val"].dtype)
