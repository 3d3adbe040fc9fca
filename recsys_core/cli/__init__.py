"""The command line. It parses, calls the core and prints; each command imports what it needs."""

import atexit
import gc
import io
import logging
import os
import shlex
import sys

# Importing these adds their commands.
from recsys_core.cli import comparing, exploring, live, probing, recommending, upkeep  # noqa: F401
from recsys_core.cli.app import app
from recsys_core.runtime.errors import Option, RecsysError, option_spelling
from recsys_core.runtime.feedback import log, printable


class _Notes(logging.Handler):
    """Each note once, to the stderr of the moment, which a progress bar may have taken over."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (note := record.getMessage()) not in self.said:
            self.said.add(note)
            print(f"recsys: {printable(note)}", file=sys.stderr)


def _as_flag(option: Option) -> str:
    short = {"n": "-n", "plugins": "--plugin", "history": "--seen"}
    if option.value:
        short["predictor"] = "-p"
    flag = short.get(option.name, f"--{option.name.replace('_', '-')}")
    if option.value is None or option.value is True:
        return flag
    return f"{flag} {shlex.quote(str(option.value))}"


def main(arguments: list[str] | None = None) -> None:
    """Run one command and exit. An error becomes one line on stderr, and the status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # the same bytes on every system
        sys.stdout.reconfigure(encoding="utf-8", newline="\n", errors="backslashreplace")
    log.addHandler(notes := _Notes())
    level = log.level
    log.setLevel(logging.INFO)
    spelling = option_spelling.set(_as_flag)
    try:
        app(arguments, prog_name="recsys")
    except (RecsysError, OSError, MemoryError) as error:
        if os.environ.get("RECSYS_DEBUG"):
            raise
        log.error("error: %s", _message(error))
        sys.exit(2)
    finally:
        option_spelling.reset(spelling)
        log.setLevel(level)
        log.removeHandler(notes)


def program() -> None:
    """`main` as a process. Imports make many lasting objects, which are slow to collect."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    main()


def _message(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory. Use a lighter predictor, or fewer ratings (--min-user-ratings)."
    if isinstance(error, OSError):
        place = error.filename or "the output"
        return f"{place}: {error.strerror or error}. Check the path and the free space."
    return str(error)
