"""Which rows each fold grows on and is judged on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, check_cv

from prunus._checks import is_whole
from prunus._data import Target
from prunus.tree.nodes import Floats, Integers


class NoFoldsError(ValueError):
    """A splitter leaves the rows in hand nothing to grow on, or nothing to test on."""


@dataclass(frozen=True, slots=True)
class Fold:
    """Rising row numbers, and the weights of *all* rows on either side."""

    train: Integers
    test: Integers
    train_weights: Floats | None
    test_weights: Floats | None


def count_folds(
    count: int, target: Target, frequency_weights: bool, rng: np.random.Generator
) -> list[Fold]:
    """Shuffled folds, stratified by class. A class may have fewer rows than there are folds."""
    weights = target.weights
    if frequency_weights and weights is not None:
        return _dealt_folds(count, weights, rng)
    order = rng.permutation(len(target.values))
    order = order[np.argsort(target.kind.strata(target.values)[order], kind="stable")]
    count = min(count, len(order))
    fold_of = np.empty(len(order), np.min_scalar_type(count))
    for fold in range(count):
        fold_of[order[fold::count]] = fold
    return _usable(
        Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold), weights, weights)
        for fold in range(count)
    )


def _dealt_folds(count: int, weights: Floats, rng: np.random.Generator) -> list[Fold]:
    """Deal out the cases that each row stands for, as if it had been repeated."""
    cases = np.ceil(weights).clip(max=2**53)
    dealt = rng.multinomial(cases.astype(np.int64), np.full(count, 1 / count)).T
    sides = (((cases - held) * (weights / cases), held * (weights / cases)) for held in dealt)
    return _usable(Fold(np.flatnonzero(a), np.flatnonzero(b), a, b) for a, b in sides)


def splitter_folds(
    cv: Any, X: Any, y: Any, groups: Any, target: Target, kept: Integers | None, n_rows: int
) -> list[Fold]:
    """The folds of a splitter, which sees all ``n_rows``; ``target`` has only the ``kept`` ones."""
    if is_whole(cv):
        cv = GroupKFold(max(2, min(int(cv), int(groups.max()) + 1)))

    def remaining(rows: Any) -> Integers:
        chosen = np.zeros(n_rows, bool)
        try:
            chosen[rows] = True
        except IndexError as error:
            raise ValueError(f"cv must give positions among the {n_rows} rows: {error}") from error
        return np.flatnonzero(chosen if kept is None else chosen[kept])

    folds = _usable(
        Fold(remaining(train), remaining(test), target.weights, target.weights)
        for train, test in check_cv(cv).split(X, y, groups)
    )
    if not folds:
        raise NoFoldsError("cv gave no split with rows on both sides.")
    return folds


def _usable(folds: Iterable[Fold]) -> list[Fold]:
    return [fold for fold in folds if len(fold.train) and len(fold.test)]
