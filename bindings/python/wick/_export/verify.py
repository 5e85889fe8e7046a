"""Runs an exported file in Wick, and compares it with eager PyTorch."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.export import ExportedProgram
from torch.export.graph_signature import OutputKind
from torch.fx import Node
from torch.utils._pytree import keystr, tree_leaves, tree_leaves_with_path

from .._errors import Error
from .._program import Program
from .assumptions import Assumption, BrokenAssumption, Probe
from .blame import explained, place_of, refusal
from .compare import difference_in_form, difference_in_values, is_inexact, relative_error
from .degenerate import Outputs, Trial
from .graphs import calls_in
from .model import Inputs, borrowed, copy_of
from .sizes import Example

# A quantized file may be this many times as far from the float model as PyTorch's simulation of it, plus the slack.
_QUANTIZED_FACTOR, _QUANTIZED_SLACK = 2.0, 0.02
_QUANTIZED_PRECISION = 2.0**-8
# It earns a warning. It is also the slack of a model that came quantized, which is its own simulation: there, codes
# that fall the other way add up, as its rounding did.
_NOTABLE_ERROR = 0.1
_LAYERS_NAMED = 3

_FIRST, _SECOND = "on the example inputs", "on the second call"
_ADVICE = {
    _FIRST: "If this is rounding that the model amplifies, pass a larger tolerance=. With narrow_int64, check for "
    "values beyond int32.",
    _SECOND: "Keep state in buffers (register_buffer): changes to other attributes are not exported.",
}
_ADVICE_ON_SIZES = "Leave this size out (Dim takes min=, max= and multiples), or make the choice with torch.cond."
_ADVICE_ON_OPTIMIZER = (
    "The fault is Wick's, so please report it. Meanwhile, pass verify=False and load the file with reference=True."
)


@dataclass(frozen=True)
class Subject:
    """One method, at each stage."""

    eager: Callable[..., Any]
    simulation: Callable[..., Any] | None  # Its quantized form, in PyTorch.
    graph: ExportedProgram
    example: Example
    probes: Sequence[Probe]


@dataclass(frozen=True)
class _Call:
    method: str
    inputs: Inputs
    occasion: str
    broken: Assumption | None = None


class Verifier:
    def __init__(
        self, model: nn.Module, subjects: Mapping[str, Subject], tolerance: float | None, came_quantized: bool
    ) -> None:
        self._model, self._subjects, self._tolerance = model, subjects, tolerance
        self._quantized = any(subject.simulation is not None for subject in subjects.values())
        self._slack = _NOTABLE_ERROR if came_quantized else _QUANTIZED_SLACK
        self.largest_error = 0.0  # Of any real output.
        nodes = (node for subject in subjects.values() for node in calls_in(subject.graph))
        self._random = any(torch.Tag.nondeterministic_seeded in node.target.tags for node in nodes)

    def run(self, program: Program) -> dict[str, tuple[float, ...]]:
        """Raises on a mismatch. Returns the largest relative error of each output, by method."""
        if self._random:
            warnings.warn("the model draws random numbers, so only dtypes and shapes are verified", stacklevel=2)
        errors: dict[str, tuple[float, ...]] = {}
        resized = set()
        for calls in self._sequences():
            program.reset()
            wanted = self._eagerly(calls)
            simulated = self._simulated(calls[: len(wanted)]) if self._quantized else wanted
            for call, want, simulation in zip(calls, wanted, simulated, strict=False):
                found = self._compare(call, self._in_wick(program, call), want, simulation)
                errors[call.method] = tuple(map(max, errors.get(call.method, found), found))
                if call.inputs is not self._subjects[call.method].example.inputs:
                    resized.add(call.method)
        for name, subject in self._subjects.items():
            if subject.probes and name not in resized:
                warnings.warn(f"{name} is verified at one size only: PyTorch refused the others tried", stacklevel=2)
        return errors

    def check_optimizer(self, optimized: Program, reference: Program) -> None:
        """Raises if the two loads of the file differ on a flat or a zero-padded input."""
        if self._random:
            return
        for name, subject in self._subjects.items():
            trial = Trial(
                optimized=functools.partial(_attempt, optimized, name),
                reference=functools.partial(_attempt, reference, name),
                eager=functools.partial(self._attempt_eagerly, name),
                example=subject.example.inputs,
                precision=max(_precision_of(subject.graph), _QUANTIZED_PRECISION if self._quantized else 0.0),
                tolerance=self._tolerance,
                has_codes=self._quantized,
            )
            for occasion, difference in trial.differences():
                raise refusal(f"the optimizer changes {name} {occasion}: {difference}", "", _ADVICE_ON_OPTIMIZER)

    def _attempt_eagerly(self, method: str, inputs: Inputs) -> Outputs | Exception:
        try:
            with borrowed(self._model):
                return list(self._outputs(self._subjects[method].eager, _Call(method, inputs, "")).values())
        except Exception as error:
            return error

    def _sequences(self) -> Iterator[list[_Call]]:
        """Each runs from the first state. The examples run twice, which shows whether state carries over."""
        yield [
            _Call(name, subject.example.inputs, occasion)
            for occasion in (_FIRST, _SECOND)
            for name, subject in self._subjects.items()
        ]
        for name, subject in self._subjects.items():
            for probe in subject.probes:
                inputs = subject.example.at(probe.point)
                shapes = ", ".join(str(list(t.shape)) for t in tree_leaves(inputs) if isinstance(t, torch.Tensor))
                yield [_Call(name, inputs, f"on inputs of shape {shapes}", probe.broken)]

    def _eagerly(self, calls: Sequence[_Call]) -> list[dict[str, Any]]:
        """Stops at the first call that PyTorch refuses: not every size is valid, and a cache may fill up."""
        results = []
        with borrowed(self._model):
            for call in calls:
                try:
                    results.append(self._outputs(self._subjects[call.method].eager, call))
                except Exception:
                    if call.occasion == _FIRST:
                        raise
                    break
        return results

    def _simulated(self, calls: Sequence[_Call]) -> list[dict[str, Any]]:
        subjects = [self._subjects[call.method] for call in calls]
        with borrowed(self._model), explained("the quantized model fails in PyTorch", "Export it in float."):
            return [
                self._outputs(s.eager if s.simulation is None else s.simulation, call)
                for s, call in zip(subjects, calls, strict=True)
            ]

    def _outputs(self, function: Callable[..., Any], call: _Call) -> dict[str, Any]:
        """By name. Written inputs come first, as in the file."""
        inputs, signature = copy_of(call.inputs), self._subjects[call.method].graph.graph_signature
        outputs = function(*inputs)
        by_name = dict(zip(signature.user_inputs, tree_leaves(inputs), strict=True))
        result = {f"the written input {name}": by_name[name] for name in signature.user_inputs_to_mutate.values()}
        for index, (path, leaf) in enumerate(tree_leaves_with_path(outputs)):
            is_named = keystr(path) not in ("", f"[{index}]")
            result[f"output {index}" + (f" ({keystr(path)})" if is_named else "")] = leaf
        return copy_of(result)  # An output may be a buffer, which the next call writes to.

    def _in_wick(self, program: Program, call: _Call) -> tuple[Any, ...]:
        try:
            return program._run(call.method, tree_leaves(call.inputs), as_tensors=True)
        except Error as error:
            message = str(error).replace("_copy.", ".")  # Lowering has turned views into copies.
            nodes = calls_in(self._subjects[call.method].graph)
            named = next((node for node in nodes if f"{node.target._schema.name}." in message), None)
            problem = f"Wick refuses {call.method} {call.occasion}: {error}"
            advice = "Express this with the operators in docs/operators.md. If it is your own, pass verify=False."
            raise _failure(call, problem, named, advice) from None

    def _compare(
        self, call: _Call, got: tuple[Any, ...], want: dict[str, Any], simulated: dict[str, Any]
    ) -> tuple[float, ...]:
        graph = self._subjects[call.method].graph
        results = zip(graph.graph.output_node().args[0], graph.graph_signature.output_specs, strict=True)
        nodes = [node for node, spec in results if spec.kind != OutputKind.BUFFER_MUTATION]
        for name, value, node in zip(want, got, nodes, strict=True):
            if difference := self._difference(value, want[name], simulated[name]):
                problem = f"{name} of {call.method} is wrong {call.occasion}: {difference}"
                raise _failure(call, problem, node, _ADVICE.get(call.occasion, _ADVICE_ON_SIZES))
        return tuple(map(relative_error, got, want.values()))

    def _difference(self, got: Any, want: Any, simulated: Any) -> str | None:
        if (difference := difference_in_form(got, want)) or self._random:
            return difference
        if not self._quantized:
            return difference_in_values(got, want, self._tolerance)
        error, expected = relative_error(got, want), relative_error(simulated, want)
        slack = self._slack if self._tolerance is None else self._tolerance
        self.largest_error = max(self.largest_error, error if is_inexact(want) else 0.0)
        if is_inexact(want) and error > _QUANTIZED_FACTOR * expected + slack:
            return f"its relative error is {error:.3g}, where quantization accounts for {expected:.3g}"
        return None


def check_quantized_errors(error: float, limit: float, by_layer: Mapping[str, float]) -> None:
    """`by_layer` has the worst first."""
    worst = ", ".join(f"{name} ({own:.2g})" for name, own in list(by_layer.items())[:_LAYERS_NAMED])
    problem = f"the quantized model has a relative error of {error:.2g} against the float one"
    advice = f"These layers add the most, and keep_float= leaves them out: {worst}." if worst else "Quantize less."
    if error > limit:
        raise refusal(problem, "", f"{advice} To have the file anyway, raise max_error= from {limit:g}.")
    if error > _NOTABLE_ERROR:
        warnings.warn(f"{problem}\n{advice}", stacklevel=2)


def _attempt(program: Program, method: str, inputs: Inputs) -> Outputs | Exception:
    try:
        program.reset()
        return program._run(method, tree_leaves(inputs), as_tensors=True)
    except Error as error:
        return error


def _precision_of(graph: ExportedProgram) -> float:
    values = tree_leaves([node.meta.get("val") for node in calls_in(graph)])
    return max((torch.finfo(value.dtype).eps for value in values if is_inexact(value)), default=0.0)


def _failure(call: _Call, problem: str, node: Any, advice: str) -> Exception:
    if call.broken is None:
        return refusal(problem, place_of(node) if isinstance(node, Node) else "", advice)
    assumption = f"The graph was traced assuming {call.broken.condition}, which is false at this size"
    return BrokenAssumption(refusal(f"{problem}\n{assumption}", call.broken.place, _ADVICE_ON_SIZES), call.broken)
