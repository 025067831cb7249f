from collections import Counter

import numpy as np
import pytest
from dataset_files import describe

from halting import Graphs, HaltingError, load_dataset
from halting.graphs.generators import add_edges, chain_graphs, replace_edges


def copies(count, size, edges, labels=None):
    rows = [(u + size * index, v + size * index) for index in range(count) for u, v in edges]
    return Graphs.from_edges([size] * count, rows, None, labels and labels * count)


def test_edges_are_only_added_in_normal_numbers_with_the_same_labels():
    graphs = copies(400, 12, [(0, 1), (5, 2), (3, 3), (11, 10)], "aaab")
    denser = add_edges(graphs, 10, seed=0)
    labels = Counter()
    for (_, old), (_, new) in zip(describe(graphs), describe(denser), strict=True):
        assert old.items() <= new.items()
        assert all(u != v for u, v in new.keys() - old.keys())
        labels.update(new[edge] for edge in new.keys() - old.keys())
    counts = denser.edge_counts - 4
    assert counts.sum() == labels.total()
    assert (counts.mean(), counts.std()) == pytest.approx((10, 1), abs=0.2)
    assert labels["b"] / labels.total() == pytest.approx(0.25, abs=0.03)


def test_absent_edges_are_equally_likely():
    denser = add_edges(copies(1000, 5, [(0, 1), (1, 3), (3, 4)]), 3, seed=0)
    counts = Counter(edge for _, edges in describe(denser) for edge in edges)
    added = [count for count in counts.values() if count < 1000]
    assert added == pytest.approx([3000 / 7] * 7, rel=0.15)


def test_capped_at_the_complete_graph():
    graphs = Graphs.from_edges([0, 1, 2, 6], [], None, [])
    assert add_edges(graphs, 100, seed=0).edge_counts.tolist() == [0, 0, 1, 15]


def test_none_added_and_wrong_arguments():
    graphs = copies(50, 5, [(0, 1)])
    assert add_edges(graphs, 0, seed=0).digest == graphs.digest
    for mean, seed in [(-1, 0), (np.nan, 0), (1, -1)]:
        with pytest.raises(HaltingError, match="from 0 up"):
            add_edges(graphs, mean, seed)


def test_replaced_edges_keep_only_their_number_and_labels():
    graphs = copies(1000, 5, [(0, 1), (1, 3), (2, 2), (3, 4)], "aabc")
    places = Counter()
    for _, edges in describe(replace_edges(graphs, seed=0)):
        assert edges.pop((2, 2)) == "b" and sorted(edges.values()) == ["a", "a", "c"]
        places.update(edge for edge, label in edges.items() if label == "c")
    assert list(places.values()) == pytest.approx([100] * 10, rel=0.3)


def test_replacing_on_odd_graphs():
    graphs = Graphs.from_edges([0, 1, 3, 2, 0], [(1, 2), (2, 3), (3, 1)], "xyzxyz")
    assert replace_edges(graphs, seed=0).digest == graphs.digest  # a triangle has one form
    assert len(replace_edges(graphs[:0], seed=0)) == 0


@pytest.mark.parametrize("change", [replace_edges, lambda graphs, seed: add_edges(graphs, 2, seed)])
def test_random_edges_have_no_weight_or_direction(change):
    with pytest.raises(HaltingError, match=r"Random edges.* weights"):
        change(Graphs.from_edges([4], [(0, 1)], weights=[2]), 0).using(["arc_weights"])
    with pytest.raises(HaltingError, match="these graphs are directed"):
        change(Graphs.from_edges([4], [(0, 1)], directed=True), 0)


def test_generated_graphs_never_change():
    """Stored results are keyed by digest."""
    graphs = load_dataset("synthetic").graphs
    assert graphs.digest.startswith("01554f694fb460de")
    assert add_edges(graphs, 10, seed=0).digest.startswith("02375b7f56287075")
    assert add_edges(graphs, 10, seed=0, draw=1).digest.startswith("ba966ad568d70b0c")
    assert replace_edges(graphs, seed=0, draw=1).digest.startswith("601ce5d1d33fc140")
    assert add_edges(graphs, 10, seed=1).digest != add_edges(graphs, 10, seed=0).digest


def test_class_is_whether_the_chains_join_unlike_ends():
    graphs, classes = chain_graphs(16, seed=0)
    steps = Counter()
    for (labels, edges), name in zip(describe(graphs), classes, strict=True):
        inner = labels.count("c") // 2
        ends = "BA" if name else "AB"
        assert "".join(labels).endswith(f"A{'c' * inner}{ends[0]}B{'c' * inner}{ends[1]}")
        chain_edges = Counter("".join(sorted(labels[u] + labels[v])) for u, v in edges)
        assert [chain_edges[pair] for pair in ("Ac", "Bc", "cc")] == [2, 2, 2 * inner - 2]
        steps[name, inner + 1] += 1
    assert steps == {(name, length): 2 for name in (0, 1) for length in (2, 3, 4, 5)}
