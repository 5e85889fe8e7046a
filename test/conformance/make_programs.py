#!/usr/bin/env python3
"""Makes the cases that test a program's structure: methods, memory plans, state, control flow, dynamic shapes,
and the quantized and LLM operators. Nothing here is delegated.

Each row of CASES names the operators it is there for, and fails if the exporter did not write them.
Another --seed draws other weights and inputs.
"""

from __future__ import annotations

import argparse
import copy
import math
import re
import sys
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import executorch.extension.llm.custom_ops.custom_ops
import executorch.extension.pybindings.portable_lib
import executorch.kernels.quantized  # noqa: F401
import torch
import torch.nn.functional as F
from case_writer import Assembly, Call, export_quietly_and_quickly, lower, write_case
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from executorch.exir import ExecutorchBackendConfig as Config
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from torch import Tensor, cond, nn, randn, tensor, zeros
from torch._higher_order_ops.map import map as map_rows
from torch._higher_order_ops.scan import scan
from torch.export import Dim, ExportedProgram
from torch.utils._pytree import tree_leaves, tree_map_only
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

Inputs = tuple[Any, ...]
Q = torch.ops.quantized_decomposed
LLM = torch.ops.llama


class Net(Assembly):
    """A module made of a function and its parts. The function takes the module first if there are parts."""

    def forward(self, *inputs: Any) -> Any:
        return self.function(self, *inputs) if self.names else self.function(*inputs)


@dataclass
class Case:
    """`model` is one method or a dict of them; with a dict, each call starts with its method's name."""

    about: str
    model: Any
    calls: Sequence[Inputs]  # A method's first call is the one that is traced.
    uses: str = ""  # What the file must contain, separated by spaces.
    dynamic: Sequence[Any] | None = None  # Per input, as torch.export takes it.
    config: Config | None = None
    options: dict[str, Any] = field(default_factory=dict)  # For case_writer.lower.
    refused: Sequence[Inputs] = ()  # Calls that come last and must be refused.
    convert: Callable[[Case, nn.Module], nn.Module] | None = None  # Quantizes; the result is also the reference.
    steps: float = 0  # The tolerance, in quantization steps of the output.
    reference: nn.Module | None = None  # For operators whose eager form is ExecuTorch's own kernel.

    def methods(self) -> dict[str, nn.Module]:
        def as_module(body: Any) -> nn.Module:
            if isinstance(body, Net):
                return body.eval()
            return (Net(lambda m, *xs: m.layer(*xs), layer=body) if isinstance(body, nn.Module) else Net(body)).eval()

        bodies = self.model if isinstance(self.model, dict) else {"forward": self.model}
        return {name: as_module(body) for name, body in bodies.items()}

    def split(self, call: Inputs) -> tuple[str, Inputs]:
        return (call[0], call[1:]) if isinstance(self.model, dict) else ("forward", call)

    def export(self, module: nn.Module, method: str = "forward") -> ExportedProgram:
        example = cloned(next(inputs for name, inputs in map(self.split, self.calls) if name == method))
        shapes = torch.export.ShapesCollection()
        for value, dims in zip(example, self.dynamic or (), strict=False):
            if dims:
                shapes[value] = dims
        return torch.export.export(module, example, dynamic_shapes=shapes if self.dynamic else None)


def cloned(tree: Any) -> Any:
    return tree_map_only(Tensor, lambda t: t.detach().clone(), tree)


def draws(*shapes: Sequence[int], times: int = 2, dtype: torch.dtype = torch.float32) -> list[Inputs]:
    """Calls with one random input per shape."""
    return [tuple(randn(shape).to(dtype) for shape in shapes) for _ in range(times)]


def sized(*shapes: Sequence[int]) -> list[Inputs]:
    """One call per shape, each with a single random input."""
    return [(randn(shape),) for shape in shapes]


def channels_last(*shape: int) -> Tensor:
    return randn(shape).contiguous(memory_format=torch.channels_last)


def mlp(width: int = 6) -> nn.Module:
    return nn.Sequential(nn.Linear(width, 8), nn.ReLU(), nn.Linear(8, 3))


