"""Joins the methods that hold the sides of a branch on sizes into one, which jumps to the right side."""

from __future__ import annotations

import contextlib
import copy
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from unittest import mock

from executorch.exir import schema
from executorch.exir.program import _program
from executorch.exir.tensor import get_scalar_type

_ALIGNMENT = 64
_ARENA = 1


@contextlib.contextmanager
def joining(sides: Mapping[str, Sequence[str]]) -> Iterator[None]:
    """Each key is a method that gives a 0-d bool for each of its sides but the last. It becomes one that runs the first
    side for which that is true, or else the last."""
    stock = _program.emit_program

    def emit(*args: Any) -> Any:
        output = stock(*args)
        plans = {plan.name: plan for plan in output.program.execution_plan}
        for name, names in sides.items():
            _Joined(plans[name]).add([plans.pop(side) for side in names])
        output.program.execution_plan = list(plans.values())
        return output

    with mock.patch.object(_program, "emit_program", emit):
        yield


class _Joined:
    def __init__(self, plan: schema.ExecutionPlan) -> None:
        self._plan, self._chain = plan, plan.chains[0]

    def add(self, sides: Sequence[schema.ExecutionPlan]) -> None:
        plan = self._plan
        # Working out the conditions needs only the inputs' sizes, so it was planned to reuse their memory.
        for index in plan.inputs:
            plan.values[index].val = self._room_for([plan.values[index].val])
        results = zip(*([side.values[index].val for index in side.outputs] for side in sides), strict=True)
        conditions, plan.outputs = plan.outputs, [self._value(self._room_for(each)) for each in results]
        self._chain.outputs, plan.container_meta_type = plan.outputs, sides[-1].container_meta_type
        never, start = self._value(schema.Bool(False)), self._allocate(0)  # Only one side runs, so they share memory.
        exits = []
        for side, condition in zip(sides, [*conditions, never], strict=True):
            skip = schema.JumpFalseCall(condition, -1)
            if side is not sides[-1]:
                self._chain.instructions.append(schema.Instruction(skip))
            self._inline(side, start)
            if side is not sides[-1]:
                exits.append(schema.JumpFalseCall(never, -1))
                self._chain.instructions.append(schema.Instruction(exits[-1]))
            skip.destination_instruction = len(self._chain.instructions)
        for jump in exits:
            jump.destination_instruction = len(self._chain.instructions)

    def _value(self, value: Any) -> int:
        self._plan.values.append(schema.EValue(value))
        return len(self._plan.values) - 1

    def _allocate(self, size: int) -> int:
        sizes = self._plan.non_const_buffer_sizes
        offset = math.ceil(sizes[_ARENA] / _ALIGNMENT) * _ALIGNMENT
        sizes[_ARENA] = offset + size
        return offset

    def _room_for(self, results: Sequence[Any]) -> Any:
        """A value that can hold any of them."""
        room = copy.deepcopy(results[0])
        forms = {(type(each), getattr(each, "scalar_type", None), len(getattr(each, "sizes", ()))) for each in results}
        if len(forms) > 1:
            raise ValueError("the sides of a branch on sizes give results of different dtypes or ranks")
        if isinstance(room, schema.Tensor):
            room.sizes = [max(sizes) for sizes in zip(*(each.sizes for each in results), strict=True)]
            if any(each.sizes != room.sizes or each.shape_dynamism != room.shape_dynamism for each in results):
                room.shape_dynamism = schema.TensorShapeDynamism.DYNAMIC_BOUND
            size = math.prod(room.sizes) * get_scalar_type(room.scalar_type).itemsize
            room.data_buffer_idx, room.allocation_info = 0, _place(self._allocate(size))
        return room

    def _inline(self, side: schema.ExecutionPlan, start: int) -> None:
        plan, first = self._plan, len(self._plan.values)
        for value in (each.val for each in side.values):
            if isinstance(value, schema.IntList | schema.TensorList | schema.OptionalTensorList):
                value.items = [item + first if item >= 0 else item for item in value.items]
            elif isinstance(value, schema.Tensor) and value.allocation_info:
                value.allocation_info = _place(start + value.allocation_info.memory_offset)
        plan.values += side.values
        sizes = plan.non_const_buffer_sizes
        sizes[_ARENA] = max(sizes[_ARENA], start + sum(side.non_const_buffer_sizes))

        for given, own in zip(plan.inputs, side.inputs, strict=True):
            self._copy(given, first + own)
        position = len(self._chain.instructions)
        for instruction in side.chains[0].instructions:
            match instruction.instr_args:
                case schema.KernelCall(operator, arguments):
                    moved = schema.KernelCall(self._operator(side.operators[operator]), [first + a for a in arguments])
                case schema.MoveCall(source, target):
                    moved = schema.MoveCall(first + source, first + target)
                case schema.JumpFalseCall(condition, destination):
                    moved = schema.JumpFalseCall(first + condition, position + destination)
                case other:
                    raise ValueError(f"a side of a branch on sizes cannot hold a {type(other).__name__}")
            self._chain.instructions.append(schema.Instruction(moved))
        for own, result in zip(side.outputs, plan.outputs, strict=True):
            self._copy(first + own, result)

    def _operator(self, operator: schema.Operator) -> int:
        if operator not in self._plan.operators:
            self._plan.operators.append(operator)
        return int(self._plan.operators.index(operator))

    def _copy(self, source: int, target: int) -> None:
        step = schema.MoveCall(source, target)
        if isinstance(self._plan.values[target].val, schema.Tensor):
            clone = self._operator(schema.Operator("aten::clone", "out"))
            step = schema.KernelCall(clone, [source, self._value(schema.Null()), target, target])
        self._chain.instructions.append(schema.Instruction(step))


def _place(offset: int) -> schema.AllocationDetails:
    return schema.AllocationDetails(_ARENA, offset & 0xFFFFFFFF, offset >> 32)
