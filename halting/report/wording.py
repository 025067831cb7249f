"""The names and phrases that tables and figures share."""

import re
from collections.abc import Iterable, Mapping
from math import floor, log2, log10
from pathlib import PurePath
from typing import Any

from halting.errors import listed
from halting.experiments.results import StoredRun
from halting.kernels.catalog import KERNELS
from halting.render.markup import Formula, one_line
from halting.report.accuracy import Accuracy, grid, has_own_folds, kernels_of, metric_of, scale_of
from halting.selection.choice import INFINITE_VIOLATION
from halting.selection.metrics import Metric

REPETITIONS = 10  # the paper's
UNDEFINED = "n/a"
DAGGER = "†"
GRAPH_CHANGES = {
    "replace_edges": "edges replaced",
    "renumber_vertices": "vertices renumbered",
    "orient_edges": "edges oriented",
}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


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


def graph_changes(run: StoredRun) -> list[str]:
    """Return a phrase for each thing that was done to all of a run's graphs."""
    return [words for key, words in GRAPH_CHANGES.items() if run.entry.config.get(key)]


def graphs_name(run: StoredRun) -> str:
    """Return the dataset's name, and say if the graphs are not its own."""
    return ", ".join([dataset_name(run), *graph_changes(run)])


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


def if_few(count: int) -> str:
    """Return what follows a number that rests on fewer repetitions than the paper's."""
    return f" ({count} repetition{'s' * (count > 1)})" * (count < REPETITIONS)


def power_of_two(cost: float) -> str:
    """Return a value of C as the paper writes it.

    >>> power_of_two(1 / 128), power_of_two(2**29), power_of_two(1000)
    ('2⁻⁷', '2²⁹', '1000')
    """
    return power(2, log2(cost)) if log2(cost).is_integer() else f"{cost:g}"


def power(base: int, exponent: float) -> str:
    """Return a whole power, such as "10⁻³"."""
    return f"{base}" + f"{exponent:z.0f}".translate(_SUPERSCRIPTS)


def on_axis(parameter: str, value: Any) -> str:
    """Return a parameter's value as a table or an axis shows it.

    >>> on_axis("lambda", 1e-3), on_axis("C", 128), on_axis("kernel", "k-step"), on_axis("k", 2.0)
    ('10⁻³', '2⁷', 'K×ᵏ', '2')
    """
    if isinstance(value, str):
        return symbol(value)
    if parameter == "lambda" and log10(value).is_integer():
        return power(10, log10(value))
    return power_of_two(value) if parameter == "C" else f"{value:g}"


def measure(metric: Metric) -> str:
    """Return a metric's title with its unit, as for an axis."""
    return metric.title + " (%)" * (scale_of(metric) == 100)


def metric_name(run: StoredRun) -> str:
    """Return the title of a run's metric as it stands inside a sentence."""
    title = metric_of(run).title
    return title if title.isupper() else title.lower()


def baseline_name(metric: Metric) -> str:
    """Return what the trivial predictor answers."""
    return "mean target" if metric.regression else "largest class"


def number(value: float | None, accuracy: Accuracy) -> str:
    """Return one of an accuracy's statistics, with as many decimals as suit its mean."""
    if value is None:
        return UNDEFINED
    # An error's statistics take the form of its mean, and a score in percent is never extreme.
    size = value if accuracy.metric.greater_is_better else max(value, accuracy.mean or 0)
    if "e" in accuracy.metric.format(size):
        return accuracy.metric.format(value)
    if accuracy.metric.greater_is_better:
        return f"{value:z.{2 if accuracy.scale == 100 else 3}f}"
    # An error has the targets' unit, whatever that is: give its mean three digits or more.
    return f"{value:.{max(0, 2 - floor(log10(accuracy.mean or 1)))}f}"


def spread_notes(accuracies: Mapping[str, Accuracy]) -> list[str]:
    """Say which SD the `Accuracy.spread` of some named results is."""
    shown = {name: one for name, one in accuracies.items() if one.spread is not None}
    single = [name for name, one in shown.items() if one.repetitions == 1]
    if len(single) == len(shown):
        return ["The SD is over the test folds of the only repetition."] * bool(shown)
    but = f", but over the test folds of the only one for {listed(single)}" if single else ""
    return [f"The SD is over repetitions{but}."]


def edition_notes(runs: Iterable[tuple[str, StoredRun]]) -> list[str]:
    """Say which edition each benchmark is, given the names that a table has for some runs."""
    names: dict[str, list[str]] = {}
    for name, run in runs:
        if edition := run.entry.dataset.edition:
            names.setdefault(edition, []).append(name)
    parts = [f"{listed(dict.fromkeys(own))}: {edition} edition." for edition, own in names.items()]
    return [" ".join(parts)] if parts else []


def by_name(runs: Iterable[StoredRun]) -> list[tuple[str, StoredRun]]:
    """Return each run with its dataset's name."""
    return [(dataset_name(run), run) for run in runs]


def dagger(accuracies: Iterable[Accuracy]) -> str:
    """Return what follows a number that rests on these accuracies: a dagger if any is flagged."""
    return f" {DAGGER}" * any(one.flagged for one in accuracies)


def mean_and_sd(accuracy: Accuracy, *, or_folds: bool = False) -> str:
    """Return "41.20 ± 0.93", without the SD if there is none, and with a dagger if flagged."""
    sd = accuracy.spread if or_folds else accuracy.sd
    spread = "" if sd is None else f" ± {number(sd, accuracy)}"
    return number(accuracy.mean, accuracy) + spread + dagger([accuracy])


