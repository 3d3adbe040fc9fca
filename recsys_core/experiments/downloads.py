"""The MovieLens sets by name, checked against their published MD5 sums."""

import os
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

from recsys_core.cache.digests import file_digest
from recsys_core.cache.store import Cache
from recsys_core.runtime.atomic import replacing
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log
from recsys_core.runtime.scratch import scratch_folder

SIZES = ("100k", "1m", "10m", "20m", "25m", "32m", "latest-small")
_SITE = "https://files.grouplens.org/datasets/movielens"


def movielens_name(text: str) -> str | None:
    """`ml-1m` for `ml-1m`, `ML-1M` or `1m`."""
    size = text.lower().removeprefix("ml-")
    return f"ml-{size}" if size in SIZES else None


def fetch(name: str, cache: Cache, scratch: ExitStack) -> Path:
    """The set's archive. A kept copy has its digest in its name, so a damaged one is replaced."""
    for path in cache.folder.glob(f"download-*.{name}.zip") if cache.folder else ():
        if file_digest([path], cache) in path.name:
            return path
    _download(name, folder := scratch.enter_context(scratch_folder()))
    path = folder / f"{name}.zip"
    if cache.folder:
        with cache.writing():
            cache.folder.mkdir(parents=True, exist_ok=True)
            kept = cache.folder / f"download-{file_digest([path], cache)}.{name}.zip"
            with replacing(kept) as draft:
                shutil.copyfile(path, draft)
    return path


def _download(name: str, folder: Path) -> None:
    import pooch

    url = f"{os.environ.get('RECSYS_MOVIELENS_URL', _SITE).rstrip('/')}/{name}.zip"
    log.info("downloading %s; GroupLens's terms of use are in its README", url)
    pooch.get_logger().setLevel("WARNING")
    try:
        sums = Path(pooch.retrieve(f"{url}.md5", None, "md5", folder)).read_bytes()
        if not (digest := re.search(rb"\b[0-9a-fA-F]{32}\b", sums)):
            raise ValueError("its .md5 file holds no checksum")
        pooch.retrieve(url, f"md5:{digest[0].decode().lower()}", f"{name}.zip", folder)
    except (OSError, ValueError) as error:
        cause = "it does not match its checksum" if "hash" in str(error) else error
        raise RecsysError(
            f"{url}: the download failed ({cause}). Try again, or fetch it and give its path."
        ) from error
