"""Which rows each fold grows on and is judged on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, check_cv

from prunus._checks import is_whole
from prunus._data import Target
from prunus._fitting.copies import Keys
from prunus.tree.nodes import Floats, Integers

_TARGET_STEPS = 2**24 - 1


class NoFoldsError(ValueError):
    """A splitter leaves the rows in hand nothing to grow on, or nothing to test on."""


@dataclass(frozen=True, slots=True)
class Fold:
    """Rising row numbers, and the weights of *all* rows on either side."""

    train: Integers
    test: Integers
    train_weights: Floats | None
    test_weights: Floats | None


def content_order(keys: Keys, target: Target) -> Integers:
    """An order of the rows that follows from what they hold, and not from where they stand."""
    key, values = keys.sum(axis=0), target.values.astype(np.float64)
    if target.weights is not None:
        key += target.weights.astype(np.float32).view(np.uint32).astype(np.uint64) << 32
    # The target breaks ties by its place in its range, which no change of units alters.
    ranks = (values - values.min()) * (_TARGET_STEPS / (np.ptp(values) or 1))
    return np.argsort(key & ~np.uint64(_TARGET_STEPS) | ranks.astype(np.uint64))


def count_folds(
    count: int,
    target: Target,
    frequency_weights: bool,
    rng: np.random.Generator,
    order: Integers | None = None,
    clusters: Integers | None = None,
) -> list[Fold]:
    """Shuffled, stratified folds of the rows in some ``order``, or of whole ``clusters``."""
    weights, n_rows = target.weights, len(target.values)
    order = np.arange(n_rows) if order is None else order
    if frequency_weights and weights is not None:
        return _dealt_folds(count, weights, order, rng)
    strata = target.kind.strata(target.values)
    if clusters is not None:
        order, by_row = np.arange(clusters.max() + 1), strata
        strata = np.zeros(len(order), by_row.dtype)
        np.maximum.at(strata, clusters, by_row)
    order = rng.permutation(order)
    order = order[np.argsort(strata[order], kind="stable")]
    count = min(count, len(order))
    fold_of = np.empty(len(order), np.min_scalar_type(count))
    for fold in range(count):
        fold_of[order[fold::count]] = fold
    fold_of = fold_of if clusters is None else fold_of[clusters]
    return _usable(
        Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold), weights, weights)
        for fold in range(count)
    )


def _dealt_folds(
    count: int, weights: Floats, order: Integers, rng: np.random.Generator
) -> list[Fold]:
    """Deal out the cases that each row stands for, as if it had been repeated."""
    cases, dealt = np.ceil(weights).clip(max=2**53), np.empty((count, len(order)), np.int64)
    dealt[:, order] = rng.multinomial(cases[order].astype(np.int64), np.full(count, 1 / count)).T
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
