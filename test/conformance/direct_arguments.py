"""The arguments that make_direct.py tries: by a parameter's name and type, or from a table where that is not enough."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import Any

import torch
from scipy.signal import lfilter

DTYPES = {
    "f32": torch.float32,
    "bf16": torch.bfloat16,
    "c64": torch.complex64,
    "i64": torch.int64,
    "u8": torch.uint8,
    "bool": torch.bool,
}
# All the tensors of one try have the same shape. Square ones suit products as well.
SHAPES = [(3, 3), (3,), (3, 3, 3), (3, 3, 3, 3), (1, 2, 3, 3, 3), ()]

# For operators that PyTorch cannot run under these names.
FORMULAS: dict[str, Callable[..., Any]] = {
    "aten::allclose.Tensor": lambda *arguments: torch.tensor([torch.allclose(*arguments[:5])]),
    "aten::allclose.out": lambda *arguments: torch.tensor([torch.allclose(*arguments[:5])]),
    "executorch_prim::floordiv.int": operator.floordiv,
    "executorch_prim::mod.int": operator.mod,
    "wick_recurrent::filter_v1.out": lambda *arguments: filtered(*arguments),
}


def tensor(shape: tuple[int, ...], dtype: torch.dtype, positive: bool = False) -> torch.Tensor:
    """Small values, without zeros among the integers, so that they also serve as divisors."""
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    if dtype.is_floating_point or dtype.is_complex:
        return torch.rand(shape, dtype=dtype) + 0.5 if positive else torch.randn(shape, dtype=dtype)
    magnitude = torch.randint(1, 6, shape, dtype=dtype)
    return magnitude if positive or not dtype.is_signed else magnitude * (2 * torch.randint(2, shape, dtype=dtype) - 1)


def filtered(x: torch.Tensor, feedforward: torch.Tensor, feedback: torch.Tensor) -> torch.Tensor:
    """SciPy's lfilter, in the dtypes of torchaudio's."""
    if x.dtype not in (torch.float32, torch.float64):
        raise TypeError(f"lfilter does not take {x.dtype}")
    channels = zip(feedforward.tolist(), feedback.tolist(), x.unbind(1), strict=True)
    return torch.stack([torch.tensor(lfilter(b, [1, *a], signal.numpy())) for b, a, signal in channels], 1).to(x.dtype)


def candidates(parameter: Any, shape: tuple[int, ...], dtype: torch.dtype) -> list[Any]:
    """Values for one parameter, the most telling first."""
    name, declared = parameter.name, str(parameter.real_type).replace("SymInt", "int")
    optional = declared.startswith("Optional[")
    declared = declared.removeprefix("Optional[")[:-1] if optional else declared
    fallback = [parameter.default_value] if parameter.has_default_value() else [None] if optional else []
    values: list[Any] = []
    if declared == "Tensor" and name in ("index", "indices", "target"):
        values = [torch.stack([torch.randperm(3) for _ in range(3)])[:1], torch.tensor([2, 0, 1])]
    elif declared == "Tensor" and name in ("mask", "condition"):
        values = [tensor(shape, torch.bool)]
    elif declared == "Tensor":
        values = [tensor(shape, dtype), tensor(shape[:1], dtype, positive=True), tensor((), dtype)]
    elif declared == "List[Tensor]":
        values = [[tensor(shape, dtype), tensor(shape, dtype)]]
    elif declared == "List[Optional[Tensor]]":
        values = [[torch.tensor([2, 0, 1])]]
    elif declared == "number":
        whole = {"min": -1, "start": 1, "end": 9, "a": -7, "threshold": 1}.get(name, 3) if dtype.is_signed else 2
        values = [whole / 2, whole] if dtype.is_floating_point else [whole]
    elif declared == "int":
        values = [{"dim0": 0, "a": -7}.get(name, 1 if re.search("dim|start|index", name) else 3), 1, 0]
    elif declared == "List[int]":
        values = [] if fallback and "dim" not in name else [[1]] if "dim" in name else [[2, 2], [2], [2] * 3, [2] * 4]
    elif declared == "float":
        values = fallback or [0.75]
    elif declared == "bool":
        values = fallback or [False, True]
    elif name == "rounding_mode":
        values = ["floor"]
    return values + fallback


def special_arguments(name: str, dtype: torch.dtype) -> dict[str, Any]:
    """Arguments that no rule above would find."""
    image, volume = tensor((2, 3, 4, 5), dtype), tensor((1, 2, 3, 4, 5), dtype)
    match name.partition("::")[2].partition(".")[0]:
        case "allclose":
            return {"self": image, "other": image * (1 + 1e-6) if dtype == torch.float32 else image.flip(0)}
        case "_native_batch_norm_legit":  # PyTorch does not check the shapes of these.
            return {name: tensor((3,), dtype, True) for name in ("weight", "bias", "running_mean", "running_var")}
        case "convolution_backward":
            geometry: dict[str, Any] = {
                "stride": [1, 2],
                "padding": [1, 0],
                "dilation": [1, 1],
                "output_padding": [0, 0],
                "groups": 1,
            }
            operands = {
                "input": image,
                "weight": tensor((4, 3, 3, 3), dtype),
                "grad_output": tensor((2, 4, 4, 2), dtype),
            }
            return geometry | operands | {"bias_sizes": [4], "transposed": False, "output_mask": [True] * 3}
        case "max_pool3d_with_indices_backward":
            pooled, indices = torch.nn.functional.max_pool3d(volume, 2, 1, return_indices=True)
            geometry = {"kernel_size": [2] * 3, "stride": [1] * 3, "padding": [0] * 3, "dilation": [1] * 3}
            return geometry | {"self": volume, "indices": indices, "grad_output": tensor(pooled.shape, dtype)}
        case "reflection_pad3d" | "replication_pad3d":
            return {"self": volume, "padding": [3, 1, 0, 2, 2, 1]}
        case "scatter":
            return {"reduce": "multiply"}
        case "view_copy":
            return {"self": image.flatten(2), "dtype": torch.int16}
        case "fast_hadamard_transform":
            return {"mat": tensor((3, 16), dtype)}
        case "custom_quantized_sdpa":
            arguments: dict[str, Any] = {"start_pos": 0, "attn_mask": None, "is_causal": True}
            for operand in ("query", "key", "value"):
                arguments[operand] = torch.randint(-100, 100, (1, 5, 2, 16), dtype=torch.int8)
                arguments[f"{operand[0]}_zero_points"] = tensor((1, 5, 2, 1), torch.int8)
                arguments[f"{operand[0]}_scales"] = tensor((1, 5, 2, 1), dtype, positive=True) / 100
            return arguments
        case "gated_delta_rule" | "channelwise_gated_delta_rule":
            shapes = {"query": (2, 4, 5, 3), "key": (2, 2, 5, 3), "value": (2, 2, 5, 19), "beta": (2, 2, 5)}
            shapes |= {"initial_state": (2, 2, 3, 19), "decay": shapes["key" if "channelwise" in name else "beta"]}
            return {operand: tensor(shape, dtype) / 2 for operand, shape in shapes.items()}
        case "nms":  # Whole numbers make equal scores, and overlaps that equal the threshold.
            corners, sides = tensor((2, 60, 2), torch.uint8).to(dtype)
            boxes = torch.cat([corners, corners + sides], 1)
            return {"dets": boxes, "scores": tensor((60,), torch.int8).to(dtype), "iou_threshold": 0.25}
        case "roi_align":  # The regions cross the edges, and some are inside out.
            regions = torch.cat(
                [torch.arange(12)[:, None] % 2, tensor((12, 4), dtype) * 4 + torch.tensor([1, 1, 7, 7])], 1
            )
            bins = {"pooled_height": 3, "pooled_width": 2, "spatial_scale": 0.5, "sampling_ratio": -1, "aligned": True}
            return {"input": image, "rois": regions.to(dtype)} | bins
        case "deform_conv2d":
            shapes = {"input": (2, 6, 4, 5), "weight": (4, 3, 3, 2), "offset": (2, 36, 2, 7), "mask": (2, 18, 2, 7)}
            geometry = {"stride_h": 2, "stride_w": 1, "pad_h": 1, "pad_w": 2, "dilation_h": 1, "dilation_w": 2}
            operands = {operand: tensor(shape, dtype) for operand, shape in (shapes | {"bias": (4,)}).items()}
            return geometry | operands | {"groups": 2, "offset_groups": 3, "use_mask": True}
        case "lstm_v1":
            return recurrent_layer(dtype, gates=4, projected=2, packed=True)
        case "gru_v1":
            return recurrent_layer(dtype, gates=3)
        case "rnn_tanh_v1" | "rnn_relu_v1":
            return recurrent_layer(dtype, gates=1, packed="relu" in name)
        case "pack_v1":
            return {"input": image, "lengths": torch.tensor([3, 1]), "batch_first": True}
        case "pad_v1":
            return {"input": tensor((6, 2), dtype), "batch_sizes": torch.tensor([3, 2, 1]), "batch": 3, "length": 4}
        case "filter_v1":
            shapes = {"input": (2, 3, 40), "feedforward": (3, 4), "feedback": (3, 2)}
            return {operand: tensor(shape, dtype) / 4 for operand, shape in shapes.items()}
    return {}


def recurrent_layer(dtype: torch.dtype, gates: int, projected: int = 0, packed: bool = False) -> dict[str, Any]:
    """Three sequences of four features, and five units in each of two directions."""
    outputs = projected or 5
    shapes = [(gates * 5, 4), (gates * 5, outputs), (gates * 5,), (gates * 5,)] + [(outputs, 5)] * (projected > 0)
    return {
        "input": tensor((9, 4) if packed else (3, 4, 4), dtype),
        "batch_sizes": torch.tensor([3, 3, 2, 1]) if packed else None,
        "hidden": tensor((2, 3, outputs), dtype),
        "memory": tensor((2, 3, 5), dtype),
        "weights": [tensor(shape, dtype) / 4 for shape in shapes * 2],
        "has_biases": True,
        "batch_first": not packed,
    }
