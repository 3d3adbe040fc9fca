"""Install from a built wheel and from a git URL, outside the checkout, and run the main job."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def check(source: str, place: Path) -> None:
    subprocess.run([sys.executable, "-m", "venv", place], check=True)
    programs = place / ("Scripts" if os.name == "nt" else "bin")
    subprocess.run([programs / "python", "-m", "pip", "install", "--quiet", source], check=True)

    def recsys(*arguments: str, stdin: bytes = b"") -> bytes:
        command = [programs / "recsys", *arguments]
        environment = os.environ | {"RECSYS_CACHE_DIR": str(place / "cache")}
        done = subprocess.run(command, input=stdin, cwd=place, env=environment, capture_output=True)
        if done.returncode:
            sys.exit(f"{source}: recsys {arguments[0]} failed: {done.stderr.decode()}")
        return done.stdout

    probe, expected = ((CHECKOUT / f"RunNetflix.{end}").read_bytes() for end in ("in", "out"))
    if recsys("run", stdin=probe) != expected:
        sys.exit(f"{source}: the output is not RunNetflix.out")
    recsys("plugins", "new", "trial")  # these two need files that are not Python
    recsys("report")
    print(f"installed and ran {source}")


with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", scratch, CHECKOUT]
    subprocess.run(build, check=True)
    check(str(next(scratch.glob("*.whl"))), scratch / "from-wheel")
    check(f"git+{CHECKOUT.as_uri()}", scratch / "from-git")
