"""Trees of depth 3 and fewest errors, beside the optimal ones that ConTree finds."""

import argparse
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from bench.results import duration, print_table
from bench.small_trees.sets import as_arrays, each_set, fit_contree, suits_contree
from bench.timing import median_time
from prunus import TreeClassifier
from prunus.pruning import CostComplexity

DEPTH = 3
OURS = {
    "prunus": {"pruning": CostComplexity(loss="error")},
    "prunus, greedy": {"pruning": CostComplexity(loss="error"), "optimize": False},
    # ConTree's own task: the fewest training errors, with no tests and no held-out rows.
    "prunus, no guard": {
        "pruning": CostComplexity(alpha=0, loss="error"),
        "optimize": True,
        "correction": False,
        "significance": None,
        "min_samples_leaf": 1,
        "smoothing": 0,
    },
}


def run(options: argparse.Namespace) -> Iterator[dict]:
    for name, classes, folds in each_set(options):
        for fold in folds if suits_contree(classes, folds[0]) else []:
            X, y, X_test, y_test = as_arrays(fold)
            fits = {learner: _fit(settings, X, y) for learner, settings in OURS.items()}
            fits["ConTree"] = fit_contree(X, y, DEPTH, options.time_limit)
            for learner, (model, seconds) in fits.items():
                yield {
                    "set": name,
                    "learner": learner,
                    "seconds": seconds,
                    "stopped": learner == "ConTree" and seconds >= options.time_limit,
                    "train_error": np.mean(model.predict(X) != y),
                    "test_accuracy": np.mean(model.predict(X_test) == y_test),
                }


def _fit(settings: dict, X: np.ndarray, y: np.ndarray) -> tuple[TreeClassifier, float]:
    model = TreeClassifier(max_depth=DEPTH, max_leaf_nodes=2**DEPTH, n_jobs=1, **settings)
    return model, median_time(partial(model.fit, X, y))["seconds"]


def report(rows: list[dict]) -> None:
    runs = pd.DataFrame(rows).drop(columns="section")
    table = [
        {"Set": name}
        | {learner: _cell(own) for learner, own in part.groupby("learner", sort=False)}
        for name, part in [*runs.groupby("set"), ("mean", runs)]
    ]
    note = (
        "Training error, test accuracy and time, as means over five folds. Where ConTree is "
        "marked >, it was stopped in some fold, and the optimum may be better."
    )
    print_table(f"Depth {DEPTH}, on the error rate", table, note)


def _cell(runs: pd.DataFrame) -> str:
    time = "> " * int(runs["stopped"].any()) + duration(runs["seconds"].mean())
    return f"{runs['train_error'].mean():.3f}, {runs['test_accuracy'].mean():.3f}, {time}"
