#!/usr/bin/env python3
"""Writes cases of one instruction for the operators that NAMES lists and that no exported case runs.

The exporter decomposes most overloads unless it is asked to keep them, so its samples never reach them. For each of
several dtypes this tries plausible arguments until PyTorch accepts some, and records PyTorch's result.
"""

from __future__ import annotations

import argparse
import itertools
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from case_writer import Call, export_quietly_and_quickly, write_case
from direct_arguments import DTYPES, FORMULAS, SHAPES, candidates, special_arguments
from single_call import SingleCall
from torch.utils._pytree import tree_leaves, tree_map_only
from write_schemas import declare_operators, find_schema, overloads_of

# Their results are random or uninitialised.
UNDEFINED = re.compile(
    r"empty|rand|dropout|bernoulli|nomial|normal|uniform|exponential|geometric|cauchy|poisson|_gamma"
)
MOST_TRIES = 40


def exported_operators(archive: Path) -> set[str]:
    with tarfile.open(archive) as tar:
        texts = [file.read() for entry in tar if entry.name.endswith("case.txt") and (file := tar.extractfile(entry))]
    return set(re.findall(r"^operator (\S+)", b"".join(texts).decode(), re.MULTILINE))


def is_out(parameter: Any) -> bool:
    return parameter.is_out or (parameter.name == "out" and parameter.alias_info is not None)


def functional_overload(name: str, schema: Any) -> Any:
    """The overload that takes the same arguments, and perhaps optional ones too, but returns its results."""
    taken = {(p.name, str(p.type)) for p in schema.arguments if not is_out(p)}
    for other in sorted(overloads_of(name).values(), key=lambda other: len(other.arguments)):
        required = {(p.name, str(p.type)) for p in other.arguments if not p.has_default_value()}
        if not any(map(is_out, other.arguments)) and required <= taken <= {
            (p.name, str(p.type)) for p in other.arguments
        }:
            return other
    raise LookupError("no overload returns its result")


def evaluate(name: str, schema: Any, arguments: dict[str, Any]) -> tuple[list[Any], Any]:
    """Runs an operator on copies. Returns the arguments that it wrote to, and its result."""
    copies = tree_map_only(torch.Tensor, torch.clone, arguments)
    if name in FORMULAS:
        return [], FORMULAS[name](*copies.values())
    if any(map(is_out, schema.arguments)):
        schema = functional_overload(name, schema)
    namespace, base = schema.name.split("::")
    overload = getattr(getattr(getattr(torch.ops, namespace), base), schema.overload_name or "default")
    given = [p for p in schema.arguments if p.name in copies]
    positional = [copies[p.name] for p in given if not p.kwarg_only]
    result = overload(*positional, **{p.name: copies[p.name] for p in given if p.kwarg_only})
    return [copies[p.name] for p in given if p.alias_info and p.alias_info.is_write], result


def guesses(name: str, parameters: list[Any], dtype: torch.dtype) -> Iterator[dict[str, Any]]:
    for shape in SHAPES:
        given = special_arguments(name, dtype)
        choices = [[given[p.name]] if p.name in given else candidates(p, shape, dtype) for p in parameters]
        for values in itertools.islice(itertools.product(*choices), MOST_TRIES):
            yield {p.name: value for p, value in zip(parameters, values, strict=True)}


def make(name: str, dtype: torch.dtype, folder: Path) -> None:
    schema = find_schema(name)
    out_names = [p.name for p in schema.arguments if is_out(p)]
    refusal: Exception = LookupError("no arguments to try")
    for arguments in guesses(name, [p for p in schema.arguments if not is_out(p)], dtype):
        try:
            written, result = evaluate(name, schema, arguments)
        except (RuntimeError, TypeError, ValueError, IndexError, AssertionError) as error:
            refusal = error
            continue
        results = list(result) if len(out_names) > 1 else [result] if out_names or not written else []
        outs = dict(zip(out_names, results, strict=True)) if out_names else {}
        program = SingleCall(name, schema, arguments, outs, None if out_names or written else result)
        write_case(folder, program, [Call(program.inputs, tree_leaves(written + results))], f"{name} on its own")
        return
    raise refusal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", type=Path, help="a file with one operator a line")
    parser.add_argument("exported", type=Path, help="the archive of exported cases")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()

    export_quietly_and_quickly()
    declare_operators()
    for name in sorted(set(args.names.read_text().split()) - exported_operators(args.exported)):
        schema = find_schema(name)
        if schema is None or UNDEFINED.search(name):
            print(f"{name}: {'its result is not defined' if schema else 'no schema'}")
            continue
        takes_tensors = any("Tensor" in str(p.type) and not is_out(p) for p in schema.arguments)
        # ExecuTorch's llama kernels only log what they refuse, and return whatever was in memory.
        labels = ["f32"] if name.startswith("llama::") else list(DTYPES) if takes_tensors else ["f32", "i64"]
        errors = []
        for label in labels:
            torch.manual_seed(0)
            try:
                make(name, DTYPES[label], args.out / name.replace("::", ".") / label)
            except Exception as error:
                errors.append(error)
        if len(errors) == len(labels):
            print(f"{name}: {type(errors[0]).__name__}: {' '.join(str(errors[0]).split())[:150]}")


if __name__ == "__main__":
    main()
