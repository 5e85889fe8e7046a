"""Borrows the user's model: presents each of its methods as a module, and undoes whatever running them changes."""

from __future__ import annotations

import contextlib
import functools
import numbers
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from .._errors import ExportError
from .interface import Parameters

Inputs = tuple[Any, ...]


class Method(nn.Module):
    """One method of a model as `forward`, which is all that torch.export traces.

    Parameters and buffers have the same names in every Method of a model.
    """

    def __init__(self, model: nn.Module, name: str, parameters: Parameters | None = None) -> None:
        super().__init__()
        self.model, self._name, self._names = model, name, parameters or Parameters()
        if not callable(getattr(model, name, None)):
            raise ExportError(f"{type(model).__name__} has no method {name!r}")
        # dynamic_shapes may name the method's parameters, so this takes over its signature.
        self.forward = functools.wraps(getattr(model, name))(lambda *inputs: self._call(inputs))
        if self._names.keywords:
            vars(self.forward)["__signature__"] = self._names.signature()

    def _call(self, inputs: Inputs) -> Any:
        return tree_map(lambda leaf: leaf if is_storable(leaf) else None, self.unfiltered(inputs))

    def unfiltered(self, inputs: Inputs) -> Any:
        """The result, still with the objects that a file cannot return."""
        return self._names.call(self.model if self._name == "forward" else getattr(self.model, self._name), inputs)


def is_storable(leaf: Any) -> bool:
    kinds = torch.Tensor | numbers.Number | str | torch.SymInt | torch.SymFloat | torch.SymBool
    return leaf is None or isinstance(leaf, kinds)


def own_name(qualified_name: str) -> str:
    """What the model calls a parameter or buffer of a Method."""
    return qualified_name.removeprefix("model.")


@contextlib.contextmanager
def borrowed(model: nn.Module) -> Iterator[None]:
    """Puts the model in inference mode, and afterwards restores its attributes, its tensors and the random seed."""
    with attributes_restored(model) as contents:
        tensors = {leaf for leaf in contents if type(leaf) in (torch.Tensor, nn.Parameter) and not leaf.is_meta}
        values = [(tensor, tensor.detach().clone()) for tensor in tensors if tensor.layout == torch.strided]
        try:
            for module in model.modules():
                module.training = False
            with torch.no_grad(), torch.random.fork_rng(devices=[]):
                yield
        finally:
            for tensor, value in values:
                if not torch.equal(tensor, value):
                    tensor.data.copy_(value)


@contextlib.contextmanager
def attributes_restored(model: nn.Module) -> Iterator[list[Any]]:
    """Gives all that the model's modules hold."""
    attributes = [vars(module) for module in model.modules()]
    # These include each module's tables of parameters, buffers, children and hooks.
    nested = [value for table in attributes for value in table.values() if isinstance(value, dict | list | set)]
    containers = [(container, container.copy()) for container in attributes + nested]
    try:
        yield [leaf for _, contents in containers for leaf in _items(contents)]
    finally:
        for container, contents in containers:
            container.clear()
            (container.extend if isinstance(container, list) else container.update)(contents)


def integers_in(model: nn.Module) -> dict[str, torch.Tensor]:
    """The buffers and attributes that are 0-d integer tensors, by name."""
    return {
        f"{prefix}.{name}": value
        for prefix, module in model.named_modules()
        for name, value in (vars(module) | module._buffers).items()
        if isinstance(value, torch.Tensor) and value.dim() == 0 and value.dtype in (torch.int32, torch.int64)
    }


@contextlib.contextmanager
def unwritten_integers(model: nn.Module) -> Iterator[dict[str, int]]:
    """Gives their values. Afterwards only those are left that nothing inside has written to."""
    before = {name: (each, each._version) for name, each in integers_in(model).items() if not each.is_inference()}
    values = {name: int(tensor) for name, (tensor, _) in before.items()}
    yield values
    now = integers_in(model)
    for name, (tensor, version) in before.items():
        if (tensor._version, int(tensor)) != (version, values[name]) or now.get(name) is not tensor:
            del values[name]


def _items(container: Any) -> list[Any]:
    items = container.values() if isinstance(container, dict) else container
    return [leaf for item in items for leaf in (tree_leaves(item) if isinstance(item, tuple) else [item])]


def copy_of(inputs: Any) -> Any:
    """Inputs that a model may write to: each a separate tensor, dense, and channels-last only if it was."""

    def copy(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.detach().resolve_conj().resolve_neg().clone(memory_format=memory_format_of(tensor))

    return tree_map_only(torch.Tensor, copy, inputs)


def memory_format_of(tensor: torch.Tensor) -> torch.memory_format:
    channels_last = tensor.is_contiguous(memory_format=torch.channels_last) and not tensor.is_contiguous()
    return torch.channels_last if channels_last else torch.contiguous_format
