"""The loops of the weighted product. Each part has one job, and uses only those before it.

A function that Python calls takes a `Product`, a table that says what to sum, and `out`, which is 0
and has a column for each of the product's pairs. A `sum_` function fills a row for each kernel. A
`divide_` function fills a row for each vertex of the partner, with the share of the walks that
start there.
"""

cimport cython
from libc.math cimport INFINITY, fabs, frexp, ldexp, pow, sqrt
from libc.stdint cimport int64_t, uint8_t, uint32_t

from halting.kernels.walks._series cimport needs_more
from halting.lanes cimport (
    LANES,
    Tile as Square,
    absolute,
    fused,
    if_above,
    if_equal,
    lanes,
    larger,
    largest,
    load,
    load_at,
    power_of_two,
    root,
    spread,
    total,
    transposed,
)

import math

import numpy as np

from halting._processor import choose_build

include "_weighted_kappa.pxi"
include "_weighted_product.pxi"
include "_weighted_solve.pxi"
include "_weighted_series.pxi"
include "_weighted_lanczos.pxi"
include "_weighted_centric.pxi"

choose_build(__name__)
