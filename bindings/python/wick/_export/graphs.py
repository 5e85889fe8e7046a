"""Small tools for reading and editing exported graphs."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._guards import detect_fake_mode
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import GraphModule, Interpreter, Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves


def modules_of(program: ExportedProgram) -> list[GraphModule]:
    """The main graph, and the bodies of its branches and loops."""
    return [module for module in program.graph_module.modules() if isinstance(module, GraphModule)]


def calls_in(program: ExportedProgram) -> Iterator[Node]:
    """Every call of an operator that has a schema. The graph may be edited along the way."""
    return calls_of(program.graph_module)


def calls_of(root: GraphModule) -> Iterator[Node]:
    for module in root.modules():
        if isinstance(module, GraphModule):
            yield from [node for node in module.graph.nodes if hasattr(node.target, "_schema")]


def arguments_of(node: Node) -> Iterator[tuple[torch.Argument, Any]]:
    """The arguments that a call gives, each with its parameter in the schema."""
    for position, parameter in enumerate(node.target._schema.arguments):
        if position < len(node.args):
            yield parameter, node.args[position]
        elif parameter.name in node.kwargs:
            yield parameter, node.kwargs[parameter.name]


def set_argument(node: Node, name: str, value: Any) -> None:
    position = [parameter.name for parameter in node.target._schema.arguments].index(name)
    if position < len(node.args):
        node.update_arg(position, value)
    else:
        node.update_kwarg(name, value)


def fake(arguments: Any) -> Any:
    """Replaces nodes by the fake tensors and symbols that describe their results."""
    return map_arg(arguments, lambda node: node.meta.get("val"))


def evaluate(node: Node) -> Any:
    """The fake result of a call on its present arguments."""
    if not hasattr(node.target, "_schema"):
        return node.target(*fake(node.args))  # Arithmetic on sizes.
    mode = detect_fake_mode([other.meta.get("val") for other in (node, *node.all_input_nodes, node.next)])
    with mode, mode.shape_env.ignore_fresh_unbacked_symbols(), torch._dispatch.python.enable_python_dispatcher():
        return node.target(*fake(node.args), **fake(node.kwargs))


def insert_before(user: Node, operator: Any, *args: Any, **kwargs: Any) -> Node:
    """A new call, which counts as coming from the same line of the model as `user`."""
    with user.graph.inserting_before(user):
        node = user.graph.call_function(operator, args, kwargs)
    node.meta = {key: user.meta[key] for key in ("stack_trace", "nn_module_stack") if key in user.meta}
    node.meta["val"] = evaluate(node)
    return node


def add_constant(program: ExportedProgram, tensor: torch.Tensor) -> Node:
    from executorch.backends.transforms.utils import create_constant_placeholder

    names = {node.name for node in program.graph.nodes} | program.constants.keys()
    name = next(name for number in itertools.count() if (name := f"c_added_{number}") not in names)
    with program.graph.inserting_before(next(iter(program.graph.nodes))):
        return create_constant_placeholder(program, program.graph, name, InputKind.CONSTANT_TENSOR, tensor)


def written_buffers(program: ExportedProgram) -> set[str]:
    return set(program.graph_signature.buffers_to_mutate.values())


def stored(program: ExportedProgram, name: str) -> torch.Tensor:
    """A parameter, buffer or constant, by its qualified name."""
    return program.state_dict[name] if name in program.state_dict else program.constants[name]


class Recorder(Interpreter):
    """Runs a decomposed graph in PyTorch, and keeps what `note` makes of each node's result, unless that is None."""

    def __init__(self, program: ExportedProgram, note: Callable[[Node, Any], Any]) -> None:
        super().__init__(program.graph_module)
        self._program, self._note = program, note
        self.noted: dict[Node, Any] = {}

    def outputs(self, inputs: Any) -> list[Any]:
        """The model's own, flat."""
        signature, leaves = self._program.graph_signature, iter(tree_leaves(inputs))
        arguments = [
            next(leaves) if spec.kind == InputKind.USER_INPUT else stored(self._program, spec.target)
            for spec in signature.input_specs
        ]
        with torch.random.fork_rng(devices=[]):
            results = zip(self.run(*arguments, enable_io_processing=False), signature.output_specs, strict=True)
        return [result for result, spec in results if spec.kind == OutputKind.USER_OUTPUT]

    def run_node(self, node: Node) -> Any:
        result = super().run_node(node)
        if (noted := self._note(node, result)) is not None:
            self.noted[node] = noted
        return result
