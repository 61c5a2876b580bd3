"""A user's rows, in memory."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from prunus._checks import is_whole
from prunus._data import (
    Features,
    Target,
    extend_schema,
    learn_features,
    learn_target,
    read_features,
    read_groups,
    read_target,
)
from prunus._data.features import relearn_changed
from prunus._data.pairing import refuse_target_column, warn_if_reordered
from prunus._fitting.exposures import limits_in_rows, spread_counts
from prunus._fitting.reestimating import summarised
from prunus._growth.folds import Fold, count_folds, splitter_folds
from prunus._growth.identifiers import are_distinct_integers, is_numbering
from prunus._growth.memory import MemorySource
from prunus._growth.optimizing import grow_optimized
from prunus._growth.row_hashes import content_keys
from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._routing.summing import cases_beyond, tally_training
from prunus._safeguards.caps import Caps, Extremes
from prunus._safeguards.dependence import Dependence
from prunus._safeguards.finding import find_dependence
from prunus._targets import Classes
from prunus._workers import Workers
from prunus.pruning._base import Holdout, Trial
from prunus.tree.nodes import Floats, Integers, Mask, Nodes
from prunus.tree.schema import Schema
from prunus.tree.tally import Cases, Tally
from prunus.tree.target import TargetKind
from prunus.tree.tree import Tree


@dataclass(frozen=True)
class Given:
    """The caller's data, which is what a splitter must see."""

    X: Any
    y: Any
    groups: Any
    kind: TargetKind
    n_rows: int
    row_data: dict[str, Any] = field(default_factory=dict)
    """What else the kind of target reads of each row, by name."""

    def group_codes(self) -> Integers | None:
        """Of all the caller's rows."""
        return None if self.groups is None else read_groups(self.groups, self.n_rows)


@dataclass(frozen=True)
class Training:
    """The ``Rows`` of a table that have some weight."""

    features: Features
    target: Target
    given: Given
    counted: bool = False
    """Whether weights count rows."""
    row_indices: Integers | None = None
    """Where these rows stand among the caller's, unless they are all of them."""
    shared: MemorySource | None = None
    """The presort of these rows, if several trees are grown from it."""
    notes: tuple[str, ...] = ()
    """What ``fit_nuisance`` changed in them."""

    @classmethod
    def read(
        cls, plan: Plan, X: Any, y: Any, sample_weight: Any, groups: Any, **row_data: Any
    ) -> Training:
        """Learn the columns and the target, for a new tree."""
        weights, counted = plan.weights(y, sample_weight, plan.kind), plan.frequency_weights
        features = learn_features(X, plan.categorical_features)
        target = learn_target(
            y, features.n_rows, plan.kind, weights, frequency_weights=counted, **row_data
        )
        refuse_target_column(features, target, y)
        if isinstance(target.kind, Classes):
            class_rows = _class_rows(target, counted)
            by_weight = class_rows if target.weights is None else target.class_weights()
            target = replace(target, kind=target.kind.with_counts(plan, by_weight, class_rows))
        rows = cls._of(
            features,
            target,
            counted,
            sample_weight,
            Given(X, y, groups, target.kind, features.n_rows, row_data),
        )
        if rows.row_indices is not None:
            rows = replace(rows, features=rows.features.without_absent_levels())
        dates = plan.dates_to_part(rows.schema, rows.kind)
        if dates:
            rows = replace(rows, features=rows.features.with_parts(dates))
        return rows

    @classmethod
    def for_tree(
        cls,
        plan: Plan,
        tree: Tree,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        inspected: bool = False,
        **row_data: Any,
    ) -> Training:
        """Read rows as a tree knows their columns, with any new levels.

        If the tree is only ``inspected``, rows of an unknown class are left out, and columns that
        it does not use may have changed their type.
        """
        kind, counted, schema = tree.target, plan.frequency_weights, tree.schema
        weights = plan.weights(y, sample_weight, kind)
        if inspected:
            schema = relearn_changed(schema, X, set(tree.used_inputs))
        features = read_features(X, extend_schema(schema, X))
        reading = {"frequency_weights": counted, "allow_unknown": inspected}
        target = read_target(y, features.n_rows, kind, weights, **reading, **row_data)
        rows = cls._of(
            features,
            target,
            counted,
            sample_weight,
            Given(X, y, groups, target.kind, features.n_rows, row_data),
        )
        has_classes = inspected and kind.n_classes
        return rows.where(rows.target.values < kind.n_classes) if has_classes else rows

    @classmethod
    def _of(
        cls, features: Features, target: Target, counted: bool, weights: Any, given: Given
    ) -> Training:
        warn_if_reordered(given.X, y=given.y, sample_weight=weights, groups=given.groups)
        rows = cls(features, target, given, counted)
        if target.weights is None:
            return rows
        rows = rows.where(target.weights > 0)
        if not (counted and target.kind.has_exposure) or rows.target.weights is None:
            return rows
        positions, counts = spread_counts(rows.target.weights, len(features.schema.columns))
        rows = rows._take(positions)
        return replace(rows, target=replace(rows.target, weights=counts))

    @property
    def schema(self) -> Schema:
        return self.features.schema

    @property
    def kind(self) -> TargetKind:
        return self.target.kind

    @property
    def weight_unit(self) -> float:
        return self.target.weight_unit

    @property
    def n_cells(self) -> int:
        return self.features.n_rows * len(self.schema.columns)

    def size(self, frequency_weights: bool) -> float:
        counts = self.target.weights if frequency_weights else None
        return self.features.n_rows if counts is None else counts.sum()

    def numbers_rows(self, column: int) -> bool:
        values = self.features.column(column)
        if not are_distinct_integers(values):
            return False
        return is_numbering(len(values), float(values.max()) - float(values.min()))

    def working(self) -> Training:
        kind, target = self.kind.working_kind, self.target
        if kind is self.kind:
            return self
        values, weights = self.kind.working(target.values, target.weights)
        return replace(self, target=replace(target, kind=kind, values=values, weights=weights))

    def limits_for_working(self, settings: Settings) -> Settings:
        if not self.kind.has_exposure:
            return settings
        return limits_in_rows(settings, self.target, self.counted)

    def extremes(self) -> Extremes:
        return Extremes.of(self.target, self.counted)

    def source(self, plan: Plan, settings: Settings, caps: Caps, workers: Workers) -> Presorted:
        target = caps.applied(self.target)
        if self.shared and self.shared.features is self.features:
            return Presorted(self, self.shared.lent(target, settings, workers))
        memory = MemorySource(self.features, target, settings, workers, robust=plan.is_robust)
        return Presorted(self, memory)

    def tally(self, tree: Tree, caps: Caps) -> Tally:
        return tally_training(tree, self.features, caps.applied(self.target), self.counted)

    def beyond(self, tree: Tree, limits: tuple[float, float]) -> Cases:
        return cases_beyond(tree, self.features, self.target, limits)

    def judge(self, tree: Tree, trial: Trial) -> Trial:
        def tally(tree: Tree, rows: Integers, weights: Floats | None) -> Tally:
            # Counts may be dealt between the sides. Other weights are those of the response.
            are_dealt = self.counted and not self.kind.has_exposure
            target = replace(self.target, weights=weights) if are_dealt else self.target
            return tally_training(tree, self.features.take(rows), target.take(rows), self.counted)

        fold: Fold = trial.fold
        nodes = summarised(tree.nodes, self.kind, tally(tree, fold.train, fold.train_weights))
        return Trial(nodes, tally(replace(tree, nodes=nodes), fold.test, fold.test_weights))

    def group_codes(self) -> Integers | None:
        """Of the rows in hand."""
        groups = self.given.group_codes()
        return groups if groups is None or self.row_indices is None else groups[self.row_indices]

    def where(self, keep: Mask) -> Training:
        """Only the marked rows."""
        return self if keep.all() else self._take(np.flatnonzero(keep))

    def _take(self, rows: Integers) -> Training:
        indices = rows if self.row_indices is None else self.row_indices[rows]
        features, target = self.features.take(rows), self.target.take(rows)
        return replace(self, features=features, target=target, row_indices=indices)


