"""Keyword arguments, the names of inputs and outputs, and metadata."""

import collections
import dataclasses
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import Net, plans_in
from executorch.exir import to_edge
from torch import nn
from torch.export import Dim
from torch.utils._pytree import treespec_loads

import wick

Scores = collections.namedtuple("Scores", "low high")
X, GAIN = torch.tensor([1.0, 2.0, 3.0]), torch.tensor([10.0, 20.0, 30.0])


class Mixer(nn.Module):
    def forward(self, x, bias=None, *rest, gain, **more):
        return sum([*rest, *more.values()], x * gain if bias is None else x * gain + bias)

    def twice(self, x, shift=0.0):
        return Scores(self(x, gain=2) + shift, x)


class Named(nn.Module):
    def forward(self, x, state, bias=None, *, gain):
        state["total"].add_(x)
        return {"y": x * gain, "more": [Scores(x - 1, x + 1), bias]}

    def noise(self, x):
        return x + torch.rand_like(x)


def export_sample(path):
    """Made test/api/testdata/named.pte, which stays as it is: it is the sample of version 1 of the names."""
    inputs = {"forward": (X[:2], {"total": X[:2]}, None), "noise": (X[:2],)}
    metadata = {"sample_rate": 8000, "labels": ["yes", "no"], "window": torch.tensor([0.5, 1.0])}
    wick.export(Named(), inputs, path, kwargs={"forward": {"gain": X[:2]}}, metadata=metadata)


def test_the_names_are_written_as_in_the_sample(path):
    with pytest.warns(UserWarning, match="random numbers"):
        export_sample(path)
    sample = Path(__file__).parents[4] / "test/api/testdata/named.pte"
    fresh, stored = ([plan.container_meta_type for plan in plans_in(file)] for file in (path, sample))
    assert fresh == stored


def test_metadata_comes_back_as_it_was_given(exported):
    metadata = {"on": True, "gain": 0.1, "one": ["é"], "none": [], "sizes": {"hop": 160, "bands": (1, 2)}, "text": ""}
    stored = exported(Net(lambda m, x: -x), (X,), metadata=metadata | {"mean": np.float32([[1, 2], [3, 4]]).T}).metadata
    assert stored.pop("mean").tolist() == [[1, 3], [2, 4]]
    assert repr(stored) == repr(metadata)


@dataclasses.dataclass
class Result:
    best: object
    größe: torch.Tensor


torch.export.register_dataclass(Result)


def test_classes_of_the_models_own_keep_their_fields(path):
    wick.export(Net(lambda m, x: Result(x.topk(1), -x)), (X,), path)
    program = wick.load(path, structured=True)
    assert [value.name for value in program.signature().outputs] == ["best.values", "best.indices", "größe"]
    assert program(inputs_0=X)["best"].indices.tolist() == [2]


def test_keyword_arguments(exported):
    program = exported(Mixer(), (X,), kwargs={"gain": GAIN})
    assert program(X, gain=GAIN).tolist() == program(X, GAIN).tolist() == [10, 40, 90]


N = Dim("n", max=8)


@pytest.mark.parametrize(
    "shapes",
    [
        {"x": {0: N}, "bias": None, "rest": ({0: N},), "gain": {0: N}, "extra": None},
        ({0: N}, None, ({0: N},), {0: N}, {"extra": None}),
    ],
)
def test_dynamic_shapes_follow_the_signature(exported, shapes):
    one, five = torch.ones(1), torch.ones(5)
    program = exported(Mixer(), (X, None, X), kwargs={"extra": one, "gain": GAIN}, dynamic_shapes=shapes)
    assert program(five, None, five, gain=3 * five, extra=one).tolist() == [5] * 5


def test_keywords_by_method_and_nesting_that_pytorch_still_reads(exported, path):
    inputs, keywords = {"forward": (), "twice": (X,)}, {"forward": {"gain": GAIN, "x": X}, "twice": {"shift": GAIN}}
    program = exported(Mixer(), inputs, kwargs=keywords)
    assert program(x=X, gain=X + 1).tolist() == [2, 6, 12]
    assert program.run("twice", X, shift=GAIN)[0].tolist() == [12, 24, 36]
    nesting = plans_in(path)[1].container_meta_type
    assert treespec_loads(nesting.encoded_inp_str).unflatten("ab") == (("a",), {"shift": "b"})
    assert treespec_loads(nesting.encoded_out_str).unflatten("ab") == ("a", "b")


def test_calibration_has_the_keywords_last(exported):
    class Scaled(nn.Linear):
        def forward(self, x, *, gain):
            return super().forward(x) * gain

    model, x = Scaled(3, 3), X[None]
    program = exported(model, (x,), kwargs={"gain": GAIN}, quantize="int8", calibration=[(x, GAIN)], metadata={"a": 1})
    torch.testing.assert_close(program(x, gain=GAIN), model(x, gain=GAIN), atol=1, rtol=0.05)
    assert program.run("a") == 1


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"kwargs": [GAIN]}, TypeError, "kwargs must be a dict"),
        ({"kwargs": {"gain": GAIN}}, wick.ExportError, "unexpected keyword argument 'gain'"),
        ({"metadata": {"forward": 1}}, ValueError, "key 'forward'"),
        ({"metadata": {"labels": ["a", None]}}, TypeError, r"metadata\['labels'\]: None is not"),
        ({"metadata": {"big": 2**63}}, TypeError, r"metadata\['big'\]"),
        ({"metadata": {"sample_rate": "16k"}}, ValueError, "whole number of hertz, not '16k'"),
        ({"metadata": {"sample_rate": 44.1}}, ValueError, "whole number of hertz"),
    ],
)
def test_refusals(exported, options, error, message):
    with pytest.raises(error, match=message):
        exported(Net(lambda m, x: -x), (X,), **options)


def test_a_string_input_must_be_repeated_where_the_file_has_it(exported):
    model = Net(lambda m, x, mode, nothing: x.sum() if mode == "sum" else x.mean())
    program = exported(model, (X, "sum", None))
    assert program(X, "sum", None) == 6
    for wrong in (("mean", None), ("sum", "some")):
        with pytest.raises(wick.InputError):
            program(X, *wrong)
    stock = to_edge(torch.export.export(model, (X, "sum", None))).to_executorch().buffer
    assert wick.load(stock)(X, "sum", None) == 6
