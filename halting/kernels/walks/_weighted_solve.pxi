# Slow geometric series and marginalized walks, as linear systems.
#
# Each is Σ a·κ·y, where y solves y = b + λE(κ·y), for a, b > 0 that each are a product f(u)·f(v).
# The inverse of M = I − λEκ is a sum of powers, so it has no negative entry. If the residual
# r = b − My has |r| ≤ ε·b in every entry, then |M⁻¹r| ≤ ε·M⁻¹b. So the value has a relative error
# of at most ε, and so has each vertex's share. No eigenvalue need be known, and it does not matter
# how y was found. Entries where κ = 0 play no part, and are kept at 0.

cpdef enum:
    SOLVE_VECTORS = 7

cdef enum:
    RIGHT = 3, SOLUTION, RESIDUAL, DIRECTION

cdef enum:
    MAX_RESTARTS = 50

# Computing a residual rounds it by a few units in the last place of y, so no less can be asked.
cdef double RESIDUAL_ROUNDING = ldexp(1, -47)
# Conjugate gradients do not see entries with a tiny κ. They stop when the squared norm that they do
# see has fallen to rounding, and a plain step then mends those entries.
cdef double EXHAUSTED = 1e-32


cdef struct System:
    Py_ssize_t size
    double decay, goal  # λ, and the ε to reach
    lanes *kappa
    lanes *weighed  # κ times whichever vector is multiplied next
    lanes *image
    lanes *right  # b
    lanes *solution
    lanes *residual
    lanes *direction


def divide_solution(Product p, equation, double[:, ::1] out):
    """Divide the value of an `Equation`."""
    cdef const double[::1] starts = equation.starts, ends = equation.ends
    cdef double decay = equation.decay, tolerance = equation.tolerance
    with nogil:
        while next_pair(p):
            if solve_between(p, starts, ends, decay, tolerance) == UNFINISHED:
                out[0, p.pair] = UNFINISHED
            else:
                add_shares(p, 1, RIGHT, X, out)


cdef double solve_between(
    Product p, const double[::1] starts, const double[::1] ends, double decay, double tolerance
) noexcept nogil:
    """Return the value, given the f of a and of b. It leaves a in RIGHT, and κ·y in X."""
    if not solve(p, ends, decay, tolerance):
        return UNFINISHED
    spread_out(p, starts, RIGHT)
    return dot(p.size, vector(p, RIGHT), vector(p, X))


cdef double solve_geometric(Product p, double decay, double tolerance) noexcept nogil:
    """Return Σ λˡW_l for a symmetric E. Here a = b = 1, the weight of a vertex.

    The value is taken as Σ κ·y·(b + r). That misses it by Σ κ·r·M⁻¹r, which is at most ε² of it.
    """
    if not solve(p, p.vertices.weights, decay, sqrt(tolerance)):
        return UNFINISHED
    cdef lanes *weighed = vector(p, X)
    return dot(p.size, weighed, vector(p, RIGHT)) + dot(p.size, weighed, vector(p, RESIDUAL))


cdef bint solve(Product p, const double[::1] ends, double decay, double goal) noexcept nogil:
    """Bring |r| down to goal·b, given the f of b, and return whether that was reached.

    Conjugate gradients (Hestenes and Stiefel 1952) work in the inner product Σ κ·x·y, in which M
    is symmetric if E is. Plain steps do the rest, or everything if it is not.
    """
    cdef System s = System(
        p.size,
        decay,
        goal,
        vector(p, KAPPA),
        vector(p, X),
        vector(p, Y),
        vector(p, RIGHT),
        vector(p, SOLUTION),
        vector(p, RESIDUAL),
        vector(p, DIRECTION),
    )
    cdef Py_ssize_t k, attempt
    spread_out(p, ends, RIGHT)
    for k in range(s.size):
        s.solution[k], s.residual[k], s.direction[k] = spread(0), s.right[k], spread(0)
    for attempt in range(MAX_PRODUCTS // 2 if p.symmetric else MAX_PRODUCTS):
        if p.symmetric and attempt < MAX_RESTARTS and attempt % 2 == 0:
            descend(p, s)
        else:
            for k in range(s.size):  # This adds the next term of the series.
                s.solution[k] += s.residual[k]
        step_from(p, SOLUTION)
        if cancelled(p):
            break
        if measure(s):
            return True
    return False


cdef inline void descend(Product p, System s) noexcept nogil:
    """Run conjugate gradients, until their running residual meets the goal or they are spent."""
    cdef double first = redirect(s, 0), squares = first, before
    cdef Py_ssize_t _step
    for _step in range(MAX_PRODUCTS // MAX_RESTARTS):
        if cancelled(p) or not squares > EXHAUSTED * first:
            return
        multiply(p)
        before = squares
        if move(s, squares / curvature(s), &squares):
            return
        redirect(s, squares / before)


cdef inline double redirect(System s, double kept) noexcept nogil:
    """Set the direction p to r + kept·p, and return Σ κ·p·r."""
    cdef Sum overlap = no_terms()
    cdef lanes direction, residual, weighed
    cdef Py_ssize_t k
    for k in range(s.size):
        residual = s.residual[k]
        direction = fused(spread(kept), s.direction[k], residual) if kept else residual
        weighed = s.kappa[k] * direction
        s.direction[k], s.weighed[k] = direction, weighed
        overlap = add(overlap, weighed, residual)
    return value_of(overlap)


cdef inline double curvature(System s) noexcept nogil:
    """Turn the image E(κp) of the direction p into Mp, and return Σ κ·p·Mp."""
    cdef Sum value = no_terms()
    cdef lanes image
    cdef Py_ssize_t k
    for k in range(s.size):
        image = where_positive(s.kappa[k], fused(spread(-s.decay), s.image[k], s.direction[k]))
        s.image[k], value = image, add(value, s.weighed[k], image)
    return value_of(value)


cdef inline bint move(System s, double step, double *squares) noexcept nogil:
    """Move y along the direction, set Σ κ·r², and return whether |r| is within half the goal.

    The other half leaves room for this running residual to drift from the true one.
    """
    cdef Sum value = no_terms()
    cdef lanes residual, excess = spread(0)
    cdef Py_ssize_t k
    for k in range(s.size):
        s.solution[k] = fused(spread(step), s.direction[k], s.solution[k])
        residual = fused(spread(-step), s.image[k], s.residual[k])
        s.residual[k], value = residual, add(value, s.kappa[k] * residual, residual)
        excess = larger(excess, fused(spread(-s.goal / 2), s.right[k], absolute(residual)))
    squares[0] = value_of(value)
    return largest(excess) <= 0


cdef inline bint measure(System s) noexcept nogil:
    """Set the true residual, given the image E(κy), and return whether it meets the goal."""
    cdef lanes residual, allowed, misses = spread(0)
    cdef Py_ssize_t k
    for k in range(s.size):
        residual = fused(spread(s.decay), s.image[k], s.right[k] - s.solution[k])
        s.residual[k] = residual = where_positive(s.kappa[k], residual)
        allowed = spread(s.goal) * s.right[k] + spread(RESIDUAL_ROUNDING) * s.solution[k]
        misses += if_above(absolute(residual), allowed, spread(1), residual - residual)  # or NaN
    return total(misses) == 0
