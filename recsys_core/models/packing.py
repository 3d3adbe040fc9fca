"""Any state as a JSON tree and plain arrays, and back.

The tree never names a class. Types come from annotations, and predictors from the registry,
so that loading cannot run code. An array that is used twice is stored once.
"""

from annotationlib import Format, ForwardRef
from collections.abc import Mapping
from dataclasses import field, fields, is_dataclass
from functools import cache
from pathlib import Path
from types import NoneType
from typing import IO, Any, get_args, get_origin, get_type_hints

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.models.container import open_container, write_container
from recsys_core.models.fitted import FittedModel
from recsys_core.plugins.contracts import Predictor
from recsys_core.plugins.named import NamedPlugins
from recsys_core.plugins.registry import FILE_MODULE
from recsys_core.runtime.errors import Option, RecsysError

_PACKED_APART = ("predictor", "state", "load_history", "load_ranker", "ranker")
_PLAIN = np.ndarray | np.generic | int | float | str | None  # these unpack without a type


def saved_as(key: str) -> Any:
    """Declare a dataclass field's name in files, which then outlasts its name in the code."""
    return field(metadata={"saved_as": key})


def _keys(kind: Any) -> dict[str, str]:
    """For each field of a dataclass, its name in files."""
    return {own.name: own.metadata.get("saved_as", own.name) for own in fields(kind)}


@cache
def _hints(owner: Any) -> dict[str, Any]:
    """Its annotations. A name that is imported only for type checking stays a `ForwardRef`."""
    return get_type_hints(owner, format=Format.FORWARDREF)


def _is_resolved(hint: Any) -> bool:
    return not isinstance(hint, ForwardRef) and all(map(_is_resolved, get_args(hint)))


def _state_type(predictor: Predictor) -> Any:
    return _hints(type(predictor).fit).get("return")


