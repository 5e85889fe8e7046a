"""int8 for firmware, which has no optimizer: each quantized layer becomes one integer operator at export."""

from __future__ import annotations

import copy
import importlib
import math
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node

from . import int8_operators  # noqa: F401 (declares torch.ops.wick_int8)
from .int8_layers import Kind, Layer, layer_of
from .int8_quantizer import Int8Quantizer
from .recipe import Recipe

aten, integer, quantized = torch.ops.aten, torch.ops.wick_int8, torch.ops.quantized_decomposed


def int8() -> Recipe:
    # The second declares quantize_per_tensor.out, from a library that links to the first.
    importlib.import_module("executorch.extension.pybindings.portable_lib")
    importlib.import_module("executorch.kernels.quantized")
    return Recipe(Int8Quantizer(), rewrite=lambda module: _Fuser(module).fuse())


@dataclass(frozen=True)
class _Codes:
    """An int8 tensor that stands for (code - zero_point) * scale."""

    node: Node
    scale: float
    zero_point: int

    @staticmethod
    def of(conversion: Any) -> _Codes:
        """Of a node that quantizes or dequantizes."""
        return _Codes(*conversion.args[:3])

    def code_for(self, value: float) -> int:
        return round(min(max(value / self.scale + self.zero_point, -128), 127))


def _fixed_point(factor: float, bits: int, most_shift: int) -> tuple[int, int]:
    """A multiplier of at most `bits` bits, and a shift, such that multiplier / 2**shift is nearest to `factor`."""
    shift = min(max(bits - math.frexp(factor)[1], 1), most_shift)
    return min(round(factor * 2**shift), 2**bits - 1), shift