def pt2e(**settings: Any) -> Callable[[Case, nn.Module], nn.Module]:
    """Post-training int8 quantization, calibrated on the case's own inputs."""

    def convert(case: Case, module: nn.Module) -> nn.Module:
        quantizer = XNNPACKQuantizer().set_global(get_symmetric_quantization_config(**settings))
        observed = prepare_pt2e(case.export(module).module(), quantizer)
        for inputs in case.calls:
            observed(*inputs)
        return convert_pt2e(observed)

    return convert


def output_step(module: nn.Module, outputs: Any) -> float:
    """The largest scale of a dequantized output; where there is none, 1/255 of the outputs' range."""
    sources = module.graph.output_node().all_input_nodes if isinstance(module, torch.fx.GraphModule) else []
    scales = [node.args[1] for node in sources if node.target == Q.dequantize_per_tensor.default]
    return max(scales or [float(t.max() - t.min()) / 255 for t in tree_leaves(outputs)])


# Methods and memory.


def two_methods() -> Case:
    layer = nn.Linear(4, 4)
    model = {
        "encode": Net(lambda m, x: m.layer(x).tanh(), layer=layer),
        "decode": Net(lambda m, x, y: m.layer(x) * y, layer=layer),
    }
    calls = [("decode", randn(3, 4), randn(4)), ("encode", randn(2, 4)), ("decode", randn(3, 4), randn(4))]
    return Case(
        "two methods with the same weights, neither named forward", model, calls, refused=[("forward", randn(2, 4))]
    )


def constant_methods() -> Case:
    constants = {
        "get_int": -(2**40),
        "get_float": 0.1,
        "get_bool": True,
        "get_tensor": randn(2, 3),
        "get_list": [7, 0, 9],
    }
    calls = [*((name,) for name in constants), ("forward", randn(3))]
    return Case(
        "methods with no inputs, instructions or arenas",
        {"forward": torch.neg},
        calls,
        options={"constant_methods": constants},
    )


class ThreeArenas(MemoryPlanningPass):
    """Deals the operators' outputs over arenas 1, 3 and 4, which leaves arena 2 empty."""

    def run(self, graph_module: torch.fx.GraphModule, graph_signature: Any = None) -> Any:
        results = [node for node in graph_module.graph.nodes if "out" in node.kwargs]
        for i, node in enumerate(results):
            node.meta["spec"].mem_id = (1, 3, 4)[i % 3]
        return super().run(graph_module, graph_signature)


def unplanned(inputs: bool, outputs: bool) -> Config:
    return Config(memory_planning_pass=MemoryPlanningPass(alloc_graph_input=not inputs, alloc_graph_output=not outputs))


# State.


def running_sum(start: Tensor) -> Net:
    return Net(lambda m, x: m.total.add_(x) * 2, total=start)


class StartInPtd(InitializedMutableBufferPass):
    """Stores the named buffers' first values in a .ptd, as training programs do with their weights."""

    def placeholder(self, name: str, arg: Any, meta: Any) -> Any:
        if any(pattern in name for pattern in self.patterns):
            meta["constant_tag"] = "state"
        return super().placeholder(name, arg, meta)


def counter() -> Net:
    return Net(
        lambda m, x: m.total.add_(x * m.gain) * m.count.add_(1), total=randn(2, 3), count=tensor(40), gain=randn(3)
    )


def shared_state(start: Tensor, **config: Any) -> Case:
    model = {
        "add": running_sum(start),
        "read": Net(lambda m: m.total + 1, total=start),
        "scale": Net(lambda m, x: m.total.mul_(x).sum(), total=start),
    }
    calls = [("add", randn(2, 3)), ("read",), ("scale", randn(3)), ("add", randn(2, 3)), ("read",)]
    plan = MemoryPlanningPass(share_mutable_buffers=True)
    return Case(
        "three methods share a buffer through arena 2", model, calls, config=Config(memory_planning_pass=plan, **config)
    )


def kv_cache(
    about: str, write: Callable[[Tensor, Tensor, Tensor], Any], uses: str, config: Config | None = None
) -> Case:
    def attend(m: Net, q: Tensor, k: Tensor, v: Tensor, positions: Tensor) -> Tensor:
        write(m.keys, positions, k)
        write(m.values, positions, v)
        return F.scaled_dot_product_attention(q, m.keys, m.values, torch.arange(8) <= positions[:, None])

    calls = [
        (*randn(3, 1, 2, count, 4).unbind(), torch.arange(start, start + count))
        for start, count in [(0, 3), (3, 1), (4, 2), (2, 1)]
    ]
    tokens = Dim("tokens", min=1, max=4)
    model = Net(attend, keys=zeros(1, 2, 8, 4), values=zeros(1, 2, 8, 4))
    return Case(about, model, cloned(calls), uses, [{2: tokens}] * 3 + [{0: tokens}], config)


