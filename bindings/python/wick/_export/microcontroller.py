"""Firmware has no optimizer, so export does for it what that would at load. The passes edit a decomposed graph."""

from __future__ import annotations

import functools
import operator
from collections.abc import Collection
from typing import Any

import torch
from executorch.backends.transforms.utils import delete_constant_placeholder
from torch import Tensor
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx import Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves

from .frames import fuse_stft
from .graphs import add_constant, insert_before, stored

aten = torch.ops.aten

KEPT_WHOLE = [getattr(aten, f"{kind}_pad{axes}d").default for kind in ("reflection", "replication") for axes in (1, 2)]
"""These would decompose into indexing, with eight bytes of index for each sample."""

_MOST_GROWTH = 4096  # In bytes: how much larger than its sources a folded constant may be.
_COPIED_VIEWS = (aten.permute.default, aten.slice.Tensor, aten.select.int)
_RESHAPES = (aten.permute.default, aten.select.int, aten.squeeze.dim, aten.squeeze.dims, aten.unsqueeze.default)


def prepare_for_firmware(program: ExportedProgram, state: Collection[str]) -> None:
    """`state` names the buffers that any method writes to."""
    fuse_stft(program)
    constants = _Constants(program, state)
    for rewrite in (_fold_batch_norm, _fold_padding, _join_permutations, _view_in_place):
        for node in list(program.graph.nodes):
            if node.users:
                rewrite(node, constants)
    drop_copies_of_views(program)
    constants.fold()


def drop_copies_of_views(program: ExportedProgram, dtype: torch.dtype | None = None) -> None:
    """Lowering turns these views into row-major copies anyway."""
    for node in program.graph.find_nodes(op="call_function", target=aten.clone.default):
        is_row_major = node.kwargs.get("memory_format") == torch.contiguous_format
        if is_row_major and node.args[0].target in _COPIED_VIEWS and dtype in (None, node.meta["val"].dtype):
            _replace(program, node, node.args[0])
    program.graph.eliminate_dead_code()


def _replace(program: ExportedProgram, node: Node, other: Node) -> None:
    program.graph_signature.replace_all_uses(node.name, other.name)
    node.replace_all_uses_with(other)


class _Constants:
    """The nodes that depend on no input, and whose values are not much larger than what they are made of."""

    def __init__(self, program: ExportedProgram, state: Collection[str]) -> None:
        self.program, self._state = program, state
        self.value = functools.cache(self._value)

    def _value(self, node: Any) -> Any:
        """None unless it is such a node."""
        if node.op == "placeholder":
            spec = next(spec for spec in self.program.graph_signature.input_specs if spec.arg.name == node.name)
            is_constant = spec.kind != InputKind.USER_INPUT and spec.target not in self._state
            return stored(self.program, spec.target).detach() if is_constant else None
        is_pure = getattr(node.target, "namespace", "") in ("aten", "quantized_decomposed") and not node.is_impure()
        if not (is_pure or node.target is operator.getitem):
            return None
        sources = [self.value(each) for each in node.all_input_nodes]
        results = tree_leaves(node.meta.get("val"))
        if any(each is None for each in sources) or not all(map(_is_static, results)):
            return None
        if _bytes_in(results) > _bytes_in(sources) + _MOST_GROWTH:
            return None
        return node.target(*map_arg(node.args, self.value), **map_arg(node.kwargs, self.value))

    def fold(self) -> None:
        graph = self.program.graph
        calls = [node for node in graph.nodes if node.op == "call_function" and self.value(node) is not None]
        for node in calls:
            users = [user for user in node.users if user.op != "output" and self.value(user) is None]
            if users and isinstance(self.value(node), Tensor):
                # Lowering takes a view's result to be row-major, and anything else's to be in the order that it had.
                value = self.value(node).resolve_conj()
                constant = add_constant(
                    self.program, value.contiguous() if getattr(node.target, "is_view", False) else value
                )
                for user in users:
                    user.replace_input_with(node, constant)
        graph.eliminate_dead_code()
        for node in graph.find_nodes(op="placeholder"):
            if not node.users and self.value(node) is not None:
                delete_constant_placeholder(self.program, node)


def _is_static(value: Any) -> bool:
    return isinstance(value, Tensor) and all(isinstance(size, int) for size in value.shape)


def _bytes_in(tensors: Any) -> int:
    return sum(tensor.numel() * tensor.element_size() for tensor in tree_leaves(tensors))


def _fold_batch_norm(node: Any, constants: _Constants) -> None:
    if node.target is not aten._native_batch_norm_legit_no_training.default:
        return
    layer, *parameters, _, eps = node.args
    is_convolution = layer.target is aten.convolution.default and not layer.args[6]
    if not (is_convolution or layer.target is aten.addmm.default) or len(layer.users) > 1 or layer.kwargs:
        return
    weight_at, bias_at = (1, 2) if is_convolution else (2, 0)
    given = [layer.args[weight_at], layer.args[bias_at], *parameters]
    if any(each is not None and constants.value(each) is None for each in given) or any(
        user.args[1] for user in node.users
    ):
        return
    weight, bias, gain, offset, mean, variance = map_arg(given, constants.value)
    gain = (variance + eps).rsqrt() * (1 if gain is None else gain)
    bias = ((0 if bias is None else bias) - mean) * gain + (0 if offset is None else offset)
    weight = weight * (gain.view(-1, *[1] * (weight.dim() - 1)) if is_convolution else gain)
    if weight.isfinite().all():
        for at, tensor in ((weight_at, weight), (bias_at, bias)):
            layer.update_arg(at, add_constant(constants.program, tensor.to(layer.meta["val"].dtype).contiguous()))
        for user in list(node.users):
            _replace(constants.program, user, layer)


def _fold_padding(node: Any, _: _Constants) -> None:
    """A float convolution pads both sides of an axis alike, so it takes only such padding."""
    if (
        node.target is not aten.convolution.default
        or node.args[6]
        or node.args[0].target is not aten.constant_pad_nd.default
    ):
        return
    x, pads, *filler = node.args[0].args
    axes = node.meta["val"].dim() - 2
    if any(filler) or any(pads[2 * axes :]) or not all(isinstance(pad, int) and pad >= 0 for pad in pads):
        return
    pads = [*pads, *[0] * 2 * axes][: 2 * axes]
    if pads[::2] == pads[1::2]:
        node.update_arg(0, x)
        node.update_arg(4, [own + more for own, more in zip(node.args[4] * axes, pads[::-2], strict=False)])


def _join_permutations(node: Any, constants: _Constants) -> None:
    if node.target is not aten.permute.default or constants.value(node) is not None:
        return
    x, dims = node.args[0], [dim % len(node.args[1]) for dim in node.args[1]]
    while x.target is aten.permute.default:
        x, dims = x.args[0], [x.args[1][dim] % len(dims) for dim in dims]
    node.args = x, dims


def _view_in_place(node: Any, constants: _Constants) -> None:
    """What moves no element needs no instruction."""
    if node.target not in _RESHAPES or constants.value(node) is not None:
        return
    x, result = node.args[0].meta["val"], node.meta["val"]
    if _is_static(x) and x.is_contiguous() and result.is_contiguous() and x.numel() == result.numel():
        _replace(constants.program, node, insert_before(node, aten.view.default, node.args[0], list(result.shape)))
