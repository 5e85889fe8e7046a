"""Runs the float graphs, to see what their layers are given."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn
from torch.export import ExportedProgram
from torch.fx import Node

from ..blame import explained
from ..graphs import Recorder, stored
from ..model import Inputs, borrowed, copy_of
from .layers import Kind, Layer

_SAMPLE_ROWS = 64


@dataclass
class Seen:
    sample: Tensor  # Some rows, or one image.
    moments: Tensor | None = None  # For each two inputs, the sum of their products.


def observe(
    model: nn.Module,
    programs: Mapping[str, ExportedProgram],
    layers: Mapping[str, Sequence[Layer]],
    calls: Iterable[tuple[str, Inputs]],
    needs_moments: bool,
) -> dict[Any, Seen]:
    """By the key of the weights. The calls run in order, on the model's state, which is then put back."""
    seen: dict[Any, Seen] = {}
    with borrowed(model):
        for name, inputs in calls:
            if layers.get(name):
                with explained(
                    f"{name} fails on a calibration input", "Give inputs of the example's dtypes and shapes."
                ):
                    _run(programs[name], layers[name], inputs, seen, needs_moments)
    return seen


def _run(
    program: ExportedProgram, layers: Sequence[Layer], inputs: Inputs, seen: dict[Any, Seen], needs_moments: bool
) -> None:
    readers: dict[Any, list[Layer]] = {}
    for layer in layers:
        if layer.kind in (Kind.PRODUCT, Kind.CONVOLUTION):
            readers.setdefault(layer.x, []).append(layer)
    written = program.graph_signature.buffers_to_mutate

    def note(node: Node, value: Any) -> Any:
        for layer in readers.get(node, ()):
            if value.numel() > 0:
                _add(seen, layer, value.float(), needs_moments)
        return value if node.name in written else None

    recorder = Recorder(program, note)
    recorder.outputs(copy_of(inputs))
    for node, value in copy_of(recorder.noted).items():
        stored(program, written[node.name]).copy_(value)


def _add(seen: dict[Any, Seen], layer: Layer, x: Tensor, needs_moments: bool) -> None:
    if layer.kind is Kind.CONVOLUTION:
        seen.setdefault(layer.key, Seen(x[:1].clone()))
        return
    rows = x.reshape(-1, x.shape[-1])
    own = seen.setdefault(layer.key, Seen(rows[-_SAMPLE_ROWS:].clone()))
    if needs_moments:
        own.moments = rows.T @ rows if own.moments is None else own.moments.addmm_(rows.T, rows)