def put_rows(cache: Tensor, positions: Tensor, rows: Tensor) -> None:
    cache[:, :, positions] = rows


def copy_rows(cache: Tensor, positions: Tensor, rows: Tensor) -> None:
    cache.index_copy_(2, positions, rows)


# Control flow and symbolic numbers.


def signed(*signs: Sequence[int]) -> list[Inputs]:
    """One call per row, with one 2x3 input of each given sign."""
    return [tuple(sign * (torch.rand(2, 3) + 0.1) for sign in row) for row in signs]


def nested_cond(x: Tensor, y: Tensor) -> Tensor:
    def inner(first: Callable[..., Tensor], second: Callable[..., Tensor]) -> Callable[..., Tensor]:
        return lambda x, y: cond(y.sum() > 0, lambda a, b: first(a, b), lambda a, b: second(a, b), (x, y)) + 1

    return cond(x.sum() > 0, inner(torch.add, torch.mul), inner(torch.sub, torch.maximum), (x, y)) * 2


def recurrence(start: Tensor, rows: Tensor) -> Any:
    return scan(lambda carry, row: ((carry * 0.5 + row).tanh(), carry * row), start, rows)


def integer_arithmetic(x: Tensor) -> Any:
    a, b = x.shape
    return x + a, a + b, a - b, a * b, (a - 9) // b, a % b, -a, torch.sym_max(a, b), torch.sym_min(a, b), x.numel()


def float_arithmetic(x: Tensor) -> Any:
    a, b = x.shape
    ratio = (a - 6) / b
    return (
        x * ratio,
        ratio,
        torch.sym_float(a) * 0.25 + 1,
        math.ceil(ratio),
        round(ratio),
        math.trunc(ratio),
        torch.sym_int(ratio * 3),
    )


def comparisons(x: Tensor) -> Any:
    a, b = x.shape
    return x + 1, a == b, a < b, a <= b, a > b, a >= b, torch.sym_not(a == b), torch.sym_ite(a < b, a + 10, b)


def first_rows(x: Tensor, count: Tensor) -> Tensor:
    rows = count.item()
    torch._check(rows >= 0)
    torch._check(rows <= x.shape[0])
    return x.narrow(0, 0, rows) * 2


def masks() -> list[Inputs]:
    """Calls whose masks pick some, none, all and some of the elements."""
    return [(randn(3, 4), torch.rand(3, 4) < share) for share in (0.5, 0, 1, 0.3)]


def rows_and_columns() -> dict[str, Any]:
    return {
        "calls": sized((5, 3), (3, 2), (7, 2), (4, 4), (2, 6), (8, 8)),
        "dynamic": [{0: Dim("a", max=8), 1: Dim("b", max=8)}],
    }


# LLM operators. Their tensors are [batch, position, head, feature]; the reference uses plain PyTorch.


def plain_attention(q: Tensor, keys: Tensor, values: Tensor, mask: Tensor, scale: float | None = None) -> Tensor:
    q, keys, values = (t.transpose(1, 2) for t in (q, keys, values))
    return F.scaled_dot_product_attention(q, keys, values, mask, scale=scale, enable_gqa=True).transpose(1, 2)


def cached_attention(about: str, attend: Callable[..., Tensor], uses: str) -> Case:
    def body(m: Net, q: Tensor, k: Tensor, v: Tensor, position: Tensor) -> Tensor:
        start = position[0].item()
        torch._check(start >= 0)
        torch._check(start < 8)
        return attend(q, k, v, m.keys, m.values, start)

    def plain(m: Net, q: Tensor, k: Tensor, v: Tensor, position: Tensor) -> Tensor:
        positions = position + torch.arange(q.shape[1])
        m.keys[:, positions], m.values[:, positions] = k, v
        return plain_attention(q, m.keys, m.values, torch.arange(8) <= positions[:, None])

    calls = [
        (randn(1, n, 4, 8), randn(1, n, 2, 8), randn(1, n, 2, 8), tensor([start]))
        for start, n in [(0, 3), (3, 1), (4, 4), (1, 2)]
    ]
    model, reference = (Net(f, keys=zeros(1, 8, 2, 8), values=zeros(1, 8, 2, 8)) for f in (body, plain))
    return Case(about, model, calls, uses, [{1: Dim("tokens", min=1, max=4)}] * 3, reference=reference)


