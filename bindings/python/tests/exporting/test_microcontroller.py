"""target="microcontroller": static int8, what export does in the optimizer's place, and the plan of memory."""

import random
from collections import Counter

import pytest
import torch
import torch.nn.functional as F
from conftest import Net, dynamic, plans_in
from torch import nn
from torch.export import Dim

import wick
from wick._export.placement import Block, place

ENDS = {"quantize_per_tensor": 1, "dequantize_per_tensor": 1}
MOVES = {"permute_copy", "slice_copy", "select_copy", "view_copy", "cat", "constant_pad_nd", "copy_"}


def calls_in(path):
    """How often the first method calls each operator."""
    plan = plans_in(path)[0]
    counts = Counter(plan.operators[each.instr_args.op_index].name for each in plan.chains[0].instructions)
    del counts["executorch_prim::et_view"]
    return {name.partition("::")[2]: count for name, count in counts.items()}


@pytest.fixture
def export(path):
    def run(model, *inputs, most_error=0.05, calibration=None, **options):
        calibration = calibration or [inputs]
        report = wick.export(
            model, inputs, path, quantize="int8", calibration=calibration, target="microcontroller", **options
        )
        assert 1e-5 < max(report.errors["forward"]) < most_error
        return report

    return run


@pytest.fixture
def in_int8(export, path):
    """Checks that the model is in integers from end to end, and that the optimizer's own plan gives the same codes as
    the file's overlapping one. Gives the calls of the integer operators."""

    def run(model, x, **options):
        assert export(model, x, **options).float_layers == ()
        torch.testing.assert_close(
            wick.load(path)(x), wick.load(path, reference=True)(x), rtol=0, atol=0, check_stride=False
        )
        calls = {name: count for name, count in calls_in(path).items() if name not in MOVES}
        assert [calls.pop(name) for name in ENDS] == [1, 1]
        return calls

    return run


def between_convolutions(function, channels=4, **parts):
    return Net(
        lambda m, x: m.last(function(m, m.first(x))), first=nn.Conv2d(2, 4, 3), last=nn.Conv2d(channels, 3, 1), **parts
    )


def settled(norm):
    norm.running_mean.normal_(0, 0.2)
    norm.running_var.uniform_(0.5, 2)
    return norm


def test_a_residual_network_stays_in_8_bits_throughout(in_int8, path):
    def forward(m, x):
        x = m.stem(x)
        y = m.block(x)
        y += x
        return m.head(torch.relu(y))

    stem = nn.Sequential(
        nn.Conv2d(3, 8, 3, 2, 1, bias=False), settled(nn.BatchNorm2d(8)), nn.MaxPool2d(3, 2, 1), nn.ReLU(True)
    )
    block = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.ReLU6(), nn.Conv2d(8, 8, (1, 2), padding="same"))
    head = nn.Sequential(
        nn.AvgPool2d(2), nn.Flatten(), nn.Dropout(), nn.Linear(48, 5), settled(nn.BatchNorm1d(5)), nn.Softmax(1)
    )
    calls = in_int8(Net(forward, stem=stem, block=block, head=head), torch.randn(2, 3, 16, 24))
    assert calls == {
        "conv2d": 2,
        "depthwise_conv2d": 1,
        "max_pool2d": 1,
        "add": 1,
        "avg_pool2d": 1,
        "linear": 1,
        "softmax": 1,
    }
    assert calls_in(path)["permute_copy"] == 1


def test_signals_groups_and_a_dynamic_batch(in_int8):
    layers = nn.Sequential(nn.Conv1d(4, 12, 3, dilation=2, groups=4), nn.ReLU(), nn.MaxPool1d(2), nn.Conv1d(12, 6, 2))
    model = Net(lambda m, x: m.layers(x).mean(-1), layers=layers)
    calls = in_int8(model, torch.randn(3, 4, 30), dynamic_shapes=dynamic({0: Dim("batch", max=4)}))
    assert [calls[name] for name in ("conv2d", "max_pool2d", "avg_pool2d")] == [2, 1, 1]


