"""A sparse matrix behaves as its dense twin, and is never made dense."""

import tracemalloc

import numpy as np
import pytest
from oracles import assert_same_tree, plain
from scipy import sparse
from sklearn.base import clone

from prunus import TreeClassifier, TreeRegressor, diagnose


def mostly_zero(seed, n_rows=400, n_columns=40, n_classes=2):
    """Columns from empty to full, of fractions, counts and ones, with some missing values."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    X[:, 1::4], X[:, 2::4] = np.round(2 * X[:, 1::4]), 1
    X[:, 3::4] = 1 + 1e-12 * X[:, 3::4].round(1)
    X[:, ::3][rng.random(X[:, ::3].shape) < 0.1] = np.nan
    X[rng.random(X.shape) > np.geomspace(0.001, 1.5, n_columns)] = 0
    y = np.nan_to_num(X, nan=2) @ rng.normal(size=n_columns) + rng.normal(size=n_rows)
    return X, np.argsort(np.argsort(y)) * n_classes // n_rows if n_classes else y


def assert_twins(model, X, y, weights=None, form=sparse.csr_matrix):
    dense = type(model)(**model.get_params()).fit(X, y, weights)
    assert_same_tree(model.fit(form(X), y, weights), dense)
    assert model.tree_.schema == dense.tree_.schema
    assert model.get_n_leaves() > 1
    np.testing.assert_array_equal(model.apply(form(X)), dense.apply(X))


@pytest.mark.parametrize(
    ("criterion", "n_classes"), [("entropy", 2), ("gini", 3), ("squared_error", 0)]
)
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"correction": True, "min_samples_leaf": 3},
        {"correction": True, "pruning": "cost_complexity", "significance": "auto"},
        {"correction": True, "max_leaf_nodes": 4},
        {"lookahead": 1, "max_depth": 3},
    ],
    ids=["plain", "corrected", "pruned", "limited", "lookahead"],
)
def test_the_tree_and_its_p_values_are_those_of_the_dense_twin(criterion, n_classes, parameters):
    X, y = mostly_zero(n_classes, n_classes=n_classes)
    assert_twins(plain(criterion, **parameters), X, y)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    assert_twins(plain(criterion, **parameters), X, y, weights)


@pytest.mark.parametrize("parameters", [{}, {"n_jobs": 3}, {"max_leaf_nodes": 90}], ids=str)
def test_a_wide_matrix_whose_nodes_wait_without_their_empty_columns(parameters):
    rng = np.random.default_rng(0)
    X = rng.integers(1, 4, (400, 700)) * (rng.random((400, 700)) < 0.01)
    assert_twins(plain("squared_error", **parameters), X, rng.normal(size=400))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
@pytest.mark.parametrize("form", ["csr_array", "csc_array", "coo_matrix", "lil_array", "dok_array"])
def test_every_format_and_type_is_read(form, dtype):
    X, y = mostly_zero(0, 200, 12)
    X = np.abs(np.nan_to_num(3 * X)).astype(dtype)
    assert_twins(plain(), X, y, form=getattr(sparse, form))


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array])
def test_duplicates_are_summed_and_stored_zeros_are_zeros_and_the_input_is_unchanged(form):
    rng = np.random.default_rng(0)
    arrays = rng.integers(-1, 2, 400).astype(float), rng.integers(0, 100, 400), np.arange(101) * 4
    X, y = form(tuple(map(np.copy, arrays)), (100, 100)), rng.normal(size=100)
    model = plain("squared_error").fit(X, y)
    assert_same_tree(model, plain("squared_error").fit(X.toarray(), y))
    np.testing.assert_array_equal(model.apply(X), model.apply(X.toarray()))
    for given, array in zip((X.data, X.indices, X.indptr), arrays, strict=True):
        np.testing.assert_array_equal(given, array)


def test_groups_discount_the_evidence_as_for_the_dense_twin():
    X, y = mostly_zero(3, 150, n_classes=0)
    groups = np.arange(450) // 3
    X, y = np.where(np.arange(450)[:, None] % 7, X[groups], 0), y[groups]
    model = TreeRegressor(pruning=None, significance=None)
    expected = clone(model).fit(X, y, groups=groups)
    assert_same_tree(model.fit(sparse.csr_array(X), y, groups=groups), expected)


def test_columns_can_be_declared_categories():
    X, y = mostly_zero(1)
    weights = (X[:, 37] < 3).astype(float)
    model = plain(categorical_features=[2, 33, 37], max_depth=6)
    assert_twins(model, X, y, weights)
    assert {"x33", "x37"} & {node.feature for node in model.tree_}


@pytest.mark.parametrize(
    "call",
    [
        lambda model, X, y: model.predict_proba(X[:0]),
        lambda model, X, y: model.shap_values(X),
        lambda model, X, y: model.decision_path(X).toarray(),
        lambda model, X, y: str(model.explain(X[[5]])),
        lambda model, X, y: model.validate(X, y)["observed"],
        lambda model, X, y: model.candidates(1, X, y)["log10_p"],
        lambda model, X, y: model.split(1, "x36", X, y).grow(1, X, y).predict_proba(X),
        lambda model, X, y: model.stability(X, y, n_resamples=5)["share"],
        lambda model, X, y: TreeClassifier().fit(X, y, X_val=X, y_val=y).predict_proba(X),
        lambda model, X, y: str(diagnose(model, X[:80], y[:80])),
    ],
)
def test_every_call_that_takes_rows_takes_sparse_ones(call):
    X, y = mostly_zero(2, 300)
    model = TreeClassifier(pruning=None, significance=None, max_depth=3).fit(X, y)
    np.testing.assert_array_equal(call(model, sparse.csr_array(X), y), call(model, X, y))


@pytest.mark.parametrize(
    ("pruning", "parameters"),
    [("cost_complexity", {}), (None, {"max_leaf_nodes": 4}), (None, {"lookahead": 1})],
)
def test_memory_goes_with_the_stored_values(pruning, parameters):
    rng = np.random.default_rng(0)
    X = sparse.random_array((4_000, 5_000), density=2e-4, format="csr", random_state=rng)
    y = X @ np.ones(5_000)
    tracemalloc.start()
    TreeRegressor(max_depth=2, cv=2, pruning=pruning, **parameters).fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4_000 * 5_000


def test_bad_sparse_input_is_named():
    X = sparse.csr_array(np.eye(3))
    with pytest.raises(TypeError, match="Only X may be sparse"):
        plain().fit(X, X[:, [0]])
    with pytest.raises(ValueError, match="Complex"):
        plain().fit(X * 1j, [0, 1, 1])
    with pytest.raises(ValueError, match="2 features"):
        plain().fit(X, [0, 1, 1]).predict(X[:, :2])
    X.indices[0] = 7
    with pytest.raises(ValueError, match="not a valid sparse matrix"):
        plain().fit(X, [0, 1, 1])
