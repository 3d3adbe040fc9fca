"""One run of the sampler, from a checkpoint if there is one, to the state that is stored."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from recsys_core import Checkpoint, Dataset, serial_blas
from recsys_plugins.predictors.factors.earlier import Earlier
from recsys_plugins.predictors.factors.links import Link
from recsys_plugins.predictors.factors.newcomers import Newcomers
from recsys_plugins.predictors.factors.posterior import Posterior
from recsys_plugins.predictors.factors.restart import Restart
from recsys_plugins.predictors.factors.sampler import Sampler
from recsys_plugins.predictors.factors.state import State

_BURN_IN, _BURN_IN_AGAIN = 20, 3


def run(
    train: Dataset,
    link: Link,
    rank: int,
    sweeps: int,
    seed: int,
    checkpoint: Checkpoint,
    earlier: Earlier | None = None,
) -> State:
    """Sample, and sum up all sweeps but the first few. With an `earlier` fit, go on from it."""
    burn_in = min(_BURN_IN_AGAIN if earlier else _BURN_IN, sweeps // 2)
    newcomers = Newcomers.of(train)
    with serial_blas():
        sampler = Sampler(train, link, rank, seed)
        if earlier:
            earlier.restart.put_into(sampler, earlier.state.times, earlier.state.noise_precision)
        if newcomers:
            sampler.users.follow(newcomers.shares("user"))
            sampler.items.follow(newcomers.shares("item"))
        counts = np.append(train.user_counts, 0), np.append(train.item_counts, 0)
        posterior = Posterior(*counts, rank, sweeps - burn_in)
        parts = [*sampler.parts, posterior, posterior.users, posterior.items]
        save, restore = partial(_unknowns, parts), partial(_restore, parts)
        for sweep in checkpoint.steps(sweeps, "Sampling", save, restore):
            sampler.sweep()
            if sweep >= burn_in:
                sampler.keep(posterior)
        return _summed_up(sampler, posterior, link, newcomers, earlier)


def _summed_up(
    sampler: Sampler,
    posterior: Posterior,
    link: Link,
    newcomers: Newcomers | None,
    earlier: Earlier | None,
) -> State:
    """The posterior's last rows are the newcomers' shifts, and no index of the data."""
    vectors, uncertainty = posterior.fitted()
    uncertainty = uncertainty.calibrated(sampler.watched.pairs, sampler.watched.variance)
    precision = float(np.mean(sampler.kept_precisions))
    thresholds = sampler.probit.fitted() if sampler.probit else None
    times = [term.fitted(precision) for term in sampler.times]
    if earlier:
        vectors, times = earlier.vectors(vectors, posterior), list(map(earlier.effect, times))
        thresholds = None if thresholds is None else earlier.thresholds(thresholds)
    shifts = {"user": vectors.users[-1], "item": vectors.items[-1]}
    if link.noise == "Gaussian, on ranks":
        thresholds = ndtri(link.shares[None, 1:-1]).astype(np.float32)
    unit = 1.0 if thresholds is None else sampler.spread / precision**0.5  # of the noise
    state = State(
        replace(vectors, users=vectors.users[:-1], items=vectors.items[:-1]),
        replace(uncertainty, users=uncertainty.users[:-1], items=uncertainty.items[:-1]),
        times=times,
        offset=sampler.offset / unit,
        spread=sampler.spread / unit,
        noise_precision=precision,
        thresholds=None if thresholds is None else thresholds / unit,
        levels=link.levels,
        rank=posterior.rank // 2,
        sweeps=sampler.sweeps,
        noise=link.noise,
        within=link.within,
        outlook=None,
        restart=Restart.of(sampler, link.fenced),
    )
    if not newcomers:
        return state
    drift = sampler.periods[0].drift(len(state.vectors.users))
    return replace(state, outlook=newcomers.outlook(state, shifts, drift, link.level))


def _unknowns(parts: Sequence[Any]) -> list[dict[str, Any]]:
    def plain(value: Any) -> Any:
        return value.bit_generator.state if isinstance(value, np.random.Generator) else value

    return [{name: plain(getattr(part, name)) for name in part.unknowns} for part in parts]


def _restore(parts: Sequence[Any], unknowns: list[dict[str, Any]]) -> None:
    for part, values in zip(parts, unknowns, strict=True):
        for name, value in values.items():
            own = getattr(part, name)
            if isinstance(own, np.random.Generator):
                own.bit_generator.state = value
            else:
                setattr(part, name, value)
