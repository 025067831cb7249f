"""The report of experiments that were stopped at any point."""

import json
import re
from random import Random

import pytest
from report_runs import as_the_paper_says, made_up, noisy, over_costs, without_figures

from halting.experiments.journal import JOURNAL
from halting.report.build import build_report
from halting.report.paper import FIGURE_3_KERNELS

ADDED = {"kernels": list(FIGURE_3_KERNELS), "added_edges": [10, 20, 50, 100], "redraw_edges": True}


@pytest.fixture(scope="module")
def journals(tmp_path_factory):
    """The lines of each of ENZYMES' journals, a whole repetition at a time."""
    root, common = tmp_path_factory.mktemp("whole"), {"repetitions": 2, "write": True}
    runs = {"plain": {}, "added": ADDED, "control": ADDED | {"replace_edges": True}}
    for name, options in runs.items():
        made_up(root / name, "ENZYMES", noisy(as_the_paper_says), **options, **common)
    over_costs(root / "costs", lambda series, _: as_the_paper_says(series), **common)
    return {
        folder.name: sorted(
            (folder / JOURNAL).read_text().splitlines(keepends=True),
            key=lambda line: json.loads(line).get("repetition", -1),
        )
        for folder in sorted(root.iterdir())
    }


def stop(root, journals, share_of):
    for name, (entry, *records) in journals.items():
        (root / name).mkdir()
        (root / name / JOURNAL).write_text(
            "".join([entry, *records[: int(share_of() * len(records))]])
        )


@pytest.mark.parametrize("seed", range(8))
def test_the_report_counts_complete_repetitions_and_has_no_holes(tmp_path, journals, seed):
    rng, shares = Random(seed), []

    def share():
        shares.append(rng.choice([0, 0.45, 0.5, 1, rng.random()]))
        return shares[-1]

    stop(tmp_path, journals, share)
    done = dict(zip(journals, (int(2 * one) for one in shares), strict=True))
    report = without_figures(tmp_path)
    assert not re.search(r"\b(None(?! of)|nan|inf)\b", report)
    for figure, name in {"Figure 1": "plain", "Figure 3": "added"}.items():
        count = ["no complete repetition", "1 repetition", "2 repetitions"][done[name]]
        assert f"{figure} has {count} of ENZYMES" in report
    assert ("## A control with every edge replaced" in report) == (done["control"] > 0)
    assert "| 4 | The walk kernels beat the linear histogram kernels | holds" not in report


def test_figures_are_drawn_before_the_first_repetition_is_complete(tmp_path, journals):
    stop(tmp_path, {name: journals[name] for name in ("added", "control")}, lambda: 0.3)
    build_report(tmp_path, n_jobs=1)
    report = (tmp_path / "README.md").read_text("utf-8")
    assert "(figure-3.png)" in report and "(control/figure-1.png)" in report
