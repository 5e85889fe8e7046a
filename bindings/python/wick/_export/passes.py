"""The stock exporter's lowering passes, run together.

Nearly each of them traces the whole graph anew to rewrite a few calls. They rewrite one call at a time and hand it to
`super()`, so a class that inherits from several does the work of all in one trace.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch
from executorch.exir import passes as stock
from executorch.exir.dialects._ops import ops
from executorch.exir.pass_base import NodeMetadata, ProxyValue
from executorch.exir.passes import memory_format_ops_pass, spec_prop_pass
from executorch.exir.passes.legalize_portable_dim_order_pass import LegalizePortableDimOrderPass
from executorch.exir.passes.remove_mixed_type_operators import RemoveMixedTypeOperators
from executorch.exir.program import _program
from torch._export.passes.replace_view_ops_with_view_copy_ops_pass import get_view_copy_of_view_op
from torch.fx import GraphModule
from torch.fx.immutable_collections import immutable_list
from torch.fx.passes.infra.pass_base import PassResult

from .graphs import calls_of
from .retracing import keeping_results

aten = torch.ops.aten


class _MemoryFormats(memory_format_ops_pass.MemoryFormatOpsPass):
    """The stock pass knows a list of sizes only in the form that it has in a graph."""

    def call_operator(self, op: Any, args: Any, kwargs: Any, meta: NodeMetadata) -> ProxyValue:
        args = tuple(immutable_list(argument) if isinstance(argument, list) else argument for argument in args)
        return super().call_operator(op, args, kwargs, meta)


class _ToEdge(
    stock.ScalarToTensorPass,
    stock.SymToTensorPass,
    RemoveMixedTypeOperators,
    memory_format_ops_pass.ReplaceEmptyLikePass,
    stock.OpReplacePass,
    _MemoryFormats,
):
    """From ATen's operators to the edge dialect's."""


class _SeparateAliases(LegalizePortableDimOrderPass):
    """Also copies the two kinds of tensor that the exporter wrongly lets share another's bytes."""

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


def _views_to_copies(module: GraphModule) -> PassResult:
    """In place. The results' strides are out of date until _ToEdge has run."""
    for node in calls_of(module):
        view = aten.view.default if node.target is aten._unsafe_view.default else node.target
        node.target = get_view_copy_of_view_op(view._schema) or view
    return PassResult(module, True)


def _spec_or_string(value: Any, make_spec: Any = spec_prop_pass.make_spec) -> Any:
    """The stock exporter writes None for a string, so that a call could not be held to the one that was traced."""
    return value if isinstance(value, str) else make_spec(value)


def _unchanged(module: GraphModule) -> PassResult:
    return PassResult(module, False)


@contextlib.contextmanager
def fused_passes() -> Iterator[None]:
    """Inside, to_edge and to_executorch trace each graph once."""
    to_edge = [
        stock.ReplaceSymSizeOpPass(),
        _views_to_copies,
        stock.RemoveNoopPass(),
        stock.PruneEmptyTensorsPass(),
        stock.RemoveToCopyPass(),
        stock.FoldRedundantDequantizeQuantizePass(),
        _ToEdge(),
    ]
    with (
        mock.patch.multiple(
            _program,
            _get_aten_to_edge_passes=lambda _: (to_edge, stock.base_post_op_replace_passes),
            ReplaceViewOpsWithViewCopyOpsPass=lambda: _unchanged,
            OpReplacePass=lambda: _unchanged,
            MemoryFormatOpsPass=lambda: _unchanged,
            LegalizePortableDimOrderPass=_SeparateAliases,
        ),
        mock.patch.object(spec_prop_pass, "ExportPass", lambda: _unchanged),  # It comes right after _SeparateAliases.
        mock.patch.object(spec_prop_pass, "make_spec", _spec_or_string),
        keeping_results(),
    ):
        yield
