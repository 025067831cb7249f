import json
import re
from itertools import combinations_with_replacement

import literal_kernels as literal
import networkx as nx
import numpy as np
import pytest
from click.testing import CliRunner
from literal_walks import Product, rich_graphs

from halting import Graphs, HaltingError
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


@pytest.mark.parametrize(
    ("directed", "backtracking", "options"),
    [
        (True, True, {}),
        (False, False, {"edge_mismatch": 0.5}),
        (False, True, {"weighted": True, "vertex_gamma": 0.5, "vertex_mismatch": 0.25}),
    ],
)
def test_against_the_weighted_product(directed, backtracking, options):
    graphs = rich_graphs(3, directed, (4, 5, 5), density=0.4)
    product = Product([graph.to_networkx() for graph in graphs], **options)
    pairs = list(combinations_with_replacement(product.fitted, 2))
    found = diagnose(graphs, options | {"backtracking": backtracking})
    degrees = np.array(
        [(product.arcs(*p) @ product.kappa(*p))[product.kappa(*p) > 0].max() for p in pairs]
    )
    eigenvalue = max(product.eigenvalue(*pair, backtracking) for pair in pairs)
    assert (found.lambda_max, found.lambda_limit) == pytest.approx(
        (1 / degrees.max(), 1 / eigenvalue)
    )
    counts = np.array([product.walks(*pair, 1).sum(axis=1) for pair in pairs])
    for one in found.lambdas:
        geometric = np.array([product.geometric(*pair, one.value, backtracking) for pair in pairs])
        deviations = geometric / (counts @ [1, one.value]) - 1
        assert one.median_deviation == pytest.approx(np.median(deviations), rel=1e-4)
        assert one.shares[0] == pytest.approx((counts[:, 0] / geometric).mean())
        assert one.infinite_bounds == (one.value * degrees > 1 - 1e-12).sum()
        assert one.median_deviation <= (one.median_bound or np.inf)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("size", "given", "params", "phrase"),
    [
        (5, {"directed": True}, {}, "limit none"),
        (2, {}, {"backtracking": False}, "no walk .*two steps"),
        (3, {"weights": [0, 0]}, {"weighted": True}, "No .*positive weight"),
        (3, {"weights": [0.1, 0.2]}, {"weighted": True}, "1/max Δ× = 1/0.09 = 11.1111"),
        (30, {"weights": [1e9] * 29, "directed": True}, {"weighted": True}, "1 directed graph"),
        (3, {"vertex_attributes": [0, 1, 2]}, {"vertex_gamma": 1}, "baselines k-step with steps=0"),
        (1, {}, {"vertex_mismatch": 0.5}, "equals .*no steps"),
    ],
)
def test_awkward_products(tmp_path, size, given, params, phrase):
    found = diagnose(Graphs.from_edges([size], list(nx.path_graph(size).edges), **given), params)
    json.dumps(found.as_json(), allow_nan=False)
    assert re.search(phrase, " ".join(describe("mine", found).split()))
    save_diagnosis(tmp_path / "figure.png", "mine", found)


def test_attributes_that_lie_too_far_apart_are_not_blamed_on_the_labels():
    graphs = Graphs.from_edges([2] * 4, np.arange(8).reshape(4, 2), vertex_attributes=range(8))
    text = " ".join(describe("mine", diagnose(graphs, {"vertex_gamma": 1e6})).split())
    assert "no vertices that match: 6." in text and "lower vertex_gamma" in text
    assert "vertex histogram" not in text


def test_weights_whose_powers_leave_a_float_are_refused():
    with pytest.raises(HaltingError, match="Rescale the weights"):
        diagnose(Graphs.from_edges([2], [(0, 1)], weights=[1e-20]), {"weighted": True})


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
    assert re.search(r"sample.* 50 .* 12,880 pairs", invoke("synthetic", "--pairs", 50).output)
    assert ".pdf, .png" in invoke("synthetic", "-o", tmp_path / "figure.bmp", code=1).output


def test_command_takes_the_kernels_options(tmp_path):
    (path := tmp_path / "mine.csv").write_text("graph,source,target,weight\na,1,2,2\na,2,3,3\n")
    plain, weighted = invoke(path, "--json"), invoke(path, "--json", "-p", "weighted=true")
    assert re.search(r"Warning.* weights .*mine.* not used", plain.stderr)
    assert "Warning" not in weighted.stderr
    assert not json.loads(plain.stdout).keys() & {"params", "directed"}
    found = json.loads(weighted.stdout)
    assert (found["params"], found["max_product_degree"]) == ({"weighted": True}, 25)
    assert found["lambda_limit"] == pytest.approx(1 / 13)
    assert "chooses lambda itself" in invoke(path, "-p", "lambda=0.1", code=1).output
    assert "Did you mean 'weighted'" in invoke(path, "-p", "weigted=true", code=1).output
