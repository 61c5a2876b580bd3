"""``split(keep=True)`` changes one split, and keeps the branches below it."""

import numpy as np
import pandas as pd
import pytest
from kinds import EVERY_KIND, of_kind, patients
from random_trees import PLAIN

from prunus import TreeRegressor, load

X, SCORE = patients(6000)


def splits(model):
    nodes = model.nodes().to_pandas().set_index("node")
    return nodes[["parent", "feature", "cut", "levels", "log10_p"]].astype(str)


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_rounding_the_roots_cut_keeps_the_other_splits(kind, tmp_path):
    model, given = of_kind(kind, SCORE)
    assert model.fit(X, **given).tree_.root.feature == "age"
    rounded = model.split(0, "age", X, at=60, keep=True, **given)
    assert rounded.get_n_leaves() == model.get_n_leaves() > 4
    pd.testing.assert_frame_equal(splits(rounded)[1:], splits(model)[1:])
    nodes, leaves = rounded.nodes(), rounded.apply(X)
    assert (nodes["cut"][0], nodes["forced"][0]) == (60, True)
    moved = X["age"].between(60, model.nodes()["cut"][0])
    assert ((leaves != model.apply(X)) == moved).all()
    assert rounded.rules()["rows"].tolist() == [
        np.sum(leaves == x) for x in rounded.rules()["leaf"]
    ]
    rounded.save(tmp_path / "model.json")
    np.testing.assert_array_equal(load(tmp_path / "model.json").predict(X), rounded.predict(X))
    assert model.split(0, "age", X, at=60, **given).get_n_leaves() == 2


def test_below_the_root_the_leaves_get_the_means_of_their_new_rows():
    y, weights = SCORE + X["noise"] / 9, 1 + (X["ward"] == "north")
    model = TreeRegressor(max_depth=4).fit(X, y, weights)
    node = model.tree_.root.children[1]
    edited = model.split(node.number, "marker", X, y, at=0.25, keep=True, sample_weight=weights)
    assert set(edited.apply(X)) == set(model.apply(X))
    rules = edited.rules()
    means = [np.average(y, weights=weights * (edited.apply(X) == leaf)) for leaf in rules["leaf"]]
    np.testing.assert_allclose(rules["observed"], means)


def test_branches_follow_their_rows_to_either_side():
    table = X.assign(birth_year=2020 - X["age"].round())
    model = TreeRegressor(max_depth=3).fit(table, SCORE)
    assert model.tree_.root.feature == "age"
    mirrored = model.split(0, "birth_year", table, SCORE, keep=True)
    assert (mirrored.apply(table) == model.apply(table)).mean() > 0.99
    node = next(node.number for node in model.tree_ if node.feature == "stage")
    for at in "III", ["I", "II"]:
        same = model.split(node, "stage", table, SCORE, at=at, keep=True)
        np.testing.assert_array_equal(same.apply(table), model.apply(table))


def test_a_branch_without_rows_is_dropped_and_named():
    x = np.arange(80.0)[:, None]
    y = x[:, 0] // 10 + 20 * (x[:, 0] // 20) + 100 * (x[:, 0] // 40)
    model = TreeRegressor(**PLAIN).fit(x, y)
    before = model.apply(x)
    edited = model.split(0, 0, x, y, at=14, keep=True)
    # The left branch has lost the values from 15 to 39, which now join the first on the right.
    assert edited.apply(x).tolist() == [*before[:15], *[before[40]] * 25, *before[40:]]
    assert edited.rules()["rows"].tolist() == [10, 5, 35, 10, 10, 10]
    assert f"Dropped leaves {before[20]}, {before[30]}, which the new split" in str(edited)


def test_a_leaf_has_no_branches_to_keep():
    model = TreeRegressor(max_depth=1).fit(X, SCORE)
    assert str(model.split(1, "marker", X, SCORE, keep=True)) == str(
        model.split(1, "marker", X, SCORE)
    )
    with pytest.raises(ValueError, match="keep must be True or False"):
        model.split(0, "age", X, SCORE, keep="yes")


@pytest.mark.parametrize("at", [0.1, 0.2, 0.25, 0.3, 0.4])
def test_missing_values_stay_with_their_branch_when_a_cut_moves(at):
    rng = np.random.default_rng(1)
    X, is_missing = (
        pd.DataFrame(rng.normal(size=(5000, 2)), columns=["a", "b"]),
        rng.random(5000) < 0.1,
    )
    y = np.where(is_missing, 0.5 + 2 * np.sign(X.b), X.a > 0.23) + 0.3 * rng.normal(size=5000)
    X["a"] = X.a.mask(is_missing)
    model = TreeRegressor(max_leaf_nodes=6, optimize=False).fit(X, y)
    moved = model.split(0, "a", X, y, at=at, keep=True)
    np.testing.assert_array_equal(moved.apply(X[is_missing]), model.apply(X[is_missing]))
