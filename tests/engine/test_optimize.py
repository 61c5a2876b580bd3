from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import (
    KINDS,
    TASKS,
    assert_same_tree,
    every_split,
    impurity,
    plain,
    random_table,
    rows_of_nodes,
)
from scipy.stats import chi2_contingency
from sklearn.metrics import mean_tweedie_deviance

from prunus import TreeClassifier, TreeRegressor
from prunus.pruning import CostComplexity

COSTS = np.array([[0, 1, 4], [2, 0, 1], [7, 3, 0.0]])
LOSSES = {
    "squared_error": lambda y, w: impurity("squared_error", y, w),
    "brier": lambda y, w: impurity("gini", y, w),
    "log_loss": lambda y, w: impurity("entropy", y, w),
    "error": lambda y, w: w.sum() - np.bincount(y, w).max(),
    "costs": lambda y, w: (np.bincount(y, w, 3) @ COSTS).min(),
}


def searching(loss, **parameters):
    """With no tests and no held-out rows, so that only the training loss counts."""
    if loss == "costs":
        return searching("error", costs=dict(np.ndenumerate(COSTS)), **parameters)
    criterion = "squared_error" if loss == "squared_error" else "entropy"
    return plain(criterion, optimize=True, pruning=CostComplexity(0, loss), **parameters)


def training_loss(model, X, y, w, loss):
    leaves = model.apply(X)
    return sum(LOSSES[loss](y[leaves == leaf], w[leaves == leaf]) for leaf in set(leaves))


def least_loss(X, y, w, loss, n_leaves):
    """Of all trees, with each set of rows as the bits of a number."""
    bits = 1 << np.arange(len(y), dtype=object)
    splits = {bits[left].sum() for name in X for left in every_split(X[name])}

    @cache
    def best(rows, size):
        if size == 1:
            inside = (rows & bits) > 0
            return LOSSES[loss](y[inside], w[inside])
        lefts = {rows & split for split in splits} - {0, rows}
        sizes = range(1, size)
        trees = (best(left, n) + best(rows ^ left, size - n) for left in lefts for n in sizes)
        return min(trees, default=best(rows, 1))

    return best(bits.sum(), n_leaves)


