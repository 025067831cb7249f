"""The geometric sum near its limit, as 1ᵀM⁻¹1 with M = I − λA×, by conjugate gradients.

Hestenes and Stiefel, "Methods of Conjugate Gradients for Solving Linear Systems", 1952.

For any x with residual r = 1 − Mx, the value is 1ᵀx + xᵀr + rᵀM⁻¹r, and the last term lies
between 0 and rᵀr/gap, where the gap 1 − λμ× bounds M's eigenvalues from below.
"""

import numpy as np

from halting.arrays import Floats
from halting.jit import compiled
from halting.kernels.core.layout import Quotients
from halting.kernels.core.product import Product, advance, blend, inner, line_up
from halting.kernels.core.series import Job

# A pair that has not converged by then stays NaN, which the caller turns into an error.
_MAX_STEPS = 100_000
# The running residual drifts from the true one, so it aims at this share of the goal.
_MARGIN = 0.25


@compiled
def _apply(product: Product, decay: float, x: Floats, out: Floats) -> None:
    """Set out = Mx."""
    advance(product, x, out)
    for k in range(len(x)):
        out[k] = x[k] - decay * out[k]


@compiled
def _iterate(product: Product, decay: float, goal: float, values: Floats, job: Job) -> Floats:
    """Return an x with rᵀr ≤ goal·1ᵀx for each partner whose value is still NaN."""
    size, count = product.row_offsets[-1], len(values)
    x, residual, direction, image = np.zeros(size), np.ones(size), np.ones(size), np.empty(size)
    ones, estimates = np.ones(count), np.zeros(count)
    squares, dots, steps = np.empty(count), np.empty(count), np.empty(count)
    inner(product, residual, residual, squares)
    for _ in range(_MAX_STEPS):
        _apply(product, decay, direction, image)
        inner(product, direction, image, dots)
        moving = False
        for p in range(count):
            steps[p] = 0.0
            if np.isnan(values[p]) and squares[p] > goal * estimates[p]:
                moving, steps[p] = True, squares[p] / dots[p]
                estimates[p] += steps[p] * squares[p]
        if not moving or job.cancel[0]:
            break
        job.steps[0] += 1
        blend(product, ones, x, steps, direction)
        blend(product, ones, residual, -steps, image)
        inner(product, residual, residual, dots)
        for p in range(count):
            steps[p] = dots[p] / squares[p] if steps[p] else 0.0
            squares[p] = dots[p]
        blend(product, steps, direction, ones, residual)
    return x


@compiled
def _accept(product: Product, decay: float, goal: float, x: Floats, values: Floats) -> None:
    """Fill in the values that meet the goal by their true residual, not the running one."""
    residual, lifted = np.empty(len(x)), np.empty(len(x))
    squares, estimates = np.empty(len(values)), np.empty(len(values))
    _apply(product, decay, x, residual)
    for k in range(len(x)):
        residual[k] = 1.0 - residual[k]
        lifted[k] = 1.0 + residual[k]
    inner(product, residual, residual, squares)
    inner(product, x, lifted, estimates)
    for p in range(len(values)):
        if np.isnan(values[p]) and squares[p] <= goal * estimates[p]:
            values[p] = estimates[p]


@compiled
def solve_missing(graphs: Quotients, job: Job, series: int, goal: float) -> None:
    """Replace the NaNs that a job left in one series, where rᵀr/value reaches tolerance·gap."""
    tasks, batches, cancel = job.tasks, job.batches, job.cancel
    decay, out = job.table.rates[series], job.out[series]
    for task in range(len(tasks)):
        position = tasks[task, 3]
        for batch in range(tasks[task, 1], tasks[task, 2]):
            count = batches.partner_offsets[batch + 1] - batches.partner_offsets[batch]
            values = out[position : position + count]
            position += count
            if not cancel[0] and np.isnan(values.sum()):
                product = line_up(graphs, tasks[task, 0], batches, batch)
                x = _iterate(product, decay, goal * _MARGIN, values, job)
                _accept(product, decay, goal, x, values)
