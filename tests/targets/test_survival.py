"""The figures of survival trees, against SciPy and naive formulas."""

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort, derivatives, exposures, harrell
from oracles import rows_of_nodes
from scipy import stats

from prunus import SurvivalTree
from prunus._targets.survival import curves


def censored(y):
    return stats.CensoredData.right_censored(y.time, ~y.event)


@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
def test_every_node_holds_the_figures_of_its_rows():
    X, y = cohort()
    model = SurvivalTree(smoothing=0).fit(X, y)
    nodes, table, expected = model.tree_.nodes, model.nodes(), exposures(y, np.ones(len(y)))
    members = rows_of_nodes(model, X)
    assert model.get_n_leaves() >= 3
    assert (y.time == 0).any()
    for i, number in enumerate(nodes.number):
        own = y.iloc[members[number]]
        curve, knots = stats.ecdf(censored(own)).sf, nodes.stats["times"][i]
        assert table["events"][i] == own.event.sum()
        assert table["prediction"][i] == pytest.approx(own.event.sum() / expected[own.index].sum())
        assert table["median"][i] == curve.quantiles[curve.probabilities <= 0.5].min(initial=np.inf)
        np.testing.assert_allclose(nodes.stats["survival"][i], curve.evaluate(knots), atol=1e-12)
        limits = curve.confidence_interval(method="log-log")
        for found, limit in zip(curves.band(nodes, i), limits, strict=True):
            np.testing.assert_allclose(found, np.nan_to_num(limit.evaluate(knots)), atol=1e-9)
        marks = curves.marks(nodes.stats["mark_step"][i])
        at_risk = (own.time.to_numpy()[:, None] >= marks).sum(axis=0)
        np.testing.assert_allclose(nodes.stats["at_risk"][i] * len(own), at_risk)
        if not nodes.is_leaf[i]:
            sides = (y.iloc[members[nodes.number[j]]] for j in (i + 1, nodes.right[i]))
            log_rank = stats.logrank(*map(censored, sides)).statistic ** 2
            assert nodes.stats["log_rank"][i] == pytest.approx(log_rank)
            assert nodes.statistic[i] <= log_rank * (1 + 1e-9)


def test_a_thinned_curve_stays_close_and_ends_with_the_follow_up():
    X, y = cohort(n_rows=6000, steps=None)
    model = SurvivalTree().fit(X, y)
    for leaf, median in zip(model.rules()["leaf"], model.rules()["median"], strict=True):
        own = y[model.apply(X) == leaf]
        curve, row = stats.ecdf(censored(own)).sf, X.loc[own.index[:1]]
        assert (
            np.abs(model.predict_survival(row, curve.quantiles) - curve.probabilities).max() < 0.001
        )
        assert median == curve.quantiles[curve.probabilities <= 0.5].min(initial=np.inf)
        times = np.linspace(0, own.time.max(), 50)
        table = model.survival_table(times)
        at_risk = (own.time.to_numpy()[:, None] >= times).sum(axis=0)
        np.testing.assert_allclose(
            table["at_risk"][table["leaf"] == leaf], at_risk, 0, len(own) / 1000
        )
    assert np.isnan(model.predict_survival(X, y.time.max() + 1e-9)).all()


def test_the_variances_are_those_of_the_infinitesimal_jackknife():
    X, y = cohort(n_rows=150, ratio=6)
    weights = np.random.default_rng(0).uniform(0.3, 1, len(y))
    model = SurvivalTree(max_depth=1).fit(X, y, weights)
    inside, nodes = model.apply(X) == 1, model.tree_.nodes
    changes = derivatives(
        lambda w: (w * y.event)[inside].sum() / (w * exposures(y, w))[inside].sum(), weights
    )
    expected, events = (
        (weights * exposures(y, weights))[inside].sum(),
        (weights * y.event)[inside].sum(),
    )
    usual = (weights**2)[inside].sum() / weights[inside].sum()
    noise = ((weights * changes * expected) ** 2).sum()
    prior = (1 - expected / (weights @ y.event)) * usual
    assert nodes.stats["dispersion"][1] == pytest.approx((noise / usual + prior) / (events + usual))

    risk, scores = model.predict(X), model.validate(X, y, weights).scores
    assert scores["concordance"] == pytest.approx(harrell(risk, y, weights))
    error = np.linalg.norm(weights * derivatives(lambda w: harrell(risk, y, w), weights))
    assert scores["concordance_high"] - scores["concordance"] == pytest.approx(1.959964 * error)


