"""Finds the layers of a decomposed graph that have constant weights, however they are spelled."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, InputSpec
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from ..graphs import calls_in, modules_of, stored
from ..model import own_name

aten = torch.ops.aten

_PRODUCTS = (aten.mm.default, aten.bmm.default, aten.addmm.default, aten.baddbmm.default)


class Kind(Enum):
    PRODUCT = auto()
    CONVOLUTION = auto()
    EMBEDDING = auto()
    OTHER = auto()  # Its weights are only stored in fewer bits.


@dataclass(frozen=True)
class Layer:
    kind: Kind
    node: Node
    x: Node | None  # The activations that meet the weights.
    # The weights reach the layer as the input `source` of `reader`. Both are in the main graph, even if it is not.
    source: Node
    reader: Node
    weight: Tensor  # With the outputs first.
    transposes: bool  # Whether `source` has its first two dimensions after `batch` the other way round.
    origins: tuple[InputSpec, ...]
    batch: tuple[int, ...] = ()  # The dimensions of `source` before its matrices, whose rows `weight` has in turn.

    @property
    def name(self) -> str:
        return own_name(self.origins[0].target).removesuffix(".weight") if self.origins else self.node.name

    @property
    def key(self) -> tuple[Any, ...]:
        """Equal for layers that share their weights."""
        return self.weight.data_ptr(), self.weight.shape, self.weight.stride()


class Constants:
    """What depends on no input and no state."""

    def __init__(self, program: ExportedProgram, state: Collection[str]) -> None:
        specs = program.graph_signature.input_specs
        self._program = program
        self._specs = {s.arg.name: s for s in specs if s.kind != InputKind.USER_INPUT and s.target not in state}
        self._origins: dict[Node, tuple[InputSpec, ...]] = {}
        for node in program.graph.nodes:
            sources = node.all_input_nodes
            if node.op == "placeholder" and node.name in self._specs:
                self._origins[node] = (self._specs[node.name],)
            elif _is_plain_call(node) and all(each in self._origins for each in sources):
                found = {spec.arg.name: spec for each in sources for spec in self._origins[each]}
                self._origins[node] = tuple(found.values())
        self.value = functools.cache(self._value)

    def __contains__(self, node: Any) -> bool:
        return node in self._origins

    def origins(self, node: Node) -> tuple[InputSpec, ...]:
        """The stored tensors that it is made of, the largest first."""
        return tuple(sorted(self._origins[node], key=lambda spec: -stored(self._program, spec.target).numel()))

    def _value(self, node: Any) -> Any:
        if node.op == "placeholder":
            return stored(self._program, self._specs[node.name].target).detach()
        return node.target(*map_arg(node.args, self.value), **map_arg(node.kwargs, self.value))


def _is_plain_call(node: Any) -> bool:
    is_random = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
    return node.target is operator.getitem or (hasattr(node.target, "_schema") and not is_random)


def layers_of(program: ExportedProgram, constants: Constants) -> list[Layer]:
    callers = {
        getattr(module, body.target).graph: user
        for module in modules_of(program)
        for body in module.graph.find_nodes(op="get_attr")
        for user in body.users
        if hasattr(getattr(module, body.target), "graph")
    }

    def is_weight(node: Node) -> bool:
        value = node.meta.get("val")
        return node in constants and value.is_floating_point() and value.dim() >= 2 and value.numel() > 0

    found = []
    for node in calls_in(program):
        for kind, x, source, transposes in () if node in constants else _uses_of(node):
            reader, is_product = node, node.target in _PRODUCTS
            while not is_weight(source) or (is_product and source.meta["val"].dim() > 2):
                if not (step := _step_back(source, callers)):
                    break
                source, reader, turns = step
                transposes ^= turns
            if not is_weight(source):
                continue
            weight, origins = constants.value(source), constants.origins(source)
            batch = tuple(weight.shape[:-2]) if is_product else ()
            # A batch that is larger than what it is made of, as one of relative positions is, would enlarge the file.
            if batch and weight.numel() > sum(stored(program, spec.target).numel() for spec in origins[:1]):
                continue
            weight = weight.transpose(len(batch), len(batch) + 1) if transposes else weight
            kind = Kind.OTHER if math.prod(batch) > 1 else kind
            found.append(
                Layer(kind, node, x, source, reader, weight.flatten(0, len(batch)), transposes, origins, batch)
            )
    return found


def _uses_of(node: Any) -> Iterator[tuple[Kind, Any, Any, bool]]:
    """Each operand that may be weights, after the activations, and whether it has its inputs first."""
    args = node.args
    if node.target in _PRODUCTS:
        yield Kind.PRODUCT, args[-2], args[-1], True
        yield Kind.OTHER, None, args[-2], False
    elif node.target is aten.linear.default:
        yield Kind.PRODUCT, args[0], args[1], False
    elif node.target is aten.convolution.default:
        transposed, groups = args[6], args[8]
        yield Kind.OTHER if transposed else Kind.CONVOLUTION, args[0], args[1], transposed and groups == 1
    elif node.target is aten.embedding.default:
        yield Kind.EMBEDDING, None, args[0], False
    elif "embedding_bag" in str(node.target):
        yield Kind.OTHER, None, args[0], False
    elif node.target.namespace == "wick_recurrent" and isinstance(args[-3], list):
        yield from ((Kind.OTHER, None, each, False) for each in args[-3])


def _step_back(node: Any, callers: dict[Graph, Node]) -> tuple[Node, Node, bool] | None:
    """To what the same matrices come from: that, what reads it, and whether they are transposed on the way."""
    if node.op == "placeholder":
        if node.graph not in callers:
            return None
        # Branches and loops take what they only read last.
        caller, placeholders = callers[node.graph], node.graph.find_nodes(op="placeholder")
        place = placeholders.index(node) - len(placeholders)
        operands: Any = caller.args[-1]
        return (operands[place], caller, False) if -place <= len(operands) else None
    if node.target is aten.permute.default and list(node.args[1]) == [1, 0]:
        return node.args[0], node, True
    if node.target not in (aten.view.default, aten.expand.default, aten.clone.default, aten.unsqueeze.default):
        return None
    before, after = (str(each.meta["val"].shape[-2:]) for each in (node.args[0], node))  # Text guards no size.
    return (node.args[0], node, False) if before == after else None
