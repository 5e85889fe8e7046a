"""wick.export: reads its arguments, has the file built, and writes it."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import torch
from torch import nn
from torch.export import ExportedProgram
from torch.utils._pytree import keystr, tree_leaves_with_path

from .._errors import Error
from .._files import replacing
from .._program import Program, arena_size
from . import quantize as quantization
from .blame import explained
from .bounds import Bounds
from .branches import ordinary_sizes
from .build import Build
from .idioms import without_fast_attention
from .interface import Parameters, read_calls, read_metadata, read_shapes, shapes_by_name
from .model import Inputs, Method, borrowed, copy_of, is_storable, unwritten_integers
from .progress import progress
from .recipe import FloatLayer
from .shortcuts import shortcuts
from .sizes import Example, read_example
from .sources import shapes_of, unscripted
from .views import sizes_as_asked

_MOST_LAYERS_SHOWN = 20
_WORST_LAYERS_SHOWN = 5


@dataclass(frozen=True)
class ExportReport:
    """What `export` wrote."""

    path: Path
    size: int
    """In bytes."""
    errors: Mapping[str, tuple[float, ...]]
    """By method, each output's distance from the float model in eager PyTorch: the norm of the difference over the
    norm of PyTorch's result or, for integers, the share of elements that differ. Empty if it was not verified."""
    float_layers: tuple[FloatLayer, ...] = ()
    """Of a quantized model: each `layer` that computes in floats, with the `reason`."""
    arena: int | None = None
    """For a microcontroller: the bytes of RAM that the file runs in, besides the stack. Its flash is `size`."""
    layer_errors: Mapping[str, float] = field(default_factory=dict)
    """Of a quantized model: the relative error that each layer adds to its own result, the largest first."""

    def __str__(self) -> str:
        errors = (f"{name} {', '.join(f'{error:.2g}' for error in each)}" for name, each in self.errors.items())
        verdict = f"relative error against PyTorch: {'; '.join(errors)}" if self.errors else "not verified"
        memory = "" if self.arena is None else f" of flash and an arena of {self.arena:,}"
        layers = [f"\n  in float: {layer}" for layer in self.float_layers[:_MOST_LAYERS_SHOWN]]
        if len(self.float_layers) > _MOST_LAYERS_SHOWN:
            layers.append(f"\n  and {len(self.float_layers) - _MOST_LAYERS_SHOWN} more in float_layers")
        if worst := list(self.layer_errors.items())[:_WORST_LAYERS_SHOWN]:
            layers.insert(0, f"\n  most error from: {', '.join(f'{name} {error:.2g}' for name, error in worst)}")
        return f"{self.path}: {self.size:,} bytes{memory}, {verdict}{''.join(layers)}"


