import pickle

import numpy as np
import pytest

from halting import Graphs
from halting.errors import HaltingError
from halting.graphs.collection import EXTRAS
from halting.graphs.statistics import extra_statistics

SIZES, EDGES = [2, 0, 3], [(1, 0), (2, 3), (4, 3), (3, 2), (4, 4)]
NUMBERS = {
    "vertex_attributes": np.arange(10).reshape(5, 2),
    "edge_attributes": [10, 20, 30, 40, 50],
    "weights": [1, 2, 0, 4, 5],
}


def build(**options):
    return Graphs.from_edges(SIZES, EDGES, "COCCN", "abcde", **options)


def contents(graphs):
    converted = [graph.to_networkx() for graph in graphs]
    return [
        (g.is_directed(), list(g.nodes(data=True)), list(g.edges(data=True))) for g in converted
    ]


def test_an_undirected_edge_takes_its_first_row_in_both_directions():
    graphs = build(**NUMBERS)
    assert graphs.arc_weights.tolist() == [1, 1, 2, 2, 0, 0, 5]
    assert graphs.arc_attributes[:, 0].tolist() == [10, 10, 20, 20, 30, 30, 50]
    assert graphs.edge_counts.tolist() == [1, 0, 3]


def test_directed_edges_are_kept_apart():
    graphs = build(**NUMBERS, directed=True)
    last = graphs[2].to_networkx()
    assert list(last.edges(data="weight")) == [(0, 1, 2), (1, 0, 4), (2, 1, 0), (2, 2, 5)]
    assert last.nodes[2] == {"label": "N", "attributes": [8, 9]}
    assert graphs.edge_counts.tolist() == [1, 0, 4]
    assert list(extra_statistics(graphs).values()) == [2, 1, True, True]


@pytest.mark.parametrize("directed", [False, True])
def test_numbers_survive_slicing_joining_and_pickling(directed):
    graphs = build(**NUMBERS, directed=directed)
    whole = contents(graphs)
    assert contents(graphs[[2, 0, 2]]) == [whole[2], whole[0], whole[2]]
    joined = Graphs.concatenate([graphs[:1], graphs[1:2], graphs[2:]])
    for copy in joined, pickle.loads(pickle.dumps(graphs)):
        assert contents(copy) == whole
        assert copy.digest_with(EXTRAS) == graphs.digest_with(EXTRAS)


def test_only_what_is_used_enters_a_digest():
    plain, rich = build(), build(**NUMBERS)
    released = "6af28d06c08756c1dce4b78c63fd2c8a65cad03ee4e7e2f5f86763972ae099c5"
    assert plain.digest == rich.digest == rich.digest_with([]) == released
    assert plain.digest_with(EXTRAS) == released
    other = build(**NUMBERS | {"weights": [1, 2, 3, 4, 5]})
    assert other.digest_with(["arc_attributes"]) == rich.digest_with(["arc_attributes"])
    digests = [rich.digest_with([name]) for name in EXTRAS]
    digests += [other.digest_with(["arc_weights"]), released, build(directed=True).digest]
    assert len(set(digests)) == 6


@pytest.mark.parametrize(
    ("given", "name", "message"),
    [
        ({"vertex_attributes": [0, 0, 0, np.nan, 0]}, "vertex_attributes", "2, vertex 1 .* nan"),
        ({"vertex_attributes": [0, 0, [1, 2], 0, 0]}, "vertex_attributes", "2, vertex 0 .*th 2"),
        ({"vertex_attributes": [0, None, 0, 0, 0]}, "vertex_attributes", "0, vertex 1 has no"),
        ({"edge_attributes": [0, 0, "far", 0, 0]}, "arc_attributes", "2, .* 2 to vertex 1 .*far"),
        ({"edge_attributes": [1j, 0, 0, 0, 0]}, "arc_attributes", "0, .* 1 to vertex 0 .*1j"),
        ({"weights": [1, -2, 1, 1, 1]}, "arc_weights", "2, .* 0 to vertex 1 has the weight -2"),
        ({"weights": [1, 1, 1, 1, np.inf]}, "arc_weights", "2, .* 2 to vertex 2 .* inf"),
    ],
)
def test_faulty_numbers_are_refused_at_once_or_when_used(given, name, message):
    with pytest.raises(HaltingError, match="Graph " + message):
        build(**given)
    graphs = Graphs.concatenate([build(), build(**given, defer=True)[1:]])
    assert graphs.using(EXTRAS.keys() - {name}).digest == graphs.digest
    with pytest.raises(HaltingError, match="Graph " + message):
        graphs.using([name])


def test_joining_unlike_collections():
    joined = Graphs.concatenate([build(**NUMBERS, directed=True)[:1], build()[:1]])
    assert joined.directed
    assert joined.arc_weights.tolist() == [1, 1, 1]
    with pytest.raises(HaltingError, match=r"2 vertex attributes.* 0\b"):
        joined.using(["vertex_attributes"])
    edgeless = Graphs.from_edges([1], [], edge_attributes=[])
    assert "arc_attributes" in Graphs.concatenate([build(**NUMBERS), edgeless]).extras


@pytest.mark.parametrize("sizes", [[3, -1], [2**32]])
def test_sizes_that_would_spoil_the_keys_are_refused(sizes):
    with pytest.raises(ValueError, match="Sizes must"):
        Graphs.from_edges(sizes, [])
