"""Forking while another thread is at work.

A child has none of its parent's other threads, so a lock that one of them held would stay held.
"""

import _imp
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from types import FrameType

_PATIENCE = 30  # seconds
# Held while a kernel is compiled, and while a plugin's options are first checked.
_LIBRARY_LOCKS = {
    "numba.core.compiler_lock": "global_compiler_lock",
    "pydantic.main": "_rebuild_lock",
}
_held = threading.local()


def after_fork(action: Callable[[], object]) -> None:
    """Have every forked child do this first, on systems that can fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=action)


def make_forks_wait() -> None:
    """Have a fork wait for our imports, numba and pydantic, whose locks are not ours to reset."""
    # The latest hook runs first. Those of these two take locks that an import may still need.
    for module in ("logging", "concurrent.futures.thread"):
        import_module(module)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_hold, after_in_parent=_release, after_in_child=_release)


def _hold() -> None:
    deadline = time.monotonic() + _PATIENCE
    while True:
        _held.locks = ExitStack()
        for module, name in _LIBRARY_LOCKS.items():
            if lock := getattr(sys.modules.get(module), name, None):
                _held.locks.enter_context(lock)
        _imp.acquire_lock()  # no further import can start
        _held.locks.callback(_imp.release_lock)
        others = (
            f for thread, f in sys._current_frames().items() if thread != threading.get_ident()
        )
        if not any(map(_is_setting_up_for_us, others)) or time.monotonic() > deadline:
            return
        _release()
        time.sleep(0.01)


def _release() -> None:
    _held.locks.close()


def _is_setting_up_for_us(frame: FrameType | None) -> bool:
    """Whether it is importing, or in pydantic, whose compiled core locks on first use."""
    busy = False
    while frame:
        code, module = frame.f_code, frame.f_globals.get("__name__", "")
        busy |= code.co_filename.startswith("<frozen importlib") or code.co_name == "<module>"
        busy |= module.startswith("pydantic")
        if busy and module.startswith(("recsys_", "lazy_loader")):
            return True
        frame = frame.f_back
    return False
