"""Values, quotes and encodings as programs write them."""

import csv
import io
import uuid
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import recsys_core
from recsys_core import RecsysError


def rows(write, text, **options):
    return recsys_core.load(write("r.csv", text), **options).to_frame()


def titles(write, content, **options):
    ratings = pd.DataFrame({"user": 1, "item": range(1, 5), "rating": 3})
    return recsys_core.load(ratings, items=write("t.txt", content), **options).catalog.titles[:4]


@pytest.mark.parametrize(
    "written", ["4.5/5", "4,5 / 5", "4.5 out of 5 stars", "4.5 Stars", "★★★★½"]
)
def test_a_rating_may_have_words(write, written):
    assert rows(write, f"user;item;rating\n1;1;{written}\n").rating.tolist() == [4.5]


def test_ratings_out_of_different_tops_are_refused(write):
    with pytest.raises(RecsysError, match="line 3: '8/10' is on another scale"):
        rows(write, "user,item,rating\n1,1,4/5\n2,1,8/10\n")


@pytest.mark.parametrize(
    "form",
    [
        "2021-03-04T05:06:07.{}Z",
        "2021-03-04 07:06:07.{}+02:00",
        "04.03.2021 05:06:07.{}",
        "1614834367{}",
        "1614834367{}000",
        "1614834367.{}",
    ],
)
def test_fractions_of_a_second_order_duplicates(write, form):
    lines = (
        f"1,1,{rating},{form.format(part)}\n"
        for rating, part in ((2, "050"), (5, "900"), (1, "100"))
    )
    [(_, _, rating, time)] = rows(write, "user,item,rating,time\n" + "".join(lines)).to_numpy()
    assert (rating, time) == (5, pd.Timestamp("2021-03-04 05:06:07"))


@pytest.mark.parametrize("zone", ["GMT-0500", "GMT-0500 (Eastern Standard Time)", "UTC-5"])
def test_a_browsers_zone_means_what_it_says(write, zone):
    text = f"user,item,rating,date\n1,1,3,Thu Mar 04 2021 00:06:07 {zone}\n"
    assert rows(write, text).time[0] == pd.Timestamp("2021-03-04 05:06:07")


def test_an_id_with_an_exponent_is_read_only_if_it_has_lost_nothing(write):
    text = "user,item,rating\n299999,1,3\n3e+05,1,3\n300001,1,3\n"
    assert rows(write, text).user[1] == "300000"
    assert rows(write, "1.200000000000000000e+01 1.000000000000000000e+00 3\n").user[0] == "12"
    for rounded in ("4.01235E+11", "4.01235e+11", "1.23457e+06"):
        with pytest.raises(
            RecsysError, match=r"line 3: the user '\d\.\d+[eE]\+\d+' has been rounded"
        ):
            rows(write, text.replace("3e+05", rounded))


@pytest.mark.parametrize(
    ("column", "label"),
    [
        (pa.array([b"ab"]), "ab"),
        (pa.array([b"\xff\x00"]), "ff00"),
        (pa.array([Decimal("120.000")], pa.decimal128(9, 3)), "120"),
        (pa.array([uuid.UUID(int=7).bytes], pa.uuid()), str(uuid.UUID(int=7))),
        (pa.array([2**60]), str(2**60)),
    ],
)
def test_typed_ids_are_the_text_that_they_stand_for(column, label):
    table = {"user": column, "item": [1], "rating": [Decimal("3.5")], "genres": [["Noir", "War"]]}
    parquet.write_table(pa.table(table), "r.parquet")
    data = recsys_core.load("r.parquet")
    assert data.to_frame().to_numpy().tolist() == [[label, "1", 3.5]]
    assert data.catalog.genres.names == ["Noir", "War"]


