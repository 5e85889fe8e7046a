"""Writes torch.while_loop, which the stock exporter lacks, and mends its other loops: dynamic carries, and views."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any
from unittest import mock

import torch
from executorch.exir import memory, memory_planning
from executorch.exir.emit._emitter import _Emitter
from executorch.exir.schema import Bool, EValue, Instruction, JumpFalseCall, KernelCall, Null, TensorShapeDynamism
from torch.fx import GraphModule, Node

from .blame import place_of, refusal

_WHILE = torch.ops.higher_order.while_loop


@contextlib.contextmanager
def emitting_loops() -> Iterator[None]:
    stock_flow, stock_scan, stock_view = _Emitter._emit_control_flow, _Emitter._emit_scan, _Emitter._emit_view

    def emit_flow(emitter: Any, target: Any, args: Any, kwargs: Any) -> Any:
        return _emit_while(emitter, *args) if target is _WHILE else stock_flow(emitter, target, args, kwargs)

    def emit_scan(emitter: Any, args: Any, results: Any) -> Any:
        # The stock loop starts with copy_, which in ExecuTorch's runtime leaves what it carries at the largest size.
        for first, carried, spec in zip(args[1], results, emitter.node.meta["spec"], strict=False):
            if spec.shape_dynamism != TensorShapeDynamism.STATIC:
                _copy(emitter, first, carried)
        return stock_scan(emitter, args, results)

    def emit_view(emitter: Any, args: Any) -> Any:
        # The stock one is a static alias of the place that is planned for a body's argument, where that never lies.
        is_in_body = emitter.binding_input_values is not None
        return _view(emitter, *args) if is_in_body and _views_argument(emitter.node) else stock_view(emitter, args)

    with (
        mock.patch.multiple(_Emitter, _emit_control_flow=emit_flow, _emit_scan=emit_scan, _emit_view=emit_view),
        mock.patch.object(memory_planning, "exir_while", _WHILE),
    ):
        yield


def _emit_while(
    emitter: Any, test: GraphModule, body: GraphModule, firsts: Sequence[Any], others: Sequence[Any]
) -> Any:
    if not all(isinstance(value, torch.Tensor) for value in emitter.node.meta["val"]):
        problem = "a .pte file cannot carry a plain number through torch.while_loop"
        raise refusal(problem, place_of(emitter.node), "Make it a 0-d tensor, with torch.tensor.")
    carried = [emitter._emit_spec(spec) for spec in emitter.node.meta["spec"]]
    for first, value in zip(firsts, carried, strict=True):
        _copy(emitter, first, value)

    start = _position(emitter)
    (goes_on,) = _inline(emitter, test, [*carried, *others])
    leave = JumpFalseCall(goes_on.id, -1)
    emitter.chain.instructions.append(Instruction(leave))
    for result, value in zip(_inline(emitter, body, [*carried, *others]), carried, strict=True):
        _copy(emitter, result, value)
    emitter.chain.instructions.append(Instruction(JumpFalseCall(emitter._emit_evalue(EValue(Bool(False))).id, start)))
    leave.destination_instruction = _position(emitter)
    return carried


def _position(emitter: Any) -> int:
    return int(emitter.instruction_start_offset + len(emitter.chain.instructions))


def _inline(emitter: Any, module: GraphModule, inputs: list[Any]) -> Any:
    inner = _Emitter(module, emitter.emitter_state, emitter.program_state, _position(emitter), inputs)
    inner.run()
    emitter._merge_chain(inner.chain)
    return inner.concrete_output_ids


def _views_argument(node: Node) -> bool:
    return _views_argument(node.all_input_nodes[0]) if node.target is memory.view else node.op == "placeholder"


def _view(emitter: Any, source: Any, sizes: Sequence[Any]) -> Any:
    view, _ = emitter._get_operator(name="executorch_prim::et_view", overload="default")
    shape = emitter._emit_argument(sizes, torch.ListType.ofInts())
    result = emitter._emit_spec(emitter.node.meta["spec"])
    emitter.chain.instructions.append(Instruction(KernelCall(view, [source.id, shape.id, result.id])))
    return result


def _copy(emitter: Any, source: Any, target: Any) -> None:
    """Unlike copy_, this gives the target the source's shape."""
    clone, _ = emitter._get_operator(name="aten::clone", overload="out")
    no_format = emitter._emit_evalue(EValue(Null()))
    emitter.chain.instructions.append(Instruction(KernelCall(clone, [source.id, no_format.id, target.id, target.id])))
