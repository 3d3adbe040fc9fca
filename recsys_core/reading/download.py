"""The MovieLens sets by name, checked against their published MD5 sums."""

import os
import re
from pathlib import Path

from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log

SIZES = ("100k", "1m", "10m", "20m", "25m", "32m", "latest-small")
_SITE = "https://files.grouplens.org/datasets/movielens"


def movielens_name(text: str) -> str | None:
    """`ml-1m` for `ml-1m`, `ML-1M` or `1m`."""
    size = text.lower().removeprefix("ml-")
    return f"ml-{size}" if size in SIZES else None


def download(name: str, folder: Path) -> None:
    """Leave `NAME.zip` in the folder."""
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
