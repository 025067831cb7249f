"""Applying a model to new graphs, a batch at a time."""

import warnings
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from itertools import chain, combinations, islice
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from scipy.linalg import LinAlgError
from scipy.sparse import csr_array, eye_array
from tqdm import tqdm

from halting.arrays import Floats, Indices
from halting.errors import HaltingError, HaltingWarning
from halting.graphs import Graphs
from halting.graphs.molecules import Ion
from halting.kernels.base import GraphKernel, normalize_matrix
from halting.models.domain import Nearest
from halting.models.mismatch import NAMED, LabelWatch, RangeWatch, listed
from halting.models.uncertainty import Conditioned, probabilities, sample
from halting.selection.learners import margin_weights, winners
from halting.selection.matrices import FixedKernel
from halting.selection.metrics import Answers
from halting.svm.multiclass import count_votes

if TYPE_CHECKING:
    from halting.models.model import Model

# The most new graphs in one block. Each block prepares the support graphs again, so it is large.
BATCH = 16_384
# Decision values held at once: 130 MB. Three hundred classes have 44,850 for each sample.
BLOCK_ENTRIES = 2**24


def feature_layout(features: csr_array) -> str:
    """Return a hash of which graph has which column."""
    ordered = features.sorted_indices()
    places = np.concatenate([ordered.indptr, ordered.indices], dtype="<i8")
    return sha256(places.data).hexdigest()[:16]


class Cases(NamedTuple):
    """New graphs, what messages call them, and a row of descriptors for each if there are any."""

    graphs: Graphs
    names: Sequence[Hashable]
    descriptors: Floats