def export(
    model: nn.Module | ExportedProgram,
    example_inputs: Inputs | Mapping[str, Inputs],
    path: str | os.PathLike[str],
    *,
    kwargs: Mapping[str, Any] | None = None,
    dynamic_shapes: Any = None,
    bounds: int | Mapping[str, int] | None = None,
    metadata: Mapping[str, Any] | None = None,
    narrow_int64: bool = False,
    quantize: Literal["int8", "dynamic-int8", "int4", "weight-int8", "weight-int4"] | None = None,
    calibration: Iterable[Any] | Mapping[str, Iterable[Inputs]] | None = None,
    keep_float: Iterable[str | nn.Module] = (),
    cache: Literal["float16", "int8"] | None = None,
    max_error: float = 0.5,
    quantized_io: Literal["int8", "uint8"] | None = None,
    target: Literal["host", "microcontroller", "executorch"] = "host",
    verify: bool = True,
    tolerance: float | None = None,
) -> ExportReport:
    """Writes `model`, in inference mode, as a standard .pte file. The model is left as it was.

    Args:
        model: A module, which may be or hold TorchScript, or an ExportedProgram, which keeps its dynamic shapes.
        example_inputs: The arguments of `forward`. Or such tuples by name, to export several of the model's methods,
            which then share its buffers.
        kwargs: The keyword arguments of `forward`. With several methods, such dicts by name.
        dynamic_shapes: As for torch.export.export. With several methods, one such declaration by name.
        bounds: The most that a size may be which depends on values, as a sum of durations does. One for all whose bound
            cannot be inferred, or a dict by the "file.py:line" that a warning names.
        metadata: Numbers, strings and tensors, or lists and dicts of them, to store by name. `Program.metadata` gives
            them back, and executor_runner refuses recordings that do not have the "sample_rate".
        narrow_int64: Compute in int32 what the model computes in int64. The methods' signatures do not change.
        quantize: "int8" quantizes weights and activations, and needs `calibration`. "dynamic-int8" and "int4" quantize
            weights, and leave each call to scale the activations. "weight-int8" and "weight-int4" keep those in float.
        calibration: Typical inputs, as a list of tuples. With several methods, such lists by name, or one list of
            (name, inputs) to run in order. With "int8", a method that is not named stays in float. Weights of 4 bits
            need none, but are rounded much better with it.
        keep_float: The modules or weights that are not to be quantized, or their names.
        cache: Store the buffers that attention reads, as keys and values, in this dtype.
        max_error: The relative error against the float model above which a quantized one is refused.
        quantized_io: With quantize="int8", inputs and outputs that are quantized anyway become codes of this dtype. The
            metadata "METHOD.quantization" has a pair of scale and zero point for each input and then each output.
        target: "microcontroller" makes a file that needs neither XNNPACK nor the optimizer, and verifies it so.
            "executorch" makes one that ExecuTorch's own runtime runs, and verifies it there too.
        verify: Run the file in Wick and compare it with eager PyTorch, at several sizes if a dimension is dynamic.
        tolerance: The relative error that verification allows, in place of the default for each dtype.

    Raises:
        ExportError: With the line of the model that is at fault. Any earlier file at `path` is still in place.
    """
    if not isinstance(model, nn.Module | ExportedProgram):
        raise TypeError(f"the model must be a torch.nn.Module or an ExportedProgram, not {type(model).__name__}")
    if quantize == "int8" and calibration is None:
        raise ValueError("quantize='int8' needs calibration=, a list of typical inputs")
    if calibration is not None and quantize != "int8" and (not str(quantize).endswith("int4") or target != "host"):
        raise ValueError("calibration= is only for quantize='int8' and, on a host, for weights of 4 bits")
    if cache and target == "executorch":
        raise ValueError("cache= is for Wick's own kernels, not for target='executorch'")
    cache_dtype = quantization.read_cache(cache)
    kept = quantization.Kept.of(
        model.module() if isinstance(model, ExportedProgram) and keep_float else model, keep_float
    )
    if kept.addresses and quantize is None:
        raise ValueError("keep_float= has no meaning without quantize=")
    recipe = quantization.recipe_for(quantize, target, kept)
    if quantized_io not in (None, "int8", "uint8") or (quantized_io and not recipe.convert):
        raise ValueError(
            "quantized_io must be None or, with quantize='int8' on Wick's own operators, 'int8' or 'uint8'"
        )
    path = Path(path)
    with replacing(path) as draft, _exporting(), progress(path.name) as begin:
        calls = read_calls(example_inputs, kwargs)
        shapes = read_shapes(example_inputs, dynamic_shapes)
        if isinstance(model, ExportedProgram):
            shapes = shapes if dynamic_shapes is not None else {name: shapes_of(model, *calls[name]) for name in calls}
            model = model.module(check_guards=False)
        quantization.refuse_eager_mode(model)
        module = unscripted(model, calls)
        with borrowed(module), unwritten_integers(module) as integers:
            examples = {name: _read_example(module, name, *call, shapes.get(name)) for name, call in calls.items()}
        built = Build(
            model=module,
            examples=examples,
            integers=integers,
            target=target,
            scheme=quantize,
            recipe=recipe,
            calibration=[] if calibration is None else quantization.read_calibration(calibration, list(examples)),
            kept=kept,
            cache=cache_dtype,
            max_error=max_error,
            bounds=Bounds(bounds),
            metadata=read_metadata(metadata, examples),
            narrow_int64=narrow_int64,
            verifies=verify,
            tolerance=tolerance,
            begin=begin,
            quantized_io=getattr(torch, quantized_io) if quantized_io else None,
        ).run()
        _warn_of_fallbacks(built.loaded)
        draft.write_bytes(built.contents)
    arena = _arena_of(built.contents) if target == "microcontroller" else None
    return ExportReport(path, len(built.contents), built.errors, built.float_layers, arena, built.layer_errors)


def _arena_of(contents: bytes) -> int | None:
    with contextlib.suppress(Error):  # Unverified, a method may need an operator that only the user's build has.
        return arena_size(contents)
    return None


@contextlib.contextmanager
def _exporting() -> Iterator[None]:
    with (
        torch.no_grad(),
        _without_stock_warnings(),
        shortcuts(),
        without_fast_attention(),
        ordinary_sizes(),
        sizes_as_asked(),
    ):
        yield


def _read_example(model: nn.Module, name: str, inputs: Inputs, keywords: Mapping[str, Any], shapes: Any) -> Example:
    call = getattr(model, name, None), inputs, keywords
    parameters, arguments = Parameters.of(*call), (*inputs, *keywords.values())
    method = Method(model, name, parameters)
    with explained(f"{name} fails on the example inputs in PyTorch", "Give inputs that the model accepts."):
        _warn_of_objects(name, method.unfiltered(copy_of(arguments)))
    with explained(f"dynamic_shapes does not fit {name}", "It takes the same forms as in torch.export.export."):
        return replace(read_example(method, arguments, shapes_by_name(*call, shapes)), parameters=parameters)


def _warn_of_objects(name: str, result: Any) -> None:
    for path, leaf in tree_leaves_with_path(result):
        if not is_storable(leaf):
            warnings.warn(
                f"the file leaves out the result{keystr(path)} of {name}, a {type(leaf).__name__}. To return its "
                "tensors, register the class with torch.utils._pytree",
                stacklevel=4,
            )


def _warn_of_fallbacks(program: Program) -> None:
    for name in program.methods:
        with contextlib.suppress(Error):  # Unverified, a method may need an operator that only the user's build has.
            if reason := program.fallback_reason(name):
                warnings.warn(f"{name} runs as written, and so slowly, because {reason}", stacklevel=3)


@contextlib.contextmanager
def _without_stock_warnings() -> Iterator[None]:
    """They concern faults that are cured here, and the exporter's use of PyTorch."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"(executorch|torchao|torch\.(_|export|fx)|copyreg|contextlib)")
        yield
