"""The kernels and the sampler's steps, against plain NumPy and exact posteriors."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import recsys_core
from recsys_core import Pairs
from recsys_plugins.predictors.factors import normal as tables
from recsys_plugins.predictors.factors import probit, times
from recsys_plugins.predictors.factors.layout import sides
from recsys_plugins.predictors.factors.posterior import Posterior
from recsys_plugins.predictors.factors.priors import Features, Prior, _sums
from recsys_plugins.predictors.factors.row_update import update_rows
from recsys_plugins.predictors.factors.traits import Traits
from recsys_plugins.predictors.factors.vectors import Vectors


@pytest.fixture
def data(frame):
    return recsys_core.load(frame)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


@pytest.fixture
def crowd():
    """Items whose counts fall on and off the padding's edge, and one with very many users."""
    counts = [1, 3, 4, 32, 63, 64, 65, 130, 30_001]
    user = np.concatenate([np.arange(count) for count in counts])
    item = np.repeat(np.arange(len(counts)), counts)
    return recsys_core.load(pd.DataFrame({"user": user, "item": item, "rating": 1}))


@pytest.mark.parametrize(
    ("source", "turn"),
    [("data", 0), ("data", 1), ("crowd", 1)],
    ids=["users", "items", "items of many sizes"],
)
@pytest.mark.parametrize(("width", "overshoot"), [(6, 0), (16, 0), (19, 0.6)])
def test_the_row_update_is_a_gibbs_step_for_each_coordinate(
    request, source, turn, width, overshoot
):
    data = request.getfixturevalue(source)
    *both, order = sides(data)
    side, rows, partners = both[turn], *[data.user[order], data.item[order]][:: 1 - 2 * turn]
    vectors, prior_mean, noise = (normal(len(side), width, seed=seed) for seed in range(3))
    others, residual = normal(len(both[1 - turn]), width), normal(len(data))
    prior = np.arange(1, width + 1, dtype=np.float32)[None]

    wanted, left, means = vectors.astype(float), residual.astype(float), np.empty(vectors.shape)
    for k in range(width):
        x = others[partners, k] if k else np.ones(len(data))
        left += wanted[rows, k] * x
        precision = prior[0, k] + 2 * np.bincount(rows, x * x)
        means[:, k] = (2 * np.bincount(rows, x * left) + prior[0, k] * prior_mean[:, k]) / precision
        wanted[:, k] = means[:, k] + overshoot * (means[:, k] - wanted[:, k])
        wanted[:, k] += noise[:, k] * np.sqrt((1 - overshoot**2) / precision)
        left -= wanted[rows, k] * x

    update_rows(side, vectors, others, residual, prior_mean, prior, noise, 2.0, overshoot)
    for found, right in ((vectors, wanted), (residual, left), (noise, means)):
        np.testing.assert_allclose(found, right, atol=1e-4)


def test_scores_are_biases_plus_a_dot_product():
    users, items, pairs = normal(9, 5), normal(7, 5), Pairs.of(np.arange(20) % 9, np.arange(20) % 7)
    wanted = users[:, :1] + items[:, 0] + users[:, 1:] @ items[:, 1:].T
    np.testing.assert_allclose(
        Vectors(users, items).scores(pairs), wanted[pairs.user, pairs.item], atol=1e-5
    )


@pytest.fixture
def features(data):
    users, items, _ = sides(data)
    marks = data.matrix().toarray()[:-1, :-1].T > 0
    traits = Traits.of_items(data)
    dense = np.hstack(
        [marks / np.sqrt(marks.sum(axis=1, keepdims=True)), traits.matrix.toarray()[:-1]]
    )
    return Features(items, users, traits), dense


def test_the_sparse_products_match_dense_ones(features):
    sparse, dense = features
    weights, rows = normal(dense.shape[1], 3), normal(len(dense), 3)
    np.testing.assert_allclose(sparse.times(weights), dense @ weights, atol=1e-4)
    np.testing.assert_allclose(sparse.transposed_times(rows), dense.T @ rows, atol=1e-4)


