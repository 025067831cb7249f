"""The explicit features of walk kernels: how many walks spell each sequence of labels.

A walk of the product graph is a pair of walks with the same labels. So W_l is the dot product of
the two graphs' counts of the sequences (vertex label, edge label, …, vertex label) with l edges
(Kriege, Neumann, Kersting and Mutzel, "Explicit versus Implicit Graph Feature Maps: A Computational
Phase Transition for Walk Kernels", ICDM 2014). Their number can grow exponentially with l.
"""

from collections.abc import Iterator, Sequence
from math import sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from halting.arrays import Floats, Indices
from halting.graphs.collection import Graphs
from halting.kernels.features import Counts
from halting.kernels.numbering import number_tuples, run_starts
from halting.resources import require_memory

# The peak of `extend`, for each (sequence, first vertex) that it may find, without the labels.
_BYTES_PER_ENTRY = 64
# A count and its place, in its own length's matrix and in two copies while those are joined.
_BYTES_PER_KEPT = 48
# Features are tried on one graph in this many first, which costs little and foresees their size.
_TRIAL_SHARE = 32
# A trial can be unlucky, so it refuses only what needs this many times the available memory.
_TRIAL_SLACK = 2
_REMEDY = "It may need far more. Use fewer steps or labels, or the Gram matrix instead."


class LabelSequences:
    """The sequences of one length that a collection's walks spell. It starts at length 0.

    Attributes
    ----------
    codes : ndarray of shape (n_sequences, 2·length + 1)
        Vertex and edge labels in turn, sorted from the last label to the first.
    by_vertex : csr_array of shape (n_sequences, n_vertices)
        The number of walks that spell each sequence from each vertex.
    """

    def __init__(self, graphs: Graphs) -> None:
        self.graphs = graphs
        labels, sources = graphs.vertex_labels, graphs.sources
        count = len(labels)
        numbers, examples = number_tuples(labels)
        self.codes: NDArray[np.int32] = labels[examples, None].astype(np.int32)
        self.by_vertex = _incidence(numbers, np.arange(count), (len(examples), count))
        self._owners = _incidence(np.arange(count), graphs.owners, (count, len(graphs)))

        # An arc puts a *prefix* (vertex label, edge label) before a walk from its target. A *slot*
        # is a prefix with the arc's source, and slots are sorted by prefix.
        prefixes, examples = number_tuples(graphs.arc_labels, labels[sources])
        self._prefix_codes = np.column_stack([labels[sources], graphs.arc_labels])[examples]
        slots, examples = number_tuples(prefixes, sources)
        self._slot_prefixes, self._slot_vertices = prefixes[examples], sources[examples]
        self._slots = _incidence(graphs.targets, slots, (count, len(examples)))

    @property
    def length(self) -> int:
        return self.codes.shape[1] // 2

    def next_entries(self) -> int:
        """Return a bound on the entries of `by_vertex` after `extend`, which is also its work."""
        return int(np.diff(self._slots.indptr)[self.by_vertex.indices].sum())

    def next_bytes(self) -> int:
        """Return a bound on the memory that `extend` needs."""
        most = min(self.next_entries(), len(self.codes) * len(self._prefix_codes))
        return _BYTES_PER_ENTRY * self.next_entries() + 2 * most * (self.codes[:1].nbytes + 8)

    def extend(self) -> None:
        """Go on to the sequences that are one step longer."""
        # Row s counts the walks that go on as sequence s, by slot. Each run of one prefix within
        # a row is a new sequence.
        by_slot = self.by_vertex @ self._slots
        by_slot.sort_indices()
        rests = np.repeat(np.arange(len(self.codes)), np.diff(by_slot.indptr))
        prefixes = self._slot_prefixes[by_slot.indices]
        starts = run_starts(rests, prefixes)
        parts = [self._prefix_codes[prefixes[starts]], self.codes[rests[starts]]]
        self.codes = np.concatenate(parts, axis=1, dtype=np.int32)
        self.by_vertex = csr_array(
            (by_slot.data, self._slot_vertices[by_slot.indices], np.append(starts, by_slot.nnz)),
            shape=(len(starts), self.by_vertex.shape[1]),
        )

    def by_graph(self) -> csr_array:
        """Return the counts of shape (n_sequences, n_graphs)."""
        return self.by_vertex @ self._owners

    def multiplicities(self) -> Floats:
        """Return 2 for a sequence that also stands for its reverse, 0 for that, and else 1.

        An undirected graph spells a sequence as often as its reverse, so one of them is enough.
        """
        reverses = self.codes[:, ::-1]
        first_difference = np.arange(len(reverses)), (self.codes != reverses).argmax(axis=1)
        return 1.0 + np.sign(self.codes[first_difference] - reverses[first_difference])


def _incidence(rows: Indices, columns: Indices, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)


def sequence_counts(graphs: Graphs, weights: Sequence[float], by_vertex: bool = False) -> Counts:
    """Return the counts of each length times the root of its weight, by graph or by first vertex.

    Lengths without weight have no columns.

    >>> counts = sequence_counts(Graphs.from_edges([2], [(0, 1)], "CO", [2]), [0, 4])
    >>> counts.matrix.toarray(), counts.names()
    (array([[2., 2.]]), ["('O', 2, 'C')", "('C', 2, 'O')"])
    """
    _foresee(graphs, weights)
    parts, codes = [], []
    for listed in _weighted_lengths(graphs, weights, scale=1):
        counts = listed.by_vertex if by_vertex else listed.by_graph()
        parts.append(counts * sqrt(weights[listed.length]))
        codes.append(listed.codes)

    def names() -> list[str]:
        return [_name(graphs, sequence) for part in codes for sequence in part.tolist()]

    return Counts(vstack(parts, format="csr").T.tocsr(), names)


def _foresee(graphs: Graphs, weights: Sequence[float]) -> None:
    """Refuse early, from a sample of the graphs, features that are far too many."""
    if len(graphs) > _TRIAL_SHARE:
        sample = graphs[::_TRIAL_SHARE]
        scale = len(graphs) / len(sample) / _TRIAL_SLACK
        for _ in _weighted_lengths(sample, weights, scale):
            pass


def _weighted_lengths(
    graphs: Graphs, weights: Sequence[float], scale: float
) -> Iterator[LabelSequences]:
    """Yield the listing at each length with a weight, unless `scale` times it cannot fit."""
    listed, lengths = LabelSequences(graphs), np.flatnonzero(weights)
    kept = 0
    for length in range(lengths[-1] + 1):
        if weights[length]:
            yield listed
            kept += listed.codes.nbytes + _BYTES_PER_KEPT * listed.by_vertex.nnz
        if length == lengths[-1]:
            return
        # A walk can always turn back, so no later length has fewer entries than this one.
        later = 0 if graphs.directed else (lengths > length + 1).sum() * listed.by_vertex.nnz
        needed = scale * (kept + listed.next_bytes() + _BYTES_PER_KEPT * later)
        require_memory(needed, f"Listing the walks of up to {lengths[-1]} steps", _REMEDY)
        listed.extend()


def _name(graphs: Graphs, sequence: list[int]) -> str:
    alphabets = (graphs.vertex_alphabet, graphs.edge_alphabet)
    labels = tuple(alphabets[place % 2][code] for place, code in enumerate(sequence))
    return repr(labels if len(labels) > 1 else labels[0])
