"""From a method of the model to a graph of ATen operators."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Mapping
from typing import Any
from unittest import mock

import torch
from torch import nn
from torch._guards import detect_fake_mode
from torch.export import ExportedProgram
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from .._errors import ExportError
from . import spectral
from .blame import explained, recording_every_line
from .branches import NeedsValues, following_the_example, with_checks
from .conversions import ConversionsChanged, symbolic_conversions
from .counts import Counts
from .graphs import insert_before
from .idioms import Idioms, library_idioms, without_inference_mode
from .interface import Parameters
from .model import Inputs, Method, attributes_restored, copy_of, integers_in
from .operators import whole_operators
from .scalars import SizeArithmetic
from .sizes import Example


class _StandIns(TorchFunctionMode):
    """Replaces functions before their arguments are parsed, which already fixes a dynamic `length=`."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in (torch.istft, torch.Tensor.istft):
            return spectral.istft(*args, **kwargs or {})
        return function(*args, **kwargs or {})


class TracedMethod(Method):
    """A method as the tracer should see it. `integers` are tensors that never change, with their values."""

    def __init__(
        self, model: nn.Module, name: str, parameters: Parameters, integers: Mapping[str, int], only_aten: bool
    ) -> None:
        super().__init__(model, name, parameters)
        self._integers, self._only_aten = integers, only_aten
        self._buffer_names = {id(buffer): name for name, buffer in model.named_buffers()}

    def _call(self, inputs: Inputs) -> Any:
        slots = [(module._buffers, name) for module in self.model.modules() for name in module._buffers]
        before = [table[name] for table, name in slots]
        buffers = dict(self.model.named_buffers(remove_duplicate=False))
        idioms = Idioms({real: buffers[name] for real, name in self._buffer_names.items()})
        integers = integers_in(self.model)
        arithmetic = SizeArithmetic((integers[name], value) for name, value in self._integers.items())
        whole = whole_operators(self._only_aten)
        with following_the_example() as checks, library_idioms(), idioms, Counts(), arithmetic, _StandIns(), whole:
            outputs = super()._call(inputs)
        outputs = with_checks(outputs, checks)

        # `self.buffer = value` becomes a write. The tracer does that for the outermost module, and loses the others.
        assigned = [
            (table, name, old) for (table, name), old in zip(slots, before, strict=True) if table.get(name) is not old
        ]
        if not assigned:
            return outputs
        for table, name, old in assigned:
            _check_assignment(name, old, table.get(name))
        # All are copied first, because an output or a new value may be a buffer that is about to be overwritten.
        outputs, values = tree_map_only(torch.Tensor, torch.clone, (outputs, [t[name] for t, name, _ in assigned]))
        for (table, name, old), value in zip(assigned, values, strict=True):
            table[name] = old.copy_(value)
        return outputs


def _check_assignment(name: str, old: torch.Tensor | None, new: torch.Tensor | None) -> None:
    if old is None or new is None or (old.dtype, old.shape) != (new.dtype, new.shape):
        raise ExportError(
            f"the buffer {name} is assigned a value of another dtype or shape, but state in a .pte file has one of "
            "each.\nGive the buffer its final size from the start, or pass it in and return it."
        )


def mark_as_written(program: ExportedProgram, buffers: Collection[str]) -> None:
    """Copies buffers onto themselves, so that no quantizer or delegate takes them for constants because only another
    method writes to them. Lowering drops the copies."""
    for node in program.graph.find_nodes(op="placeholder"):
        if node.users and program.graph_signature.inputs_to_buffers.get(node.name) in buffers:
            insert_before(program.graph.output_node(), torch.ops.aten.copy_.default, node, node)
    program.graph_module.recompile()


def trace(name: str, method: nn.Module, example: Example) -> ExportedProgram:
    advice = "Rewrite this with tensor operations that torch.export can trace."
    with explained(f"{name} cannot be traced", advice), recording_every_line(), symbolic_conversions():
        with_values = False
        while True:
            try:
                return _attempt(method, example, with_values)
            except NeedsValues:
                with_values = True
            except ConversionsChanged:
                pass


def _surviving_exceptions() -> contextlib.AbstractContextManager[Any]:
    """A model may catch what a layer raises, as to learn which arguments it takes. The tracer would stay inside it."""
    stock = torch.fx.Tracer.call_module

    def call_module(tracer: torch.fx.Tracer, *args: Any, **kwargs: Any) -> Any:
        depth = len(tracer.module_stack)
        try:
            return stock(tracer, *args, **kwargs)
        finally:
            while len(tracer.module_stack) > depth:
                tracer.module_stack.popitem()

    return mock.patch.object(torch.fx.Tracer, "call_module", call_module)


def _attempt(method: nn.Module, example: Example, with_values: bool) -> ExportedProgram:
    inputs = copy_of(example.traced_inputs())
    values = torch._functorch.config.patch(fake_tensor_propagate_real_tensors=with_values)
    with attributes_restored(method), _surviving_exceptions(), without_inference_mode(), values:
        program = torch.export.export(method, inputs, dynamic_shapes=example.dynamic_shapes(inputs), strict=False)
    if with_values:  # Later steps must not go by them.
        mode = detect_fake_mode([node.meta.get("val") for node in program.graph.nodes])
        mode.propagate_real_tensors = False
        mode.shape_env.real_tensor_prop_unbacked_vals.clear()
    return program
