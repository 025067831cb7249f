import json
from dataclasses import fields

import pytest
from click.testing import CliRunner
from dataset_files import TU, write_files

from halting import HaltingError, load_dataset
from halting.cli import main
from halting.datasets import ReadOptions


def test_built_in_names_come_before_paths_and_paths_before_other_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path / "synthetic", TU)
    write_files(tmp_path / "own", TU)
    counts = [len(load_dataset(name).graphs) for name in ("synthetic", "./synthetic", "own")]
    assert counts == [160, 2, 2]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("absent.csv", {}, "does not exist"),
        ("", {}, "No dataset"),
        ("a.xlsx", {}, r"a\.xlsx.* workbook"),
        ("a.pdf", {}, r"a\.pdf.* type"),
        ("./empty", {}, "holds no dataset"),
        ("tu/T_A.txt", {}, "Give its folder"),
        ("tu", {"edition": "paper"}, "downloaded.* editions"),
        ("MUTAG", {"edition": "papers"}, "Did you mean 'paper'"),
        ("tu", {"vertex_labels": "x"}, "Did you mean 'vertex_label'"),
    ],
)
def test_wrong_sources(tmp_path, monkeypatch, source, options, message):
    monkeypatch.chdir(write_files(tmp_path, {"a.xlsx": "", "a.pdf": "", "empty/notes.md": ""}))
    write_files(tmp_path / "tu", TU)
    with pytest.raises(HaltingError, match=message):
        load_dataset(source, **options)


def test_every_reader_option_is_a_flag():
    command = main.get_command(None, "stats")
    assert {field.name for field in fields(ReadOptions)} < {param.name for param in command.params}


def test_stats(tmp_path):
    folder = str(write_files(tmp_path, TU | {"T_graph_labels.txt": None}))
    assert json.loads(CliRunner().invoke(main, ["stats", folder, "--json"]).stdout) == {
        "graphs": 2,
        "classes": None,
        "vertices": 5,
        "edges": 3,
        "mean_vertices": 2.5,
        "mean_edges": 1.5,
        "max_vertices": 3,
        "max_edges": 2,
        "vertex_labels": 3,
        "edge_labels": 2,
        "max_product_degree": 2,
    }
    write_files(tmp_path, {"c.csv": "graph,class\n1,a\n2,b\n"})
    output = CliRunner().invoke(main, ["stats", folder, "--class-file", f"{folder}/c.csv"]).output
    assert "Classes             2" in output
    assert "5 (per graph: mean 2.50, max 3)" in output
