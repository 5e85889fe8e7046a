"""Recurrent layers of dynamic length as loops of ATen's operators, for ExecuTorch's runtime."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

# From the input's and the hidden state's contributions to the gates, and the state, to the next state.
Cell = Callable[[Tensor, Tensor, Sequence[Tensor]], list[Tensor]]


def _lstm_cell(from_input: Tensor, from_hidden: Tensor, state: Sequence[Tensor]) -> list[Tensor]:
    admit, forget, candidate, emit = (from_input + from_hidden).chunk(4, -1)
    memory = forget.sigmoid() * state[1] + admit.sigmoid() * candidate.tanh()
    return [emit.sigmoid() * memory.tanh(), memory]


def _gru_cell(from_input: Tensor, from_hidden: Tensor, state: Sequence[Tensor]) -> list[Tensor]:
    inputs, hiddens = from_input.chunk(3, -1), from_hidden.chunk(3, -1)
    reset, update = (inputs[0] + hiddens[0]).sigmoid(), (inputs[1] + hiddens[1]).sigmoid()
    candidate = (inputs[2] + reset * hiddens[2]).tanh()
    return [candidate + update * (state[0] - candidate)]


CELLS: dict[Any, Cell] = {
    torch.lstm: _lstm_cell,
    torch.gru: _gru_cell,
    torch.rnn_tanh: lambda from_input, from_hidden, _: [(from_input + from_hidden).tanh()],
    torch.rnn_relu: lambda from_input, from_hidden, _: [(from_input + from_hidden).relu()],
}


def has_dynamic_length(x: Tensor, *arguments: Any) -> bool:
    """Takes the arguments of a function in CELLS."""
    batch_first = arguments[-1]
    return isinstance(x.shape[int(batch_first)], torch.SymInt)


def looped(
    cell: Cell,
    x: Tensor,
    first: Tensor | Sequence[Tensor],
    weights: Sequence[Tensor],
    has_biases: bool,
    layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> tuple[Tensor, ...]:
    """What a function in CELLS computes in inference, with a loop in the graph for each layer and direction."""
    states = [first] if isinstance(first, Tensor) else first
    directions = 2 if bidirectional else 1
    each = len(weights) // (layers * directions)
    x = x.transpose(0, 1) if batch_first else x
    last_states = []
    for layer in range(layers):
        outputs = []
        for backward in range(directions):
            index = layer * directions + backward
            own = weights[index * each : (index + 1) * each]
            output, last = _loop(cell, x.flip(0) if backward else x, [s[index] for s in states], own, has_biases)
            outputs.append(output.flip(0) if backward else output)
            last_states.append(last)
        x = torch.cat(outputs, -1)
    return x.transpose(0, 1) if batch_first else x, *map(torch.stack, zip(*last_states, strict=True))


def _loop(
    cell: Cell, x: Tensor, state: list[Tensor], weights: Sequence[Tensor], has_biases: bool
) -> tuple[Tensor, list[Tensor]]:
    input_weight, hidden_weight, *rest = weights
    input_bias, hidden_bias = rest[:2] if has_biases else (None, hidden_weight.new_zeros(len(hidden_weight)))
    projection = rest[2:] if has_biases else rest
    count = len(state)

    def step(*operands: Tensor) -> list[Tensor]:
        state, (from_input, weight, bias, *projection) = operands[:count], operands[count:]
        hidden, *memory = cell(from_input, F.linear(state[0], weight, bias), state)
        hidden = F.linear(hidden, projection[0]) if projection else hidden
        return [hidden, *memory, hidden.clone()]

    from_inputs = F.linear(x, input_weight, input_bias)
    constants = (hidden_weight, hidden_bias, *projection)
    *last, outputs = torch.ops.higher_order.scan(step, [part.clone() for part in state], [from_inputs], constants)
    return outputs, last
