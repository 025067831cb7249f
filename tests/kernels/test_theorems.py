"""Lemma 1, Theorem 1 and Corollaries 1–3 of the paper, with Δ× from a literal product graph."""

from functools import cache

import literal_kernels as literal
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import halting

SLACK = 1 + 1e-9
pytestmark = pytest.mark.parametrize("seed", range(4))
shares = pytest.mark.parametrize("share", [1e-3, 0.3, 0.99])


@cache
def sample(seed):
    """Return graphs, and for each pair |V×|, the number of product arcs, and Δ×."""
    graphs = literal.random_graphs(seed, 8, "ab", "xy"[: 1 + seed % 2])
    degrees = [[literal.product_adjacency(g, h).sum(axis=1) for h in graphs] for g in graphs]
    facts = [[(len(d), d.sum(), d.max(initial=0)) for d in row] for row in degrees]
    return graphs, *np.moveaxis(np.array(facts), 2, 0)


def test_lemma_1(seed):
    graphs, vertices, arcs, _ = sample(seed)
    assert_array_equal(halting.VertexHistogram().fit_transform(graphs), vertices)
    assert_array_equal(halting.KStepRandomWalk(steps=0).fit_transform(graphs), vertices)
    assert_array_equal(halting.VertexEdgeHistogram().fit_transform(graphs), arcs)
    assert_array_equal(halting.KStepRandomWalk(steps=1).fit_transform(graphs), vertices + arcs)
    assert_array_equal(
        halting.VertexEdgeHistogram(vertices="unlabelled").fit_transform(graphs),
        halting.EdgeHistogram().fit_transform(graphs),
    )


@shares
@pytest.mark.parametrize("steps", [1, 2, 5], ids=["theorem 1", "corollary 2", "corollary 2, k=5"])
def test_long_walks_add_at_most_epsilon(seed, share, steps):
    graphs, vertices, _, degree = sample(seed)
    decay = share / degree.max()
    geometric = halting.GeometricRandomWalk(decay=decay).fit_transform(graphs)
    short = halting.KStepRandomWalk(weights=decay ** np.arange(steps + 1)).fit_transform(graphs)
    epsilon = vertices * (decay * degree) ** (steps + 1) / (1 - decay * degree)
    assert (short <= geometric * SLACK).all()
    assert (geometric <= (short + epsilon) * SLACK).all()


@shares
def test_corollaries_1_and_3(seed, share):
    graphs, vertices, arcs, degree = sample(seed)
    decay, some = share / degree.max(), vertices > 0
    geometric = halting.GeometricRandomWalk(decay=decay).fit_transform(graphs)[some]
    histogram = halting.Histogram(decay=decay).fit_transform(graphs)[some]
    vertices, arcs, ratio = vertices[some], arcs[some], decay * degree[some]
    relative = ratio**2 / ((1 - ratio) * (1 + decay * arcs / vertices))
    assert (histogram <= geometric * SLACK).all()
    assert (geometric / histogram <= (1 + relative) * SLACK).all()
    assert (geometric <= (histogram + vertices * ratio**2 / (1 - ratio)) * SLACK).all()