def update_then_attend(q: Tensor, k: Tensor, v: Tensor, keys: Tensor, values: Tensor, start: int) -> Tensor:
    LLM.update_cache(k, keys, start)
    LLM.update_cache(v, values, start)
    return LLM.custom_sdpa(q, keys, values, start, None, 0.0, True)


def ring_cache() -> Case:
    def body(m: Net, q: Tensor, k: Tensor, slots: Tensor, mask: Tensor) -> Tensor:
        LLM.update_cache_with_indices(k, m.keys, 0, slots)
        return LLM.custom_sdpa(q, m.keys, m.keys, 0, mask, 0.0, False, 0.3)

    def plain(m: Net, q: Tensor, k: Tensor, slots: Tensor, mask: Tensor) -> Tensor:
        m.keys[:, slots[0]] = k
        return plain_attention(q, m.keys, m.keys, mask, 0.3)

    def mask() -> Tensor:
        return randn(2, 4).index_fill(1, torch.randint(4, (1,)), -math.inf)

    calls = [(randn(1, 2, 2, 8), randn(1, 2, 2, 8), tensor([slots]), mask()) for slots in ([0, 1], [2, 3], [3, 0])]
    model, reference = (Net(f, keys=zeros(1, 4, 2, 8)) for f in (body, plain))
    return Case(
        "a ring cache, an additive mask and a given scale",
        model,
        calls,
        "update_cache_with_indices.out custom_sdpa.out",
        reference=reference,
    )


# Quantized operators.


def per_tensor(x: Tensor) -> Any:
    def round_trip(*parameters: Any) -> tuple[Tensor, Tensor]:
        codes = Q.quantize_per_tensor(x, *parameters)
        return codes, Q.dequantize_per_tensor(codes, *parameters)

    return (
        round_trip(0.25, -3, -128, 127, torch.int8),
        round_trip(0.125, 101, 5, 200, torch.uint8),
        round_trip(2**-10, 0, -32768, 32767, torch.int16),
    )


def per_channel(m: Net, x: Tensor) -> Any:
    codes = [Q.quantize_per_channel(x, m.scales, m.points, axis, -128, 127, torch.int8) for axis in range(3)]
    return codes, [
        Q.dequantize_per_channel(c, m.scales, m.points if axis else None, axis, -128, 127, torch.int8)
        for axis, c in enumerate(codes)
    ]


def chosen_per_tensor(x: Tensor) -> Tensor:
    scale, point = Q.choose_qparams.tensor(x, -128, 127, 2**-12, torch.int8)
    codes = Q.quantize_per_tensor.tensor(x, scale, point, -128, 127, torch.int8)
    return Q.dequantize_per_tensor.tensor(codes, scale, point, -128, 127, torch.int8)


def chosen_per_token(x: Tensor) -> Tensor:
    scales, points = Q.choose_qparams_per_token_asymmetric(x, torch.int8)
    codes = Q.quantize_per_token(x, scales, points, -128, 127, torch.int8)
    return Q.dequantize_per_token(codes, scales, points, -128, 127, torch.int8, torch.float32)


def embedding(operator: str, bits: int) -> Case:
    low, high = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
    op = getattr(Q, operator)

    def body(m: Net, ids: Tensor) -> Any:
        return (
            op(m.table, m.row_scales, None, low, high, ids),
            op(m.table, m.scales, m.points, low, high, ids),
            op.dtype(m.table, m.half_scales, None, low, high, ids, dtype=torch.float16),
        )

    table = torch.randint(256, (10, 2 * bits), dtype=torch.uint8).view(torch.int8 if bits == 8 else torch.uint8)
    model = Net(
        body,
        table=table,
        row_scales=torch.rand(10),
        scales=torch.rand(10, 2),
        half_scales=torch.rand(10, 4).half(),
        points=torch.randint(-1, 2, (10, 2)).float(),
    )
    return Case(
        f"{bits}-bit rows, with scales per row and per group",
        model,
        [(tensor([[0, 9, 4]]),), (tensor([[3, 3, 7]]),)],
        f"{operator}.out {operator}.dtype_out",
    )