class Packer:
    """Named values as `trees`, with the `arrays` that those refer to."""

    def __init__(self, parts: Mapping[str, Any]) -> None:
        self.arrays: dict[str, Array] = {}
        self._seen: dict[int, tuple[object, Any]] = {}
        self._owner = "the core"
        self.trees = {name: self._tree(value) for name, value in parts.items()}

    def write(self, path: Path, **notes: str) -> None:
        """Write the container, with these notes in its manifest."""
        write_container(path, self.trees, self.arrays, **notes)

    def _tree(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if id(value) not in self._seen:
            self._seen[id(value)] = value, self._node(value)
        return self._seen[id(value)][1]

    def _node(self, value: Any) -> Any:
        if isinstance(value, FittedModel):
            return {"model": self._model(value)}
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return {"array": self._member(value)}
        if is_dataclass(value):
            return {"fields": self._fields(value)}
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {"map": {key: self._tree(entry) for key, entry in value.items()}}
        if isinstance(value, list) and len(value) > 20 and set(map(type, value)) == {str}:
            text = "\0".join(value)
            if text.count("\0") < len(value):
                return {"text": self._member(np.frombuffer(text.encode(), np.uint8))}
        if isinstance(value, list | tuple):
            return [self._tree(entry) for entry in value]
        raise RecsysError(
            f"{self._owner} has a {type(value).__name__} in its state, which cannot be saved. "
            "Keep to dataclasses, numeric arrays, JSON values and child models."
        )

    def _fields(self, value: Any, without: tuple[str, ...] = ()) -> dict[str, Any]:
        for name, hint in _hints(value.__class__).items():
            if not _is_resolved(hint) and not isinstance(getattr(value, name, None), _PLAIN):
                raise RecsysError(
                    f"{self._owner} cannot be saved, as the type of {type(value).__name__}.{name} "
                    "is unknown at run time. Import it outside TYPE_CHECKING."
                )
        keys = _keys(value).items()
        return {key: self._tree(getattr(value, name)) for name, key in keys if name not in without}

    def _model(self, model: FittedModel) -> dict[str, Any]:
        outer, self._owner = self._owner, f"predictor {model.predictor.name!r}"
        if is_dataclass(model.state) and _state_type(model.predictor) is not type(model.state):
            kind = type(model.state).__name__
            raise RecsysError(f"{self._owner} cannot be saved. Annotate its fit with '-> {kind}'.")
        node = model.predictor.resolved() | self._fields(model, without=_PACKED_APART)
        node |= {"state_version": model.predictor.state_version, "state": self._tree(model.state)}
        if type(model.predictor).__module__.startswith(FILE_MODULE):
            node["from_file"] = True
        self._owner = outer
        return node

    def _member(self, array: Array) -> str:
        name = str(len(self.arrays))
        self.arrays[name] = array
        return name


class Unpacker:
    """Reads each part of a container when it is asked for."""

    def __init__(self, file: IO[bytes], predictors: NamedPlugins[Predictor]) -> None:
        self.manifest, self._array = open_container(file)
        self._predictors = predictors
        self._read: dict[str, Any] = {}

    def part(self, name: str, kind: Any) -> Any:
        """The value saved under this name, as the type `kind`."""
        return self._value(self.manifest["parts"][name], kind)

    def _value(self, node: Any, kind: Any) -> Any:
        if NoneType in (inner := get_args(kind)):
            kind = next(choice for choice in inner if choice is not NoneType)
            inner = get_args(kind)
        if isinstance(node, list):
            fixed = get_origin(kind) is tuple and len(inner) == len(node) and ... not in inner
            kinds = inner if fixed else [inner[0] if inner else None] * len(node)
            values = list(map(self._value, node, kinds, strict=True))
            return tuple(values) if tuple in (kind, get_origin(kind)) else values
        if not isinstance(node, dict):
            return node
        if "model" in node:
            model = self._model(dict(node["model"]))
            return (
                kind.of(model)
                if isinstance(kind, type) and issubclass(kind, FittedModel)
                else model
            )
        if "map" in node:
            return {k: self._value(v, inner[1] if inner else None) for k, v in node["map"].items()}
        if "fields" in node:
            by_name = self._fields(node["fields"], kind)
            return kind(**by_name) if is_dataclass(kind) and callable(kind) else by_name
        return self._member(node)

    def _fields(self, trees: dict[str, Any], kind: Any) -> dict[str, Any]:
        typed = is_dataclass(kind)
        hints, keys = (_hints(kind), _keys(kind)) if typed else ({}, {})
        names = {key: name for name, key in keys.items()}
        named = ((names.get(key, key), tree) for key, tree in trees.items())
        return {name: self._value(tree, hints.get(name)) for name, tree in named}

    def _member(self, node: dict[str, str]) -> Any:
        name = node.get("array") or node["text"]
        if name not in self._read:
            array = self._array(name)
            self._read[name] = array.tobytes().decode().split("\0") if "text" in node else array
        return self._read[name]

    def _model(self, node: dict[str, Any]) -> FittedModel:
        name, options, version, saved = map(node.pop, ("name", "options", "state_version", "state"))
        # A plugin file may have replaced a built-in, which would misread its state.
        replaced = node.pop("from_file", False) and name in self._predictors.built_in
        if replaced or name not in self._predictors:
            remedy = f"Install it, or give its file with {Option('plugins')}."
            raise RecsysError(f"it needs the predictor {name!r}. {remedy}")
        current = self._predictors[name].state_version
        if version > current:
            raise RecsysError(
                f"it holds version {version} of {name!r}, and this release reads up to {current}. "
                "Upgrade it."
            )
        predictor = self._predictors.make({"name": name, "options": options})
        kind = _state_type(predictor)
        if version < current:
            old = self._fields(saved["fields"], kind)
            for step in range(version, current):
                old = predictor.migrate(old, step)
            state = kind(**old)
        else:
            state = self._value(saved, kind)
        return FittedModel(predictor, state, **self._fields(node, FittedModel))
