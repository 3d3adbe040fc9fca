"""A plugin's failure, as one message that names the plugin."""

import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.threads import taking_turns


@contextmanager
def blamed(plugin: str) -> Iterator[None]:
    """Around a call into a plugin: any fault in it becomes an error with its name and line."""
    try:
        yield
    except (RecsysError, MemoryError, BrokenPipeError):
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)[2:]
        own = [frame for frame in frames if "site-packages" not in frame.filename] or frames
        place = f" at {own[-1].filename}, line {own[-1].lineno}" if own else ""
        raise RecsysError(
            f"{plugin} failed{place}: {type(error).__name__}: {error}. Correct or remove it."
        ) from error


def calling(predictor: Any) -> AbstractContextManager[None]:
    """Around every call into a predictor: it is blamed, and takes turns unless thread-safe."""
    plugin = f"predictor {predictor.name!r}"
    return blamed(plugin) if vars(type(predictor)).get("thread_safe") else _in_turn(plugin)


@contextmanager
def _in_turn(plugin: str) -> Iterator[None]:
    with taking_turns(), blamed(plugin):
        yield
