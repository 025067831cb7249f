"""The CPU time of the geometric kernel on two hard shapes: long paths, and many edge labels."""

import time

from halting import GeometricRandomWalk, Graphs


def path(size):
    return Graphs.from_edges([size], [(v, v + 1) for v in range(size - 1)])


def stars(leaves):
    """Two stars, with a label of its own on every edge."""
    edges = [(hub, hub + leaf + 1) for hub in (0, leaves + 1) for leaf in range(leaves)]
    return Graphs.from_edges([leaves + 1] * 2, edges, edge_labels=range(2 * leaves))


def main():
    cases = {
        "two stars of 10,000, max": (stars(10_000), "max"),
        "path of 1,000, lambda 0.225": (path(1000), 0.225),
        "path of 1,000, max": (path(1000), "max"),
    }
    for small in (path(30), stars(3)):  # Loads the compiled code.
        GeometricRandomWalk().fit_transform(small)
    for case, (graphs, decay) in cases.items():
        start = time.process_time()
        GeometricRandomWalk(decay=decay, n_jobs=1).fit_transform(graphs)
        print(f"{case:28}{time.process_time() - start:8.2f} s")


if __name__ == "__main__":
    main()
