"""The default solver against libsvm-official on one inner fold of NCI1, one core each.

Ours is timed on the whole 38 × 8 grid, from nothing. LIBSVM is timed on all eight C of `geometric`
at `max`. For every other setting it is timed at one seeded C, each C being drawn about equally
often, and its time is extrapolated as eight times that. Where that estimate is below twice ours, it
is replaced by a measurement of all eight. LIBSVM needs a quarter of a core-hour or more.
"""

from time import process_time

import numpy as np
from threadpoolctl import threadpool_limits

from halting.arrays import Floats, Mask
from halting.experiments.experiment import Experiment, Task
from halting.selection.config import Config
from halting.svm.libsvm import NodeTable
from halting.svm.multiclass import Fits, OneAgainstOne
from halting.svm.options import TOLERANCE

GEOMETRIC = "geometric lambda=max"


def timed(problem: OneAgainstOne, train: Mask, costs: Floats) -> tuple[Fits, float]:
    started = process_time()
    return problem.fit(train, costs), process_time() - started


def measure(experiment: Experiment, name: str, gram: Floats, cost: float) -> tuple[float, float]:
    """Print one setting's line, and return our seconds and LIBSVM's."""
    train, costs = experiment.folds(Task("", 0, 0)) > 0, experiment.costs
    fits, ours = timed(OneAgainstOne(gram, experiment.truth), train, costs)
    libsvm = OneAgainstOne(gram, experiment.truth, solver="libsvm")
    started = process_time()
    NodeTable(gram[np.ix_(train, train)])
    converting = process_time() - started  # needed once, not for each C

    seconds, source = 0.0, f"C={cost:g}"
    if name != GEOMETRIC:
        theirs, seconds = timed(libsvm, train, np.array([cost]))
        seconds = len(costs) * (seconds - converting)
    if seconds < 2 * ours:
        (theirs, seconds), source = timed(libsvm, train, costs), "all"
        seconds -= converting
    print(
        f"{name:44}{ours:6.2f}{(fits.violations > TOLERANCE).sum():7}{seconds:8.1f}  "
        f"{source:12}{theirs.capped:6}{seconds / ours:7.1f}",
        flush=True,
    )
    return ours, seconds


def main() -> None:
    experiment, rows = Experiment(Config(dataset="NCI1")), {}
    [(draw, keys)] = experiment.by_draw(experiment.tasks()).items()
    matrices = experiment.prepare(draw, keys)
    drawn = np.random.default_rng(0).permutation(np.resize(experiment.costs, len(keys)))

    print(f"{'seconds for eight C':44}  ours missed  LIBSVM  timed at    capped  ratio")
    for key, cost in zip(keys, drawn, strict=True):
        name = str(experiment.setting(key))
        rows[name] = measure(experiment, name, experiment.matrix(matrices, key), cost)
    ours, seconds = np.sum(list(rows.values()), axis=0)
    print(f"all: LIBSVM {seconds:.0f} s, extrapolated; ours {ours:.1f} s; {seconds / ours:.0f}×")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
