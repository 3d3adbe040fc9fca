import numpy as np
import pytest

import recsys_core

FLAGS = "|0|1|0|0|0|1" + "|0" * 13
LAYOUTS = {
    "double colons": {
        "ratings.dat": "7::01::4::978300760\n",
        "movies.dat": "01::2001: Café, Le (1968)::Action|Comedy\n02::Unrated (1990)::\n".encode(
            "latin-1"
        ),
        "users.dat": "7::F::25::10::48067\n",
    },
    "100K": {
        "u.data": "7\t01\t4\t978300760\n",
        "u1.base": "1\t1\t1\t1\n",
        "u.item": f"01|2001: Café, Le (1968)|01-Jan-1968||http://x{FLAGS}\n".encode("latin-1"),
        "u.user": "7|29|F|10|48067\n",
    },
    "csv": {
        "ratings.csv": "userId,movieId,rating,timestamp\r\n7,01,4.0,978300760\r\n",
        "movies.csv": 'movieId,title,genres\r\n01,"2001: Café, Le (1968) ",Action|Comedy\r\n',
        "tags.csv": "userId,movieId,tag\n7,01,fine\n",
    },
    "courses": {
        "ratings.csv": "user,item,rating\n7,01,4.0\n",
        "course_genre.csv": 'COURSE_ID,TITLE,Action,R,Comedy\n01,"2001: Café, Le (1968)",1,0,1\n',
    },
    "columns, from R": {
        "edx.csv": '"","userId","movieId","rating","timestamp","title","genres"\n'
        '"1",7,"01",4,978300760,"2001: Café, Le (1968)","Action|Comedy"\n',
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_folder_gives_its_ratings_with_titles_years_and_genres(write, layout):
    for name, content in LAYOUTS[layout].items():
        write(f"data/{name}", content)
    data = recsys_core.load("data")
    assert data.to_frame().iloc[:, :3].to_numpy().tolist() == [["7", "01", 4]]
    catalog = data.catalog
    assert (catalog.title(0), catalog.years[0]) == ("2001: Café, Le (1968)", 1968)
    assert catalog.genres.of_row(0) == ["Action", "Comedy"]
    if layout in ("double colons", "100K"):
        assert catalog.attributes.of_row(0) == ["age=25+", "gender=f", "occupation=10", "zip=4"]


NETFLIX_TITLES = '1,1916,20,000 Rungs, Part "Two"\n2,NULL,Piñata\n'.encode("latin-1")
BLOCKS = ["1:\n7,3,2005-09-06\n8,5,2004-01-02\n", "3:\n", "2:\n7,4,2003-01-01"]


@pytest.mark.parametrize("name", ["training_set/mv_000000{}.txt", "combined_data_{}.txt"])
def test_netflix_parts_are_joined(write, name):
    for number, block in enumerate(BLOCKS, 1):
        write(f"data/{name.format(number)}", block)
    write("data/movie_titles.txt", NETFLIX_TITLES)
    write("data/qualifying.txt", "1:\n9,2005-12-19\n")
    data = recsys_core.load("data")
    assert data.to_frame().item.tolist() == ["1", "1", "2"]
    assert data.catalog.titles[:2] == ['20,000 Rungs, Part "Two"', "Piñata"]
    np.testing.assert_array_equal(data.catalog.years[:2], [1916, np.nan])


@pytest.mark.parametrize(
    "content", ["1:\n7,3\n8,5\n", "Ratings\n1:;\n7;3,0\n;\n8;5\n", '"1:",""\n"7","3"\n"8","5"\n']
)
def test_one_file_of_blocks_needs_no_dates(write, content):
    assert recsys_core.load(write("any.txt", content)).to_frame().to_numpy().tolist() == [
        ["7", "1", 3],
        ["8", "1", 5],
    ]


def test_a_bad_line_is_placed_in_its_own_part(cli, write):
    write("data/training_set/mv_1.txt", BLOCKS[0])
    write("data/training_set/mv_2.txt", "2:\n7,x,2003-01-01\n")
    assert cli("build", "-d", "data").refused("mv_2.txt, line 2")


def test_a_folder_with_several_candidates_is_refused_with_the_list(cli, write):
    write("data/a.csv", "1,1,3\n")
    write("data/b.csv", "1,1,3\n")
    assert cli("build", "-d", "data").refused("a.csv, b.csv")
    assert cli("build", "-d", "data/a.csv", "--format", "netflix").refused(
        "not in the netflix format"
    )


def test_an_unrelated_file_beside_the_ratings_does_not_stop_them(write, ratings, frame):
    write("products.csv", "sku,price\ni1,9.5\n")
    assert len(recsys_core.load(ratings)) == len(frame)


def test_a_titles_file_can_be_named_and_saved_any_way(write, ratings):
    titles = write(
        "t.txt", "My films\r\n\r\nGenre;Name;Item ID\r\nNoir;Été (2001);i1\r\n".encode("utf-16")
    )
    catalog = recsys_core.load(ratings, items=titles).catalog
    item = catalog.items.index("i1")[0]
    assert (catalog.title(item), catalog.genres.of_row(item)) == ("Été (2001)", ["Noir"])
