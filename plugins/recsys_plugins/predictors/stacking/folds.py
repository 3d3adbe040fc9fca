"""Fitting members without some of the data, so that a stacker can learn from what they missed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from recsys_core import Array, Dataset, FittedModel, HasQuickerForm, Predictor, fit_model, track


@dataclass(frozen=True)
class Fold:
    """Masks of the training rows."""

    asked: Array
    """Those that the members are asked about."""
    hidden: Array
    """Those that they do not see: the same, and perhaps more."""


def random_folds(rows: int, folds: int, wanted: int, random: np.random.Generator) -> list[Fold]:
    """As many of the `folds` as hold `wanted` rows between them."""
    fold = random.permutation(rows) % folds
    masks = (fold == number for number in range(min(folds, -(-wanted * folds // rows))))
    return [Fold(mask, mask) for mask in masks]


def fit_out_of_fold(
    members: Sequence[Predictor], train: Dataset, folds: Sequence[Fold]
) -> Iterator[tuple[Array, Dataset, list[FittedModel]]]:
    """For each fold: the mask of the rows to ask about, the data that is left, and its models."""
    members = [own.quicker() if isinstance(own, HasQuickerForm) else own for own in members]
    for fold in track(folds, "Fitting out of fold"):
        if fold.asked.any() and not fold.hidden.all():
            rest = train.subset(~fold.hidden)
            yield fold.asked, rest, [fit_model(member, rest) for member in members]
