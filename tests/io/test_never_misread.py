"""A file reads back as the graph that was written, or is refused. It never gives another."""

import gzip
import json
import random
from collections import Counter

import networkx as nx
import pandas as pd
import pytest
from dataset_files import zipped
from scipy.io import mmwrite

from halting import HaltingError
from halting.laplacian import read_graph

pytestmark = pytest.mark.filterwarnings("ignore::halting.errors.HaltingWarning")

WORDS = ["ash", "elm", "oak", "fir", "yew", "TP53", "ATM", "C#", "thé", "x-1", "a.b", "O'Neil"]
NAMES = {
    "from 0": lambda rng, n: list(range(n)),
    "from 1": lambda rng, n: list(range(1, n + 1)),
    "ids": lambda rng, n: rng.sample(range(100, 9999), n),
    "words": lambda rng, n: rng.sample(WORDS, n),
}
ODD_NAMES = {
    "spaced": lambda rng, n: [f"{word} {rng.choice(WORDS)}" for word in rng.sample(WORDS, n)],
    "tuples": lambda rng, n: [(v // 3, v % 3) for v in range(n)],
    "marks": lambda rng, n: rng.sample([*WORDS[:6], "NA", "#tag", "-", "007", "a,b", "1.0"], n),
}
WEIGHTS = [None, lambda rng: rng.randint(1, 9), lambda rng: rng.randint(1, 999) / 8]


def random_graph(rng, names):
    size = rng.randint(4, 12)
    graph = nx.gnm_random_graph(size, rng.randint(size, 2 * size), rng.randrange(10**6))
    graph.remove_nodes_from(list(nx.isolates(graph)))
    graph = nx.relabel_nodes(graph, dict(enumerate(rng.choice(list(names.values()))(rng, size))))
    if draw := rng.choice(WEIGHTS):
        for data in graph.edges.values():
            data["weight"] = draw(rng)
    return graph


def outcome(path, graph, **options):
    try:
        found = read_graph(path, **options)
    except HaltingError as error:
        assert path.name in str(error)
        return "refused"
    names, edges = found.vertices, graph.edges(data="weight", default=1)
    read = {frozenset((names[u], names[v])): w for (u, v), w in found.weights.todok().items()}
    expected = {frozenset((str(u), str(v))): weight for u, v, weight in edges}
    return "right" if (set(names), read) == (set(map(str, graph)), expected) else "misread"


def frame(graph):
    return nx.to_pandas_edgelist(graph)


def as_json(convert):
    return lambda graph, path: path.write_text(json.dumps(convert(graph)))


def edge_list(**how):
    return lambda graph, path: nx.write_edgelist(graph, path, **how)


WRITERS = {
    "g.gml": lambda graph, path: nx.write_gml(nx.relabel_nodes(graph, str), path),
    "g.gexf": nx.write_gexf,
    "g.graphml": nx.write_graphml_xml,
    "g.net": nx.write_pajek,
    "g.json": as_json(lambda graph: nx.node_link_data(graph, edges="edges")),
    "links.json": as_json(lambda graph: nx.node_link_data(graph, edges="links")),
    "g.cyjs": as_json(nx.cytoscape_data),
    "g.edgelist": edge_list(),
    "commas.edgelist": edge_list(delimiter=","),
    "tabs.edgelist": edge_list(delimiter="\t", data=["weight"]),
    "g.csv": lambda graph, path: frame(graph).to_csv(path),
    "g.tsv": lambda graph, path: frame(graph).to_csv(path, sep="\t", index=False),
    "bare.csv": lambda graph, path: frame(graph).to_csv(path, header=False, index=False),
    "german.csv": lambda graph, path: frame(graph).to_csv(path, sep=";", decimal=","),
    "utf-16.csv": lambda graph, path: frame(graph).to_csv(path, encoding="utf-16"),
    "cp1252.csv": lambda graph, path: frame(graph).to_csv(path, encoding="cp1252"),
    "g.xlsx": lambda graph, path: frame(graph).to_excel(path),
    "matrix.csv": lambda graph, path: matrix(graph).to_csv(path),
    "matrix.xlsx": lambda graph, path: matrix(graph).to_excel(path),
}


def matrix(graph):
    names = list(map(str, graph))
    return pd.DataFrame(nx.to_numpy_array(graph), names, names)


@pytest.mark.parametrize("name", WRITERS)
def test_what_networkx_and_pandas_write(tmp_path, name, count=12):
    rng, path, outcomes = random.Random(name), tmp_path / name, Counter()
    for _ in range(count):
        graph = random_graph(rng, NAMES | ODD_NAMES)
        WRITERS[name](graph, path)
        outcomes[result := outcome(path, graph)] += 1
        assert result != "misread", path.read_bytes()
    assert outcomes["right"] >= count / 2
    for packed, content in (
        (f"{name}.gz", gzip.compress(path.read_bytes())),
        ("g.zip", zipped({name: path.read_bytes()})),
    ):
        (tmp_path / packed).write_bytes(content)
        assert outcome(tmp_path / packed, graph) == result


def test_what_scipy_writes(tmp_path):
    rng = random.Random(0)
    for _ in range(12):
        graph = nx.convert_node_labels_to_integers(random_graph(rng, NAMES), 1)
        mmwrite(tmp_path / "g.mtx", nx.to_scipy_sparse_array(graph))
        assert outcome(tmp_path / "g.mtx", graph) == "right"


HEADERS = [None, None, None, ("source", "target", "weight"), ("left", "right", "w")]
HEADERS += [("u", "v", "weight"), ("Drug", "Disease", "Score"), ("V1", "V2", "V3"), (0, 1, 2)]
ABOVE = [None] * 4 + ["My network", "Network 2024", "# a comment", "#my network", "{n} {m}"]
FIRST_COLUMNS = [None] * 4 + [lambda row: row, lambda row: row + 1, lambda row: f"e{row}"]


def doubtful_edge_list(rng):
    """Return a graph, and its edges with some mixture of title, header, ids and separator."""
    graph = random_graph(rng, NAMES)
    if rng.random() < 0.2:  # The first edge may stand apart from the rest.
        ends = ("aa", "zz") if isinstance(next(iter(graph)), str) else (10_001, 10_002)
        graph = nx.Graph([(*ends, next(iter(graph.edges.values()))), *graph.edges(data=True)])
    rows = [[u, v, *data.values()] for u, v, data in graph.edges(data=True)]
    header, ids, above = map(rng.choice, (HEADERS, FIRST_COLUMNS, ABOVE))
    # Above a vertex 0 or 1, pandas' header "0,1" is an edge byte for byte.
    if header == (0, 1, 2) and (0 in graph or 1 in graph):
        header = None
    names = header and list(header[: len(rows[0])])
    separator = rng.choice(",;\t ")
    if ids:
        rows = [[ids(at), *row] for at, row in enumerate(rows)]
        names = names and [rng.choice(["id", '""', "number"]), *names]
    lines = [separator.join(map(str, row)) for row in [*filter(None, [names]), *rows]]
    title = [above.format(n=len(graph), m=len(rows))] if above else []
    return graph, "\n".join([*title, *lines, ""])


def test_doubtful_edge_lists(tmp_path):
    rng, path, outcomes = random.Random(0), tmp_path / "g.txt", Counter()
    for _ in range(500):
        graph, text = doubtful_edge_list(rng)
        path.write_text(text, "utf-8")
        outcomes[result := outcome(path, graph)] += 1
        assert result != "misread", text
    assert outcomes["right"] > 100
