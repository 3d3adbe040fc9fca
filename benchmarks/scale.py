"""Whole processes on generated data of Netflix's shape, at 1, 10 and 100 million ratings."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import generated
from harness import Bench, Measured, header, row

from recsys_core.sample.generate import Shape

SWEEPS = 2, 10  # four sweeps make one round of the sampler's steps


def measure(bench: Bench, ratings: int) -> Iterator[tuple[str, Measured]]:
    shape = Shape.like_netflix(ratings)
    folder = generated.netflix(bench.work, shape)
    probe, data, short = folder / "probe.txt", ("-d", folder), bench.work / "short.in"
    files = "-d", generated.netflix(bench.work, shape, one_file_each=True)
    short.write_text("".join(probe.read_text().splitlines(keepends=True)[:1001]))

    def cold(*arguments: object) -> Measured:
        shutil.rmtree(bench.work / "cache", ignore_errors=True)
        return bench.recsys("run", *arguments, stdin=probe)

    def warm(*arguments: object, stdin: Path) -> Measured:
        runs = [bench.recsys("run", *arguments, stdin=stdin) for _ in range(5)]
        return sorted(runs, key=lambda run: run.seconds)[2]

    def per_sweep() -> Measured:
        few, more = (
            bench.recsys("build", *data, "-p", f"bayes:rank=32,sweeps={n}") for n in SWEEPS
        )
        return Measured((more.seconds - few.seconds) / (SWEEPS[1] - SWEEPS[0]), more.peak_bytes)

    jobs = {
        "First `run`, from 17,770 files": lambda: cold(*files),
        "`run`, warm, 1,000 lines, 17,770 files": lambda: warm(*files, stdin=short),
        "First `run`, from `combined_data`": lambda: cold(*data),
        "`run`, warm, 1,000 lines": lambda: warm(*data, stdin=short),
        "`run`, warm, the whole probe": lambda: warm(*data, stdin=probe),
        "`knn`, fit and probe": lambda: bench.recsys("run", *data, "-p", "knn", stdin=probe),
        "`pairs`, fit and probe": lambda: bench.recsys("run", *data, "-p", "pairs", stdin=probe),
        "`bayes`, rank 32, per sweep": per_sweep,
        "`recommend --all`, with the fit": lambda: bench.recsys("recommend", "--all", *data),
    }
    for name in filter(bench.wants, jobs):
        measured = jobs[name]()
        print(f"{ratings:,}: {name}: {measured}", file=sys.stderr)
        yield name, measured


def main() -> None:
    sizes = {"type": int, "nargs": "+", "default": [10**6, 10**7, 100_480_507]}
    bench = Bench(__doc__, real=False, ratings=sizes)
    for spec in ("knn", "pairs", "bayes:sweeps=2", "ease"):  # compiles the kernels
        bench.recsys("recommend", "--user", 2046, "-p", spec)
    columns = [dict(measure(bench, ratings)) for ratings in bench.options.ratings]
    header("Work", *(f"{ratings:,} ratings" for ratings in bench.options.ratings))
    for name in columns[0]:
        row(name, *(column[name] for column in columns))
    if bench.wants("60,000"):
        wide = generated.netflix(bench.work, Shape(10**7, 100_000, 60_000, 1))
        print(
            "\n`recommend --all`, 60,000 items, 10 million ratings:",
            bench.recsys("recommend", "--all", "-d", wide),
        )


if __name__ == "__main__":
    main()
