"""Python numbers and sizes in a graph, where the stock exporter would fail on them or change their dtype."""

from __future__ import annotations

import math
import operator
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.fx import Node

from .blame import place_of, refusal
from .graphs import arguments_of, calls_in, fake, insert_before, modules_of, set_argument

aten = torch.ops.aten

# The file has no complex scalar, so these give way to overloads that take a tensor in its place.
_TENSOR_OVERLOADS = {
    aten.add.Scalar: aten.add.Tensor,
    aten.sub.Scalar: aten.sub.Tensor,
    aten.mul.Scalar: aten.mul.Tensor,
    aten.div.Scalar: aten.div.Tensor,
    aten.eq.Scalar: aten.eq.Tensor,
    aten.ne.Scalar: aten.ne.Tensor,
    aten.pow.Scalar: aten.pow.Tensor_Tensor,
    aten.pow.Tensor_Scalar: aten.pow.Tensor_Tensor,
}
_FILLS = {aten.scalar_tensor.default: "s", aten.full.default: "fill_value", aten.full_like.default: "fill_value"}


def spell_out_numbers(program: ExportedProgram) -> None:
    for node in calls_in(program):
        if any(isinstance(value, complex) for _, value in arguments_of(node)):
            if node.target in _FILLS:
                _fill_by_parts(node)
            node.target = _TENSOR_OVERLOADS.get(node.target, node.target)
        for parameter, value in list(arguments_of(node)):
            if isinstance(parameter.type, torch.TensorType):
                dtype = _dtype_to_keep(node, fake(value))
                if dtype is None and _is_power(value):
                    dtype = torch.float32
                if dtype is not None:
                    set_argument(node, parameter.name, _scalar_tensor(node, value, dtype))
            elif isinstance(value, complex):
                raise refusal(
                    f"a .pte file cannot give {node.target} the complex number {value} as `{parameter.name}`",
                    place_of(node),
                    "Make it a tensor, with torch.tensor.",
                )


def spell_out_size_arithmetic(program: ExportedProgram) -> None:
    """Writes the operations on sizes that the file lacks in terms of those that it has."""
    for node in [node for module in modules_of(program) for node in module.graph.nodes]:
        if node.target is operator.ne:
            node.target, node.args = torch.sym_not, (insert_before(node, operator.eq, *node.args),)
        elif node.target is math.floor:
            negated = insert_before(node, operator.neg, *node.args)
            node.target, node.args = operator.neg, (insert_before(node, math.ceil, negated),)
        elif node.target is operator.pow and isinstance(node.args[1], int) and node.args[1] >= 2:
            base = power = node.args[0]
            for _ in range(node.args[1] - 2):
                power = insert_before(node, operator.mul, power, base)
            node.target, node.args = operator.mul, (power, base)


def _dtype_to_keep(node: Node, number: Any) -> torch.dtype | None:
    """The dtype for a number that stands in for a tensor. None if the exporter's choice does no harm.

    It takes float32 or int64 (int32 for a size), which rounds a float64 operand and promotes a 0-d one.
    """
    plain = {torch.SymInt: 0, torch.SymFloat: 0.0}.get(type(number), number)
    tensors = [value for value in fake(node.args) if isinstance(value, torch.Tensor)]
    if not isinstance(plain, int | float | complex) or not tensors:
        return None
    dtype = torch.result_type(tensors[0], plain)
    inexact = dtype.is_floating_point or dtype.is_complex
    if isinstance(plain, complex):
        return dtype
    rounded = isinstance(plain, float) and dtype.to_real() == torch.float64
    needs_int64 = inexact and isinstance(plain, int) and abs(plain) >= 2**31  # Which narrow_int64 would refuse.
    if tensors[0].dim() == 0 and dtype not in (torch.float32, torch.bool):
        return dtype.to_real()
    return torch.promote_types(dtype.to_real(), torch.float32) if rounded or needs_int64 else None


def _scalar_tensor(user: Node, number: Any, dtype: torch.dtype) -> Node:
    if isinstance(number, complex):
        parts = (_scalar_tensor(user, part, dtype.to_real()) for part in (number.real, number.imag))
        return insert_before(user, aten.complex.default, *parts)
    if _is_power(number):
        exponent = number.args[1] if number.target is operator.pow else 0.5
        return insert_before(user, aten.pow.Tensor_Scalar, _scalar_tensor(user, number.args[0], dtype), exponent)
    return insert_before(user, aten.scalar_tensor.default, number, dtype=dtype)


def _is_power(number: Any) -> bool:
    """A root or a real power of a size, such as attention's scale. The file can take one only of a tensor."""
    is_real = isinstance(number, Node) and isinstance(fake(number), torch.SymFloat)
    return is_real and number.target in (operator.pow, torch.sym_sqrt)


def _fill_by_parts(node: Node) -> None:
    name, dtype = _FILLS[node.target], node.meta["val"].dtype
    number = next(value for parameter, value in arguments_of(node) if parameter.name == name)
    node.update_kwarg("dtype", dtype.to_real())
    parts = []
    for part in (number.real, number.imag):
        set_argument(node, name, part)
        parts.append(insert_before(node, node.target, *node.args, **node.kwargs))
    node.target, node.args, node.kwargs = aten.complex.default, tuple(parts), {}
