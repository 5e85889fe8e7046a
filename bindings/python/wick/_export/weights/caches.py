"""Stores key-value caches in float16, or as int8 codes with a scale for each row."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind, OutputSpec, TensorArgument
from torch.fx import Node

from ..._errors import ExportError
from ..graphs import insert_before, stored
from .writing import add_stored, cast, replace, tidy

aten = torch.ops.aten

_LEAST_SCALE = torch.finfo(torch.float32).tiny
# Where each operator that changes some rows takes the new ones.
_UPDATES = {
    aten.index_put.default: 2,
    aten.index_copy.default: 3,
    aten.slice_scatter.default: 1,
    aten.select_scatter.default: 1,
    aten.copy.default: 1,
}
_ON_THE_WAY = (*_UPDATES, aten.clone.default, aten.mul.Scalar, aten.mul.Tensor)
_JOINING = (aten.cat.default, aten.where.self, operator.getitem)


def narrow_caches(programs: Iterable[ExportedProgram], state: set[str], dtype: torch.dtype) -> None:
    """Edits the programs. A cache is state that some method multiplies by, as attention does by keys and values."""
    programs = list(programs)
    caches = {
        name for program in programs for name, node in _buffers(program).items() if name in state and _is_cache(node)
    }
    if not caches:
        raise ExportError("cache= found no float32 buffer that a method writes to and that attention reads")
    for program in programs:
        for name, node in _buffers(program).items():
            if name in caches:
                _narrow(program, name, node, dtype)
        tidy(program)


def _buffers(program: ExportedProgram) -> dict[str, Node]:
    names = program.graph_signature.inputs_to_buffers
    return {names[node.name]: node for node in program.graph.find_nodes(op="placeholder") if node.name in names}


def _is_cache(node: Node) -> bool:
    def passes_on(user: Any, node: Node) -> bool:
        if user.target in _JOINING:
            return True
        return (getattr(user.target, "is_view", False) or user.target in _ON_THE_WAY) and user.args[0] is node

    @functools.cache
    def is_multiplied_by(node: Any) -> bool:
        return any(
            user.args[1] is node
            if user.target is aten.bmm.default
            else passes_on(user, node) and is_multiplied_by(user)
            for user in node.users
        )

    return node.meta["val"].dtype == torch.float32 and node.meta["val"].dim() >= 3 and is_multiplied_by(node)


def _changes_whole_rows(node: Any) -> bool:
    if node.target not in _UPDATES:
        return False
    whole, rows = (each.meta["val"] for each in (node, node.args[_UPDATES[node.target]]))
    if node.target is aten.index_put.default:
        last_is_whole = len(node.args[1]) < whole.dim() and not any(node.args[3:])
    else:
        dims = node.args[1:2] if node.target is aten.index_copy.default else node.args[2:3]
        last_is_whole = node.target is aten.copy.default or all(dim % whole.dim() < whole.dim() - 1 for dim in dims)
    return last_is_whole and rows.dtype == whole.dtype and str(rows.shape[-1:]) == str(whole.shape[-1:])


def _encode(call: Any, x: Any, dtype: torch.dtype) -> list[Any]:
    """`call` applies an operator, to tensors or to nodes."""
    if dtype != torch.int8:
        return [call(aten._to_copy.default, x, dtype=dtype)]
    largest = call(aten.amax.default, call(aten.abs.default, x), [-1], True)
    scales = call(aten.clamp.default, call(aten.mul.Scalar, largest, 1 / 127), _LEAST_SCALE)
    codes = call(aten.round.default, call(aten.div.Tensor, x, scales))
    return [call(aten._to_copy.default, codes, dtype=dtype), scales]


def _decode(user: Node, parts: Sequence[Node]) -> Node:
    values = cast(user, parts[0], torch.float32)
    return values if len(parts) == 1 else insert_before(user, aten.mul.Tensor, values, parts[1])


def _narrow(program: ExportedProgram, name: str, buffer: Node, dtype: torch.dtype) -> None:
    first: list[Tensor] = _encode(
        lambda function, *args, **kwargs: function(*args, **kwargs), stored(program, name), dtype
    )
    targets = [f"{name}_{part}" for part in ("codes", "scales")[: len(first)]]
    parts = [
        add_stored(program, f"b_{target.replace('.', '_')}", tensor, InputKind.BUFFER, target)
        for target, tensor in zip(targets, first, strict=True)
    ]
    output, specs = program.graph.output_node(), program.graph_signature.output_specs
    place = next(
        (i for i, spec in enumerate(specs) if spec.kind == OutputKind.BUFFER_MUTATION and spec.target == name), None
    )
    results = list(output.args[0])
    last = buffer if place is None else results[place]
    updates: list[Any] = []
    while _changes_whole_rows(last):
        updates.insert(0, last)
        last = last.args[0]

    def encode(user: Node, x: Node) -> list[Node]:
        return _encode(lambda *args, **kwargs: insert_before(user, *args, **kwargs), x, dtype)

    versions = {buffer: parts}
    if last is not buffer:  # It is made anew.
        parts = encode(updates[0] if updates else output, last)
    for update in updates:
        at = _UPDATES[update.target]
        parts = versions[update] = [
            insert_before(update, update.target, old, *update.args[1:at], new, *update.args[at + 1 :])
            for old, new in zip(parts, encode(update, update.args[at]), strict=True)
        ]
    if place is not None:
        results[place : place + 1] = parts
        specs[place : place + 1] = [
            OutputSpec(OutputKind.BUFFER_MUTATION, TensorArgument(part.name), target)
            for part, target in zip(parts, targets, strict=True)
        ]
        output.args = (tuple(results),)
    for old, new in versions.items():
        if old.users:
            replace(program, old, _decode(min(old.users), new))
