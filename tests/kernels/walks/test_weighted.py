"""The weighted product, against its literal definitions."""

from dataclasses import replace

import numpy as np
import pytest
from literal_walks import Product, rich_graphs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from halting import (
    ExponentialRandomWalk,
    GeometricRandomWalk,
    Graphs,
    HaltingError,
    HaltingWarning,
    Histogram,
    KStepRandomWalk,
    MarginalizedWalk,
    NodeCentricWalk,
)
from halting.kernels import max_product_eigenvalue, walk_counts
from halting.kernels.cache import GramCache
from halting.kernels.catalog import Setting, expand_grid
from halting.kernels.sharing import compute_here
from halting.kernels.walks.network import Comparison
from halting.kernels.walks.weighted import WeightedWalks

EVERYTHING = {
    "vertex_gamma": 0.3,
    "edge_gamma": 0.2,
    "vertex_mismatch": 0.5,
    "edge_mismatch": 0.25,
    "weighted": True,
}
OPTIONS = [
    {},
    {"weighted": True},
    {"vertex_mismatch": 1, "edge_mismatch": 0.25},
    {"vertex_gamma": 0.05, "edge_gamma": 0.1, "standardize": False},
    EVERYTHING,
]
KERNELS = [
    KStepRandomWalk(steps=4, **EVERYTHING),
    KStepRandomWalk(steps=4, backtracking=False, **EVERYTHING),
    GeometricRandomWalk(decay=0.05, **EVERYTHING),
    ExponentialRandomWalk(**EVERYTHING),
    Histogram(decay=0.3, **EVERYTHING),
    MarginalizedWalk(**EVERYTHING),
    NodeCentricWalk(beta=0.5, **EVERYTHING),
]
pytestmark = pytest.mark.filterwarnings("ignore::halting.UnusedDataWarning")
both_directions = pytest.mark.parametrize("directed", [False, True])
both_kinds_of_walk = pytest.mark.parametrize("backtracking", [True, False])


@pytest.fixture(params=[(seed, directed) for seed in range(5) for directed in (False, True)])
def case(request):
    """Graphs, options, and a function that gives the literal matrix of a kernel."""
    seed, directed = request.param
    graphs, options = rich_graphs(seed, directed, (0, 1, 3, 4, 5, 9)), OPTIONS[seed]
    listed = [graph.to_networkx() for graph in graphs]
    literal = Product(listed, **options)

    def matrix(name, *arguments):
        values = np.zeros((len(listed), len(listed)))
        for i, j in zip(*np.tril_indices(len(listed)), strict=True):
            values[i, j] = values[j, i] = getattr(literal, name)(listed[i], listed[j], *arguments)
        return values

    matrix.max_degree = max(map(literal.max_degree, listed))
    return graphs, options, matrix


def path(size, **options):
    return Graphs.from_edges([size], [(v, v + 1) for v in range(size - 1)], **options)


def cycle(size, **options):
    return Graphs.from_edges([size], [(v, (v + 1) % size) for v in range(size)], **options)


@both_kinds_of_walk
def test_k_step(case, backtracking):
    graphs, options, literal = case
    weights = [0.5, 1, 0, 2, 1, 0.25]
    kernel = KStepRandomWalk(weights=weights, backtracking=backtracking, **options)
    assert_allclose(kernel.fit_transform(graphs), literal("k_step", weights, backtracking), 1e-12)


@both_kinds_of_walk
@pytest.mark.parametrize("tolerance", [1e-3, 1e-10])
def test_exponential(case, backtracking, tolerance):
    graphs, options, literal = case
    kernel = ExponentialRandomWalk(
        beta=0.7, tolerance=tolerance, backtracking=backtracking, **options
    )
    expected = literal("exponential", 0.7, backtracking)
    assert_allclose(kernel.fit_transform(graphs), expected, tolerance)


@both_kinds_of_walk
def test_geometric_up_to_its_limit(case, backtracking):
    graphs, options, literal = case
    kernel = GeometricRandomWalk(backtracking=backtracking, **options)
    limit = 1 / max(literal("eigenvalue", backtracking).max(), 1e-3)
    for share, tolerance in [(0.1, 1e-10), (0.6, 1e-3), (0.99, 1e-10)]:
        values = kernel.set_params(decay=share * limit, tolerance=tolerance).fit_transform(graphs)
        assert_allclose(values, literal("geometric", share * limit, backtracking), tolerance)
    if limit < 1e3:
        with pytest.raises(HaltingError, match="diverges") as refusal:
            kernel.set_params(decay=1.0001 * limit).fit(graphs)
        assert float(str(refusal.value).split()[-1][:-1]) == pytest.approx(limit, 2e-5)


