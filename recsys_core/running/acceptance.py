"""Acceptance tests: each `X.in` is run, and compared with `X.out`."""

import math
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from recsys_core.running.comparing import differences, expected_text, is_output, output_lines
from recsys_core.running.probes import read_probe
from recsys_core.running.probing import start_run
from recsys_core.running.runner import nonempty
from recsys_core.runtime.atomic import check_target, replacing
from recsys_core.runtime.errors import Option, RecsysError, unknown
from recsys_core.sources.downloads import movielens_name
from recsys_core.sources.options import Options
from recsys_core.sources.workspace import Workspace
from recsys_core.tables.text import Text

SHOWN = 5
_PATHS = ("data", "items", "users", "holdout", "model")
_SETTINGS: dict[str, Any] = {
    **dict.fromkeys([*_PATHS, "predictor", "split", "format", "columns", "dates"], str),
    **dict.fromkeys(["separator", "encoding", "rows", "scale", "features"], str),
    "missing": str | float | list[float],
    **dict.fromkeys(["seed", "decimals", "min_item_ratings", "min_user_ratings"], int),
    **{"tolerance": float, "max_rmse": float, "keep_known": bool},
}
_REPLACES = {"holdout": ["split"], "split": ["holdout"], "model": ["data", "predictor", "split"]}


@dataclass(frozen=True)
class Verdict:
    """How one `.in` file fared, with the lines that say why."""

    probe: Path
    status: str
    """`passed`, `failed` or `updated`."""
    details: list[str] = field(default_factory=list)


def accept(
    paths: Sequence[Path], given: Mapping[str, Any], *, update: bool, force: bool
) -> Iterator[Verdict]:
    """`given` holds options that override those of an `accept.toml` beside each file."""
    replaced = {name for key in given for name in _REPLACES.get(key, ())}
    for probe in _probes(paths):
        kept = {
            k: v for k, v in _settings(probe.parent / "accept.toml").items() if k not in replaced
        }
        if update:
            check_target(probe.with_suffix(".out"), "an expected file", is_output, force=force)
        yield _verdict(probe, kept | dict(given), update)


def _probes(paths: Sequence[Path]) -> list[Path]:
    found = []
    for path in paths:
        inside = sorted(path.rglob("*.in")) if path.is_dir() else [path.with_suffix(".in")]
        if not inside or not inside[0].is_file():
            raise RecsysError(f"{path}: no .in file is there. Name one, or a folder that has some.")
        found += inside
    return list(dict.fromkeys(found))


def _settings(path: Path) -> dict[str, Any]:
    """Paths are relative to the file. It cannot load plugins, as it may be a stranger's."""
    if not path.exists():
        return {}
    try:
        written = tomllib.loads(Text.of_file(path).whole().data.decode())
    except tomllib.TOMLDecodeError as error:
        raise RecsysError(f'{path}: {error}. Write lines such as data = "ratings.csv".') from error
    settings: dict[str, Any] = {}
    for key, value in written.items():
        if (name := key.replace("-", "_")) not in _SETTINGS:
            raise unknown(f"option in {path}:", key, [name.replace("_", "-") for name in _SETTINGS])
        try:
            settings[name] = TypeAdapter(_SETTINGS[name]).validate_python(value)
        except ValidationError as error:
            raise RecsysError(f"{path}: {key}: {error.errors()[0]['msg']}. Correct it.") from error
        if name in _PATHS:
            named = value in ("stdin", "none") or movielens_name(value)
            if (beside := path.parent / value).exists() or not named:
                settings[name] = str(beside)
    return settings


def _verdict(probe: Path, given: dict[str, Any], update: bool) -> Verdict:
    decimals, tolerance = given.pop("decimals", 1), given.pop("tolerance", 0.0)
    max_rmse, out = given.pop("max_rmse", None), probe.with_suffix(".out")
    if not tolerance >= 0 or not (max_rmse is None or max_rmse >= 0):
        raise RecsysError(f"{Option('tolerance')} and {Option('max_rmse')} need 0 or more.")
    if update and max_rmse is not None:
        cause = f"{Option('update')} would overwrite {out}, another program's file"
        raise RecsysError(f"{cause}. Drop {Option('max_rmse')}.")
    workspace = Workspace.of(options := Options(**given))
    written = "" if update else expected_text(out, workspace.unzip)
    blocks = Text.of_file(probe, options.encoding, workspace.unzip).blocks()
    probes = list(nonempty(read_probe(blocks, options.dates), str(probe)))
    run, output = start_run(options, workspace, probes, decimals)
    text = "".join(output)
    if update:
        with replacing(out) as draft:
            draft.write_bytes(text.encode())
        return Verdict(probe, "updated")
    if text == written and max_rmse is None:
        return Verdict(probe, "passed")
    ours, expected, notes, problems = output_lines(text), output_lines(written, out), [], []
    if max_rmse is not None:
        theirs = next((f"{line.value:g}" for line in expected if line.kind == "footer"), "none")
        own = "none" if run.rmse is None else f"{run.rmse:.4f}"
        notes = [f"our RMSE: {own}; the expected file's: {theirs}"]
        if run.rmse is None or run.rmse > max_rmse:
            problems = [f"our RMSE must be at most {max_rmse:g}"]
        ours, expected = ([x for x in lines if x.kind != "footer"] for lines in (ours, expected))
        tolerance = math.inf
    found = differences(ours, expected, probes, tolerance)
    problems += islice(found, SHOWN)
    if more := sum(1 for _ in found):
        problems.append(f"and {more:,} more")
    return Verdict(probe, "failed" if problems else "passed", notes + problems)
