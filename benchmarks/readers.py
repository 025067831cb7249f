"""How each reader's time and memory grow with ten times the rows.

Time is CPU time, the best of three. Memory is the peak that tracemalloc sees in a further read.
An argument changes the number of rows of the smaller files.
"""

import gzip
import sys
import tempfile
import time
import tracemalloc
from collections import deque
from pathlib import Path

import networkx as nx
from rdkit import Chem

from halting import load_dataset
from halting.datasets import load_batches
from halting.laplacian import WeightedGraph, read_graph, read_labels

RING = 20  # Collections are rings of this many vertices, and one edge is one row.
ASPIRIN = "CC(=O)Oc1ccccc1C(=O)O"
ATOMS = 13


def ring_edges(rows):
    return [(row // RING, row % RING, (row + 1) % RING) for row in range(rows)]


def path_lines(rows):
    return [f"{row + 2} {row + 1} {1 + row % 7 / 4}" for row in range(rows)]


def save(path, lines):
    text = "\n".join([*lines, ""]).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def smiles(folder, rows):
    lines = (f"m{row},{ASPIRIN},{row % 2}" for row in range(rows // ATOMS))
    return save(folder / "m.csv", ["id,smiles,class", *lines])


def sdf(folder, rows):
    record = Chem.MolToMolBlock(Chem.MolFromSmiles(ASPIRIN)) + ">  <class>\n1\n\n$$$$"
    return save(folder / "m.sdf", [record] * (rows // ATOMS))


def edge_table(folder, rows):
    lines = (f"g{graph},{u},{v},{u % 3}" for graph, u, v in ring_edges(rows))
    return save(folder / "t.csv", ["graph,source,target,label", *lines])


def tu(folder, rows):
    ends = [(graph * RING + u + 1, graph * RING + v + 1) for graph, u, v in ring_edges(rows)]
    save(folder / "T_A.txt", [f"{u}, {v}\n{v}, {u}" for u, v in ends])
    save(folder / "T_graph_indicator.txt", [str(row // RING + 1) for row in range(rows)])
    save(folder / "T_node_attributes.txt", [f"{row / 8}, 1.5" for row in range(rows)])
    return folder


def gin(folder, rows):
    vertices = [f"{v % 3} 2 {(v - 1) % RING} {(v + 1) % RING}" for v in range(RING)]
    return save(folder / "g.txt", [str(rows // RING), *[f"{RING} 1", *vertices] * (rows // RING)])


def gspan(folder, rows):
    body = [f"v {v} {v % 3}" for v in range(RING)] + [
        f"e {u} {v} 1" for _, u, v in ring_edges(RING)
    ]
    return save(folder / "g.txt", ["\n".join([f"t # {g}", *body]) for g in range(rows // RING)])


def graphml_folder(folder, rows):
    for graph in range(rows // RING):
        save(folder / f"g{graph}.graphml", nx.generate_graphml(nx.cycle_graph(RING)))
    return folder


def graphml(folder, rows):
    return save(folder / "g.graphml", nx.generate_graphml(nx.path_graph(rows)))


def matrix_market(folder, rows):
    head = ["%%MatrixMarket matrix coordinate real symmetric", f"{rows + 1} {rows + 1} {rows}"]
    return save(folder / "g.mtx", head + path_lines(rows))


def edge_list(folder, rows):
    return save(folder / "g.txt.gz", path_lines(rows))


def labels(folder, rows):
    graph = WeightedGraph(nx.to_scipy_sparse_array(nx.path_graph(rows)), map(str, range(rows)))
    return graph, save(folder / "l.csv", ["node,label", *(f"{v},{v % 3}" for v in range(rows))])


READERS = {
    "SMILES": (smiles, load_dataset),
    "SMILES in batches": (smiles, lambda path: deque(load_batches(path, 500), maxlen=0)),
    "SDF": (sdf, load_dataset),
    "Table of edges": (edge_table, load_dataset),
    "TU": (tu, load_dataset),
    "GIN": (gin, load_dataset),
    "gSpan": (gspan, load_dataset),
    "GraphML folder": (graphml_folder, load_dataset),
    "GraphML, one graph": (graphml, read_graph),
    "Matrix Market": (matrix_market, read_graph),
    "Edge list, gzipped": (edge_list, read_graph),
    "Vertex labels": (labels, lambda given: read_labels(*given)),
}


def cost(write, read, rows):
    with tempfile.TemporaryDirectory() as folder:
        source = write(Path(folder), rows)
        times = []
        for _ in range(3):
            start = time.process_time()
            read(source)
            times.append(time.process_time() - start)
        tracemalloc.start()
        read(source)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return min(times), peak / 1e6


def main(rows):
    print(
        f"{f'{rows * 10:,} edges, and a tenth':28}{'seconds':>8}{'ratio':>7}{'MB':>7}{'ratio':>7}"
    )
    for title, (write, read) in READERS.items():
        small, large = cost(write, read, rows), cost(write, read, 10 * rows)
        print(
            f"{title:28}{large[0]:8.2f}{large[0] / small[0]:7.1f}"
            f"{large[1]:7.0f}{large[1] / small[1]:7.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
