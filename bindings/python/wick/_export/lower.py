"""From decomposed graphs to the bytes of a .pte file, by the stock exporter's own passes."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Mapping
from typing import Any

import torch
from executorch.exir import EdgeCompileConfig, ExecutorchBackendConfig, to_edge, to_edge_transform_and_lower
from executorch.exir.dialects._ops import ops
from executorch.exir.pass_base import ExportPass, NodeMetadata, ProxyValue
from executorch.exir.passes import MemoryPlanningPass
from torch.export import ExportedProgram
from torch.export.graph_signature import OutputKind, OutputSpec
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from .blame import explained
from .graphs import stored, written_buffers
from .narrow import NarrowInt64Pass
from .recipe import Recipe


class _SeparateAliases(ExportPass):
    """Copies the two kinds of tensor that the exporter wrongly lets share another's bytes."""

    def call_operator(self, op: Any, args: Any, kwargs: Any, meta: NodeMetadata) -> ProxyValue:
        # A view becomes a row-major alias, whatever the order of the tensor that it views.
        if op == ops.edge.aten.view_copy.default and not args[0].to_tensor().is_contiguous():
            args = (self._row_major_copy(args[0], meta), *args[1:])
        return super().call_operator(op, args, kwargs, meta)

    def call_getitem(self, value: ProxyValue, key: int, meta: NodeMetadata) -> ProxyValue:
        # A cond's result stays in its branch's memory, which every other branch and loop body uses too.
        item = super().call_getitem(value, key, meta)
        is_cond_result = value.node.target is torch.ops.higher_order.cond and item.is_tensor()
        return self._row_major_copy(item, meta) if is_cond_result else item

    def _row_major_copy(self, tensor: ProxyValue, meta: NodeMetadata) -> ProxyValue:
        order = {"dim_order": list(range(tensor.to_tensor().dim()))}
        return super().call_operator(ops.edge.dim_order_ops._clone_dim_order.default, (tensor,), order, meta.copy())


def lower(
    programs: Mapping[str, ExportedProgram], recipe: Recipe, quantized: Collection[str], narrow_int64: bool
) -> bytes:
    # The validity check refuses complex tensors, mixed dtypes and operators outside a core set. Wick runs them all.
    config = EdgeCompileConfig(_check_ir_validity=False)
    passes = [*recipe.edge_passes, *([NarrowInt64Pass()] if narrow_int64 else [])]
    state = set().union(*map(written_buffers, programs.values()))
    with explained("the model cannot be lowered", "Express this with other operators."), _sizes_stay_dynamic():
        if recipe.partitioner is None:
            edge = to_edge(dict(programs), compile_config=config).transform(passes, config)
        else:
            delegates = {name: [recipe.partitioner] if name in quantized else [] for name in programs}
            edge = to_edge_transform_and_lower(dict(programs), passes, delegates, compile_config=config)
        for name in programs:
            _drop_idle_writes(edge.exported_program(name))
            _store_first_values(edge.exported_program(name), state)
        plan = MemoryPlanningPass(share_mutable_buffers=len(programs) > 1 and bool(state))
        return edge.to_executorch(ExecutorchBackendConfig([_SeparateAliases()], memory_planning_pass=plan)).buffer


def _sizes_stay_dynamic() -> contextlib.AbstractContextManager[None]:
    """Lowering compares strides to name each tensor's dim order, and would bind the sizes to what it saw."""
    return ShapeEnv().suppress_guards()


def _drop_idle_writes(program: ExportedProgram) -> None:
    """Removes each copy of a buffer onto itself."""
    output, signature = program.graph.output_node(), program.graph_signature

    def is_idle(node: Any, spec: OutputSpec) -> bool:
        if spec.kind != OutputKind.BUFFER_MUTATION or node.target != ops.edge.aten.copy.default:
            return False
        return signature.inputs_to_buffers.get(node.args[1].name) == spec.target

    kept = [pair for pair in zip(output.args[0], signature.output_specs, strict=True) if not is_idle(*pair)]
    output.args, signature.output_specs = (tuple(node for node, _ in kept),), [spec for _, spec in kept]
    program.graph.eliminate_dead_code()
    program.graph_module.recompile()


def _store_first_values(program: ExportedProgram, state: Collection[str]) -> None:
    """State starts as zeros unless it is marked, so an empty cache takes no room in the file."""
    for node in program.graph.find_nodes(op="placeholder"):
        name = program.graph_signature.inputs_to_buffers.get(node.name)
        if name in state and stored(program, name).reshape(-1).contiguous().view(torch.uint8).any():
            node.meta["et_init_buffer"] = True
