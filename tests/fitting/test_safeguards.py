"""The default fit on data that misleads: copies, groups, extremes, rare events and many levels."""

import numpy as np
import pandas as pd
import pytest
from oracles import KINDS, assert_same_tree, plain, random_table
from scipy import stats
from sklearn.metrics import r2_score, roc_auc_score

import prunus
from prunus import TreeClassifier, TreeRegressor

PRUNERS = ["cost_complexity", "reduced_error", "significance", None]


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def default(y, **parameters):
    return (TreeRegressor if y.dtype == float else TreeClassifier)(**parameters)


@pytest.mark.parametrize("pruning", PRUNERS)
@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("weighted", [False, True])
def test_copies_of_noise_are_no_evidence(rng, pruning, n_classes, weighted):
    X, y = random_table(5, 500, KINDS, n_classes, missing=0.1, signal=0)
    rows = rng.permutation(np.arange(500).repeat(rng.integers(2, 6, 500)))
    w = rng.lognormal(0, 0.5, 500)[rows] if weighted else None
    X = X.iloc[rows].assign(number=np.arange(len(rows)))
    fooled = default(y, pruning=pruning, robust=False).fit(X, y[rows], w)
    assert fooled.get_n_leaves() > 3
    assert default(y, pruning=pruning).fit(X, y[rows], w).get_n_leaves() <= 1 + 2 * (
        pruning == "reduced_error"
    )


