import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from halting import HaltingError
from halting.graphs.generators import chain_graphs
from halting.models import load_model, save_model

# Never regenerate this file: it stands for the models that users already have.
VERSION_1 = Path(__file__).with_name("version-1.npz")


@pytest.fixture
def altered(tmp_path):
    def altered(metadata=None, **changes):
        with np.load(VERSION_1, allow_pickle=False) as file:
            arrays = dict(file)
        arrays["metadata"] = json.dumps(json.loads(arrays["metadata"].item()) | (metadata or {}))
        for key, change in changes.items():
            arrays[key] = change(arrays[key])
        np.savez(tmp_path / "m.npz", **arrays)
        return tmp_path / "m.npz"

    return altered


def test_version_1_loads_and_predicts_as_it_did(tmp_path):
    save_model(load_model(VERSION_1), tmp_path / "again")
    for path in (VERSION_1, tmp_path / "again"):
        predicted = load_model(path).predict(chain_graphs(12, seed=1)[0])
        assert predicted.tolist() == [
            "NA",
            "007",
            "NA",
            "NA",
            "é",
            "é",
            "é",
            "é",
            "007",
            "é",
            "NA",
            "NA",
        ]


def test_labels_that_no_support_vector_has_are_remembered(altered):
    labels = (*load_model(VERSION_1).support.vertex_alphabet, "007", 7, None)
    assert load_model(altered({"vertex_alphabet": labels})).support.vertex_alphabet == labels


@pytest.mark.parametrize(
    "content", [b"", b"id,smiles\n", pickle.dumps({"C": 1}), VERSION_1.read_bytes()[:-40]], ids=len
)
def test_foreign_and_cut_off_files(tmp_path, content):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(HaltingError, match="not a model from 'halting train', or it is damaged"):
        load_model(tmp_path / "m")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"metadata": {"format": "other"}}, "not a model"),
        ({"metadata": {"version": 2}}, "has model format 2, .*Upgrade"),
        ({"metadata": {"kernel": "future"}}, "needs a kernel"),
        ({"metadata": {"classes": [1, 2]}}, "damaged"),
        ({"edges": lambda edges: edges + 1000}, "damaged"),
        ({"sizes": np.negative}, "damaged"),
        ({"vertex_labels": lambda codes: codes + 100}, "damaged"),
        ({"biases": lambda biases: biases * np.nan}, "damaged"),
        ({"biases": lambda biases: biases.astype(object)}, "damaged .*allow_pickle=False"),
    ],
)
def test_newer_and_inconsistent_files(altered, changes, message):
    with pytest.raises(HaltingError, match=message):
        load_model(altered(**changes))


def test_a_changed_byte_is_refused_or_harmless(tmp_path):
    content, original, refused = VERSION_1.read_bytes(), load_model(VERSION_1), 0
    for position in range(0, len(content), 23):
        damaged = bytearray(content)
        damaged[position] ^= 0x55
        (tmp_path / "m").write_bytes(damaged)
        try:
            loaded = load_model(tmp_path / "m")
        except HaltingError:
            refused += 1
        else:
            assert loaded.support.digest == original.support.digest
            assert (loaded.coefficients == original.coefficients).all()
    assert refused > 50
