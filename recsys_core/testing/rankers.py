"""What every ranker promises, on a log and on ratings."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from recsys_core import api
from recsys_core.data.dataset import Dataset
from recsys_core.queries.model import Model
from recsys_core.runtime.threads import set_threads, thread_count
from recsys_core.testing.generated import generated_log, generated_ratings
from recsys_core.testing.subject import Subject


@cache
def _parts() -> tuple[Dataset, Dataset]:
    return api.split(generated_log(), "last:1")


@cache
def _fitted(predictor: str, plugins: tuple[str | Path, ...]) -> Model:
    return api.fit(_parts()[0], predictor, plugins=plugins)


def _same(one: Model, other: Model) -> None:
    pd.testing.assert_frame_equal(one.recommend(), other.recommend(), check_exact=True)


def _in_common(lists: Any, data: Any) -> int:
    return len(lists.merge(data, on=["user", "item"]))


class RankerContract(Subject):
    """What every ranker promises, whatever its method."""

    @property
    def ranker(self) -> Model:
        """The one model of a log that the tests share."""
        self.skip_unless(ranks=True)
        return _fitted(self.predictor, tuple(self.plugins))

    def test_gives_everyone_a_full_list_of_unseen_items_best_first(self) -> None:
        self.skip_unless(ranks=True)
        ratings = generated_ratings()
        for model, data in (self.ranker, _parts()[0].to_frame()), (self.fit(ratings), ratings):
            lists = model.recommend(n=5)
            assert (lists.groupby("user").item.nunique() == 5).all()
            assert lists.user.nunique() == data.user.nunique()
            assert (lists.groupby("user").score.diff().dropna() <= 0).all()
            assert not _in_common(lists, data)

    def test_lists_for_an_unknown_user_and_for_no_user(self) -> None:
        assert self.ranker.recommend("nobody", 5).item.nunique() == 5
        assert self.ranker.recommend([]).empty

    def test_a_list_does_not_depend_on_the_rest_of_its_batch(self) -> None:
        everyone = self.ranker.recommend(n=3)
        for user in everyone.user.unique()[:5]:
            alone, own = self.ranker.recommend(user, 3), everyone[everyone.user == user]
            np.testing.assert_allclose(alone.score, own.score, rtol=0.02, atol=1e-5)

    def test_scores_a_new_person_from_a_history_alone(self) -> None:
        listed = self.ranker.recommend(history=["i1", "i2", "i3"], n=5)
        assert listed.item.nunique() == 5
        assert not listed.item.isin(["i1", "i2", "i3"]).any()

    def test_never_breaks_a_filter(self) -> None:
        model, random = self.ranker, np.random.RandomState(0)
        items, train = model.catalog.items.labels, _parts()[0].to_frame()
        for n, diversity in (3, 0.0), (3, 0.7), (500, 0.0):
            only, exclude = (random.choice(items, 40) for _ in range(2))
            lists = model.recommend(n=n, only=only, exclude=exclude, diversity=diversity)
            assert len(lists)
            assert set(lists.item) <= set(only) - set(exclude)
            assert not lists.duplicated(["user", "item"]).any()
            assert not _in_common(lists, train)
        repeats = model.recommend(n=500, include_seen=True)
        assert _in_common(repeats, train) == len(train)

    def test_lists_the_same_after_saving_and_loading(self, tmp_path: Path) -> None:
        self.ranker.save(tmp_path / "model.npz")
        _same(api.load_model(tmp_path / "model.npz", plugins=self.plugins), self.ranker)

    def test_lists_the_same_at_any_thread_count_and_leaves_the_data_alone(self) -> None:
        model, train, threads = self.ranker, _parts()[0], thread_count()
        expected, copy = model.recommend(), replace(train, rating=train.rating.copy())
        set_threads(1 if threads > 1 else 2)
        try:
            pd.testing.assert_frame_equal(self.fit(copy).recommend(), expected, check_exact=True)
        finally:
            set_threads(threads)
        np.testing.assert_array_equal(copy.rating, train.rating)

    def test_held_out_events_change_no_list(self) -> None:
        model, events = self.ranker, generated_log()
        last = events.time == events.groupby("user").time.transform("max")
        # Other items, weights and times. The ids keep their order, as each has appeared before.
        first = events.groupby("item").time.transform("min")
        moved = last & (events.time > first)
        changed = events.assign(time=events.time + last * 10**6, plays=events.plays + last * 999)
        changed.loc[moved, ["item", "title", "genres"]] = events.loc[
            0, ["item", "title", "genres"]
        ].values
        _same(self.fit(api.split(changed, "last:1")[0]), model)

    def test_ranks_degenerate_logs(self) -> None:
        self.skip_unless(ranks=True)
        events = generated_log(30)
        cases = [
            events[events.user == "u1"],
            events[events.item == events.item[0]],
            events.drop_duplicates("user"),
            events.assign(time=events.time[0], plays=0),
            events[:1],
        ]
        for case in cases:
            listed = self.fit(case).recommend([case.user.iloc[0], "nobody"], 3)
            assert np.isfinite(listed.score).all()
            assert (listed.user == "nobody").sum() == min(3, case.item.nunique())

    def test_its_explanation_adds_up_to_the_score(self) -> None:
        for row in self.ranker.recommend(["u1", "u2"], 2).itertuples():
            total = self.ranker.explain(row.user, row.item).value.sum()
            np.testing.assert_allclose(total, row.score, rtol=0.02, atol=1e-5)

    def test_its_reasons_are_from_the_history(self) -> None:
        model, events = self.ranker, generated_log()
        for row in model.recommend(["u1", "u2"], 5, reasons=True).itertuples():
            assert set(row.because) <= set(events.title[events.user == row.user])
