"""Graphlets beyond `test_definitions`: each count under its name, hubs, cliques and refusals."""

from collections import Counter
from math import comb

import literal_kernels as literal
import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from halting import Graphlet, Graphs, HaltingError, resources
from halting.kernels import graphlet

SHAPES = {
    "path": nx.path_graph(4),
    "star": nx.star_graph(3),
    "cycle": nx.cycle_graph(4),
    "triangle with a tail": nx.lollipop_graph(3, 1),
    "cycle with a chord": nx.diamond_graph(),
    "clique": nx.complete_graph(4),
}


def named(graphs, **options):
    kernel = Graphlet(**options).fit(graphs)
    return dict(zip(kernel.feature_names(), kernel.features().toarray()[0], strict=True))


def star(leaves, edge_labels=None):
    edges = np.column_stack([np.zeros(leaves, int), np.arange(1, leaves + 1)])
    return Graphs.from_edges([leaves + 1], edges, edge_labels=edge_labels)


@pytest.mark.parametrize("density", [0.2, 0.5, 0.8])
def test_each_shape_on_four_vertices_is_counted_under_its_name(density):
    graph = nx.gnp_random_graph(11, density, seed=0)
    name_of = {min(literal.graphlets(shape, 4)): name for name, shape in SHAPES.items()}
    counts = literal.graphlets(graph, 4)
    assert named([graph], size=4) == {f"{name_of[k]} on 4 vertices": n for k, n in counts.items()}


def test_names_draw_labels_and_directions():
    edges = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 2)]
    assert named(Graphs.from_edges([4], edges, "abcd", [1, 1, 1, 2, 3], directed=True)) == {
        "path 'a' <-[1]- 'c' -[2]-> <-[3]- 'd'": 1,
        "path 'b' -[1]-> 'c' -[2]-> <-[3]- 'd'": 1,
        "triangle 'a' <-[1]- 'c' <-[1]- 'b' <-[1]- 'a'": 1,
    }


def test_directed_triples_are_those_of_the_triad_census():
    graph = nx.gnp_random_graph(25, 0.35, seed=0, directed=True)
    census = [
        n for kind, n in nx.triadic_census(graph).items() if kind not in ("003", "012", "102")
    ]
    assert Counter(named([graph]).values()) == Counter(census)


def test_both_sizes_are_the_sum_on_any_number_of_threads():
    # Enough work to be cut into chunks.
    graphs = [
        *literal.random_graphs(0, 30),
        *(nx.gnp_random_graph(150, 0.8, seed) for seed in range(8)),
    ]
    expected = sum(Graphlet(size=size, n_jobs=1).fit_transform(graphs) for size in (3, 4))
    assert_array_equal(Graphlet(size="both", n_jobs=3).fit_transform(graphs), expected)


def test_a_clique_wider_than_two_words():
    assert list(named([nx.complete_graph(140)], size="both").values()) == [
        comb(140, 3),
        comb(140, 4),
    ]


def test_the_paths_through_a_hub_are_not_listed():
    assert list(named(star(200_000), size="both").values()) == [comb(200_000, k) for k in (2, 3)]


def test_too_many_different_graphlets_are_refused(monkeypatch):
    monkeypatch.setattr(resources, "available_memory", lambda: 10**9)
    with pytest.raises(HaltingError, match=r"labels .* edges=unlabelled"):
        Graphlet().fit_transform(star(10_000, range(10_000)))


def test_counts_that_could_overflow_are_refused(monkeypatch):
    monkeypatch.setattr(graphlet, "LARGEST_KEY", 10**6)
    with pytest.raises(HaltingError, match="up to 100"):
        Graphlet(size=4).fit_transform(star(100))


@pytest.mark.parametrize("size", [2, 5, 3.5, True, "all", None])
def test_other_sizes_are_refused(size):
    with pytest.raises(HaltingError, match="size must be 3, 4 or 'both'"):
        Graphlet(size=size).fit(star(3))
