"""The time and peak memory of training on HIV, and of predicting it once and ten times over.

python benchmarks/large_sets.py HIV.csv [JOBS]
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic


def measure(title: str, *arguments: str | Path) -> None:
    started = monotonic()
    process = subprocess.Popen([sys.executable, "-m", "halting", *arguments, "--skip-invalid"])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{title} failed.")
    print(
        f"{title}: {monotonic() - started:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of CPU, "
        f"{usage.ru_maxrss * 1024 / 1e6:,.0f} MB",
        flush=True,
    )


def main(table: str, jobs: str = "2") -> None:
    header, *rows = Path(table).read_text().splitlines()
    with TemporaryDirectory() as folder:
        model, new, out = (Path(folder, name) for name in ("model.npz", "new.csv", "out.csv"))
        goal = ("--class-column", "HIV_active", "--metric", "roc-auc")
        measure("train", "train", table, *goal, "-o", model, "-j", jobs)
        for copies in (1, 10):
            new.write_text("\n".join([header, *rows * copies]))
            measure(f"predict × {copies}", "predict", model, new, "--scores", "-o", out, "-j", jobs)


if __name__ == "__main__":
    main(*sys.argv[1:])
