"""The studies of newer walk kernels and of attributes, on the shipped configs' grids."""

import pytest
from report_runs import made_up, scores

from halting.report.attribute_study import attribute_study
from halting.report.build import build_report
from halting.report.walk_study import walk_study
from halting.selection.config import find_config, read_config

ACCURACIES = {"geometric": 0.4, "k-step": 0.45, "marginalized": 0.38, "node-centric": 0.55}


def score(series, *_):
    if "vertex_gamma" in series.params:
        return scores(0.7 + 0.01 * series.params["steps"])
    onward = 0.02 * (series.params.get("backtracking") is False)
    return scores(ACCURACIES.get(series.kernel, 0.5) + onward)


def shipped(folder, name, score=score, write=False, **changes):
    config = read_config(find_config(name))
    options = config.model_dump(include={"kernels", "C", "normalize"}) | {"outer_folds": 2}
    return made_up(folder / name, config.dataset, score, write=write, **options | changes)


def test_the_report_has_both_studies(tmp_path):
    for name in ("enzymes-walks", "mutag-walks", "nci1-walks", "enzymes-attributes"):
        shipped(tmp_path, name, write=True)
    build_report(tmp_path)
    report = (tmp_path / "README.md").read_text()
    for sentence in [
        "without backtracking does better on ENZYMES, +2.0 (2.0 to 2.0), and on NCI1, +2.0 ",
        "Against K_GR, the marginalized kernel does worse on ENZYMES, -2.0 ",
        "Against K×ᵏ, the node-centric kernel does better on ENZYMES, +10.0 ",
        "Against K_WL, it does better on ENZYMES, +5.0 ",
        "K_NC steps {2, 4} × alpha {0.01, 0.1, 1, 1000} × beta {0};",
        "from 45.0 % to 73.0 %",
        "reaches 70.0 %. The walks differ from it by +3.0 ",
        "chose the largest steps (3)",
        "(walks.png)",
        "(attributes.png)",
    ]:
        assert sentence in report
    assert "| K×ᵏ, no backtracking | 47.00 |" in (tmp_path / "walks.md").read_text("utf-8")
    assert "NCI1,k-step,False,47.0," in (tmp_path / "walks.csv").read_text("utf-8")
    assert "2,True,72.0," in (tmp_path / "attributes.csv").read_text("utf-8")
    assert "counts towards no verdict" not in report


@pytest.mark.parametrize(
    ("name", "study"), [("enzymes-walks", walk_study), ("enzymes-attributes", attribute_study)]
)
def test_a_gain_within_its_interval_is_not_called_one(tmp_path, name, study):
    def noisy(series, _, fold):
        plain = series.kernel in ("geometric", "weisfeiler-lehman") or not series.params.get(
            "steps", 1
        )
        return scores(0.5 if plain else 0.6 if fold else 0.42)

    finding = study([shipped(tmp_path, name, noisy)]).finding
    assert "+1.0 (" in finding and "no clear difference" in finding and "better" not in finding


@pytest.mark.parametrize(
    ("name", "study"), [("enzymes-walks", walk_study), ("enzymes-attributes", attribute_study)]
)
def test_other_and_unfinished_runs_make_no_study(tmp_path, name, study):
    assert study([shipped(tmp_path, name)])
    others = [
        shipped(tmp_path, name, lambda series, _, fold: score(series) if fold else None),
        shipped(tmp_path, name, added_edges=[10]),
        shipped(tmp_path, name, kernels={"k-step": {"steps": [1, 2], "vertex_gamma": [0, 1]}}),
        shipped(tmp_path, "enzymes"),
    ]
    assert study(others) is None
