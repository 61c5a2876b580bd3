"""Held-out stretches of time cut back a tree of noise, and leave real changes alone."""

import numpy as np
import pandas as pd
import pytest
from oracles import assert_same_tree
from scipy import signal
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold

from prunus import SurvivalTree, TreeClassifier, TreeRegressor, UpliftTree

rng = np.random.default_rng


def days(seed, memory, per_day=1):
    """A step in x, and noise that keeps a share of itself from one day to the next."""
    g, day = rng(seed), np.arange(1500).repeat(per_day)
    noise = signal.lfilter([1], [1, -memory], g.normal(size=1500))
    X = pd.DataFrame({"date": pd.to_datetime(day, unit="D"), "x": g.normal(size=len(day))})
    return X, (X["x"] > 0) + noise[day] / noise.std() + (per_day > 1) * g.normal(size=len(day))


@pytest.mark.parametrize(("memory", "per_day"), [(0.5, 1), (0.8, 1), (0, 5), (0.9, 5)])
def test_drifting_noise_is_not_split_on(memory, per_day):
    fits = [TreeRegressor().fit(*days(seed, memory, per_day)) for seed in range(5)]
    assert np.median([fit.get_n_leaves() for fit in fits]) == 2
    assert any("Held-out stretches of date" in str(fit) for fit in fits)


@pytest.mark.parametrize(("n_days", "per_day"), [(40, 50), (90, 50), (365, 50), (90, 500)])
def test_days_of_many_rows_are_not_taken_for_as_many_changes(n_days, per_day):
    day, leaves = np.arange(n_days).repeat(per_day), []
    for g in map(rng, range(5)):
        X = pd.DataFrame({"date": pd.to_datetime(day, unit="D"), "x": g.normal(size=len(day))})
        y = (X["x"] > 0) + g.normal(size=n_days)[day] + g.normal(size=len(day))
        leaves.append(TreeRegressor().fit(X, y).get_n_leaves())
    assert np.median(leaves) == 2
    assert max(leaves) <= 6


@pytest.mark.parametrize("n_days", [2, 7, 30, 90])
def test_a_change_between_a_few_days_is_kept(n_days):
    day = np.arange(n_days).repeat(200)
    X, step = pd.DataFrame({"date": pd.to_datetime(day, unit="D")}), 1.0 * (day >= n_days / 2)
    model = TreeRegressor().fit(X, rng(0).normal(step))
    assert r2_score(step, model.predict(X)) > 0.95
    assert "are alike" not in str(model)


@pytest.mark.parametrize("n_days", [120, 365, 610, 730, 2500])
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


