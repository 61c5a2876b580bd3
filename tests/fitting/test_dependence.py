"""Rows that share values or lie close in time count for what they are worth, with no cliff."""

import numpy as np
import pandas as pd
import pytest
from oracles import KINDS, assert_same_tree, random_table
from scipy import signal, sparse
from sklearn.metrics import r2_score

import prunus
from prunus import TreeClassifier, TreeRegressor

rng = np.random.default_rng


def customers(seed, count, rows, step=0.0):
    """Five attributes and an effect for each customer, and an amount on each row."""
    g, customer = rng(seed), np.arange(count).repeat(rows)
    X = np.c_[g.normal(size=(count, 5))[customer], g.normal(size=len(customer))]
    return X, g.normal(size=count)[customer] + g.normal(size=len(X)) + step * (X[:, 5] > 0)


def days(seed, memory, per_day=1):
    """A step in x, and noise that keeps a share of itself from one day to the next."""
    g, day = rng(seed), np.arange(1500).repeat(per_day)
    noise = signal.lfilter([1], [1, -memory], g.normal(size=1500))
    X = pd.DataFrame({"date": pd.to_datetime(day, unit="D"), "x": g.normal(size=len(day))})
    return X, (X["x"] > 0) + noise[day] / noise.std() + (per_day > 1) * g.normal(size=len(day))


