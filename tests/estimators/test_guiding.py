import numpy as np
import pandas as pd
import pytest
from oracles import KINDS, TASKS, best_gain, flights, plain, random_table, rows_of_nodes
from sklearn.model_selection import TimeSeriesSplit

import prunus
from prunus import TreeClassifier, TreeRegressor


@pytest.fixture(scope="module")
def fitted():
    X, y = flights()
    return TreeClassifier().fit(X, y), X, y


@pytest.mark.parametrize("task", TASKS)
def test_candidates_hold_each_columns_best_gain(task):
    X, y = random_table(0, 120, KINDS, task[1], missing=0.1)
    model = plain(task[0], max_depth=2, min_samples_leaf=5).fit(X, y)
    rows, table = rows_of_nodes(model, X)[1], model.candidates(1, X, y)
    unit = rows.sum() * (np.log(2) if task[0] == "entropy" else 1)
    for name, gain in zip(table["feature"], table["gain"], strict=True):
        expected = best_gain(task[0], X.loc[rows, [name]], y[rows], np.ones(rows.sum()), 5)
        assert gain == pytest.approx(expected / unit)
    assert (np.diff(table["gain"]) <= 1e-12).all()


def test_the_first_candidate_is_the_split_that_growth_chose(fitted):
    model, X, y = fitted
    for node in [node for node in model.tree_ if not node.is_leaf][::3]:
        table = model.candidates(node.number, X, y)
        assert table["feature"][0] == node.feature
        assert table["p_value"][0] == pytest.approx(node.p_value, rel=1e-6, abs=0)
        assert (np.diff(table["log10_p"][~table["too_small"]]) < -1e-9).sum() == 0


def test_candidates_mark_the_columns_that_break_the_minimum():
    X = pd.DataFrame({"rare": [1] + [0] * 19, "flat": 3, "good": range(20)})
    y = [0] * 10 + [1] * 10
    table = plain(min_samples_leaf=5).fit(X, y).candidates(0, X, y)
    assert list(table["feature"]) == ["good", "rare", "flat"]
    assert list(table["too_small"]) == [False, True, False]


@pytest.mark.parametrize(
    ("feature", "at", "goes_right"),
    [
        ("distance", 1000, lambda X: X["distance"] > 1000),
        ("date", "2013-06-30", lambda X: X["date"] > "2013-06-30"),
        ("date", np.datetime64("2013-06-30"), lambda X: X["date"] > "2013-06-30"),
        ("origin", "JFK", lambda X: X["origin"] == "JFK"),
        ("carrier", ["UA", "AA"], lambda X: X["carrier"].isin(["AA", "UA"])),
    ],
)
def test_a_forced_split_is_the_one_asked_for(fitted, feature, at, goes_right):
    model, X, y = fitted
    edited = model.split(1, feature, X, y, at=at)
    reach, (left, right) = rows_of_nodes(edited, X), edited.tree_[1].children
    np.testing.assert_array_equal(reach[right.number], reach[1] & goes_right(X))
    assert (left.rows, right.rows) == (reach[left.number].sum(), reach[right.number].sum())
    assert min(left.number, right.number) >= len(model.prune(alpha=0).tree_)
    assert list(edited.nodes()["node"][edited.nodes()["forced"]]) == [1]


def test_missing_values_go_where_they_fit_in_a_forced_split():
    X = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6, np.nan]})
    for y in ([0, 0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1, 0]):
        assert plain().fit(X, y).split(0, "x", X, y, at=y.index(1)).predict(X).tolist() == y


@pytest.mark.parametrize("correction", [False, True])
def test_growing_a_collapsed_node_gives_the_tree_back(correction):
    X, y = flights()
    model = TreeClassifier(pruning=None, correction=correction, robust=False, max_depth=5).fit(X, y)
    stump = model.collapse(1)
    assert stump.tree_[1].stop_reason == "manual"
    np.testing.assert_allclose(stump.grow(1, X, y).predict_proba(X), model.predict_proba(X))


