# Arithmetic on tiles, the squares of four rows by four columns in which the product is taken.

ctypedef struct Tiles:
    Tile first, second

# Four rows of a vector.
ctypedef struct Quad:
    Py_ssize_t a, b, c, d  # where each starts
    Py_ssize_t width, column  # their length, and their first column
    Tile weights  # each row's, in all its lanes


cdef inline Tile gathered(
    const double[::1] values,
    Py_ssize_t shift,
    const int64_t[::1] places,
    Py_ssize_t start,
    Py_ssize_t end,
) noexcept nogil:
    """Return four sums of lanes. The places of their terms take turns."""
    cdef lanes a = load(values, shift + places[start]), b = load(values, shift + places[start + 1])
    cdef lanes c = load(values, shift + places[start + 2])
    cdef lanes d = load(values, shift + places[start + 3])
    cdef Py_ssize_t k
    for k in range(start + 4, end, 4):
        a, b = a + load(values, shift + places[k]), b + load(values, shift + places[k + 1])
        c, d = c + load(values, shift + places[k + 2]), d + load(values, shift + places[k + 3])
    return Tile(a, b, c, d)


cdef inline Tiles gathered_twice(
    const double[::1] values,
    Py_ssize_t shift,
    const int64_t[::1] places,
    Py_ssize_t start,
    Py_ssize_t end,
) noexcept nogil:
    """Return those sums, and the sums of the lanes right after them."""
    cdef const double *base = pinned(&values[shift])
    cdef Tiles sums = terms(values, base, shift, places, start), more
    cdef Py_ssize_t k
    for k in range(start + 4, end, 4):
        more = terms(values, base, shift, places, k)
        sums.first, sums.second = plus(sums.first, more.first), plus(sums.second, more.second)
    return sums


cdef inline Tiles terms(
    const double[::1] values,
    const double *base,
    Py_ssize_t shift,
    const int64_t[::1] places,
    Py_ssize_t k,
) noexcept nogil:
    """`base` is the address of ``values[shift]``. The checked build checks the ends."""
    <void> &values[shift + max(places[k], places[k + 1], places[k + 2], places[k + 3]) + 7]
    cdef const double *a = pinned(base + places[k])
    cdef const double *b = pinned(base + places[k + 1])
    cdef const double *c = pinned(base + places[k + 2])
    cdef const double *d = pinned(base + places[k + 3])
    cdef Tiles two
    two.first = Tile(load_at(a), load_at(b), load_at(c), load_at(d))
    two.second = Tile(load_at(a + 4), load_at(b + 4), load_at(c + 4), load_at(d + 4))
    return two


cdef inline Tile plus(Tile x, Tile y) noexcept nogil:
    return Tile(x.a + y.a, x.b + y.b, x.c + y.c, x.d + y.d)


cdef inline Tile turned(Tile x) noexcept nogil:
    return transposed(x.a, x.b, x.c, x.d)


cdef inline Tile spread_each(const double[::1] values, Py_ssize_t k) noexcept nogil:
    return Tile(
        spread(values[k]), spread(values[k + 1]), spread(values[k + 2]), spread(values[k + 3])
    )


cdef inline Tile load_tile(const double[::1] x, Quad rows, Py_ssize_t k) noexcept nogil:
    return Tile(load(x, rows.a + k), load(x, rows.b + k), load(x, rows.c + k), load(x, rows.d + k))


cdef inline void keep(double[::1] tiles, Py_ssize_t at, Tile columns) noexcept nogil:
    """Store one of two tiles whose columns take turns."""
    store(tiles, at, columns.a)
    store(tiles, at + 8, columns.b)
    store(tiles, at + 16, columns.c)
    store(tiles, at + 24, columns.d)


cdef inline Dots settled(
    Tile columns,
    Quad rows,
    Py_ssize_t k,
    lanes weights,
    double[::1] y,
    const double[::1] z,
    Dots sums,
) noexcept nogil:
    """Store four columns in some rows of y, from place k on, and add them to the dots."""
    cdef Tile tile = turned(columns)
    sums = added(sums, rows.weights, weights, load_tile(z, rows, k), tile)
    store(y, rows.a + k, tile.a)
    store(y, rows.b + k, tile.b)
    store(y, rows.c + k, tile.c)
    store(y, rows.d + k, tile.d)
    return sums


cdef inline Dots added(Dots sums, Tile by_row, lanes by_column, Tile z, Tile y) noexcept nogil:
    """Add a tile's share of z·y and y·y, given the weights of its rows and columns."""
    cdef Tile weighed = Tile(by_row.a * y.a, by_row.b * y.b, by_row.c * y.c, by_row.d * y.d)
    return Dots(
        fused(by_column, tile_dot(weighed, z), sums.zy),
        fused(by_column, tile_dot(weighed, y), sums.yy),
    )


cdef inline lanes tile_dot(Tile x, Tile y) noexcept nogil:
    return fused(x.a, y.a, fused(x.b, y.b, fused(x.c, y.c, x.d * y.d)))
