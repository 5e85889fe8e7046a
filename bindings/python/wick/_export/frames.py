"""Fuses the framing, the window, the transform and any magnitude or power of an STFT, for firmware."""

from __future__ import annotations

from typing import Any

import torch
from torch.export import ExportedProgram
from torch.fx import Node

from . import signal_operators  # noqa: F401 (declares torch.ops.wick_signal)
from .graphs import add_constant, insert_before

aten = torch.ops.aten

_MOVES = (aten.permute.default, aten.squeeze.dim, aten.squeeze.dims, aten.view.default, aten.clone.default)


def fuse_stft(program: ExportedProgram) -> None:
    for node in program.graph.find_nodes(op="call_function", target=aten._fft_r2c.default):
        _fuse(program, node)
    program.graph.eliminate_dead_code()


def _fuse(program: ExportedProgram, transform: Any) -> None:
    frames, dims, normalization, is_halved = transform.args
    value, window = frames.meta["val"], None
    if frames.target is aten.mul.Tensor and all(isinstance(each, Node) for each in frames.args):
        frames, window = sorted(frames.args, key=lambda each: each.target is not aten.unfold.default)
    if (
        frames.target is not aten.unfold.default
        or not is_halved
        or [dim % value.dim() for dim in dims] != [value.dim() - 1]
    ):
        return
    signal, dim, length, hop = frames.args
    if (
        signal.meta["val"].dtype != torch.float32
        or dim not in (-1, value.dim() - 2)
        or {type(length), type(hop)} != {int}
    ):
        return
    if window is not None and (window.meta["val"].dtype, window.meta["val"].shape) != (torch.float32, (length,)):
        return

    chain = [transform]
    while len(chain[-1].users) == 1 and (user := next(iter(chain[-1].users))).target in _MOVES:
        chain.append(user)
    exponent, last = _exponent_after(chain[-1])
    window = window or add_constant(program, torch.ones(length))
    fused = insert_before(
        transform, torch.ops.wick_signal.stft_v1.default, signal, window, hop, normalization, exponent
    )
    transform.replace_all_uses_with(fused)
    program.graph_signature.replace_all_uses(transform.name, fused.name)
    if exponent:
        for move in chain[1:]:
            move.meta["val"] = move.meta["val"].real.clone()
        moved = chain[-1] if chain[1:] else fused
        last.replace_all_uses_with(moved)
        program.graph_signature.replace_all_uses(last.name, moved.name)


def _exponent_after(spectra: Node) -> tuple[int, Node]:
    """0 if the complex numbers are needed. Also the node that has the magnitude or the power."""
    magnitude, *others = spectra.users
    if others or magnitude.target is not aten.abs.default:
        return 0, spectra
    power, *others = magnitude.users
    is_squared = power.target is aten.pow.Tensor_Scalar and power.args[1] == 2
    return (
        (2, power)
        if not others and (is_squared or (power.target is aten.mul.Tensor and power.args == (magnitude,) * 2))
        else (1, magnitude)
    )
