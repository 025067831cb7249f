"""The fits of a run against the first release's: one seeded task for each of the 38 settings.

    python benchmarks/tasks.py [DATASET]

A task is one outer fold: 88 fits for each pair of classes, and their predictions. Both sides get
the same Gram matrix and folds, and one core. They take turns, so that a busy machine slows both.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import numpy as np
from released import COMMIT, with_release
from threadpoolctl import threadpool_limits

TURNS = 5


def run_tasks(paths: list[Path], is_release: bool) -> list[tuple[float, Any, int]]:
    """Return each task's seconds, its chosen C with its test score, and its unconverged fits."""
    if is_release:
        from halting.experiments.validation import evaluate
    else:
        from halting.selection.search import evaluate

    rows, few = [], np.arange(40)
    with threadpool_limits(1):
        evaluate(np.eye(40), few % 2, few // 10 - 1, np.array([1.0, 2.0]), "auto")  # compiles
        for path in paths:
            with np.load(path) as file:
                arguments = [file[name] for name in ("gram", "classes", "folds", "costs")]
            started = process_time()
            scores = evaluate(*arguments, "auto")
            rows.append(
                (process_time() - started, (scores.C, scores.test_correct), scores.unconverged)
            )
    return rows


def main(dataset: str = "NCI1") -> None:
    from halting.experiments.experiment import Experiment, Task
    from halting.selection.config import Config

    experiment, rng = Experiment(Config(dataset=dataset)), np.random.default_rng(0)
    [(draw, keys)] = experiment.by_draw(experiment.tasks()).items()
    matrices, totals, same = experiment.prepare(draw, keys), np.zeros(4), 0
    print(f"{'CPU seconds':44}{COMMIT:>8}{'now':>8}{'ratio':>7}")
    for turn in np.array_split(keys, TURNS):
        with TemporaryDirectory() as folder:
            paths = [Path(folder, f"{key}.npz") for key in turn]
            for key, path in zip(turn, paths, strict=True):
                folds = experiment.folds(Task(key, *rng.integers(10, size=2).tolist()))
                gram = experiment.matrix(matrices, key)
                np.savez(
                    path, gram=gram, classes=experiment.truth, folds=folds, costs=experiment.costs
                )
            rows = zip(
                turn, with_release(run_tasks, paths, True), run_tasks(paths, False), strict=True
            )
        for key, (before, theirs, their_misses), (now, ours, our_misses) in rows:
            print(
                f"{experiment.setting(key)!s:44}{before:8.2f}{now:8.2f}{before / now:7.1f}",
                flush=True,
            )
            totals += before, now, their_misses, our_misses
            same += theirs == ours
    print(f"{'all':44}{totals[0]:8.2f}{totals[1]:8.2f}{totals[0] / totals[1]:7.2f}")
    print(f"{'unconverged fits':44}{totals[2]:8.0f}{totals[3]:8.0f}")
    print(f"{same} of {len(keys)} tasks have the same C and test score")


if __name__ == "__main__":
    main(*sys.argv[1:])
