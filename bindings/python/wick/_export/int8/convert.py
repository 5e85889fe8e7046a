"""The steps of static int8: respell, calibrate, choose, and write."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from typing import Any

from torch import Tensor, nn
from torch.export import ExportedProgram
from torch.fx import Node
from torch.utils._pytree import tree_leaves

from ..blame import explained, line_of
from ..graphs import written_buffers
from ..model import Inputs, borrowed, copy_of, own_name
from ..quantize import declare_conversions
from ..recipe import Converted, FloatLayer, Recipe
from .calibration import Calibration
from .choice import Choice, Leave
from .simulation import LayerErrors, simulation
from .source import Source, name_of, respelled
from .writer import Writer

_UNREPORTED = ("getitem", "copy", "copy_", "cat", "clone", "zeros", "new_zeros", "zeros_like", "_to_copy")


def recipe(leave: Leave | None = None) -> Recipe:
    """`leave` gives a reason for each node that is to stay in float."""
    declare_conversions()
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
    last_inputs = {}
    with borrowed(model):
        for name, inputs in calls:
            last_inputs[name] = inputs
            if name not in seen:
                source = Source(programs[name], state)
                seen[name] = source, Calibration(source)
            with explained(f"{name} fails on a calibration input", "Give inputs of the example's dtypes and shapes."):
                _check_inputs(seen[name][0], inputs)
                seen[name][1].run(*copy_of(inputs))

    converted = {}
    for name, (source, calibration) in seen.items():
        with explained(f"{name} cannot be quantized", "Leave it out of the calibration to keep it in float."):
            choice = Choice(source, calibration, leave, has_coded_ends)
            with borrowed(model):
                converted[name] = _write(source, choice, last_inputs[name])
    return converted


def _check_inputs(source: Source, inputs: Inputs) -> None:
    given, expected = tree_leaves(inputs), source.graph.find_nodes(op="placeholder")
    if len(given) != len(expected):
        raise ValueError(f"it has {len(given)} values, where the example has {len(expected)}")


def _write(source: Source, choice: Choice, typical: Inputs) -> Converted:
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
    measured = LayerErrors(source, choice, writer.quantizations)
    measured.run(*copy_of(typical))
    errors = {_title_of(layer.nodes[0]).rpartition(" in ")[2]: error for layer, error in measured.errors.items()}
    return Converted(simulation(source, choice, writer.quantizations), module, tuple(float_layers), errors)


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
