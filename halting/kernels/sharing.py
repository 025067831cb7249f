"""How the Gram matrices of several settings share their work.

A kernel names its `Pass` with `_pass_key` and makes it with `_start_pass`. The cache hands all the
kernels with one key to one pass.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from halting.arrays import Floats
from halting.graphs.collection import Graphs


class Pass(ABC):
    """A collection, prepared for the Gram matrices of some related kernels.

    A matrix has the bits that the kernel's own `fit_transform` gives, whatever is computed with it.
    """

    @abstractmethod
    def check(self, kernel: Any) -> None:
        """Refuse a kernel that diverges, overflows or cannot fit, without computing its matrix."""

    @abstractmethod
    def matrices(self, kernels: Sequence[Any], progress: bool = False) -> Iterator[Floats]:
        """Yield the unnormalised Gram matrix of each kernel, all of which have passed `check`.

        Meanwhile a pass may hold about half a matrix for each kernel.
        """


# Does what `Pass.matrices` does, perhaps on other machines.
Compute = Callable[[Pass, Sequence[Any], bool], Iterator[Floats]]


def compute_here(shared: Pass, kernels: Sequence[Any], progress: bool) -> Iterator[Floats]:
    return shared.matrices(kernels, progress)


class OneByOne(Pass):
    """The pass of kernels that share nothing."""

    def __init__(self, graphs: Graphs) -> None:
        self.graphs = graphs

    def check(self, kernel: Any) -> None:
        kernel._fit(self.graphs)

    def matrices(self, kernels: Sequence[Any], progress: bool = False) -> Iterator[Floats]:
        return (kernel._fit_gram(self.graphs) for kernel in kernels)


class RowPass(Pass):
    """A pass whose work can be cut into blocks of rows, which other machines can compute.

    The pass chooses what a row is, such as a graph against all the graphs before it. The rows
    depend on the collection alone, and their values do not depend on where blocks are cut. The pass
    reaches other machines as a pickle.
    """

    @abstractmethod
    def use_threads(self, n_jobs: int) -> None:
        """Compute rows on this many threads from now on."""

    @abstractmethod
    def row_costs(self) -> Floats:
        """Return the rough number of operations in each row."""

    @abstractmethod
    def rows(self, kernels: Sequence[Any], block: slice, progress: bool = False) -> Floats:
        """Return the values of consecutive rows, end to end, of shape (n_kernels, n_values)."""

    @abstractmethod
    def assemble(self, values: Floats) -> Floats:
        """Return a Gram matrix, given one kernel's values of all the rows."""

    def matrices(self, kernels: Sequence[Any], progress: bool = False) -> Iterator[Floats]:
        return map(self.assemble, self.rows(kernels, slice(None), progress))
