"""The solvers' names and their tolerance. Reading these loads no solver."""

from typing import Literal, get_args

Solver = Literal["auto", "libsvm", "newton"]
SOLVERS = get_args(Solver)
# LIBSVM's default bound on the gap of the most violating pair.
TOLERANCE = 1e-3
