import json
from itertools import combinations_with_replacement

import literal_kernels as literal
import networkx as nx
import numpy as np
import pytest
from dataset_files import BUNDLED

from halting import load_dataset
from halting.analysis.survey import survey_pairs
from halting.kernels.cache import GramCache
from halting.render.style import print_style, save_as
from halting.report.figures import deviation_figure, figure_2


def degrees(g, h):
    return literal.product_adjacency(g, h).sum(axis=1)


@pytest.mark.parametrize("seed", range(3))
def test_survey_against_the_product_graphs(tmp_path, seed):
    graphs = literal.random_graphs(seed, 10)
    every = list(combinations_with_replacement(graphs, 2))
    pairs = [(g, h, d) for g, h in every if len(d := degrees(g, h))]
    top = max(d.max() for *_, d in pairs)
    finite = np.array([d.max() < top for *_, d in pairs])
    bounds = np.array(
        [
            (d.max() / top) ** 2 / ((1 - d.max() / top) * (1 + d.mean() / top))
            for *_, d in pairs
            if d.max() < top
        ]
    )
    deviations = np.array(
        [literal.geometric(g, h, 1 / top) / (len(d) + d.sum() / top) - 1 for g, h, d in pairs]
    )

    survey = json.loads(json.dumps(survey_pairs(GramCache(graphs, tmp_path)), allow_nan=False))
    counts = [survey[key] for key in ("pairs", "undefined", "infinite", "zero")]
    assert counts == [55, 55 - len(pairs), (~finite).sum(), (bounds == 0).sum()]
    assert survey["max_mean_degree"] == pytest.approx(max(d.mean() for *_, d in pairs))
    for key, values in (("bound", bounds), ("deviation", deviations)):
        expected = {"mean": values.mean(), "median": np.median(values), "max": values.max()}
        assert survey[key] == pytest.approx(expected, abs=1e-9)
    logs = np.log10(np.column_stack([bounds, deviations[finite]])[bounds > 0])
    for key, axes in (("histogram", 1), ("joint", 2)):
        width, first, cells = survey[key].values()
        edges = [(first[k] + np.arange(np.shape(cells)[k] + 1)) * width for k in range(axes)]
        assert np.histogramdd(logs[:, :axes], edges)[0].tolist() == cells
        assert np.sum(cells) == len(logs)
    assert list(survey["checks"].values()) == [0] * 4


@pytest.mark.parametrize("factor", [0.5, 100, np.nan])
def test_the_checks_notice_a_wrong_value(tmp_path, factor):
    class Wrong(GramCache):
        def get(self, setting):
            matrix = super().get(setting)
            matrix[1, 0] *= factor if setting.kernel == "geometric" else 1
            return matrix

    graphs = [nx.path_graph(3), nx.path_graph(4), nx.star_graph(5)]
    if np.isnan(factor):
        graphs = [nx.path_graph(3), nx.path_graph(4)]  # no finite bound, so no histogram
    assert list(survey_pairs(Wrong(graphs, tmp_path))["checks"].values()) == [1] * 4


def test_regular_and_edgeless_graphs(tmp_path):
    regular = survey_pairs(GramCache([nx.cycle_graph(4), nx.path_graph(2)], tmp_path))
    assert (regular["infinite"], regular["checks"], regular["deviation"]) == (1, None, None)
    edgeless = survey_pairs(GramCache([nx.empty_graph(2), nx.empty_graph(0)], tmp_path))
    assert (edgeless["zero"], edgeless["undefined"], edgeless["histogram"]) == (1, 2, None)
    surveys = {"regular": regular, "edgeless": edgeless}
    json.dumps(surveys, allow_nan=False)
    with print_style():
        save_as(figure_2(surveys), tmp_path / "figure-2.png")
        notes = [axes.texts[-1].get_text() for axes in deviation_figure(surveys).axes]
    assert notes == ["The series diverges at max", "No ε′ is positive and finite"]


def test_mutags_average_degree_is_the_papers(tmp_path):
    bundled = BUNDLED / "MUTAG"
    survey = survey_pairs(GramCache(load_dataset(bundled).graphs, tmp_path))
    assert round(survey["max_mean_degree"], 2) == 6.21
    assert not any(survey["checks"].values())
