"""A picture of a ranking: the top vertices around their seeds."""

from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from scipy.sparse.csgraph import dijkstra, shortest_path

from halting.laplacian.graph import WeightedGraph
from halting.laplacian.ranking import Ranking
from halting.render.style import (
    GREY,
    SKY,
    VERMILION,
    WIDTH,
    footnote,
    literal,
    print_style,
    save_as,
    short,
)

_MOST_SEEDS = 40  # beyond those that the top vertices are nearest to; more cannot be read
_MOST_STEPS = 4  # of a path that is drawn from a top vertex to its nearest seed
_MARK = 110  # the area of a top vertex, in square points; its rank fits inside
# Distances are drawn to this power, which gives the crowd around a hub room that long paths lose.
_SQUEEZE = 0.6
_COLOURS = LinearSegmentedColormap.from_list("ranks", ["w", SKY])  # light, for the black numbers


def save_picture(path: Path, graph: WeightedGraph, ranking: Ranking, top: int, by: str) -> None:
    """Draw the `top` vertices, coloured `by` their z or score, to a PDF or PNG."""
    best = ranking.order[: len(ranking.top(top))]
    seeds, between = _surroundings(graph, np.flatnonzero(ranking.seed), best)
    shown = np.r_[best, seeds, between]
    edges = graph.weights[shown][:, shown].toarray() > 0
    points = _layout(edges)
    of_best, of_seeds, of_between = np.split(points.T, np.cumsum([len(best), len(seeds)]), axis=1)
    with print_style():
        figure = Figure((WIDTH, 0.85 * WIDTH), layout="constrained")
        axes = figure.subplots()
        ends = points[np.argwhere(np.triu(edges, 1))]
        axes.plot(*ends.transpose(2, 1, 0), color="0.75", linewidth=0.5, zorder=1)
        axes.scatter(
            of_seeds[0], of_seeds[1], s=_MARK / 2.5, c=VERMILION, marker="s", lw=0, label="Seed"
        )
        circle: dict[str, Any] = {"s": _MARK, "edgecolors": "k", "linewidths": 0.4}
        axes.scatter([], [], c="w", label=f"Top {len(best)}, with its rank inside", **circle)
        values = getattr(ranking, by)[best]
        dots = axes.scatter(
            of_best[0], of_best[1], c=values, cmap=_COLOURS, plotnonfinite=True, **circle
        )
        if len(between):
            axes.scatter(
                of_between[0],
                of_between[1],
                s=_MARK / 8,
                c=GREY,
                lw=0,
                label="On the way to a seed",
            )
        for vertex, point in zip(np.r_[best, seeds], points, strict=False):
            _label(axes, point, str(graph.vertices[vertex]), ranking.rank[vertex])
        axes.set_axis_off()
        figure.colorbar(dots, ax=axes, shrink=0.4, label="z-score" if by == "z" else "Score")
        figure.legend(loc="outside upper center", ncols=3)
        total = np.count_nonzero(ranking.seed)
        footnote(
            figure, f"Kernel: {ranking.kernel}. Shown are {len(seeds):,} of the {total:,} seeds."
        )
        save_as(figure, path)


def _label(axes: Axes, point: np.ndarray, name: str, rank: int) -> None:
    """Write a vertex's name above it, and its rank, if it has one, inside."""
    if rank:
        axes.text(point[0], point[1], str(rank), ha="center", va="center_baseline", size=5.5)
    axes.annotate(
        literal(short(name)),
        tuple(point),
        (0, 7 if rank else 5),
        textcoords="offset points",
        ha="center",
        size=6.5,
        path_effects=[withStroke(linewidth=1.5, foreground="white")],
    )


def _surroundings(
    graph: WeightedGraph, seeds: np.ndarray, best: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the seeds to show, and the other vertices on short paths to them from the `best`."""
    steps, toward, nearest = dijkstra(
        graph.weights,
        indices=seeds,
        unweighted=True,
        min_only=True,
        return_predecessors=True,
        limit=_MOST_STEPS,
    )
    walkers = near = best[np.isfinite(steps[best])]
    passed = []
    for _ in range(_MOST_STEPS):
        walkers = toward[walkers[steps[walkers] > 1]]
        passed.append(walkers)
    links = (graph.weights[best][:, seeds] > 0).sum(axis=0)
    most_linked = np.argsort(-links, kind="stable")[:_MOST_SEEDS]
    if links.any():
        most_linked = most_linked[links[most_linked] > 0]
    return np.union1d(nearest[near], seeds[most_linked]), np.setdiff1d(np.concatenate(passed), best)


def _layout(edges: np.ndarray) -> np.ndarray:
    """Place vertices so that distances follow the graph's. Separate parts lie just beyond reach."""
    steps = shortest_path(edges, unweighted=True)
    steps[np.isinf(steps)] = steps[np.isfinite(steps)].max() + 1
    distances = {vertex: dict(enumerate(row)) for vertex, row in enumerate(steps**_SQUEEZE)}
    return np.array(list(nx.kamada_kawai_layout(nx.empty_graph(len(edges)), distances).values()))