def test_validation_agrees_with_naive_formulas():
    (X, y), (X_new, new) = cohort(), cohort(1, 300)
    model = SurvivalTree().fit(X, y)
    checked = model.validate(X_new, new)
    assert model.score(X_new, new) == pytest.approx(
        harrell(model.predict(X_new), new, np.ones(300))
    )

    hazards = exposures(y, np.ones(len(y)))
    expected = model.predict(X_new) * [hazards[y.time <= t].max() for t in new.time]
    events = new.event & (new.time <= y.time.max())
    sums = (
        pd.DataFrame({"expected": expected, "observed": events}).groupby(model.apply(X_new)).sum()
    )
    np.testing.assert_allclose(checked.to_pandas()[sums.columns], sums)

    def staying(t):  # the events of one time come before its censoring
        lost = [((new.time == u) & ~new.event).sum() for u in np.unique(new.time[new.time <= t])]
        after = [(new.time > u).sum() for u in np.unique(new.time[new.time <= t])]
        return np.prod(np.divide(after, np.add(after, lost).clip(1)))

    known = {t: staying(t) for t in range(-1, int(new.time.max()) + 1)}
    times = np.linspace(0, checked.scores["brier_horizon"], 101)
    predicted = (
        pd.DataFrame(model.predict_survival(X_new, np.floor(times))).ffill(axis=1).to_numpy()
    )
    time = new.time.to_numpy()[:, None]
    dead = (time <= times) * (new.event / (new.time - 1).map(known)).to_numpy()[:, None]
    alive = (time > times) / [known[int(t)] for t in times]
    errors = (dead * predicted**2 + alive * (1 - predicted) ** 2).mean(axis=0)
    assert checked.scores["integrated_brier"] == pytest.approx(np.trapezoid(errors) / 100)
    assert checked.scores["integrated_brier"] < checked.scores["baseline_brier"]


def test_held_out_losses_are_poisson_deviances():
    X, y = cohort()
    model = SurvivalTree(smoothing=0).fit(X, y, X_val=X, y_val=y)
    path = model.pruning_path_
    expected = model.predict(X) * exposures(y, np.ones(len(y)))
    deviance = 2 * (expected - y.event - y.event * np.log(expected)).mean()
    assert path["train_loss"][path["chosen"]] == pytest.approx(deviance)
    assert path["validation_loss"][path["chosen"]] == pytest.approx(deviance)


@pytest.mark.parametrize("parameters", [{}, {"pruning": None}, {"lookahead": 1}])
def test_a_column_that_shortens_follow_up_is_no_cause_below_a_real_split(parameters):
    model = SurvivalTree(**parameters).fit(*cohort(n_rows=20_000, steps=None, ratio=5))
    assert {node.feature for node in model.tree_} == {"a", "b", None}


def test_intervals_cover_the_ratio_in_the_population():
    X, y = cohort(100, 100_000, None, 2)
    expected, covered = curves.exposures(y[["time", "event"]].to_numpy(float), None), []
    for seed in range(60):
        model = SurvivalTree().fit(*cohort(seed, 1000, None, 2))
        rules, leaves = model.rules(), model.apply(X)
        truth = (
            np.bincount(leaves, y.event)[rules["leaf"]]
            / np.bincount(leaves, expected)[rules["leaf"]]
        )
        covered.extend((rules["low"] <= truth) & (truth <= rules["high"]))
    assert 0.92 <= np.mean(covered) <= 0.985


