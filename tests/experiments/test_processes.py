"""Real processes: killed, interrupted, and spread over a Dask cluster on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import dask
import numpy as np
import pytest
from distributed import Client
from experiment_runs import (
    SMALL,
    cut_finely,
    invoke,
    outcomes,
    run,
    start,
    wait_for_lines,
    write_config,
)
from molecule_files import write_molecules
from threadpoolctl import threadpool_limits

from halting import HaltingError
from halting.experiments.cluster import cluster_executor
from halting.resources import job_count
from halting.selection.workers import Workers

LONG = SMALL.replace("repetitions: 2", "repetitions: 15").replace(
    "inner_folds: 3", "inner_folds: 10"
)
ONE_THREAD = ("--nthreads", 1, "--no-nanny")


@pytest.fixture
def long_run(tmp_path):
    """A config of 225 tasks, what one job makes of it, and where to run it again."""
    config = write_config(tmp_path, LONG)
    run(config, tmp_path / "serial", "--jobs", 1)
    return config, outcomes(tmp_path / "serial/small"), tmp_path / "again"


def test_kill_and_interrupt_then_resume(long_run):
    config, expected, results = long_run
    journal = results / "small/journal.jsonl"
    with start(config, results, "--jobs", 2) as process:
        wait_for_lines(journal, 10, process)
        process.kill()
    journal.write_bytes(journal.read_bytes()[:-25])
    with start(config, results, "--jobs", 2) as process:
        wait_for_lines(journal, journal.read_bytes().count(b"\n") + 5, process)
        process.send_signal(signal.SIGINT)
        output = process.communicate()[0]
    assert process.returncode == 130, output
    assert "again to resume" in output and "Traceback" not in output
    run(config, results, "--jobs", 2)
    assert outcomes(results / "small") == expected


@pytest.fixture
def launch(tmp_path):
    """Starts a scheduler or a worker in a folder of its own, where halting may be `hidden`."""
    processes = []

    def launch(kind, *arguments, hidden=False):
        home = tmp_path / f"{kind}-{len(processes)}"
        home.mkdir()
        # A file on the path could not hide it from an editable install's finder.
        code = "import sys; sys.modules['halting'] = None; " * hidden
        code += "import runpy; runpy.run_module('dask', run_name='__main__')"
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-c", code, kind, *local, *map(str, arguments)]
        # Dask's default allows three losses; two workers are enough to pass this limit.
        impatient = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
        processes.append(
            subprocess.Popen(command, cwd=home, env=impatient, stderr=subprocess.DEVNULL)
        )
        return processes[-1]

    yield launch
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def cluster(tmp_path, launch):
    """A scheduler's address, and its process with those of two workers. Only they have halting."""
    contact = tmp_path / "scheduler.json"
    scheduler = launch("scheduler", "--port", 0, "--scheduler-file", contact, hidden=True)
    while not (contact.exists() and contact.read_text().endswith("}")):
        assert scheduler.poll() is None
        time.sleep(0.05)
    address = json.loads(contact.read_text())["address"]
    return address, [scheduler, *(launch("worker", address, *ONE_THREAD) for _ in range(2))]


def test_a_worker_without_halting_is_refused_by_name_and_lives(cluster, launch, tmp_path):
    address, _ = cluster
    with cluster_executor(address) as workers, Client(address, set_as_default=False) as client:
        shared = workers.share(np.arange(5))
        bare = launch("worker", address, *ONE_THREAD, "--name", "bare", hidden=True)
        client.wait_for_workers(3)
        with dask.annotate(workers=["bare"]):
            task = workers.submit(sum, shared)
        with pytest.raises(HaltingError, match=r"bare \(tcp://.*lacks halting"):  # it joined late
            workers.result(task)
        output = run(write_config(tmp_path), tmp_path / "results", "--scheduler", address, code=1)
        assert "bare (tcp://" in output and not (tmp_path / "results").exists()
        assert bare.poll() is None and len(client.nthreads()) == 3


def test_dask_with_a_worker_killed(cluster, long_run):
    (address, processes), (config, expected, results) = cluster, long_run
    with start(config, results, "--scheduler", address) as process:
        wait_for_lines(results / "small/journal.jsonl", 40, process)
        processes[1].kill()
        output = process.communicate()[0]
    assert process.returncode == 0, output
    assert outcomes(results / "small") == expected


