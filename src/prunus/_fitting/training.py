"""A user's rows, in memory."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import special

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
from prunus._engine.prepare.codes import find_codes
from prunus._fitting.exposures import limits_in_rows, spread_counts
from prunus._growth.folds import Fold, Part, count_folds, splitter_folds
from prunus._growth.identifiers import are_distinct_integers, is_numbering
from prunus._growth.memory import MemorySource
from prunus._growth.optimizing import grow_optimized
from prunus._growth.row_hashes import content_keys
from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._routing.summing import cases_beyond, tally_training
from prunus._safeguards.caps import Caps, Extremes
from prunus._safeguards.finding import Findings, examine, group_identifiers
from prunus._safeguards.held_out import BLOCKS
from prunus._safeguards.intervals import widening
from prunus._safeguards.links import Links
from prunus._safeguards.residuals import residuals
from prunus._targets import Classes
from prunus._workers import Workers
from prunus.pruning._base import Holdout, Trial
from prunus.tree.nodes import Floats, Integers, Mask, Nodes
from prunus.tree.schema import Schema
from prunus.tree.sums import Model
from prunus.tree.tally import Cases, Tally
from prunus.tree.target import TargetKind
from prunus.tree.tree import Tree

# Strict, since rare values of an amount often vary more than the F test allows for.
_CODE_LEVEL = 1e-6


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
            sizes = target.kind.sizes(target.values, target.weights, counted)
            target = replace(target, kind=target.kind.with_counts(plan, *sizes))
        given = Given(X, y, groups, target.kind, features.n_rows, row_data)
        rows = cls._of(features, target, counted, sample_weight, given)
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
        tree: Model,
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
        target = replace(target, kind=kind.learnt_from(target.values.min()))
        given = Given(X, y, groups, target.kind, features.n_rows, row_data)
        rows = cls._of(features, target, counted, sample_weight, given)
        return rows.where(~rows.target.is_unknown) if inspected else rows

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
    def has_weights(self) -> bool:
        return self.target.weights is not None or self.weight_unit != 1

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

    def without_copies(self, copies: Links) -> Training:
        stand_ins = copies.stand_ins()
        rows = np.flatnonzero(stand_ins == np.arange(len(stand_ins)))
        distinct, weights = self._take(rows), np.bincount(stand_ins, self.weights_or_ones())[rows]
        return replace(distinct, target=replace(distinct.target, weights=weights))

    def adapted(self, plan: Plan, settings: Settings) -> Settings:
        if plan.is_robust and (groups := self.group_codes()) is not None:
            named = settings.set_aside or group_identifiers(self.features, groups)
            settings = replace(settings, groups=groups.astype(np.int32), set_aside=named)
        if self.kind.has_exposure:
            return limits_in_rows(settings, self.target, self.counted)
        return settings

    def extremes(self) -> Extremes:
        return Extremes.of(self.target, self.counted)

    def source(self, plan: Plan, settings: Settings, caps: Caps, workers: Workers) -> Presorted:
        target = _working(caps.applied(self.target))
        if self.shared and self.shared.features is self.features:
            memory = self.shared.lent(target, settings, workers)
        else:
            memory = MemorySource(self.features, target, settings, workers, robust=plan.is_robust)
        return Presorted(self, memory, self.target.values if caps.limits else target.values)

    def tally(self, tree: Tree, caps: Caps, part: Part | None = None) -> Tally:
        features, target = self.features, caps.applied(self.target)
        if part and part.weights is not None:
            target = replace(target, weights=part.weights)
        if part and part.rows is not None:
            features, target = features.take(part.rows), target.take(part.rows)
        return tally_training(tree, features, target, self.counted)

    def beyond(self, tree: Tree, limits: tuple[float, float]) -> Cases:
        return cases_beyond(tree, self.features, self.target, limits)

    def describe(self, values: Floats, limits: tuple[float, float]) -> str:
        rows = self.positions()[self.target.values.clip(*limits) != self.target.values]
        return ", ".join(f"{y:g} in row {row}" for y, row in zip(values, rows, strict=False))

    def positions(self) -> Integers:
        """Of the rows in hand, among the caller's."""
        return np.arange(self.features.n_rows) if self.row_indices is None else self.row_indices

    def weights_or_ones(self) -> Floats:
        """One for each row."""
        weights = self.target.weights
        return np.ones(self.features.n_rows) if weights is None else weights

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

    def __init__(self, rows: Training, memory: MemorySource, uncapped: Floats) -> None:
        self.rows, self.memory = rows, memory
        self._uncapped = uncapped  # winsorising makes targets equal that were not
        self.identifiers = memory.identifiers
        self.missing_shares = memory.presort.missing_shares[: len(rows.schema.inputs)]

    def codes(self) -> list[int]:
        target = self.memory.target
        found = find_codes(
            self.memory.presort, target.values, target.kind.n_classes, target.weights
        )
        return [j for j, ratio, *degrees in found if special.fdtrc(*degrees, ratio) < _CODE_LEVEL]

    def examine(self, earlier: Findings | None) -> Findings:
        return examine(self.memory, self._uncapped, earlier)

    def widened(self, tree: Tree, findings: Findings) -> Nodes:
        """The nodes with the design effects of the groups, and of any suspected units."""
        groups, target = self.memory.settings.groups, self.memory.target
        units = [each.codes() for each in findings.suspicions]
        if not (units := units if groups is None else [*units, groups]):
            return tree.nodes
        leaves, counted = self._leaves(tree), self.memory.settings.frequency_weights
        effects = [widening(tree.nodes, leaves, each, target, counted) for each in units]
        return tree.nodes.replaced(design_effect=np.max(effects, axis=0))

    def residuals(self, tree: Tree) -> Floats:
        """Of the working response, from the means of the leaves."""
        return residuals(self.memory.target, self._leaves(tree))

    def _leaves(self, tree: Tree) -> Integers:
        return tree.router.leaves(self.memory.features.values, self.memory.features.n_rows)

    def grow(
        self, plan: Plan, settings: Settings, needs: Holdout, findings: Findings
    ) -> tuple[Nodes, list[Trial]]:
        folds = [] if needs == "none" else self._folds(plan, findings)
        folds = folds[-1:] if needs == "last" else folds
        memory, whole = self.memory.using(settings), not folds or needs == "folds"
        if findings.suspicions and not folds:  # the judge will need the presort again
            memory = memory.lent(memory.target, settings, memory.workers)
        if settings.optimize:
            return grow_optimized(memory, settings.optimize, folds, whole)
        return memory.grow(folds, whole)

    def _folds(self, plan: Plan, findings: Findings) -> list[Fold]:
        cv, target, given = plan.checked_cv(), self.memory.target, self.rows.given
        if is_whole(cv) and given.groups is None:
            keys = content_keys(self.memory.presort, self.rows.features)
            clusters = findings.held_out_together(BLOCKS * cv)
            counted = self.memory.settings.frequency_weights
            return count_folds(cv, target, counted, plan.rng(), keys, clusters)
        y = given.kind.for_splitter(given.kind.read(given.y, given.n_rows, **given.row_data))
        groups, indices = given.group_codes(), self.rows.row_indices
        return splitter_folds(cv, given.X, y, groups, target, indices, given.n_rows)


def _working(target: Target) -> Target:
    """With the response that the engine splits on. For most kinds it is the target itself."""
    kind = target.kind
    values, weights = kind.working(target.values, target.weights)
    return replace(target, kind=kind.working_kind, values=values, weights=weights)
