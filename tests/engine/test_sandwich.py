"""The one test of a split: under weights and groups, and wherever a split is tested."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from prunus import SurvivalTree, TreeClassifier, TreeRegressor, UpliftTree

rng = np.random.default_rng
KINDS = ["two", "three", "mean", "poisson", "absolute_error", "survival", "uplift"]


def study(kind, g, effect):
    """A model, a target that rises with each row's ``effect``, and any further arguments."""
    z, treated = effect + g.normal(size=len(effect)), g.random(len(effect)) < 0.5
    life, end = g.exponential(np.exp(-effect)), g.exponential(2, len(effect))
    model, y = {
        "two": (TreeClassifier(), z > 0.5),
        "three": (TreeClassifier(), np.digitize(z, [0, 1])),
        "mean": (TreeRegressor(), z),
        "poisson": (TreeRegressor(criterion="poisson"), g.poisson(np.exp(effect / 2))),
        "absolute_error": (TreeRegressor(criterion="absolute_error"), z),
        "survival": (
            SurvivalTree(),
            pd.DataFrame({"event": life < end, "time": life.clip(0, end)}),
        ),
        "uplift": (UpliftTree(), z + 2 * effect * treated),
    }[kind]
    return model, y, {"treatment": treated} if kind == "uplift" else {}


@pytest.mark.parametrize("design", ["plain", "weights", "groups", "copies"])
@pytest.mark.parametrize("kind", KINDS)
def test_candidates_and_split_reproduce_the_p_value_of_the_fit(kind, design):
    for g in map(rng, range(3)):
        X = pd.DataFrame(g.random((900, 3)), columns=list("abc")).assign(constant=1.0)
        model, y, data = study(kind, g, 1.0 * (X["a"] > g.uniform(0.5, 0.85)).to_numpy())
        if design == "weights":
            data["sample_weight"] = g.lognormal(0, 0.5, 900)
        elif design == "groups":
            data["groups"] = g.integers(0, 60, 900)
        elif design == "copies":
            rows = np.arange(900).repeat(2)
            X, y = X.iloc[rows], y.iloc[rows] if kind == "survival" else y[rows]
            data = {name: values[rows] for name, values in data.items()}
        root = (
            model.set_params(max_depth=1, pruning=None, significance=1).fit(X, y, **data).tree_.root
        )
        best = model.candidates(0, X, y, **data)
        assert best["feature"][0] == root.feature
        assert np.log(best["p_value"][0]) == pytest.approx(np.log(root.p_value), rel=1e-6)
        forced = model.split(0, root.feature, X, y, **data).tree_.root
        assert np.log(forced.p_value) == pytest.approx(np.log(root.p_value), rel=1e-6)


@pytest.mark.parametrize("design", ["survey", "sampled", 10, 50])
@pytest.mark.parametrize("kind", KINDS)
def test_noise_seldom_splits(kind, design):
    splits = 0
    for g in map(rng, range(40)):
        X, effect, groups = g.normal(size=(1000, 4)), np.zeros(1000), None
        if isinstance(design, int):
            groups = np.arange(1000) % design
            X[:, :3], effect = g.normal(size=(design, 3))[groups], g.normal(size=design)[groups]
        model, y, data = study(kind, g, effect)
        is_high = y["event"] if kind == "survival" else y >= np.quantile(1.0 * y, 0.85)
        weights = {"survey": g.lognormal(size=1000), "sampled": np.where(is_high, 1, 20)}
        splits += model.fit(X, y, weights.get(design), groups=groups, **data).get_n_leaves() > 1
    assert splits <= 2


def test_a_split_between_groups_is_students_test_of_their_means():
    g, store = rng(0), np.arange(30).repeat(50)
    means = g.normal(size=30) + (np.arange(30) < 15)
    X, y = (store < 15)[:, None], means[store] + 0.5 * g.normal(size=1500)
    by_store = y.reshape(30, 50).mean(axis=1)
    expected = stats.ttest_ind(by_store[:15], by_store[15:]).pvalue
    found = TreeRegressor().fit(X, y, groups=store).candidates(0, X, y, groups=store)["p_value"][0]
    assert found == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("count", [3, 6, 20])
