"""The default solver against libsvm-official on one inner fold of NCI1, one core each.

Ours is timed on the whole 38 × 8 grid: cold, and as a run does it (from the outer fold's fits,
plus a tenth of their time). LIBSVM is timed on all eight C of `geometric` at `max`. For every
other setting it is timed at one seeded C, each C being drawn about equally often, and its path is
estimated as eight times that. Where that estimate is below twice our path, it is replaced by a
measurement of all eight. Two settings are measured at a time; LIBSVM needs half a core-hour.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import thread_time
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from halting.experiments.experiment import Experiment, Task
from halting.selection.config import Config
from halting.selection.folds import TEST
from halting.svm.multiclass import OneAgainstOne

GEOMETRIC = "geometric lambda=max"


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = thread_time()
    return function(*arguments), thread_time() - started


def measure(experiment: Experiment, folds: np.ndarray, key: str, cost: float) -> tuple[str, Any]:
    """Print one setting's line, and return its name and its (cold, in a run, LIBSVM) seconds."""
    name, gram = str(experiment.setting(key)), experiment.gram(key)
    classes, costs, train = experiment.classes, experiment.costs, folds > 0
    fits, cold = timed(OneAgainstOne(gram, classes).fit, train, costs)
    ours = OneAgainstOne(gram, classes)
    start, shared = timed(ours.fit, folds != TEST, costs)
    warm = timed(ours.fit, train, costs, start)[1] + shared / 10

    libsvm = OneAgainstOne(gram, classes, solver="libsvm")
    libsvm.fit(np.arange(len(classes)) % 400 == 0, costs[:1])  # converts the matrix, untimed
    seconds, source = 0.0, f"C={cost:g}"
    if name != GEOMETRIC:
        theirs, seconds = timed(libsvm.fit, train, np.array([cost]))
        seconds *= len(costs)
    if seconds < 2 * cold:
        (theirs, seconds), source = timed(libsvm.fit, train, costs), "all"
    print(
        f"{name:44}{cold:6.2f}{warm:8.2f}{(fits.violations > 1e-3).sum():7}{seconds:8.1f}  "
        f"{source:12}{theirs.capped:6}{seconds / cold:7.1f}",
        flush=True,
    )
    return name, np.array([cold, warm, seconds])


def main() -> None:
    experiment = Experiment(Config(dataset="NCI1"))
    for grams, keys in experiment.grams_of(experiment.series).items():
        grams.prepare(map(experiment.setting, keys), progress=True)
    folds, costs = experiment.folds(Task("", 0, 0)), experiment.costs
    drawn = np.random.default_rng(0).permutation(np.resize(costs, len(experiment.series)))
    OneAgainstOne(np.eye(4), np.arange(4) % 2).fit(np.ones(4, bool), costs)  # compiles

    print(f"{(folds > 0).sum()} graphs; seconds for eight C")
    print(f"{'':44}  cold  in run missed  LIBSVM  timed at    capped  ratio")
    with ThreadPoolExecutor(2) as pool:
        rows = dict(pool.map(partial(measure, experiment, folds), experiment.series, drawn))

    for name, (cold, warm, seconds) in ((GEOMETRIC, rows[GEOMETRIC]), ("grid", sum(rows.values()))):
        print(
            f"{name}: LIBSVM {seconds:.0f} s; cold {cold:.2f} s ({seconds / cold:.0f}×); "
            f"in a run {warm:.2f} s ({seconds / warm:.0f}×)"
        )
    name, (cold, _, seconds) = min(rows.items(), key=lambda row: row[1][2] / row[1][0])
    print(f"smallest gain: {name}, {seconds / cold:.1f}×")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
