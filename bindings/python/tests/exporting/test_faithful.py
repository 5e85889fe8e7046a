"""Dtypes, state, and the files that the stock exporter gets wrong in silence."""

import copy
import math

import pytest
import torch
from conftest import Net, assert_same, dynamic
from torch import nn
from torch.export import Dim

import wick


def test_mixed_integer_dtypes_are_kept(round_trip):
    def forward(m, x, y):
        return x % y, x // m.stride, x + m.offsets, m.small * 2, torch.maximum(x, y)

    offsets = nn.Parameter(torch.tensor([2**40, -5, 7]), requires_grad=False)
    model = Net(forward, offsets=offsets, stride=torch.tensor(4), small=torch.tensor([1, 2, 3], dtype=torch.int8))
    round_trip(model, (torch.tensor([7, -7, 2**31 - 1], dtype=torch.int32), torch.tensor([2, 3, -4])), tolerance=0)


def test_python_numbers_neither_round_nor_promote(round_trip):
    model = Net(lambda m, double, count, half: (double * 0.1, 0.3 - double, count + 1, count / 2, half * 2.0))
    inputs = torch.randn(3, dtype=torch.float64), torch.tensor(5, dtype=torch.int32), torch.tensor(1.5).half()
    round_trip(model, inputs, tolerance=1e-15)


def test_operators_without_an_out_variant_are_rewritten(round_trip):
    def forward(m, x, index):
        put = torch.ops.aten._unsafe_index_put(x, [index], x[:2], True)
        folded = nn.functional.fold(x[None], (3, 3), 2)
        return (
            put,
            folded,
            torch.ops.aten._unsafe_index(x, [index]),
            nn.functional.interpolate(x[None], 7, mode="linear"),
        )

    round_trip(Net(forward), (torch.randn(4, 4), torch.tensor([1, 1])))


def test_sizes_take_part_in_any_arithmetic(round_trip):
    def forward(m, x):
        n = x.shape[0]
        return (
            x * n**-0.5,
            x / n,
            x + n**2,
            x[: math.floor(n / 2.5)],
            x[: (n + 1) // 2],
            torch.cond(n != 3, torch.sin, torch.cos, (x,)),
        )

    round_trip(
        Net(forward), *[(torch.randn(n),) for n in (6, 3, 9)], dynamic_shapes=dynamic({0: Dim("n", min=3, max=9)})
    )


class Accumulator(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm1d(3)
        self.register_buffer("total", torch.randn(2, 3))
        self.register_buffer("count", torch.tensor(40), persistent=False)
        self.register_buffer("cache", torch.zeros(100_000))

    def forward(self, x):
        self.count = self.count + 1
        self.cache[:3] += x[0]
        return self.total.add_(self.norm(x)) * self.count + self.cache[:3]

    def read(self):
        return self.total.view(-1) + self.count


def test_written_buffers_keep_their_first_values_and_zeros_take_no_room(exported, path):
    model = Accumulator().eval()
    program = exported(model, (torch.randn(2, 3),))
    for _ in range(3):
        assert_same(program, model, torch.randn(2, 3))
    assert path.stat().st_size < 20_000


def test_buffers_of_inner_modules_may_be_assigned_and_swapped(exported):
    def delay(m, x):
        oldest, m.older, m.newer = m.older, m.newer, x
        return oldest

    model = nn.Sequential(Net(delay, older=torch.randn(3), newer=torch.randn(3)))
    program = exported(model, (torch.randn(3),))
    for _ in range(4):
        assert_same(program, model, torch.randn(3))


def test_methods_share_state(exported):
    model, x = Accumulator().eval(), torch.randn(2, 3)
    program, first = exported(model, {"read": (), "forward": (x,)}), model.read()
    for _ in range(2):
        assert_same(lambda: torch.from_numpy(program.run("read")), model.read)
        assert_same(program, model, x)
    program.reset()
    assert torch.equal(torch.from_numpy(program.run("read")), first)


@pytest.mark.parametrize("options", [{}, {"narrow_int64": True}, {"dynamic_shapes": ({0: Dim("n", max=9)},)}])
def test_the_model_is_left_as_it_was(path, options):
    model, x = Accumulator(), torch.randn(2, 3)
    before, buffers, seed = copy.deepcopy(model), list(model.buffers()), torch.get_rng_state()
    try:
        wick.export(model, (x,), path, **options)
    except wick.ExportError:
        assert "dynamic_shapes" in options
    assert model.training and model.norm.training and model.norm.weight.requires_grad
    assert all(a is b for a, b in zip(model.buffers(), buffers, strict=True))
    torch.testing.assert_close(dict(model.named_buffers()), dict(before.named_buffers()), rtol=0, atol=0)
    assert vars(model).keys() == vars(before).keys() and torch.equal(torch.get_rng_state(), seed)


def test_a_written_input_comes_back_first_and_the_example_is_untouched(exported):
    x = torch.ones(3)
    written, result = exported(Net(lambda m, x: x.mul_(2).sum()), (x,))(x)
    assert (x.tolist(), written.tolist(), result.item()) == ([1] * 3, [2] * 3, 6)


def test_one_tensor_given_twice_is_two_inputs(round_trip):
    x = torch.randn(3, 4).T
    round_trip(Net(lambda m, a, b: a - 2 * b), (x, x), (torch.randn(4, 3), torch.randn(4, 3)))


def test_a_length_equal_to_the_channel_count_stays_dynamic(round_trip):
    model = Net(
        lambda m, x: (m.norm(m.layer(x).transpose(1, 2)) + 1).transpose(1, 2).clone(),
        layer=nn.Conv1d(8, 16, 1),
        norm=nn.LayerNorm(16),
    )
    calls = [(torch.randn(1, 8, length),) for length in (16, 8, 32)]
    round_trip(model, *calls, dynamic_shapes=dynamic({2: Dim("time", min=4, max=32)}))


def test_derived_and_shared_dims(round_trip):
    n = Dim("n", min=1, max=8)
    calls = [(torch.randn(4 * size), torch.randn(size)) for size in (3, 1, 8)]
    round_trip(Net(lambda m, x, y: x.view(-1, 4).sum(1) + y), *calls, dynamic_shapes=dynamic({0: 4 * n}, {0: n}))


def test_a_view_of_a_channels_last_tensor(round_trip):
    image = torch.randn(1, 8, 3, 5).contiguous(memory_format=torch.channels_last)
    round_trip(Net(lambda m, x: nn.functional.pixel_shuffle(x, 2) + 1), (image,))


def test_a_conds_result_survives_the_next_cond(round_trip):
    def inner(x):
        return torch.cond(x.sum() > 1, lambda x: x.exp().sin() * 2, lambda x: x.cos().tanh() - 1, (x,)) + x

    def forward(m, x):
        first = torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,))
        return first, torch.cond(x[0] > 0, inner, lambda x: (x + 1).relu() * x, (first,))

    round_trip(Net(forward), *[(torch.randn(4),) for _ in range(12)])


def test_random_models_are_verified_by_shape(path):
    with pytest.warns(UserWarning, match="random numbers"):
        wick.export(Net(lambda m, x: x + torch.randn_like(x)), (torch.ones(3),), path)
