"""The product that matches edges only in the order of their vertex numbers, and its control."""

import numpy as np
import pytest
from experiment_runs import run, write_config
from literal_kernels import label, random_graphs
from numpy.testing import assert_allclose

import halting
from halting.experiments.experiment import Experiment
from halting.experiments.results import load_run
from halting.graphs.convert import as_graphs
from halting.graphs.generators import add_edges, orient_edges, renumber_vertices
from halting.kernels.catalog import Setting
from halting.selection.config import Config, read_config

ORIENTED = """\
dataset: synthetic
kernels: {histogram: {lambda: max}, geometric: {lambda: max}}
C: [0.5]
outer_folds: 2
inner_folds: 2
repetitions: 2
added_edges: 3
orient_edges: true
"""


def oriented_product(g, h):
    pairs = [(a, c) for a in g for c in h if label(g, a) == label(h, c)]
    matrix = np.zeros((len(pairs), len(pairs)))
    for *first, one in g.edges(data="label"):
        for *second, other in h.edges(data="label"):
            (a, b), (c, d) = sorted(first), sorted(second)
            if one == other and (a == b) == (c == d) and {(a, c), (b, d)} <= set(pairs):
                i, j = pairs.index((a, c)), pairs.index((b, d))
                matrix[i, j] = matrix[j, i] = 1
    return matrix


def walks(matrix, steps):
    return [np.linalg.matrix_power(matrix, length).sum() for length in range(steps + 1)]


@pytest.mark.parametrize("seed", range(3))
def test_kernels_on_oriented_graphs_follow_the_literal_product(seed):
    graphs = as_graphs(random_graphs(seed, vertex_labels="ab"))
    plain = [graph.to_networkx() for graph in graphs]
    products = [[oriented_product(g, h) for h in plain] for g in plain]
    for kernel, value in [
        (halting.VertexEdgeHistogram(), np.sum),
        (halting.Histogram(decay=0.1), lambda a: len(a) + 0.1 * a.sum()),
        (halting.KStepRandomWalk(steps=4), lambda a: sum(walks(a, 4))),
        (
            halting.GeometricRandomWalk(decay=0.02),
            lambda a: np.linalg.inv(np.eye(len(a)) - 0.02 * a).sum(),
        ),
    ]:
        expected = [list(map(value, row)) for row in products]
        assert_allclose(kernel.fit_transform(orient_edges(graphs)), expected, 1e-9)


def test_the_counts_of_real_graphs(shared):
    pair = halting.load_dataset("ENZYMES").graphs[:2].using(())
    for graphs, counts in [
        (pair, [464, 5_694, 76_972, 1_043_520]),
        (orient_edges(pair), [464, 3_170, 24_206, 184_992]),
    ]:
        kernels = (halting.KStepRandomWalk(steps=steps) for steps in range(4))
        assert [one.fit_transform(graphs)[0, 1] for one in kernels] == np.cumsum(counts).tolist()
    # The paper prints an average degree of 18.17, so that is not the oriented product's.
    every = halting.load_dataset("ENZYMES").graphs.using(())
    edges, vertices = halting.VertexEdgeHistogram(), halting.VertexHistogram()
    degrees = edges.fit_transform(orient_edges(every)) / vertices.fit_transform(every).clip(1)
    assert round(degrees.max(), 2) == 9.39
    # The authors' released K_VEH counts each edge once, from its lower end, and gives 380.
    pair = halting.load_dataset("MUTAG", edition="paper").graphs[:2]
    assert halting.VertexEdgeHistogram().fit_transform(orient_edges(pair))[0, 1] == 2 * 380


@pytest.mark.parametrize("renumbered", [False, True])
def test_a_run_orients_last_and_keeps_the_lambda_of_the_definition(tmp_path, renumbered):
    text = f"{ORIENTED}redraw_edges: true\nrenumber_vertices: {renumbered}"
    asked = Experiment(read_config(write_config(tmp_path, text)), n_jobs=1)
    run(tmp_path / "small.yaml", tmp_path, "--jobs", 1)
    assert not list(asked.original_grams.directory.glob("draws/*/*.gram"))
    series = load_run(tmp_path / "small").entry.series
    assert len(series) == (8 if renumbered else 6)
    for one in series:
        graphs = add_edges(asked.dataset.graphs, one.added_edges, 0, one.repetition or 0)
        graphs = renumber_vertices(graphs, 0, one.repetition) if renumbered else graphs
        top = halting.Histogram().fit(graphs).decay_
        assert (one.params, one.decay) == ({"lambda": "max"}, top)
        kernel = Setting.create(one.kernel, {"lambda": top}).estimator(n_jobs=1)
        found = asked.matrix(asked.matrices(asked.draw(one.key)), one.key)
        assert_allclose(found[:9, :9], kernel.fit_transform(orient_edges(graphs[:9])), 1e-9)


def test_each_preparation_has_its_own_keys():
    keys = [
        key
        for orient in (False, True)
        for renumber in (False, True)
        for key in Experiment(
            Config(
                dataset="synthetic",
                kernels={"k-step": {"steps": 2}},
                orient_edges=orient,
                renumber_vertices=renumber,
            )
        ).series
    ]
    assert len(set(keys)) == 4


def test_what_cannot_be_oriented_is_refused(tmp_path):
    blind = ORIENTED.replace("geometric: {", "geometric: {edges: unlabelled, ")
    assert "edges=unlabelled" in run(write_config(tmp_path, blind), tmp_path, code=1)
    with pytest.raises(halting.HaltingError, match="directed"):
        orient_edges(halting.Graphs.from_edges([2], [(0, 1)], directed=True))
