"""Dividing a node-centric kernel's value among the vertices of one graph.

The kernel is a sum over pairs of vertices (u, v), and u's share is the same sum over v alone.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from halting.arrays import Floats
from halting.jit import compiled
from halting.kernels.weighted.centric import HARMLESS, distance_and_noise, exact_below
from halting.models.walk_product import Walks, product_of


class Centric(NamedTuple):
    """α, β, and s_l(u, u) of shape (steps + 1, n_vertices). See `NodeCentricWalk`."""

    alpha: float
    beta: float
    own: Floats
    exact_below: float


def centric_of(kernel: Any, walks: Walks) -> Centric:
    """Return what `divide_centric` needs to know of a kernel on these walks."""
    counts = np.empty((len(walks.coefficients), walks.offsets[-1]))
    for graph, (first, last) in enumerate(pairwise(walks.offsets)):
        counts[:, first:last] = _counts(walks, graph, graph)[:, :: last - first + 1]
    exact = exact_below(kernel.graphs_, (walks.vertices.mismatch, walks.arcs.mismatch))
    return Centric(kernel._checked("alpha"), kernel._checked("beta"), counts.cumsum(axis=0), exact)


@compiled
def divide_centric(
    walks: Walks, centric: Centric, graph: int, terms: Floats, parts: Floats
) -> None:
    """Add each partner's term to `parts`, in the proportions in which its value arises."""
    for partner in range(len(terms)):
        if terms[partner] != 0:
            shares = _shares(walks, centric, graph, partner)
            total = shares.sum()
            for k in range(len(shares)):
                parts[walks.offsets[graph] + k] += terms[partner] * (shares[k] / total)


@compiled
def _shares(walks: Walks, centric: Centric, graph: int, partner: int) -> Floats:
    first, other = walks.offsets[graph], walks.offsets[partner]
    width, vertices, own = walks.offsets[partner + 1] - other, walks.vertices, centric.own
    counts, shares = _counts(walks, graph, partner), np.zeros(walks.offsets[graph + 1] - first)
    for pair in range(counts.shape[1]):
        u, v, sums = first + pair // width, other + pair % width, 0.0
        # Labels alone decide whether κ > 0, although attributes may round it to 0.
        if vertices.mismatch > 0 or vertices.labels[u] == vertices.labels[v]:
            for length in range(len(counts)):
                sums += counts[length, pair]
                both = own[length, u] + own[length, v]
                distance, noise = distance_and_noise(both, sums, centric.exact_below)
                is_noise = centric.alpha * noise > HARMLESS
                closeness = 1.0 if is_noise else np.exp(-centric.alpha * distance)
                shares[u - first] += closeness * counts[length, pair] ** centric.beta
    return shares


@compiled
def _counts(walks: Walks, graph: int, partner: int) -> Floats:
    """Return x_l, with a row for each length and a column for each vertex of the product."""
    product = product_of(walks, graph, partner)
    counts = np.empty((len(walks.coefficients), len(product.similarity)))
    for length in range(len(counts)):
        for pair in range(counts.shape[1]):
            onward = 0.0 if length else 1.0
            for arc in range(product.offsets[pair], product.offsets[pair + 1] if length else 0):
                onward += product.weights[arc] * counts[length - 1, product.heads[arc]]
            counts[length, pair] = product.similarity[pair] * onward
    return counts
