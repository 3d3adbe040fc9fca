"""Each format gives the ratings of a clean table, or says why not. All data here is generated."""

import gzip
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars
import pyarrow as pa
import pytest
from scipy import io, sparse

import recsys_core
from recsys_core.tables import limits, text
from recsys_core.testing import generated_ratings

FRAME = generated_ratings(30, 12)
RATINGS, FILMS = FRAME.iloc[:, :3], FRAME[["item", "title"]].drop_duplicates()
USER, ITEM = (RATINGS[side].str[1:].astype(int) for side in ("user", "item"))
NUMBERED = RATINGS.assign(user=USER + 1, item=ITEM + 1)


def triples(data):
    frame = (data if isinstance(data, recsys_core.Dataset) else recsys_core.load(data)).to_frame()
    return sorted(frame.iloc[:, :3].itertuples(index=False, name=None))


RECORDS = RATINGS.to_dict("records")
DOCUMENTS = {
    "array": json.dumps(RECORDS, indent=1),
    "wrapped": json.dumps({"count": 1, "tags": ["a"], "results": RECORDS}),
    "columns": RATINGS.to_json(),
    "split": RATINGS.to_json(orient="split"),
    "values": RATINGS.to_json(orient="values"),
    "nested lines": "\n\n".join(
        json.dumps({"user": {"id": r["user"]}, "sku": r["item"], "stars": r["rating"], "x": [{}]})
        for r in RECORDS
    ),
}


@pytest.mark.parametrize("form", DOCUMENTS)
def test_json_in_any_usual_form(write, form):
    assert triples(write("r.json.gz", gzip.compress(DOCUMENTS[form].encode()))) == triples(RATINGS)


def test_json_lines_may_change_type_further_down(write, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 100_000)
    records = [{"user": n, "item": 1, "rating": 3} for n in range(20_000)]
    records[9_000]["rating"], records[-1]["user"], records[15_000]["user"] = 3.5, "x", 2**60 + 1
    records[15_001]["rating"] = 2.5
    found = recsys_core.load(write("r.jsonl", "\n".join(map(json.dumps, records)))).to_frame()
    assert found.user.tolist() == [str(record["user"]) for record in records]
    assert found.rating.tolist() == [record["rating"] for record in records]


LINE = '{"user": 1, "item": 1, "rating": 3}\n'


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (LINE * 2 + '{"user": 1, "item"\n', ["line 3", "not JSON"]),
        ("[" * 100_000, ["nested over 50"]),
        (LINE * 9000 + '{"a":' * 9000 + "1" + "}" * 9000, ["nested over 50"]),
        (json.dumps({"train": RECORDS, "test": RECORDS}), ["several arrays"]),
        ("[]", ["no array of records"]),
    ],
    ids=range(5),
)
def test_bad_json_is_refused(cli, write, content, words):
    assert cli("build", "-d", write("r.json", content)).refused("r.json", *words)


def test_brackets_in_a_json_string_are_only_text(write):
    assert (
        len(recsys_core.load(write("r.json", LINE.replace("}", f', "x": "{"[" * 99}"}}') * 2))) == 1
    )


def test_matrix_market(cli, write):
    io.mmwrite("r.mtx", sparse.coo_array((RATINGS.rating, (USER, ITEM))))
    assert triples("r.mtx") == triples(NUMBERED)
    flipped = NUMBERED.rename(columns={"user": "item", "item": "user"})
    assert triples(recsys_core.load("r.mtx", rows="items")) == triples(flipped)
    banner = "%%MatrixMarket matrix coordinate "
    pattern = recsys_core.load(write("a.mtx", banner + "pattern general\n2 2 1\n1 1\n"))
    assert pattern.to_frame().to_dict("records") == [{"user": "1", "item": "1"}]
    huge = write("b.mtx", banner + "real general\n9 9 90000000000\n1 1 3\n")
    assert cli("build", "-d", huge).refused("b.mtx", "rows")


