"""Numbers that repeat often are searched by histograms, up to thousands of values."""

import numpy as np
import pytest
from oracles import PLAIN, plain
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from prunus import TreeClassifier, TreeRegressor
from prunus._data import learn_features, learn_target
from prunus._growth.memory import MemorySource
from prunus._workers import Workers

ROWS = 70_000


def table(counts, seed):
    """Columns of so many values each, and a number that depends on them all."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.permutation(ROWS) % count - count // 2 for count in counts])
    return X.astype(float), np.sin(6 * X / counts).sum(axis=1) + rng.normal(size=ROWS)


@pytest.mark.parametrize("peer", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_columns_on_either_side_of_each_limit_give_the_leaves_of_scikit_learn(peer):
    X, y = table([255, 256, 1500, 4095, 4096], 0)
    X[:, 2].sort()  # its last values come only in the last rows
    criterion, y = ("entropy", y > 0) if peer is DecisionTreeClassifier else ("squared_error", y)
    limits = {"max_depth": 6, "min_samples_leaf": 200}
    ours = plain(criterion, **limits).fit(X, y).apply(X)
    theirs = peer(criterion=criterion, **limits).fit(X, y).apply(X)
    assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs))


@pytest.mark.parametrize("estimator", [TreeClassifier, TreeRegressor])
def test_sorting_them_instead_gives_the_same_splits_and_p_values(estimator):
    X, y = table([300, 1000, 2000], 1)
    X[::7, 1], X[::50, 2], X[1::50, 2] = np.nan, np.inf, -0.0
    y = y if estimator is TreeRegressor else np.digitize(y, [-1, 1])
    model = estimator(**PLAIN | {"correction": True, "significance": 0.5, "min_samples_leaf": 20})
    plan, trees = model._plan(), []
    for lookahead in (0, 1):  # a presort that lookahead is to use sorts these columns
        settings = model.set_params(lookahead=lookahead)._plan().settings(ROWS)
        source = MemorySource(
            learn_features(X), learn_target(y, ROWS, plan.kind), settings, Workers()
        )
        source.settings = plan.settings(ROWS)
        trees.append(source.grow()[0])
    for name in ("feature", "cut", "missing_left", "log_p"):
        np.testing.assert_allclose(getattr(trees[0], name), getattr(trees[1], name), 1e-7, 1e-9)
