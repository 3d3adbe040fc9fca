import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup

import recsys_core

TRAP = (
    "<img src=x onerror=\"document.title='run'\"></table><script>document.title='run'</script> $x^$"
)
PROBE = """<script>addEventListener("load", () => {
  const broken = [...document.images].filter(image => !image.naturalWidth).length;
  const page = document.documentElement;
  document.body.dataset.found = `${broken} broken, overflow ${page.scrollWidth > page.clientWidth}`;
})</script>"""


def headings(path):
    return [
        heading.text for heading in BeautifulSoup(path.read_bytes(), "html.parser").select("h2")
    ]


def test_a_full_report_has_every_section_and_honest_scores(cli, ratings, frame):
    assert cli("report", "-d", ratings.resolve(), "-p", "pairs").code == 0
    page = Path("report.html").read_text()
    assert len(headings(Path("report.html"))) == 8
    assert f"{recsys_core.evaluate(frame, 'pairs').rmse[0]:.4f}" in page
    assert all(
        words in page for words in ["item-week", "user-genres", "λ curve", "day of the year"]
    )
    assert "://" not in page
    assert str(Path.cwd()) not in page


def test_sections_that_the_data_cannot_fill_are_left_out(frame):
    bare = frame[["user", "item"]].assign(rating=np.linspace(-10, 10, len(frame)))
    assert not {"Time", "Mean rating by genre"} & set(headings(recsys_core.report(bare)))
    assert "The ladder of models" not in headings(recsys_core.report(frame[:2]))


@pytest.mark.parametrize(("data", "spec"), [("frame", "bayes:sweeps=30"), ("continuous", "bell")])
def test_a_predictor_with_chances_gets_a_reliability_chart(request, bell, data, spec):
    data = request.getfixturevalue(data)
    page = recsys_core.report(data, predictors=[spec], plugins=[bell])
    error = recsys_core.evaluate(data, spec, "calibration", plugins=[bell]).calibration[0]
    charts = BeautifulSoup(page.read_bytes(), "html.parser").select("img[alt^=Reliability]")
    assert [chart["alt"] for chart in charts] == [
        f"Reliability of {spec} (calibration error {error:.4f})"
    ]


def test_a_browser_draws_every_chart_and_runs_no_title(frame, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    page = recsys_core.report(frame.assign(title=TRAP, genres=TRAP))
    # Without the page's own ban on scripts, so that escaping alone is on trial.
    page.write_text(page.read_text().replace("Content-Security-Policy", "off") + PROBE)
    quiet = "gpu", "quic", "background-networking", "component-update", "sync"
    flags = ["--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet)]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", page.resolve().as_uri()]
    shown = subprocess.run([browser, *flags], capture_output=True, timeout=90, check=True).stdout
    document = BeautifulSoup(shown, "html.parser")
    assert document.title.text.startswith("Ratings report")
    assert document.body["data-found"] == "0 broken, overflow false"
    assert len(document.select("img")) == len(document.select("figure img")) >= 10
    assert TRAP in [cell.text for cell in document.select("th")]
