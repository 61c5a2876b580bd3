import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from prunus import TreeClassifier, TreeRegressor, diagnose

N = 2000
DAY = np.arange(N) // 10
DATES = np.datetime64("2020-01-01") + DAY
CHANGE = datetime.date(2020, 4, 30)


@pytest.fixture
def rng():
    return np.random.default_rng(2)


@pytest.fixture
def shop(rng):
    """On day 120 the mean of shop b goes from 10 to 13."""
    X = pd.DataFrame({"shop": rng.choice(["a", "b"], N)})
    y = (X["shop"] == "b") * (10 + 3 * (DAY >= 120)) + rng.normal(0, 0.3, N)
    return TreeRegressor().fit(X, y), X, y


def test_a_change_comes_with_its_leaf_its_time_and_both_means(shop):
    model, X, y = shop
    drift = diagnose(model, X, y, DAY).drift
    assert drift["leaf"].tolist() == [model.apply(X[X["shop"] == "b"])[0]]
    assert drift["changed_at"].tolist() == [120]
    assert drift["before"] == pytest.approx(y[(X["shop"] == "b") & (DAY < 120)].mean())
    assert drift["after"] == pytest.approx(y[(X["shop"] == "b") & (DAY >= 120)].mean())


@pytest.mark.parametrize(
    ("time", "expected"),
    [
        (DATES, np.datetime64(CHANGE)),
        (DATES.astype("datetime64[ns]"), np.datetime64(CHANGE, "ns")),
        (DATES.astype(str).tolist(), "2020-04-30"),
        (pd.Series(DATES).dt.tz_localize("Asia/Tokyo"), pd.Timestamp(CHANGE, tz="Asia/Tokyo")),
        (pl.Series(DATES), CHANGE),
        (pa.array(DATES), CHANGE),
        (np.where(np.arange(N) % 3, DAY, np.nan), np.float64(120)),
    ],
    ids=["days", "nanoseconds", "text", "zone", "polars", "arrow", "missing"],
)
def test_changed_at_has_the_type_of_time(shop, time, expected):
    (moment,) = diagnose(*shop, time).drift["changed_at"]
    assert moment == expected
    assert isinstance(moment, type(expected))


@pytest.mark.parametrize("suffix", ["", " 10:30", "T10:30:00Z", "T10:30:00+02:00"])
def test_iso_text_tells_the_time_whatever_the_index(shop, suffix):
    time = pd.Series(DATES.astype(str), index=np.arange(N)[::-1]) + suffix
    model, X, y = shop
    drift = diagnose(model, X.set_index(time.index), y.to_numpy(), time).drift
    assert list(drift["changed_at"]) == [f"{CHANGE}{suffix}"]


def test_time_may_be_a_column_that_the_model_never_saw(shop):
    model, X, y = shop
    assert diagnose(model, X.assign(day=DAY), y, "day").drift["changed_at"].tolist() == [120]


def test_a_tree_that_splits_on_the_month_does_not_hide_the_change(shop):
    _, X, y = shop
    X = X.assign(month=DAY // 20)
    model = TreeRegressor().fit(X, y)
    assert "month" in model.nodes()["feature"]
    assert set(diagnose(model, X, y, DAY).drift["changed_at"]) == {120}


def test_a_seasonal_column_does_not_explain_a_real_change_away(rng):
    X = pd.DataFrame({"warmth": np.sin(DAY / 200 * np.pi * 1.4) + rng.normal(0, 0.3, N)})
    y = rng.random(N) < np.where(DAY >= 120, 0.6, 0.2)
    drift = diagnose(TreeClassifier().fit(X, y), X, y, DAY).drift
    assert abs(drift["changed_at"][0] - 120) <= 10
    assert drift["after"][0] > drift["before"][0]


@pytest.mark.parametrize("shift", [0.5, 2, 5])
@pytest.mark.parametrize("estimator", [TreeClassifier, TreeRegressor])
def test_a_shift_in_the_mix_inside_a_leaf_is_not_drift(rng, estimator, shift):
    X = rng.normal(size=(N, 3))
    X[:, 0] += shift * ((DAY >= 120) - 0.5)
    y = X[:, 0] + 3 * (X[:, 1] > 0) + rng.normal(size=N)
    y = y > 1.5 if estimator is TreeClassifier else y
    stump = estimator(max_depth=1).fit(X, y)
    assert diagnose(stump, X, y, DAY).drift.n_rows == 0


def test_a_change_shared_by_leaves_too_small_to_test_is_found_above_them(rng):
    X = rng.normal(size=(N, 2))
    y = X[:, 0] + (DAY >= 120) + rng.normal(size=N)
    model = TreeRegressor(significance=None, pruning=None, min_samples_leaf=5).fit(X, y)
    drift = diagnose(model, X, y, DAY).drift
    assert abs(drift["changed_at"][0] - 120) <= 3
    assert drift["node"][0] == 0
    assert drift["leaf"][0] in model.apply(X)


def test_of_many_classes_the_one_that_moves_most_is_named(rng):
    X, y = np.zeros((N, 1)), rng.choice(["a", "b", "c"], N)
    y[(DAY >= 120) & (rng.random(N) < 0.5)] = "c"
    assert diagnose(TreeClassifier().fit(X, y), X, y, DAY).drift["label"].tolist() == ["c"]


@pytest.mark.parametrize(
    ("time", "error", "words"),
    [
        ("when", ValueError, "time is 'when'"),
        (DAY[1:], ValueError, "one value for each of the 2,000 rows"),
        (np.full(N, np.nan), ValueError, "missing in every row"),
        ("shop", TypeError, "time must hold numbers, dates"),
    ],
)
def test_a_bad_time_is_refused(shop, time, error, words):
    with pytest.raises(error, match=words):
        diagnose(*shop, time)
