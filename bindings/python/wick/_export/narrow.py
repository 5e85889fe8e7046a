"""Narrows a graph's int64 tensors to int32, and leaves its signature as it was."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable
from typing import Any

import torch
from executorch.exir.dialects._ops import ops
from executorch.exir.pass_base import ExportedProgramPassBase, ExportedProgramPassResult
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves, tree_map_only

from .blame import place_of, refusal
from .graphs import arguments_of, evaluate, insert_before, set_argument
from .model import own_name

_CAST = ops.edge.dim_order_ops._to_dim_order_copy.default
_INT32 = torch.iinfo(torch.int32)

# The parameters for which an operator's schema demands int64.
_WIDE_PARAMETERS = {
    "aten::gather": "index",
    "aten::scatter": "index",
    "aten::scatter_add": "index",
    "aten::scatter_reduce": "index",
    "aten::put": "index",
    "aten::take": "index",
    "aten::searchsorted": "sorter",
    "aten::max_pool2d_with_indices_backward": "indices",
    "aten::max_pool3d_with_indices_backward": "indices",
}


class NarrowInt64Pass(ExportedProgramPassBase):
    """Makes int64 constants, parameters, buffers and intermediate tensors int32.

    Inputs are cast after entry and outputs cast back. Where an operator takes or gives only int64, a cast stands next
    to it. It is a pass on the edge dialect, for `transform_passes=` or `EdgeProgramManager.transform`.

    Args:
        keep: Says which nodes to leave alone. Such a call takes and gives what it did, and such a constant stays int64.
    """

    def __init__(self, keep: Callable[[Node], bool] = lambda node: False) -> None:
        self._keep = keep

    def call(self, exported_program: ExportedProgram) -> ExportedProgramPassResult:
        # The pass manager's copy is shallow, and the graph and the tensors' tables are the caller's too.
        program = copy.copy(exported_program)
        program._graph_module = copy.deepcopy(program.graph_module)
        program._graph_signature = copy.deepcopy(program.graph_signature)
        program._state_dict, program._constants = dict(program.state_dict), dict(program.constants)
        signature = program.graph_signature

        narrowing = _Narrowing(program.graph_module, self._keep)
        narrowed_state = set()
        for node, spec in zip(program.graph.find_nodes(op="placeholder"), signature.input_specs, strict=True):
            if spec.kind != InputKind.USER_INPUT and _is_int64(node) and not narrowing.stays_wide(node):
                _narrow_stored(program, node, spec.target)
                narrowed_state.add(spec.target)
        wide = [s.kind != OutputKind.BUFFER_MUTATION or s.target not in narrowed_state for s in signature.output_specs]
        narrowing.run(wide)
        for node, spec in zip(program.graph.output_node().args[0], signature.output_specs, strict=True):
            if isinstance(node, Node):
                spec.arg = type(spec.arg)(node.name)
        return ExportedProgramPassResult(program, True)


class _Narrowing:
    """Rewrites one graph from first node to last. Each use of a once-int64 tensor asks for the width that it needs."""

    def __init__(self, module: GraphModule, keep: Callable[[Node], bool]) -> None:
        self._module, self._keep = module, keep
        self._was_int64 = {node for node in module.graph.nodes if _is_int64(node)}
        self._kept = {node for node in module.graph.nodes if keep(node) or _has_own_rules(node)}
        self._casts: dict[Node, Node] = {}  # To the other width.
        self._bypassed: dict[Node, Node] = {}  # From a cast that has nothing left to do, to its operand.

    def stays_wide(self, constant: Node) -> bool:
        return constant in self._kept or (bool(constant.users) and self._kept.issuperset(constant.users))

    def run(self, wide_outputs: list[bool]) -> None:
        for node in list(self._module.graph.nodes):
            if node.op == "output":
                results = zip(node.args[0], wide_outputs, strict=True)
                node.args = (tuple(self._as(wide, result, node) for result, wide in results),)
            elif node.target is operator.getitem:
                node.meta["val"] = node.args[0].meta["val"][node.args[1]]
            elif node.op == "get_attr" and _is_int64(node) and not self.stays_wide(node):  # A branch's constant.
                setattr(
                    self._module, node.target, _narrow_constant(getattr(self._module, node.target), node, node.name)
                )
            elif node in self._kept:
                node.args, node.kwargs = self._as(True, (node.args, node.kwargs), node)
            elif isinstance(node.target, torch._ops.HigherOrderOperator):
                self._narrow_control_flow(node)
            elif hasattr(node.target, "_schema") and self._touches_int64(node):
                self._narrow_call(node)
        self._module.graph.eliminate_dead_code()
        self._module.recompile()

    def _touches_int64(self, node: Node) -> bool:
        return node in self._was_int64 or not self._was_int64.isdisjoint(node.all_input_nodes)

    def _narrow_call(self, node: Node) -> None:
        schema = node.target._schema
        for parameter, value in list(arguments_of(node)):
            wide = _WIDE_PARAMETERS.get(schema.name) == parameter.name
            set_argument(node, parameter.name, self._as(wide, value, node))
            if "number" in str(parameter.type) and isinstance(value, int):
                _check_fits(value, value, f"the constant `{parameter.name}` of {schema.name}", node)
        if node in self._was_int64:
            for parameter in schema.arguments:
                if parameter.name in ("dtype", "out_int32"):
                    set_argument(node, parameter.name, torch.int32 if parameter.name == "dtype" else True)

        # Only dtypes are taken over: sizes that depend on data would come out as new symbols.
        dtypes = (leaf.dtype for leaf in tree_leaves(evaluate(node)) if isinstance(leaf, torch.Tensor))
        node.meta["val"] = tree_map_only(torch.Tensor, lambda old: old.to(next(dtypes)), node.meta["val"])
        if (
            node.target == _CAST
            and node in self._was_int64
            and _same_dtype_and_order(node.meta["val"], node.args[0].meta["val"])
        ):
            self._bypassed[node] = node.args[0]

    def _narrow_control_flow(self, node: Node) -> None:
        node.args, node.kwargs = self._as(False, (node.args, node.kwargs), node)
        for body in (getattr(self._module, used.target) for used in node.all_input_nodes if used.op == "get_attr"):
            if isinstance(body, GraphModule):
                narrowing = _Narrowing(body, self._keep)
                for placeholder in body.graph.find_nodes(op="placeholder"):
                    _narrow_description(placeholder)
                narrowing.run([False] * len(body.graph.output_node().args[0]))
        _narrow_description(node)

    def _as(self, wide: bool, arguments: Any, user: Node) -> Any:
        """`arguments`, with each tensor that was int64 in the width asked for."""

        def convert(node: Node) -> Node:
            was_int64, node = node in self._was_int64, self._bypassed.get(node, node)
            if not was_int64 or _is_int64(node) == wide:
                return node
            if node not in self._casts:
                self._casts[node] = insert_before(user, _CAST, node, dtype=torch.int64 if wide else torch.int32)
            return self._casts[node]

        return map_arg(arguments, convert)


def _is_int64(node: Node) -> bool:
    return isinstance(node.meta.get("val"), torch.Tensor) and node.meta["val"].dtype == torch.int64


def _has_own_rules(node: Node) -> bool:
    """Delegates, custom and quantized operators, and a view of the bits as another dtype."""
    if node.target is torch.ops.higher_order.executorch_call_delegate or node.target == ops.edge.aten.view_copy.dtype:
        return True
    return hasattr(node.target, "_schema") and not node.target._schema.name.startswith(("aten::", "dim_order_ops::"))


def _same_dtype_and_order(a: torch.Tensor, b: torch.Tensor) -> bool:
    return a.dtype == b.dtype and a.is_contiguous() and b.is_contiguous()


def _narrow_description(node: Node) -> None:
    def narrow(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(torch.int32) if tensor.dtype == torch.int64 else tensor

    node.meta["val"] = tree_map_only(torch.Tensor, narrow, node.meta["val"])


def _narrow_stored(program: ExportedProgram, node: Node, name: str) -> None:
    table = program.state_dict if name in program.state_dict else program.constants
    table[name] = _narrow_constant(table[name], node, own_name(name))


def _narrow_constant(tensor: torch.Tensor, node: Node, name: str) -> torch.Tensor:
    if tensor.numel() > 0 and node.users:
        _check_fits(int(tensor.min()), int(tensor.max()), f"the constant {name}", node)
    _narrow_description(node)
    narrow = tensor.to(torch.int32)
    return torch.nn.Parameter(narrow, requires_grad=False) if isinstance(tensor, torch.nn.Parameter) else narrow


def _check_fits(low: int, high: int, what: str, node: Node) -> None:
    if low < _INT32.min or high > _INT32.max:
        raise refusal(
            f"{what} holds {low if low < _INT32.min else high}, which does not fit in int32",
            place_of(node),
            "Use a smaller value, or leave it and the nodes that use it alone with NarrowInt64Pass(keep=...).",
        )