@pytest.mark.parametrize("count", [5, 7, 10, 20, 49, 50, 100, 500])
def test_any_number_of_customers_gives_the_real_split_alone(count):
    new, _ = customers(99, 500, 4)
    fits = [TreeRegressor().fit(*customers(s, count, 2000 // count, 1)) for s in range(7)]
    scores = [np.corrcoef(fit.predict(new), new[:, 5] > 0)[0, 1] for fit in fits]
    assert np.median(scores) > 0.95
    assert np.median([fit.get_n_leaves() for fit in fits]) == 2


@pytest.mark.parametrize("n_differing", [0, 1, 2, 3])
@pytest.mark.parametrize("n_values", [3, 100, 10**9])
def test_a_join_gives_the_tree_of_the_table_however_many_columns_it_adds(n_differing, n_values):
    X, y = random_table(0, 4000, ["continuous"] * 3 + ["few", "levels"], 2)

    def lines(rows):
        added = rng(1).integers(0, n_values, (n_differing, len(rows)))
        return X.iloc[rows].assign(**dict(zip("abc", added, strict=False))), y[rows]

    once, thrice = (TreeClassifier().fit(*lines(np.arange(800).repeat(k))) for k in (1, 3))
    new = lines(np.arange(800, 4000))
    assert thrice.score(*new) == pytest.approx(once.score(*new), abs=0.01)
    assert abs(thrice.get_n_leaves() - once.get_n_leaves()) <= 1
    assert "3.0 rows count as one" in str(thrice)


@pytest.mark.parametrize("n_rows", [1, 3, 9, 10, 50])
def test_a_few_rows_that_are_copied_often_are_found(n_rows):
    X, y = random_table(0, 2000, ["continuous"] * 6, 2, signal=0)
    rows = np.r_[:2000, np.arange(n_rows).repeat(40)]
    listed = TreeClassifier().fit(X.iloc[rows], y[rows]).adjustments(X.iloc[rows], y[rows])
    np.testing.assert_array_equal(listed["copy_of"], rows[2000:])


@pytest.mark.parametrize("form", ["float32", "sparse", "wide", "short"])
def test_copies_are_found_in_any_form(form):
    g, rows = rng(0), np.arange(600).repeat(2)
    X = {
        "float32": lambda: np.stack([x := g.normal(size=(600, 4)), x.astype("f4")], 1),
        "sparse": lambda: sparse.random_array((600, 900), density=0.01, rng=g).tocsr()[rows],
        "wide": lambda: g.integers(0, 2, (600, 100))[rows],
        "short": lambda: g.integers(0, 3, (600, 5))[rows],
    }[form]()
    model = TreeRegressor().fit(X.reshape(1200, -1), g.normal(size=600)[rows])
    assert "2.0 rows count as one" in str(model)


@pytest.mark.parametrize("share", [0.002, 0.01, 0.05])
@pytest.mark.parametrize("count", [40, 250])
@pytest.mark.parametrize("stray", ["blank", "zero", "any"])
def test_stray_cells_do_not_part_a_customers_rows(stray, count, share):
    leaves = []
    for seed in range(5):
        X, y = customers(seed, count, 4000 // count)
        strays = {"blank": np.nan, "zero": 0, "any": rng(8).normal(size=X.shape)}[stray]
        X = np.where(rng(seed + 9).random(X.shape) < share, strays, X)
        leaves.append(TreeRegressor().fit(X, y).get_n_leaves())
    assert leaves.count(1) >= 4


@pytest.mark.parametrize("is_named", [False, True])
def test_classes_that_are_more_clustered_than_the_rest_are_no_evidence(is_named):
    """Each customer buys at random, but always pays in the same way."""
    customer, leaves = np.arange(300).repeat(10), []
    for g in map(rng, range(20)):
        X, way = g.normal(size=(300, 5))[customer], g.choice(["card", "bank"], 300)[customer]
        y, groups = np.where(g.random(3000) < 0.6, "none", way), customer if is_named else None
        leaves.append(TreeClassifier().fit(X, y, groups=groups).get_n_leaves())
    assert leaves.count(1) >= 18


def test_copies_do_not_hide_the_customers_that_they_belong_to():
    X, y = customers(0, 100, 12)
    X[:, 5] = X[:, 5].round(3)
    assert TreeRegressor().fit(np.tile(X, (3, 1)), np.tile(y, 3)).get_n_leaves() == 1


@pytest.mark.parametrize("n_values", [12, 100])
@pytest.mark.parametrize("n_copies", [2, 5])
def test_customers_do_not_hide_the_copies_of_their_rows(n_values, n_copies):
    leaves = []
    for seed in range(10):
        X, y = customers(seed, 150, 8)
        X[:, 5] = rng(seed).integers(0, n_values, len(y))  # such as a month
        model = TreeRegressor().fit(X.repeat(n_copies, axis=0), y.repeat(n_copies))
        assert f"{1 - 1 / n_copies:.0%} of rows are copies" in str(model)
        assert "Rows that share x0, x1, x2, x3, x4 are" in str(model)
        leaves.append(model.get_n_leaves())
    assert leaves.count(1) >= 9


@pytest.mark.parametrize("rate", [0.03, 0.1, 0.5, 0.7, 1])
def test_months_without_a_claim_are_no_copies(rate):
    for seed in range(5):
        X = customers(seed, 250, 16)[0][:, :5]
        y = rng(seed).poisson(rate * (0.5 + (X[:, 0] > 0)))
        assert "copies" not in str(TreeRegressor().fit(X, y))


@pytest.mark.parametrize("beside", ["nothing", "noise", "price", "name"])
def test_a_category_that_decides_the_target_is_no_cluster(beside):
    product = np.arange(3000) % 150
    X = pd.DataFrame({"product": product.astype(str)})
    X["x"] = {
        "nothing": 0,
        "noise": rng(0).random(3000),
        "price": rng(0).random(150)[product],
        "name": rng(0).permutation(150).astype(str)[product],
    }[beside]
    for y, model in ((product % 7 < 3, TreeClassifier()), (np.sin(product), TreeRegressor())):
        assert model.fit(X, y).score(X, y) > 0.98


def test_products_with_attributes_are_a_sample_and_the_printout_names_the_other_reading():
    product, g = np.arange(6000) % 300, rng(0)
    X = pd.DataFrame(g.random((300, 2))[product], columns=["price", "weight"])
    X["product"] = product.astype(str)
    by_attributes, by_code = (X["price"] > 0.3) & (X["weight"] > 0.3), g.random(300)[product] < 0.5
    assert TreeClassifier().fit(X, by_attributes).score(X, by_attributes) == 1
    model = TreeClassifier().fit(X, by_code)
    assert model.get_n_leaves() == 1
    assert "groups: product.\nTo predict for these same groups again, pass robust" in str(model)
    assert TreeClassifier(robust=False).fit(X, by_code).score(X, by_code) == 1


def test_a_few_named_plans_differ_and_many_named_customers_are_set_aside():
    for count, rows, is_split in ((6, 300, True), (300, 6, False)):
        X, y = customers(0, count, rows)
        X = pd.DataFrame(X).add_prefix("x").assign(name=np.arange(count).repeat(rows).astype(str))
        assert TreeRegressor().fit(X, y).tree_.root.feature == ("name" if is_split else None)


def test_columns_that_recode_one_another_link_nothing():
    age = rng(0).integers(18, 90, 3000)
    X, y = np.c_[age, age**2, np.log(age), -age], np.sin(age / 5) + rng(1).normal(size=3000)
    assert not TreeRegressor().fit(X, y).tree_.notes


@pytest.mark.parametrize(("n_columns", "reach"), [(4, 2), (8, 2), (12, 1), (20, 0.6)])
def test_short_columns_that_go_together_link_nothing(n_columns, reach):
    g = rng(0)
    X = g.normal(1.5 * g.normal(size=(3000, 1)), size=(3000, n_columns)).clip(-reach, reach).round()
    assert not TreeRegressor().fit(X, g.normal(X.mean(axis=1), 0.5)).tree_.notes


@pytest.mark.parametrize(("memory", "per_day"), [(0.5, 1), (0.8, 1), (0.95, 1), (0, 5), (0.9, 5)])
def test_drifting_noise_is_not_split_on(memory, per_day):
    fits = [TreeRegressor().fit(*days(seed, memory, per_day)) for seed in range(5)]
    assert np.median([fit.get_n_leaves() for fit in fits]) == 2
    assert all("Neighbours in date are alike" in str(fit) for fit in fits)


@pytest.mark.parametrize(("n_days", "per_day"), [(40, 50), (90, 50), (365, 50), (90, 500)])
def test_days_of_many_rows_are_not_taken_for_as_many_changes(n_days, per_day):
    day, leaves = np.arange(n_days).repeat(per_day), []
    for g in map(rng, range(5)):
        X = pd.DataFrame({"date": pd.to_datetime(day, unit="D"), "x": g.normal(size=len(day))})
        y = (X["x"] > 0) + g.normal(size=n_days)[day] + g.normal(size=len(day))
        leaves.append(TreeRegressor().fit(X, y).get_n_leaves())
    assert np.median(leaves) == 2
    assert max(leaves) <= 5


@pytest.mark.parametrize("n_days", [2, 7, 30, 90])
def test_a_change_between_a_few_days_is_kept(n_days):
    day = np.arange(n_days).repeat(200)
    X, step = pd.DataFrame({"date": pd.to_datetime(day, unit="D")}), 1.0 * (day >= n_days / 2)
    model = TreeRegressor().fit(X, rng(0).normal(step))
    assert r2_score(step, model.predict(X)) > 0.95
    assert not model.tree_.notes


@pytest.mark.parametrize("n_days", [120, 365, 730, 2500])
def test_a_strong_season_is_kept(n_days):
    day = np.arange(n_days).repeat(5)
    X, season = pd.DataFrame({"date": pd.to_datetime(day, unit="D")}), 4 * np.sin(day / 58)
    assert r2_score(season, TreeRegressor().fit(X, rng(0).normal(season)).predict(X)) > 0.95


@pytest.mark.parametrize("memory", [0, 0.6])
def test_real_changes_in_time_are_kept(memory):
    X, y = days(0, memory)
    changes = 2.0 * (X.index > 900) + 4.0 * (X.index >= 1460)
    model = TreeRegressor().fit(X, y + changes)
    assert r2_score(changes + (X["x"] > 0), model.predict(X)) > 0.95
    assert bool(model.tree_.notes) == bool(memory)


@pytest.mark.parametrize("cause", ["customers", "groups", "time"])
def test_every_call_allows_for_dependent_rows(cause):
    X, y = customers(1, 100, 20)
    X, feature, given = pd.DataFrame(X).add_prefix("x"), "x0", {}
    if cause == "groups":
        X, given = X + rng(0).normal(0, 0.01, X.shape), {"groups": np.arange(2000) // 20}
    elif cause == "time":
        X, y = days(0, 0.95)
        y, feature = y - (X["x"] > 0), "date"
    model = TreeRegressor().fit(X, y, **given)
    fooled = TreeRegressor(robust=False).fit(X, y)
    assert fooled.candidates(0, X, y)["p_value"].min() < 1e-8
    assert model.candidates(0, X, y, **given)["p_value"].min() > 0.01
    edited = model.split(0, feature, X, y, **given)
    assert edited.tree_.root.p_value > 0.01
    assert edited.grow(0, X, y, **given).get_n_leaves() == 2
    assert edited.refit(X, y, **given).tree_.nodes.effective_rows[0] < len(y) / 5
    assert edited.stability(X, y, **given).n_rows == 1
    assert "useful" not in prunus.diagnose(model, X, y, **given).features["role"]


@pytest.mark.parametrize("n_classes", [0, 3])
def test_links_depend_on_neither_order_nor_threads(n_classes):
    X, y = random_table(0, 1200, KINDS, n_classes, missing=0.1)
    rows = np.arange(1200).repeat(rng(0).integers(1, 4, 1200))
    X, y = X.iloc[rows].assign(amount=rng(1).random(len(rows)).round(1)), y[rows]
    make, order = TreeClassifier if n_classes else TreeRegressor, rng(2).permutation(len(y))
    model = make().fit(X, y)
    assert "copies" in str(model)
    assert_same_tree(make(n_jobs=2, random_state=5).fit(X.iloc[order], y[order]), model)
    turned = X.iloc[:, ::-1]
    np.testing.assert_allclose(make().fit(turned, y).score(turned, y), model.score(X, y))


@pytest.mark.parametrize("seed", range(3))
def test_a_real_change_beside_other_effects_is_no_drift(seed):
    """A tree of all the columns leaves most of it in the residuals."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(3000, 4))).add_prefix("x")
    day = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(90, size=3000), "D")
    y = 0.7 * X.sum(axis=1) + (day.month == 2) + rng.normal(size=3000)
    model = TreeRegressor().fit(X.assign(day=day), y)
    assert not model.tree_.notes
