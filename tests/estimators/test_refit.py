"""``refit`` keeps the splits, and takes all else from other rows."""

import numpy as np
import pandas as pd
import pytest
from oracles import random_table, rows_of_nodes

import prunus
from prunus import TreeClassifier, TreeRegressor

CRITERIA = ["entropy", "squared_error", "poisson", "absolute_error"]


def table(criterion, seed, n_rows=1500, missing=0.0):
    X, y = random_table(
        seed, n_rows, ["continuous", "few", "tied"], 3 * (criterion == "entropy"), missing
    )
    return X, np.exp(y / 2) if criterion == "poisson" else y


def fitted(criterion, **parameters):
    estimator = TreeClassifier if criterion == "entropy" else TreeRegressor
    return estimator(criterion=criterion, **parameters).fit(*table(criterion, 0))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_every_node_has_the_counts_and_raw_estimate_of_the_new_rows(criterion, weighted):
    model, (X, y) = fitted(criterion, smoothing=0), table(criterion, 1, missing=0.05)
    w = np.random.default_rng(0).lognormal(size=len(y)) if weighted else np.ones(len(y))
    before, later = str(model), model.refit(X, y, w)
    assert str(model) == before
    np.testing.assert_array_equal(later.apply(X), model.apply(X))
    np.testing.assert_array_equal(later.nodes()["p_value"], model.nodes()["p_value"])
    for number, rows in rows_of_nodes(later, X).items():
        assert later.tree_[number].rows == rows.sum()
        if not rows.any():
            continue
        values = np.eye(3)[y[rows]] if criterion == "entropy" else y[rows]
        expected = np.average(values, axis=0, weights=w[rows])
        if criterion == "absolute_error":
            expected = np.quantile(values, 0.5, weights=w[rows], method="inverted_cdf")
            expected = expected if weighted else np.median(values)
        np.testing.assert_allclose(later.tree_[number].estimate, expected, atol=1e-12)
    assert "missing" in " ".join(later.rules()["rule"])


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_training_rows_give_the_same_model(criterion):
    model = fitted(criterion)
    again = model.refit(*table(criterion, 0))
    pd.testing.assert_frame_equal(again.rules().to_pandas(), model.rules().to_pandas())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("criterion", CRITERIA)
def test_leaves_with_few_rows_or_none_lean_on_their_parents(criterion, tmp_path):
    model, (X, y) = fitted(criterion), table(criterion, 1)
    leaves = model.apply(X)
    rare = leaves.max()
    rows = np.r_[np.flatnonzero(leaves < np.median(leaves)), np.flatnonzero(leaves == rare)[:2]]
    model.save(tmp_path / "model.json")
    later = prunus.load(tmp_path / "model.json").refit(X.iloc[rows], y[rows])
    for node in later.tree_:
        for child in node.children:
            if child.rows == 0:
                np.testing.assert_allclose(child.estimate, node.estimate)
    rules = later.rules().to_pandas()
    assert rules["rows"].sum() == len(rows)
    assert rules["observed"].isna().equals(rules["rows"] == 0)
    assert np.isfinite(rules[["low", "high"]]).all(axis=None)
    assert "No rows reach leaves" in str(later)
    assert f"Few rows (under 10) reach leaf {rare}," in str(later)
    later.save(tmp_path / "later.json")
    assert str(prunus.load(tmp_path / "later.json")) == str(later)
    values = later.shap_values(X).sum(axis=1)
    outputs = later.predict_proba(X) if criterion == "entropy" else later.predict(X)
    np.testing.assert_allclose(values - values[0], outputs - outputs[0], atol=1e-9)
    assert later.prune(n_leaves=2).get_n_leaves() <= 2
    assert later.validate(X, y).scores["rows"] == len(y)


def test_a_leaf_of_two_rows_goes_only_part_of_the_way():
    x = np.repeat([0, 1], 200)[:, None]
    model = TreeClassifier().fit(x, x[:, 0])
    later = model.refit(x[:202], np.r_[np.arange(200) % 4 == 0, 1, 1])
    assert 0.3 < later.predict_proba([[1]])[0, 1] < 0.8


