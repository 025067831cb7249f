"""The pages, of experiments that were stopped at any point and of users' own."""

import json
import re
from random import Random

import pytest
from report_runs import as_the_paper_says, made_up, noisy, over_costs, pages_of, without_figures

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
        assert f"| {figure} | {done[name]} | 0 | 0 |" in report
    assert ("Study: replaced-edges" in report) == (done["control"] > 0)
    assert not re.search(r"(?m)^\| 4 \| [^|]* \| holds", report)


def test_figures_are_drawn_before_the_first_repetition_is_complete(tmp_path, journals):
    stop(tmp_path, {name: journals[name] for name in ("added", "control")}, lambda: 0.3)
    build_report(tmp_path, n_jobs=1)
    report = pages_of(tmp_path)
    assert "(figure-3.png)" in report and "(control/figure-1.png)" in report


def test_users_names_stay_text(tmp_path):
    name = "{{ 6 * 7 }} <b>&amp; [x](y) _z_ '"
    made_up(tmp_path / name.replace("*", "+"), name, kernels=["vertex-histogram"], write=True)
    report = without_figures(tmp_path)
    shown = r"{{ 6 \* 7 }} \<b>\&amp; \[x\](y) \_z\_ '"
    assert f"on {shown}," in report
    folder = shown.replace(r"\*", "+")
    assert f"## {folder}\n" in report and report.count(f"[{folder}](%7B%7B%206") == 2
