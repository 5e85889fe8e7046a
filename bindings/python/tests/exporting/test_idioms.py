"""How model authors compute with sizes, and the forms in which models come."""

import math

import pytest
import torch
import torch.nn.functional as F
import transformers
from conftest import Net, assert_same, dynamic, plans_in
from torch import nn
from torch.export import Dim

import wick
from wick._export import build

R = torch.randn
UP_TO_64 = dynamic({0: Dim("n", min=2, max=64)})


def test_python_conversions_keep_a_size_dynamic(round_trip):
    def forward(m, x):
        frames = int(math.ceil(len(x) / 5))  # noqa: RUF046 (as models have it)
        return F.pad(x, (0, frames * 5 - len(x))).view(frames, 5) / float(x.shape[0]), torch.as_tensor(len(x))

    round_trip(Net(forward), (R(13),), (R(64),), (R(10),), (R(2),), dynamic_shapes=UP_TO_64)
    assert not {"int", "len", "float"} & set(globals()) and math.__name__ == "math"


@pytest.mark.parametrize(
    "pool",
    [
        nn.MaxPool1d(2),
        nn.MaxPool1d((3,), (2,), (1,), ceil_mode=True),
        nn.MaxPool1d(3, 1, dilation=2, return_indices=True),
        lambda x: torch.max_pool1d(x[0], 3, [], 1),
        nn.AvgPool1d(3, 2, 1),
        nn.AdaptiveAvgPool1d(1),
        nn.AdaptiveMaxPool1d(1),
    ],
)
def test_pooling_keeps_a_length_dynamic(round_trip, pool):
    shapes = dynamic({0: Dim("b", max=4), 2: Dim("n", min=12, max=40)})
    round_trip(Net(lambda m, x: pool(x)), (R(2, 3, 21),), (R(4, 3, 40),), (R(1, 3, 12),), dynamic_shapes=shapes)


def test_size_arithmetic_in_tensors(round_trip):
    def forward(m, x):
        frames = torch.ceil((x.shape[0] - m.window) / m.hop + 1).long()
        return F.pad(x, (0, (frames - 1) * m.hop + m.window - x.shape[0]))

    model = Net(forward, window=torch.tensor(2), hop=torch.tensor(4))
    round_trip(model, (R(13),), (R(64),), (R(10),), dynamic_shapes=UP_TO_64)


@pytest.mark.parametrize("length", [16, 13])
def test_padding_that_is_skipped_when_there_is_none(round_trip, length):
    def forward(m, x):
        if x.shape[0] % 8 != 0:
            x = F.pad(x, (0, 8 - x.shape[0] % 8))
        return x.view(-1, 8).sum(1)

    def with_outer_remainder(m, x):
        return x.sum() if len(x) % 8 == 0 else F.pad(x, (0, -len(x) % 8)).sum()

    round_trip(Net(with_outer_remainder), (R(length),), (R(24),), (R(63),), dynamic_shapes=UP_TO_64)
    round_trip(Net(forward), (R(length),), (R(24),), (R(63),), dynamic_shapes=UP_TO_64)


@pytest.mark.parametrize(
    "condition", [lambda n: n < 20, lambda n: n > 5, lambda n: n == 8, lambda n: n % 3 == 1 or n > 50]
)
def test_each_side_of_a_branch_on_a_size_is_kept(round_trip, path, condition):
    def forward(m, x):
        return {"y": m.fc(x) if condition(x.shape[0]) else x[1:, :2].cos(), "count": x.shape[0] + 1}

    calls = [(R(length, 3),) for length in (8, *range(2, 65))]
    round_trip(Net(forward, fc=nn.Linear(3, 3)), *calls, dynamic_shapes=UP_TO_64)
    assert wick.load(path).methods == ("forward",)


def test_choosing_a_side_leaves_the_inputs_alone(round_trip):
    model = Net(lambda m, x: x * 2 if len(x) > 20 else x * 4)
    round_trip(model, (R(8),), (R(64),), tolerance=0, dynamic_shapes=UP_TO_64)


class BothConditions(nn.Module):
    def forward(self, x):
        return x * 2 if x.shape[0] % 2 == 0 and x.shape[0] % 7 == 0 else x + 1


