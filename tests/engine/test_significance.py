import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import KINDS, plain, random_table, rows_of_nodes
from scipy import stats

from prunus import TreeClassifier, TreeRegressor
from prunus._engine.stats.tails import log_chi2_tail, log_f_tail


@pytest.mark.parametrize("df", [1, 2, 3, 25, 999, 40_000])
@pytest.mark.parametrize("ratio", [0.01, 0.9, 1.0, 1.1, 3, 100, 1e4])
def test_chi_square_tail_matches_mpmath(df, ratio):
    with mpmath.workdps(50):
        exact = mpmath.log(mpmath.gammainc(df / 2, df * ratio / 2, regularized=True))
    assert log_chi2_tail(df * ratio, df) == pytest.approx(float(exact), rel=1e-10, abs=1e-10)


@pytest.mark.parametrize("df", [1, 2.5, 30, 199, 201, 3000])
@pytest.mark.parametrize("f", [1e-6, 0.5, 2.9, 3.1, 50, 1e4, 1e9])
def test_f_tail_matches_mpmath(df, f):
    with mpmath.workdps(50):
        x = mpmath.mpf(df) / (df + mpmath.mpf(f))
        exact = mpmath.log(mpmath.betainc(df / 2, 0.5, 0, x, regularized=True))
    assert log_f_tail(f, df) == pytest.approx(float(exact), rel=1e-10, abs=1e-11)


@pytest.mark.parametrize("f", [0.3, 2.99, 3.01, 40])
def test_f_tail_holds_for_millions_of_rows(f):
    assert np.exp(log_f_tail(f, 3e6)) == pytest.approx(stats.f.sf(f, 1, 3e6), rel=1e-9)


@given(st.integers(0, 2**31), st.sampled_from([0, 2, 5]))
def test_textbook_tests_match_scipy(seed, n_classes):
    X, y = random_table(seed, 400, KINDS, n_classes, missing=0.1)
    criterion = "entropy" if n_classes else "squared_error"
    model = plain(criterion, max_depth=3, min_samples_leaf=5).fit(X, y)
    reach, table = rows_of_nodes(model, X), model.nodes()
    for node in model.tree_:
        sides = [y[reach[child.number]] for child in node.children]
        if not sides:
            continue
        if n_classes:
            counts = np.array([np.bincount(side, minlength=n_classes) for side in sides])
            test = stats.chi2_contingency(counts[:, counts.any(axis=0)], correction=False)
        else:
            test = stats.f_oneway(*sides)
        assert table["statistic"][node.number] == pytest.approx(test.statistic, rel=1e-9)
        assert table["p_value"][node.number] == pytest.approx(test.pvalue, rel=1e-9, abs=0)


def noise_columns(rng, n_rows):
    X = pd.DataFrame(rng.normal(size=(n_rows, 10))).add_prefix("number")
    for levels in (2, 5, 10, 20, 50):
        X[f"levels{levels}"] = pd.Categorical(rng.integers(0, levels, n_rows))
    return X


TARGETS = {
    "even": lambda rng, n: (rng.integers(0, 2, n), None),
    "rare": lambda rng, n: (rng.choice(4, n, p=[0.95, 0.03, 0.01, 0.01]), None),
    "thin_classes": lambda rng, n: (rng.integers(0, 150, n), None),
    "survey": lambda rng, n: (rng.integers(0, 2, n), 1e5 * rng.lognormal(size=n)),
    "class_weights": lambda rng, n: (y := (rng.random(n) < 0.05) * 1, 1 + 5 * y),
    "normal": lambda rng, n: (rng.normal(size=n), None),
    "skewed": lambda rng, n: (rng.lognormal(size=n), None),
    "heavy_tails": lambda rng, n: (rng.standard_t(2, n), None),
    "weighted_skewed": lambda rng, n: (rng.exponential(size=n), rng.lognormal(size=n)),
}


@pytest.mark.parametrize("target", TARGETS)
def test_the_correction_holds_its_level_on_noise(target):
    rng = np.random.default_rng(0)
    X = noise_columns(rng, 600)
    X["identifier"] = pd.Categorical(np.arange(600))
    X["pairs"] = pd.Categorical(np.arange(600) // 2)
    X["triples"] = pd.Categorical(np.arange(600) // 3)
    splits = 0
    for _ in range(300):
        y, w = TARGETS[target](rng, 600)
        estimator = TreeRegressor if y.dtype == float else TreeClassifier
        model = estimator(pruning=None, max_depth=1, min_samples_leaf=2).fit(X, y, w)
        splits += model.get_n_leaves() > 1
    assert splits <= 6


def test_the_correction_still_finds_a_modest_effect():
    rng = np.random.default_rng(0)
    found = 0
    for _ in range(200):
        X = noise_columns(rng, 600).assign(real=rng.normal(size=600))
        y = rng.random(600) < np.where(X["real"] > X["real"].median(), 0.6, 0.4)
        found += TreeClassifier(pruning=None, max_depth=1).fit(X, y).tree_.root.feature == "real"
    assert found >= 120


def test_a_leaf_says_why_it_stopped():
    X, y = random_table(0, 300, ["continuous", "few"], 2, signal=3)

    def reasons(model, X=X):
        return {node.stop_reason for node in model.fit(X, y).tree_ if node.is_leaf} - {"pure"}

    assert reasons(plain()) == set()
    assert reasons(plain(max_depth=1)) == {"max_depth"}
    assert reasons(plain(max_leaf_nodes=2)) == {"max_leaf_nodes"}
    assert reasons(plain(min_samples_leaf=0.4)) == {"min_samples_leaf"}
    assert reasons(plain(), np.ones((300, 1))) == {"no_split"}
    assert reasons(plain(significance=1e-200)) == {"not_significant"}
    assert "pruned" in reasons(plain(pruning="cost_complexity"))
