"""The CPU time of default `classify` on a large graph, on one core.

Usage: python benchmarks/vertex_learning.py [VERTICES [LABELS [CLASSES]]]

The graph is random with five edges a vertex, of which four in five stay within a class. The time
covers the whole command, with reading and writing, after a small run that does the imports.
"""

import os
import sys
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from halting import cli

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


def main(vertices=200_000, labels=2000, classes=4):
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"
    with TemporaryDirectory() as folder, chdir(folder), threadpool_limits(1):
        for problem in ((4000, 1000, 2), (vertices, labels, classes)):
            write_problem(Path(), *problem)
            print(f"{problem[0]:,} vertices, {problem[1]:,} labels, {problem[2]} classes")
            start = time.process_time()
            cli.main(COMMAND.split(), standalone_mode=False)
    print(f"{time.process_time() - start:.1f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