def test_an_edited_tree_is_a_full_model(fitted, tmp_path):
    model, X, y = fitted
    before = str(model)
    edited = model.split(0, "origin", X, y).grow(0, X, y)
    assert edited.tree_.root.feature == "origin"
    assert edited.get_n_leaves() > 10
    assert len({node.number for node in edited.tree_}) == len(edited.tree_)
    assert "forced" in str(edited)
    assert edited.prune(n_leaves=8).get_n_leaves() <= 8
    edited.save(tmp_path / "edited.json")
    loaded = prunus.load(tmp_path / "edited.json")
    np.testing.assert_array_equal(loaded.predict_proba(X), edited.predict_proba(X))
    assert loaded.to_sql("flights") == edited.to_sql("flights")
    assert loaded.split(0, "tailnum", X, y).tree_.root.feature == "tailnum"
    assert str(model) == before


def test_a_split_is_tested_as_the_fit_would_test_it():
    X, y = random_table(0, 300, ["continuous"] * 4, 2, signal=0)
    rows, model = np.arange(300).repeat(10), TreeClassifier().fit(X, y)
    once = model.split(0, "c0", X, y)
    copied = model.split(0, "c0", X.iloc[rows], y[rows])
    assert min(once.tree_.root.p_value, copied.tree_.root.p_value) > 0.05


def test_weights_carry_through_an_edit():
    X, y = random_table(0, 800, ["continuous", "few"], 0)
    w = np.random.default_rng(0).lognormal(size=800)
    model = plain("squared_error", max_depth=3).fit(X, y, w)
    regrown = model.collapse(1).grow(1, X, y, sample_weight=w)
    np.testing.assert_allclose(regrown.tree_.nodes.weight, model.tree_.nodes.weight)
    with pytest.raises(ValueError, match="sample_weight"):
        model.collapse(1).grow(1, X, y)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda m, X, y: m.collapse(10**6), "no node"),
        (lambda m, X, y: m.split(0, "absent", X, y), "absent"),
        (lambda m, X, y: m.split(0, "distance", X, y, at=10**6), "one way"),
        (lambda m, X, y: m.split(0, "distance", X, y, at=[1, 2]), "single value"),
        (lambda m, X, y: m.split(0, "origin", X, y, at=["XXX"]), "XXX"),
        (lambda m, X, y: m.split(1, "origin", X[::2], y[::2]), "training"),
    ],
)
def test_a_bad_edit_names_its_cause(fitted, edit, cause):
    with pytest.raises(ValueError, match=cause):
        edit(*fitted)


def test_a_leaf_that_no_fold_can_judge_stays_a_leaf():
    X, y = random_table(0, 1000, ["continuous"], 0, signal=3)
    X["time"] = range(1000)
    model = prunus.TreeRegressor(cv=TimeSeriesSplit(5)).fit(X, y).split(0, "time", X, y, at=99)
    early, late = model.grow(0, X, y).tree_.root.children
    assert (early.is_leaf, late.is_leaf) == (True, False)
    with pytest.raises(ValueError, match="cv"):
        model.grow(early.number, X, y)


def test_growing_a_leaf_of_one_group_says_why_it_cannot_be_validated():
    X, y = np.arange(40.0)[:, None], np.arange(40) % 2
    model = TreeClassifier(cv=5).fit(X, y).collapse(0).split(0, 0, X, y, at=19.5)
    leaf, groups = int(model.apply(X)[0]), np.arange(40) // 20
    with pytest.raises(ValueError, match="all of one group"):
        model.grow(leaf, X, y, groups=groups)
    model.set_params(pruning="significance").grow(leaf, X, y, groups=groups)


def test_rows_of_no_weight_do_not_hide_an_extreme_target_from_a_split():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(200, 3)), columns=list("abc")), rng.normal(size=200)
    y[:11], w = [999, *range(100, 1100, 100)], np.repeat([1.0, 0, 1], [1, 10, 189])
    model = TreeRegressor().fit(X, y, w).split(0, "a", X, y, sample_weight=w)
    assert (model.tree_.root.feature, model.tree_.root.rows) == ("a", 190)


def test_a_new_root_without_the_weights_of_the_fit_draws_a_warning():
    X, y = np.arange(100.0)[:, None], np.arange(100) % 10 < 3
    model = TreeClassifier().fit(X, y, np.where(y, 5, 1))
    with pytest.warns(UserWarning, match="fitted with weights"):
        model.split(0, "x0", X, y)
