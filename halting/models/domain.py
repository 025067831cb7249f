"""Whether a new graph is like those that a model learnt from, and how far to trust it if not.

Graphs are compared by their counts of Weisfeiler-Lehman colours, as Σ min / Σ max. On molecules
that is Tanimoto's coefficient of counted circular fingerprints. The model's own kernel will not do:
most kernels find all molecules much alike, and some cannot tell a graph from ten copies of it.

Probabilities and standard deviations are calibrated on held-out graphs, so they hold only for
graphs that are as near to the training graphs as those were. Further out, they give way to what is
known without looking at the graph.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from halting.arrays import Floats, Indices, Mask
from halting.graphs import Graphs
from halting.kernels.numbering import offsets_of
from halting.kernels.threads import run_chunks
from halting.kernels.weisfeiler_lehman import WeisfeilerLehman
from halting.models._nearest import find_nearest
from halting.models.uncertainty import sample

# A stored model's limits hold for this number of rounds alone.
ROUNDS = 3
# The shares of held-out graphs that fall outside each limit.
_TOO_FAR = 0.05
_TOO_MANY = 0.01
# A small training set may show no surplus at all, yet a chain of two more atoms is no stranger.
_HARMLESS_SURPLUS = 2.0


class Nearest(NamedTuple):
    """How some graphs stand to the training graphs.

    Attributes
    ----------
    ids : list of str
        The id of the most similar training graph, or "" if none has anything in common.
    similarity : ndarray of shape (n_graphs,)
        From 0 to 1.
    trust : ndarray of shape (n_graphs,)
        The weight of the model's own probabilities: 1 for a familiar graph, and down to 0.
    """

    ids: list[str]
    similarity: Floats
    trust: Floats

    @property
    def unfamiliar(self) -> Mask:
        """Whether each graph is unlike all the training graphs."""
        return self.trust < 1


@dataclass(frozen=True, eq=False)
class Domain:
    """The training graphs, and how far from them the held-out graphs lay.

    Attributes
    ----------
    graphs : Graphs
    ids : tuple of str
    labels : (bool, bool)
        Whether the comparison reads vertex labels, and edge labels.
    least_similarity, most_surplus : float
        The limits of familiar graphs. A graph's surplus is the most by which its count of a known
        colour exceeds that of every training graph. It finds a chain that is longer than any seen,
        which is similar enough to the longest, but whose value would be an extrapolation.
    """

    graphs: Graphs
    ids: tuple[str, ...] = field(repr=False)
    labels: tuple[bool, bool]
    least_similarity: float
    most_surplus: float

    @classmethod
    def of(
        cls, graphs: Graphs, ids: tuple[str, ...], labels: tuple[bool, bool], folds: Indices
    ) -> "Domain":
        """Set the limits by comparing each fold with the other graphs. No fold is below 0."""
        counts, chosen = _colour_counts(graphs, labels), sample(np.flatnonzero(folds >= 0))
        by_fold = [
            _compare(counts, folds != fold, chosen[folds[chosen] == fold], n_jobs=1)[1:]
            for fold in np.unique(folds[chosen])
        ]
        similarity, surplus = map(np.concatenate, zip(*by_fold, strict=True))
        # Where most graphs have labels of their own, having nothing in common is no sign.
        related = similarity[similarity > 0] if np.median(similarity) else similarity
        least, most = np.quantile(related, _TOO_FAR), np.quantile(surplus, 1 - _TOO_MANY)
        return cls(graphs.using(()), ids, labels, float(least), max(float(most), _HARMLESS_SURPLUS))

    def nearest(self, graphs: Graphs, n_jobs: int | None) -> Nearest:
        """Compare new graphs with the training graphs."""
        joined = Graphs.concatenate([self.graphs, graphs.using(())])
        known = np.arange(len(joined)) < len(self.graphs)
        counts = _colour_counts(joined, self.labels)
        places, similarity, surplus = _compare(counts, known, np.flatnonzero(~known), n_jobs)
        trust = self.most_surplus / np.maximum(surplus, self.most_surplus)
        if self.least_similarity:
            trust = np.minimum(trust, similarity / self.least_similarity)
        if self.labels[0]:  # one atom of an unknown element may change everything
            is_new = ~np.isin(joined.vertex_labels, joined.vertex_labels[known[joined.owners]])
            shares = np.bincount(joined.owners, is_new, len(joined)) / np.maximum(joined.sizes, 1)
            trust = np.minimum(trust, 1 - shares[~known])
        ids = [self.ids[place] if place >= 0 else "" for place in places.tolist()]
        return Nearest(ids, similarity, trust)


def _colour_counts(graphs: Graphs, labels: tuple[bool, bool]) -> csr_array:
    """Return graphs × colours, with the colours that the fewest graphs have first."""
    vertices, edges = ("labelled" if read else "unlabelled" for read in labels)
    kernel = WeisfeilerLehman(iterations=ROUNDS, vertices=vertices, edges=edges)
    counts = kernel._features(kernel._read(graphs))
    ranks = np.argsort(np.argsort(np.bincount(counts.indices, minlength=counts.shape[1])))
    parts = counts.data.astype(np.int64), ranks[counts.indices], counts.indptr
    return csr_array(parts, counts.shape).sorted_indices()


def _compare(
    counts: csr_array, known: Mask, rows: Indices, n_jobs: int | None
) -> tuple[Indices, Floats, Indices]:
    """Return the nearest of the `known` rows to each of `rows`, its similarity, and the surplus."""
    offsets, columns = (np.asarray(part, np.int64) for part in (counts.indptr, counts.indices))
    owners = np.repeat(np.arange(len(known)), np.diff(offsets))
    entries = np.flatnonzero(known[owners])
    entries = entries[np.argsort(columns[entries])]
    holder_offsets = offsets_of(np.bincount(columns[entries], minlength=counts.shape[1]))
    index = offsets, columns, offsets_of(counts.data), holder_offsets, owners[entries], entries
    nearest, similarity = np.empty(len(rows), np.int64), np.empty(len(rows))

    def search(chunk: slice) -> None:
        met, held = np.full(len(known), -1), np.zeros(counts.shape[1], np.int64)
        find_nearest(*index, rows[chunk], met, held, nearest[chunk], similarity[chunk])

    run_chunks(search, np.full(len(rows), len(known)), n_jobs)
    most, surplus = np.zeros(counts.shape[1], np.int64), np.zeros(len(known), np.int64)
    np.maximum.at(most, columns[entries], counts.data[entries])
    np.maximum.at(surplus, owners, (counts.data - most[columns]) * (most[columns] > 0))
    return nearest, similarity, surplus[rows]
