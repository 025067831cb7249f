"""The studies, as data: the kinds of run that they read, and what they compare in them."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from halting.experiments.results import StoredRun
from halting.kernels.catalog import KERNELS
from halting.render.markup import Table
from halting.report.accuracy import difference
from halting.report.comparison import Trial
from halting.report.paper import FIGURE_3_LEVELS, HALTING_DECAY, Change, published
from halting.report.study import (
    FIGURE_1,
    FIGURE_3,
    PRODUCTS,
    Arm,
    Chart,
    Difference,
    Evidence,
    Kind,
    Study,
)
from halting.report.wording import UNDEFINED, benchmark_name, on_axis, power_of_two
from halting.selection.choice import PAPER_COSTS

_GR, _H, _STEPS, _WL = "geometric", "histogram", "k-step", "weisfeiler-lehman"
_GAUSSIAN = "gaussian-vertex-edge-histogram"
_DECAYS = KERNELS[_GR].grid["lambda"]
_HALTED = {"lambda": HALTING_DECAY}
_MOST = FIGURE_3_LEVELS[-1]
# A study that compares only its own accuracies may have any protocol, on the benchmark's graphs.
_ANY_PROTOCOL = set(Change) - {
    *(Change.DATASET, Change.METRIC),
    *(Change.REPLACED, Change.RENUMBERED, Change.ORIENTED),
}

# oriented: the product graph that matches edges only in the order of their vertex numbers.

_ORIENTED = Study(
    "oriented",
    [
        Difference(
            "K_GR, oriented minus the definition", [Arm("oriented", _GR)], [Arm(FIGURE_1, _GR)]
        ),
        Difference(
            "K×ᵏ, oriented minus the definition", [Arm("oriented", _STEPS)], [Arm(FIGURE_1, _STEPS)]
        ),
        Difference(
            "Oriented K_GR, renumbered minus not", [Arm("renumbered", _GR)], [Arm("oriented", _GR)]
        ),
        Difference(
            "Oriented K×ᵏ, renumbered minus not",
            [Arm("renumbered", _STEPS)],
            [Arm("oriented", _STEPS)],
        ),
    ],
    [
        Chart(axis, {name: Arm(kind, kernel) for name, kind in PRODUCTS.items()}, kernel)
        for axis, kernel in (("lambda", _GR), ("steps", _STEPS))
    ],
)

# lambda-c: accuracy over λ, and over C far beyond the paper's cap.

_free = partial(Arm, "lambda-c", costs=slice(None))
_capped = partial(Arm, "lambda-c", costs=slice(len(PAPER_COSTS)))
# A fall in accuracy of fewer points is not discussed. One that the looser series moves by less than
# this share of it is not put down to the series.
_NOTABLE_FALL, _NEGLIGIBLE_SHARE = 1.0, 0.25


def _falls(evidence: Evidence) -> Table:
    """Return for each λ how K_GR's accuracy goes on from its best C, and why it may fall."""
    rows = []
    for dataset in evidence.runs["lambda-c"]:
        for decay in _DECAYS:
            arm = _free(_GR, {"lambda": decay})
            curve, looser = (
                evidence.curve(replace(arm, tolerance=i), "C", dataset) for i in (0, 1)
            )
            gaps = (difference(curve[cost], looser[cost]) for cost in looser)
            check = max((abs(gap.mean) for gap in gaps if gap), default=None)
            means = {cost: one.mean or 0 for cost, one in curve.items()}
            peak, last = max(means, key=means.__getitem__), max(means)
            if (fall := means[peak] - means[last]) < _NOTABLE_FALL:
                cause = ""
            elif any(one.flagged for cost, one in curve.items() if cost >= peak):
                cause = "fits that did not converge"
            elif check is not None and check < _NEGLIGIBLE_SHARE * fall:
                cause = "overfitting or chance"
            else:
                cause = "tolerance or rounding, not ruled out"
            ends = (f"{means[cost]:.1f} % at C = {power_of_two(cost)}" for cost in (peak, last))
            shown = UNDEFINED if check is None else f"{check:.2f}"
            rows.append([benchmark_name(dataset), on_axis("lambda", decay), *ends, shown, cause])
    return Table("", ["Dataset", "λ", "Best", "Last", "Check", "Cause of a fall"], rows, labels=6)


