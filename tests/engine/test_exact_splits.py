"""Every split of the plain tree is as good as the best that brute force finds."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from oracles import KINDS, TASKS, best_gain, flights, gain, plain, random_table, rows_of_nodes
from sklearn import datasets
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

seeds = st.integers(0, 2**31)


def assert_optimal(model, X, y, w):
    reach = rows_of_nodes(model, X)
    for node in model.tree_:
        rows = reach[node.number]
        assert node.rows == rows.sum() >= min(model.min_samples_leaf, len(y))
        if node.stop_reason == "max_depth":
            continue
        if node.stop_reason == "pure":
            assert len(set(y[rows])) == 1
            continue
        best = best_gain(model.criterion, X[rows], y[rows], w[rows], model.min_samples_leaf)
        if node.is_leaf:
            assert best is None
        else:
            left = reach[node.children[0].number][rows]
            assert gain(model.criterion, y[rows], w[rows], left) == pytest.approx(best, abs=1e-8)


def fit_and_check(seed, n_rows, kinds, task, weighted, missing, signal, **parameters):
    X, y = random_table(seed, n_rows, kinds, task[1], missing, signal)
    w = np.random.default_rng(seed).lognormal(size=n_rows) if weighted else np.ones(n_rows)
    assert_optimal(plain(task[0], **parameters).fit(X, y, w), X, y, w)


@given(
    seeds,
    st.integers(5, 40),
    st.lists(st.sampled_from(KINDS), min_size=1, max_size=3),
    st.sampled_from(TASKS),
    st.booleans(),
    st.sampled_from([0, 0.2]),
    st.integers(1, 5),
)
def test_small_trees_are_optimal_at_every_node(seed, n_rows, kinds, task, weighted, missing, leaf):
    fit_and_check(seed, n_rows, kinds, task, weighted, missing, 1.0, min_samples_leaf=leaf)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_columns_long_enough_to_be_sorted_and_bounded_are_optimal(task, weighted, kind):
    seed = KINDS.index(kind) + 7 * TASKS.index(task) + weighted
    missing, signal, leaf = [0, 0.1][seed % 2], [0, 1, 5][seed % 3], [1, 1, 30, 4, 1][seed % 5]
    fit_and_check(
        seed, 600, [kind], task, weighted, missing, signal, max_depth=2, min_samples_leaf=leaf
    )


@given(seeds, st.sampled_from(TASKS), st.booleans(), st.sampled_from([0, 0.2]))
@example(2076, ("squared_error", 0), True, 0)  # a tie, in a node far from the root's mean
def test_sorted_columns_give_the_tree_that_histograms_do(seed, task, weighted, missing):
    """Rows with a target of their own make the columns long; below the root they are short."""
    X, y = random_table(seed, 200, KINDS[:-1], task[1], missing)
    w = np.random.default_rng(seed).lognormal(size=600) if weighted else np.ones(600)
    filler = random_table(seed + 1, 400, KINDS[:-1], 0)[0]
    joined = pd.concat([X.assign(part=0), filler.assign(part=1)])[["part", *X]]
    labels = np.concatenate([y, np.full(400, task[1] or 1e3)])
    whole = plain(task[0]).fit(joined, labels, w)
    alone = plain(task[0]).fit(X, y, w[:200])
    assert whole.tree_.root.feature == "part"
    np.testing.assert_array_equal(whole.apply(joined[:200]) - 1, alone.apply(X))


@pytest.mark.parametrize("criterion", ["entropy", "squared_error"])
def test_many_levels_are_grouped_by_their_rate(criterion):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 700, 9000)
    y = (rng.random(9000) < rng.random(700)[codes]).astype(int)
    X = pd.DataFrame({"level": [f"v{code}" for code in codes]})
    rates = pd.DataFrame({"rate": pd.Series(y).groupby(codes).transform("mean")})
    w = np.ones(9000)
    left = plain(criterion, max_depth=1).fit(X, y).apply(X) == 1
    assert gain(criterion, y, w, left) == pytest.approx(best_gain(criterion, rates, y, w, 1))


def test_many_levels_of_three_classes_find_the_planted_groups():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 300, 9000)
    X = pd.DataFrame({"level": [f"v{code}" for code in codes]})
    model = plain().fit(X, codes % 3)
    assert model.get_n_leaves() == 3
    assert model.score(X, codes % 3) == 1


def real_sets():
    X, y = flights()
    yield X.select_dtypes("number").dropna(axis=1).to_numpy(), y.to_numpy(), "entropy"
    yield *datasets.load_breast_cancer(return_X_y=True), "entropy"
    yield *datasets.load_digits(return_X_y=True), "entropy"
    yield *datasets.load_digits(return_X_y=True), "gini"
    yield *datasets.load_diabetes(return_X_y=True), "squared_error"


@pytest.mark.parametrize(("X", "y", "criterion"), list(real_sets()), ids=lambda _: "")
@pytest.mark.parametrize("limit", [{"max_depth": 6}, {"max_leaf_nodes": 9}], ids=str)
def test_partitions_match_scikit_learn_wherever_no_gains_tie(X, y, criterion, limit):
    X = X.astype(np.float32)
    y = y if criterion == "squared_error" else np.unique(y, return_inverse=True)[1]
    peer = DecisionTreeRegressor if criterion == "squared_error" else DecisionTreeClassifier
    theirs = peer(criterion=criterion, min_samples_leaf=10, random_state=0, **limit).fit(X, y)
    ours = plain(criterion, min_samples_leaf=10, **limit).fit(X, y)
    reach, paths = rows_of_nodes(ours, X), theirs.decision_path(X).toarray().astype(bool).T
    pairs, matched = [(ours.tree_.root, 0)], 0
    while pairs:
        node, other = pairs.pop()
        children = theirs.tree_.children_left[other], theirs.tree_.children_right[other]
        assert node.is_leaf == (children[0] < 0)
        if node.is_leaf:
            continue
        rows, lefts = reach[node.number], (reach[node.children[0].number], paths[children[0]])
        if np.array_equal(*lefts):
            pairs += zip(node.children, children, strict=True)
            matched += 1
        else:
            gains = [gain(criterion, y[rows], np.ones(rows.sum()), left[rows]) for left in lefts]
            assert gains[0] == pytest.approx(gains[1])
    assert matched >= 0.6 * (ours.get_n_leaves() - 1)


def test_a_node_of_millions_of_rows_has_the_children_that_its_halves_grow_alone():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2_200_001, 2), dtype=np.float32)
    y = X.sum(axis=1) + rng.standard_normal(len(X), dtype=np.float32) > 0
    leaves = plain("entropy", max_depth=2).fit(X, y).apply(X)
    left = leaves < 4
    for half, first_leaf in ((left, 2), (~left, 5)):
        alone = plain("entropy", max_depth=1).fit(X[half], y[half]).apply(X[half])
        assert np.array_equal(alone - 1, leaves[half] - first_leaf)
