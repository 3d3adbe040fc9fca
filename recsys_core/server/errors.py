"""Every error has one shape: `{"detail": [{"loc": the field, "msg": the cause}]}`."""

import logging
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import Response

from recsys_core.data.event_store import StoreFault
from recsys_core.queries.spelling import json_text
from recsys_core.runtime.errors import Option, RecsysError, option_spelling, quoted
from recsys_core.tables.values import AmbiguousDates

Location = Sequence[str | int]

server_log = logging.getLogger("recsys.server")
"""For what happens to the server. It is told of no user and no request."""

_MOST_CAUSES = 20


class Cause(BaseModel):
    """One thing that is wrong."""

    loc: list[str | int] = Field(description='The field, such as ["body", 3, "rating"].')
    msg: str = Field(description="The cause, and the remedy.")


class Problem(BaseModel):
    """The body of every 4xx and 5xx."""

    detail: list[Cause]


class Refusal(Exception):
    """A request that is answered with this status."""

    def __init__(
        self, status: int, loc: Location, message: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.response = _problem(status, [(loc, message)], headers)


@contextmanager
def in_field(*loc: str | int, status: int = 422) -> Iterator[None]:
    """Around the core's look at one field: what it refuses is the caller's fault."""
    spelling = option_spelling.set(_as_field)
    try:
        yield
    except AmbiguousDates as error:
        cause = f"{quoted(error.value)} could have the day or the month first"
        raise Refusal(status, loc, f"{cause}. Write it as 2005-12-19.") from error
    except RecsysError as error:
        raise Refusal(status, loc, str(error)) from error
    finally:
        option_spelling.reset(spelling)


def in_rows[T, R](
    check: Callable[[Sequence[T]], R], rows: Sequence[T], loc: Location, *field: str
) -> R:
    """`check(rows)`, for a field of all rows at once. A refusal names the first row at fault."""

    def fails(count: int) -> bool:
        with suppress(RecsysError):
            check(rows[:count])
            return False
        return True

    with suppress(RecsysError):
        return check(rows)
    count = bisect_left(range(len(rows)), True, lo=1, key=fails)
    with in_field(*loc, count - 1, *field):
        return check(rows[:count])


def handle_errors(app: FastAPI) -> None:
    """Give the app's errors that shape."""
    for kind in (Refusal, RequestValidationError, HTTPException, RecsysError):
        app.add_exception_handler(kind, _answer)


async def _answer(_: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return error.response
    if isinstance(error, RequestValidationError):
        return _problem(422, list(map(_invalid, error.errors()[:_MOST_CAUSES])))
    if isinstance(error, HTTPException) and error.status_code == 400:
        deep = isinstance(error.__cause__, RecursionError)
        cause = "it is nested too deeply" if deep else str(error.__cause__).partition(";")[0]
        return _problem(400, [(["body"], f"it cannot be read as JSON: {cause}")])
    if isinstance(error, HTTPException):
        return _problem(error.status_code, [(["path"], error.detail)], error.headers)
    server_log.error("%s", error)  # a fault of the disk or of a plugin
    return _problem(503 if isinstance(error, StoreFault) else 500, [([], str(error))])


def _invalid(error: Mapping[str, object]) -> tuple[Location, str]:
    loc, message = error["loc"], str(error["msg"]).removeprefix("Value error, ")
    assert isinstance(loc, Sequence)
    if error["type"] == "json_invalid" and isinstance(context := error["ctx"], Mapping):
        return ["body"], f"it is not JSON: {context['error']}, at character {loc[-1]}"
    return loc, message


def _problem(
    status: int, causes: Sequence[tuple[Location, str]], headers: Mapping[str, str] | None = None
) -> Response:
    detail = [{"loc": list(loc), "msg": message} for loc, message in causes]
    return Response(json_text({"detail": detail}), status, headers, "application/json")


def _as_field(option: Option) -> str:
    return f"`{option.name}`"
