"""scikit-learn's tree with ``min_samples_leaf`` and ``ccp_alpha`` chosen by 5-fold validation.

``GridSearchCV`` would grow the same tree again for every alpha. Here each tree is grown once and
scored at all alphas, and the winning settings go to an ordinary scikit-learn fit.
"""

import numpy as np
from sklearn.base import clone, is_classifier

from bench.protocol import INNER_FOLDS

LEAF_SIZES = (1, 5, 20)
ALPHAS = np.geomspace(0.1, 1e-5, 25)  # Largest first, so that a tie goes to the smaller tree.


def fit_tuned(model, X: np.ndarray, y: np.ndarray):
    """The fit of fewest errors, or of least squared error."""
    return model.set_params(**best_settings(model, X, y)[0]).fit(X, y)


def best_settings(model, X: np.ndarray, y: np.ndarray) -> list[dict]:
    """The best settings for each measure of ``pruned_losses``."""
    alphas = ALPHAS * (1 if is_classifier(model) else y.var())
    losses = np.zeros((1 + is_classifier(model), len(alphas), len(LEAF_SIZES)))
    for train, test in INNER_FOLDS.split(X):
        for column, size in enumerate(LEAF_SIZES):
            grown = clone(model).set_params(min_samples_leaf=size).fit(X[train], y[train])
            losses[..., column] += pruned_losses(grown, alphas, X[test], y[test])
    best = (np.unravel_index(loss.argmin(), loss.shape) for loss in losses)
    return [{"ccp_alpha": alphas[row], "min_samples_leaf": LEAF_SIZES[at]} for row, at in best]


def pruned_losses(model, alphas: np.ndarray, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The summed losses of ``model`` at each ``ccp_alpha``, a row for each measure.

    The measures are the error and the Brier score for classes, and the squared error for numbers.
    """
    tree = model.tree_
    rows, nodes = model.decision_path(X).nonzero()
    values = tree.value[nodes, 0]
    if is_classifier(model):
        truth = y[rows, None] == model.classes_
        brier = ((values - truth) ** 2).sum(axis=1) + ~truth.any(axis=1)
        misses = [model.classes_[values.argmax(axis=1)] != y[rows], brier]
    else:
        misses = [(values[:, 0] - y[rows]) ** 2]
    by_node = np.array([np.bincount(nodes, miss, tree.node_count) for miss in misses])
    loss = np.tile(by_node[..., None], len(alphas))
    cost = (tree.impurity * tree.n_node_samples / tree.n_node_samples[0])[:, None] + alphas
    depths = tree.compute_node_depths()
    for depth in range(depths.max() - 1, 0, -1):
        inner = np.flatnonzero((depths == depth) & (tree.children_left >= 0))
        left, right = tree.children_left[inner], tree.children_right[inner]
        pays = cost[left] + cost[right] < cost[inner]
        for total in (cost, *loss):
            total[inner] = np.where(pays, total[left] + total[right], total[inner])
    return loss[:, 0]