class Predictor:
    """A model with its kernel fitted.

    On leaving a ``with`` block, it warns of unseen labels, and of descriptors far out of range.
    """

    def __init__(self, model: "Model", n_jobs: int | None = None, progress: bool = False) -> None:
        self.model, self.n_jobs, self._progress = model, n_jobs, progress
        self.fixed = FixedKernel(model.setting, model.normalize, model.settled)
        self.kernel: Any = self.fixed.fit(model.support, n_jobs)
        self.sign = -1 if model.positive_first else 1  # makes a score rise with the positive class
        self._labels = LabelWatch(self.kernel, model.support)
        self._ranges = model.terms and RangeWatch(model.terms)
        self._pairs = np.array(list(combinations(range(len(model.classes)), 2)))
        if model.method == "features":
            features = self.kernel.features()
            if (feature_layout(features), features.shape[1]) != (
                model.layout,
                model.coefficients.shape[1],
            ):
                raise HaltingError(
                    "The model's weights do not match the features of its graphs as this release "
                    "numbers them. Train the model again."
                )
        if not model.converged:
            message = "The model did not converge in training, so its predictions may be wrong."
            warnings.warn(message, HaltingWarning, stacklevel=3)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:
            self._labels.warn()
            if self._ranges:
                self._ranges.warn()

    @cached_property
    def mixing(self) -> csr_array:
        """The matrix that turns the model's functions into its scores, or its value."""
        if self.model.is_pairwise:
            return margin_weights(self._pairs.tolist(), len(self.model.classes))
        return eye_array(len(self.model.biases), format="csr")

    def as_trained(self, graphs: Graphs) -> Graphs:
        """Return the graphs, without their atoms' charges if the model was trained without them."""
        if self.model.charges:
            return graphs
        plain = (one.element if isinstance(one, Ion) else one for one in graphs.vertex_alphabet)
        return Graphs.concatenate([replace(graphs, vertex_alphabet=tuple(plain))])

    def answers(self, cases: Cases) -> Answers:
        """Return class codes and scores, or values."""
        model, names = self.model, cases.names
        self._labels.see(graphs := self.as_trained(cases.graphs), names)
        if self._ranges:
            self._ranges.see(cases.descriptors, names)
        explicit = model.method == "features"
        read = self.kernel.features if explicit else self.kernel.transform
        predicted, scores = [], []
        for batch in self.batches(len(graphs), 0 if explicit else len(model.support)):
            try:
                block = read(graphs[batch])
            except HaltingError:
                self._name_infinite_graphs(graphs[batch], names[batch])
                raise
            outputs = block @ model.coefficients.T + model.biases
            if model.terms:
                outputs += model.terms.scaled(cases.descriptors[batch]) @ model.terms.slopes.T
            scores.append(outputs @ self.mixing)
            predicted.append(self._decide(outputs))
        return Answers(np.concatenate(predicted), None if model.is_regressor else np.vstack(scores))

    def nearest(self, cases: Cases) -> Nearest | None:
        """Compare graphs with the training graphs, if the model holds those."""
        if (domain := self.model.domain) is None:
            return None
        graphs = cases.graphs
        parts = [domain.nearest(graphs[b], self.n_jobs) for b in self.batches(len(graphs), 0)]
        ids, similarity, trusts = zip(*parts, strict=True)
        trust = np.concatenate(trusts)
        if terms := self.model.terms:
            trust = np.minimum(trust, terms.trust(cases.descriptors).min(axis=1))
        return Nearest([*chain(*ids)], np.concatenate(similarity), trust)

    def probabilities(self, scores: Floats, nearest: Nearest | None) -> Floats:
        """Return each class's probability. The share that is not trusted goes by the `prior`."""
        assert self.model.sigmoids is not None
        own = probabilities(scores, self.model.sigmoids)
        if nearest is None or self.model.prior is None:
            return own
        return nearest.trust[:, None] * own + (1 - nearest.trust[:, None]) * self.model.prior

    def deviations(self, cases: Cases, values: Floats, nearest: Nearest | None) -> Floats:
        """Return the standard deviation of a new measurement on each graph, about its value.

        As far as a graph is not trusted, its measurement may be like any of the training targets.
        """
        assert self.model.process is not None
        graphs, (kernel, known, process) = self.as_trained(cases.graphs), self._conditioned
        parts = []
        for batch in self.batches(len(graphs), len(kernel.graphs_)):
            block, own = kernel_block(kernel, graphs[batch])
            if terms := self.model.terms:
                extra = terms.scaled(cases.descriptors[batch])
                block, own = block + extra @ terms.support[known].T, own + (extra**2).sum(axis=1)
            parts.append(process.variances(block, own))
        variances = self.model.process.amplitude * np.concatenate(parts)
        if nearest is not None and self.model.prior is not None:
            mean, variance = self.model.prior
            variances += (1 - nearest.trust) * (variance + (values - mean) ** 2)
        return np.sqrt(variances)

    def batches(self, n_graphs: int, width: int) -> Iterator[slice]:
        """Yield runs of graphs that are small enough to have `width` numbers each."""
        size = max(1, min(BATCH, BLOCK_ENTRIES // max(width, len(self.model.biases))))
        starts = range(0, n_graphs, size)
        hidden = None if self._progress and len(starts) > 1 else True
        for start in tqdm(starts, "Predicting", leave=False, unit="batch", disable=hidden):
            yield slice(start, start + size)

    def _decide(self, outputs: Floats) -> np.ndarray:
        if self.model.is_pairwise:
            return count_votes(outputs, self._pairs, len(self.model.classes)).argmax(axis=1)
        return outputs[:, 0] if self.model.is_regressor else winners(outputs)

    @cached_property
    def _conditioned(self) -> tuple[GraphKernel, Indices, Conditioned]:
        """The process, with the kernel and the positions of the support graphs that it knows."""
        model, known = self.model, np.arange(len(self.model.support))
        assert model.process is not None
        if model.basis is not None:
            known = model.basis
        elif model.method != "gram":  # in format 2
            known = sample(known)
            if len(known) < model.training["graphs"]:
                warnings.warn(
                    "This model's standard deviations are not calibrated, and are too large. "
                    "Train it again.",
                    HaltingWarning,
                    stacklevel=4,
                )
        kernel = self.fixed.fit(graphs := model.support[known], self.n_jobs)
        gram = np.vstack(
            [kernel.transform(graphs[b]) for b in self.batches(len(graphs), len(graphs))]
        )
        if model.terms:
            gram += model.terms.support[known] @ model.terms.support[known].T
        try:
            return kernel, known, Conditioned(gram, model.process.penalty)
        except LinAlgError:
            raise HaltingError(
                f"The model's kernel ({model.setting}) is not positive definite on its training "
                "graphs, so it gives no standard deviations. Predict the values alone."
            ) from None

    def _name_infinite_graphs(self, graphs: Graphs, names: Sequence[Hashable]) -> None:
        """Raise an error for the graphs on which the kernel diverges or overflows, if any."""
        self.kernel._after_fitted(graphs).using(self.model.setting.uses)  # other faults come first

        def fails(index: int) -> bool:
            try:
                self.fixed.fit(graphs[[index]], n_jobs=1)
            except HaltingError:
                return True
            return False

        culprits = list(islice(filter(fails, range(len(graphs))), NAMED + 1))
        if culprits:
            raise HaltingError(
                f"The model's kernel ({self.model.setting}) diverges or overflows on these graphs: "
                f"{listed([names[index] for index in culprits])}. They have many more walks than "
                "the training graphs. Remove them, or train again with a smaller lambda, fewer "
                "steps, or --kernel weisfeiler-lehman."
            ) from None


def kernel_block(kernel: GraphKernel, graphs: Graphs) -> tuple[Floats, Floats]:
    """Return what `transform` does, and each new graph's kernel value with itself."""
    split = len(kernel.graphs_)
    block, norms = kernel._block(kernel._after_fitted(graphs), split)
    if not kernel.normalize:
        return block, norms[split:]
    # A graph with k(G, G) = 0 is unlike all others, which leaves it the whole prior variance.
    return normalize_matrix(block, norms[split:], norms[:split]), np.ones(len(graphs))
