"""Notes and progress bars. Both go to stderr, so stdout holds results only."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

log = logging.getLogger("recsys")

_PATIENCE = 0.4  # seconds of work before a bar appears
_MAIN_THREAD = threading.main_thread().native_id
_CONTROLS = {code: f"\\x{code:02x}" for code in [*range(32), *range(127, 160)] if code != 10}


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return text.translate(_CONTROLS)


def plural(count: int, noun: str) -> str:
    """A count with its noun, as in `1 pair` or `1,200 pairs`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class _Bars:
    """The one live display that nested bars share."""

    def __init__(self) -> None:
        self.display: Progress | None = None

    def add(self, label: str, total: float | None) -> "tuple[Progress, TaskID]":
        from rich import console, progress

        if self.display is None:
            self.display = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeRemainingColumn(),
                progress.TextColumn("left"),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self.display.start()
        return self.display, self.display.add_task(printable(label), total=total)

    def remove(self, display: "Progress", task: "TaskID") -> None:
        display.remove_task(task)
        if not display.tasks:
            display.stop()
            self.display = None


_bars = _Bars()


@contextmanager
def progress(label: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar. The bar shows only for long work on a terminal."""
    start, done = time.monotonic(), 0.0
    # The display is not shared with other threads, nor with a forked child.
    visible = threading.get_native_id() == _MAIN_THREAD and sys.stderr and sys.stderr.isatty()
    bar = None

    def advance(amount: float) -> None:
        nonlocal bar, done
        done += amount
        if visible and time.monotonic() - start > _PATIENCE:
            bar = bar or _bars.add(label, total)
            bar[0].update(bar[1], completed=done)

    try:
        yield advance
    finally:
        if bar:
            _bars.remove(*bar)


def track[T](steps: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Iterate, with a progress bar."""
    with progress(label, len(steps) if isinstance(steps, Sized) else total) as advance:
        for step in steps:
            yield step
            advance(1)
