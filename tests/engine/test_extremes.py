"""Weights, exposures and targets of any size give sound figures, or an error that names the cause.

These cases are also what .ci/sanitize feeds to the bounds checks and sanitizers.
"""

import os
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_tweedie_deviance

import prunus
from prunus import TreeClassifier, TreeRegressor

N_EXAMPLES = int(os.environ.get("PRUNUS_EXAMPLES", 40))
RARE_SEEDS = (198, 676, 895)  # squares that underflow, a loss that overflows, a mean that cancels
POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}
CRITERIA = ["entropy", "gini", "squared_error", *POWERS, "absolute_error"]
PRUNERS = [{}, {"pruning": "cost_complexity"}, {"pruning": "reduced_error"}, {"pruning": None}]
OPTIONS = [
    *[{}] * 3,
    {"robust": False},
    {"smoothing": 0},
    {"smoothing": 20},
    {"lookahead": 1},
    {"max_leaf_nodes": 6},
    {"frequency_weights": True},
    {"monotonic_cst": {"x": 1}},
    {"min_weight_fraction_leaf": 0.01},
    {"correction": False, "significance": None, "min_samples_leaf": 1},
]


def table(rng, n_rows):
    X = pd.DataFrame(
        {
            "x": rng.normal(size=n_rows),
            "few": rng.integers(0, 6, n_rows),
            "level": pd.Categorical(rng.integers(0, 14, n_rows)),
        }
    )
    return X, np.exp((X["x"] > 0) + 0.3 * X["few"]).to_numpy()


def magnitudes(rng, X, decades):
    """Powers of ten: for no row, one, a few, a region or all, or another for each row."""
    n_rows, exponent = len(X), rng.choice([-1, 1]) * rng.choice(decades)
    one = np.arange(n_rows) == rng.choice([0, rng.integers(n_rows)])
    choices = [0, one, rng.random(n_rows) < 0.05, X["few"] == 2, X["x"] > 0, 1, rng.random(n_rows)]
    return 10.0 ** (exponent * np.broadcast_to(choices[rng.integers(len(choices))], n_rows))


def extreme_case(seed, criterion):
    rng = np.random.default_rng([seed, CRITERIA.index(criterion)])
    X, mean = table(rng, rng.choice([3, 12, 60, 400, 1500]))
    weights = rng.uniform(0.5, 1, len(X)) * magnitudes(rng, X, [8, 15, 20, 40, 100, 170, 307])
    parameters = {"criterion": criterion} | rng.choice(PRUNERS) | rng.choice(OPTIONS)
    if criterion in ("entropy", "gini"):
        n_classes = 2 if "monotonic_cst" in parameters else rng.choice([2, 4])
        y = rng.poisson(mean / 3).clip(0, n_classes - 1)
        return TreeClassifier(**parameters), X, y, weights
    y = rng.gamma(2, mean) if criterion == "gamma" else rng.poisson(mean / 3).astype(float)
    if criterion == "squared_error":
        y -= rng.choice([0, 2])
    # An ordinary amount on each exposure, or else a target that is extreme on its own.
    scale = 1 / weights if rng.random() < 0.4 else magnitudes(rng, X, [8, 15, 20, 40, 100, 148])
    with np.errstate(over="ignore"):
        return TreeRegressor(**parameters), X, y * scale, weights if rng.random() < 0.9 else None


def assert_sound(model, X, y, weights):
    tree, shares = model.tree_, None if weights is None else weights / weights.max()
    is_classifier = isinstance(model, TreeClassifier)
    low, high = (0, 1) if is_classifier else (y.min(), y.max())
    slack = 1e-9 * (high - low) + 1e-12 * abs(high)
    for figures in (tree.estimate, tree.observed):
        assert ((low - slack <= figures) & (figures <= high + slack)).all()
        assert low < 0 or (figures >= 0).all()
    assert np.isfinite(model.feature_importances_).all()
    assert np.isfinite(model.shap_values(X[:20])).all()
    assert not re.search(r"\bnan\b", str(model))
    if is_classifier:
        np.testing.assert_allclose(tree.estimate.sum(axis=1), 1)
    elif model.criterion in POWERS:
        assert (model.predict(X) > 0).all()
        total = np.average(model.predict(X), weights=shares)
        np.testing.assert_allclose(total, np.average(y, weights=shares), rtol=1e-4)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", sorted({*range(N_EXAMPLES), *RARE_SEEDS}))
def test_extreme_figures_give_a_sound_tree_or_a_named_error(seed, criterion, tmp_path):
    model, X, y, weights = extreme_case(seed, criterion)
    try:
        model.fit(X, y, weights)
    except ValueError as error:
        causes = ("the limit", "needs some y above zero")
        if any(cause in str(error) for cause in causes):
            return
        raise
    assert_sound(model, X, y, weights)
    model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(prunus.load(tmp_path / "model.json").predict(X), model.predict(X))


