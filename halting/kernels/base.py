"""What every kernel between graphs shares: the transformer interface, labels, normalisation."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from halting.arrays import Floats
from halting.errors import HaltingError
from halting.graphs.collection import Graphs
from halting.graphs.convert import as_graphs
from halting.kernels.parameters import Option, check_edges, check_vertices, option, options_of
from halting.kernels.sharing import OneByOne, Pass
from halting.kernels.unused import has_edge_labels, notice_unused
from halting.resources import require_memory


def require_matrix(rows: int, columns: int) -> None:
    """Refuse a matrix that does not fit beside the working copy that every kernel may need."""
    require_memory(
        16 * rows * columns,
        f"Computing a {rows:,} × {columns:,} kernel matrix",
        "Use fewer graphs.",
    )


def normalize_matrix(matrix: Floats, row_norms: Floats, column_norms: Floats) -> Floats:
    """Divide k(G, G′) by √(k(G, G)·k(G′, G′)) in place, given those two; 0 where either is 0.

    >>> normalize_matrix(np.array([[4.0, 3.0, 0.0]]), np.array([4.0]), np.array([4.0, 9.0, 0.0]))
    array([[1. , 0.5, 0. ]])
    """

    def split(norms: Floats) -> tuple[Floats, Floats]:
        # One root of the product keeps the diagonal at exactly 1. Powers of two are set aside so
        # that the product cannot overflow.
        scales = np.ldexp(1.0, np.frexp(norms)[1] // 2)
        return np.where(norms > 0, norms / scales / scales, np.inf), scales

    rests, scales = split(column_norms)
    for row, rest, scale in zip(matrix, *split(row_norms), strict=True):
        row /= np.sqrt(rest * rests) * scale * scales
    return matrix


@dataclass(kw_only=True, eq=False, repr=False)
class GraphKernel(TransformerMixin, BaseEstimator, ABC):
    """A transformer from graphs to their kernel values against the graphs it was fitted on.

    Parameters
    ----------
    normalize : bool, default=False
        Divide k(G, G′) by √(k(G, G)·k(G′, G′)). A graph with k(G, G) = 0 gets zeros.
    vertices : {"labelled", "unlabelled", "degree"}, default="labelled"
        Use the vertex labels, ignore them, or put each vertex's degree in their place.
    edges : {"labelled", "unlabelled"}, default="labelled"
        Use the edge labels, or ignore them.
    vertex_label, edge_label : str, default="label"
        The attributes that hold the labels of NetworkX graphs.
    n_jobs : int, default=None
        The number of threads; None or -1 means every core. The result does not depend on it.

    Attributes
    ----------
    graphs_ : Graphs
        The fitted graphs, with the labels that the kernel reads.
    """

    normalize: bool = False
    vertices: str = option("labelled", check_vertices)
    edges: str = option("labelled", check_edges)
    vertex_label: str | None = "label"
    edge_label: str | None = "label"
    n_jobs: int | None = None

    # A kernel that sets this counts arcs, so an undirected edge equals two opposite arcs.
    _follows_directions: ClassVar[bool] = False
    # Off in the kernels of a search, which gets one notice for all of them together.
    _notices_unused = True

    @property
    def has_features(self) -> bool:
        """Whether the kernel has explicit `features` with these parameters."""
        return False

    def fit(self, X: Any, y: Any = None, *, settled: Mapping[str, Any] | None = None) -> Self:
        """Keep the graphs X: a dataset's graphs, or a list of NetworkX graphs. y is ignored.

        `settled`, from an earlier fit, scales the attributes as that fit did instead of by X.
        """
        graphs = self._start_fit(X, settled)
        self._fit(graphs)
        self.graphs_ = graphs
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Fit, and return the Gram matrix of X, of shape (n_graphs, n_graphs)."""
        graphs = self._start_fit(X)
        require_matrix(len(graphs), len(graphs))
        matrix = self._fit_gram(graphs)
        self.graphs_ = graphs
        if self.normalize:
            normalize_matrix(matrix, matrix.diagonal(), matrix.diagonal())
        return matrix

    def transform(self, X: Any) -> Floats:
        """Return the kernel between X and the fitted graphs, of shape (n_graphs, n_fitted)."""
        graphs, split = self._after_fitted(X), len(self.graphs_)
        require_matrix(len(graphs) - split, split)
        matrix, norms = self._block(graphs, split)
        if self.normalize:
            normalize_matrix(matrix, norms[split:], norms[:split])
        return matrix

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns of `transform` by the fitted graphs' positions, as `set_output` asks."""
        check_is_fitted(self, "graphs_")
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{position}" for position in range(len(self.graphs_))], object)

    def settled(self) -> dict[str, Any]:
        """Return the scales that `fit` took from the attributes, as plain lists; often none."""
        check_is_fitted(self, "graphs_")
        return dict(self._scales)

    def _start_fit(self, X: Any, settled: Mapping[str, Any] | None = None) -> Graphs:
        self._check_parameters()
        given = self._convert(X)
        graphs = self._read(given)
        # If this fit is refused, the graphs of an earlier one must not meet these scales.
        self.__dict__.pop("graphs_", None)
        self._scales = self._measure(graphs) if settled is None else dict(settled)
        if self._notices_unused:
            declined = self._checked("edges") != self._options()["edges"].default
            ignored = not (declined or self._reads_edge_labels)
            unread = ignored and has_edge_labels(X, self.edge_label)
            notice_unused(given, [self], unread_labels=unread)
        return graphs

    def _measure(self, graphs: Graphs) -> dict[str, Any]:
        """Return the scales of the attributes that it reads."""
        return {}

    @classmethod
    @cache
    def _options(cls) -> dict[str, Option]:
        """Return the parameters that configs may set, by their names there, its own first."""
        bases = [options_of(base) for base in cls.__mro__[1:] if issubclass(base, GraphKernel)]
        ordered = sorted(
            options_of(cls).values(), key=lambda one: sum(one.argument in base for base in bases)
        )
        return {one.name: one for one in ordered}

    def _checked(self, argument: str) -> Any:
        """Return an option's value in canonical form, as it may have been given as text."""
        declared, value = options_of(type(self))[argument], getattr(self, argument)
        unset = value is None and declared.default is None
        return None if unset else declared.check(argument, value)

    def _implied(self) -> dict[str, Any]:
        """Return the options whose values follow from other options, by their names in configs."""
        return {}

    def _settled(self, graphs: Graphs) -> dict[str, Any]:
        """Return the numbers that words such as "max" stand for, by their names in configs."""
        return {}

    def _uses(self) -> tuple[str, ...]:
        """Return the names of the attributes and weights that it reads; see `Graphs.using`."""
        return ()

    @property
    def _reads_vertex_labels(self) -> bool:
        return self._checked("vertices") == "labelled"

    @property
    def _reads_edge_labels(self) -> bool:
        return self._checked("edges") == "labelled"

    def _keys(self) -> dict[str, Any]:
        """Return where `as_graphs` finds attributes and weights, if not under the usual keys."""
        return {}

    def _pass_key(self) -> Hashable:
        """Return a key that is equal for kernels whose Gram matrices one pass can compute."""
        return type(self), self._checked("vertices"), self._checked("edges"), self._uses()

    def _start_pass(self, graphs: Graphs) -> Pass:
        """Prepare graphs, which `_read` returned, for every kernel with this one's key."""
        return OneByOne(graphs)

    def _check_parameters(self) -> None:
        """Check each option. A kernel extends this with the checks that involve several."""
        for argument in options_of(type(self)):
            self._checked(argument)
        if not isinstance(self.normalize, bool | np.bool_):
            raise HaltingError(f"normalize must be True or False, not {self.normalize!r}.")

    def _convert(self, X: Any) -> Graphs:
        return as_graphs(
            X,
            vertex_label=self.vertex_label if self._reads_vertex_labels else None,
            edge_label=self.edge_label if self._reads_edge_labels else None,
            **self._keys(),
        )

    def _read(self, X: Any) -> Graphs:
        """Return X as a collection with the labels that the options ask for."""
        vertices, edges = self._checked("vertices"), self._checked("edges")
        graphs = self._convert(X)
        if graphs.directed and not self._follows_directions:
            raise HaltingError(
                f"{type(self).__name__} is defined for undirected graphs only. Ignore the "
                "directions, with --undirected or NetworkX's to_undirected()."
            )
        if vertices == "degree":
            alphabet = tuple(range(graphs.degrees.max(initial=0) + 1))
            graphs = replace(graphs, vertex_labels=graphs.degrees, vertex_alphabet=alphabet)
        elif vertices == "unlabelled":
            codes = np.zeros_like(graphs.vertex_labels)
            graphs = replace(graphs, vertex_labels=codes, vertex_alphabet=(None,))
        if edges == "unlabelled":
            codes = np.zeros_like(graphs.arc_labels)
            graphs = replace(graphs, arc_labels=codes, edge_alphabet=(None,))
        return graphs.using(self._uses())

    def _after_fitted(self, X: Any) -> Graphs:
        """Return the fitted graphs followed by X, which gives unseen labels codes of their own."""
        check_is_fitted(self, "graphs_")
        return Graphs.concatenate([self.graphs_, self._read(X)])

    def _fit(self, graphs: Graphs) -> None:
        """Settle the parameters that depend on the graphs."""

    @abstractmethod
    def _fit_gram(self, graphs: Graphs) -> Floats:
        """Do what `_fit` does, and return the unnormalised Gram matrix, exactly symmetric."""

    @abstractmethod
    def _block(self, graphs: Graphs, split: int) -> tuple[Floats, Floats]:
        """Return the Gram matrix's block [split:, :split], and its whole diagonal."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags
