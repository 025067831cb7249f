"""How measurements become verdicts, and how a claim is written out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from halting.render.markup import Table
from halting.report.accuracy import Accuracy
from halting.report.significance import ALPHA, contrast
from halting.report.wording import DAGGER, UNDEFINED, benchmark_name, span

# In percentage points: half of the finest step on the paper's accuracy axes.
MARGIN = 2.5

RULES = f"""\
A claim is a set of checks. It **holds** if every check holds, and **does not hold** if any check \
is refuted. It is left out if no check has data, and is **inconclusive** otherwise, as when a \
dataset is missing.

A check of accuracies takes their difference in each outer fold, and gives its mean in percentage \
points with a {1 - ALPHA:.0%} interval. The interval is Nadeau and Bengio's, which allows for \
overlapping training sets. "A > B" holds if the interval lies above 0. "A ≈ B" holds if it lies \
within ±{MARGIN} points, half of the finest step on the paper's accuracy axes; a difference that \
is merely not significant is inconclusive. A check is refuted only if the interval, widened by \
Bonferroni's correction for the claim's number of checks, lies wholly outside what was claimed. \
So a check that does not hold outright shows this corrected interval too. \
{DAGGER} marks what rests on fits that did not converge or reached LIBSVM's iteration cap."""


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
    measured = f"{check.measured}: " * bool(check.measured)
    reason = ", as only the uncorrected interval refutes it" * check.doubtful
    return measured + check.verdict + reason + f" {DAGGER}" * check.flagged
