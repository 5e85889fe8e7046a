"""Chooses the codes and the scales of a matrix that has a row for each output."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor

from .operators import BLOCK, Coded

# How many steps a group's largest weight may be from 0. Beyond 8 it is clipped, and the others get finer steps.
_REACHES = (7.0, 7.4, 7.7, 8.0, 8.3, 8.6, 9.0, 9.5)
_DAMPING = 0.03  # Of the mean square of the inputs. It keeps a small calibration from being learned by heart.
_BATCH = 128
_ROWS_AT_ONCE = 1 << 16  # Groups. So many stay in the cache.


def to_8_bits(matrix: Tensor, unit: int = BLOCK) -> Coded:
    """With one scale for each row, which is padded to a multiple of `unit`."""
    scales = matrix.abs().amax(1, keepdim=True) / 127
    codes = (matrix / scales).nan_to_num(0).round().clamp(-127, 127).to(torch.int8)
    return Coded(F.pad(codes, (0, -matrix.shape[1] % unit)), scales, 8)


def to_4_bits(matrix: Tensor, moments: Tensor | None = None) -> Coded:
    """`moments` are the sums of the products of each two inputs, if typical inputs are known."""
    padding = -matrix.shape[1] % BLOCK
    matrix = F.pad(matrix, (0, padding))
    importance = torch.ones(matrix.shape[1])
    if moments is not None and 0 < (typical := moments.diagonal().mean()) < torch.inf:
        moments = F.pad(moments / typical, (0, padding, 0, padding)) + _DAMPING * torch.eye(matrix.shape[1])
        importance = moments.diagonal().sqrt()
    else:
        moments = None
    groups = matrix.unflatten(1, (-1, BLOCK))
    parts = groups.split(max(_ROWS_AT_ONCE // BLOCK // groups.shape[1], 1) * 4)
    scales = torch.cat([_best_scales(part, importance.view(-1, BLOCK)) for part in parts]).to(torch.bfloat16)
    steps = scales.float().repeat_interleave(BLOCK, 1)
    codes = _nearest(matrix, steps) if moments is None else _making_up_for_errors(matrix, steps, moments)
    if padding:
        codes[:, -padding:] = 0
    return Coded(codes.to(torch.int8), scales, 4)


def _nearest(weights: Tensor, steps: Tensor) -> Tensor:
    return (weights / steps).nan_to_num_(0).round_().clamp_(-8, 7)


def _best_scales(groups: Tensor, importance: Tensor) -> Tensor:
    """A scale has the sign that gives the largest weight the longer side, of -8 against 7."""
    largest = groups.gather(2, groups.abs().argmax(2, keepdim=True))
    weighted = groups * importance
    best, best_gain = torch.zeros(groups.shape[:2]), torch.zeros(groups.shape[:2])
    for reach in _REACHES:
        codes = _nearest(groups, largest / -reach)
        # By least squares, for these codes. The error that is left is a constant less the gain.
        overlap = (codes * weighted).sum(2)
        scales = (overlap / (codes.square_() * importance).sum(2)).nan_to_num_(0)
        gain = scales.double() * overlap
        best, best_gain = torch.where(gain > best_gain, scales, best), torch.maximum(gain, best_gain)
    return best


def _making_up_for_errors(matrix: Tensor, steps: Tensor, moments: Tensor) -> Tensor:
    """Rounds one input's weights after the other, the most important first, and moves those that are left so as to undo
    the error on typical inputs. This is GPTQ (Frantar et al., 2022)."""
    order = moments.diagonal().argsort(descending=True)
    weights, steps = (each.T[order].contiguous() for each in (matrix, steps))
    backwards = order.flip(0)
    factor = torch.linalg.cholesky(moments[backwards][:, backwards].double()).flip(0, 1).float()
    # Column i says how the errors of the inputs before it move its own weights.
    shares = (factor / factor.diagonal()).T.contiguous()
    codes, errors = torch.empty_like(weights), torch.empty_like(weights)
    for first in range(0, len(order), _BATCH):
        end = min(first + _BATCH, len(order))
        targets = weights[first:end].addmm(shares[first:end, :first], errors[:first])
        for i in range(first, end):
            codes[i] = _nearest(targets[i - first].addmv(errors[first:i].T, shares[i, first:i]), steps[i])
            torch.addcmul(weights[i], codes[i], steps[i], value=-1, out=errors[i])
    return codes[order.argsort()].T