@pytest.mark.parametrize("seed", range(3))
def test_a_real_change_beside_other_effects_is_no_drift(seed):
    """A tree of all the columns leaves most of it in the residuals."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(3000, 4))).add_prefix("x")
    day = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(90, size=3000), "D")
    y = 0.7 * X.sum(axis=1) + (day.month == 2) + rng.normal(size=3000)
    model = TreeRegressor().fit(X.assign(day=day), y)
    plain = TreeRegressor(robust=False).fit(X.assign(day=day), y)
    assert model.get_n_leaves() == plain.get_n_leaves()


@pytest.mark.parametrize(
    "kind", ["classes", "mean", "poisson", "absolute_error", "survival", "uplift", "small", "cv"]
)
def test_every_kind_of_tree_is_judged(kind):
    ours, plain = [], []
    for g in map(rng, range(5)):
        day, treated = np.arange(150).repeat(40), g.random(6000) < 0.5
        X = pd.DataFrame({"date": pd.to_datetime(day, unit="D"), "x": g.normal(size=6000)})
        shock, noise = g.normal(size=150)[day], g.normal(size=6000)
        times = pd.DataFrame({"event": noise < 1, "time": g.exponential(np.exp(shock))})
        model, y = {
            "classes": (TreeClassifier(), shock + noise > 0),
            "mean": (TreeRegressor(), shock + noise),
            "poisson": (TreeRegressor(criterion="poisson"), g.poisson(np.exp(shock / 2))),
            "absolute_error": (TreeRegressor(criterion="absolute_error"), shock + noise),
            "survival": (SurvivalTree(), times),
            "uplift": (UpliftTree(), 2 * shock * treated + noise),
            "small": (TreeRegressor(max_leaf_nodes=12), shock + noise),
            "cv": (TreeRegressor(cv=5), shock + noise),
        }[kind]
        data = {"treatment": treated} if kind == "uplift" else {}
        ours.append(model.fit(X, y, **data).get_n_leaves())
        plain.append(model.set_params(robust=False).fit(X, y, **data).get_n_leaves())
    assert np.median(ours) <= 2
    assert min(plain) >= 10


def test_the_note_counts_the_leaves_and_the_larger_tree_stays_within_reach():
    X, y = days(0, 0.9, 5)
    model, plain = TreeRegressor().fit(X, y), TreeRegressor(robust=False).fit(X, y)
    assert f"stretches of date supported 2 of {plain.get_n_leaves()} leaves" in str(model)
    assert "p-values take the rows as independent" in str(model)
    np.testing.assert_allclose(model.prune(plain.get_n_leaves()).predict(X), plain.predict(X))
    assert model.adjustments(X, y).n_rows == 0
    assert model.collapse(0).grow(0, X, y).get_n_leaves() == 2


def test_the_users_folds_are_the_judge():
    X, y = days(0, 0.9, 5)
    fits = [TreeRegressor(cv=KFold(3), robust=robust).fit(X, y) for robust in (True, False)]
    np.testing.assert_allclose(fits[0].predict(X), fits[1].predict(X))
    assert "Held-out" not in str(fits[0])


def test_neither_the_order_of_rows_nor_a_seed_nor_threads_change_the_verdict():
    X, y = days(1, 0.8, 3)
    X.loc[::7, "date"], order = pd.NaT, rng(0).permutation(len(y))
    other = TreeRegressor(random_state=9, n_jobs=2).fit(X.iloc[order], y[order])
    assert_same_tree(other, TreeRegressor().fit(X, y))


def test_one_of_many_dates_is_judged():
    X, y = days(0, 0.9, 5)
    others = {f"d{k}": pd.to_datetime(rng(k).integers(0, 900, len(y)), unit="D") for k in range(20)}
    model = TreeRegressor().fit(X.assign(**others), y)
    assert str(model).count("Held-out") == str(model).count("stretches of date ") == 1
    assert model.get_n_leaves() == 2


@pytest.mark.parametrize("shock", [0, 0.5])
def test_intervals_go_by_the_totals_of_days(shock):
    covered, widths = [], []
    for g in map(rng, range(60)):
        day = np.arange(100).repeat(30)
        X = pd.DataFrame({"date": pd.to_datetime(day, unit="D"), "x": g.integers(0, 2, 3000)})
        y = X["x"] + shock * g.normal(size=100)[day] + g.normal(size=3000)
        rules = TreeRegressor(max_depth=1).fit(X, y).rules()
        truth = rules["prediction"].round()
        covered += [*((rules["low"] <= truth) & (truth <= rules["high"]))]
        widths += [*(rules["high"] - rules["low"])]
    assert np.mean(covered) > 0.92
    assert np.mean(widths) < 1.3 * 3.92 * np.sqrt(shock**2 / 100 + 1 / 1500)


@pytest.mark.parametrize("units", ["days", "customers"])
def test_a_small_effect_is_not_lost_with_the_noise_above_it(units):
    found = 0
    for g in map(rng, range(5)):
        unit, X = g.integers(0, 300, 3000), pd.DataFrame({"x": g.normal(size=3000)})
        if units == "days":
            X["date"] = pd.to_datetime(unit, unit="D")
        else:
            X[["a", "b", "c"]] = g.normal(size=(300, 3))[unit]
        y = 2 * g.normal(size=300)[unit] + 0.5 * (X["x"] > 0) + g.normal(size=3000)
        model = TreeRegressor().fit(X, y)
        found += model.tree_.used_inputs == (0,) and "as groups" in str(model)
    assert found >= 4


@pytest.mark.parametrize("count", [2, 3, 9])
def test_a_few_waves_of_a_survey_are_taken_at_face_value(count):
    g, wave = rng(0), np.arange(3000) % count
    X = pd.DataFrame({"date": pd.to_datetime(90 * wave, unit="D"), "x": g.normal(size=3000)})
    y = 5 * (wave % 2) + (X["x"] > 0) + g.normal(size=3000)
    assert_same_tree(TreeRegressor().fit(X, y), TreeRegressor(robust=False).fit(X, y))


def test_an_edit_drops_the_count_of_supported_leaves():
    model = TreeRegressor().fit(*days(0, 0.9, 5))
    assert "Held-out" in str(model)
    assert "Held-out" not in str(model.prune(n_leaves=8)) + str(model.collapse(0))
