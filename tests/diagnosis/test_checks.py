"""Labels, the amount of data, unexplained leaves and columns, where the truth is known."""

import numpy as np
import pandas as pd
import pytest

from bench.diagnosis.checks import diagnose as fit_and_diagnose
from prunus import TreeClassifier, TreeRegressor, diagnose

N = 2000


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.random((N, 4)), columns=list("abcd"))


def roles(X, y):
    table = fit_and_diagnose(X, y).features
    return dict(zip(table["feature"], table["role"], strict=True))


def test_flipped_labels_come_first_with_the_true_label_suggested(X):
    truth = np.where(X["a"] > 0.5, 7, 3)
    y = np.where(X.index < 20, 10 - truth, truth)
    labels = pd.DataFrame(fit_and_diagnose(X, y).labels)
    assert sorted(labels["row"]) == list(X.index)
    assert labels["score"].is_monotonic_decreasing
    assert labels["label"].tolist() == y[labels["row"]].tolist()
    suspects = labels[labels["suspect"]]
    assert set(range(20)) <= set(suspects["row"])
    assert len(suspects) <= 25
    assert (suspects["suggested"] == 10 - suspects["label"]).all()


def test_a_wrong_number_is_suspect_even_when_it_is_within_the_range(X, rng):
    y = 100 * X["a"] + rng.normal(size=N)
    row = X["a"].idxmin()
    y[row] = 60
    labels = fit_and_diagnose(X, y).labels
    assert (labels["row"][0], labels["label"][0], labels["suspect"][0]) == (row, 60, True)
    assert labels["suspect"].sum() <= 2
    assert labels["suggested"][0] < 10


@pytest.mark.parametrize("slope", [0, 4, 12])
def test_a_rare_class_is_not_suspect_for_being_rare(X, rng, slope):
    y = slope * X["a"] + rng.logistic(size=N)
    labels = fit_and_diagnose(X, y > y.quantile(0.96)).labels
    assert labels["suspect"][labels["label"]].mean() < 0.05


def test_rows_wrongly_given_a_distinct_rare_class_are_suspect(X):
    truth = X["a"] > 0.96
    wrong = np.flatnonzero(X["a"] < 0.8)[:10]
    labels = fit_and_diagnose(X, truth | X.index.isin(wrong)).labels
    assert set(wrong) <= set(labels["row"][labels["suspect"]])


def test_rare_amounts_among_zeros_are_not_suspect_for_being_rare(X, rng):
    labels = fit_and_diagnose(X, (rng.random(N) < 0.04) * rng.gamma(2, 100, N)).labels
    assert labels["suspect"].sum() <= 2


def test_few_rows_of_many_classes_are_too_little_data(X):
    y = (X["a"] * 5).astype(int) * 5 + ((X["b"] + X["c"]) * 2.5).astype(int)
    result = fit_and_diagnose(X[:300], y[:300])
    assert result.needs_more_rows
    assert "Too little data" in result.verdict
    assert len(result.thin_leaves) > 0


def test_the_curve_of_a_simple_rule_levels_off_at_its_true_loss(rng):
    X = rng.random((8000, 3))
    result = fit_and_diagnose(X, (X[:, 0] > 0.5) ^ (rng.random(8000) < 0.1))
    curve = result.learning_curve
    assert not result.needs_more_rows
    assert "Enough data" in result.verdict
    assert len(result.thin_leaves) == 0
    assert curve["rows"].tolist() == [200, 400, 800, 1600, 3200, 6400]
    assert curve["loss"][-1] == pytest.approx(2 * 0.1 * 0.9, abs=3 * curve["se"][-1])


def test_a_mixed_leaf_is_unexplained_only_if_no_column_helps(X, rng):
    inside = X["a"] > 0.7
    for coin, expected in ((X["b"] > 0.5, 0), (rng.random(N) < 0.5, 1)):
        y = inside & coin
        stump = TreeClassifier(max_depth=1).fit(X, y)
        result = diagnose(stump, X, y)
        assert result.unexplained.n_rows == expected
    assert result.unexplained["leaf"][0] == stump.apply(X[inside & y])[0]
    assert result.unexplained["share_of_loss"][0] == pytest.approx(1)
    assert "cannot be told from random labels" in result.verdict


def test_a_missing_column_that_only_widens_the_spread_is_located(X, rng):
    y = rng.normal(0, 0.2, N) + (X["c"] > 0.7) * rng.choice([-1, 1], N)
    name, sign, cut = fit_and_diagnose(X, y).unexplained["worst_part"][0].split()
    assert (name, sign, float(cut)) == ("c", ">", pytest.approx(0.7, abs=0.02))


def test_identical_rows_with_different_targets_are_counted(rng):
    X = pd.DataFrame(rng.choice([0, 1, 2, 3, np.nan], (600, 4)))
    y = pd.Series(rng.random(600) < 0.5)
    expected = (y.groupby([X[j] for j in X], dropna=False).transform("nunique") > 1).sum()
    assert fit_and_diagnose(X, y).unexplained["conflicting_rows"].sum() == expected


def test_a_twin_is_redundant_and_not_irrelevant(X, rng):
    found = roles(X.assign(twin=X["a"] * 2), X["a"] + rng.normal(0, 0.3, N))
    assert found == {"a": "useful", "twin": "redundant"} | dict.fromkeys("bcd", "irrelevant")


def test_columns_that_matter_only_together_are_relevant_and_so_is_their_twin(X):
    found = roles(X.assign(twin=X["b"]), (X["a"] > 0.5) ^ (X["b"] > 0.5))
    assert {name for name in found if found[name] != "irrelevant"} == {"a", "b", "twin"}


def test_a_weak_effect_beside_a_strong_one_is_relevant(X, rng):
    assert roles(X, 20 * X["a"] + 0.7 * X["b"] + rng.normal(size=N))["b"] == "useful"


def test_many_thin_levels_are_relevant_only_if_they_have_an_effect(X, rng):
    real, noise = rng.integers(500, size=(2, N))
    y = rng.normal(0, 0.45, 500)[real] + rng.normal(size=N)
    found = roles(X.assign(real=real.astype(str), noise=noise.astype(str)), y)
    assert [name for name in found if found[name] != "irrelevant"] == ["real"]


def test_wide_noise_has_no_relevant_column_though_a_plain_tree_uses_many(rng):
    X, y = rng.normal(size=(60, 300)), rng.lognormal(size=60)
    model = TreeRegressor(significance=None, correction=False, pruning=None).fit(X, y)
    assert not diagnose(model, X, y).features["relevant"].any()
