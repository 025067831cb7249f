"""A kernel value depends on its two graphs alone. Every kernel of the catalog is tested."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from halting import Graphs, KStepRandomWalk
from halting.analysis.bounds import product_degrees
from halting.graphs.generators import renumber_vertices
from halting.kernels.catalog import KERNELS, Setting, expand_grid

# Scales that are measured would depend on the other graphs.
NUMBERS = {"vertex_gamma": 0.3, "edge_gamma": 0.2, "weighted": True, "standardize": False}
# Each kernel, and the options that lead to code of their own.
VARIANTS = {name: (name, {}) for name in KERNELS} | {
    "graphlet on four": ("graphlet", {"size": 4}),
    "no backtracking": ("geometric", {"backtracking": False}),
    "mismatches": ("k-step", {"vertex_mismatch": 0.5, "edge_mismatch": 0.2}),
    "attributes and weights": ("marginalized", NUMBERS),
    "weisfeiler-lehman with edges": ("weisfeiler-lehman", {"edges": "labelled"}),
}
every_kernel = pytest.mark.parametrize("name", VARIANTS)
seeded = settings(
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
# Two sums that each meet the default tolerance of 1e-10 can differ by twice that.
RTOL = 3e-10
# Far more labels than vertices, which is what a subset of a large collection has.
ALPHABET = tuple(range(5000))


def fixed_kernel(variant, vertices="labelled"):
    """Return the kernel in the middle of its default grid, which `max` never is."""
    name, options = VARIANTS[variant]
    grid = expand_grid(name, options | {"vertices": vertices})
    params = grid[(len(grid) - 1) // 2].params
    assert "max" not in params.values()
    return Setting.create(name, params).estimator(n_jobs=1)


@st.composite
def collections(draw, directed=False):
    """Up to six graphs, with self loops and empty graphs, that use few labels of very many."""
    sizes = draw(st.lists(st.integers(0, 6), min_size=1, max_size=6))
    edges = []
    for end, size in zip(np.cumsum(sizes).tolist(), sizes, strict=True):
        if size:
            vertex = st.integers(end - size, end - 1)
            edges += draw(st.lists(st.tuples(vertex, vertex), max_size=2 * size))

    def labels(count):
        used = draw(st.lists(st.sampled_from(ALPHABET), min_size=1, max_size=3, unique=True))
        return draw(st.lists(st.sampled_from(used), min_size=count, max_size=count))

    rng = np.random.default_rng(len(edges))
    graphs = Graphs.from_edges(
        sizes,
        edges,
        labels(sum(sizes)),
        labels(len(edges)),
        vertex_attributes=rng.normal(size=(sum(sizes), 2)),
        edge_attributes=rng.normal(size=len(edges)),
        weights=rng.choice([0, 0.5, 2], len(edges)),
        directed=directed,
    )
    return recoded(graphs, graphs.vertex_alphabet, graphs.edge_alphabet, ALPHABET)


def recoded(graphs, vertex_codes, edge_codes, alphabet):
    return replace(
        graphs,
        vertex_labels=np.array(vertex_codes, int)[graphs.vertex_labels],
        arc_labels=np.array(edge_codes, int)[graphs.arc_labels],
        vertex_alphabet=alphabet,
        edge_alphabet=alphabet,
    )


def collections_for(variant):
    both = st.booleans().flatmap(collections)
    return collections() if variant == "graphlet on four" else both


def selections(graphs):
    """Positions in any order, with gaps and repeats."""
    return st.lists(st.integers(0, len(graphs) - 1), min_size=1, max_size=7)


def relabelled(graphs, seed):
    """Return the same graphs with other label codes, and their vertices in another order."""
    rng = np.random.default_rng(seed)
    order = np.lexsort((rng.random(len(graphs.owners)), graphs.owners))
    ends = np.argsort(order)[np.column_stack([graphs.sources, graphs.targets])]
    moved = Graphs.from_edges(
        graphs.sizes,
        ends,
        graphs.vertex_labels[order],
        graphs.arc_labels,
        vertex_attributes=graphs.vertex_attributes[order] if len(order) else None,
        edge_attributes=graphs.arc_attributes,
        weights=graphs.arc_weights,
        directed=graphs.directed,
    )
    alphabets = (moved.vertex_alphabet, moved.edge_alphabet)
    codes = (rng.choice(len(ALPHABET), len(used), replace=False) for used in alphabets)
    return recoded(moved, *codes, ALPHABET)


@every_kernel
@seeded
@given(data=st.data())
def test_any_selection_gives_its_block(name, data):
    graphs = data.draw(collections_for(name))
    kernel = fixed_kernel(name, data.draw(st.sampled_from(["labelled", "unlabelled", "degree"])))
    kernel.normalize = data.draw(st.booleans())
    rows, columns = data.draw(selections(graphs)), data.draw(selections(graphs))
    whole = kernel.fit_transform(graphs)
    assert_allclose(kernel.fit_transform(graphs[columns]), whole[np.ix_(columns, columns)], RTOL)
    assert_allclose(kernel.transform(graphs[rows]), whole[np.ix_(rows, columns)], RTOL)
    if kernel.has_features:
        products = kernel.features(graphs[rows]) @ kernel.features().T
        assert_allclose(products.toarray(), whole[np.ix_(rows, columns)], RTOL)
        assert len(set(kernel.feature_names())) == kernel.features().shape[1]


@every_kernel
@seeded
@given(data=st.data(), seed=st.integers(0, 1000))
def test_relabelling_changes_nothing(name, data, seed):
    kernel, graphs = fixed_kernel(name), data.draw(collections_for(name))
    expected = kernel.fit_transform(graphs)
    assert_allclose(kernel.fit_transform(relabelled(graphs, seed)), expected, RTOL)
    assert_allclose(kernel.fit_transform(renumber_vertices(graphs, seed)), expected, RTOL)


@seeded
@given(graphs=collections(), data=st.data())
def test_product_degrees_of_a_selection(graphs, data):
    chosen = np.array(data.draw(selections(graphs)))
    pairs = np.argwhere(np.ones((len(chosen), len(chosen))))
    expected = product_degrees(graphs, chosen[pairs])
    assert_array_equal(product_degrees(relabelled(graphs[chosen], 0), pairs), expected)


@pytest.fixture(scope="module")
def huge_alphabet():
    """Three codes of an alphabet this large do not fit in 64 bits."""
    return (None,) * 2**22


@every_kernel
def test_codes_that_overflow_a_packed_triple(name, huge_alphabet):
    edges = [(0, 1), (1, 2), (3, 4), (4, 5), (5, 5)]
    numbers = {"vertex_attributes": range(6), "edge_attributes": range(5)}
    graphs = Graphs.from_edges([3, 3], edges, "abcbbc", "xyyxx", **numbers)
    # Modulo 2⁶⁴, 2²⁰ times the square of the alphabet's size is 0.
    huge = recoded(graphs, [0, 2**20, 2**22 - 1], [2**22 - 1, 2**20], huge_alphabet)
    kernel = fixed_kernel(name)
    assert_allclose(kernel.fit_transform(huge), kernel.fit_transform(graphs), RTOL)


def test_ethanol_and_pentane_after_other_elements():
    chains = [(7, 8), (8, 9), (10, 11), (11, 12), (12, 13), (13, 14)]
    graphs = Graphs.from_edges([1] * 7 + [3, 5], chains, "BNFIPSK" + "CCO" + "CCCCC")
    assert KStepRandomWalk().fit_transform(graphs[7:]).tolist() == [[29, 102], [102, 861]]
