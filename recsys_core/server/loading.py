"""The model in service: loaded, warmed, and replaced when its file is."""

import gc
import logging
import threading
import timeit
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from recsys_core.cache.digests import file_marks, files_in
from recsys_core.data.event_store import Event
from recsys_core.experiments.planning import model_for
from recsys_core.models.ranking import ListRules
from recsys_core.queries import recommending
from recsys_core.queries.model import Model
from recsys_core.queries.people import Person
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log
from recsys_core.server import answers, metrics, schemas
from recsys_core.server.errors import Refusal, server_log
from recsys_core.sources.options import Options
from recsys_core.tables.values import Clock

_POLL_SECONDS = 0.25
_QUICK_SECONDS = 0.005


@dataclass(frozen=True)
class Served:
    """A model that has answered each kind of request once. A request keeps to one of these."""

    model: Model
    summary: dict[str, Any]
    is_quick: bool
    """Whether a list takes so little that handing it to a thread would cost more than it spares."""

    @classmethod
    def load(cls, options: Options) -> Served:
        """Open or fit the model. Afterwards it needs nothing more from its file."""
        model = model_for("serve", options)
        log.setLevel(logging.ERROR)  # from here on, the core's notes would be about users
        seconds = _warm(model)
        facts = {
            k: v.item() if isinstance(v, np.generic) else v for k, v in model.summary().items()
        }
        scale = None if model.is_log else vars(model.scale)
        loaded = datetime.now(UTC).isoformat(timespec="milliseconds")
        more = {"anonymous": model.is_anonymous, "rating_scale": scale, "loaded": loaded}
        return cls(model, facts | more, seconds < _QUICK_SECONDS)


class ModelInService:
    """Holds the latest model that was sound."""

    def __init__(self, options: Options) -> None:
        self._options, self._stopped = options, threading.Event()
        self.served: Served | None = None
        self.problem: str | None = None
        """Why the file as it stands is not the model in service, if it is not."""

    def current(self) -> Served:
        """The model, or a 503 if there is none yet."""
        if served := self.served:
            return served
        raise Refusal(503, [], "the model is still loading. Try again.", {"Retry-After": "1"})

    def watch(self, give_up: Callable[[Exception], None]) -> None:
        """Load the model, and again whenever its file changes. Only a first failure is fatal."""
        marks = self._marks()
        if error := self._take_up():
            return give_up(error)
        while self._options.model and not self._stopped.wait(_POLL_SECONDS):
            if (latest := self._marks()) != marks:
                marks = latest
                if error := self._take_up():
                    self.problem = str(error)
                    server_log.error("going on with the old model: %s", error)
        return None

    def stop(self) -> None:
        """End `watch`."""
        self._stopped.set()

    def _take_up(self) -> Exception | None:
        try:
            served = Served.load(self._options)
        except Exception as error:  # whatever is wrong with the file, the old model goes on
            metrics.loads.labels("failed").inc()
            return error
        if first := self.served is None:
            gc.collect()  # it halts every thread, so no first request may meet it
        self.served, self.problem = served, None
        metrics.loads.labels("loaded").inc()
        news = "ready" if first else "took up the new model"
        server_log.info("%s: %s", news, served.model.predictor.spec)
        if not first:
            gc.collect()  # the old model refers to itself
        return None

    def _marks(self) -> object:
        with suppress(RecsysError):  # it is gone
            return self._options.model and file_marks(files_in(Path(self._options.model)))
        return None


def _warm(model: Model) -> float:
    """Ask all that requests may, to compile kernels and build indices. Returns a list's seconds."""
    users, items = model.catalog.users.labels, model.catalog.items.labels
    item, rating = items[model.item_counts.argmax()], None if model.is_log else model.scale.high
    user = users[(model.user_counts > 0).argmax()] if users else "nobody"
    for ids in (model.catalog.users, model.catalog.items):
        ids.locate(ids.labels)

    person = Person.of_user(model, user, [Event(user, item, rating, time=0)])
    stranger = Person().followed_by(model, model.titles, [item])
    for someone in (person, stranger, Person()):
        recommending.for_person(model, someone, ListRules(10, diversity=0.5), why=True)
    if model.gives_ratings:
        for time in (None, 0):
            answers.predictions(model, [schemas.Pair(user=user, item=item, time=time)] * 2)
    answers.neighbours(model, schemas.ItemQuery.model_construct(item=item))
    model.titles.search("a title that nobody gave", 10)
    Clock(None).seconds(["2005-12-19T10:30:00Z"])

    one_list = partial(recommending.for_person, model, person, ListRules(10))
    return min(timeit.repeat(one_list, number=1, repeat=3))
