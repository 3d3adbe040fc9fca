"""Any state as a JSON tree and plain arrays, and back.

The tree never names a class. Types come from annotations, and predictors from the registry,
so that loading cannot run code. An array that is used twice is stored once.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.models.model import Basis, Model
from recsys_core.plugins.contracts import Predictor
from recsys_core.plugins.registry import Registry
from recsys_core.runtime.errors import RecsysError

VERSION = 1
"""Of the container. Each predictor's state has a version of its own."""
_MANIFEST = "manifest"
_hints: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def pack(parts: Mapping[str, Any], **notes: Any) -> dict[str, Array]:
    """The parts as arrays, one of which is the manifest. `notes` go into it as they are."""
    packer = _Packer()
    trees = {name: packer.tree(value) for name, value in parts.items()}
    manifest = json.dumps({"format": "recsys", "version": VERSION, **notes, "parts": trees})
    return {_MANIFEST: np.frombuffer(manifest.encode(), np.uint8), **packer.arrays}


class _Packer:
    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self._seen: dict[int, tuple[object, Any]] = {}
        self._owner = "the core"

    def tree(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if id(value) not in self._seen:
            self._seen[id(value)] = value, self._node(value)
        return self._seen[id(value)][1]

    def _node(self, value: Any) -> Any:
        if isinstance(value, Model):
            return {"model": self._model(value)}
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return {"array": self._member(value)}
        if is_dataclass(value):
            return {"fields": {f.name: self.tree(getattr(value, f.name)) for f in fields(value)}}
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {"map": {key: self.tree(entry) for key, entry in value.items()}}
        if isinstance(value, list) and len(value) > 20 and set(map(type, value)) == {str}:
            text = "\0".join(value)
            if text.count("\0") < len(value):
                return {"text": self._member(np.frombuffer(text.encode(), np.uint8))}
        if isinstance(value, list | tuple):
            return [self.tree(entry) for entry in value]
        raise RecsysError(
            f"{self._owner} has a {type(value).__name__} in its state, which cannot be saved. "
            "Keep to dataclasses, numeric arrays, JSON values and child models."
        )

    def _model(self, model: Model) -> dict[str, Any]:
        outer, self._owner = self._owner, f"predictor {model.predictor.name!r}"
        if is_dataclass(model.state) and _state_type(model.predictor) is not type(model.state):
            kind = type(model.state).__name__
            raise RecsysError(f"{self._owner} cannot be saved. Annotate its fit with '-> {kind}'.")
        node = {
            **model.predictor.resolved(),
            "state_version": model.predictor.state_version,
            "state": self.tree(model.state),
            "basis": self.tree(model.basis),
            "fit_seconds": model.fit_seconds,
        }
        self._owner = outer
        return node

    def _member(self, array: Array) -> str:
        name = str(len(self.arrays))
        self.arrays[name] = array
        return name


def _state_type(predictor: Predictor) -> Any:
    return _hints(type(predictor).fit).get("return")


def read_manifest(arrays: Mapping[str, Array]) -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads(arrays[_MANIFEST].tobytes())
    if manifest["version"] > VERSION:
        raise RecsysError(
            f"it has format version {manifest['version']}, and this release reads up to "
            f"{VERSION}. Upgrade recsys."
        )
    return manifest


class Unpacker:
    """Reads each part when it is asked for."""

    def __init__(self, arrays: Mapping[str, Array], registry: Registry) -> None:
        self.manifest = read_manifest(arrays)
        self._arrays, self._registry = arrays, registry
        self._read: dict[str, Any] = {}

    def part(self, name: str, kind: Any) -> Any:
        return self._value(self.manifest["parts"][name], kind)

    def _value(self, node: Any, kind: Any) -> Any:
        if NoneType in (inner := get_args(kind)):
            kind = next(choice for choice in inner if choice is not NoneType)
            inner = get_args(kind)
        if isinstance(node, list):
            fixed = get_origin(kind) is tuple and inner and inner[-1] is not ...
            kinds = inner if fixed else [inner[0] if inner else None] * len(node)
            values = list(map(self._value, node, kinds))
            return tuple(values) if tuple in (kind, get_origin(kind)) else values
        if not isinstance(node, dict):
            return node
        if "model" in node:
            return self._model(node["model"])
        if "map" in node:
            return {k: self._value(v, inner[1] if inner else None) for k, v in node["map"].items()}
        if "fields" in node:
            values_by_name = self._fields(node, kind)
            return (
                kind(**values_by_name) if is_dataclass(kind) and callable(kind) else values_by_name
            )
        return self._member(node)

    def _fields(self, node: dict[str, Any], kind: Any) -> dict[str, Any]:
        hints = _hints(kind) if is_dataclass(kind) else {}
        return {name: self._value(tree, hints.get(name)) for name, tree in node["fields"].items()}

    def _member(self, node: dict[str, str]) -> Any:
        name = node.get("array") or node["text"]
        if name not in self._read:
            array = self._arrays[name]
            self._read[name] = array.tobytes().decode().split("\0") if "text" in node else array
        return self._read[name]

    def _model(self, node: dict[str, Any]) -> Model:
        name, version = node["name"], node["state_version"]
        if name not in self._registry.predictors:
            raise RecsysError(
                f"it needs the predictor {name!r}. Install it, or give --plugin FILE."
            )
        current = self._registry.predictors[name].state_version
        if version > current:
            raise RecsysError(
                f"it holds version {version} of {name!r}, and this release reads up to {current}. "
                "Upgrade it."
            )
        predictor = self._registry.predictors.make(node)
        kind = _state_type(predictor)
        if version < current:
            old = self._fields(node["state"], kind)
            for step in range(version, current):
                old = predictor.migrate(old, step)
            state = kind(**old)
        else:
            state = self._value(node["state"], kind)
        return Model(predictor, state, self._value(node["basis"], Basis), node["fit_seconds"])
