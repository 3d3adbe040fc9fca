"""Keeping a long fit's progress, so that an interruption costs only its last steps."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from recsys_core.runtime.feedback import log, progress

_FEWEST_SECONDS = 10.0  # between checkpoints
_WORK_FOR_A_WRITE = 40  # so that writing takes about a fortieth of a fit


class Checkpoint:
    """The place for one fit's progress. This class keeps nothing; the cache's does."""

    def read(self) -> Any:
        """What was last written, or None."""

    def write(self, value: Any) -> None:
        """Replace what was written. The value holds arrays, JSON values, lists and dicts."""

    def remove(self) -> None:
        """Free the place, once the fit is done."""

    def steps(
        self, count: int, label: str, save: Callable[[], Any], restore: Callable[[Any], None]
    ) -> Iterator[int]:
        """`range(count)` with a progress bar, less the steps that an interrupted fit had taken.

        Between steps, `save` gives all that they change. `restore` takes that back.
        """
        done = 0
        if kept := self.read():
            restore(kept.pop("unknowns"))
            done = kept["done"]
            log.info("resuming an interrupted fit after step %d of %d", done, count)
        due = time.monotonic() + _FEWEST_SECONDS
        with progress(label, count - done) as advance:
            for step in range(done, count):
                yield step
                advance(1)
                if (now := time.monotonic()) >= due:
                    self.write({"done": step + 1, "unknowns": save()})
                    after = time.monotonic()
                    due = after + max(_FEWEST_SECONDS, _WORK_FOR_A_WRITE * (after - now))
