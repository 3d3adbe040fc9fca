"""The five dictionaries that Netflix course code expects."""

import json
import pickle
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from recsys_core import (
    NO_TIME,
    Array,
    CacheBuilder,
    Catalog,
    Dataset,
    FittedModel,
    Ids,
    Interest,
    Item,
    Option,
    RecsysError,
    Registry,
    Rows,
    Scale,
    Snapshot,
    as_written,
    log,
)
from recsys_plugins.caches.unpickling import load_plain
from recsys_plugins.predictors.offsets import State

FILES = ("movYear.p", "tAvgMovie.p", "tAvgCust.p", "tAnswers.p", "tYearsSinceRelease.p")
WEIGHTS = "offsets.json"
_VERSION = 1
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class Pickles(CacheBuilder):
    """The course's five pickled dictionaries, with the weights of offsets beside them."""

    name = "pickle"
    predictor = "offsets"

    def export(self, snapshot: Snapshot, folder: Path, registry: Registry) -> None:
        state, train, test = snapshot.model.state, snapshot.train, snapshot.test
        if test is None:
            raise RecsysError(
                f"the pickles need a holdout: {Option('holdout')} or {Option('split')}."
            )
        users, items = _keys(test.catalog.users), _keys(test.catalog.items)
        years = test.catalog.years
        dictionaries = (
            _flat(items, np.nan_to_num(years).astype(int), ~np.isnan(years)),
            _flat(items, state.movie_means, train.item_counts > 0),
            _flat(users, state.customer_means, train.user_counts > 0),
            _nested(test, test.rating, users, items),
            _nested(test, test.pairs.year - years[test.item], users, items),
        )
        for name, dictionary in zip(FILES, dictionaries, strict=True):
            (folder / name).write_bytes(pickle.dumps(dictionary, protocol=2))
        fitted = {"mean": state.mean, "mean_age": state.mean_age, "weights": state.weights.tolist()}
        fitted |= {"version": _VERSION, "scale": vars(train.scale)}
        (folder / WEIGHTS).write_text(json.dumps(fitted, indent=1), encoding="utf-8")

    def load(self, path: Path, registry: Registry) -> tuple[FittedModel, Dataset] | None:
        if not any((path / name).is_file() for name in FILES):
            return None
        years, movies, customers, answers, ages = (_read(path / name) for name in FILES)
        users = Ids(list(customers)).extended(
            [user for block in answers.values() for user in block]
        )
        described = {movie: Item(year=int(year)) for movie, year in years.items()}
        catalog = Catalog.of(users, Ids(list(movies)).extended(answers), described)
        test = _answers(catalog, answers, ages)
        with _checked(path / WEIGHTS):
            fitted = _fitted(path, [*customers.values()], [*movies.values(), *test.rating.tolist()])
            means = [
                np.array([known.get(label, fitted["mean"]) for label in [*ids.labels, None]])
                for known, ids in ((customers, catalog.users), (movies, catalog.items))
            ]
            weights = np.array(fitted["weights"], float).reshape(3)
            mean, mean_age = float(fitted["mean"]), float(fitted["mean_age"])
            state = State(mean, means[0], means[1], catalog.years, mean_age, weights)
            scale = Scale(**fitted["scale"])
        rated = np.arange(test.n_users) < len(customers), np.arange(test.n_items) < len(movies)
        counts = rated[0].astype(np.int32), rated[1].astype(np.int32)
        return FittedModel(
            registry.predictors.make("offsets"),
            state,
            catalog,
            scale,
            *counts,
            Interest(scale.low, scale.high),
        ), test


def _keys(ids: Ids) -> Array:
    """Ids as `int` where that loses nothing."""
    return np.array([int(x) if _INTEGER.fullmatch(x) else x for x in ids.labels], object)


def _flat(keys: Array, values: Array, present: Array) -> dict[Any, Any]:
    at = np.flatnonzero(present)
    return dict(zip(keys[at].tolist(), values[at].tolist(), strict=True))


def _nested(test: Dataset, values: Array, users: Array, items: Array) -> dict[Any, Any]:
    distinct, which = np.unique(values, return_inverse=True)
    plain = np.array([int(v) if v.is_integer() else v for v in as_written(distinct)], object)
    rows = Rows.group(test.item, test.user, which, test.item_counts)
    nested = {}
    for item in np.flatnonzero(test.item_counts).tolist():
        customers, codes = rows.entries(item)
        known = ~np.isnan(distinct[codes])
        if known.any():
            nested[items[item]] = dict(
                zip(users[customers[known]], plain[codes[known]], strict=True)
            )
    return nested


@contextmanager
def _checked(path: Path) -> Iterator[None]:
    try:
        yield
    except RecsysError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise RecsysError(
            f"{path}: not what the course's files hold ({error}). Export it again."
        ) from error


def _read(path: Path) -> dict[Any, Any]:
    """A dictionary with text keys and numbers, or dictionaries of those. Blanks are left out."""
    if not path.is_file():
        raise RecsysError(f"{path}: it is missing. The folder needs {', '.join(FILES)}.")

    def numbers(dictionary: Any) -> dict[str, float]:
        given = ((k, float(v)) for k, v in dictionary.items() if v not in (None, "NULL", ""))
        return {str(key): value for key, value in given if value - value == 0}

    loaded = load_plain(path)
    with _checked(path):
        if path.name in FILES[:3]:
            return numbers(loaded)
        return {str(movie): numbers(block) for movie, block in loaded.items()}


def _answers(catalog: Catalog, answers: dict[str, Any], ages: dict[str, Any]) -> Dataset:
    """The answers as ratings, each dated in the year that gives its age."""
    blocks = answers.items()
    item = np.repeat(catalog.items.locate(list(answers)), [len(block) for _, block in blocks])
    user = catalog.users.locate([user for _, block in blocks for user in block])
    rating = np.array([value for _, block in blocks for value in block.values()], np.float32)
    age = [ages.get(movie, {}).get(user, np.nan) for movie, block in blocks for user in block]
    year = catalog.years[item] + np.array(age)
    dates = np.nan_to_num(year - 1970).astype(int).astype("datetime64[Y]").astype("datetime64[s]")
    return Dataset(
        user, item, rating, np.where(np.isnan(year), NO_TIME, dates.astype(int)), catalog
    )


def _fitted(folder: Path, customer_means: list[float], others: list[float]) -> Any:
    if (folder / WEIGHTS).is_file():
        fitted = json.loads((folder / WEIGHTS).read_bytes())
        if fitted["version"] > _VERSION:
            raise RecsysError(f"{folder / WEIGHTS}: a later release wrote it. Upgrade recsys.")
        return fitted
    if not customer_means:
        raise RecsysError(f"{folder / FILES[2]}: it has no customers. Export it again.")
    log.warning(
        "%s: another program wrote these pickles, so the weights are 1, 1 and 0; their averages "
        "may include the probe, which would flatter the RMSE",
        folder,
    )
    low, high = min(1, *customer_means, *others), max(5, *customer_means, *others)
    scale = {"low": float(low), "high": float(high), "levels": []}
    return {"mean": np.mean(customer_means), "mean_age": 0, "weights": [1, 1, 0], "scale": scale}
