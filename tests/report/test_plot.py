import re
import warnings
from urllib.parse import unquote

import pytest
from click.testing import CliRunner
from report_runs import as_the_paper_says, made_up, noisy, scores, survey

from halting.cli import main
from halting.render.batch import save_all
from halting.render.style import print_style
from halting.report.accuracy_figures import figure_1, figure_3
from halting.report.tables import write_tables

ONE = {"kernels": ["vertex-histogram"], "write": True}


def plot(folder, code=0):
    result = CliRunner().invoke(main, ["plot", "--results-dir", folder], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def linked(folder):
    report = (folder / "README.md").read_text("utf-8")
    paths = {unquote(link) for link in re.findall(r"\]\(([^#)]+)\)", report)}
    assert all((folder / path).is_file() for path in paths)
    return report, paths


def test_the_papers_outputs_appear_and_go_with_their_runs(tmp_path):
    score = noisy(as_the_paper_says)
    added = {"added_edges": [10, 20, 50, 100], "write": True}
    made_up(tmp_path / "enzymes", "ENZYMES", score, survey("ENZYMES"), **added)
    (tmp_path / "laplacian").mkdir()
    (tmp_path / "laplacian" / "two moons.png").touch()
    assert "inconclusive" in plot(tmp_path)
    report, paths = linked(tmp_path)
    pictures = {"figure-1", "figure-2", "figure-3", "deviation", "laplacian/two moons"}
    assert {path.removesuffix(".png") for path in paths if path.endswith(".png")} == pictures
    assert len(re.findall(r"^### \d+\.", report, re.MULTILINE)) == 9  # MUTAG and D&D have the tenth
    assert len((tmp_path / "accuracy.csv").read_text().splitlines()) == 9

    made_up(tmp_path / "enzymes", "ENZYMES", normalize=True, **ONE)
    (tmp_path / "figure-1-supplement.png").write_text("the user's own")
    plot(tmp_path)
    left = {path.name for path in tmp_path.iterdir()}
    assert left == {"README.md", "enzymes", "laplacian", "figure-1-supplement.png"}
    assert "counts towards no verdict: normalised kernels" in linked(tmp_path)[0]


def test_the_demo_is_short_called_synthetic_and_the_same_each_time(tmp_path):
    made_up(tmp_path / "my run (1)", "synthetic", **ONE)
    contents = []
    for _ in range(2):
        plot(tmp_path)
        contents.append({path: path.read_bytes() for path in tmp_path.rglob("*.*")})
    assert contents[0] == contents[1]
    report, paths = linked(tmp_path)
    assert "graphs are synthetic" in report and "Verdict" not in report
    assert "my run (1)/figure-1.pdf" in paths


def test_a_new_config_takes_the_old_figures_away(tmp_path):
    run = made_up(tmp_path, r"$\bad{$ name", **ONE)
    plot(tmp_path)
    write_tables(run)
    assert "figure-1.png" in linked(tmp_path)[1]
    write_tables(made_up(tmp_path, seed=1, **ONE))
    assert not list(tmp_path.glob("figure-1.*"))


def test_a_run_with_nothing_complete_and_a_readme_of_the_users(tmp_path):
    made_up(tmp_path / "mutag", score=lambda _, r, fold: fold and scores(0.5), write=True)
    (tmp_path / "README.md").write_text("Mine")
    output = plot(tmp_path)
    assert "no repetition is complete" in output and "halting-report.md" in output
    assert (tmp_path / "README.md").read_text() == "Mine"
    assert not list(tmp_path.rglob("*.png"))
    (tmp_path / "halting-report.md").write_text("Mine too")
    assert "Move one of them" in plot(tmp_path, code=1)


def test_the_files_do_not_depend_on_the_number_of_processes(tmp_path):
    run = made_up(tmp_path, **ONE)
    for processes in (1, 2):
        stems = [tmp_path / str(processes)]
        save_all(((figure_1([run], ONE["kernels"]), stem) for stem in stems), processes)
    for kind in ("pdf", "png"):
        assert (tmp_path / f"1.{kind}").read_bytes() == (tmp_path / f"2.{kind}").read_bytes()


@pytest.mark.parametrize(("accuracy", "limits"), [(0.7, (65, 80)), (0.62, (60, 80))])
def test_the_papers_axis_is_widened_only_where_it_must_be(tmp_path, accuracy, limits):
    run = made_up(tmp_path, "NCI1", lambda *_: scores(accuracy), added_edges=[10], **ONE)
    with print_style(), warnings.catch_warnings(action="error"):  # as when a layout collapses
        figure = figure_3([run], ONE["kernels"])
        figure.draw_without_rendering()
    assert figure.axes[0].get_ylim() == limits


def test_refusals(tmp_path):
    assert "holds no results" in plot(tmp_path, code=1)
    made_up(tmp_path / "mutag", survey=survey("MUTAG", format=2), **ONE)
    assert "Upgrade halting" in plot(tmp_path, code=1)


@pytest.mark.parametrize(
    ("kernels", "labels"),
    [
        ({"geometric": {"lambda": "max"}}, [""]),
        ({"k-step": {"weights": [[1, 1], [1, 2]]}}, [""]),
        ({"weisfeiler-lehman": {"vertices": ["labelled", "degree"]}}, ["", "iterations"]),
        ({"exponential": {}, "k-step": {}, "histogram": {}}, ["", "λ", "steps"]),
    ],
)
def test_panels_follow_the_config(tmp_path, kernels, labels):
    figure = figure_1([made_up(tmp_path, kernels=kernels)], list(kernels))
    assert len(figure.axes) == len(labels)
    assert all(word in axes.get_xlabel() for word, axes in zip(labels, figure.axes, strict=True))


def test_a_panel_shows_means_and_sds_and_flags_unconverged_fits(tmp_path):
    def score(series, repetition, _):
        k = series.params["steps"]
        return scores(0.5 + k / 10 + repetition / 50, unconverged=int(k == 2), worst_violation=0.5)

    run = made_up(tmp_path, score=score, kernels={"k-step": {"steps": [2, 1]}}, repetitions=3)
    figure = figure_1([run], ["k-step"])
    line, _, [bars] = figure.axes[1].containers[0]
    assert line.get_xydata().ravel().tolist() == pytest.approx([1, 62, 2, 72])
    assert bars.get_segments()[0][:, 1] == pytest.approx([60, 64])
    [hollow] = [one for one in figure.axes[1].lines if one.get_mfc() == "white"]
    assert hollow.get_xdata().tolist() == [2] and hollow.zorder > line.zorder
    texts = [text.get_text() for text in figure.texts]
    missed = "30 of 600 fits did not converge (worst violation 0.5)"
    assert f"3 repetitions; largest class 50.00 %; {missed}" in texts


def test_one_dataset_gets_only_its_own_verdicts(tmp_path):
    made_up(tmp_path / "mutag", write=True)
    assert "not run" not in plot(tmp_path) and "8 of the paper's 10" in plot(tmp_path)
    report = linked(tmp_path)[0]
    assert "| NCI1 |" not in report and "MUTAG: paper edition" in report
    assert re.findall(r"(?m)^### (\d+)", report) == ["1", "10"]


def test_a_users_regression_has_no_word_of_accuracy_or_verdicts(tmp_path):
    error = scores(0, test_score=0.7, baseline=2)
    made_up(tmp_path / "a", "mine", lambda *_: error, metric="rmse", **ONE)
    text = (plot(tmp_path) + linked(tmp_path)[0]).replace(str(tmp_path), "")
    assert "RMSE by kernel" in text and not re.search("(?i)accuracy|verdict", text)
