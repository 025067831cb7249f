"""LIBSVM's solver on a precomputed Gram matrix, through the libsvm-official binding."""

import ctypes
import threading
from itertools import product

import numpy as np
from libsvm import svm
from threadpoolctl import ThreadpoolController

from halting.arrays import Floats
from halting.errors import HaltingError
from halting.svm._solver import judge
from halting.svm.fits import Fits, Job, empty_fits

ITERATION_CAP = 10_000_000
_FINISHED = b"\noptimization finished, #iter = "
_latest = threading.local()
_openmp = ThreadpoolController().select(user_api="openmp")


@svm.PRINT_STRING_FUN
def _listen(message: bytes) -> None:
    # A model carries no sign of having hit the cap; LIBSVM's log is the only witness.
    if message.startswith(_FINISHED):
        _latest.iterations = int(message.removeprefix(_FINISHED))


def require_single_precision(gram: Floats, name: str = "The Gram matrix") -> None:
    """Refuse entries that LIBSVM's kernel cache would turn into infinity."""
    largest = np.abs(gram.diagonal()).max()
    if largest > np.finfo(np.float32).max:
        raise HaltingError(
            f"{name} has entries of {largest:.1e}, which overflow LIBSVM's "
            "single-precision cache. Use the solver 'newton', or normalise the kernel."
        )


class NodeTable:
    """A Gram matrix in LIBSVM's row format, converted once; a fold is a list of row pointers."""

    def __init__(self, gram: Floats) -> None:
        require_single_precision(gram)
        n = len(gram)
        self._nodes = np.zeros((n, n + 2), dtype=svm.svm_node)
        self._nodes["index"] = np.r_[: n + 1, -1]
        self._nodes["value"][:, 0] = np.arange(1, n + 1)
        self._nodes["value"][:, 1:-1] = gram

    def solve(self, low: Floats, high: Floats, tolerance: float) -> tuple[Floats, int]:
        """Return β and the number of iterations. Each class has one bound."""
        train = np.flatnonzero(low < high)
        signs = np.where(high[train] > 0, 1.0, -1.0)
        rows = (self._nodes.ctypes.data + train * self._nodes.strides[0]).astype(np.uintp)
        problem = svm.svm_problem([], [])
        problem.l = len(train)
        problem.y = signs.ctypes.data_as(type(problem.y))
        problem.x = rows.ctypes.data_as(type(problem.x))
        # The binding's constructor would reset the process-wide log while other threads train.
        parameter = svm.svm_parameter.__new__(svm.svm_parameter)
        parameter.set_to_default_values()
        parameter.kernel_type, parameter.eps = svm.kernel_names.PRECOMPUTED, tolerance
        parameter.nr_weight = 2
        parameter.weight_label = (ctypes.c_int * 2)(1, -1)
        parameter.weight = (ctypes.c_double * 2)(high.max(), -low.min())
        svm.libsvm.svm_set_print_string_function(_listen)
        _latest.iterations = 0
        with _openmp.limit(limits=1):  # OpenMP's limit is per thread, and callers bring threads
            model = svm.toPyModel(svm.libsvm.svm_train(problem, parameter))
        beta = np.zeros(len(low))
        support = np.array(model.sv_indices[: model.l], dtype=np.int64) - 1
        beta[train[support]] = model.sv_coef[0][: model.l]
        return beta, _latest.iterations


def fit_pairs(job: Job) -> Fits:
    """Fit every pair of classes on every training set, at every cost, each from nothing."""
    fits = empty_fits(job, ITERATION_CAP)
    for p, (first, second) in enumerate(job.pairs):
        own = np.flatnonzero(np.isin(job.classes, (first, second)) & (job.weights[0] > 0))
        gram = job.gram if len(own) == len(job.gram) else job.gram[np.ix_(own, own)]
        nodes, y = NodeTable(gram), np.where(job.classes[own] == first, 1.0, -1.0)
        for (s, weights), (c, cost) in product(enumerate(job.weights), enumerate(job.costs)):
            low, high = (side(cost * y * weights[own], 0.0) for side in (np.minimum, np.maximum))
            if not (low.any() and high.any() and job.max_steps[0]):
                continue
            beta, fits.steps[s, p, c] = nodes.solve(low, high, job.tolerance)
            fits.coefficients[s, c, np.where(y > 0, second, first), own] = beta
            # LIBSVM rounds the kernel to single precision, so its own verdict is not taken.
            fits.biases[s, p, c], fits.violations[s, p, c] = judge(gram, y, low, high, beta)
    return fits
