# Multiplying by A×, for one graph with a batch of partners. No product edge is ever stored.
#
# A vector has a row for each vertex of the graph, with an entry for each of the batch's columns of
# that label. All entries of a lane belong to one partner, so whatever is one number for a pair is
# lanes here. Padding is 0 in every vector. batches.py describes the arrays.
#
# By tiles, the rows of a quad take turns, slot by slot, so that each tile lies in one piece. A quad
# of zeros comes first and stands for every missing neighbour. Slots are read in twos, so a spare
# tile comes last.


@cython.final
cdef class Product:
    """One graph at a time, lined up with one batch at a time."""

    cdef:
        # Of the `Quotients`, and of their `Quads`
        const int64_t[::1] vertex_offsets, labels, arc_offsets, kinds, sources, targets
        const double[::1] weights, quad_weights, fan_degrees
        const int64_t[::1] quad_offsets, quad_rows, fan_offsets, fan_kinds, fan_ends
        const int64_t[::1] neighbour_offsets, neighbours
        # Of the `Batches`
        const int64_t[::1] partner_offsets, partners, their_sources, their_targets, slot_offsets
        const int64_t[::1] degree_slots
        const double[::1] column_weights, their_degrees
        Runs label_runs, kind_runs, degree_runs
        bint tiled
        Py_ssize_t stride  # from one slot of a row to the next
        const uint8_t[::1] cancel
        # Set by `line_up`
        Py_ssize_t graph, batch, n_rows, n_partners, first_target
        readonly Py_ssize_t size
        int64_t[::1] rows  # where each row starts in a vector; vertex v has row v + 1
        int64_t[::1] slots, widths  # per row: its first slot, and how many it has
        int64_t[::1] reads  # per neighbour of a fan: where its row starts
        double zy[LANES]  # the `dots` of the rows so far
        double yy[LANES]
        double[::1] tiles  # for each of two quads: one of zeros, and two for each of `targets`

    def __init__(self, graphs, batches, cancel):
        self.vertex_offsets, self.labels, self.weights = graphs[:3]
        self.arc_offsets, self.kinds, self.sources, self.targets = graphs[3:]
        self.partner_offsets, self.partners = batches.partner_offsets, batches.graphs
        self.their_sources, self.their_targets = batches.sources, batches.targets
        self.column_weights = batches.weights
        self.label_runs, self.kind_runs = Runs(*batches.labels), Runs(*batches.kinds)
        self.cancel, self.tiled = cancel, batches.quads is not None
        self.stride = TILE if self.tiled else LANES
        if self.tiled:
            self.quad_offsets, self.quad_rows, self.quad_weights = batches.quads[:3]
            self.fan_offsets, self.fan_kinds, self.fan_ends, self.fan_degrees = batches.quads[3:7]
            self.neighbour_offsets, self.neighbours = batches.quads[7:]
            self.slot_offsets, runs, self.degree_slots, self.their_degrees = batches.slots
            self.degree_runs = Runs(*runs)
        self.rows, self.slots, self.widths, self.reads = np.empty((4, 0), np.int64)
        self.tiles = np.empty(0)

    cpdef int line_up(self, Py_ssize_t graph, Py_ssize_t batch) except -1 nogil:
        """Lay out the vectors of a graph with a batch."""
        cdef Py_ssize_t row, turn = 0, first = self.vertex_offsets[graph] - 1
        cdef Span span
        self.graph, self.batch = graph, batch
        self.n_rows = self.vertex_offsets[graph + 1] - first
        self.n_partners = self.partner_offsets[batch + 1] - self.partner_offsets[batch]
        if self.rows.shape[0] <= self.n_rows:
            with gil:
                self.rows, self.slots, self.widths = np.zeros((3, 2 * self.n_rows), np.int64)
        self.label_runs.select(batch)
        self.kind_runs.select(batch)
        self.widths[0] = 0
        for row in range(1, self.n_rows):
            span = self.label_runs.find(self.labels[first + row])
            self.slots[row], self.widths[row] = span.start >> 2, (span.end - span.start) >> 2
            self.widths[0] = max(self.widths[0], self.widths[row] * self.tiled)
        self.size = self.stride * self.widths[0]
        for row in range(1, self.n_rows):
            if LANES * turn == self.stride or self.starts_label(row):
                self.rows[row], turn = self.size, 1
                self.size += self.stride * self.widths[row]
            else:
                self.rows[row], turn = self.rows[row - 1] + LANES, turn + 1
        if self.tiled:
            self.line_up_tiles()
        return 0

    cdef inline bint starts_label(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t vertex = self.vertex_offsets[self.graph] + row - 1
        return row == 1 or self.labels[vertex] != self.labels[vertex - 1]

    cdef int line_up_tiles(self) except -1 nogil:
        cdef Py_ssize_t k
        cdef Span neighbours = self.neighbour_span(), targets = self.kind_runs.whole()
        cdef Py_ssize_t entries = TILE * (4 * (targets.end - targets.start) + 2)
        if self.reads.shape[0] < neighbours.end - neighbours.start:
            with gil:
                self.reads = np.empty(2 * (neighbours.end - neighbours.start), np.int64)
        if self.tiles.shape[0] < entries:
            with gil:
                self.tiles = aligned(entries)
        for k in range(neighbours.start, neighbours.end):
            self.reads[k - neighbours.start] = self.rows[self.neighbours[k]]
        self.first_target, self.size = targets.start, self.size + TILE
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
        cdef Py_ssize_t row, k
        cdef lanes weights, zero = spread(0)
        if self.tiled:
            clear(x, 0, self.size)
        for row in range(1, self.n_rows):
            if is_set(self.cancel):
                break
            for k in range(self.widths[row]):
                weights = load(self.column_weights, LANES * (self.slots[row] + k))
                store(x, self.rows[row] + self.stride * k, if_above(weights, zero, spread(1), zero))

    cdef Dots dots_of_ones(self) noexcept nogil:
        """Return W_0, which is both `dots` of the vector 1."""
        cdef Py_ssize_t row, k, first = self.vertex_offsets[self.graph] - 1
        cdef lanes count = spread(0), theirs = spread(0)
        for row in range(1, self.n_rows):
            if self.starts_label(row):
                theirs = spread(0)
                for k in range(self.slots[row], self.slots[row] + self.widths[row]):
                    theirs = theirs + load(self.column_weights, LANES * k)
            count = fused(spread(self.weights[first + row]), theirs, count)
        return Dots(self.by_partner(count), self.by_partner(count))

    cdef Dots dots(self, const double[::1] z, const double[::1] y, bint of_ones) noexcept nogil:
        """Return z·y, or 1·y if `of_ones`, and y·y. An entry counts for all that it stands for."""
        cdef Py_ssize_t quad, row
        if self.tiled:
            for quad in range(self.quad_offsets[self.graph], self.quad_offsets[self.graph + 1]):
                if not is_set(self.cancel):
                    self.add_quad_dots(quad, z, y, of_ones)
        else:
            for row in range(1, self.n_rows):
                if not is_set(self.cancel):
                    self.add_row_dots(row, z, y, of_ones)
        return self.take_dots()

    cdef Dots multiply(self, const double[::1] x, double[::1] y, bint of_ones) noexcept nogil:
        """Set y = A×x, and return the `dots` of x and y."""
        if self.tiled:
            return self.multiply_tiles(x, y, of_ones)
        self.multiply_arcs(x, y)
        return self.dots(x, y, of_ones)

    cdef Dots multiply_ones(self, double[::1] y, double[::1] spare) noexcept nogil:
        """Set y = A×1, and return 1·y and y·y. An entry is a sum of products of two degrees."""
        if not self.tiled:
            self.fill_ones(spare)
            return self.multiply(spare, y, True)
        cdef Py_ssize_t quad, row, fan, item
        cdef Span items
        cdef Tile ours, theirs
        cdef double *at
        clear(y, 0, self.size)
        for quad in range(self.quad_offsets[self.graph], self.quad_offsets[self.graph + 1]):
            if is_set(self.cancel):
                break
            row = self.quad_rows[quad]
            for fan in range(self.fan_offsets[quad], self.fan_offsets[quad + 1]):
                items = self.degree_runs.find(self.fan_kinds[fan])
                ours = spread_each(self.fan_degrees, LANES * fan)
                for item in range(items.start, items.end):
                    at = <double *> tiles_at(y, self.rows[row] + TILE * self.degree_slots[item], 1)
                    theirs = repeated(load(self.their_degrees, LANES * item))
                    store_tile(at, fused_tiles(ours, theirs, load_tile(at)))
            self.add_quad_dots(quad, y, y, True)
        return self.take_dots()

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

    cdef Dots multiply_tiles(self, const double[::1] x, double[::1] y, bint of_ones) noexcept nogil:
        """Follow the graph's arcs and then the batch's, for two quads of one label at a time.

        An arc of the graph adds one row to another, and an arc of the batch one column to another.
        Transposing in between lets both add whole lanes.
        """
        cdef Py_ssize_t quad = self.quad_offsets[self.graph], fan, half, count
        cdef Py_ssize_t last = self.quad_offsets[self.graph + 1]
        cdef Py_ssize_t first_read = self.neighbour_span().start
        clear(y, 0, TILE * self.widths[0])
        clear(y, self.size - TILE, self.size)
        while quad < last and not is_set(self.cancel):
            count = 1 if quad + 1 == last or self.starts_label(self.quad_rows[quad + 1]) else 2
            for half in range(count):
                for fan in range(self.fan_offsets[quad + half], self.fan_offsets[quad + half + 1]):
                    self.follow_ours(fan, half, first_read, x)
            if count == 2:
                self.follow_theirs(quad, 2, y)
            else:
                self.follow_theirs(quad, 1, y)
            for half in range(count):
                if of_ones:  # Each case gets a loop of its own.
                    self.add_quad_dots(quad + half, x, y, True)
                else:
                    self.add_quad_dots(quad + half, x, y, False)
                for fan in range(self.fan_offsets[quad + half], self.fan_offsets[quad + half + 1]):
                    if self.fan_ends[fan]:
                        self.clear_tiles(fan, half)
            quad += count
        return self.take_dots()

    cdef inline double *tiles_of(self, Py_ssize_t target, Py_ssize_t half) noexcept nogil:
        """Return the first of a target's two tiles for one quad. The two quads take turns."""
        cdef Py_ssize_t before = 2 + 4 * (target - self.first_target) + half
        return <double *> tiles_at(self.tiles, TILE * before, 3)

    cdef inline void clear_tiles(self, Py_ssize_t fan, Py_ssize_t half) noexcept nogil:
        """Tiles of a kind that a quad lacks must be 0."""
        cdef Span targets = self.kind_runs.find(self.fan_kinds[fan])
        cdef Tile zeros = repeated(spread(0))
        cdef Py_ssize_t target
        cdef double *at
        for target in range(targets.start, targets.end):
            at = self.tiles_of(target, half)
            store_tile(at, zeros)
            store_tile(at + 2 * TILE, zeros)

    cdef inline void follow_ours(
        self, Py_ssize_t fan, Py_ssize_t half, Py_ssize_t first_read, const double[::1] x
    ) noexcept nogil:
        """Add up a fan's rows of x into tiles, where the batch's arcs of that kind lead."""
        cdef Span targets = self.kind_runs.find(self.fan_kinds[fan])
        cdef Py_ssize_t target, start = self.neighbour_offsets[fan] - first_read
        cdef Py_ssize_t end = self.neighbour_offsets[fan + 1] - first_read
        cdef Tiles two
        cdef double *at
        for target in range(targets.start, targets.end):
            two = gathered(x, self.their_targets[target], self.reads, start, end)
            at = self.tiles_of(target, half)
            store_tile(at, turned(two.first))
            store_tile(at + 2 * TILE, turned(two.second))

    cdef inline void follow_theirs(
        self, Py_ssize_t quad, Py_ssize_t count, double[::1] y
    ) noexcept nogil:
        """Set y from the tiles, for one or two quads."""
        cdef Py_ssize_t slot, row = self.quad_rows[quad]
        cdef Py_ssize_t at = self.rows[row], width = TILE * self.widths[row]
        cdef Tiles two
        for slot in range(self.slots[row], self.slots[row] + self.widths[row]):
            two = gathered(
                self.tiles, 0, self.their_sources, self.slot_offsets[slot],
                self.slot_offsets[slot + 1],
            )
            store_tile(<double *> tiles_at(y, at, 1), turned(two.first))
            if count == 2:
                store_tile(<double *> tiles_at(y, at + width, 1), turned(two.second))
            at += TILE

    cdef inline void add_quad_dots(
        self, Py_ssize_t quad, const double[::1] z, const double[::1] y, bint of_ones
    ) noexcept nogil:
        """Add a quad's share of the `dots`."""
        cdef Py_ssize_t slot, row = self.quad_rows[quad], at = self.rows[row]
        cdef Tile tile, weighed, zy = repeated(spread(0)), yy = zy
        for slot in range(self.slots[row], self.slots[row] + self.widths[row]):
            tile = load_tile(tiles_at(y, at, 1))
            weighed = times(load(self.column_weights, LANES * slot), tile)
            yy = fused_tiles(weighed, tile, yy)
            if of_ones:
                zy = plus(weighed, zy)
            else:
                zy = fused_tiles(weighed, load_tile(tiles_at(z, at, 1)), zy)
            at += TILE
        tile = spread_each(self.quad_weights, LANES * quad)
        store_at(self.zy, load_at(self.zy) + tile_dot(tile, zy))
        store_at(self.yy, load_at(self.yy) + tile_dot(tile, yy))

    cdef inline void add_row_dots(
        self, Py_ssize_t row, const double[::1] z, const double[::1] y, bint of_ones
    ) noexcept nogil:
        cdef Py_ssize_t slot, at = self.rows[row]
        cdef lanes weighed, zy = spread(0), yy = spread(0)
        for slot in range(self.slots[row], self.slots[row] + self.widths[row]):
            weighed = load(self.column_weights, LANES * slot) * load(y, at)
            zy = weighed + zy if of_ones else fused(weighed, load(z, at), zy)
            yy = fused(weighed, load(y, at), yy)
            at += LANES
        cdef lanes weight = spread(self.weights[self.vertex_offsets[self.graph] + row - 1])
        store_at(self.zy, fused(weight, zy, load_at(self.zy)))
        store_at(self.yy, fused(weight, yy, load_at(self.yy)))

    cdef inline Dots take_dots(self) noexcept nogil:
        cdef Dots sums = Dots(self.by_partner(load_at(self.zy)), self.by_partner(load_at(self.yy)))
        store_at(self.zy, spread(0))
        store_at(self.yy, spread(0))
        return sums

    cdef void blend(
        self, lanes alpha, double[::1] a, lanes beta, const double[::1] b
    ) noexcept nogil:
        """Set a = α·a + β·b."""
        cdef Py_ssize_t k
        if not is_set(self.cancel):
            for k in range(0, self.size, 4):
                store(a, k, fused(alpha, load(a, k), beta * load(b, k)))

    def apply(self, const double[::1] x):
        """Return A×x."""
        cdef double[::1] y = np.empty(self.size)
        with nogil:
            self.multiply(x, y, False)
        if is_set(self.cancel):
            raise KeyboardInterrupt
        return y.base

    def inner(self, const double[::1] x, const double[::1] y):
        """Return x·y, for a batch of one partner."""
        return largest(self.dots(x, y, False).zy)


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
