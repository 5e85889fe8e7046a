"""Reads what wick.export is told about quantization."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor, nn
from torch.fx import Node

from .._errors import ExportError
from .model import Inputs
from .recipe import Recipe

Call = tuple[str, Inputs]

_SCHEMES = ("int8", "dynamic-int8", "int4", "weight-int8", "weight-int4")
_MOST_RECURRENT_CODES = 1 << 17  # The integer form of those layers has only plain loops.
KEPT = "keep_float names it"


@dataclass(frozen=True)
class Kept:
    """The weights that are to stay in float. Graphs share them with the model, so their memory tells them apart."""

    addresses: frozenset[int]
    modules: frozenset[str]  # By their qualified names, for the steps in them that have no weights.

    @staticmethod
    def of(model: nn.Module, names: Iterable[str | nn.Module]) -> Kept:
        tensors: list[Tensor] = []
        parts = []
        for name in [names] if isinstance(names, str | nn.Module | Tensor) else names:
            try:
                parts.append(part := attrgetter(name)(model) if isinstance(name, str) else name)
                tensors += [part] if isinstance(part, Tensor) else [*part.parameters(), *part.buffers()]
            except AttributeError:
                raise ValueError(f"keep_float has {name!r}, which is no module or weight of the model") from None
        modules = (name for part in parts for name, module in model.named_modules() if module is part)
        return Kept(frozenset(tensor.data_ptr() for tensor in tensors if tensor.numel() > 0), frozenset(modules))

    def __call__(self, tensor: Any) -> bool:
        return isinstance(tensor, Tensor) and tensor.data_ptr() in self.addresses

    def covers(self, node: Node) -> bool:
        """Whether it is a step of a kept module, or reads kept weights: directly, or through what is made of weights
        alone. The graph's weights are attributes."""
        paths = (path for path, _ in node.meta.get("nn_module_stack", {}).values())
        if any(path.partition(".")[2] in self.modules for path in paths):  # The model is an attribute of a Method.
            return True

        def stored_in(source: Any, steps: int) -> list[Any] | None:
            """None if it depends on anything else, or lies further back than weights are ever prepared."""
            if source.op == "get_attr":
                return [attrgetter(source.target)(source.graph.owning_module)]
            if source.op != "call_function" or steps == 0:
                return None
            parts = [stored_in(each, steps - 1) for each in source.all_input_nodes]
            return None if None in parts else [tensor for part in parts for tensor in part or ()]

        sources = node.all_input_nodes if self.addresses else []
        return any(self(tensor) for source in sources for tensor in stored_in(source, 6) or ())


def recipe_for(scheme: str | None, target: str, kept: Kept) -> Recipe:
    if target not in ("host", "microcontroller", "executorch"):
        raise ValueError(f"target must be 'host', 'microcontroller' or 'executorch', not {target!r}")
    if scheme is None:
        return Recipe()
    if scheme not in _SCHEMES:
        raise ValueError(f"quantize must be None or one of {', '.join(map(repr, _SCHEMES))}, not {scheme!r}")
    if target == "executorch":
        from . import delegated

        return delegated.recipe(scheme, kept)
    if scheme == "int8":
        from . import int8

        def leave(node: Node) -> str | None:
            if target == "host" and _shares_an_embedding(node):
                return "it reads the 8-bit table of an embedding, rather than have a copy"
            if target == "host" and _is_large_recurrent_layer(node):
                return "a host runs a recurrent layer of this size faster in float, from weights of 8 bits"
            return KEPT if kept.covers(node) else None

        # What has no integer form, such as an embedding, can still be stored in 8 bits.
        return replace(int8.recipe(leave), weight_bits=8)
    if target == "microcontroller":
        raise ValueError(f"quantize={scheme!r} needs a host's kernels. For a microcontroller, use 'int8'")
    return Recipe(weight_bits=int(scheme[-1]), rounds_activations=not scheme.startswith("weight"))


def _is_large_recurrent_layer(node: Any) -> bool:
    is_recurrent = getattr(node.target, "namespace", "") == "wick_recurrent" and isinstance(node.args[-3], list)
    return is_recurrent and sum(each.meta["val"].numel() for each in node.args[-3]) > _MOST_RECURRENT_CODES


def _shares_an_embedding(node: Any) -> bool:
    def address_of(source: Any) -> int | None:
        return attrgetter(source.target)(node.graph.owning_module).data_ptr() if source.op == "get_attr" else None

    lookups = node.graph.find_nodes(op="call_function", target=torch.ops.aten.embedding.default)
    tables = {address_of(each.args[0]) for each in lookups} - {None}
    return node.target is torch.ops.aten.linear.default and address_of(node.args[1]) in tables


def refuse_eager_mode(model: nn.Module) -> None:
    for name, module in model.named_modules():
        is_packed = any(isinstance(value, torch.ScriptObject) for value in vars(module).values())
        if is_packed and type(module).__module__.startswith("torch.ao."):
            raise ExportError(
                f"{name.removesuffix('._packed_params') or 'the model'} was quantized in eager mode, by "
                "torch.ao.quantization, whose packed weights no graph can read.\nExport the float model with quantize=."
            )


def declare_conversions() -> None:
    """Gives the operators of quantized_decomposed their out variants."""
    # The second library links to the first.
    importlib.import_module("executorch.extension.pybindings.portable_lib")
    importlib.import_module("executorch.kernels.quantized")
    importlib.import_module("torch.ao.quantization.fx._decomposed")


def read_cache(cache: str | None) -> torch.dtype | None:
    if cache not in (None, "float16", "int8"):
        raise ValueError(f"cache must be None, 'float16' or 'int8', not {cache!r}")
    return getattr(torch, cache) if cache else None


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
