"""Stand-ins that keep recurrent layers, packed sequences and recursive filters whole, as one operator each."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from unittest import mock

import torch
from executorch.exir.sym_util import eval_upper_bound
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from . import (  # noqa: F401 (the second declares torch.ops.wick_recurrent)
    recurrent,
    recurrent_operators,
    vision_operators,
)

aten, whole = torch.ops.aten, torch.ops.wick_recurrent

# A module calls the function, and a graph that was traced before calls an overload.
_LAYERS = {
    function: getattr(whole, f"{cell}_v1").default
    for cell in ("lstm", "gru", "rnn_tanh", "rnn_relu")
    for function in (getattr(torch, cell), getattr(aten, cell).input, getattr(aten, cell).data)
}


@contextlib.contextmanager
def whole_operators(only_aten: bool) -> Iterator[None]:
    """For tracing only. With `only_aten`, layers that can be written with ATen's operators are left alone."""
    vision_operators.declare()
    with contextlib.ExitStack() as stack:
        stand_ins = stack.enter_context(_StandIns(only_aten))
        for kind in (nn.RNN, nn.LSTM, nn.GRU):
            stack.enter_context(mock.patch.object(kind, "forward", _with_first_state(kind.forward, stand_ins)))
            # It makes a plain int of the batch. Eager PyTorch has checked the arguments, and the operator will.
            stack.enter_context(mock.patch.object(kind, "check_forward_args", _unless_packed(kind.check_forward_args)))
        if filtering := sys.modules.get("torchaudio.functional.filtering"):
            stack.enter_context(mock.patch.object(filtering, "_lfilter", _filter))  # Under lfilter and every biquad.
        yield


class _StandIns(TorchFunctionMode):
    def __init__(self, only_aten: bool) -> None:
        super().__init__()
        self._only_aten = only_aten
        self._batches = WeakIdKeyDictionary()  # From batch_sizes to its first value, as a size.

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if kwargs:
            return function(*args, **kwargs)
        if function in _LAYERS and not isinstance(args[3], bool):
            return _layers(_LAYERS[function], *args)
        if function in _LAYERS and not self._only_aten:
            return _layers(_LAYERS[function], args[0], None, *args[1:])
        if function in recurrent.CELLS and recurrent.has_dynamic_length(*args):
            return recurrent.looped(recurrent.CELLS[function], *args)
        if function in (torch._pack_padded_sequence, aten._pack_padded_sequence.default):
            return self._pack(*args)
        if function in (torch._pad_packed_sequence, aten._pad_packed_sequence.default):
            return self._pad(*args)
        return function(*args)

    def batch_of(self, packed: Tensor, batch_sizes: Tensor) -> int:
        if batch_sizes not in self._batches:  # The sequences were packed before the method got them.
            batch = self._batches[batch_sizes] = batch_sizes[0].item()
            torch._check(batch >= 1)
            torch._check(batch <= eval_upper_bound(packed.shape[0]))
        return self._batches[batch_sizes]

    def _pack(self, x: Tensor, lengths: Tensor, batch_first: bool) -> tuple[Tensor, Tensor]:
        packed, batch_sizes = whole.pack_v1.default(x, lengths, batch_first)
        self._batches[batch_sizes] = x.shape[0 if batch_first else 1]
        torch._check(batch_sizes.shape[0] <= x.shape[1 if batch_first else 0])  # pad_packed_sequence asks.
        return packed, batch_sizes

    def _pad(self, x: Tensor, batch_sizes: Tensor, batch_first: bool, padding: float, length: int) -> Any:
        if isinstance(length, int) and length <= 0:
            length = batch_sizes.shape[0]
        return whole.pad_v1.default(x, batch_sizes, self.batch_of(x, batch_sizes), length, batch_first, padding)


def _layers(
    operator: Callable[..., Sequence[Tensor]],
    x: Tensor,
    batch_sizes: Tensor | None,
    first: Tensor | Sequence[Tensor],
    weights: Sequence[Tensor],
    has_biases: bool,
    layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool = False,
) -> tuple[Tensor, ...]:
    states = [first] if isinstance(first, Tensor) else first
    if layers == 1:
        return tuple(operator(x, batch_sizes, *states, list(weights), has_biases, batch_first))
    directions, each = 2 if bidirectional else 1, len(weights) // layers
    last_states = []
    for layer in range(layers):
        if layer > 0 and train and dropout > 0:
            x = torch.dropout(x, dropout, train)
        own_states = [state.narrow(0, layer * directions, directions) for state in states]
        own_weights = list(weights[layer * each : (layer + 1) * each])
        x, *last = operator(x, batch_sizes, *own_states, own_weights, has_biases, batch_first)
        last_states.append(last)
    return x, *map(torch.cat, zip(*last_states, strict=True))


def _with_first_state(stock: Callable[..., Any], stand_ins: _StandIns) -> Callable[..., Any]:
    """For packed sequences, the stock modules take the size of their zeros from a tensor's values."""

    @functools.wraps(stock)
    def forward(layer: nn.RNNBase, input: Any, hx: Any = None) -> Any:
        if hx is None and isinstance(input, PackedSequence):
            states = layer.num_layers * (2 if layer.bidirectional else 1)
            zeros = functools.partial(input.data.new_zeros, states, stand_ins.batch_of(input.data, input.batch_sizes))
            hidden = zeros(layer.proj_size or layer.hidden_size)
            hx = (hidden, zeros(layer.hidden_size)) if isinstance(layer, nn.LSTM) else hidden
        return stock(layer, input, hx)

    return forward


def _unless_packed(check: Callable[..., None]) -> Callable[..., None]:
    return lambda layer, x, hidden, batch_sizes: check(layer, x, hidden, None) if batch_sizes is None else None


def _filter(x: Tensor, denominators: Tensor, numerators: Tensor) -> Tensor:
    leading = denominators[:, :1]
    return whole.filter_v1.default(x, numerators / leading, denominators[:, 1:] / leading)
