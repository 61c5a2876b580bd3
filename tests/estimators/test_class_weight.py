"""``class_weight`` multiplies each row's weight, wherever the model learns from rows."""

import numpy as np
import pytest
from oracles import assert_same_tree, plain, random_table
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

import prunus
from prunus import TreeClassifier

X, _ranks = random_table(0, 900, ["float32", "few"], 10, signal=2)
Y = np.array(["a"] * 7 + ["b"] * 2 + ["c"])[_ranks]
WEIGHTS = np.random.default_rng(0).exponential(size=len(Y))


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["alone", "with sample_weight"])
@pytest.mark.parametrize("class_weight", ["balanced", {"c": 4.5}, {"a": 1, "b": 0, "c": 2, "d": 3}])
def test_the_plain_tree_is_scikit_learns(class_weight, weights):
    shared = {"class_weight": class_weight, "max_depth": 3}
    expected = DecisionTreeClassifier(criterion="entropy", **shared).fit(X, Y, weights)
    counted = X[Y != "b"]  # rows of weight 0 may fall between the two trees' cuts
    found = plain(**shared).fit(X, Y, weights).predict_proba(counted)
    np.testing.assert_allclose(found, expected.predict_proba(counted), atol=1e-9)


def test_pruning_edits_and_stability_see_the_same_weights(tmp_path):
    weights = compute_sample_weight({"c": 6}, Y)
    found = TreeClassifier(class_weight={"c": 6}).fit(X, Y)
    expected = TreeClassifier().fit(X, Y, weights)
    found.save(tmp_path / "model.json")
    assert prunus.load(tmp_path / "model.json").class_weight == {"c": 6}
    assert_same_tree(found, expected)
    assert_same_tree(
        found.split(0, "c1", X, Y).grow(0, X, Y),
        expected.split(0, "c1", X, Y, sample_weight=weights).grow(0, X, Y, sample_weight=weights),
    )
    table = expected.stability(X, Y, 10, sample_weight=weights)
    assert str(found.stability(X, Y, 10)) == str(table)


@pytest.mark.parametrize("counted", [False, True])
@pytest.mark.parametrize("weights", [None, np.ceil(WEIGHTS)], ids=["alone", "with sample_weight"])
def test_the_training_rows_show_no_shift_in_population(weights, counted):
    model = plain(class_weight="balanced", max_depth=3, frequency_weights=counted)
    scores = model.fit(X, Y, weights).validate(X, Y, weights).scores
    assert scores["psi"] == pytest.approx(0, abs=1e-12)


def test_reweighted_shares_are_not_passed_off_as_raw_ones():
    model = TreeClassifier(class_weight="balanced").fit(X, Y).collapse(0)
    assert "weighted by class_weight" in str(model)
    assert "weighted by class_weight" in str(model.validate(X, Y))


def test_adjustments_lists_the_rows_that_their_class_made_dominant():
    y = np.arange(len(Y)) < 2
    model = TreeClassifier(class_weight="balanced").fit(X, y)
    assert "2 dominant weights capped" in str(model)
    assert model.adjustments(X, y)["row"].tolist() == [0, 1]


def test_a_validation_set_is_weighted_too():
    model, held = TreeClassifier(class_weight={"c": 3}, smoothing=0), np.arange(600, 900)
    model.fit(X[:600], Y[:600], X_val=X.iloc[held], y_val=Y[held])
    found = model.pruning_path_
    errors = ((model.predict_proba(X.iloc[held]) - (Y[held, None] == model.classes_)) ** 2).sum(1)
    expected = np.average(errors, weights=compute_sample_weight({"c": 3}, Y[held]))
    assert found["validation_loss"][found["chosen"]] == pytest.approx([expected])


def test_balancing_counts_frequency_weights_as_rows():
    counts = np.where(Y == "b", 5, 1)
    model = plain(class_weight="balanced", frequency_weights=True, max_depth=1).fit(X, Y, counts)
    np.testing.assert_allclose(model.tree_.root.estimate, 1 / 3)
    assert model.tree_.root.rows == pytest.approx(counts.sum())