def violation(value: float) -> str:
    """Return how far a fit is from optimal, as a journal stores it.

    >>> violation(0.03732), violation(INFINITE_VIOLATION)
    ('0.0373', 'infinite')
    """
    return f"{value:.3g}" if value < INFINITE_VIOLATION else "infinite"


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
        + f" (worst violation {violation(worst)})" * bool(missed)
        + f", and {capped:,} reached LIBSVM's iteration cap" * bool(capped)
    )


def progress(run: StoredRun) -> str:
    """Return how many of a run's tasks are done."""
    config = run.entry.config
    distinct = {one.key: one.repetition for one in run.entry.series}.values()
    served = sum(config["repetitions"] if repetition is None else 1 for repetition in distinct)
    tasks = served * config["outer_folds"]
    partial = " Only complete repetitions count." * (len(run.records) < tasks)
    missed = sum(record.scores.unconverged for record in run.records.values())
    if partial and missed:
        partial += f" In all the tasks done, {missed:,} fits did not converge."
    return f"{len(run.records):,} of {tasks:,} tasks done.{partial}"


def is_normalised(run: StoredRun) -> bool:
    """Return whether any of a run's kernels is normalised."""
    return bool(run.entry.config["normalize"]) or any(one.normalize for one in run.entry.series)


def normalisations(run: StoredRun, kernel: str) -> set[bool]:
    """Return the values of `normalize` that a kernel was tried with."""
    usual = bool(run.entry.config["normalize"])
    return {usual if one.normalize is None else one.normalize for one in grid(run, kernel)}


def _normalising(run: StoredRun) -> str:
    tried = {kernel: normalisations(run, kernel) for kernel in kernels_of(run)}
    searched = [kernel for kernel, own in tried.items() if len(own) > 1]
    scaled = [kernel for kernel, own in tried.items() if own == {True}]
    if len(searched) == len(tried):
        return "normalisation searched"
    if len(scaled) == len(tried) and run.entry.config["normalize"]:
        return "normalised kernels"
    parts = [f"{listed(scaled)} normalised"] if scaled else []
    parts += [f"normalisation searched for {listed(searched)}"] if searched else []
    # A matrix that the user computed may have been normalised before.
    given = any(one.base == "precomputed" for one in run.entry.series)
    return ", ".join(parts) or ("kernels as given" if given else "unnormalised kernels")


def protocol(run: StoredRun) -> str:
    """Return what a reader must know to compare a run's numbers with others."""
    config, edition = run.entry.config, run.entry.dataset.edition
    parts = [
        f"{edition} edition" if edition else "",
        _folds(run),
        _normalising(run),
        f"descriptors {listed(map(one_line, names))}"
        if (names := config.get("descriptors"))
        else "",
        *graph_changes(run),
        "weighted classes" * bool(config.get("class_weight")),
        "kernel ridge regression" if metric_of(run).regression else f"solver {config['solver']}",
    ]
    return ", ".join(filter(None, parts))


def grids(run: StoredRun) -> str:
    """Return the values of C and of each kernel's parameters that the inner folds searched."""
    costs = dict.fromkeys(power_of_two(run.entry.config["C"][end]) for end in (0, -1))
    parts = ["C " + " to ".join(costs)]
    for kernel in kernels_of(run):
        values: dict[str, dict[str, None]] = {}
        for name, value in (item for one in grid(run, kernel) for item in one.params.items()):
            if not isinstance(value, bool):
                values.setdefault(name, {})[on_axis(name, value)] = None
        searched = " × ".join(f"{name} {{{', '.join(own)}}}" for name, own in values.items())
        parts += [f"{symbol(kernel)} {searched}"] * bool(searched)
    return "; ".join(parts)


def _folds(run: StoredRun) -> str:
    config = run.entry.config
    outer, splits = config["outer_folds"], config.get("splits")
    counts = f"{outer} outer and {config['inner_folds']} inner folds"
    if not has_own_folds(run):
        return counts
    if not splits:
        return f"{counts} that keep identical graphs together"
    if splits == "scaffold":
        return f"{counts} by scaffold"
    if isinstance(splits, dict) and splits.get("groups"):
        return f"{counts} grouped by {splits['groups']}"
    source = splits["folds"] if isinstance(splits, dict) else PurePath(splits).name
    return f"{outer} given fold{'s' * (outer > 1)} from {source}"


def data_notes(run: StoredRun) -> list[str]:
    """Say how repeated graphs were treated, and which class is positive if scores are ranked."""
    facts, metric = run.entry.dataset, metric_of(run)
    described = bool(run.entry.config.get("descriptors"))
    notes = [facts.repeats.describe(metric.regression, described)] if facts.repeats else []
    if metric.reads == "scores" and facts.classes and len(facts.classes) == 2:
        notes.append(f"The positive class is {facts.classes[1]!r}.")
    return notes


def methods(run: StoredRun) -> list[str]:
    """Return a sentence for each way in which kernels were fitted without a proper Gram matrix."""
    how = {
        "features": "a linear model on the exact features",
        "landmarks": f"{run.entry.config.get('landmarks')} Nyström landmarks, which is approximate",
        "indefinite": "an indefinite matrix, on which a fit may not be the best one",
    }
    used = {("indefinite" if s.indefinite else s.method, s.kernel) for s in run.entry.series}
    return [
        f"{listed(kernels)} used {words}."
        for method, words in how.items()
        if (kernels := [kernel for kernel in kernels_of(run) if (method, kernel) in used])
    ]
