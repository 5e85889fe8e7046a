"""narrow_int64 and its pass."""

import pytest
import torch
from conftest import Net, assert_same, dynamic, plans_in
from executorch.exir import EdgeCompileConfig, schema, to_edge, to_edge_transform_and_lower
from torch import nn
from torch.export import Dim

import wick

CAST = "dim_order_ops::_to_dim_order_copy"


def int64_users(path):
    """The operators, casts aside, that read or write an int64 tensor. "stored" stands for a constant."""
    users = set()
    for plan in plans_in(path):

        def is_int64(index, plan=plan):
            value = plan.values[index].val
            if isinstance(value, schema.TensorList | schema.OptionalTensorList):
                return any(is_int64(item) for item in value.items if item >= 0)
            return isinstance(value, schema.Tensor) and value.scalar_type == schema.ScalarType.LONG

        calls = (i.instr_args for i in plan.chains[0].instructions if isinstance(i.instr_args, schema.KernelCall))
        users |= {plan.operators[call.op_index].name for call in calls if any(map(is_int64, call.args))}
        users |= {
            "stored" for i, value in enumerate(plan.values) if is_int64(i) and getattr(value.val, "data_buffer_idx", 0)
        }
    return {name.removeprefix("aten::") for name in users - {CAST}}


def test_arithmetic_constants_and_factories_become_int32(round_trip, path):
    def forward(m, x, lengths, ids):
        mask = torch.arange(x.shape[1]) < lengths[:, None]
        filled = torch.where(mask, x.long() + m.offsets, torch.scalar_tensor(-1, dtype=torch.int64))
        joined = torch.cat([filled, torch.full((2, 1), 7), ids.long() * 3], 1)
        found = torch.bucketize(x, torch.tensor([0.0, 1.0]))
        return joined, mask.cumsum(1), mask.sum(), m.table(lengths), x[0][lengths % 2], found, lengths, x * 10**10

    model = Net(forward, offsets=nn.Parameter(torch.tensor([-3]), requires_grad=False), table=nn.Embedding(9, 2))
    calls = [(torch.randn(2, n) * 9, torch.tensor([3, 1]), torch.ones(2, 2, dtype=torch.int32)) for n in (5, 8)]
    round_trip(model, *calls, narrow_int64=True, dynamic_shapes=dynamic({1: Dim("n", min=2, max=8)}, None, None))
    assert int64_users(path) == set()


def test_only_operators_that_demand_int64_see_it(round_trip, path):
    def forward(m, x, history):
        best, at = x.topk(2)
        chosen = history.gather(1, at // 2).scatter(1, torch.full((3, 1), 1), x.argmin(1, keepdim=True) + 1)
        return best, chosen, x.argmax(1) * x.max(1).indices, x.sort(1).indices[:, 0] - 1, (x > 0).nonzero() + 1

    round_trip(Net(forward), (torch.randn(3, 6), torch.randint(50, (3, 4))), narrow_int64=True)
    assert int64_users(path) == {"topk", "gather", "scatter", "argmin", "argmax", "max", "sort", "nonzero"}


def test_state_and_branches_are_narrowed(exported, path):
    def forward(m, x):
        m.count.add_(x.sum())
        return torch.cond(m.count > 45, lambda x: x * 2, lambda x: x - 1, (x,)) + m.count

    model, x = Net(forward, count=torch.tensor(40)), torch.tensor([1, 2])
    program = exported(model, (x,), narrow_int64=True)
    for _ in range(3):
        assert_same(program, model, x)
    assert int64_users(path) == set()


def test_a_view_of_the_bits_keeps_its_width(round_trip):
    round_trip(Net(lambda m, x: (x + 1).view(torch.int32)), (torch.tensor([-3, 4]),), narrow_int64=True)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda m, x: x + m.big, r"big holds 4294967296.*\n.*\n.*x \+ m.big"),
        (lambda m, x: x + torch.full((2,), -(2**40)), r"fill_value.*-1099511627776.*\n.*\n.*torch.full"),
        (lambda m, x: x * 2**33, r"8589934592.*\n.*\n.*x \* 2\*\*33"),
        (lambda m, x: x * 2**20 * 2**20, "output 0 of forward is wrong"),
    ],
)
def test_what_does_not_fit_is_an_error(path, function, message):
    with pytest.raises(wick.ExportError, match=message):
        wick.export(Net(function, big=torch.tensor([2**32, 1])), (torch.tensor([1, 2]),), path, narrow_int64=True)


def test_the_pass_works_in_a_stock_lowering_and_leaves_chosen_nodes_alone(path):
    model, x = (
        Net(lambda m, x: ((x - 1) * m.big, x + m.small), big=torch.tensor([2**40]), small=torch.tensor([3])),
        torch.tensor([5, 6]),
    )
    narrow = wick.NarrowInt64Pass(keep=lambda node: "mul" in node.name)
    edge = to_edge_transform_and_lower(torch.export.export(model, (x,)), transform_passes=[narrow])
    path.write_bytes(edge.to_executorch().buffer)
    assert_same(wick.load(path), model, x, tolerance=0)
    assert int64_users(path) == {"mul", "stored"}


def test_the_pass_leaves_its_argument_as_it_was():
    model, x = Net(lambda m, x: x + m.small, small=torch.tensor([3])), torch.tensor([2**40])
    edge = to_edge(torch.export.export(model, (x,)), compile_config=EdgeCompileConfig())
    edge.transform([wick.NarrowInt64Pass()])
    assert edge.exported_program().module()(x).item() == 2**40 + 3
    assert model.small.dtype == edge.exported_program().state_dict["small"].dtype == torch.int64