def small_cnn() -> nn.Module:
    return Net(
        lambda m, x: m.head(F.adaptive_avg_pool2d((y := m.stem(x)) + m.block(y), 1).flatten(1)),
        stem=nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)),
        block=nn.Sequential(nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.ReLU6(), nn.Conv2d(8, 8, 1)),
        head=nn.Linear(8, 5),
    )


def batch(limit: int = 6) -> dict[int, Any]:
    return {0: Dim("batch", min=1, max=limit)}


CASES: dict[str, Callable[[], Case]] = {
    "methods/two": two_methods,
    "methods/constant": constant_methods,
    "io/numbers_in": lambda: Case(
        "an int, a float and a bool are inputs, but their traced values are built in",
        lambda x, n, f, b: x * n + f if b else x,
        [(randn(4), 3, 0.5, True), (randn(4), 3, 0.5, True)],
        refused=[(randn(4), 4, 0.5, True)],
    ),
    "io/none_and_numbers_out": lambda: Case(
        "None and plain numbers among the outputs", lambda x: (None, x + 1, 7, None, 2.5, False), draws([3])
    ),
    "io/input_returned": lambda: Case(
        "no instructions: the outputs are the inputs, and one input is unused",
        lambda x, y, z: (z, x),
        draws([3], [2], [2, 2]),
    ),
    "io/returned_twice": lambda: Case(
        "one value is two outputs, beside a view of it and a constant",
        Net(lambda m, x: (y := x.sin(), y, y.view(6), m.table), table=randn(4)),
        draws([2, 3]),
    ),
    "io/nested_empty_and_rank_0": lambda: Case(
        "containers are flattened; tensors may be empty or have no dimensions",
        lambda pair, named: {"joined": torch.cat(pair) * named["gain"], "rest": [pair[1] + 1, named["gain"] * 2]},
        [([randn(2, 3), randn(0, 3)], {"gain": randn(())})],
    ),
    "io/channels_last": lambda: Case(
        "a channels-last input, weight and output",
        nn.Conv2d(3, 4, 2).to(memory_format=torch.channels_last),
        [(channels_last(2, 3, 4, 5),)],
    ),
    "io/input_mutation": lambda: Case(
        "the input that is written to becomes output 0", lambda x, y: y.mul_(x) + 1, draws([2, 3], [2, 3])
    ),
    "io/wrong_inputs": lambda: Case(
        "a wrong shape, rank, dtype or number of inputs",
        torch.neg,
        draws([2, 3], times=1),
        refused=[(randn(3, 2),), (randn(6),), (randn(2, 3).double(),), (randn(2, 3), randn(2, 3))],
    ),
    "memory/unplanned_inputs": lambda: Case(
        "an input has no planned memory, so its view is made at run time",
        lambda x, y: x.view(6) + y,
        draws([2, 3], [6]),
        "et_view.default",
        config=unplanned(True, False),
    ),
    "memory/unplanned_outputs": lambda: Case(
        "outputs have no planned memory, and one is read again",
        lambda x: (y := x.exp(), y.sum(0)),
        draws([2, 3]),
        config=unplanned(False, True),
    ),
    "memory/unplanned_dynamic": lambda: Case(
        "no planned memory for dynamic inputs and outputs; an input is also returned",
        lambda x: (x.cos(), x),
        sized((2, 3), (6, 3), (1, 3)),
        dynamic=[batch()],
        config=unplanned(True, True),
    ),
    "memory/arenas": lambda: Case(
        "activations in arenas 1, 3 and 4", mlp(), draws([2, 6]), config=Config(memory_planning_pass=ThreeArenas())
    ),
    "data/ptd": lambda: Case("constants in a .ptd", mlp(), draws([2, 6]), config=Config(external_constants=True)),
    "data/ptd_two_files": lambda: Case(
        "weights in one .ptd and biases in another",
        mlp(),
        draws([2, 6]),
        config=Config(external_constants=lambda node: "weights" if "weight" in node.name else "biases"),
    ),
    "data/equal_bytes": lambda: Case(
        "constants of different shapes and dtypes share their bytes; segments start on 4096",
        Net(
            lambda m, x: (x + m.a, x[0] * m.b[:3], m.c + 1),
            a=(a := randn(2, 3)),
            b=a.flatten().clone(),
            c=a.view(torch.int32).clone(),
        ),
        draws([2, 3]),
        config=Config(segment_alignment=4096, constant_tensor_alignment=64),
    ),
    "state/zero_start": lambda: Case(
        "a buffer with no stored value starts at zero", running_sum(zeros(2, 3)), draws([2, 3], times=3)
    ),
    "state/stored_start": lambda: Case(
        "two buffers with stored values, beside a constant",
        counter(),
        draws([2, 3], times=3),
        config=Config(passes=[InitializedMutableBufferPass(["total", "count"])], emit_mutable_buffer_names=True),
    ),
    "state/stored_start_in_ptd": lambda: Case(
        "the buffers' first values are in a .ptd",
        counter(),
        draws([2, 3], times=3),
        config=Config(passes=[StartInPtd(["total", "count"])]),
    ),
    "state/unplanned": lambda: Case(
        "a named buffer with no planned memory",
        running_sum(zeros(2, 3)),
        draws([2, 3], times=3),
        config=Config(
            memory_planning_pass=MemoryPlanningPass(alloc_mutable_buffers=False), emit_mutable_buffer_names=True
        ),
    ),
    "state/private": lambda: Case(
        "each method keeps its own buffer, although both have one name and are in arena 1",
        {"left": running_sum(zeros(3)), "right": running_sum(zeros(3))},
        [(name, randn(3)) for name in ("left", "right", "left", "right")],
        config=Config(emit_mutable_buffer_names=True),
    ),
    "state/shared": lambda: shared_state(zeros(2, 3)),
    "state/shared_stored_start": lambda: shared_state(
        randn(2, 3), passes=[InitializedMutableBufferPass(["total"])], emit_mutable_buffer_names=True
    ),
    "state/kv_index_put": lambda: kv_cache(
        "a KV cache that is written by index_put and copied back", put_rows, "index_put.out"
    ),
    "state/kv_index_copy": lambda: kv_cache(
        "index_copy_, which the exporter turns into index_put", copy_rows, "index_put.out"
    ),
    "state/kv_in_place": lambda: kv_cache(
        "a KV cache after the reinplace pass", put_rows, "index_put_", Config(run_reinplace_pass=True)
    ),
    "control/cond": lambda: Case(
        "branches with weights and two results, taken in turn",
        Net(
            lambda m, x: cond(x.sum() > 0, lambda v: (m.a(v), v.sin()), lambda v: (m.b(v), v * 2), (x,)),
            a=nn.Linear(3, 2),
            b=nn.Linear(3, 2),
        ),
        signed([1], [-1], [1], [-1]),
    ),
    "control/cond_nested": lambda: Case(
        "a cond in each branch of a cond", nested_cond, signed([1, 1], [-1, 1], [1, -1], [-1, -1], [1, 1])
    ),
    "control/cond_on_shape": lambda: Case(
        "the condition is a plain bool; the results are joined through a tensor list",
        lambda x: torch.cat([cond(x.shape[0] > 3, lambda v: v.cos(), lambda v: v + 5, (x,)), x]),
        sized((4, 2), (2, 2), (6, 2), (3, 2)),
        "gt.Scalar cat.out",
        [batch()],
    ),
    "control/map": lambda: Case(
        "map over a varying number of rows; the traced number becomes the bound",
        lambda rows, y: map_rows(lambda row, y: (row + y).tanh(), rows, y),
        [(randn(n, 3), randn(3)) for n in (6, 2, 4, 1)],
        "et_copy_index.tensor",
        [batch()],
    ),
    "control/map_of_cond": lambda: Case(
        "each row takes its own branch",
        lambda rows: map_rows(lambda row: cond(row.sum() > 0, lambda v: v.exp(), lambda v: v - 1, (row,)), rows),
        [(torch.rand(4, 3) * tensor(signs)[:, None],) for signs in ([1, -1, -1, 1], [-1, 1, 1, -1])],
        "et_copy_index.tensor",
    ),
    "control/scan": lambda: Case(
        "scan with a carry and stacked results", recurrence, draws([3], [5, 3]), "et_copy_index.tensor copy_"
    ),
    "dynamic/bound": lambda: Case(
        "sizes up to the bound, then one past it",
        mlp(),
        sized((3, 6), (1, 6), (6, 6), (2, 6)),
        dynamic=[batch()],
        refused=sized((7, 6)),
    ),
    "dynamic/views": lambda: Case(
        "views and factories whose int lists hold sizes computed at run time",
        lambda x: (
            x.sin().view(x.shape[0] * x.shape[1], 1).view(-1) + torch.arange(x.numel()),
            x.new_ones(x.shape[1], 2),
        ),
        uses="et_view.default sym_size.int",
        **rows_and_columns(),
    ),
    "dynamic/integer_arithmetic": lambda: Case(
        "integer operators on sizes; division rounds down",
        integer_arithmetic,
        uses="add.Scalar sub.Scalar mul.Scalar floordiv.Scalar mod.Scalar neg.Scalar sym_max.Scalar sym_min.Scalar",
        **rows_and_columns(),
    ),
    "dynamic/negative_modulo": lambda: Case(
        "the remainder has the divisor's sign, as in Python",
        lambda x: x + (x.shape[0] - 9) % x.shape[1],
        uses="mod.Scalar",
        **rows_and_columns(),
    ),
    "dynamic/float_arithmetic": lambda: Case(
        "floats from sizes and back; round takes halves to even",
        float_arithmetic,
        uses="truediv.Scalar sym_float.Scalar ceil.Scalar round.Scalar trunc.Scalar",
        **rows_and_columns(),
    ),
    "dynamic/comparisons": lambda: Case(
        "bools from sizes",
        comparisons,
        uses="eq.Scalar lt.Scalar le.Scalar gt.Scalar ge.Scalar sym_not.Scalar sym_ite.Scalar",
        **rows_and_columns(),
    ),
    "dynamic/nonzero": lambda: Case(
        "a size that depends on the data, in dim order [1, 0]",
        lambda x, mask: (where := mask.nonzero(), x[where[:, 0], where[:, 1]] * 2),
        masks(),
        "nonzero.out",
    ),
    "dynamic/masked_select": lambda: Case(
        "the result's size depends on the data",
        lambda x, mask: (y := x.masked_select(mask), y.sum()),
        masks(),
        "masked_select.out",
    ),
    "dynamic/item_as_size": lambda: Case(
        "a tensor's value sets a size",
        first_rows,
        [(randn(5, 2), tensor(n)) for n in (3, 5, 0, 1)],
        "_local_scalar_dense",
    ),
    "dynamic/item_kinds": lambda: Case(
        "item() yields a float, an int or a bool, whatever kind its result slot was stored as",
        lambda f, i, b: (f * f.item(), f.item(), i.item(), b.item()),
        [(randn(1), tensor(n, dtype=torch.int32), tensor(n > 0)) for n in (5, -2)],
        "_local_scalar_dense",
    ),
    "layers/lstm": lambda: Case("a bidirectional LSTM", nn.LSTM(4, 5, bidirectional=True), draws([3, 2, 4])),
    "layers/gru": lambda: Case(
        "a two-layer GRU with a given state", nn.GRU(4, 5, 2, batch_first=True), draws([2, 3, 4], [2, 2, 5])
    ),
    "layers/attention": lambda: Case(
        "MultiheadAttention and its weights", nn.MultiheadAttention(8, 2), draws([3, 2, 8], [5, 2, 8], [5, 2, 8])
    ),
    "layers/encoder": lambda: Case(
        "TransformerEncoderLayer over several lengths",
        nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True),
        sized((1, 4, 8), (1, 7, 8), (1, 2, 8)),
        dynamic=[{1: Dim("tokens", max=8)}],
    ),
    "llm/sdpa_with_kv_cache": lambda: cached_attention(
        "causal grouped-query attention that also writes the caches",
        lambda q, k, v, keys, values, start: LLM.sdpa_with_kv_cache(
            q, k, v, keys, values, start, q.shape[1], None, 0.0, True
        ),
        "sdpa_with_kv_cache.out",
    ),
    "llm/custom_sdpa": lambda: cached_attention(
        "update_cache, then causal grouped-query attention", update_then_attend, "update_cache.out custom_sdpa.out"
    ),
    "llm/ring_cache": ring_cache,
    "quantized/per_tensor": lambda: Case(
        "int8, uint8 and int16, with ties and saturation",
        per_tensor,
        [(torch.randint(-700, 700, (4, 16)) / 16,)],
        "quantize_per_tensor.out dequantize_per_tensor.out",
    ),
    "quantized/per_channel": lambda: Case(
        "each axis in turn, with and without zero points",
        Net(per_channel, scales=tensor([0.5, 0.125, 2**-6]).double(), points=tensor([3, 0, -20])),
        draws([3, 3, 3]),
        "quantize_per_channel.out dequantize_per_channel.out",
    ),
    "quantized/choose_qparams": lambda: Case(
        "a scale and zero point chosen at run time",
        chosen_per_tensor,
        [(randn(3, 8),), (torch.rand(3, 8) + 0.2,)],
        "choose_qparams.Tensor_out quantize_per_tensor.Tensor_out dequantize_per_tensor.Tensor_out",
        steps=0.25,
    ),
    "quantized/per_token": lambda: Case(
        "a scale and zero point chosen for each row",
        chosen_per_token,
        draws([2, 3, 8]),
        "choose_qparams_per_token_asymmetric.out quantize_per_token.out dequantize_per_token.out",
        steps=0.25,
    ),
    "quantized/embedding_byte": lambda: embedding("embedding_byte", 8),
    "quantized/embedding_4bit": lambda: embedding("embedding_4bit", 4),
    "quantized/embedding_2bit": lambda: embedding("embedding_2bit", 2),
    "quantized/cnn": lambda: Case(
        "an int8 CNN that is not delegated: float operators between quantize and dequantize",
        small_cnn(),
        draws([1, 3, 8, 8], times=3),
        "dequantize_per_channel.out quantize_per_tensor.out convolution.out",
        convert=pt2e(is_per_channel=True),
        steps=2,
    ),
}


