"""From genres and ids, as a user gives them, to the rules of a list."""

from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.catalog import Catalog
from recsys_core.data.ids import cell_text
from recsys_core.models.ranking import ListRules
from recsys_core.queries.similarity import check_length
from recsys_core.runtime.errors import Option, RecsysError, quoted, unknown
from recsys_core.runtime.feedback import log, plural


def list_rules(
    catalog: Catalog,
    n: int,
    *,
    genre: Any = None,
    only: Any = None,
    exclude: Any = None,
    include_seen: bool = False,
    diversity: float = 0.0,
) -> ListRules:
    """`genre`, `only` and `exclude` each take one value or several. All of them must hold."""
    check_length(n)
    check_diversity(diversity)
    return ListRules.of(n, item_masks(catalog, genre, only, exclude), include_seen, diversity)


def item_masks(
    catalog: Catalog, genre: Any = None, only: Any = None, exclude: Any = None
) -> list[Array]:
    """The items that each of these filters allows."""
    genres = [] if genre is None else one_or_more(genre, "genre")
    masks = [_of_genre(catalog, name) for name in genres]
    if only is not None:
        masks.append(_of_ids(catalog, only, "only"))
    if exclude is not None:
        masks.append(~_of_ids(catalog, exclude, "exclude"))
    return masks


def check_diversity(diversity: Any) -> None:
    """Refuse anything but a number from 0 to 1."""
    if not (isinstance(diversity, float | Real) and 0 <= float(diversity) <= 1):
        raise RecsysError(f"{Option('diversity', diversity)} is out of range. Use 0 to 1.")


def one_or_more(values: Any, option: str) -> list[Any]:
    """One value, or the entries of a list, an array or a column. A table would be misread."""
    if isinstance(values, Mapping | Path) or getattr(values, "shape", ())[1:] not in ((), (1,)):
        raise RecsysError(f"{option} takes a list or one column, not a {type(values).__name__}.")
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return [values]
    return list(np.asarray(values).ravel().tolist() if hasattr(values, "shape") else values)


def _of_genre(catalog: Catalog, genre: str) -> Array:
    tags, wanted = catalog.genres, str(genre).strip().casefold()
    if not (codes := [at for at, name in enumerate(tags.names) if name.casefold() == wanted]):
        raise unknown("genre", str(genre), tags.names)
    tagged = tags.rows.row[np.isin(tags.rows.index, codes)]
    return np.bincount(tagged, minlength=len(catalog.titles)) > 0


def _of_ids(catalog: Catalog, given: Any, option: str) -> Array:
    """A stock list may well name items that the model has not met, but hardly those alone."""
    labels = list(filter(None, dict.fromkeys(map(cell_text, one_or_more(given, option)))))
    index = catalog.items.locate(labels)
    if len(strangers := np.flatnonzero(index == catalog.items.unknown)):
        example = f"such as {quoted(labels[strangers[0]])}"
        if len(strangers) == len(labels) and (option == "only" or isinstance(given, str)):
            raise RecsysError(f"{Option(option)}: no id is an item's, {example}. Give items' ids.")
        log.warning("%s: %s not known, %s", Option(option), plural(len(strangers), "id"), example)
    mask = np.zeros(len(catalog.titles), bool)
    mask[index] = True
    return mask
