"""From each version of the container to the next. Steps work on the JSON, never on classes."""

from collections.abc import Callable, Iterator
from typing import Any

Manifest = dict[str, Any]


def _from_version_1(manifest: Manifest) -> None:
    """A model holds the facts of its training data itself, and a history has named parts."""
    for model in list(_models(manifest["parts"])):
        model.update(model.pop("basis")["fields"])
    if rated := manifest["parts"].get("history"):
        manifest["parts"]["history"] = {"fields": {"rated": rated}}


def _from_version_2(manifest: Manifest) -> None:
    """A model says how its values become interest. Until logs came, all were ratings.

    A history has times, if its data had them.
    """
    if history := manifest["parts"].get("history"):
        history["fields"]["lost_times"] = True
    for model in list(_models(manifest["parts"])):
        scale = model["scale"]["fields"]
        model["interest"] = {"fields": {"low": scale["low"], "high": scale["high"]}}


def _from_version_3(manifest: Manifest) -> None:
    """Version 4 only adds fields that have defaults, for updates and for anonymous models."""


_STEPS: list[Callable[[Manifest], None]] = [_from_version_1, _from_version_2, _from_version_3]
VERSION = len(_STEPS) + 1
"""Of the container. Each predictor's state has a version of its own."""


def upgraded(manifest: Manifest) -> Manifest:
    """The manifest, changed in place to the layout of `VERSION`."""
    for step in _STEPS[manifest["version"] - 1 :]:
        step(manifest)
    return manifest


def _models(tree: Any) -> Iterator[Manifest]:
    """Every model's node, those nested in a state included."""
    if isinstance(tree, dict) and isinstance(tree.get("state_version"), int) and "state" in tree:
        yield tree
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _models(branch)
