"""Default `classify` on a large graph, against the first release, on one core.

Usage: python benchmarks/vertex_learning.py [VERTICES [LABELS [CLASSES]]]

The graph is random with five edges a vertex, of which four in five stay within a class. Each side
runs the whole command, with reading and writing, after a small run that compiles.
"""

import os
import sys
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from released import with_release
from threadpoolctl import threadpool_limits

COMMAND = "laplacian classify graph.edges --labels labels.csv -o out.csv"


def write_problem(folder, vertices, labels, classes):
    """Vertex v has the class v % classes."""
    rng = np.random.default_rng(0)
    first = np.tile(np.arange(vertices), 5)
    second = rng.integers(vertices // classes, size=len(first)) * classes
    second += np.where(rng.random(len(first)) < 0.8, first, rng.permutation(first)) % classes
    np.savetxt(folder / "graph.edges", np.c_[first, second][first != second], "%d")
    known = rng.choice(vertices, labels, replace=False)
    rows = np.c_[known, known % classes]
    np.savetxt(folder / "labels.csv", rows, "%d", ",", header="node,label", comments="")


def classify(*size):
    """Return the command's CPU seconds and its predictions."""
    from halting.cli import main

    with TemporaryDirectory() as folder, chdir(folder), threadpool_limits(1):
        for problem in ((4000, 1000, 2), size):
            write_problem(Path(), *problem)
            print(f"{problem[0]:,} vertices, {problem[1]:,} labels, {problem[2]} classes")
            start = time.process_time()
            main(COMMAND.split(), standalone_mode=False)
        return time.process_time() - start, np.array(Path("out.csv").read_text().split())


def main(vertices=200_000, labels=2000, classes=4):
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"
    new, ours = classify(vertices, labels, classes)
    old, theirs = with_release(classify, vertices, labels, classes)
    print(f"Release {old:.1f} s, now {new:.1f} s, ratio {old / new:.1f}")
    print(f"{np.mean(ours == theirs):.3%} of the predictions agree")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
