import numpy as np
import pytest
from plain_ridge import CentredRidge
from sklearn.calibration import CalibratedClassifierCV
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, WhiteKernel
from sklearn.model_selection import GridSearchCV, KFold, PredefinedSplit
from sklearn.svm import SVC, LinearSVC
from trained_models import (
    GRAPHS,
    NEW,
    RICH_SETTINGS,
    SOFT,
    TARGETS,
    THREE,
    TWO,
    rich_graphs,
    trainer,
)

from halting import Graphs, HaltingError, HaltingWarning
from halting.graphs.generators import add_edges, chain_graphs
from halting.kernels.catalog import KERNELS, Setting
from halting.models import load_model, prediction, save_model
from halting.selection.choice import choose
from halting.selection.folds import assign_folds, fold_seeds


@pytest.fixture
def fit(tmp_path):
    return trainer(tmp_path)


def with_trust(model, probabilities, classes):
    trust = model.nearest(NEW).trust[:, None]
    return trust * probabilities + (1 - trust) * np.bincount(classes) / len(classes)


@pytest.mark.parametrize(("classes", "normalize"), [(TWO, False), (THREE, True)])
@pytest.mark.parametrize("name", KERNELS)
def test_saved_model_decides_as_libsvm_on_all_graphs(fit, tmp_path, name, classes, normalize):
    setting = Setting.create(name, {"sigma": 5} if name.startswith("gaussian") else {})
    normalize &= name != "edge-histogram"  # With one edge label, that would be constant.
    cost = 1e4 if name == "marginalized" else 1  # Its values are probabilities, and alike.
    trained, _ = fit({name: setting.params}, classes, C=[cost], normalize=normalize)
    save_model(trained, tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    kernel = setting.estimator(normalize, 1)
    svc = SVC(kernel="precomputed", C=cost, decision_function_shape="ovo", tol=1e-5)
    svc.fit(kernel.fit_transform(GRAPHS), classes)
    block = kernel.transform(NEW)
    clear = (abs(svc.decision_function(block)).reshape(len(NEW), -1) > 0.005).all(axis=1)
    assert clear.sum() >= 10
    assert (loaded.predict(NEW, n_jobs=1) == svc.predict(block))[clear].all()


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    ("name", "params"),
    [*RICH_SETTINGS, ("node-centric", SOFT | {"steps": 2, "alpha": 1, "beta": 0})],
)
def test_a_saved_model_keeps_attributes_weights_directions_and_scales(fit, name, params, directed):
    known, new = rich_graphs(40, 0, directed), rich_graphs(8, 1, directed)
    classes = known.sizes > 3
    trained, _ = fit({name: params}, classes.astype(int), known, C=[1], normalize=False)
    kernel = Setting.create(name, params).estimator(n_jobs=1)
    svc = SVC(kernel="precomputed", tol=1e-6).fit(kernel.fit_transform(known), classes)
    assert len(trained.support) < len(known)
    expected = svc.decision_function(kernel.transform(new))
    np.testing.assert_allclose(trained.decision_function(new), expected, atol=0.01)


def test_selection_equals_grid_search_with_any_number_of_threads(fit):
    kernels = {"weisfeiler-lehman": {"iterations": [1, 2, 3]}}
    trained, candidates = fit(kernels, normalize=True, n_jobs=2)
    split = PredefinedSplit(assign_folds(THREE, 3, fold_seeds(0, 0, 0)[0]))
    for one in candidates:
        search = GridSearchCV(SVC(kernel="precomputed"), {"C": [1, 8]}, cv=split)
        search.fit(one.setting.estimator(True, 1).fit_transform(GRAPHS), THREE)
        assert one.score == pytest.approx(search.best_score_)
        assert search.best_params_["C"] == one.C
    assert candidates[choose(candidates)].score == max(one.score for one in candidates)
    assert trained.setting == candidates[choose(candidates)].setting
    assert (fit(kernels, normalize=True)[0].coefficients == trained.coefficients).all()


def test_max_is_resolved_on_all_training_graphs_as_the_kernel_labels_them(fit):
    trained, _ = fit({"geometric": {"lambda": "max", "vertices": "unlabelled"}})
    assert trained.setting.params["lambda"] == 1 / GRAPHS.degrees.max() ** 2


def test_small_classes(fit):
    with pytest.warns(HaltingWarning, match="'rare' .* 2 folds"):
        assert fit(["vertex-histogram"], ["rare"] * 2 + ["common"] * 38)[0].training["folds"] == 2
    with pytest.raises(HaltingError, match=r"only one graph .* 'rare'"):
        fit(["vertex-histogram"], ["rare"] + ["common"] * 39)


