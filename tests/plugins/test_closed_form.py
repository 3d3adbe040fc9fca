import numpy as np
import pandas as pd
import pytest

import recsys_core


@pytest.fixture
def table(frame):
    frame = frame.assign(time=1_000_000_000 + (frame.time - 1_000_000_000) // 5)
    when = pd.to_datetime(frame.time, unit="s")
    release = frame.title.str[-5:-1].astype(int)
    return frame.assign(rated=when.dt.year, out=release, day=when.dt.date)


def predictions(table, spec):
    model = recsys_core.fit(table[["user", "item", "rating", "time", "title", "genres"]], spec)
    return model.predict(table.user, table.item, table.time)


@pytest.mark.parametrize("solver", ["exact", "gradient"])
def test_offsets_is_the_least_squares_fit(table, solver):
    mean = table.rating.mean()
    offsets = [table.groupby(side).rating.transform("mean") - mean for side in ("user", "item")]
    design = np.column_stack([*offsets, table.rated - table.out])
    fitted = mean + design @ np.linalg.lstsq(design, table.rating - mean)[0]
    np.testing.assert_allclose(predictions(table, f"offsets:solver={solver}"), fitted.clip(1, 5))


def test_offsets_drops_the_age_term_without_ages(frame):
    assert recsys_core.fit(frame.drop(columns="time"), "offsets").summary()["age weight"] == 0


GROUPS = {
    "item": ["item"], "user": ["user"], "year": ["rated"], "release": ["out"], "genres": ["genres"],
    "user-genres": ["user", "genres"], "user-day": ["user", "day"],
}  # fmt: skip


def test_effects_are_shrunk_group_sums_fitted_in_order(table):
    terms, effects = [*GROUPS, "item"], {}
    for shrink, term in enumerate(terms):
        effects.pop(term, None)
        left = table.rating - table.rating.mean() - sum(effects.values())
        groups = left.groupby([table[column] for column in GROUPS[term]])
        effects[term] = groups.transform("sum") / (groups.transform("size") + shrink)
    spec = f"effects:terms={'+'.join(terms)},shrink={'+'.join(map(str, range(len(terms))))}"
    wanted = (table.rating.mean() + sum(effects.values())).clip(1, 5)
    np.testing.assert_allclose(predictions(table, spec), wanted)


def test_item_week_is_a_window_of_seven_days_each_way(table):
    item, time = table.item.to_numpy(), table.time.to_numpy()
    near = (item[:, None] == item) & (np.abs(time[:, None] - time) <= 7 * 86400)
    mean = table.rating.mean()
    wanted = mean + near @ (table.rating - mean) / (near.sum(axis=1) + 2)
    np.testing.assert_allclose(predictions(table, "effects:terms=item-week,shrink=2"), wanted)


def test_each_genre_has_an_effect_of_its_own(table):
    wanted = pd.Series(table.rating.mean(), table.index)
    for genre in ("Comedy", "Drama"):
        has = table.genres.str.contains(genre)
        wanted[has] += (table.rating - wanted)[has].sum() / (has.sum() + 3)
    np.testing.assert_allclose(predictions(table, "effects:terms=genre,shrink=3"), wanted)
