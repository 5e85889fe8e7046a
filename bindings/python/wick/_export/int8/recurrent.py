"""GRU and LSTM layers. Their state has 16 bits, and goes in and out as floats, which hold those exactly."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch.fx import Node

from .codes import Quantization, fixed_point, quantize_weights
from .layers import Layer, Role, recognises, require
from .source import Source
from .writer import Writer, integer

_GATE_UNIT = 2.0**-12  # As in kernels/int8/recurrent.h.
_LEAST_MEMORY = 16  # An LSTM's memory may grow on longer sequences than calibration had.


def _fraction_bits(magnitude: float) -> int:
    return max(15 - math.ceil(math.log2(max(magnitude, 1))), 0)


@recognises("gru_v1 lstm_v1")
def _recurrent(source: Source, node: Node, arguments: dict[str, Any]) -> Layer:
    x, given = arguments["input"], arguments["weights"]
    states = [arguments[name] for name in ("hidden", "memory") if name in arguments]
    each = 4 if arguments["has_biases"] else 2
    require(arguments["batch_sizes"] is None, "its sequences are packed")
    require(len(given) == each * states[0].meta["val"].shape[0], "it has a projection")
    require(all(map(source.is_constant, given)), "its weights are not constant")
    order = (0, 1, 2) if arguments["batch_first"] else (1, 0, 2)
    results: dict[Any, Node] = {user.args[1]: user for user in node.users}

    def write(writer: Writer) -> None:
        codes = writer.codes(x)
        magnitudes = [writer.magnitude(states[0])]
        if len(states) == 2:
            last = writer.magnitude(results[2]) if 2 in results else 0
            magnitudes.append(max(2 * writer.magnitude(states[1]), 2 * last, _LEAST_MEMORY))
        bits = list(map(_fraction_bits, magnitudes))
        units = [Quantization(2.0**-count, 0, torch.int16) for count in bits]
        state = [
            part
            for state, unit, count in zip(states, units, bits, strict=True)
            for part in (writer.quantize(state, unit), count)
        ]

        weights = [torch.cat(source.constant(given[part::each])) for part in range(each)]
        biases = weights[2:] or [torch.zeros(len(weights[0]))] * 2
        scales = codes.quantization.scale, 256 * units[0].scale
        constants = [
            writer.constant(tensor)
            for weight, bias, scale in zip(weights, biases, scales, strict=False)
            for tensor in quantize_weights(weight, bias, scale, _GATE_UNIT)
        ]
        output = writer.quantization(results[0]) if 0 in results else Quantization.spanning(-1, 1)
        numbers = codes.quantization.zero_point, *fixed_point(units[0].scale / output.scale), output.zero_point
        values = (integer.lstm if len(states) == 2 else integer.gru)(
            codes.arranged(order), *state, *constants, *numbers
        )
        for index, result in results.items():
            writer.define(result, values[index], [output, *units][index], (0, 1, 2) if index else order)

    nodes = [node, *(results[index] for index in sorted(results, reverse=True))]
    matrices = [(weight, 0) for index, weight in enumerate(given) if index % each < 2]
    return Layer(Role.WEIGHTED, [x], nodes, write, weights=matrices, gives_codes=0 in results)
