"""The application: the routes, behind their guard, on one model and one store."""

import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from contextvars import copy_context
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.concurrency import run_in_threadpool

from recsys_core.data.event_store import EventStore
from recsys_core.server import metrics
from recsys_core.server.errors import handle_errors
from recsys_core.server.guard import Guard, is_loopback
from recsys_core.server.loading import ModelInService
from recsys_core.server.routes import router
from recsys_core.server.settings import Settings


def create_app(settings: Settings, give_up: Callable[[Exception], None]) -> FastAPI:
    """It answers at once, and loads its model meanwhile. `give_up` is told if that fails."""
    models, context = ModelInService(settings.options), copy_context()
    store = EventStore(settings.events, create=True, lasting=True) if settings.events else None

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        await run_in_threadpool(app.openapi)  # or a first request would wait for both
        threading.Thread(target=context.run, args=[models.watch, give_up], daemon=True).start()
        yield
        models.stop()
        if store:
            store.close()

    # FastAPI's own pages of documentation would fetch their scripts from elsewhere.
    app = FastAPI(
        title="recsys",
        version=version("recsys"),
        routes=router.routes,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.models, app.state.store = models, store
    handle_errors(app)
    if settings.token:
        _declare_token(app.openapi())
    app.add_middleware(Guard, settings.token, loopback=is_loopback(settings.host))
    app.add_middleware(metrics.Stopwatch, {getattr(route, "path", "") for route in app.routes})
    return app


def _declare_token(schema: dict[str, Any]) -> None:
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schema["security"], schema["paths"]["/health"]["get"]["security"] = [{"token": []}], []
