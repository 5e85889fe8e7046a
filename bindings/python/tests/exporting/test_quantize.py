"""quantize=."""

import copy

import pytest
import torch
from conftest import Net, dynamic, plans_in
from torch import nn
from torch.export import Dim

import wick


def distance(got, want):
    return float((got - want).norm() / want.norm())


@torch.no_grad()
@pytest.mark.parametrize(
    ("scheme", "share", "limit"), [("int8", 0.3, 0.03), ("dynamic-int8", 0.3, 0.03), ("int4", 0.2, 0.2)]
)
def test_files_shrink_and_the_error_is_reported(path, scheme, share, limit):
    model = nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 256), nn.LayerNorm(256))
    before, x = copy.deepcopy(model.state_dict()), torch.randn(4, 256)
    calibration = [(torch.randn(n, 256),) for n in (4, 8, 3)] if scheme == "int8" else None
    shapes = ({0: Dim("rows", max=8)},)
    report = wick.export(model, (x,), path, quantize=scheme, calibration=calibration, dynamic_shapes=shapes)

    assert report.size == path.stat().st_size < share * 2 * 256 * 256 * 4
    assert 1e-4 < distance(wick.load(path)(x), model(x)) <= report.errors["forward"][0] * 1.001 < limit
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert type(model[0].weight) is nn.Parameter


@pytest.mark.parametrize("scheme", ["int8", "dynamic-int8"])
def test_a_convolutional_mask_between_float_transforms(path, scheme):
    def forward(m, x):
        spectrum = torch.stft(x, 32, 8, window=m.window, return_complex=True)
        return torch.istft(spectrum * m.mask(spectrum.abs()[:, None])[:, 0], 32, 8, window=m.window, length=x.shape[1])

    mask = nn.Sequential(nn.Conv2d(1, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 1, 1), nn.Sigmoid())
    model, x = Net(forward, window=torch.hann_window(32), mask=mask), torch.randn(1, 200)
    options = {
        "calibration": [x] if scheme == "int8" else None,
        "dynamic_shapes": dynamic({1: Dim("n", min=32, max=400)}),
    }
    assert 1e-5 < wick.export(model, (x,), path, quantize=scheme, **options).errors["forward"][0] < 0.05


class Listener(nn.Module):
    def __init__(self):
        super().__init__()
        self.front, self.back = nn.Linear(4, 8), nn.Linear(8, 3)
        self.register_buffer("heard", torch.ones(1, 8))

    def listen(self, x):
        self.heard.copy_(self.front(x))

    def classify(self):
        return self.back(self.heard)


def test_a_method_that_is_not_calibrated_stays_in_float(path):
    model, x = Listener(), torch.randn(1, 4) / 9
    wick.export(model, {"listen": (x,), "classify": ()}, path, quantize="int8", calibration={"listen": [(x,)]})
    assert {plan.name: len(plan.delegates) for plan in plans_in(path)} == {"listen": 1, "classify": 0}


def test_calibration_calls_run_in_order_on_shared_state(path):
    model, x = Listener(), torch.randn(1, 4) * 50
    calls = [("listen", (x,)), ("classify", ())]
    report = wick.export(model, dict(calls), path, quantize="int8", calibration=calls)
    assert 0 < report.errors["classify"][0] < 0.05
    assert model.heard.eq(1).all()


@pytest.mark.parametrize("scheme", ["dynamic-int8", "int4"])
def test_a_model_with_nothing_to_quantize_is_refused(path, scheme):
    with pytest.raises(wick.ExportError, match=r"no (layer|nn\.Linear)"):
        wick.export(nn.Tanh(), (torch.ones(3),), path, quantize=scheme)
