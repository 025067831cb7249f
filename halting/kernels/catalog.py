"""The kernels by name, as configs and the command line know them.

A kernel's own file, and scikit-learn with it, is imported only when its class or its options are
needed. Names, symbols and default grids are not such a need.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, product
from math import prod
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from halting.errors import HaltingError, suggest

if TYPE_CHECKING:
    from halting.kernels.base import GraphKernel
    from halting.kernels.parameters import Option

# Of one kernel. Each setting costs a Gram matrix and a cross-validation, and the paper has ten.
MAX_SETTINGS = 10_000


@dataclass(frozen=True)
class KernelSpec:
    """A kernel's class as ``module:name``, its symbol in mathtext, and its default grid.

    The grid's values are in canonical form. Its parameters are part of every setting, and so of
    stored keys: a released kernel's grid can gain no parameter.
    """

    source: str
    symbol: str
    grid: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    normalize: bool = False  # in a search, unless the user says otherwise

    @property
    def estimator(self) -> "type[GraphKernel]":
        return resolve_name(f"halting.kernels.{self.source}")

    @property
    def options(self) -> "dict[str, Option]":
        """Every parameter that a config may set: those of the grid, then the others."""
        options = self.estimator._options()
        return {name: options[name] for name in self.grid} | options

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: one.default for name, one in self.options.items()}


_LAMBDAS = {"lambda": (1e-5, 1e-4, 1e-3, 1e-2, "max")}
_BETAS = {"beta": (1e-3, 1e-2, 1e-1, 1.0)}
_SIGMAS = {"sigma": (1e-2, 1e-1, 1.0, 1e1, 1e2)}
_STEPS = {"steps": tuple(range(1, 11))}
_ROUNDS = {"iterations": tuple(range(1, 11))}
_STOPS = {"stop": (0.05, 0.1, 0.3, 0.5)}
# A fractional beta is left out, as its matrix need not be positive semidefinite.
_CENTRIC = {"steps": (1, 2, 3, 4), "alpha": (0.01, 0.1, 1.0, 1000.0), "beta": (0.0, 1.0)}
# In a search, a gamma of `auto` stands for these. `1*auto` is the middle one alone.
_AROUND_AUTO = ("0.25*auto", "auto", "4*auto")

_PAPER = {
    "vertex-histogram": KernelSpec("histogram:VertexHistogram", r"K_\mathrm{VH}"),
    "edge-histogram": KernelSpec("histogram:EdgeHistogram", r"K_\mathrm{EH}"),
    "vertex-edge-histogram": KernelSpec("histogram:VertexEdgeHistogram", r"K_\mathrm{VEH}"),
    "histogram": KernelSpec("histogram:Histogram", r"K_\mathrm{H}", _LAMBDAS),
    "gaussian-vertex-edge-histogram": KernelSpec(
        "histogram:GaussianVertexEdgeHistogram", r"K_\mathrm{VEH,G}", _SIGMAS
    ),
    "geometric": KernelSpec("random_walk:GeometricRandomWalk", r"K_\mathrm{GR}", _LAMBDAS),
    "k-step": KernelSpec("random_walk:KStepRandomWalk", r"K_\times^k", _STEPS),
    "weisfeiler-lehman": KernelSpec(
        "weisfeiler_lehman:WeisfeilerLehman", r"K_\mathrm{WL}", _ROUNDS
    ),
}
PAPER_KERNELS = tuple(_PAPER)
KERNELS = _PAPER | {
    "exponential": KernelSpec("random_walk:ExponentialRandomWalk", r"K_\mathrm{EXP}", _BETAS),
    "gaussian-vertex-histogram": KernelSpec(
        "histogram:GaussianVertexHistogram", r"K_\mathrm{VH,G}", _SIGMAS
    ),
    "gaussian-edge-histogram": KernelSpec(
        "histogram:GaussianEdgeHistogram", r"K_\mathrm{EH,G}", _SIGMAS
    ),
    "weisfeiler-lehman-optimal-assignment": KernelSpec(
        "weisfeiler_lehman:WeisfeilerLehmanOptimalAssignment", r"K_\mathrm{WLOA}", _ROUNDS
    ),
    "shortest-path": KernelSpec("shortest_path:ShortestPath", r"K_\mathrm{SP}"),
    "graphlet": KernelSpec("graphlet:Graphlet", r"K_\mathrm{GL}", {"size": (3, 4)}),
    # Its values are so small that no usual C would fit them.
    "marginalized": KernelSpec("random_walk:MarginalizedWalk", r"K_\mathrm{MG}", _STOPS, True),
    "node-centric": KernelSpec("random_walk:NodeCentricWalk", r"K_\mathrm{NC}", _CENTRIC),
}


def find_kernel(kernel: str) -> KernelSpec:
    """Return a kernel's entry, or refuse its name with the nearest one."""
    if kernel not in KERNELS:
        raise HaltingError(f"There is no kernel {kernel!r}. {suggest(kernel, KERNELS)}")
    return KERNELS[kernel]


def _option(kernel: str, name: str) -> "Option":
    options = find_kernel(kernel).options
    if name not in options:
        # `lambda` is a keyword of Python, so its users know that option by another name.
        meant = {one.argument: one.name for one in options.values()}.get(name, name)
        raise HaltingError(f"{kernel} has no parameter {name!r}. {suggest(meant, options)}")
    return options[name]


