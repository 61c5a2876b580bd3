"""Training rows that stay on a Dask cluster."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from prunus._checks import is_whole
from prunus._dask.blocks import Job, read_partition
from prunus._dask.class_weights import WeighingCluster
from prunus._dask.coding import Coding
from prunus._dask.partitions import Cluster, line_up
from prunus._dask.source import ClusterSource
from prunus._dask.survey import Survey, merge_surveys, survey_partition
from prunus._data.limits import check_training_shape
from prunus._data.target import weight_unit
from prunus._growth.folds import Part
from prunus._growth.identifiers import is_numbering
from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._routing.summing import cases_beyond, tally_training
from prunus._safeguards.caps import Caps, Extremes
from prunus._safeguards.links import Links
from prunus._workers import Workers
from prunus.tree.nodes import Floats
from prunus.tree.tally import Cases, Tally
from prunus.tree.tree import Tree


class DaskRows:
    """The ``Rows`` of Dask collections. It surveys the partitions when it is made."""

    n_cells = 0

    def __init__(self, plan: Plan, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
        by_class = plan.class_weight is not None
        counted = plan.frequency_weights and (by_class or sample_weight is not None)
        uses_folds = plan.holdout != "none" and not plan.validated
        _refuse(uses_folds and counted, "Cross-validation with frequency_weights")
        _refuse(plan.optimize not in ("auto", False), "optimize", 'set it to "auto" or False')
        _refuse(plan.lookahead, "lookahead", "set it to 0")
        _refuse(groups is not None, "groups")
        is_derived = plan.kind.working_kind is not plan.kind
        _refuse(
            is_derived, f"criterion={plan.criterion!r}", "fit on a sample, then refit on all rows"
        )
        _refuse(
            not is_whole(plan.checked_cv()),
            "A splitter or list as cv",
            f"give a number, or {_INSTEAD}",
        )
        if y is None:
            raise ValueError("A tree requires y to be passed, but the target y is None.")
        self._partitions = line_up(X=X, y=y, sample_weight=sample_weight)
        self._cluster = WeighingCluster(plan, self._partitions) if by_class else Cluster()
        self._survey = survey = self._look(plan, X.shape[1])
        self._unit = weight_unit(*survey.weight_range, plan.frequency_weights)
        coding = Coding.of(survey, plan.correction and not plan.frequency_weights, plan.is_robust)
        self.kind = survey.target_kind(plan, counted)
        self.has_weights = by_class or sample_weight is not None
        self.counted, self.notes = plan.frequency_weights, ()
        self._coding = coding.with_parts(survey, plan.dates_to_part(coding.schema, self.kind))
        self.schema = self._coding.schema

    def _look(self, plan: Plan, n_columns: int) -> Survey:
        choice, cluster = plan.categorical_features, self._cluster
        look = partial(
            survey_partition,
            categorical_features=choice,
            date_parts=plan.date_parts,
            kind=plan.kind,
            counted=plan.frequency_weights,
        )
        survey: Survey = cluster.total(merge_surveys, cluster.on_partitions(look, self._partitions))
        # The engine's limit on rows applies only to those of one task.
        check_training_shape(int(survey is not None), n_columns)
        return survey

    def size(self, frequency_weights: bool) -> float:
        survey = self._survey
        if not frequency_weights or self._unit is None:
            return sum(survey.rows.values())
        assert survey.extent
        return survey.extent["weight"] / self._unit

    @property
    def weight_unit(self) -> float:
        return float(self._unit or self._survey.weight_range[1])

    def adapted(self, plan: Plan, settings: Settings) -> Settings:
        return settings

    def extremes(self) -> Extremes:
        return self._survey.extremes.in_units_of(self.weight_unit)

    def numbers_rows(self, column: int) -> bool:
        """Whether a column of numbers does no more than number the rows."""
        seen = self._survey.columns[column]
        if not (seen.is_distinct and seen.sketch):
            return False
        return is_numbering(int(self.size(False)), np.ptp(seen.sketch.values))

    def without_copies(self, copies: Links) -> DaskRows:
        """Copies may lie on different workers, so the tests discount them instead."""
        return self

    def source(self, plan: Plan, settings: Settings, caps: Caps, workers: Workers) -> ClusterSource:
        n_rows, survey = int(self.size(False)), self._survey
        uses_folds = plan.holdout != "none" and not plan.validated and n_rows > 1
        n_folds = min(int(plan.checked_cv()), n_rows) if uses_folds else 0
        seed = int(plan.rng().integers(2**63)) if n_folds else 0
        job = Job(self._coding, self.kind, settings, self._unit, n_folds, seed, plan.n_jobs, caps)
        job = replace(job, target_bytes=survey.target_bytes)
        assert survey.extent
        # Too wide an extent costs one more pass, in which the root is summed on a finer scale.
        extent = survey.extent | {"weight": self.size(True)}
        missing = tuple(seen.n_missing / n_rows for seen in survey.columns)
        return ClusterSource(
            self._cluster, job, self._partitions, survey.rows, extent, missing, workers
        )

    def tally(self, tree: Tree, caps: Caps, part: Part | None = None) -> Tally:
        """Of all the rows. The workers sum up their folds as they grow them."""
        work = partial(_tally, tree, caps, self._unit, self.counted)
        parts = self._cluster.on_partitions(work, self._partitions)
        total: Tally = self._cluster.total(Tally.added, parts)
        return total

    def beyond(self, tree: Tree, limits: tuple[float, float]) -> Cases:
        work = partial(_beyond, tree, limits, self._unit)
        parts = self._cluster.on_partitions(work, self._partitions)
        cases: Cases = self._cluster.total(Cases.joined, parts)
        return cases

    def describe(self, values: Floats, limits: tuple[float, float]) -> str:
        return ", ".join(f"{y:g}" for y in values)


def _tally(tree: Tree, caps: Caps, unit: float | None, counted: bool, _: int, *data: Any) -> Tally:
    """Sum up a partition's X, y and weights, which are divided by ``unit``."""
    features, target = read_partition(tree.schema, tree.target, unit, *data)
    return tally_training(tree, features, caps.applied(target), counted)


def _beyond(
    tree: Tree, limits: tuple[float, float], unit: float | None, _: int, *data: Any
) -> Cases:
    return cases_beyond(tree, *read_partition(tree.schema, tree.target, unit, *data), limits)


_INSTEAD = "pass X_val and y_val instead"


def _refuse(applies: object, option: str, remedy: str = _INSTEAD) -> None:
    if applies:
        raise ValueError(f"{option} is not supported on Dask collections; {remedy}.")