def operators_of(lowered: Any) -> set[str]:
    plans = lowered.executorch_program.execution_plan
    return {f"{op.name.split('::')[1]}.{op.overload}".rstrip(".") for plan in plans for op in plan.operators}


def make(case: Case, folder: Path, xnnpack: bool, contents_of: Callable[[Any], set[str]]) -> None:
    modules = case.methods()
    if case.convert:
        modules = {name: case.convert(case, module) for name, module in modules.items()}
    programs = {name: case.export(module, name) for name, module in modules.items()}
    references = {"forward": case.reference} if case.reference else copy.deepcopy(modules)

    def expect(method: str, inputs: Inputs) -> Call:
        if method not in references:
            return Call(inputs, case.options["constant_methods"][method], method)
        scratch = cloned(inputs)
        outputs = cloned(references[method](*scratch))
        written = [v for v in tree_leaves(scratch) if isinstance(v, Tensor) and v._version]  # These lead the outputs.
        atol = 1.01 * case.steps * output_step(references[method], outputs) if case.steps else None
        return Call(inputs, [written, outputs], method, atol=atol)

    calls = [expect(*case.split(call)) for call in case.calls]
    calls += [Call(inputs, None, method) for method, inputs in map(case.split, case.refused)]
    lowered = lower(programs, xnnpack, case.config, **case.options)
    contents = contents_of(lowered)
    if missing := set(case.uses.split()) - contents:
        raise ValueError(f"lacks {sorted(missing)}; has {sorted(contents)}")
    write_case(folder, lowered, calls, case.about)


def main(
    cases: dict[str, Callable[[], Case]],
    description: str | None,
    xnnpack: bool = False,
    contents_of: Callable[[Any], set[str]] = operators_of,
) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX", help="cases whose name matches")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    export_quietly_and_quickly()

    failures = 0
    for name, build in cases.items():
        if not re.search(args.only, name):
            continue
        torch.manual_seed(zlib.crc32(f"{args.seed} {name}".encode()))
        torch.compiler.reset()
        try:
            make(build(), args.out / name, xnnpack, contents_of)
        except Exception as error:
            failures += 1
            print(
                f"{name}\t{type(error).__name__}\t{' '.join(str(error.__cause__ or error).split())[:400]}", flush=True
            )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(CASES, __doc__))
