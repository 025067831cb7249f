"""A proven estimate of a geometric sum's tail, which lets the sum stop some terms earlier.

The terms are moments, m_l = ∫sˡ, of a positive measure on the eigenvalues s of λA×, |s| ≤ r, and
the sum is ∫1/(1 − s). Let the last term be m_L, and R(s) = s^(L/2−3)·q(s) for a cubic q with
q(1) = 1. Then

    1/(1 − s) = (1 − s·R²)/(1 − s) + s·R²/(1 − s).

The first part integrates to Σ q_i·q_j·S_L−6+i+j, an average of the last partial sums S. The second
is at most r/(1 − r)·∫R² in size, and ∫R² = qᵀHq with H_ij = m_L−6+i+j. Taking q = s³ gives the
plain sum and its bound; the best q makes the bound far smaller.
"""

from halting.arrays import Floats
from halting.jit import borrowing

WINDOW = 7
_ORDER = 4
# Added to H's diagonal, relatively. It keeps H positive definite and covers the rounding of the
# terms, and it can only raise qᵀHq.
_RIDGE = 1e-9


@borrowing
def best_cubic(terms: Floats, work: Floats) -> float:
    """Put the q that minimises qᵀHq, H⁻¹1/1ᵀH⁻¹1, in work[4, :4], and return that minimum."""
    for i in range(_ORDER):
        for j in range(_ORDER):
            work[i, j] = terms[i + j]
        work[i, i] *= 1 + _RIDGE
        work[_ORDER, i] = 1.0
    for i in range(_ORDER):
        work[i, i] = 1 / work[i, i]
        for j in range(i + 1, _ORDER):
            factor = work[i, j] * work[i, i]
            work[_ORDER, j] -= factor * work[_ORDER, i]
            for k in range(j, _ORDER):
                work[j, k] -= factor * work[i, k]
    total = 0.0
    for i in range(_ORDER - 1, -1, -1):
        for j in range(i + 1, _ORDER):
            work[_ORDER, i] -= work[i, j] * work[_ORDER, j]
        work[_ORDER, i] *= work[i, i]
        total += work[_ORDER, i]
    for i in range(_ORDER):
        work[_ORDER, i] /= total
    return 1 / total


@borrowing
def tail(terms: Floats, work: Floats) -> float:
    """Return Σ q_i·q_j·S_L−6+i+j − S_L, for the q that `best_cubic` left."""
    estimate = later = 0.0
    for n in range(WINDOW - 2, -1, -1):
        later += terms[n + 1]
        for i in range(max(0, n - _ORDER + 1), min(n + 1, _ORDER)):
            estimate -= work[_ORDER, i] * work[_ORDER, n - i] * later
    return estimate
