import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from trained_models import trainer

from halting import HaltingError, HaltingWarning
from halting.graphs.generators import chain_graphs
from halting.models import load_model, save_model

# Never regenerate this file: it stands for the models that users already have.
VERSION_1 = Path(__file__).with_name("version-1.npz")
# Nor these. Beside each is what it gave for the first three of `chain_graphs(12, seed=1)`.
VERSION_2 = {
    "features": [0.600648853, 0.36107207, 0.144075788],
    "regressor": [15.17457385, 14.011366879, 15.14701235, 0.618293534, 0.529054261, 0.85849483],
}


@pytest.fixture
def altered(tmp_path):
    def altered(metadata=None, source=VERSION_1, **changes):
        with np.load(source, allow_pickle=False) as file:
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
        assert " ".join(predicted) == "NA 007 NA NA é é é é 007 é NA NA"


def version_2(name):
    return VERSION_1.with_name(f"version-2-{name}.npz")


def test_version_1_has_scores_but_no_probabilities():
    model, graphs = load_model(VERSION_1), chain_graphs(12, seed=1)[0]
    assert model.decision_function(graphs).shape == (12, 3)
    with pytest.raises(HaltingError, match="holds no probabilities"):
        model.predict_proba(graphs)


def test_version_2_loads_and_predicts_as_it_did():
    graphs = chain_graphs(12, seed=1)[0][:3]
    found = {
        "features": load_model(version_2("features")).predict_proba(graphs)[:, 0],
        "regressor": np.ravel(load_model(version_2("regressor")).predict(graphs, return_std=True)),
    }
    for name, expected in VERSION_2.items():
        assert found[name] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("name", "positive", "expected"),
    [
        ("version-2-ions", "inactive", [0.455537478, 0.455537478, 0.455473875]),
        ("version-3", "active", [0.999999, -1.000001, -1.000001]),
    ],
)
def test_a_stored_model_reads_charges_as_it_was_trained(tmp_path, name, positive, expected):
    pytest.importorskip("rdkit")
    molecules, path = ["CC(=O)O", "CC(=O)[O-]", "CC[NH3+]"], VERSION_1.with_name(f"{name}.npz")
    save_model(load_model(path), tmp_path / "again")
    for model in map(load_model, (path, tmp_path / "again")):
        assert model.decision_function(molecules) == pytest.approx(expected, abs=1e-8)
        assert model.positive == positive
        sums = [one.constant + one.contributions.sum() for one in model.explain(molecules)]
        assert sums == pytest.approx(np.array(expected) * (1 if positive == "inactive" else -1))


@pytest.mark.parametrize(
    "changes",
    [
        {"metadata": {"method": "other"}},
        {"metadata": {"process": [1, 1]}},
        {"coefficient_columns": lambda columns: columns + 10**6},
        {"sigmoids": np.transpose},
    ],
)
def test_inconsistent_files_of_version_2(altered, changes):
    with pytest.raises(HaltingError, match="damaged"):
        load_model(altered(source=version_2("features"), **changes))


@pytest.mark.parametrize(
    "changes",
    [
        {"prior": lambda shares: shares[:1]},
        {"domain_edges": lambda edges: edges + 1000},
        {"domain_sizes": lambda sizes: np.append(sizes, 0)},
    ],
)
def test_inconsistent_training_graphs(altered, tmp_path, changes):
    trainer(tmp_path)({"weisfeiler-lehman": {"iterations": 1}})
    with pytest.raises(HaltingError, match="damaged"):
        load_model(altered(source=tmp_path / "trained.npz", **changes))


def test_weights_for_features_in_another_order_are_refused(altered):
    model = load_model(altered({"layout": "0"}, version_2("features")))
    with pytest.raises(HaltingError, match="as this release numbers them"):
        model.predict(model.support)


def test_a_stored_model_that_did_not_converge_says_so(altered):
    model = load_model(altered({"converged": False}))
    with pytest.warns(HaltingWarning, match="converge"):
        model.predict(model.support)


def test_labels_that_no_support_vector_has_are_remembered(altered):
    labels = (*load_model(VERSION_1).support.vertex_alphabet, "007", 7, None)
    assert load_model(altered({"vertex_alphabet": labels})).support.vertex_alphabet == labels


@pytest.mark.parametrize(
    "content", [b"", b"id,smiles\n", pickle.dumps({"C": 1}), VERSION_1.read_bytes()[:-40]], ids=len
)
def test_foreign_and_cut_off_files(tmp_path, content):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(HaltingError, match=r"\bm .*'halting train'.* damaged"):
        load_model(tmp_path / "m")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"metadata": {"format": "other"}}, "not a model"),
        ({"metadata": {"version": 4}}, "has model format 4, .*Upgrade"),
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