@pytest.mark.parametrize(("overshoot", "draws"), [(0, 1), (0.5, 8)])
def test_prior_weights_are_drawn_from_their_gaussian(features, overshoot, draws):
    sparse, dense = features
    target, prior = normal(len(dense), 1), Prior(sparse, 2000, steps=30)
    random = np.random.default_rng(0)
    for _ in range(draws):
        prior.draw_weights(np.repeat(target, 2000, axis=1), random, overshoot)
    covariance = np.linalg.inv(
        10 * dense.T @ dense + np.diag(prior.weight_precision[sparse.group, 0])
    )
    np.testing.assert_allclose(
        prior.weights.mean(axis=1), covariance @ dense.T @ target[:, 0] * 10, atol=0.03
    )
    np.testing.assert_allclose(prior.weights.var(axis=1), covariance.diagonal(), rtol=0.15)
    np.testing.assert_allclose(prior.mean, dense @ prior.weights, atol=1e-3)


def test_stretching_a_group_draws_its_spread_from_the_exact_posterior(features):
    """Each factor is a chain. With the weights' shape held, quadrature gives the truth."""
    (sparse, dense), chains, random = features, 4000, np.random.default_rng(0)
    prior, own = Prior(sparse, chains, steps=1), sparse.group == 0
    shape = normal(own.sum(), 1)
    prior.weights[own], prior._learnt = shape / np.sqrt(10), [0]
    prior.mean, part = sparse.times(prior.weights), dense[:, own] @ shape
    vectors = (0.3 * part + normal(len(dense), 1) / np.sqrt(10)).astype(np.float32)
    for _ in range(20):
        prior.draw_scales(np.repeat(vectors, chains, axis=1), random)

    spread = np.linspace(0.005, 1, 2000)
    log_density = -5 * np.square(vectors - spread * part).sum(axis=0) - 0.0025 / spread**2
    density = np.exp(log_density - log_density.max()) / spread**2
    drawn = prior.weight_precision[0] ** -0.5
    assert drawn.mean() == pytest.approx(np.average(spread, weights=density), abs=0.004)
    np.testing.assert_allclose(abs(prior.weights[own]), abs(shape) * drawn, rtol=1e-3)
    np.testing.assert_allclose(prior.mean, dense @ prior.weights, atol=1e-4)


def test_a_pair_gets_the_effect_of_its_own_period(data):
    effect = recsys_core.fit(data, "bayes", sweeps=2).state.times[-3]
    moved = data.time + np.random.default_rng(0).choice([0, 10**6, -(10**10)], len(data))
    moved[::7] = recsys_core.NO_TIME
    pairs = Pairs.of(
        np.where(np.arange(len(data)) % 5, data.user, data.n_users - 1), data.item, moved
    )
    effect.add_to(pairs, score := np.zeros(len(data)), variance := np.zeros(len(data)))
    at = recsys_core.find(effect.keys, times._keys(pairs, effect.side, effect.seconds))
    assert 0 < np.mean(at < 0) < 1
    np.testing.assert_allclose([score, variance], [effect.mean[at], effect.variance[at]])


def test_the_chances_of_levels_match_scipy():
    score, variance, cuts = normal(50).astype(float), np.linspace(0, 3, 50), np.sort(normal(50, 4))
    below = stats.norm.cdf(cuts, score[:, None], np.sqrt(1 + variance)[:, None])
    np.testing.assert_allclose(
        tables.level_chances(score, variance, cuts), np.diff(below, prepend=0, append=1), atol=1e-6
    )


