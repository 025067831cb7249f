"""The paper's ten claims, and how measurements become verdicts on them.

Each rule follows the paper's wording, whatever the results are.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations
from typing import Any

from halting.analysis import SURVEY_SLACK
from halting.experiments.results import StoredRun
from halting.kernels.catalog import PAPER_KERNELS
from halting.render.markup import Table
from halting.report.accuracy import ALPHA, Accuracy, contrast, grid, select
from halting.report.paper import (
    AVERAGE_DEGREES,
    COLUMNS,
    DATASETS,
    MAIN,
    SUPPLEMENT,
    TABLE_1,
    Reproduction,
)
from halting.report.wording import DAGGER, UNDEFINED, benchmark_name, span, symbol

# In percentage points: half of the finest step on the paper's accuracy axes.
MARGIN = 2.5
_LINEAR = ("vertex-histogram", "edge-histogram", "vertex-edge-histogram", "histogram")
_WALKS = ("geometric", "k-step")
_GAUSSIAN, _WL = "gaussian-vertex-edge-histogram", "weisfeiler-lehman"
_THEOREMS = {
    "theorem_1": "Theorem 1",
    "corollary_1": "Corollary 1",
    "corollary_2": "Corollary 2",
    "corollary_3": "Corollary 3",
}
_CLAIMED_BOUND, _FACTOR = 0.1, 3


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "does not hold"
    INCONCLUSIVE = "inconclusive"
    NOT_RUN = "not run"


def combine(verdicts: Iterable[Verdict]) -> Verdict:
    """Return the verdict on all of several checks together."""
    found = set(verdicts)
    if Verdict.FAILS in found:
        return Verdict.FAILS
    return found.pop() if len(found) == 1 else Verdict.INCONCLUSIVE


@dataclass(frozen=True)
class Check:
    """One measurement on one dataset. `repetitions` is 0 where it needs no cross-validation."""

    dataset: str
    label: str
    measured: str = ""
    verdict: Verdict = Verdict.NOT_RUN
    repetitions: int = 0
    flagged: bool = False
    # Inconclusive only through the correction: the 95 % interval lies outside what was claimed.
    doubtful: bool = False

    @property
    def outcome(self) -> str:
        reason = ", as only the uncorrected interval refutes it" * self.doubtful
        return self.verdict + reason + f" {DAGGER}" * self.flagged


def exact(dataset: str, label: str, measured: str, holds: bool) -> Check:
    """Return a check that involves no sampling."""
    return Check(dataset, label, measured, Verdict.HOLDS if holds else Verdict.FAILS)


@dataclass(frozen=True)
class Comparison:
    """The statement that Σ weight · accuracy + offset is above 0 or, if `equal`, near it."""

    dataset: str
    label: str
    terms: tuple[tuple[float, Accuracy], ...]
    equal: bool = False
    offset: float = 0.0

    def check(self, family: int) -> Check:
        """Judge it as one of `family` checks.

        A claim needs all of its checks to hold, so they need no correction. Any single one can
        refute it, so refuting does.
        """
        found = contrast(*self.terms, offset=self.offset)
        if found is None:
            return Check(self.dataset, self.label)
        floor, ceiling = (-MARGIN, MARGIN) if self.equal else (0, float("inf"))
        (low, high), (lowest, highest) = found.interval(ALPHA), found.interval(ALPHA / family)
        if floor < low and high < ceiling:
            verdict = Verdict.HOLDS
        elif highest <= floor or lowest >= ceiling:
            verdict = Verdict.FAILS
        else:
            verdict = Verdict.INCONCLUSIVE
        corrected = f"; corrected {lowest:z.2f} to {highest:z.2f}" * (verdict != Verdict.HOLDS)
        return Check(
            self.dataset,
            self.label,
            f"{found.mean:+z.2f} ({low:z.2f} to {high:z.2f}{corrected})",
            verdict,
            found.repetitions,
            flagged=any(accuracy.flagged for _, accuracy in self.terms),
            doubtful=verdict == Verdict.INCONCLUSIVE and (high <= floor or low >= ceiling),
        )


@dataclass(frozen=True)
class Claim:
    """A statement of the paper, the rule that tests it, and the outcome."""

    statement: str
    rule: str
    checks: Sequence[Check]

    @property
    def verdict(self) -> Verdict:
        return combine(check.verdict for check in self.checks)

    @property
    def datasets(self) -> list[str]:
        """Those on which some check has data."""
        return list(dict.fromkeys(c.dataset for c in self.checks if c.verdict != Verdict.NOT_RUN))

    def outcome(self, dataset: str | None = None) -> str:
        """Return the verdict on one dataset or on all, flagged; nothing if none is claimed."""
        own = [check for check in self.checks if dataset in (None, check.dataset)]
        dagger = f" {DAGGER}" * any(check.flagged for check in own)
        return combine(check.verdict for check in own) + dagger if own else ""

    def table(self) -> Table:
        """Return one row per check, and one column per dataset that has data."""
        datasets = self.datasets
        cells = {(c.label, c.dataset): _cell(c) for c in self.checks if c.dataset in datasets}
        rows = [
            [label, *(cells.get((label, name), "") for name in datasets)]
            for label in dict.fromkeys(label for label, _ in cells)
        ]
        if any(check.repetitions for check in self.checks):
            rows.append(["Repetitions", *map(self._repetitions, datasets)])
        return Table("", ["Check", *map(benchmark_name, datasets)], rows, labels=len(datasets) + 1)

    def _repetitions(self, dataset: str) -> str:
        counts = {c.repetitions for c in self.checks if c.dataset == dataset} - {0}
        return span(counts) if counts else UNDEFINED


def _cell(check: Check) -> str:
    return f"{check.measured}: " * bool(check.measured) + check.outcome


def judge(paper: Reproduction) -> list[Claim]:
    """Return the ten claims in order, each with its checks."""
    return [
        Claim(
            "The datasets are those of Table 1, with the stated average degrees",
            "Every cell equals the paper's, to the digits printed. The average degree is read as "
            "the largest mean degree W_1/W_0 of any pair's product graph.",
            list(_statistics(paper)),
        ),
        Claim(
            "Theorem 1 and Corollaries 1–3 hold on every pair",
            f"At λ = max no pair misses a lower or an upper bound by more than {SURVEY_SLACK:g} of "
            "K_GR. Corollary 2 is checked for k = 1 to 10. Where λΔ× = 1 the upper bounds are "
            "infinite, and pairs without product vertices have nothing to check.",
            list(_theorems(paper)),
        ),
        _compared(
            "K_WL is the most accurate kernel on ENZYMES, NCI1 and NCI109",
            "K_WL is more accurate than each of the other seven.",
            _beats(paper, (_WL,), tuple(kernel for kernel in PAPER_KERNELS if kernel != _WL)),
        ),
        _compared(
            "The walk kernels beat the linear histogram kernels",
            "K_GR and K×ᵏ are both more accurate than each of the four linear kernels.",
            _beats(paper, _WALKS, _LINEAR),
        ),
        _compared(
            "The Gaussian kernel beats the linear ones, and on ENZYMES is on a par with walks",
            "K_VEH,G is more accurate than each linear kernel, and on ENZYMES equivalent to both "
            "walk kernels.",
            _gaussian(paper),
        ),
        _compared(
            "At λ ≤ 0.001 K_GR is as accurate as K_H; at max it is much closer to K_WL",
            'At each λ up to 0.001, K_GR is equivalent to K_H at the same λ. "Much closer" is '
            "read as closing more than half of the gap: K_GR at max is above the midpoint of K_GR "
            "at 0.001 and K_WL.",
            _halting(paper),
        ),
        _compared(
            "Accuracy rises up to four or five steps, and the best k matches the best λ",
            'The paper says "with each step", so each step up to the fourth must gain. K×ᵏ with k '
            "selected is equivalent to K_GR at max, the λ that the paper compares it with.",
            _steps(paper),
        ),
        Claim(
            "ε′ is about 0.1 on average (ε′ is a fraction, so that bounds the deviation by 10 %)",
            f"The mean of the finite ε′ is within a factor of {_FACTOR} of {_CLAIMED_BOUND:g}. The "
            'paper says "about 0.1 percent", but it calls ε′ itself a percentage, and the axis of '
            "its Figure 2 fits ε′ ≈ 0.1. Corollary 1 defines ε′ as a fraction of K_H, so the "
            "bound is 10 %, not 0.1 %.",
            list(_bound(paper)),
        ),
        _compared(
            "With added edges K_GR falls to K_H, and both stay above the majority class",
            "With 100 added edges K_GR is less accurate than with none, is equivalent to K_H, and "
            "both are more accurate than always naming the largest class.",
            _added_edges(paper),
        ),
        Claim(
            "On MUTAG and D&D the kernels do not differ significantly",
            f"None of the 28 pairs of kernels on either dataset differs at the {ALPHA:.0%} level, "
            "after Bonferroni's correction for 56 tests. This claim is about significance alone: "
            "where it holds, the kernels need not be equivalent.",
            [_no_difference(paper, name) for name in SUPPLEMENT],
        ),
    ]


def _compared(statement: str, rule: str, comparisons: Iterator[Comparison]) -> Claim:
    # Comparisons without data are listed too, so the correction is the same for a partial run.
    every = list(comparisons)
    return Claim(statement, rule, [one.check(len(every)) for one in every])


def _accuracy(run: StoredRun | None, kernel: str, value: Any = None, level: int = 0) -> Accuracy:
    """Return a kernel's accuracy with its parameter selected, or fixed at `value`."""
    if run is None:
        return Accuracy({})
    settings = grid(run, kernel, level)
    return select(run, [s for s in settings if value is None or value in s.params.values()])


