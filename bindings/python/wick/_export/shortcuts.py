"""Spares PyTorch's tracer and the stock exporter work that an export never uses."""

from __future__ import annotations

import contextlib
import functools
import gc
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from executorch.exir import tensor
from torch._export import utils as export_utils
from torch.export import ExportGraphSignature
from torch.fx import GraphModule


@contextlib.contextmanager
def shortcuts() -> Iterator[None]:
    listed_once = functools.cache(export_utils._materialize_cpp_cia_ops)  # Thousands of operators, for each table.
    with (
        _rare_collections(),
        mock.patch.object(export_utils, "_materialize_cpp_cia_ops", listed_once),
        mock.patch.object(tensor, "dim_order_from_stride", _cached_if_static(tensor.dim_order_from_stride)),
    ):
        yield


def _cached_if_static(function: Callable[..., Any]) -> Callable[..., Any]:
    cached = functools.cache(function)

    def call(*sizes: Any) -> Any:
        is_static = all(type(each) is tuple and all(type(size) is int for size in each) for each in sizes)
        return (cached if is_static else function)(*sizes)

    return call


def without_python_code() -> contextlib.AbstractContextManager[Any]:
    """For steps that only walk graphs. After each edit, they would write the whole graph as Python and compile that."""
    return mock.patch.object(GraphModule, "recompile", lambda _: None)


@contextlib.contextmanager
def settled_signatures() -> Iterator[None]:
    """For steps that change no input. They ask for these tables at every node, and each lists all inputs."""
    tables: dict[tuple[int, str], tuple[ExportGraphSignature, Any]] = {}

    def kept(name: str) -> property:
        make = getattr(ExportGraphSignature, name).fget

        def get(signature: ExportGraphSignature) -> Any:
            if (id(signature), name) not in tables:
                tables[id(signature), name] = signature, make(signature)
            return tables[id(signature), name][1]

        return property(get)

    names = "inputs_to_buffers", "inputs_to_parameters", "inputs_to_lifted_tensor_constants"
    properties: dict[str, Any] = {name: kept(name) for name in names}
    with mock.patch.multiple(ExportGraphSignature, **properties):
        yield


@contextlib.contextmanager
def _rare_collections() -> Iterator[None]:
    """Tracing makes objects by the million, and each full collection walks all of PyTorch's."""
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000, 20, 100)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
