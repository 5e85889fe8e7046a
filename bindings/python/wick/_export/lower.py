"""From decomposed graphs to the bytes of a .pte file, by the stock exporter's own passes."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any
from unittest import mock

import torch
from executorch.exir import EdgeCompileConfig, ExecutorchBackendConfig, to_edge, to_edge_transform_and_lower
from executorch.exir.dialects._ops import ops
from executorch.exir.passes import MemoryPlanningPass
from torch.export import ExportedProgram
from torch.export.graph_signature import OutputKind, OutputSpec
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from .blame import explained
from .branches import largest_sizes
from .extents import tight_extents
from .firmware_memory import FirmwarePlanning
from .graphs import modules_of, stored, written_buffers
from .joining import joining
from .loops import emitting_loops
from .narrow import NarrowInt64Pass
from .passes import fused_passes
from .recipe import Recipe
from .shortcuts import settled_signatures, without_python_code


def lower(
    programs: Mapping[str, ExportedProgram],
    recipe: Recipe,
    quantized: Collection[str],
    narrow_int64: bool,
    metadata: dict[str, Any],
    sides: Mapping[str, Sequence[str]],
    for_firmware: bool = False,
) -> bytes:
    """`sides` are as `joining` takes them."""
    # The validity check refuses complex tensors, mixed dtypes and operators outside a core set. Wick runs them all.
    config = EdgeCompileConfig(_check_ir_validity=False)
    passes = [NarrowInt64Pass()] if narrow_int64 else []
    state = set().union(*map(written_buffers, programs.values()))
    # The passes call the bodies of loops, conds and delegates, which therefore need their code.
    has_bodies = recipe.partitioner is not None or any(len(modules_of(program)) > 1 for program in programs.values())
    sparing_code = contextlib.nullcontext if has_bodies else without_python_code
    advice = "Express this with other operators."
    with explained("the model cannot be lowered", advice), _sizes_stay_dynamic(), fused_passes(), emitting_loops():
        if recipe.partitioner is None:
            with _already_decomposed(), sparing_code():
                edge = to_edge(dict(programs), metadata, compile_config=config)
            edge = edge.transform(passes, config) if passes else edge
        else:
            delegates = {name: [recipe.partitioner] if name in quantized else [] for name in programs}
            edge = to_edge_transform_and_lower(dict(programs), passes, delegates, metadata, compile_config=config)
        shares_state = len(programs) > 1 and bool(state)
        plan = MemoryPlanningPass(share_mutable_buffers=shares_state)
        if for_firmware:
            plan = FirmwarePlanning(shares_state, takes_turns=len(programs) > 1 and not sides)
        with sparing_code(), settled_signatures(), joining(sides):
            for name in programs:
                _drop_idle_writes(edge.exported_program(name))
                _store_first_values(edge.exported_program(name), state)
            return edge.to_executorch(ExecutorchBackendConfig(memory_planning_pass=plan)).buffer


def _already_decomposed() -> contextlib.AbstractContextManager[Any]:
    return mock.patch.object(ExportedProgram, "run_decompositions", lambda program, _: editable_copy(program))


def editable_copy(program: ExportedProgram) -> ExportedProgram:
    """Lowering edits graphs and signatures in place, and verification still needs them. The weights are shared."""
    graph = copy.deepcopy(program.graph)
    for copied, node in zip(graph.nodes, program.graph.nodes, strict=True):
        copied.name = node.name  # Copying renames what is called like a builtin, such as "input".
    module = torch.fx.GraphModule(program.graph_module, graph)
    module.meta.update(program.graph_module.meta)
    for name, body in module.named_children():
        setattr(module, name, copy.deepcopy(body))
    signature = copy.deepcopy(program.graph_signature)
    return program._update(module, signature, state_dict=dict(program.state_dict), constants=dict(program.constants))


@contextlib.contextmanager
def _sizes_stay_dynamic() -> Iterator[None]:
    """Lowering compares strides to name each tensor's dim order, and would bind the sizes to what it saw."""
    with ShapeEnv().suppress_guards(), largest_sizes(), tight_extents():
        yield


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


def _store_first_values(program: ExportedProgram, state: Collection[str]) -> None:
    """State starts as zeros unless it is marked, so an empty cache takes no room in the file."""
    for node in program.graph.find_nodes(op="placeholder"):
        name = program.graph_signature.inputs_to_buffers.get(node.name)
        if name in state and stored(program, name).reshape(-1).contiguous().view(torch.uint8).any():
            node.meta["et_init_buffer"] = True
