"""What a file tells its callers: the names of inputs and outputs, how they nest, and metadata.

The names go where the stock exporter writes each method's nesting, as keys that PyTorch's reader passes over.
schema/nesting.h gives the format.
"""

from __future__ import annotations

import collections
import contextlib
import inspect
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from unittest import mock

import numpy as np
import torch
from executorch.exir.emit._emitter import _TopLevelEmitter
from executorch.exir.schema import ContainerMetadata
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.utils._pytree import TreeSpec, tree_map, treespec_dumps, treespec_leaf

_VERSION = 1

_Node = dict[str, Any]
Calls = Mapping[str, tuple[tuple[Any, ...], Mapping[str, Any]]]  # The arguments and keywords of each method.


@dataclass(frozen=True)
class Parameters:
    """The names of a method's arguments. Export passes them all by position, with the keywords last."""

    positional: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()

    @staticmethod
    def of(function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Parameters:
        names: list[str] = []
        for parameter, value in _bind(function, arguments, keywords):
            if parameter.kind == parameter.VAR_POSITIONAL:
                names += (f"{parameter.name}_{index}" for index in range(len(value)))
            else:
                names.append(parameter.name)
        return Parameters(tuple(names[: len(arguments)]), tuple(keywords))

    def signature(self) -> inspect.Signature:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Signature([inspect.Parameter(name, kind) for name in self.positional + self.keywords])

    def call(self, function: Callable[..., Any], inputs: Sequence[Any]) -> Any:
        count = len(inputs) - len(self.keywords)
        return function(*inputs[:count], **dict(zip(self.keywords, inputs[count:], strict=True)))


def _bind(function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> list[tuple[inspect.Parameter, Any]]:
    """In the order of the function's signature. Arguments that do not fit are left for the call itself to report."""
    try:
        bound = inspect.signature(function).bind(*arguments, **keywords)
    except (TypeError, ValueError):
        bound = inspect.signature(lambda *inputs, **keywords: None).bind(*arguments, **keywords)
    return [(bound.signature.parameters[name], value) for name, value in bound.arguments.items()]


def read_calls(example_inputs: Any, kwargs: Any) -> Calls:
    kwargs = {} if kwargs is None else kwargs
    if not isinstance(kwargs, Mapping):
        raise TypeError(f"kwargs must be a dict, not {type(kwargs).__name__}")
    if not isinstance(example_inputs, Mapping):
        example_inputs, kwargs = {"forward": example_inputs}, {"forward": kwargs}
    if not all(name in example_inputs and isinstance(keywords, Mapping) for name, keywords in kwargs.items()):
        raise ValueError("with a dict of example inputs by method, kwargs must be a dict of dicts with the same names")
    for name, inputs in example_inputs.items():
        if not isinstance(inputs, tuple | list):
            raise TypeError(f"the example inputs of {name} must be a tuple, not {type(inputs).__name__}")
    return {name: (tuple(inputs), kwargs.get(name, {})) for name, inputs in example_inputs.items()}


def read_shapes(example_inputs: Any, dynamic_shapes: Any) -> Mapping[str, Any]:
    """By method."""
    if not isinstance(example_inputs, Mapping):
        return {"forward": dynamic_shapes}
    shapes = {} if dynamic_shapes is None else dynamic_shapes
    if not example_inputs or not isinstance(shapes, Mapping) or not set(shapes) <= set(example_inputs):
        raise ValueError("with a dict of example inputs by method, dynamic_shapes must be a dict with the same names")
    return shapes


def shapes_by_name(function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any], dynamic_shapes: Any) -> Any:
    """Turns `dynamic_shapes` for a call with keywords into that for `Parameters.signature`."""
    if not keywords or not isinstance(dynamic_shapes, tuple | list | dict):
        return dynamic_shapes
    parameters = [parameter for parameter, _ in _bind(function, arguments, keywords)]
    if isinstance(dynamic_shapes, dict):
        shapes = dict(dynamic_shapes)
    else:
        shapes = {parameter.name: shape for parameter, shape in zip(parameters, dynamic_shapes, strict=True)}
    for parameter in parameters:
        if parameter.kind == parameter.VAR_POSITIONAL:
            shapes |= {f"{parameter.name}_{index}": shape for index, shape in enumerate(shapes.pop(parameter.name, ()))}
        elif parameter.kind == parameter.VAR_KEYWORD and parameter.name not in keywords:
            shapes |= shapes.pop(parameter.name, {})
    return shapes


def read_metadata(metadata: Mapping[str, Any] | None, methods: Collection[str]) -> dict[str, Any]:
    """Checks the entries, and gives them as the exporter's constant methods."""
    constants = {}
    for key, value in dict(metadata or {}).items():
        if not isinstance(key, str) or not key or "\0" in key or key in methods:
            raise ValueError(f"the metadata key {key!r} must be a name, and not that of an exported method")
        try:
            constants[key] = tree_map(_storable, value)
        except TypeError as error:
            raise TypeError(f"metadata[{key!r}]: {error}") from None
    rate = constants.get("sample_rate", 1)
    if type(rate) not in (int, float) or not 0 < rate < 2**32 or rate % 1:
        raise ValueError(f"metadata['sample_rate'] must be a whole number of hertz, not {rate!r}")
    return constants


def _storable(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray):
        value = torch.from_numpy(value.copy())
    if isinstance(value, torch.Tensor):
        return value.detach().cpu().resolve_conj().resolve_neg().clone(memory_format=torch.contiguous_format)
    if isinstance(value, float | str) or (isinstance(value, int) and -(2**63) <= value < 2**63):
        return value
    raise TypeError(f"{value!r} is not a bool, an int64, a float, a string or a tensor, nor a list or dict of them")


@contextlib.contextmanager
def recording_names(programs: Mapping[str, ExportedProgram], parameters: Mapping[str, Parameters]) -> Iterator[None]:
    """Makes the stock exporter write the names, and take containers that it has no serialized name for."""
    nestings = {
        name: ContainerMetadata(_inputs_text(program, parameters[name]), _outputs_text(program))
        for name, program in programs.items()
    }
    stock_plan = _TopLevelEmitter.plan

    def plan(emitter: Any) -> Any:
        emitter.container_meta_type = nestings[emitter.name]
        return stock_plan(emitter)

    with (
        mock.patch.object(_TopLevelEmitter, "plan", plan),
        mock.patch.object(TreeSpec, "to_str", lambda spec: _text(_node(spec))),
    ):
        yield


def _inputs_text(program: ExportedProgram, parameters: Parameters) -> str:
    by_position, by_keyword = program.call_spec.in_spec.children()
    arguments = [_node(spec) for spec in by_position.children() + by_keyword.children()]
    keys = [*parameters.keywords, *by_keyword.context]
    count = len(arguments) - len(keys)
    keywords = _dict(keys, arguments[count:])
    return _text(_tuple([_tuple(arguments[:count]) | {"fields": parameters.positional}, keywords]))


def _outputs_text(program: ExportedProgram) -> str:
    signature = program.graph_signature
    inputs = [spec.arg.name for spec in signature.input_specs if spec.kind == InputKind.USER_INPUT]
    written = [inputs.index(name) for name in signature.user_inputs_to_mutate.values()]
    return _text(_node(program.call_spec.out_spec) | {"written": written})


def _node(spec: TreeSpec) -> _Node:
    if spec.is_leaf():
        return {"type": None, "context": None, "children_spec": []}
    children = [_node(child) for child in spec.children()]
    if spec.type is collections.namedtuple:
        return _tuple(children) | {"fields": spec.context._fields}
    if issubclass(spec.type, tuple) and hasattr(spec.type, "__match_args__"):  # Such as the result of topk.
        return _tuple(children) | {"fields": spec.type.__match_args__}
    alone = TreeSpec(spec.type, spec.context, [treespec_leaf()] * len(children))
    try:
        _, node = json.loads(treespec_dumps(alone))
    except (NotImplementedError, TypeError):
        keys = _keys_of(spec)
        return _dict(keys, children) if keys else _tuple(children)
    return dict(node, children_spec=children)


def _keys_of(spec: TreeSpec) -> list[str]:
    """Of a class that PyTorch cannot serialize, if its context lists them as that of a dataclass or a dict does."""
    names = spec.context if isinstance(spec.context, list) else []
    names = names[0] if names and isinstance(names[0], list) else names
    are_names = len(names) == spec.num_children and all(isinstance(name, str) for name in names)
    return names if are_names else []


def _tuple(children: list[_Node]) -> _Node:
    return {"type": "builtins.tuple", "context": "null", "children_spec": children}


def _dict(keys: list[str], children: list[_Node]) -> _Node:
    return {"type": "builtins.dict", "context": json.dumps(keys), "children_spec": children}


def _text(root: _Node) -> str:
    return json.dumps([1, root | {"wick": _VERSION}], separators=(",", ":"))
