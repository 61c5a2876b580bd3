"""Poisson, gamma and Tweedie trees."""

import numpy as np
import pandas as pd
import pytest
from oracles import KINDS, PLAIN, every_split, random_table, rows_of_nodes
from scipy import stats
from sklearn.metrics import d2_tweedie_score, mean_tweedie_deviance, r2_score
from sklearn.tree import DecisionTreeRegressor

import prunus
from prunus import TreeRegressor

POWERS = [1, 1.3, 1.5, 2]


def regressor(power, **parameters):
    criterion = {1: "poisson", 2: "gamma"}.get(power, "tweedie")
    return TreeRegressor(criterion=criterion, tweedie_power=power, **parameters)


def claims(seed, n_rows, power, kinds=KINDS, missing=0.0, frequency=0.5):
    """A table, the target for each unit of exposure, and the exposure."""
    X, score = random_table(seed, n_rows, kinds, 0, missing, signal=3)
    rng = np.random.default_rng(seed)
    exposure, mean = rng.uniform(0.1, 2, n_rows), np.exp((score - score.mean()) / score.std() * 0.7)
    counts = rng.poisson(frequency * mean * exposure)
    y = {1: counts / exposure, 2: rng.gamma(2, mean)}.get(power, rng.gamma(counts, 900) / exposure)
    return X, y, exposure


def deviance(y, w, power):
    mean = np.average(y, weights=w)
    if power == 1:
        return 2 * w @ (y * np.log(np.where(y > 0, y, 1) / mean))
    if power == 2:
        return -2 * w @ np.log(y / mean)
    return 2 * w @ (y ** (2 - power) - mean ** (2 - power)) / (1 - power) / (2 - power)


