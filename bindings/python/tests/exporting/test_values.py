"""Sizes, loops and checks that depend on a tensor's values."""

import re

import pytest
import torch
from conftest import Net, assert_same, dynamic
from torch import nn
from torch._higher_order_ops.map import map as map_rows
from torch._higher_order_ops.scan import scan
from torch.export import Dim

import wick

R, T = torch.randn, torch.tensor


def test_a_slice_by_a_checked_length(round_trip):
    def forward(m, x, length):
        n = length.item()
        torch._check(n >= 1)
        torch._check(n <= 9)
        return x[:, :n].mean(1)

    round_trip(Net(forward), (R(2, 9), T(4)), (R(2, 9), T(9)), (R(2, 9), T(1)))


@pytest.mark.filterwarnings("error:the size that")
def test_bounds_that_follow_from_the_inputs(round_trip):
    def forward(m, x):
        best = torch.unique_consecutive(x.argmax(-1))
        durations = (x[:, 0].sigmoid() * 4).round().long()
        return best[best != 0], m.fc(x.repeat_interleave(durations, 0)), m.fc(x[x[:, 1] > 0])

    calls = (R(12, 4),), (torch.full((40, 4), 9.0),), (torch.full((3, 4), -9.0),)
    round_trip(Net(forward, fc=nn.Linear(4, 2)), *calls, dynamic_shapes=dynamic({0: Dim("t", max=40)}))


def repeated(m, x, counts):
    return x.repeat_interleave(counts, 0)


def test_a_bound_is_guessed_with_a_warning_that_says_how_to_state_it(exported):
    inputs = R(3, 2), T([1, 2, 3])
    with pytest.warns(UserWarning, match="has no bound") as warned:
        assert_same(exported(Net(repeated), inputs), Net(repeated), R(3, 2), T([90, 0, 100]))
    line = re.search(r"bounds=\{'(.*)':", " ".join(str(each.message) for each in warned))[1]
    for bounds in (10, {line: 10}):
        program = exported(Net(repeated), inputs, bounds=bounds)
        assert_same(program, Net(repeated), R(3, 2), T([5, 0, 5]))
        with pytest.raises(wick.Error, match=r"\b10\b"):
            program(R(3, 2), T([5, 1, 5]))


@pytest.mark.parametrize("bounds", [0, 2.5, {"elsewhere.py:1": 9}])
def test_wrong_bounds(exported, bounds):
    with pytest.raises(ValueError, match="bound"):
        exported(Net(lambda m, x: x + 1), (R(3),), bounds=bounds)


def test_a_mask_from_the_longest_length(round_trip):
    def forward(m, x, lengths):
        padding = torch.arange(int(lengths.max().item())) >= lengths[:, None]
        return m.attend(x, x, x, key_padding_mask=padding, need_weights=False)[0]

    model = Net(forward, attend=nn.MultiheadAttention(8, 2, batch_first=True).eval())
    round_trip(model, (R(2, 6, 8), T([6, 3])), (R(2, 6, 8), T([2, 6])))


def test_a_while_loop_whose_values_change_places(round_trip):
    def forward(m, limit, x):
        def step(count, a, b):
            return count + 1, b.clone(), a + b

        return torch.while_loop(lambda count, a, b: count < limit, step, (T(0), x, x * 2))[1:]

    calls = (T(3), R(4)), (T(0), R(2)), (T(7), R(9))
    round_trip(Net(forward), *calls, dynamic_shapes=dynamic(None, {0: Dim("n", max=9)}))


def test_a_scan_with_a_dynamic_batch_and_length(round_trip):
    def forward(m, x):
        def step(state, sample):
            state = state @ m.a + sample
            return state, state.clone()

        return scan(step, x.new_zeros(x.shape[1:]), x)

    shapes = dynamic({0: Dim("t", min=2, max=9), 1: Dim("b", min=2, max=8)})
    round_trip(Net(forward, a=R(4, 4) / 4), (R(5, 3, 4),), (R(9, 2, 4),), (R(2, 8, 4),), dynamic_shapes=shapes)


@pytest.mark.parametrize("target", ["host", "microcontroller", "executorch"])
def test_loops_that_reshape_what_they_carry_or_capture(round_trip, target):
    def forward(m, x):
        total = x.sum(0)

        def step(state, sample):
            state = torch.tanh(m.cell(state) + sample + total.view(2, 4).flip(0).view(8))
            return state, state * 2

        last, steps = scan(step, x.new_zeros(8), x)
        return steps, map_rows(lambda row, other: row.view(4, 2) + other.view(4, 2), x, last)

    model = Net(forward, cell=nn.Linear(8, 8).requires_grad_(False))
    round_trip(model, (R(5, 8),), (R(5, 8),), target=target)


def test_assertions_on_values_are_dropped(round_trip):
    def forward(m, x):
        assert (x == x).all()
        if x.abs().max() > 1e9:
            raise ValueError("too loud")
        assert torch.equal(x, x.clone())
        return x * 2

    round_trip(Net(forward), (R(5),), (R(5),))


@pytest.mark.filterwarnings("error:this file holds only")
def test_a_branch_that_skips_work_on_an_empty_tensor(round_trip):
    def forward(m, x):
        kept = x[x[:, 0] > 0]
        if kept.numel() == 0:
            return x.new_zeros(0, 2)
        return kept * 2

    round_trip(Net(forward), (R(9, 2),), (-R(9, 2).abs(),))


def test_a_branch_that_changes_the_result_is_checked_in_each_call(exported):
    def forward(m, x):
        kept = x[x > 0]
        return x.new_ones(1) if len(kept) == 0 else kept * 2

    with pytest.warns(UserWarning, match="holds only if the size at test_values.py"):
        program = exported(Net(forward), (R(9),))
    assert_same(program, Net(forward), R(9).abs())
    with pytest.raises(wick.Error, match="is not empty"):
        program(-R(9).abs())


def test_a_branch_for_durations_that_are_all_zero(exported):
    def forward(m, x, durations):
        if durations.sum() == 0:
            durations = durations + 1
        frames = x.repeat_interleave(durations)
        return frames * m.table[20 - len(frames) : 20]

    model = Net(forward, table=R(40))
    with pytest.warns(UserWarning, match="is not empty"):
        program = exported(model, (R(3), T([1, 0, 2])), bounds=20)
    assert_same(program, model, R(3), T([4, 2, 1]))
    with pytest.raises(wick.Error, match="is not empty"):
        program(R(3), T([0, 0, 0]))


def test_a_branch_that_compares_such_a_size_with_an_inputs(exported):
    def forward(m, x):
        kept = x[x > 0]
        return kept[:2] if len(kept) * 2 > len(x) else kept * 2

    model = Net(forward)
    with pytest.warns(UserWarning, match="the example's side"):
        program = exported(model, (T([1.0, -1, -1, -1, -1, -1]),), dynamic_shapes=dynamic({0: Dim("n", min=4, max=9)}))
    assert_same(program, model, T([1.0, -1, 2, -1, -1]))