@pytest.mark.parametrize("unit", [1e-120, 1, 1e120])
@pytest.mark.parametrize("seed", range(3))
def test_the_largest_eigenvalue_of_a_symmetric_product(seed, unit):
    graphs = rich_graphs(seed).using(["arc_weights"])
    listed = [graph.to_networkx() for graph in graphs]
    literal = Product(listed, vertex_mismatch=0.3, weighted=True)
    expected = [literal.eigenvalue(graph, graph) * unit**2 for graph in listed]
    scaled = replace(graphs, arc_weights=graphs.arc_weights * unit)
    walks = WeightedWalks(scaled, Comparison(0.3), Comparison())
    assert_allclose(walks.max_eigenvalue, max(expected), 1e-11)
    assert_allclose([walks.eigenvalue(graph) for graph in range(len(graphs))], expected, 1e-11)


def test_histogram_and_max(case):
    graphs, options, literal = case
    kernel = Histogram(**options)
    expected = literal("k_step", [1, 1 / literal.max_degree])
    assert_allclose(kernel.fit_transform(graphs), expected, 1e-12)
    setting = Setting.create("geometric", {"backtracking": False} | options)
    assert setting.decay(graphs) == kernel.decay_ == pytest.approx(1 / literal.max_degree, 1e-12)


@pytest.mark.parametrize(("stop", "tolerance"), [(0.02, 1e-10), (0.3, 1e-3), (1, 1e-10)])
def test_marginalized(case, stop, tolerance):
    graphs, options, literal = case
    kernel = MarginalizedWalk(stop=stop, tolerance=tolerance, **options)
    assert_allclose(kernel.fit_transform(graphs), literal("marginalized", stop), tolerance)


@pytest.mark.parametrize(("alpha", "beta"), [(0.1, 0), (0.01, 0.5), (2, 0.3)])
def test_node_centric(case, alpha, beta):
    graphs, options, literal = case
    kernel = NodeCentricWalk(steps=2, alpha=alpha, beta=beta, **options)
    assert_allclose(kernel.fit_transform(graphs), literal("node_centric", 2, alpha, beta), 1e-11)


@both_directions
def test_node_centric_reduces_to_k_step(directed):
    graphs = rich_graphs(7, directed, (30, 2, 41))
    for options in {}, EVERYTHING:
        centric = NodeCentricWalk(steps=4, alpha=0, beta=1, **options).fit_transform(graphs)
        assert_allclose(centric, KStepRandomWalk(steps=4, **options).fit_transform(graphs), 1e-13)


def test_the_weighted_product_reduces_to_the_papers():
    graphs = rich_graphs(8, sizes=(30, 2, 41, 17))
    ones = replace(graphs, arc_weights=np.ones(len(graphs.targets)))
    plain = KStepRandomWalk(steps=6).fit_transform(graphs)
    assert_array_equal(KStepRandomWalk(steps=6, weighted=True).fit_transform(ones), plain)
    assert_array_equal(
        KStepRandomWalk(steps=6).fit_transform(replace(graphs, directed=True)), plain
    )
    assert_allclose(
        GeometricRandomWalk(weighted=True).fit_transform(ones),
        GeometricRandomWalk().fit_transform(graphs),
        2e-10,
    )


@both_directions
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: type(kernel).__name__)
def test_bits_depend_on_the_pair_alone(kernel, directed):
    graphs = rich_graphs(9, directed, (6, 6, 0, 6, 11, 6, 1, 11))
    kernel = clone(kernel)
    whole, settled = kernel.fit_transform(graphs), kernel.settled()
    assert_array_equal(whole, whole.T)
    rows, columns = [7, 0, 2, 3, 0], [5, 4, 1, 6]
    # A new collection, whose labels have other codes.
    empty = Graphs.from_edges([2], [(0, 1)], "ba", "y")[:0]
    kernel.set_params(n_jobs=2).fit(Graphs.concatenate([empty, graphs[columns]]), settled=settled)
    assert_array_equal(kernel.transform(graphs[rows]), whole[np.ix_(rows, columns)])


