"""Small dataset files for tests, and a plain description of what was read from them."""

from contextlib import nullcontext
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from halting import HaltingWarning

INPUTS = Path(__file__).parent / "inputs"
# GraKeL ships MUTAG and Cuneiform, as folders in TU's format.
BUNDLED = Path(find_spec("grakel").origin).parent / "tests" / "data"

# A labelled path on three vertices, and one edge.
TU = {
    "T_A.txt": "1, 2\n2, 1\n2,3\n3,2\n4, 5\n5, 4\n",
    "T_graph_indicator.txt": "1\n1\n1\n2\n2\n",
    "T_graph_labels.txt": "1\n-1\n",
    "T_node_labels.txt": "0\n1\n1\n2\n0\n",
    "T_edge_labels.txt": "7\n7\n8\n8\n7\n7\n",
}
EXPECTED = [([0, 1, 1], {(0, 1): 7, (1, 2): 8}), ([2, 0], {(0, 1): 7})]


def write_files(folder, files):
    """Write {name: text or bytes}, leaving out None, and return the folder."""
    for name, content in files.items():
        if content is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def zipped(files, prefix=""):
    buffer = BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(prefix + name, content)
    return buffer.getvalue()


def describe(graphs):
    """Return (vertex labels, {edge: label}) for each graph."""
    return [
        (
            [label for _, label in graph.nodes(data="label")],
            {(u, v): label for u, v, label in graph.edges(data="label")},
        )
        for graph in (graph.to_networkx() for graph in graphs)
    ]


def edges_of(graph):
    """Return {"a b": weight} for a graph of `halting.laplacian`."""
    weights, names = graph.weights.todok(), graph.vertices
    return {" ".join(sorted((names[u], names[v]))): weight for (u, v), weight in weights.items()}


def size_of(graphs):
    """Return the numbers of graphs, vertices and edges."""
    return len(graphs), graphs.sizes.sum(), graphs.edge_counts.sum()


def warns(message):
    """Expect a warning, or none if there is no message."""
    return pytest.warns(HaltingWarning, match=message) if message else nullcontext()