@pytest.mark.filterwarnings("ignore:y has")
@pytest.mark.parametrize("decades", [20, 38, 100])
@pytest.mark.parametrize("seed", range(3))
def test_light_rows_with_huge_targets_leave_every_mean_its_digits(seed, decades, tmp_path):
    rng = np.random.default_rng(seed)
    X, mean = table(rng, 400)
    weights = rng.uniform(0.5, 1, 400) * np.where(np.arange(400) == 7, 10.0**decades, 1)
    y = rng.gamma(2, mean) / weights
    model = TreeRegressor().fit(X, y, weights)
    tree, paths = model.tree_, model.decision_path(X).toarray().astype(bool)
    means = [np.average(y[rows], weights=weights[rows]) for rows in paths.T[tree.nodes.number]]
    np.testing.assert_allclose(tree.observed[:, 0], means, rtol=1e-7)
    model.save(tmp_path / "model.json")


def test_a_refit_on_a_far_smaller_scale_keeps_its_means_and_spreads():
    rng = np.random.default_rng(0)
    X, mean = table(rng, 1500)
    y = rng.normal(mean)
    model = TreeRegressor().fit(X, 1e20 + 1e18 * y).refit(X, y)
    expected = pd.Series(y).groupby(model.apply(X)).agg(["mean", "std"]).loc[model.rules()["leaf"]]
    np.testing.assert_allclose(model.rules()["observed"], expected["mean"])
    np.testing.assert_allclose(model.rules()["std"], expected["std"])


def portfolio(seed, criterion, exposure):
    """One claim, in the first row or another, has a tiny exposure."""
    rng = np.random.default_rng(seed)
    X, mean = table(rng, 2000)
    weights = rng.uniform(0.1, 1, len(X))
    amounts = rng.gamma(2, mean * weights) if criterion == "gamma" else rng.poisson(mean * weights)
    row = seed % 2 * rng.integers(len(X))
    amounts[row], weights[row] = 1, exposure
    return X, amounts / weights, weights


@pytest.mark.parametrize("criterion", POWERS)
@pytest.mark.parametrize("exposure", [1e-15, 1e-18, 1e-25])
@pytest.mark.parametrize("pruning", PRUNERS[:2], ids=str)
@pytest.mark.parametrize("seed", range(2))
def test_a_claim_on_a_tiny_exposure_is_one_more_claim(seed, pruning, exposure, criterion):
    X, y, weights = portfolio(seed, criterion, exposure)
    model = TreeRegressor(criterion=criterion, **pruning).fit(X, y, weights)
    assert_sound(model, X, y, weights)
    np.testing.assert_allclose(model.predict(X) @ weights, y @ weights, rtol=1e-9)
    raw = TreeRegressor(criterion=criterion, pruning=None, smoothing=0)
    usual = raw.fit(*portfolio(seed, criterion, 1e-7)).predict(X)
    np.testing.assert_allclose(raw.fit(X, y, weights).predict(X), usual, rtol=1e-6)


@pytest.mark.parametrize("criterion", POWERS)
@pytest.mark.parametrize("exposure", [1e-15, 1e-25])
def test_each_node_has_the_mean_and_the_deviance_of_its_rows(exposure, criterion):
    X, y, weights = portfolio(0, criterion, exposure)
    model = TreeRegressor(criterion=criterion, pruning=None, max_depth=3).fit(X, y, weights)
    nodes, paths = model.tree_.nodes, model.decision_path(X).toarray().astype(bool)
    for position, rows in enumerate(paths.T[nodes.number]):
        mean = np.average(y[rows], weights=weights[rows])
        deviance = mean_tweedie_deviance(
            y[rows], np.full(rows.sum(), mean), sample_weight=weights[rows], power=POWERS[criterion]
        )
        assert nodes.value[position, 0] == pytest.approx(mean, rel=1e-12)
        assert nodes.stats["deviance"][position] == pytest.approx(deviance, rel=1e-8)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_extreme_follow_up_gives_sound_hazards_and_curves(seed, tmp_path):
    rng = np.random.default_rng(seed)
    X, mean = table(rng, rng.choice([1, 3, 12, 60, 400]))
    time = (rng.exponential(9 / mean) // rng.choice([1e-9, 1, 99])) * magnitudes(rng, X, [8, 130])
    y = pd.DataFrame({"event": rng.random(len(X)) < rng.choice([0.02, 0.5, 1]), "time": time})
    y.loc[0, "event"] = True
    weights = rng.uniform(0.5, 1, len(X)) * magnitudes(rng, X, [8, 20, 100, 140]).clip(1e-150, 1e3)
    model = prunus.SurvivalTree(min_samples_leaf=2).set_params(**rng.choice(OPTIONS))
    model.set_params(**(rng.choice(PRUNERS) if len(X) > 3 else {"pruning": None}))
    model.fit(X, y, weights).save(tmp_path / "model.json")
    loaded = prunus.load(tmp_path / "model.json")
    assert str(loaded) == str(model)
    low, hazard, high = (loaded.rules()[name] for name in ("low", "prediction", "high"))
    assert ((low >= 0) & (low <= hazard) & (hazard <= high) & (high < np.inf)).all()
    curves = loaded.predict_survival(X, np.sort(time))
    assert not (np.diff(curves, prepend=1, append=0) > 0).any()
    assert 0 <= loaded.validate(X, y, weights).scores["integrated_brier"] <= 1 + 1e-9