def test_a_group_without_events_gets_a_leaf():
    X, y = cohort()
    y.loc[X.site == "u", "event"] = False
    model = SurvivalTree().fit(X, y)
    rules = model.rules().to_pandas().set_index("leaf")
    (cured,) = rules.loc[np.unique(model.apply(X[X.site == "u"]))].itertuples()
    assert (cured.events, cured.median, cured.low) == (0, np.inf, 0)
    assert 0 < cured.prediction < cured.high < 0.2
    assert "not reached" in str(model)
    assert model.grow(0, X, y).get_n_leaves() >= model.get_n_leaves()


def test_only_the_order_of_the_times_matters():
    X, y = cohort()
    stretched = y.assign(time=np.expm1(y.time)).sample(frac=1, random_state=0)
    same = SurvivalTree().fit(X.loc[stretched.index], stretched)
    np.testing.assert_allclose(same.predict(X), SurvivalTree().fit(X, y).predict(X))


@pytest.mark.parametrize("parameters", [{}, {"cv": 3}, {"min_samples_leaf": 0.2}])
def test_counts_are_repeated_rows(parameters):
    X, y = cohort(n_rows=300)
    counts = np.random.default_rng(0).integers(0, 5, len(y))
    rows = X.index.repeat(counts)
    counted = SurvivalTree(frequency_weights=True, **parameters).fit(X, y, counts)
    repeated = SurvivalTree(frequency_weights=True, **parameters).fit(X.loc[rows], y.loc[rows])
    assert counted.get_n_leaves() > 1
    pd.testing.assert_frame_equal(counted.rules().to_pandas(), repeated.rules().to_pandas())
    scores = repeated.validate(X.loc[rows], y.loc[rows]).scores
    assert counted.validate(X, y, counts).scores == pytest.approx(scores, abs=1e-9)


def test_huge_counts_keep_their_totals(monkeypatch):
    monkeypatch.setattr("prunus._fitting.exposures._MOST_CELLS", 10_000)
    X, y = cohort(n_rows=200)
    model = SurvivalTree(frequency_weights=True, max_depth=1).fit(X, y, np.full(200, 1e9))
    assert model.rules()["events"].sum() == y.event.sum() * 10**9
    assert model.tree_.root.feature == "a"


@pytest.mark.parametrize("spread", [0, 0.5])
def test_leaves_keep_their_share_of_the_weight(spread):
    X, y = cohort(n_rows=3000)
    weights = 1 + spread * np.random.default_rng(0).uniform(-1, 1, len(y))
    rules = SurvivalTree(min_weight_fraction_leaf=0.22).fit(X, y, weights).rules()
    assert rules.n_rows > 1
    assert rules["weight"].min() >= 0.22 * weights.sum()


def test_the_rows_of_a_group_count_for_less():
    X, y = cohort(n_rows=300, steps=None)
    rows = X.index.repeat(8)
    alone = SurvivalTree(max_depth=1).fit(X, y).rules()
    jittered = X.loc[rows].assign(c=np.random.default_rng(0).random(len(rows)))
    grouped = SurvivalTree(max_depth=1).fit(jittered, y.loc[rows], groups=rows).rules()
    np.testing.assert_allclose(grouped["high"] - grouped["low"], alone["high"] - alone["low"], 0.2)


def test_monotone_constraints_hold():
    X, y = cohort(n_rows=3000)
    model = SurvivalTree(monotonic_cst={"a": 1, "b": -1}).fit(X, y)
    assert (model.predict(X.assign(a=0.9)) > model.predict(X.assign(a=0.1))).all()
    assert (model.predict(X.assign(b=0.9)) <= model.predict(X.assign(b=0.1))).all()


def test_copies_do_not_make_follow_up_a_cause():
    X, y = cohort(n_rows=4000, steps=None, ratio=5)
    rows = X.index.repeat(6)
    model = SurvivalTree().fit(X.loc[rows], y.loc[rows], groups=rows)
    assert {node.feature for node in model.tree_} == {"a", "b", None}
