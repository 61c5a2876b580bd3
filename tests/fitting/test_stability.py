"""How often each split would be chosen again."""

import numpy as np
import pandas as pd
import pytest
from random_trees import PLAIN

from prunus import TreeClassifier, TreeRegressor
from prunus._fitting.training import Training
from prunus._growth.memory import MemorySource
from prunus._workers import Workers


@pytest.fixture
def steps():
    """A large step in `a` at 0.3, and a smaller one between two kinds of town."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1200, 3)), columns=["noise", "a", "more noise"])
    X["town"] = rng.choice(list("pqrs"), 1200)
    return X, 3.0 * (X["a"] > 0.3) + (X["town"] < "r") + rng.normal(size=1200)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("estimator", [TreeClassifier, TreeRegressor])
def test_each_half_chooses_what_a_fit_on_it_would(estimator, weighted):
    rng = np.random.default_rng(1)
    X = np.column_stack([rng.normal(size=600), rng.integers(9, size=600), rng.random(600)])
    X[rng.random(X.shape) < 0.1] = np.nan
    y, w = rng.integers(3, size=600), rng.random(600) if weighted else None
    model = estimator(**PLAIN, max_depth=1)
    plan = estimator(**PLAIN)._plan()
    rows = Training.read(plan, X, y, w, None)
    halver = MemorySource(rows.features, rows.target, plan.settings(600), Workers()).halver()
    for sides in rng.integers(2, size=(4, 600), dtype=np.uint8):
        for side, choice in enumerate(halver.search(sides, None)):
            half = sides == side
            nodes = model.fit(X[half], y[half], w[half] if weighted else None).tree_.nodes
            assert choice == (nodes.feature[0], nodes.cut[0])


def test_clear_splits_recur_near_their_cuts(steps):
    model = TreeRegressor(max_depth=2).fit(*steps)
    found = pd.DataFrame(model.stability(*steps))
    splits = pd.DataFrame(model.nodes()).query("not is_leaf")
    assert found["node"].tolist() == splits["node"].tolist()
    assert found["feature"].tolist() == ["a", "town", "town"]
    assert (found["share"] > 0.95).all()
    assert 0.2 < found["cut_low"][0] <= 0.3 <= found["cut_high"][0] < 0.4
    assert found[["cut_low", "rival"]][1:].isna().all(axis=None)


@pytest.mark.parametrize("correction", [False, True])
def test_twin_columns_share_the_choice_and_name_each_other(steps, correction):
    X, y = steps[0].assign(twin=steps[0]["a"]), steps[1]
    root = TreeRegressor(max_depth=1, correction=correction).fit(X, y).stability(X, y)
    assert (root["share"][0], root["rival"][0], root["rival_share"][0]) == (0.5, "twin", 0.5)


def test_a_split_on_noise_seldom_recurs():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 12)), rng.integers(2, size=300)
    assert TreeClassifier(**PLAIN, max_depth=2).fit(X, y).stability(X, y)["share"].mean() < 0.5


@pytest.mark.parametrize("grouped", [False, True])
def test_copies_and_groups_do_not_make_a_close_choice_look_clear(grouped):
    rng = np.random.default_rng(6)
    X = rng.normal(size=(300, 3))
    y = X[:, 0] + X[:, 1] + rng.normal(size=300)
    once = TreeRegressor(max_depth=1).fit(X, y).stability(X, y)["share"][0]
    groups = np.arange(300).repeat(10)
    X, y = X[groups] + grouped * rng.normal(0, 1e-6, (3000, 3)), y[groups]
    given = {"groups": groups if grouped else None}
    model = TreeRegressor(max_depth=1).fit(X, y, **given)
    assert once < 0.8
    assert model.stability(X, y, **given)["share"][0] == pytest.approx(once, abs=0.15)


def test_a_column_that_breaks_its_constraint_is_no_rival(steps):
    model = TreeRegressor(max_depth=1, monotonic_cst={"a": -1}).fit(*steps)
    root = model.stability(*steps, 20)
    assert (root["feature"][0], root["share"][0]) == ("town", 1)


def test_counted_rows_are_resampled_as_the_rows_that_they_stand_for():
    X = pd.DataFrame({"a": [0, 0, 1, 1] * 2, "b": [0, 1, 0, 1] * 2})
    y, counts = np.repeat([0, 1], 4), np.array([600, 520, 480, 400, 400, 480, 520, 600]) // 8
    model = TreeClassifier(**PLAIN, max_depth=1, frequency_weights=True).fit(X, y, counts)
    counted = model.stability(X, y, 400, sample_weight=counts)["share"][0]
    repeated = model.stability(X.loc[X.index.repeat(counts)], y.repeat(counts), 400)["share"][0]
    assert 0.6 < counted < 0.95
    assert counted == pytest.approx(repeated, abs=0.08)


def test_a_model_that_looks_ahead_is_resampled_looking_ahead():
    X = np.random.default_rng(0).uniform(-1, 1, size=(600, 6))
    y = X[:, 2] * X[:, 4] > 0
    root = TreeClassifier(lookahead=1, max_depth=2).fit(X, y).stability(X, y, 10)
    assert root["share"][0] + root["rival_share"][0] == pytest.approx(1)
    assert {root["feature"][0], root["rival"][0]} <= {"x2", "x4", None}


def test_results_depend_on_the_seed_and_not_on_threads(steps):
    def shares(**options):
        model = TreeRegressor(**PLAIN, max_depth=3, **options).fit(*steps)
        return model.stability(*steps, n_resamples=25)["share"].tolist()

    assert shares() == shares(n_jobs=2) != shares(random_state=1)


def test_one_leaf_has_no_line_and_an_unreached_split_no_share(steps):
    X, y = steps
    model = TreeRegressor(max_depth=2).fit(X, y)
    assert model.collapse(0).stability(X, y).n_rows == 0
    low = X["a"] < 0
    assert np.isnan(model.stability(X[low], y[low], 3)["share"]).tolist() == [False, False, True]
    with pytest.raises(ValueError, match="n_resamples"):
        model.stability(X, y, 0)


def test_a_report_refuses_the_stability_of_another_tree(steps, tmp_path):
    model = TreeRegressor(max_depth=2).fit(*steps)
    with pytest.raises(TypeError, match="this model's stability"):
        model.prune(2).report(tmp_path / "report.html", stability=model.stability(*steps))
