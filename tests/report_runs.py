"""Journals with made-up scores, for testing what reports do with them."""

import csv
from unittest.mock import patch

import numpy as np

from halting.experiments.experiment import draws_of
from halting.experiments.journal import JOURNAL, DatasetFacts, Record, RunEntry, Series, SurveyEntry
from halting.experiments.results import select
from halting.report import build
from halting.report.paper import AVERAGE_DEGREES, COLUMNS, TABLE_1, Reproduction
from halting.report.studies import KINDS
from halting.report.study import Evidence
from halting.selection.choice import Scores
from halting.selection.config import Config, find_config, read_config

EDITIONS = {"ENZYMES": "tu", "NCI1": "paper", "NCI109": "paper", "MUTAG": "paper", "DD": "tu"}
TEST_SIZE = 1000


def scores(accuracy, inner=None, C=2.0, **fits):
    counts = {"fits": 10, "unconverged": 0, "worst_violation": 0.0, "capped": 0} | fits
    return Scores(
        inner_scores=(0.0, accuracy if inner is None else inner),
        C=C,
        test_correct=round(accuracy * TEST_SIZE),
        test_size=TEST_SIZE,
        seconds=0,
        **counts,
    )


def noisy(accuracy_of, noise=0.003):
    """Return a scorer whose inner score is `accuracy_of(series)`, and whose test score is near."""
    rng = np.random.default_rng(0)
    return lambda s, *_: scores(accuracy_of(s) + rng.normal(0, noise), accuracy_of(s))


def survey(name, **changes):
    """A survey that agrees with the paper."""
    return {
        "format": 1,
        "pairs": 10,
        "max_mean_degree": AVERAGE_DEGREES[name],
        "undefined": 1,
        "zero": 1,
        "infinite": 1,
        "bound": {"mean": 0.1, "median": 0.1, "max": 2},
        "deviation": {"mean": 1e-4, "median": 1e-4, "max": 0.002},
        "histogram": {"width": 0.25, "first": [-12], "counts": [3, 4]},
        "joint": {"width": 0.1, "first": [-30, -40], "counts": [[3, 0], [1, 3]]},
        "checks": dict.fromkeys(("theorem_1", "corollary_1", "corollary_2", "corollary_3"), 0),
    } | changes


def made_up(folder, name="MUTAG", score=None, survey=None, write=False, **options):
    """Return a run. `score(series, repetition, fold)` gives Scores, or None for a missing task."""
    config = Config(**{"dataset": name, "repetitions": 1} | options)
    series = [
        Series(
            key=f"{config.seed} {draw} {one}",
            kernel=one.kernel,
            params=one.params,
            decay=0.0625 if (decay := one.params.get("lambda")) == "max" else decay,
            **draw._asdict(),
        )
        for draw in draws_of(config)
        for one in config.settings
    ]
    facts = DatasetFacts(
        name=name,
        edition=config.edition or EDITIONS.get(name),
        digest=name,
        statistics=dict(zip(COLUMNS, TABLE_1.get(name, TABLE_1["MUTAG"]), strict=True)),
        majority_share=0.5,
    )
    values = config.model_dump(mode="json")
    run_id = f"{hash(str(values)) % 16**8:08x}"
    entry = RunEntry(id=run_id, config=values, dataset=facts, series=tuple(series), versions={})
    score = score or noisy(lambda _: 0.8)
    entries = [entry] + [
        Record(run=run_id, key=one.key, repetition=r, fold=fold, seeds=(0, 0), scores=found)
        for one in series
        for r in range(config.repetitions)
        for fold in range(config.outer_folds)
        if one.serves(r) and (found := score(one, r, fold))
    ]
    if survey:
        entries.append(SurveyEntry(run=run_id, digest=name, survey=survey))
    if write:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / JOURNAL).open("a", encoding="utf-8") as file:
            file.writelines(one.model_dump_json() + "\n" for one in entries)
    return select(folder, entry, entries)


def shipped(root, name, score=None, **changes):
    """Return a run of one of the shipped configs."""
    options = read_config(find_config(name)).model_dump(exclude_defaults=True)
    return made_up(root / name, options["dataset"], score, **options | {"repetitions": 1} | changes)


def evidence_of(*runs):
    return Evidence(runs, Reproduction.of(runs), KINDS)


def plotted(path, **cells):
    """Return the rows of a figure's CSV that have some cells."""
    rows = csv.DictReader(path.read_text("utf-8").splitlines())
    return [row for row in rows if cells.items() <= row.items()]


def as_the_paper_says(series):
    """Return accuracies under which the paper's claims about ENZYMES, NCI1 and NCI109 are true."""
    value = next(iter(series.params.values()), None)
    if series.kernel == "geometric" and value == "max" and not series.added_edges:
        return 0.8
    if series.kernel == "k-step":
        return 0.6 + 0.05 * min(value, 4)
    flat = {"gaussian-vertex-edge-histogram": 0.8, "weisfeiler-lehman": 0.85}
    return flat.get(series.kernel, 0.65)


def without_figures(root):
    """Write a folder's tables, and return its pages. Drawing would take most of the time."""
    with patch.object(build, "save_all"):
        build.build_report(root)
    return pages_of(root)


def pages_of(root):
    return "".join((root / name).read_text("utf-8") for name in ("README.md", "halting-details.md"))


LONG_COSTS = [2.0**power for power in range(-7, 14, 2)]


def over_costs(folder, accuracy_of, name="ENZYMES", unconverged=None, **options):
    """Return a run of the study of C. `accuracy_of(series, C)` is the inner and the test score."""
    rng = np.random.default_rng(0)

    def score(series, *_):
        inner = [accuracy_of(series, cost) for cost in LONG_COSTS]
        correct = [round(TEST_SIZE * one) + int(rng.integers(-1, 2)) for one in inner]
        best = inner.index(max(inner))
        changes = {"inner_scores": tuple(inner), "test_correct_by_cost": tuple(correct)}
        if unconverged and series.kernel == "geometric":
            changes |= {"unconverged": sum(unconverged), "unconverged_by_cost": unconverged}
        return scores(correct[best] / TEST_SIZE, C=LONG_COSTS[best]).model_copy(update=changes)

    kernels = {"histogram": {}, "geometric": {"tolerance": [1e-14, 1e-13]}}
    return made_up(folder, name, score, kernels=kernels, C=LONG_COSTS, **options)
