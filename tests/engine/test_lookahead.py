import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import KINDS, TASKS, impurity, plain, random_table, rows_of_nodes

from prunus import TreeClassifier, TreeRegressor


def interaction(seed, kind, n_rows=5000):
    """The columns, and a truth that neither of the last two shows on its own."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 22))).add_prefix("x")
    sides = [X["x20"] > 0, X["x21"] > 0]
    for name, side in zip(["x20", "x21"], sides, strict=True):
        if kind == "levels":
            X[name] = np.array(list("agcebfdh"))[4 * side + rng.integers(0, 4, n_rows)]
        elif kind == "missing":
            X[name] = X[name].mask(X[name] > 1.3)
    return X, (sides[0] ^ sides[1]).to_numpy()


@pytest.mark.parametrize("pruning", [None, "cost_complexity"])
@pytest.mark.parametrize("kind", ["numbers", "levels", "missing", "weights", "regression"])
def test_an_interaction_is_found_among_irrelevant_columns(kind, pruning):
    X, truth = interaction(0, kind)
    rng = np.random.default_rng(1)
    w = rng.lognormal(size=len(X)) if kind == "weights" else None
    if kind == "regression":
        estimator, y = TreeRegressor, truth + 0.5 * rng.normal(size=len(X))
    else:
        estimator, y = TreeClassifier, truth ^ (rng.random(len(X)) < 0.1)
    model = estimator(lookahead=1, pruning=pruning).fit(X, y, w)
    assert model.get_n_leaves() <= 6
    assert model.score(*interaction(2, kind)) >= 0.97
    assert estimator(pruning=None).fit(X, y, w).get_n_leaves() == 1


@given(
    st.integers(0, 2**31),
    st.sampled_from([12, 80, 700]),
    st.sampled_from(TASKS),
    st.booleans(),
    st.sampled_from([0, 0.2]),
    st.sampled_from([1, 4]),
)
def test_two_levels_are_never_worse_than_greedy(seed, n_rows, task, weighted, missing, leaf):
    X, y = random_table(seed, n_rows, KINDS, task[1], missing)
    w = np.random.default_rng(seed).lognormal(size=n_rows) if weighted else np.ones(n_rows)
    losses = []
    for lookahead in (0, 1):
        model = plain(task[0], max_depth=2, min_samples_leaf=leaf, lookahead=lookahead).fit(X, y, w)
        reach = rows_of_nodes(model, X)
        assert all(node.rows == reach[node.number].sum() >= leaf for node in model.tree_)
        leaves = [reach[node.number] for node in model.tree_ if node.is_leaf]
        losses.append(sum(impurity(task[0], y[rows], w[rows]) for rows in leaves))
    assert losses[1] <= losses[0] + 1e-8


@pytest.mark.parametrize("n_classes", [0, 2])
def test_the_wider_search_holds_its_level_on_noise(n_classes):
    X, y = random_table(0, 400, KINDS, n_classes, missing=0.05)
    estimator, rng = TreeClassifier if n_classes else TreeRegressor, np.random.default_rng(0)
    model = estimator(lookahead=1, pruning=None, significance=0.05, max_depth=2)
    assert sum(model.fit(X, rng.permutation(y)).get_n_leaves() > 1 for _ in range(200)) <= 20


def test_a_wide_table_pairs_the_columns_that_show_most():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 150))
    y = (X[:, 140] > 0.2) ^ (X[:, 149] > 0.2)
    model = TreeClassifier(lookahead=1, pruning=None).fit(X, y)
    assert (model.tree_.used_features, model.get_n_leaves()) == ((140, 149), 4)


def test_a_noise_column_does_not_displace_a_plain_effect():
    rng, kept = np.random.default_rng(0), 0
    for _ in range(50):
        X = rng.normal(size=(600, 10))
        y = rng.random(600) < 0.2 + 0.6 * (X[:, 0] > 0)
        kept += TreeClassifier(lookahead=1, pruning=None).fit(X, y).tree_.root.feature == "x0"
    assert kept >= 49
