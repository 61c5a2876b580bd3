"""Trees of medians and other quantiles, against NumPy and scikit-learn."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from engines import onnx_session
from oracles import assert_same_tree, random_table, rows_of_nodes
from sklearn.metrics import d2_pinball_score, mean_pinball_loss, r2_score
from sklearn.model_selection import GridSearchCV

import prunus
from prunus import TreeRegressor


def skewed(seed=0, n_rows=1500):
    X, y = random_table(seed, n_rows, ["continuous", "few", "tied"], 0, missing=0.05)
    return X, np.exp(y).round(1)


def tree_of(quantile, **parameters):
    return TreeRegressor(criterion="quantile", quantile=quantile, **parameters)


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.9])
def test_every_node_holds_the_quantile_and_the_loss_of_its_rows(quantile):
    X, y = skewed()
    model = tree_of(quantile, smoothing=0).fit(X, y)
    assert model.get_n_leaves() > 3
    for number, rows in rows_of_nodes(model, X).items():
        expected = np.quantile(y[rows], quantile, method="averaged_inverted_cdf")
        assert model.tree_[number].prediction == pytest.approx(expected)
    for leaf in model.rules().to_pandas().itertuples():
        own = y[model.apply(X) == leaf.leaf]
        quartiles = np.quantile(own, [0.25, 0.75], method="averaged_inverted_cdf")
        assert [leaf.lower_quartile, leaf.upper_quartile] == pytest.approx(quartiles)
        assert 0 <= leaf.low <= leaf.prediction <= leaf.high
    path = model.pruning_path_
    loss = mean_pinball_loss(y, model.predict(X), alpha=quantile)
    assert path["train_loss"][path["chosen"]] == pytest.approx(loss)


def test_counted_rows_equal_repeated_ones():
    X, y = skewed(n_rows=500)
    counts = np.random.default_rng(0).integers(1, 4, 500)
    rows, model = np.arange(500).repeat(counts), tree_of(0.75, frequency_weights=True)
    np.testing.assert_allclose(
        model.fit(X, y, counts).predict(X), model.fit(X.iloc[rows], y[rows]).predict(X)
    )


def test_splits_follow_the_order_of_the_targets_alone():
    X, y = skewed()
    model = TreeRegressor(criterion="absolute_error", pruning=None)
    np.testing.assert_array_equal(model.fit(X, y).apply(X), model.fit(X, y**9).apply(X))
    assert_same_tree(model, tree_of(0.5, pruning=None).fit(X, y**9))


@pytest.mark.parametrize("quantile", [0.5, 0.95])
def test_very_skewed_noise_gives_one_leaf(quantile):
    rng = np.random.default_rng(0)
    X = rng.random((600, 5))
    leaves = [tree_of(quantile).fit(X, rng.lognormal(0, 4, 600)).get_n_leaves() for _ in range(100)]
    assert leaves.count(1) >= 97


def test_spread_moves_a_percentile_and_not_the_median():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 3))
    scale = 1 + 2 * (X[:, 0] > 0.5)
    y = scale * rng.normal(size=4000)
    assert r2_score(1.2816 * scale, tree_of(0.9).fit(X, y).predict(X)) > 0.9
    assert r2_score(-1.2816 * scale, tree_of(0.1).fit(X, y).predict(X)) > 0.9
    assert tree_of(0.5).fit(X, y).get_n_leaves() == 1


def test_a_split_that_leaves_the_median_as_it_is_goes():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 1))
    y = (rng.random(4000) < 0.4 * X[:, 0]) * 5.0
    assert tree_of(0.5).fit(X, y).get_n_leaves() == 1


@pytest.mark.parametrize(("quantile", "n_rows"), [(0.5, 400), (0.9, 100), (0.9, 1500)])
def test_intervals_cover_the_quantile(quantile, n_rows):
    rng, covered = np.random.default_rng(0), []

    def draw(count):
        X = rng.random((count, 3))
        return X, 4 * (X[:, 0] > 0.5) + 3 * X[:, 1] + rng.lognormal(size=count)

    new, y_new = draw(20_000)
    for _ in range(50):
        model = tree_of(quantile).fit(*draw(n_rows))
        rules = model.rules().to_pandas().set_index("leaf")
        truth = pd.Series(y_new).groupby(model.apply(new)).quantile(quantile)
        covered.extend(truth.between(rules["low"], rules["high"]))
    assert 0.92 <= np.mean(covered) <= 0.995


def test_validate_and_held_out_pruning_measure_the_pinball_loss():
    (X, y), (X_new, y_new) = skewed(), skewed(1)
    w = np.random.default_rng(0).random(len(y))
    model = tree_of(0.8).fit(X, y, X_val=X_new, y_val=y_new)
    for leaves, loss in zip(
        *map(model.pruning_path_.get, ("leaves", "validation_loss")), strict=True
    ):
        predicted = model.prune(n_leaves=leaves).predict(X_new)
        assert loss == pytest.approx(mean_pinball_loss(y_new, predicted, alpha=0.8))
    predicted, scores = model.predict(X_new), model.validate(X_new, y_new, w).scores
    loss = mean_pinball_loss(y_new, predicted, sample_weight=w, alpha=0.8)
    assert scores["pinball_loss"] == pytest.approx(loss)
    assert scores["share_below"] == pytest.approx(np.average(y_new < predicted, weights=w))
    skill = d2_pinball_score(y_new, predicted, alpha=0.8)
    assert model.validate(X_new, y_new).scores["d2"] == pytest.approx(skill, abs=1e-3)
    assert model.score(X_new, y_new) == pytest.approx(skill, abs=1e-3)


def test_ties_with_the_prediction_lie_between_two_shares():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 2))
    y = rng.exponential(size=8000) * (rng.random(8000) < np.where(X[:, 0] > 0, 0.5, 0.02))
    model = tree_of(0.95).fit(X[:4000], y[:4000])
    result, predicted = model.validate(X[4000:], y[4000:]), model.predict(X[4000:])
    assert result.scores["share_below"] == pytest.approx(np.mean(y[4000:] < predicted))
    assert result.scores["share_at_or_below"] == pytest.approx(np.mean(y[4000:] <= predicted))
    assert result.scores["share_below"] < 0.6 < 0.95 < result.scores["share_at_or_below"]
    assert (result["share_below"] < 0.97).all()
    assert (result["share_at_or_below"] > 0.93).all()


def test_a_search_prefers_the_split_that_moves_the_quantile():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 1))
    y = rng.normal(size=3000) * np.where(X[:, 0] > 0, 4, 1)
    search = GridSearchCV(tree_of(0.9), {"min_samples_leaf": [5000, 20]}, cv=3).fit(X, y)
    assert search.best_params_ == {"min_samples_leaf": 20}
    assert search.best_score_ > 0.1


@pytest.mark.parametrize(
    ("parameters", "remedy"),
    [
        ({"quantile": 0.9}, "quantile"),
        ({"quantile": 0.9, "criterion": "absolute_error"}, "quantile"),
        ({"quantile": 0.1, "criterion": "gamma"}, "quantile"),
        ({"tweedie_power": 1.2}, "tweedie"),
        ({"tweedie_power": 1.2, "criterion": "poisson"}, "tweedie"),
        ({"tweedie_power": 1, "criterion": "quantile"}, "tweedie"),
    ],
    ids=str,
)
def test_a_parameter_that_the_criterion_would_ignore_is_refused(parameters, remedy):
    X, y = skewed()
    model = TreeRegressor(**parameters)
    with pytest.raises(ValueError, match=f"has no effect.*Set criterion='{remedy}'"):
        model.fit(X, y)
    predicted = model.set_params(criterion=remedy).fit(X, y).predict(X)
    if remedy == "quantile":
        assert np.mean(y < predicted) == pytest.approx(model.quantile, abs=0.02)
    else:
        assert predicted.mean() == pytest.approx(y.mean())


def test_a_saved_model_may_hold_a_parameter_that_was_ignored(tmp_path):
    (X, y), path = skewed(), tmp_path / "model.json"
    model = TreeRegressor(criterion="poisson", tweedie_power=1).fit(X, y)
    model.save(path)
    path.write_text(path.read_text().replace('"quantile": 0.5', '"quantile": 0.9'))
    assert prunus.load(path).quantile == 0.9
    np.testing.assert_allclose(prunus.load(path).refit(X, y).predict(X), model.predict(X))


@pytest.mark.parametrize(
    "parameters",
    [
        {"cv": 3},
        {"cv": 3, "significance": 0.2, "max_leaf_nodes": 6},
        {"pruning": "reduced_error"},
        {"max_leaf_nodes": 6},
        {"lookahead": 1},
        {"monotonic_cst": {"c0": -1}},
    ],
)
def test_each_way_to_size_a_tree_beats_the_overall_median(parameters):
    model = tree_of(0.5, **parameters).fit(*skewed())
    assert model.tree_.root.rows == 1500
    assert model.get_n_leaves() <= parameters.get("max_leaf_nodes", 1500)
    assert model.validate(*skewed(1)).scores["d2"] > 0.05


def test_edits_give_the_medians_of_their_rows():
    X, y = skewed()
    model = tree_of(0.5, smoothing=0).fit(X, y)
    assert model.candidates(0, X, y)["feature"][0] == model.tree_.root.feature
    edited = model.split(0, "c1", X, y, at=1).grow(0, X, y)
    assert edited.get_n_leaves() > 2
    for number, rows in rows_of_nodes(edited, X).items():
        assert edited.tree_[number].prediction == pytest.approx(np.median(y[rows]))
    assert model.stability(X, y, 10)["share"][0] > 0


def test_it_is_shown_and_shipped(tmp_path):
    X, y = skewed()
    model = tree_of(0.9).fit(X, y)
    assert "90th percentile" in str(model)
    assert "quartiles" in str(model)
    model.save(tmp_path / "model.json")
    assert str(prunus.load(tmp_path / "model.json")) == str(model)
    predicted = model.predict(X)
    database = duckdb.connect()
    database.register("t", X)
    np.testing.assert_array_equal(database.sql(model.to_sql("t")).df()["prediction"], predicted)
    model.to_onnx(tmp_path / "model.onnx")
    session = onnx_session(tmp_path / "model.onnx")
    np.testing.assert_array_equal(session.run(["prediction"], model.onnx_inputs(X))[0], predicted)
    np.testing.assert_allclose(model.shap_values(X).sum(axis=1), predicted - predicted.mean())
    model.report(tmp_path / "report.html", *skewed(1))
    assert "Pinball loss" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_durations_give_median_durations():
    X, y = skewed()
    predicted = tree_of(0.5).fit(X, pd.to_timedelta(y, "min")).predict(X)
    minutes = tree_of(0.5).fit(X, y).predict(X)
    np.testing.assert_allclose(predicted / np.timedelta64(1, "m"), minutes, atol=1e-6)


def test_what_it_lacks_is_refused_by_name():
    X, y = skewed()
    model = tree_of(0.5).fit(X, y)
    with pytest.raises(ValueError, match="gains"):
        model.gains()
    with pytest.raises(ValueError, match="diagnose"):
        prunus.diagnose(model, X, y)
    for quantile in (0, 1, 90, None):
        with pytest.raises(ValueError, match="quantile must be"):
            tree_of(quantile).fit(X, y)


@pytest.mark.parametrize("quantile", [0.5, 0.9, 0.99])
def test_a_fast_group_is_not_drawn_toward_a_far_slower_one(quantile):
    rng = np.random.default_rng(0)
    is_slow = rng.random(3000) < 0.7
    y = rng.lognormal(0, 0.5, 3000) * np.where(is_slow, 1000, 1)
    predicted = tree_of(quantile).fit(is_slow[:, None], y).predict([[False]])
    assert np.mean(y[~is_slow] < predicted) == pytest.approx(quantile, abs=0.04)
    assert predicted < y[~is_slow].max()


def test_a_rare_top_value_is_no_fault():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, (3000, 1))
    y = np.where(rng.random(3000) < 0.002 + 0.068 * x[:, 0], 30, rng.choice([10, 20], 3000))
    assert tree_of(0.98).fit(x, y).predict([[0], [1]]).tolist() == [20, 30]
