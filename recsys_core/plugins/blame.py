"""A plugin's failure, as one message that names the plugin."""

import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from types import TracebackType
from typing import Any

from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.threads import taking_turns


class blamed:
    """Around a call into a plugin: any fault in it becomes an error with its name and line.

    It is a class because a generator would cost as much as one prediction does.
    """

    def __init__(self, plugin: str) -> None:
        self._plugin = plugin

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if error is None or isinstance(error, RecsysError | MemoryError | BrokenPipeError):
            return
        if isinstance(error, Exception | SystemExit):
            frames = traceback.extract_tb(trace)[1:]
            own = [frame for frame in frames if "site-packages" not in frame.filename] or frames
            place = f" at {own[-1].filename}, line {own[-1].lineno}" if own else ""
            cause = f"{type(error).__name__}: {error}"
            raise RecsysError(
                f"{self._plugin} failed{place}: {cause}. Correct or remove it."
            ) from error


def calling(predictor: Any) -> AbstractContextManager[None]:
    """Around every call into a predictor: it is blamed, and takes turns unless thread-safe."""
    blame = blamed(f"predictor {predictor.name!r}")
    return blame if vars(type(predictor)).get("thread_safe") else _in_turn(blame)


@contextmanager
def _in_turn(blame: blamed) -> Iterator[None]:
    with taking_turns(), blame:
        yield
