# The product of one pair of graphs: its vectors, κ, and multiplying by E.
#
# `layout.py` explains blocks, bundles, tiles and layers. A vector has a matrix for each block that
# both graphs have, with a row for each vertex of the *partner* and a column for each slot of the
# *graph*. Entries of empty slots are 0. Positions and widths count lanes, which are four doubles.

cpdef enum:
    # What a loop that gave up returns. Kernel values are never negative, and NaN means overflow.
    UNFINISHED = -1
    OWN_VECTORS = 3
    BOUND_VECTORS = 4

cdef enum:
    # A loop that has not ended after this many products gives up. That is enough for a geometric
    # series with λμ× = 0.99997.
    MAX_PRODUCTS = 1_000_000
    # Lanes, or 4 MB, in which κ between arcs is kept from one product to the next.
    KEPT_MATCHES = 1 << 17

# The first vectors. A product takes X to Y.
cdef enum:
    KAPPA, X, Y, Z

# Keeps every entry positive, as a bound on μ× requires, while the largest stays near 1.
cdef double LEAST_ENTRY = 1e-150


cdef struct Block:
    int64_t start  # in a vector
    int64_t height, width  # both 0 unless the graph has this block of the partner's too
    int64_t first_row, first_column  # slots


cdef struct Bundle:
    int64_t source, target  # positions among the pair's blocks
    int64_t first_tile, end_tile  # of the partner
    int64_t first_group, end_group  # of the graph


@cython.final
cdef class Parts:
    """The arrays of `layout.Parts`, and where the last graph to have each code has it."""

    cdef const int64_t[::1] offsets, codes
    cdef int64_t[::1] places

    def __init__(self, parts):
        self.offsets, self.codes, n_codes = parts
        self.places = np.full(n_codes, -1)

    cdef inline Py_ssize_t count(self, Py_ssize_t graph) noexcept nogil:
        return self.offsets[graph + 1] - self.offsets[graph]

    cdef inline void note(self, Py_ssize_t graph) noexcept nogil:
        cdef Py_ssize_t part
        for part in range(self.offsets[graph], self.offsets[graph + 1]):
            self.places[self.codes[part]] = part

    cdef inline Py_ssize_t find(self, Py_ssize_t graph, Py_ssize_t like) noexcept nogil:
        """Return the part of the noted graph that is like another part, or else −1."""
        cdef Py_ssize_t part = self.places[self.codes[like]]
        return part if self.offsets[graph] <= part < self.offsets[graph + 1] else -1


@cython.final
cdef class Fans:
    """The arrays of `layout.Fans`."""

    cdef const int64_t[::1] offsets, layer_offsets
    cdef const uint32_t[:, ::1] sources, targets
    cdef const double[:, ::1] weights
    cdef Traits traits

    def __init__(self, fans):
        self.offsets, self.sources, self.layer_offsets, self.targets, self.weights, traits = fans
        self.traits = Traits(traits)


