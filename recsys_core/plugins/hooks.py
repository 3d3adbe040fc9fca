"""The four hooks. Each returns plugin classes, or `Lazy` descriptions of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from recsys_core.plugins.contracts import CacheBuilder, Evaluator, Predictor, Reader

hookspec = pluggy.HookspecMarker("recsys")
hookimpl = pluggy.HookimplMarker("recsys")


@dataclass(frozen=True)
class Lazy:
    """A plugin class that is imported only when it is used. `target` is `module:Class`."""

    name: str
    target: str


@hookspec
def recsys_readers() -> "Sequence[type[Reader] | Lazy]":
    """Readers, which recognise and read a format. They are asked in this order."""
    raise NotImplementedError


@hookspec
def recsys_predictors() -> "Sequence[type[Predictor] | Lazy]":
    """Predictors, which fit and predict."""
    raise NotImplementedError


@hookspec
def recsys_evaluators() -> "Sequence[type[Evaluator] | Lazy]":
    """Evaluators, one for each metric."""
    raise NotImplementedError


@hookspec
def recsys_cache_builders() -> "Sequence[type[CacheBuilder] | Lazy]":
    """Cache builders, which write and load one file format each."""
    raise NotImplementedError
