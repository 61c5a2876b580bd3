"""Training rows that are in memory."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prunus._checks import is_whole
from prunus._data import Features, Target, learn_features, learn_target, read_groups
from prunus._data.pairing import refuse_target_column, warn_if_reordered
from prunus._data.target import labels_for_splitter
from prunus._fitting.folds import Fold, count_folds, splitter_folds
from prunus._fitting.memory import MemorySource
from prunus._fitting.plan import Plan
from prunus._fitting.settings import Settings
from prunus._fitting.workers import Workers
from prunus.pruning._base import Evidence, Trial
from prunus.tree.nodes import Integers, Mask, Nodes
from prunus.tree.schema import Schema
from prunus.tree.target import TargetKind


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

    @classmethod
    def read(cls, plan: Plan, X: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
        """Learn the columns and the target."""
        features = learn_features(X, plan.categorical_features)
        target = learn_target(
            y, features.n_rows, plan.kind, sample_weight, frequency_weights=plan.frequency_weights
        )
        refuse_target_column(features, target, y)
        warn_if_reordered(X, y=y, sample_weight=sample_weight, groups=groups)
        if plan.costs is not None:
            target = replace(target, kind=plan.with_costs(target.kind, target.class_weights()))
        rows = cls(features, target, X, y, groups, features.n_rows).with_weight()
        if rows.kept is not None:
            rows = replace(rows, features=rows.features.without_absent_levels())
        if plan.correction and not target.kind.n_classes:
            _warn_of_dominant_row(rows.target, rows.kept)
        return rows

    @property
    def schema(self) -> Schema:
        return self.features.schema

    @property
    def kind(self) -> TargetKind:
        return self.target.kind

    def size(self, frequency_weights: bool) -> float:
        counts = self.target.weights if frequency_weights else None
        return self.features.n_rows if counts is None else counts.sum()

    def grow(self, plan: Plan, settings: Settings, needs: Evidence) -> tuple[Nodes, list[Trial]]:
        folds = needs.choose([] if needs is Evidence.NONE else self._folds(plan))
        cells = self.features.n_rows * len(self.schema.columns)
        with Workers(plan.n_jobs, cells, plan.verbose) as workers:
            source = MemorySource(self.features, self.target, settings, workers)
            return source.grow(folds, whole=not folds or needs is Evidence.FOLDS)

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

    def _folds(self, plan: Plan) -> list[Fold]:
        cv = plan.checked_cv()
        if is_whole(cv) and self.groups is None:
            return count_folds(cv, self.target, plan.frequency_weights, plan.rng())
        groups = None if self.groups is None else read_groups(self.groups, self.n_given)
        y = labels_for_splitter(self.y, self.n_given, self.kind)
        return splitter_folds(cv, self.X, y, groups, self.target, self.kept, self.n_given)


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
