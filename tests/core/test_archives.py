import hashlib
import io
import os
import shutil
import signal
import tarfile
import threading
import zipfile
from compression import zstd
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import pytest

import recsys_core
from recsys_core.sources import downloads
from recsys_core.sources.loading import SAMPLE


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "zstdtar"])
def test_an_archive_reads_as_its_folder(cli, probe, expected, kind):
    archive = shutil.make_archive("data", kind, SAMPLE.parent, SAMPLE.name)
    assert [cli("run", "-d", archive, stdin=probe).out for _ in range(2)] == [expected] * 2


def test_the_tar_inside_the_netflix_download_is_unpacked(write):
    write("training_set/mv_0000001.txt", "1:\n7,3,2005-01-01\n")
    write("download/movie_titles.txt", "1,2003,A Title\n")
    shutil.make_archive("download/training_set", "tar", ".", "training_set")
    data = recsys_core.load(shutil.make_archive("prize", "gztar", ".", "download"))
    assert (len(data), data.catalog.title(0)) == (1, "A Title (2003)")


@pytest.mark.parametrize("name", ["../escaped.csv", "/escaped.csv", "a\\..\\..\\escaped.csv"])
def test_a_member_that_points_outside_is_refused(cli, name):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr(name, "1,1,3\n")
    assert cli("build", "-d", "a.zip").refused("a.zip", "outside")


def test_links_in_a_tar_are_not_followed(cli, ratings):
    with tarfile.open("a.tar", "w") as archive:
        link = tarfile.TarInfo("ratings.csv")
        link.type, link.linkname = tarfile.SYMTYPE, str(ratings.resolve())
        archive.addfile(link, io.BytesIO())
    assert cli("build", "-d", "a.tar").refused("no file of ratings")


def test_a_damaged_zstandard_file_is_refused(cli, write):
    write("a.csv.zst", zstd.compress(b"1,1,3\n")[:4] + b"\xff" * 40)
    assert cli("build", "-d", "a.csv.zst").refused("a.csv.zst", "cannot unpack")


def test_an_archive_that_expands_too_far_is_refused(cli):
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("ratings.csv", b"1,1,3\n" * 5_000_000)
    assert cli("build", "-d", "a.zip").refused("200 times")


@pytest.fixture
def site(write, monkeypatch):
    """A loopback server with a generated archive under two names, and the paths asked for."""
    write("ml/ratings.dat", "1::1::5::978300760\n2::1::3::978300761\n")
    archive = Path(shutil.make_archive("site/ml-latest-small", "zip", ".", "ml"))
    md5 = hashlib.md5(archive.read_bytes()).hexdigest()
    shutil.copy(archive, "site/ml-1m.zip")
    for name in ("ml-1m", "ml-latest-small"):
        write(f"site/{name}.zip.md5", f"MD5 ({name}.zip) = {md5}\n")
    site = SimpleNamespace(asked=[], failures=0, md5=md5)

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            site.asked.append(self.path)
            site.failures -= 1
            self.send_error(503) if site.failures >= 0 else super().do_GET()

        def log_message(self, *_):
            pass

    monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=archive.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("RECSYS_MOVIELENS_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield site
        server.shutdown()


def test_a_movielens_name_is_downloaded_once_and_again_if_damaged(cli, site, cache_dir):
    assert cli("build", "-d", "ml-latest-small", "--json").rows[0]["ratings"] == 2
    assert len(recsys_core.load("latest-small")) == 2
    assert site.asked == ["/ml-latest-small.zip.md5", "/ml-latest-small.zip"]
    next(cache_dir.glob("download-*")).write_bytes(b"damaged")
    assert len(recsys_core.load("ml-latest-small")) == 2
    assert len(site.asked) == 4


def test_a_failed_download_is_refused_and_not_kept(cli, site, write, cache_dir):
    write("site/ml-latest-small.zip.md5", "0" * 32)
    assert cli("build", "-d", "ml-latest-small").refused("ml-latest-small.zip", "checksum")
    assert cli("build", "-d", "ml-25m").refused("ml-25m.zip", "404")
    assert not list(cache_dir.glob("download-*"))


def test_a_mirror_cannot_vouch_for_a_set_whose_sum_is_built_in(cli, site):
    assert cli("build", "-d", "ml-1m").refused("ml-1m.zip", "checksum")


def test_a_download_is_tried_again_and_shows_its_progress(site, monkeypatch):
    bars = []

    @contextmanager
    def progress(label, total):
        yield lambda amount: bars.append((label, total))

    monkeypatch.setattr(downloads, "progress", progress)
    monkeypatch.setitem(downloads.MD5_SUMS, "ml-1m", site.md5)
    site.failures = 2
    assert len(recsys_core.load("ml-1m")) == 2
    assert site.asked == ["/ml-1m.zip"] * 3
    assert set(bars) == {("Downloading ml-1m.zip", Path("site/ml-1m.zip").stat().st_size)}


@pytest.mark.skipif(os.name == "nt", reason="needs SIGTERM")
def test_sigterm_leaves_nothing_unpacked(spawn, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    archive = shutil.make_archive("data", "zip", SAMPLE)
    endless = "build", "-d", archive, "-p", "bayes:sweeps=1000000"
    process = spawn(*endless, env=os.environ | {"TMPDIR": str(scratch)})
    assert any(b"holdout" in line for line in process.stderr)
    assert list(scratch.rglob("probe.txt"))
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("names", [["data/ratings.csv"], ["a.csv", "b.csv"]])
def test_a_message_names_the_archive_and_no_temporary_folder(cli, names):
    with zipfile.ZipFile("mine.zip", "w") as archive:
        for name in names:
            archive.writestr(name, "user,item,rating\n1,1,3\n2,1,four\n")
    result = cli("build", "-d", "mine.zip")
    assert result.refused("mine.zip")
    assert ".recsys-" not in result.err
