"""The control for Figure 3: the same experiment after every edge has been replaced at random."""

from collections.abc import Sequence
from functools import partial

from halting.experiments.results import StoredRun
from halting.render.markup import Table
from halting.report import wording
from halting.report.accuracy import Accuracy, grid, kernel_accuracy, levels_of
from halting.report.accuracy_figures import figure_3
from halting.report.paper import (
    FIGURE_3_KERNELS,
    Reproduction,
    has_papers_costs,
    most_complete,
    setup_departure,
)
from halting.report.significance import difference
from halting.report.study import Study
from halting.report.tables import draws_note


def edge_control(runs: Sequence[StoredRun]) -> Study | None:
    """Return the study of the runs with replaced edges, each beside its run for Figure 3."""
    controls, real = most_complete(filter(_suits, runs)), Reproduction.of(runs).added
    if not controls:
        return None
    pairs = [(control, real.get(name)) for name, control in controls.items()]
    panels = [run for pair in pairs for run in reversed(pair) if run]
    return Study(
        title="A control with every edge replaced",
        runs=list(controls.values()),
        finding=" ".join(_finding(*pair) for pair in pairs),
        paragraphs=[
            "Each graph keeps its vertices and its number of edges, but the edges join random "
            "pairs of vertices. Further edges are then added, as for Figure 3. A kernel can learn "
            "nothing from these graphs but their counts of labels and edges."
        ],
        table=_table(pairs),
        caption="Accuracy with added edges, on the real graphs and with every edge replaced",
        draw=partial(figure_3, panels, FIGURE_3_KERNELS, same_axis=True),
    )


def _suits(run: StoredRun) -> bool:
    if not run.entry.config.get("replace_edges") or setup_departure(run):
        return False
    plain = all(s.params.keys() <= {"lambda"} for k in FIGURE_3_KERNELS for s in grid(run, k))
    return (
        plain
        and has_papers_costs(run)
        and all(
            kernel_accuracy(run, kernel, level).repetitions
            for kernel in FIGURE_3_KERNELS
            for level in levels_of(run)
        )
    )


def _walks(run: StoredRun | None, level: float) -> Accuracy:
    return kernel_accuracy(run, "geometric", level) if run else Accuracy({})


def _finding(control: StoredRun, real: StoredRun | None) -> str:
    level = levels_of(control)[-1]
    walks, edges = _walks(control, level), kernel_accuracy(control, "histogram", level)
    lead, added = difference(walks, edges), f" and {level:g} added" * bool(level)
    sentences = [
        f"On {wording.dataset_name(control)} with every edge replaced at random{added}, K_GR has "
        f"{wording.in_words(walks)} and K_H {wording.in_words(edges)}, a difference of {lead} "
        f"points ({wording.repetitions([walks])})."
    ]
    if worth := difference(_walks(real, level), walks):
        sentences.append(f"Keeping the real edges changes K_GR's accuracy by {worth}.")
    if level and (worth := difference(_walks(real, 0), _walks(control, 0))):
        sentences.append(f"With no edges added, keeping them changes it by {worth}.")
    if lead and lead.is_positive:
        sentences.append(
            "K_GR can thus stay above K_H without any real structure, through the counts of labels "
            "and edges alone."
        )
    return " ".join(sentences)


def _table(pairs: Sequence[tuple[StoredRun, StoredRun | None]]) -> Table:
    rows, notes = [], []
    for control, real in pairs:
        name, every = wording.dataset_name(control), []
        for level in levels_of(control):
            own = [kernel_accuracy(control, k, level) for k in reversed(FIGURE_3_KERNELS)]
            kept = _walks(real, level)
            worth = difference(kept, own[-1]) or wording.UNDEFINED
            rows.append([name, f"{level:g}", *map(wording.mean_and_sd, [*own, kept]), str(worth)])
            every += own
        notes.append(
            f"{name}: {wording.repetitions(every)}; {wording.convergence(every)}; the largest "
            f"class holds {100 * control.entry.dataset.majority_share:.2f} %. {draws_note(control)}"
        )
        if real and draws_note(real) != draws_note(control):
            notes.append(f"{name} with its real edges: {draws_note(real)}")
    notes += wording.edition_notes(wording.by_name(control for control, _ in pairs))
    return Table(
        "Accuracy in percent, mean ± SD over repetitions, with every edge replaced at random. The "
        "last columns give K_GR with the real edges kept, and its gain from them with a 95% "
        "interval.",
        ["Dataset", "Added", *map(wording.symbol, FIGURE_3_KERNELS[::-1]), "Real edges", "Gain"],
        rows,
        notes,
    )
