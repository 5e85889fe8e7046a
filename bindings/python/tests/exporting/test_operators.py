"""Layers that become one operator, and files for ExecuTorch's own runtime."""

import pytest
import torch
from conftest import Net, dynamic, plans_in
from torch import nn
from torch.export import Dim
from torchvision import ops

import wick

R = torch.randn
BATCH_AND_LENGTH = dynamic({0: Dim("batch", max=5), 1: Dim("length", max=30)})


def operators_in(path):
    (plan,) = plans_in(path)
    calls = (each.instr_args for each in plan.chains[0].instructions)
    return [plan.operators[call.op_index].name for call in calls if hasattr(call, "op_index")]


@pytest.mark.parametrize(
    "layer",
    [
        lambda: nn.LSTM(4, 6, 2, batch_first=True, bidirectional=True, proj_size=3),
        lambda: nn.GRU(4, 6, 2, batch_first=True, bias=False),
        lambda: nn.RNN(4, 6, 2, batch_first=True, nonlinearity="relu"),
    ],
)
def test_a_recurrent_layer_is_one_instruction_at_any_batch_and_length(round_trip, path, layer):
    model = Net(lambda m, x: m.layer(x), layer=layer())
    round_trip(model, (R(2, 7, 4),), (R(5, 30, 4),), (R(1, 1, 4),), dynamic_shapes=BATCH_AND_LENGTH)
    assert sum(name.startswith("wick_recurrent::") for name in operators_in(path)) == 2


def test_packed_sequences(round_trip):
    def forward(m, x, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
        outputs, (last, _) = m.layer(packed)
        return nn.utils.rnn.pad_packed_sequence(outputs, batch_first=True), last

    model = Net(forward, layer=nn.LSTM(4, 6, batch_first=True, bidirectional=True))
    batch = Dim("batch", max=5)
    calls = [(R(len(lengths), 9, 4), torch.tensor(lengths)) for lengths in ([3, 9, 5], [1, 1], [2, 7, 7, 1, 8])]
    round_trip(model, *calls, dynamic_shapes=dynamic({0: batch}, {0: batch}))


def boxes(count):
    corners = torch.rand(count, 2) * 8
    return torch.cat([corners, corners + 2 + torch.rand(count, 2) * 5], 1)


def test_a_detectors_tail(round_trip):
    def forward(m, image, regions, scores, classes):
        kept = regions[ops.batched_nms(regions, scores, classes, 0.3)]
        return ops.roi_align(m.conv(image, m.offsets(image)), [kept], 3, 0.5, aligned=True)

    model = Net(forward, offsets=nn.Conv2d(2, 18, 3, padding=1), conv=ops.DeformConv2d(2, 3, 3, padding=1))
    calls = [(R(1, 2, 8, 8), boxes(20), torch.rand(20), torch.randint(3, (20,))) for _ in range(2)]
    round_trip(model, *calls)


@pytest.mark.parametrize("shapes", [None, dynamic({1: Dim("length", max=9)})])
def test_a_file_for_executorch_holds_only_its_operators(round_trip, path, shapes):
    model = Net(lambda m, x: m.layer(x)[0], layer=nn.GRU(4, 6, batch_first=True))
    round_trip(model, (R(2, 3, 4),), dynamic_shapes=shapes, target="executorch")
    assert not any(name.startswith("wick") for name in operators_in(path))


def test_what_executorch_cannot_run_is_refused_for_it(path):
    model = Net(lambda m, x: torch.special.i0e(x))
    with pytest.raises(wick.ExportError, match=r"(?s)ExecuTorch's runtime cannot.*i0e.*test_operators\.py"):
        wick.export(model, (R(3),), path, target="executorch")
    assert not path.exists()
