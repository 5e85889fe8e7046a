"""The float graph of a method, without writes in place and in few spellings, and what can be asked of its nodes."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.export._remove_effect_tokens_pass import _remove_effect_tokens
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from .. import recurrent_operators  # noqa: F401 (declares torch.ops.wick_recurrent)

aten = torch.ops.aten


def respelled(program: ExportedProgram) -> ExportedProgram:
    return _remove_effect_tokens(program.run_decompositions(dict(_SPELLINGS)))


class Source:
    def __init__(self, program: ExportedProgram, state: Collection[str]) -> None:
        """`program` is respelled. `state` names the buffers that any method writes to."""
        self.module: GraphModule = program.module(check_guards=False)
        self.graph = self.module.graph
        for node in self.graph.find_nodes(op="call_function", target=aten._assert_tensor_metadata.default):
            self.graph.erase_node(node)
        self.graph.eliminate_dead_code()
        self._constants: set[Node] = set()
        for node in self.graph.nodes:
            is_stored = node.op == "get_attr" and node.target not in state and "val" in node.meta
            if is_stored or (_is_pure(node) and self._constants.issuperset(node.all_input_nodes)):
                self._constants.add(node)

    def is_constant(self, argument: Any) -> bool:
        return not isinstance(argument, Node) or argument in self._constants

    def constant(self, argument: Any) -> Any:
        """The value of an argument that is constant."""

        @functools.cache
        def evaluate(node: Any) -> Any:
            if node.op == "get_attr":
                return operator.attrgetter(node.target)(self.module).detach()
            return node.target(*map_arg(node.args, evaluate), **map_arg(node.kwargs, evaluate))

        return map_arg(argument, evaluate)


def _is_pure(node: Node) -> bool:
    if not isinstance(node.target, torch._ops.OpOverload):
        return node.target is operator.getitem
    return node.target.namespace == "aten" and not node.is_impure()


def name_of(node: Node) -> str:
    """Of its operator, such as "conv2d"."""
    schema = getattr(node.target, "_schema", None)
    return str(schema.name.partition("::")[2] if schema else getattr(node.target, "__name__", node.target))


def arguments_of(node: Any) -> dict[str, Any]:
    """By their names in the schema, with the defaults."""
    defaults = {parameter.name: parameter.default_value for parameter in node.target._schema.arguments}
    return defaults | dict(zip(defaults, node.args, strict=False)) | dict(node.kwargs)


def is_float(node: Any) -> bool:
    value = node.meta.get("val") if isinstance(node, Node) else None
    return isinstance(value, Tensor) and value.dtype in (torch.float32, torch.float16, torch.bfloat16)


def shape_of(node: Node) -> tuple[int | str, ...]:
    """A dynamic size is given as text, which can be compared without a guard."""
    return tuple(size if isinstance(size, int) else _fixed_or_text(size) for size in node.meta["val"].shape)


def _fixed_or_text(size: torch.SymInt) -> int | str:
    return int(size.node.expr) if size.node.expr.is_number else str(size)


def only_user(node: Node) -> Node | None:
    return next(iter(node.users)) if len(node.users) == 1 else None


def _batch_norm(x: Tensor, weight: Any, bias: Any, mean: Tensor, variance: Tensor, _: float, eps: float) -> Any:
    gain = (variance + eps).rsqrt() if weight is None else (variance + eps).rsqrt() * weight
    offset = -mean * gain if bias is None else bias - mean * gain
    gain, offset = (each.to(x.dtype).view(-1, *[1] * (x.dim() - 2)) for each in (gain, offset))
    return x * gain + offset, mean.new_empty(0), mean.new_empty(0)


def _split_with_sizes(x: Tensor, sizes: Sequence[int], dim: int = 0) -> list[Tensor]:
    ends = list(itertools.accumulate(sizes))
    return [aten.slice(x, dim, start, end) for start, end in zip([0, *ends], ends, strict=False)]


def _split(x: Tensor, size: int, dim: int = 0) -> Any:
    if not (isinstance(size, int) and isinstance(x.shape[dim], int) and x.shape[dim] > 0):
        return NotImplemented
    return [aten.slice(x, dim, start, start + size) for start in range(0, x.shape[dim], size)]


def _glu(x: Tensor, dim: int = -1) -> Tensor:
    half = x.shape[dim] // 2
    return aten.slice(x, dim, 0, half) * aten.slice(x, dim, half).sigmoid()


def _prelu(x: Tensor, slopes: Tensor) -> Tensor:
    if slopes.numel() == 1:
        return torch.where(x > 0, x, x * slopes.reshape(()))
    return x.clamp(min=0) + x.clamp(max=0) * slopes.view(-1, *[1] * (x.dim() - 2))


def _pixel_shuffle(x: Tensor, factor: int) -> Any:
    if x.dim() != 4:
        return NotImplemented
    batch, channels, height, width = x.shape
    blocks = x.reshape(batch, channels // factor**2, factor, factor, height, width)
    return blocks.permute(0, 1, 4, 2, 5, 3).reshape(batch, -1, height * factor, width * factor)


def _divide(x: Tensor, other: Any) -> Any:
    return (
        x.float() / other if x.dtype in (torch.uint8, torch.int8) and isinstance(other, int | float) else NotImplemented
    )


def _cell(layer: Any, x: Tensor, state: Any, *weights: Tensor | None) -> Any:
    """As a layer that takes one step."""
    states = [state] if isinstance(state, Tensor) else state
    given = [weight for weight in weights if weight is not None]
    _, *last = layer(x[:, None], None, *(each[None] for each in states), given, len(given) == 4, True)
    return last[0][0] if isinstance(state, Tensor) else (last[0][0], last[1][0])


_SPELLINGS = {
    aten._native_batch_norm_legit_no_training.default: _batch_norm,
    aten.split_with_sizes.default: _split_with_sizes,
    aten.split.Tensor: _split,
    aten.unbind.int: lambda x, dim=0: [x.select(dim, index) for index in range(x.shape[dim])],
    aten.stack.default: lambda parts, dim=0: torch.cat([part.unsqueeze(dim) for part in parts], dim),
    aten.div.Tensor: _divide,
    aten.glu.default: _glu,
    aten.prelu.default: _prelu,
    aten.pixel_shuffle.default: _pixel_shuffle,
    aten.gru_cell.default: functools.partial(_cell, torch.ops.wick_recurrent.gru_v1.default),
    aten.lstm_cell.default: functools.partial(_cell, torch.ops.wick_recurrent.lstm_v1.default),
}
