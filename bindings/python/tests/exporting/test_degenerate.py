"""On flat and zero-padded inputs, a fault of the optimizer is refused, and a model that amplifies rounding is not."""

import math

import pytest
import torch
from conftest import Net
from torch import nn

import wick
from wick._export import build


def is_flat(x):
    return bool((x == x.flatten()[0]).all())


def is_padded(x):
    return bool((x[..., -1] == 0).all())


def refuse(*_):
    raise wick.Error("no such luck")


@pytest.fixture
def faulty(monkeypatch):
    """Makes Wick change its first output on some inputs: with the optimizer, or else also without."""

    def install(applies, change, also_in_reference=False):
        def load(contents, reference=False):
            program = wick.load(contents, reference=reference)
            run = program._run

            def run_badly(method, inputs, as_tensors):
                first, *others = run(method, inputs, as_tensors)
                return (change(first) if applies(inputs[0]) else first, *others)

            if also_in_reference or not reference:
                program._run = run_badly
            return program

        monkeypatch.setattr(build, "load", load)

    return install


@pytest.mark.parametrize(
    ("applies", "change", "message"),
    [
        (is_flat, lambda y: y * 1.03, "on a flat input: in output 0, .* where reference=True gives"),
        (is_padded, lambda y: y * math.nan, "on a zero-padded input: .* it is nan"),
        (is_padded, refuse, "on a zero-padded input: it is refused, .*no such luck"),
    ],
)
def test_a_fault_of_the_optimizer_is_refused(faulty, path, applies, change, message):
    faulty(applies, change)
    with pytest.raises(wick.ExportError, match=f"the optimizer changes forward {message}"):
        wick.export(nn.Linear(16, 4), (torch.randn(2, 16),), path)
    assert not path.exists()


def test_a_large_fault_is_refused_even_in_the_norm_of_a_constant(faulty, path):
    faulty(is_flat, lambda y: y + 0.6)
    with pytest.raises(wick.ExportError, match="on a flat input"):
        wick.export(nn.InstanceNorm1d(4), (torch.randn(1, 4, 50),), path)


@pytest.mark.parametrize("change", [lambda y: y + 1, refuse])
def test_only_a_difference_from_the_reference_counts(faulty, path, change):
    faulty(is_flat, change, also_in_reference=True)
    wick.export(nn.Linear(16, 4), (torch.randn(2, 16),), path)
    assert path.exists()


def standardized(x):
    return (x - x.mean(-1, keepdim=True)) / x.std(-1, keepdim=True)


@pytest.mark.parametrize(
    ("function", "other_rounding"),
    [
        (lambda m, x: standardized(x), lambda y: torch.ones_like(y)),
        (lambda m, x: nn.functional.layer_norm(x, (64,)), lambda y: y + 1e-3),
        (lambda m, x: x.argmax(-1), lambda y: y + 5),
        (lambda m, x: x[x > x.mean()], lambda y: torch.ones(128)),
    ],
)
def test_what_rounding_decides_may_differ(faulty, path, function, other_rounding):
    faulty(is_flat, other_rounding)
    wick.export(Net(function), (torch.randn(2, 64),), path)
    assert path.exists()


def spectrum(m, x):
    bins = torch.stft(x, 64, window=m.window, return_complex=True)
    return bins.abs().log(), bins / bins.abs()


def stack_of_norms():
    return nn.Sequential(*(layer for _ in range(4) for layer in (nn.Conv1d(8, 8, 3), nn.InstanceNorm1d(8))))


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: Net(spectrum, window=torch.hann_window(64)), (1, 512)),
        (stack_of_norms, (1, 8, 100)),
        (lambda: Net(lambda m, x: standardized(m.conv(x)), conv=nn.Conv1d(8, 8, 3)), (1, 8, 100)),
        (lambda: Net(lambda m, x: x / x.norm(dim=-1, keepdim=True)), (8, 16)),
    ],
)
def test_an_ill_conditioned_model_exports(round_trip, make, shape):
    round_trip(make(), (torch.randn(shape),), tolerance=1e-3)
