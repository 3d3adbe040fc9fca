import bz2
import csv
import gzip
import lzma
import os
import zipfile
from compression import zstd

import numpy as np
import pandas as pd
import pytest

import recsys_core
from recsys_core import RecsysError
from recsys_core.tables import limits, text

CLEAN = pd.DataFrame(
    {
        "user": ["007", "Zoë", "NA", "007"],
        "item": ["10", "10", "20", "20"],
        "rating": np.array([4.5, 3, 1, 2.5], np.float32),
        "time": pd.to_datetime(["2005-01-31", "2004-02-03", "2003-12-25", "2005-06-07"]).as_unit(
            "s"
        ),
    }
)
SECONDS = CLEAN.time.astype("int64")


def table(frame=CLEAN, **options):
    return frame.to_csv(**{"index": False} | options)


def read(path, **options):
    return recsys_core.load(path, **options).to_frame()


VARIANTS = {
    "semicolons and decimal commas": table(sep=";", decimal=","),
    "quoted decimal commas": table(decimal=","),
    "tabs": table(sep="\t"),
    "pipes": table(sep="|"),
    "double colons": table(header=False).replace(",", "::"),
    "double colons and clock times": table(date_format="%Y-%m-%d %H:%M:%S").replace(",", "::"),
    "runs of spaces": table().replace(",", "   "),
    "quotes": table(quoting=csv.QUOTE_ALL),
    "spaces around fields": table().replace(",", " , "),
    "spaces before quotes": table(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "byte order mark": table().encode("utf-8-sig"),
    "utf-16": table(sep="\t").encode("utf-16"),
    "windows-1252": table().encode("cp1252"),
    "crlf": table(lineterminator="\r\n"),
    "cr": table(lineterminator="\r"),
    "no final newline": table().rstrip(),
    "title rows": "Ratings, by user\nExported 2024\n\n" + table(),
    "padded title row": "Ratings,,,\n,,,\n" + table(),
    "title without a header": "Our ratings\n" + table(header=False),
    "empty rows": table().replace("\n", "\n\n,,,\n  \n"),
    "trailing separators": table().replace("\n", ",\n"),
    "pandas index": table(index=True),
    "R row names": table(index=True).lstrip(","),
    "numbered header": table(CLEAN.set_axis(range(4), axis=1), index=True),
    "other names, order and case": table(
        CLEAN.iloc[:, ::-1].set_axis(["Date", "STARS", "Movie ID", "customer_id"], axis=1)
    ),
    "an extra column of prose": table(CLEAN.assign(review='so, so\n"good"')),
    "no header": table(header=False),
    "float ids": table(CLEAN.assign(item=CLEAN.item.astype(float))),
    "seconds": table(CLEAN.assign(time=SECONDS)),
    "float seconds": table(CLEAN.assign(time=SECONDS.astype(float))),
    "milliseconds": table(CLEAN.assign(time=SECONDS * 1000)),
    "spreadsheet days": table(CLEAN.assign(time=SECONDS // 86400 + 25569)),
    **{
        f"dates as {spelling}": table(date_format=spelling)
        for spelling in (
            "%d/%m/%Y",
            "%m/%d/%y",
            "%d.%m.%Y",
            "%Y%m%d",
            "%Y/%m/%d",
            "%d-%b-%y",
            "%B %d, %Y",
            "%Y-%m-%dT%H:%M:%SZ",
            "%m/%d/%Y %I:%M %p",
        )
    },
    "gzip": gzip.compress(table().encode()),
    "bzip2": bz2.compress(table().encode()),
    "xz": lzma.compress(table().encode()),
    "pzstd": b"P*M\x18\4\0\0\0size" + zstd.compress(table().encode()),
    "zstd": zstd.compress(table().encode()),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(write, name):
    pd.testing.assert_frame_equal(read(write("saved.txt", VARIANTS[name])), CLEAN)


def test_workbooks_parquet_and_frames_read_as_the_clean_file():
    CLEAN.to_excel("saved.xlsx", startrow=2)
    CLEAN.to_parquet("saved.parquet")
    for source in ("saved.xlsx", "saved.parquet", CLEAN, CLEAN.astype({"user": "category"})):
        pd.testing.assert_frame_equal(read(source), CLEAN)


def test_a_title_that_ends_in_a_colon_is_not_a_movie(write):
    bare = CLEAN.drop(columns="time")
    pd.testing.assert_frame_equal(
        read(write("r.csv", "Ratings:\n" + table(bare, header=False))), bare
    )


def test_columns_can_be_named_by_order_or_by_header(write):
    odd = CLEAN[["item", "time", "user", "rating"]].set_axis(["a", "b", "c", "d"], axis=1)
    by_order = read(write("1.csv", table(odd, header=False)), columns="item,time,user,rating")
    by_header = read(write("2.csv", table(odd)), columns="user=c,item=A,rating=d,time=b")
    pd.testing.assert_frame_equal(by_order, CLEAN)
    pd.testing.assert_frame_equal(by_header, CLEAN)


HEADER = "user,item,rating\n1,1,3\n"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", ["empty"]),
        ("user,item,rating\n", ["no row"]),
        (HEADER + "\n2,1,four\n", ["line 4", "'four'"]),
        (HEADER + "2,1,inf\n", ["line 3", "'inf'"]),
        (HEADER + "2,1,1e99\n", ["line 3", "billion"]),
        ("1,1,four\n2,1,3\n", ["line 1", "'four'"]),
        ("1,1\n2,1,3\n3,1,3\n", ["line 1", "2 of the table's 3"]),
        (HEADER + "2,1\n3,1,4\n", ["line 3", "2 of the table's 3"]),
        (HEADER + "2,1,4,5\n3,1,4\n", ["line 3", "4 of the table's 3"]),
        (HEADER + ",1,4\n", ["line 3", "user is empty"]),
        (HEADER + '"2,1,4\n3",1,4\n', ["line 3", "quote"]),
        ("user,item,rating,date\n1,1,3,01/02/2005\n", ["line 2", "--dates dmy"]),
        ("user,item,rating,date\n1,1,3,13/02/2005\n2,1,3,02/13/2005\n", ["line 3", "02/13/2005"]),
        ("user,item,rating,date\n1,1,3,soon\n", ["line 2", "'soon'"]),
        ("1,5,1193\n2,3,661\n", ["does not fit a rating scale", "--columns"]),
        ("".join(f"{n},{n % 5 + 1},{n % 40}\n" for n in range(99)), ["more like the ratings"]),
        ("user,title,rating,comment\n1,Up,3,ok\n", ["no column is clearly the item"]),
        (HEADER * 2, ["line 3", "header is repeated"]),
        ("a,b,c\n1,2,3\n", ["no column is clearly the user", "--columns"]),
        ("user,item,rating,rating\n1,2,3,4\n", ["two columns"]),
        ("1:\n7,3\n8,x\n", ["line 3", "'x'"]),
        ("1:\n7\n8\n", ["a probe"]),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", ["not text"]),
        (gzip.compress(HEADER.encode())[:-9], ["cannot unpack"]),
        (HEADER + "x" * 2_000_000, ["line 3", "1 MB"]),
        (gzip.compress(b"1,1,3\n" * 5_000_000), ["200 times"]),
    ],
    ids=range(26),
)
def test_a_bad_or_ambiguous_file_gets_one_message_and_no_cache(
    cli, write, cache_dir, content, words
):
    assert cli("build", "-d", write("bad.csv", content)).refused("bad.csv", *words)
    assert not [*cache_dir.glob("data-*.npz"), *cache_dir.glob("*.draft")]


def test_the_date_order_can_be_given(write):
    path = write("r.csv", "user,item,rating,date\n1,1,3,01/02/2005\n")
    assert [read(path, dates=order).time[0].month for order in ("dmy", "mdy")] == [2, 1]


def test_what_is_left_out_is_counted_with_or_without_the_cache(cli, write):
    rows = "1,1,2,300\n1,1,5,900\n1,1,4,900\n1,1,1,100\n2,1,,100\n3,1,NA,100\n4,1,3,\n"
    path = write("r.csv", "user,item,rating,time\n" + rows)
    assert read(path).rating.tolist() == [4, 3]
    for _ in range(2):
        notes = cli("build", "-d", path).err
        assert "3 duplicate ratings" in notes
        assert "2 rows with an empty rating" in notes


def test_a_role_found_by_elimination_is_named(cli, write):
    notes = cli("build", "-d", write("r.csv", "user,item,liking\n1,1,3\n")).err
    assert "took the column 'liking' as the rating" in notes


@pytest.mark.parametrize(
    ("written", "years"),
    [
        (["20051219", "0"], [2005, None]),
        (["2005", "1999"], [2005, 1999]),
        (["30000", "7"], [1970, 1970]),
    ],
)
def test_small_numbers_are_dates_only_if_the_whole_column_is(write, written, years):
    rows = "".join(f"{user},1,3,{time}\n" for user, time in enumerate(written))
    times = read(write("r.csv", "user,item,rating,review_date\n" + rows)).time
    assert [None if pd.isna(time) else time.year for time in times] == years


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_in_place_of_a_file_is_refused(cli, ratings):
    os.mkfifo("pipe")
    assert cli("predict", "pipe", "-d", ratings).refused("pipe", "Save it")
    assert cli("build", "--holdout", "pipe", "-d", ratings).refused("pipe", "Save it")


def test_load_refuses_a_holdout_instead_of_ignoring_it(ratings):
    with pytest.raises(RecsysError, match="holds nothing out"):
        read(ratings, holdout=ratings)


def test_titles_that_match_nothing_are_pointed_out(cli, write, frame):
    data = write("r.csv", table(frame.iloc[:, :3]))
    notes = cli("build", "-d", data, "--items", write("t.csv", "item,title\n001,A\n")).err
    assert "t.csv gives no title" in notes


def test_a_frames_columns_may_be_in_its_index_or_be_named_by_a_dict():
    pd.testing.assert_frame_equal(read(CLEAN.set_index(["user", "item"])), CLEAN)
    renamed = CLEAN.rename(columns={"user": "a", "item": "b"})
    pd.testing.assert_frame_equal(read(renamed, columns={"user": "a", "item": "b"}), CLEAN)


def test_too_many_rows_are_refused(ratings, monkeypatch):
    monkeypatch.setattr(limits, "RATINGS", 100)
    with pytest.raises(RecsysError, match="over 100 rows"):
        read(ratings)


def test_a_bad_frame_names_its_row():
    with pytest.raises(RecsysError, match="row 2: the rating 'inf'"):
        read(CLEAN.assign(rating=[1, np.inf, 2, 3]))
    with pytest.raises(RecsysError, match="row 3: the user is empty"):
        read(CLEAN.assign(user=[1, "a", None, 2]))


def test_a_zip_of_one_table_serves_as_a_holdout(cli, ratings, frame):
    with zipfile.ZipFile("held.zip", "w") as archive:
        archive.writestr("held.csv", table(frame[:7]))
    assert cli("build", "-d", ratings, "--holdout", "held.zip", "--json").rows[0]["held out"] == 7


@pytest.fixture
def small_blocks(monkeypatch):
    """Cut every file into many blocks, as a large file is."""
    monkeypatch.setattr("recsys_plugins.readers.delimited.chunks._CHUNK_BYTES", 100)
    monkeypatch.setattr(text, "BLOCK_BYTES", 200)


@pytest.mark.parametrize("seed", range(12))
def test_what_is_written_is_read_back(write, small_blocks, seed):
    random = np.random.RandomState(seed)
    names = [f"{name}{n}" for name in ["0", "é", "a b", 'q"', "x,y", "-", "s;"] for n in range(9)]
    frame = pd.DataFrame({side: random.choice(names, 300) for side in ("user", "item")})
    frame = frame.drop_duplicates(ignore_index=True)
    frame["rating"] = random.normal(0, 4, len(frame)).round(seed % 3).astype(np.float32)
    frame["time"] = random.randint(10**8, 2 * 10**9, len(frame)).astype("datetime64[s]")
    saved = frame.assign(note=random.choice(["", "two\nlines"], len(frame)))
    content = table(
        saved[random.permutation(saved.columns)],
        sep=random.choice([",", ";", "\t", "|"]),
        lineterminator=random.choice(["\n", "\r\n"]),
        index=bool(seed % 2),
    )
    path = write("r.csv", content.encode(random.choice(["utf-8", "utf-16", "cp1252"])))
    pd.testing.assert_frame_equal(read(path), frame)


def test_a_movie_block_may_span_chunks_and_errors_keep_their_line(write, small_blocks):
    lines = [
        f"{movie}:\n" + "".join(f"{user},3\n" for user in range(movie * 50)) for movie in range(4)
    ]
    counts = read(write("blocks.txt", "".join(lines))).item.value_counts()
    assert counts.to_dict() == {"1": 50, "2": 100, "3": 150}
    with pytest.raises(RecsysError, match="line 305: the rating 'x'"):
        read(write("blocks.txt", "".join(lines) + "7,x\n"))
