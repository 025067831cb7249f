import json
from itertools import combinations_with_replacement

import literal_kernels as literal
import networkx as nx
import numpy as np
import pytest
from click.testing import CliRunner

from halting.analysis.advice import describe
from halting.analysis.diagnosis import diagnose, sample_pairs
from halting.analysis.figure import save_diagnosis
from halting.cli import main
from halting.graphs.convert import as_graphs


def invoke(*arguments, code=0):
    result = CliRunner().invoke(main, ["diagnose", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.mark.parametrize("seed", range(2))
def test_against_the_product_graphs(seed):
    graphs = literal.random_graphs(seed, 5, "ab", "x", largest=6)
    every = list(combinations_with_replacement(graphs, 2))
    pairs = [(g, h) for g, h in every if len(literal.product_adjacency(g, h))]
    counts = np.array([literal.walk_counts(g, h, 10) for g, h in pairs], float)
    degrees = np.array([literal.product_adjacency(g, h).sum(axis=1).max() for g, h in pairs])
    found = diagnose(as_graphs(graphs))
    assert (found.sampled_pairs, found.undefined_pairs) == (15, 15 - len(pairs))
    assert found.lambda_max == 1 / degrees.max()
    assert 1 / found.lambda_limit == pytest.approx(max(literal.eigenvalue(*pair) for pair in every))
    for one in found.lambdas:
        geometric = np.array([literal.geometric(g, h, one.value) for g, h in pairs])
        terms = counts * one.value ** np.arange(11)
        shares = (terms / geometric[:, None]).mean(axis=0)
        assert one.shares == pytest.approx([*shares, 1 - shares.sum()], abs=1e-9)
        deviation = np.median(geometric / terms[:, :2].sum(axis=1) - 1)
        assert one.median_deviation == pytest.approx(deviation, rel=1e-4)
        assert one.halts == (deviation < 0.01)
        bounds = [
            r**2 / ((1 - r) * (1 + one.value * w[1] / w[0])) if r < 1 - 1e-12 else np.inf
            for r, w in zip(one.value * degrees, counts, strict=True)
        ]
        assert (one.median_bound or np.inf) == pytest.approx(np.median(bounds))
        assert one.infinite_bounds == np.isinf(bounds).sum()


def test_the_sample_is_seeded_distinct_and_spread_over_all_pairs():
    pairs = sample_pairs(10**6, 3000, seed=1)
    assert len(np.unique(pairs, axis=0)) == 3000 and (pairs[:, 0] >= pairs[:, 1]).all()
    assert pairs.mean(axis=0) / 10**6 == pytest.approx([2 / 3, 1 / 3], abs=0.02)
    assert (pairs == sample_pairs(10**6, 3000, seed=1)).all()
    assert (pairs != sample_pairs(10**6, 3000, seed=2)).any()


def named(count):
    graphs = [nx.path_graph(3) for _ in range(count)]
    for index, graph in enumerate(graphs):
        nx.set_node_attributes(graph, index, "label")
    return graphs


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("graphs", "sample", "phrase"),
    [
        ([nx.cycle_graph(5), nx.cycle_graph(4)], 9, "It diverges at max"),
        ([nx.complete_graph(400)], 9, "It diverges at max"),
        ([nx.empty_graph(3), nx.empty_graph(0)], 9, "No graph has an edge"),
        ([nx.star_graph(200), *[nx.path_graph(4)] * 9], 99, "halts here even at max"),
        (named(100), 1, "share no labelled edge"),
        (named(9), 99, "share no labelled edge"),
    ],
)
def test_awkward_graphs(tmp_path, graphs, sample, phrase):
    found = diagnose(as_graphs(graphs), sample=sample)
    json.dumps(found.as_json(), allow_nan=False)
    assert phrase in " ".join(describe("mine", found).split())
    save_diagnosis(tmp_path / "figure.png", r"$\bad{$", found)


def test_command_needs_no_classes(tmp_path):
    (tmp_path / "mine.csv").write_text("graph,source,target\na,1,2\na,2,3\nb,1,2\n")
    result = invoke(tmp_path / "mine.csv", "--json", "-o", tmp_path / "new" / "figure.PDF")
    found = json.loads(result.stdout)
    assert (found["format"], found["lambda_max"], found["pairs"]) == (1, 0.25, 3)
    assert found["lambda_limit"] == pytest.approx(0.5)
    assert (tmp_path / "new" / "figure.PDF").read_bytes().startswith(b"%PDF")


def test_command_says_that_it_sampled_and_refuses_other_pictures(tmp_path):
    assert "random sample of 50 of the 12,880 pairs" in invoke("synthetic", "--pairs", 50).output
    assert ".pdf, .png" in invoke("synthetic", "-o", tmp_path / "figure.bmp", code=1).output
