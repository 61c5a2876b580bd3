"""From rows to a pruned tree."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prunus._checks import is_whole
from prunus._data import (
    Features,
    Target,
    cost_matrix,
    learn_features,
    learn_target,
    read_features,
    read_groups,
    read_target,
)
from prunus._fitting.folds import Fold, count_folds, splitter_folds
from prunus._fitting.held_out import Trial, absorb
from prunus._fitting.memory import MemorySource
from prunus._fitting.settings import Settings
from prunus._fitting.workers import Workers
from prunus.estimators.parameters import Plan
from prunus.pruning._base import Evidence
from prunus.tree.nodes import Integers, Mask
from prunus.tree.table import Table
from prunus.tree.tree import Tree


@dataclass(frozen=True)
class Fitted:
    """The tree that users see, and the larger one that its pruning path starts from."""

    tree: Tree
    grown: Tree
    path: Table | None


@dataclass(frozen=True)
class Training:
    """The rows to grow on, beside the caller's data, which is what a splitter must see."""

    features: Features
    target: Target
    X: Any
    y: Any
    groups: Any
    n_given: int
    kept: Integers | None = None

    def where(self, keep: Mask) -> Training:
        """Only the marked rows."""
        if keep.all():
            return self
        rows = np.flatnonzero(keep)
        kept = rows if self.kept is None else self.kept[rows]
        features, target = self.features.take(rows), self.target.take(rows)
        return replace(self, features=features, target=target, kept=kept)

    def with_weight(self) -> Training:
        """Only the rows whose weight is not zero."""
        return self if self.target.weights is None else self.where(self.target.weights > 0)

    def folds(self, plan: Plan) -> list[Fold]:
        """The folds that the plan's pruning needs."""
        if plan.evidence is Evidence.NONE:
            return []
        cv = plan.checked_cv()
        if is_whole(cv) and self.groups is None:
            folds = count_folds(cv, self.target, plan.model.frequency_weights, plan.rng())
        else:
            groups = None if self.groups is None else read_groups(self.groups, self.n_given)
            folds = splitter_folds(cv, self.X, self.y, groups, self.target, self.kept, self.n_given)
        # The last split of a time-ordered splitter has the most past to grow on.
        return folds[-1:] if plan.evidence is Evidence.HOLDOUT else folds


def fit_in_memory(
    plan: Plan, X: Any, y: Any, sample_weight: Any, X_val: Any, y_val: Any, groups: Any
) -> Fitted:
    """Read the data, then grow and prune."""
    model = plan.model
    features = learn_features(X, model.categorical_features)
    target = learn_target(
        y,
        features.n_rows,
        sample_weight,
        classify=plan.classify,
        frequency_weights=model.frequency_weights,
    )
    training = Training(features, target, X, y, groups, features.n_rows).with_weight()
    if training.kept is not None:
        training = replace(training, features=training.features.without_absent_levels())
    features, target = training.features, training.target
    if target.kind.classes is not None and model.costs is not None:
        totals = np.bincount(target.values, target.weights, len(target.kind.classes))
        costs = cost_matrix(model.costs, target.kind.classes, totals)
        target = replace(target, kind=replace(target.kind, costs=costs))
    if model.correction and not plan.classify:
        _warn_of_dominant_row(target, training.kept)
    validation = None
    if X_val is not None:
        held_out = read_features(X_val, features.schema)
        if held_out.n_rows == 0:
            raise ValueError("X_val has no rows.")
        validation = held_out, read_target(y_val, held_out.n_rows, target.kind)
    counted = target.weights if model.frequency_weights else None
    settings = plan.settings(features.n_rows if counted is None else counted.sum())
    return grow_and_prune(plan, settings, replace(training, target=target), validation)


def _warn_of_dominant_row(target: Target, kept: Integers | None) -> None:
    """No test can see past a target that outweighs all the others together."""
    y = target.values
    if len(y) < 100:
        return
    squares = (y - np.average(y, weights=target.weights)) ** 2
    squares *= 1 if target.weights is None else target.weights
    row = int(squares.argmax())
    if squares[row] > 0.5 * squares.sum():
        warnings.warn(
            f"y is {y[row]:g} in row {row if kept is None else kept[row]}, which alone makes up "
            "most of its variance and can hide every pattern. Correct or drop that row, or "
            "transform y.",
            stacklevel=4,
        )


def grow_and_prune(
    plan: Plan,
    settings: Settings,
    training: Training,
    validation: tuple[Features, Target] | None = None,
) -> Fitted:
    """A validation set takes the place of the folds."""
    features, target = training.features, training.target
    folds = [] if validation else training.folds(plan)
    holdout = bool(folds) and plan.evidence is Evidence.HOLDOUT
    cells = features.n_rows * len(features.schema.columns)
    with Workers(plan.model.n_jobs, cells, plan.model.verbose) as workers:
        source = MemorySource(features, target, settings, workers)
        nodes, trials = source.grow(folds, whole=not holdout)
        if validation and plan.evidence is not Evidence.NONE:
            trials = [source.judge(nodes, *validation)]
    return prune_grown(plan, Tree(features.schema, target.kind, nodes), trials, holdout)


def prune_grown(plan: Plan, grown: Tree, trials: Sequence[Trial], holdout: bool) -> Fitted:
    """With ``holdout``, the only trial's rows were kept out of the tree, and now join it."""
    nodes = absorb(trials[0], plan.classify) if holdout else grown.nodes
    grown = replace(grown, nodes=nodes, smoothing=plan.smoothing)
    if plan.pruner is None:
        return Fitted(grown, grown, None)
    pruned = plan.pruner._prune(grown, trials, plan.tunes_smoothing)
    # Number the visible nodes first, so that users see 0, 1, 2, ... without holes.
    visible = pruned.tree.nodes.number
    tree = _numbered(pruned.tree, np.arange(len(visible)))
    if pruned.path is None:
        return Fitted(tree, tree, None)
    hidden = np.ones(len(grown), bool)
    hidden[visible] = False
    numbers = np.cumsum(hidden) + len(visible) - 1
    numbers[visible] = tree.nodes.number
    return Fitted(tree, _numbered(replace(grown, smoothing=tree.smoothing), numbers), pruned.path)


def _numbered(tree: Tree, numbers: Integers) -> Tree:
    return replace(tree, nodes=replace(tree.nodes, number=numbers))
