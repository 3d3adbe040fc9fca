"""The plugins of one kind, by name."""

import re
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from recsys_core.plugins import specs
from recsys_core.plugins.blame import blamed
from recsys_core.plugins.contracts import Plugin
from recsys_core.plugins.hooks import Lazy
from recsys_core.runtime.errors import RecsysError, quoted, unknown
from recsys_core.runtime.feedback import log

P = TypeVar("P", bound=Plugin)
BUILT_IN = "builtin"
NAME = re.compile(r"[a-z][a-z0-9_-]*")


class Shelf(Generic[P]):
    def __init__(self, kind: str, base: type[P], registry: object) -> None:
        self.kind, self.base, self._registry = kind, base, registry
        self.providers: dict[str, str] = {}
        self._entries: dict[str, type[P] | Lazy] = {}
        self._contested: dict[str, str] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def add(self, entry: Any, provider: str, *, explicit: bool) -> None:
        name = getattr(entry, "name", "")
        if not (isinstance(entry, Lazy) or self._is_subclass(entry)) or not NAME.fullmatch(name):
            raise RecsysError(
                f"plugin {provider} offers {quoted(entry)} as a {self.kind}. Return subclasses "
                f"of {self.base.__name__}, each with a `name` in lower case."
            )
        if name not in self._entries:
            self._entries[name], self.providers[name] = entry, provider
            return
        owner = self.providers[name]
        clash = f"plugins {owner} and {provider} both have a {self.kind} {name!r}. Rename one."
        log.warning("%s", clash)
        # Either choice could run the wrong code, unless an installed plugin copies a built-in name.
        if explicit or owner != BUILT_IN:
            self._contested[name] = clash

    def _is_subclass(self, entry: object) -> bool:
        return isinstance(entry, type) and issubclass(entry, self.base)

    def __getitem__(self, name: str) -> type[P]:
        if name not in self._entries:
            raise unknown(self.kind, name, self._entries)
        if name in self._contested:
            raise RecsysError(self._contested[name])
        entry = self._entries[name]
        if isinstance(entry, Lazy):
            module, _, attribute = entry.target.partition(":")
            with blamed(f"plugin {self.providers[name]}"):
                loaded: type[P] = getattr(import_module(module), attribute)
            entry = self._entries[name] = loaded
        return entry

    def owns(self, plugin: P) -> bool:
        return plugin.name in self._entries and self[plugin.name] is type(plugin)

    def make(self, spec: str | Mapping[str, Any] | P | type[P], **extra: Any) -> P:
        """A plugin from a spec, from its `resolved()` form, or from a class or an instance."""
        options: Mapping[str, Any]
        if isinstance(spec, str):
            name, options = specs.parse(spec)
            kind = self[name]
        elif isinstance(spec, Mapping):
            kind, options = self[spec["name"]], spec["options"]
        elif isinstance(spec, type):
            kind, options = spec, {}
        elif isinstance(spec, self.base):
            kind, options = type(spec), dict(spec)
        else:
            raise RecsysError(f"{quoted(spec)} is not a {self.kind}. Give its name or its spec.")
        options = {**options, **extra}
        for key in options.keys() - kind.model_fields.keys():
            raise unknown(f"{kind.name} option", key, kind.model_fields)
        try:
            return kind.model_validate(options, context=self._registry)
        except ValidationError as error:
            raise _explained(error, kind.name, options) from error


def _explained(error: ValidationError, name: str, options: Mapping[str, Any]) -> RecsysError:
    first = error.errors()[0]
    if isinstance(cause := first.get("ctx", {}).get("error"), RecsysError):
        return cause
    given = "".join(f" {key}={specs.spell(options.get(str(key)))}" for key in first["loc"][:1])
    reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return RecsysError(f"{name}{given}: {reason}. 'recsys plugins' lists the options.")
