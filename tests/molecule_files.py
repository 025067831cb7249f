"""A made-up table of molecules, with classes, targets, groups and folds."""

from itertools import product

import numpy as np
import pandas as pd

RINGS = [
    "c1ccccc1",
    "C1CCCCC1",
    "c1ccncc1",
    "C1CCOC1",
    "c1ccsc1",
    "C1CCNCC1",
    "C1CC1",
    "c1ccoc1",
    "C1CCCC1",
    "c1cncnc1",
]
CHAINS = ["C", "CC", "O", "OC", "OCC", "N", "NC", "Cl", "ClCC"]


def molecules():
    """Ninety molecules on ten scaffolds. O and N raise the target, and C lowers it."""
    smiles = [chain + ring for ring, chain in product(RINGS, CHAINS)]
    rng, n = np.random.default_rng(0), len(smiles)
    signal = [2 * s.upper().count("O") + s.upper().count("N") - 0.3 * len(s) for s in smiles]
    value = np.round(signal + 0.6 * rng.normal(size=n), 3)
    return pd.DataFrame(
        {
            "id": [f"m{k}" for k in range(n)],
            "smiles": smiles,
            "value": value,
            "two": np.where(value > np.quantile(value, 0.6), "soluble", "insoluble"),
            "three": np.digitize(value, np.quantile(value, [0.3, 0.65])),
            "ring": np.repeat(np.arange(len(RINGS)), len(CHAINS)),
            "lab": [f"lab {k}" for k in rng.permutation(n) % 15],
            "fold": rng.permutation(n) % 3,
        }
    )


def write_molecules(folder, name="molecules.csv", **columns):
    table = molecules().assign(**columns)
    table.to_csv(folder / name, index=False)
    return table
