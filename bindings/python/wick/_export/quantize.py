"""Quantization through torchao."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import nn
from torch.export import ExportedProgram

from .._errors import ExportError
from .blame import explained
from .model import Inputs, borrowed, copy_of
from .recipe import Recipe

Call = tuple[str, Inputs]

_INT4_GROUP = 32  # The fewest weights that XNNPACK lets share a scale.


def recipe_for(scheme: str | None, target: str) -> Recipe:
    if target not in ("host", "microcontroller", "executorch"):
        raise ValueError(f"target must be 'host', 'microcontroller' or 'executorch', not {target!r}")
    if scheme not in (None, "int8", "dynamic-int8", "int4"):
        raise ValueError(f"quantize must be None, 'int8', 'dynamic-int8' or 'int4', not {scheme!r}")
    if scheme is None:
        return Recipe()
    if target == "microcontroller":
        if scheme == "int8":
            from . import int8

            return int8.recipe()
        raise ValueError(f"quantize={scheme!r} runs on XNNPACK, which a microcontroller does not have")
    return _xnnpack_recipe(scheme)


def _xnnpack_recipe(scheme: str) -> Recipe:
    from executorch.backends.xnnpack.partition import xnnpack_partitioner as partitioners
    from executorch.backends.xnnpack.partition.config.xnnpack_config import ConfigPrecisionType
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as quantizers

    config = quantizers.get_symmetric_quantization_config(is_per_channel=True, is_dynamic=scheme != "int8")
    quantizer = None if scheme == "int4" else quantizers.XNNPACKQuantizer().set_global(config)
    if scheme == "int8":
        partitioner = partitioners.XnnpackPartitioner(config_precisions=ConfigPrecisionType.STATIC_QUANT)
        return Recipe(quantizer, partitioner=partitioner)
    # Only the quantized layers are delegated, so that Wick's optimizer can fuse what lies between them.
    layers = [c for c in partitioners.ALL_PARTITIONER_CONFIGS if c.__name__ in ("LinearConfig", "ConvolutionConfig")]
    return Recipe(quantizer, partitioner=partitioners.XnnpackDynamicallyQuantizedPartitioner(configs=layers))


def quantize_to_int4(model: nn.Module) -> None:
    """Replaces the weights of linear layers. Activations become int8 with a scale chosen on each call."""
    from torchao import quantization as ao

    def fits(module: nn.Module, _: str = "") -> bool:
        return isinstance(module, nn.Linear) and module.in_features % _INT4_GROUP == 0

    if not any(map(fits, model.modules())):
        raise ExportError(f"quantize='int4' found no nn.Linear whose input width is a multiple of {_INT4_GROUP}")
    config = ao.Int8DynamicActivationIntxWeightConfig(torch.int4, ao.PerGroup(_INT4_GROUP))
    with explained("the model cannot be quantized", "Try quantize='dynamic-int8'."):
        ao.quantize_(model, config, filter_fn=fits)


def read_calibration(calibration: Any, methods: Sequence[str]) -> list[Call]:
    """Takes a list of inputs, such lists by method name, or a list of (method name, inputs)."""
    if isinstance(calibration, Mapping):
        calibration = [(name, inputs) for name, batches in calibration.items() for inputs in batches]
    calls: list[Call] = []
    for item in calibration:
        named = isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str)
        name, inputs = item if named else (methods[0] if len(methods) == 1 else "", item)
        if name not in methods:
            raise ValueError(f"each calibration call must name one of the methods {', '.join(methods)}")
        calls.append((name, (inputs,) if isinstance(inputs, torch.Tensor) else tuple(inputs)))
    if not calls:
        raise ValueError("calibration is empty")
    return calls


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
