"""Greedy and lookahead trees beside the optimal ones that pycontree finds."""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from bench import datasets, protocol
from bench.results import duration, figure, geomean, print_table, progress, verdict
from bench.speed.learners import PLAIN
from bench.timing import median_time, timed
from prunus import TreeClassifier

DEPTHS = (2, 3, 4)
LEARNERS = ("greedy", "lookahead", "solver")


def run(options: argparse.Namespace) -> Iterator[dict]:
    for name, frame in datasets.load_all(options.data):
        if datasets.text_columns(frame) != ["target"]:
            continue
        progress(name)
        frame = frame.assign(target=pd.factorize(frame["target"], sort=True)[0])
        fold = next(protocol.folds(frame, "clean"))
        # The solver takes no gaps, so every learner gets them filled.
        data = [part.fillna(fold.X_train.median()) if part.ndim == 2 else part for part in fold]
        X, y, X_test, y_test = (part.to_numpy(copy=True) for part in data)
        for depth, learner in product(DEPTHS, LEARNERS):
            model, seconds = _fit(learner, depth, X, y, options.time_limit)
            stopped = learner == "solver" and seconds >= options.time_limit
            row = {"set": name, "depth": depth, "learner": learner, "stopped": stopped}
            yield row | {
                "seconds": seconds,
                "train_error": np.mean(model.predict(X) != y),
                "test_accuracy": np.mean(model.predict(X_test) == y_test),
            }


def _fit(learner: str, depth: int, X, y, time_limit: float) -> tuple[object, float]:
    if learner == "solver":
        from pycontree import ConTree

        model = ConTree(max_depth=depth, time_limit=time_limit)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Fitting exceeds time limit")
            return model, min(timed(partial(model.fit, X, y))[0], time_limit)
    settings = PLAIN | {"max_depth": depth, "min_samples_leaf": 1, "n_jobs": 1}
    model = TreeClassifier(lookahead=int(learner == "lookahead"), **settings)
    return model, median_time(partial(model.fit, X, y))["seconds"]


def report(rows: list[dict]) -> None:
    table = {}
    for row in rows:
        line = table.setdefault(
            (row["set"], row["depth"]), {"Set": row["set"], "Depth": row["depth"]}
        )
        time = "> " * row["stopped"] + duration(row["seconds"])
        line[row["learner"]] = f"{row['train_error']:.3f}, {row['test_accuracy']:.3f}, {time}"
    note = (
        "Training error, test accuracy and time, on one 80/20 split. A solver marked > was "
        "stopped: its tree is the best it had found, and the optimum may be better."
    )
    print_table("Against the optimal tree", list(table.values()), note)
    runs = pd.DataFrame(rows).pivot(index=["depth", "set"], columns="learner")
    summary = [
        {"Depth": depth, "Sets": f"{which} ({len(part)})"} | _summary(depth, part)
        for depth, every in runs.groupby("depth")
        for which, part in [("all", every), ("solved", every[~every["stopped", "solver"]])]
        if len(part) and (which == "all" or len(part) < len(every))
    ]
    note = "The aim at depths 3 and 4: close half of greedy's gap in a tenth of the solver's time."
    print_table("The gap to the best tree found", summary, note)


def _summary(depth: int, runs: pd.DataFrame) -> dict[str, str]:
    error, accuracy = runs["train_error"].mean(), runs["test_accuracy"].mean()
    # A stopped solver can do worse than greedy, which would shrink the gap and flatter lookahead.
    gap = error["greedy"] - runs["train_error"].min(axis="columns").mean()
    closed = (error["greedy"] - error["lookahead"]) / gap if gap > 0 else np.nan
    faster = geomean(runs["seconds", "solver"] / runs["seconds", "lookahead"])
    return {name: f"{error[name]:.3f}, {accuracy[name]:.3f}" for name in LEARNERS} | {
        "Gap closed": f"{closed:.0%}" if gap > 0 else "no gap",
        "× faster": figure(faster),
        "Verdict": verdict(closed >= 0.5 and faster >= 10) if depth > 2 and gap > 0 else "",
    }