@pytest.mark.parametrize("power", POWERS)
@pytest.mark.parametrize("seed", range(4))
def test_each_split_leaves_the_least_deviance_of_all(seed, power):
    kinds = [KINDS[seed], KINDS[seed + 3]]
    X, y, w = claims(seed, [60, 330][seed % 2], power, kinds, missing=0.1 * (seed > 0))
    w, share = (w, 0.05) if seed < 3 else (np.ones(len(y)), 0)
    model = regressor(power, **PLAIN, max_depth=2, min_weight_fraction_leaf=share).fit(X, y, w)
    reach = rows_of_nodes(model, X)
    for node in [node for node in model.tree_ if node.children]:
        rows = reach[node.number]
        own, weights = y[rows], w[rows]
        losses = [
            sum(deviance(own[side], weights[side], power) for side in (left, ~left))
            for name in X
            for left in every_split(X.loc[rows, name])
            if all(own[s].any() and weights[s].sum() >= share * w.sum() for s in (left, ~left))
        ]
        found = [deviance(y[reach[c.number]], w[reach[c.number]], power) for c in node.children]
        assert sum(found) == pytest.approx(min(losses), rel=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_plain_poisson_tree_is_scikit_learns(weighted):
    X, y, w = claims(0, 3000, 1, ["float32", "float32", "few"])
    limits = {"max_depth": 5, "min_samples_leaf": 10, "min_weight_fraction_leaf": 0.01}
    data = X, y, w if weighted else None
    expected = DecisionTreeRegressor(criterion="poisson", **limits).fit(*data).predict(X)
    np.testing.assert_allclose(regressor(1, **PLAIN | limits).fit(*data).predict(X), expected)


@pytest.mark.parametrize("power", POWERS)
@pytest.mark.parametrize("pruning", ["cost_complexity", "reduced_error", "significance", None])
def test_estimates_are_positive_and_add_up_to_the_actual_total(power, pruning):
    X, y, w = claims(1, 2000, power, ["continuous", "levels"])
    model = regressor(power, pruning=pruning).fit(X, y, w)
    low, high = model.tree_.interval
    assert model.get_n_leaves() > 2
    assert model.predict(X) @ w == pytest.approx(y @ w)
    assert ((low > 0) & (low < model.tree_.estimate) & (model.tree_.estimate < high)).all()
    loss = model.tree_.nodes.stats["deviance"][0] * w.sum()
    assert loss == pytest.approx(deviance(y, w, power))


def test_shrinkage_follows_claims_and_exposure_and_not_rows():
    rng = np.random.default_rng(0)
    young = np.arange(4000) < 400
    counts = 1.0 * (rng.random(4000) < np.where(young, 0.08, 0.02))
    model = regressor(1, pruning=None, smoothing=10)
    yearly = model.fit(young[:, None], counts).predict([[True]])[0]
    # The same year as twelve monthly rows, with any claim in the first.
    monthly = np.outer(counts, [12] + [0] * 11).ravel()
    model.fit(young.repeat(12)[:, None], monthly, np.full(48_000, 1 / 12))
    assert model.predict([[True]])[0] == pytest.approx(yearly, rel=0.01)
    assert counts.mean() < yearly < 0.8 * counts[young].mean()


@pytest.mark.parametrize("power", POWERS)
def test_scores_are_scikit_learns(power):
    X, y, w = claims(2, 1500, power, ["continuous", "few"])
    model = regressor(power).fit(X[:1000], y[:1000], w[:1000])
    X, y, w = X[1000:], y[1000:], w[1000:]
    scores, pair = model.validate(X, y, w).scores, (y, model.predict(X))
    for name, score in (("deviance", mean_tweedie_deviance), ("d2", d2_tweedie_score)):
        assert scores[name] == pytest.approx(score(*pair, sample_weight=w, power=power))
    assert model.score(X, y, w) == pytest.approx(r2_score(*pair, sample_weight=w))


def test_the_error_of_the_validation_loss_is_that_of_the_rows_deviances():
    X, y, _ = claims(3, 1000, 2, ["continuous"])
    model = regressor(2).fit(X[:600], y[:600], X_val=X[600:], y_val=y[600:])
    ratio, root = y[600:] / y[:600].mean(), model.pruning_path_
    losses = 2 * (ratio - 1 - np.log(ratio))
    assert root["validation_loss"][-1] == pytest.approx(losses.mean())
    assert root["validation_se"][-1] == pytest.approx(losses.std() / 20)


def test_a_count_has_about_the_exact_poisson_interval():
    counts = 1.0 * (np.arange(20_000) < 30)
    low, high = regressor(1).fit(np.zeros((20_000, 1)), counts).tree_.interval
    exact = stats.chi2.ppf([0.025, 0.975], [60, 62]) / 2
    assert 20_000 * np.array([low[0, 0], high[0, 0]]) == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_overdispersion_and_heavy_tails_are_not_taken_for_signal(power):
    rng = np.random.default_rng(0)
    X, w = rng.normal(size=(800, 5)), rng.uniform(0.05, 1, 800)
    model, splits = regressor(power, pruning=None, max_depth=1), 0
    for _ in range(150):
        counts, cost = rng.poisson(w * rng.gamma(0.3, 3, 800)), rng.lognormal(0, 1.5, 800)
        y = {1: counts / w, 1.5: counts * cost / w, 2: cost}[power]
        splits += model.fit(X, y, w).get_n_leaves() > 1
    assert splits <= 3


@pytest.mark.parametrize("power", [1, 2])
def test_frequency_weights_are_repeated_rows(power):
    X, y, _ = claims(4, 500, power, ["few", "levels"])
    counts = np.arange(500) % 3 + 1
    counted = regressor(power, pruning=None, frequency_weights=True).fit(X, y, counts)
    repeated = regressor(power, pruning=None).fit(X.loc[X.index.repeat(counts)], y.repeat(counts))
    np.testing.assert_allclose(counted.predict(X), repeated.predict(X))
    np.testing.assert_allclose(counted.tree_.nodes.log_p, repeated.tree_.nodes.log_p, rtol=1e-6)


def test_tables_show_exposure_and_events_and_survive_a_file(tmp_path):
    X, y, w = claims(5, 1500, 1.3, ["continuous", "levels"])
    regressor(1.3).fit(X, y, w).save(tmp_path / "model.json")
    model = prunus.load(tmp_path / "model.json")
    rules = pd.DataFrame(dict(model.rules()))
    assert (rules["weight"].sum(), rules["events"].sum()) == pytest.approx((w.sum(), y @ w))
    assert model.predict(X) @ w == pytest.approx(y @ w)
    assert model.prune(n_leaves=2).predict(X) @ w == pytest.approx(y @ w)
    assert "exposure" in str(model)


def test_a_single_claim_gives_one_positive_leaf():
    model = regressor(1).fit(np.arange(50.0)[:, None], np.arange(50) == 7)
    assert model.predict([[3]]) == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("parameters", "y", "cause"),
    [
        ({"criterion": "poisson"}, [1, 2, -1, 0], "zero or more, but it is -1 in row 2"),
        ({"criterion": "gamma"}, [1, 0, 2, 3], "above zero.*tweedie"),
        ({"criterion": "tweedie"}, [0, 0, 0, 0], "all are zero"),
        ({"criterion": "tweedie", "tweedie_power": 0.5}, [1, 2, 3, 4], "tweedie_power"),
        ({"min_weight_fraction_leaf": 0.6}, [1, 2, 3, 4], "min_weight_fraction_leaf"),
    ],
)
def test_what_cannot_be_modelled_is_refused(parameters, y, cause):
    with pytest.raises(ValueError, match=cause):
        TreeRegressor(**parameters).fit([[0], [1], [2], [3]], y)


@pytest.mark.parametrize("criterion", ["poisson", "gamma", "tweedie"])
def test_the_score_is_r2_even_of_targets_that_have_no_deviance(criterion):
    rng = np.random.default_rng(0)
    X, weights = rng.random((300, 1)), rng.random(300)
    y = rng.gamma(4, 1 + 3 * (X[:, 0] > 0.5))
    model = TreeRegressor(criterion=criterion).fit(X, y)
    y[:2] = 0, -1
    expected = r2_score(y, model.predict(X), sample_weight=weights)
    assert model.score(X, y, weights) == pytest.approx(expected)
