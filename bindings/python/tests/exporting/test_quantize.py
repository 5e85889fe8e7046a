"""quantize=."""

import copy

import pytest
import torch
from conftest import Net, dynamic, plans_in
from torch import nn
from torch.export import Dim

import wick

pytestmark = pytest.mark.filterwarnings("ignore:the quantized model has")


def operators_of(plan):
    return {operator.name for operator in plan.operators}


def mlp(width=64):
    return nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))


def distance(got, want):
    return float((got - want).norm() / want.norm())


@torch.no_grad()
@pytest.mark.parametrize(
    ("scheme", "share", "limit"),
    [
        ("int8", 0.3, 0.03),
        ("dynamic-int8", 0.3, 0.03),
        ("int4", 0.2, 0.2),
        ("weight-int8", 0.3, 0.01),
        ("weight-int4", 0.2, 0.2),
    ],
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


@torch.no_grad()
def test_int8_layers_take_an_empty_batch(path):
    def forward(m, x):
        return m.head(m.norm(m.up(x).mean(2)).flatten(1))

    model = Net(forward, up=nn.ConvTranspose2d(3, 4, 2, 2), norm=nn.BatchNorm1d(4), head=nn.Linear(40, 2))
    x = torch.randn(2, 3, 4, 5)
    shapes = dynamic({0: Dim("batch", min=0, max=4)})
    report = wick.export(model, (x,), path, quantize="int8", calibration=[x], dynamic_shapes=shapes)
    assert report.float_layers == () and report.errors["forward"][0] < 0.1
    assert wick.load(path)(x[:0]).shape == (0, 2)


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
    assert ["wick_int8::linear" in operators_of(plan) for plan in plans_in(path)] == [False, True]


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


def in_branch(m, x):
    return torch.cond(x.sum() > 0, lambda x: m.first(x), lambda x: m.second(x), (x,))


def in_loop(m, x):
    steps = torch.zeros((), dtype=torch.int64)
    return torch.while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, m.step(x).tanh()), (steps, x))[1]


def tied():
    model = nn.Sequential(nn.Embedding(500, 64), nn.Linear(64, 500, bias=False))
    model[1].weight = model[0].weight
    return model


LAYERS = {
    "embedding": lambda: (nn.Embedding(500, 64), torch.tensor([[3, 499, 0]])),
    "tied head": lambda: (tied(), torch.tensor([3, 499, 0])),
    "lstm": lambda: (Net(lambda m, x: m.rnn(x)[0], rnn=nn.LSTM(96, 96, 2)), torch.randn(5, 2, 96)),
    "gru": lambda: (Net(lambda m, x: m.rnn(x)[0], rnn=nn.GRU(96, 96, bidirectional=True)), torch.randn(5, 2, 96)),
    "x @ w": lambda: (Net(lambda m, x: x @ m.w, w=nn.Parameter(torch.randn(250, 150))), torch.randn(2, 9, 250)),
    "w @ x": lambda: (Net(lambda m, x: m.w @ x, w=nn.Parameter(torch.randn(160, 256))), torch.randn(3, 256, 5)),
    "einsum": lambda: (
        Net(lambda m, x: torch.einsum("btd,dhk->bthk", x, m.w), w=nn.Parameter(torch.randn(256, 4, 40))),
        torch.randn(2, 3, 256),
    ),
    "experts": lambda: (Net(lambda m, x: x @ m.w, w=nn.Parameter(torch.randn(4, 128, 80))), torch.randn(2, 4, 3, 128)),
    "conv1d": lambda: (nn.Conv1d(64, 128, 5, stride=2, padding=3, groups=2), torch.randn(2, 64, 30)),
    "conv3d": lambda: (nn.Conv3d(16, 64, 3, padding=1), torch.randn(1, 16, 4, 5, 6)),
    "transposed": lambda: (nn.ConvTranspose1d(64, 64, 8, stride=4), torch.randn(1, 64, 10)),
    "weight norm": lambda: (nn.utils.parametrizations.weight_norm(nn.Conv1d(64, 128, 3)), torch.randn(1, 64, 10)),
    "attention": lambda: (
        Net(lambda m, x: m.mha(x, x[:3], x[1:4])[0], mha=nn.MultiheadAttention(128, 4)),
        torch.randn(6, 1, 128),
    ),
    "cond": lambda: (Net(in_branch, first=nn.Linear(128, 128), second=nn.Linear(128, 128)), torch.randn(2, 128)),
    "loop": lambda: (Net(in_loop, step=nn.Linear(192, 192)), torch.randn(2, 192)),
    "float16": lambda: (mlp(128).half(), torch.randn(3, 128).half()),
    "bfloat16": lambda: (nn.Conv2d(32, 96, 3).bfloat16(), torch.randn(1, 32, 6, 6).bfloat16()),
}


