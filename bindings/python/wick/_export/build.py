"""The steps from a model to a file's bytes: trace, quantize, decompose, lower, verify."""

from __future__ import annotations

import copy
import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import torch
from torch import nn
from torch.export import ExportedProgram
from torch.utils._pytree import tree_leaves

from .._errors import ExportError
from .._program import Program, load
from . import delegated, ends
from .assumptions import Assumptions, BrokenAssumption
from .blame import explained
from .bounds import Bounds
from .branches import drop_needless_checks
from .decompose import decompose
from .executorch_check import check_in_executorch
from .graphs import calls_in, written_buffers
from .interface import recording_names
from .lower import editable_copy, lower
from .microcontroller import KEPT_WHOLE, drop_copies_of_views, prepare_for_firmware
from .model import Inputs, Method, borrowed, copy_of
from .quantize import Call, Kept
from .recipe import Converted, FloatLayer, Recipe
from .scouting import missed_sides, work_of
from .sides import Choice, Side, probes_of, side_at
from .sizes import Example
from .trace import TracedMethod, mark_as_written, trace
from .verify import Subject, Verifier, check_quantized_errors
from .weights import affine
from .weights.caches import narrow_caches
from .weights.compress import Compression
from .weights.layers import Kind

_MOST_SIDES = 8
# A side with this many more calls than the first comes of a long loop. A graph for each count would take many minutes.
_MOST_ADDED_CALLS = 600


