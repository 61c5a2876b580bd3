"""Each pruner equals a search over all the subtrees of a small tree."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import every_pruning, flights, plain, random_table, rows_of_nodes
from scipy import stats
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeRegressor

from prunus.pruning import CostComplexity, ErrorBased, ReducedError, Significance

seeds = st.integers(0, 2**31)
COSTS = np.array([[0, 1, 1], [3, 0, 3], [1, 1, 0]])
LOSSES = ["brier", "log_loss", "error", "squared_error"]


def problem(seed, loss, n_rows=70):
    n_classes = 0 if loss == "squared_error" else 3
    X, y = random_table(seed, n_rows, ["continuous", "few", "levels"], n_classes, missing=0.1)
    settings = {"max_depth": 4, "min_samples_leaf": 3}
    if n_classes:
        return X, y, {"criterion": "entropy", "costs": {1: 3}, **settings}
    return X, y, {"criterion": "squared_error", **settings}


def row_losses(loss, grown_on, judged_on, weights=None):
    """The loss of each judged row in a leaf that holds the rows ``grown_on``."""
    if loss == "squared_error":
        return (judged_on - np.average(grown_on, weights=weights)) ** 2
    share = np.bincount(grown_on, weights, 3)
    share = share / share.sum()
    if loss == "brier":
        return ((np.eye(3)[judged_on] - share) ** 2).sum(axis=1)
    if loss == "log_loss":
        return -np.log(share[judged_on].clip(1e-15))
    return COSTS[judged_on, np.argmin(share @ COSTS)]


def least(tree, cost):
    """The smallest of the subtrees of least cost, given the cost of each node as a leaf."""
    options = [(sum(cost[leaf.number] for leaf in p), p) for p in every_pruning(tree.root)]
    lowest = min(total for total, _ in options)
    return min((p for total, p in options if total <= lowest + 1e-10), key=len)


def assert_same_leaves(model, X, leaves, reach):
    expected = {tuple(reach[leaf.number]) for leaf in leaves}
    found = model.apply(X)
    assert {tuple(found == number) for number in set(found)} == expected


@given(seeds, st.sampled_from(LOSSES), st.booleans())
def test_the_path_holds_the_best_tree_for_every_alpha(seed, loss, weighted):
    X, y, settings = problem(seed, loss)
    w = np.random.default_rng(seed).lognormal(size=len(y)) if weighted else np.ones(len(y))
    grown = plain(**settings).fit(X, y, w)
    reach = rows_of_nodes(grown, X)
    cost = {n: w[r] @ row_losses(loss, y[r], y[r], w[r]) / w.sum() for n, r in reach.items()}
    model = plain(pruning=CostComplexity(alpha=0, loss=loss), **settings).fit(X, y, w)
    path = model.pruning_path_
    assert (path["alpha"][0], path["leaves"][-1]) == (0, 1)
    assert (np.diff(path["alpha"]) > 0).all()
    ends = [*path["alpha"][1:], path["alpha"][-1] + 1]
    for step, (start, end) in enumerate(zip(path["alpha"], ends, strict=True)):
        for alpha in (start, start + 0.999 * (end - start)):
            best = least(grown.tree_, {number: cost[number] + alpha for number in cost})
            assert_same_leaves(model.prune(alpha=alpha), X, best, reach)
        assert path["leaves"][step] == len(best)
        assert path["train_loss"][step] == pytest.approx(sum(cost[leaf.number] for leaf in best))


def losses_of(model, loss, X, y):
    if loss == "squared_error":
        return (y - model.predict(X)) ** 2
    return ((np.eye(3)[y] - model.predict_proba(X)) ** 2).sum(axis=1)


@pytest.mark.parametrize("loss", ["brier", "squared_error"])
def test_cross_validation_equals_refitting_each_fold(loss):
    X, y, settings = problem(0, loss, n_rows=400)
    folds = KFold(4, shuffle=True, random_state=0)
    model = plain(pruning="cost_complexity", cv=folds, smoothing=3, **settings).fit(X, y)
    path = model.pruning_path_
    middles = [*np.sqrt(path["alpha"][:-1] * path["alpha"][1:]), np.inf]
    losses = np.empty((len(middles), len(y)))
    for train, test in folds.split(X):
        fold = plain(smoothing=3, **settings).fit(X.iloc[train], y[train])
        for step, alpha in enumerate(middles):
            losses[step, test] = losses_of(fold.prune(alpha=alpha), loss, X.iloc[test], y[test])
    mean, se = losses.mean(axis=1), losses.std(axis=1) / np.sqrt(len(y))
    np.testing.assert_allclose(path["validation_loss"], mean)
    np.testing.assert_allclose(path["validation_se"], se)
    allowed = mean <= mean.min() + 0.25 * se[mean.argmin()]
    assert path["leaves"][path["chosen"]] == path["leaves"][allowed].min() == model.get_n_leaves()


@pytest.mark.parametrize("loss", ["brier", "squared_error"])
def test_a_validation_set_judges_the_trees_of_the_path(loss):
    (X, y, settings), (X_val, y_val, _) = problem(0, loss, 400), problem(1, loss, 300)
    model = plain(pruning="cost_complexity", smoothing="auto", **settings)
    path = model.fit(X, y, X_val=X_val, y_val=y_val).pruning_path_
    expected = [losses_of(model.prune(n), loss, X_val, y_val).mean() for n in path["leaves"]]
    np.testing.assert_allclose(path["validation_loss"], expected)


@given(seeds, st.sampled_from(["error", "squared_error"]))
def test_reduced_error_keeps_the_smallest_best_subtree(seed, loss):
    X, y, settings = problem(seed, loss, n_rows=120)
    X, y, X_val, y_val = X[:70], y[:70], X[70:], y[70:]
    grown = plain(**settings).fit(X, y)
    reach, held = rows_of_nodes(grown, X), rows_of_nodes(grown, X_val)
    cost = {n: row_losses(loss, y[reach[n]], y_val[held[n]]).sum() for n in reach}
    model = plain(pruning=ReducedError(), **settings).fit(X, y, X_val=X_val, y_val=y_val)
    assert_same_leaves(model, X, least(grown.tree_, cost), reach)


@pytest.mark.parametrize("loss", ["error", "squared_error"])
def test_reduced_error_holds_out_the_last_split_and_then_counts_it(loss):
    X, y, settings = problem(0, loss, n_rows=400)
    model = plain(pruning="reduced_error", cv=KFold(4), **settings).fit(X, y)
    by_hand = plain(pruning="reduced_error", **settings)
    by_hand.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    np.testing.assert_array_equal(model.apply(X), by_hand.apply(X))
    for number, rows in rows_of_nodes(model, X).items():
        assert model.tree_[number].rows == rows.sum()
        if loss == "squared_error":
            assert model.tree_[number].prediction == pytest.approx(y[rows].mean())
            assert model.tree_.std[number] == pytest.approx(y[rows].std(ddof=1))


@given(seeds, st.sampled_from([0.05, 0.25, 0.5]))
def test_error_based_keeps_the_subtree_of_least_pessimistic_error(seed, confidence):
    X, y, settings = problem(seed, "error")
    grown = plain(**settings).fit(X, y)
    reach, cost = rows_of_nodes(grown, X), {}
    for number, rows in reach.items():
        test = stats.binomtest(rows.sum() - np.bincount(y[rows]).max(), rows.sum(), 0.5, "less")
        cost[number] = rows.sum() * test.proportion_ci(1 - confidence).high
    model = plain(pruning=ErrorBased(confidence), **settings).fit(X, y)
    assert_same_leaves(model, X, least(grown.tree_, cost), reach)


@given(seeds, st.sampled_from(["error", "squared_error"]), st.sampled_from([0.01, 0.3]))
def test_significance_keeps_the_subtree_whose_evidence_pays_best(seed, loss, level):
    X, y, settings = problem(seed, loss)
    grown = plain(**settings).fit(X, y)
    surplus = {
        node.number: np.log((level if node.number else min(level, 0.01)) / node.p_value)
        for node in grown.tree_
        if not node.is_leaf
    }
    reach = rows_of_nodes(grown, X)
    forgone = {n: sum(s for m, s in surplus.items() if (reach[m] <= reach[n]).all()) for n in reach}
    model = plain(pruning=Significance(level), **settings).fit(X, y)
    assert_same_leaves(model, X, least(grown.tree_, forgone), reach)


# Leaves and training loss from R's rpart 4.1.19, with cp = 0, minbucket = 20 and minsplit = 40.
RPART_ERRORS = {1: 4852, 4: 4691, 5: 4663, 7: 4613, 8: 4603, 10: 4600}
RPART_SQUARED = [381.59710857, 321.26186986, 287.77395491, 279.67989874, 273.26706393,
                 272.87485589, 272.68894296, 272.56580477]  # fmt: skip


def test_paths_match_rpart():
    X, y = flights()
    X = X[["carrier", "origin", "sched_dep_time", "distance", "temp", "humid", "precip"]].dropna()
    pruner = CostComplexity(alpha=0, loss="error")
    path = plain(max_depth=4, min_samples_leaf=20, pruning=pruner).fit(X, y[X.index]).pruning_path_
    errors = dict(zip(path["leaves"], path["train_loss"] * len(X), strict=True))
    assert errors == pytest.approx(RPART_ERRORS)
    regressor = plain("squared_error", max_depth=3, min_samples_leaf=20)
    path = regressor.fit(X.drop(columns="humid"), X["humid"]).pruning_path_
    np.testing.assert_allclose(path["train_loss"][::-1], RPART_SQUARED, rtol=1e-10)


def test_a_large_path_matches_scikit_learn():
    X, y = random_table(0, 1500, ["float32"], 0)
    theirs = DecisionTreeRegressor(min_samples_leaf=3).cost_complexity_pruning_path(X, y)
    ours = plain("squared_error", min_samples_leaf=3).fit(X, y).pruning_path_
    np.testing.assert_allclose(ours["alpha"], theirs.ccp_alphas, rtol=1e-6, atol=1e-12)
    np.testing.assert_allclose(ours["train_loss"], theirs.impurities)
