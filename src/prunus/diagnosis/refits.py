"""The throwaway trees that the checks are made of.

They ignore the model's own limits, because the questions are about the data: a stump and a tree
grown to single rows must get the same answer on wrong labels or on the worth of more rows.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from prunus._data import Features, Target
from prunus._data.raw import Array
from prunus._growth.folds import Fold, count_folds
from prunus._growth.memory import MemorySource
from prunus._growth.settings import Settings
from prunus._safeguards.finding import group_identifiers
from prunus._targets import Numbers
from prunus._workers import Workers
from prunus.diagnosis.study import leaves_of
from prunus.tree.nodes import Floats, Integers
from prunus.tree.tree import Tree

SMOOTHING = 4.0  # mild, since averaging the trees smooths too
_UNTESTED_LEAF = 5
_TREES_AT_ONCE = 8  # more would only take memory
_ROWS_FOR_TWO_REPEATS = 5000


def source_of(
    features: Features,
    target: Target,
    groups: Integers | None = None,
    *,
    level: float | None = 1.0,
    min_leaf: float = 2,
    max_depth: int | None = None,
) -> MemorySource:
    """Sorted rows from which several threads may grow trees at once."""
    settings = Settings(
        criterion=target.kind.criteria[0],
        level=level,
        min_leaf=min_leaf,
        max_depth=max_depth,
        power=target.kind.power,
    )
    if groups is not None:
        named = group_identifiers(features, groups)
        settings = replace(settings, groups=groups.astype(np.int32), set_aside=named)
    return MemorySource(features, target, settings, Workers())


def grow(source: MemorySource, rows: Integers | None = None) -> Tree:
    """The tree of ``rows``, given in rising order. None means all, and uses the source up."""
    nodes = source.grow_on(rows, source.target.weights, source.workers)
    return Tree(source.features.schema, source.target.kind, nodes, SMOOTHING)


def as_target(values: Array, weights: Floats | None = None) -> Target:
    """Any numbers or flags, as something to predict."""
    return Target(Numbers(), np.ascontiguousarray(values, np.float64), weights)


@dataclass(frozen=True)
class Forest:
    """Each row's mean estimate from trees that did not see it, and the first few of the trees."""

    trees: list[Tree]
    folds: list[Fold]
    estimates: Floats

    @classmethod
    def of(
        cls,
        source: MemorySource,
        groups: Integers | None,
        repeats: int,
        rng: np.random.Generator,
        workers: Workers,
    ) -> Forest:
        """Trees of halves differ more than those of larger folds, so their mean is better.

        Every other repeat splits without a test, and so finds columns that only matter together.
        """
        features, target = source.features, source.target
        untested = source.using(replace(source.settings, level=None, min_leaf=_UNTESTED_LEAF))
        # Unstratified, since a stratified half would give away how many of each class are held out.
        unstratified = replace(target, kind=Numbers())
        folds = [
            fold
            for _ in range(repeats)
            for fold in count_folds(2, unstratified, False, rng, clusters=groups)
        ]
        if not folds:  # a single row or group
            root = grow(source_of(features, target, max_depth=0))
            return cls([], [], root.estimate.repeat(features.n_rows, axis=0))

        def grow_fold(i: int) -> Tree:
            return grow(untested if i // 2 % 2 else source, folds[i].train)

        total, first = np.zeros((features.n_rows, max(target.kind.n_classes, 1))), list[Tree]()
        for start in range(0, len(folds), _TREES_AT_ONCE):
            trees = workers.map(grow_fold, range(len(folds))[start : start + _TREES_AT_ONCE])
            for tree, fold in zip(trees, folds[start:], strict=False):
                total[fold.test] += tree.estimate[leaves_of(tree, features, fold.test)]
            first = first or trees
        return cls(first, folds[: len(first)], total / repeats)


def out_of_fold(
    features: Features, values: Array, rng: np.random.Generator, groups: Integers | None = None
) -> Floats:
    """An estimate of each of ``values``, from trees that did not see its row or its group."""
    source = source_of(features, as_target(values), groups, min_leaf=3)
    repeats = 4 if len(values) < _ROWS_FOR_TWO_REPEATS else 2
    return Forest.of(source, groups, repeats, rng, source.workers).estimates[:, 0]
