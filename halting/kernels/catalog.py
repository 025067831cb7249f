"""The kernels by name, as configs and the command line know them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from halting import kernels
from halting.errors import HaltingError, suggest
from halting.kernels.base import GraphKernel
from halting.kernels.limits import resolve_decay
from halting.kernels.parameters import CHECKS
from halting.kernels.walk import DEFAULT_STEPS

# `lambda` is a keyword of Python, so estimators call it `decay`.
_ARGUMENT_OF = {"lambda" if name == "decay" else name: name for name in CHECKS}


@dataclass(frozen=True)
class KernelSpec:
    """A kernel's estimator, its symbol in mathtext, and the grid that experiments search."""

    estimator: type[GraphKernel]
    symbol: str
    grid: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)

    @property
    def defaults(self) -> dict[str, Any]:
        """Every parameter that a config may set, with its default."""
        own = self.estimator().get_params()
        return {name: own[argument] for name, argument in _ARGUMENT_OF.items() if argument in own}


_LAMBDAS = {"lambda": (1e-5, 1e-4, 1e-3, 1e-2, "max")}
_SIGMAS = {"sigma": (1e-2, 1e-1, 1.0, 1e1, 1e2)}
_ROUNDS = {"iterations": tuple(range(1, 11))}

_PAPER = {
    "vertex-histogram": KernelSpec(kernels.VertexHistogram, r"K_\mathrm{VH}"),
    "edge-histogram": KernelSpec(kernels.EdgeHistogram, r"K_\mathrm{EH}"),
    "vertex-edge-histogram": KernelSpec(kernels.VertexEdgeHistogram, r"K_\mathrm{VEH}"),
    "histogram": KernelSpec(kernels.Histogram, r"K_\mathrm{H}", _LAMBDAS),
    "gaussian-vertex-edge-histogram": KernelSpec(
        kernels.GaussianVertexEdgeHistogram, r"K_\mathrm{VEH,G}", _SIGMAS
    ),
    "geometric": KernelSpec(kernels.GeometricRandomWalk, r"K_\mathrm{GR}", _LAMBDAS),
    "k-step": KernelSpec(kernels.KStepRandomWalk, r"K_\times^k", {"steps": tuple(range(1, 11))}),
    "weisfeiler-lehman": KernelSpec(kernels.WeisfeilerLehman, r"K_\mathrm{WL}", _ROUNDS),
}
PAPER_KERNELS = tuple(_PAPER)
KERNELS = _PAPER | {
    "exponential": KernelSpec(
        kernels.ExponentialRandomWalk, r"K_\mathrm{EXP}", {"beta": (1e-3, 1e-2, 1e-1, 1.0)}
    ),
    "gaussian-vertex-histogram": KernelSpec(
        kernels.GaussianVertexHistogram, r"K_\mathrm{VH,G}", _SIGMAS
    ),
    "gaussian-edge-histogram": KernelSpec(
        kernels.GaussianEdgeHistogram, r"K_\mathrm{EH,G}", _SIGMAS
    ),
    "weisfeiler-lehman-optimal-assignment": KernelSpec(
        kernels.WeisfeilerLehmanOptimalAssignment, r"K_\mathrm{WLOA}", _ROUNDS
    ),
    "shortest-path": KernelSpec(kernels.ShortestPath, r"K_\mathrm{SP}"),
}


def _spec(kernel: str) -> KernelSpec:
    if kernel not in KERNELS:
        raise HaltingError(f"There is no kernel {kernel!r}. {suggest(kernel, KERNELS)}")
    return KERNELS[kernel]


@dataclass(frozen=True)
class Setting:
    """One kernel with one value for each parameter. Build it with `create`.

    The parameter of the kernel's grid is always present. Other options appear only if they differ
    from their defaults, so equal kernels give equal settings.

    >>> setting = Setting.create("geometric", {"lambda": "1e-5", "vertices": "labelled"})
    >>> str(setting), setting.params
    ('geometric lambda=1e-05', {'lambda': 1e-05})
    """

    kernel: str
    params: dict[str, Any]

    @classmethod
    def create(cls, kernel: str, params: Mapping[str, Any] | None = None) -> "Setting":
        """Check a kernel's name and parameters, given under their config names."""
        spec, given = _spec(kernel), params or {}
        defaults = spec.defaults
        for name in given:
            if name not in defaults:
                hint = suggest("lambda" if name == "decay" else name, defaults)
                raise HaltingError(f"{kernel} has no parameter {name!r}. {hint}")
        try:
            values = {name: CHECKS[_ARGUMENT_OF[name]](name, given[name]) for name in given}
            cls(kernel, values).estimator()._check_parameters()
        except HaltingError as error:
            raise HaltingError(f"{kernel}: {error}") from None
        if kernel == "k-step":
            steps = len(values["weights"]) - 1 if "weights" in values else DEFAULT_STEPS
            values.setdefault("steps", steps)
        full = defaults | values
        kept = {
            name: full[name] for name in full if name in spec.grid or full[name] != defaults[name]
        }
        return cls(kernel, kept)

    def estimator(self, normalize: bool = False, n_jobs: int | None = None) -> GraphKernel:
        """Return a new, unfitted transformer."""
        arguments = {_ARGUMENT_OF[name]: value for name, value in self.params.items()}
        return KERNELS[self.kernel].estimator(normalize=normalize, n_jobs=n_jobs, **arguments)

    def decay(self, graphs: Any) -> float | None:
        """Return λ as a number, if there is one; ``max`` is taken on the labels this reads."""
        decay = self.params.get("lambda")
        return resolve_decay(self.estimator()._read(graphs), decay) if decay == "max" else decay

    def __hash__(self) -> int:
        return hash((self.kernel, json.dumps(self.params, sort_keys=True)))

    def __str__(self) -> str:
        values = (f"{name}={value}".replace(" ", "") for name, value in self.params.items())
        return " ".join([self.kernel, *values])


def expand_grid(kernel: str, params: Mapping[str, Any] | None = None) -> list[Setting]:
    """Return a setting for each combination of values, once each, in the order given.

    A list is a grid, and a missing parameter takes the kernel's default grid. `weights` is itself
    a list, so its grid is a list of lists.

    >>> [str(setting) for setting in expand_grid("k-step", {"steps": [1, 2]})]
    ['k-step steps=1', 'k-step steps=2']
    """
    given = dict(params or {})
    grids = ({} if "weights" in given else dict(_spec(kernel).grid)) | given
    for name, values in grids.items():
        listed = isinstance(values, list | tuple | range)
        if listed and not values:
            raise HaltingError(f"{kernel}: the list of values for {name} is empty.")
        if not listed or (name == "weights" and not isinstance(values[0], list | tuple)):
            grids[name] = (values,)
    combinations = (dict(zip(grids, row, strict=True)) for row in product(*grids.values()))
    return list(dict.fromkeys(Setting.create(kernel, one) for one in combinations))
