"""Every command treats its outputs alike."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from click.testing import CliRunner
from dataset_files import TU, write_files, zipped

from halting.cli import main
from halting.datasets import data_directory

PATHS = "".join(f"g{g},{v},{v + 1}\n" for g in range(8) for v in range(1 + g))
FILES = {
    "set/edges.csv": "graph,source,target\n" + PATHS,
    "set/classes.csv": "graph,class\n" + "".join(f"g{g},{g // 4}\n" for g in range(8)),
    "g.edges": "a b\nb c\nc a\nc x\nx y\ny z\nz x\n",
    "labels.csv": "node,label\na,1\nb,1\ny,2\nz,2\n",
    "seeds.txt": "a\nb\n",
}
TRAIN = "train set -k vertex-histogram -p C=1 --folds 2 -j 1"
# Each command, the end of its output's name, and one of its inputs.
COMMANDS = [
    ("kernel set -k vertex-histogram", ".csv", "set/edges.csv"),
    ("diagnose set", ".pdf", "set/edges.csv"),
    (TRAIN, ".npz", "set/classes.csv"),
    ("predict model.npz set", ".csv", "model.npz"),
    ("explain model.npz set", ".csv", "set/edges.csv"),
    ("laplacian kernel g.edges", ".npy", "g.edges"),
    ("laplacian classify g.edges --labels labels.csv", ".csv", "labels.csv"),
    ("laplacian regress g.edges --labels labels.csv", ".csv", "g.edges"),
    ("laplacian rank g.edges --seeds seeds.txt", ".csv", "seeds.txt"),
    ("laplacian cluster g.edges --clusters 2", ".csv", "g.edges"),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, FILES))


def run(command, code=0):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.mark.parametrize(("command", "suffix", "source"), COMMANDS)
def test_every_kind_of_output(command, suffix, source):
    if "model.npz" in command:
        run(f"{TRAIN} -o model.npz")
    link, target = Path(f"link{suffix}"), Path("target")
    target.touch(0o640)
    link.symlink_to(target)
    run(f"{command} -o {link}")
    assert link.is_symlink() and stat.S_IMODE(target.stat().st_mode) == 0o640
    # A model's archive holds the time at which it was written.
    same = len if suffix == ".npz" else bytes
    expected = same(target.read_bytes())

    os.mkfifo("fifo")
    before = set(Path().iterdir())
    piped = run(f"{command} -o -")
    assert same(piped.stdout_bytes) == expected and piped.stderr
    with ThreadPoolExecutor() as pool:
        read = pool.submit(Path("fifo").read_bytes)
        try:
            run(f"{command} -o fifo")
        finally:
            os.close(os.open("fifo", os.O_RDWR))  # releases the reader if nothing was written
    assert same(read.result()) == expected and Path("fifo").is_fifo()
    assert set(Path().iterdir()) == before

    link.unlink()
    link.symlink_to(source)
    assert "is an input" in run(f"{command} -o {link}", 1).stderr
    assert f"g.edges/x{suffix}" in run(f"{command} -o g.edges/x{suffix}", 1).stderr


def test_a_side_file_replaces_no_input_and_no_other_output():
    Path("K.vertices.csv").write_text(FILES["g.edges"])
    assert "is an input" in run("laplacian kernel K.vertices.csv -o K.npy", 1).stderr
    assert "two outputs" in run("laplacian kernel g.edges -o - --vertices -", 1).stderr
    assert "two outputs" in run("kernel set -k vertex-histogram -o K.csv --rows ./K.csv", 1).stderr


def test_a_downloaded_dataset_is_an_input():
    stored = write_files(data_directory(), {"T.zip": zipped(TU)}) / "T.zip"
    assert "is an input" in run(f"train t -o {stored}", 1).stderr
