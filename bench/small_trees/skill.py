"""Skill against the limit on leaves: 1 - test loss / the loss of the training mean.

The loss is the Brier score or squared error.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from bench import r_peer
from bench.accuracy.methods import Outcome, Task, one_hot_encoded, send_to_r
from bench.protocol import Fold
from bench.results import print_table
from bench.small_trees.sets import as_arrays, each_set, fit_contree, suits_contree
from prunus import TreeClassifier, TreeRegressor

SIZES = (4, 8, 16, 32)
OURS, GREEDY = "prunus", "prunus, greedy"
Trees = Iterator[tuple[int, Outcome]]


def _prunus(fold: Fold, task: Task, optimize: bool) -> Trees:
    estimator = TreeClassifier if task.classes else TreeRegressor
    for size in SIZES:
        model = estimator(max_leaf_nodes=size, optimize=optimize, n_jobs=1)
        model.fit(fold.X_train, fold.y_train)
        yield size, Outcome(model.get_n_leaves(), task.predict(model, fold.X_test))


def _sklearn(fold: Fold, task: Task) -> Trees:
    X, X_test = one_hot_encoded(fold)
    estimator = DecisionTreeClassifier if task.classes else DecisionTreeRegressor
    for size in SIZES:
        model = estimator(max_leaf_nodes=size, random_state=0).fit(X, fold.y_train)
        yield size, Outcome(model.get_n_leaves(), task.predict(model, X_test))


def _rpart(fold: Fold, task: Task) -> Trees:
    send_to_r(fold, task, 15 if task.classes > 2 else np.inf)
    task.r.run("model <- rpart_to_prune(train)")
    for size in SIZES:
        yield size, Outcome(*task.r.describe(f"prune_to(model, {size})", "test", task.classes))


def _contree(fold: Fold, task: Task, limit: float) -> Trees:
    """It gives no probabilities, so each leaf gets the shares of its training rows."""
    X, y, X_test, _ = as_arrays(fold)
    for depth in (2, 3):  # at depth 4 it needs minutes, even for a few hundred rows
        tree = fit_contree(X, y, depth, limit)[0].get_tree()
        leaves = _leaves(tree, X)
        shares = pd.DataFrame(np.eye(task.classes)[y]).groupby(leaves).mean()
        yield 2**depth, Outcome(len(shares), shares.loc[_leaves(tree, X_test)].to_numpy())


def _leaves(tree, X: np.ndarray, number: int = 1) -> np.ndarray:
    if tree.is_leaf_node():
        return np.full(len(X), number)
    left = X[:, tree.get_split_feature()] <= tree.get_split_threshold()
    sides = _leaves(tree.get_left(), X, 2 * number), _leaves(tree.get_right(), X, 2 * number + 1)
    return np.where(left, *sides)


def skill(values: np.ndarray, fold: Fold, classes: int) -> float:
    seen, actual = (np.eye(classes)[y] if classes else y.to_numpy() for y in fold[1::2])
    return 1 - ((values - actual) ** 2).sum() / ((seen.mean(axis=0) - actual) ** 2).sum()


def run(options: argparse.Namespace) -> Iterator[dict]:
    learners = {OURS: partial(_prunus, optimize=True), GREEDY: partial(_prunus, optimize=False)}
    learners["scikit-learn"] = _sklearn
    if "rpart" in r_peer.versions():
        learners["rpart"] = _rpart
    solver = {"ConTree": partial(_contree, limit=options.time_limit)}
    for name, classes, folds in each_set(options):
        with TemporaryDirectory() as folder:
            task = Task(classes, Path(folder))
            chosen = learners | (solver if suits_contree(classes, folds[0]) else {})
            runs = pd.DataFrame(
                {"learner": learner, "size": size, "leaves": leaves}
                | {"skill": skill(values, fold, classes)}
                for learner, trees in chosen.items()
                for fold in folds
                for size, (leaves, values) in trees(fold, task)
            )
        means = runs.groupby(["learner", "size"], sort=False, as_index=False).mean()
        yield from means.assign(set=name).to_dict("records")


def report(rows: list[dict]) -> None:
    runs = pd.DataFrame(rows).query("learner != 'ConTree'")
    for title, by in [("Skill by the limit on leaves", "size"), ("Skill by set", "set")]:
        table = runs.pivot_table("skill", by, "learner", sort=False)
        table.loc["mean"] = table.mean()
        print_table(title, table.map("{:.3f}".format).reset_index().to_dict("records"))
