"""Ordered probit: a rating is a latent normal score, cut at the user's own thresholds.

A user's thresholds are centred on 0, and their log gaps have a shared Gaussian prior. Each
threshold takes a Metropolis step, with the latent scores integrated out. The user's
bias moves with it, which lets users who give one rating to everything mix as well as others.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from recsys_core import Array, fast_kernel, over_rows, totals
from recsys_plugins.predictors.factors.layout import Side
from recsys_plugins.predictors.factors.normal import cdf, quantile
from recsys_plugins.predictors.factors.priors import Prior

_FAR, _TINY = 1e3, 1e-13
_REACH = 3.5  # of a Metropolis step, in standard deviations of the threshold
_LATENT_SPREAD = 1.3  # of score and noise together, roughly


class GapPrior(NamedTuple):
    """The Gaussian that all users' log gaps between thresholds share."""

    mean: Array
    precision: Array
    centring: Array
    """The weights of the thresholds' mean, which is held at 0."""


class Probit:
    """The sampler's thresholds for each user, and its latent score for each rating.

    Each user's ratings must be in order of `level`.
    """

    unknowns = "thresholds", "latent", "gap_mean", "gap_precision", "_total", "_kept"

    def __init__(self, users: Side, level: Array, levels: int) -> None:
        self.users, self.level = users, level
        shares = (totals(level, levels) + 0.5) / (len(level) + levels / 2)
        cuts = _LATENT_SPREAD * ndtri(np.cumsum(shares)[:-1])
        centring = shares[1:] + shares[:-1]
        centring /= centring.sum()
        self.start = -float(centring @ cuts)
        """The score that gives the ratings' overall shares."""
        self.thresholds = np.tile(cuts + self.start, (len(users), 1))
        self.gap_mean, self.gap_precision = np.log(np.diff(cuts)), 10 * np.eye(levels - 2)
        self._centring = centring
        self.latent = np.zeros(len(level), np.float32)
        self._total, self._kept = np.zeros_like(self.thresholds), 0

    @property
    def prior(self) -> GapPrior:
        """As the kernel takes it."""
        return GapPrior(self.gap_mean, self.gap_precision, self._centring)

    def draw(
        self,
        residual: Array,
        vectors: Array,
        prior: Prior,
        random: np.random.Generator,
        noise_precision: float = 1.0,
        *,
        thresholds: bool = True,
    ) -> None:
        """New latent scores, and new thresholds if asked. `latent - residual` is a score."""
        bias_prior = np.ascontiguousarray(prior.mean[:, 0]), float(prior.precision[0, 0])
        ratings = self.users.start, self.level, self.latent, residual
        seed = np.uint64(random.integers(1 << 62))
        unknowns = self.thresholds, self.prior, vectors, bias_prior
        over_rows(
            _draw_users,
            self.users.start,
            ratings,
            *unknowns,
            noise_precision**0.5,
            thresholds,
            seed,
        )

    def keep(self) -> None:
        """Count the latest thresholds towards their mean."""
        self._total += self.thresholds
        self._kept += 1

    def fitted(self) -> Array:
        """Each user's mean thresholds. One without ratings has those of the average user."""
        mean = self._total / self._kept
        return self.users.spread_out(mean, mean.mean(axis=0))

    def draw_prior(self, random: np.random.Generator) -> None:
        """The log gaps' precision from its Wishart conditional, then their mean."""
        gaps = np.log(np.diff(self.thresholds))
        users, size = gaps.shape
        if not size:
            return
        apart = gaps - self.gap_mean
        scatter = np.einsum("ni,nj->ij", apart, apart) + 0.1 * (size + 2) * np.eye(size)
        root = np.tril(random.standard_normal((size, size)), -1)
        root += np.diag(np.sqrt(random.chisquare(users + size + 2 - np.arange(size))))
        root = np.linalg.cholesky(np.linalg.inv(scatter)) @ root
        precision = root @ root.T
        covariance = np.linalg.inv(users * precision + 0.25 * np.eye(size))
        mean = covariance @ precision @ gaps.sum(axis=0)
        mean += np.linalg.cholesky(covariance) @ random.standard_normal(size)
        self.gap_mean, self.gap_precision = mean, precision


def latent_means(thresholds: Array, mean: float, spread: float) -> Array:
    """The typical latent score behind each level: the median between its thresholds."""
    spread *= _LATENT_SPREAD
    below = np.concatenate([[0], ndtr((thresholds - mean) / spread), [1]])
    return np.asarray(mean + spread * ndtri(((below[1:] + below[:-1]) / 2).clip(1e-4, 1 - 1e-4)))


