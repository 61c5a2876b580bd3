"""Slow, obvious versions of what the library does quickly, and data to compare them on."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import entr

from prunus import TreeClassifier, TreeRegressor

ROOT = Path(__file__).parents[1]
PLAIN = {
    "significance": None,
    "correction": False,
    "pruning": None,
    "smoothing": 0,
    "min_samples_leaf": 1,
}


def plain(criterion="entropy", **parameters):
    estimator = TreeRegressor if criterion == "squared_error" else TreeClassifier
    return estimator(criterion=criterion, **{**PLAIN, **parameters})


def flights():
    frame = pd.read_csv(ROOT / "examples" / "flights.csv", parse_dates=["date"])
    return frame.drop(columns="late"), frame["late"]


def impurity(criterion, y, w):
    """The total over the rows."""
    if criterion == "squared_error":
        return w @ (y - np.average(y, weights=w)) ** 2
    share = np.bincount(y, w) / w.sum()
    return w.sum() * (entr(share).sum() if criterion == "entropy" else 1 - share @ share)


def gain(criterion, y, w, left):
    sides = sum(impurity(criterion, y[side], w[side]) for side in (left, ~left))
    return impurity(criterion, y, w) - sides


def every_split(column):
    """A mask of the left rows for every two-way split of a pandas column."""
    missing = column.isna().to_numpy()
    values = sorted(column.dropna().unique())
    if column.dtype.kind in "fiub":
        lefts = [(column <= value).to_numpy() for value in values]
    else:
        groups = (group for size in range(len(values)) for group in combinations(values, size + 1))
        lefts = [column.isin(group).to_numpy() for group in groups]
    for left in lefts:
        yield left
        if missing.any():
            yield left | missing


def best_gain(criterion, X, y, w, min_leaf):
    """None if no split leaves enough rows on both sides."""
    gains = (
        gain(criterion, y, w, left)
        for name in X
        for left in every_split(X[name])
        if min_leaf <= left.sum() <= len(y) - min_leaf
    )
    return max(gains, default=None)


def rows_of_nodes(model, X):
    """For each node number, a mask of the rows that reach it."""
    leaves, reach = model.apply(X), {}
    for node in reversed(list(model.tree_)):
        below = [reach[child.number] for child in node.children]
        reach[node.number] = below[0] | below[1] if below else leaves == node.number
    return reach


def every_pruning(node):
    """The leaves of every subtree that keeps this node as its root."""
    yield [node]
    if not node.is_leaf:
        left, right = (list(every_pruning(child)) for child in node.children)
        yield from (a + b for a in left for b in right)


def assert_same_tree(a, b):
    for name, array in a.tree_.nodes.arrays().items():
        other = b.tree_.nodes.arrays()[name]
        np.testing.assert_allclose(array, other, rtol=1e-8, atol=1e-10, err_msg=name)


def random_column(rng, kind, n_rows):
    if kind == "levels":
        return rng.choice(list("abcdef")[: rng.integers(2, 7)], n_rows).astype(object)
    normal = rng.normal(size=n_rows)
    return {
        "continuous": normal,
        "float32": normal.astype(np.float32),
        "few": rng.integers(0, 5, n_rows).astype(float),
        "tied": np.round(normal * n_rows / 4) / 10,
        "mostly_zero": normal * (rng.random(n_rows) < 0.55),
        "close": np.sign(normal) + 1e-12 * rng.normal(size=n_rows),
    }[kind]


def random_table(seed, n_rows, kinds, n_classes, missing=0.0, signal=1.0):
    """``n_classes`` of 0 gives a numeric target."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({f"c{j}": random_column(rng, kind, n_rows) for j, kind in enumerate(kinds)})
    X = X.mask(rng.random(X.shape) < missing)
    ranks = X.rank(pct=True).fillna(0.3).to_numpy(float)
    y = signal * np.sin(4 * ranks).sum(axis=1) + rng.normal(size=n_rows)
    if n_classes:
        y = np.argsort(np.argsort(y)) * n_classes // n_rows
    return X, y


KINDS = ("continuous", "float32", "few", "tied", "mostly_zero", "close", "levels")
TASKS = (("entropy", 2), ("entropy", 4), ("gini", 2), ("gini", 3), ("squared_error", 0))
