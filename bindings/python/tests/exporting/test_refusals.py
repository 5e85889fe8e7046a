"""What cannot come out right is refused, with the line at fault, and the earlier file stays."""

from pathlib import Path

import pytest
import torch
from conftest import Net, dynamic
from torch import nn
from torch.export import Dim

import wick
from wick._export import build

UP_TO_64 = dynamic({0: Dim("n", min=2, max=64)})


@pytest.fixture
def refused(path):
    def check(model, *messages, inputs=None, **options):
        path.write_bytes(b"earlier")
        with pytest.raises(wick.ExportError) as raised:
            wick.export(model, inputs or (torch.randn(8),), path, **options)
        for message in messages:
            assert message in str(raised.value)
        assert path.read_bytes() == b"earlier" and list(path.parent.iterdir()) == [path]

    return check


def test_a_branch_on_values(refused):
    def forward(m, x):
        return x.sin() if x.sum() > 0 else x.cos()

    refused(Net(forward), "test_refusals.py:", "x.sum() > 0", "torch.cond")


def test_an_assertion_that_the_model_catches(refused):
    def forward(m, x):
        try:
            assert x.abs().sum() > 1
        except AssertionError:
            return x
        return x * 2

    refused(Net(forward), "x.abs().sum() > 1", "torch.cond")


def test_a_size_fixed_while_tracing(refused):
    def forward(m, x):
        return sum(x[i] for i in range(x.shape[0]))

    refused(Net(forward), "fixes it at 8", "range(x.shape[0])", dynamic_shapes=UP_TO_64)


def test_a_size_fixed_while_decomposing(refused):
    model = Net(lambda m, x: nn.functional.interpolate(x[None, None], scale_factor=1.5, mode="area"))
    refused(model, "traced assuming", 'mode="area"', dynamic_shapes=UP_TO_64)


@pytest.mark.parametrize(
    ("condition", "message"),
    [(lambda n: n < 20, "only up to 19"), (lambda n: n > 5, "shape [2]"), (lambda n: n % 16 != 0, "shape [16]")],
)
def test_a_branch_on_a_dynamic_size_beside_state(refused, condition, message):
    def forward(m, x):
        if condition(x.shape[0]):
            return x + m.calls.add_(1)
        return x - m.calls.add_(1)

    refused(Net(forward, calls=torch.zeros(1)), message, "if condition(x.shape[0]):", dynamic_shapes=UP_TO_64)


def test_state_outside_buffers(refused):
    def forward(m, x):
        m.calls += 1
        return {"same": x.abs(), "scaled": x * m.calls}

    model = Net(forward)
    model.calls = 0
    refused(model, "output 1 (['scaled']) of forward is wrong on the second call", "8 of 8 elements", "x * m.calls")
    assert model.calls == 0


def test_a_buffer_that_grows(refused):
    def forward(m, x):
        m.history = torch.cat([m.history, x])
        return m.history.sum()

    refused(Net(forward, history=torch.zeros(1)), "buffer history", "final size")


def test_a_written_parameter(refused):
    model = Net(lambda m, x: m.total.add_(x) * 2, total=nn.Parameter(torch.zeros(8)))
    refused(model, "parameter total", "register_buffer")
    assert not model.total.any()


def test_an_operator_that_no_file_or_no_kernel_has(refused, path):
    library = torch.library.Library("wick_test", "DEF")
    for name in ("bare", "whole"):
        library.define(f"{name}(Tensor x) -> Tensor")
        library.impl(name, torch.neg, "CompositeExplicitAutograd")
    library.define("whole.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)")

    refused(Net(lambda m, x: torch.ops.wick_test.bare(x)), "no out variant", "wick_test.bare(x)")
    model = Net(lambda m, x: torch.ops.wick_test.whole(x))
    refused(model, "wick_test::whole.out", "wick_test.whole(x)", "verify=False")
    assert wick.export(model, (torch.ones(2),), path, verify=False).errors == {}


def test_inputs_that_the_model_or_the_declaration_rejects(refused):
    refused(Net(lambda m, x: x.view(3, 3)), "fails on the example inputs", "x.view(3, 3)")
    refused(Net(lambda m, x: x), "is 8 in the example", dynamic_shapes=dynamic({0: Dim("n", max=4)}))
    refused(Net(lambda m, x: x), "dynamic_shapes does not fit", dynamic_shapes={"other": None})
    refused(Net(lambda m, n: n + 1), "plain number", inputs=(3,), dynamic_shapes=dynamic(Dim.DYNAMIC))
    refused(Net(lambda m, x: x), "no method 'encode'", inputs={"encode": ()})


def test_a_dimension_without_a_max_is_bounded_by_the_example(exported):
    with pytest.warns(UserWarning, match="no more than the example's 8"):
        program = exported(Net(lambda m, x: x * 2), (torch.ones(8),), dynamic_shapes=dynamic({0: Dim("n")}))
    assert program(torch.ones(3)).tolist() == [2] * 3


@pytest.mark.parametrize("verify", [True, False])
def test_a_method_that_runs_as_written_gets_a_warning(monkeypatch, path, verify):
    # The exporter writes no such file, so one that negates its input twice over takes the place of its own.
    contents = (Path(__file__).parents[4] / "test/api/testdata/written_twice.pte").read_bytes()
    monkeypatch.setattr(build, "lower", lambda *_: contents)
    with pytest.warns(UserWarning, match="forward runs as written, and so slowly, because .*twice") as warned:
        wick.export(Net(lambda m, x: -x), (torch.randn(2, 3),), path, verify=verify)
    assert warned[-1].filename == __file__
    assert path.read_bytes() == contents


def test_wrong_usage(path):
    model, inputs = nn.Linear(2, 2), (torch.ones(2),)
    for options in ({"quantize": "int8"}, {"quantize": "int3"}, {"calibration": [inputs]}, {"target": "phone"}):
        with pytest.raises(ValueError):
            wick.export(model, inputs, path, **options)
    with pytest.raises(TypeError, match="must be a tuple"):
        wick.export(model, inputs[0], path)
    with pytest.raises(FileNotFoundError, match=r"absent/model\.pte"):
        wick.export(model, inputs, path.parent / "absent/model.pte")
