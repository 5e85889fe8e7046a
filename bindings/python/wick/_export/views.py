"""Gives a view the sizes that the model asked for.

PyTorch works them out by splitting dimensions, so that `x.view(-1, 10)` ends in `n // (n // 10)`. With each further
view these expressions grow, until a dual-path separator takes minutes to trace.
"""

from __future__ import annotations

import contextlib
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch._prims_common import is_contiguous_or_false, make_contiguous_strides_for
from torch._subclasses import FakeTensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode


def sizes_as_asked() -> contextlib.AbstractContextManager[Any]:
    stock = torch._refs._reshape_view_helper_core_alg

    def view(tensor: Tensor, shape: Any, allow_copy: bool) -> Tensor:
        is_only_described = isinstance(tensor, FakeTensor) and get_proxy_mode() is None  # No graph gets the as_strided.
        if is_only_described and is_contiguous_or_false(tensor):
            return tensor.as_strided(shape, make_contiguous_strides_for(shape))
        return stock(tensor, shape, allow_copy)

    return mock.patch.object(torch._refs, "_reshape_view_helper_core_alg", view)