@fast_kernel
def _uniform(stream: Array) -> float:
    """SplitMix64. Each user has a stream of their own, so threads cannot change the draws."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    x = (stream[0] ^ (stream[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((np.int64((x ^ (x >> np.uint64(31))) >> np.uint64(12)) + 0.5) / 2.0**52)


@fast_kernel
def _log_prior(cuts: Array, prior: GapPrior, bias: float, precision: float, gaps: Array) -> float:
    """Of the log gaps, and of the bias as it would be with the thresholds centred again."""
    total = 0.0
    for j in range(len(prior.centring)):
        bias -= prior.centring[j] * cuts[j + 1]
    for j in range(len(gaps)):
        gaps[j] = np.log(cuts[j + 2] - cuts[j + 1]) - prior.mean[j]
        total += prior.precision[j, j] * gaps[j] ** 2
        for i in range(j):
            total += 2 * prior.precision[i, j] * gaps[i] * gaps[j]
    return -(total + precision * bias**2) / 2


@fast_kernel
def _propose(cuts: Array, j: int, step: float) -> float:
    """A step in the log of a gap, or of the two gaps' ratio, where the prior needs no Jacobian."""
    first, last = j == 1, j == len(cuts) - 2
    below, above = cuts[j] - cuts[j - 1], cuts[j + 1] - cuts[j]
    if first and last:
        return float(cuts[j] + step)
    if first:
        return float(cuts[j + 1] - above * np.exp(step))
    if last:
        return float(cuts[j - 1] + below * np.exp(step))
    return float(cuts[j - 1] + (below + above) / (1 + above / below * np.exp(step)))


@fast_kernel
def _draw_users(
    first: int,
    stop: int,
    ratings: tuple[Array, Array, Array, Array],
    thresholds: Array,
    prior: GapPrior,
    vectors: Array,
    bias_prior: tuple[Array, float],
    sharpness: float,
    move: bool,
    seed: np.uint64,
) -> None:
    start, level, latent, residual = ratings
    bias_means, bias_precision = bias_prior
    levels, longest = thresholds.shape[1] + 1, 0
    for user in range(first, stop):
        longest = max(longest, start[user + 1] - start[user])
    bounds = np.empty(levels + 1, np.uint64)
    # A rating's chance is high − low: Φ((cut − score)/σ) at the cuts above and below its level.
    score, trial = np.empty(longest), np.empty(longest)
    low, high = np.empty(longest), np.empty(longest)
    cuts, gaps, stream = np.empty(levels + 1), np.empty(levels - 2), np.empty(1, np.uint64)
    cuts[0], cuts[levels] = -_FAR, _FAR
    for user in range(first, stop):
        stream[0] = seed + np.uint64(user) * np.uint64(0xD1B54A32D192ED03)
        for j in range(1, levels):
            cuts[j] = thresholds[user, j - 1]

        # The user's ratings are in order of level: level j is in bounds[j] to bounds[j + 1].
        own = slice(start[user], start[user + 1])
        steps, values, errors, at = level[own], latent[own], residual[own], np.uint64(0)
        for j in range(levels):
            bounds[j] = at
            while at < len(steps) and steps[at] == j:
                score[at] = values[at] - errors[at]
                low[at] = cdf((cuts[j] - score[at]) * sharpness)
                high[at] = cdf((cuts[j + 1] - score[at]) * sharpness)
                at += np.uint64(1)
        bounds[levels] = at

        # Move each threshold. Only the two levels that it divides have a say.
        bias = vectors[user, 0] - bias_means[user]
        before = _log_prior(cuts, prior, bias, bias_precision, gaps) if move else 0.0
        for j in range(1, levels if move else 0):
            # Steps are shorter where the prior and the ratings pin the threshold down.
            under, over = bounds[j] - bounds[j - 1], bounds[j + 1] - bounds[j]
            gap = min(j, levels - 2) - 1
            from_prior = prior.precision[gap, gap] if levels > 2 else bias_precision
            from_ratings = under * over / (under + over + 1)
            step = (2 * _uniform(stream) - 1) * _REACH / np.sqrt(from_prior + from_ratings)
            old, cuts[j] = cuts[j], _propose(cuts, j, step)
            after = _log_prior(cuts, prior, bias, bias_precision, gaps)
            gain, ratio = after - before, 1.0
            for n in range(bounds[j - 1], bounds[j + 1]):
                trial[n] = cdf((cuts[j] - score[n]) * sharpness)
                chance = trial[n] - low[n] if n < bounds[j] else high[n] - trial[n]
                ratio *= (chance + _TINY) / (high[n] - low[n] + _TINY)
                if np.int64(n) % 16 == 0:  # one logarithm serves many ratings
                    gain, ratio = gain + np.log(ratio), 1.0
            if np.log(_uniform(stream)) < gain + np.log(ratio):
                before = after
                for n in range(bounds[j - 1], bounds[j]):
                    high[n] = trial[n]
                for n in range(bounds[j], bounds[j + 1]):
                    low[n] = trial[n]
            else:
                cuts[j] = old

        # Draw each latent score between its thresholds, and centre everything again.
        shift = 0.0
        for j in range(1, levels):
            shift += prior.centring[j - 1] * cuts[j]
        for j in range(levels):
            for n in range(bounds[j], bounds[j + 1]):
                noise = quantile(low[n] + _uniform(stream) * (high[n] - low[n])) / sharpness
                noise = min(max(noise, cuts[j] - score[n]), cuts[j + 1] - score[n])
                errors[n], values[n] = noise, score[n] + noise - shift
        vectors[user, 0] -= shift
        for j in range(1, levels):
            thresholds[user, j - 1] = cuts[j] - shift
