"""Chooses the tensors to quantize for a microcontroller: those of the layers that have an integer form."""

from __future__ import annotations

from typing import Any

import torch
from torch.fx import GraphModule, Node
from torchao.quantization.pt2e import MinMaxObserver, PerChannelMinMaxObserver
from torchao.quantization.pt2e.quantizer import (
    QuantizationAnnotation,
    QuantizationSpec,
    Quantizer,
    SharedQuantizationSpec,
)

from .int8_layers import Kind, Layer, layer_of

_ANNOTATION = "quantization_annotation"
_ACTIVATION = QuantizationSpec(torch.int8, MinMaxObserver, -128, 127, torch.per_tensor_affine)
_WEIGHT = QuantizationSpec(torch.int8, PerChannelMinMaxObserver, -127, 127, torch.per_channel_symmetric, ch_axis=0)


class Int8Quantizer(Quantizer):
    """Convolutions and linear layers start a run of codes, and the other layers only continue one."""

    def annotate(self, model: GraphModule) -> GraphModule:
        for node in model.graph.nodes:
            layer = None if _ANNOTATION in node.meta else layer_of(node)
            if layer is None or not _is_worth_quantizing(node, layer):
                continue
            spec: Any = SharedQuantizationSpec(layer.inputs[0]) if layer.kind.keeps_scale else _ACTIVATION
            inputs = dict.fromkeys(layer.inputs, spec)
            if "weight" in layer.arguments:
                inputs[layer.arguments["weight"]] = _WEIGHT
            last = node if layer.kind.keeps_scale else _clamp_after(node) or node
            node.meta[_ANNOTATION] = QuantizationAnnotation(inputs, _annotated=True)
            last.meta.setdefault(_ANNOTATION, QuantizationAnnotation(_annotated=True)).output_qspec = spec
        return model

    def validate(self, model: GraphModule) -> None:
        """Whatever has no integer form stays in float, so no graph is invalid."""


def _has_codes(node: Node) -> bool:
    return _ANNOTATION in node.meta and node.meta[_ANNOTATION].output_qspec is not None


def _is_constant(node: Node | None) -> bool:
    def writes(user: Node) -> bool:
        return getattr(getattr(user.target, "_schema", None), "is_mutable", False) and user.args[0] is node

    return node is None or (node.op == "get_attr" and not any(map(writes, node.users)))


def _is_worth_quantizing(node: Node, layer: Layer) -> bool:
    if layer.kind in (Kind.CONVOLUTION, Kind.LINEAR):
        weight, bias = layer.arguments["weight"], layer.arguments["bias"]
        return _is_constant(weight) and _is_constant(bias) and not _is_stored(layer.inputs[0])
    if any(map(_is_stored, layer.inputs)):
        return False
    return _has_codes(layer.inputs[0]) if node.target._schema.is_mutable else any(map(_has_codes, layer.inputs))


def _is_stored(node: Node) -> bool:
    return node.op == "get_attr"


def _clamp_after(node: Node) -> Node | None:
    """An activation that the layer can apply itself."""
    layer = layer_of(next(iter(node.users))) if len(node.users) == 1 else None
    return next(iter(node.users)) if layer and layer.kind is Kind.CLAMP else None
