"""The pictures of Smola and Kondor's slides, on generated graphs."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import CenteredNorm, PowerNorm
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.datasets import make_moons

from halting.laplacian.graph import WeightedGraph
from halting.laplacian.kernels import Diffusion, InverseCosine, Pseudoinverse, PStep, Regularized
from halting.render.style import LINES, WIDTH, print_style, save

_KERNELS = {
    "Regularised, σ = 5": Regularized(5),
    "Diffusion, σ = 5": Diffusion(5),
    "4-step walk, a = 2": PStep(4),
}


def draw_figures(folder: Path) -> list[Path]:
    """Write each picture as PDF and PNG, and return the paths."""
    pictures = {"vertex-kernels": _vertex_kernels, "regularizers": _curves, "two-moons": _two_moons}
    with print_style():
        return [path for name, draw in pictures.items() for path in save(draw(), folder / name)]


def _frame(axes: Axes, title: str) -> None:
    axes.set(title=title, aspect="equal")
    axes.set_axis_off()


def _draw_edges(axes: Axes, points: np.ndarray, graph: WeightedGraph, color: str = "0.7") -> None:
    segments = points[np.transpose(sparse.triu(graph.weights).nonzero())]
    axes.add_collection(LineCollection(list(segments), colors=color, linewidths=0.4, zorder=1))


def _draw_column(axes: Axes, points: np.ndarray, vertex: int, **style: Any) -> Any:
    """Colour the vertices, and ring the one whose column of the kernel this is."""
    dots = axes.scatter(*points.T, edgecolors="0.25", linewidths=0.3, zorder=2, **style)
    x, y = points[vertex]
    axes.scatter(x, y, s=4 * style["s"], c="none", edgecolors="k", lw=0.9, zorder=3)
    return dots


def _vertex_kernels() -> Figure:
    lattice = np.indices((9, 9)).reshape(2, -1).T
    points = lattice + np.random.default_rng(0).uniform(-0.22, 0.22, lattice.shape)
    graph, vertex = WeightedGraph.from_points(points, neighbors=3), len(points) // 2
    figure = Figure((WIDTH, 2.3), layout="constrained")
    for axes, (title, kernel) in zip(figure.subplots(1, 3), _KERNELS.items(), strict=True):
        column = kernel.matrix(graph)[vertex]
        _draw_edges(axes, points, graph)
        shades = {"cmap": "viridis_r", "norm": PowerNorm(0.5, 0, 1, clip=True)}
        dots = _draw_column(axes, points, vertex, c=column / column.max(), s=36, **shades)
        _frame(axes, title)
    ticks = [0, 0.05, 0.2, 0.5, 1]
    figure.colorbar(dots, ax=figure.axes, ticks=ticks, label="K(ringed, u) over its maximum")
    return figure


def _curves() -> Figure:
    figure = Figure((WIDTH, 2.8), layout="constrained")
    penalty, gain = figure.subplots(1, 2)
    eigenvalues = np.linspace(0, 2, 400, endpoint=False)
    kernels = {**_KERNELS, "Inverse cosine": InverseCosine()}
    for (label, kernel), line in zip(kernels.items(), LINES, strict=False):
        gains = kernel._remap(eigenvalues, 1)
        penalty.plot(eigenvalues, gains[0] / gains, **line | {"marker": ""}, label=label)
        gain.plot(eigenvalues, gains / gains[0], **line | {"marker": ""})
    penalty.set(title="The regulariser", ylabel="r(λ) / r(0)", yscale="log", ylim=(0.8, 1e4))
    gain.set(title="The kernel's eigenvalue", ylabel="r(0) / r(λ)")
    for axes in (penalty, gain):
        axes.set(xlabel="Eigenvalue λ of the normalized Laplacian", xlim=(0, 2))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def _two_moons() -> Figure:
    points, moon = make_moons(200, shuffle=False, noise=0.08, random_state=0)
    # The sparsest neighbour graph that is connected: L† says nothing across components.
    neighbors, graph = next(
        (count, graph)
        for count in range(2, len(points))
        if (graph := WeightedGraph.from_points(points, neighbors=count)).n_components == 1
    )
    inverse, vertex = Pseudoinverse(laplacian="combinatorial").matrix(graph), 0
    figure = Figure((WIDTH, 4.6), layout="constrained")
    data, edges, column, matrix = figure.subplots(2, 2).flat
    for side, marker in enumerate("o^"):
        data.scatter(*points[moon == side].T, s=9, c=LINES[side]["color"], marker=marker, lw=0)
    _frame(data, "Two moons")
    _draw_edges(edges, points, graph, "0.45")
    edges.scatter(*points.T, s=4, c="k", lw=0, zorder=2)
    _frame(edges, f"Graph of the {neighbors} nearest neighbours")
    shades: dict[str, Any] = {"cmap": "RdBu", "norm": CenteredNorm(0, np.abs(inverse).max())}
    _draw_edges(column, points, graph)
    _draw_column(column, points, vertex, c=inverse[vertex], s=16, **shades)
    _frame(column, "Inverse Laplacian, seen from the ringed vertex")
    image = matrix.imshow(inverse, interpolation="none", **shades)
    matrix.set_title("Inverse Laplacian, all pairs")
    matrix.set_xticks([50, 150], ["upper moon", "lower moon"])
    matrix.set_yticks([50, 150], ["upper moon", "lower moon"], rotation=90, va="center")
    matrix.tick_params(length=0)
    figure.colorbar(image, ax=matrix, label="L†(u, v)")
    return figure
