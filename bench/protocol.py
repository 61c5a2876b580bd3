"""Five seeded folds of a real set, as it is or with noise. Test targets are never changed.

clean       The data as they are.
labels      A fifth of the training targets become another class, or another row's number.
irrelevant  Ten normal and five categorical columns of noise join training and test rows.
cells       A tenth of each training column is drawn again from that column.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from bench.datasets import is_regression

CONDITIONS = ("clean", "labels", "irrelevant", "cells")
MOST_ROWS = 10_000
FOLDS = 5
# What every peer tunes itself on: as many folds as prunus makes when it cross-validates.
INNER_FOLDS = KFold(5, shuffle=True, random_state=0)


class Fold(NamedTuple):
    X_train: pd.DataFrame
    y_train: pd.Series
    X_test: pd.DataFrame
    y_test: pd.Series


def sample(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """The columns and target of at most 10,000 rows, in a fixed random order."""
    X = _rows(frame, np.random.default_rng(0).permutation(len(frame))[:MOST_ROWS])
    return X, X.pop("target")


def folds(frame: pd.DataFrame, condition: str) -> Iterator[Fold]:
    if condition not in CONDITIONS:
        raise ValueError(f"condition is {condition!r}; choose from {CONDITIONS}")
    X, y = sample(frame)
    if condition == "irrelevant":
        X = with_irrelevant_columns(X, np.random.default_rng(1))
    everyone = np.arange(len(y))
    for number, test in enumerate(np.array_split(everyone, FOLDS)):
        train, rng = np.delete(everyone, test), np.random.default_rng([2, number])
        fold = Fold(_rows(X, train), _rows(y, train), _rows(X, test), _rows(y, test))
        if condition == "labels":
            fold = fold._replace(y_train=_with_wrong_targets(fold.y_train, rng))
        if condition == "cells":
            fold = fold._replace(X_train=_with_redrawn_cells(fold.X_train, rng))
        yield fold


def with_irrelevant_columns(X: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    numbers = pd.DataFrame(rng.standard_normal((10, len(X))).T).add_prefix("noise_num_")
    text = {
        f"noise_cat_{levels}": np.char.add("v", rng.integers(levels, size=len(X)).astype(str))
        for levels in (2, 5, 10, 20, 50)
    }
    return pd.concat([X, numbers, pd.DataFrame(text)], axis="columns")


def _rows(table, positions: np.ndarray):
    return table.take(positions).reset_index(drop=True)


def _some_rows(count: int, share: float, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(count, round(share * count), replace=False)


def _with_wrong_targets(y: pd.Series, rng: np.random.Generator) -> pd.Series:
    wrong = _some_rows(len(y), 0.2, rng)
    choices = y.to_numpy() if is_regression(y) else np.unique(y)
    own = wrong if is_regression(y) else np.searchsorted(choices, y.to_numpy()[wrong])
    # Stepping round the choices by anything but a whole turn lands evenly on the others.
    others = choices.take(own + rng.integers(1, len(choices), len(wrong)), mode="wrap")
    noisy = y.copy()
    noisy.iloc[wrong] = others
    return noisy


def _with_redrawn_cells(X: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    noisy = X.copy()
    for name, column in X.items():
        redrawn = _some_rows(len(X), 0.1, rng)
        noisy.loc[redrawn, name] = column.array[rng.integers(len(X), size=len(redrawn))]
    return noisy
