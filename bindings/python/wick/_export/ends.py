"""quantized_io: methods that take and give codes, and the metadata that says what those stand for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind, TensorArgument
from torch.fx import Node

from .._program import Program
from .graphs import add_constant, insert_before
from .int8.codes import Quantization, every_code

aten = torch.ops.aten

KEY = "{}.quantization"
"""A pair of scale and zero point for each input and then each output: zeros if it has no codes."""

_FLOATS = (0.0, 0)


def take_and_give_codes(program: ExportedProgram, dtype: torch.dtype) -> list[tuple[float, int]]:
    """Removes the conversions at the ends of the graph, and gives the metadata."""
    signature, output = program.graph_signature, program.graph.output_node()
    placeholders = zip(program.graph.find_nodes(op="placeholder"), signature.input_specs, strict=True)
    inputs = [node for node, spec in placeholders if spec.kind == InputKind.USER_INPUT]
    rows = [_take_codes(program, node, dtype) for node in inputs]
    results = list(output.args[0])
    for position, (node, spec) in enumerate(zip(results, program.graph_signature.output_specs, strict=True)):
        if spec.kind == OutputKind.USER_OUTPUT and _converts(node, "dequantize"):
            results[position] = node.args[0] if dtype == torch.int8 else _unsigned(program, node.args[0], node)
            spec.arg = TensorArgument(results[position].name)
            rows.append(_row_of(node, dtype))
        elif spec.kind != OutputKind.BUFFER_MUTATION:
            rows.append(_FLOATS)
    output.args = (tuple(results),)
    program.graph.eliminate_dead_code()
    return rows


def _converts(node: Any, name: str) -> bool:
    is_named = isinstance(node, Node) and str(node.target) == f"quantized_decomposed.{name}_per_tensor.default"
    return is_named and node.args[5] == torch.int8


def _row_of(conversion: Any, dtype: torch.dtype) -> tuple[float, int]:
    return conversion.args[1], conversion.args[2] + (128 if dtype == torch.uint8 else 0)


def _take_codes(program: ExportedProgram, node: Node, dtype: torch.dtype) -> tuple[float, int]:
    readers = [user for user in node.users if user.target is not aten.sym_size.int]
    if len(readers) != 1 or not _converts(readers[0], "quantize"):
        return _FLOATS
    node.meta["val"] = node.meta["val"].to(dtype)
    node.meta.pop("tensor_meta", None)
    signed = node if dtype == torch.int8 else _look_up(program, readers[0], node, every_code())
    readers[0].replace_all_uses_with(signed)
    return _row_of(readers[0], dtype)


def _unsigned(program: ExportedProgram, codes: Any, user: Node) -> Node:
    table = torch.arange(256).to(torch.uint8)
    if codes.target is not aten.permute.default:
        return _look_up(program, user, codes, table)
    # The permutation stays last, where firmware can do without it.
    return insert_before(user, codes.target, _look_up(program, user, codes.args[0], table), codes.args[1])


def _look_up(program: ExportedProgram, before: Node, codes: Node, table: Tensor) -> Node:
    return insert_before(before, torch.ops.wick_int8.lookup.default, codes, add_constant(program, table))


class WithFloats:
    """Lets verification call such a file as it calls any other."""

    def __init__(self, program: Program) -> None:
        self._program, self._metadata, self.reset = program, program.metadata, program.reset

    def _run(self, method: str, inputs: Sequence[Any], as_tensors: bool) -> tuple[Any, ...]:
        if KEY.format(method) not in self._metadata:
            return self._program._run(method, inputs, as_tensors)
        rows = self._metadata[KEY.format(method)]
        ends = zip(inputs, rows, self._program.signature(method).inputs, strict=False)
        codes = [
            Quantization(scale, zero, getattr(torch, str(info.dtype))).encode(value) if scale else value
            for value, (scale, zero), info in ends
        ]
        outputs = zip(self._program._run(method, codes, as_tensors), rows[len(inputs) :], strict=True)
        return tuple(Quantization(scale, zero).decode(value) if scale else value for value, (scale, zero) in outputs)
