"""Builds a program of one instruction, without the exporter, so that it can name any overload."""

from __future__ import annotations

from typing import Any

import torch
from executorch.exir import schema as pte
from executorch.exir._serialize._program import PTEFile, serialize_pte_binary
from executorch.exir.tensor import scalar_type_enum

ALIGNMENT = 16


class SingleCall:
    """Offers what write_case needs of a lowered program. Its inputs are the tensors among the arguments, in order."""

    def __init__(self, name: str, schema: Any, arguments: dict[str, Any], outs: dict[str, Any], result: Any) -> None:
        """`outs` are the out arguments. `result` is what the operator returns, if that is not among the arguments."""
        self.values: list[pte.EValue] = []
        self.arena_size = 0
        self.inputs: list[torch.Tensor] = []
        self.input_slots: list[int] = []
        self.output_slots: list[int] = []

        slots, written = [], []
        for parameter in schema.arguments:
            is_input = parameter.name in arguments
            slots.append(self.add((arguments if is_input else outs)[parameter.name], str(parameter.type), is_input))
            if parameter.alias_info and parameter.alias_info.is_write:
                written.append(slots[-1])
                if is_input:
                    self.output_slots.append(slots[-1])
        if isinstance(result, torch.Tensor):
            slots.append(self.add_tensor(result, is_input=False))
        elif result is not None:
            slots.append(self.add(type(result)(0), "", is_input=False))
            self.output_slots.append(slots[-1])
        elif schema.returns:  # The exporter repeats what is returned as one more argument.
            slots.append(written[0] if len(written) == 1 else self.append(pte.TensorList(written)))

        base, _, overload = name.partition(".")
        chain = pte.Chain(self.input_slots, self.output_slots, [pte.Instruction(pte.KernelCall(0, slots))], None)
        plan = pte.ExecutionPlan(
            name="forward",
            container_meta_type=pte.ContainerMetadata("", ""),
            values=self.values,
            inputs=self.input_slots,
            outputs=self.output_slots,
            chains=[chain],
            operators=[pte.Operator(base, overload)],
            delegates=[],
            non_const_buffer_sizes=[0, self.arena_size],
        )
        self.executorch_program = pte.Program(0, [plan], [], [], [], pte.SubsegmentOffsets(0, []))
        self.buffer = bytes(serialize_pte_binary(PTEFile(self.executorch_program)))

    def append(self, value: Any) -> int:
        self.values.append(pte.EValue(value))
        return len(self.values) - 1

    def add_tensor(self, tensor: torch.Tensor, is_input: bool) -> int:
        place = pte.AllocationDetails(memory_id=1, memory_offset_low=self.arena_size, memory_offset_high=0)
        self.arena_size += -(-tensor.nbytes // ALIGNMENT) * ALIGNMENT
        description = pte.Tensor(
            scalar_type=scalar_type_enum(tensor.dtype),
            storage_offset=0,
            sizes=list(tensor.shape),
            dim_order=list(range(tensor.dim())),
            requires_grad=False,
            layout=0,
            data_buffer_idx=0,
            allocation_info=place,
            shape_dynamism=pte.TensorShapeDynamism.STATIC,
        )
        slot = self.append(description)
        (self.input_slots if is_input else self.output_slots).append(slot)
        if is_input:
            self.inputs.append(tensor)
        return slot

    def add(self, value: Any, declared: str, is_input: bool) -> int:
        """Adds a value whose type in the schema is `declared`, and returns its slot."""
        if isinstance(value, torch.Tensor):
            return self.add_tensor(value, is_input)
        if isinstance(value, torch.dtype):
            return self.append(pte.Int(int(scalar_type_enum(value))))
        if value is None:
            return self.append(pte.Null())
        if not isinstance(value, list | tuple):
            return self.append({bool: pte.Bool, int: pte.Int, float: pte.Double, str: pte.String}[type(value)](value))
        if "List[float]" in declared or "List[bool]" in declared:
            return self.append((pte.DoubleList if "float" in declared else pte.BoolList)(list(value)))
        items = [-1 if item is None else self.add(item, "", is_input) for item in value]
        if "Tensor" not in declared:
            return self.append(pte.IntList(items))
        return self.append((pte.OptionalTensorList if "List[Optional" in declared else pte.TensorList)(items))
