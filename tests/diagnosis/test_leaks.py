import numpy as np
import pandas as pd
import pytest

from bench.diagnosis import checks, faults


def leaks(X, y):
    features = checks.diagnose(X, y).features
    return set(features["feature"][features["role"] == "leak"])


@pytest.fixture(params=["two classes", "four classes", "number"])
def data(table, request):
    X, score = table
    classes = pd.qcut(score, 4, list("wxyz")).astype(str)
    return X, {"two classes": score > 3, "four classes": classes, "number": score}[request.param]


def test_copies_and_columns_filled_in_afterwards_are_leaks(data, rng):
    X, y = data
    planted = faults.leaks(y, rng)
    assert leaks(X.assign(**planted), y) == set(planted)


def test_a_strong_column_is_no_leak(data, rng):
    X, y = data
    assert leaks(X.assign(strong=faults.strong_column(y, rng)), y) == set()


@pytest.mark.filterwarnings("ignore:y is")
def test_a_number_leaks_through_its_logarithm_or_its_bands(table):
    X, score = table
    y = np.exp(score)
    bands = pd.cut(score, [-99, -2, 2, 99], labels=["low", "mid", "high"]).astype(str)
    assert leaks(X.assign(log=score, band=bands), y) == {"log", "band"}


def test_a_measurement_as_close_as_a_copy_is_no_leak_if_it_varies_with_the_others(table, rng):
    X, y = table
    close = y + 0.15 * X["c"] + 0.3 * rng.normal(size=len(y)) + 0.1 * X["d"]
    assert leaks(X.assign(close=close), y) == set()


def test_the_cause_of_a_noisy_rule_is_no_leak(table, rng):
    X, _ = table
    assert leaks(X, (X["a"] > 0) ^ (rng.random(len(X)) < 0.02)) == set()


def test_symptoms_that_each_mark_one_class_are_no_leaks(rng):
    y = pd.Series(rng.integers(8, size=600))
    X = pd.DataFrame({f"sign{k}": (y == k) & (rng.random(600) < 0.9) for k in range(6)})
    assert leaks(X, y) == set()


def test_the_verdict_leads_with_a_leak_and_says_why(table):
    X, score = table
    y = pd.Series(np.where(score > 2, "yes", "no"), name="churn")
    X = X.assign(closed_on=pd.Series(pd.Timestamp("2024-01-01"), X.index).where(y == "yes"))
    X.loc[0, "a"] = -999
    result = checks.diagnose(X, y)
    heading, first, *_ = result.verdict.split("\n\n")
    assert "a leak of the target in closed_on" in heading
    assert "filled in for 100% of the rows where churn is yes, and for 0% of the others" in first
    assert (result.features["feature"][0], result.features["relevant"][0]) == ("closed_on", True)
