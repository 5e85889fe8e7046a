"""Turns the other forms that a model may have, TorchScript and an ExportedProgram, into plain modules."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import Dim, ExportedProgram, ShapesCollection
from torch.export._tree_utils import reorder_kwargs
from torch.export.graph_signature import InputKind
from torch.utils._pytree import tree_leaves

from . import torchscript
from .blame import explained, refusal
from .compare import difference_in_form, difference_in_values
from .interface import Calls
from .model import Inputs, borrowed, copy_of


def shapes_of(program: ExportedProgram, inputs: Inputs, keywords: Mapping[str, Any]) -> ShapesCollection:
    """The dynamic shapes that the program was exported with."""
    placeholders = zip(program.graph.find_nodes(op="placeholder"), program.graph_signature.input_specs, strict=True)
    traced = [node.meta.get("val") for node, spec in placeholders if spec.kind == InputKind.USER_INPUT]
    given = tree_leaves((inputs, reorder_kwargs(dict(keywords), program.call_spec.in_spec)))
    shapes, roots = ShapesCollection(), {}
    for tensor, described in zip(given, traced, strict=True):
        for dim, size in enumerate(described.shape if isinstance(described, Tensor) else ()):
            if isinstance(size, torch.SymInt) and not size.node.expr.is_number:
                (symbol,) = size.node.expr.free_symbols
                if symbol not in roots:
                    bounds = size.node.shape_env.var_to_range[symbol]
                    most = int(bounds.upper) if bounds.upper.is_Integer else None
                    # The tracer raises every lower bound to 2.
                    roots[symbol] = Dim(str(symbol), min=int(bounds.lower) if bounds.lower > 2 else None, max=most)
                factor, offset = int(size.node.expr.coeff(symbol)), int(size.node.expr.subs(symbol, 0))
                shapes[tensor][dim] = roots[symbol] if (factor, offset) == (1, 0) else factor * roots[symbol] + offset
    return shapes


def unscripted(model: nn.Module, calls: Calls) -> nn.Module:
    """`model` itself if it has no TorchScript in it. Otherwise a copy without, which gives the same on these calls."""
    if not any(isinstance(module, torch.jit.ScriptModule) for module in model.modules()):
        return model
    with explained("the TorchScript module cannot be followed", "Export the module that was scripted."):
        plain, original = _with_ports(model), copy.deepcopy(model).eval()
        _create_state(plain, calls)
        with borrowed(plain):
            for name, (inputs, keywords) in [*calls.items()] * 2:
                got, want = (_call_seeded(getattr(each, name), inputs, keywords) for each in (plain, original))
                for a, b in zip(got, want, strict=True):
                    if difference := difference_in_form(a, b) or difference_in_values(a, b, None):
                        problem = f"the state of {name} does not start as zeros of its later shape: {difference}"
                        raise refusal(problem, "", "Give the state its first value and final shape before export.")
    return plain


def _call_seeded(method: Callable[..., Any], inputs: Inputs, keywords: Mapping[str, Any]) -> list[Any]:
    with torch.random.fork_rng(devices=[]):
        return tree_leaves(copy_of(method(*copy_of(inputs), **copy_of(keywords))))


def _with_ports(module: nn.Module) -> nn.Module:
    if isinstance(module, torch.jit.ScriptModule):
        return _Port(module._c)
    plain = copy.copy(module)
    plain._buffers = dict(module._buffers)
    plain._modules = {name: _with_ports(child) for name, child in module._modules.items() if child is not None}
    return plain


class _Port(nn.Module):
    """Has a TorchScript module's attributes and methods. Its tensors are buffers, so that they can be state."""

    def __init__(self, script: torch._C.ScriptModule) -> None:
        super().__init__()
        members = torch._C._jit_debug_module_iterators(script)
        parameters = dict(members["named_parameters"])
        for name, value in members["named_attributes"]:
            if isinstance(value, torch._C.ScriptModule):
                self.add_module(name, _Port(value))
            elif name in parameters:
                self.register_parameter(name, nn.Parameter(value.detach(), requires_grad=False))
            elif isinstance(value, Tensor):
                self.register_buffer(name, value.detach())
            else:
                self.__dict__[name] = value
        for name in script._method_names():
            self.__dict__[name] = self._method(script._get_method(name))

    def _method(self, method: torch._C.ScriptMethod) -> Callable[..., Any]:
        signature = inspect.Signature(
            [
                inspect.Parameter(
                    argument.name,
                    inspect.Parameter.POSITIONAL_OR_KEYWORD,
                    default=argument.default_value if argument.has_default_value() else inspect.Parameter.empty,
                )
                for argument in method.schema.arguments[1:]
            ]
        )

        def run(*arguments: Any, **keywords: Any) -> Any:
            bound = signature.bind(*arguments, **keywords)
            bound.apply_defaults()
            return torchscript.run(method.inlined_graph, [self, *bound.args])

        vars(run)["__signature__"] = signature
        return run


def _create_state(model: nn.Module, calls: Calls) -> None:
    """A streaming module often leaves its state empty until the first call shows the batch. Here it becomes zeros, and
    the plain attributes, which note that this has been done, are as after that call."""
    ports = [module for module in model.modules() if isinstance(module, _Port)]
    with borrowed(model):
        for name, (inputs, keywords) in calls.items():
            _call_seeded(getattr(model, name), inputs, keywords)
        later = [(dict(port._buffers), dict(vars(port))) for port in ports]
    for port, (buffers, attributes) in zip(ports, later, strict=True):
        for name, buffer in buffers.items():
            if buffer is not None and getattr(port, name).numel() == 0 < buffer.numel():
                port.register_buffer(name, torch.zeros_like(buffer, memory_format=torch.contiguous_format))
                numbers = {key: value for key, value in attributes.items() if isinstance(value, int | float)}
                port.__dict__.update(numbers)