def _above(name: str, label: str, first: Accuracy, second: Accuracy) -> Comparison:
    return Comparison(name, label, ((1, first), (-1, second)))


def _near(name: str, label: str, first: Accuracy, second: Accuracy) -> Comparison:
    return Comparison(name, label, ((1, first), (-1, second)), equal=True)


def _statistics(paper: Reproduction) -> Iterator[Check]:
    for name in DATASETS:
        label = "Cells that agree"
        if run := paper.any.get(name):
            ours = [run.entry.dataset.statistics[key] for key in COLUMNS]
            same = sum(a == b for a, b in zip(ours, TABLE_1[name], strict=True))
            yield exact(name, label, f"{same} of {len(ours)}", same == len(ours))
        else:
            yield Check(name, label)
        label = "Average degree"
        if survey := paper.survey(name):
            found, printed = f"{survey['max_mean_degree']:.2f}", f"{AVERAGE_DEGREES[name]:.2f}"
            yield exact(name, label, f"{found} (paper {printed})", found == printed)
        else:
            yield Check(name, label)


def _theorems(paper: Reproduction) -> Iterator[Check]:
    for name in DATASETS:
        survey = paper.survey(name)
        for key, theorem in _THEOREMS.items():
            label = f"Pairs that break {theorem}"
            if survey and survey["checks"]:
                broken, checked = survey["checks"][key], survey["pairs"] - survey["undefined"]
                yield exact(name, label, f"{broken:,} of {checked:,}", broken == 0)
            else:
                yield Check(name, label)


