"""The rankers on large generated logs, as whole processes, and one list at a time."""

import shutil
import statistics
import time

import generated
from harness import Bench, header, row

import recsys_core

FITS = [
    ("ease", 10**6, 40_000, 50_000),
    ("ials", 10**7, 400_000, 100_000),
    ("cascade", 10**7, 400_000, 100_000),
    ("ease", 5 * 10**7, 2_000_000, 500_000),
]


def main() -> None:
    bench = Bench(__doc__, real=False)
    small = generated.log(bench.work, 10**6, 6_000, 4_000)
    if bench.wants("one list"):
        header("`model.recommend`, a million events on 4,000 items", "Median", "With `reasons`")
        for spec in "ease", "ials", "cascade":
            model, cells = recsys_core.fit(small, spec), []
            for reasons in False, True:
                seconds = []
                for user in model.catalog.users.labels[:1000]:
                    start = time.perf_counter()
                    model.recommend(user, reasons=reasons)
                    seconds.append(time.perf_counter() - start)
                cells.append(f"{1000 * statistics.median(seconds):.2f} ms")
            row(f"`{spec}`", *cells)
    for spec in "ease:block=4", "cascade":  # compiles the kernels
        bench.recsys("build", "-p", spec)
    header("`recsys build`", "Events", "Users", "Items", "Time and memory")
    for spec, *shape in FITS:
        if bench.wants(f"{spec} {shape[0]}."):
            path = generated.log(bench.work, *shape)
            shutil.rmtree(bench.work / "cache", ignore_errors=True)
            row(
                f"`{spec}`",
                *(f"{n:,}" for n in shape),
                bench.recsys("build", "-d", path, "-p", spec),
            )


if __name__ == "__main__":
    main()