class Presorted:
    """The ``Source`` of rows in memory."""

    def __init__(self, rows: Training, memory: MemorySource) -> None:
        self.rows, self.memory = rows, memory
        self.identifiers = memory.identifiers

    def find_dependence(self, plan: Plan) -> Dependence | None:
        return find_dependence(self.memory, self.rows.group_codes(), counted=self.rows.counted)

    def grow(
        self, plan: Plan, settings: Settings, needs: Holdout, dependence: Dependence | None = None
    ) -> tuple[Nodes, list[Trial]]:
        folds = [] if needs == "none" else self._folds(plan, dependence)
        folds = folds[-1:] if needs == "last" else folds
        memory, whole = self.memory.using(settings), not folds or needs == "folds"
        if settings.optimize:
            return grow_optimized(memory, settings.optimize, folds, whole)
        return memory.grow(folds, whole)

    def _folds(self, plan: Plan, dependence: Dependence | None) -> list[Fold]:
        cv, target, given = plan.checked_cv(), self.memory.target, self.rows.given
        if is_whole(cv) and given.groups is None:
            keys = content_keys(self.memory.presort, self.rows.features)
            clusters = dependence.together if dependence else None
            counted = self.memory.settings.frequency_weights
            return count_folds(cv, target, counted, plan.rng(), keys, clusters)
        y = given.kind.for_splitter(given.kind.read(given.y, given.n_rows, **given.row_data))
        groups, indices = given.group_codes(), self.rows.row_indices
        return splitter_folds(cv, given.X, y, groups, target, indices, given.n_rows)


def _class_rows(target: Target, frequency_weights: bool) -> Floats:
    counts = target.weights
    if counts is not None and not frequency_weights:
        counts = None if counts.all() else counts > 0
    if counts is None and target.kind.n_classes == 2:  # many times faster than a bincount
        ones = np.count_nonzero(target.values)
        return np.array([len(target.values) - ones, ones], float)
    return replace(target, weights=counts).class_weights()