def _beats(
    paper: Reproduction, winners: tuple[str, ...], losers: tuple[str, ...]
) -> Iterator[Comparison]:
    for name in MAIN:
        of = {kernel: _accuracy(paper.plain.get(name), kernel) for kernel in winners + losers}
        for winner in winners:
            for loser in losers:
                yield _above(name, f"{symbol(winner)} > {symbol(loser)}", of[winner], of[loser])


def _gaussian(paper: Reproduction) -> Iterator[Comparison]:
    yield from _beats(paper, (_GAUSSIAN,), _LINEAR)
    run = paper.plain.get("ENZYMES")
    for walk in _WALKS:
        label = f"{symbol(_GAUSSIAN)} ≈ {symbol(walk)}"
        yield _near("ENZYMES", label, _accuracy(run, _GAUSSIAN), _accuracy(run, walk))


def _halting(paper: Reproduction) -> Iterator[Comparison]:
    for name in MAIN:
        run = paper.plain.get(name)
        for decay in (1e-5, 1e-4, 1e-3):
            both = _accuracy(run, "geometric", decay), _accuracy(run, "histogram", decay)
            yield _near(name, f"K_GR ≈ K_H at λ = {decay:g}", *both)
        terms = (
            (1.0, _accuracy(run, "geometric", "max")),
            (-0.5, _accuracy(run, "geometric", 1e-3)),
            (-0.5, _accuracy(run, _WL)),
        )
        yield Comparison(name, "K_GR at max > the midpoint", terms)