_CAPPED_LEAD = Difference(
    "K_GR minus K_H at λ = 0.001, with C up to 2⁷", [_capped(_GR, _HALTED)], [_capped(_H, _HALTED)]
)
_FREE_LEAD = Difference("The same, with larger C too", [_free(_GR, _HALTED)], [_free(_H, _HALTED)])
_LAMBDA_C = Study(
    "lambda-c",
    [
        _CAPPED_LEAD,
        _FREE_LEAD,
        Difference(
            "The second row minus the first",
            [*_FREE_LEAD.plus, *_CAPPED_LEAD.minus],
            [*_FREE_LEAD.minus, *_CAPPED_LEAD.plus],
        ),
        Difference("K_GR with λ selected: all C minus C up to 2⁷", [_free(_GR)], [_capped(_GR)]),
    ],
    [
        Chart(
            "C",
            {f"K_GR, λ = {on_axis('lambda', x)}": _free(_GR, {"lambda": x}) for x in _DECAYS[::-1]}
            | {"K_H, λ = max": _free(_H, {"lambda": "max"})},
            tabulated=False,
        ),
        Chart(
            "lambda",
            {
                "K_GR, all C": _free(_GR),
                "K_H, all C": _free(_H),
                "K_GR, C ≤ 2⁷": _capped(_GR),
                "K_H, C ≤ 2⁷": _capped(_H),
            },
        ),
    ],
    _falls,
)

# replaced-edges: the control for Figure 3, after every edge has been replaced at random.

_replaced, _real = partial(Arm, "replaced-edges"), partial(Arm, FIGURE_3)
_REPLACED = Study(
    "replaced-edges",
    [
        Difference(
            f"K_GR minus K_H on replaced edges, with {_MOST} added",
            [_replaced(_GR, added=_MOST)],
            [_replaced(_H, added=_MOST)],
        ),
        *(
            Difference(
                f"K_GR on real minus replaced edges, with {added} added",
                [_real(_GR, added=added)],
                [_replaced(_GR, added=added)],
            )
            for added in (0, _MOST)
        ),
    ],
    [
        Chart(
            "added_edges",
            {
                "K_GR, replaced": _replaced(_GR),
                "K_H, replaced": _replaced(_H),
                "K_VH": _replaced("vertex-histogram"),
                "K_GR, real": _real(_GR),
                "K_H, real": _real(_H),
            },
        )
    ],
)

# walks: the kernels that avoid halting or tottering, beside the paper's.

_walk = partial(Arm, "walks", where={"backtracking": None})
_onward = partial(Arm, "walks", where={"backtracking": False})
_CENTRIC = Difference("K_NC minus K×ᵏ", [_walk("node-centric")], [_walk(_STEPS)])
_WALKS = Study(
    "walks",
    [
        Difference("K×ᵏ without backtracking minus K×ᵏ", [_onward(_STEPS)], [_walk(_STEPS)]),
        Difference("K_MG minus K_GR", [_walk("marginalized")], [_walk(_GR)]),
        _CENTRIC,
        Difference("K_NC minus K_WL", [_walk("node-centric")], [_walk(_WL)]),
    ],
    [Chart("kernel", {"As defined": _walk(), "Without backtracking": _onward()})],
)

# attributes: walks with vertex attributes, beside the control that takes no step.

_LABELLED = Arm("attributes", _STEPS, {"vertex_gamma": None})
_ATTRIBUTED = Arm("attributes", _STEPS, {"vertex_gamma": bool})
_BEYOND_CONTROL = Difference(
    "K×ᵏ with attributes, minus the same with no step",
    [_ATTRIBUTED.at("steps", bool)],
    [_ATTRIBUTED.at("steps", 0)],
)
_ATTRIBUTES = Study(
    "attributes",
    [
        Difference(
            "K×ᵏ with attributes, minus labels only",
            _BEYOND_CONTROL.plus,
            [_LABELLED.at("steps", bool)],
        ),
        _BEYOND_CONTROL,
    ],
    [Chart("steps", {"With attributes": _ATTRIBUTED, "Labels only": _LABELLED})],
)

STUDIES = (_ORIENTED, _LAMBDA_C, _REPLACED, _WALKS, _ATTRIBUTES)

# What the first page shows in support of its advice.
ADVICE = (
    Difference("K_GR minus K_H", [Arm(FIGURE_1, _GR)], [Arm(FIGURE_1, _H)]),
    Difference("K_WL minus K×ᵏ", [Arm(FIGURE_1, _WL)], [Arm(FIGURE_1, _STEPS)]),
    Difference(
        "K_GR at λ = max minus at 0.001",
        [Arm(FIGURE_1, _GR, {"lambda": "max"})],
        [Arm(FIGURE_1, _GR, _HALTED)],
    ),
    _CAPPED_LEAD,
    _FREE_LEAD,
    _CENTRIC,
    _BEYOND_CONTROL,
)

