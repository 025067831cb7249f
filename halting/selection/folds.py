"""Drawing folds from a seed, alike on every machine and for every kernel."""

import warnings

import numpy as np
from scipy.sparse import csr_array
from sklearn.model_selection import StratifiedKFold

from halting.arrays import Indices, Mask

# An array of folds holds, for each graph, the number of the inner fold that holds it out, or:
TEST = -1
KEPT = -2  # in every training part
UNUSED = -3  # in no part


def training_part(folds: Indices) -> Mask:
    """Return the graphs that the final fit sees."""
    return (folds != TEST) & (folds != UNUSED)


def fold_seeds(seed: int, repetition: int, fold: int) -> tuple[int, int]:
    """Return the ``random_state`` of a task's outer split and of its inner one."""
    outer = np.random.SeedSequence(seed, spawn_key=(repetition,))
    inner = np.random.SeedSequence(seed, spawn_key=(repetition, fold))
    return int(outer.generate_state(1)[0]), int(inner.generate_state(1)[0])


def assign_folds(classes: Indices, n_folds: int, random_state: int) -> Indices:
    """Return the number of the fold that holds each sample out."""
    splitter = StratifiedKFold(n_folds, shuffle=True, random_state=random_state)
    folds = np.empty(len(classes), np.int64)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # `Folds` says it once
        for fold, (_, held_out) in enumerate(splitter.split(classes, classes)):
            folds[held_out] = fold
    return folds


def deal_groups(groups: Indices, classes: Indices, n_folds: int, random_state: int) -> Indices:
    """Return each sample's fold, with whole groups in each and the classes spread evenly.

    Groups go out by falling size, and the seed orders those of one size. Each joins the fold that
    has least of its classes, and then the smallest. scikit-learn's splitters break such ties
    differently in each version and on each processor. Whole numbers and `RandomState` do not.

    >>> deal_groups(np.array([0, 0, 0, 1, 1, 2]), np.zeros(6, int), 2, random_state=0)
    array([0, 0, 0, 1, 1, 1])
    """
    counts = csr_array((np.ones_like(groups), (groups, classes)))
    counts.sum_duplicates()
    sizes, rarity = np.bincount(groups), 2**30 // np.maximum(np.bincount(classes), 1)
    shuffled = np.random.RandomState(random_state).permutation(len(sizes))
    held = np.zeros((counts.shape[1], n_folds), np.int64)
    filled, fold_of = np.zeros(n_folds, np.int64), np.empty(len(sizes), np.int64)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        row = slice(counts.indptr[group], counts.indptr[group + 1])
        own, amounts = counts.indices[row], counts.data[row]
        fold = fold_of[group] = np.lexsort((filled, (amounts * rarity[own]) @ held[own]))[0]
        held[own, fold] += amounts
        filled[fold] += sizes[group]
    return fold_of[groups]