@torch.no_grad()
@pytest.mark.parametrize("scheme", ["int8", "dynamic-int8", "int4"])
@pytest.mark.parametrize("name", LAYERS)
def test_every_layer_with_weights_shrinks(path, name, scheme):
    model, x = LAYERS[name]()
    report = wick.export(model, (x,), path, quantize=scheme, calibration=[(x,)] if scheme == "int8" else None)
    assert report.size < 1.3 * sum(weight.numel() for weight in model.parameters()) + 8000
    assert 1e-4 < report.errors["forward"][0] < (0.2 if scheme == "int4" else 0.05)
    assert not any(plan.delegates for plan in plans_in(path))


@torch.no_grad()
@pytest.mark.parametrize("scheme", ["int8", "dynamic-int8"])
def test_the_report_names_the_worst_layer_and_keep_float_spares_it(path, scheme):
    model, x = nn.Sequential(nn.Linear(64, 64), nn.Linear(64, 64), nn.Linear(64, 64)), torch.randn(8, 64)
    model[0].weight[0], model[0].bias[0], model[1].weight[:, 0] = 0, 0, 60  # It sets the scales, and meets only zeros.
    options = {"quantize": scheme, "calibration": [(x,)] if scheme == "int8" else None}
    with pytest.raises(wick.ExportError, match=r"(?s)relative error of .* keep_float= leaves them out: 1 \("):
        wick.export(model, (x,), path, **options)
    assert not path.exists()
    with pytest.warns(UserWarning, match="relative error of"):
        report = wick.export(model, (x,), path, max_error=2, **options)
    assert next(iter(report.layer_errors)) == "1" and report.layer_errors["1"] > 0.5
    report = wick.export(model, (x,), path, keep_float=["1"], **options)
    assert report.errors["forward"][0] < 0.05
    assert "1: keep_float names it" in str(report)


def test_keep_float_refuses_unknown_names(path):
    with pytest.raises(ValueError, match="keep_float has 'head'"):
        wick.export(mlp(), (torch.ones(1, 64),), path, quantize="int4", keep_float=["head"])


@torch.no_grad()
def test_keep_float_takes_one_module_and_its_steps_need_no_weights(path):
    model, x = nn.Sequential(nn.Linear(8, 8), nn.Sigmoid(), nn.Linear(8, 8)), torch.randn(4, 8)
    report = wick.export(model, (x,), path, quantize="int8", calibration=[x], keep_float=model[1])
    assert [str(each) for each in report.float_layers] == ["sigmoid in 1: keep_float names it"]


@torch.no_grad()
def test_weights_on_the_left_have_a_scale_for_each_row(path):
    gains = torch.logspace(0, -4, 32)[:, None]
    model = Net(lambda m, x: torch.einsum("od,bdt->bot", m.w, x), w=nn.Parameter(torch.randn(32, 64) * gains))
    wick.export(model, (x := torch.randn(1, 64, 5),), path, quantize="weight-int8")
    assert distance(wick.load(path)(x) / gains, model(x) / gains) < 0.01