def crossed(seed, n_rows=3000):
    """A weak main effect lures greedy growth away from a pattern that needs all four leaves."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 6))).add_prefix("x")
    X["x4"] = np.array(list("adbc"))[2 * (X["x4"] > 0) + rng.integers(0, 2, n_rows)]
    X["x5"] = X["x5"].mask(X["x5"] > 1.3)
    truth = X["x4"].isin(["b", "c"]) ^ (X["x5"] <= 0)
    rate = 0.1 + 0.7 * truth + 0.1 * (X["x0"] > 0)
    return X, (rng.random(n_rows) < rate).to_numpy(int)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_optimum_of_a_small_table_is_found_at_least_18_times_in_20(loss):
    found = by_greed = 0
    for seed in range(20):
        X, y = random_table(seed, 40, ["few"] * 3, 3 * (loss != "squared_error"), 0.1 * (seed % 2))
        w = np.random.default_rng(seed).integers(1, 2 + seed % 3, 40).astype(float)
        least, model = least_loss(X, y, w, loss, 4), searching(loss, max_leaf_nodes=4)
        found += training_loss(model.fit(X, y, w), X, y, w, loss) == pytest.approx(least)
        model.set_params(optimize=False).fit(X, y, w)
        by_greed += training_loss(model, X, y, w, loss) == pytest.approx(least)
    assert found >= 18
    assert by_greed <= 12


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**31),
    n_rows=st.sampled_from([3, 60, 400]),
    task=st.sampled_from(TASKS),
    weighted=st.booleans(),
    missing=st.sampled_from([0, 0.2]),
    limits=st.fixed_dictionaries(
        {
            "max_leaf_nodes": st.sampled_from([2, 5, 12]),
            "max_depth": st.sampled_from([None, 1, 3]),
            "min_samples_leaf": st.sampled_from([1, 7]),
            "correction": st.booleans(),
            "significance": st.sampled_from([None, 0.05]),
        }
    ),
)
def test_the_tree_keeps_to_its_limits_and_is_never_worse_than_greedy(
    seed, n_rows, task, weighted, missing, limits
):
    X, y = random_table(seed, n_rows, KINDS, task[1], missing, signal=3)
    w = np.random.default_rng(seed).lognormal(size=n_rows) if weighted else np.ones(n_rows)
    greedy, best = (plain(task[0], optimize=on, **limits).fit(X, y, w) for on in (False, True))
    loss = "brier" if task[1] else "squared_error"
    assert training_loss(best, X, y, w, loss) <= training_loss(greedy, X, y, w, loss) + 1e-9
    assert best.get_n_leaves() <= limits["max_leaf_nodes"]
    assert best.get_depth() <= (limits["max_depth"] or np.inf)
    reach = rows_of_nodes(best, X)
    for node in best.tree_:
        assert node.rows == reach[node.number].sum() >= min(limits["min_samples_leaf"], n_rows)
        assert node.is_leaf or node.p_value <= (limits["significance"] or 1)


@pytest.mark.parametrize("limit", [{"max_leaf_nodes": 4}, {"max_depth": 2, "optimize": True}])
def test_a_pattern_that_greedy_growth_misses_is_found(limit):
    model = TreeClassifier(**limit).fit(*crossed(0))
    assert model.score(*crossed(1)) > 0.82
    assert model.set_params(optimize=False).fit(*crossed(0)).score(*crossed(1)) < 0.75


def test_without_a_limit_the_pattern_is_found_and_cross_validation_sizes_the_tree():
    best = TreeClassifier(optimize=True).fit(*crossed(0))
    assert best.score(*crossed(1)) > 0.82
    assert best.get_n_leaves() <= 8


@pytest.mark.parametrize(
    "parameters", [{}, {"max_leaf_nodes": 65}, {"max_leaf_nodes": 4, "correction": False}]
)
def test_auto_leaves_large_and_textbook_trees_greedy(parameters):
    models = [TreeClassifier(optimize=on, **parameters) for on in ("auto", False)]
    assert_same_tree(*(model.fit(*crossed(0, 600)) for model in models))


def test_a_deviance_is_lowered_and_a_constraint_kept():
    X, y = crossed(0)
    counts = np.random.default_rng(0).poisson(np.exp(2 * y + 0.3 * X["x1"]))
    model = TreeRegressor(criterion="poisson", max_leaf_nodes=6, monotonic_cst={"x1": 1})
    greedy, best = (
        mean_tweedie_deviance(
            counts, model.set_params(optimize=on).fit(X, counts).predict(X), power=1
        )
        for on in (False, True)
    )
    assert best < 0.8 * greedy
    assert (model.predict(X.assign(x1=X["x1"] + 0.5)) >= model.predict(X)).all()


def test_the_tree_depends_on_neither_threads_nor_the_order_of_rows():
    X, y = random_table(0, 600, KINDS, 2, 0.1, signal=3)
    order = np.random.default_rng(0).permutation(len(y))
    model = plain(optimize=True, max_leaf_nodes=6).fit(X.iloc[order], y[order])
    assert_same_tree(model, plain(optimize=True, max_leaf_nodes=6).fit(X, y))
    X, y = crossed(0, 60_000)  # more rows than the search sees
    model = TreeClassifier(max_leaf_nodes=4, n_jobs=2).fit(X[::-1], y[::-1])
    assert_same_tree(model, TreeClassifier(max_leaf_nodes=4, n_jobs=1).fit(X, y))
    assert model.tree_.used_features == (4, 5)


def test_noise_gets_the_greedy_tree_and_so_one_leaf():
    X, y = random_table(0, 300, KINDS, 2)
    rng, model = np.random.default_rng(0), TreeClassifier(max_leaf_nodes=16)
    assert sum(model.fit(X, rng.permutation(y)).get_n_leaves() == 1 for _ in range(20)) >= 19


def test_each_split_of_the_best_tree_has_the_p_value_that_pruning_goes_by():
    X, y = crossed(0)
    model = TreeClassifier(max_leaf_nodes=4).fit(X, y)
    reach, root = rows_of_nodes(model, X), model.tree_.root
    assert root.p_value > 0.05  # on its own, it shows nothing
    for child in root.children:
        rows = reach[child.number]
        alone = TreeClassifier(max_depth=1, pruning=None).fit(X[rows], y[rows]).tree_.root
        table = pd.crosstab(reach[child.children[0].number][rows], y[rows])
        textbook = chi2_contingency(table, correction=False, lambda_="log-likelihood").pvalue
        assert textbook < child.p_value < 1e-20
        assert abs(np.log(child.p_value / alone.p_value)) < 3  # the columns' priors differ
    np.testing.assert_array_equal(model.tree_.nodes.evidence[1], -model.tree_.nodes.log_p[1])


def test_pruning_moves_along_the_path_of_the_searched_tree():
    X, y = crossed(0)
    model = TreeClassifier(max_leaf_nodes=8, cv=5).fit(X, y)
    path = pd.DataFrame(model.pruning_path_).set_index("leaves")
    assert path.index.max() <= 8
    # The folds searched too, or their trees of this size would do no better than the root.
    assert path.loc[4, "validation_loss"] < 0.6 * path.loc[1, "validation_loss"]
    assert {node.feature for node in model.prune(n_leaves=4).tree_} == {"x4", "x5", None}
