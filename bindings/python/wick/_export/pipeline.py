"""The steps of an export: trace, quantize, decompose, lower, verify, write."""

from __future__ import annotations

import contextlib
import copy
import os
import secrets
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from torch import nn
from torch.export import ExportedProgram

from .._errors import Error
from .._program import Program, load
from . import quantize as quantization
from .assumptions import Assumptions
from .blame import explained
from .decompose import decompose
from .graphs import written_buffers
from .lower import lower
from .model import Inputs, Method, borrowed, copy_of
from .recipe import Recipe
from .sizes import Example, read_example
from .trace import TracedMethod, mark_as_written, trace
from .verify import Subject, Verifier


@dataclass(frozen=True)
class ExportReport:
    """What `export` wrote."""

    path: Path
    size: int
    """In bytes."""
    errors: Mapping[str, tuple[float, ...]]
    """By method, each output's distance from the float model in eager PyTorch: the norm of the difference over the
    norm of PyTorch's result or, for integers, the share of elements that differ. Empty if it was not verified."""

    def __str__(self) -> str:
        errors = (f"{name} {', '.join(f'{error:.2g}' for error in each)}" for name, each in self.errors.items())
        verdict = f"relative error against PyTorch: {'; '.join(errors)}" if self.errors else "not verified"
        return f"{self.path}: {self.size:,} bytes, {verdict}"


