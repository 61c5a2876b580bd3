"""Training rows that are in memory."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prunus._checks import is_whole
from prunus._data import Features, Target, learn_features, learn_target, read_groups
from prunus._data.classes import warn_of_odd_classes
from prunus._data.pairing import refuse_target_column, warn_if_reordered
from prunus._data.target import labels_for_splitter
from prunus._fitting.rows import Grown
from prunus._growth.folds import Fold, count_folds, splitter_folds
from prunus._growth.identifiers import are_distinct_integers, is_numbering
from prunus._growth.memory import MemorySource
from prunus._growth.optimizing import grow_optimized
from prunus._growth.row_hashes import Keys, content_keys
from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._routing.summing import sum_rows
from prunus._safeguards.caps import Caps, Extremes
from prunus._safeguards.copies import Copies, find_copies
from prunus._safeguards.dependence import Dependence
from prunus._workers import Workers
from prunus.pruning._base import Holdout
from prunus.tree.nodes import Floats, Integers, Mask
from prunus.tree.schema import Schema
from prunus.tree.target import HeldOut, TargetKind
from prunus.tree.tree import Tree


@dataclass(frozen=True)
class Prepared:
    """Presorted rows, with their hashes and their copies if those were looked for."""

    source: MemorySource
    keys: Keys | None
    copies: Copies | None
    dependence: Dependence | None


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
        if target.kind.n_classes:
            class_rows = _class_rows(target, plan.frequency_weights)
            warn_of_odd_classes(target.kind.labels, class_rows)
            target = replace(target, kind=plan.with_positive(target.kind, class_rows))
        rows = cls(features, target, X, y, groups, features.n_rows).with_weight()
        if rows.kept is not None:
            rows = replace(rows, features=rows.features.without_absent_levels())
        dates = plan.dates_to_part(rows.schema, rows.kind)
        return replace(rows, features=rows.features.with_parts(dates)) if dates else rows

    @property
    def schema(self) -> Schema:
        return self.features.schema

    @property
    def kind(self) -> TargetKind:
        return self.target.kind

    def size(self, frequency_weights: bool) -> float:
        counts = self.target.weights if frequency_weights else None
        return self.features.n_rows if counts is None else counts.sum()

    @property
    def weight_unit(self) -> float:
        return self.target.weight_unit

    def extremes(self) -> Extremes:
        return Extremes.of(self.target)

    def has_missing(self, column: int) -> bool:
        return self.schema.columns[column].lacks_any(self.features.column(column))

    def numbers_rows(self, column: int) -> bool:
        """Whether a column of numbers does no more than number the rows."""
        values = self.features.column(column)
        if not are_distinct_integers(values):
            return False
        return is_numbering(len(values), float(values.max()) - float(values.min()))

    def group_codes(self) -> Integers | None:
        """Of the rows in hand."""
        groups = None if self.groups is None else read_groups(self.groups, self.n_given)
        return groups if groups is None or self.kept is None else groups[self.kept]

    def prepare(
        self, plan: Plan, settings: Settings, caps: Caps, workers: Workers, ordered: bool = False
    ) -> Prepared:
        """Presort the rows, and find how they depend on one another."""
        features, target = self.features, caps.applied(self.target)
        source = MemorySource(features, target, settings, workers, robust=plan.is_robust)
        seeks_copies = plan.is_robust and not plan.frequency_weights
        keys = content_keys(source.presort, features) if ordered or seeks_copies else None
        copies = find_copies(keys, target) if seeks_copies and keys is not None else None
        groups = self.group_codes() if plan.is_robust else None
        dependence = None if groups is None else Dependence.of_groups(groups, features, target)
        if copies:
            dependence = copies.dependence(len(self.schema.columns), dependence)
        if dependence:
            source.settings = dependence.allowed_for(settings)
        return Prepared(source, keys, copies, dependence)

    def grow(self, plan: Plan, settings: Settings, needs: Holdout, caps: Caps) -> Grown:
        cv = None if needs == "none" else plan.checked_cv()
        cells = self.features.n_rows * len(self.schema.columns)
        with Workers(plan.n_jobs, cells, plan.verbose) as workers:
            rows = self.prepare(plan, settings, caps, workers, is_whole(cv) and self.groups is None)
            folds = [] if cv is None else self._folds(plan, cv, rows)
            folds = folds[-1:] if needs == "last" else folds
            source, dependence = rows.source, rows.dependence
            del rows  # growth can reuse the memory of the keys
            whole = not folds or needs == "folds"
            if settings.optimize:
                nodes, trials = grow_optimized(source, settings.optimize, folds, whole)
            else:
                nodes, trials = source.grow(folds, whole)
        return Grown(nodes, trials, dependence, source.identifiers)

    def summed(self, tree: Tree, caps: Caps) -> HeldOut:
        leaves = tree.router.leaves(self.features.values, self.features.n_rows)
        return sum_rows(tree.nodes, leaves, caps.applied(self.target), False)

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

    def _folds(self, plan: Plan, cv: Any, rows: Prepared) -> list[Fold]:
        target = rows.source.target
        if is_whole(cv) and self.groups is None and rows.keys is not None:
            clusters = rows.copies.codes if rows.copies else None
            keys = rows.keys.sum(axis=0)
            return count_folds(cv, target, plan.frequency_weights, plan.rng(), keys, clusters)
        groups = None if self.groups is None else read_groups(self.groups, self.n_given)
        y = labels_for_splitter(self.y, self.n_given, self.kind)
        return splitter_folds(cv, self.X, y, groups, target, self.kept, self.n_given)


def _class_rows(target: Target, frequency_weights: bool) -> Floats:
    counts = target.weights
    if counts is not None and not frequency_weights:
        counts = None if counts.all() else counts > 0
    if counts is None and target.kind.n_classes == 2:  # many times faster than a bincount
        ones = np.count_nonzero(target.values)
        return np.array([len(target.values) - ones, ones], float)
    return replace(target, weights=counts).class_weights()