@both_directions
@pytest.mark.parametrize("name", ["geometric", "marginalized", "node-centric"])
def test_rows_may_be_cut_into_any_blocks(name, directed, tmp_path):
    def in_blocks(shared, kernels, _progress):
        blocks = [shared.rows(kernels, slice(*ends)) for ends in [(0, 3), (3, 4), (4, 8)]]
        return map(shared.assemble, np.hstack(blocks))

    graphs, setting = (
        rich_graphs(9, directed, (6, 6, 0, 6, 11, 6, 1, 11)),
        Setting.create(name, EVERYTHING),
    )
    matrix = GramCache(graphs, tmp_path).fresh(setting, compute=in_blocks)
    assert_array_equal(matrix, setting.estimator().fit_transform(graphs))


@pytest.mark.parametrize(
    ("name", "grid"),
    [
        ("k-step", {"steps": [0, 1, 4], "backtracking": [True, False]}),
        ("geometric", {"lambda": [1e-4, "max", 0.08], "vertex_gamma": "auto"}),
        ("marginalized", {"weighted": [True, False]}),
        ("node-centric", {"steps": [0, 3], "beta": [0, 0.5, 0.7]}),
    ],
)
def test_one_pass_serves_a_grid_with_the_same_bits(name, grid, tmp_path):
    graphs = rich_graphs(10, sizes=(7, 12, 20))
    settings = expand_grid(name, grid | {"edge_mismatch": 0.1})
    cache, passes = GramCache(graphs, tmp_path, 1), []
    cache.prepare(settings, compute=lambda *job: passes.append(job) or compute_here(*job))
    assert len(passes) <= 3 < len(settings)
    for setting in settings:
        assert_array_equal(cache.get(setting), setting.estimator().fit_transform(graphs))


def test_the_cache_tells_attributes_apart_only_where_they_count(tmp_path):
    graphs = rich_graphs(11)
    moved = replace(graphs, vertex_attributes=graphs.vertex_attributes[::-1])
    first, second = GramCache(graphs, tmp_path), GramCache(moved, tmp_path)
    for params, same in [({}, True), ({"weighted": True}, True), ({"vertex_gamma": 1}, False)]:
        setting = Setting.create("k-step", params)
        assert (first.path(setting) == second.path(setting)) == same


def test_transform_scales_new_graphs_as_the_fitted_ones():
    fitted, new = rich_graphs(12), rich_graphs(13, sizes=(4, 6))
    listed = [graph.to_networkx() for graph in fitted]
    literal = Product(listed, vertex_gamma=1 / 3, edge_gamma=2)
    expected = [[literal.k_step(g.to_networkx(), h, [1] * 3) for h in listed] for g in new]
    kernel = KStepRandomWalk(steps=2, vertex_gamma="auto", edge_gamma="4*auto").fit(fitted)
    assert_allclose(kernel.transform(new), expected, 1e-12)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_standardising_removes_any_unit(unit):
    graphs = rich_graphs(14)
    scaled = replace(graphs, vertex_attributes=graphs.vertex_attributes * unit)
    kernel = KStepRandomWalk(vertex_gamma=1)
    assert_allclose(kernel.fit_transform(scaled), kernel.fit_transform(graphs), 1e-8)


@both_directions
@pytest.mark.parametrize("unit", [1e-120, 1e120])
def test_max_and_probabilities_remove_the_unit_of_weights(unit, directed):
    graphs = rich_graphs(15, directed)
    scaled = replace(graphs, arc_weights=graphs.arc_weights * unit)
    for kernel in GeometricRandomWalk(weighted=True), MarginalizedWalk(weighted=True):
        assert_allclose(kernel.fit_transform(scaled), kernel.fit_transform(graphs), 2e-10)


def test_matches_that_round_to_nothing():
    """Conjugate gradients do not see such pairs, and node-centric walks still count them."""
    graphs = rich_graphs(16, sizes=(6, 7), density=0.5)
    listed = [graph.to_networkx() for graph in graphs]
    for gamma in 30, 3000:
        literal = Product(listed, vertex_gamma=gamma)
        for kernel, expected in [
            (MarginalizedWalk(stop=0.01), literal.marginalized(*listed, 0.01)),
            (NodeCentricWalk(), literal.node_centric(*listed, 3, 0.1, 0)),
        ]:
            value = kernel.set_params(vertex_gamma=gamma).fit_transform(graphs)[0, 1]
            assert value == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize("stop", [1e-3, 1e-6, 1e-9])
def test_marginalized_converges_for_a_tiny_stop(stop):
    graphs = Graphs.concatenate([path(9), cycle(5)])
    # Without labels, two walks match if they are equally long.
    assert_allclose(
        MarginalizedWalk(stop=stop).fit_transform(graphs), stop / (2 - stop), 1e-10 + 1e-14 / stop
    )


