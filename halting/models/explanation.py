"""Each vertex's contribution to a prediction.

A score is b + Σ a_i·k(G, G_i) over the support graphs. These kernels are sums over the vertices of
G, so the score is b plus one term for each vertex: that of the patterns or walks that start there.
Normalising divides all of a graph's terms by the same √k(G, G).
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from halting.arrays import Floats, Indices
from halting.errors import HaltingError
from halting.graphs import Graphs
from halting.kernels.base import normalize_matrix
from halting.kernels.matrices import squared_norms
from halting.kernels.weisfeiler_lehman import WeisfeilerLehman, WeisfeilerLehmanOptimalAssignment
from halting.models.prediction import Cases, Predictor

# The kernels whose features each belong to one vertex, or to an arc that leaves it.
_COUNTING = (
    "vertex-histogram",
    "edge-histogram",
    "vertex-edge-histogram",
    "histogram",
    "weisfeiler-lehman",
    "weisfeiler-lehman-optimal-assignment",
)
_WALKING = ("geometric", "exponential", "k-step", "marginalized", "node-centric")


class Explanation(NamedTuple):
    """One graph's score, or a regressor's value, as ``constant + contributions.sum()``.

    Attributes
    ----------
    contributions : ndarray of shape (n_vertices,)
    constant : float
    predicted : class or float
    favoured : class or None
        The class that a positive contribution speaks for: `Model.positive`, or else `predicted`.
    descriptors : dict
        The part of `constant` that each descriptor gives, by differing from its mean in training.
    """

    contributions: Floats
    constant: float
    predicted: Any
    favoured: Any
    descriptors: dict[str, float]


def require_explainable(predictor: Predictor) -> None:
    """Refuse a model whose score is no sum over vertices."""
    kernel = predictor.model.setting.kernel
    if kernel not in _COUNTING + _WALKING:
        raise HaltingError(
            f"The model's kernel, {kernel}, cannot be divided among vertices. These can: "
            f"{', '.join(_COUNTING + _WALKING)}."
        )


def describe_sums(predictor: Predictor) -> str:
    """Say what a graph's contributions add up to."""
    model, constant = predictor.model, _constants(predictor)[0]
    if model.is_regressor:
        return f"A graph's value is the sum of its contributions and the constant {constant:.10g}."
    if len(model.classes) > 2:
        return (
            "A graph's score is the sum of its contributions and a constant of the predicted "
            "class. Positive contributions speak for that class."
        )
    return (
        f"A graph's score is the sum of its contributions and the constant {constant:.10g}. "
        f"Positive contributions speak for {str(model.positive)!r}."
    )


def explain(predictor: Predictor, cases: Cases) -> Iterator[Explanation]:
    """Yield each graph's explanation."""
    require_explainable(predictor)
    model, constants = predictor.model, _constants(predictor)
    graphs, predicted = predictor.as_trained(cases.graphs), predictor.answers(cases).predicted
    # The score to explain: there is only one, unless there are more than two classes.
    which = predicted if len(model.classes) > 2 else np.zeros(len(graphs), np.int64)
    weights = predictor.sign * csr_array(predictor.mixing.T @ model.coefficients).toarray()
    names, added = model.classes.tolist(), np.empty((len(graphs), 0))
    if model.terms:
        slopes = predictor.sign * predictor.mixing.T @ model.terms.slopes
        added = model.terms.scaled(cases.descriptors) * slopes[which]
    for batch in predictor.batches(len(graphs), len(model.support) * (model.method != "features")):
        own = graphs[batch]
        counts = model.setting.kernel in _COUNTING and predictor.kernel.has_features
        if counts or model.method == "features":
            parts = _feature_contributions(predictor, own, weights, which[batch])
        else:
            parts = _walk_contributions(predictor.kernel, own, weights[which[batch]])
        divided = np.split(parts, own.vertex_offsets[1:-1])
        for contributions, answer, score, terms in zip(
            divided, predicted[batch], which[batch], added[batch], strict=True
        ):
            said = names[answer] if names else float(answer)
            favoured = None if not names else model.positive if len(names) == 2 else said
            by_name = dict(zip(model.descriptors, terms.tolist(), strict=True))
            constant = float(constants[score] + terms.sum())
            yield Explanation(contributions, constant, said, favoured, by_name)


def _constants(predictor: Predictor) -> Floats:
    return predictor.sign * predictor.model.biases @ predictor.mixing


def _walk_contributions(kernel: Any, graphs: Graphs, weights: Floats) -> Floats:
    """Return each vertex's share of Σ_i weights[g, i]·k(G_g, G_i), over the fitted graphs G_i."""
    joined, split = kernel._after_fitted(graphs), len(kernel.graphs_)
    values, norms = kernel._block(joined, split)
    if kernel.normalize:
        normalize_matrix(values, norms[split:], norms[:split])
    return kernel._divide(joined, weights * values)


def _feature_contributions(
    predictor: Predictor, graphs: Graphs, weights: Floats, which: Indices
) -> Floats:
    """Return the terms of all vertices, where graph g's score has the weights of row which[g]."""
    kernel, split = predictor.kernel, len(predictor.model.support)
    joined = kernel._after_fitted(graphs)
    features = kernel._features(joined)
    norms = np.sqrt(squared_norms(features)) if kernel.normalize else np.ones(len(joined))
    norms[norms == 0] = np.inf
    if predictor.model.method == "features":
        by_feature = np.zeros((len(weights), features.shape[1]))
        by_feature[:, np.unique(features[:split].indices)] = weights
    else:
        by_feature = (weights / norms[:split]) @ features[:split]
    shares = _vertex_features(kernel, joined, split, features[split:]).tocoo()
    owners = graphs.owners[shares.row]
    terms = shares.data * by_feature[which[owners], shares.col] / norms[split:][owners]
    return np.bincount(shares.row, terms, len(graphs.vertex_labels)).astype(float)


def _vertex_features(kernel: Any, joined: Graphs, split: int, features: csr_array) -> csr_array:
    """Divide the `features` of the graphs from `split` on among their vertices, one row each."""
    from halting.kernels.random_walk import KStepRandomWalk  # which most predictions never load
    from halting.kernels.sequences import sequence_counts

    first = joined.vertex_offsets[split]
    if isinstance(kernel, KStepRandomWalk):
        return sequence_counts(joined, kernel._weights(), by_vertex=True).matrix[first:]
    # Counting by graph counts by vertex, once each vertex is called a graph of its own.
    apart = replace(joined, vertex_offsets=np.arange(len(joined.vertex_labels) + 1))
    if not isinstance(kernel, WeisfeilerLehmanOptimalAssignment):
        return kernel._features(apart)[first:]
    # The n vertices of one colour earn its features "at least 1" to "at least n" in equal shares.
    # In a graph's row those are n neighbouring entries, and the colours come in order.
    colours = WeisfeilerLehman._count(kernel, apart).matrix[first:].tocoo()
    keys = joined.owners[first:][colours.row] * colours.shape[1] + colours.col
    _, kinds, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    holders = csr_array((1 / sizes[kinds], (colours.row, kinds)), (colours.shape[0], len(sizes)))
    ordered = features.sorted_indices()
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    earned = csr_array((ordered.data, ordered.indices, offsets), (len(sizes), features.shape[1]))
    return holders @ earned
