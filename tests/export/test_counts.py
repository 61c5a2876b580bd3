"""Counts equal a GROUP BY on apply, and scores equal scikit-learn's and SciPy's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from random_trees import PLAIN
from scipy import stats
from sklearn import metrics

from prunus import TreeClassifier, TreeRegressor

KINDS = ["two", "many", "number"]
WEIGHTS = ["none", "relative", "frequency"]


def sample(kind, weights, seed, n_rows=400):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=n_rows), "town": rng.choice(list("abcde"), n_rows)})
    y = X["x"] + (X["town"] > "b") + rng.normal(size=n_rows)
    X.loc[rng.random(n_rows) < 0.1, "x"] = np.nan
    if kind != "number":
        y = np.array(list("pqrs"))[np.digitize(y, [1.5] if kind == "two" else [0, 1, 2])]
    w = {"relative": rng.gamma(2, 30, n_rows), "frequency": rng.integers(1, 5, n_rows)}
    return X, np.asarray(y), w.get(weights)


def fitted(kind, weights):
    model = TreeRegressor() if kind == "number" else TreeClassifier()
    model.set_params(
        frequency_weights=weights == "frequency", significance=None, min_samples_leaf=15
    )
    return model.fit(*sample(kind, weights, 0)).prune(n_leaves=9)


def group_by(model, table, X, y, w):
    """The counted columns for the leaves of a table, in its order."""
    leaf, w = model.apply(X), np.ones(len(y)) if w is None else w
    if "label" in table:
        y = y == pd.Series(table["label"], table["leaf"])[leaf].to_numpy()
    rows = {"rows": w if model.frequency_weights else 1, "weight": w, "events": w * y}
    sums = pd.DataFrame(rows).groupby(leaf).sum().reindex(table["leaf"], fill_value=0)
    return sums.assign(observed=sums["events"] / sums["weight"])


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_count_equals_a_group_by(kind, weights):
    model, old, new = fitted(kind, weights), sample(kind, weights, 0), sample(kind, weights, 1, 60)
    nodes = pd.DataFrame(model.nodes()).query("is_leaf").rename(columns={"node": "leaf"})
    tables = [(model.rules(), old), (model.gains(), old), (nodes.to_dict("list"), old)]
    for table, rows in [*tables, (model.gains(*new), new), (model.validate(*new), new)]:
        expected = group_by(model, table, *rows)
        for name in expected if "events" in table else expected.drop(columns="events"):
            np.testing.assert_allclose(table[name], expected[name], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("kind", ["two", "number"])
def test_gains_accumulate_from_the_highest_estimate_down(kind, weights):
    model, (X, y, w) = fitted(kind, weights), sample(kind, weights, 1)
    gains, w = pd.DataFrame(model.gains(X, y, w)), np.ones(400) if w is None else w
    score, y = (model.predict_proba(X)[:, 1], y == "q") if kind == "two" else (model.predict(X), y)
    assert gains["estimate"].is_monotonic_decreasing
    for leaf in gains.itertuples():
        taken, own = score >= leaf.estimate, model.apply(X) == leaf.leaf
        assert leaf.cumulative_share == pytest.approx(np.average(taken, weights=w))
        assert leaf.cumulative_capture == pytest.approx((w * y)[taken].sum() / (w @ y))
        assert leaf.lift * leaf.share == pytest.approx((w * y)[own].sum() / (w @ y))
        if kind == "two" and 0 < leaf.observed < 1:
            shares = [np.average(own[side], weights=w[side]) for side in (y, ~y)]
            assert leaf.woe == pytest.approx(np.log(shares[0] / shares[1]))


def test_a_pure_leaf_has_a_finite_weight_of_evidence_and_an_empty_one_none():
    x = np.arange(9)[:, None]
    model = TreeClassifier(**PLAIN).fit(x, [0, 0, 0, 0, 1, 1, 1, 0, 0])
    assert model.gains()["woe"][0] == pytest.approx(np.log((3.5 / 3) / (0.5 / 6)))
    assert np.isnan(model.gains(x[:7], [0, 0, 0, 0, 1, 1, 1])["woe"]).sum() == 1


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_score_equals_the_standard_one(kind, weights):
    model, (X, y, w) = fitted(kind, weights), sample(kind, weights, 1)
    result, predicted, weighted = model.validate(X, y, w), model.predict(X), {"sample_weight": w}
    before, now = (x["weight"] / x["weight"].sum() for x in (model.rules(), result))
    expected = {"psi": ((now - before) * np.log(now / before)).sum()}
    if kind == "number":
        expected["r2"] = metrics.r2_score(y, predicted, **weighted)
        expected["rmse"] = metrics.root_mean_squared_error(y, predicted, **weighted)
        expected["mae"] = metrics.mean_absolute_error(y, predicted, **weighted)
        expected["deviance"] = metrics.mean_tweedie_deviance(y, predicted, **weighted)
    else:
        p = model.predict_proba(X)
        errors = ((p - (y[:, None] == model.classes_)) ** 2).sum(axis=1)
        expected["brier"] = np.average(errors, weights=w)
        if kind == "two":
            expected["brier"] = metrics.brier_score_loss(y == "q", p[:, 1], **weighted)
        expected["accuracy"] = metrics.accuracy_score(y, predicted, **weighted)
        expected["log_loss"] = metrics.log_loss(y, p, **weighted)
        score = p[:, 1] if kind == "two" else p
        expected["auc"] = metrics.roc_auc_score(y, score, multi_class="ovr", **weighted)
        confusion = pd.DataFrame(result.confusion).set_index("actual")
        np.testing.assert_allclose(confusion, metrics.confusion_matrix(y, predicted, **weighted))
    if kind == "two" and weights != "relative":
        score, y = (np.repeat(x, 1 if w is None else w) for x in (score, y))
        expected["ks"] = stats.ks_2samp(score[y == "p"], score[y == "q"]).statistic
    assert {name: result.scores[name] for name in expected} == pytest.approx(expected)


def test_observed_values_have_the_textbook_intervals():
    X, y, _ = sample("two", "none", 1)
    for leaf in pd.DataFrame(fitted("two", "none").validate(X, y)).itertuples():
        limits = stats.binomtest(leaf.events, leaf.rows).proportion_ci(method="wilson")
        assert [leaf.low, leaf.high] == pytest.approx(limits)
    model, (X, y, _) = fitted("number", "none"), sample("number", "none", 1)
    for leaf in pd.DataFrame(model.validate(X, y)).itertuples():
        limits = stats.ttest_1samp(y[model.apply(X) == leaf.leaf], 0).confidence_interval()
        assert [leaf.low, leaf.high] == pytest.approx(limits)


def test_a_few_rows_of_one_class_leave_only_the_ranking_undefined():
    X, _, _ = sample("two", "none", 1, 3)
    result = pickle.loads(pickle.dumps(fitted("two", "none").validate(X, ["p"] * 3)))
    undefined = {name for name, x in result.scores.items() if not np.isfinite(x)}
    assert undefined - {"ppv", "npv"} == {"auc", "auc_low", "auc_high", "ks", "sensitivity"}
    assert np.isnan(result["observed"][result["rows"] == 0]).all()


def test_an_unknown_class_counts_as_an_error_and_is_shown():
    model, (X, y, _) = fitted("two", "none"), sample("two", "none", 1)
    y[:7], y[7:10] = "z", "a"
    result, p = model.validate(X, y), model.predict_proba(X)
    assert result.scores["accuracy"] == pytest.approx((model.predict(X) == y).mean())
    assert result.scores["auc"] == pytest.approx(metrics.roc_auc_score(y == "q", p[:, 1]))
    errors = ((np.pad(p, ((0, 0), (0, 2))) - (y[:, None] == list("pqaz"))) ** 2).sum(axis=1)
    assert result.scores["brier"] == pytest.approx(errors.mean() / 2)
    totals = pd.DataFrame(result.confusion).set_index("actual").sum(axis=1)
    assert totals.to_dict() == pd.Series(y).value_counts().to_dict()
    assert "count as errors: a, z." in str(result)


@pytest.mark.parametrize("shift", [0, -5])
def test_gains_have_no_ratios_to_a_total_that_is_not_positive(shift):
    X = np.arange(100.0)[:, None]
    gains = TreeRegressor(max_depth=2).fit(X, (X[:, 0] - 49.5) / 30 + shift).gains()
    assert np.isnan([gains["lift"], gains["cumulative_capture"]]).all()
    assert gains["cumulative_share"][-1] == pytest.approx(1)
