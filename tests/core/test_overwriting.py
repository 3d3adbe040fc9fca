"""Nothing that writes replaces a file of another kind, or widens who may read one."""

import os
from pathlib import Path

import numpy as np
import pytest

import recsys_core
from recsys_core import RecsysError


def test_save_replaces_only_a_model_unless_forced(frame, ratings):
    model, before = recsys_core.fit(frame, "mean"), ratings.read_bytes()
    np.savez("arrays.npz", precious=np.arange(3))
    for path in (ratings, "arrays.npz"):
        with pytest.raises(RecsysError, match=r"is not a model file.*force=True"):
            model.save(path)
    assert ratings.read_bytes() == before
    model.save(ratings, force=True)
    model.save(ratings)
    assert recsys_core.load_model(ratings).summary() == model.summary()


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("mine.npz", ["build", "-p", "mean", "--output", "mine.npz"]),
        ("index.html", ["report", "--output", "index.html"]),
        ("job.out", ["accept", "job.in", "--update"]),
    ],
)
def test_a_command_replaces_only_its_own_kind_unless_forced(cli, write, frame, name, command):
    command = [*command, "-d", write("r.csv", frame[:15].to_csv())]
    write("job.in", "i1:\nu1\n")
    mine = write(name, "<html>my own work</html>")
    assert cli(*command).refused(name, "--force")
    assert "my own work" in mine.read_text()
    assert (cli(*command, "--force").code, cli(*command).code) == (0, 0)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_permissions_and_its_links(cli, frame, ratings, mode):
    cli("cache", "export", "-d", ratings, "out")
    (path := Path("out/model.npz")).chmod(mode)
    Path("latest.npz").symlink_to(path)
    recsys_core.fit(frame, "mean").save("latest.npz")
    assert recsys_core.load_model(path).predictor.name == "mean"
    assert path.stat().st_mode & 0o777 == mode
    assert cli("cache", "export", "-d", ratings, "out", "--force").code == 0
    assert path.stat().st_mode & 0o777 == mode
