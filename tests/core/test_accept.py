from pathlib import Path

import pytest


@pytest.fixture
def case(write, probe, expected):
    write("a.out", expected)
    return write("a.in", probe)


def changed(expected, line, text):
    lines = expected.splitlines()
    lines[line] = text
    return "\n".join(lines) + "\n"


def test_the_committed_cases_pass(cli, root):
    result = cli("accept", root / "RunNetflix.in", root / "tests" / "acceptance")
    assert (result.code, result.out.count("passed")) == (0, 3)


def test_a_difference_is_shown_with_its_movie_and_customer(cli, case, write, probe, expected):
    ours = expected.splitlines()[1]
    write("a.out", changed(expected, 1, f"{float(ours) + 0.1:.1f}"))
    result = cli("accept", case)
    movie, customer = probe.splitlines()[:2]
    assert result.code == 1
    assert f"line 2: movie {movie[:-1]}, customer {customer}: expected" in result.out
    assert cli("accept", case, "--tolerance", 0.1).code == 0
    assert cli("accept", case, "--tolerance", 0.05).code == 1


def test_update_rewrites_the_expected_file(cli, case, expected):
    Path("a.out").unlink()
    assert cli("accept", case).refused("a.out", "--update")
    assert cli("accept", ".", "--update").code == 0
    assert Path("a.out").read_text() == expected


def test_max_rmse_checks_only_the_shape_and_our_rmse(cli, case, write, expected):
    theirs = [line if line.endswith(":") else "3.0" for line in expected.splitlines()[:-1]]
    write("a.out", "\n".join([*theirs, "RMSE: 1.23"]))
    result = cli("accept", case, "--max-rmse", 1.0)
    assert result.code == 0
    assert "our RMSE: 0.8" in result.out
    assert "1.23" in result.out
    assert cli("accept", case, "--max-rmse", 0.5).code == 1
    write("a.out", "\n".join(theirs[:1] + theirs[2:]))
    assert cli("accept", case, "--max-rmse", 1.0).code == 1


@pytest.mark.parametrize("cut", [1, 5])
def test_a_shorter_expected_file_fails(cli, case, write, expected, cut):
    write("a.out", "\n".join(expected.splitlines()[:-cut]))
    assert cli("accept", case).code == 1


def test_an_expected_file_as_a_spreadsheet_saves_it_passes(cli, case, write, expected):
    saved = "Our results\r\n\r\n" + expected.replace(".0\n", "\n").replace(".", ",").replace(
        "\n", ";\r\n"
    )
    write("a.out", saved.encode("utf-16"))
    assert cli("accept", case).code == 0


def test_options_come_from_accept_toml_unless_given(cli, write, ratings):
    write("cases/accept.toml", 'data = "../ratings.csv"\npredictor = "mean"\ndecimals = 2\n')
    write("cases/a.in", "i1:\nu1\nu2\n")
    assert cli("accept", "cases", "--update").code == 0
    assert len(set(Path("cases/a.out").read_text().split()[1:3])) == 1
    assert cli("accept", "cases").code == 0
    assert cli("accept", "cases", "-p", "effects").code == 1
    write("cases/accept.toml", "predicter = 1")
    assert cli("accept", "cases").refused("accept.toml", "predictor")


def test_the_help_names_no_python_type(cli):
    assert "list[" not in cli("accept", "-h").out
