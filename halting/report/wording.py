"""The names and phrases that tables and figures share."""

import re
from collections.abc import Iterable

from halting.journal.runs import StoredRun
from halting.kernels.catalog import KERNELS
from halting.render.markup import Formula, one_line
from halting.report.accuracy import Accuracy

UNDEFINED = "n/a"
DAGGER = "†"


def symbol(kernel: str) -> str:
    """Return a kernel's symbol, or the name of one that this version does not know.

    >>> symbol("geometric"), symbol("k-step"), symbol("geometric").latex
    ('K_GR', 'K×ᵏ', 'K_\\\\mathrm{GR}')
    """
    if kernel not in KERNELS:
        return kernel
    math = KERNELS[kernel].symbol
    return Formula(re.sub(r"\\mathrm|[{}]", "", math).replace(r"_\times^k", "×ᵏ"), math)


def dataset_name(run: StoredRun) -> str:
    """Return the dataset's name as the paper prints it."""
    facts = run.entry.dataset
    return benchmark_name(facts.name) if facts.edition else one_line(facts.name)


def benchmark_name(name: str) -> str:
    return "D&D" if name == "DD" else name


def is_synthetic(run: StoredRun) -> bool:
    """Return whether a run is on the generated dataset, and not on a file of that name."""
    return run.entry.config["dataset"].lower() == "synthetic"


def span(counts: Iterable[int]) -> str:
    """Return "3", or "1–3" if the counts differ."""
    low, *others = sorted(set(counts))
    return f"{low}–{others[-1]}" if others else str(low)


def repetitions(accuracies: Iterable[Accuracy]) -> str:
    """Return "1 repetition" or "2–3 repetitions", leaving out those that have none."""
    counts = {one.repetitions for one in accuracies} - {0}
    if not counts:
        return "no complete repetition"
    return f"{span(counts)} repetition{'s' * (max(counts) > 1)}"


def percent(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:.2f}"


def mean_and_sd(accuracy: Accuracy) -> str:
    """Return "41.20 ± 0.93", without the SD if there is none, and with a dagger if flagged."""
    spread = "" if accuracy.sd is None else f" ± {accuracy.sd:.2f}"
    return percent(accuracy.mean) + spread + f" {DAGGER}" * accuracy.flagged


def convergence(accuracies: Iterable[Accuracy]) -> str:
    """Return a clause on the fits behind some accuracies, which must not share records."""
    every = list(accuracies)
    if not any(one.fits for one in every):
        return "no kernel is complete"
    fits = f"{sum(one.fits for one in every):,} fits"
    if not any(one.flagged for one in every):
        return f"all {fits} converged"
    missed, capped = sum(one.unconverged for one in every), sum(one.capped for one in every)
    worst = max(one.worst_violation for one in every)
    return (
        f"{missed:,} of {fits} did not converge"
        + f" (worst violation {worst:.3g})" * bool(missed)
        + f", and {capped:,} reached LIBSVM's iteration cap" * bool(capped)
    )


def progress(run: StoredRun) -> str:
    """Return how many of a run's tasks are done."""
    config = run.entry.config
    served = sum(config["repetitions"] if s.repetition is None else 1 for s in run.entry.series)
    tasks = served * config["outer_folds"]
    partial = " Only complete repetitions count." * (len(run.records) < tasks)
    missed = sum(record.scores.unconverged for record in run.records.values())
    if partial and missed:
        partial += f" In all the tasks done, {missed:,} fits did not converge."
    return f"{len(run.records):,} of {tasks:,} tasks done.{partial}"


def protocol(run: StoredRun) -> str:
    """Return what a reader must know to compare a run's numbers with others."""
    config, edition = run.entry.config, run.entry.dataset.edition
    parts = [
        f"{edition} edition" if edition else "",
        f"{config['outer_folds']} outer and {config['inner_folds']} inner folds",
        "normalised kernels" if config["normalize"] else "unnormalised kernels",
        "every edge replaced at random" * config.get("replace_edges", False),
        f"solver {config['solver']}",
    ]
    return ", ".join(filter(None, parts))
