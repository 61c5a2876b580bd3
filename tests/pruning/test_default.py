import tracemalloc

import numpy as np
import pandas as pd
import pytest
from oracles import assert_same_tree, flights, plain, random_table
from scipy import stats
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit
from sklearn.tree import DecisionTreeClassifier

from prunus import TreeClassifier, TreeRegressor
from prunus.pruning import CostComplexity, Significance


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_noise_gives_one_leaf(n_classes):
    X, y = random_table(0, 500, ["continuous"] * 6 + ["few", "levels"], n_classes)
    model, rng = TreeClassifier() if n_classes else TreeRegressor(), np.random.default_rng(0)
    assert sum(model.fit(X, rng.permutation(y)).get_n_leaves() == 1 for _ in range(100)) >= 98


def test_bottom_up_significance_keeps_a_weak_parent_of_strong_children():
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (50, 1))
    y = X[:, 0] ^ X[:, 1]
    assert TreeClassifier(pruning=None).fit(X, y).get_n_leaves() == 1
    model = TreeClassifier(pruning="significance")
    assert model.fit(X, y).get_n_leaves() == 4
    assert model.set_params(pruning__level=0.1).fit(X, y).get_n_leaves() == 4


def test_the_default_beats_an_unpruned_tree_and_the_base_rate_on_real_data():
    X, y = flights()
    X, y = X.select_dtypes("number"), (y == "yes").to_numpy()

    def brier(model):
        return np.mean((model.fit(X[::2], y[::2]).predict_proba(X[1::2])[:, 1] - y[1::2]) ** 2)

    assert brier(TreeClassifier()) < 0.95 * y.var() < brier(DecisionTreeClassifier(random_state=0))


def test_the_default_holds_out_no_rows_unless_it_is_told_which():
    X, y = random_table(0, 1500, ["continuous"] * 3 + ["levels"], 2)
    default = TreeClassifier().fit(X, y)
    for same in (TreeClassifier(random_state=7), TreeClassifier(pruning=Significance(0.05))):
        assert_same_tree(same.fit(X, y), default)
    assert np.isnan(default.pruning_path_["validation_loss"]).all()
    for settings, rows in (({"cv": 5}, {}), ({}, {"X_val": X[:300], "y_val": y[:300]})):
        by_name = TreeClassifier(pruning="cost_complexity").fit(X, y, **rows)
        assert_same_tree(TreeClassifier(**settings).fit(X, y, **rows), by_name)
        assert np.isnan(by_name.pruning_path_["expected_loss"]).all()


def test_noise_below_a_real_split_is_seldom_kept():
    rng, extra = np.random.default_rng(0), 0
    for _ in range(60):
        X = np.column_stack([rng.integers(2, size=1000), rng.normal(size=(1000, 9))])
        extra += TreeRegressor().fit(X, X[:, 0] + rng.normal(size=1000)).get_n_leaves() != 2
    assert extra <= 9


def test_leaves_stop_where_they_no_longer_pay_and_a_higher_level_buys_more():
    X = np.random.default_rng(0).random((20_000, 2))
    levels = (0.001, 0.05, 0.5, 1)
    models = [TreeRegressor(pruning=Significance(level)).fit(X, X.sum(axis=1)) for level in levels]
    leaves = [model.get_n_leaves() for model in models]
    assert 16 < leaves[0] < leaves[1] < 400
    assert leaves[1] < leaves[2] < leaves[3]
    assert models[1].score(X, X.sum(axis=1)) > 0.98


@pytest.mark.parametrize("n_classes", [0, 2])
def test_the_expected_loss_is_near_that_of_new_rows(n_classes):
    X, y = random_table(0, 24_000, ["continuous"] * 3 + ["few"], n_classes)
    model = (TreeClassifier if n_classes else TreeRegressor)().fit(X[:4000], y[:4000])
    path, new = model.pruning_path_, y[4000:]
    errors = new - (model.predict_proba(X[4000:])[:, 1] if n_classes else model.predict(X[4000:]))
    (expected,), (trained,) = (
        path[name][path["chosen"]] for name in ("expected_loss", "train_loss")
    )
    assert trained < expected == pytest.approx(max(n_classes, 1) * np.mean(errors**2), rel=0.1)
    assert (np.diff(path["alpha"]) > 0).all()
    for alpha, leaves in zip(path["alpha"], path["leaves"], strict=True):
        assert model.prune(alpha=alpha).get_n_leaves() == leaves