# The other differences from the paper, each with an experiment that might remove it.

_FALLS = {
    name: published(figure="3", dataset=name, kernel=_GR)[1:]  # with some edges added
    for name in ("ENZYMES", "NCI1", "NCI109")
}
_FALL = "K_GR with 10 to 100 added edges"
_FIRST_STEPS = published(figure="1iii", dataset="ENZYMES")[:2]
_LAST_STEPS = published(figure="1iii", dataset="DD")[5:]
_bar = partial(published, figure="1i")
TRIALS = (
    Trial(_FALL, _FALLS["ENZYMES"], "Oriented", "oriented-added-edges"),
    Trial(_FALL, _FALLS["ENZYMES"], "Oriented, λ fixed at 0.001", "oriented-added-edges", _HALTED),
    *(Trial(_FALL, fall, "λ fixed at 0.001", FIGURE_3, _HALTED) for fall in _FALLS.values()),
    Trial("K×ᵏ at k = 1 and 2", _FIRST_STEPS, "Oriented, LIBSVM with C ≤ 2⁻³", "libsvm-small-c"),
    Trial(
        "K_EH", _bar(dataset="DD", kernel="edge-histogram"), "LIBSVM with C = 2⁻⁹", "libsvm-one-c"
    ),
    Trial("K×ᵏ at k = 6 to 10", _LAST_STEPS, "Oriented", "oriented"),
    Trial("K_VEH,G", _bar(dataset="MUTAG", kernel=_GAUSSIAN), "Oriented", "oriented"),
    Trial("K×ᵏ", _bar(dataset="MUTAG", kernel=_STEPS), "Oriented", "oriented"),
    Trial("K_WL", _bar(dataset="MUTAG", kernel=_WL), "LIBSVM", "libsvm"),
)


def studies_in(evidence: Evidence) -> dict[str, Study]:
    """Return the studies that have a run, by name."""
    return {study.name: study for study in STUDIES if evidence.runs[study.name]}


def studied(evidence: Evidence) -> set[Path]:
    """Return the folders of the runs that a study or a trial shows. They need no section."""
    runs = [
        evidence.runs[kind].get(dataset)
        for name, study in studies_in(evidence).items()
        for kind in study.kinds
        for dataset in evidence.runs[name]
    ]
    return {run.folder for run in (*runs, *tried(evidence)) if run}


def tried(evidence: Evidence) -> list[StoredRun]:
    """Return the runs behind the trials that are shown, besides the reproduction's."""
    shown = (one for one in TRIALS if one.kind in KINDS and one.row(evidence))
    runs = (evidence.runs[one.kind][one.dataset] for one in shown)
    return list({run.folder: run for run in runs}.values())


def _compared(study: Study) -> list[Arm]:
    """Return the arms of a study's own runs that its differences need."""
    arms = (arm for one in study.differences for arm in (*one.plus, *one.minus))
    return [arm for arm in arms if arm.kind == study.name]


KINDS = {
    "oriented": Kind(_compared(_ORIENTED), {Change.ORIENTED}),
    "renumbered": Kind(_compared(_ORIENTED), {Change.ORIENTED, Change.RENUMBERED}),
    "lambda-c": Kind(
        [_free(kernel, {"lambda": decay}) for kernel in (_GR, _H) for decay in _DECAYS],
        {Change.LARGER_COSTS},
        options={"tolerance"},
    ),
    "replaced-edges": Kind(_compared(_REPLACED), {Change.REPLACED}),
    "walks": Kind(_compared(_WALKS), may=_ANY_PROTOCOL, options={"backtracking", "tolerance"}),
    "attributes": Kind(_compared(_ATTRIBUTES), may=_ANY_PROTOCOL, options={"vertex_gamma"}),
    "oriented-added-edges": Kind([Arm("", _GR, added=_MOST)], {Change.ORIENTED}),
    "libsvm": Kind([Arm("", _WL)], config={"solver": "libsvm"}),
    "libsvm-small-c": Kind(
        [Arm("", _STEPS, {"steps": steps}) for steps in (1, 2)],
        {Change.ORIENTED, Change.OTHER_COSTS},
        {Change.FOLD_COUNTS},
        options=set(),
        config={"solver": "libsvm", "C": list(PAPER_COSTS[:3])},
    ),
    "libsvm-one-c": Kind(
        [Arm("", "edge-histogram")],
        {Change.OTHER_COSTS},
        {Change.FOLD_COUNTS},
        config={"solver": "libsvm", "C": [2.0**-9]},
    ),
}
