# Arithmetic on tiles, the squares of four rows by four columns in which the product is taken.

ctypedef struct Tiles:
    Tile first, second

ctypedef struct Dots:
    lanes zy, yy


cdef inline const double *tiles_at(
    const double[::1] values, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    """Return the address of some tiles. The checked build checks both ends."""
    <void> &values[start + TILE * count - 1]
    return pinned(&values[start])


cdef inline Tile load_tile(const double *at) noexcept nogil:
    return Tile(load_at(at), load_at(at + 4), load_at(at + 8), load_at(at + 12))


cdef inline void store_tile(double *at, Tile x) noexcept nogil:
    store_at(at, x.a)
    store_at(at + 4, x.b)
    store_at(at + 8, x.c)
    store_at(at + 12, x.d)


cdef inline Tile repeated(lanes row) noexcept nogil:
    return Tile(row, row, row, row)


cdef inline Tile spread_each(const double[::1] values, Py_ssize_t k) noexcept nogil:
    return Tile(
        spread(values[k]), spread(values[k + 1]), spread(values[k + 2]), spread(values[k + 3])
    )


cdef inline Tile plus(Tile x, Tile y) noexcept nogil:
    return Tile(x.a + y.a, x.b + y.b, x.c + y.c, x.d + y.d)


cdef inline Tile turned(Tile x) noexcept nogil:
    return transposed(x.a, x.b, x.c, x.d)


cdef inline Tiles gathered(
    const double[::1] values,
    Py_ssize_t shift,
    const int64_t[::1] places,
    Py_ssize_t start,
    Py_ssize_t end,
) noexcept nogil:
    """Return four sums of lanes whose places take turns, and the same sums one tile further on."""
    <void> &places[end - 1]
    cdef const int64_t *place = &places[start]
    cdef const int64_t *last = &places[0] + end - 4
    cdef const double *base = pinned(&values[shift])
    cdef Tiles sums = terms(values, base, place), more
    while place != last:
        place += 4
        more = terms(values, base, place)
        sums.first, sums.second = plus(sums.first, more.first), plus(sums.second, more.second)
    return sums


cdef inline Tiles terms(
    const double[::1] values, const double *base, const int64_t *places
) noexcept nogil:
    cdef Py_ssize_t shift = base - &values[0]
    <void> &values[shift + max(places[0], places[1], places[2], places[3]) + TILE + LANES - 1]
    cdef const double *a = pinned(base + places[0])
    cdef const double *b = pinned(base + places[1])
    cdef const double *c = pinned(base + places[2])
    cdef const double *d = pinned(base + places[3])
    cdef Tiles two
    two.first = Tile(load_at(a), load_at(b), load_at(c), load_at(d))
    two.second = Tile(load_at(a + TILE), load_at(b + TILE), load_at(c + TILE), load_at(d + TILE))
    return two


cdef inline Tile times(lanes factor, Tile x) noexcept nogil:
    return Tile(factor * x.a, factor * x.b, factor * x.c, factor * x.d)


cdef inline Tile fused_tiles(Tile x, Tile y, Tile z) noexcept nogil:
    return Tile(
        fused(x.a, y.a, z.a), fused(x.b, y.b, z.b), fused(x.c, y.c, z.c), fused(x.d, y.d, z.d)
    )


cdef inline lanes tile_dot(Tile x, Tile y) noexcept nogil:
    return fused(x.a, y.a, x.b * y.b) + fused(x.c, y.c, x.d * y.d)
