import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.svm import SVC

from halting import Graphs, HaltingError, HaltingWarning
from halting.datasets.dataset import make_dataset
from halting.graphs.generators import add_edges, chain_graphs
from halting.kernels.cache import GramCache
from halting.kernels.catalog import KERNELS, Setting
from halting.models import load_model, model, save_model
from halting.models.training import best, train
from halting.selection.config import Config
from halting.selection.folds import assign_folds, fold_seeds

GRAPHS, TWO = chain_graphs(40, seed=0)
THREE = np.where(GRAPHS.sizes > 22, 2, TWO)
NEW = chain_graphs(30, seed=1)[0]


@pytest.fixture
def fit(tmp_path):
    def fit(kernels, classes=THREE, graphs=GRAPHS, n_jobs=1, **config):
        data = make_dataset("test", graphs, list(classes), "")
        config = Config(dataset="", kernels=kernels, **{"inner_folds": 3, "C": [1, 8]} | config)
        return train(data, config, GramCache(graphs, tmp_path, n_jobs))

    return fit


@pytest.mark.parametrize(("classes", "normalize"), [(TWO, False), (THREE, True)])
@pytest.mark.parametrize("name", KERNELS)
def test_saved_model_decides_as_libsvm_on_all_graphs(fit, tmp_path, name, classes, normalize):
    setting = Setting.create(name, {"sigma": 5} if name.startswith("gaussian") else {})
    normalize &= name != "edge-histogram"  # With one edge label, that would be constant.
    save_model(fit({name: setting.params}, classes, C=[1], normalize=normalize)[0], tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    kernel = setting.estimator(normalize, 1)
    svc = SVC(kernel="precomputed", C=1, decision_function_shape="ovo", tol=1e-5)
    svc.fit(kernel.fit_transform(GRAPHS), classes)
    block = kernel.transform(NEW)
    clear = (abs(svc.decision_function(block)).reshape(len(NEW), -1) > 0.005).all(axis=1)
    assert clear.sum() >= 10
    assert (loaded.predict(NEW, n_jobs=1) == svc.predict(block))[clear].all()


def test_selection_equals_grid_search_with_any_number_of_threads(fit):
    kernels = {"weisfeiler-lehman": {"iterations": [1, 2, 3]}}
    trained, candidates = fit(kernels, normalize=True, n_jobs=2)
    split = PredefinedSplit(assign_folds(THREE, 3, fold_seeds(0, 0, 0)[0]))
    for one in candidates:
        search = GridSearchCV(SVC(kernel="precomputed"), {"C": [1, 8]}, cv=split)
        search.fit(one.setting.estimator(True, 1).fit_transform(GRAPHS), THREE)
        assert one.accuracy == pytest.approx(100 * search.best_score_)
        assert one.cost == search.best_params_["C"]
    assert best(candidates).accuracy == max(one.accuracy for one in candidates)
    assert trained.setting == best(candidates).setting
    assert (fit(kernels, normalize=True)[0].coefficients == trained.coefficients).all()


def test_max_is_resolved_on_all_training_graphs_as_the_kernel_labels_them(fit):
    trained, _ = fit({"geometric": {"lambda": "max", "vertices": "unlabelled"}})
    assert trained.setting.params["lambda"] == 1 / GRAPHS.degrees.max() ** 2


def test_small_classes(fit):
    with pytest.warns(HaltingWarning, match="'rare' has only 2 graphs, so there are 2 folds"):
        assert fit(["vertex-histogram"], ["rare"] * 2 + ["common"] * 38)[0].training["folds"] == 2
    with pytest.raises(HaltingError, match=r"only one graph .* 'rare'"):
        fit(["vertex-histogram"], ["rare"] + ["common"] * 39)


def test_indistinguishable_graphs_give_the_majority_class(fit, tmp_path):
    graphs = GRAPHS[[0] * 10]
    save_model(fit(["vertex-histogram"], "aaabbbbbbb", graphs)[0], tmp_path / "m")
    assert load_model(tmp_path / "m").predict(graphs[:1]).tolist() == ["b"]


def test_batches_do_not_change_predictions(fit, monkeypatch):
    trained, _ = fit({"weisfeiler-lehman": {"iterations": 2}})
    whole = trained.predict(NEW)
    monkeypatch.setattr(model, "_BATCH", 7)
    assert (trained.predict([graph.to_networkx() for graph in NEW]) == whole).all()


def test_labels_unseen_in_training(fit):
    trained, _ = fit(["vertex-edge-histogram"])
    with pytest.warns(HaltingWarning, match="Some vertex labels .*: 'Q'"):
        trained.predict(Graphs.from_edges([2], [(0, 1)], "AQ"))
    with pytest.warns(HaltingWarning, match=r"None of the edge labels \('s'\).* no labels"):
        trained.predict(Graphs.from_edges([2], [(0, 1)], "AB", "s"))
    with pytest.raises(HaltingError, match="--vertex-label"):
        trained.predict(Graphs.from_edges([2], [(0, 1)]))


def test_graphs_on_which_the_series_diverges_are_named(fit):
    trained, _ = fit({"geometric": {"lambda": "max"}})
    graphs = Graphs.concatenate([NEW[:2], add_edges(NEW[:1], 200, seed=0)])
    with pytest.raises(HaltingError, match=r"diverges or overflows on these graphs: 'dense'\."):
        trained.predict(graphs, ids=["a", "b", "dense"])
