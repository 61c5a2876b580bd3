"""What the printout says of its interval, of leaks and of one leaf; and progress in long calls."""

import numpy as np
import pandas as pd
import pytest
from kinds import EVERY_KIND, of_kind

from prunus import TreeClassifier, TreeRegressor, diagnose
from prunus.pruning import CostComplexity, Significance

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(600, 3)), RNG.normal(size=600)
SIGNAL = X[:, 0] + NOISE


def test_the_interval_of_a_number_says_that_it_is_of_the_mean():
    model = TreeRegressor(max_depth=1).fit(X, SIGNAL)
    for text in (str(model), model._repr_html_(), str(model.rules())):
        assert "95% interval of the mean" in text
    assert "95% interval of the rate" in str(TreeRegressor(criterion="poisson").fit(X, SIGNAL**2))


@pytest.mark.parametrize(("wrong", "is_leak"), [(0, True), (0.025, True), (0.06, False)])
def test_a_split_that_all_but_gives_the_target_may_be_a_leak(wrong, is_leak):
    survived = SIGNAL > 0.3
    in_boat = survived ^ (np.arange(600) < 600 * wrong)
    boat = np.where(in_boat, np.array(list("ABC"))[np.arange(600) % 3], None)
    model = TreeClassifier().fit(pd.DataFrame({"fare": X[:, 0], "boat": boat}), survived)
    note = "One split on boat all but gives the target, so it may be a leak. See prunus.diagnose"
    assert (note in str(model)) == (note in model._repr_html_()) == is_leak


def test_neither_a_strong_trend_nor_a_tiny_table_is_called_a_leak():
    assert "leak" not in str(TreeRegressor().fit(X, X[:, 0]))
    assert "leak" not in str(TreeClassifier().fit(X[:30], X[:30, 0] > 0))
    assert "leak" in str(TreeRegressor().fit(X, 30 * (X[:, 0] > 0) + NOISE))


@pytest.mark.parametrize(
    ("model", "rows", "y", "advice"),
    [
        (TreeRegressor(), X, NOISE, "More rows or other columns"),
        (TreeRegressor(), X, 1.0 * (NOISE > 1), "More rows or other columns"),
        (TreeRegressor(), X, np.exp(2 * NOISE + (X[:, 0] > 0)), "skewed"),
        (TreeRegressor(), 0 * X, NOISE, "columns vary"),
        (TreeRegressor(), X[:4], NOISE[:4], "too few rows"),
        (TreeRegressor(min_samples_leaf=400), X, SIGNAL, "Lower min_samples_leaf"),
        (TreeRegressor(), X[:29], NOISE[:29], "Few rows"),
        (TreeRegressor(), X[:30], NOISE[:30], "More rows"),
        (TreeRegressor(pruning=CostComplexity(alpha=9.0)), X, SIGNAL, "milder pruning"),
        (TreeClassifier(), X, np.ones(600), "same target"),
    ],
)
def test_the_advice_on_one_leaf_fits_the_cause(model, rows, y, advice):
    text = str(model.fit(rows, y))
    assert model.get_n_leaves() == 1
    assert advice in text
    assert ("correction=False" in text) == (len(y) < 30)


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_one_leaf_gives_the_best_p_value_and_the_level_that_it_missed(kind):
    model, given = of_kind(kind, 0.02 * X[:, 0])
    p_value = model.fit(X, **given).nodes()["p_value"][0]
    for text in str(model), model._repr_html_():
        assert f"The best split has p = {p_value:.3f}, which misses the level of 0.01." in text
        assert "chance" not in text


@pytest.mark.parametrize(
    ("options", "outcome"),
    [
        ({"pruning": Significance(1e-200)}, "which misses the level of 1e-200"),
        ({"significance": 1e-90, "pruning": None}, "which misses the level of 1e-90"),
    ],
)
def test_the_level_that_was_missed_is_the_users(options, outcome):
    assert f", {outcome}." in str(TreeRegressor(**options).fit(X, SIGNAL))


def test_pruning_by_folds_misses_no_level():
    assert ", and was pruned." in str(TreeRegressor(cv=5).fit(X, NOISE))


@pytest.mark.parametrize("options", [{}, {"cv": 3}])
def test_a_median_that_is_zero_in_every_group_is_put_down_to_equal_targets(options):
    y = np.exp(NOISE / 2) * (X[:, 1] > np.where(X[:, 0] > 0, 0.3, 1.7))
    model = TreeRegressor(criterion="absolute_error", **options).fit(X[:, :1], y)
    assert "most targets near the median are equal" in str(model)
    assert "milder" not in str(model)
    for remedy in {"criterion": "squared_error"}, {"criterion": "quantile", "quantile": 0.9}:
        assert model.set_params(**remedy).fit(X[:, :1], y).get_n_leaves() > 1


@pytest.mark.parametrize("labels", [("no", "yes", "yes"), ("none", "mild", "severe")])
def test_a_tree_that_predicts_one_class_everywhere_says_so_and_its_remedy_works(labels):
    y = np.take(labels, (X[:, 1] > np.where(X[:, 0] > 0, 0.4, 2)) * (1 + (NOISE > 0)))
    model = TreeClassifier().fit(X[:, :1], y)
    assert model.get_n_leaves() > 1
    for text in str(model), model._repr_html_():
        assert f"Every leaf predicts {labels[0]}. Use the probabilities, or set costs" in text
    model.set_params(costs="balanced").fit(X[:, :1], y)
    assert len(set(model.predict(X[:, :1]))) > 1
    assert "Every leaf" not in str(model)


def test_the_advice_on_a_skewed_target_works():
    y = np.exp(2 * NOISE + (X[:, 0] > 0))
    assert TreeRegressor().fit(X, np.log1p(y)).nodes()["feature"][0] == "x0"


@pytest.mark.parametrize(
    ("call", "title"),
    [
        (lambda model, path: model.shap_values(X), "SHAP values"),
        (lambda model, path: model.stability(X, SIGNAL, 7), "Resampling"),
        (lambda model, path: diagnose(model, X, SIGNAL), "Diagnosing"),
        (lambda model, path: model.report(path / "report.html"), "Reporting"),
    ],
)
def test_long_calls_show_a_bar_that_finishes_if_verbose(call, title, capsys, tmp_path):
    model = TreeRegressor(max_depth=2).fit(X, SIGNAL)
    quiet = call(model, tmp_path)
    assert capsys.readouterr().err == ""
    assert str(call(model.set_params(verbose=1), tmp_path)) == str(quiet)
    assert capsys.readouterr().err.split("\r")[-1].startswith(f"{title}: 100%")
