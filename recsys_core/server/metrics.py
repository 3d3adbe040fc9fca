"""What Prometheus is told. Labels come from fixed sets, so memory stays flat."""

import os
import time
from collections.abc import Collection
from functools import cache

import prometheus_client as prometheus
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""The variable that names where several workers keep their counts."""

_SECONDS = (0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)

_requests = prometheus.Histogram(
    "recsys_request_seconds", "Time to answer a request", ["route", "status"], buckets=_SECONDS
)
_requests_of = cache(_requests.labels)
events = prometheus.Counter("recsys_events", "Events that were stored, or repeated", ["outcome"])
loads = prometheus.Counter("recsys_model_loads", "Models loaded, or that failed to", ["outcome"])


def exposition() -> Response:
    """The counts of all workers, in Prometheus's text format."""
    registry = prometheus.REGISTRY
    if SHARED_FOLDER in os.environ:
        MultiProcessCollector(registry := prometheus.CollectorRegistry())  # type: ignore[no-untyped-call]
    return Response(prometheus.generate_latest(registry), media_type=prometheus.CONTENT_TYPE_LATEST)


class Stopwatch:
    """ASGI middleware that times each request, by its route and its status."""

    def __init__(self, app: ASGIApp, routes: Collection[str]) -> None:
        self._app, self._routes = app, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A request that ends in an exception counts as a 500."""
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = time.perf_counter(), 500

        async def send_noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, send_noted)
        finally:
            route = scope["path"] if scope["path"] in self._routes else "other"
            _requests_of(route, status).observe(time.perf_counter() - start)
