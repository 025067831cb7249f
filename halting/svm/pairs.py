"""Our solver on every pair of classes. The loop is compiled, as 300 classes make 44,850 pairs."""

import numpy as np

from halting.arrays import Floats, Indices
from halting.jit import compiled
from halting.svm.methods import Space
from halting.svm.path import fit_subsets
from halting.svm.smo import BLOCK
from halting.svm.subsets import Results, Subsets
from halting.svm.tables import Job, Tables, empty_tables


def fit_pairs(job: Job) -> Tables:
    """Fit every pair of classes on every training set, at every cost."""
    n = int(np.sort(np.bincount(job.classes[job.weights[0] > 0]))[-2:].sum())
    space = Space(
        tableau=np.empty((n + 1) ** 2),
        origin=np.empty((n + 1) ** 2 if len(job.weights) > 1 else 0),
        rows=np.empty(n * (n + BLOCK), np.float32),
    )
    tables = empty_tables(job)
    _fit_each(job, space, np.empty(n * n if n < len(job.gram) else 0), tables)
    return tables


@compiled
def _fit_each(job: Job, space: Space, room: Floats, tables: Tables) -> None:
    classes, whole, found = job.classes, job.weights[0], np.empty(len(job.classes), np.int64)
    for p in range(len(job.pairs)):
        first, second, count = job.pairs[p, 0], job.pairs[p, 1], 0
        for i in range(len(classes)):
            if (classes[i] == first or classes[i] == second) and whole[i] > 0:
                found[count], count = i, count + 1
        results = fit_subsets(_two_classes(job, first, found[:count], room), space)
        _write(job, p, found[:count], results, tables)
        if job.max_steps[0] == 0:
            break


@compiled
def _two_classes(job: Job, first: int, members: Indices, room: Floats) -> Subsets:
    """Return the problem of some samples. Unless that is all of them, `room` takes their block."""
    n, gram = len(members), job.gram
    diagonal, y, weights = np.empty(n), np.empty(n), np.empty((len(job.weights), n))
    for a, i in enumerate(members):
        diagonal[a], y[a] = gram[i, i], 1.0 if job.classes[i] == first else -1.0
        for s in range(len(weights)):
            weights[s, a] = job.weights[s, i]
    if n < len(gram):
        gram = room[: n * n].reshape(n, n)
        for a, i in enumerate(members):
            source, target = job.gram[i], gram[a]
            for b in range(n):
                target[b] = source[np.uint64(members[b])]
    return Subsets(gram, diagonal, y, weights, job.costs, job.tolerance, job.max_steps)


@compiled
def _write(job: Job, p: int, members: Indices, results: Results, tables: Tables) -> None:
    for s in range(len(job.weights)):
        for a, i in enumerate(members):
            rival = job.pairs[p, 0] + job.pairs[p, 1] - job.classes[i]
            tables.paired[s, rival, i] = results.paired[s, a]
            for c in range(len(job.costs)):
                tables.coefficients[s, c, rival, i] = results.betas[s, c, a]
        for c in range(len(job.costs)):
            tables.biases[s, p, c] = results.biases[s, c]
            tables.violations[s, p, c] = results.violations[s, c]
            tables.steps[s, p, c] = results.steps[s, c]
