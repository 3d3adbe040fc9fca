"""Descriptions in the ratings table itself are held out with their rows. All data is generated."""

import numpy as np
import pandas as pd
import pytest

import recsys_core

RANDOM = np.random.RandomState(0)
USER = np.append(RANDOM.randint(0, 30, 300), [1, 30])
ITEM = np.append(RANDOM.randint(0, 20, 300), [20, 21])
TABLE = pd.DataFrame(
    {
        "user": USER,
        "item": ITEM,
        "time": 1_500_000_000 + np.arange(len(ITEM)),
        "title": [f"Film {item} ({1980 + item})" for item in ITEM],
        "genres": np.where(ITEM < 20, "War", "War|Noir"),
        "brand": np.array(["Acme", "Bolt"])[ITEM % 2],
        "gender": np.array(["F", "M"])[USER % 2],
    }
)
"""Only the last two rows have the items 20 and 21, and the user 30."""
HOLDOUTS = [{"split": "time:0.005"}, {"holdout": TABLE[-2:]}]


def described(data, item):
    catalog = data.catalog
    [at] = catalog.items.index(item)
    return catalog.title(at), catalog.genres.of_row(at), catalog.features.of_row(at)


@pytest.mark.parametrize("held", HOLDOUTS, ids=["rule", "file"])
@pytest.mark.parametrize("table", [TABLE, TABLE.assign(rating=1 + USER * ITEM % 5)])
def test_what_only_held_out_rows_say_never_reaches_a_fit(table, held):
    train, test = recsys_core.split(table, **held)
    catalog = train.catalog
    assert described(train, 20) == ("", [], [])
    assert np.isnan(catalog.years[catalog.items.index(20)]).all()
    assert catalog.genres.names == ["War"]
    assert catalog.attributes.of_row(*catalog.users.index(30)) == []
    assert catalog.attributes.of_row(*catalog.users.index(1)) == ["gender=m"]
    assert described(train, 3) == ("Film 3 (1983)", ["War"], ["brand=bolt"])
    assert described(test, 20) == ("Film 20 (2000)", ["Noir", "War"], ["brand=acme"])


@pytest.mark.parametrize("spec", ["content", "cascade:members=ease+content"])
def test_no_list_has_an_item_that_only_held_out_rows_have(cli, write, spec):
    data = "-d", write("t.csv", TABLE.to_csv(index=False)), "-p", spec
    assert cli("inspect", *data[:2]).code == 0  # so that the data comes from the cache
    rows = cli("recommend", *data, "--split", "time:0.005", "--all", "-n", 99, "--json").rows
    assert max(int(row["item"]) for row in rows) == 19


def test_what_a_side_table_says_of_such_an_item_stays():
    items = pd.DataFrame({"item": [*range(21), 22], "author": "Jo"})
    train, _ = recsys_core.split(TABLE, "time:0.005", items=items)
    assert described(train, 20) == described(train, 22) == ("", [], ["author=jo"])
    assert described(train, 3)[2] == ["author=jo", "brand=bolt"]
    listed = set(recsys_core.fit(train, "content").recommend(1, 99).item)
    assert listed & {"20", "21", "22"} == {"20", "22"}


def test_rows_that_go_back_into_training_bring_their_descriptions():
    held = pd.concat([TABLE[-2:], TABLE[:1].assign(item=99)])
    train, _ = recsys_core.split(TABLE, holdout=held, keep_known=True)
    assert described(train, 20)[0] == "Film 20 (2000)"
    assert described(recsys_core.split(train, "time:0.005")[0], 20) == ("", [], [])


def test_an_unrated_row_in_training_still_describes_its_item():
    table = TABLE.assign(rating=np.where(ITEM == 20, np.nan, 1 + USER * ITEM % 5))
    assert described(recsys_core.split(table, "time:0.005")[0], 20)[0] == ""
    table.loc[ITEM == 20, "time"] = table.time.min()
    assert described(recsys_core.split(table, "time:0.005")[0], 20)[0] == "Film 20 (2000)"