def test_dask_regresses_on_features_and_landmarks(cluster, tmp_path, monkeypatch):
    pytest.importorskip("rdkit")
    write_molecules(tmp_path)
    text = (
        "dataset: molecules.csv\ntarget_column: value\nsplits: scaffold\npredictions: true\n"
        "kernels: {vertex-histogram: {}, gaussian-vertex-histogram: {sigma: 1}}\n"
        "C: [1, 8]\nouter_folds: 2\ninner_folds: 2\nrepetitions: 1\n"
    )
    config = write_config(tmp_path, text)
    monkeypatch.setattr("halting.selection.problem.DENSE_TARGETS", 89)
    with threadpool_limits(2):  # as on any machine with several cores, whatever the environment
        run(config, tmp_path / "here", "--jobs", 1)
        assert "landmarks" in run(config, tmp_path / "there", "--scheduler", cluster[0])
    for name in ("scores.csv", "predictions.csv"):
        here, there = (tmp_path / place / "small" / name for place in ("here", "there"))
        assert here.read_text() == there.read_text()


def test_gram_blocks_with_a_worker_killed(cluster, tmp_path, monkeypatch):
    (address, processes), completed, blocks = cluster, Workers.completed, []

    def losing_one(self, submissions):
        for tag, value in completed(self, submissions):
            if isinstance(value, np.ndarray):
                blocks.append(value)
                if len(blocks) == 10:
                    processes[1].kill()
            yield tag, value

    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2)
    monkeypatch.setattr(Workers, "completed", losing_one)
    monkeypatch.setattr("halting.experiments.blocks.cut", cut_finely)
    kernel = ["kernel", "synthetic", "-k", "marginalized", "--normalize", "--no-cache", "-o"]
    invoke(*kernel, tmp_path / "here.npy")
    invoke(*kernel, tmp_path / "there.npy", "--scheduler", address)
    assert len(blocks) > 30 and processes[1].poll() is not None
    assert (tmp_path / "there.npy").read_bytes() == (tmp_path / "here.npy").read_bytes()

    blocks.clear()
    config, entries = write_config(tmp_path), []
    for place, options in {"here": [], "there": ["--scheduler", address]}.items():
        run(config, tmp_path / place, "--data-dir", tmp_path / place, *options)
        cached = (tmp_path / place).glob("cache/*/*.gram")
        entries.append({path.name: path.read_bytes() for path in cached})
    assert len(blocks) > 30 and len(entries[0]) == 5
    assert entries[0] == entries[1]


def test_losing_the_scheduler_is_one_message(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "3s")
    address, processes = cluster
    with start(write_config(tmp_path, LONG), tmp_path, "--scheduler", address) as process:
        wait_for_lines(tmp_path / "small/journal.jsonl", 5, process)
        processes[0].kill()
        output = process.communicate()[0]
    assert process.returncode == 1
    assert "Lost the Dask scheduler" in output and "Traceback" not in output


def test_failures_on_workers_say_how_to_go_on(cluster):
    with cluster_executor(cluster[0]) as workers:
        assert workers.result(workers.submit(sum, workers.share([1, 2]))) == 3
        with pytest.raises(HaltingError, match=r"worker tcp://127.* failed: invalid literal"):
            workers.result(workers.submit(int, "one"))
        with pytest.raises(HaltingError, match=r"worker tcp://127.* stopped: n_jobs is 0"):
            workers.result(workers.submit(job_count, 0))
        with pytest.raises(HaltingError, match=r"after losing 2 workers.*again to resume"):
            workers.result(workers.submit(os._exit, 1))


def test_no_scheduler(tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        connection = cluster_executor(address, timeout=0.2)
        with (
            pytest.raises(HaltingError, match=f"No Dask scheduler answers at {address}"),
            connection,
        ):
            pass
    mistyped = address.replace("tcp", "tpc")
    output = run(write_config(tmp_path), tmp_path / "results", "--scheduler", mistyped, code=1)
    assert "No Dask scheduler answers" in output
    assert not (tmp_path / "results").exists()
