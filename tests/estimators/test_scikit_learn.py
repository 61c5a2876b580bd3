import pickle

import numpy as np
import pandas as pd
import pytest
import skops.io
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from oracles import assert_same_tree, flights, plain, random_table
from scipy import sparse
from sklearn import config_context, get_config
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.exceptions import NotFittedError
from sklearn.inspection import PartialDependenceDisplay, partial_dependence, permutation_importance
from sklearn.metrics import balanced_accuracy_score, brier_score_loss
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    TunedThresholdClassifierCV,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from prunus import TreeClassifier, TreeRegressor
from prunus.pruning import CostComplexity, ErrorBased, Significance


def expected_failures(estimator):
    if estimator.frequency_weights:
        return {}
    reason = "Weights are relative by default; they count rows only with frequency_weights=True."
    return {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


@parametrize_with_checks(
    [cls(frequency_weights=on) for cls in (TreeClassifier, TreeRegressor) for on in (False, True)],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), TreeClassifier()),
        GridSearchCV(TreeClassifier(), {"pruning": ["error_based", None], "max_depth": [1, 4]}),
        CalibratedClassifierCV(TreeClassifier(), cv=3),
        BaggingClassifier(TreeClassifier(), n_estimators=5, random_state=0),
        AdaBoostClassifier(TreeClassifier(max_depth=2), n_estimators=10, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_meta_estimators_learn_with_it(model):
    X, y = random_table(0, 1500, ["continuous", "few"], 2, signal=3)
    assert model.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.8


def test_model_selection_and_inspection_take_a_raw_frame():
    X, y = flights()
    X = X.sample(frac=1, random_state=0).assign(noise=np.random.default_rng(0).random(len(X)))
    y = y[X.index]
    assert cross_val_score(TreeClassifier(), X, y, scoring="roc_auc", cv=2).min() > 0.55
    model = TreeClassifier().fit(X, y)
    drops = permutation_importance(model, X, y, scoring="roc_auc", n_repeats=1, random_state=0)
    assert X.columns[drops.importances_mean.argmax()] == "sched_dep_time"
    assert X.columns[model.feature_importances_.argmax()] == "sched_dep_time"
    assert drops.importances_mean[-1] < 0.002


def test_a_column_transformers_sparse_output_gives_the_tree_of_its_dense_output():
    X, y = random_table(0, 1000, ["continuous", "tied", "levels"], 2, signal=3)
    X["c1"] = X["c1"].round().astype(str)

    def pipeline(threshold):
        steps = (StandardScaler(), ["c0"]), (OneHotEncoder(handle_unknown="ignore"), ["c1", "c2"])
        encoder = make_column_transformer(*steps, sparse_threshold=threshold)
        return make_pipeline(encoder, TreeClassifier()).fit(X, y)

    found, expected = pipeline(0.3), pipeline(0)
    assert sparse.issparse(found[0].transform(X))
    assert_same_tree(found[-1], expected[-1])
    assert found.score(X, y) == expected.score(X, y) > 0.7


def test_a_grid_search_routes_groups_and_weights_to_the_tree():
    X, y = random_table(0, 600, ["continuous", "levels"], 0, signal=3)
    rng = np.random.default_rng(0)
    given = {"groups": rng.integers(0, 60, 600), "sample_weight": rng.exponential(size=600)}
    with config_context(enable_metadata_routing=True):
        model = TreeRegressor().set_fit_request(groups=True, sample_weight=True)
        model.set_score_request(sample_weight=True)
        search = GridSearchCV(model, {"max_depth": [1, 5]}, cv=GroupKFold(2), error_score="raise")
        search.fit(X, y, **given)
    assert_same_tree(search.best_estimator_, TreeRegressor(max_depth=5).fit(X, y, **given))
    train, test = next(GroupKFold(2).split(X, y, given["groups"]))
    fold = TreeRegressor(max_depth=5).fit(
        X.iloc[train], y[train], **{k: v[train] for k, v in given.items()}
    )
    score = fold.score(X.iloc[test], y[test], given["sample_weight"][test])
    assert search.cv_results_["split0_test_score"][1] == pytest.approx(score)


@pytest.fixture
def rare_events():
    X, risk = random_table(0, 3000, ["continuous", "levels"], 0, missing=0.05)
    return X, np.where(risk > np.quantile(risk, 0.9), "yes", "no")


def test_calibration_undoes_class_weights_on_a_raw_frame(rare_events):
    X, y = rare_events
    model = TreeClassifier(class_weight="balanced").fit(X, y)
    calibrated = CalibratedClassifierCV(model, cv=2).fit(X, y)
    before, after = (
        brier_score_loss(y == "yes", m.predict_proba(X)[:, 1]) for m in (model, calibrated)
    )
    assert after < 0.1 < 0.15 < before


def test_a_tuned_threshold_finds_rare_events_on_a_raw_frame(rare_events):
    X, y = rare_events
    tuned = TunedThresholdClassifierCV(TreeClassifier(), cv=2).fit(X, y)
    assert tuned.best_threshold_ < 0.3
    assert balanced_accuracy_score(y, tuned.predict(X)) > 0.65


def test_partial_dependence_is_drawn_for_numbers_and_text():
    X, y = random_table(0, 400, ["continuous", "levels"], 0, signal=3)
    model = TreeRegressor().fit(X, y)
    display = PartialDependenceDisplay.from_estimator(
        model, X, ["c0", "c1"], categorical_features=["c1"], grid_resolution=8, ax=Figure().gca()
    )
    for name, result in zip(X, display.pd_results, strict=True):
        means = [model.predict(X.assign(**{name: at})).mean() for at in result["grid_values"][0]]
        np.testing.assert_allclose(result["average"][0], means)
        assert np.ptp(means) > 1


@pytest.mark.parametrize("dtype", ["float64", "Int64"])
def test_partial_dependence_follows_a_column_with_missing_values_by_the_manuals_recipe(dtype):
    rng = np.random.default_rng(0)
    x = pd.Series(rng.integers(1000, size=2000), dtype=dtype)
    X = pd.DataFrame({"x": x.mask(rng.random(2000) < 0.06), "text": rng.choice(["a", "b"], 2000)})
    model = TreeRegressor().fit(X, 3 * (x > 500).to_numpy(float) + rng.normal(size=2000))
    known = X.dropna(subset="x").astype({"x": float})
    curve = partial_dependence(model, known, ["x"], grid_resolution=20)
    np.testing.assert_allclose(curve["average"][0], 3 * (curve["grid_values"][0] > 500), atol=0.3)


def test_models_travel_to_and_from_worker_processes():
    X, y = flights()
    for model in Parallel(2)(delayed(TreeClassifier().fit)(X, y) for _ in range(2)):
        assert_same_tree(model, TreeClassifier().fit(X, y))
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
    assert not copy.tree_.nodes.cut.flags.writeable


BAD = {
    "criterion": ["squared_error", None],
    "significance": [0, 2, "strict", np.nan],
    "correction": ["yes"],
    "min_samples_leaf": [0, 1.5, True, None],
    "max_depth": [0, 2.5],
    "max_leaf_nodes": [1],
    "pruning": ["cart", CostComplexity],
    "cv": [1, "five", 2.5, [([0], [999])], []],
    "smoothing": [-1, np.inf, "much"],
    "lookahead": [2, -1],
    "optimize": ["yes", None],
    "costs": ["equal", {0: -1}],
    "class_weight": ["equal", {7: 1}, {0: -1}, {0: np.nan}, {0: 0, 1: 0}, [1, 2]],
    "categorical_features": [["absent"], [9]],
    "frequency_weights": [1],
    "n_jobs": [0, 1.5],
    "random_state": [-1, "seed"],
    "verbose": ["loud"],
}


@pytest.mark.parametrize(("name", "value"), [(k, v) for k in BAD for v in BAD[k]], ids=str)
def test_a_bad_parameter_is_named_and_leaves_the_model_as_it_was(name, value):
    X, y = random_table(0, 100, ["continuous", "few"], 2, signal=3)
    fresh, fitted = TreeClassifier(**{name: value}), TreeClassifier().fit(X, y)
    before = fitted.predict_proba(X)
    for model in (fresh, fitted.set_params(**{name: value})):
        with pytest.raises((ValueError, TypeError), match=name):
            model.fit(X[["c0"]], y)
    with pytest.raises(NotFittedError):
        fresh.predict(X)
    np.testing.assert_array_equal(fitted.predict_proba(X), before)


@pytest.mark.parametrize(
    ("pruning", "name"),
    [
        (CostComplexity(alpha=-1), "alpha"),
        (CostComplexity(loss="brier"), "loss"),
        (CostComplexity(se_rule=-1), "se_rule"),
        (Significance(0), "level"),
        (ErrorBased(), "only a TreeClassifier"),
    ],
)
def test_a_bad_pruner_is_named(pruning, name):
    with pytest.raises(ValueError, match=name):
        TreeRegressor(pruning=pruning).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize(
    ("name", "replacement"),
    [
        ("ccp_alpha", "CostComplexity"),
        ("min_impurity_decrease", "significance"),
        ("min_samples_split", "min_samples_leaf"),
        ("max_features", "Bagging"),
        ("splitter", "leave it out"),
    ],
)
def test_a_parameter_of_scikit_learns_trees_is_answered_with_its_replacement(name, replacement):
    with pytest.raises(TypeError, match=f"{name}.*{replacement}"):
        TreeRegressor(**{name: 1})
    search = GridSearchCV(make_pipeline(TreeClassifier()), {f"treeclassifier__{name}": [1]}, cv=2)
    with pytest.raises(ValueError, match=f"{name}.*{replacement}"):
        search.fit([[0], [1], [2], [3]], [0, 0, 1, 1])


def test_alpha_can_be_searched_as_the_advice_says():
    X, y = random_table(0, 300, ["continuous"], 0, signal=3)
    search = GridSearchCV(TreeRegressor(), {"pruning__alpha": [1e-2, 1e3]}, cv=2).fit(X, y)
    assert search.best_estimator_.pruning.alpha == 1e-2


def test_log_probabilities_are_minus_infinity_where_a_class_is_impossible():
    X = [[0], [0], [1]]
    logarithms = plain().fit(X, [0, 1, 1]).predict_log_proba(X[1:])
    np.testing.assert_allclose(logarithms, [[-np.log(2), -np.log(2)], [-np.inf, 0]])


def test_the_weak_learner_of_the_manual_boosts_as_the_stump_of_scikit_learn_does():
    X, y = random_table(0, 400, ["continuous"] * 4, 2)
    stump = plain("gini", max_depth=1)
    ours, theirs = (AdaBoostClassifier(weak, n_estimators=20).fit(X, y) for weak in (stump, None))
    np.testing.assert_allclose(ours.estimator_errors_, theirs.estimator_errors_, rtol=1e-6)


RECODERS = [
    lambda tree, X, y: cross_val_predict(tree, X, y, method="predict_proba", cv=2),
    lambda tree, X, y: VotingClassifier([("tree", tree)]).fit(X, y).predict(X),
    lambda tree, X, y: StackingClassifier([("tree", tree)], cv=2).fit(X, y).predict(X),
    lambda tree, X, y: BaggingClassifier(tree, 3, random_state=0).fit(X, y).predict(X),
]


@pytest.mark.parametrize("use", RECODERS)
@pytest.mark.parametrize("labels", [["no", "yes"], [5, 7]])
def test_pos_label_survives_recoding_unless_a_constraint_depends_on_it(labels, use):
    X, codes = random_table(0, 300, ["continuous"], 2, signal=3)
    y, tree = np.array(labels)[codes], TreeClassifier(pos_label=labels[1])
    np.testing.assert_array_equal(use(tree, X, y), use(TreeClassifier(), X, y))
    assert f"pos_label={labels[1]!r} is not one of the classes" in str(tree.fit(X, codes))
    with pytest.raises(ValueError, match=r"pos_label.*monotonic_cst"):
        use(tree.set_params(monotonic_cst=[1]), X, y)


def test_attributes_and_paths_are_those_of_the_trees_of_scikit_learn():
    X, y = random_table(0, 100, ["continuous"], 3)
    ours, theirs = TreeClassifier().fit(X, y), DecisionTreeClassifier().fit(X, y)
    assert (ours.n_classes_, ours.n_outputs_) == (theirs.n_classes_, theirs.n_outputs_)
    assert TreeRegressor().fit(X, y).n_outputs_ == 1
    assert not any(hasattr(TreeClassifier(), name) for name in ("n_classes_", "n_outputs_"))
    choices = ["spmatrix", "sparray"] if "sparse_interface" in get_config() else []
    for settings in [{}, *({"sparse_interface": choice} for choice in choices)]:
        with config_context(**settings):
            assert type(ours.decision_path(X)) is type(theirs.decision_path(X))


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (TreeClassifier(costs={True: 3}, monotonic_cst={"humid": 1}), "predict_proba"),
        (TreeRegressor(criterion="poisson", cv=GroupKFold(2), pruning=None), "predict"),
    ],
)
def test_skops_needs_to_trust_only_the_estimator(model, method):
    X, y = flights()
    content = skops.io.dumps(model.fit(X, y == y[0]))
    own = f"prunus.estimators.trees.{type(model).__name__}"
    untrusted = skops.io.get_untrusted_types(data=content)
    assert [name for name in untrusted if not name.startswith("sklearn")] == [own]
    loaded = skops.io.loads(content, trusted=untrusted)
    np.testing.assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X))
    assert (str(loaded), repr(loaded)) == (str(model), repr(model))
    assert not hasattr(skops.io.loads(skops.io.dumps(type(model)()), trusted=[own]), "tree_")
