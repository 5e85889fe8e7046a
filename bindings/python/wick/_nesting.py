"""Flattens arguments and nests results, by the structure that the file holds. schema/nesting.h gives its format."""

from __future__ import annotations

import collections
import enum
import functools
import json
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from ._errors import InputError
from ._values import ValueInfo

Keys: TypeAlias = tuple[Hashable, ...]

_UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, RecursionError)
_LISTS = ("builtins.list", "torch.fx.immutable_collections.immutable_list")
_DICTS = ("builtins.dict", "collections.OrderedDict", "torch.fx.immutable_collections.immutable_dict")


class Nesting:
    """The tuples, lists and dicts in which a method's inputs were at export.

    A caller may leave out containers or add some, since outputs come flat and are often fed back. What the caller does
    say must not contradict the file.
    """

    def __init__(self, spec: bytes | None, inputs: Sequence[ValueInfo]) -> None:
        """Takes what torch.utils._pytree.treespec_dumps wrote. Anything else says nothing about the inputs."""
        self._paths: list[Keys] = []  # For each input, the keys that lead to it.
        self._dicts: dict[int, dict[Keys, Keys]] = {}  # The keys of the dicts that start at an input, by their paths.
        self._spans: set[tuple[int, int]] = set()  # The inputs that each container holds.
        self._parameters: dict[str, tuple[Keys, range]] = {}  # The path and the inputs of each that has a name.
        self._inputs = inputs
        self._outline = ""
        try:
            positional, keywords = _root_of(spec)["children_spec"]
            names = positional.get("fields") or [""] * len(positional["children_spec"])
            pairs = zip(names, positional["children_spec"], strict=True)
            parts = [self._read_parameter(name, child, ()) for name, child in pairs]
            keys = _keys_of(keywords)
            self._dicts.setdefault(len(self._paths), {})[()] = keys  # They may come as a dict, too.
            for key, child in zip(keys, keywords["children_spec"], strict=True):
                parts.append(self._read_parameter(str(key), child, (key,)))
            self._outline = f"({', '.join(parts)})"
        except _UNREADABLE:
            self._paths, self._dicts, self._spans, self._parameters = [], {}, set(), {}

    def flatten(self, positional: Sequence[Any], keywords: Mapping[str, Any]) -> list[Any]:
        """The inputs in the file's order."""
        inputs: list[Any] = []
        for item in positional:
            self._place(item, (), inputs)
        if keywords:
            self._place_keywords(keywords, inputs)
        return inputs

    def _place_keywords(self, keywords: Mapping[str, Any], inputs: list[Any]) -> None:
        """Each is the name of a parameter, or of one input."""
        parameters = {name: entry for name, entry in self._parameters.items() if name in keywords}
        positions = {info.name: position for position, info in enumerate(self._inputs)}
        if unknown := [name for name in keywords if name not in parameters and name not in positions]:
            raise self._refusal(f"got the keywords {list(keywords)}, but has no input {unknown[0]!r}")

        placed = dict(enumerate(inputs))
        for name, item in keywords.items():
            if name in parameters:
                path, span = parameters[name]
                padded: list[Any] = [None] * span.start
                self._place(item, path, padded)
                values = padded[span.start :]
            else:
                span, values = range(positions[name], positions[name] + 1), [item]
            if len(values) != len(span):
                raise self._refusal(f"{name!r} holds {len(span)} inputs, but got {len(values)}")
            if any(position in placed for position in span):
                raise self._refusal(f"got two values for {name!r}")
            placed.update(zip(span, values, strict=True))

        for position, info in enumerate(self._inputs[len(inputs) :], len(inputs)):
            if position not in placed and info.kind != "none":
                raise self._refusal(f"got no value for {info.name!r}")
            inputs.append(placed.get(position))

    def _read_parameter(self, name: str, node: Any, path: Keys) -> str:
        start = len(self._paths)
        outline = self._read(node, path)
        if not name:
            return outline
        self._parameters[name] = path, range(start, len(self._paths))
        return f"{name}={outline}"

    def _read(self, node: Any, path: Keys) -> str:
        """Takes in one node of the spec, and gives its outline."""
        if node["type"] is None:
            self._paths.append(path)
            return "_"
        start, children = len(self._paths), node["children_spec"]
        if keys := _keys_of(node):
            self._dicts.setdefault(start, {})[path] = keys
            entries = (f"{key!r}: {self._read(child, (*path, key))}" for key, child in zip(keys, children, strict=True))
            outline = f"{{{', '.join(entries)}}}"
        else:
            outline = f"[{', '.join(self._read(child, path) for child in children)}]"
        self._spans.add((start, len(self._paths)))
        return outline

    def _place(self, item: Any, path: Keys, inputs: list[Any]) -> None:
        start = len(inputs)
        if not is_container(item):
            wanted = self._paths[start] if start < len(self._paths) else ()
            if path != wanted and not (_is_within(path, wanted) or _is_within(wanted, path)):
                raise self._refusal(f"input {start} is under {_spelled(path)}, but belongs under {_spelled(wanted)}")
            inputs.append(item)
            return

        dicts = self._dicts.get(start, {})
        candidates = [dicts.get(path, ()), *dicts.values()]  # The others serve a caller who nests in another way.
        if any(field in keys for field in getattr(item, "_fields", ()) for keys in candidates):
            item = item._asdict()  # A named tuple stands in for a dict.
        if isinstance(item, Mapping):
            entries = {_canonical(key): value for key, value in item.items()}
            for key in next((keys for keys in candidates if set(keys) == entries.keys()), tuple(entries)):
                self._place(entries[key], (*path, key), inputs)
        else:
            for element in item:
                self._place(element, path, inputs)
        self._check_group(start, len(inputs))

    def _check_group(self, start: int, end: int) -> None:
        if (start, end) in self._spans or end > len(self._paths):
            return
        for first, last in self._spans:
            if first < start < last < end or start < first < end < last:
                raise self._refusal(
                    f"inputs {start} to {end - 1} are grouped, but {first} to {last - 1} belong together"
                )

    def _refusal(self, problem: str) -> InputError:
        return InputError(f"{problem}; it takes {self._outline}" if self._outline else problem)


