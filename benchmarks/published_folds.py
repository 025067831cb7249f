"""Kernels on the folds of Errica et al. (ICLR 2020), beside the networks that they published.

python benchmarks/published_folds.py FOLDER [NAME...], where FOLDER holds NCI1_splits.json and
ENZYMES_splits.json from their repository, diningphil/gnn-comparison.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np

from halting.experiments.experiment import Experiment
from halting.experiments.runner import run_experiment
from halting.report.accuracy import chosen
from halting.selection.config import Config
from halting.selection.workers import local_executor

LABELS = {
    "weisfeiler-lehman": {"iterations": [3, 5]},
    "weisfeiler-lehman-optimal-assignment": {"iterations": [3, 5]},
    "k-step": {"steps": [3, 5]},
}
ATTRIBUTES = {"vertex_gamma": "auto"}
SEARCHES = {
    "NCI1": {"labels": LABELS},
    "ENZYMES": {
        "labels": LABELS,
        "attributes": {"k-step": {"steps": [1, 2, 3]} | ATTRIBUTES},
        "attributes, no steps": {"k-step": {"steps": 0} | ATTRIBUTES},
    },
}
PUBLISHED = {
    "NCI1": {"best network": "80.0 ± 1.4"},
    "ENZYMES": {"best network, attributes": "59.6 ± 4.5", "attributes, no structure": "65.2 ± 6.4"},
}


def main(folder: str, *names: str) -> None:
    for name in names or SEARCHES:
        print(f"{name}: accuracy in percent, mean ± SD over the ten folds")
        splits = f"{folder}/{name}_splits.json"
        for reads, kernels in SEARCHES[name].items():
            config = Config(
                dataset=name, edition="tu", splits=splits, kernels=kernels, normalize=True
            )
            started = process_time()
            with TemporaryDirectory() as results:
                run = run_experiment(Experiment(config, n_jobs=1), Path(results), local_executor(1))
            for kernel in kernels:
                scores = [100 * record.scores.value for record in chosen(run, kernel).values()]
                print(f"  {kernel} ({reads}): {np.mean(scores):.1f} ± {np.std(scores, ddof=1):.1f}")
            print(f"  {process_time() - started:.0f} s", flush=True)
        for model, accuracy in PUBLISHED[name].items():
            print(f"  published, {model}: {accuracy}")


if __name__ == "__main__":
    main(*sys.argv[1:])
