from pathlib import Path

import pytest
from report_runs import evidence_of, made_up

from halting.experiments.results import load_runs
from halting.report.paper import Reproduction, complete_repetitions, departure
from halting.report.studies import studied


@pytest.mark.parametrize(
    "options",
    [
        {"edition": "tu"},
        {"normalize": True},
        {"inner_folds": 5},
        {"C": [1]},
        {"orient_edges": True},
        {"renumber_vertices": True},
        {"kernels": ["geometric"]},
        {"read_options": {"class_file": "mine.csv"}},
        {"name": "synthetic"},
    ],
    ids=str,
)
def test_only_the_papers_protocol_counts(options):
    run = made_up(Path("run"), **options)
    assert departure(run) and not Reproduction.of([run]).any


def test_the_most_complete_run_of_a_dataset_counts():
    runs = [made_up(Path(name), repetitions=n) for name, n in (("a", 1), ("b", 2), ("c", 2))]
    assert Reproduction.of(runs).plain["MUTAG"].folder.name == "b"


def test_every_stored_run_has_its_place_in_the_report():
    runs = list(filter(complete_repetitions, load_runs(Path(__file__).parents[2] / "results")))
    paper, shown = Reproduction.of(runs), studied(evidence_of(*runs))
    assert runs and not [r.folder.name for r in runs if not (paper.uses(r) or r.folder in shown)]