@dataclass(frozen=True)
class Setting:
    """One kernel with one value for each parameter. Build it with `create`.

    The parameters of the kernel's grid are always present. Other options appear only if they differ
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
        spec, given = find_kernel(kernel), params or {}
        checks = {name: _option(kernel, name).check for name in given}
        try:
            values = {name: check(name, given[name]) for name, check in checks.items()}
            estimator = cls(kernel, values).estimator()
            estimator._check_parameters()
        except HaltingError as error:
            raise HaltingError(f"{kernel}: {error}") from None
        defaults = spec.defaults
        full = defaults | values | estimator._implied()
        kept = [name for name in full if name in spec.grid or full[name] != defaults[name]]
        return cls(kernel, {name: full[name] for name in kept})

    def estimator(self, normalize: bool = False, n_jobs: int | None = None) -> "GraphKernel":
        """Return a new, unfitted transformer. It leaves `notice_unused` to the caller."""
        spec = KERNELS[self.kernel]
        options = spec.options
        arguments = {options[name].argument: value for name, value in self.params.items()}
        kernel = spec.estimator(normalize=normalize, n_jobs=n_jobs, **arguments)
        kernel._notices_unused = False
        return kernel.set_output(transform="default")  # whatever `sklearn.set_config` says

    @property
    def uses(self) -> tuple[str, ...]:
        """The attributes and weights that the kernel reads, for `Graphs.digest_with`."""
        return self.estimator()._uses()

    def settled(self, graphs: Any) -> "Setting":
        """Return this setting with words such as ``max`` replaced by their numbers on `graphs`."""
        kernel = self.estimator()
        return self.create(self.kernel, self.params | kernel._settled(kernel._read(graphs)))

    def decay(self, graphs: Any) -> float | None:
        """Return λ as a number, if there is one."""
        decay = self.params.get("lambda")
        return self.settled(graphs).params["lambda"] if decay == "max" else decay

    def with_decay(self, decay: float | None) -> "Setting":
        """Return this setting with a number that `decay` gave in place of its λ."""
        return Setting(self.kernel, self.params | {"lambda": decay}) if decay else self

    def __hash__(self) -> int:
        return hash((self.kernel, json.dumps(self.params, sort_keys=True)))

    def __str__(self) -> str:
        values = (f"{name}={value}".replace(" ", "") for name, value in self.params.items())
        return " ".join([self.kernel, *values])


def assigned_grids(kernel: str, given: Mapping[str, list[list[str]]]) -> dict[str, list[Any]]:
    """Turn what `halting.parameters.parse_assignments` read into grids for `expand_grid`.

    Commas separate the values to try, except in a parameter that is itself a list. A name that is
    given again adds values.

    >>> assigned_grids("k-step", {"edges": [["labelled", "unlabelled"]], "weights": [["1", "2"]]})
    {'edges': ['labelled', 'unlabelled'], 'weights': [['1', '2']]}
    """
    return {
        name: lists if _option(kernel, name).listed else [one for row in lists for one in row]
        for name, lists in given.items()
    }


def assigned_values(kernel: str, given: Mapping[str, list[list[str]]]) -> dict[str, Any]:
    """Do the same for a command that takes one value for each parameter."""
    grids = assigned_grids(kernel, given)
    for name, values in grids.items():
        if len(values) > 1:
            raise HaltingError(
                f"--param {name} is given twice, or with several values. One run takes one value."
            )
    return {name: values[0] for name, values in grids.items()}


def expand_grid(kernel: str, params: Mapping[str, Any] | None = None) -> list[Setting]:
    """Return a setting for each combination of values, once each, in the order given.

    A list is a grid, and a missing parameter takes the kernel's default grid. `weights` is itself
    a list, so its grid is a list of lists.

    >>> [str(setting) for setting in expand_grid("k-step", {"steps": [1, 2]})]
    ['k-step steps=1', 'k-step steps=2']
    """
    default = find_kernel(kernel).grid
    if not params:  # These need no check, so a report can have them without loading the kernel.
        return [Setting(kernel, one) for one in _combinations(default)]
    replaced = {_option(kernel, name).replaces for name in params}
    grids = {name: values for name, values in default.items() if name not in replaced}
    grids |= {name: _values(kernel, name, given) for name, given in params.items()}
    count = prod(map(len, grids.values()))
    if count > MAX_SETTINGS:
        sizes = " × ".join(f"{len(values):,} of {name}" for name, values in grids.items())
        raise HaltingError(
            f"{kernel}: the grid has {count:,} settings ({sizes}), and the limit is "
            f"{MAX_SETTINGS:,}. List fewer values."
        )
    return list(dict.fromkeys(Setting.create(kernel, one) for one in _combinations(grids)))


def _values(kernel: str, name: str, given: Any) -> Any:
    """Return the values to try for one parameter, which may have been given alone."""
    if not isinstance(given, list | tuple | range):
        return _values(kernel, name, [given]) if name.endswith("_gamma") else (given,)
    if not given:
        raise HaltingError(f"{kernel}: the list of values for {name} is empty.")
    if name.endswith("_gamma"):
        around = (_AROUND_AUTO if str(one).lower() == "auto" else (one,) for one in given)
        return list(chain.from_iterable(around))
    alone = _option(kernel, name).listed and not isinstance(given[0], list | tuple)
    return (given,) if alone else given


def _combinations(grids: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    return (dict(zip(grids, row, strict=True)) for row in product(*grids.values()))
