"""Numbers that mean "not rated", the same numbers as real ratings, and stray typos."""

import numpy as np
import pandas as pd
import pytest

import recsys_core
from recsys_core import RecsysError
from recsys_core.tables import codes

STARS = {1: 10, 2: 20, 3: 50, 4: 70, 5: 50}
TEN = {level: 4 + 2 * level for level in range(1, 11)}
SLIDER = dict.fromkeys(np.linspace(-9.9, 9.9, 150).round(2).tolist(), 1)


def table(counts):
    rating = np.random.RandomState(0).permutation(np.repeat(list(counts), list(counts.values())))
    cells = np.arange(len(rating))
    return pd.DataFrame({"user": cells // 9, "item": cells % 31, "rating": rating})


@pytest.mark.parametrize(
    ("counts", "found"),
    [
        (TEN | {-1: 40}, [-1]),
        (STARS | {-99: 5, 999: 2}, [-99, 999]),
        (STARS | {98: 3, 99: 6}, [98, 99]),
        (STARS | {9: 12}, [9]),
        (STARS | {-9: 4, -8: 7}, [-9, -8]),
        (SLIDER | {99: 30}, [99]),
        (TEN | {0: 200}, [0]),
        (dict.fromkeys(range(1, 6), 20) | {0: 150}, [0]),
        (TEN | {0: 7}, []),
        (SLIDER | {-1: 4, 0: 30}, []),
        ({0: 120, 1: 40, 2: 14, 3: 5}, []),
        ({0: 150, 1: 20, 2: 30}, []),
        ({-1: 30, 1: 90}, []),
        ({-2: 9, -1: 9, 1: 9, 2: 9}, []),
        ({1: 9, 4: 20, 4.5: 30, 5: 90}, []),
        (dict.fromkeys(range(0, 101, 5), 3) | {0: 90, 99: 4}, []),
    ],
)
def test_codes_are_found_from_the_counts(counts, found):
    data = recsys_core.load(table(counts))
    assert data.codes == found
    assert len(data) == sum(count for level, count in counts.items() if level not in found)


def test_many_ratings_are_judged_as_few_are(monkeypatch):
    monkeypatch.setattr(codes, "_SAMPLE", 500)
    many = {level: 40 * count for level, count in STARS.items()}
    assert recsys_core.load(table(many | {99: 2})).codes == [99]
    with pytest.raises(RecsysError, match="the rating 50"):
        recsys_core.load(table(many | {50: 1}))


def test_the_option_overrides_the_counts():
    assert recsys_core.load(table(TEN | {0: 200}), missing="none").scale.low == 0
    assert recsys_core.load(table(TEN | {0: 7}), missing=0).scale.low == 1
    assert recsys_core.load(table(STARS | {99: 5}), missing=[99, 1]).scale.levels == [2, 3, 4, 5]


@pytest.mark.parametrize("code", [-1, np.nan])
def test_an_unrated_row_is_never_scored_nor_recommended_back(cli, frame, code):
    best = recsys_core.fit(frame, "ease").recommend("u1", 2)["item"].tolist()
    shelved = pd.DataFrame({"user": "u1", "item": best, "rating": code})
    pd.concat([shelved, frame]).iloc[:, :4].to_csv("r.csv", index=False)
    assert recsys_core.load("r.csv").to_frame().equals(recsys_core.load(frame).to_frame())
    cli("build", "-d", "r.csv", "-p", "ease", "-o", "m.npz")
    for source in (["-d", "r.csv"], ["--model", "m.npz"]):
        listed = cli("recommend", *source, "--user", "u1", "-n", 99, "--json").rows
        assert not {row["item"] for row in listed} & set(best)


def test_a_pair_that_is_tested_can_be_listed_though_it_was_once_unrated(frame):
    again = pd.concat([frame.assign(rating=np.nan), frame])
    scores = [recsys_core.evaluate(data, "ease", "ndcg").ndcg[0] for data in (frame, again)]
    assert scores[0] == scores[1] > 0


def test_a_holdout_has_the_datas_codes_and_is_not_judged_on_its_own(cli, write):
    held = write(
        "held.csv", "user,item,rating\n" + "".join(f"0,{n},0\n" for n in range(20, 30)) + "1,25,4\n"
    )
    probe = "".join(f"{n}:\n0\n" for n in range(20, 30)) + "25:\n1\n"
    for zeros, unanswered in ((200, "10 of 11"), (7, None)):
        table(TEN | {0: zeros}).query("item < 20").to_csv("r.csv", index=False)
        cli("build", "-d", "r.csv", "-p", "mean", "-o", "m.npz")
        for source in (["-d", "r.csv"], ["--model", "m.npz"]):
            notes = cli("run", *source, "--holdout", held, stdin=probe).err
            assert unanswered in notes if unanswered else "no held-out answer" not in notes


@pytest.mark.parametrize("stray", [50, 45, 7, -1, 4000])
def test_one_stray_rating_is_refused_with_its_line(cli, stray):
    ratings = table(STARS)
    ratings.loc[7, "rating"] = stray
    ratings.to_csv("r.csv", index=False)

    def build(*options):
        return cli("build", "-d", "r.csv", "--json", *options)

    assert build().refused("r.csv, line 9", f"--missing {stray}", "--scale")
    assert build("--missing", stray).rows[0]["scale"] == "1 to 5 (5 levels)"
    assert build("--scale", "-1:4000").rows[0]["ratings"] == len(ratings)
    assert build("--scale", "1:5").refused("line 9")


def test_a_continuous_scale_is_never_refused():
    assert recsys_core.load(table(SLIDER | {5000: 1})).scale.high == 5000


def test_a_stated_scale_sets_the_ends_that_the_data_lacks():
    assert recsys_core.split(table(STARS), scale=(0, 10))[0].scale.levels == list(range(11))


@pytest.mark.parametrize("option", ["--missing", "--scale", "--separator", "--encoding", "--rows"])
def test_a_bad_option_is_refused(cli, option):
    assert cli("build", option, "what").refused(option, "what")


@pytest.mark.parametrize("strays", [{4.7: 1}, {10: 2}, {44: 1, 55: 1}])
def test_a_rating_between_the_steps_or_a_few_far_off_are_refused(strays):
    with pytest.raises(RecsysError, match="off the others' scale of 1 to 5"):
        recsys_core.load(table(STARS | strays))


def test_a_scale_with_widening_steps_loses_nothing():
    data = recsys_core.load(table({1: 40, 2: 40, 4: 40, 8: 40}))
    assert (len(data), data.scale.high) == (160, 8)