@pytest.mark.filterwarnings("ignore:the model draws random")
@pytest.mark.parametrize(
    "function",
    [
        BothConditions(),
        torch.jit.script(BothConditions()),
        lambda x: x.clamp(max=9) if len(x) % 2 == 0 else x + 0,
        lambda x: (x * 2 if len(x) % 2 == 0 else x + 1) + torch.rand_like(x) * 1e-9,
    ],
)
def test_a_side_that_verification_would_miss(round_trip, function):
    parts = {"inner": function} if isinstance(function, nn.Module) else {}
    model = Net(lambda m, x: getattr(m, "inner", function)(x), **parts)
    round_trip(model, (R(9),), (R(28) * 50,), (R(30),), dynamic_shapes=UP_TO_64)


def test_branches_on_an_area_and_on_a_count_of_frames(round_trip):
    by_area = Net(lambda m, x: x * 2 if x.numel() > 2000 else x + 1)
    round_trip(by_area, (R(8, 9),), (R(50, 50),), dynamic_shapes=dynamic({0: Dim("h", max=99), 1: Dim("w", max=99)}))
    by_frames = Net(lambda m, x: x * 2 if len(x) // 160 == 50 else x + 1)
    round_trip(by_frames, (R(900),), (R(8010),), dynamic_shapes=dynamic({0: Dim("n", max=160_000)}))


def test_a_layer_that_raises_and_is_called_again(round_trip):
    def forward(m, x):
        try:
            return m.fc(x, lengths=None)
        except TypeError:
            return m.fc(x)

    round_trip(Net(forward, fc=nn.Linear(3, 2)), (R(4, 3),))


def test_a_method_in_inference_mode(round_trip):
    round_trip(Net(torch.inference_mode()(lambda m, x: x[torch.arange(2)] + 1)), (R(4),))


def test_a_view_has_the_sizes_that_were_asked_for(round_trip):
    def forward(m, x):
        chunks = F.pad(x, (0, 4 - x.shape[1] % 4)).view(2, -1, 4)
        assert type(chunks.shape[2]) is int
        return chunks

    round_trip(Net(forward), (R(2, 9),), (R(2, 20),), dynamic_shapes=dynamic({1: Dim("n", max=64)}))


def test_memory_for_a_size_that_divides_by_itself(round_trip, path):
    def forward(m, x):
        n = len(x)
        return x.new_ones((n * n + 1) // n, n) * x

    round_trip(Net(forward), (R(9),), (R(64),), dynamic_shapes=UP_TO_64)
    assert sum(plans_in(path)[0].non_const_buffer_sizes) < 4 * 64 * 64 * 4


def test_an_stft_of_a_whole_number_of_hops(round_trip):
    def forward(m, x):
        x = F.pad(x, (0, math.ceil(x.shape[1] / 4) * 4 - x.shape[1]))
        return torch.stft(x, 16, 4, window=torch.hann_window(16), normalized=True, return_complex=True).abs()

    round_trip(Net(forward), (R(2, 30),), (R(2, 41),), dynamic_shapes=dynamic({1: Dim("n", min=16, max=64)}))


def test_a_loop_over_chunks(round_trip):
    def forward(m, x):
        return torch.cat([x[start : start + 40].flip(0) for start in range(0, len(x), 40)])

    round_trip(Net(forward), *[(R(length),) for length in (8, *range(2, 65))], dynamic_shapes=UP_TO_64)


def test_a_long_loop_over_chunks_is_refused_at_its_line(path, monkeypatch):
    def forward(m, x):
        return torch.cat([x[start : start + 40].flip(0).sin().cos() for start in range(0, len(x), 40)])

    monkeypatch.setattr(build, "_MOST_ADDED_CALLS", 2)
    with pytest.raises(wick.ExportError, match=r"holds only up to 39\n  at .*test_idioms.py:\d+"):
        wick.export(Net(forward), (R(8),), path, dynamic_shapes=UP_TO_64)


def test_indices_that_are_computed_from_constants(round_trip):
    def forward(m, x):
        y = torch.zeros_like(x)
        for row, column in torch.cartesian_prod(torch.arange(2), torch.arange(3).flip(0)):
            y[:, row, column] = x[:, 1 - row, column] * int(column + 1)
        return y

    round_trip(Net(forward), (R(5, 2, 3),), (R(9, 2, 3),), dynamic_shapes=UP_TO_64)


def test_a_transformer_encoder_with_a_padding_mask(exported):
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 1).eval()
    model = Net(lambda m, x, padding: m.encoder(x, src_key_padding_mask=padding), encoder=encoder)
    x, padding = R(2, 5, 8), torch.arange(5) >= torch.tensor([[5], [3]])
    with torch.no_grad():
        torch.testing.assert_close(exported(model, (x, padding))(x, padding)[~padding], model(x, padding)[~padding])


def language_model(name, **settings):
    model = getattr(transformers, name)
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2, "num_key_value_heads": 1}
    return model(model.config_class(vocab_size=32, num_hidden_layers=1, **sizes, **settings)).eval()


