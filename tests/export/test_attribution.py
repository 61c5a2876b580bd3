"""SHAP values are the Shapley values of their definition, and paths are scikit-learn's."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from oracles import flights, plain, random_table, rows_of_nodes
from random_trees import COLUMNS, as_model, build, chain, random_rows, random_tree
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from prunus import TreeClassifier, TreeRegressor
from prunus.tree.schema import Column


def goes_right(tree, position, X):
    """The side that each row would take at one split, from a tree of that split alone."""
    nodes = tree.nodes
    where = nodes.cut[position]
    where = nodes.listed_levels(position).tolist() if np.isnan(where) else where
    split = (nodes.feature[position], where, nodes.missing_left[position])
    return as_model(build([split, None, None], tree.schema.columns)).apply(X) == 2


def brute_force(tree, X):
    """Sum over every subset of columns; a split on an absent one averages its two sides."""
    nodes, used = tree.nodes, tree.used_features
    sides = {at: goes_right(tree, at, X)[:, None] for at in np.flatnonzero(~nodes.is_leaf)}

    def expected(known, at=0):
        if nodes.is_leaf[at]:
            return tree.estimate[at]
        right = nodes.right[at]
        share = sides[at] if nodes.feature[at] in known else nodes.weight[right] / nodes.weight[at]
        return (1 - share) * expected(known, at + 1) + share * expected(known, right)

    values = np.zeros((len(X), len(tree.schema.columns), tree.estimate.shape[1]))
    for j in used:
        for size in range(len(used)):
            for others in combinations(set(used) - {j}, size):
                change = expected({j, *others}) - expected(others)
                values[:, j] += change / (len(used) * comb(len(used) - 1, size))
    return values


@pytest.mark.filterwarnings("ignore:.*unseen")
@pytest.mark.parametrize("classes", [None, ("no", "yes"), ("a", "b", "c")])
@pytest.mark.parametrize("n_leaves", [1, 2, 14])
def test_values_equal_the_shapley_sum_for_every_kind_of_split(classes, n_leaves):
    columns = [COLUMNS[j] for j in (0, 2, 3, 7, 8)]
    tree = random_tree(n_leaves, n_leaves + len(classes or ()), columns, classes)
    X = pd.DataFrame(random_rows(70, columns=columns))
    expected = brute_force(tree, X)
    expected = expected if classes else expected[:, :, 0]
    np.testing.assert_allclose(as_model(tree).shap_values(X), expected, atol=1e-11, strict=True)


def test_absent_columns_are_averaged_by_training_weight():
    X, y = random_table(0, 200, ["continuous", "levels", "few"], 4, missing=0.1, signal=3)
    weights = np.random.default_rng(0).exponential(size=200)
    model = plain(max_depth=4).fit(X, y, weights)
    values = model.shap_values(X)
    np.testing.assert_allclose(values, brute_force(model.tree_, X), atol=1e-12)
    base = np.average(model.predict_proba(X), axis=0, weights=weights)
    np.testing.assert_allclose(base + values.sum(axis=1), model.predict_proba(X), atol=1e-12)


def test_values_add_up_to_the_prediction_on_any_number_of_threads():
    X, y = flights()
    model = TreeClassifier(pruning=None).fit(X, y)
    values, probabilities = model.shap_values(X), model.predict_proba(X)
    np.testing.assert_allclose(
        probabilities.mean(axis=0) + values.sum(axis=1), probabilities, atol=1e-12
    )
    np.testing.assert_array_equal(model.set_params(n_jobs=3).shap_values(X), values)
    np.testing.assert_array_equal(model.shap_values(X[7:8]), values[7:8])
    assert model.shap_values(X[:0]).shape == (0, X.shape[1], 2)


@pytest.mark.parametrize("criterion", ["poisson", "gamma", "tweedie"])
def test_values_of_counts_and_costs_add_up_to_the_rate(criterion):
    X, y = random_table(0, 500, ["continuous", "levels", "few"], 0, missing=0.1)
    exposure = np.random.default_rng(0).random(500)
    model = TreeRegressor(criterion=criterion, max_depth=3).fit(X, np.exp(y), exposure)
    values, rates = model.shap_values(X), model.predict(X)
    np.testing.assert_allclose(values, brute_force(model.tree_, X)[:, :, 0], atol=1e-10)
    np.testing.assert_allclose(np.average(rates, weights=exposure) + values.sum(axis=1), rates)


def test_paths_of_hundreds_of_splits_lose_no_precision():
    splits = [part for j in range(200) for part in ((j, 0.5, False), None)] + [None]
    wide = build(splits, [Column(f"x{j}") for j in range(200)], classes=None)
    X = pd.DataFrame(np.tri(200)[::40], columns=wide.schema.names)
    for tree, rows in (wide, X), (chain(1500), pd.DataFrame({"x": [0, 700, 1500]})):
        model, leaf = as_model(tree), tree.nodes.is_leaf
        base = np.average(tree.estimate[leaf, 0], weights=tree.nodes.weight[leaf])
        np.testing.assert_allclose(base + model.shap_values(rows).sum(axis=1), model.predict(rows))


@pytest.fixture(params=[0, 2, 3], ids=["numbers", "two classes", "three classes"])
def twins(request):
    """Values are few enough for every node to hold them all, so that the cuts are the same."""
    rng = np.random.default_rng(1)
    X = rng.integers(0, 4, (3000, 5)).astype(float)
    y = X[:, 0] * X[:, 1] + 2 * X[:, 2] - X[:, 3] + rng.normal(0, 3, len(X))
    limits = {"max_depth": 5, "min_samples_leaf": 60}
    if not request.param:
        peer = DecisionTreeRegressor(**limits)
    else:
        peer, y = DecisionTreeClassifier(**limits), np.digitize(y, [3, 7][: request.param - 1])
    return plain(peer.criterion, **limits).fit(X, y), peer.fit(X, y), X


def test_values_equal_those_of_shap_on_scikit_learns_tree(twins):
    shap = pytest.importorskip("shap")
    model, peer, X = twins
    expected = shap.TreeExplainer(peer).shap_values(X)
    np.testing.assert_allclose(model.shap_values(X), expected, atol=1e-10, strict=True)


def test_paths_equal_scikit_learns(twins):
    model, peer, X = twins
    path, expected = model.decision_path(X), peer.decision_path(X)
    assert (path.format, path.shape, path.dtype) == ("csr", expected.shape, expected.dtype)
    assert (path != expected).nnz == 0


def test_the_columns_of_a_path_are_node_numbers_after_an_edit():
    X, y = random_table(0, 400, ["continuous", "levels"], 0, missing=0.1, signal=3)
    model = TreeRegressor(pruning=None).fit(X, y).collapse(1)
    path, reach = model.decision_path(X).toarray(), rows_of_nodes(model, X)
    assert max(reach) >= len(reach)
    for number in range(path.shape[1]):
        np.testing.assert_array_equal(path[:, number], reach.get(number, 0))
    assert model.decision_path(X[:0]).shape == (0, path.shape[1])


@pytest.mark.parametrize("carry", [lambda X: X, pa.table, lambda X: X.to_dict("records")])
def test_shap_values_are_in_the_order_of_the_frame_passed(carry):
    X, y = flights()
    model, X = TreeClassifier().fit(X, y), X[:50]
    values = model.shap_values(carry(X.assign(extra=1)[["extra", *X.columns[::-1]]]))
    np.testing.assert_array_equal(values[:, :0:-1], model.shap_values(X))
    assert values[:, 1:].any()
    assert not values[:, 0].any()
