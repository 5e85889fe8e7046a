"""Answers the questions that the tracer cannot, because they depend on a tensor's values.

An assertion is taken to hold. PyTorch's own code is told that a size is neither 0 nor 1, which only chooses among ways
to the same result. A model's branch on such a size goes the example's way, and the file checks that at each call. Any
other question stays an error.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import linecache
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any, TypeGuard
from unittest import mock

import sympy
import torch
from torch import Tensor
from torch._subclasses import fake_utils
from torch.export import ExportedProgram
from torch.fx import Node
from torch.fx.experimental import recording, sym_node, symbolic_shapes
from torch.fx.experimental.sym_node import SymNode
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode, ShapeEnv, free_unbacked_symbols
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map_only, tree_unflatten

from . import torchscript
from .blame import is_models
from .compare import difference_in_form, difference_in_values
from .graphs import Recorder
from .model import Inputs, copy_of
from .require_operator import REQUIRE

_MESSENGERS = (str(Path(__file__).parent), *(each.__file__ for each in (torch, recording, sym_node, symbolic_shapes)))
_SORTING_STRIDES = ("executorch/exir/tensor.py", "torch/_prims_common/__init__.py", "torch/_tensor.py")
_NOT_EMPTY = "is not empty"

Check = tuple[Tensor, str]  # A condition, and the message for when it is false.


class NeedsValues(BaseException):
    """Asks for another trace, which computes the example's values alongside. No model's `except` may catch it."""


@contextlib.contextmanager
def _answering(answer: Callable[[SymNode, FrameType], bool | None]) -> Iterator[None]:
    stock = ShapeEnv.evaluate_sym_node

    def evaluate(env: ShapeEnv, node: SymNode, *args: Any, **kwargs: Any) -> Any:
        try:
            return stock(env, node, *args, **kwargs)
        except GuardOnDataDependentSymNode:
            if not node.is_bool() or (found := answer(node, _asker())) is None:
                raise
            return sympy.sympify(found)

    with mock.patch.object(ShapeEnv, "evaluate_sym_node", evaluate):
        yield


def _asker() -> FrameType:
    frames = ((frame, frame.f_code.co_filename) for frame, _ in traceback.walk_stack(sys._getframe()))
    return next(frame for frame, file in frames if file == torchscript.__file__ or not file.startswith(_MESSENGERS))


def is_models_branch() -> bool:
    """Whether the question that is being answered is the model's own, and not that of an assertion."""
    asker = _asker()
    file = asker.f_code.co_filename
    is_own = is_models(file) or file == torchscript.__file__
    return is_own and _assertion_at(file, asker.f_lineno, asker.f_globals) is None


def ordinary_sizes() -> contextlib.AbstractContextManager[None]:
    """Answers PyTorch's own code, at every step of an export."""
    return _answering(lambda node, asker: None if is_models(asker.f_code.co_filename) else _at_least(2, node))


def largest_sizes() -> contextlib.AbstractContextManager[None]:
    """Answers the code that sorts a tensor's strides, as if each size were at its bound."""

    def answer(node: SymNode, asker: FrameType) -> bool | None:
        if not asker.f_code.co_filename.endswith(_SORTING_STRIDES):
            return None
        bounds = {symbol: node.shape_env.var_to_range[symbol].upper for symbol in node.expr.free_symbols}
        return bool(node.expr.xreplace({symbol: sympy.Integer(min(bound, 2**31)) for symbol, bound in bounds.items()}))

    return _answering(answer)


def _at_least(least: int, node: SymNode) -> bool | None:
    """The answer if each size that is compared with a smaller number is at least `least`, where that settles it."""

    def settle(relation: sympy.Rel) -> sympy.Basic:
        size, number = (relation if relation.rhs.is_number else relation.reversed).args
        if not (number.is_Integer and 0 <= number <= least and _is_size(node.shape_env, size)):
            return relation
        answers = {relation.xreplace({size: sympy.Integer(value)}) for value in (least, least + 1)}
        return answers.pop() if len(answers) == 1 else relation

    settled = node.expr.replace(lambda part: part.is_Relational, settle)
    return bool(settled) if settled in (sympy.true, sympy.false) else None


def _is_size(env: ShapeEnv, expression: sympy.Basic) -> bool:
    """As opposed to a value that was read from a tensor, and may be a truth or negative."""
    ranges = [env.var_to_range[symbol] for symbol in free_unbacked_symbols(expression)]
    return all(each.is_int and each.lower >= 0 and each.upper > 1 for each in ranges)


@contextlib.contextmanager
def following_the_example() -> Iterator[list[Check]]:
    """Answers the model's code while it is traced. Gives what each call of the file must then check."""
    checks: list[Check] = []

    def answer(node: SymNode, asker: FrameType) -> bool | None:
        env, file = node.shape_env, asker.f_code.co_filename
        assertion = _assertion_at(file, asker.f_lineno, asker.f_globals)
        if assertion is None and not (is_models(file) and _is_size(env, node.expr)):
            return None
        if not torch._functorch.config.fake_tensor_propagate_real_tensors:
            raise NeedsValues
        known = node.expr.xreplace(env.real_tensor_prop_unbacked_vals).xreplace(env.backed_var_to_val)
        if known.free_symbols:
            return None
        holds = torch.SymBool(node) if known else torch.sym_not(torch.SymBool(node))
        if assertion is None:
            assumed = _NOT_EMPTY if _at_least(1, node) == bool(known) else "takes the example's side of the branch"
            message = f"this file holds only if the size at {Path(file).name}:{asker.f_lineno} {assumed}"
            checks.append((torch.scalar_tensor(holds, dtype=torch.bool), message))
        elif isinstance(assertion, ast.Compare) and not isinstance(assertion.ops[0], ast.In | ast.NotIn):
            if all(symbol.is_integer for symbol in node.expr.free_symbols):
                torch._check(holds)  # What follows may rely on it.
        return bool(known)

    def refuse(env: ShapeEnv, condition: sympy.Basic, _: Any) -> None:
        """Given values, PyTorch would answer every question from them."""
        condition = condition.xreplace(env.backed_var_to_val)  # The error can name only sizes from values.
        raise env._make_data_dependent_error(condition, condition)

    with (
        _answering(answer),
        mock.patch.object(ShapeEnv, "_log_real_tensor_propagation", refuse),
        # It would also ask whether each slice starts where the example's does.
        mock.patch.object(fake_utils, "_check_fake_real_tensors", lambda *_, **__: None),
    ):
        yield checks


