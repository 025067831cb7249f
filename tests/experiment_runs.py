"""Small experiments, run through the command line."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
from click.testing import CliRunner
from sklearn.model_selection import StratifiedKFold

from halting.cli import main
from halting.kernels.threads import cut

SMALL = """\
dataset: synthetic
kernels:
  vertex-histogram: {}
  geometric: {lambda: [1e-3, max]}
  k-step: {steps: [2, 5]}
C: [0.125, 2, 32]
outer_folds: 3
inner_folds: 3
repetitions: 2
"""


def write_config(folder, text=SMALL, name="small.yaml"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def invoke(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def run(config, results, *arguments, code=0):
    return invoke("run", "--config", config, "--results-dir", results, *arguments, code=code)


def start(config, results, *arguments):
    """Start `halting run` as a process of its own."""
    command = ["run", "--config", config, "--results-dir", results, *arguments]
    return subprocess.Popen(
        [sys.executable, "-m", "halting", *map(str, command)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        # A test suite started in the background would pass on its deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def wait_for_lines(journal, count, process):
    while not journal.exists() or journal.read_bytes().count(b"\n") < count:
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.01)


def cut_finely(costs, count):
    """Cut rows into blocks as if each took long, which those of small graphs do not."""
    return cut(1e12 * costs, count)


def outcomes(folder):
    """Return the tables, and every record without its timing, in a fixed order."""
    entries = map(json.loads, (folder / "journal.jsonl").read_text().splitlines())
    records = [
        (e["key"], e["repetition"], e["fold"], str(e["scores"] | {"seconds": 0}))
        for e in entries
        if e["type"] == "record"
    ]
    return [(folder / f"accuracy.{end}").read_text() for end in ("csv", "md", "tex")], sorted(
        records
    )


def nested_folds(classes, outer, inner, fold, seeds):
    """The paper's folds, from scikit-learn alone: each graph's inner fold, or -1 for a test."""
    splits = StratifiedKFold(outer, shuffle=True, random_state=seeds[0]).split(classes, classes)
    train, folds = list(splits)[fold][0], np.full(len(classes), -1)
    splits = StratifiedKFold(inner, shuffle=True, random_state=seeds[1]).split(
        train, classes[train]
    )
    for number, (_, held_out) in enumerate(splits):
        folds[train[held_out]] = number
    return folds
