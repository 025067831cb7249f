"""`rank` with 1,000 permutations: on a large graph, and against the dense route, on one core.

Usage: python benchmarks/ranking.py [VERTICES [DENSE_VERTICES]]

The graphs are random, with 25 edges a vertex and 100 seeds. The dense route forms the kernel from
the spectrum, as diffuStats does, and takes z and p from it. Both sides of that comparison give the
exact z, and the script checks that they agree.
"""

import sys
import time

import numpy as np
from laplacian import peak_memory, random_graph
from threadpoolctl import threadpool_limits

from halting.laplacian import Diffusion, rank

EDGES_PER_VERTEX, SEEDS, PERMUTATIONS, KERNEL = 25, 100, 1000, Diffusion(10)


def problem(vertices):
    seeds = np.random.default_rng(1).choice(vertices, SEEDS, replace=False)
    return random_graph(vertices, EDGES_PER_VERTEX * vertices), seeds


def dense_route(weights, seeds):
    matrix, n, rng = KERNEL.matrix(weights), weights.shape[0], np.random.default_rng(0)
    y = np.isin(np.arange(n), seeds) * 1.0
    score, sums = matrix @ y, matrix.sum(axis=1)
    variance = SEEDS * (n - SEEDS) / (n * (n - 1)) * ((matrix**2).sum(axis=1) - sums**2 / n)
    draws = matrix @ rng.permuted(np.tile(y, (PERMUTATIONS, 1)), axis=1).T
    p = (1 + (draws >= score[:, None]).sum(axis=1)) / (1 + PERMUTATIONS)
    return (score - SEEDS / n * sums) / np.sqrt(variance), p


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def main(vertices=20_000, dense_vertices=5000):
    rank(*problem(600), permutations=8)  # imports what it needs
    large = problem(vertices)
    print(f"{vertices:,} vertices, {EDGES_PER_VERTEX * vertices:,} edges")
    # σ = 100 leaves nothing to rank by on such a graph, and warns. It shows the highest cost.
    for title, kernel in {"σ by cross-validation": None, "σ = 100": Diffusion(100)}.items():
        found, seconds = timed(rank, *large, kernel, n_jobs=1)
        print(f"  {title}: {seconds:.1f} s, peak {peak_memory() / 1e9:.2f} GB, {found.kernel}")

    small = problem(dense_vertices)
    exact, ours = timed(rank, *small, KERNEL, exact=True, n_jobs=1)
    estimated, quick = timed(rank, *small, KERNEL, exact=False, n_jobs=1)
    (z, _), dense = timed(dense_route, *small)
    print(f"{dense_vertices:,} vertices, {KERNEL}: dense {dense:.1f} s")
    for title, found, seconds in (("exact z", exact, ours), ("estimated z", estimated, quick)):
        error = np.sqrt(np.mean((found.z - z) ** 2) / np.mean(z**2))
        print(
            f"  {title}: {seconds:.1f} s, ratio {dense / seconds:.1f}, relative error {error:.1e}"
        )
    if not np.allclose(exact.z, z, atol=0.02):  # values within their error bound are tied
        sys.exit("The exact z differs from the dense route's.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*map(int, sys.argv[1:]))
