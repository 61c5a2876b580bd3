"""Trees of a treatment's effect, against plain arithmetic on the two arms."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from experiments import experiment
from scipy import stats
from sklearn.metrics import r2_score

from prunus import UpliftTree
from prunus.tree.rearranging import without_thin_branches


def rngs(count, start=0):
    return map(np.random.default_rng, range(start, start + count))


@pytest.mark.parametrize("share", [0.5, 0.85, "by row"])
@pytest.mark.parametrize("numeric", [False, True])
def test_it_finds_the_effects_and_not_what_predicts_the_outcome(share, numeric):
    X, y, arms, effect = experiment(np.random.default_rng(0), 20_000, share, numeric)
    model = UpliftTree().fit(X, y, **arms)
    assert r2_score(effect, model.predict(X)) > 0.85
    assert {node.feature for node in model.tree_} == {"age", "plan", None}


@pytest.mark.parametrize("share", [0.5, 0.1, "by row"])
def test_one_effect_for_all_gives_one_leaf_whatever_the_spread(share):
    leaves, covered = [], []
    for rng in rngs(25):
        X, y, arms, _ = experiment(rng, 1500, share, numeric=True, varies=False)
        y = y + rng.lognormal(0, 1, len(y)) * np.where(X["noise"] > 1, 8, 1)
        rules = UpliftTree().fit(X, y, **arms).rules()
        leaves.append(rules.n_rows)
        covered.append(rules["low"][0] < 0.2 < rules["high"][0])
    assert sum(count > 1 for count in leaves) <= 1
    assert sum(covered) >= 21


@pytest.mark.parametrize("weighted", [False, True])
def test_leaves_show_both_arms_as_a_group_by_would(weighted):
    rng = np.random.default_rng(1)
    X, y, arms, _ = experiment(rng, 8000, "by row")
    weights = rng.uniform(0.5, 2, len(y)) if weighted else np.ones(len(y))
    model = UpliftTree().fit(X, y, weights, **arms)
    rules = model.rules().to_pandas().set_index("leaf")
    assert len(rules) > 1
    for leaf, line in rules.iterrows():
        for name, arm in (("treated", arms["treatment"]), ("control", ~arms["treatment"])):
            rows = (model.apply(X) == leaf) & arm
            assert line[name] == rows.sum()
            assert line[f"observed_{name}"] == pytest.approx(np.average(y[rows], 0, weights[rows]))


def test_with_nothing_to_adjust_for_the_estimate_is_welchs():
    rng = np.random.default_rng(2)
    treated = rng.random(3000) < 0.3
    y = rng.normal(5, 1 + treated) + treated
    rules = UpliftTree().fit(np.zeros((3000, 1)), y, treatment=treated).rules()
    expected = stats.ttest_ind(y[treated], y[~treated], equal_var=False).confidence_interval()
    assert rules["prediction"][0] == pytest.approx(y[treated].mean() - y[~treated].mean())
    assert 1 <= (rules["high"][0] - rules["low"][0]) / (expected.high - expected.low) < 1.03


def test_what_predicts_the_outcome_narrows_the_interval_and_does_not_bias_it():
    errors = []
    for rng in rngs(60):
        X, treated = rng.random((600, 3)), rng.random(600) < 0.5
        y = 30 * X[:, 0] + treated + rng.normal(size=600)
        root = UpliftTree().fit(X, y, treatment=treated).collapse(0).rules()
        half = (root["high"][0] - root["low"][0]) / 2
        errors.append((root["prediction"][0] - 1) / half * 1.96)
        assert half < 0.3  # the plain difference has 1.4
    assert 0.75 < np.std(errors) < 1.25
    assert abs(np.mean(errors)) < 0.4


def test_validate_and_gains_weigh_new_rows_by_their_chances():
    X, y, arms, _ = experiment(np.random.default_rng(3), 8000, "by row")
    model = UpliftTree().fit(X, y, **arms)
    X, y, arms, _ = experiment(np.random.default_rng(4), 4000, "by row")
    treated, chance, leaves = arms["treatment"], arms["propensity"], model.apply(X)

    def difference(rows):
        own, others = rows * treated / chance, rows * ~treated / (1 - chance)
        return np.average(y, weights=own) - np.average(y, weights=others)

    checked, gains = model.validate(X, y, **arms), model.gains(X, y, **arms)
    assert checked["observed"] == pytest.approx([difference(leaves == k) for k in checked["leaf"]])
    assert checked.scores["effect"] == pytest.approx(difference(leaves >= 0))
    steps = [difference(leaves == k) * np.mean(leaves == k) for k in gains["leaf"]]
    assert gains["qini"] == pytest.approx(np.cumsum(steps))
    assert (np.diff(gains["estimate"]) < 0).all()
    assert checked.scores["qini"] == model.score(X, y, **arms) > 0


def test_the_score_is_the_qini_area_over_that_of_a_perfect_order():
    X, y, arms, _ = experiment(np.random.default_rng(5), 20_000)
    model, treated = UpliftTree().fit(X, y, **arms), arms["treatment"]
    gain = np.where(treated, y / treated.mean(), y / (treated.mean() - 1))

    def area(order):
        steps = pd.Series(gain).groupby(-order).agg(["sum", "size"]).cumsum()
        x, curve = (np.append(0, steps[name]) / len(y) for name in ("size", "sum"))
        return np.trapezoid(curve, x) - curve[-1] / 2

    assert model.score(X, y, **arms) == pytest.approx(area(model.predict(X)) / area(gain), abs=0.01)
    assert model.collapse(0).score(X, y, **arms) == 0


@pytest.mark.parametrize("parameters", [{"significance": None}, {"max_leaf_nodes": 20}])
def test_every_leaf_has_rows_of_both_arms(parameters):
    rng = np.random.default_rng(6)
    X = rng.random((3000, 3))
    chance = np.where(X[:, 0] < 0.3, 0.02, 0.5)
    treated, y = rng.random(3000) < chance, rng.normal(size=3000)
    model = UpliftTree(min_samples_leaf=1, pruning=None, correction=False, **parameters)
    model.fit(X, y + 3 * treated * (X[:, 1] > 0.5), treatment=treated, propensity=chance)
    arms = pd.crosstab(model.apply(X), treated)
    assert len(arms) == model.get_n_leaves() > 2
    assert arms.to_numpy().min() >= 10


def test_a_thin_branch_does_not_take_its_siblings_splits_with_it():
    rng = np.random.default_rng(7)
    X, treated = rng.random((4000, 2)), rng.random(4000) < 0.5
    y = rng.normal(size=4000) + treated * (9.0 * (X[:, 0] < 0.2) + 3 * (X[:, 1] > 0.5))
    model = UpliftTree(max_depth=2).fit(X, y, treatment=treated)
    assert model.tree_.root.feature == "x0"
    tree = model.refit(
        X, y, 1.0 * ((X[:, 0] > 0.25) | ~treated), treatment=treated, propensity=0.5
    ).tree_
    is_thin = tree.target.model.too_thin(tree.nodes)
    left = replace(tree, nodes=without_thin_branches(tree.nodes, is_thin))
    assert [node.feature for node in left] == ["x1", None, None]


def test_whole_groups_can_be_randomised():
    leaves, covered = [], []
    for rng in rngs(30):
        store = np.repeat(np.arange(80), 25)
        X = np.column_stack([rng.random((80, 3))[store], rng.random(2000)])
        treated = (rng.random(80) < 0.5)[store]
        y = X[:, 3] + rng.normal(size=80)[store] + rng.normal(size=2000) + treated
        rules = UpliftTree().fit(X, y, groups=store, treatment=treated).rules()
        leaves.append(rules.n_rows)
        covered.append(rules["low"][0] < 1 < rules["high"][0])
    assert sum(count > 1 for count in leaves) <= 1
    assert sum(covered) >= 26
    assert "Rows that share" in str(UpliftTree().fit(X, y, treatment=treated))
    with pytest.raises(ValueError, match="pass groups"):  # once no columns are shared exactly
        UpliftTree().fit(rng.normal(X, 0.001), y, treatment=treated)


def test_counts_give_what_the_rows_that_they_stand_for_do():
    X, y, arms, _ = experiment(np.random.default_rng(8), 20_000, 0.3)
    rows = X[["plan", "visits"]].assign(old=X["age"] > 60, y=y, treated=arms["treatment"])
    table, columns = rows.value_counts().reset_index(), ["plan", "visits", "old"]
    model = UpliftTree(frequency_weights=True)
    each = model.fit(rows[columns], rows["y"], treatment=rows["treated"]).rules()
    summed = model.fit(table[columns], table["y"], table["count"], treatment=table["treated"])
    for name in ("treated", "control", "prediction", "low", "high"):
        assert summed.rules()[name] == pytest.approx(each[name], abs=1e-3)


def test_neither_the_order_of_the_rows_nor_the_outcomes_zero_matters():
    rng = np.random.default_rng(9)
    X, y, arms, _ = experiment(rng, 5000, 0.3, numeric=True)
    order, treated = rng.permutation(5000), arms["treatment"]
    expected = UpliftTree().fit(X, y, treatment=treated).predict(X)
    moved = UpliftTree().fit(X.iloc[order], y[order] + 1e6, treatment=treated[order])
    assert moved.predict(X) == pytest.approx(expected, abs=1e-6)
    assert UpliftTree().fit(X, y, treatment=~treated).predict(X) == pytest.approx(-expected)


def test_an_extreme_outcome_decides_no_split_and_stays_in_the_effect():
    X, y, arms, effect = experiment(np.random.default_rng(10), 8000, numeric=True)
    y[5] = 1e9
    with pytest.warns(UserWarning, match="1 extreme value .* in row 5") as caught:
        model = UpliftTree().fit(X, y, **arms)
    assert "median" not in str(caught[0].message)
    assert r2_score(effect, pd.Series(effect).groupby(model.apply(X)).transform("mean")) > 0.9
    difference = y[arms["treatment"]].mean() - y[~arms["treatment"]].mean()
    assert model.tree_.root.estimate[0] == pytest.approx(difference, rel=1e-3)
    assert list(model.adjustments(X, y, **arms)["row"]) == [5]
