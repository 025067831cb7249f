"""Graph kernels against Morgan count fingerprints, on the same folds of MoleculeNet's sets.

python benchmarks/fingerprints.py FOLDER [NAME...], where FOLDER holds ESOL.csv and the others.
"""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
from rdkit import DataStructs
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from halting import HaltingWarning
from halting.datasets import ReadOptions
from halting.experiments.experiment import Experiment, Task
from halting.experiments.runner import run_experiment
from halting.report.accuracy import chosen
from halting.selection.config import Config
from halting.selection.folds import TEST
from halting.selection.metrics import Answers
from halting.selection.search import evaluate
from halting.selection.workers import local_executor

KERNEL = "weisfeiler-lehman-optimal-assignment"
SEARCH = {
    "kernels": {KERNEL: {"iterations": [1, 2, 3], "edges": "labelled"}},
    "outer_folds": 5,
    "inner_folds": 3,
    "repetitions": 1,
}
RANKING = {"metric": "roc-auc", "splits": "scaffold", "normalize": True}
SETS = {
    "ESOL": ({"target_column": "measured log solubility in mols per litre"}, {}),
    "Lipophilicity": ({"target_column": "exp"}, {"outer_folds": 3}),
    "BBBP": ({"class_column": "p_np"}, RANKING),
    "HIV": (
        {"class_column": "HIV_active"},
        RANKING | {"outer_folds": 3, "inner_folds": 2, "C": [0.125, 0.5, 2]},
    ),
}
MORGAN = GetMorganGenerator(radius=2, fpSize=2048)
TREES = 100


def graph_kernel(experiment: Experiment) -> Iterator[float]:
    with TemporaryDirectory() as folder:
        run = run_experiment(experiment, Path(folder), local_executor(1))
    yield from (record.scores.value for record in chosen(run, KERNEL).values())


def tanimoto(experiment: Experiment) -> Iterator[float]:
    """The same learner and search for C, on the Tanimoto similarity of unfolded counts."""
    prints = [MORGAN.GetSparseCountFingerprint(molecule) for molecule in molecules(experiment)]
    gram = np.array([DataStructs.BulkTanimotoSimilarity(one, prints) for one in prints])
    goal = experiment.problem.goal("gram")
    for folds in outer_folds(experiment):
        yield evaluate(gram, experiment.truth, folds, experiment.costs, "auto", goal).value


def random_forest(experiment: Experiment) -> Iterator[float]:
    counts = [MORGAN.GetCountFingerprintAsNumPy(molecule) for molecule in molecules(experiment)]
    features, metric = csr_array(np.array(counts, np.float32)), experiment.problem.metric
    for folds in outer_folds(experiment):
        train, test = np.flatnonzero(folds != TEST), np.flatnonzero(folds == TEST)
        # A third of the features at each split is Breiman's advice for regression.
        forest = (
            RandomForestRegressor(TREES, max_features=1 / 3, random_state=0)
            if metric.regression
            else RandomForestClassifier(TREES, random_state=0)
        ).fit(features[train], experiment.truth[train])
        scores = None if metric.regression else forest.predict_proba(features[test])[:, 1:]
        yield metric(experiment.truth[test], Answers(forest.predict(features[test]), scores))


def trivial(experiment: Experiment) -> Iterator[float]:
    truth = experiment.truth
    for folds in outer_folds(experiment):
        yield experiment.problem.metric.baseline(truth[folds != TEST], truth[folds == TEST])


def molecules(experiment: Experiment) -> Iterator[object]:
    return map(experiment.dataset.molecule, range(len(experiment.truth)))


def outer_folds(experiment: Experiment) -> Iterator[np.ndarray]:
    return (experiment.folds(Task("", 0, fold)) for fold in range(experiment.config.outer_folds))


def main(folder: str, *names: str) -> None:
    warnings.simplefilter("ignore", HaltingWarning)  # the rows that RDKit cannot read
    for name in names or SETS:
        columns, keys = SETS[name]
        options = ReadOptions(skip_invalid=True, **columns)
        config = Config(dataset=f"{folder}/{name}.csv", read_options=options, **SEARCH | keys)
        experiment = Experiment(config, n_jobs=1)
        print(f"{name}: {len(experiment.truth):,} molecules, {experiment.problem.metric.title}")
        dense = [] if experiment.problem.is_large else [tanimoto]
        for model in (graph_kernel, *dense, random_forest, trivial):
            started, scores = process_time(), list(model(experiment))
            print(
                f"  {model.__name__:14} {np.mean(scores):.3f} ± {np.std(scores, ddof=1):.3f}"
                f"  {process_time() - started:5.0f} s  {np.round(scores, 3).tolist()}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