@cython.final
cdef class Product:
    """One thread's memory for some pairs (graph, partner) of a `Layout`, and the pair in hand.

    The loops stop early once ``cancel[0]`` is set, and what they leave is then of no use.
    """

    cdef Traits vertices, openings
    cdef Parts all_blocks, all_bundles
    cdef Fans tiles, groups
    cdef const int64_t[::1] block_sizes, block_slots, origins
    cdef const int64_t[:, ::1] bundle_ends, pairs
    cdef bint symmetric, on_arcs, soft_arcs
    cdef const uint8_t[::1] cancel

    cdef Py_ssize_t pair, size, n_blocks, n_bundles
    cdef int64_t[:, ::1] blocks, bundles  # a `Block` or a `Bundle` in each row
    cdef double[:, ::1] memory, columns
    cdef double[:, ::1] matches  # κ between arcs: those that are kept, then room for one tile's
    cdef Py_ssize_t n_matches  # the lanes of it that are filled in and kept

    def __init__(self, layout, pairs, n_vectors, cancel):
        self.vertices, self.openings = Traits(layout.vertices), Traits(layout.openings)
        self.all_blocks, self.all_bundles = Parts(layout.blocks), Parts(layout.bundles)
        self.tiles, self.groups = Fans(layout.tiles), Fans(layout.groups)
        self.block_sizes, self.block_slots = layout.block_sizes, layout.block_slots
        self.origins, self.bundle_ends = layout.origins, layout.bundle_ends
        self.symmetric, self.on_arcs = layout.symmetric, layout.on_arcs
        self.soft_arcs = len(layout.groups.traits.mismatches) + len(layout.groups.traits.factors)
        self.pairs, self.pair, self.cancel = pairs, -1, cancel.view(np.uint8)

        cdef const int64_t[::1] extents = layout.extents
        cdef Py_ssize_t k, graph, partner, size = 0, width = 0, n_blocks = 0, n_bundles = 0
        for k in range(self.pairs.shape[0]):
            graph, partner = self.pairs[k, 0], self.pairs[k, 1]
            size, width = max(size, extents[graph] * extents[partner]), max(width, extents[graph])
            n_blocks = max(n_blocks, self.all_blocks.count(partner))
            n_bundles = max(n_bundles, self.all_bundles.count(partner))
        self.blocks = np.empty((n_blocks, sizeof(Block) // 8), np.int64)
        self.bundles = np.empty((n_bundles, sizeof(Bundle) // 8), np.int64)
        self.memory, self.columns = aligned(n_vectors, size), aligned(1, LANES * width)
        if self.soft_arcs:
            self.matches = aligned(1, LANES * (KEPT_MATCHES + LANES * layout.most_layers))

    def line_up(self):
        """Go to the next pair, and return its vectors, of which the first is κ."""
        next_pair(self)
        return np.asarray(self.memory)[:, : LANES * self.size]

    def apply(self, Py_ssize_t source):
        """Set the third vector to E times κ times another one. This overwrites the second."""
        with nogil:
            step_from(self, source)
        self.stop_if_cancelled()

    def upper_bound(self, Py_ssize_t steps):
        """Take steps of power iteration on the fourth vector, and return the last bound on μ×."""
        cdef double bound
        with nogil:
            bound = upper_bound(self, steps)
        self.stop_if_cancelled()
        return bound

    cdef stop_if_cancelled(self):
        if cancelled(self):
            raise KeyboardInterrupt


def aligned(n_rows, size):
    """Return rows of at least `size` doubles that start on cache lines, as lanes must."""
    size += 8 - size % 8
    flat = np.empty(n_rows * size + 8)
    cdef double[::1] view = flat
    skip = -<Py_ssize_t> &view[0] // 8 & 7
    return flat[skip : skip + n_rows * size].reshape(n_rows, size)


cdef inline lanes *span(
    double[:, ::1] memory, Py_ssize_t row, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    """Return `count` lanes of a row from `start` on. The checked build checks both ends."""
    if count:
        <void> &memory[row, LANES * (start + count) - 1]
    return <lanes *> &memory[row, LANES * start]


cdef inline lanes *vector(Product p, Py_ssize_t number) noexcept nogil:
    return span(p.memory, number, 0, p.size)


cdef inline Block block_of(Product p, Py_ssize_t position) noexcept nogil:
    return (<Block *> &p.blocks[position, 0])[0]


cdef inline lanes *row_of(Product p, Py_ssize_t number, Block block, Py_ssize_t row) noexcept nogil:
    return span(p.memory, number, block.start + row * block.width, block.width)


cdef inline bint cancelled(Product p) noexcept nogil:
    """Return whether to stop. If so, empty the product, so that the steps still due are quick."""
    if not (<const volatile uint8_t *> &p.cancel[0])[0]:
        return False
    p.size = 0
    return True


cdef bint next_pair(Product p) noexcept nogil:
    """Go to the next pair and fill in its κ, unless there is none or the work is cancelled."""
    p.pair += 1
    if p.pair >= p.pairs.shape[0] or cancelled(p):
        return False
    cdef Py_ssize_t graph = p.pairs[p.pair, 0], partner = p.pairs[p.pair, 1]
    share_blocks(p, graph, partner)
    share_bundles(p, graph, partner)
    p.n_matches = 0
    fill_kappa(p, p.vertices, KAPPA)
    return True


cdef inline void share_blocks(Product p, Py_ssize_t graph, Py_ssize_t partner) noexcept nogil:
    cdef Py_ssize_t position, own, theirs
    cdef Block block
    p.all_blocks.note(graph)
    p.size, p.n_blocks = 0, p.all_blocks.count(partner)
    for position in range(p.n_blocks):
        theirs = p.all_blocks.offsets[partner] + position
        own, block = p.all_blocks.find(graph, theirs), Block(0, 0, 0, 0, 0)
        if own >= 0:
            block = Block(
                start=p.size,
                height=p.block_sizes[theirs],
                width=(p.block_slots[own + 1] - p.block_slots[own]) // LANES,
                first_row=p.block_slots[theirs],
                first_column=p.block_slots[own],
            )
        (<Block *> &p.blocks[position, 0])[0] = block
        p.size += block.height * block.width


cdef inline void share_bundles(Product p, Py_ssize_t graph, Py_ssize_t partner) noexcept nogil:
    cdef Py_ssize_t own, theirs
    p.all_bundles.note(graph)
    p.n_bundles = 0
    for theirs in range(p.all_bundles.offsets[partner], p.all_bundles.offsets[partner + 1]):
        own = p.all_bundles.find(graph, theirs)
        if own >= 0:
            (<Bundle *> &p.bundles[p.n_bundles, 0])[0] = Bundle(
                source=p.bundle_ends[theirs, 0],
                target=p.bundle_ends[theirs, 1],
                first_tile=p.tiles.offsets[theirs],
                end_tile=p.tiles.offsets[theirs + 1],
                first_group=p.groups.offsets[own],
                end_group=p.groups.offsets[own + 1],
            )
            p.n_bundles += 1


cdef void fill_kappa(Product p, Traits traits, Py_ssize_t number) noexcept nogil:
    """Fill a vector with κ, four rows at a time. Rows past the last are empty slots."""
    cdef Py_ssize_t position, row, column, slot
    cdef Block block
    cdef Square kappa
    cdef lanes weights
    cdef const double *own
    for position in range(p.n_blocks):
        block = block_of(p, position)
        for row in range(0, block.height, 4):
            if cancelled(p):
                return
            own = &traits.weights[block.first_row + row]
            for column in range(block.width):
                slot = block.first_column + LANES * column
                kappa = compare(traits, block.first_row + row, slot)
                weights = load(traits.weights, slot)
                row_of(p, number, block, row)[column] = kappa.a * (weights * spread(own[0]))
                if row + 1 < block.height:
                    row_of(p, number, block, row + 1)[column] = kappa.b * (weights * spread(own[1]))
                if row + 2 < block.height:
                    row_of(p, number, block, row + 2)[column] = kappa.c * (weights * spread(own[2]))
                if row + 3 < block.height:
                    row_of(p, number, block, row + 3)[column] = kappa.d * (weights * spread(own[3]))


cdef void multiply(Product p) noexcept nogil:
    """Set Y = EX.

    Following an arc moves whole rows if it is the partner's, and whole columns if it is the
    graph's. A transposition between the two makes both a matter of adding lanes.
    """
    cdef Py_ssize_t position, tile, first_match = 0
    cdef Bundle bundle
    cdef Block source, target
    cdef const Square *matches
    fill(p, Y, 0)
    for position in range(p.n_bundles):
        bundle = (<Bundle *> &p.bundles[position, 0])[0]
        source, target = block_of(p, bundle.source), block_of(p, bundle.target)
        for tile in range(bundle.first_tile, bundle.end_tile):
            if cancelled(p):
                return
            sum_ports(p, target, tile)
            if p.soft_arcs:
                matches = matches_of(p, bundle, tile, &first_match)
                follow_arcs(p, source, bundle, tile, matches, True)
            else:
                follow_arcs(p, source, bundle, tile, NULL, False)


cdef inline const Square *matches_of(
    Product p, Bundle bundle, Py_ssize_t tile, Py_ssize_t *position
) noexcept nogil:
    """Return κ between a tile and each layer of its bundle, and move `position` past them.

    Every product asks in the same order. What does not fit in `KEPT_MATCHES` is computed each time.
    """
    cdef Py_ssize_t first = p.groups.layer_offsets[bundle.first_group]
    cdef Py_ssize_t count = p.groups.layer_offsets[bundle.end_group] - first
    cdef Py_ssize_t start = min(position[0], <Py_ssize_t> KEPT_MATCHES)
    cdef Square *matches = <Square *> span(p.matches, 0, start, LANES * count)
    position[0] += LANES * count
    if position[0] > p.n_matches:
        compare_arcs(p, tile, first, count, matches)
        if position[0] <= KEPT_MATCHES:
            p.n_matches = position[0]
    return matches


cdef void compare_arcs(
    Product p, Py_ssize_t tile, Py_ssize_t first, Py_ssize_t count, Square *matches
) noexcept nogil:
    """Set κ between a tile and some layers, with the layers' weights. An arc has one label."""
    cdef Py_ssize_t k, port = LANES * tile, arc = LANES * first
    cdef bint labelled = p.tiles.traits.mismatches.shape[0]
    cdef lanes theirs, mismatch
    cdef Square kappa
    if labelled:
        theirs = load_at(four(p.tiles.traits.labels, 0, port))
        mismatch = spread(p.tiles.traits.mismatches[0])
        for k in range(count):
            kappa = match_labels(four(p.groups.traits.labels, 0, arc + LANES * k), theirs, mismatch)
            matches[k] = times(kappa, weights_of(p.groups, first + k))
    if p.tiles.traits.factors.shape[0]:
        for k in range(count):
            kappa = match_attributes(p.groups.traits, arc + LANES * k, p.tiles.traits, port)
            matches[k] = times(kappa, matches[k] if labelled else weights_of(p.groups, first + k))


cdef inline void sum_ports(Product p, Block block, Py_ssize_t tile) noexcept nogil:
    """Sum the rows of X that each port's arcs lead to. Give each column the four sums as lanes."""
    cdef Py_ssize_t layer = p.tiles.layer_offsets[tile], end = p.tiles.layer_offsets[tile + 1]
    if (end - layer) % 2:
        add_layers(p, block, layer, False, True)
        layer += 1
    else:
        add_layers(p, block, layer, True, True)
        layer += 2
    for layer in range(layer, end, 2):
        add_layers(p, block, layer, True, False)


cdef struct Rows:
    lanes *a
    lanes *b
    lanes *c
    lanes *d


cdef inline Rows rows_of(
    Product p, Py_ssize_t number, Block block, const uint32_t *rows
) noexcept nogil:
    return Rows(
        row_of(p, number, block, rows[0]),
        row_of(p, number, block, rows[1]),
        row_of(p, number, block, rows[2]),
        row_of(p, number, block, rows[3]),
    )


cdef inline Square weights_of(Fans fans, Py_ssize_t layer) noexcept nogil:
    cdef const double *weights = &fans.weights[layer, 0]
    return Square(spread(weights[0]), spread(weights[1]), spread(weights[2]), spread(weights[3]))


cdef inline Square square_at(Rows rows, Py_ssize_t column) noexcept nogil:
    return Square(rows.a[column], rows.b[column], rows.c[column], rows.d[column])


cdef inline void add_layers(
    Product p, Block block, Py_ssize_t layer, bint two, bint first
) noexcept nogil:
    """Add one layer of a tile to the columns, or two. The first to come replace what was there."""
    cdef Square *columns = <Square *> span(p.columns, 0, 0, LANES * block.width)
    cdef Rows rows = rows_of(p, X, block, &p.tiles.targets[layer, 0])
    cdef Rows more_rows = rows_of(p, X, block, &p.tiles.targets[layer + two, 0])
    cdef Square weights = weights_of(p.tiles, layer), more = weights_of(p.tiles, layer + two), sums
    cdef Py_ssize_t column
    for column in range(block.width):
        sums = times(weights, square_at(rows, column))
        if two:
            sums = times_plus(more, square_at(more_rows, column), sums)
        sums = transposed(sums.a, sums.b, sums.c, sums.d)
        columns[column] = sums if first else plus(sums, columns[column])


cdef inline void follow_arcs(
    Product p, Block block, Bundle bundle, Py_ssize_t tile, const Square *matches, bint soft
) noexcept nogil:
    """Sum the columns that each slot's arcs lead to. Add each port's lane to its row of Y."""
    cdef Rows rows = rows_of(p, Y, block, &p.tiles.sources[tile, 0])
    cdef Py_ssize_t group, layer, column
    cdef const uint32_t *targets
    cdef Square sums, kappa, ends
    for group in range(bundle.first_group, bundle.end_group):
        sums = filled(0)
        for layer in range(p.groups.layer_offsets[group], p.groups.layer_offsets[group + 1]):
            if soft:
                kappa = matches[0]
                matches += 1
            else:
                kappa = weights_of(p.groups, layer)
            targets = &p.groups.targets[layer, 0]
            ends = Square(
                span(p.columns, 0, targets[0], 1)[0],
                span(p.columns, 0, targets[1], 1)[0],
                span(p.columns, 0, targets[2], 1)[0],
                span(p.columns, 0, targets[3], 1)[0],
            )
            sums = times_plus(kappa, ends, sums)
        sums = transposed(sums.a, sums.b, sums.c, sums.d)
        column = p.groups.sources[group, 0]
        # One after the other, as two ports may have the same row.
        rows.a[column] += sums.a
        rows.b[column] += sums.b
        rows.c[column] += sums.c
        rows.d[column] += sums.d


cdef struct Sum:
    lanes a, b, c


cdef inline Sum no_terms() noexcept nogil:
    return Sum(spread(0), spread(0), spread(0))


cdef inline Sum add(Sum parts, lanes x, lanes y) noexcept nogil:
    """Add x·y to three parts in turn, so that an addition need not wait for the one before it."""
    return Sum(parts.b, parts.c, fused(x, y, parts.a))


cdef inline double value_of(Sum parts) noexcept nogil:
    return total(parts.a + parts.b + parts.c)


cdef inline double dot(Py_ssize_t size, const lanes *x, const lanes *y) noexcept nogil:
    cdef Sum value = no_terms()
    cdef Py_ssize_t k
    for k in range(size):
        value = add(value, x[k], y[k])
    return value_of(value)


cdef inline lanes where_positive(lanes kappa, lanes value) noexcept nogil:
    return if_above(kappa, spread(0), value, spread(0))


cdef inline void fill(Product p, Py_ssize_t number, double value) noexcept nogil:
    cdef lanes *x = vector(p, number)
    cdef Py_ssize_t k
    for k in range(p.size):
        x[k] = spread(value)


cdef void weigh(Product p, Py_ssize_t source) noexcept nogil:
    """Set X to κ times a vector, entry by entry."""
    cdef lanes *kappa = vector(p, KAPPA)
    cdef lanes *x = vector(p, X)
    cdef lanes *y = vector(p, source)
    cdef Py_ssize_t k
    for k in range(p.size):
        x[k] = kappa[k] * y[k]


cdef inline void step_from(Product p, Py_ssize_t source) noexcept nogil:
    weigh(p, source)
    multiply(p)


cdef void spread_out(Product p, const double[::1] values, Py_ssize_t number) noexcept nogil:
    """Set a vector to f(u)·f(v) where κ > 0, and else 0, given the value of f in each slot."""
    cdef Py_ssize_t position, row, column
    cdef Block block
    cdef lanes own
    cdef lanes *kappa
    cdef lanes *x
    for position in range(p.n_blocks):
        block = block_of(p, position)
        for row in range(block.height):
            if cancelled(p):
                return
            own = spread(values[block.first_row + row])
            kappa, x = row_of(p, KAPPA, block, row), row_of(p, number, block, row)
            for column in range(block.width):
                x[column] = where_positive(
                    kappa[column], own * load(values, block.first_column + LANES * column)
                )


cdef void add_shares(
    Product p, double factor, Py_ssize_t a, Py_ssize_t b, double[:, ::1] out
) noexcept nogil:
    """Add a multiple of each row's dot product of two vectors to the share of its origin."""
    cdef Py_ssize_t position, row
    cdef Block block
    cdef double value
    for position in range(p.n_blocks):
        block = block_of(p, position)
        for row in range(block.height):
            value = dot(block.width, row_of(p, a, block, row), row_of(p, b, block, row))
            out[p.origins[block.first_row + row], p.pair] += factor * value


def own_walks(Product p, double[:, ::1] own, _out):
    """Set own[l, slot of u] = x_l(u, u), for pairs of a graph with itself."""
    cdef Py_ssize_t length, position, row
    cdef Block block
    cdef double *x
    with nogil:
        while next_pair(p):
            fill(p, Y, 1)
            for length in range(own.shape[0]):
                if length:
                    multiply(p)
                if cancelled(p):
                    break
                weigh(p, Y)
                for position in range(p.n_blocks):
                    block = block_of(p, position)
                    for row in range(block.height):
                        x = <double *> row_of(p, X, block, row)
                        own[length, block.first_row + row] = x[row]


cdef double upper_bound(Product p, Py_ssize_t steps) noexcept nogil:
    """Take steps of power iteration on Z, and return the last bound on μ×.

    The largest (Eκz)/z bounds μ× for any positive z (Collatz and Wielandt).
    """
    cdef lanes *kappa = vector(p, KAPPA)
    cdef lanes *image = vector(p, Y)
    cdef lanes *z = vector(p, Z)
    cdef lanes ratio, bounds, peaks, entry, unbounded = spread(INFINITY)
    cdef double bound = INFINITY, peak
    cdef Py_ssize_t k, _step
    for _step in range(steps):
        step_from(p, Z)
        bounds = peaks = spread(0)
        for k in range(p.size):
            ratio = where_positive(kappa[k], image[k] / z[k])
            bounds = larger(bounds, if_equal(ratio, ratio, ratio, unbounded))  # NaN is an overflow.
            peaks = larger(peaks, where_positive(kappa[k], z[k]))
        bound, peak = largest(bounds), largest(peaks)
        if not 0 < bound < INFINITY:
            break
        # Adding z keeps the iteration from swinging on bipartite graphs and on cycles.
        for k in range(p.size):
            entry = (z[k] + image[k] / spread(bound)) / spread(peak)
            z[k] = if_above(kappa[k], spread(0), larger(entry, spread(LEAST_ENTRY)), spread(1))
    return bound


def bound_eigenvalue(Product p, Py_ssize_t steps, double[:, ::1] out):
    """Set the one row of `out` to bounds on μ×, from a few steps of power iteration."""
    with nogil:
        while next_pair(p):
            fill(p, Z, 1)
            out[0, p.pair] = upper_bound(p, steps)