def test_each_step_is_shrunk_by_its_evidence():
    X, y = random_table(0, 600, ["continuous", "few"], 2)
    raw, shrunk = (TreeClassifier(smoothing=s).fit(X, y).tree_ for s in (0, "auto"))

    def brier(node):
        return node.rows * (1 - raw[node.number].estimate @ raw[node.number].estimate)

    assert len(raw) == len(shrunk) > 3
    for node in shrunk:
        for child in node.children:
            noise = sum(map(brier, node.children)) / node.rows / (brier(raw.root) / 600)
            doubt = 0.8 * min(noise, 1) ** 0.5 * node.p_value ** (1 / 8)
            step = raw[child.number].estimate - raw[node.number].estimate
            share = (1 - doubt) * child.rows / (child.rows + 1)
            assert child.estimate == pytest.approx(node.estimate + share * step)


@pytest.mark.parametrize("step", [0.25, 3])
def test_intervals_cover_weak_effects_and_strong_ones(step):
    rng, covered = np.random.default_rng(0), []
    new = rng.random((20_000, 6))
    for _ in range(300):
        X = rng.random((1500, 6))
        model = TreeRegressor().fit(X, step * (X[:, :3] > 0.5).sum(axis=1) + rng.normal(size=1500))
        rules = pd.DataFrame(model.rules()).set_index("leaf")
        truth = pd.Series(step * (new[:, :3] > 0.5).sum(axis=1)).groupby(model.apply(new)).mean()
        covered.extend(truth.between(rules["low"], rules["high"]))
    assert 0.92 <= np.mean(covered) <= 0.985


def test_groups_stop_repeated_rows_from_validating_each_other():
    X, y = random_table(0, 150, ["continuous"] * 4, 2, signal=0)
    rows = np.arange(150).repeat(8)
    X, y, names = X.iloc[rows], y[rows], [f"g{row}" for row in rows]
    leaky = TreeClassifier(robust=False).fit(X, y).get_n_leaves()
    for cv in (5, GroupKFold(3)):
        assert TreeClassifier(cv=cv).fit(X, y, groups=names).get_n_leaves() < leaky / 3


def test_a_time_ordered_splitter_gives_no_credit_for_patterns_of_the_past():
    time = np.arange(3000)
    y = np.random.default_rng(0).normal(size=300).repeat(10)
    assert TreeRegressor().fit(time[:, None], y).get_n_leaves() > 100
    assert TreeRegressor(cv=TimeSeriesSplit(5)).fit(time[:, None], y).get_n_leaves() < 10


def test_costs_change_decisions_but_not_probabilities():
    X, y = flights()
    usual, costly = TreeClassifier().fit(X, y), TreeClassifier(costs={"yes": 3}).fit(X, y)
    probability = usual.predict_proba(X)
    np.testing.assert_array_equal(costly.predict_proba(X), probability)
    np.testing.assert_array_equal(costly.predict(X) == "yes", probability[:, 1] > 0.25)
    balanced = TreeClassifier(costs="balanced").fit(X, y).predict(X)
    np.testing.assert_array_equal(balanced == "yes", probability[:, 1] > (y == "yes").mean())


def test_smoothing_shrinks_each_step_down_the_tree():
    X, y = random_table(0, 300, ["continuous", "few"], 3)
    raw, smoothed = (plain(max_depth=4, smoothing=s).fit(X, y).tree_ for s in (0, 7))
    for node in smoothed:
        for child in node.children:
            step = raw[child.number].estimate - raw[node.number].estimate
            shrunk = step * child.rows / (child.rows + 7)
            assert child.estimate == pytest.approx(node.estimate + shrunk)


@pytest.mark.parametrize("seed", range(5))
def test_smoothed_means_keep_the_total_and_the_range(seed):
    X, y = random_table(seed, 300, ["continuous", "few"], 0)
    y, w = np.exp(y) * (y > -1), np.random.default_rng(seed).lognormal(size=300)
    raw, smoothed = (plain("squared_error", smoothing=s).fit(X, y, w).predict(X) for s in (0, 7))
    assert w @ smoothed == pytest.approx(w @ y)
    assert y.min() < smoothed.min() < smoothed.max() < raw.max()


def test_smoothed_probabilities_are_never_certain_and_add_up():
    X, y = random_table(0, 300, ["continuous", "few"], 4)
    probability = plain(smoothing=1).fit(X, y).predict_proba(X)
    assert 0 < probability.min() < probability.max() < 1
    np.testing.assert_allclose(probability.sum(axis=1), 1)