def test_a_few_groups_do_not_hide_a_step_within_them(count):
    for g in map(rng, range(5)):
        store = np.arange(2000) % count
        X = np.c_[g.normal(size=(count, 3))[store], g.normal(size=2000)]
        y = (X[:, 3] > 0) + g.normal(size=count)[store] + g.normal(size=2000)
        assert TreeRegressor().fit(X, y, groups=store).tree_.root.feature == "x3"


def test_shocks_within_groups_are_no_evidence():
    day, splits = np.arange(364).repeat(10), 0
    for g in map(rng, range(30)):
        X = np.c_[day % 7, (g.random(364) < 0.5)[day]]
        y = 0.7 * g.normal(size=364)[day] + g.normal(size=len(day))
        splits += TreeRegressor().fit(X, y, groups=day // 7).get_n_leaves() > 1
    assert splits <= 1


def test_sampled_non_events_lose_no_evidence_by_their_weights():
    g = rng(0)
    X = g.normal(size=(150_000, 3))
    y = g.random(150_000) < 0.004 * np.exp(0.8 * X[:, 0])
    drawn = y | (g.random(150_000) < 0.02)
    fits = (TreeClassifier().fit(X[drawn], y[drawn], w) for w in (np.where(y[drawn], 1, 50), None))
    weighted, plain = (fit.predict_proba(X)[:, 1] for fit in fits)
    assert roc_auc_score(y, weighted) > roc_auc_score(y, plain) - 0.03
    assert weighted.mean() == pytest.approx(y.mean(), rel=0.1)


def test_a_given_cut_and_a_refit_pay_nothing_for_selection():
    g = rng(0)
    X = pd.DataFrame({"age": g.integers(20, 80, 1200)})
    y = 0.3 * (X["age"] > 50) + g.normal(size=1200)
    given = TreeRegressor().fit(X, y).split(0, "age", X, y, at=50)
    for model, rows in (
        (given, X.index),
        (TreeRegressor().fit(X, y).refit(X[:600], y[:600]), X.index[:600]),
    ):
        rules, plain = model.rules(), y[rows].groupby(model.apply(X.loc[rows])).agg(["mean", "sem"])
        plain = plain.loc[rules["leaf"]]
        np.testing.assert_allclose(rules["prediction"], plain["mean"], atol=0.003)
        np.testing.assert_allclose(rules["high"] - rules["low"], 3.92 * plain["sem"], rtol=0.03)


def test_a_dominant_weight_does_not_stop_a_survival_tree():
    for g in map(rng, range(5)):
        X = g.normal(size=(2000, 2))
        model, y, _ = study("survival", g, 1.5 * (X[:, 0] > 0))
        assert model.fit(X, y, np.r_[2000, np.ones(1999)]).tree_.root.feature == "x0"


def test_an_uplift_tree_does_not_depend_on_the_order_of_the_columns():
    X = pd.DataFrame(rng(0).normal(size=(2000, 3)), columns=list("abc")).round({"c": 0})
    model, y, data = study("uplift", rng(1), 0.5 * (X["a"] > 0).to_numpy())
    y = y + X["b"] + X["c"]
    first, second = (model.fit(Z, y, **data).predict(X) for Z in (X, X[list("cba")]))
    np.testing.assert_allclose(first, second)


def test_a_trial_of_four_stores_is_not_biased():
    gaps = []
    for g in map(rng, range(30)):
        X, store = g.integers(0, 2, (2000, 1)), g.integers(0, 4, 2000)
        treated = (g.permutation(4) < 2)[store]
        y = 1.5 * X[:, 0] * treated + g.normal(size=2000)
        model = UpliftTree(smoothing=0, significance=1, pruning=None)
        gaps.append(np.ptp(model.fit(X, y, groups=store, treatment=treated).predict(X)))
    assert np.mean(gaps) == pytest.approx(1.5, abs=0.08)
