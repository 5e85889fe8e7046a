"""Reduces a traced graph to operators that a .pte file can hold."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import torch
from executorch.exir.passes.executorch_prim_ops_registry import is_sym_op
from executorch.exir.passes.replace_aten_with_edge_pass import aten_to_edge
from executorch.exir.tracer import _default_decomposition_table
from torch.export import ExportedProgram
from torch.export._remove_effect_tokens_pass import _remove_effect_tokens
from torch.export.graph_signature import OutputKind
from torch.fx import Node

from .blame import explained, place_of, refusal
from .graphs import calls_in, modules_of
from .model import own_name
from .numbers import spell_out_numbers, spell_out_size_arithmetic
from .spectral import dynamic_fft_norms, stft

aten = torch.ops.aten

# These have no out variant, and differ from their twins only by the checks that they skip.
_TWINS = {aten._unsafe_index_put.default: aten.index_put.default, aten._unsafe_index.Tensor: aten.index.Tensor}
# A file cannot raise. The stock exporter drops most of these too, but fails on the first.
_CHECKS = {
    aten._linalg_check_errors.default,
    aten._assert_async.default,
    aten._assert_async.msg,
    aten._assert_scalar.default,
    aten._assert_tensor_metadata.default,
    aten._print.default,
    aten.sym_constrain_range.default,
    aten.sym_constrain_range_for_size.default,
}


def decompose(name: str, program: ExportedProgram, keep: Collection[Any]) -> ExportedProgram:
    """`keep` are the operators that a delegate takes whole."""
    table = _default_decomposition_table()
    table[aten.stft.default] = stft
    for operator in keep:
        table.pop(operator, None)
    with explained(f"{name} cannot be decomposed", "Express this with other operators."), dynamic_fft_norms():
        program = _run(program, table)
        # PyTorch knows more decompositions than it applies by default.
        known = torch._decomp.decomposition_table
        stuck = {node.target for node in _without_out_variant(program, keep) if node.target in known}
        if stuck:
            _tidy(program)
            table.update({operator: known[operator] for operator in stuck})
            program = _run(program, table)
        spell_out_numbers(program)
        spell_out_size_arithmetic(program)
        _tidy(program)

    for node in _without_out_variant(program, keep):
        raise refusal(
            f"{name} calls {node.target}, which has no out variant and so cannot be in a .pte file",
            place_of(node),
            "Express this with other operators or, if the operator is your own, register an out variant for it.",
        )
    _refuse_written_parameters(name, program)
    return program


def _run(program: ExportedProgram, table: Any) -> ExportedProgram:
    program = _remove_effect_tokens(program.run_decompositions(table))
    for node in calls_in(program):
        node.target = _TWINS.get(node.target, node.target)
        if node.target in _CHECKS:
            node.graph.erase_node(node)
    for module in modules_of(program):
        module.graph.eliminate_dead_code()
    return program


def _tidy(program: ExportedProgram) -> None:
    for module in modules_of(program):
        module.graph.eliminate_dead_code()
        module.recompile()


def _without_out_variant(program: ExportedProgram, keep: Collection[Any]) -> list[Node]:
    def is_writable(operator: Any) -> bool:
        # Lowering replaces views, and delegates take the quantizers' operators.
        quantizes = operator.namespace in ("torchao", "quantized_decomposed")
        if operator in keep or operator.is_view or is_sym_op(operator) or quantizes:
            return True
        try:
            aten_to_edge(operator).to_out_variant()
        except RuntimeError:
            return False
        return True

    return [node for node in calls_in(program) if not is_writable(node.target)]


def _refuse_written_parameters(name: str, program: ExportedProgram) -> None:
    for node, spec in zip(program.graph.output_node().args[0], program.graph_signature.output_specs, strict=True):
        if spec.kind == OutputKind.PARAMETER_MUTATION:
            raise refusal(
                f"{name} writes to the parameter {own_name(spec.target)}, which a file keeps constant",
                place_of(node),
                "Make it a buffer, with register_buffer.",
            )