def nester(spec: bytes | None, count: int) -> Callable[[Sequence[Any]], Any]:
    """What puts `count` outputs into the model's own containers. Inputs that the model wrote come before that."""
    try:
        root = _root_of(spec)
        positions = iter(range(count))
        _nested(root, positions)
        written = len(list(positions))
    except (*_UNREADABLE, StopIteration):
        return flat

    def nest(outputs: Sequence[Any]) -> Any:
        own = _nested(root, iter(outputs[written:]))
        return (*outputs[:written], own) if written else own

    return nest


def flat(outputs: Sequence[Any]) -> Any:
    return outputs[0] if len(outputs) == 1 else outputs


def _nested(node: Any, leaves: Iterator[Any]) -> Any:
    """A class of the model's own becomes a dict if it has keys, and otherwise a tuple."""
    if node["type"] is None:
        return next(leaves)
    children = [_nested(child, leaves) for child in node["children_spec"]]
    if "fields" in node:
        return _named_tuple(tuple(node["fields"]))(*children)
    if (keys := _keys_of(node)) or node["type"] in _DICTS:
        return dict(zip(keys, children, strict=True))
    return children if node["type"] in _LISTS else tuple(children)


@functools.lru_cache
def _named_tuple(fields: tuple[str, ...]) -> Any:
    return collections.namedtuple("Outputs", fields, rename=True)


def _root_of(spec: bytes | None) -> Any:
    _, root = json.loads(spec or b"")
    if root.get("wick", 1) != 1:
        raise ValueError("a later version")
    return root


def is_container(item: object) -> bool:
    return isinstance(item, tuple | list | Mapping)


def _keys_of(node: Any) -> Keys:
    """Those of a dict of any kind, or the fields of a dataclass. Other containers have none, not even named tuples."""
    context, count = node["context"], len(node["children_spec"])
    if node["type"] == "collections.defaultdict":
        return tuple(map(_canonical, context["dict_context"]))
    if node["type"] in _DICTS:
        return tuple(map(_canonical, json.loads(context)))
    # Other classes choose their own context. A dataclass lists the fields that it has, and then those that are None.
    try:
        names = json.loads(context)
    except (ValueError, TypeError):
        return ()
    if isinstance(names, list) and names and isinstance(names[0], list):
        names = names[0]
    is_names = isinstance(names, list) and len(names) == count and all(isinstance(name, str) for name in names)
    return tuple(names) if is_names else ()


def _canonical(key: Any) -> Any:
    """Makes a caller's key equal to what JSON has left of it in the file."""
    if isinstance(key, tuple | list):
        return tuple(map(_canonical, key))
    if isinstance(key, enum.Enum) and not isinstance(key, int | str):
        return f"{type(key).__qualname__}.{key.name}"
    if isinstance(key, dict):
        return f"{key['fqn'].partition(':')[2]}.{key['name']}"
    return key


def _is_within(part: Keys, whole: Keys) -> bool:
    """Whether `part` is `whole` with some keys left out."""
    remaining = iter(whole)
    return all(key in remaining for key in part)


def _spelled(path: Keys) -> str:
    return "".join(f"[{key!r}]" for key in path)
