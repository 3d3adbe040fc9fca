"""Running the application under uvicorn: in this process, or in several."""

import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from typing import Any

import uvicorn
from fastapi import FastAPI

from recsys_core.data.event_store import EventStore
from recsys_core.runtime.errors import Option, RecsysError
from recsys_core.runtime.feedback import printable
from recsys_core.runtime.scratch import scratch_folder
from recsys_core.server import metrics
from recsys_core.server.app import create_app
from recsys_core.server.errors import server_log
from recsys_core.server.guard import is_loopback
from recsys_core.server.loading import Served
from recsys_core.server.settings import Settings

_UVICORN: dict[str, Any] = {
    "access_log": False,  # addresses hold users' ids
    "log_level": "warning",
    "proxy_headers": False,
    "server_header": False,
    "timeout_graceful_shutdown": 30,
    "ws": "none",
}


def serve(settings: Settings) -> None:
    """Until SIGTERM or Ctrl-C, and then until the requests in hand are answered."""
    if not (settings.token or is_loopback(settings.host)):
        raise RecsysError(
            f"{Option('host', settings.host)} would show what people did to anyone who can reach "
            "it. Set RECSYS_TOKEN to a long secret, which callers must then send as a bearer token."
        )
    _log_to_stderr()
    # Once it has stopped, uvicorn raises the signal again.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with _listening(settings) as listener, suppress(KeyboardInterrupt):
        (_in_workers if settings.workers > 1 else _here)(settings, listener)


def _listening(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise RecsysError(
            f"cannot listen on {settings.host}, port {settings.port}: {error.strerror}. "
            f"Give another {Option('port')} or {Option('host')}."
        ) from error


def _announce(settings: Settings, listener: socket.socket) -> None:
    host = f"[{settings.host}]" if listener.family == socket.AF_INET6 else settings.host
    server_log.info("listening on http://%s:%d", host, listener.getsockname()[1])


def _here(settings: Settings, listener: socket.socket) -> None:
    failures: list[Exception] = []

    def give_up(error: Exception) -> None:
        failures.append(error)
        server.should_exit = True

    server = uvicorn.Server(uvicorn.Config(create_app(settings, give_up), **_UVICORN))
    _announce(settings, listener)
    server.run([listener])
    for error in failures:
        raise error


def _in_workers(settings: Settings, listener: socket.socket) -> None:
    # Faults show here and once, and the workers find the cache filled and the kernels compiled.
    if settings.events:
        EventStore(settings.events, create=True)
    Served.load(settings.options)
    settings.hand_down()
    _announce(settings, listener)
    address = {"host": settings.host, "port": listener.getsockname()[1]}
    listener.close()
    with scratch_folder() as counts:
        os.environ[metrics.SHARED_FOLDER] = str(counts)
        factory = f"{__name__}:{worker_app.__name__}"
        uvicorn.run(factory, factory=True, workers=settings.workers, **address | _UVICORN)


def worker_app() -> FastAPI:
    """The application of one worker, which ends with its parent. One that gives up is replaced."""

    def stop(error: Exception | None = None) -> None:
        if error:
            server_log.error("a worker stops: %s", error)
        os.kill(os.getpid(), signal.SIGTERM)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            stop()

    _log_to_stderr()
    threading.Thread(target=follow_parent, daemon=True).start()
    return create_app(Settings.inherited(), stop)


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"recsys: {printable(record.getMessage())}"


def _log_to_stderr() -> None:
    """Apart from a command's notes, which are each said once and so are all remembered."""
    (handler := logging.StreamHandler()).setFormatter(_Printable())
    server_log.handlers, server_log.propagate = [handler], False
    server_log.setLevel(logging.INFO)
