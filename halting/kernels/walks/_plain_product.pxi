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
        const double[::1] weights, quad_weights, fan_degrees
        const int64_t[::1] quad_offsets, quad_vertices, fan_offsets, fan_kinds, fan_ends
        const int64_t[::1] neighbour_offsets, neighbours
        # Of the `Batches`
        const int64_t[::1] partner_offsets, partners, their_sources, their_targets, slot_offsets
        const int64_t[::1] degree_columns
        const double[::1] column_weights, their_degrees
        Runs label_runs, kind_runs, degree_runs
        bint tiled
        const uint8_t[::1] cancel
        # Set by `line_up`
        Py_ssize_t graph, batch, n_rows, n_partners, first_tile
        readonly Py_ssize_t size
        int64_t[::1] rows  # where each row starts in a vector; vertex v has row v + 1
        int64_t[::1] columns  # per row: its first column
        int64_t[::1] reads  # per neighbour of a fan: where its row starts
        double[::1] tiles  # two tiles of zeros, and two for each of the batch's `targets`

    def __init__(self, graphs, batches, cancel):
        self.vertex_offsets, self.labels, self.weights = graphs[:3]
        self.arc_offsets, self.kinds, self.sources, self.targets = graphs[3:]
        self.partner_offsets, self.partners = batches.partner_offsets, batches.graphs
        self.their_sources, self.their_targets = batches.sources, batches.targets
        self.column_weights = batches.weights
        self.label_runs, self.kind_runs = Runs(*batches.labels), Runs(*batches.kinds)
        self.cancel, self.tiled = cancel, batches.quads is not None
        if self.tiled:
            self.quad_offsets, self.quad_vertices, self.quad_weights = batches.quads[:3]
            self.fan_offsets, self.fan_kinds, self.fan_ends, self.fan_degrees = batches.quads[3:7]
            self.neighbour_offsets, self.neighbours = batches.quads[7:]
            self.slot_offsets, runs, self.degree_columns, self.their_degrees = batches.slots
            self.degree_runs = Runs(*runs)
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
        cdef Py_ssize_t entries = TILES * (targets.end - targets.start + 1)
        if self.reads.shape[0] < neighbours.end - neighbours.start:
            with gil:
                self.reads = np.empty(2 * (neighbours.end - neighbours.start), np.int64)
        if self.tiles.shape[0] < entries:
            with gil:
                self.tiles = aligned(entries)
        for k in range(neighbours.start, neighbours.end):
            self.reads[k - neighbours.start] = self.rows[self.neighbours[k]]
        self.first_tile = targets.start - 1
        self.degree_runs.select(self.batch)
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

    cdef lanes count_vertices(self) noexcept nogil:
        """Return W_0."""
        cdef Py_ssize_t row, k, first = self.vertex_offsets[self.graph]
        cdef lanes count = spread(0), theirs = spread(0)
        for row in range(1, self.n_rows):
            if row == 1 or self.labels[first + row - 1] != self.labels[first + row - 2]:
                theirs = spread(0)
                for k in range(0, self.rows[row + 1] - self.rows[row], 4):
                    theirs = theirs + load(self.column_weights, self.columns[row] + k)
            count = fused(spread(self.weights[first + row - 1]), theirs, count)
        return self.by_partner(count)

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

    cdef Dots multiply_ones(self, double[::1] y, double[::1] spare) noexcept nogil:
        """Set y = A×1, and return 1·y and y·y. An entry is a sum of products of two degrees."""
        if not self.tiled:
            self.fill_ones(spare)
            return self.multiply(spare, y, spare)
        cdef Py_ssize_t quad, fan, item, k
        cdef Dots sums = Dots(spread(0), spread(0))
        cdef Span items
        cdef Quad rows
        cdef Tile ours, ones = Tile(spread(1), spread(1), spread(1), spread(1))
        cdef lanes theirs
        clear(y, 0, self.size)
        for quad in range(self.quad_offsets[self.graph], self.quad_offsets[self.graph + 1]):
            if is_set(self.cancel):
                break
            rows = self.rows_of(quad)
            for fan in range(self.fan_offsets[quad], self.fan_offsets[quad + 1]):
                items = self.degree_runs.find(self.fan_kinds[fan])
                ours = spread_each(self.fan_degrees, LANES * fan)
                for item in range(items.start, items.end):
                    k, theirs = self.degree_columns[item], load(self.their_degrees, LANES * item)
                    store(y, rows.a + k, fused(ours.a, theirs, load(y, rows.a + k)))
                    store(y, rows.b + k, fused(ours.b, theirs, load(y, rows.b + k)))
                    store(y, rows.c + k, fused(ours.c, theirs, load(y, rows.c + k)))
                    store(y, rows.d + k, fused(ours.d, theirs, load(y, rows.d + k)))
            for k in range(0, rows.width, 4):
                theirs = load(self.column_weights, rows.column + k)
                sums = added(sums, rows.weights, theirs, ones, load_tile(y, rows, k))
        return Dots(self.by_partner(sums.zy), self.by_partner(sums.yy))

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
        """Follow the graph's arcs and then the batch's, for two quads of one label at a time.

        An arc of the graph adds one row to another, and an arc of the batch one column to another.
        Transposing in between lets both add whole lanes.
        """
        cdef Py_ssize_t quad = self.quad_offsets[self.graph], fan, half, count
        cdef Py_ssize_t last = self.quad_offsets[self.graph + 1], first = self.neighbour_span().start
        cdef Dots sums = Dots(spread(0), spread(0))
        clear(y, 0, self.rows[1])
        while quad < last and not is_set(self.cancel):
            count = 1 + (quad + 1 < last and self.label_of(quad) == self.label_of(quad + 1))
            for half in range(count):
                for fan in range(self.fan_offsets[quad + half], self.fan_offsets[quad + half + 1]):
                    self.follow_ours(fan, half, first, x)
            if count == 2:
                sums = self.follow_theirs_twice(quad, y, z, sums)
            else:
                sums = self.follow_theirs(quad, y, z, sums)
            for half in range(count):
                for fan in range(self.fan_offsets[quad + half], self.fan_offsets[quad + half + 1]):
                    if self.fan_ends[fan]:
                        self.clear_tiles(fan, half)
            quad += count
        return Dots(self.by_partner(sums.zy), self.by_partner(sums.yy))

    cdef inline Py_ssize_t label_of(self, Py_ssize_t quad) noexcept nogil:
        return self.labels[self.vertex_offsets[self.graph] + self.quad_vertices[4 * quad] - 1]

    cdef inline Quad rows_of(self, Py_ssize_t quad) noexcept nogil:
        cdef Py_ssize_t row = self.quad_vertices[4 * quad]
        cdef Quad rows
        rows.a, rows.b = self.rows[row], self.rows[self.quad_vertices[4 * quad + 1]]
        rows.c = self.rows[self.quad_vertices[4 * quad + 2]]
        rows.d = self.rows[self.quad_vertices[4 * quad + 3]]
        rows.width, rows.column = self.rows[row + 1] - rows.a, self.columns[row]
        rows.weights = spread_each(self.quad_weights, 4 * quad)
        return rows

    cdef inline Py_ssize_t tile_of(self, Py_ssize_t target, Py_ssize_t half) noexcept nogil:
        return TILES * (target - self.first_tile) + LANES * half

    cdef inline void clear_tiles(self, Py_ssize_t fan, Py_ssize_t half) noexcept nogil:
        cdef Span targets = self.kind_runs.find(self.fan_kinds[fan])
        cdef Py_ssize_t k
        for k in range(self.tile_of(targets.start, half), self.tile_of(targets.end, 0), 32):
            keep(self.tiles, k, Tile(spread(0), spread(0), spread(0), spread(0)))

    cdef void follow_ours(
        self, Py_ssize_t fan, Py_ssize_t half, Py_ssize_t first_read, const double[::1] x
    ) noexcept nogil:
        """Add up a fan's rows of x, at each slot that the batch's arcs of that kind lead to."""
        cdef Span targets = self.kind_runs.find(self.fan_kinds[fan])
        cdef Py_ssize_t column, target = targets.start, at = self.tile_of(target, half)
        cdef Py_ssize_t start = self.neighbour_offsets[fan] - first_read
        cdef Py_ssize_t end = self.neighbour_offsets[fan + 1] - first_read
        cdef Tiles two
        while target < targets.end:
            column = self.their_targets[target]
            if target + 1 < targets.end and self.their_targets[target + 1] == column + LANES:
                two = gathered_twice(x, column, self.reads, start, end)
                keep(self.tiles, at, turned(two.first))
                keep(self.tiles, at + TILES, turned(two.second))
                target, at = target + 2, at + 2 * TILES
            else:
                keep(self.tiles, at, turned(gathered(x, column, self.reads, start, end)))
                target, at = target + 1, at + TILES

    cdef Dots follow_theirs(
        self, Py_ssize_t quad, double[::1] y, const double[::1] z, Dots sums
    ) noexcept nogil:
        """Set a quad's rows of y from the tiles, and add their share of the `dots`."""
        cdef Quad rows = self.rows_of(quad)
        cdef Py_ssize_t k, slot = rows.column // LANES
        cdef Tile tile
        for k in range(0, rows.width, 4):
            tile = gathered(
                self.tiles, 0, self.their_sources, self.slot_offsets[slot],
                self.slot_offsets[slot + 1],
            )
            sums = settled(tile, rows, k, load(self.column_weights, LANES * slot), y, z, sums)
            slot += 1
        return sums

    cdef Dots follow_theirs_twice(
        self, Py_ssize_t quad, double[::1] y, const double[::1] z, Dots sums
    ) noexcept nogil:
        """Do the same for the next quad too, with one pass over the batch's arcs."""
        cdef Quad rows = self.rows_of(quad), next_rows = self.rows_of(quad + 1)
        cdef Py_ssize_t k, slot = rows.column // LANES
        cdef Tiles two
        cdef lanes weights
        for k in range(0, rows.width, 4):
            two = gathered_twice(
                self.tiles, 0, self.their_sources, self.slot_offsets[slot],
                self.slot_offsets[slot + 1],
            )
            weights = load(self.column_weights, LANES * slot)
            sums = settled(two.first, rows, k, weights, y, z, sums)
            sums = settled(two.second, next_rows, k, weights, y, z, sums)
            slot += 1
        return sums

    def apply(self, const double[::1] x):
        """Return A×x."""
        cdef double[::1] y = np.empty(self.size)
        with nogil:
            self.multiply(x, y, x)
        return y.base

    def inner(self, const double[::1] x, const double[::1] y):
        """Return x·y, for a batch of one partner."""
        return largest(self.dots(x, y).zy)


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
        if self.first == self.run_offsets[batch] and self.last == self.run_offsets[batch + 1]:
            return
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
