"""The CPU time of the geometric kernel on hard shapes: paths, many edge labels, directions."""

import time

import numpy as np

from halting import GeometricRandomWalk, Graphs, load_dataset


def path(size):
    return Graphs.from_edges([size], [(v, v + 1) for v in range(size - 1)])


def stars(leaves):
    """Two stars, with a label of its own on every edge."""
    edges = [(hub, hub + leaf + 1) for hub in (0, leaves + 1) for leaf in range(leaves)]
    return Graphs.from_edges([leaves + 1] * 2, edges, edge_labels=range(2 * leaves))


def molecules():
    """Yield 1,000 graphs of NCI1 as they are, and with their edges directed in three ways."""
    rng, whole = np.random.default_rng(0), load_dataset("NCI1").graphs
    graphs = whole[rng.permutation(len(whole))[:1000]]
    yield "undirected", graphs
    arcs, draws = np.column_stack([graphs.sources, graphs.targets]), rng.random(len(graphs.targets))
    shuffled = np.where(draws[:, None] < 0.5, arcs, arcs[:, ::-1])
    for name, ends, kept in [
        ("arcs both ways", arcs, draws >= 0),
        ("arcs one way", shuffled, graphs.sources < graphs.targets),
        ("90 % of the arcs", arcs, draws >= 0.1),
    ]:
        labels = graphs.vertex_labels, graphs.arc_labels[kept]
        yield name, Graphs.from_edges(graphs.sizes, ends[kept], *labels, directed=True)


def main():
    cases = {
        "two stars of 10,000, max": (stars(10_000), "max"),
        "path of 1,000, lambda 0.225": (path(1000), 0.225),
        "path of 1,000, max": (path(1000), "max"),
    }
    cases |= {f"NCI1, {name}": (graphs, 1 / 16) for name, graphs in molecules()}
    for case, (graphs, decay) in cases.items():
        start = time.process_time()
        GeometricRandomWalk(decay=decay, n_jobs=1).fit_transform(graphs)
        print(f"{case:28}{time.process_time() - start:8.2f} s")


if __name__ == "__main__":
    main()