def export(
    model: nn.Module,
    example_inputs: Inputs | Mapping[str, Inputs],
    path: str | os.PathLike[str],
    *,
    dynamic_shapes: Any = None,
    narrow_int64: bool = False,
    quantize: Literal["int8", "dynamic-int8", "int4"] | None = None,
    calibration: Iterable[Any] | Mapping[str, Iterable[Inputs]] | None = None,
    target: Literal["host", "microcontroller"] = "host",
    verify: bool = True,
    tolerance: float | None = None,
) -> ExportReport:
    """Writes `model`, in inference mode, as a standard .pte file. The model is left as it was.

    Args:
        example_inputs: The arguments of `forward`. Or such tuples by name, to export several of the model's methods,
            which then share its buffers.
        dynamic_shapes: As for torch.export.export. With several methods, one such declaration by name.
        narrow_int64: Compute in int32 what the model computes in int64. The methods' signatures do not change.
        quantize: "int8" quantizes weights and activations, and needs `calibration`. "dynamic-int8" and "int4" quantize
            weights, and leave each call to scale the activations.
        calibration: Typical inputs, as a list of tuples. With several methods, such lists by name, or one list of
            (name, inputs) to run in order. A method that is not named stays in float.
        target: "microcontroller" makes a file that needs neither XNNPACK nor the optimizer, and verifies it so.
        verify: Run the file in Wick and compare it with eager PyTorch, at several sizes if a dimension is dynamic.
        tolerance: The relative error that verification allows, in place of the default for each dtype.

    Raises:
        ExportError: With the line of the model that is at fault. Any earlier file at `path` is still in place.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"the model must be a torch.nn.Module, not {type(model).__name__}")
    if (quantize == "int8") != (calibration is not None):
        raise ValueError("quantize='int8' needs calibration=, a list of typical inputs, and nothing else takes it")
    recipe = quantization.recipe_for(quantize, target)
    path = Path(path)
    with _replacing(path) as draft, torch.no_grad(), _without_stock_warnings():
        examples = _read_examples(model, example_inputs, dynamic_shapes)
        assumptions = {name: Assumptions(example) for name, example in examples.items()}
        calls = [(name, example.inputs) for name, example in examples.items()]
        if calibration is not None:
            calls = quantization.read_calibration(calibration, list(examples))

        traced, simulations = _trace_and_quantize(model, examples, assumptions, quantize, recipe, calls)
        graphs = {}
        for name, program in traced.items():
            keep = (
                recipe.partitioner.ops_to_not_decompose(program)[0]
                if recipe.partitioner and name in simulations
                else ()
            )
            with assumptions[name].recording():
                graphs[name] = decompose(name, program, keep)
            assumptions[name].check_bounds(graphs[name])
        contents = lower(graphs, recipe, simulations.keys(), narrow_int64)

        loaded = load(contents, reference=target == "microcontroller")
        errors: Mapping[str, tuple[float, ...]] = {}
        if verify:
            subjects = {
                name: Subject(
                    Method(model, name), simulations.get(name), graphs[name], example, assumptions[name].probes()
                )
                for name, example in examples.items()
            }
            verifier = Verifier(model, subjects, tolerance)
            errors = verifier.run(loaded)
            if target == "host":
                verifier.check_optimizer(loaded, load(contents, reference=True))
        _warn_of_fallbacks(loaded)
        draft.write_bytes(contents)
    return ExportReport(path, len(contents), errors)


def _read_examples(model: nn.Module, inputs: Any, dynamic_shapes: Any) -> dict[str, Example]:
    if not isinstance(inputs, Mapping):
        inputs, dynamic_shapes = {"forward": inputs}, {"forward": dynamic_shapes}
    dynamic_shapes = {} if dynamic_shapes is None else dynamic_shapes
    if not inputs or not isinstance(dynamic_shapes, Mapping) or not set(dynamic_shapes) <= set(inputs):
        raise ValueError("with a dict of example inputs by method, dynamic_shapes must be a dict with the same names")
    examples = {}
    with borrowed(model):
        for name, arguments in inputs.items():
            if not isinstance(arguments, tuple | list):
                raise TypeError(f"the example inputs of {name} must be a tuple, not {type(arguments).__name__}")
            method = Method(model, name)
            with explained(f"{name} fails on the example inputs in PyTorch", "Give inputs that the model accepts."):
                method(*copy_of(tuple(arguments)))
            with explained(f"dynamic_shapes does not fit {name}", "It takes the same forms as in torch.export.export."):
                examples[name] = read_example(method, tuple(arguments), dynamic_shapes.get(name))
    return examples


def _trace_and_quantize(
    model: nn.Module,
    examples: Mapping[str, Example],
    assumptions: Mapping[str, Assumptions],
    scheme: str | None,
    recipe: Recipe,
    calibration: Iterable[quantization.Call],
) -> tuple[dict[str, ExportedProgram], dict[str, nn.Module]]:
    """Each method's graph and, for those that are quantized, a module that simulates it in PyTorch."""

    def trace_checked(name: str, method: nn.Module) -> ExportedProgram:
        with assumptions[name].recording():
            program = trace(name, method, examples[name])
        assumptions[name].check_bounds(program)
        return program

    with borrowed(model):
        if scheme == "int4":
            quantization.quantize_to_int4(model)
        programs = {name: trace_checked(name, TracedMethod(model, name)) for name in examples}
    if scheme is None:
        return programs, {}
    if len(programs) > 1:
        functional = {name: written_buffers(program.run_decompositions({})) for name, program in programs.items()}
        for name, program in programs.items():
            mark_as_written(program, set().union(*functional.values()) - functional[name])
    if scheme == "int4":
        return programs, {name: program.module(check_guards=False) for name, program in programs.items()}
    simulations = quantization.quantize_graphs(model, programs, recipe, calibration)
    rewritten = {name: recipe.rewrite(_copy_of_graph(module)) for name, module in simulations.items()}
    return programs | {name: trace_checked(name, module) for name, module in rewritten.items()}, simulations


def _warn_of_fallbacks(program: Program) -> None:
    for name in program.methods:
        with contextlib.suppress(Error):  # Unverified, a method may need an operator that only the user's build has.
            if reason := program.fallback_reason(name):
                warnings.warn(f"{name} runs as written, and so slowly, because {reason}", stacklevel=3)


def _copy_of_graph(module: torch.fx.GraphModule) -> torch.fx.GraphModule:
    return torch.fx.GraphModule(module, copy.deepcopy(module.graph))


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """A file that takes the place of `path` if all goes well. It is made first, so that a bad path fails at once."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        draft.touch()
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def _without_stock_warnings() -> Iterator[None]:
    """They concern faults that are cured here, and the exporter's use of PyTorch."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"(executorch|torchao|torch\.(_|export|fx)|copyreg|contextlib)")
        yield
