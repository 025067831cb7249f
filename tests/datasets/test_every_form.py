"""The same graphs through every format and in-memory form that can hold them."""

from functools import partial
from pathlib import Path
from types import SimpleNamespace

import grakel
import networkx as nx
import numpy as np
import pytest
from dataset_files import write_files
from numpy.testing import assert_array_equal
from rdkit import Chem
from scipy import sparse
from scipy.io import mmwrite, savemat

from halting import KStepRandomWalk, as_graphs, load_dataset

pytestmark = pytest.mark.filterwarnings("ignore::halting.errors.HaltingWarning")


def arcs(graph):
    return list(graph.to_directed().edges(data=True))


def cells(data, *keys):
    return [x for key in keys if key in data for x in np.atleast_1d(data[key]).tolist()]


def lines(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def tu(graphs, folder, **options):
    union = nx.disjoint_union_all(graphs)
    vertices, edges = [data for _, data in union.nodes(data=True)], arcs(union)
    parts = {
        "A": [(u + 1, v + 1) for u, v, _ in edges],
        "graph_indicator": [[g] for g, graph in enumerate(graphs, 1) for _ in graph],
        "node_labels": [cells(data, "label") for data in vertices],
        "edge_labels": [cells(data, "label") for *_, data in edges],
        "node_attributes": [cells(data, "attributes") for data in vertices],
        "edge_attributes": [cells(data, "attributes", "weight") for *_, data in edges],
    }
    write_files(folder, {f"T_{name}.txt": lines(rows, ",") for name, rows in parts.items()})
    numbers = {"edge_attributes": "1", "weight": "2"} if "weight" in edges[0][2] else {}
    return load_dataset(folder, **numbers, **options).graphs


def tables(graphs, folder, **options):
    files = {}
    for name, keys, rows in (
        ("vertices", ["vertex"], lambda graph: graph.nodes(data=True)),
        ("edges", ["source", "target"], lambda graph: graph.edges(data=True)),
    ):
        body = [(g, *row) for g, graph in enumerate(graphs) for row in rows(graph)]
        values = [(*ends, *data.values()) for *ends, data in body]
        files[f"{name}.tsv"] = lines([("graph", *keys, *body[0][-1]), *values], "\t")
    return load_dataset(write_files(folder, files), **options).graphs


def graphml(graphs, folder, **options):
    for number, graph in enumerate(graph.copy() for graph in graphs):
        for data in [*graph.nodes.values(), *graph.edges.values()]:
            if "attributes" in data:
                data["attributes"] = str(data["attributes"])
        nx.write_graphml_xml(graph, folder / f"g{number}.graphml")
    return load_dataset(folder, **options).graphs


def gin(graphs, folder, **options):
    rows = [[len(graphs)]]
    for graph in graphs:
        rows.append([len(graph), 0])
        for v, data in graph.nodes(data=True):
            rows.append([data["label"], len(graph[v]), *graph[v], *cells(data, "attributes")])
    return load_dataset(write_files(folder, {"g": lines(rows)}) / "g", **options).graphs


def gspan(graphs, folder, **options):
    rows = []
    for number, graph in enumerate(graphs):
        rows += [("t #", number), *(("v", *row) for row in graph.nodes(data="label"))]
        rows += [("e", *row) for row in graph.edges(data="label")]
    return load_dataset(write_files(folder, {"g": lines(rows)}) / "g", **options).graphs


def matlab(graphs, folder, **options):
    structs = np.empty(len(graphs), [("am", object), ("nl", object), ("el", object)])
    for at, graph in enumerate(graphs):
        labels = [label for _, label in graph.nodes(data="label")]
        edges = [(u + 1, v + 1, data["label"]) for u, v, data in arcs(graph)]
        structs[at] = nx.to_numpy_array(graph), {"values": labels}, {"values": edges}
    savemat(folder / "g.mat", {"G": structs})
    return load_dataset(folder / "g.mat", **options).graphs


def matrix_market(graphs, folder, **options):
    for number, graph in enumerate(graphs):
        mmwrite(folder / f"g{number}.mtx", nx.to_scipy_sparse_array(graph))
    return load_dataset(folder, **options).graphs


def in_memory(convert):
    return lambda graphs, _, **options: as_graphs(list(map(convert, graphs)), **options)


def edge_index(graph):
    def features(items):
        if "attributes" in items[0]:
            return np.array([data["attributes"] for data in items])
        return np.eye(7)[[data["label"] for data in items]]

    edges = [data for *_, data in arcs(graph)]
    return SimpleNamespace(
        edge_index=np.array([arc[:2] for arc in arcs(graph)]).T,
        x=features(list(graph.nodes.values())),
        edge_attr=features(edges),
        edge_weight=np.array([data.get("weight", 1) for data in edges]),
    )


def grakel_list(graph):
    def value(data):
        return data.get("attributes", data["label"])

    return [
        {(u, v): data.get("weight", 1) for u, v, data in arcs(graph)},
        {v: value(data) for v, data in graph.nodes(data=True)},
        {(u, v): value(data) for u, v, data in arcs(graph)},
    ]


V, E, W = "vertex_attributes", "arc_attributes", "arc_weights"
BOTH = ("vertices", "edges")
# For each form: how to pass graphs through it, the labels that it holds, and its numbers.
FORMS = {
    "TU": (tu, BOTH, (V, E, W)),
    "tables": (tables, BOTH, (V, E, W)),
    "GraphML": (graphml, BOTH, (V, E, W)),
    "GIN": (gin, ("vertices",), (V,)),
    "gSpan": (gspan, BOTH, ()),
    "MATLAB": (matlab, BOTH, (W,)),
    "Matrix Market": (matrix_market, (), (W,)),
    "NetworkX": (in_memory(lambda graph: graph), BOTH, (V, E, W)),
    "dense": (in_memory(nx.to_numpy_array), (), (W,)),
    "lists": (in_memory(lambda graph: nx.to_numpy_array(graph).tolist()), (), (W,)),
    "sparse": (in_memory(lambda graph: sparse.coo_matrix(nx.to_numpy_array(graph))), (), (W,)),
    "edge_index": (in_memory(edge_index), BOTH, (V, E, W)),
    "GraKeL's list": (in_memory(grakel_list), BOTH, (V, E, W)),
    "GraKeL's Graph": (in_memory(lambda g: grakel.Graph(*grakel_list(g))), BOTH, (V, E, W)),
}


@pytest.fixture(scope="module")
def mutag():
    return load_dataset(next(Path(grakel.__file__).parent.glob("**/MUTAG_A.txt")).parent).graphs


@pytest.mark.parametrize("form", FORMS)
def test_mutag_gives_one_gram_matrix(mutag, tmp_path, form):
    through, labels, _ = FORMS[form]
    kernel = KStepRandomWalk(steps=3, **{kind: "unlabelled" for kind in BOTH if kind not in labels})
    graphs = through([graph.to_networkx() for graph in mutag], tmp_path)
    assert_array_equal(kernel.fit_transform(graphs), kernel.fit_transform(mutag))


def as_molecule(graph):
    """Every bond is single, as RDKit does not always perceive aromaticity as MUTAG has it."""
    molecule = Chem.RWMol()
    for _, label in graph.nodes(data="label"):
        molecule.AddAtom(Chem.Atom(["C", "N", "O", "F", "I", "Cl", "Br"][label]))
    for u, v in graph.edges:
        molecule.AddBond(u, v, Chem.BondType.SINGLE)
    Chem.SanitizeMol(molecule)
    return molecule


def test_mutag_as_molecules_gives_one_gram_matrix(mutag, tmp_path):
    molecules = [as_molecule(graph.to_networkx()) for graph in mutag]
    smiles = list(map(Chem.MolToSmiles, molecules))
    files = {
        "m.smi": "\n".join(smiles),
        "m.csv": "\n".join(["smiles", *smiles]),
        "m.sdf": "$$$$\n".join(map(Chem.MolToMolBlock, molecules)),
    }
    write_files(tmp_path, files)
    kernel = KStepRandomWalk(steps=3, edges="unlabelled")
    expected = kernel.fit_transform(mutag)
    for graphs in [molecules, smiles, *(load_dataset(tmp_path / name).graphs for name in files)]:
        assert_array_equal(kernel.fit_transform(graphs), expected)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_attributes_weights_and_directions(tmp_path, form, directed):
    through, _, held = FORMS[form]
    draw = partial(np.random.default_rng(0).uniform, 0.5, 2)
    graphs = [nx.gnm_random_graph(5, 8, seed, directed) for seed in range(3)]
    for graph in graphs:
        for data in graph.nodes.values():
            data.update(label=1, attributes=draw(2).tolist())
        for data in graph.edges.values():
            data.update(label=1, attributes=draw(1).tolist(), weight=draw())
    expected, found = as_graphs(graphs), through(graphs, tmp_path, directed=directed)
    assert (found.directed, found.extras) == (directed, held)
    for name in ("arc_offsets", "targets", *held):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-15)