def test_indistinguishable_graphs_give_the_majority_class(fit, tmp_path):
    graphs = GRAPHS[[0] * 10]
    save_model(fit(["vertex-histogram"], "aaabbbbbbb", graphs, splits="random")[0], tmp_path / "m")
    assert load_model(tmp_path / "m").predict(graphs[:1]).tolist() == ["b"]


def test_batches_do_not_change_predictions(fit):
    trained, _ = fit({"weisfeiler-lehman": {"iterations": 2}})
    rows = np.arange(prediction.BATCH + 7) % len(NEW)
    few = trained.predict_proba([graph.to_networkx() for graph in NEW])
    np.testing.assert_allclose(trained.predict_proba(NEW[rows]), few[rows])


def test_labels_unseen_in_training(fit):
    trained, _ = fit(["vertex-edge-histogram"])
    with pytest.warns(HaltingWarning, match=r"Some vertex labels .*\s+'Q', in graph 0$"):
        trained.predict(Graphs.from_edges([2], [(0, 1)], "AQ"))
    with pytest.warns(HaltingWarning, match=r"None of the edge labels \('s'\).* no labels"):
        trained.predict(Graphs.from_edges([2], [(0, 1)], "AB", "s"))
    with pytest.raises(HaltingError, match="--vertex-label"):
        trained.predict(Graphs.from_edges([2], [(0, 1)]))


@pytest.mark.filterwarnings("error::halting.HaltingWarning")
def test_labels_that_the_kernel_does_not_read_need_not_match(fit):
    unlabelled, bonded = (Graphs.from_edges([2], [(0, 1)], *own) for own in ((), ("AB", "s")))
    assert len(fit(["edge-histogram"])[0].predict(unlabelled)) == 1
    assert len(fit(["vertex-histogram"])[0].predict(bonded)) == 1


def test_graphs_on_which_the_series_diverges_are_named(fit):
    trained, _ = fit({"geometric": {"lambda": "max"}})
    graphs = Graphs.concatenate([NEW[:2], add_edges(NEW[:1], 200, seed=0)])
    with pytest.raises(HaltingError, match=r"diverges.*: 'dense'\."):
        trained.predict(graphs, ids=["a", "b", "dense"])


def test_a_regressor_is_the_gaussian_process_that_fits_its_held_out_errors(fit):
    trained, _ = fit({"weisfeiler-lehman": {"iterations": 1}}, TARGETS, C=[0.05])
    kernel = trained.setting.estimator(n_jobs=1).fit(Graphs.concatenate([GRAPHS, NEW]))
    known, new = kernel.features(GRAPHS).toarray(), kernel.features(NEW).toarray()

    def process(amplitude, part=slice(None)):
        # A constant of SD 10,000 stands for the intercept's flat prior.
        covariance = 1e8 + amplitude * (DotProduct(sigma_0=0) + WhiteKernel(1 / 0.05))
        with np.errstate(divide="ignore"):
            regressor = GaussianProcessRegressor(covariance, optimizer=None)
            return regressor.fit(known[part], centred[part])

    centred, amplitude = TARGETS - TARGETS.mean(), trained.process.amplitude
    mean, sd = process(amplitude).predict(new, return_std=True)
    ours = trained.predict(NEW, return_std=True)
    doubt = (1 - trained.nearest(NEW).trust) * ((centred[:, None] - mean) ** 2).mean(axis=0)
    np.testing.assert_allclose(ours, (mean + TARGETS.mean(), np.sqrt(sd**2 + doubt)), rtol=1e-5)
    errors = []
    for rest, fold in KFold(3, shuffle=True, random_state=fold_seeds(0, 0, 0)[0]).split(known):
        mean, sd = process(amplitude, rest).predict(known[fold], return_std=True)
        errors += list((centred[fold] - mean) / sd)
    assert np.mean(np.square(errors)) == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("method", ["gram", "features", "landmarks"])
def test_two_deviations_cover_most_new_measurements(fit, method, copies):
    graphs, chained = chain_graphs(900, seed=3)
    rng, known = np.random.default_rng(0), np.repeat(np.arange(300), copies)
    values = graphs.sizes / 4 + chained + rng.normal(size=900) / 2
    measured = values[known] + rng.normal(size=len(known)) / 20
    kernels = {"weisfeiler-lehman-optimal-assignment": {"iterations": 2}}
    trained, _ = fit(kernels, measured, graphs[known], method=method, landmarks=40, C=[0.1, 1])
    predicted, sd = trained.predict(graphs[300:], return_std=True)
    assert 0.92 <= np.mean(abs(predicted - values[300:]) <= 2 * sd) <= 0.98


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("method", ["features", "landmarks"])
def test_a_saved_regressor_is_the_same_by_every_method(fit, method, normalize):
    kernels, keys = {"histogram": {"lambda": "max"}}, {"C": [0.5], "normalize": normalize}
    exact = fit(kernels, TARGETS, **keys)[0].predict(NEW, return_std=True)
    other = fit(kernels, TARGETS, method=method, **keys)[0].predict(NEW, return_std=True)
    np.testing.assert_allclose(other, exact, rtol=1e-5)


