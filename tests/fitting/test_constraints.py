"""monotonic_cst and min_weight_fraction_leaf."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from oracles import PLAIN, every_split, gain, plain, random_table, rows_of_nodes
from scipy.optimize import LinearConstraint, minimize
from sklearn.tree import DecisionTreeRegressor

import prunus
from prunus import TreeClassifier, TreeRegressor

SIGNS = {"number": 1, "day": -1, "flag": 1, "grade": -1}
STEPS = [
    PLAIN,
    {"pruning": None, "significance": None, "smoothing": 30},
    {},
    {"pruning": "reduced_error", "smoothing": 0, "significance": None},
    {"pruning": "significance"},
    {"max_leaf_nodes": 7, "optimize": True, "pruning": None},
    {"lookahead": 1, "pruning": None, "significance": None, "max_depth": 5},
]


def table(seed, criterion, n_rows=600):
    """The constraints hold on the whole, but waves and an interaction pull against them."""
    rng = np.random.default_rng(seed)
    number, day, grade = rng.normal(size=n_rows), *rng.integers(0, [[40], [4]], (2, n_rows))
    X = pd.DataFrame(
        {
            "number": np.where(rng.random(n_rows) < 0.1, np.nan, number),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "flag": rng.random(n_rows) < 0.5,
            "grade": pd.Categorical.from_codes(grade, list("DCBA"), ordered=True),
            "free": rng.normal(size=n_rows),
            "town": rng.choice([*"abcde", None], n_rows),
        }
    )
    score = number + np.sin(4 * number) - day / 30 + X["flag"] * (0.4 + X["free"]) - grade / 3
    score = (score + (X["town"] == "a") + rng.normal(size=n_rows)).to_numpy()
    y = {"entropy": score > -0.5, "poisson": rng.poisson(3 * np.exp(score / 3))}.get(
        criterion, score
    )
    return X, y, rng.uniform(0.2, 2, n_rows) if seed % 2 else None


def estimator(criterion, **parameters):
    kind = TreeClassifier if criterion == "entropy" else TreeRegressor
    return kind(criterion=criterion, **{"monotonic_cst": SIGNS} | parameters)


def assert_monotone(model, X):
    """Move each constrained column of many rows through its values, and allow no rounding."""
    rows = pd.concat([X[:55], X[55:60].assign(town="unseen")])
    for name, sign in SIGNS.items():
        values = X[name].dropna().drop_duplicates().sort_values()
        values = values[:: len(values) // 50 + 1]
        grid = rows.loc[rows.index.repeat(len(values))].reset_index(drop=True)
        grid[name] = pd.concat([values] * len(rows), ignore_index=True)
        is_class = isinstance(model, TreeClassifier)
        found = model.predict_proba(grid)[:, 1] if is_class else model.predict(grid)
        assert (sign * np.diff(found.reshape(len(rows), -1)) >= 0).all(), name


@pytest.mark.parametrize("criterion", ["entropy", "squared_error", "poisson"])
@pytest.mark.parametrize("step", range(len(STEPS)))
def test_no_pair_of_rows_breaks_a_constraint(criterion, step):
    X, y, w = table(step, criterion)
    model = estimator(criterion, **STEPS[step]).fit(X, y, w)
    assert model.get_n_leaves() > 1
    assert_monotone(model, X)
    assert_monotone(model.prune(n_leaves=model.get_n_leaves() // 2 + 1), X)
    if criterion != "entropy":
        assert np.average(model.predict(X) - y, weights=w) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("criterion", ["entropy", "poisson"])
def test_edits_keep_the_constraints_even_after_saving(criterion, tmp_path):
    X, y, w = table(1, criterion)
    estimator(criterion, pruning=None, significance=0.9).fit(X, y, w).save(tmp_path / "tree.json")
    model, rng = prunus.load(tmp_path / "tree.json"), np.random.default_rng(0)
    assert model.monotonic_cst == SIGNS
    for name in X:
        node = int(rng.choice(model.tree_.nodes.number[:6]))
        with suppress(ValueError):
            model = model.split(node, name, X, y, sample_weight=w)
        model = model.grow(node, X, y, sample_weight=w)
        assert_monotone(model, X)
    assert model.tree_.nodes.forced.any()


def test_an_edit_that_would_break_a_constraint_is_refused():
    X = pd.DataFrame({"debt": np.arange(80) // 20, "young": np.arange(80) % 2})
    y = np.array([1.0, 0, 2, 3]).repeat(20) + 9 * X["young"]
    model = plain("squared_error", monotonic_cst={"debt": 1}).fit(X, y).split(0, "debt", X, y, at=1)
    lower = model.tree_.root.children[0].number
    for at in (0, None):
        with pytest.raises(ValueError, match="monotonic_cst"):
            model.split(lower, "debt", X, y, at=at)


@pytest.mark.parametrize("seed", range(4))
def test_each_split_is_the_best_of_those_in_order(seed):
    X, y = random_table(seed, 300, ["continuous", "few", "mostly_zero"], 2 * (seed % 2), signal=2)
    w = np.random.default_rng(seed).uniform(0.1, 2, 300) if seed < 2 else np.ones(300)
    criterion, signs = "gini" if seed % 2 else "squared_error", {"c0": 1, "c1": -1, "c2": 1}
    model = plain(criterion, monotonic_cst=signs, max_depth=2).fit(X, y, w)
    reach = rows_of_nodes(model, X)
    for node in [node for node in model.tree_ if node.children]:
        rows = reach[node.number]
        own, weights = y[rows], w[rows]
        residuals = weights * (own - np.average(own, weights=weights))
        gains = [
            gain(criterion, own, weights, left)
            for name, sign in signs.items()
            for left in every_split(X.loc[rows, name])
            if not left.all() and sign * residuals[left].sum() <= 0
        ]
        left = reach[node.children[0].number][rows]
        assert gain(criterion, own, weights, left) == pytest.approx(max(gains))


@pytest.mark.parametrize("group", [[0, 1], ["a", "b"], [0.0, np.nan]])
@pytest.mark.parametrize(
    ("means", "expected"), [([1, 5, 4, 9], [1, 5, 4, 9]), ([1, 6, 20, 4], [1, 5, 20, 5])]
)
def test_only_leaves_that_a_row_can_pass_between_are_pooled(group, means, expected):
    X = pd.DataFrame({"debt": [0, 0, 1, 1], "group": group * 2})
    model = plain("squared_error", monotonic_cst={"debt": 1}).fit(X, means)
    assert model.split(0, "debt", X, means).grow(0, X, means).predict(X).tolist() == expected


def test_the_leaves_are_close_to_the_isotonic_regression():
    rng = np.random.default_rng(0)
    X = np.indices((6, 6)).reshape(2, -1).T
    y, w = X.sum(axis=1) + 2 * rng.normal(size=36), rng.uniform(0.2, 2, 36)
    model = plain("squared_error", monotonic_cst=[1, 1]).fit(X, y, w)
    leaves = np.eye(model.get_n_leaves())[np.unique(model.apply(X), return_inverse=True)[1]]
    grid = leaves.reshape(6, 6, -1)
    steps = np.concatenate([np.diff(grid, axis=axis).reshape(30, -1) for axis in (0, 1)])
    best = minimize(
        lambda values: w @ (leaves @ values - y) ** 2,
        np.zeros(leaves.shape[1]),
        constraints=LinearConstraint(steps[steps.any(axis=1)], lb=0),
    )
    assert w @ (model.predict(X) - y) ** 2 == pytest.approx(best.fun, rel=0.01)
    assert len(set(model.predict(X))) < model.get_n_leaves()


def test_the_least_weight_of_a_leaf_is_scikit_learns():
    X, y = random_table(0, 1500, ["float32", "few", "float32"], 0)
    w, limits = np.random.default_rng(0).lognormal(size=1500), {"min_weight_fraction_leaf": 0.03}
    expected = DecisionTreeRegressor(**limits).fit(X, y, w).predict(X)
    np.testing.assert_allclose(plain("squared_error", **limits).fit(X, y, w).predict(X), expected)


@pytest.mark.parametrize("n_values", [5, 600])
@pytest.mark.parametrize("sign", [1, -1])
def test_missing_values_may_differ_from_the_rest_in_either_direction(n_values, sign):
    x = np.append(np.arange(600.0) % n_values, [np.nan] * 50)[:, None]
    model = TreeRegressor(monotonic_cst=[sign], smoothing=0).fit(x, np.isnan(x[:, 0]) * 1.0)
    assert model.predict([[1], [np.nan]]).tolist() == [0, 1]


@pytest.mark.parametrize(("pos_label", "leaves"), [(None, 1), ("good", 1), ("bad", 2)])
def test_a_constraint_is_on_pos_label_or_else_on_the_second_class(pos_label, leaves):
    debt, y = np.arange(60.0)[:, None], ["good"] * 40 + ["bad"] * 20
    model = TreeClassifier(monotonic_cst=[1], pos_label=pos_label).fit(debt, y)
    assert model.get_n_leaves() == leaves


@pytest.mark.parametrize("step", [0, 2, 5, 6])
def test_every_leaf_has_its_share_of_the_weight(step):
    X, y, w = table(1, "squared_error")
    model = TreeRegressor(min_weight_fraction_leaf=0.08, **STEPS[step]).fit(X, y, w**3)
    weights = pd.Series(w**3).groupby(model.apply(X)).sum()
    assert len(weights) > 2
    assert weights.min() >= 0.08 * weights.sum()


@pytest.mark.parametrize(
    ("constraints", "n_classes", "cause"),
    [
        ({"town": 1}, 2, "'town', whose levels have no order"),
        ({"absent": 1}, 2, "'absent', which is not a column"),
        ({"number": 2}, 2, "1, 0, -1"),
        ("number", 2, "1, 0, -1"),
        ([1, 0], 2, "2 items, but X has 6"),
        ({"number": 1}, 3, "two classes, but y has 3"),
    ],
)
def test_a_bad_constraint_names_its_cause(constraints, n_classes, cause):
    X = table(0, "entropy", 30)[0]
    with pytest.raises(ValueError, match=cause):
        TreeClassifier(monotonic_cst=constraints).fit(X, np.arange(30) % n_classes)


@pytest.mark.parametrize("pruning", [None, "cost_complexity"])
@pytest.mark.parametrize(
    ("pos_label", "way", "said"),
    [(None, 1, "y = bad only fall with x0"), ("good", 1, "y = good only rise with x0")],
)
def test_one_leaf_names_the_constraint_and_its_class(pos_label, way, said, pruning):
    debt, y = np.arange(200)[:, None] // 2, ["good"] * 150 + ["bad"] * 50
    model = TreeClassifier(monotonic_cst=[way], pos_label=pos_label, pruning=pruning).fit(debt, y)
    assert "monotonic_cst" in str(model)
    assert f"the probability of {said}" in str(model)
    falling = TreeRegressor(monotonic_cst=[-1], pruning=pruning).fit(debt, debt[:, 0] * 1.5)
    assert "It lets y only fall with x0." in str(falling)