def test_recbole(write):
    write(
        "d/x.inter",
        RATINGS.set_axis(["user_id:token", "item_id:token", "rating:float"], axis=1).to_csv(
            sep="\t", index=False
        ),
    )
    write("d/x.item", "item_id:token\ttitle:token_seq\tclass:token_seq\ni1\tA Film\tNoir War\n")
    write("d/x.user", "user_id:token\tage:token\nu1\t30\n")
    for path in ("d", "d/x.inter"):
        catalog = (data := recsys_core.load(path)).catalog
        assert triples(data) == triples(RATINGS)
        assert ("A Film" in catalog.titles, catalog.genres.names) == (True, ["Noir", "War"])
        assert catalog.attributes.names == ["age=25+"]


@pytest.mark.parametrize("by", [["user"], ["rating", "item"], []])
def test_a_parquet_folder_is_one_table(cli, write, by):
    ratings = RATINGS.assign(user="00" + RATINGS.user.str[1:])
    if by:
        ratings.to_parquet("d/t", partition_cols=by, index=False)
    else:
        write("d/t/_SUCCESS", "")
        for part in range(3):
            ratings[part::3].to_parquet(f"d/t/part-0000{part}.parquet", index=False)
    FILMS.to_parquet("d/films.parquet")
    assert triples("d/t") == triples("d") == triples(ratings)
    assert "Film 1 (1961)" in recsys_core.load("d").catalog.titles
    Path("d/t/_delta_log").mkdir()
    assert cli("build", "-d", "d/t").refused("Delta")


def test_renaming_a_partition_is_noticed(cli):
    RATINGS.assign(rating=3).to_parquet("t", partition_cols=["rating"])
    assert cli("build", "-d", "t", "--json").rows[0]["mean"] == 3
    Path("t/rating=3").rename("t/rating=4")
    assert cli("build", "-d", "t", "--json").rows[0]["mean"] == 4