@dataclass(frozen=True)
class Built:
    contents: bytes
    loaded: Program
    errors: Mapping[str, tuple[float, ...]]
    float_layers: tuple[FloatLayer, ...]
    layer_errors: Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class Build:
    model: nn.Module
    examples: Mapping[str, Example]
    integers: Mapping[str, int]  # The 0-d integer tensors that never change.
    target: str
    scheme: str | None
    recipe: Recipe
    calibration: Sequence[Call]  # Empty if none was given.
    kept: Kept
    cache: torch.dtype | None
    max_error: float
    bounds: Bounds
    metadata: dict[str, Any]
    narrow_int64: bool
    verifies: bool
    tolerance: float | None
    begin: Callable[[str], None]  # Is told of each step.
    quantized_io: torch.dtype | None = None
    float_layers: dict[str, list[FloatLayer]] = field(default_factory=dict)  # By method. Quantizing fills it.
    layer_errors: dict[str, float] = field(default_factory=dict)  # And this.

    def run(self) -> Built:
        sides = {name: [Side(example)] for name, example in self.examples.items()}
        built = self._build(sides)
        while self.verifies and self._may_branch(sides) and (added := self._add_missed(sides)):
            try:
                built = self._build(sides)
            except ExportError as error:
                warnings.warn(
                    f"the file has one side of this branch, which agreed with PyTorch at the sizes tried"
                    f"{added[0].broken[-1].place}\nThe other cannot be exported: {error}",
                    stacklevel=3,
                )
                break
        return built

    def _may_branch(self, sides: Mapping[str, list[Side]]) -> bool:
        has_state = any(each.graph and written_buffers(each.graph) for group in sides.values() for each in group)
        return self.scheme is None and not has_state

    def _add_missed(self, sides: Mapping[str, list[Side]]) -> list[Side]:
        added = []
        for name, own in sides.items():
            missed = missed_sides(own, functools.partial(self._trace, name))[: _MOST_SIDES - len(own)]
            own += missed
            added += missed
        return added

    def _build(self, sides: Mapping[str, list[Side]]) -> Built:
        """If a graph fails at another size than the example's, the model is traced there too. If that does not help,
        the first refusal stands."""
        first: ExportError | None = None
        while True:
            try:
                return self._attempt(sides)
            except BrokenAssumption as broken:
                first = first or broken.error
                if not self._try_elsewhere(sides, broken):
                    raise first from None
            except ExportError as error:
                if first is None:
                    raise
                raise first from error

    def _try_elsewhere(self, sides: Mapping[str, list[Side]], broken: BrokenAssumption) -> bool:
        owners = ((own, side) for own in sides.values() for side in own if broken.assumption in side.assumptions)
        own, side = next(owners, (None, None))
        if own is None or side is None or broken.assumption is None:
            return False
        point = side.assumptions.way_around(broken.assumption, functools.partial(_falls_to, side, own))
        if point is None:
            return False
        if self._may_branch(sides) and not (broken.fixes_size and side.example.moved):
            own.append(Side(replace(side.example, moved=point), (*side.broken, broken.assumption)))
            return len(own) <= _MOST_SIDES
        # The example may be the special case, such as a length that needs no padding.
        is_first_move = not side.example.moved
        side.example, side.graph = replace(side.example, moved=point), None
        return is_first_move

    def _attempt(self, sides: Mapping[str, list[Side]]) -> Built:
        simulations: dict[str, Callable[..., Any]] = {}
        if self.recipe.convert or self.recipe.partitioner:
            simulations |= self._quantize({name: own[0] for name, own in sides.items()})
        for name, own in sides.items():
            for side in own:
                if side.graph is None:
                    program = self._trace(name, side)
                    if side.work.total() > own[0].work.total() + _MOST_ADDED_CALLS:
                        raise ExportError(f"at some sizes, {name} has too many more steps to get a graph for each")
                    side.graph = self._decompose(name, side, program, is_delegated=False)
                side.assumptions.check_bounds(side.graph, functools.partial(_falls_to, side, own))
        self.bounds.check_all_used()
        graphs = {name: own[0].graph for name, own in sides.items()}
        contents = self._lower(sides, simulations)

        self.begin("verifying")
        loaded = load(contents, reference=self.target == "microcontroller")
        verifier = None
        if self.verifies:
            subjects = {
                name: Subject(self._eager(name), simulations.get(name), graphs[name], example, probes_of(sides[name]))
                for name, example in self.examples.items()
            }
            came_quantized = self.scheme is None and any(map(affine.is_quantized, graphs.values()))
            verifier = Verifier(self.model, subjects, self.tolerance, came_quantized)
        errors = verifier.run(self._with_floats(loaded)) if verifier else {}
        layer_errors = dict(sorted(self.layer_errors.items(), key=lambda item: -item[1]))
        if verifier and (self.scheme or self.cache):
            check_quantized_errors(verifier.largest_error, self.max_error, layer_errors)
        if verifier and self.target != "microcontroller":
            verifier.check_optimizer(self._with_floats(loaded), self._with_floats(load(contents, reference=True)))
        if self.target == "executorch":
            check_in_executorch(contents, graphs, verifier.run if verifier else None)
        float_layers = (
            replace(each, layer=f"{name}: {each.layer}") if len(self.examples) > 1 else each
            for name, own in self.float_layers.items()
            for each in own
        )
        return Built(contents, loaded, errors, tuple(float_layers), layer_errors)

    def _with_floats(self, program: Program) -> Program:
        return cast(Program, ends.WithFloats(program)) if self.quantized_io else program

    def _lower(self, sides: Mapping[str, list[Side]], simulations: dict[str, Callable[..., Any]]) -> bytes:
        """It adds the simulations of the methods that it finds quantized, or quantizes itself."""
        quantized = set(simulations)
        graphs: dict[str, ExportedProgram] = {}
        parameters: dict[str, Any] = {}
        joined = {}
        for name, own in sides.items():
            named = {name: own[0].graph}
            if len(own) > 1:
                named = {f"{name}, side {number}": side.graph for number, side in enumerate(own)}
                joined[name] = list(named)[::-1]
                named[name] = decompose(name, trace(name, Choice(own), self.examples[name]), ())
            graphs |= named
            parameters |= dict.fromkeys(named, self.examples[name].parameters)
        for_firmware, metadata = self.target == "microcontroller", dict(self.metadata)
        state = set().union(*map(written_buffers, graphs.values()))
        if not self.recipe.partitioner:
            self._narrow(graphs, state, simulations)
        self.begin("lowering")
        state = set().union(*map(written_buffers, graphs.values()))
        for name in graphs if for_firmware or self.recipe.convert else ():
            graph = graphs[name] = editable_copy(graphs[name])
            with explained(f"{name} cannot be prepared for its target", "The fault is Wick's, so please report it."):
                drop_copies_of_views(graph, torch.int8)
                if self.quantized_io and name in quantized:
                    metadata[ends.KEY.format(name)] = ends.take_and_give_codes(graph, self.quantized_io)
                if for_firmware:
                    prepare_for_firmware(graph, state)
        with recording_names(graphs, parameters):
            return lower(graphs, self.recipe, quantized, self.narrow_int64, metadata, joined, for_firmware)

    def _narrow(
        self, graphs: dict[str, ExportedProgram], state: set[str], simulations: dict[str, Callable[..., Any]]
    ) -> None:
        """Replaces the graphs by ones whose weights and caches have fewer bits."""
        for name in [name for name in graphs if name not in simulations and affine.is_quantized(graphs[name])]:
            graphs[name] = affine.adopt(name, editable_copy(graphs[name]), state)
            method = name.partition(", side")[0]
            simulations.setdefault(method, self._eager(method))
        if self.recipe.weight_bits:
            self.begin("quantizing")
            names = {name for name, _ in self.calibration} if self.recipe.convert else graphs.keys()
            edited = {name: editable_copy(graph) for name, graph in graphs.items() if name in names}
            self._compress(edited, state)
            graphs |= edited
            if self.verifies and not self.recipe.convert:
                simulations |= {name: graph.module(check_guards=False) for name, graph in edited.items()}
        if self.cache:
            graphs |= {name: editable_copy(graph) for name, graph in graphs.items()}
            narrow_caches(graphs.values(), state, self.cache)
            simulations |= {name: self._eager(name) for name in self.examples if name not in simulations}

    def _compress(self, graphs: Mapping[str, ExportedProgram], state: set[str]) -> None:
        examples = [(name, example.inputs) for name, example in self.examples.items()]
        compression = Compression(
            model=self.model,
            bits=cast(int, self.recipe.weight_bits),
            rounds_activations=self.recipe.rounds_activations,
            # Firmware would decode any other weights into its RAM.
            kinds={Kind.EMBEDDING} if self.target == "microcontroller" else set(Kind),
            state=state,
            is_kept=self.kept,
            calls=[] if self.recipe.convert else self.calibration or examples,  # PyTorch cannot run wick_int8.
            is_calibrated=bool(self.calibration),
        )
        with explained("the model cannot be quantized", "Export it in float."):
            outcome = compression.run(graphs)
        self.layer_errors.update(outcome.layer_errors)
        if not self.recipe.convert:
            self.float_layers.update(outcome.float_layers)
        calls = (node for graph in graphs.values() for node in calls_in(graph))
        if not any(node.target.namespace in ("wick_quantized", "wick_int8") for node in calls):
            reasons = "".join(f"\n  {layer}" for own in self.float_layers.values() for layer in own[:10])
            raise ExportError(f"the model has no layer that can be quantized in this way{reasons}")

    def _eager(self, name: str) -> Method:
        return Method(self.model, name, self.examples[name].parameters)

    def _trace(self, name: str, side: Side) -> ExportedProgram:
        self.begin(f"tracing {name}")
        side.assumptions = Assumptions(side.example)
        with borrowed(self.model), side.assumptions.recording():
            method = TracedMethod(self.model, name, side.example.parameters, self.integers, self.target == "executorch")
            program = trace(name, method, side.example)
        side.assumptions.learn_symbols(program)
        side.work = work_of(program)
        return program

    def _quantize(self, sides: Mapping[str, Side]) -> dict[str, nn.Module]:
        """Gives each side its graph. Returns, for those that are quantized, a module that simulates it in PyTorch."""
        with borrowed(self.model):
            if self.scheme == "int4":
                delegated.quantize_to_int4(self.model, self.kept)
            programs = {name: self._trace(name, side) for name, side in sides.items()}
        for name, side in sides.items():
            side.assumptions.check_bounds(programs[name], side.takes)
        self.begin("quantizing")
        if len(programs) > 1 and not self.recipe.convert:
            written = {name: written_buffers(program.run_decompositions({})) for name, program in programs.items()}
            for name, program in programs.items():
                mark_as_written(program, set().union(*written.values()) - written[name])
        if self.scheme == "int4":
            simulations = {name: program.module(check_guards=False) for name, program in programs.items()}
        else:
            converted = self._convert(programs)
            simulations = {name: each.simulation for name, each in converted.items()}
            for name, each in converted.items():
                self.float_layers[name] = list(each.float_layers)
                self.layer_errors.update(each.layer_errors)
                with sides[name].assumptions.recording():
                    programs[name] = trace(name, each.module, sides[name].example)
                sides[name].assumptions.learn_symbols(programs[name])
        for name, side in sides.items():
            side.graph = self._decompose(name, side, programs[name], is_delegated=name in simulations)
        return simulations

    def _convert(self, programs: Mapping[str, ExportedProgram]) -> dict[str, Converted]:
        if self.recipe.convert:
            return self.recipe.convert(self.model, programs, self.calibration, self.quantized_io is not None)
        calls = self.calibration or [(name, example.inputs) for name, example in self.examples.items()]
        modules = delegated.quantize_graphs(self.model, programs, self.recipe, calls)
        return {name: Converted(each, _copy_of_graph(each), ()) for name, each in modules.items()}

    def _decompose(self, name: str, side: Side, program: ExportedProgram, is_delegated: bool) -> ExportedProgram:
        """And deals with the branches and the sizes that depend on values."""

        def eager(inputs: Inputs) -> list[Any]:
            with borrowed(self.model):
                return tree_leaves(copy_of(self._eager(name)(*copy_of(inputs))))

        self.begin(f"decomposing {name}")
        delegate = self.recipe.partitioner if is_delegated else None
        with side.assumptions.recording():
            whole = KEPT_WHOLE if self.target == "microcontroller" else ()
            graph = decompose(name, program, delegate.ops_to_not_decompose(program)[0] if delegate else whole)
        with explained(f"the sizes of {name} cannot be bounded", "State them with bounds=, or with torch._check."):
            drop_needless_checks(graph, eager, side.example.traced_inputs())
            self.bounds.apply(graph, side.example)
        return graph


def _falls_to(side: Side, sides: list[Side], point: Any) -> bool:
    return side_at(sides, point) is side


def _copy_of_graph(module: torch.fx.GraphModule) -> torch.fx.GraphModule:
    return torch.fx.GraphModule(module, copy.deepcopy(module.graph))