def _steps(paper: Reproduction) -> Iterator[Comparison]:
    for name in MAIN:
        run = paper.plain.get(name)
        for k in (2, 3, 4):
            both = _accuracy(run, "k-step", k), _accuracy(run, "k-step", k - 1)
            yield _above(name, f"k = {k} > k = {k - 1}", *both)
        both = _accuracy(run, "k-step"), _accuracy(run, "geometric", "max")
        yield _near(name, "K×ᵏ ≈ K_GR at max", *both)


def _bound(paper: Reproduction) -> Iterator[Check]:
    for name in MAIN:
        survey, label = paper.survey(name), "Mean ε′"
        if survey and (bound := survey["bound"]):
            near = 1 / _FACTOR <= bound["mean"] / _CLAIMED_BOUND <= _FACTOR
            yield exact(name, label, f"{bound['mean']:.3g} (median {bound['median']:.3g})", near)
        else:
            yield Check(name, label)


def _added_edges(paper: Reproduction) -> Iterator[Comparison]:
    for name in MAIN:
        run = paper.added.get(name)
        walks, edges = (_accuracy(run, kernel, level=100) for kernel in ("geometric", "histogram"))
        yield _above(name, "K_GR with none > with 100", _accuracy(run, "geometric"), walks)
        yield _near(name, "K_GR ≈ K_H with 100", walks, edges)
        majority = 100 * run.entry.dataset.majority_share if run else 0
        for label, accuracy in (("K_GR", walks), ("K_H", edges)):
            terms = ((1, accuracy),)
            yield Comparison(name, f"{label} with 100 > majority class", terms, offset=-majority)


def _no_difference(paper: Reproduction, name: str) -> Check:
    label = "Pairs of kernels that differ"
    of = {kernel: _accuracy(paper.plain.get(name), kernel) for kernel in PAPER_KERNELS}
    pairs = list(combinations(PAPER_KERNELS, 2))
    found = {(a, b): one for a, b in pairs if (one := contrast((1, of[a]), (-1, of[b])))}
    if not found:
        return Check(name, label)
    family = len(pairs) * len(SUPPLEMENT)
    differing = sum(one.p_value * family < ALPHA for one in found.values())
    (a, b), clearest = min(found.items(), key=lambda item: item[1].p_value)
    measured = (
        f"{differing} of {len(found)} (clearest: {symbol(a)} − {symbol(b)} = {clearest.mean:+.2f}, "
        f"corrected p = {min(1, clearest.p_value * family):.2g})"
    )
    unrefuted = Verdict.HOLDS if len(found) == len(pairs) else Verdict.INCONCLUSIVE
    return Check(
        name,
        label,
        measured,
        Verdict.FAILS if differing else unrefuted,
        min(one.repetitions for one in found.values()),
        any(accuracy.flagged for accuracy in of.values()),
    )