BETWEEN = {
    "padding": (lambda m, x: F.pad(x, (0, 1, 2, 0)), {}),
    "padding with a value": (lambda m, x: F.pad(x, (1, -1, 0, 2), value=3.0), {"lookup": 0}),
    "reflection": (lambda m, x: F.pad(x, (2, 1, 0, 3), "reflect"), {"resample": 1}),
    "activations": (lambda m, x: F.hardswish(x * torch.sigmoid(1.7 * x)) + 1, {"lookup": 1}),
    "step": (lambda m, x: F.hardshrink(x) + x.sign(), {"lookup": 1}),
    "gate": (lambda m, x: x * F.hardsigmoid(x.mean((2, 3), keepdim=True)), {"avg_pool2d": 1, "lookup": 1, "mul": 1}),
    "difference": (lambda m, x: x - x.amax(1, keepdim=True), {"max_pool2d": 1, "broadcast_add": 1}),
    "constant": (lambda m, x: x + torch.linspace(-1, 1, 42).view(6, 7), {"broadcast_add": 1}),
    "norm": (lambda m, x: m.norm(x.relu()).relu(), {"depthwise_conv2d": 1}),
    "halves": (lambda m, x: torch.cat([x[:, 2:].tanh(), x[:, :2]], 1), {"lookup": 2}),
    "shuffle": (lambda m, x: x.view(1, 2, 2, 6, 7).transpose(1, 2).reshape(1, 4, 6, 7), {}),
    "softmax": (lambda m, x: (4 * x).softmax(1), {"softmax": 1}),
    "nearest": (lambda m, x: F.interpolate(x, scale_factor=1.7), {"resample": 1}),
    "bilinear": (lambda m, x: F.interpolate(x, (13, 5), mode="bilinear"), {"resample": 1}),
    "ceiling": (lambda m, x: F.max_pool2d(x, 2, ceil_mode=True), {"max_pool2d": 1}),
}


@pytest.mark.parametrize("name", BETWEEN)
def test_layers_between_convolutions_stay_in_8_bits(in_int8, name):
    function, calls = BETWEEN[name]
    model = between_convolutions(function, norm=settled(nn.BatchNorm2d(4)))
    assert in_int8(model, torch.randn(1, 2, 8, 9)) == {"conv2d": 2} | {
        name: count for name, count in calls.items() if count
    }


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.ConvTranspose2d(4, 6, 2, 2),
        lambda: nn.ConvTranspose2d(4, 6, (4, 3), (2, 3), (1, 4), (1, 2), groups=2, dilation=(1, 2)),
        lambda: nn.ConvTranspose2d(4, 4, 1, 2, output_padding=1),
        lambda: nn.ConvTranspose1d(4, 3, 8, 4, 2),
    ],
)
def test_transposed_convolutions(in_int8, make):
    layer = make()
    x = torch.randn(2, 4, *[7, 5][: len(layer.stride)])
    assert in_int8(nn.Sequential(layer, nn.ReLU()), x) == {"conv2d": 1}


def test_products_with_a_constant_on_either_side(in_int8):
    model = Net(lambda m, x: m.left @ (x @ m.right.T + 1).relu(), left=torch.randn(3, 5), right=torch.randn(7, 8))
    assert in_int8(model, torch.randn(2, 5, 8)) == {"linear": 2}


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
def test_recurrent_layers(export, path, kind):
    model = Net(lambda m, x: m.head(m.layer(x)[0]), layer=kind(6, 20, 2, bidirectional=True), head=nn.Linear(40, 3))
    report = export(model, torch.randn(9, 2, 6), dynamic_shapes=dynamic({0: Dim("steps", max=40)}))
    assert report.float_layers == ()
    assert calls_in(path)[kind.__name__.lower()] == 2


@torch.no_grad()
def test_recurrent_state_keeps_16_bits_from_call_to_call(export, path):
    def forward(m, x):
        hidden, memory = m.cell(x, (m.hidden, m.memory))
        m.hidden.copy_(hidden)
        m.memory.copy_(memory)
        return hidden

    model = Net(forward, cell=nn.LSTMCell(4, 8), hidden=torch.zeros(1, 8), memory=torch.zeros(1, 8))
    model.cell.bias_ih[8:16] = 5  # It forgets slowly, so 8 bits would drift.
    stream = torch.randn(200, 1, 4)
    export(model, stream[0], calibration=[(x,) for x in stream])
    program = wick.load(path)
    got, want = (torch.cat([run(x) for x in stream]) for run in (program, model))
    assert (got - want).abs().mean() < 0.01


def test_the_report_names_each_layer_in_float(export, path):
    report = export(between_convolutions(lambda m, x: m.norm(x), norm=nn.GroupNorm(2, 4)), torch.randn(1, 2, 8, 8))
    assert [(each.layer, each.reason) for each in report.float_layers] == [
        ("group_norm in norm", "it has no integer form")
    ]
    assert f"of flash and an arena of {report.arena:,}" in str(report) and "group_norm in norm" in str(report)
    assert calls_in(path)["quantize_per_tensor"] == 2


@pytest.mark.parametrize("hidden", [-1e4, -torch.inf, torch.finfo(torch.float32).min])
def test_a_mask_stays_in_float_even_if_calibration_hides_nothing(export, path, hidden):
    def forward(m, x, keep):
        weights = (m.scores(x) + torch.zeros_like(x).masked_fill(~keep, hidden)).softmax(-1)
        return m.values(weights), weights

    model, x = Net(forward, scores=nn.Linear(8, 8), values=nn.Linear(8, 4)), torch.randn(16, 8)
    report = export(model, x, torch.ones(16, 8, dtype=torch.bool))
    assert any("mask" in each.reason for each in report.float_layers)
    _, weights = wick.load(path)(x, torch.arange(8).expand(16, 8) != 3)
    assert (weights == 0).all(0).tolist() == [column == 3 for column in range(8)]


