"""The dataset statistics of the paper's Table 1."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from halting.arrays import Floats
from halting.graphs.collection import Graphs


def degree_profiles(graphs: Graphs) -> csr_array:
    """Count each vertex's arcs by (own label, edge label, neighbour's label).

    The dot product of two rows is the degree of that pair of vertices in the product graph.
    There is one row per vertex, and one column per triple that occurs.
    """
    sources, labels = graphs.sources, graphs.vertex_labels
    # Numbered in two steps, so that a key is below the square of an alphabet's or an array's
    # length. Codes are bounded by the alphabet, which a subset keeps whole, not by the vertices.
    ends = labels[sources] * len(graphs.vertex_alphabet) + labels[graphs.targets]
    ends = np.unique(ends, return_inverse=True)[1]
    triples, columns = np.unique(
        ends * len(graphs.edge_alphabet) + graphs.arc_labels, return_inverse=True
    )
    return csr_array(
        (np.ones(len(sources), np.int64), (sources, columns)), shape=(len(labels), len(triples))
    )


def max_product_degree(graphs: Graphs) -> int:
    """Return max Δ×, the largest degree in the product of any two of the graphs.

    By Cauchy–Schwarz it is reached by a vertex paired with itself.

    >>> max_product_degree(Graphs.from_edges([4], [(0, 1), (0, 2), (0, 3)], "CHHO"))
    5
    """
    return int(degree_profiles(graphs).power(2).sum(axis=1).max(initial=0))


def statistics(graphs: Graphs, classes: ArrayLike | None) -> dict[str, int | float | None]:
    """Return a row of Table 1. Means have two decimals, and no labels count as one label."""
    sizes, edges = graphs.sizes, graphs.edge_counts
    return {
        "graphs": len(graphs),
        "classes": None if classes is None else len(np.unique(np.asarray(classes))),
        "vertices": int(sizes.sum()),
        "edges": int(edges.sum()),
        "mean_vertices": round(float(sizes.mean()), 2),
        "mean_edges": round(float(edges.mean()), 2),
        "max_vertices": int(sizes.max()),
        "max_edges": int(edges.max()),
        "vertex_labels": len(np.unique(graphs.vertex_labels)),
        "edge_labels": len(np.unique(graphs.arc_labels)),
        "max_product_degree": max_product_degree(graphs),
    }


def extra_statistics(graphs: Graphs) -> dict[str, int | bool]:
    """Return what Table 1 has no column for: the attributes' lengths, weights and directions."""

    def width(table: Floats | None) -> int:
        return 0 if table is None else table.shape[1]

    return {
        "vertex_attributes": width(graphs.vertex_attributes),
        "edge_attributes": width(graphs.arc_attributes),
        "weighted": graphs.arc_weights is not None,
        "directed": graphs.directed,
    }
