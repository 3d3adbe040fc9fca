"""The examples in the README and the docs run, in order, with generated data under their names."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from recsys_core.data.event_store import Event, EventStore
from recsys_core.sources.loading import SAMPLE
from recsys_core.testing import generated_ratings
from recsys_plugins.predictors.factors.bayes import Bayes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture
def readers_files(write, monkeypatch):
    monkeypatch.setattr(Bayes, "_size", lambda self, train: (self.rank or 3, 6))  # for speed
    frame = generated_ratings()
    frame = frame.assign(user=frame.user.str[1:], item=frame.item.str[1:])
    frame["title"] = frame.title.replace(
        {
            "Film 1 (1961)": "Toy Story (1995)",
            "Film 2 (1962)": "Alien (1979)",
            "Film 3 (1963)": "Matrix, The (1999)",
        }
    )
    for name in (
        "ratings.csv",
        "ml-1m/ratings.csv",
        "ml-10m/ratings.csv",
        "courses/ratings.csv",
        "edx.csv",
    ):
        write(name, frame.to_csv(index=False))
    for name in ("final_holdout_test.csv", "answers.csv"):
        write(name, frame[:99].to_csv(index=False))
    write("plays.csv", frame.rename(columns={"rating": "plays"}).to_csv(index=False))
    write("in-stock.txt", "\n".join(frame.item.unique()[:20]))
    write("export.csv", "Name,Year,Rating\nToy Story,1995,5\nAlien,1979,4\n")
    write("pairs.csv", frame[["user", "item"]][:9].to_csv(index=False))
    write(
        "shop.csv",
        frame.iloc[:, :3].set_axis(["account", "sku", "stars"], axis=1).to_csv(index=False),
    )
    frame.to_json("ratings.jsonl", orient="records", lines=True)
    EventStore(Path("events.sqlite"), create=True).add([Event("ann", "1", 5)])
    shutil.copytree(SAMPLE, "netflix")
    shutil.copytree(ROOT / "examples", "examples")
    for end in ("in", "out"):
        shutil.copy(ROOT / f"RunNetflix.{end}", ".")


def run_line(cli, line):
    words = shlex.split(line, comments=True)
    files = {sign: words.pop(words.index(sign) + 1) for sign in "<>" if sign in words}
    stdin = Path(files["<"]).read_bytes() if "<" in files else ""
    result = cli(*(word for word in words[1:] if word not in "<>"), stdin=stdin)
    assert result.code == 0, f"{line}\n{result.err}"
    if ">" in files:
        Path(files[">"]).write_text(result.out)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(page, cli, readers_files):
    names = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python" and not code.startswith("# examples/"):
            exec(code, names)
        elif language == "python":
            path, _, excerpt = code.partition("\n")
            assert excerpt in (ROOT / path[2:]).read_text()
        for line in code.replace("\\\n", "").splitlines():
            waits = "--cluster" in line or line.startswith("recsys serve")
            if language == "sh" and line.startswith("recsys ") and not waits:
                run_line(cli, line)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
