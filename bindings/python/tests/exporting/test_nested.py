"""Each kind of container that the stock exporter takes keeps its keys in the file."""

import collections
import dataclasses
import enum

import pytest
import torch
from conftest import Net
from executorch.exir import to_edge
from torch.utils._pytree import tree_leaves

import wick

A, B, C = torch.tensor([1.0]), torch.tensor([2.0]), torch.tensor([3.0])


class Side(enum.Enum):
    LEFT = 1
    RIGHT = 2


@dataclasses.dataclass
class Pair:
    a: torch.Tensor
    b: torch.Tensor
    absent: torch.Tensor | None = None


torch.export.register_dataclass(Pair, serialized_type_name="test_nested.Pair")


@pytest.mark.parametrize(
    ("example", "reordered"),
    [
        (collections.OrderedDict(a=A, b=B), {"b": B, "a": A}),
        (collections.defaultdict(list, a=A, b=B), {"b": B, "a": A}),
        ({Side.LEFT: A, Side.RIGHT: B}, {Side.RIGHT: B, Side.LEFT: A}),
        ({(0, "k"): A, 1: B}, {1: B, (0, "k"): A}),
        (Pair(A, B), {"b": B, "a": A}),
        ({"a": {"b": A, "a": B}, "b": C}, {"b": C, "a": {"a": B, "b": A}}),
        ([{}, {"a": [], "b": A, "c": B}], [{}, {"c": B, "b": A, "a": []}]),
    ],
)
def test_keys_may_come_in_any_order(example, reordered):
    traced = torch.export.export(Net(lambda m, nested: torch.cat(tree_leaves(nested))), (example,))
    program = wick.load(to_edge(traced).to_executorch().buffer)
    leaves = tree_leaves(example)
    assert program(reordered).tolist() == program(*leaves).tolist() == [1, 2, 3][: len(leaves)]
    with pytest.raises(wick.InputError, match="belongs under"):
        program(dict(zip("xyz", leaves, strict=False)))


def test_a_file_from_wick_export_has_the_keys_too(exported):
    program = exported(Net(lambda m, pair: pair["left"] - pair["right"]), ({"left": A, "right": C},))
    assert program({"right": C, "left": A}).tolist() == [-2]
