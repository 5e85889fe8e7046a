"""Files from ExecuTorch's own Cortex-M backend give the codes of that backend's reference operators."""

import sys
from unittest import mock

import pytest
import torch
import torch.nn.functional as F
from conftest import Net, plans_in
from torch import nn

import wick


def lowered(model, x, explicit):
    sys.modules.setdefault("tosa_serializer", mock.MagicMock())  # The backend imports it, and has no use for it.
    from executorch.backends.cortex_m.edge_compile_config import cortex_m_edge_compile_config
    from executorch.backends.cortex_m.passes.cortex_m_pass_manager import CortexMPassManager
    from executorch.backends.cortex_m.quantizer.quantizer import CortexMQuantizer
    from executorch.exir import to_edge
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    module = torch.export.export(model, (x,)).module(check_guards=False)
    observed = prepare_pt2e(module, CortexMQuantizer(use_explicit_layout=explicit))
    observed(x)
    edge = to_edge(torch.export.export(convert_pt2e(observed), (x,)), compile_config=cortex_m_edge_compile_config())
    return edge.transform(CortexMPassManager(use_explicit_layout=explicit))


def images(m, x):
    x = F.max_pool2d(m.depthwise(m.first(x).relu()), 2)
    x = m.up(x + x.tanh() * x)
    # An odd count of codes has no average that lies halfway, where CMSIS-NN and the reference differ.
    return m.last(F.avg_pool2d(F.pad(x, (1, 0, 0, 1)), 3))


def windows(m, x):
    return m.last(F.avg_pool2d(m.up(F.max_pool2d(m.depthwise(m.first(x).relu()), 2)), 3))


def rows(m, x):
    x = m.linear(x)
    return torch.maximum(x, x.sigmoid()).bmm(x.transpose(1, 2)).softmax(-1)


@pytest.mark.parametrize(("function", "explicit"), [(images, False), (windows, True), (rows, False)])
@torch.no_grad()
def test_the_codes_are_the_references(path, function, explicit):
    layers = {
        "first": nn.Conv2d(3, 4, 3, 2, 1),
        "depthwise": nn.Conv2d(4, 8, 3, padding=1, groups=4),
        "up": nn.ConvTranspose2d(8, 5, 2, 2),
        "last": nn.Conv2d(5, 6, 1),
        "linear": nn.Linear(7, 9),
    }
    x = torch.randn(2, 5, 7) if function is rows else torch.randn(1, 3, 16, 16)
    x = x.contiguous(memory_format=torch.channels_last) if function is images else x
    edge = lowered(Net(function, **layers).eval(), x, explicit)
    wanted = edge.exported_program().module()(x)
    path.write_bytes(edge.to_executorch().buffer)
    assert sum(each.name.startswith("cortex_m::") for each in plans_in(path)[0].operators) >= 7
    for program in (wick.load(path), wick.load(path, reference=True)):
        assert torch.equal(program(x), wanted)