def test_intervals_are_wider_than_those_of_groups_fixed_in_advance():
    X, y = random_table(0, 300, ["continuous"], 0)
    model = plain("squared_error", max_depth=2, min_samples_leaf=9).fit(X, y)
    for leaf in pd.DataFrame(model.rules()).itertuples():
        low, high = stats.ttest_1samp(y[model.apply(X) == leaf.leaf], 0).confidence_interval()
        assert 1.1 < (leaf.high - leaf.low) / (high - low) < 1.4
        assert leaf.low + leaf.high == pytest.approx(low + high)
    for leaf in pd.DataFrame(plain(max_depth=2).fit(X, y > 0).rules()).itertuples():
        low, high = stats.binomtest(leaf.events, leaf.rows).proportion_ci(method="wilson")
        assert leaf.low <= low < high <= leaf.high


def test_prune_moves_along_the_path_both_ways_and_keeps_numbers():
    X, y = flights()
    model = TreeClassifier(robust=False).fit(X, y)
    before = str(model)
    small, large = model.prune(n_leaves=6), model.prune(n_leaves=10_000)
    assert small.get_n_leaves() <= 6 < model.get_n_leaves() < large.get_n_leaves()
    assert list(model.nodes()["node"]) == list(range(len(model.tree_)))
    assert all(large.tree_[node.number].rows == node.rows for node in model.tree_)
    assert small.pruning_path_["leaves"][small.pruning_path_["chosen"]] == small.get_n_leaves()
    assert_same_tree(small.prune(model.get_n_leaves()), model)
    assert str(model) == before
    for arguments in ({}, {"n_leaves": 3, "alpha": 0.1}, {"n_leaves": 0}, {"alpha": -1}):
        with pytest.raises(ValueError, match=r"n_leaves|alpha"):
            model.prune(**arguments)


def test_the_parameters_of_a_pruner_nest():
    X, y = random_table(0, 600, ["continuous", "few"], 2)
    search = GridSearchCV(TreeClassifier(), {"pruning__se_rule": [0, 99]})
    assert search.fit(X, y).best_params_ == {"pruning__se_rule": 0}
    search = GridSearchCV(TreeClassifier(), {"pruning__level": [1e-99, 0.05]})
    assert search.fit(X, y).best_params_ == {"pruning__level": 0.05}


def test_counted_rows_are_dealt_among_the_folds():
    """Holding whole rows out would leave each fold blind to some of these ten cells."""
    X = pd.DataFrame({"level": list("abcde") * 2})
    y, counts = [0] * 5 + [1] * 5, [900, 700, 500, 300, 100, 100, 300, 500, 700, 900]
    model = TreeClassifier(frequency_weights=True, pruning=CostComplexity(se_rule=0))
    assert model.fit(X, y, counts).get_n_leaves() == 5
    assert model.tree_.root.rows == 5000


@pytest.mark.parametrize(("n_rows", "rates"), [(50_000, (0.005, 0.015)), (10_000, (0.03, 0.07))])
def test_a_sure_difference_in_a_rare_event_is_kept(n_rows, rates):
    rng = np.random.default_rng(0)
    for _ in range(5):
        X = rng.normal(size=(n_rows, 3))
        y = rng.random(n_rows) < np.where(X[:, 0] > 0, *rates)
        assert TreeClassifier().fit(X, y).tree_.root.feature == "x0"


def test_what_a_fit_reports_does_not_follow_later_changes():
    X, y = flights()
    model = TreeClassifier(pruning=CostComplexity()).fit(X, y)
    importances, small = model.feature_importances_, model.prune(n_leaves=6)
    small.set_params(pruning__se_rule=9)
    assert model.pruning.se_rule == "auto"
    model.pruning_path_["leaves"][:] = 1
    model.set_params(criterion="gini", pruning__loss="error")
    np.testing.assert_array_equal(model.feature_importances_, importances)
    assert_same_tree(model.prune(n_leaves=6), small)


def test_the_folds_of_many_classes_are_judged_alike_in_less_memory(monkeypatch):
    y = np.repeat(np.arange(300), 10)
    X = np.random.default_rng(0).normal(size=(300, 3))[y]

    def fit():
        tracemalloc.start()
        try:
            model = TreeClassifier(cv=5).fit(
                X + np.random.default_rng(1).normal(0, 0.01, X.shape), y
            )
            return model.pruning_path_["validation_loss"], tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    loss, peak = fit()
    monkeypatch.setattr("prunus.pruning._base._MOST_DENSE_OUTPUTS", 300)
    dense_loss, dense_peak = fit()
    np.testing.assert_array_equal(loss, dense_loss)
    assert peak < 0.8 * dense_peak
