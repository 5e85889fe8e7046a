"""Lets a lowering pass keep what is known of a call's result, where it would work that out again.

That takes most of a pass's time. It also fails where a size depends on values, and would give that size a new symbol,
without its bounds.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
from executorch.exir.pass_base import ExportPass, NodeMetadata, ProxyValue
from torch import Tensor
from torch.fx import Interpreter, Node
from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols, statically_known_true
from torch.utils._pytree import tree_leaves, tree_map_only


@contextlib.contextmanager
def keeping_results() -> Iterator[None]:
    stock_call, nodes = ExportPass._fx, list[Node]()

    def run_node(interpreter: Any, node: Node) -> Any:
        interpreter.node = node
        nodes.append(node)
        try:
            return Interpreter.run_node(interpreter, node)
        finally:
            nodes.pop()

    def call(lowering: Any, kind: str, target: Any, args: Any, kwargs: Any, meta: NodeMetadata) -> ProxyValue:
        known = _known_result(nodes[-1], target, args, kwargs) if nodes and kind == "call_function" else None
        if known is None:
            return stock_call(lowering, kind, target, args, kwargs, meta)
        interpreter, lowering.interpreter = lowering.interpreter, SimpleNamespace(call_function=lambda *_: known)
        try:
            return stock_call(lowering, kind, target, args, kwargs, meta)
        finally:
            lowering.interpreter = interpreter

    with (
        mock.patch.object(ExportPass, "_fx", call),
        mock.patch.object(ExportPass.ExportInterpreter, "run_node", run_node),
    ):
        yield


def _known_result(node: Node, target: Any, args: Any, kwargs: Any) -> Any:
    """None unless this is the node's own call, as opposed to one that the pass adds."""
    result, operator = node.meta.get("val"), _aten(target)
    if result is None or operator is not _aten(node.target) or not hasattr(operator, "_schema"):
        return None
    if torch.Tag.view_copy in operator.tags:
        return tree_map_only(Tensor, _row_major, result)
    before = {id(leaf) for other in node.all_input_nodes for leaf in tree_leaves(other.meta.get("val"))}
    given = [leaf.data for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, ProxyValue) and leaf.is_tensor()]
    if all(id(tensor) in before for tensor in given):
        return result
    if has_free_unbacked_symbols([*given, *filter(lambda leaf: leaf is not None, tree_leaves(result))]):
        return result if "dim_order" in kwargs else tree_map_only(Tensor, _row_major, result)
    return None


def _aten(target: Any) -> Any:
    """An edge operator wraps one."""
    return target if isinstance(target, torch._ops.OpOverload) else getattr(target, "_op", target)


def _row_major(tensor: Tensor) -> Tensor:
    fresh = tensor.new_empty(tensor.shape)
    pairs = zip((*tensor.stride(), tensor.storage_offset()), (*fresh.stride(), 0), strict=True)
    return tensor if all(statically_known_true(a == b) for a, b in pairs) else fresh
