"""A plugin's failure, as one message that names the plugin."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from recsys_core.runtime.errors import RecsysError


@contextmanager
def blamed(plugin: str) -> Iterator[None]:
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
