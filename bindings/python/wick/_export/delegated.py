"""Quantization for ExecuTorch's own runtime: torchao quantizes, and the layers are delegated to XNNPACK."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import nn
from torch.export import ExportedProgram
from torch.fx import Node

from .._errors import ExportError
from .blame import explained
from .model import borrowed, copy_of
from .quantize import Call, Kept
from .recipe import Recipe

_INT4_GROUP = 32  # The fewest weights that XNNPACK lets share a scale.


def recipe(scheme: str, kept: Kept) -> Recipe:
    from executorch.backends.xnnpack.partition import xnnpack_partitioner as partitioners
    from executorch.backends.xnnpack.partition.config.xnnpack_config import ConfigPrecisionType
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as quantizers

    if scheme.startswith("weight"):
        raise ValueError(f"ExecuTorch has no kernels for quantize={scheme!r}. Use 'int8', 'dynamic-int8' or 'int4'")
    config = quantizers.get_symmetric_quantization_config(is_per_channel=True, is_dynamic=scheme != "int8")
    quantizer = None if scheme == "int4" else quantizers.XNNPACKQuantizer().set_global(config)
    if quantizer:
        quantizer.set_filter_function(lambda node: not (kept.covers(node) or _leads_to_softmax(node)))
    if scheme == "int8":
        partitioner = partitioners.XnnpackPartitioner(config_precisions=ConfigPrecisionType.STATIC_QUANT)
        return Recipe(quantizer=quantizer, partitioner=partitioner)
    # Only the quantized layers are delegated, so that Wick's optimizer can fuse what lies between them.
    layers = [c for c in partitioners.ALL_PARTITIONER_CONFIGS if c.__name__ in ("LinearConfig", "ConvolutionConfig")]
    return Recipe(quantizer=quantizer, partitioner=partitioners.XnnpackDynamicallyQuantizedPartitioner(configs=layers))


def _leads_to_softmax(node: Any) -> bool:
    """By sums, products and views alone. An additive mask does, and its huge values would leave the scores no codes."""
    name = str(node.target)
    if not (
        getattr(node.target, "is_view", False) or name.startswith(("aten.add.", "aten.add_.", "aten.mul", "aten.sub"))
    ):
        return False
    return any("softmax" in str(user.target) or "attention" in str(user.target) for user in _within(node, 4))


def _within(node: Node, steps: int) -> Iterable[Node]:
    for user in node.users if steps else ():
        yield user
        if not any(layer in str(user.target) for layer in ("linear", "conv", "matmul")):
            yield from _within(user, steps - 1)


def quantize_to_int4(model: nn.Module, kept: Kept) -> None:
    """Replaces the weights of linear layers. Activations become int8 with a scale chosen on each call."""
    from torchao import quantization as ao

    def fits(module: nn.Module, _: str = "") -> bool:
        return isinstance(module, nn.Linear) and module.in_features % _INT4_GROUP == 0 and not kept(module.weight)

    if not any(map(fits, model.modules())):
        raise ExportError(f"quantize='int4' found no nn.Linear whose input width is a multiple of {_INT4_GROUP}")
    config = ao.Int8DynamicActivationIntxWeightConfig(torch.int4, ao.PerGroup(_INT4_GROUP))
    with explained("the model cannot be quantized", "Try quantize='dynamic-int8'."):
        ao.quantize_(model, config, filter_fn=fits)


def quantize_graphs(
    model: nn.Module, programs: Mapping[str, ExportedProgram], recipe: Recipe, calls: Iterable[Call]
) -> dict[str, nn.Module]:
    """The methods that `calls` name, quantized for the values that those calls produce. They share `model`'s state."""
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    observed: dict[str, nn.Module] = {}
    with borrowed(model):
        for name, inputs in calls:
            if name not in observed:
                with explained(f"{name} cannot be quantized", "Leave it out of the calibration to keep it in float."):
                    observed[name] = prepare_pt2e(programs[name].module(check_guards=False), recipe.quantizer)
            with explained(f"{name} fails on a calibration input", "Give inputs of the example's dtypes and shapes."):
                observed[name](*copy_of(inputs))
    with explained("the model cannot be quantized", "Export it in float."):
        quantized = {name: convert_pt2e(module) for name, module in observed.items()}
    targets = (str(node.target) for module in quantized.values() for node in module.graph.nodes)
    if not any(target.startswith("quantized_decomposed.") for target in targets):
        raise ExportError("the model has no layer that can be quantized in this way")
    return quantized
