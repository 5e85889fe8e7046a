"""Turns the operators of a model that torchao has quantized into Wick's, with the same codes and scales."""

from __future__ import annotations

from typing import Any

import torch
import torch.nn.functional as F
from torch.export import ExportedProgram
from torch.fx import Node

from ..blame import explained, place_of, refusal
from ..decompose import decompose
from ..graphs import arguments_of, calls_in, insert_before
from ..lower import editable_copy
from ..quantize import declare_conversions
from .layers import Constants
from .operators import BLOCK, Coded
from .writing import Writer, by_spans, cast, replace, tidy

aten = torch.ops.aten

_ADVICE = "Export the float model with quantize=."


def is_quantized(program: ExportedProgram) -> bool:
    return any(node.target.namespace in ("torchao", "quantized_decomposed") for node in calls_in(program))


def adopt(name: str, program: ExportedProgram, state: set[str]) -> ExportedProgram:
    """It may edit `program`."""
    declare_conversions()
    constants, writer = Constants(program, state), Writer(program)
    for node in calls_in(program):
        if str(node.target) == "torchao.dequantize_affine.default":
            given = _arguments(node)
            if given["input"] in constants:
                _adopt_weight(
                    program,
                    node,
                    {
                        key: constants.value(v) if v in constants else v
                        for key, v in given.items()
                        if not isinstance(v, list)
                    },
                    given["block_size"],
                    writer,
                )
            elif rounded := _rounding_before(node, given):
                replace(program, node, rounded)
    tidy(program)
    return _spell_out_the_rest(name, program)


def _spell_out_the_rest(name: str, program: ExportedProgram) -> ExportedProgram:
    """What has no form in Wick's operators becomes the arithmetic by which torchao defines it."""
    rest = {node.target for node in calls_in(program) if node.target.namespace == "torchao"}
    if not rest:
        return program
    from torch._inductor.decomposition import decompositions

    table = {operator: decompositions[operator] for operator in rest if operator in decompositions}
    table[aten._int_mm.default] = lambda a, b: (a.float() @ b.float()).int()
    with explained(f"the quantized layers of {name} cannot be exported", _ADVICE):
        program = decompose(name, program.run_decompositions(table), ())
    for node in calls_in(program):
        if node.target.namespace == "torchao":
            raise refusal(f"Wick has no form for this use of {node.target}", place_of(node), _ADVICE)
    return editable_copy(program)


def _arguments(node: Node) -> dict[str, Any]:
    return {parameter.name: value for parameter, value in arguments_of(node)}


def _adopt_weight(
    program: ExportedProgram, node: Node, given: dict[str, Any], block: list[int], writer: Writer
) -> None:
    shape, dtype = given["input"].shape, node.meta["val"].dtype
    codes = given["input"].flatten(1).to(torch.int32)
    group = block[1] if len(shape) == 2 and block[1] < shape[1] else codes.shape[1]
    has_rows = block[0] in (1, shape[0]) and (len(shape) == 2 or list(block[1:]) == list(shape[1:]))
    if not has_rows or (group < codes.shape[1] and group % 4):
        return

    def by_group(values: torch.Tensor) -> torch.Tensor:
        return values.reshape(shape[0] // block[0], -1).expand(shape[0], -1)

    if given.get("zero_point") is not None:
        codes = codes - by_group(given["zero_point"]).repeat_interleave(group, 1).to(torch.int32)
    if not -128 <= codes.min() <= codes.max() <= 127:
        return
    if group == codes.shape[1]:
        codes = F.pad(codes, (0, -group % BLOCK))
    has_nibbles = -8 <= codes.min() <= codes.max() <= 7 and codes.shape[1] % 8 == 0
    scales = by_group(given["scale"])
    coded = Coded(
        codes.to(torch.int8), scales if scales.dtype == torch.bfloat16 else scales.float(), 4 if has_nibbles else 8
    )
    for user in [user for user in node.users if user.target is aten.embedding.default]:
        replace(program, user, cast(user, writer.decode(user, coded, shape, user.args[1]), dtype))
    replace(program, node, cast(node, writer.decode(node, coded, shape), dtype))


def _rounding_before(node: Node, given: dict[str, Any]) -> Node | None:
    """Of three calls: choose the scales and zero points, quantize, dequantize."""
    choice = given["scale"]
    while choice.op == "call_function" and "choose_qparams" not in str(choice.target) and choice.args:
        choice = choice.args[0]
    if str(choice.target) != "torchao.choose_qparams_affine.default" or "torchao.quantize_affine" not in str(
        given["input"].target
    ):
        return None
    chosen, x = _arguments(choice), given["input"].args[0]
    block, shape = chosen["block_size"], x.meta["val"].shape
    is_by_rows = all(str(size) == "1" for size in block[:-1]) and str(block[-1]) == str(shape[-1])
    if chosen["input"] is not x or chosen["target_dtype"] != torch.int8 or not is_by_rows:
        return None
    operator, dims = by_spans(1)
    return cast(node, insert_before(node, operator, cast(node, x, torch.float32), dims), node.meta["val"].dtype)