def _assertion_at(file: str, line: int, module: dict[str, Any]) -> ast.expr | None:
    """The condition on that line, if it is that of an `assert` or of an `if` that only raises."""
    spans = _assertions_in("".join(linecache.getlines(file, module)))
    return next((test for test in spans if test.lineno <= line <= (test.end_lineno or 0)), None)


@functools.lru_cache(8)
def _assertions_in(source: str) -> list[ast.expr]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:
        return []
    caught = {part for node in nodes if _recovers(node) for step in node.body for part in ast.walk(step)}
    nodes = [node for node in nodes if node not in caught]
    raising = [node for node in nodes if isinstance(node, ast.If) and _only_raises(node.body)]
    tests = [node.test for node in nodes if isinstance(node, ast.Assert)] + [node.test for node in raising]
    # A choice inside the condition changes nothing either, but its answer must not be taken for a fact.
    return [ast.copy_location(ast.Constant(None), test) if _chooses(test) else test for test in tests]


def _recovers(node: ast.AST) -> TypeGuard[ast.Try]:
    """An assertion inside such a `try` is a branch."""
    return isinstance(node, ast.Try) and not all(_only_raises(handler.body) for handler in node.handlers)


def _only_raises(body: list[ast.stmt]) -> bool:
    return isinstance(body[-1], ast.Raise) and all(isinstance(step, ast.Assign | ast.Expr) for step in body[:-1])


def _chooses(test: ast.expr) -> bool:
    parts = list(ast.walk(test))
    chained = any(isinstance(part, ast.Compare) and len(part.ops) > 1 for part in parts)
    return chained or any(isinstance(part, ast.BoolOp | ast.IfExp | ast.comprehension) for part in parts)


def with_checks(outputs: Any, checks: list[Check]) -> Any:
    """Passes the smallest output through the checks, so that nothing drops them as unused."""
    if not checks:
        return outputs
    leaves, structure = tree_flatten(outputs)
    positions = [position for position, leaf in enumerate(leaves) if isinstance(leaf, Tensor)]
    if not positions:
        raise ValueError(f"{checks[0][1]}, and it can check that only for a method that returns a tensor")
    carrier = min(positions, key=lambda position: leaves[position].dim())
    for condition, message in checks:
        leaves[carrier] = REQUIRE(leaves[carrier], condition, message)
    return tree_unflatten(leaves, structure)


def drop_needless_checks(program: ExportedProgram, eager: Callable[[Inputs], list[Any]], example: Inputs) -> None:
    """A branch for an empty tensor often only skips work. Its check goes if some of the inputs tried take that branch,
    and the graph gives the model's result on all that do. Each check that stays gets a warning."""
    checks = program.graph.find_nodes(op="call_function", target=REQUIRE)
    verdicts: dict[Node, list[bool]] = {check: [] for check in checks if check.args[2].endswith(_NOT_EMPTY)}
    for inputs in _extremes(example) if verdicts else ():
        try:
            wanted = eager(inputs)
        except Exception:
            continue
        recorder = Recorder(program, lambda node, value: value if REQUIRE in {u.target for u in node.users} else None)
        try:
            agrees = _agree(recorder.outputs(inputs), wanted)
        except Exception:
            agrees = False
        for check, found in verdicts.items():
            if (condition := recorder.noted.get(check.args[1])) is not None and not condition:
                found.append(agrees)

    for check in checks:
        if verdicts.get(check) and all(verdicts[check]):
            with program.graph_module._set_replace_hook(program.graph_signature.get_replace_hook()):
                check.replace_all_uses_with(check.args[0])
            program.graph.erase_node(check)
        else:
            warnings.warn(f"{check.args[2]}, and refuses other calls. torch.cond keeps both sides", stacklevel=2)
    if checks:
        program.graph.eliminate_dead_code()
        program.graph_module.recompile()


def _extremes(example: Inputs) -> Iterator[Inputs]:
    """Inputs that are likely to leave nothing above or below a threshold."""
    changes: list[Callable[[Tensor], Tensor]] = [torch.zeros_like]
    changes += [functools.partial(lambda k, x: (x.abs() + x.abs().mean()) * k, k) for k in (1e-3, -1, 100, -100)]
    for change in changes:
        yield tree_map_only(
            Tensor, lambda x, change=change: change(x) if x.is_floating_point() else x, copy_of(example)
        )
    masks = [leaf for leaf in tree_leaves(example) if isinstance(leaf, Tensor) and not leaf.is_floating_point()]
    if masks:
        yield tree_map_only(Tensor, lambda x: x if x.is_floating_point() else torch.zeros_like(x), copy_of(example))


def _agree(got: list[Any], wanted: list[Any]) -> bool:
    pairs = zip(got, wanted, strict=True)
    return not any(difference_in_form(a, b) or difference_in_values(a, b, None) for a, b in pairs)