def test_a_tripled_table_gives_the_tree_of_the_table_and_says_so():
    X, y = random_table(0, 900, ["continuous"] * 4, 2)
    rows = np.arange(900).repeat(3)
    once, thrice = TreeClassifier().fit(X, y), TreeClassifier().fit(X.iloc[rows], y[rows])
    np.testing.assert_allclose(thrice.predict_proba(X), once.predict_proba(X))
    np.testing.assert_allclose(thrice.rules()["low"], once.rules()["low"])
    np.testing.assert_array_equal(thrice.rules()["rows"], 3 * once.rules()["rows"])
    assert "67% of rows are copies" in str(thrice)
    assert "copies" not in str(once)
    listed = thrice.adjustments(X.iloc[rows], y[rows])
    assert listed["row"].tolist() == [row for row in range(2700) if row % 3]
    np.testing.assert_array_equal(listed["copy_of"], listed["row"] // 3 * 3)


@pytest.mark.parametrize(
    ("n_values", "n_columns", "n_classes"),
    [(4, 4, 0), (2, 9, 0), (10**6, 2, 2), (2, 20, 2), (5, 9, 2)],
)
def test_a_doubled_table_of_short_rows_gives_the_tree_of_the_table(n_values, n_columns, n_classes):
    rng = np.random.default_rng(3)
    X = rng.integers(0, n_values, (900, n_columns))
    y = rng.normal(size=900) + (X[:, 0] >= n_values / 2)
    y, rows = (y > 0.5) if n_classes else y, rng.permutation(np.arange(900).repeat(2))
    once, twice = default(y).fit(X, y), default(y).fit(X[rows], y[rows])
    assert twice.adjustments(X[rows], y[rows]).n_rows == 900
    np.testing.assert_array_equal(twice.apply(X), once.apply(X))
    np.testing.assert_allclose(twice.rules()["low"], once.rules()["low"], rtol=0.02)


def test_the_replicates_of_a_factorial_experiment_count_in_full():
    X = np.tile(np.indices((4, 4, 4)).reshape(3, -1).T, (5, 1))
    y = X.sum(axis=1) > 4
    model = TreeClassifier().fit(X, y)
    assert (model.score(X, y), model.adjustments(X, y).n_rows) == (1, 0)


@pytest.mark.parametrize("coding", ["plain", "one_hot", "with_names"])
def test_rows_that_repeat_by_chance_count_in_full(rng, coding):
    X = pd.DataFrame(rng.integers(0, [60, 4, 2], (5000, 3)), columns=["town", "band", "flag"])
    y = rng.random(5000) < 0.1 + 0.2 * X["band"] * X["flag"]
    if coding == "one_hot":
        X = pd.get_dummies(X.astype(str))
    elif coding == "with_names":
        X["name"] = "town " + X["town"].astype(str)
    model = TreeClassifier().fit(X, y)
    assert model.adjustments(X, y).n_rows == 0
    np.testing.assert_array_equal(model.tree_.nodes.effective_rows, model.tree_.nodes.rows)


def test_customers_with_fixed_attributes_are_clusters(rng):
    customer = np.arange(200).repeat(12)
    X, y = rng.normal(size=(200, 4))[customer], rng.normal(size=200)[customer]
    y += rng.normal(size=2400)
    assert TreeRegressor().fit(X, y).get_n_leaves() == 1
    assert TreeRegressor().fit(X, y + 3 * (X[:, 2] > 0)).tree_.root.feature == "x2"


def test_copies_are_seen_within_groups(rng):
    X, y, day = rng.normal(size=(800, 4)), rng.normal(size=800), rng.integers(0, 40, 800)
    rows = np.arange(800).repeat(4)
    model = TreeRegressor(pruning=None).fit(X[rows], y[rows], groups=day[rows])
    assert model.get_n_leaves() == 1
    assert "75% of rows are copies" in str(model)


def test_groups_discount_only_the_columns_that_they_share(rng):
    shop = np.arange(80).repeat(40)
    X = pd.DataFrame(
        {"shop": shop.astype(str), "size": rng.random(80)[shop], "x": rng.random(3200)}
    )
    y = rng.normal(size=80)[shop] + 0.3 * (X["x"] > 0.5) + 0.3 * rng.normal(size=3200)
    model = TreeRegressor(pruning=None).fit(X, y, groups=shop)
    assert {node.feature for node in model.tree_} == {"x", None}
    assert "identifier of groups: shop" in str(model)
    assert "allow for the 80 groups" in str(model)
    low, high = model.prune(n_leaves=1).tree_.interval
    by_shop = stats.ttest_1samp(y.groupby(shop).mean(), 0).confidence_interval()
    assert high[0, 0] - low[0, 0] == pytest.approx(by_shop.high - by_shop.low, rel=0.05)


@pytest.mark.parametrize("pruning", PRUNERS)
@pytest.mark.parametrize("codes", [[999], [-9999] * 3, [999, -999, 1e9]])
def test_codes_for_unknown_decide_no_split_and_still_count(tmp_path, pruning, codes):
    X, y = random_table(0, 3000, ["continuous", "few"], 0, signal=3)
    spoilt = np.append(codes, y[len(codes) : 1000])
    clean = TreeRegressor(pruning=pruning).fit(X[:1000], y[:1000])
    with pytest.warns(UserWarning, match=f"y has {len(codes)} extreme value"):
        model = TreeRegressor(pruning=pruning).fit(X[:1000], spoilt)
    before, after = (np.corrcoef(m.predict(X[1000:]), y[1000:])[0, 1] ** 2 for m in (clean, model))
    assert after > before - 0.03
    assert model.adjustments(X[:1000], spoilt)["row"].tolist() == list(range(len(codes)))
    model = model.split(model.apply(X[:1])[0], "c0", X[:1000], spoilt)
    model.save(tmp_path / "model.json")
    rules = pd.DataFrame(prunus.load(tmp_path / "model.json").rules()).set_index("leaf")
    means = pd.Series(spoilt).groupby(model.apply(X[:1000])).mean()
    np.testing.assert_allclose(rules["observed"][means.index], means)
    assert np.ptp(rules["prediction"]) < np.ptp(y)
    assert model.predict(X[:1000]).sum() == pytest.approx(spoilt.sum())


def test_extremes_with_a_cause_are_kept_and_hide_nothing(rng):
    X = rng.random((4000, 3))
    y = np.where(X[:, 0] > 0.995, 8000, 3 * (X[:, 1] > 0.5) + rng.normal(size=4000))
    y[np.argmin(X[:, 0])] = 1e9
    with pytest.warns(UserWarning, match="1 extreme value"):
        model = TreeRegressor().fit(X, y)
    assert model.adjustments(X, y)["row"].tolist() == [np.argmin(X[:, 0])]
    assert np.ptp(model.predict([[1, 0, 0], [0.5, 0, 0]])) > 7000
    y[np.argmin(X[:, 0])] = 0
    found = TreeRegressor().fit(X, y).predict([[1, 0, 0], [0.5, 0, 0], [0.5, 1, 0]])
    np.testing.assert_allclose(found, [8000, 0, 3], atol=0.3, rtol=0.01)


def test_a_long_tail_and_rare_claims_are_kept(rng):
    X = rng.normal(size=(3000, 3))
    cost = np.exp(X[:, 0] + 1.5 * rng.normal(size=3000))
    for y in (cost, 1e4 * cost * (rng.random(3000) < 0.01), 5000.0 * (rng.random(3000) < 0.01)):
        model = TreeRegressor().fit(X, y)
        assert model.predict(X).sum() == pytest.approx(y.sum())
        assert model.rules()["low"].min() >= 0


def test_the_plain_tree_takes_rows_at_face_value():
    X, y = random_table(0, 200, ["continuous"] * 3, 0)
    y[0] = 1e6
    X, y = pd.concat([X, X]), np.tile(y, 2)
    np.testing.assert_allclose(plain("squared_error").fit(X, y).predict(X), y)


@pytest.mark.parametrize("heavy", [[5000], [1e6, 1e4, 300, 300]])
def test_a_few_heavy_weights_do_not_stop_growth_and_still_count(rng, heavy):
    X, w = rng.normal(size=(2000, 3)), np.append(heavy, np.ones(2000 - len(heavy)))
    y = X[:, 1] > 0
    model = TreeClassifier().fit(X, y, w)
    assert model.score(X, y) > 0.99
    assert model.tree_.root.estimate[1] == pytest.approx(np.average(y, weights=w))
    assert model.rules()["weight"].sum() == pytest.approx(w.sum())
    assert 0 <= model.predict_proba(X).min() <= model.predict_proba(X).max() <= 1


@pytest.mark.parametrize("n_classes", [0, 2])
def test_a_few_bad_levels_are_found_among_many(rng, n_classes):
    level = rng.integers(0, 600, 12_000)
    y = (rng.random(12_000) < np.where(level < 2, 0.95, 0.04)).astype(int if n_classes else float)
    X = pd.DataFrame({"merchant": level.astype(str)})
    model = default(y).fit(X, y)
    assert model.get_n_leaves() <= 4
    assert sorted(model.nodes()["levels"][0]) == ["0", "1"]


def test_many_small_differences_are_found_and_not_overstated(rng):
    effect, level = rng.normal(0, 0.25, 800), rng.integers(0, 800, 12_000)
    X = pd.DataFrame({"shop": level.astype(str)})
    found = TreeRegressor().fit(X, effect[level] + rng.normal(size=12_000)).predict(X)
    assert r2_score(effect[level], found) > 0.3
    assert 0.9 < np.polyfit(found, effect[level], 1)[0] < 1.4


def test_rare_events_keep_their_significant_splits(rng):
    gains = []
    for _ in range(8):
        X = rng.normal(size=(12_000, 4))
        y = rng.random(12_000) < 1 / (1 + np.exp(4.3 - X[:, 0] - 0.8 * X[:, 1]))
        ours, by_folds = (TreeClassifier(cv=cv).fit(X[:4000], y[:4000]) for cv in (None, 5))
        a, b = (roc_auc_score(y[4000:], m.predict_proba(X[4000:])[:, 1]) for m in (ours, by_folds))
        gains.append(a - b)
    assert np.mean(gains) > 0.01


@pytest.mark.parametrize("n_classes", [0, 2])
def test_intervals_hold_the_value_of_new_rows(n_classes):
    covered, quiet = [], []
    for seed in range(12):
        X, y = random_table(seed, 10_000, ["continuous"] * 3, n_classes)
        model = default(y).fit(X[:700], y[:700])
        rules, new = model.rules(), model.validate(X[700:], y[700:])
        covered += [*((rules["low"] <= new["observed"]) & (new["observed"] <= rules["high"]))]
        quiet += [*(new["p_value"] > 0.05)]
    assert 0.92 < np.mean(covered) < 0.995
    assert np.mean(quiet) > 0.93


@pytest.mark.parametrize("pruning", [None, "cost_complexity"])
def test_splits_that_fail_on_their_spread_leave_no_holes_in_the_numbers(rng, pruning):
    for _ in range(5):
        X = rng.normal(size=(2000, 2))
        model = TreeRegressor(significance=0.5, pruning=pruning)
        model.fit(X, X[:, 0] + rng.standard_t(2, 2000))
        assert [node.number for node in model.tree_] == list(range(len(model.tree_)))
        largest = model.prune(alpha=0).tree_
        assert sorted(node.number for node in largest) == list(range(len(largest)))


def test_row_order_does_not_decide_whether_a_level_of_copies_is_thin(rng):
    for _ in range(8):
        X = pd.DataFrame({"town": pd.Categorical(rng.integers(0, 200, 2000))})
        X["a"], X["b"] = rng.normal(size=(2, 2000))
        y = (X["a"] + rng.normal(size=200)[X["town"]] + rng.normal(size=2000) > 0).to_numpy()
        orders = (rng.permutation(6000) % 2000 for _ in range(2))
        a, b = (TreeClassifier().fit(X.iloc[rows], y[rows]).predict_proba(X) for rows in orders)
        np.testing.assert_allclose(a, b)


def test_the_weights_of_copies_do_not_bring_row_order_in(rng):
    X = rng.integers(0, 12, (300, 2)).repeat(2, axis=0)
    y, w = X[:, 0] + 6 * rng.normal(size=300).repeat(2) > 6, rng.lognormal(size=600)
    orders = (rng.permutation(600) for _ in range(2))
    a, b = (TreeClassifier().fit(X[rows], y[rows], w[rows]).predict_proba(X) for rows in orders)
    np.testing.assert_allclose(a, b)


@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "gamma", "tweedie"])
def test_smoothing_keeps_means_within_the_targets_and_keeps_their_total(criterion):
    X, y = np.arange(200.0)[:, None], np.repeat([5.0, 1, 5], [80, 80, 40])
    predicted = TreeRegressor(criterion=criterion, smoothing=20).fit(X, y).predict(X)
    assert 1 <= predicted.min() < predicted.max() <= 5
    assert predicted.sum() == pytest.approx(y.sum())


