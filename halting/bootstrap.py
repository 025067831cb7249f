"""An estimate of the best setting's score that allows for its having been chosen.

Tsamardinos, Greasidou and Borboudakis, "Bootstrapping the out-of-sample predictions for efficient
and accurate cross-validation", Machine Learning 107, 2018.
"""

from collections.abc import Callable

import numpy as np

from halting.arrays import Floats, Indices


def corrected_score(
    scores: Callable[[Indices], Floats],
    units: Indices,
    *,
    strata: Indices | None = None,
    seed: int = 0,
    draws: int = 500,
) -> float:
    """Return the mean score, on the items left out, of the setting that is best on those drawn.

    Parameters
    ----------
    scores : callable
        Gives each setting's score on the held-out predictions of some items, which may repeat.
        Greater is better, the first of equals is chosen, and NaN means that there is no score.
    units : ndarray of shape (n_items,)
        Items of one unit are drawn together.
    strata : ndarray of shape (n_items,), optional
        Each draw keeps the number of units in each stratum. A unit is in that of its first item.

    Returns
    -------
    float
        NaN if no draw leaves out enough items for a score.
    """
    _, first, unit_of = np.unique(units, return_index=True, return_inverse=True)
    layers = np.zeros(len(first)) if strata is None else strata[first]
    members = [np.flatnonzero(layers == layer) for layer in np.unique(layers)]
    rng, found = np.random.default_rng(seed), []
    for _ in range(draws):
        drawn = np.concatenate([rng.choice(own, len(own)) for own in members])
        counts = np.bincount(drawn, minlength=len(first))[unit_of]
        if counts.all():
            continue
        inside = scores(np.repeat(np.arange(len(counts)), counts))
        if not np.isnan(inside).all():
            found.append(scores(np.flatnonzero(counts == 0))[np.nanargmax(inside)])
    defined = [score for score in found if not np.isnan(score)]
    return float(np.mean(defined)) if defined else np.nan
