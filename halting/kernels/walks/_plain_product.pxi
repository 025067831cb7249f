# Multiplying by A×, for one graph with a batch of partners. No product edge is ever stored.
#
# A vector has a row for each vertex of the graph, with an entry for each of the batch's columns of
# that label. It starts with a row of zeros, which stands for every vertex that pads a quad. Padding
# is 0 in every vector. All entries of a lane belong to one partner, so whatever is one number for a
# pair is lanes here. batches.py describes the arrays.


@cython.final
cdef class Product:
    """One graph at a time, lined up with one batch at a time."""

    cdef:
        # Of the `Quotients`, and of their `Quads`
        const int64_t[::1] vertex_offsets, labels, arc_offsets, kinds, sources, targets
        const double[::1] weights, quad_weights
        const int64_t[::1] quad_offsets, quad_vertices, fan_offsets, fan_kinds, fan_ends
        const int64_t[::1] neighbour_offsets, neighbours
        # Of the `Batches`
        const int64_t[::1] partner_offsets, partners, their_sources, their_targets, slot_offsets
        const double[::1] column_weights
        Runs label_runs, kind_runs
        bint tiled
        const uint8_t[::1] cancel
        # Set by `line_up`
        Py_ssize_t graph, batch, n_rows, n_partners, first_tile
        readonly Py_ssize_t size
        int64_t[::1] rows  # where each row starts in a vector; vertex v has row v + 1
        int64_t[::1] columns  # per row: its first column
        int64_t[::1] reads  # per neighbour of a fan: where its row starts
        double[::1] tiles  # a tile of zeros, and one for each of the batch's `targets`

    def __init__(self, graphs, batches, cancel):
        self.vertex_offsets, self.labels, self.weights = graphs[:3]
        self.arc_offsets, self.kinds, self.sources, self.targets = graphs[3:]
        self.partner_offsets, self.partners = batches.partner_offsets, batches.graphs
        self.their_sources, self.their_targets = batches.sources, batches.targets
        self.column_weights, self.slot_offsets = batches.weights, batches.slot_offsets
        self.label_runs, self.kind_runs = Runs(*batches.labels), Runs(*batches.kinds)
        self.cancel, self.tiled = cancel, batches.quads is not None
        if self.tiled:
            self.quad_offsets, self.quad_vertices, self.quad_weights = batches.quads[:3]
            self.fan_offsets, self.fan_kinds, self.fan_ends = batches.quads[3:6]
            self.neighbour_offsets, self.neighbours = batches.quads[6:]
        self.rows, self.columns, self.reads = np.empty((3, 0), np.int64)
        self.tiles = np.empty(0)

    cpdef int line_up(self, Py_ssize_t graph, Py_ssize_t batch) except -1 nogil:
        """Lay out the vectors of a graph with a batch."""
        cdef Py_ssize_t v, row, widest = 0, first = self.vertex_offsets[graph]
        cdef Span span
        self.graph, self.batch = graph, batch
        self.n_rows = self.vertex_offsets[graph + 1] - first + 1
        self.n_partners = self.partner_offsets[batch + 1] - self.partner_offsets[batch]
        if self.rows.shape[0] <= self.n_rows:
            with gil:
                self.rows, self.columns = np.zeros((2, 2 * self.n_rows), np.int64)
        self.label_runs.select(batch)
        self.kind_runs.select(batch)
        for v in range(self.n_rows - 1):
            span = self.label_runs.find(self.labels[first + v])
            self.columns[v + 1], self.rows[v + 2] = span.start, span.end - span.start
            widest = max(widest, span.end - span.start)
        # Where arcs are followed one by one, nothing reads the row of zeros.
        self.rows[1] = widest if self.tiled else 0
        for row in range(1, self.n_rows):
            self.rows[row + 1] += self.rows[row]
        self.size = self.rows[self.n_rows]
        if self.tiled:
            self.line_up_tiles()
        return 0

    cdef int line_up_tiles(self) except -1 nogil:
        cdef Py_ssize_t k
        cdef Span neighbours = self.neighbour_span(), targets = self.kind_runs.whole()
        cdef Py_ssize_t entries = TILE * (targets.end - targets.start + 1)
        if self.reads.shape[0] < neighbours.end - neighbours.start:
            with gil:
                self.reads = np.empty(2 * (neighbours.end - neighbours.start), np.int64)
        if self.tiles.shape[0] < entries:
            with gil:
                self.tiles = aligned(entries)
        for k in range(neighbours.start, neighbours.end):
            self.reads[k - neighbours.start] = self.rows[self.neighbours[k]]
        self.first_tile = targets.start - 1
        clear(self.tiles, 0, entries)
        return 0

    cdef inline Span neighbour_span(self) noexcept nogil:
        return Span(
            self.neighbour_offsets[self.fan_offsets[self.quad_offsets[self.graph]]],
            self.neighbour_offsets[self.fan_offsets[self.quad_offsets[self.graph + 1]]],
        )

    cdef inline Py_ssize_t partner(self, Py_ssize_t lane) noexcept nogil:
        """Return the graph in a lane. The last partner stands for any that the batch lacks."""
        return self.partners[self.partner_offsets[self.batch] + min(lane, self.n_partners - 1)]

    cdef inline lanes by_partner(self, lanes sums) noexcept nogil:
        """A partner that is alone fills every lane."""
        return spread(total(sums)) if self.n_partners == 1 else sums

    cpdef void fill_ones(self, double[::1] x) noexcept nogil:
        cdef Py_ssize_t row, start, k
        cdef lanes weights, zero = spread(0)
        clear(x, 0, self.rows[1])
        for row in range(1, self.n_rows):
            start = self.rows[row]
            for k in range(0, self.rows[row + 1] - start, 4):
                weights = load(self.column_weights, self.columns[row] + k)
                store(x, start + k, if_above(weights, zero, spread(1), zero))

    cdef Dots dots(self, const double[::1] z, const double[::1] y) noexcept nogil:
        """Return z·y and y·y, in which an entry counts for all the vertices that it stands for."""
        cdef Py_ssize_t row, start, k, first = self.vertex_offsets[self.graph]
        cdef lanes weighed, weight, row_zy, row_yy, zy = spread(0), yy = spread(0)
        for row in range(1, self.n_rows):
            start, row_zy, row_yy = self.rows[row], spread(0), spread(0)
            for k in range(0, self.rows[row + 1] - start, 4):
                weighed = load(self.column_weights, self.columns[row] + k) * load(y, start + k)
                row_zy = fused(weighed, load(z, start + k), row_zy)
                row_yy = fused(weighed, load(y, start + k), row_yy)
            weight = spread(self.weights[first + row - 1])
            zy, yy = fused(weight, row_zy, zy), fused(weight, row_yy, yy)
        return Dots(self.by_partner(zy), self.by_partner(yy))

    cdef Dots multiply(
        self, const double[::1] x, double[::1] y, const double[::1] z
    ) noexcept nogil:
        """Set y = A×x, and return `dots` of z and y."""
        if self.tiled:
            return self.multiply_tiles(x, y, z)
        self.multiply_arcs(x, y)
        return self.dots(z, y)

    cdef void multiply_arcs(self, const double[::1] x, double[::1] y) noexcept nogil:
        """Follow each pair of arcs of one kind. Two arcs of the graph share a pass if they can."""
        cdef Py_ssize_t arc = self.arc_offsets[self.graph], last = self.arc_offsets[self.graph + 1]
        cdef Py_ssize_t k, source, target, into, out_of, next_into, next_out_of
        cdef Span theirs
        clear(y, 0, self.size)
        while arc < last and not is_set(self.cancel):
            theirs = self.kind_runs.find(self.kinds[arc])
            into, out_of = self.rows[self.sources[arc] + 1], self.rows[self.targets[arc] + 1]
            arc += 1
            if arc == last or self.kinds[arc] != self.kinds[arc - 1]:
                for k in range(theirs.start, theirs.end):
                    y[into + self.their_sources[k]] += x[out_of + self.their_targets[k]]
                continue
            next_into = self.rows[self.sources[arc] + 1]
            next_out_of = self.rows[self.targets[arc] + 1]
            arc += 1
            for k in range(theirs.start, theirs.end):
                source, target = self.their_sources[k], self.their_targets[k]
                y[into + source] += x[out_of + target]
                y[next_into + source] += x[next_out_of + target]

    cdef Dots multiply_tiles(
        self, const double[::1] x, double[::1] y, const double[::1] z
    ) noexcept nogil:
        """Follow the graph's arcs and then the batch's, for a quad of rows at a time.

        An arc of the graph adds one row to another, and an arc of the batch one column to another.
        Transposing in between lets both add whole lanes.
        """
        cdef Py_ssize_t quad, fan, first_read = self.neighbour_span().start
        cdef Dots part, sums = Dots(spread(0), spread(0))
        cdef Span targets
        clear(y, 0, self.rows[1])
        for quad in range(self.quad_offsets[self.graph], self.quad_offsets[self.graph + 1]):
            if is_set(self.cancel):
                break
            for fan in range(self.fan_offsets[quad], self.fan_offsets[quad + 1]):
                self.follow_ours(fan, first_read, x)
            part = self.follow_theirs(quad, y, z)
            sums = Dots(sums.zy + part.zy, sums.yy + part.yy)
            for fan in range(self.fan_offsets[quad], self.fan_offsets[quad + 1]):
                if self.fan_ends[fan]:
                    targets = self.kind_runs.find(self.fan_kinds[fan])
                    clear(self.tiles, self.tile_of(targets.start), self.tile_of(targets.end))
        return Dots(self.by_partner(sums.zy), self.by_partner(sums.yy))

    cdef inline Py_ssize_t tile_of(self, Py_ssize_t target) noexcept nogil:
        return TILE * (target - self.first_tile)

    cdef inline void follow_ours(
        self, Py_ssize_t fan, Py_ssize_t first_read, const double[::1] x
    ) noexcept nogil:
        """Add up a fan's rows of x, at each slot that the batch's arcs of that kind lead to."""
        cdef Span targets = self.kind_runs.find(self.fan_kinds[fan])
        cdef Py_ssize_t target, at, start = self.neighbour_offsets[fan] - first_read
        cdef Py_ssize_t end = self.neighbour_offsets[fan + 1] - first_read
        cdef Tile sums
        for target in range(targets.start, targets.end):
            sums = gathered(x, self.their_targets[target], self.reads, start, end)
            at = self.tile_of(target)
            store(self.tiles, at, sums.a)
            store(self.tiles, at + 4, sums.b)
            store(self.tiles, at + 8, sums.c)
            store(self.tiles, at + 12, sums.d)

    cdef inline Dots follow_theirs(
        self, Py_ssize_t quad, double[::1] y, const double[::1] z
    ) noexcept nogil:
        """Set a quad's rows of y from the tiles, and return their share of the `dots`."""
        cdef Py_ssize_t k, slot, row = self.quad_vertices[4 * quad]
        cdef Py_ssize_t a = self.rows[row], b = self.rows[self.quad_vertices[4 * quad + 1]]
        cdef Py_ssize_t c = self.rows[self.quad_vertices[4 * quad + 2]]
        cdef Py_ssize_t d = self.rows[self.quad_vertices[4 * quad + 3]]
        cdef Py_ssize_t column = self.columns[row]
        cdef Tile sums, weighed, row_weights = Tile(
            spread(self.quad_weights[4 * quad]),
            spread(self.quad_weights[4 * quad + 1]),
            spread(self.quad_weights[4 * quad + 2]),
            spread(self.quad_weights[4 * quad + 3]),
        )
        cdef lanes weights, zy = spread(0), yy = spread(0)
        slot = column // LANES
        for k in range(0, self.rows[row + 1] - a, 4):
            sums = gathered(
                self.tiles, 0, self.their_sources, self.slot_offsets[slot],
                self.slot_offsets[slot + 1],
            )
            slot += 1
            weights = load(self.column_weights, column + k)
            weighed = Tile(
                row_weights.a * sums.a, row_weights.b * sums.b,
                row_weights.c * sums.c, row_weights.d * sums.d,
            )
            yy = fused(weights, tile_dot(weighed, sums), yy)
            zy = fused(weights, tile_dot(weighed, Tile(
                load(z, a + k), load(z, b + k), load(z, c + k), load(z, d + k)
            )), zy)
            store(y, a + k, sums.a)
            store(y, b + k, sums.b)
            store(y, c + k, sums.c)
            store(y, d + k, sums.d)
        return Dots(zy, yy)

    def apply(self, const double[::1] x):
        """Return A×x."""
        cdef double[::1] y = np.empty(self.size)
        with nogil:
            self.multiply(x, y, x)
        return y.base

    def inner(self, const double[::1] x, const double[::1] y):
        """Return x·y, for a batch of one partner."""
        return largest(self.dots(x, y).zy)


