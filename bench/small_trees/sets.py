"""The folds that the sections share, and ConTree's view of them."""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from bench import datasets, protocol
from bench.protocol import Fold
from bench.results import progress
from bench.timing import timed


def each_set(options: argparse.Namespace) -> Iterator[tuple[str, int, list[Fold]]]:
    """Each set's name, its number of classes (0 for regression) and its clean folds."""
    for name in options.sets or datasets.names(options.data):
        progress(name)
        frame, classes = datasets.load(name, options.data), 0
        if not datasets.is_regression(frame["target"]):
            codes, labels = pd.factorize(frame["target"], sort=True)
            frame, classes = frame.assign(target=codes), len(labels)
        yield name, classes, list(protocol.folds(frame, "clean"))


def suits_contree(classes: int, fold: Fold) -> bool:
    return classes > 0 and not datasets.text_columns(fold.X_train)


def as_arrays(fold: Fold) -> list[np.ndarray]:
    """ConTree takes no missing values, so they become the training median."""
    median = fold.X_train.median()
    return [(part.fillna(median) if part.ndim == 2 else part).to_numpy(copy=True) for part in fold]


def fit_contree(X: np.ndarray, y: np.ndarray, depth: int, limit: float) -> tuple[object, float]:
    """The model and its seconds. At the ``limit``, it has the best tree found so far."""
    from pycontree import ConTree

    model = ConTree(max_depth=depth, time_limit=limit)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Fitting exceeds time limit")
        return model, min(timed(partial(model.fit, X, y))[0], limit)