def test_a_series_ends_by_itself_where_walks_do():
    directed = path(40, directed=True)
    assert max_product_eigenvalue(directed) == 0
    assert walk_counts(directed, [(0, 0)], 2).tolist() == [[1600, 1521, 1444]]
    terms = [(40 - length) ** 2 * 50.0**length for length in range(40)]
    assert_allclose(GeometricRandomWalk(decay=50).fit_transform(directed), sum(terms), 1e-13)
    kernel = GeometricRandomWalk(decay=50, backtracking=False)
    assert_allclose(kernel.fit_transform(path(40)), 4 * sum(terms) - 3 * terms[0], 1e-13)


@pytest.mark.filterwarnings("error")
def test_the_limit_is_found_beside_a_nearly_equal_eigenvalue():
    weights = [1, 2, 4, 1, 2, 4 - 1e-6]
    edges = [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3)]
    graphs = Graphs.from_edges([6], edges, weights=weights, directed=True)
    with pytest.raises(HaltingError, match=r"diverges.* 0\.249999\."):
        GeometricRandomWalk(decay=0.2500001, weighted=True).fit(graphs)


def ring(weights):
    """A directed cycle with distinct labels. μ× is the squared weights' geometric mean."""
    size = len(weights)
    edges = [(u, (u + 1) % size) for u in range(size)]
    return Graphs.from_edges([size], edges, range(size), weights=weights, directed=True)


def test_a_bound_that_only_pauses_is_not_taken_for_the_limit():
    graphs = ring([10] * 20 + [0.1] * 20)
    with pytest.raises(HaltingError, match=r"diverges.* 0\.999999\."):
        GeometricRandomWalk(decay=1.1, weighted=True).fit(graphs)


def test_a_limit_that_does_not_converge_is_refused_but_its_bound_serves():
    graphs = ring([1e20] * 8 + [1e-20] * 8)  # No float vector spans the range of its eigenvector.
    with pytest.raises(HaltingError, match="did not converge") as refusal:
        GeometricRandomWalk(decay=0.5, weighted=True).fit(graphs)
    safe = float(str(refusal.value).split("lambda=")[1].split(". ")[0])
    assert GeometricRandomWalk(decay=safe, weighted=True).fit(graphs).decay_ == safe < 1


@pytest.mark.parametrize("options", [{"steps": 25}, {"weighted": True}])
def test_node_centric_walks_match_a_renumbered_copy_when_counts_are_rounded(options):
    rng = np.random.default_rng(0)
    edges = np.argwhere(np.triu(rng.random((12, 12)) < 0.4, 1))
    weights = np.tile(rng.uniform(100, 900, len(edges)), 2)
    both = np.vstack([edges, 12 + rng.permutation(12)[edges]])
    with pytest.warns(HaltingWarning, match="rounding hides"):
        matrix = NodeCentricWalk(**options).fit_transform(
            Graphs.from_edges([12, 12], both, weights=weights)
        )
    assert_allclose(matrix, matrix[0, 0], 1e-9)


@pytest.mark.filterwarnings("error")
def test_node_centric_walks_keep_a_distance_of_one_between_exact_counts():
    # The middle of a path of 49 has 2²⁴ walks of 24 steps, and its neighbours have one fewer.
    graphs, walks = path(49), np.ones((25, 49), np.int64)
    for length in range(1, 25):
        walks[length] = np.convolve(walks[length - 1], [1, 0, 1], "same")
    distances = ((walks[:, :, None] - walks[:, None]) ** 2).cumsum(axis=0)
    value = NodeCentricWalk(steps=24, alpha=1).fit_transform(graphs)
    assert_allclose(value, np.exp(-distances).sum(), 1e-12)


def test_either_walk_may_not_turn_back_alone():
    graphs = Graphs.concatenate([path(2), path(3)])
    two_steps = KStepRandomWalk(weights=[0, 0, 1], backtracking=False)
    assert two_steps.fit_transform(graphs).tolist() == [[0, 0], [0, 4]]


def test_long_walks_are_rescaled_and_overflow_is_refused():
    graphs = cycle(3, weights=[8, 8, 8])
    kernel = KStepRandomWalk(weights=[0] * 200 + [2.0**-1000], weighted=True)
    assert kernel.fit_transform(graphs) == 9 * 2.0 ** (8 * 200 - 1000)
    for kernel in (
        KStepRandomWalk(steps=200),
        KStepRandomWalk(steps=200, backtracking=False),
        ExponentialRandomWalk(beta=10),
        NodeCentricWalk(steps=200),
    ):
        with pytest.raises(HaltingError, match=r"overflow.* graph 0 "):
            kernel.set_params(weighted=True).fit(graphs)
    with pytest.raises(HaltingError, match="edge weights"):
        GeometricRandomWalk(weighted=True).fit(cycle(3, weights=[1e200] * 3))


