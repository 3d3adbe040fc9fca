"""The routes. Work that may take long goes to a thread, so that other requests do not wait."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request
from fastapi.routing import APIRoute
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from recsys_core.data.event_store import EventStore
from recsys_core.models.ranking import ListRules
from recsys_core.queries.model import Model
from recsys_core.queries.spelling import Row
from recsys_core.server import answers, metrics, page, schemas
from recsys_core.server.errors import Problem, Refusal
from recsys_core.server.loading import ModelInService

router = APIRouter(
    responses={
        "4XX": {"model": Problem, "description": "The request is at fault."},
        "5XX": {"model": Problem, "description": "Not ready, or a fault of the disk or a plugin."},
    }
)


def _models(request: Request) -> ModelInService:
    models: ModelInService = request.app.state.models
    return models


def _model(request: Request) -> Model:
    return _models(request).current().model


def _store(request: Request) -> EventStore | None:
    store: EventStore | None = request.app.state.store
    return store


def _json(rows: Row | Sequence[Row]) -> Response:
    """The rows as they are. A route's `response_model` only describes them."""
    return Response(to_json(rows, inf_nan_mode="null"), media_type="application/json")


def _check_may_know_users(request: Request, model: Model, place: str) -> None:
    if model.is_anonymous and not _store(request):
        cause = "the model is anonymous, and knows no user. POST a `history`."
        raise Refusal(422, [place, "user"], cause)


async def recommend_for_user(request: Request) -> Response:
    """A user's list, with their stored events counted. An unknown user gets popular items."""
    asked = schemas.UserQuery.of(request.scope["query_string"])
    served, store = _models(request).current(), _store(request)
    model = served.model
    if served.is_quick and not (model.is_anonymous or (store and store.has(asked.user))):
        # Requests that came together take each step together, with its code in the CPU's cache.
        await asyncio.sleep(0)
        rows = answers.users_list(model, asked.user, ListRules(asked.n))
        await asyncio.sleep(0)
        return _json(rows)
    _check_may_know_users(request, model, "query")
    wanted = schemas.ListRequest(user=asked.user, n=asked.n)
    return _json(await run_in_threadpool(answers.any_list, model, store, wanted))


class _BareRoute(APIRoute):
    """For an endpoint that takes only the request, and so needs none of FastAPI's work on it."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.endpoint


router.add_api_route(
    "/recommend",
    recommend_for_user,
    response_model=list[schemas.Recommendation],
    openapi_extra={"parameters": schemas.UserQuery.parameters()},
    route_class_override=_BareRoute,
)


@router.post("/recommend", response_model=list[schemas.Recommendation])
def recommend(request: Request, asked: schemas.ListRequest) -> Response:
    """The list for a user or a history, with any of the options of the command."""
    model = _model(request)
    if asked.user and asked.history is None:
        _check_may_know_users(request, model, "body")
    return _json(answers.any_list(model, _store(request), asked))


@router.post("/predict", response_model=list[schemas.Prediction])
def predict(
    request: Request, pairs: Annotated[list[schemas.Pair], schemas.Batch, Body()]
) -> Response:
    """The same rows, each with its `prediction`."""
    return _json(answers.predictions(_model(request), pairs))


@router.get("/similar", response_model=list[schemas.Neighbour])
def similar(request: Request, asked: Annotated[schemas.ItemQuery, Query()]) -> Response:
    """The items nearest to one."""
    return _json(answers.neighbours(_model(request), asked))


@router.get("/search", response_model=list[schemas.Title])
def search(request: Request, asked: Annotated[schemas.SearchQuery, Query()]) -> Response:
    """The titles that match: the closest first, and then the best known."""
    return _json(answers.titles(_model(request), asked))


@router.post("/events", response_model=schemas.Receipt)
def add_events(
    request: Request, events: Annotated[list[schemas.NewEvent], schemas.Batch, Body()]
) -> Response:
    """Store all of the events or none. It answers once they are on disk."""
    if not (store := _store(request)):
        raise Refusal(409, ["path"], "this server keeps no events. Start it with --events FILE.")
    stored = answers.stored(_model(request), store, events)
    receipt = {"stored": stored, "repeated": len(events) - stored}
    for outcome, count in receipt.items():
        metrics.events.labels(outcome).inc(count)
    return _json(receipt)


@router.get("/health", response_model=dict[str, Any])
async def health(request: Request) -> Response:
    """503 until the model is warm, and then its summary. Without the token, only the status."""
    models = _models(request)
    facts = models.current().summary | {"problem": models.problem}
    return _json({"status": "ready"} | (facts if request.scope["trusted"] else {}))


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def counts() -> Response:
    """Requests, events and loads of the model, for Prometheus."""
    return metrics.exposition()


@router.get("/", include_in_schema=False)
async def front_page() -> Response:
    """One page to try the lists on."""
    return page.response()