def test_a_mixture_of_experts_called_by_keyword(path):
    model = language_model("MixtralForCausalLM", num_local_experts=4)
    shapes = {"input_ids": {1: Dim("n", max=16)}}
    wick.export(model, (), path, kwargs={"input_ids": torch.randint(32, (1, 5))}, dynamic_shapes=shapes)
    program = wick.load(path, structured=True)
    for length in (1, 16):
        tokens = torch.randint(32, (1, length))
        with torch.no_grad():
            torch.testing.assert_close(program(input_ids=tokens)["logits"], model(input_ids=tokens).logits)


def test_the_static_cache_wrapper_of_transformers(exported):
    from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

    model = language_model("LlamaForCausalLM")
    cache = {"batch_size": 1, "max_cache_len": 8}
    model.generation_config = transformers.GenerationConfig(
        use_cache=True, cache_implementation="static", cache_config=cache
    )
    tokens, wrapper = torch.randint(32, (1, 4)), TorchExportableModuleWithStaticCache(model)
    program = exported(wrapper, (), kwargs={"input_ids": tokens[:, :1], "cache_position": torch.tensor([0])})
    steps = [program(input_ids=tokens[:, i : i + 1], cache_position=torch.tensor([i])) for i in range(4)]
    with torch.no_grad():
        torch.testing.assert_close(torch.cat(steps, 1), model(input_ids=tokens).logits)


def test_an_exported_program_keeps_its_dynamic_shapes(exported):
    model = Net(lambda m, x, y: m.fc(x).sum() + y, fc=nn.Linear(3, 2))
    n = Dim("n", max=9)
    program = torch.export.export(model, (R(4, 3), R(9)), dynamic_shapes=dynamic({0: n}, {0: 2 * n + 1}))
    loaded = exported(program, (R(4, 3), R(9)))
    for size in (1, 9):
        assert_same(loaded, model, R(size, 3), R(2 * size + 1))


class Streaming(nn.Module):
    """Makes its state in the first call."""

    def __init__(self, first: float = 0.0):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(4, 4), nn.Linear(4, 4)])
        self.context, self.first, self.batch = torch.zeros(0), first, 0

    def forward(self, x: torch.Tensor, rate: int = 2):
        if rate not in [1, 2]:
            raise ValueError(f"no rate {rate}")
        if self.batch != x.shape[0]:
            self.context = torch.full((x.shape[0], 2, 4), self.first, dtype=torch.float32)
        x = torch.cat([self.context, x[:, ::rate]], 1)
        self.context, self.batch = x[:, -2:], x.shape[0]
        for layer in self.layers:
            x = layer(x).relu()
        return x, x.sum(1)


def test_a_scripted_module_with_state(exported):
    scripted = torch.jit.script(Streaming())
    program = exported(scripted, (R(2, 6, 4),), dynamic_shapes={"x": {1: Dim("t", min=4, max=20)}})
    for length in (6, 20, 5):
        assert_same(program, scripted, R(2, length, 4))


def test_scripted_state_that_does_not_start_as_zeros_is_refused(exported):
    with pytest.raises(wick.ExportError, match="does not start as zeros"):
        exported(torch.jit.script(Streaming(first=1.0)), (R(2, 6, 4),))


def test_a_traced_module_inside_a_plain_one(round_trip):
    inner = Net(lambda m, x: m.fc(x).view(x.shape[0] * 2, -1).to(torch.float64), fc=nn.Linear(3, 4))
    model = Net(lambda m, x: m.traced(x) + 1, traced=torch.jit.trace(inner, R(5, 3)))
    round_trip(model, (R(5, 3),), (R(9, 3),), dynamic_shapes=UP_TO_64)
    assert isinstance(model.traced, torch.jit.ScriptModule)