@torch.no_grad()
def test_a_large_parameter_that_no_layer_reads_is_reported(path):
    model = Net(lambda m, x: m.head(x + m.places), places=nn.Parameter(torch.randn(64, 64)), head=nn.Linear(64, 64))
    report = wick.export(model, (torch.randn(64, 64),), path, quantize="weight-int8")
    assert [each.layer for each in report.float_layers] == ["places"]


@torch.no_grad()
def test_a_filter_bank_stays_in_float(path):
    model = Net(lambda m, x: m.head(x @ m.bank), bank=torch.rand(64, 32), head=nn.Linear(32, 8))
    report = wick.export(model, (torch.randn(2, 64),), path, quantize="weight-int8")
    assert [each.layer for each in report.float_layers] == ["bank"]


@torch.no_grad()
def test_calibration_rounds_4_bits_better(path):
    model, mixing = nn.Linear(128, 64, bias=False), torch.randn(128, 128) * torch.logspace(0, -2, 128)[:, None]
    x, typical = torch.randn(32, 128) @ mixing, [(torch.randn(32, 128) @ mixing,) for _ in range(16)]
    plain, calibrated = (
        wick.export(model, (x,), path, quantize="weight-int4", calibration=given).errors["forward"][0]
        for given in (None, typical)
    )
    assert calibrated < 0.6 * plain


@torch.no_grad()
def test_a_layer_that_4_bits_would_spoil_keeps_8(path):
    model, x = mlp(), torch.randn(8, 64)
    model[0].weight[:, ::32], x[:, ::32] = 2, 0
    report = wick.export(model, (x,), path, quantize="int4")
    assert report.layer_errors["0"] < 0.1 and report.layer_errors["2"] > 0.03


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.keys, self.values = nn.Buffer(torch.zeros(1, 2, 256, 40)), nn.Buffer(torch.zeros(1, 2, 256, 40))

    def forward(self, x, positions):
        self.keys.index_copy_(2, positions, x[:, :2])
        self.values.index_copy_(2, positions, x[:, 2:4] * 3)
        visible = torch.arange(256) <= positions[:, None]
        return nn.functional.scaled_dot_product_attention(x, self.keys, self.values, visible, enable_gqa=True)


@torch.no_grad()
@pytest.mark.parametrize(("cache", "bytes_each", "limit"), [("float16", 2, 1e-3), ("int8", 1.1, 2e-2)])
def test_caches_take_fewer_bits(path, cache, bytes_each, limit):
    model, length = Decoder(), Dim("length", max=16)
    wick.export(
        model, (torch.randn(1, 6, 5, 40), torch.arange(5)), path, dynamic_shapes=({2: length}, {0: length}), cache=cache
    )
    program = wick.load(path)
    assert len(program.save_state()) < 2 * model.keys.numel() * bytes_each + 1000
    for positions in torch.arange(41).split([16, 16, 1, 2, 6]):
        x = torch.randn(1, 6, len(positions), 40)
        assert 1e-6 < distance(program(x, positions), model(x, positions)) < limit


def in_one_buffer(m, x):
    m.cache[0, :, :, 3:5], m.cache[1, :, :, 3:5] = x, -x
    return nn.functional.scaled_dot_product_attention(x, m.cache[0], m.cache[1])


def rolling(m, x):
    keys = torch.cat([m.cache[0], x], 2)
    m.cache.copy_(keys[None, :, :, 2:])
    return nn.functional.scaled_dot_product_attention(x, keys, keys)


@torch.no_grad()
@pytest.mark.parametrize("forward", [in_one_buffer, rolling])
def test_so_do_caches_that_are_stacked_or_joined(path, forward):
    model = Net(forward, cache=torch.randn(2, 1, 2, 64, 40))
    wick.export(model, (torch.randn(1, 2, 2, 40),), path, cache="int8")
    program = wick.load(path)
    assert len(program.save_state()) < 1.1 * model.cache.numel() + 1000
    for x in torch.randn(3, 1, 2, 2, 40):
        assert 1e-6 < distance(program(x), model(x)) < 2e-2


