"""The shortest-path kernel."""

from dataclasses import dataclass

import numpy as np

from halting.errors import HaltingError
from halting.graphs.collection import Graphs
from halting.kernels._subgraphs import tally_paths
from halting.kernels.features import Counts, FeatureKernel, tally
from halting.kernels.numbering import number_tuples
from halting.kernels.parameters import check_edges, option
from halting.kernels.threads import run_chunks


@dataclass(kw_only=True, eq=False, repr=False)
class ShortestPath(FeatureKernel):
    """K_SP, the dot product of the counts of (label of u, distance, label of v).

    The counts run over ordered pairs of different, connected vertices, and every edge has length
    1. Borgwardt and Kriegel, "Shortest-path kernels on graphs", ICDM 2005.

    Takes the parameters of `GraphKernel`, but never reads edge labels.

    >>> path = Graphs.from_edges([3], [(0, 1), (1, 2)], "CCO")
    >>> ShortestPath().fit(path).feature_names()[:3].tolist()
    ["('C', 1, 'C')", "('C', 1, 'O')", "('C', 2, 'O')"]
    """

    edges: str = option("unlabelled", check_edges)

    _follows_directions = True

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self._checked("edges") == "labelled":
            raise HaltingError("edges cannot be 'labelled': shortest paths use no edge labels.")

    def _count(self, graphs: Graphs) -> Counts:
        used, labels = np.unique(graphs.vertex_labels, return_inverse=True)
        alphabet = [graphs.vertex_alphabet[code] for code in used.tolist()]
        parts, cancel = [], np.zeros(1, bool)

        def work(chunk: slice) -> None:
            parts.append(tally_paths(graphs, labels, chunk.start, chunk.stop, cancel))

        run_chunks(work, graphs.sizes**2, self.n_jobs, cancel=cancel)
        owners, *kinds, counts = np.concatenate(parts).T
        columns, firsts = number_tuples(*kinds)
        examples = [field[firsts].tolist() for field in kinds]

        def names() -> list[str]:
            return [repr((alphabet[u], d, alphabet[v])) for u, v, d in zip(*examples, strict=True)]

        return Counts(tally(len(graphs), owners, columns, counts.astype(float)), names)
