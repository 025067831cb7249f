"""Tables across runs: the datasets, their accuracies, their pairs and the verdicts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from halting.experiments.results import StoredRun
from halting.kernels.catalog import PAPER_KERNELS
from halting.render.markup import Table
from halting.report import wording
from halting.report.accuracy import kernel_accuracy
from halting.report.claims import Claim, Verdict
from halting.report.paper import (
    AVERAGE_DEGREES,
    COLUMNS,
    DATASETS,
    MAIN,
    TABLE_1,
    Reproduction,
    complete_repetitions,
)
from halting.report.tables import edges_table
from halting.report.wording import DAGGER, UNDEFINED, benchmark_name


def table_1(paper: Reproduction) -> Table:
    """Return the datasets' statistics, each row above the paper's."""
    rows = []
    for name, run in paper.any.items():
        survey = paper.survey(name)
        ours = [run.entry.dataset.statistics[key] for key in COLUMNS]
        sources = {
            "measured": (*ours, survey and survey["max_mean_degree"]),
            "paper": (*TABLE_1[name], AVERAGE_DEGREES[name]),
        }
        rows += [[benchmark_name(name), key, *map(_statistic, row)] for key, row in sources.items()]
    return Table(
        "Statistics of the datasets, as measured and as printed in the paper's Table 1.",
        ["Dataset", "Source", *COLUMNS.values(), "Degree"],
        rows,
        [
            "Degree is the paper's average degree: the largest mean degree of any product graph.",
            *wording.edition_notes(wording.by_name(paper.any.values())),
        ],
        labels=2,
    )


def _statistic(value: float | None) -> str:
    return (
        UNDEFINED if value is None else f"{value:.2f}" if isinstance(value, float) else f"{value}"
    )


def overview_table(runs: Sequence[StoredRun]) -> Table:
    """Return the accuracy of the paper's kernels, with one column per run."""
    columns = [[kernel_accuracy(run, kernel) for kernel in PAPER_KERNELS] for run in runs]
    names = [wording.dataset_name(run) for run in runs]
    rows = [
        [kernel, wording.symbol(kernel), *map(wording.mean_and_sd, row)]
        for kernel, *row in zip(PAPER_KERNELS, *columns, strict=True)
    ]
    shares = (f"{100 * run.entry.dataset.majority_share:.2f}" for run in runs)
    rows.append(["Largest class", "", *shares])
    rows.append(["Repetitions", "", *(wording.span(o.repetitions for o in c) for c in columns)])
    notes = [
        f"{DAGGER} {name}: {wording.convergence(column)}."
        for name, column in zip(names, columns, strict=True)
        if any(one.flagged for one in column)
    ] or ["Every fit behind these numbers converged."] * any(o.fits for c in columns for o in c)
    rows.append(["Solver", "", *(run.entry.config["solver"] for run in runs)])
    if any(one.repetitions == 1 for column in columns for one in column):
        notes.insert(0, "The SD is undefined with one repetition.")
    notes += wording.edition_notes(wording.by_name(runs))
    caption = "Accuracy in percent under the paper's protocol: mean ± SD over repetitions."
    return Table(caption, ["Kernel", "", *names], rows, notes, labels=2)


def survey_table(runs: Iterable[StoredRun]) -> Table:
    """Return ε′ and the true deviation, with one row per dataset."""
    named = wording.by_name(runs)
    surveys = {name: run.survey or {} for name, run in named}
    rows = [
        [
            name,
            *(f"{survey[key]:,}" for key in ("pairs", "infinite", "zero", "undefined")),
            *(
                f"{survey[key][statistic]:.3g}" if survey[key] else UNDEFINED
                for key in ("bound", "deviation")
                for statistic in ("mean", "median")
            ),
        ]
        for name, survey in surveys.items()
    ]
    counts = ["Pairs", "ε′ infinite", "ε′ zero", "ε′ undefined"]
    return Table(
        "The bound ε′ and the true deviation K_GR/K_H − 1 at λ = max, as fractions.",
        ["Dataset", *counts, "Mean ε′", "Median ε′", "Mean deviation", "Median deviation"],
        rows,
        [
            "Pairs include each graph with itself. The statistics of ε′ cover the pairs where it "
            "is finite, and those of the deviation all pairs where it is defined.",
            *wording.edition_notes(named),
        ],
    )


def coverage_table(paper: Reproduction) -> Table:
    """Return the number of complete repetitions behind each of the paper's figures."""
    rows = [
        [figure, *(str(counts.get(name, "")) for name in DATASETS)]
        for figure, counts in paper.repetitions.items()
    ]
    return Table("", ["", *map(benchmark_name, DATASETS)], rows)


