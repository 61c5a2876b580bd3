"""Which rows each fold grows on and is judged on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, check_cv

from prunus._checks import is_whole
from prunus._data import Target
from prunus._growth.row_hashes import Keys
from prunus.tree.nodes import Floats, Integers

_TARGET_STEPS = 2**24 - 1


class NoFoldsError(ValueError):
    """A splitter leaves the rows in hand nothing to grow on, or nothing to test on."""


@dataclass(frozen=True, slots=True)
class Part:
    """Some rising rows, or all; and the weights of *all* rows, if cases were dealt out."""

    rows: Integers | None
    weights: Floats | None


@dataclass(frozen=True, slots=True)
class Fold:
    """Rising row numbers, and the weights of *all* rows on either side."""

    train: Integers
    test: Integers
    train_weights: Floats | None
    test_weights: Floats | None

    @property
    def parts(self) -> tuple[Part, Part]:
        """To grow on, and to be judged on."""
        if self.train_weights is self.test_weights:
            return Part(self.train, None), Part(self.test, None)
        return Part(self.train, self.train_weights), Part(self.test, self.test_weights)


def mixed(keys: Keys, seed: int) -> Keys:
    """A seeded hash of each key."""
    keys = keys + np.uint64(seed)
    for _ in range(2):
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(32)
    return keys


def _content_hashes(keys: Keys, target: Target, clusters: Integers | None = None) -> Keys:
    """A hash of the content of each row or cluster. No two are equal."""
    if clusters is not None:
        least = np.full(clusters.max() + 1, np.iinfo(np.uint64).max, np.uint64)
        np.minimum.at(least, clusters, keys)
        example = np.zeros(len(least), np.intp)
        example[clusters] = np.arange(len(clusters))
        return _content_hashes(least, target.take(example))
    ordered = np.sort(keys)
    if (ordered[1:] != ordered[:-1]).all():
        return keys
    # Rows with the same columns are numbered in the order of their targets, then of their weights.
    values = target.values.astype(np.float64)
    places = (values - values.min()) * (_TARGET_STEPS / (np.ptp(values) or 1))
    packed = keys & ~np.uint64(_TARGET_STEPS) | places.astype(np.uint64)
    order = np.argsort(packed) if target.weights is None else np.lexsort((target.weights, packed))
    ordered, turns = keys[order], np.arange(len(keys), dtype=np.uint64)
    turns -= np.maximum.accumulate(turns * np.append(True, ordered[1:] != ordered[:-1]))
    hashes = np.empty_like(keys)
    hashes[order] = ordered + turns
    return hashes


def content_order(keys: Keys, target: Target) -> Integers:
    """An order of the rows that depends on their content alone."""
    return np.argsort(_content_hashes(keys, target))


def count_folds(
    count: int,
    target: Target,
    frequency_weights: bool,
    rng: np.random.Generator,
    keys: Keys | None = None,
    clusters: Integers | None = None,
    strata: Integers | None = None,
) -> list[Fold]:
    """Shuffled, stratified folds of rows, or of whole ``clusters``.

    Given hashes of the rows as ``keys``, they do not depend on the order of the rows.
    """
    weights = target.weights
    strata = target.kind.strata(target.values) if strata is None else strata
    keys = np.arange(len(strata), dtype=np.uint64) if keys is None else keys
    if clusters is not None:  # some may have no rows in hand
        clusters = np.unique(clusters, return_inverse=True)[1]
    elif frequency_weights and weights is not None:
        return _dealt_folds(count, weights, np.argsort(_content_hashes(keys, target)), rng)
    hashes = mixed(_content_hashes(keys, target, clusters), int(rng.integers(2**63)))
    if clusters is not None:
        strata, by_row = np.zeros(len(hashes), strata.dtype), strata
        np.maximum.at(strata, clusters, by_row)
    order = np.argsort(strata.astype(np.uint64) << 48 | hashes >> 16)
    count = min(count, len(order))
    fold_of = np.empty(len(order), np.min_scalar_type(count))
    # Folds take turns, but get a stratum's rows in runs, so that one more row moves few others.
    ends = np.append(0, np.bincount(strata).cumsum())[:, None]
    runs = np.diff((ends - np.arange(count) + count - 1) // count, axis=0)  # strata x folds
    fold_of[order] = (np.arange(runs.size) % count).astype(fold_of.dtype).repeat(runs.ravel())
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
    cv: Any, X: Any, y: Any, groups: Any, target: Target, indices: Integers | None, n_rows: int
) -> list[Fold]:
    """The folds of a splitter, which sees all ``n_rows``; ``target`` has those at ``indices``."""
    if is_whole(cv):
        cv = GroupKFold(max(2, min(int(cv), int(groups.max()) + 1)))

    def remaining(rows: Any) -> Integers:
        chosen = np.zeros(n_rows, bool)
        try:
            chosen[rows] = True
        except IndexError as error:
            raise ValueError(f"cv must give positions among the {n_rows} rows: {error}") from error
        return np.flatnonzero(chosen if indices is None else chosen[indices])

    folds = _usable(
        Fold(remaining(train), remaining(test), target.weights, target.weights)
        for train, test in check_cv(cv).split(X, y, groups)
    )
    if not folds:
        raise NoFoldsError(
            "cv gave no split with rows on both sides, as when they are all of one group or "
            "period, or cv is a generator that was used up. The default pruning needs no folds."
        )
    return folds


def _usable(folds: Iterable[Fold]) -> list[Fold]:
    return [fold for fold in folds if len(fold.train) and len(fold.test)]
