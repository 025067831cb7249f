"""Our solver on every pair of classes. The loop is compiled, as 300 classes make 44,850 pairs."""

import numpy as np

from halting.arrays import Floats, Indices
from halting.jit import borrowing, compiled
from halting.svm.methods import Space
from halting.svm.path import fit_subsets
from halting.svm.smo import BLOCK
from halting.svm.subsets import Results, Subsets
from halting.svm.tables import Job, Tables, empty_tables


def fit_pairs(job: Job) -> Tables:
    """Fit every pair of classes on every training set, at every cost."""
    train = np.flatnonzero(job.weights[0])
    by_class, sizes = (
        train[np.argsort(job.classes[train], kind="stable")],
        np.bincount(job.classes[train]),
    )
    n = int(np.sort(sizes)[-2:].sum())
    space = Space(
        tableau=np.empty((n + 1) ** 2),
        origin=np.empty((n + 1) ** 2 if len(job.weights) > 1 else 0),
        rows=np.empty(n * (n + BLOCK), np.float32),
    )
    tables = empty_tables(job)
    room = np.empty(n * n if n < len(job.gram) else 0)
    _fit_each(job, by_class, np.cumsum([0, *sizes]), space, room, tables)
    return tables


@compiled
def _fit_each(
    job: Job, by_class: Indices, starts: Indices, space: Space, room: Floats, tables: Tables
) -> None:
    """Fill in `tables`. Class c's training samples are ``by_class[starts[c] : starts[c + 1]]``."""
    for p in range(len(job.pairs)):
        a, b = job.pairs[p, 0], job.pairs[p, 1]
        members = _merged(by_class[starts[a] : starts[a + 1]], by_class[starts[b] : starts[b + 1]])
        _write(job, p, members, fit_subsets(_two_classes(job, a, members, room), space), tables)
        if job.max_steps[0] == 0:
            break


@compiled
def _merged(first: Indices, second: Indices) -> Indices:
    """Merge two rising lists."""
    merged, a = np.empty(len(first) + len(second), np.int64), 0
    for k in range(len(merged)):
        takes_first = a < len(first) and (k - a == len(second) or first[a] < second[k - a])
        merged[k] = first[a] if takes_first else second[k - a]
        a += takes_first
    return merged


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


@borrowing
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
