"""The corrected p-values, against a plain reading of docs/methods.md."""

from dataclasses import replace
from math import gamma, log, sqrt

import numpy as np
import pandas as pd
import pytest
from oracles import KINDS, every_split, gain, random_table, rows_of_nodes
from scipy import special, stats

from prunus import TreeClassifier, TreeRegressor
from prunus._data import learn_features, read_target
from prunus._engine.stats.sandwich import limit_tests, welch_limits
from prunus._growth.memory import MemorySource
from prunus._workers import Workers


def statistic(y, left):
    n, ones = len(y), np.ones(len(y))
    if y.dtype.kind == "i":
        return 2 * gain("entropy", y, ones, left)
    ratio = -(n - 2.5) * log(1 - gain("squared_error", y, ones, left) / (n * y.var()))
    few = left if 2 * left.sum() < n else ~left
    z, m = (y - y.mean()) / y.std(), few.sum()
    tail = np.sum(z[z * z[few].mean() > 0] ** 4) / n
    u = sqrt(ratio * max(tail / 1.5 - 1, 0)) * (n - 2 * m) / sqrt(n * m * (n - m)) / 2
    return ratio * 2 * (u - np.log1p(u)) / u**2 if u > 1e-6 else ratio


def column_p(column, y, min_leaf):
    """None if the column cannot be split."""
    n, is_class = len(y), y.dtype.kind == "i"
    lefts = [left for left in every_split(column) if min_leaf <= left.sum() <= n - min_leaf]
    if not lefts:
        return None
    criterion, d = ("entropy", len(set(y)) - 1) if is_class else ("squared_error", 1)
    g = statistic(y, max(lefts, key=lambda left: round(gain(criterion, y, np.ones(n), left), 9)))
    if column.dtype.kind != "f":
        k = column.nunique(dropna=False)
        return min((2 ** (k - 1) - 1) * stats.chi2.sf(g, d), stats.chi2.sf(g, (k - 1) * d))
    x = max(g, d + 2 * sqrt(d) + 1)
    selected = (x / 2) ** (d / 2) * np.exp(-x / 2) / gamma(d / 2) * (1 + column.isna().any())
    selected *= (1 - d / x) * 2 * log(n / min_leaf - 1) + 4 / x
    trials = len(lefts) if len(lefts) <= 4 else min(len(lefts), selected / stats.chi2.sf(x, d))
    return trials * stats.chi2.sf(g, d)


def spread_factor(y, left):
    """What Welch's test multiplies the p-value of a number's split by."""
    few, many = sorted([y[~left], y[left]], key=len)
    if y.dtype.kind == "i" or few.var() <= many.var():
        return 1
    noise = few.var(ddof=1) / len(few) + many.var(ddof=1) / len(many)
    welch = (len(y) - 0.5) * np.log1p((few.mean() - many.mean()) ** 2 / noise / len(y))
    return max(stats.chi2.sf(welch, 1) / stats.chi2.sf(statistic(y, left), 1), 1)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("n_classes", "missing"), [(0, 0.1), (2, 0), (3, 0.1)])
def test_each_split_has_the_least_p_value_of_the_manual(n_classes, missing, seed):
    X, y = random_table(seed, 330, KINDS[2:], n_classes, missing, signal=0.7)
    estimator = TreeClassifier if n_classes else TreeRegressor
    model = estimator(pruning=None, significance=None, max_depth=2, min_samples_leaf=9).fit(X, y)
    reach, priors = rows_of_nodes(model, X), pd.Series(1.0, X.columns)
    for node in [node for node in model.tree_ if not node.is_leaf]:
        rows = reach[node.number]
        own = pd.Series({name: column_p(X.loc[rows, name], y[rows], 9) for name in X}).dropna()
        p = own * priors[own.index].sum() / priors[own.index]
        assert node.feature == p.idxmin()
        expected = p.min() * spread_factor(y[rows], reach[node.children[0].number][rows])
        assert node.p_value == pytest.approx(min(expected, 1), rel=1e-6)
        if node.number == 0:
            merit = (5 - np.log(own.clip(upper=1))) ** 2
            priors = 1 + (32 * merit / merit.mean()).round()


@pytest.mark.parametrize("seed", range(12))
def test_p_values_do_not_depend_on_storage_or_on_the_order_of_rows(seed):
    rng = np.random.default_rng(seed)
    X, y = random_table(seed, 240, KINDS[:-1], [0, 2, 3][seed % 3], [0, 0.1][seed % 2])
    counts = rng.integers(1, 4, 240) if seed % 4 > 1 else np.ones(240)
    estimator = TreeRegressor if y.dtype == float else TreeClassifier
    model = estimator(pruning=None, significance=None, min_samples_leaf=1 + seed)
    model.set_params(frequency_weights=seed % 4 > 1)
    expected = model.fit(X, y, counts).tree_
    # Rows with other values make the engine sort the columns, but are not grown on.
    extra = rng.normal(size=(300, 6)) * (rng.random((300, 6)) < [1, 1, 0.9, 1, 0.9, 1])
    order = rng.permutation(540)
    features = learn_features(np.concatenate([X.to_numpy(float), extra])[order])
    target = read_target(y[order % 240], 540, expected.target)
    weights = counts[order % 240].astype(float) if model.frequency_weights else None
    source = MemorySource(features, target, model._plan().settings(240), Workers())
    nodes = source.grow_on(np.flatnonzero(order < 240), weights, source.workers)
    log_p = nodes.log_p
    if y.dtype == float:
        log_p = limit_tests(nodes, welch_limits(nodes, nodes.stats["test_rows"]))[1]
    np.testing.assert_allclose(log_p, expected.nodes.log_p, rtol=1e-7, atol=1e-9)


def test_a_buffer_of_the_wrong_type_is_refused():
    X, y = random_table(0, 50, ["few"], 2)
    model = TreeClassifier(pruning=None).fit(X, y)
    target = replace(read_target(y, 50, model.tree_.target), values=y.astype(np.int64))
    with pytest.raises(TypeError, match="uint16"):
        MemorySource(learn_features(X), target, model._plan().settings(50), Workers())


def test_the_allowance_for_a_thin_class_bounds_its_mean_excess():
    for rows in range(1, 60):
        for share in np.linspace(0.01, 0.5, 25):
            k, e = np.arange(rows + 1), rows * share
            ratio = 2 * (special.rel_entr(k, e) + special.rel_entr(rows - k, rows - e))
            assert stats.binom.pmf(k, rows, share) @ ratio - 1 <= min(0.39, e, 0.7 / e)
