"""In nodes large enough for blocks and cuts to be skipped, no better cut is ever skipped."""

import numpy as np
import pytest
from oracles import PLAIN, rows_of_nodes
from scipy.special import xlogy

from prunus import TreeClassifier, TreeRegressor

ROWS, LEAF = 6000, 10


def side_score(sums, weight, power):
    """Minus a side's total loss, less a constant. `power` is None for entropy."""
    if power is None or power == 1:
        return xlogy(sums, sums / weight[:, None]).sum(axis=1)
    mean = sums[:, 0] / weight
    if power == 2:
        return -weight * np.log(mean)
    return weight * mean ** (2 - power) / ((1 - power) * (2 - power))


def scores_of_cuts(outputs, w, power):
    """After each row in turn."""
    left, weight = np.cumsum(outputs * w[:, None], axis=0), np.cumsum(w)
    right = np.cumsum((outputs * w[:, None])[::-1], axis=0)[::-1]
    with np.errstate(divide="ignore"):
        scores = side_score(left[:-1], weight[:-1], power)
        scores += side_score(right[1:], weight[-1] - weight[:-1], power)
    return np.where((left[:-1].sum(axis=1) > 0) & (right[1:].sum(axis=1) > 0), scores, -np.inf)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("classes", "power"), [(2, None), (4, None), (0, 1), (0, 1.3), (0, 2)])
def test_each_split_of_a_large_node_is_the_best(classes, power, weighted):
    rng = np.random.default_rng(classes)
    X = rng.normal(size=(ROWS, 3))
    w = rng.lognormal(size=ROWS) if weighted else np.ones(ROWS)
    y = rng.poisson(0.2 * np.exp(0.5 * X[:, 0] + 0.3 * X[:, 1] * X[:, 2]))
    settings = PLAIN | {"max_depth": 5, "min_samples_leaf": LEAF}
    if classes:
        y = np.minimum(y, classes - 1)
        model, outputs = TreeClassifier(**settings), np.eye(classes)[y]
    else:
        y = y if power == 1 else (y + (power == 2)) * rng.gamma(2, size=ROWS)
        criterion = {1: "poisson", 2: "gamma"}.get(power, "tweedie")
        settings |= {"tweedie_power": power} if criterion == "tweedie" else {}
        model = TreeRegressor(**settings, criterion=criterion)
        outputs = y[:, None]
    reach = rows_of_nodes(model.fit(X, y, w if weighted else None), X)
    for node in (node for node in model.tree_ if not node.is_leaf):
        rows, left = np.flatnonzero(reach[node.number]), reach[node.children[0].number]
        orders = (rows[np.argsort(column)] for column in X[rows].T)
        cuts = (scores_of_cuts(outputs[order], w[order], power) for order in orders)
        best = max(scores[LEAF - 1 : 1 - LEAF].max() for scores in cuts)
        order = rows[np.argsort(~left[rows])]
        taken = scores_of_cuts(outputs[order], w[order], power)[left.sum() - 1]
        assert taken == pytest.approx(best, rel=1e-9)


@pytest.mark.parametrize("rare", [0, 1])
@pytest.mark.parametrize("values", [50, 10**6])
def test_a_class_of_minute_weight_is_put_in_the_lightest_side(rare, values):
    """With one row of the class, the gain depends only on the weight of its side."""
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X, w = rng.integers(values, size=(400, 4)), rng.uniform(0.9, 1.1, 400)
        y = np.full(400, 1 - rare)
        y[0], w[0] = rare, 1e-7
        sides = [(column <= cut) == (column[0] <= cut) for column in X.T for cut in set(column)]
        lightest = min(w[side].sum() for side in sides if not side.all())
        settings = PLAIN | {"max_depth": 1, "min_samples_leaf": 1}
        leaves = TreeClassifier(**settings).fit(X, y, w).apply(X)
        assert w[leaves == leaves[0]].sum() == pytest.approx(lightest, rel=0.01)