def test_a_layer_before_a_logarithm_stays_in_float(export):
    model = Net(
        lambda m, x: m.head((x.exp().pow(3) @ m.filters + 1e-6).log()), filters=torch.eye(8), head=nn.Linear(8, 4)
    )
    reasons = {each.layer.split()[0]: each.reason for each in export(model, torch.randn(64, 8)).float_layers}
    assert reasons["matmul"] == "8 bits are too few for the log of its result"


@torch.no_grad()
def test_a_channel_without_weights_keeps_its_bias(export, path):
    model = nn.Sequential(nn.Linear(8, 3))
    model[0].weight[1], model[0].bias[1] = 1e-12, 1
    x = 0.001 * torch.randn(4, 8)
    export(model, x)
    assert wick.load(path)(x)[:, 1].tolist() == pytest.approx([1] * 4, abs=0.01)


def test_a_cameras_bytes_are_codes_already(export, path):
    model = Net(lambda m, x: m.layer(x.permute(0, 3, 1, 2) / 255), layer=nn.Conv2d(3, 4, 3))
    export(model, torch.randint(256, (1, 8, 8, 3), dtype=torch.uint8))
    assert calls_in(path) == {"lookup": 1, "conv2d": 1, "permute_copy": 1, "dequantize_per_tensor": 1}


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@torch.no_grad()
def test_codes_go_in_and_out_channels_last_in_the_room_of_one_image(export, path, dtype):
    model = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 8, 3, padding=1))
    x = torch.randn(1, 8, 64, 64).contiguous(memory_format=torch.channels_last)
    assert export(model, x, quantized_io=dtype).arena < 1.2 * x.numel()
    for program in (wick.load(path), wick.load(path, reference=True)):
        (scale, zero_point), (out_scale, out_zero_point) = program.metadata["forward.quantization"]
        codes = program((x / scale + zero_point).round().clamp(-128 * (dtype == "int8"), 255).to(getattr(torch, dtype)))
        assert codes.dtype == getattr(torch, dtype)
        assert ((codes.float() - out_zero_point) * out_scale - model(x)).abs().max() < 0.05
    plan = plans_in(path)[0]
    assert [list(plan.values[index].val.dim_order) for index in plan.inputs + plan.outputs] == [[0, 2, 3, 1]] * 2


def test_quantized_io_needs_static_int8(path):
    with pytest.raises(ValueError, match="quantized_io"):
        wick.export(nn.Linear(2, 2), (torch.randn(2),), path, quantized_io="int8")


def test_float_weights_norms_and_padding_are_folded(round_trip, path):
    layers = [
        nn.ZeroPad2d((1, 1, 2, 2)),
        nn.Conv2d(2, 4, 3),
        settled(nn.BatchNorm2d(4)),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
    ]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(4, 300), settled(nn.BatchNorm1d(300))).eval()
    round_trip(model, (torch.randn(1, 2, 8, 8),), target="microcontroller")
    assert calls_in(path) == {"convolution": 1, "relu": 1, "mean": 1, "addmm": 1}


@pytest.mark.parametrize("after", [lambda z: z, torch.abs, lambda z: z.abs() ** 2])
def test_an_stft_stores_no_frames(round_trip, path, after):
    model = Net(lambda m, x: after(torch.stft(x, 60, 15, window=torch.hann_window(60), return_complex=True)))
    round_trip(
        model,
        (torch.randn(400),),
        (torch.randn(333),),
        dynamic_shapes=dynamic({0: Dim("n", min=100, max=500)}),
        target="microcontroller",
    )
    assert calls_in(path)["stft_v1"] == 1 and not calls_in(path).keys() & {"unfold_copy", "abs", "pow", "cos"}


def test_methods_take_turns_on_one_arena(path):
    class Two(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.ones(()))

        def add(self, x):
            self.total += x.sin().sum()
            return x[:3].cos()

        def scale(self, x):
            return (x * self.total).cos().sum()

    x = torch.randn(10_000)
    report = wick.export(Two(), {"add": (x,), "scale": (x,)}, path, target="microcontroller")
    assert 2 * x.nbytes < report.arena < 2.1 * x.nbytes


@pytest.mark.parametrize("seed", range(20))
def test_blocks_overlap_only_as_allowed(seed):
    draw = random.Random(seed)
    blocks = [Block(16 * draw.randint(1, 20), step, step + draw.choice([1, 1, 3])) for step in range(12)]
    overlaps = {(b, a): 16 * draw.randint(0, 4) for a in blocks for b in blocks if a.last == b.first}
    offsets = place(blocks, overlaps)
    for a in blocks:
        for b in blocks:
            if a.first < b.first <= a.last and -b.size < offsets[b] - offsets[a] < a.size:
                assert offsets[a] - offsets[b] >= overlaps[b, a] and (overlaps[b, a] or offsets[a] == offsets[b])