def test_a_database_gives_its_ratings_its_side_tables_and_its_latest_rows(cli):
    with closing(sqlite3.connect("a b?.db")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        RATINGS[1:].to_sql('my "scores"', database, index=False)
        FILMS.to_sql("films", database, index=False)
        database.execute('CREATE INDEX by_item ON "my ""scores""" (item)')
        database.execute(
            "CREATE VIEW ratings AS WITH r(x) AS (SELECT 1 UNION ALL SELECT x FROM r)"
            " SELECT x FROM r"
        )
        assert cli("build", "-d", "a b?.db", "--json").rows[0]["ratings"] == len(RATINGS) - 1
        RATINGS[:1].to_sql('my "scores"', database, index=False, if_exists="append")
        assert cli("build", "-d", "a b?.db", "--json").rows[0]["ratings"] == len(RATINGS)
    data = recsys_core.load("a b?.db")
    assert (triples(data), "Film 1 (1961)" in data.catalog.titles) == (triples(RATINGS), True)


def test_a_workbooks_merged_cells_and_other_sheets():
    with pd.ExcelWriter("r.xlsx") as book:
        FILMS.to_excel(book, sheet_name="Films", index=False)
        RATINGS.set_index(["user", "item"]).sort_index().to_excel(book, sheet_name="Club")
    data = recsys_core.load("r.xlsx")
    assert (triples(data), "Film 1 (1961)" in data.catalog.titles) == (triples(RATINGS), True)


def test_a_workbook_with_one_far_cell_is_refused(cli):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "user", 1
    book.save("r.xlsx")
    assert cli("build", "-d", "r.xlsx").refused("r.xlsx", "GB of memory")


def test_the_netflix_download_with_its_tar_still_packed(cli, write):
    write("training_set/mv_0000002.txt", "2:\n7,4,2005-01-02\n")
    write("training_set/mv_0000001.txt", "1:\n7,3,2005-01-01\n8,x,2005-01-01\n")
    write("download/movie_titles.txt", "1,2003,A Title\n")
    shutil.make_archive("download/training_set", "tar", ".", "training_set")
    assert cli("build", "-d", "download").refused("training_set.tar", "mv_0000001.txt, line 3")
    write("training_set/mv_0000001.txt", "1:\n7,3,2005-01-01\n")
    shutil.make_archive("download/training_set", "tar", ".", "training_set")
    assert triples("download") == [("7", "1", 3), ("7", "2", 4)]


def test_arrow_streams_and_sparse_matrices():
    table = pa.Table.from_pandas(RATINGS)
    for data in (table, table.to_reader(50), polars.from_arrow(table)):
        assert triples(data) == triples(RATINGS)
    matrix = sparse.csr_matrix((RATINGS.rating, (USER, ITEM)))
    assert triples(matrix) == triples(RATINGS.assign(user=USER, item=ITEM))


NAMED = RATINGS.assign(
    user="Pat " + RATINGS.user.str[1:] + "x", item="Tale " + RATINGS["item"].str[1:] + "y"
)
SHEET = NAMED.pivot(index="user", columns="item", values="rating")


@pytest.mark.parametrize(
    "sheet",
    [
        SHEET,
        SHEET.T,
        SHEET.rename_axis("Member \\ Film"),
        SHEET.fillna(0),
        SHEET.astype(object).fillna("-"),
        pd.concat(
            [SHEET.assign(Average=SHEET.mean(axis=1)), SHEET.mean().to_frame("Mean").T]
        ).rename_axis("who"),
        SHEET.assign(age=40).iloc[:, ::-1],
    ],
    ids=["users", "items", "both in the corner", "zeros", "dashes", "totals", "an attribute"],
)
def test_a_wide_sheet_runs_the_way_that_its_corner_says(sheet):
    sheet.to_csv("w.csv"), sheet.to_excel("w.xlsx")
    for source in ("w.csv", "w.xlsx", sheet):
        assert triples(source) == triples(NAMED)
    assert len(recsys_core.fit("w.csv", "ease").recommend("Pat 1x", 2)) == 2


def test_a_wide_sheet_with_numbers_for_ids_or_with_none():
    sheet = NUMBERED.pivot(index="user", columns="item", values="rating")
    sheet.to_csv("ids.csv")
    sheet.to_csv("bare.csv", header=False, index=False)
    counted = pd.concat([sheet.count(axis=1), sheet.fillna(99)], axis=1)
    counted.to_csv("counted.csv", header=False, index=False)
    RATINGS.pivot(index="user", columns="item", values="rating").to_csv("numbered.csv")
    assert triples("numbered.csv") == triples(RATINGS)
    for name in ("ids", "bare", "counted"):
        assert triples(f"{name}.csv") == triples(NUMBERED)


def test_a_wide_sheet_that_says_nothing_is_refused_unless_its_ids_do(cli):
    SHEET.T.rename_axis(None).to_csv("w.csv")
    assert cli("build", "-d", "w.csv").refused("rows", "columns", "--rows users", "--rows items")
    assert triples(recsys_core.load("w.csv", rows="items")) == triples(NAMED)
    FRAME.pivot(index="title", columns="user", values="rating").rename_axis(None).to_csv("w.csv")
    assert triples("w.csv") == triples(RATINGS.assign(item=FRAME.title))


def test_a_wide_sheet_past_a_limit_or_with_a_bad_cell_is_refused(cli, write, monkeypatch):
    assert cli("build", "-d", write("w.csv", ("1," * 40_000 + "\n") * 2)).refused("30,000 columns")
    SHEET.astype(object).where(np.arange(SHEET.size).reshape(SHEET.shape) != 30, "good").to_csv(
        "w.csv"
    )
    assert cli("build", "-d", "w.csv").refused("w.csv, line 4", "'good'")
    monkeypatch.setattr(limits, "RATINGS", 50)
    assert cli("build", "-d", "w.csv").refused("over 50 rows")


EXPORTS = {
    "film diary": "Date,Name,Year,Site URI,Rating\n2021-01-17,Film 1,1961,u/a,5\n"
    "2021-01-18,Film 1,2020,u/b,2\n2021-01-19,film 2,1963,u/c,1\n",
    "film ratings": "Const,Your Rating,Date Rated,Title,IMDb Rating,Year,Release Date\n"
    "tt1,10,2019-05-25,Film 1,7.8,1961,1961-03-21\n"
    "tt2,6,2019-05-26,Unheard Of,5.1,1999,1999-01-01\n"
    "tt3,1,2019-05-27,Film 2,6.5,1962,1962-01-01\n",
    "bookshelf": "Book Id,Title,Author,ISBN,My Rating,Average Rating,Date Read,Date Added\n"
    '1,"Film 1 (Saga, #1)",Ann,"=""""",5,4.2,2022/12/18,2022/01/01\n'
    '2,Other,Ann,"=""07""",3,3.9,,2022/01/02\n'
    '3,Film 2,Bo,"=""08""",1,4.4,2022/12/19,2022/01/03\n'
    '4,Film 3,Cy,"=""09""",0,4.0,,2022/01/04\n',
}


@pytest.mark.parametrize("name", EXPORTS)
def test_one_persons_export_gets_the_list_of_the_same_ratings_typed(cli, write, ratings, name):
    with zipfile.ZipFile("export.zip", "w") as archive:
        archive.writestr("ratings.csv", EXPORTS[name])
    found = recsys_core.load("export.zip").to_frame()
    assert (found.user.tolist(), found.time[0].year > 2018) == (["me"] * 3, True)
    common = "recommend", "-d", ratings, "-n", 99, "--json"
    result = cli(*common, "--rated", write("export.csv", EXPORTS[name]))
    typed = cli(*common, "--rate", "Film 1=5", "--rate", "Film 2=1").rows
    assert result.rows == [row for row in typed if (row["item"], name) != ("i3", "bookshelf")]
    assert "could not match 1 of 3 titles" in result.err
    listed = recsys_core.fit(ratings, "ease").recommend(rated=recsys_core.load("export.csv"), n=99)
    assert listed.to_dict("records") == result.rows


def test_an_export_must_be_one_persons_and_match_something(cli, write, ratings):
    recommend = "recommend", "-d", ratings, "--rated"
    assert cli(*recommend, ratings).refused("60 people")
    assert cli(*recommend, write("e.csv", "title,stars\nUnheard Of,4\n")).refused(
        "none of its titles"
    )


def test_a_catalogue_with_averages_is_nobodys_export(cli):
    FILMS.assign(rating=np.linspace(1.01, 4.93, 12) ** 1.1).to_csv("films.csv", index=False)
    assert cli("build", "-d", "films.csv").refused("no column is clearly the user")


def test_an_export_takes_no_titles_from_a_catalogue_beside_it(write):
    write("movies.csv", "movieId,title\n11,Other 1\n12,Other 2\n13,Other 3\n")
    books = write("mine.csv", "Book Id,Title,My Rating\n11,Emma,5\n12,Ulysses,2\n13,Kim,4\n")
    assert list(recsys_core.load(books).catalog.titles[:3]) == ["Emma", "Ulysses", "Kim"]


def test_json_may_hold_records_by_index_or_each_users_ratings_by_item(write):
    RATINGS.to_json("indexed.json", orient="index")
    assert triples("indexed.json") == triples(RATINGS)
    nested = {user: dict(own[["item", "rating"]].values) for user, own in RATINGS.groupby("user")}
    data = recsys_core.load(write("nested.json", json.dumps(nested)), rows="users")
    assert triples(data) == triples(RATINGS)
