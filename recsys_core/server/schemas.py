"""What requests and answers hold, and the limits on them."""

import math
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi.exceptions import RequestValidationError
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    model_validator,
)

from recsys_core.data.ids import id_text
from recsys_core.runtime.errors import BadValue
from recsys_core.tables.values import LARGEST_RATING, parse_ids

BODY_BYTES = 4_000_000
BODY_SECONDS = 10
BATCH_ROWS = 10_000
"""Of events, of pairs and of a history."""
TITLES_IN_A_HISTORY = 100
"""Each costs a search, where an id does not."""
LIST_LENGTH = 1000
TEXT_LENGTH = 1000


def _text(value: Any) -> str:
    if not (type(value) in (str, int) or (type(value) is float and math.isfinite(value))):
        raise ValueError("give text or a number")
    text = value if isinstance(value, str) else id_text(value)
    if not text.strip() or len(text) > TEXT_LENGTH:
        raise ValueError(f"give 1 to {TEXT_LENGTH:,} characters, and not only spaces")
    return _sound(text)


def _sound(text: str) -> str:
    if "\0" in text or (not text.isascii() and text.encode(errors="replace").decode() != text):
        raise ValueError("it holds a NUL, or half of a surrogate pair. Remove that")
    return text


def _id(value: Any) -> str:
    """As a reader cleans it, so that an update finds the same id, and can refuse none."""
    if isinstance(value, str) and value.isalnum() and len(value) <= TEXT_LENGTH:
        return value  # most ids need no cleaning
    try:
        return parse_ids([_text(value)], "id")[0]
    except BadValue:
        raise ValueError("give the id itself, on one line, and not rounded as in 1.2E+15") from None


def _time(value: Any) -> Any:
    _text(value)
    return value


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        raise ValueError("give text, a number, true, false or null")
    return _sound(value) if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


_String = Annotated[str, Field(min_length=1, max_length=TEXT_LENGTH)]
Text = Annotated[str, PlainValidator(_text, json_schema_input_type=_String | int)]
Id = Annotated[str, PlainValidator(_id, json_schema_input_type=_String | int)]
Time = Annotated[
    str | float,
    PlainValidator(_time, json_schema_input_type=_String | float),
    Field(description="Unix time, or a date such as 2005-12-19T10:30:00Z."),
]
Cell = Annotated[Any, PlainValidator(_cell, json_schema_input_type=str | float | bool | None)]
Genres = Annotated[
    list[Text],
    Field(max_length=100),
    BeforeValidator(_listed, json_schema_input_type=_String | list[_String]),
]
Number = Annotated[float, Field(ge=-LARGEST_RATING, le=LARGEST_RATING)]
Length = Annotated[int, Field(ge=1, le=LIST_LENGTH, description="How many items.")]
Batch = Field(max_length=BATCH_ROWS, fail_fast=True)


class _Query(BaseModel):
    """An unknown field is refused, as a misspelt filter would otherwise be ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Body(_Query):
    model_config = ConfigDict(strict=True)


class UserQuery(_Query):
    """Whose list, and how long. FastAPI would take as long to read this as a list takes to make."""

    user: Id
    n: Length = 10

    @classmethod
    def of(cls, query: bytes) -> UserQuery:
        """From a query string."""
        try:
            return cls.model_validate(
                dict(parse_qsl(query.decode("latin-1"), keep_blank_values=True))
            )
        except ValidationError as error:
            placed = [own | {"loc": ("query", *own["loc"])} for own in error.errors()]
            raise RequestValidationError(placed) from error

    @classmethod
    def parameters(cls) -> list[dict[str, Any]]:
        """Its fields, as OpenAPI describes them."""
        schema = cls.model_json_schema()
        return [
            {"name": name, "in": "query", "required": name in schema["required"], "schema": own}
            for name, own in schema["properties"].items()
        ]


class ItemQuery(_Query):
    """Whose neighbours, and how many."""

    item: Id = Field(description="An id, or a title.")
    n: Length = 10


class SearchQuery(_Query):
    """What has been typed."""

    q: str = Field(max_length=TEXT_LENGTH, description="Part of a title, or an id.")
    n: Length = 10


class Entry(_Body):
    """An item of a history. An id or a title alone stands for one without a rating or a time."""

    item: Id
    rating: Number | None = None
    time: Time | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_item(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"item": value}

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        return {"anyOf": [{"type": "string"}, {"type": "integer"}, handler(schema)]}


class ListRequest(_Body):
    """A user, a history, or a history that adds to a user's; and the options of `recommend`."""

    user: Id | None = None
    history: Annotated[list[Entry], Batch] | None = Field(default=None, description="Oldest first.")
    n: Length = 10
    genre: Genres | None = None
    only: Annotated[list[Id], Field(fail_fast=True)] | None = None
    exclude: Annotated[list[Id], Field(fail_fast=True)] | None = None
    include_seen: bool = False
    diversity: float = Field(default=0, ge=0, le=1)
    reasons: bool = False


class Pair(_Body):
    """A pair to predict. Any other field with a plain value is given back."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Cell] = Field(init=False)

    user: Id
    item: Id
    time: Time | None = None


class NewEvent(_Body):
    """What a user did. A model of ratings ignores `weight`, and one of a log `rating`."""

    user: Id
    item: Id
    rating: Number | None = None
    weight: Number | None = None
    time: Time | None = None
    id: Text | None = Field(default=None, description="An event with this id is stored once.")


class Prediction(BaseModel):
    """The pair as it was sent, with its rating."""

    user: str
    item: str
    prediction: float


class Title(BaseModel):
    """An item. Its title is empty if it has none."""

    item: str
    title: str


class Neighbour(Title):
    """An item, with its cosine."""

    score: float


class Recommendation(Neighbour):
    """One row of a list, whose score only orders that list."""

    user: str
    because: list[str] = Field(default=[], description="With `reasons`.")


class Receipt(BaseModel):
    """How many of the events were new, and how many had been stored before."""

    stored: int
    repeated: int