def test_a_series_that_ends_can_still_overflow():
    kernel = GeometricRandomWalk(decay=50)
    with pytest.raises(HaltingError, match=r"overflow.* graph 0 .* Lower lambda"):
        kernel.fit(path(200, directed=True))
    with pytest.raises(HaltingError, match=r"overflow.* new graph 0 "):
        kernel.set_params(backtracking=False).fit(path(3)).transform(path(200))


def test_a_new_graph_that_diverges_is_named():
    kernel = GeometricRandomWalk(decay=0.2, weighted=True).fit(cycle(4, weights=[1] * 4))
    new = Graphs.concatenate([path(2), cycle(4, weights=[2] * 4)])
    with pytest.raises(HaltingError, match=r"diverges on new graph 1 .* 0.0624999"):
        kernel.transform(new)


def test_a_refused_fit_does_not_leave_its_scales_to_the_graphs_of_an_earlier_one():
    first = path(2, vertex_attributes=[0, 1])
    kernel = GeometricRandomWalk(decay=0.3, vertex_gamma=1).fit(first)
    with pytest.raises(HaltingError, match="diverges"):
        kernel.fit(cycle(3, vertex_attributes=[5, 5, 5]))
    with pytest.raises(NotFittedError):
        kernel.transform(first)


def test_a_sum_that_is_too_slow_is_refused():
    with pytest.raises(HaltingError, match=r"stop=1e-08 .* 1e-10"):
        MarginalizedWalk(stop=1e-8).fit_transform(cycle(2, directed=True))


def test_missing_or_unlike_attributes_are_refused():
    with pytest.raises(HaltingError, match=r"edge_gamma .* none"):
        KStepRandomWalk(edge_gamma=1).fit(path(3))
    kernel = KStepRandomWalk(vertex_gamma=1).fit(path(2, vertex_attributes=[1, 2]))
    for new, count in [(path(2), 0), (path(2, vertex_attributes=np.eye(2)), 2)]:
        with pytest.raises(HaltingError, match=f"1 vertex attributes.* {count}"):
            kernel.transform(new)
    with pytest.raises(HaltingError, match="no explicit features"):
        Histogram(vertex_mismatch=0.5).fit(path(2)).features()


def test_new_graphs_without_the_fitted_weights_get_a_warning():
    kernel = KStepRandomWalk(steps=1, weighted=True).fit(path(2, weights=[3]))
    with pytest.warns(HaltingWarning, match="weighs 1"):
        assert kernel.transform(path(2)) == 4 + 4 * 3


@pytest.mark.parametrize(
    ("kernel", "name", "value"),
    [
        ("k-step", "vertex_gamma", -1),
        ("k-step", "edge_gamma", "x*auto"),
        ("geometric", "vertex_mismatch", 1.5),
        ("exponential", "backtracking", "never"),
        ("marginalized", "stop", 0),
        ("node-centric", "alpha", float("nan")),
    ],
)
def test_bad_options_are_refused_by_name(kernel, name, value):
    with pytest.raises(HaltingError, match=f"{kernel}: {name} must be"):
        Setting.create(kernel, {name: value})


def test_auto_is_a_grid_in_a_search():
    def gammas(given):
        grid = expand_grid("k-step", {"steps": 1, "vertex_gamma": given})
        return [setting.params.get("vertex_gamma") for setting in grid]

    assert gammas("auto") == gammas(["auto"]) == ["0.25*auto", "auto", "4*auto"]
    assert gammas([0, "1*auto"]) == [None, "auto"]


@both_directions
@pytest.mark.parametrize("faint", [1e-30, 1e-90, 1e-200, 1e-310])
def test_marginalized_walks_see_only_the_ratios_at_a_vertex(directed, faint):
    def value(edges, weights):
        graph = Graphs.from_edges([5], edges, "abcab", weights=weights, directed=directed)
        return MarginalizedWalk(weighted=True).fit_transform(graph)

    apart, joined = [(0, 1), (2, 3), (3, 4)], [(0, 1), (1, 2), (2, 3)]
    assert_allclose(value(apart, [1, faint, faint]), value(apart, [1, 1, 1]), 1e-9)
    assert_allclose(value(joined, [1, faint, faint]), value(joined, [1, 1e-12, 1e-12]), 1e-9)
