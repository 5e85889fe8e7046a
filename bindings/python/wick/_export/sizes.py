"""Dynamic dimensions: the sizes that the user declared, and inputs of those sizes."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn
from torch.export import Dim, ShapesCollection
from torch.export import dynamic_shapes as declarations
from torch.utils._pytree import keystr, tree_flatten, tree_leaves, tree_unflatten

from .._errors import ExportError
from .interface import Parameters
from .model import Inputs, memory_format_of


@dataclass(frozen=True)
class Axis:
    """One dynamic dimension of one input."""

    name: str
    leaf: int  # The input's position among the flattened inputs.
    dim: int
    size: Callable[[int], int]  # From its variable's value.


@dataclass(eq=False)
class Variable:
    """A number that the sizes of some axes follow from: a named Dim, or an anonymous one on a single axis."""

    low: int
    high: int
    example: int
    required: bool  # False for Dim.AUTO, which may turn out static.
    axes: list[Axis]


Point = Mapping[Variable, int]  # Variables that it leaves out are as in the example.


@dataclass
class Example:
    """A method's example inputs, and how their sizes may vary."""

    inputs: Inputs
    variables: list[Variable]
    parameters: Parameters = field(default_factory=Parameters, kw_only=True)
    moved: Point = field(default_factory=dict, kw_only=True)  # Sizes to trace at, where the example is a special case.

    def at(self, point: Point) -> Inputs:
        """Inputs of other sizes, cut from or tiled with the example so that their values stay meaningful."""
        leaves, structure = tree_flatten(self.inputs)
        for variable, value in point.items():
            for axis in variable.axes:
                tensor = leaves[axis.leaf]
                tiled = tensor.index_select(axis.dim, torch.arange(axis.size(value)) % tensor.shape[axis.dim])
                leaves[axis.leaf] = tiled.contiguous(memory_format=memory_format_of(self._leaf(axis)))
        return tree_unflatten(leaves, structure)

    def traceable(self) -> Point:
        """The example's sizes, but no 1, which the tracer takes for a constant."""
        ones = (v for v in self.variables if v.required and any(axis.size(v.example) == 1 for axis in v.axes))
        return {variable: variable.example + 1 for variable in ones if variable.example < variable.high} | dict(
            self.moved
        )

    def traced_inputs(self) -> Inputs:
        return self.at(self.traceable())

    def dynamic_shapes(self, inputs: Inputs) -> ShapesCollection | None:
        """Declares only ranges. With a named Dim the tracer gives up on any condition that it cannot prove for all
        sizes, true or not; assumptions.py checks those conditions instead."""
        shapes, leaves = ShapesCollection(), tree_leaves(inputs)
        for variable in self.variables:
            for axis in variable.axes:
                shapes[leaves[axis.leaf]][axis.dim] = Dim.AUTO(
                    min=axis.size(variable.low), max=axis.size(variable.high)
                )
        return shapes or None

    def _leaf(self, axis: Axis) -> torch.Tensor:
        return tree_leaves(self.inputs)[axis.leaf]


def read_example(method: nn.Module, inputs: Inputs, dynamic_shapes: Any) -> Example:
    """Understands `dynamic_shapes` in any form that torch.export.export takes."""
    if dynamic_shapes is None:
        return Example(inputs, [])
    if hasattr(dynamic_shapes, "dynamic_shapes"):
        dynamic_shapes = dynamic_shapes.dynamic_shapes(method, inputs)
    named = declarations._combine_args(method, inputs, {})
    if not isinstance(dynamic_shapes, dict):
        dynamic_shapes = dict(zip(named, dynamic_shapes, strict=True))

    declared: list[tuple[str, Any, Any]] = []

    def note(path: Any, leaf: Any, shape: Any) -> None:
        declared.append((f"{path[0].key}{keystr(path[1:])}", leaf, shape))

    declarations._tree_map_with_path(note, named, dynamic_shapes, tree_name="inputs")
    variables: dict[object, Variable] = {}
    for position, (name, leaf, shape) in enumerate(declared):
        if not isinstance(leaf, torch.Tensor):
            if _is_dynamic(shape):
                raise ExportError(f"{name} is a plain number, which a .pte file cannot vary. Pass a 0-d tensor.")
            continue
        for dim, declaration in shape.items() if isinstance(shape, dict) else enumerate(shape or ()):
            if _is_dynamic(declaration):
                size = getattr(declaration, "fn", int)
                axis = Axis(f"dimension {dim} of {name}", position, dim % leaf.dim(), size)
                _add(variables, axis, getattr(declaration, "root", declaration), leaf.shape[dim])
    declarations._check_dynamic_shapes(named, dynamic_shapes)
    return Example(inputs, list(variables.values()))


def _is_dynamic(declaration: Any) -> bool:
    if isinstance(declaration, declarations._DimHint):
        return declaration.type != Dim.STATIC.type
    return isinstance(declaration, Dim)


def _add(variables: dict[object, Variable], axis: Axis, root: Any, size: int) -> None:
    key = root.__name__ if isinstance(root, Dim) else axis
    value = (size - axis.size(0)) // (axis.size(1) - axis.size(0))  # A derived Dim is linear in its root.
    if key not in variables:
        low, high = max(int(root.min or 0), 1), root.max
        if not isinstance(high, int):
            warnings.warn(f"{axis.name} has no max, so the file takes no more than the example's {size}", stacklevel=2)
            high = value
        variables[key] = Variable(low, high, value, getattr(root, "type", None) != Dim.AUTO.type, [])
    variable = variables[key]
    if axis.size(variable.example) != size or not variable.low <= value <= variable.high:
        raise ExportError(f"{axis.name} is {size} in the example, which dynamic_shapes does not allow")
    variable.axes.append(axis)
