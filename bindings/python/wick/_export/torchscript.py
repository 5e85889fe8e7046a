"""Runs the graph of a TorchScript method one Python call at a time, so that the tracer can follow it."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from .blame import refusal

# TorchScript holds these as ints.
_ENUMS: dict[str, Sequence[Any]] = {
    "ScalarType": [
        *(torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.float16, torch.float32, torch.float64),
        *(torch.complex32, torch.complex64, torch.complex128, torch.bool, torch.qint8, torch.quint8, torch.qint32),
        torch.bfloat16,
    ],
    "Layout": [torch.strided, torch.sparse_coo],
    "MemoryFormat": [torch.contiguous_format, torch.preserve_format, torch.channels_last, torch.channels_last_3d],
}


def _number(value: Any) -> Any:
    return value.item() if isinstance(value, Tensor) else value


def _raise(message: str, _: Any = None) -> None:
    raise RuntimeError(message)


def _in_place(change: Callable[..., Any]) -> Callable[..., Any]:
    return lambda container, *arguments: (change(container, *arguments), container)[1]


# PyTorch's own versions would turn a dynamic size into a constant, or change a copy of the list.
_OF_ANYTHING: dict[str, Callable[..., Any]] = {
    "prim::ListConstruct": lambda *items: list(items),
    "prim::TupleConstruct": lambda *items: items,
    "prim::DictConstruct": lambda *items: dict(zip(items[::2], items[1::2], strict=True)),
    "prim::TupleIndex": operator.getitem,
    "prim::NumToTensor": torch.tensor,
    "prim::RaiseException": _raise,
    "prim::dtype": lambda x: _ENUMS["ScalarType"].index(x.dtype),
    "prim::device": lambda x: x.device,
    "prim::data": lambda x: x,
    "prim::unchecked_cast": lambda value: value,
    **dict.fromkeys(("prim::Uninitialized", "prim::Print", "aten::warn"), lambda *_: None),
    "aten::size": lambda x, *dim: x.shape[dim[0]] if dim else list(x.shape),
    "aten::dim": Tensor.dim,
    "aten::numel": Tensor.numel,
    "aten::len": lambda value: value.shape[0] if isinstance(value, Tensor) else len(value),
    "aten::Int": lambda value: torch.sym_int(_number(value)),
    "aten::Float": lambda value: torch.sym_float(_number(value)),
    "aten::Bool": lambda value: bool(_number(value) != 0),
    "aten::ScalarImplicit": _number,
    "aten::__getitem__": operator.getitem,
    "aten::__contains__": operator.contains,
    "aten::__is__": operator.is_,
    "aten::__isnot__": operator.is_not,
    "aten::__not__": operator.not_,
    "aten::append": _in_place(list.append),
    "aten::extend": list.extend,
    "aten::insert": list.insert,
    "aten::pop": lambda container, *arguments: container.pop(*arguments),
    "aten::_set_item": _in_place(operator.setitem),
    "aten::list": list,
    "aten::format": lambda text, *values: text.format(*values),
}
_WITHOUT_TENSORS: dict[str, Callable[..., Any]] = {
    **{f"aten::{name}": getattr(operator, name) for name in ("add", "sub", "mul", "neg", "floordiv")},
    **{f"aten::{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "aten::add_": operator.iadd,
    "aten::div": operator.truediv,
    "aten::remainder": operator.mod,
    "aten::__and__": operator.and_,
    "aten::__or__": operator.or_,
    "aten::slice": lambda items, *bounds: items[slice(*bounds)],
    "aten::__range_length": lambda start, end, step: torch.sym_max(-((start - end) // step), 0),
    "aten::__derive_index": lambda index, start, step: start + index * step,
    "prim::max": lambda *values: functools.reduce(torch.sym_max, values[0] if len(values) == 1 else values),
    "prim::min": lambda *values: functools.reduce(torch.sym_min, values[0] if len(values) == 1 else values),
}


def run(graph: torch.Graph, arguments: Sequence[Any]) -> Any:
    """The first argument stands for the module."""
    (result,) = _Call().block(graph, arguments)
    return result


class _Call:
    def __init__(self) -> None:
        self._values: dict[int, Any] = {}

    def block(self, block: Any, arguments: Iterable[Any]) -> list[Any]:
        self._give(block.inputs(), arguments)
        for node in block.nodes():
            self._give(node.outputs(), self._results(node, self._take(node.inputs())))
        return self._take(block.outputs())

    def _give(self, variables: Iterable[torch.Value], values: Iterable[Any]) -> None:
        self._values.update(zip((variable.unique() for variable in variables), values, strict=True))

    def _take(self, variables: Iterable[torch.Value]) -> list[Any]:
        return [self._values[variable.unique()] for variable in variables]

    def _results(self, node: torch.Node, inputs: list[Any]) -> Sequence[Any]:
        match node.kind():
            case "prim::Constant":
                return [node.output().toIValue()]
            case "prim::GetAttr":
                return [getattr(inputs[0], node.s("name"))]
            case "prim::SetAttr":
                setattr(inputs[0], node.s("name"), inputs[1])
                return []
            case "prim::CallMethod":
                return [getattr(inputs[0], node.s("name"))(*inputs[1:])]
            case "prim::ListUnpack" | "prim::TupleUnpack":
                return inputs[0]
            case "prim::If":
                return self.block(list(node.blocks())[0 if inputs[0] else 1], [])
            case "prim::Loop":
                return self._loop(next(iter(node.blocks())), *inputs)
        result = _function_for(node, inputs)(*inputs)
        return [] if node.outputsSize() == 0 else [result] if node.outputsSize() == 1 else result

    def _loop(self, body: Any, most: int, goes_on: bool, *carried: Any) -> Sequence[Any]:
        count, values = 0, list(carried)
        while goes_on and count < most:
            goes_on, *values = self.block(body, [count, *values])
            count += 1
        return values


def _function_for(node: torch.Node, inputs: Sequence[Any]) -> Callable[..., Any]:
    kind = node.kind()
    if kind in _OF_ANYTHING:
        return _OF_ANYTHING[kind]
    if kind in _WITHOUT_TENSORS and not any(isinstance(value, Tensor) for value in inputs):
        return _WITHOUT_TENSORS[kind]
    if "::" not in node.schema():
        place = "".join(f"\n  {line}" for line in node.sourceRange().splitlines()[:8])
        raise refusal(f"TorchScript's {kind} cannot be exported", place, "Export the module that was scripted.")
    schema = torch._C.parse_schema(node.schema())
    namespace, name = schema.name.split("::")
    overload = getattr(getattr(getattr(torch.ops, namespace), name), schema.overload_name or "default")
    return functools.partial(_call_operator, overload)


def _call_operator(overload: Any, *inputs: Any) -> Any:
    arguments, keywords = [], {}
    for parameter, value in zip(overload._schema.arguments, inputs, strict=True):
        enum = _ENUMS.get(str(parameter.real_type).removeprefix("Optional[").removesuffix("]"))
        if not parameter.kwarg_only:
            arguments.append(enum[value] if enum and value is not None else value)
        elif isinstance(value, Tensor) or value != parameter.default_value or not parameter.has_default_value():
            keywords[parameter.name] = enum[value] if enum and value is not None else value
    return overload(*arguments, **keywords)