def short_runs(runs: Mapping[str, StoredRun]) -> list[str]:
    """Name each run that has fewer complete repetitions than the paper, with their number."""
    counts = {name: complete_repetitions(run) for name, run in runs.items()}
    return [f"{name} ({done})" for name, done in counts.items() if done < wording.REPETITIONS]


def geometric_edges_table(paper: Reproduction) -> Table:
    """Return where K_GR chose values at the edge of the paper's grids."""
    return edges_table((run, "geometric") for name, run in paper.plain.items() if name in MAIN)


class Origins(NamedTuple):
    """Whether one version of the code computed some runs."""

    unknown: list[str]  # the folders with records that do not say
    states: int  # of the code, among the records that do


def origins(runs: Iterable[StoredRun]) -> Origins:
    sources: dict[str, set[str | None]] = {}
    for run in runs:
        entries = map(run.history.get, {record.run for record in run.records.values()})
        own = {one.provenance.sources if one and one.provenance else None for one in entries}
        sources.setdefault(run.folder.name, set()).update(own)
    unknown = sorted(name for name, own in sources.items() if None in own)
    return Origins(unknown, len(set().union(*sources.values()) - {None}))


def provenance_table(runs: Mapping[str, StoredRun]) -> Table:
    """Return a row for each run and each installation and machine that computed its records."""
    rows, clustered = [], False
    for name, run in runs.items():
        groups: dict[tuple[str, ...], list[str]] = {}
        for record in run.records.values():
            entry = run.history.get(record.run)
            version = entry.versions.get("halting", UNDEFINED) if entry else UNDEFINED
            if made := entry.provenance if entry else None:
                processor = made.processor + " and a cluster" * made.on_cluster
                groups.setdefault((version, made.sources, processor, made.blas), []).append(
                    made.date
                )
                clustered |= made.on_cluster
            else:
                groups.setdefault((version, *[UNDEFINED] * 3), []).append(UNDEFINED)
        rows += [
            [name, f"{len(dates):,}", _period(dates), *origin] for origin, dates in groups.items()
        ]
    notes = ["Sources is a hash of the source files that compute scores. Dates are in UTC."]
    if any(row[2] == UNDEFINED for row in rows):
        notes.append(f"{UNDEFINED}: the version that computed those tasks did not record it.")
    if clustered:
        notes.append("With a cluster, the processor and BLAS are those that computed the kernels.")
    header = ["Run", "Tasks", "Started", "Version", "Sources", "Processor", "BLAS"]
    return Table("What computed the records.", header, rows, notes, labels=len(header))


def _period(dates: Sequence[str]) -> str:
    return " to ".join(dict.fromkeys([min(dates), max(dates)]))


def verdict_table(claims: Sequence[Claim], by_dataset: bool = True) -> Table:
    """Return one row per claim, leaving out the claims and the datasets that have no data."""
    measured = {name for claim in claims for name in claim.datasets}
    names = [name for name in DATASETS if by_dataset and name in measured]
    rows = [
        [str(number), claim.statement, claim.outcome(), *map(claim.outcome, names)]
        + [_share_held(claim)] * by_dataset
        for number, claim in enumerate(claims, 1)
        if claim.datasets
    ]
    if by_dataset:
        checks = [check for claim in claims for check in claim.checks if check.repetitions]
        counts = ([c.repetitions for c in checks if c.dataset == name] or [0] for name in names)
        rows.append(["", "Repetitions", "", *map(wording.span, counts), ""])
    header = ["", "Claim", "Verdict", *map(benchmark_name, names)] + [
        "Checks that hold"
    ] * by_dataset
    flagged = any(check.flagged for claim in claims for check in claim.checks)
    notes = [f"{DAGGER} Rests on fits that fell short; the accuracy tables count them."] * flagged
    if idle := sum(not claim.datasets for claim in claims):
        notes.append(f"These results have no data for {idle} of the paper's {len(claims)} claims.")
    return Table("", header, rows, notes, labels=len(header))


def _share_held(claim: Claim) -> str:
    return f"{sum(check.verdict == Verdict.HOLDS for check in claim.checks)} of {len(claim.checks)}"


def contrary_table(claims: Sequence[Claim]) -> Table:
    """Return the checks that are refuted, or that only the correction keeps from being so."""
    rows = [
        [str(number), check.label, benchmark_name(check.dataset), check.measured, check.outcome]
        for number, claim in enumerate(claims, 1)
        for check in claim.checks
        if check.verdict == Verdict.FAILS or check.doubtful
    ]
    return Table("", ["Claim", "Check", "Dataset", "Measured", "Verdict"], rows, labels=5)