def test_a_model_without_a_cache_is_refused(path):
    with pytest.raises(wick.ExportError, match="cache= found no"):
        wick.export(mlp(), (torch.ones(1, 64),), path, cache="int8")


@torch.no_grad()
@pytest.mark.parametrize(
    "config",
    [
        lambda ao: ao.Int8WeightOnlyConfig(),
        lambda ao: ao.IntxWeightOnlyConfig(torch.int4, ao.PerGroup(32)),
        lambda ao: ao.IntxWeightOnlyConfig(torch.int4, ao.PerGroup(16), mapping_type=ao.MappingType.ASYMMETRIC),
        lambda ao: ao.Int8DynamicActivationIntxWeightConfig(torch.int4, ao.PerGroup(64)),
        lambda ao: ao.IntxWeightOnlyConfig(torch.int8, ao.PerAxis(0), mapping_type=ao.MappingType.ASYMMETRIC),
        lambda ao: ao.Int8DynamicActivationInt8WeightConfig(),
    ],
)
def test_models_that_torchao_has_quantized_export_as_they_are(path, config):
    from torchao import quantization as ao

    model = mlp(128)
    ao.quantize_(model, config(ao))
    report = wick.export(model, (torch.randn(3, 128),), path)
    assert report.errors["forward"][0] < 5e-3
    assert report.size < 1.5 * 2 * 128 * 128


def by_pt2e(model, x, is_dynamic=False):
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xq
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    config = xq.get_symmetric_quantization_config(is_per_channel=True, is_dynamic=is_dynamic)
    observed = prepare_pt2e(torch.export.export(model, (x,)).module(), xq.XNNPACKQuantizer().set_global(config))
    observed(x)
    return convert_pt2e(observed)


@torch.no_grad()
@pytest.mark.parametrize("is_dynamic", [False, True])
def test_so_do_models_that_pt2e_has_converted(path, is_dynamic):
    x = torch.randn(3, 64)
    assert wick.export(by_pt2e(mlp(), x, is_dynamic), (x,), path).errors["forward"][0] < 0.01


@torch.no_grad()
def test_a_code_that_integers_round_the_other_way_is_no_fault_of_the_optimizer(path):
    model, x = nn.Sequential(nn.Linear(4, 4096), nn.ReLU()), torch.ones(2, 4)
    x[0, 0] = 40  # So no nudge of a flat input changes its codes.
    assert wick.export(by_pt2e(model, x), (x,), path).errors["forward"][0] < 0.01


@pytest.mark.filterwarnings("ignore")
def test_eager_mode_is_refused_by_name(path):
    model = torch.ao.quantization.quantize_dynamic(mlp(), {nn.Linear})
    with pytest.raises(wick.ExportError, match="0 was quantized in eager mode"):
        wick.export(model, (torch.ones(1, 64),), path)


@torch.no_grad()
@pytest.mark.parametrize("target", ["host", "executorch"])
def test_an_additive_mask_gets_no_codes(path, target):
    def attend(m, x, keep):
        scores = m.q(x) @ m.k(x).transpose(1, 2) * 0.5 + (1.0 - keep[:, None]) * -10000.0
        return scores.softmax(-1) @ x

    model = Net(attend, q=nn.Linear(32, 32), k=nn.Linear(32, 32))
    inputs = (torch.randn(1, 8, 32), torch.tensor([[1.0] * 6 + [0.0] * 2]))
    report = wick.export(model, inputs, path, quantize="int8", calibration=[inputs], target=target)
    assert report.errors["forward"][0] < 0.05
    assert bool(plans_in(path)[0].delegates) == (target == "executorch")
