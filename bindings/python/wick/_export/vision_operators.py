"""Tells PyTorch what a .pte file needs to hold torchvision's operators: their out variants, and bounds on results."""

from __future__ import annotations

import functools

import torch
from torch import Tensor

_NAMES = ("nms", "roi_align", "deform_conv2d")


def declare() -> torch.library.Library | None:
    """Does nothing unless torchvision has been imported."""
    return _library() if hasattr(torch.ops.torchvision, "nms") else None


@functools.cache  # A declaration lasts as long as its library.
def _library() -> torch.library.Library:
    library = torch.library.Library("torchvision", "FRAGMENT")
    for name in _NAMES:
        schemas = {s.overload_name: str(s) for s in torch._C._jit_get_schemas_for_operator(f"torchvision::{name}")}
        if "out" not in schemas:
            parameters = schemas[""].partition("(")[2].rpartition(") ->")[0]
            library.define(f"{name}.out({parameters}, *, Tensor(a!) out) -> Tensor(a!)")
    torch.library.register_fake("torchvision::nms", _kept_boxes, lib=library, allow_override=True)
    return library


def _kept_boxes(boxes: Tensor, scores: Tensor, threshold: float) -> Tensor:
    """torchvision's own description does not say that there are no more than came in."""
    most = boxes.shape[0]
    if isinstance(most, torch.SymInt):
        bound = most.node.shape_env.bound_sympy(most.node.expr).upper
        most = int(bound) if bound.is_Integer else None
    count = 0 if most == 0 else torch.library.get_ctx().new_dynamic_size(max=most)
    return boxes.new_empty(count, dtype=torch.int64)