def test_intervals_cover_the_new_truth_and_allow_for_groups():
    rng, covered = np.random.default_rng(0), []
    X = rng.integers(0, 2, (400, 2))
    model = TreeRegressor().fit(X, 3.0 * X.sum(axis=1) + rng.random(400))
    for _ in range(100):
        later = model.refit(X, X[:, 0] - 5 + rng.normal(size=400))
        rules = later.rules().to_pandas().set_index("leaf")
        truth = pd.Series(X[:, 0] - 5).groupby(later.apply(X)).mean()
        covered.extend(truth.between(rules["low"], rules["high"]))
    assert 0.93 <= np.mean(covered) <= 0.995
    rows, y = np.arange(400).repeat(9), rng.normal(size=400)
    once, grouped = model.refit(X, y).rules(), model.refit(X[rows], y[rows], groups=rows).rules()
    assert grouped["high"] - grouped["low"] == pytest.approx(once["high"] - once["low"], rel=0.2)


def test_growing_from_the_root_takes_other_rows():
    model, (X, y) = fitted("squared_error", max_depth=2), table("squared_error", 1, 900)
    grown = model.set_params(max_depth=4).grow(0, X, y + 10)
    assert grown.get_n_leaves() > 4
    for number, rows in rows_of_nodes(grown, X).items():
        assert grown.tree_[number].rows == rows.sum()
    assert grown.predict(X).mean() == pytest.approx(y.mean() + 10)


def test_forgotten_weights_and_unknown_classes_are_named():
    X, y = table("poisson", 0)
    model = TreeRegressor(criterion="poisson").fit(X, y, np.linspace(1, 5, len(y)))
    with pytest.warns(UserWarning, match="fitted with weights"):
        model.refit(X, y)
    with pytest.raises(ValueError, match="unknown class 7"):
        fitted("entropy").refit(X, np.full(len(y), 7))


@pytest.mark.parametrize("criterion", ["entropy", "absolute_error", "poisson"])
def test_other_rows_with_the_same_root_are_still_other_rows(criterion):
    X, y = table(criterion, 0)
    y = y if criterion == "entropy" else np.floor(np.abs(y))
    model = fitted(criterion, max_depth=2).fit(X, y)
    other = X.iloc[np.argsort(y * (np.arange(len(y)) % 3 > 0), kind="stable")]
    grown = model.grow(0, other, np.sort(y))
    for number, rows in rows_of_nodes(grown, other).items():
        assert grown.tree_[number].rows == rows.sum()


def test_a_leaf_without_events_does_not_stop_growth():
    X, y = table("poisson", 0)
    model = fitted("poisson")
    y = y * (model.apply(X) != model.apply(X)[0])
    assert model.grow(0, X, y).predict(X).mean() == pytest.approx(y.mean())


def test_the_path_and_the_notes_follow_the_tree_in_hand():
    X, y = table("squared_error", 1, 20)
    later = fitted("squared_error").refit(X, y)
    assert later.pruning_path_["leaves"][0] == later.get_n_leaves()
    assert np.isnan(later.pruning_path_["expected_loss"]).all()
    assert "reach lea" in str(later)
    assert "reach lea" not in str(later.collapse(0))


def test_parameters_set_after_the_fit_are_saved_with_an_edit_or_refused(tmp_path):
    (X, y), model = table("squared_error", 0), fitted("squared_error")
    model.set_params(monotonic_cst={"c0": 1})
    for edited in (model.grow(0, X, y), model.refit(X, y)):
        edited.save(tmp_path / "model.json")
        np.testing.assert_array_equal(
            prunus.load(tmp_path / "model.json").predict(X), edited.predict(X)
        )
    with pytest.raises(ValueError, match="criterion has changed"):
        model.set_params(criterion="absolute_error").refit(X, y)
