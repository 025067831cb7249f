"""Default `classify` on a large graph: this checkout against another, on one core.

Usage: python benchmarks/vertex_learning.py OTHER_CHECKOUT [VERTICES [LABELS [CLASSES]]]

Make the other checkout with, for example, `git worktree add build/old 3ee5fa2`. The graph is random
with five edges a vertex, of which four in five stay within a class. Each side runs the whole
command, with reading and writing, after a small run that compiles.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ONE_CORE = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1"}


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


def classify(checkout, folder):
    """Return the command's CPU seconds, what it printed, and its predictions."""
    command = "-m halting laplacian classify graph.edges --labels labels.csv -o out.csv"
    path = os.pathsep.join([str(checkout), os.environ.get("PYTHONPATH", "")])
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    printed = subprocess.check_output(
        [sys.executable, *command.split()],
        cwd=folder,
        env=os.environ | ONE_CORE | {"PYTHONPATH": path},
        text=True,
    )
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return seconds, printed, np.array((folder / "out.csv").read_text().split())


def main(folder, other, vertices=200_000, labels=2000, classes=4):
    checkouts = {"other": other, "this": Path(__file__).resolve().parents[1]}
    write_problem(folder, 4000, 1000, 2)
    for checkout in checkouts.values():
        classify(checkout, folder)
    write_problem(folder, vertices, labels, classes)
    print(f"{vertices:,} vertices, {labels:,} labels, {classes} classes")
    runs = {name: classify(checkout, folder) for name, checkout in checkouts.items()}
    for name, (seconds, printed, _) in runs.items():
        print(f"{name}: {seconds:.1f} s\n{printed}")
    agreement = np.mean(runs["other"][2] == runs["this"][2])
    print(f"Ratio {runs['other'][0] / runs['this'][0]:.1f}; {agreement:.3%} of predictions agree")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), Path(sys.argv[1]).resolve(), *map(int, sys.argv[2:]))