cdef inline Tile gathered(
    const double[::1] values,
    Py_ssize_t shift,
    const int64_t[::1] places,
    Py_ssize_t start,
    Py_ssize_t end,
) noexcept nogil:
    """Return four sums of lanes, transposed. The places of their terms take turns."""
    cdef lanes a = load(values, shift + places[start]), b = load(values, shift + places[start + 1])
    cdef lanes c = load(values, shift + places[start + 2])
    cdef lanes d = load(values, shift + places[start + 3])
    cdef Py_ssize_t k
    for k in range(start + 4, end, 4):
        a, b = a + load(values, shift + places[k]), b + load(values, shift + places[k + 1])
        c, d = c + load(values, shift + places[k + 2]), d + load(values, shift + places[k + 3])
    return transposed(a, b, c, d)


cdef inline lanes tile_dot(Tile x, Tile y) noexcept nogil:
    return fused(x.a, y.a, fused(x.b, y.b, fused(x.c, y.c, x.d * y.d)))


@cython.final
cdef class Runs:
    """Finds the items of one batch by their key, in a table."""

    cdef const int64_t[::1] run_offsets, keys, item_offsets
    cdef int64_t[:, ::1] spans
    cdef Py_ssize_t first, last

    def __init__(self, run_offsets, keys, item_offsets, n_keys):
        self.run_offsets, self.keys, self.item_offsets = run_offsets, keys, item_offsets
        self.spans = np.zeros((n_keys, 2), np.int64)

    cdef void select(self, Py_ssize_t batch) noexcept nogil:
        cdef Py_ssize_t run
        for run in range(self.first, self.last):
            self.spans[self.keys[run], 0] = self.spans[self.keys[run], 1] = 0
        self.first, self.last = self.run_offsets[batch], self.run_offsets[batch + 1]
        for run in range(self.first, self.last):
            self.spans[self.keys[run], 0] = self.item_offsets[run]
            self.spans[self.keys[run], 1] = self.item_offsets[run + 1]

    cdef inline Span find(self, Py_ssize_t key) noexcept nogil:
        """The span is empty if the batch has no such item."""
        return Span(self.spans[key, 0], self.spans[key, 1])

    cdef inline Span whole(self) noexcept nogil:
        return Span(self.item_offsets[self.first], self.item_offsets[self.last])
