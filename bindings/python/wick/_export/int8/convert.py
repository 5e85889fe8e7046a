"""The steps of static int8: respell, calibrate, choose, and write."""

from __future__ import annotations

import copy
import functools
import importlib
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import ExportedProgram
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_leaves

from ..._errors import ExportError
from ..blame import explained, line_of
from ..graphs import written_buffers
from ..model import Inputs, borrowed, copy_of, own_name
from ..recipe import Converted, FloatLayer, Recipe
from .calibration import Calibration
from .choice import Choice, Leave
from .codes import Quantization
from .source import Source, name_of, respelled
from .writer import Writer

_UNREPORTED = ("getitem", "copy", "copy_", "cat", "clone", "zeros", "new_zeros", "zeros_like", "_to_copy")


def recipe(leave: Leave | None = None) -> Recipe:
    """`leave` gives a reason for each node that is to stay in float."""
    # The second declares quantize_per_tensor.out, from a library that links to the first.
    importlib.import_module("executorch.extension.pybindings.portable_lib")
    importlib.import_module("executorch.kernels.quantized")
    importlib.import_module("torch.ao.quantization.fx._decomposed")
    return Recipe(convert=functools.partial(_convert, leave))


def _convert(
    leave: Leave | None,
    model: nn.Module,
    programs: Mapping[str, ExportedProgram],
    calls: Iterable[tuple[str, Inputs]],
    has_coded_ends: bool,
) -> dict[str, Converted]:
    """The methods that `calls` name, quantized for the values that those calls produce."""
    with explained("the model cannot be quantized", "Export it in float."):
        programs = {name: respelled(program) for name, program in programs.items()}
    state = set().union(*map(written_buffers, programs.values()))
    seen: dict[str, tuple[Source, Calibration]] = {}
    with borrowed(model):
        for name, inputs in calls:
            if name not in seen:
                source = Source(programs[name], state)
                seen[name] = source, Calibration(source)
            with explained(f"{name} fails on a calibration input", "Give inputs of the example's dtypes and shapes."):
                _check_inputs(seen[name][0], inputs)
                seen[name][1].run(*copy_of(inputs))

    converted, has_layers = {}, False
    for name, (source, calibration) in seen.items():
        with explained(f"{name} cannot be quantized", "Leave it out of the calibration to keep it in float."):
            choice = Choice(source, calibration, leave, has_coded_ends)
            converted[name] = _write(source, choice)
        has_layers |= bool(choice.layers)
    if not has_layers:
        reasons = "".join(f"\n  {layer}" for each in converted.values() for layer in each.float_layers[:10])
        raise ExportError(f"the model has no layer that can be quantized in this way{reasons}")
    return converted


def _check_inputs(source: Source, inputs: Inputs) -> None:
    given, expected = tree_leaves(inputs), source.graph.find_nodes(op="placeholder")
    if len(given) != len(expected):
        raise ValueError(f"it has {len(given)} values, where the example has {len(expected)}")


def _write(source: Source, choice: Choice) -> Converted:
    writer = Writer(source, choice.ranges, choice.wanted)
    claimed = {node for layer in choice.layers.values() for node in layer.nodes}
    inputs = source.graph.find_nodes(op="placeholder")
    for node in inputs:
        writer.copy(node)
    for node in choice.coded_inputs:
        writer.take_as_codes(node)
    for node in source.graph.nodes:
        if node in choice.layers:
            choice.layers[node].write(writer)
        elif node not in claimed and node.op != "placeholder":
            writer.copy(node)
    module, kept = writer.finish()
    reasons = {node: choice.reasons.get(node, "it has no integer form") for node in kept if _computes(source, node)}
    float_layers = dict.fromkeys(FloatLayer(_title_of(node), reason) for node, reason in reasons.items() if reason)
    return Converted(_simulation(source, choice, writer.quantizations), module, tuple(float_layers))


def _computes(source: Source, node: Any) -> bool:
    """In floats, as opposed to only moving them."""
    if node.op != "call_function" or source.is_constant(node) or name_of(node) in _UNREPORTED:
        return False
    values = tree_leaves([each.meta.get("val") for each in (node, *node.all_input_nodes)])
    has_floats = any(
        isinstance(value, Tensor) and (value.is_floating_point() or value.is_complex()) for value in values
    )
    return has_floats and not getattr(node.target, "is_view", False) and not name_of(node).startswith("sym_")


def _title_of(node: Node) -> str:
    path, _ = next(reversed(node.meta.get("nn_module_stack", {}).values()), ("", ""))
    place = own_name(path) if path not in ("", "model") else line_of(node)
    return name_of(node).removesuffix("_v1") + (f" in {place}" if place[:1] not in "<" else "")


def _simulation(source: Source, choice: Choice, quantizations: Mapping[Node, Quantization]) -> GraphModule:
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
