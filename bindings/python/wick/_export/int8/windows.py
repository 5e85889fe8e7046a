"""The geometry of convolutions and pools."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from torch.fx import Node

from .layers import require
from .source import arguments_of, name_of, only_user, shape_of


@dataclass(frozen=True)
class Window:
    """Each list has a number for each of one or two axes."""

    kernel: Sequence[int]
    stride: Sequence[int]
    dilation: Sequence[int]
    before: Sequence[int]
    after: Sequence[int]

    def __post_init__(self) -> None:
        numbers = [*self.kernel, *self.stride, *self.dilation, *self.before, *self.after]
        require(all(isinstance(number, int) for number in numbers), "the size of its window is dynamic")
        require(max(numbers) < 2**15, "its window is too large")

    @staticmethod
    def plain(kernel: Sequence[Any], stride: Sequence[Any]) -> Window:
        return Window(kernel, stride, [1] * len(kernel), [0] * len(kernel), [0] * len(kernel))

    @staticmethod
    def of(arguments: dict[str, Any], kernel: Sequence[int], default_stride: Sequence[int]) -> Window:
        axes = len(kernel)
        stride, dilation = (
            listed(arguments["stride"] or default_stride, axes),
            listed(arguments.get("dilation", 1), axes),
        )
        if not isinstance(arguments["padding"], str):
            return Window(kernel, stride, dilation, *[listed(arguments["padding"], axes)] * 2)
        spans = [
            (size - 1) * step * (arguments["padding"] == "same") for size, step in zip(kernel, dilation, strict=True)
        ]
        return Window(kernel, stride, dilation, [span // 2 for span in spans], [span - span // 2 for span in spans])

    def taking_padding(self, x: Node, value: float) -> tuple[Window, Node, list[Node]]:
        """If `x` pads something with `value`: the window that does so itself, its input, and [x]."""
        if name_of(x) not in ("pad", "constant_pad_nd") or not only_user(x):
            return self, x, []
        given, axes = arguments_of(x), len(self.kernel)
        pads = list(given["pad"])
        if given.get("mode", "constant") != "constant" or (given["value"] or 0) != value or any(pads[2 * axes :]):
            return self, x, []
        if not all(isinstance(pad, int) and pad >= 0 for pad in pads):
            return self, x, []
        pads = (pads + [0] * 2 * axes)[: 2 * axes][::-1]
        before, after = (
            [own + more for own, more in zip(side, pads[first::2], strict=True)]
            for side, first in ((self.before, 1), (self.after, 0))
        )
        return replace(self, before=before, after=after), given["self"], [x]

    @property
    def geometry(self) -> tuple[list[int], list[int], list[int]]:
        """The stride, the padding and the dilation, as the integer operators take them."""
        return on_image(self.stride, 1), on_image(self.before, 0) + on_image(self.after, 0), on_image(self.dilation, 1)


def on_image(numbers: Sequence[int], neutral: int) -> list[int]:
    """A signal is an image of height 1."""
    return [neutral, *numbers][-2:]


def listed(given: Any, axes: int) -> list[Any]:
    return (list(given) * axes if isinstance(given, Sequence) else [given] * axes)[:axes]


def axes_of(node: Node, x: Node) -> int:
    """Of an operator whose name ends in "1d" or "2d"."""
    axes = int(name_of(node)[-2])
    require(len(shape_of(x)) == 2 + axes, "its input has no batch dimension")
    return axes
