"""Edits a graph so that its layers read coded weights."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._guards import detect_fake_mode
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, InputSpec, TensorArgument
from torch.fx import Node

from ..graphs import insert_before, modules_of
from .layers import Kind, Layer
from .operators import Coded

aten, quantized = torch.ops.aten, torch.ops.wick_quantized

Rounding = tuple[Any, ...]  # An operator, and what it takes after the activations.
BY_BLOCKS: Rounding = (quantized.round_blocks_v1.default,)


def by_spans(dims: int) -> Rounding:
    return quantized.round_spans_v1.default, dims


def cast(user: Node, node: Node, dtype: torch.dtype) -> Node:
    return node if node.meta["val"].dtype == dtype else insert_before(user, aten._to_copy.default, node, dtype=dtype)


def replace(program: ExportedProgram, node: Node, other: Node) -> None:
    if node.graph is program.graph:
        for spec in program.graph_signature.output_specs:
            if spec.arg.name == node.name:
                spec.arg = dataclasses.replace(spec.arg, name=other.name)
    node.replace_all_uses_with(other, lambda user: user is not other)


def add_stored(program: ExportedProgram, name: str, tensor: Tensor, kind: InputKind, target: str) -> Node:
    first = next(iter(program.graph.nodes))
    with program.graph.inserting_before(first):
        node = program.graph.placeholder(name)
    node.target = node.name
    node.meta["val"] = detect_fake_mode([first.meta["val"]]).from_tensor(tensor, static_shapes=True)
    persistent = False if kind is InputKind.BUFFER else None
    program.graph_signature.input_specs.insert(0, InputSpec(kind, TensorArgument(node.name), target, persistent))
    program.constants[target] = tensor
    return node


def tidy(program: ExportedProgram) -> None:
    """Drops what is no longer used, stored tensors included."""
    signature = program.graph_signature
    for module in modules_of(program):
        module.graph.eliminate_dead_code()
    written = set(signature.buffers_to_mutate.values())
    for node, spec in list(
        zip(program.graph.find_nodes(op="placeholder", sort=True), signature.input_specs, strict=True)
    ):
        if spec.kind != InputKind.USER_INPUT and not node.users and spec.target not in written:
            program.graph.erase_node(node)
            signature.input_specs.remove(spec)
    kept = {spec.target for spec in signature.input_specs}
    for table in (program.state_dict, program.constants):
        for name in table.keys() - kept:
            del table[name]
    for module in modules_of(program):
        module.recompile()


class Writer:
    def __init__(self, program: ExportedProgram) -> None:
        self._program = program
        self._stored: dict[int, tuple[Coded, list[Node]]] = {}

    def decode(self, user: Node, coded: Coded, shape: Sequence[int], indices: Node | None = None) -> Node:
        """All the weights, or with `indices` those rows."""
        if id(coded) not in self._stored:
            names = (f"c_{part}_{len(self._program.constants)}" for part in ("codes", "scales"))
            parts = zip(names, coded.panels(), strict=True)
            nodes = [add_stored(self._program, name, part, InputKind.CONSTANT_TENSOR, name) for name, part in parts]
            self._stored[id(coded)] = coded, nodes
        arguments = (*self._stored[id(coded)][1], list(shape))
        if indices is None:
            return insert_before(user, quantized.weight_v1.default, *arguments)
        return insert_before(user, quantized.embedding_v1.default, *arguments, indices)

    def write(self, layer: Layer, coded: Coded, rounding: Rounding | None) -> None:
        node: Any = layer.node
        dtype, shape = layer.weight.dtype, layer.weight.shape

        def widened(operand: Any, rounds: bool = False) -> Any:
            operand = operand and cast(node, operand, torch.float32)
            return insert_before(node, rounding[0], operand, *rounding[1:]) if rounding and rounds else operand

        # Models in 16 bits compute these in float32, where the optimizer's kernels are.
        is_whole = node.graph is self._program.graph and dtype != torch.float64
        if is_whole and layer.kind is Kind.EMBEDDING:
            result = self.decode(node, coded, shape, node.args[1])
        elif is_whole and layer.kind is Kind.CONVOLUTION:
            operands = widened(layer.x, rounds=True), self.decode(node, coded, shape), widened(node.args[2])
            result = insert_before(node, node.target, *operands, *node.args[3:])
        elif is_whole and layer.kind is Kind.PRODUCT and (biases := _biases_of(node, shape[0])) is not None:
            operands = widened(layer.x, rounds=True), self.decode(node, coded, shape), *map(widened, biases)
            result = insert_before(node, aten.linear.default, *operands)
        else:
            weight = self.decode(layer.reader, coded, shape)
            if layer.batch:
                weight = insert_before(layer.reader, aten.view.default, weight, [*layer.batch, -1, shape[1]])
            if layer.transposes:
                order, first = list(range(len(layer.batch) + len(shape))), len(layer.batch)
                order[first : first + 2] = first + 1, first
                weight = insert_before(layer.reader, aten.permute.default, weight, order)
            layer.reader.replace_input_with(layer.source, cast(layer.reader, weight, dtype))
            if rounding and dtype == torch.float32:
                node.replace_input_with(layer.x, widened(layer.x, rounds=True))
            return
        replace(self._program, node, cast(node, result, dtype))


def _biases_of(node: Any, outputs: int) -> list[Node] | None:
    """None unless the product is a linear layer."""
    if node.target in (aten.mm.default, aten.bmm.default):
        return []
    biases = [each for each in (node.args[2:] if node.target is aten.linear.default else node.args[:1]) if each]
    is_plain = all(value == 1 for value in node.kwargs.values())
    return biases if is_plain and all(str(list(b.meta["val"].shape)) == str([outputs]) for b in biases) else None
