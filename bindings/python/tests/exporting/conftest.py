"""What the export tests share."""

import pytest
import torch
from torch import nn
from torch.utils._pytree import tree_leaves

import wick

torch.set_num_threads(1)


class Net(nn.Module):
    """A function of the module and the inputs. Each of `parts` becomes a layer, a parameter or a buffer."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            if isinstance(part, nn.Module | nn.Parameter):
                setattr(self, name, part)
            else:
                self.register_buffer(name, part)

    def forward(self, *inputs):
        return self.function(self, *inputs)


def dynamic(*shapes):
    """dynamic_shapes for a Net, whose forward has one parameter."""
    return (shapes,)


def plans_in(path):
    from executorch.exir._serialize._program import deserialize_pte_binary

    return deserialize_pte_binary(path.read_bytes()).program.execution_plan


@torch.no_grad()
def assert_same(program, model, *inputs, tolerance=1e-4):
    """A check of its own, so that a fault in wick.export's verification cannot hide one in the file."""
    got, want = tree_leaves(program(*inputs)), tree_leaves(model(*inputs))
    torch.testing.assert_close(got, want, rtol=tolerance, atol=tolerance, check_stride=False)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.pte"


@pytest.fixture
def exported(path):
    """Exports, and gives the loaded program."""

    def export(model, inputs, **options):
        wick.export(model, inputs, path, **options)
        return wick.load(path, threads=1)

    return export


@pytest.fixture
def round_trip(exported, path):
    """Exports for the first inputs, and checks the file on all of them, with the optimizer and without."""

    def check(model, *calls, tolerance=1e-4, **options):
        for program in (exported(model, calls[0], **options), wick.load(path, reference=True)):
            for inputs in calls:
                assert_same(program, model, *inputs, tolerance=tolerance)

    return check