class _Fuser:
    """Replaces each chain of dequantize, layer, activation and quantize."""

    def __init__(self, module: GraphModule) -> None:
        self._module, self._graph = module, module.graph
        # The operators take images with their channels last. Each result is permuted back, and the next layer skips
        # that, so only the permutes at the ends of a run of layers stay alive.
        self._images: dict[Node, Node] = {}

    def fuse(self) -> GraphModule:
        ends = self._graph.find_nodes(op="call_function", target=quantized.quantize_per_tensor.default)
        chains = {end: self._chain_before(end) for end in ends}
        for end, chain in chains.items():
            if not chain:
                continue
            (node, layer), (_, last) = chain[0], chain[-1]
            result = _Codes.of(end)
            with self._graph.inserting_before(end):
                end.replace_all_uses_with(self._build(node, layer, result, *map(result.code_for, last.bounds)))
            for replaced in [end, *(node for node, _ in reversed(chain))]:
                self._graph.erase_node(replaced)
        self._graph.eliminate_dead_code()
        return GraphModule(self._module, copy.deepcopy(self._graph))  # This leaves the old weights behind.

    def _chain_before(self, node: Any) -> list[tuple[Node, Layer]]:
        """The layer, and any activation after it, between `node` and dequantized inputs."""
        chain: list[tuple[Node, Layer]] = []
        while len((node := node.args[0]).users) == 1 and (layer := layer_of(node)):
            chain.insert(0, (node, layer))
            if all(each.target is quantized.dequantize_per_tensor.default for each in layer.inputs):
                return chain if self._is_fusable(layer, len(chain), chain[-1][0]) else []
            if layer.kind is not Kind.CLAMP or len(chain) == 2:
                break
        return []

    def _is_fusable(self, layer: Layer, length: int, last: Node) -> bool:
        if layer.kind.keeps_scale:
            return length == 1 and layer.inputs[0].args[1:3] == next(iter(last.users)).args[1:3]
        weight = layer.arguments.get("weight")
        return weight is None or weight.target is quantized.dequantize_per_channel.default

    def _build(self, node: Node, layer: Layer, result: _Codes, low: int, high: int) -> Node:
        x = _Codes.of(layer.inputs[0])
        output = (result.zero_point, low, high)
        geometry = (layer.window.stride, layer.window.padding, layer.window.dilation)
        match layer.kind:
            case Kind.CONVOLUTION:
                weight, scalings = self._weights(layer, x, result)
                weight = (weight if weight.dim() == 4 else weight.unsqueeze(2)).permute(0, 2, 3, 1)
                operator = integer.conv2d
                if layer.arguments["groups"] == len(weight) and weight.shape[3] == 1:
                    operator, weight = integer.depthwise_conv2d, weight.squeeze(3).permute(1, 2, 0)
                constants = self._constants(node, weight, scalings)
                return self._on_image(operator, layer, *constants, *geometry, x.zero_point, *output)
            case Kind.LINEAR:
                constants = self._constants(node, *self._weights(layer, x, result))
                return self._call(integer.linear, x.node, *constants, x.zero_point, *output)
            case Kind.ADD:
                return self._add(layer, x, _Codes.of(layer.inputs[1]), result.scale, output)
            case Kind.AVERAGE:
                scaling = _fixed_point(x.scale / result.scale / math.prod(layer.window.kernel), 31, 62)
                pooled = self._on_image(
                    integer.avg_pool2d, layer, layer.window.kernel, *geometry, *scaling, x.zero_point, *output
                )
                return (
                    pooled if layer.arguments.get("keepdim", True) else self._call(aten.flatten.using_ints, pooled, 1)
                )
            case Kind.MAXIMUM:
                return self._on_image(integer.max_pool2d, layer, layer.window.kernel, *geometry)
            case Kind.CLAMP if x.node in self._images:
                return self._on_image(aten.clamp, layer, low, high)
            case Kind.CLAMP:
                return self._call(aten.clamp, x.node, low, high)
            case _ if "train" in layer.arguments:  # Dropout, in inference.
                return x.node
            case _:
                return self._graph.call_function(node.target, (x.node, *node.args[1:]), node.kwargs)

    def _weights(self, layer: Layer, x: _Codes, result: _Codes) -> tuple[Tensor, Tensor]:
        """The codes of the weights, and a row of bias, multiplier and shift for each output channel."""
        codes, scales = (self._attribute(each).double() for each in layer.arguments["weight"].args[:2])
        given_bias = layer.arguments["bias"]
        bias = torch.zeros_like(scales) if given_bias is None else self._attribute(given_bias).double()
        # A channel of tiny weights gets a coarser scale, in whose units its bias still fits in 32 bits.
        coarser = torch.maximum(scales, bias.abs() / x.scale / 2**30)
        codes = (codes.movedim(0, -1) * (scales / coarser)).round().movedim(-1, 0)
        units = (coarser * x.scale).tolist()
        rows = [
            (round(b / unit), *_fixed_point(unit / result.scale, 31, 62))
            for b, unit in zip(bias.tolist(), units, strict=True)
        ]
        return codes.to(torch.int8), torch.tensor(rows, dtype=torch.int32)

    def _add(self, layer: Layer, a: _Codes, b: _Codes, scale: float, output: tuple[int, int, int]) -> Node:
        _, shift = _fixed_point(max(a.scale, b.scale) / scale, 15, 23)
        a_multiplier, b_multiplier = (min(round(each.scale / scale * 2**shift), 2**15 - 1) for each in (a, b))
        numbers = (a.zero_point, a_multiplier, b.zero_point, b_multiplier, shift, *output)
        if a.node in self._images or b.node in self._images:
            return self._on_image(integer.add, layer, self._image(b.node, layer.rank), *numbers)
        return self._call(integer.add, a.node, b.node, *numbers)

    def _image(self, codes: Node, rank: int) -> Node:
        if codes not in self._images:
            image = codes if rank == 4 else self._call(aten.unsqueeze, codes, 2)
            self._images[codes] = self._call(aten.permute, image, [0, 2, 3, 1])
        return self._images[codes]

    def _on_image(self, operator: Any, layer: Layer, *arguments: Any) -> Node:
        image = self._call(operator, self._image(_Codes.of(layer.inputs[0]).node, layer.rank), *arguments)
        # Later views would fail on the strides of a permuted tensor.
        result = self._call(aten.contiguous, self._call(aten.permute, image, [0, 3, 1, 2]))
        if layer.rank == 3:
            result = self._call(aten.squeeze.dim, result, 2)
        self._images[result] = image
        return result

    def _call(self, operator: Any, *arguments: Any) -> Node:
        return self._graph.call_function(getattr(operator, "default", operator), arguments)

    def _attribute(self, node: Any) -> Tensor:
        return attrgetter(node.target)(self._module).detach()

    def _constants(self, layer: Node, weight: Tensor, scalings: Tensor) -> list[Node]:
        named = {f"{layer.name}_codes": weight, f"{layer.name}_scalings": scalings}
        for name, tensor in named.items():
            self._module.register_buffer(name, tensor.clone(memory_format=torch.contiguous_format))
        return [self._graph.get_attr(name) for name in named]