TITLES = ['Go, "Now"', 'A 7" Single; Live', '"Open', 'Shut 12"']


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
@pytest.mark.parametrize(
    "dialect",
    [
        {},
        {"quoting": csv.QUOTE_ALL, "doublequote": False, "escapechar": "\\"},
        {"quoting": csv.QUOTE_ALL, "quotechar": "'"},
    ],
    ids=["doubled", "backslash", "single"],
)
def test_quotes_in_any_dialect(write, separator, dialect):
    writer = csv.writer(text := io.StringIO(), delimiter=separator, **dialect)
    writer.writerows([("item", "title", "year"), *((n, t, 1999) for n, t in enumerate(TITLES, 1))])
    assert titles(write, text.getvalue()) == TITLES


@pytest.mark.parametrize("separator", ["\t", ",", "|"])
def test_a_dump_that_never_quotes_keeps_its_rows_and_its_quotes(write, separator):
    wanted = ['"Open', 'Shut 12"', '"Al" Live', "Plain"]
    lines = [
        ("user", "item", "title", "rating"),
        *(("7", str(n), t, "3") for n, t in enumerate(wanted)),
    ]
    data = recsys_core.load(write("r.txt", "".join(separator.join(line) + "\n" for line in lines)))
    assert data.catalog.titles[:4] == wanted


def test_a_review_may_have_lines_that_hold_numbers_and_commas(write):
    text = 'user,item,rating,review\n1,1,3,"Cups:\n1, 2, 3, then stir"\n2,1,4,fine\n'
    assert rows(write, text).user.tolist() == ["1", "2"]


def test_the_separator_is_not_just_the_commonest_sign(write):
    text = "user;item;rating\nAda, A.;Ferry, The;2,5\nBo, B.;Kettle, A;4,0\n"
    assert rows(write, text).user.tolist() == ["Ada, A.", "Bo, B."]
    assert rows(write, "user~item~rating\n1~2~3\n", separator="~").rating.tolist() == [3]


def test_a_separator_after_each_row_does_not_shift_the_header(write):
    assert rows(write, "item,user,rating\n5,6,3,\n7,8,4,\n").user.tolist() == ["6", "8"]


@pytest.mark.parametrize(
    ("encoding", "wanted"),
    [
        ("cp1251", ["Тихая гавань", "Последний поезд", "Зимний сад", "Старый маяк"]),
        ("cp1253", ["Το ήσυχο λιμάνι", "Το τελευταίο τρένο", "Ο κήπος", "Ο παλιός φάρος"]),
        ("cp932", ["静かな港", "最後の列車", "冬の庭で", "古い灯台の話"]),
        ("cp1252", ["Piñata", "A", "B", "C"]),
    ],
)
def test_the_encoding_is_told_by_content(write, encoding, wanted):
    content = "item,title\n" + "".join(f"{n},{title}\n" for n, title in enumerate(wanted, 1))
    assert titles(write, content.encode(encoding)) == wanted


def test_the_encoding_can_be_given_for_whatever_is_not_utf8(write):
    for saved in ("cp1250", "utf-8"):
        assert titles(write, "item,title\n1,Łódź\n".encode(saved), encoding="cp1250")[0] == "Łódź"


IDS = ["-Kx9a", "-a.b_c-", "=1+1", "@home", "+x", "-1+cmd", "'=quoted", "'plain", "-5"]


def test_csv_output_guards_formulas_alone_and_is_read_back(cli, write):
    frame = pd.DataFrame({"user": IDS, "item": "i", "rating": 3})
    frame.to_parquet("r.parquet")
    common = "-d", "r.parquet", "-p", "mean"
    printed = cli("predict", "r.parquet", *common).out
    guarded = ["-Kx9a", "-a.b_c-", "'=1+1", "'@home", "'+x", "'-1+cmd", "''=quoted", "'plain", "-5"]
    assert [line.split(",")[0] for line in printed.splitlines()[1:]] == guarded
    assert rows(write, printed).user.tolist() == IDS
    assert "unknown" not in cli("predict", "r.csv", *common).err
