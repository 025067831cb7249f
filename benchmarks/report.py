"""The time of ``halting plot`` against the first release, imports included.

    python benchmarks/report.py [RESULTS_DIR]

Each side writes into a copy of the journals. The release is given those that it can read.
"""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage
from tempfile import TemporaryDirectory

from released import with_release


def plot(journals: list[Path], *options: str) -> tuple[float, float]:
    """Return the CPU and the elapsed seconds of one command."""
    with TemporaryDirectory() as root:
        for journal in journals:
            Path(root, journal.parent.name).mkdir()
            shutil.copy(journal, Path(root, journal.parent.name))
        command = [sys.executable, "-m", "halting", "plot", "--results-dir", root, *options]
        before, started = sum(getrusage(RUSAGE_CHILDREN)[:2]), time.perf_counter()
        # From another folder, so that Python does not find the working copy first.
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=root)
        return sum(getrusage(RUSAGE_CHILDREN)[:2]) - before, time.perf_counter() - started


def is_format_1(journal: Path) -> bool:
    return all(json.loads(line)["format"] == 1 for line in journal.read_bytes().splitlines())


if __name__ == "__main__":
    journals = sorted(Path(*sys.argv[1:] or ["results"]).resolve().glob("*/journal.jsonl"))
    old = list(filter(is_format_1, journals))
    before, now = with_release(plot, old)[0], plot(old, "--jobs", "1")[0]
    print(f"{len(old)} journals on one core: {now:.1f} s of CPU, against {before:.1f} s", end="")
    print(f" ({before / now:.2f} times faster)")
    print(f"All {len(journals)} journals on all cores: {plot(journals)[1]:.1f} s elapsed")
