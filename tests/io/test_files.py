import csv
import errno
import os
import resource
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest

from halting.errors import HaltingError, HaltingWarning
from halting.io import files


def test_a_link_keeps_pointing_at_its_rewritten_target(tmp_path):
    link, target = tmp_path / "link", tmp_path / "elsewhere" / "target"
    link.symlink_to(target)
    for text in ("made", "replaced"):
        files.write_text(link, text)
        assert link.is_symlink() and target.read_text() == text


def test_a_loop_of_links_is_refused(tmp_path):
    (tmp_path / "a").symlink_to("a")
    with pytest.raises(HaltingError, match="loop"):
        files.write_text(tmp_path / "a", "text")


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o750])
def test_a_file_keeps_its_mode_and_a_new_one_gets_the_usual(tmp_path, mode):
    path, plain = tmp_path / "out", tmp_path / "plain"
    plain.touch()
    files.write_text(path, "old")
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(mode)
    files.write_text(path, "new")
    assert (stat.S_IMODE(path.stat().st_mode), path.read_text()) == (mode, "new")


def test_a_fifo_is_written_to(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    files.require_writable(fifo)
    with ThreadPoolExecutor() as pool:
        read = pool.submit(fifo.read_text)
        files.write_text(fifo, "through")
        assert read.result(10) == "through"
    assert fifo.is_fifo()


def test_an_open_descriptor_keeps_what_it_has(tmp_path):
    with (tmp_path / "log").open("a") as log:
        print("before", file=log, flush=True)
        files.write_text(f"/dev/fd/{log.fileno()}", "after")
    assert (tmp_path / "log").read_text() == "before\nafter"


def test_printing_makes_way_for_a_dash(capsys):
    with files.reserved_standard_output():
        print("message")
        files.write_text("-", "content")
    assert capsys.readouterr() == ("content", "message\n")


def test_a_failed_write_names_the_file_and_cause_and_loses_nothing(tmp_path):
    (path := tmp_path / "K.npy").write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limits[1]))
    try:
        with pytest.raises(OSError) as caught, files.atomic_path(path) as temporary:
            files.save_array(temporary, np.zeros(10**6))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.filename == str(path) and os.strerror(errno.EFBIG) in caught.value.strerror
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


FORMULAS = ["=1+1", "+1+1", "-2+3", "+A1*2", "-A1", "@SUM(A1)", "\t=1", "\r=1", " =1", "-1\n+2"]
PLAIN = ["-1", "+2.5", "-1e-07", "@home", "+", "+/-", "a=b", "a\r=1+1", "a\r\n", 'a,"b"', "é"]


@pytest.mark.parametrize("cell", FORMULAS + PLAIN)
def test_a_cell_stays_one_cell_of_text(tmp_path, cell):
    runs = cell in FORMULAS
    with pytest.warns(HaltingWarning, match="formulas") if runs else nullcontext():
        files.write_rows(tmp_path / "out.csv", [cell, "b"], [[cell, -1.5]])
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [["'" * runs + cell, "b"], ["'" * runs + cell, "-1.5"]]
    assert (tmp_path / "out.csv").read_bytes().endswith(b",-1.5\n")