@pytest.mark.parametrize("name", [k for k in KERNELS if KERNELS[k].estimator().has_features])
def test_saved_weights_find_their_features_beside_unseen_labels(fit, name):
    kernels, new = {name: Setting.create(name).params}, rich_graphs(8, 1, directed=False)
    new = Graphs.concatenate([new.using(()), NEW])
    models = [
        fit(kernels, TARGETS, C=[1], normalize=True, method=m)[0] for m in ("gram", "features")
    ]
    with pytest.warns(HaltingWarning, match="labels"):
        np.testing.assert_allclose(*(model.predict(new) for model in models), rtol=1e-5)


def test_few_landmarks_give_the_nystroem_model(fit):
    kernels = {"weisfeiler-lehman": {"iterations": 2}}
    trained, _ = fit(kernels, TARGETS, C=[1], method="landmarks", landmarks=12)
    kernel = trained.setting.estimator(n_jobs=1).fit(trained.support)
    known, new = kernel.transform(GRAPHS), kernel.transform(NEW)
    inverse = np.linalg.pinv(kernel.transform(trained.support))
    ridge = CentredRidge().fit(known @ inverse @ known.T, TARGETS)
    np.testing.assert_allclose(trained.predict(NEW), ridge.predict(new @ inverse @ known.T))


@pytest.mark.parametrize("classes", [TWO, THREE])
def test_a_saved_model_on_features_is_scikit_learns(fit, classes):
    kernels = {"weisfeiler-lehman": {"iterations": 2}}
    trained, _ = fit(kernels, classes, C=[2], method="features", normalize=True)
    kernel = trained.setting.estimator(True, 1).fit(GRAPHS)
    split = PredefinedSplit(assign_folds(classes, 3, fold_seeds(0, 0, 0)[0]))
    svm = LinearSVC(C=2, dual=False).fit(kernel.features(), classes)
    calibrated = CalibratedClassifierCV(svm, cv=split, ensemble=False).fit(
        kernel.features(), classes
    )
    new = kernel.features(NEW)
    np.testing.assert_allclose(
        trained.decision_function(NEW), svm.decision_function(new), atol=1e-9
    )
    assert (trained.predict(NEW) == svm.predict(new)).all()
    expected = with_trust(trained, calibrated.predict_proba(new), classes)
    np.testing.assert_allclose(trained.predict_proba(NEW), expected, atol=1e-4)


def test_scores_and_probabilities_are_scikit_learns_with_balanced_classes(fit):
    classes = (np.quantile(TARGETS, 0.7) < TARGETS).astype(int)
    trained, _ = fit({"k-step": {"steps": 2}}, classes, C=[0.01], class_weight="balanced")
    kernel, svc = (
        trained.setting.estimator(n_jobs=1),
        SVC(kernel="precomputed", C=0.01, class_weight="balanced"),
    )
    gram, block = kernel.fit_transform(GRAPHS), kernel.transform(NEW)
    split = PredefinedSplit(assign_folds(classes, 3, fold_seeds(0, 0, 0)[0]))
    calibrated = CalibratedClassifierCV(svc, cv=split, ensemble=False).fit(gram, classes)
    theirs = svc.fit(gram, classes).decision_function(block)
    np.testing.assert_allclose(trained.decision_function(NEW), theirs, atol=0.01)
    expected = with_trust(trained, calibrated.predict_proba(block), classes)
    np.testing.assert_allclose(trained.predict_proba(NEW), expected, atol=0.01)


def test_scores_that_say_nothing_give_the_classes_shares(fit):
    trained, _ = fit(["vertex-histogram"], "aaabbbbbb", GRAPHS[[0] * 9], splits="random")
    assert trained.predict_proba(NEW[:1])[0] == pytest.approx([1 / 3, 2 / 3], abs=0.03)


def test_each_kind_of_model_refuses_the_others_methods(fit):
    with pytest.raises(HaltingError, match="regressor has no scores"):
        fit(["vertex-histogram"], TARGETS)[0].predict_proba(NEW)
    with pytest.raises(HaltingError, match="classifier has no standard deviations"):
        fit(["vertex-histogram"])[0].predict(NEW, return_std=True)


def test_many_classes_keep_sparse_coefficients(fit, monkeypatch):
    dense, _ = fit(["vertex-edge-histogram"])
    for module in ("models.model", "models.prediction"):
        monkeypatch.setattr(f"halting.{module}.BLOCK_ENTRIES", 10)
    sparse, _ = fit(["vertex-edge-histogram"])
    assert not isinstance(sparse.coefficients, np.ndarray)
    np.testing.assert_allclose(sparse.predict_proba(NEW), dense.predict_proba(NEW))
