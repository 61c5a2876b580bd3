"""Copies, groups, weights and other ways in which rows do not each count once."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_tweedie_deviance

from bench.diagnosis import checks
from prunus import TreeClassifier, TreeRegressor, diagnose


def relevant(result):
    return set(result.features["feature"][result.features["relevant"]])


def test_copies_are_named_and_change_no_finding(table):
    X, score = table
    y, rows = score > 0, np.arange(len(X)).repeat(3)
    X.loc[5, "c"] = -999
    model = TreeClassifier().fit(X, y)
    once, thrice = diagnose(model, X, y), diagnose(model, X.iloc[rows], y.iloc[rows])
    assert once.copies.n_rows == 0
    assert "1,200 repeated rows" in thrice.verdict.split("\n\n")[0]
    assert thrice.copies["row"].tolist() == [row for row in range(1800) if row % 3]
    assert (thrice.copies["copy_of"] == thrice.copies["row"] // 3 * 3).all()
    assert thrice.cells["row"].tolist() == [15, 16, 17]
    assert thrice.labels["score"].tolist() == once.labels["score"].repeat(3).tolist()
    for name in ("learning_curve", "features"):
        assert str(getattr(thrice, name)) == str(getattr(once, name))


def test_rows_that_repeat_by_chance_are_no_copies(rng):
    X = pd.DataFrame(rng.integers(3, size=(1000, 5)))
    assert checks.diagnose(X, X[0] + rng.integers(2, size=1000) > 1).copies.n_rows == 0


def test_attributes_that_each_customer_repeats_are_not_evidence(rng):
    customer = np.arange(100).repeat(8)
    X = pd.DataFrame(rng.normal(size=(100, 4))[customer])
    result = checks.diagnose(X, rng.normal(size=100)[customer] + rng.normal(size=800))
    assert not relevant(result)
    assert not result.copies["same_target"].any()


def test_groups_are_held_out_together_and_count_as_one_piece_of_evidence(rng):
    person = np.arange(80).repeat(10)
    X = pd.DataFrame({"id": person.astype(str), "height": rng.normal(size=80)[person]})
    X["dose"] = rng.normal(size=800)
    y = 2 * rng.normal(size=80)[person] + X["dose"]
    model = TreeRegressor().fit(X, y)
    naive, grouped = (diagnose(model, X, y, person, groups=groups) for groups in (None, person))
    assert (relevant(naive), relevant(grouped)) == ({"id", "height", "dose"}, {"dose"})
    assert grouped.learning_curve["loss"][-1] > 2 * naive.learning_curve["loss"][-1]
    assert grouped.drift.n_rows == 0


def test_rows_of_no_weight_are_left_out_and_the_others_keep_their_positions(table):
    X, y = table
    X.loc[[3, 200], "c"] = -999
    model = TreeRegressor().fit(X, y)
    weighted = diagnose(model, X, y, sample_weight=X.index >= 100)
    dropped = diagnose(model, X[100:], y[100:])
    assert weighted.cells["row"].tolist() == [200]
    assert weighted.labels["row"].tolist() == (dropped.labels["row"] + 100).tolist()
    assert str(weighted.features) == str(dropped.features)


def test_losses_are_weighted(table, rng):
    X, _ = table
    y = rng.random(len(X)) < 0.5
    weights = np.where(y, 1, 9)
    result = diagnose(TreeClassifier().fit(X, y), X, y, sample_weight=weights)
    share = np.average(y, weights=weights)
    assert result.learning_curve["loss"][-1] == pytest.approx(2 * share * (1 - share), rel=0.05)


def test_frequency_weights_count_as_cases():
    X, y = pd.DataFrame({"a": [0, 0, 1, 1]}), [0, 1, 0, 1]
    counts = [300, 100, 100, 300]
    model = TreeClassifier(frequency_weights=True).fit(X, y, sample_weight=counts)
    result = diagnose(model, X, y, sample_weight=counts)
    assert (relevant(result), result.needs_more_rows, result.labels.n_rows) == ({"a"}, False, 4)


def test_a_code_in_the_target_is_named_and_hides_no_column(table):
    X, y = table
    y[7] = 99999
    result = checks.diagnose(X, y)
    assert result.verdict.split("\n\n")[1].startswith("Extreme targets: 1 row (7)")
    assert (result.labels["row"][0], result.labels["label"][0]) == (7, 99999)
    assert {"a", "b"} <= relevant(result)


@pytest.mark.parametrize("criterion", ["poisson", "tweedie", "gamma"])
def test_rates_are_judged_by_their_deviance_and_exposure(rng, criterion):
    X = pd.DataFrame(rng.random((3000, 3)), columns=list("abc"))
    exposure, rate = rng.uniform(0.01, 1, 3000), np.where(X["a"] > 0.7, 0.6, 0.1)
    y = rng.poisson(rate * exposure) / exposure
    if criterion == "gamma":
        y, exposure = rng.gamma(2, rate), None
    model = TreeRegressor(criterion=criterion).fit(X, y, sample_weight=exposure)
    result = diagnose(model, X, y, np.arange(3000), sample_weight=exposure)
    power = {"poisson": 1, "tweedie": 1.5, "gamma": 2}[criterion]
    best = mean_tweedie_deviance(y, model.predict(X), sample_weight=exposure, power=power)
    assert result.learning_curve["loss"][-1] == pytest.approx(best, rel=0.03)
    assert (relevant(result), result.drift.n_rows) == ({"a"}, 0)
    assert result.labels["suspect"].sum() <= 3


def test_thousands_of_classes_need_no_matrix_of_rows_by_classes(rng):
    X, y = rng.normal(size=(6000, 2)), np.arange(3000).repeat(2)
    model = TreeClassifier(max_depth=1, pruning=None).fit(X, y)
    tracemalloc.start()
    result = diagnose(model, X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 6000 * 3000
    assert result.labels["label"].tolist() == y[result.labels["row"]].tolist()
    assert "commonest of 3,000" in result.verdict
