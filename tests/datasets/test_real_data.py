"""The public datasets, where a copy is at hand."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from dataset_files import BUNDLED
from scipy.optimize import linear_sum_assignment

from halting import Graphs, HaltingWarning, WeisfeilerLehman, load_dataset
from halting.cli import main
from halting.datasets import data_directory
from halting.graphs.statistics import statistics
from halting.kernels.catalog import KERNELS, Setting

# Stored results are keyed by these, so the order of graphs, vertices and labels is fixed.
DIGESTS = {
    "MUTAG/paper": "91aa6fe6ab5ed829",
    "MUTAG/tu": "b11d342b59055d41",
    "ENZYMES/tu": "6256e0c2d8266490",
    "NCI1/paper": "e28158c92e45553d",
    "NCI1/tu": "9fb67a6104ec359e",
    "NCI109/paper": "f2b91147791cbfd4",
    "NCI109/tu": "76497c057ae9ced1",
    "DD/tu": "752ab23724141a7e",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("key", DIGESTS)
def test_table_1_and_digest(shared, key):
    name, edition = key.split("/")
    data = load_dataset(name, edition=edition)
    reference = json.loads((shared / "reference-values.json").read_text())[key]["stats"]
    assert list(statistics(data.graphs, data.classes).items()) == list(reference.items())
    assert data.digest.startswith(DIGESTS[key])


@pytest.mark.filterwarnings("error")
def test_the_datasets_that_grakel_ships():
    mutag = load_dataset(BUNDLED / "MUTAG")
    assert mutag.digest.startswith(DIGESTS["MUTAG/tu"])
    counts = {"graphs": 188, "classes": 2, "vertices": 3371, "edges": 3721}
    assert counts.items() <= statistics(mutag.graphs, mutag.classes).items()
    cuneiform = load_dataset(BUNDLED / "Cuneiform")
    assert (len(cuneiform.graphs), len(cuneiform.graphs.vertex_alphabet)) == (267, 12)


def test_download_defaults_to_the_papers_five(shared):
    assert CliRunner().invoke(main, ["download"]).exit_code == 0
    files = {path.name for path in data_directory().iterdir() if path.suffix != ".sha256"}
    assert files == {"MUTAG.mat", "ENZYMES.zip", "NCI1.mat", "NCI109.mat", "DD.zip"}


@pytest.mark.filterwarnings("error")
def test_other_tu_datasets(shared):
    cuneiform = load_dataset("cuneiform")
    assert (len(cuneiform.graphs), len(cuneiform.graphs.vertex_alphabet)) == (267, 12)
    letters = load_dataset("LETTER-MED")
    assert (letters.name, letters.graphs.vertex_alphabet) == ("Letter-med", (None,))
    assert (letters.graphs.sizes.min(), letters.graphs.edge_counts.min()) == (1, 0)
    with pytest.warns(HaltingWarning, match="no vertices"):
        sizes = load_dataset("Fingerprint").graphs.sizes
    assert (len(sizes), np.count_nonzero(sizes)) == (2800, 2149)
    with pytest.warns(HaltingWarning, match="repeated edge rows") as caught:
        edges = load_dataset("IMDB-BINARY").graphs.edge_counts.sum()
    assert len(caught) == 1
    assert f"{2 * edges:,}" in str(caught[0].message)


def test_mutag_as_graphml_gives_the_same_gram_matrices(shared):
    matlab = load_dataset("MUTAG", edition="paper")
    graphml = load_dataset(shared / "datasets" / "mutag-graphml.zip")
    # Pair each graph with one that has the same refined labels, which also needs the two formats
    # to agree on the labels themselves.
    both = Graphs.concatenate([matlab.graphs, graphml.graphs])
    gram = WeisfeilerLehman(iterations=6, edges="labelled", normalize=True).fit_transform(both)
    rows, order = linear_sum_assignment(gram[:188, 188:], maximize=True)
    assert (gram[rows, 188 + order] == 1).all()
    assert len(set(zip(matlab.classes, graphml.classes[order], strict=True))) == 2
    for name in KERNELS:
        kernel = Setting.create(name).estimator(n_jobs=1)
        expected = kernel.fit_transform(matlab.graphs)
        actual = kernel.fit_transform(graphml.graphs)[np.ix_(order, order)]
        np.testing.assert_allclose(actual, expected, rtol=1e-9, err_msg=name)
