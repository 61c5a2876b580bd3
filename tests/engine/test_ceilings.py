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
        model = TreeRegressor(**settings, criterion=criterion, tweedie_power=1.3)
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
