import re
from urllib.parse import unquote

from click.testing import CliRunner
from report_runs import as_the_paper_says, made_up, noisy, pages_of, scores, survey

from halting.cli import main
from halting.render.style import save_all
from halting.report.figures import figure_1
from halting.report.tables import write_tables

ONE = {"kernels": ["vertex-histogram"], "write": True}


def plot(folder, code=0):
    result = CliRunner().invoke(main, ["plot", "--results-dir", folder], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def linked(folder):
    report = pages_of(folder)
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
    assert left == {
        "README.md",
        "halting-details.md",
        "enzymes",
        "laplacian",
        "figure-1-supplement.png",
    }
    assert "verdict: normalised" in linked(tmp_path)[0]


def test_the_demo_is_short_called_synthetic_and_the_same_each_time(tmp_path):
    made_up(tmp_path / "my run (1)", "synthetic", **ONE)
    contents = []
    for _ in range(2):
        plot(tmp_path)
        contents.append({path: path.read_bytes() for path in tmp_path.rglob("*.*")})
    assert contents[0] == contents[1]
    report, paths = linked(tmp_path)
    assert "are synthetic" in report and "Verdict" not in report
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
    assert "mutag has no figure" in output and "halting-report.md" in output
    assert (tmp_path / "README.md").read_text() == "Mine"
    assert not list(tmp_path.rglob("*.png"))
    (tmp_path / "halting-report.md").write_text("Mine too")
    assert "halting-report.md" in plot(tmp_path, code=1)


def test_a_users_file_with_the_name_of_the_details_is_kept(tmp_path):
    made_up(tmp_path / "mutag", **ONE)
    (tmp_path / "halting-details.md").write_text("Mine")
    assert "halting-details.md" in plot(tmp_path, code=1)
    assert (tmp_path / "halting-details.md").read_text() == "Mine"


def test_the_files_do_not_depend_on_the_number_of_processes(tmp_path):
    run = made_up(tmp_path, **ONE)
    for processes in (1, 2):
        stems = [tmp_path / str(processes)]
        save_all(((figure_1([run], ONE["kernels"]), stem) for stem in stems), processes)
    for kind in ("pdf", "png"):
        assert (tmp_path / f"1.{kind}").read_bytes() == (tmp_path / f"2.{kind}").read_bytes()


def test_refusals(tmp_path):
    assert "holds no results" in plot(tmp_path, code=1)
    made_up(tmp_path / "mutag", survey=survey("MUTAG", format=2), **ONE)
    assert "Upgrade halting" in plot(tmp_path, code=1)


def test_one_dataset_gets_only_its_own_verdicts(tmp_path):
    made_up(tmp_path / "mutag", write=True)
    assert "not run" not in plot(tmp_path) and "8 of the paper's 10" in plot(tmp_path)
    report = linked(tmp_path)[0]
    assert "| Verdict | MUTAG | Checks" in report and "MUTAG: paper edition" in report
    assert re.findall(r"(?m)^### (\d+)", report) == ["1", "10"]


def test_a_users_regression_has_no_word_of_accuracy_or_verdicts(tmp_path):
    error = scores(0, test_score=0.7, baseline=2)
    made_up(tmp_path / "a", "mine", lambda *_: error, metric="rmse", **ONE)
    text = (plot(tmp_path) + linked(tmp_path)[0]).replace(str(tmp_path), "")
    assert "RMSE by kernel" in text and not re.search("(?i)accuracy|verdict", text)
