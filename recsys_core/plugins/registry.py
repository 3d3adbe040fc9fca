"""Finds plugins: installed ones, and files. A broken one is reported, and the rest still work."""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.metadata import EntryPoint, entry_points
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pluggy

from recsys_core.plugins import hooks
from recsys_core.plugins.blame import blamed
from recsys_core.plugins.named import BUILT_IN, NamedPlugins
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log

if TYPE_CHECKING:
    from recsys_core.plugins.contracts import CacheBuilder, Evaluator, Predictor, Reader

FILE_MODULE = "recsys_plugin_"
"""How the name of a plugin file's module starts."""
_CORE = Path(__file__).parents[1]
_LIBRARIES = (sys.prefix, sys.base_prefix, str(_CORE))


@dataclass(frozen=True)
class PluginFile:
    """A plugin file as it was read. Its module's name is stable, as numba and pickle need."""

    path: Path
    source: bytes
    module: str

    @classmethod
    def read(cls, path: Path) -> PluginFile:
        """The bytes read here are both run and digested, so that an edit cannot come between."""
        try:
            source, path = path.read_bytes(), path.resolve()
        except OSError as error:
            cause = f"cannot read the plugin ({error.strerror})"
            raise RecsysError(f"{path}: {cause}. Check it.") from error
        return cls(path, source, f"{FILE_MODULE}{_digest([str(path).encode()])[:12]}")


class Registry:
    """The installed plugins, and those in `files`, by kind and name."""

    def __init__(self, files: Iterable[str | Path | PluginFile] = ()) -> None:
        self.readers: NamedPlugins[Reader] = NamedPlugins("reader", self)
        self.predictors: NamedPlugins[Predictor] = NamedPlugins("predictor", self)
        self.evaluators: NamedPlugins[Evaluator] = NamedPlugins("evaluator", self)
        self.cache_builders: NamedPlugins[CacheBuilder] = NamedPlugins("cache builder", self)
        self.by_hook: dict[str, NamedPlugins[Any]] = {
            f"recsys_{kind}": getattr(self, kind)
            for kind in ("readers", "predictors", "evaluators", "cache_builders")
        }
        read = (f if isinstance(f, PluginFile) else PluginFile.read(Path(f)) for f in files)
        self.files = list(dict.fromkeys(read))
        self._packages: dict[str, Path] = {}
        self._helpers: set[Path] = set()
        for entry in _installed():
            self._register(entry.name, partial(self._import, entry), explicit=False)
        for file in self.files:
            self._register(str(file.path), partial(self._execute, file), explicit=True)

    def _import(self, entry: EntryPoint) -> object:
        plugin = entry.load()
        top = sys.modules[entry.module.partition(".")[0]]
        self._packages[entry.name] = Path(next(iter(getattr(top, "__path__", [top.__file__]))))
        return plugin

    def _execute(self, file: PluginFile) -> ModuleType:
        """An unchanged file runs once, or models made from its first classes could not pickle."""
        module = sys.modules.get(file.module)
        if module is None or vars(module).get("__source__") != file.source:
            spec = ModuleSpec(file.module, SourceFileLoader(file.module, str(file.path)))
            module = sys.modules[file.module] = module_from_spec(spec)
            module.__file__ = str(file.path)
            exec(compile(file.source, file.path, "exec"), vars(module))
            vars(module)["__source__"] = file.source
        self._note_helpers(module)
        return module

    def _note_helpers(self, module: ModuleType) -> None:
        """The user's own modules that a plugin file imports shape its results too."""
        for value in list(vars(module).values()):
            home = value if isinstance(value, ModuleType) else inspect.getmodule(value)
            file = getattr(home, "__file__", None)
            own = file and not file.startswith(_LIBRARIES)
            if home and file and own and Path(file) not in self._helpers:
                self._helpers.add(Path(file))
                self._note_helpers(home)

    def _register(self, provider: str, load: Callable[[], object], *, explicit: bool) -> None:
        # A manager for each plugin keeps one plugin's faults away from the others.
        manager = pluggy.PluginManager("recsys")
        manager.add_hookspecs(hooks)
        try:
            with blamed(f"plugin {provider}"):
                manager.register(load(), provider)
                offered = {hook: getattr(manager.hook, hook)() for hook in self.by_hook}
                _check_hooks(manager, provider, self.by_hook, any(offered.values()))
                for hook, results in offered.items():
                    for entry in (entry for entries in results for entry in entries):
                        self.by_hook[hook].add(entry, provider, explicit=explicit)
        except RecsysError as error:
            log.warning("%s", error)

    @cached_property
    def release(self) -> str:
        """A digest of the source of the core and of the built-in plugins."""
        return _digest(_sources([_CORE, self._packages[BUILT_IN]]))

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all the source that could shape a result."""
        others = [path for name, path in self._packages.items() if name != BUILT_IN]
        sources = _sources([*others, *sorted(self._helpers)]) + [f.source for f in self.files]
        return _digest([self.release.encode(), *sources])


@cache
def _installed() -> list[EntryPoint]:
    return sorted(entry_points(group="recsys"), key=lambda e: (e.name != BUILT_IN, e.name))


def _check_hooks(
    manager: pluggy.PluginManager, provider: str, names: Iterable[str], offers: bool
) -> None:
    remedy = f"The hooks are {', '.join(names)}; mark each with @hookimpl."
    try:
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        cause = str(error).partition(" in plugin")[0]
        raise RecsysError(f"plugin {provider} has an {cause}. {remedy}") from error
    if not offers:
        raise RecsysError(f"plugin {provider} offers nothing. {remedy}")


def _sources(roots: Iterable[Path]) -> list[bytes]:
    files = (path for root in roots for path in (sorted(root.rglob("*.py")) or [root]))
    return [path.read_bytes().replace(b"\r\n", b"\n") for path in files if path.is_file()]


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()
