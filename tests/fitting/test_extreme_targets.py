"""Extreme targets and heavy tails stay in every total, and decide no split."""

import numpy as np
import pandas as pd
import pytest

import prunus
from prunus import TreeRegressor

rng = np.random.default_rng
pytestmark = pytest.mark.filterwarnings("ignore:y has .* extreme value")

TAILS = {
    "normal": lambda g, n: g.normal(size=n),
    "lognormal": lambda g, n: g.lognormal(0, 1.5, n),
    "pareto": lambda g, n: g.pareto(1.5, n),
    "mostly zeros": lambda g, n: (g.random(n) < 0.05) * g.lognormal(0, 1.5, n),
    "counts": lambda g, n: g.negative_binomial(0.2, 0.1, n).astype(float),
}


def score_with(spoil, n_rows=500):
    """The squared correlation with clean rows, as the median over a few tables."""
    scores = []
    for g in map(rng, range(5)):
        X = g.normal(size=(n_rows + 2000, 4))
        y = 40 + 12 * (X[:, 0] > 0) + 6 * X[:, 1] + 5 * g.normal(size=len(X))
        spoilt = spoil(y[:n_rows].copy())
        model = TreeRegressor().fit(X[:n_rows], spoilt)
        assert model.predict(X[:n_rows]).sum() == pytest.approx(spoilt.sum())
        scores.append(np.corrcoef(model.predict(X[n_rows:]), y[n_rows:])[0, 1] ** 2)
    return np.median(scores)


@pytest.mark.parametrize("count", range(1, 21))
def test_any_few_slips_of_unit_do_no_harm(count):
    for factor, n_rows in ((10, 500), (100, 150), (1000, 500)):
        spoilt = score_with(lambda y, by=factor: np.r_[by * y[:count], y[count:]], n_rows)
        assert spoilt > score_with(np.copy, n_rows) - 0.03 - 1.2 * count / n_rows


@pytest.mark.parametrize("times", [1.5, 2, 3, 5, 9, 11, 30, 100])
@pytest.mark.parametrize("count", [1, 5])
def test_codes_at_any_distance_do_no_harm(times, count):
    def spoil(y):
        y[:count] = np.median(y) + times * np.abs(y - np.median(y)).max()
        return y

    assert score_with(spoil) > score_with(np.copy) - 0.04


@pytest.mark.parametrize("tail", TAILS)
def test_honest_tails_are_seldom_called_extreme_and_keep_their_total(tail):
    g, adjusted = rng(0), 0
    for n_rows in [60, 300, 1500] * 100:
        X, y = g.normal(size=(n_rows, 3)).round(1), TAILS[tail](g, n_rows)
        model = TreeRegressor().fit(X, y)
        adjusted += "extreme target" in model.adjustments(X, y)["adjustment"]
        assert model.predict(X).sum() == pytest.approx(y.sum())
    assert adjusted <= 6


@pytest.mark.parametrize(("rare", "common"), [(0.005, 0.08), (0.03, 0.03), (0, 0.003)])
def test_a_dear_plan_is_revenue_if_many_buy_it_or_a_column_predicts_it(rare, common):
    g = rng(0)
    X = g.normal(size=(20_000, 3))
    buys = g.random(20_000) < np.where(X[:, 0] > 0.5, common, rare)
    y = np.where(buys, 499, g.choice([0, 5, 9.99], 20_000))
    assert TreeRegressor().fit(X, y).predict(X).sum() == pytest.approx(y.sum())


def test_the_copies_of_a_long_tail_are_no_extremes():
    for g in map(rng, range(40)):
        X, y = g.normal(size=(400, 4)).repeat(5, axis=0), g.pareto(1.5, 400).repeat(5)
        assert "extreme target" not in TreeRegressor().fit(X, y).adjustments(X, y)["adjustment"]


@pytest.mark.parametrize("code", [30_000, 9.97e36])
def test_extremes_that_move_the_mean_draw_a_warning_and_widen_the_intervals(code):
    g = rng(0)
    X, y = g.random((5000, 3)), g.lognormal(4, 0.5, 5000)
    without, y[[7, 900, 4000]] = np.delete(y, [7, 900, 4000]).mean(), code
    with pytest.warns(UserWarning, match="3 extreme values .* in row 7, .* in row 900") as caught:
        model = TreeRegressor().fit(X, y)
    assert f"and {without:.4g} without" in str(caught[0].message)
    assert "criterion='absolute_error'" in str(caught[0].message)
    assert "targets winsorised" in str(model)
    half = (model.rules()["high"] - model.rules()["prediction"])[0]
    assert half == pytest.approx(1.96 * y.std() / 5000**0.5, rel=0.05)


def test_steps_are_found_under_a_heavy_tail():
    found = []
    for g in map(rng, range(10)):
        X = g.normal(size=(2000, 5))
        truth = (X[:, 0] > 0) + 0.6 * (X[:, 1] > 0)
        predicted = TreeRegressor().fit(X, truth + g.lognormal(-2, 2, 2000)).predict(X)
        found.append(1 - np.var(predicted - truth) / truth.var())
    assert np.mean(found) > 0.8


def test_a_heavy_tail_that_the_columns_explain_stays_where_it_is():
    X = rng(0).normal(size=(23_000, 3))
    y = np.exp(X[:, 0] + 0.1 * X[:, 1])
    ours, plain = (TreeRegressor(robust=r).fit(X[:3000], y[:3000]) for r in (True, False))
    assert ours.score(X[3000:], y[3000:]) > plain.score(X[3000:], y[3000:]) - 0.03


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_edits_and_files_keep_the_total_and_the_observed_means(tmp_path, signed, weighted):
    g = rng(0)
    X, w = g.normal(size=(3000, 3)), g.uniform(0.5, 1, 3000) if weighted else np.ones(3000)
    y = np.exp(X[:, 0]) * (2 + g.standard_t(2, 3000) if signed else g.lognormal(0, 1.5, 3000))
    model = TreeRegressor().fit(X, y, w)
    edited = model.split(1, "x2", X, y, sample_weight=w).grow(1, X, y, sample_weight=w)
    edited.save(tmp_path / "model.json")
    for each in (model, prunus.load(tmp_path / "model.json"), model.refit(X, y, w)):
        assert each.predict(X) @ w == pytest.approx(y @ w)
        assert signed or each.predict(X).min() > 0
        rules, leaves = pd.DataFrame(each.rules()).set_index("leaf"), each.apply(X)
        means = np.bincount(leaves, w * y)[rules.index] / np.bincount(leaves, w)[rules.index]
        np.testing.assert_allclose(rules["observed"], means)
    few = X[:, 0] > 0
    again = model.refit(X[few], y[few], w[few])
    assert again.predict(X[few]) @ w[few] == pytest.approx(y[few] @ w[few])
