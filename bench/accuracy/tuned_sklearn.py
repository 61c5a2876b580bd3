"""scikit-learn's tree with ``min_samples_leaf`` and ``ccp_alpha`` chosen by 5-fold validation.

``GridSearchCV`` would grow the same tree again for every alpha. Here each tree is grown once and
scored at all alphas, and the winning settings go to an ordinary scikit-learn fit.
"""

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold

LEAF_SIZES = (1, 5, 20)
ALPHAS = np.geomspace(0.1, 1e-5, 25)  # Largest first, so that a tie goes to the smaller tree.


def fit_tuned(model, X: np.ndarray, y: np.ndarray):
    alphas = ALPHAS * (1 if is_classifier(model) else y.var())
    losses = np.zeros((len(alphas), len(LEAF_SIZES)))
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        for column, size in enumerate(LEAF_SIZES):
            grown = clone(model).set_params(min_samples_leaf=size).fit(X[train], y[train])
            losses[:, column] += pruned_losses(grown, alphas, X[test], y[test])
    row, column = np.unravel_index(losses.argmin(), losses.shape)
    return model.set_params(ccp_alpha=alphas[row], min_samples_leaf=LEAF_SIZES[column]).fit(X, y)


def pruned_losses(model, alphas: np.ndarray, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The errors, or summed squared errors, that ``model`` would make at each ``ccp_alpha``."""
    tree = model.tree_
    rows, nodes = model.decision_path(X).nonzero()
    if is_classifier(model):
        misses = model.classes_[tree.value[:, 0].argmax(axis=1)][nodes] != y[rows]
    else:
        misses = (tree.value[nodes, 0, 0] - y[rows]) ** 2
    loss = np.tile(np.bincount(nodes, misses, tree.node_count)[:, None], len(alphas))
    cost = (tree.impurity * tree.n_node_samples / tree.n_node_samples[0])[:, None] + alphas
    depths = tree.compute_node_depths()
    for depth in range(depths.max() - 1, 0, -1):
        inner = np.flatnonzero((depths == depth) & (tree.children_left >= 0))
        left, right = tree.children_left[inner], tree.children_right[inner]
        pays = cost[left] + cost[right] < cost[inner]
        for total in (cost, loss):
            total[inner] = np.where(pays, total[left] + total[right], total[inner])
    return loss[0]
