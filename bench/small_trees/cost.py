"""The time of a tree of 16 leaves, beside a grid search, as the rows grow tenfold."""

import argparse
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from bench import datasets
from bench.accuracy.methods import one_hot_encoded
from bench.protocol import INNER_FOLDS, Fold
from bench.results import duration, figure, print_table
from bench.timing import median_time, timed
from prunus import TreeClassifier

LEAVES = 16
ALPHAS = np.geomspace(1e-5, 1e-2, 8)
# The grid search would take minutes on more.
MOST_GRID_ROWS = 50_000


def run(options: argparse.Namespace) -> Iterator[dict]:
    name = options.sets[0] if options.sets else "flights"
    frame = datasets.load(name, options.data).sample(frac=1, random_state=0)
    for rows in (len(frame) // 100, len(frame) // 10, len(frame)):
        X, y = frame[:rows].drop(columns="target"), frame["target"][:rows]
        row = {"set": name, "rows": rows}
        for learner, optimize in [("optimized", True), ("greedy", False)]:
            model = TreeClassifier(max_leaf_nodes=LEAVES, optimize=optimize, n_jobs=1)
            row[learner] = median_time(partial(model.fit, X, y))["seconds"]
        if rows <= MOST_GRID_ROWS:
            tree = DecisionTreeClassifier(max_leaf_nodes=LEAVES, random_state=0)
            grid = GridSearchCV(tree, {"ccp_alpha": ALPHAS}, cv=INNER_FOLDS)
            encoded = one_hot_encoded(Fold(X, y, X[:1], y[:1]))[0]
            row["grid"] = timed(partial(grid.fit, encoded, pd.factorize(y)[0]))[0]
        yield row


def report(rows: list[dict]) -> None:
    table = []
    for row in rows:
        line = {"Rows": f"{row['rows']:,}", "Optimized": duration(row["optimized"])}
        line["Greedy"] = duration(row["greedy"])
        if "grid" in row:
            line["Grid search"] = duration(row["grid"])
            line["× faster"] = figure(row["grid"] / row["optimized"])
        table.append(line)
    note = (
        f"The whole fit of {rows[0]['set']} on one thread. scikit-learn's five-fold grid "
        f"has {len(ALPHAS)} alphas and the same limit on leaves; its encoding is not timed."
    )
    print_table(f"The cost of {LEAVES} leaves", table, note)
