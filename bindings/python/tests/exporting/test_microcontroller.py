"""quantize="int8" with target="microcontroller"."""

from collections import Counter

import pytest
import torch
from conftest import Net, plans_in
from torch import nn
from torch.export import Dim

import wick


def export(model, x, path, **options):
    """Checks the error, and counts the calls of each operator."""
    report = wick.export(model, (x,), path, quantize="int8", calibration=[x], target="microcontroller", **options)
    assert 1e-5 < report.errors["forward"][0] < 0.05
    (plan,) = plans_in(path)
    calls = (instruction.instr_args for instruction in plan.chains[0].instructions)
    counts = Counter(plan.operators[call.op_index].name for call in calls)
    del counts["executorch_prim::et_view"]
    return {name.replace("quantized_decomposed::", "").removeprefix("aten::"): n for name, n in counts.items()}


ENDS = {"quantize_per_tensor": 1, "dequantize_per_tensor": 1}


def test_a_residual_network_stays_in_8_bits_throughout(path):
    def forward(m, x):
        x = m.stem(x)
        y = m.block(x)
        y += x
        return m.head(torch.relu(y))

    stem = nn.Sequential(nn.Conv2d(3, 8, 3, 2, 1, bias=False), nn.BatchNorm2d(8), nn.MaxPool2d(3, 2, 1), nn.ReLU(True))
    block = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.ReLU6(), nn.Conv2d(8, 8, (1, 2), padding="same"))
    head = nn.Sequential(nn.AvgPool2d(2), nn.Flatten(), nn.Dropout(), nn.Linear(48, 5))
    model = Net(forward, stem=stem, block=block, head=head)
    integer = {"conv2d": 2, "depthwise_conv2d": 1, "max_pool2d": 1, "add": 1, "avg_pool2d": 1, "linear": 1}
    calls = export(model, torch.randn(2, 3, 16, 24), path)
    on_codes = {"permute_copy": 2, "dim_order_ops::_clone_dim_order": 1, "clamp": 1}
    assert calls == {f"wick_int8::{name}": n for name, n in integer.items()} | ENDS | on_codes


def test_signals_groups_and_a_dynamic_batch(path):
    layers = nn.Sequential(nn.Conv1d(4, 12, 3, dilation=2, groups=4), nn.ReLU(), nn.MaxPool1d(2), nn.Conv1d(12, 6, 2))
    model = Net(lambda m, x: m.layers(x).mean(-1), layers=layers)
    calls = export(model, torch.randn(3, 4, 30), path, dynamic_shapes=(({0: Dim("batch", max=4)},),))
    assert [calls[f"wick_int8::{name}"] for name in ("conv2d", "max_pool2d", "avg_pool2d")] == [2, 1, 1]
    assert ENDS.items() <= calls.items()


@pytest.mark.parametrize("between", [nn.Tanh(), nn.AvgPool2d(3, 1, 1, count_include_pad=False)])
def test_what_has_no_integer_form_runs_in_float_between_layers(path, between):
    calls = export(nn.Sequential(nn.Conv2d(2, 4, 3), between, nn.Conv2d(4, 3, 1)), torch.randn(1, 2, 8, 8), path)
    assert calls["wick_int8::conv2d"] == calls["quantize_per_tensor"] == calls["dequantize_per_tensor"] == 2


@torch.no_grad()
def test_a_channel_without_weights_keeps_its_bias(path):
    model = nn.Sequential(nn.Linear(8, 3))
    model[0].weight[1], model[0].bias[1] = 1e-12, 1
    x = 0.001 * torch.randn(4, 8)
    export(model, x, path)
    assert wick.load(path)(x)[:, 1].tolist() == pytest.approx([1] * 4, abs=0.01)
