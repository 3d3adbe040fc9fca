"""Which columns give item features, and the labels that they give. All data here is generated."""

import json

import numpy as np
import pandas as pd
import pytest

import recsys_core
from recsys_core.tables.features import MOST_WORDS
from recsys_plugins.predictors.factors.traits import Traits

RANDOM, ITEMS = np.random.RandomState(0), np.arange(40)
LOG = pd.DataFrame({"user": RANDOM.randint(0, 30, 300), "item": RANDOM.randint(0, 30, 300)})
"""Ten of the items have no event."""


def load(features=None, **columns):
    """Each column repeats its values down the items table."""
    cells = {name: [own[n % len(own)] for n in ITEMS] for name, own in columns.items()}
    return recsys_core.load(LOG, items=pd.DataFrame({"item": ITEMS} | cells), features=features)


def labels(data, item=0):
    catalog = data.catalog
    return catalog.features.of_row(catalog.items.index(item)[0]) if catalog.features else []


@pytest.mark.parametrize(
    ("name", "cell", "wanted"),
    [
        ("Book-Author", "Amy  Tan", ["author=amy tan"]),
        ("author", "Smith, John", ["author=smith, john"]),
        ("authors", "Smith, John; Doe, Jo", ["authors=doe, jo", "authors=smith, john"]),
        ("publisher", "Faber &amp; Faber", ["publisher=faber & faber"]),
        ("moods", "t519|t64|t64", ["moods=t519", "moods=t64"]),
        ("tags", "Dark, slow burn", ["tags=dark", "tags=slow burn"]),
        ("tags", "519|64", ["tags=519", "tags=64"]),
        ("crew", json.dumps(["Doe, Jo", "O'Hara"]), ["crew=doe, jo", "crew=o'hara"]),
        ("crew", str(["Doe, Jo", "O'Hara"]), ["crew=doe, jo", "crew=o'hara"]),
        ("crew", json.dumps([{"id": 7, "name": "Jo"}]), ["crew=jo"]),
        ("crew", ["Jo", "Al"], ["crew=al", "crew=jo"]),
        ("country_code", "44", ["countrycode=44"]),
        ("overview", "<b>Dragons</b> fly; dragons, 12!", ["overview:dragons", "overview:fly"]),
    ],
)
def test_a_column_gives_labels_for_its_value_its_entries_or_its_words(name, cell, wanted):
    assert labels(load(**{name: [cell, None, None, None]})) == wanted


@pytest.mark.parametrize(
    ("name", "cell", "reason"),
    [
        ("pages", "320", "held-out"),
        ("reception", "85% positive", "held-out"),
        ("spread", "[3, 0, 12]", "held-out"),
        ("average_rating", "good", "held-out"),
        ("top_review", "loved it", "held-out"),
        ("cover", "https://example.org/a", "links"),
        ("cover", "covers/none.jpg", "links"),
        ("vendor_id", "acme", "an id"),
    ],
)
def test_totals_links_and_ids_give_none_and_inspect_says_why(name, cell, reason):
    items = pd.DataFrame({"item": ITEMS, name: cell})
    assert recsys_core.load(LOG, items=items).catalog.features is None
    assert reason in recsys_core.inspect(LOG, items=items).reason.iloc[-1]


def test_a_label_on_one_item_is_kept_only_if_its_column_is_named():
    brands = ["Lone", *["Acme"] * 39]
    assert load(brand=brands).catalog.features.names == ["brand=acme"]
    assert labels(load("brand", brand=brands)) == ["brand=lone"]


def test_flags_beside_genres_are_features():
    data = load(genres=["War"], organic=[1, 0], title=["One"], original_title=["Uno"])
    assert (labels(data), labels(data, 1), data.catalog.genres.names) == (
        ["organic=1"],
        [],
        ["War"],
    )


def test_items_without_events_keep_their_features():
    data = load(brand=["Acme", "Bolt"])
    assert (labels(data, 39), data.item_counts[data.catalog.items.index(39)]) == (["brand=bolt"], 0)
    assert labels(data, "unknown") == []


def test_prose_is_bounded_lacks_the_commonest_words_and_stays_out_of_bayes():
    texts = ["the " + " ".join(f"{letter}w{n}" for n in range(120)) for letter in "abcd"]
    data = load(about=texts, brand=["Acme", "Bolt"])
    assert set(labels(data)) == {"brand=acme", *(f"about:aw{n}" for n in range(MOST_WORDS))}
    without = load(brand=["Acme", "Bolt"])
    assert (Traits.of_items(data).matrix != Traits.of_items(without).matrix).nnz == 0


def test_a_column_of_the_log_itself_needs_one_value_for_each_item():
    table = LOG.assign(
        brand="b" + (LOG["item"] % 3).astype(str),
        device=RANDOM.choice(["web", "tv"], len(LOG)),
        price=LOG["item"] % 2,
    )
    data = recsys_core.load(table)
    assert data.catalog.features.names == ["brand=b0", "brand=b1", "brand=b2"]
    assert labels(data, 4) == ["brand=b1"]


def test_a_column_is_no_feature_where_too_few_items_repeat_to_show_that():
    stars = RANDOM.randint(1, 6, len(LOG))
    once = LOG.assign(item=LOG.index, rating=stars, tone=np.where(stars > 3, "warm", "cold"))
    assert recsys_core.load(once).catalog.features is None
