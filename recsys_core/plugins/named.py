"""The plugins of one kind, by name."""

import re
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from recsys_core.plugins import defaults, specs
from recsys_core.plugins.base import Plugin
from recsys_core.plugins.blame import blamed
from recsys_core.plugins.hooks import Lazy
from recsys_core.runtime.errors import RecsysError, quoted, unknown
from recsys_core.runtime.feedback import log

BUILT_IN = "builtin"
NAME = re.compile(r"[a-z][a-z0-9_-]*")


class NamedPlugins[P: Plugin]:
    """The readers, or the predictors, and so on. Iterating gives their names."""

    def __init__(self, kind: str, registry: object) -> None:
        self.kind, self._registry = kind, registry
        self.providers: dict[str, str] = {}
        self._entries: dict[str, type[P] | Lazy] = {}
        self._contested: dict[str, str] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def add(self, entry: Any, provider: str, *, explicit: bool) -> None:
        """Take what a hook returned. An `explicit` plugin was named by the user, for this run."""
        name = getattr(entry, "name", "")
        fits = isinstance(entry, type) and issubclass(entry, Plugin) and entry.kind == self.kind
        if not (isinstance(entry, Lazy) or fits) or not NAME.fullmatch(name):
            raise RecsysError(
                f"plugin {provider} offers {quoted(entry)} as a {self.kind}. Return subclasses "
                f"of {self.kind.title().replace(' ', '')}, each with a `name` in lower case."
            )
        owner = self.providers.get(name)
        if owner is None or (explicit and owner == BUILT_IN):
            if owner:
                log.warning("%s replaces the built-in %s %r", provider, self.kind, name)
            self._entries[name], self.providers[name] = entry, provider
            return
        clash = f"plugins {owner} and {provider} both have a {self.kind} {name!r}. Rename one."
        log.warning("%s", clash)
        # Either choice could run the wrong code, unless an installed plugin copies a built-in name.
        if owner != BUILT_IN:
            self._contested[name] = clash

    @property
    def built_in(self) -> list[str]:
        """The names of those that come with recsys."""
        return [name for name in self if self.providers[name] == BUILT_IN]

    @property
    def in_turn(self) -> list[str]:
        """The order for asking them: other people's first, as the last built-in takes anything."""
        return sorted(self, key=lambda name: (name == defaults.READER, name in self.built_in))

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
        """Whether the plugin's class is the one registered under its name."""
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
        elif isinstance(spec, Plugin) and spec.kind == self.kind:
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
