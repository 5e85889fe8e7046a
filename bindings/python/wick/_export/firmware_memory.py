"""Plans memory for firmware: a result may lie over its input, and methods take turns on one arena."""

from __future__ import annotations

import math
from typing import Any

import torch
from executorch.exir.memory_planning import collect_specs_from_nodes, get_node_tensor_specs
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.tensor import TensorSpec
from torch.fx import GraphModule, Node

from .placement import Block, extent, place

_TRANSIENT_ARENA, _TRANSIENT_MARK = 3, 0x77_69_63_6B_00_01  # As in runtime/plan.h.
_PIXELS_UNDER_WAY = 4  # As in kernels/int8/int8.h.
_CHANNELS_LAST = (0, 2, 3, 1)

# Each of these reads an element before it writes the one in the same place, and never again.
_ELEMENTWISE = {
    *(f"wick_int8::{name}" for name in ("add", "broadcast_add", "mul", "lookup")),
    *(f"aten::{name}" for name in ("add", "sub", "mul", "div", "neg", "sqrt", "rsqrt", "exp", "log", "log1p")),
    *(f"aten::{name}" for name in ("relu", "leaky_relu", "hardtanh", "clamp", "sigmoid", "tanh", "gelu")),
}


class FirmwarePlanning(MemoryPlanningPass):
    """A method with branches or loops keeps the stock plan."""

    def __init__(self, share_mutable_buffers: bool, takes_turns: bool) -> None:
        super().__init__(share_mutable_buffers=share_mutable_buffers)
        self._takes_turns = takes_turns
        self._transient: list[tuple[GraphModule, list[TensorSpec], int]] = []

    def run(self, module: GraphModule, signature: Any = None) -> Any:
        result = super().run(module, signature)
        nodes = module.graph.nodes
        specs = [spec for spec in collect_specs_from_nodes(nodes, signature, do_assertion=False) if spec.mem_id == 1]
        has_bodies = any(isinstance(child, GraphModule) for child in module.children())
        if has_bodies or any(spec.storage_base is not None for spec in specs):
            return result
        _keep_channels_last(module)
        # Outputs and state live up to the last node.
        lasting = {spec for spec in specs if spec.lifetime[1] == len(nodes) - 1}
        transient = [spec for spec in specs if self._takes_turns and spec not in lasting]
        own = [spec for spec in specs if not self._takes_turns or spec in lasting]
        module.meta["non_const_buffer_sizes"] = [0, self._place(module, own)]
        if transient:
            self._transient.append((module, transient, self._place(module, transient)))
        return result

    def run_multimethod(self) -> None:
        super().run_multimethod()
        for module, specs, size in self._transient:
            _, own, shared = [*module.meta["non_const_buffer_sizes"], 0][:_TRANSIENT_ARENA]
            module.meta["non_const_buffer_sizes"][:] = _TRANSIENT_MARK, own, shared, size
            for spec in specs:
                spec.mem_id = _TRANSIENT_ARENA

    def _place(self, module: GraphModule, specs: list[TensorSpec]) -> int:
        blocks = {spec: Block(spec.allocated_memory, *spec.lifetime) for spec in specs}
        overlaps = {}
        for step, node in enumerate(module.graph.nodes):
            out = node.meta.get("spec")
            if not hasattr(node.target, "_schema") or not isinstance(out, TensorSpec) or out not in blocks:
                continue
            for spec in blocks.keys() & {spec for x in node.all_input_nodes for spec in get_node_tensor_specs(x)}:
                readers = [x for x in node.all_input_nodes if spec in get_node_tensor_specs(x)]
                gaps = [_gap(node, x) for x in readers]
                if spec is not out and blocks[spec].last == step and None not in gaps:
                    overlaps[blocks[out], blocks[spec]] = math.ceil(gaps[0] / self.alignment) * self.alignment
        offsets = place(list(blocks.values()), overlaps)
        for spec, block in blocks.items():
            spec.mem_offset, spec.mem_obj_id = offsets[block], None
        return extent(offsets)


def _keep_channels_last(module: GraphModule) -> None:
    """A method that takes a channels-last image gives images of codes in that order too, as its layers wrote them."""
    inputs = [spec for node in module.graph.find_nodes(op="placeholder") for spec in get_node_tensor_specs(node)]
    if not any(tuple(spec.dim_order) == _CHANNELS_LAST and not spec.const for spec in inputs):
        return
    for node in module.graph.output_node().all_input_nodes:
        spec = node.meta.get("spec")
        is_image = node.target is torch.ops.aten.permute_copy.out and list(node.args[1]) == [0, 3, 1, 2]
        if is_image and len(node.users) == 1 and spec.dtype.itemsize == 1 and spec.is_static_shape_tensor:
            spec.dim_order, spec.stride = (
                _CHANNELS_LAST,
                torch.empty(spec.shape, memory_format=torch.channels_last).stride(),
            )


def _gap(node: Any, x: Node) -> Any:
    """As placement.Overlaps has it, or None if the result must keep clear of `x`."""
    name, given, out = node.target._schema.name, x.meta["spec"], node.meta["spec"]
    if name in _ELEMENTWISE:
        forms = [
            (spec.dtype.itemsize, tuple(spec.dim_order), str(spec.shape), spec.is_static_shape_tensor)
            for spec in (given, out)
        ]
        return 0 if forms[0] == forms[1] and given.is_static_shape_tensor else None
    if x is not node.args[0] or not (given.is_static_shape_tensor and out.is_static_shape_tensor):
        return None
    if name == "aten::permute_copy":
        written = [node.args[1][dim] % len(out.shape) for dim in out.dim_order if out.shape[dim] != 1]
        return 0 if written == [dim for dim in given.dim_order if given.shape[dim] != 1] else None
    if name in ("wick_int8::conv2d", "wick_int8::depthwise_conv2d", "wick_int8::avg_pool2d", "wick_int8::max_pool2d"):
        stride, padding = node.args[2:4] if "pool" in name else node.args[3:5]
        return _window_gap(given.shape, out.shape, stride, padding)
    return None


def _window_gap(given: list[int], out: list[int], stride: list[int], padding: list[int]) -> int | None:
    """While a window is read, the pixels up to the last one under way may have been written."""
    if 0 in (*given, *out):
        return None
    rows, columns = ((torch.arange(out[1 + d]) * stride[d] - padding[d]).clamp(0, given[1 + d] - 1) for d in range(2))
    images = torch.arange(out[0]).view(-1, 1, 1)
    corners = (((images * given[1] + rows[:, None]) * given[2] + columns) * given[3]).flatten()
    still_read = corners.flip(0).cummin(0).values.flip(0)
    written = (torch.arange(len(corners)) + _PIXELS_UNDER_WAY).clamp(max=len(corners)) * out[3]
    return int((written - still_read).max())
