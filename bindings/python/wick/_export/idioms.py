"""Stand-ins for common calls that the tracer cannot follow as they are."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Iterator, Mapping
from typing import Any
from unittest import mock

import torch
import torch.nn.functional as F
from torch import SymBool, SymFloat, SymInt, Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

_STOCK_BATCHED_NMS = "torchvision.ops.boxes", "torchvision.ops"


class Idioms(TorchFunctionMode):
    """`buffers` gives the traced tensor for the id of each real buffer, which a model may also hold outside its
    modules, as in a cache object."""

    def __init__(self, buffers: Mapping[int, Tensor]) -> None:
        super().__init__()
        self._buffers = buffers

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if self._buffers and not torch.compiler.is_dynamo_compiling():
            args, kwargs = self._traced(args), {key: self._traced(value) for key, value in kwargs.items()}
        if function is Tensor.__bool__:  # Asked here, the question is seen to be the model's and not PyTorch's.
            truth = args[0].item()
            return bool(truth if isinstance(truth, bool | SymBool) else truth != 0)
        if function in (torch.equal, Tensor.equal):
            return args[0].shape == args[1].shape and bool((args[0] == args[1]).all().item())
        if function in (torch.allclose, Tensor.allclose):
            return bool(torch.isclose(*args, **kwargs).all().item())
        if function is torch.as_tensor and len(args) == 1 and _holds_sizes(args[0]):
            return torch.tensor(*args, **kwargs)
        if function in (F.max_pool1d, torch.max_pool1d) and args and _holds_sizes(list(args[0].shape)):
            return _max_pool1d(*args, **kwargs)
        if _is_grouped_product(function) and args[0].dim() == 2 and args[1].dim() == 3:
            return _grouped_product(*args, **kwargs)
        return function(*args, **kwargs)

    def _traced(self, argument: Any) -> Any:
        if type(argument) in (tuple, list):
            return type(argument)(map(self._traced, argument))
        return self._buffers.get(id(argument), argument)


def _holds_sizes(data: Any) -> bool:
    return any(isinstance(leaf, SymInt | SymFloat | SymBool) for leaf in tree_leaves(data))


def _max_pool1d(
    x: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Tensor:
    """PyTorch's own fixes every size of its input. With indices, the call goes to another function."""

    def pair(height: int, width: Any) -> list[Any]:
        return [height, *tree_leaves(width)]

    window = pair(1, kernel_size), pair(1, stride or kernel_size), pair(0, padding), pair(1, dilation)
    return torch.max_pool2d(x.unsqueeze(-2), *window, ceil_mode).squeeze(-2)


def _is_grouped_product(function: Any) -> bool:
    return function is torch._grouped_mm or getattr(function, "__name__", "").startswith("grouped_mm_fallback")


def _grouped_product(
    rows: Tensor, weights: Tensor, offs: Tensor, bias: Tensor | None = None, out_dtype: torch.dtype | None = None
) -> Tensor:
    """How a mixture of experts multiplies: the rows up to each offset by one matrix. Each row is multiplied once."""
    groups = (torch.arange(rows.shape[0])[:, None] >= offs).sum(1)
    result = rows.new_zeros(rows.shape[0], weights.shape[2])
    for group in range(weights.shape[0]):
        own = (groups == group).nonzero()[:, 0]
        product = rows.index_select(0, own) @ weights[group]
        result = result.index_put((own,), product if bias is None else product + bias[group])
    return result.to(out_dtype or result.dtype)


@contextlib.contextmanager
def library_idioms() -> Iterator[None]:
    """torchvision's batched_nms chooses by the number of boxes among ways to one result."""
    with contextlib.ExitStack() as patches:
        for name in _STOCK_BATCHED_NMS:
            if module := sys.modules.get(name):
                patches.enter_context(
                    mock.patch.object(module, "batched_nms", functools.partial(_batched_nms, module.nms))
                )
        yield


def _batched_nms(nms: Any, boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Tensor:
    """Moves each class's boxes so far from the others' that none overlap."""
    coordinates = torch.cat([boxes.flatten(), boxes.new_zeros(1)])  # Of no boxes too, there is then a largest.
    spacing = coordinates.max() - coordinates.min() + 1
    return nms(boxes + (idxs.to(boxes.dtype) * spacing)[:, None], scores, iou_threshold)


def without_inference_mode() -> contextlib.AbstractContextManager[Any]:
    """Its tensors do not count their writes, and the tracer goes by that count."""
    return mock.patch.multiple(torch.inference_mode, __enter__=lambda _: None, __exit__=lambda *_: None)


@contextlib.contextmanager
def without_fast_attention() -> Iterator[None]:
    """The fast path of nn.TransformerEncoder turns a padded batch into a nested tensor, which no file can hold."""
    enabled = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(enabled)
