"""Finds plugins: installed ones, and files. A broken one is reported, and the rest still work."""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from recsys_core.plugins import hooks
from recsys_core.plugins.abilities import StoresArrays
from recsys_core.plugins.blame import blamed
from recsys_core.plugins.contracts import CacheBuilder, Evaluator, Predictor, Reader
from recsys_core.plugins.shelf import BUILT_IN, Shelf
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log
from recsys_core.runtime.threads import cached_property

_CORE = Path(__file__).parents[1]
_LIBRARIES = (sys.prefix, sys.base_prefix, str(_CORE))


class Registry:
    def __init__(self, files: Iterable[str | Path] = ()) -> None:
        self.readers = Shelf("reader", Reader, self)
        self.predictors = Shelf("predictor", Predictor, self)
        self.evaluators = Shelf("evaluator", Evaluator, self)
        self.cache_builders = Shelf("cache builder", CacheBuilder, self)
        self.shelves: dict[str, Shelf[Any]] = {
            "recsys_readers": self.readers,
            "recsys_predictors": self.predictors,
            "recsys_evaluators": self.evaluators,
            "recsys_cache_builders": self.cache_builders,
        }
        self.files = {Path(file).resolve(): _source(Path(file)) for file in files}
        self._packages: dict[str, Path] = {}
        self._helpers: set[Path] = set()
        for entry in _installed():
            self._register(entry.name, partial(self._import, entry), explicit=False)
        for path, source in self.files.items():
            self._register(str(path), partial(self._execute, path, source), explicit=True)

    def _import(self, entry: EntryPoint) -> object:
        plugin = entry.load()
        top = sys.modules[entry.module.partition(".")[0]]
        self._packages[entry.name] = Path(next(iter(getattr(top, "__path__", [top.__file__]))))
        return plugin

    def _execute(self, path: Path, source: bytes) -> ModuleType:
        """Run the bytes that were digested, under a stable name: numba's cache needs one."""
        module = ModuleType(f"recsys_plugin_{_digest([str(path).encode()])[:12]}")
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        exec(compile(source, path, "exec"), vars(module))
        self._note_helpers(module)
        return module

    def _note_helpers(self, module: ModuleType) -> None:
        """The user's own modules that a plugin file imports shape its results too."""
        for value in list(vars(module).values()):
            home = value if isinstance(value, ModuleType) else inspect.getmodule(value)
            file = getattr(home, "__file__", None)
            if (
                home
                and file
                and not file.startswith(_LIBRARIES)
                and Path(file) not in self._helpers
            ):
                self._helpers.add(Path(file))
                self._note_helpers(home)

    def _register(self, provider: str, load: Callable[[], object], *, explicit: bool) -> None:
        # A manager for each plugin keeps one plugin's faults away from the others.
        manager = pluggy.PluginManager("recsys")
        manager.add_hookspecs(hooks)
        try:
            with blamed(f"plugin {provider}"):
                manager.register(load(), provider)
                offered = {hook: getattr(manager.hook, hook)() for hook in self.shelves}
                _check_hooks(manager, provider, self.shelves, any(offered.values()))
                for hook, results in offered.items():
                    for entry in (entry for entries in results for entry in entries):
                        self.shelves[hook].add(entry, provider, explicit=explicit)
        except RecsysError as error:
            log.warning("%s", error)

    @cached_property
    def arrays(self) -> StoresArrays:
        builder = self.cache_builders.make("npz")
        assert isinstance(builder, StoresArrays)
        return builder

    @cached_property
    def release(self) -> str:
        """A digest of the source of the core and of the built-in plugins."""
        return _digest(_sources([_CORE, self._packages[BUILT_IN]]))

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all the source that could shape a result."""
        others = [path for name, path in self._packages.items() if name != BUILT_IN]
        return _digest(
            [
                self.release.encode(),
                *_sources([*others, *sorted(self._helpers)]),
                *self.files.values(),
            ]
        )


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


def _source(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise RecsysError(
            f"{path}: cannot read the plugin ({error.strerror}). Check it."
        ) from error


def _sources(roots: Iterable[Path]) -> list[bytes]:
    files = (path for root in roots for path in (sorted(root.rglob("*.py")) or [root]))
    return [path.read_bytes().replace(b"\r\n", b"\n") for path in files if path.is_file()]


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()
