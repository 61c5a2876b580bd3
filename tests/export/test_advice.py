"""What the printout says of its interval, of leaks and of one leaf; and progress in long calls."""

import numpy as np
import pandas as pd
import pytest

from prunus import TreeClassifier, TreeRegressor, diagnose
from prunus.pruning import CostComplexity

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
