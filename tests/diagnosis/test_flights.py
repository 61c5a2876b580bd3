"""Small versions of the benchmark's checks, on the example's real rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from bench.accuracy.tuned_sklearn import fit_tuned
from bench.diagnosis import checks, faults


@pytest.fixture(scope="module")
def flights():
    frame = pd.read_csv(Path(__file__).parents[2] / "examples" / "flights.csv")
    return frame.drop(columns="date").sample(2000, random_state=0, ignore_index=True)


@pytest.fixture(params=["late", "humid"])
def data(flights, request):
    X = flights.astype(dict.fromkeys(flights.select_dtypes("number"), float))
    X = X.dropna(subset=request.param, ignore_index=True)
    return X, X.pop(request.param)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_gross_errors_are_found_and_untouched_cells_are_not(data, rng):
    figures = checks.cells(*data, rng)
    assert min(figures["precision"], figures["recall"]) >= 0.8
    assert figures["untouched"] <= 0.005


def test_flipped_labels_rank_higher_than_under_a_tuned_scikit_learn_tree(flights, rng):
    X, flipped = flights.select_dtypes("number"), rng.random(len(flights)) < 0.1
    y = faults.flip_labels(flights["origin"], flipped, rng)
    codes = np.unique(y, return_inverse=True)[1]
    peer = fit_tuned(DecisionTreeClassifier(random_state=0), X.to_numpy(), codes)
    own_class = cross_val_predict(peer, X, codes, method="predict_proba")[X.index, codes]
    ours, theirs = (checks.ranking(flipped, s) for s in (checks.label_scores(X, y), -own_class))
    assert ours["auc"] > theirs["auc"]
    assert ours["ap"] > theirs["ap"]


def test_the_first_unexplained_leaf_is_where_the_removed_column_mattered(data, rng):
    assert checks.missing_attribute(*data, rng)["in_segment"] > 0.9


def test_planted_columns_are_told_from_planted_noise(data, rng):
    assert checks.columns(*data, rng) == {"noise": 0, "real": 1}


def test_shuffled_time_seldom_raises_an_alarm(data, rng):
    assert checks.false_alarms(*data, 40, rng)["shuffled"] <= 0.05


@pytest.mark.parametrize("is_column", [False, True])
def test_a_planted_change_is_placed_whether_or_not_the_tree_can_split_on_time(data, is_column, rng):
    trials = [checks.planted_change(*data, rng, time_is_a_column=is_column) for _ in range(3)]
    assert sum(trial["placed"] for trial in trials) >= 2
