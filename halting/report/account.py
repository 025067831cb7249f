"""The report's opening, in words. Each finding is stated only if the journals hold it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from halting.kernels.catalog import PAPER_KERNELS
from halting.render.markup import markdown
from halting.report import wording
from halting.report.accuracy import edges_chosen, grid, kernel_accuracy, select
from halting.report.coverage import coverage
from halting.report.paper import FIGURE_1_AXES, FIGURE_3_AXES, HALTING_DECAY, MAIN, Reproduction
from halting.report.significance import difference
from halting.report.study import Study
from halting.report.verdicts import Check, Claim, Verdict
from halting.report.wording import benchmark_name, in_words, listed

_HEADINGS = {
    Verdict.HOLDS: "What reproduces",
    Verdict.FAILS: "What does not",
    Verdict.INCONCLUSIVE: "What the data leave open",
}
_COUNTED = {
    Verdict.HOLDS: ("holds", "hold"),
    Verdict.FAILS: ("is refuted", "are refuted"),
    Verdict.INCONCLUSIVE: ("is undecided", "are undecided"),
    Verdict.NOT_RUN: ("has no data", "have no data"),
}
_METHODS = (
    "K_EH and K_VEH count each edge in both directions, so that Lemma 1 holds exactly. The "
    "authors' code counts it once, in a direction that depends on how the vertices are numbered.",
    "The paper does not say how it splits folds or breaks ties, or whether it normalises. Our "
    "folds are stratified, ties go to the smaller C, and kernels are not normalised.",
)


def account(
    paper: Reproduction, claims: Sequence[Claim], studies: Sequence[Study]
) -> Iterator[str]:
    """Yield the opening's blocks of Markdown."""
    yield from map(markdown, coverage(paper, studies))
    yield "A difference of accuracies is in percentage points, with its 95% interval in brackets."
    for verdict, heading in _HEADINGS.items():
        own = [(n, claim) for n, claim in enumerate(claims, 1) if claim.verdict == verdict]
        yield from _list(heading, [f"Claim {n}: {_claim(claim)}" for n, claim in own])
    yield from _list("Beyond the paper", [study.finding for study in studies if study.finding])
    yield from _list("Where we differ from the paper", list(_differences(paper)))


def _list(heading: str, items: Sequence[str]) -> list[str]:
    return [f"**{heading}**", "\n".join(f"- {markdown(item)}" for item in items)] if items else []


def _claim(claim: Claim) -> str:
    """Return a claim's statement, and the checks that keep it from holding."""
    checks, dagger = claim.checks, f" {wording.DAGGER}" * any(c.flagged for c in claim.checks)
    if claim.verdict == Verdict.HOLDS:
        return f"{claim.statement}{dagger}."
    counts = Counter(check.verdict for check in checks)
    parts = [
        f"{count} {singular if count == 1 else plural}"
        for verdict, (singular, plural) in _COUNTED.items()
        if (count := counts[verdict])
    ]
    sentences = [f"{claim.statement}{dagger}. Of its {len(checks)} checks, {listed(parts)}."]
    if refuted := [check for check in checks if check.verdict == Verdict.FAILS]:
        sentences.append(_checks(refuted))
    if doubtful := [check for check in checks if check.doubtful]:
        sentences.append(
            "Some evidence is against it, but falls short of refuting it once the interval is "
            f"corrected for the number of checks. {_checks(doubtful)}"
        )
    return " ".join(sentences)


def _checks(checks: Sequence[Check]) -> str:
    return " ".join(
        f'For "{label}" we find '
        + listed(f"{check.measured} on {benchmark_name(check.dataset)}" for check in own)
        + "."
        for label, own in groupby(sorted(checks, key=lambda c: c.label), lambda c: c.label)
    )


def _differences(paper: Reproduction) -> Iterator[str]:
    yield from _enzymes_gap(paper)
    yield from _outside_the_axes(paper)
    yield from _early_gain(paper)
    edges = [
        f"On {benchmark_name(name)} it chose {found}."
        for name, run in paper.plain.items()
        if name in MAIN and (found := edges_chosen(run, "geometric"))
    ]
    if edges:
        yield " ".join(["K_GR chooses values at the edge of the paper's grids.", *edges])
    if shared := [n for n, run in paper.added.items() if not run.entry.config.get("redraw_edges")]:
        yield (
            f"For Figure 3 on {listed(shared)}, all repetitions share one draw of added edges, so "
            "the error bars leave out the effect of the draw."
        )
    if any(run.entry.config["solver"] != "libsvm" for run in paper.any.values()):
        yield (
            "The paper fits with LIBSVM, which can stop at its iteration cap on unnormalised "
            "kernels. We fit with our own solver, and mark any number behind which a fit did not "
            f"converge with {wording.DAGGER}."
        )
    yield from _METHODS


def _enzymes_gap(paper: Reproduction) -> Iterator[str]:
    if not (run := paper.plain.get("ENZYMES")):
        return
    gaussian, walks = (
        kernel_accuracy(run, kernel) for kernel in ("gaussian-vertex-edge-histogram", "geometric")
    )
    gap = difference(gaussian, walks)
    if gap and gap.is_positive:
        yield (
            f"One gap is unexplained. On ENZYMES our K_GR has {in_words(walks)}, and the Gaussian "
            f"kernel {in_words(gaussian)}, a difference of {gap}. The paper has the two on a par, "
            f"and the axis of its Figure 3 runs to {FIGURE_3_AXES['ENZYMES'][1]} %, so its K_GR "
            "is probably higher than ours. It prints no accuracies to compare with."
        )


def _early_gain(paper: Reproduction) -> Iterator[str]:
    gains = []
    for name, run in paper.plain.items():
        walks, edges = (
            select(run, [s for s in grid(run, kernel) if s.params["lambda"] == HALTING_DECAY])
            for kernel in ("geometric", "histogram")
        )
        if name in MAIN and (gain := difference(walks, edges)) and gain.is_positive:
            gains.append(
                f"{gain} on {name}" + f" {wording.DAGGER}" * (walks.flagged or edges.flagged)
            )
    if gains:
        yield (
            f"At λ = {HALTING_DECAY:g} the paper has K_GR as accurate as K_H. Ours is already "
            f"above it, by {listed(gains)}."
        )


def _outside_the_axes(paper: Reproduction) -> Iterator[str]:
    places = []
    for name, run in paper.plain.items():
        low, high = FIGURE_1_AXES.get(name, (0, 100))
        accuracies = {kernel: kernel_accuracy(run, kernel) for kernel in PAPER_KERNELS}
        outside = [
            f"{wording.symbol(kernel)} {in_words(one)}"
            for kernel, one in accuracies.items()
            if one.mean is not None and not low <= one.mean <= high
        ]
        places += [f"on {name} ({low} to {high} %), {listed(outside)}"] if outside else []
    if places:
        yield f"Some accuracies lie outside the axes of the paper's Figure 1: {'; '.join(places)}."