def test_class_weights_that_would_count_as_cases_draw_a_warning(rng):
    model = TreeClassifier(class_weight="balanced", frequency_weights=True)
    with pytest.warns(UserWarning, match="several cases"):
        model.fit(rng.normal(size=(200, 2)), rng.random(200) < 0.1)


def test_spread_alone_is_no_reason_to_split(rng):
    X, model = rng.random((600, 3)), TreeRegressor(pruning=None, max_depth=1)
    fits = (model.fit(X, rng.normal(size=600) * np.exp(2.5 * X[:, 0])) for _ in range(200))
    assert sum(fit.get_n_leaves() > 1 for fit in fits) <= 4


@pytest.mark.parametrize("kinds", [KINDS, ["few", "levels"]])
@pytest.mark.parametrize("n_classes", [0, 3])
def test_neither_row_order_nor_units_change_the_tree(rng, kinds, n_classes):
    X, y = random_table(0, 1200, kinds, n_classes, missing=0.1)
    order, w = rng.permutation(1200), rng.integers(1, 4, 1200)
    model = default(y).fit(X, y, w)
    assert_same_tree(default(y).fit(X.iloc[order], y[order], w[order]), model)
    X["c0"] *= 8
    np.testing.assert_array_equal(default(y).fit(X, y, w).nodes()["rows"], model.nodes()["rows"])


def test_a_clean_step_in_ten_rows_is_found():
    X, y = np.arange(10.0)[:, None], np.repeat([2.0, 7.0], 5)
    np.testing.assert_allclose(TreeRegressor().fit(X, y).predict(X), y)