def test_time_effects_move_to_their_groups_shrunk_means(data):
    lengths, residual = [10**7, 3 * 10**7], normal(len(data))
    side, left = (
        times.Periods(data, np.arange(len(data)), "user", lengths),
        pd.Series(residual.copy()),
    )
    precision = side.terms[0].precision
    side.draw(residual, 1.0, np.random.default_rng(0))
    for term, length in zip(side.terms, lengths, strict=True):
        groups, group = left.groupby([data.user, data.time // length]), term.group[side.cell]
        wanted = groups.transform("sum") / (groups.transform("size") + precision)
        np.testing.assert_allclose(term.mean[group], wanted, atol=1e-6)
        left = left - term.effect[group]
    np.testing.assert_allclose(residual, left, atol=1e-6)


def test_sums_over_many_users_match_scipy():
    random = np.random.RandomState(0)
    frame = pd.DataFrame(
        {"user": np.arange(80_000) // 2, "item": random.zipf(1.5, 80_000), "rating": 1}
    )
    data = recsys_core.load(frame)
    users, items, _ = sides(data)
    values = normal(len(users), 3)
    np.testing.assert_allclose(_sums(items, values), data.matrix()[:-1, :-1].T @ values, atol=1e-2)


def test_the_tabulated_normal_functions_match_scipy():
    points = np.linspace(-5, 5, 999)
    np.testing.assert_allclose([tables.cdf(x) for x in points], stats.norm.cdf(points), rtol=1e-4)
    np.testing.assert_allclose(
        [tables.quantile(p) for p in stats.norm.cdf(points)], points, atol=1e-4
    )


def test_the_probit_step_draws_from_the_exact_posterior():
    """Many users with the same ratings are as many chains, and quadrature gives the truth."""
    stars, chains = np.array([0, 1, 1, 2, 2, 2]), 4000
    rows = [(user, item, star) for user in range(chains) for item, star in enumerate(stars)]
    data = recsys_core.load(pd.DataFrame(rows, columns=["user", "item", "rating"]))
    users, items, _ = sides(data)
    step, prior = (
        probit.Probit(users, data.rating.astype(np.uint8), 3),
        Prior(Features(users, items, Traits.of_users(data)), 1, 1),
    )
    prior.precision[:] = 2
    bias, residual, random = (
        np.zeros((chains, 1), np.float32),
        np.zeros(len(data), np.float32),
        np.random.default_rng(0),
    )
    for _ in range(150):
        step.draw(residual, bias, prior, random)

    b, log_gap = np.meshgrid(np.linspace(-4, 4, 300), np.linspace(-3, 3, 300))
    low = -step.prior.centring[1] * np.exp(log_gap)
    below = [0, stats.norm.cdf(low - b), stats.norm.cdf(low + np.exp(log_gap) - b), 1]
    density = np.exp(-(b**2) - 5 * (log_gap - step.prior.mean) ** 2)
    density *= np.prod([below[star + 1] - below[star] for star in stars], axis=0)
    for drawn, grid in ((bias[:, 0], b), (np.log(np.diff(step.thresholds)), log_gap)):
        mean = np.average(grid, weights=density)
        assert drawn.mean() == pytest.approx(mean, abs=0.025)
        assert drawn.var() == pytest.approx(
            np.average((grid - mean) ** 2, weights=density), rel=0.1
        )
    levels = (step.latent[:, None] > step.thresholds[data.user]).sum(axis=1)
    assert (levels == data.rating).mean() > 0.9999


def test_the_stored_sketch_survives_factors_that_rotate():
    users, items = normal(30, 4), normal(20, 4)
    posterior = Posterior(np.ones(30), np.ones(20), rank=3, kept=100)
    for sweep in range(100):
        turn = np.eye(4, dtype=np.float32)
        turn[1:, 1:] = np.linalg.qr(normal(3, 3, seed=sweep // 10))[0]
        posterior.add(*((side @ turn, np.square(side @ turn)) for side in (users, items)))
    stored = posterior.fitted()[0]
    np.testing.assert_allclose(
        stored.users[:, 1:] @ stored.items[:, 1:].T, users[:, 1:] @ items[:, 1:].T, atol=1e-3
    )


def test_the_stored_variance_counts_factors_whose_mean_is_zero():
    """Two factors are well known, and ten are noise around 0, as spare factors are."""
    posterior, scores = Posterior(np.ones(30), np.ones(20), rank=12, kept=400), []
    means = [np.pad(normal(rows, 3), [(0, 0), (0, 10)]) for rows in (30, 20)]
    for sweep in range(400):
        users, items = (mean + 0.5 * normal(*mean.shape, seed=sweep) for mean in means)
        posterior.add(*((mean, np.square(mean) + 0.25) for mean in means))
        scores.append(users[:, :1] + items[:, 0] + users[:, 1:] @ items[:, 1:].T)
    stored = posterior.fitted()[1].variance(Pairs.of(*np.indices((30, 20)).reshape(2, -1)))
    drawn = np.var(scores, axis=0).ravel()
    assert stored.mean() == pytest.approx(drawn.mean(), rel=0.05)
    assert np.corrcoef(stored, drawn)[0, 1] > 0.85
