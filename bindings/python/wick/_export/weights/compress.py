"""From float graphs to ones whose weights have 8 or 4 bits."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind

from ..compare import relative_error
from ..graphs import stored
from ..model import Inputs, own_name
from ..quantize import KEPT, Kept
from ..recipe import FloatLayer
from .layers import Constants, Kind, Layer, layers_of
from .observing import Seen, observe
from .operators import BLOCK, Coded
from .rounding import to_4_bits, to_8_bits
from .writing import BY_BLOCKS, Rounding, Writer, by_spans, tidy

# Rounding evenly spread weights to 4 bits gives about 0.08. A layer that loses much more keeps 8.
_MOST_ERROR_IN_4_BITS = 0.2
_FEWEST_WEIGHTS_NOTED = 1 << 12


@dataclass(frozen=True)
class Outcome:
    layer_errors: dict[str, float]
    float_layers: dict[str, list[FloatLayer]]  # By method.


@dataclass(frozen=True)
class Compression:
    model: nn.Module
    bits: int
    rounds_activations: bool
    kinds: Collection[Kind]
    state: set[str]
    is_kept: Kept
    calls: Iterable[tuple[str, Inputs]]
    is_calibrated: bool  # Otherwise the calls are only the examples, which are too few to learn from.

    def run(self, programs: Mapping[str, ExportedProgram]) -> Outcome:
        """Edits the programs."""
        outcome = Outcome({}, {})
        layers = {
            name: self._choose(program, outcome.float_layers.setdefault(name, [])) for name, program in programs.items()
        }
        seen = observe(self.model, programs, layers, self.calls, self.is_calibrated and self.bits == 4)
        sharing = defaultdict(list)
        for layer in (layer for own in layers.values() for layer in own):
            sharing[layer.key].append(layer)
        coded = {}
        for key, alike in sharing.items():
            coded[key], outcome.layer_errors[alike[0].name] = self._round(alike, seen.pop(key, None))
        for name, program in programs.items():
            writer = Writer(program)
            # From the end, since writing a layer replaces the node that the next one reads.
            for layer in reversed(layers[name]):
                writer.write(layer, coded[layer.key], self._rounding_for(layer))
            tidy(program)
            _note_the_rest(program, outcome.float_layers[name])
        return outcome

    def _choose(self, program: ExportedProgram, left: list[FloatLayer]) -> list[Layer]:
        has_parameters = next(self.model.parameters(), None) is not None
        chosen = []
        for layer in layers_of(program, Constants(program, self.state)):
            if layer.kind not in self.kinds:
                continue
            if any(self.is_kept(stored(program, spec.target)) for spec in layer.origins):
                reason = KEPT
            elif has_parameters and all(spec.kind != InputKind.PARAMETER for spec in layer.origins):
                reason = "its weights are no parameters, so they count as a fixed table, such as a filter bank"
            elif not layer.weight.float().isfinite().all():
                reason = "its weights are not all finite"
            else:
                chosen.append(layer)
                continue
            if layer.origins and FloatLayer(layer.name, reason) not in left:
                left.append(FloatLayer(layer.name, reason))
        return chosen

    def _rounding_for(self, layer: Layer) -> Rounding | None:
        if not self.rounds_activations:
            return None
        if layer.kind is Kind.PRODUCT:
            return BY_BLOCKS if self.bits == 4 else by_spans(1)
        # A depthwise layer has too little arithmetic to pay for the rounding.
        is_dense = layer.kind is Kind.CONVOLUTION and (layer.weight.shape[1] > 1 or layer.node.args[8] == 1)
        return by_spans(layer.weight.dim() - 1) if is_dense else None

    def _round(self, alike: Sequence[Layer], seen: Seen | None) -> tuple[Coded, float]:
        """The codes of some layers' common weights, and the error that they cause."""
        layer = min(alike, key=lambda each: each.kind.value)  # One that was observed, if any was.
        matrix = layer.weight.float().flatten(1)
        # A table that is also the head of a language model decides between tokens that are nearly alike.
        is_tied = {Kind.EMBEDDING, Kind.PRODUCT} <= {each.kind for each in alike}
        if self.bits == 4 and layer.weight.dim() == 2 and not is_tied:
            coded = to_4_bits(matrix, seen.moments if seen else None)
            if (error := self._error_of(layer, coded, seen)) <= _MOST_ERROR_IN_4_BITS:
                return coded, error
        coded = to_8_bits(matrix, BLOCK if layer.weight.dim() == 2 else 4)
        return coded, self._error_of(layer, coded, seen)

    def _error_of(self, layer: Layer, coded: Coded, seen: Seen | None) -> float:
        exact = layer.weight.float()
        near = coded.decoded(exact[0].numel()).reshape(exact.shape)
        if seen is None:
            return float((near - exact).norm() / exact.norm().clamp(min=1e-30))

        def apply(x: Tensor, weight: Tensor) -> Tensor:
            return x @ weight.T if weight.dim() == 2 else torch.convolution(x, weight, None, *layer.node.args[3:])

        rounding = self._rounding_for(layer)
        rounded = rounding[0](seen.sample, *rounding[1:]) if rounding else seen.sample
        return relative_error(apply(rounded, near), apply(seen.sample, exact))


def _note_the_rest(program: ExportedProgram, left: list[FloatLayer]) -> None:
    """So that no large parameter stays in float in silence."""
    for target in program.graph_signature.parameters:
        name, weights = own_name(target).removesuffix(".weight"), stored(program, target)
        is_large = weights.squeeze().dim() >= 2 and weights.numel() >= _FEWEST_WEIGHTS_NOTED
        if is_large and weights.is_floating_point() and all(each.layer != name for each in left):
            left.append(FloatLayer(name, "it is read by something else than a layer that can be quantized"))
