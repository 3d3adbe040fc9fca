"""Every command and API call on tiny, medium and large generated data, in seconds."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import generated
from harness import Bench, header, row

import recsys_core
from recsys_core.sample.generate import SAMPLE, Shape

SHAPES = {
    "40,000 ratings": (generated.netflix, SAMPLE),
    "1 million": (generated.netflix, Shape(10**6, 6_000, 4_000, 10**5)),
    "1 million, text ids, 200,000 users": (generated.text_ids, Shape(10**6, 200_000, 2_000, 1)),
    "1 million, text ids, 50,000 items": (generated.text_ids, Shape(10**6, 10_000, 50_000, 1)),
    "10 million": (generated.netflix, Shape(10**7, 69_878, 10_677, 1)),
}


def commands(
    bench: Bench, path: Path, user: str, item: str, title: str
) -> Iterator[tuple[str, float]]:
    data, split, work = ("-d", path), ("--split", "random:0.1"), bench.work
    shutil.rmtree(work / "cache", ignore_errors=True)
    yield "--help", bench.recsys("--help").seconds
    yield "split, reading the text", bench.recsys("split", *data, *split).seconds
    probe, model = (
        Path(shutil.copy(work / "stdout", work / "case.in")),
        ("--model", work / "model.npz"),
    )
    steps = {
        "run, fitting": ("run", *data, *split),
        "run, warm": ("run", *data, *split),
        "accept --update": ("accept", probe, *data, *split, "--update"),
        "accept": ("accept", probe, *data, *split),
        "evaluate -p effects -p als": ("evaluate", *data, "-p", "effects", "-p", "als"),
        "tune, 41 values of effects": (
            "tune",
            *data,
            "-p",
            "effects",
            "--grid",
            "shrink=0:10:0.25",
        ),
        "build -p als --output": ("build", *data, "-p", "als", "--output", model[1]),
        "predict --model, a tenth": ("predict", probe, *model),
        "recommend --user, fitting": ("recommend", *data, "--user", user),
        "recommend --rate, warm": ("recommend", *data, "--rate", f"{title}=5"),
        "recommend --all, warm": ("recommend", *data, "--all"),
        "inspect, warm": ("inspect", *data),
        "similar": ("similar", title, *data),
        "explain, fitting": ("explain", user, item, *data),
        "cache export --format pickle": (
            "cache",
            "export",
            "--format",
            "pickle",
            work / "pickles",
            "--force",
            *data,
            *split,
        ),
        "run --model pickles": ("run", "--model", work / "pickles"),
        "report": ("report", *data, "--output", work / "report.html"),
    }
    for name, arguments in steps.items():
        yield name, bench.recsys(*arguments, stdin=probe).seconds


def pipe_against_file(bench: Bench) -> None:
    """User `knn` does much of its work once for each batch, so small batches would show."""
    folder = generated.netflix(bench.work, SHAPES["1 million"][1])
    run = partial(bench.recsys, "run", "-d", folder, "-p", "knn:by=user")
    file, pipe = (
        min(run(stdin=folder / "probe.txt", piped=piped).seconds for _ in range(5))
        for piped in (False, True)
    )
    header("Seconds", "From a file", "Through a pipe", "Ratio")
    row("`run -p knn:by=user, warm`", f"{file:.2f}", f"{pipe:.2f}", f"{pipe / file:.2f}×")


def best_time(call: Callable[[], object]) -> float:
    seconds: list[float] = []
    while len(seconds) < 5 and sum(seconds) < 1:
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def calls(
    bench: Bench, path: Path, user: str, item: str, title: str
) -> Iterator[tuple[str, float]]:
    data, saved = recsys_core.load(path), bench.work / "model.npz"
    frame, model = data.to_frame(), recsys_core.fit(data, "bayes", sweeps=2)
    steps = {
        "load(path)": lambda: recsys_core.load(path),
        "load(frame)": lambda: recsys_core.load(frame),
        'fit(data, "effects")': lambda: recsys_core.fit(data, "effects"),
        "model.predict, one pair": lambda: model.predict(user, item),
        "model.predict, every rating": lambda: model.predict(frame),
        "model.recommend": lambda: model.recommend(user),
        "model.similar": lambda: model.similar(title),
        "model.explain": lambda: model.explain(user, item),
        "model.save": lambda: model.save(saved),
        "load_model": lambda: recsys_core.load_model(saved),
    }
    start = time.perf_counter()
    model.recommend(user)
    yield "model.recommend, first, with the fit of ease", time.perf_counter() - start
    yield from ((name, best_time(step)) for name, step in steps.items())


def compilation(bench: Bench) -> None:
    header("First use, with compilation", "Seconds")
    for spec in (
        "knn",
        "pairs",
        "als",
        "bayes:sweeps=2",
        "ease",
        "ials",
        "cascade",
        "blend:members=bayes[sweeps=2]+knn+pairs+als",
    ):
        for folder in ("kernels", "cache"):
            shutil.rmtree(bench.work / folder, ignore_errors=True)
        os.environ["NUMBA_CACHE_DIR"] = str(bench.work / "kernels")
        row(
            f"`{spec.partition(':')[0]}`",
            f"{bench.recsys('recommend', '--user', 2046, '-p', spec).seconds:.1f}",
        )
    del os.environ["NUMBA_CACHE_DIR"]


def main() -> None:
    bench, columns = Bench(__doc__, real=False), {}
    for name in filter(bench.wants, SHAPES):
        path = SHAPES[name][0](bench.work, SHAPES[name][1])
        catalog = recsys_core.load(path).catalog
        asked = catalog.users.labels[0], catalog.items.labels[0], catalog.titles[0].lower()
        columns[name] = {
            f"`{k}`": v for timed in (commands, calls) for k, v in timed(bench, path, *asked)
        }
    header("Seconds", *columns)
    for step in next(iter(columns.values()), ()):
        row(
            step,
            *(
                f"{column[step]:.2g}" if column[step] < 10 else f"{column[step]:.0f}"
                for column in columns.values()
            ),
        )
    if bench.wants("pipe"):
        pipe_against_file(bench)
    if bench.wants("compilation"):
        compilation(bench)


if __name__ == "__main__":
    main()
