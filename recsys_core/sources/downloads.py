"""The MovieLens sets by name, checked against their published MD5 sums."""

import os
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

from recsys_core.cache.digests import FileDigest
from recsys_core.cache.store import Cache
from recsys_core.runtime.atomic import replacing
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log, progress
from recsys_core.runtime.scratch import scratch_folder

MD5_SUMS = {
    "ml-100k": "0e33842e24a9c977be4e0107933c0723",
    "ml-1m": "c4d9eecfca2ab87c1945afe126590906",
    "ml-10m": "ce571fd55effeba0271552578f2648bd",
    "ml-20m": "cd245b17a1ae2cc31bb14903e1204af3",
    "ml-25m": "6b51fb2759a8657d3bfcbfc42b592ada",
    "ml-32m": "d472be332d4daa821edc399621853b57",
    "ml-latest-small": None,
}
"""As GroupLens publishes them. The last set may change, so its sum is fetched with it."""
_RETRIES = 2
_SITE = "https://files.grouplens.org/datasets/movielens"


def movielens_name(text: str) -> str | None:
    """`ml-1m` for `ml-1m`, `ML-1M` or `1m`."""
    name = f"ml-{text.lower().removeprefix('ml-')}"
    return name if name in MD5_SUMS else None


def fetch(name: str, cache: Cache, scratch: ExitStack) -> Path:
    """The set's archive. A kept copy has its digest in its name, so a damaged one is replaced."""
    for path in cache.folder.glob(f"download-*.{name}.zip") if cache.folder else ():
        if FileDigest([path], cache).digest in path.name:
            return path
    _download(name, folder := scratch.enter_context(scratch_folder()))
    path = folder / f"{name}.zip"
    if cache.folder:
        with cache.writing():
            cache.folder.mkdir(parents=True, exist_ok=True)
            kept = cache.folder / f"download-{FileDigest([path], cache).digest}.{name}.zip"
            with replacing(kept) as draft:
                shutil.copyfile(path, draft)
    return path


def _download(name: str, folder: Path) -> None:
    import pooch

    site = os.environ.get("RECSYS_MOVIELENS_URL", _SITE).rstrip("/")
    log.info("downloading %s/%s.zip; GroupLens's terms of use are in its README", site, name)
    pooch.get_logger().setLevel("WARNING")

    def get(file: str, md5: str | None) -> bytes:
        registry = {file: md5 and f"md5:{md5}"}
        files = pooch.create(folder, f"{site}/", registry=registry, retry_if_failed=_RETRIES)
        with ExitStack() as bars:
            files.fetch(file, downloader=pooch.HTTPDownloader(progressbar=_Bar(file, bars)))
        return b"" if md5 else (folder / file).read_bytes()

    try:
        if not (md5 := MD5_SUMS[name]):
            if not (published := re.search(rb"\b[0-9a-fA-F]{32}\b", get(f"{name}.zip.md5", None))):
                raise ValueError("its .md5 file holds no checksum")
            md5 = published[0].decode().lower()
        get(f"{name}.zip", md5)
    except (OSError, ValueError) as error:
        cause = "it does not match its checksum" if "hash" in str(error) else error
        raise RecsysError(
            f"{site}/{name}.zip: the download failed ({cause}). Try again, or give a copy's path."
        ) from error


class _Bar:
    """Our progress bar, in the form that pooch drives. It sets `total` before each attempt."""

    def __init__(self, file: str, bars: ExitStack) -> None:
        self._label, self._bars, self.close = f"Downloading {file}", bars, bars.close

    def _start(self, total: int) -> None:
        self.close()
        self.update = self._bars.enter_context(progress(self._label, total or None))

    total = property(fset=_start)

    def reset(self) -> None:
        self.close()
        self.update = lambda _: None
