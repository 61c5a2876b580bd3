"""Fitting, predicting and scoring when the rows are a Dask collection."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prunus._checks import is_whole
from prunus._dask import tasks
from prunus._dask.blocks import Job
from prunus._dask.coding import Coding
from prunus._dask.partitions import (
    Cluster,
    Partitions,
    as_table,
    is_array,
    is_dask,
    line_up,
)
from prunus._dask.source import ClusterSource
from prunus._dask.survey import Survey, merge_surveys, survey_partition
from prunus._data import cost_matrix, learn_target, read_features
from prunus._data.frames import open_frame
from prunus._data.limits import check_training_shape
from prunus._data.target import weight_unit, weights_as_given
from prunus._extras import require
from prunus._fitting.held_out import HeldOut, Trial
from prunus._fitting.workers import Workers
from prunus.estimators.fitting import Fitted, prune_grown
from prunus.estimators.parameters import Plan
from prunus.pruning._base import Evidence
from prunus.tree.tree import Tree


def fit_on_dask(
    plan: Plan, X: Any, y: Any, sample_weight: Any, X_val: Any, y_val: Any, groups: Any
) -> Fitted:
    """Survey and code the partitions, grow on the cluster, and prune here."""
    uses_folds = plan.evidence is not Evidence.NONE and X_val is None
    _refuse_options(plan, uses_folds, sample_weight is not None, groups)
    if y is None:
        raise ValueError("A tree requires y to be passed, but the target y is None.")
    partitions = line_up(X=X, y=y, sample_weight=sample_weight)
    if is_dask(y_val) and not is_dask(X_val):
        raise TypeError("y_val is a Dask collection, so X_val must be one too.")
    validation = line_up(X_val=X_val, y_val=y_val) if is_dask(X_val) else None
    cluster = Cluster()
    survey = _survey(cluster, plan, partitions, X.shape[1])
    job = _job(plan, survey, uses_folds)
    holdout = job.n_folds > 0 and plan.evidence is Evidence.HOLDOUT
    folds = range(job.n_folds)[-1 if holdout else 0 :]
    assert survey.extent
    extent = survey.extent | {"weight": _total_weight(survey, job.weight_unit)}
    with Workers(verbose=plan.model.verbose) as progress:
        source = ClusterSource(cluster, job, partitions, survey.rows)
        nodes, trials = source.grow(folds, not holdout, extent, progress)
    grown = Tree(job.coding.schema, job.kind, nodes)
    if X_val is not None and plan.evidence is not Evidence.NONE:
        trials = [Trial(nodes, _judge(cluster, grown, validation, X_val, y_val))]
    return prune_grown(plan, grown, trials, holdout)


def _refuse_options(plan: Plan, uses_folds: bool, weighted: bool, groups: Any) -> None:
    model = plan.model
    instead = "pass X_val and y_val instead"
    refusals = (
        (model.lookahead, "lookahead", "set it to 0"),
        (groups is not None, "groups", instead),
        (
            not is_whole(model.cv),
            "A splitter or list as cv",
            f"give a number of folds, or {instead}",
        ),
        (
            uses_folds and weighted and model.frequency_weights,
            "Cross-validation with frequency_weights",
            instead,
        ),
    )
    for applies, option, remedy in refusals:
        if applies:
            raise ValueError(f"{option} is not supported on Dask collections; {remedy}.")


def _survey(cluster: Cluster, plan: Plan, partitions: Partitions, n_columns: int) -> Survey:
    choice = plan.model.categorical_features
    look = partial(survey_partition, categorical_features=choice, classify=plan.classify)
    survey: Survey | None = cluster.total(merge_surveys, cluster.on_partitions(look, partitions))
    # The engine's limit on rows applies only to those of one task.
    check_training_shape(int(survey is not None), n_columns)
    assert survey
    return survey


def _total_weight(survey: Survey, unit: float | None) -> float:
    assert survey.extent
    return sum(survey.rows.values()) if unit is None else survey.extent["weight"] / unit


def _job(plan: Plan, survey: Survey, uses_folds: bool) -> Job:
    model, n_rows, kind = plan.model, sum(survey.rows.values()), survey.target_kind()
    unit = weight_unit(*survey.weight_range, model.frequency_weights)
    if kind.classes is not None:
        totals = np.array([survey.class_weights[label] for label in kind.classes.tolist()])
        kind = replace(kind, costs=cost_matrix(model.costs, kind.classes, totals))
    settings = plan.settings(_total_weight(survey, unit) if model.frequency_weights else n_rows)
    return Job(
        coding=Coding.of(survey, settings.correction and not settings.frequency_weights),
        kind=kind,
        settings=settings,
        weight_unit=unit,
        n_folds=min(int(model.cv), n_rows) if uses_folds and n_rows > 1 else 0,
        seed=int(plan.rng().integers(2**63)),
        n_jobs=model.n_jobs,
    )


def _judge(cluster: Cluster, tree: Tree, partitions: Partitions | None, X: Any, y: Any) -> HeldOut:
    """Tally a validation set, on the workers if it has ``partitions``."""
    held_out: HeldOut | None = None
    if partitions is not None:
        parts = cluster.on_partitions(partial(tasks.judge_partition, tree=tree), partitions)
        held_out = cluster.total(tasks.add_held_out, parts)
    elif open_frame(X).shape[0]:
        held_out = tasks.judge_partition(0, X, y, tree)
    if held_out is None:
        raise ValueError("X_val has no rows.")
    return held_out


def look_up_lazily(tree: Tree, by_node: NDArray[Any], X: Any, owner: str) -> Any:
    """Each row's item of ``by_node``: an array for an array, or else a series or a frame."""
    X, look_up = as_table(X, "X"), _LookUp(tree, by_node, owner)
    # Looking up no rows names a missing column now, and not on computing.
    if not is_array(X):
        return X.map_partitions(look_up.with_index, meta=look_up.with_index(X._meta))
    meta = look_up(np.empty((0, X.shape[1]), X.dtype))
    if by_node.ndim == 1:
        return X.map_blocks(look_up, drop_axis=1, meta=meta)
    return X.map_blocks(look_up, chunks=(X.chunks[0], by_node.shape[1:]), meta=meta)


class _LookUp:
    """Carries only the visible tree to the workers, never the one that it was pruned from."""

    def __init__(self, tree: Tree, by_node: NDArray[Any], owner: str) -> None:
        self.tree, self.by_node, self.owner = tree, by_node, owner

    def __call__(self, X: Any) -> NDArray[Any]:
        tree = self.tree
        features = read_features(X, tree.schema, tree.used_features, owner=self.owner)
        return self.by_node.take(tree.router.leaves(features.values, features.n_rows), axis=0)

    def with_index(self, X: Any) -> Any:
        """A series, or a frame with a column for each class."""
        pandas, found = require("pandas", "dask"), self(X)
        if found.ndim == 2:
            return pandas.DataFrame(found, X.index, self.tree.target.classes)
        return pandas.Series(found, X.index, found.dtype if found.dtype.kind in "fiub" else object)


class ScoringMixin:
    """scikit-learn's ``score`` would gather the rows of a Dask collection."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy for classes, or R² for numbers. Dask collections are scored on the workers."""
        model: Any = self
        if not is_dask(X):
            for name, data in (("y", y), ("sample_weight", sample_weight)):
                if is_dask(data):
                    raise TypeError(f"{name} is a Dask collection, so X must be one too.")
            return float(super().score(X, y, sample_weight))  # type: ignore[misc]
        tree = model._fitted_tree()
        partitions = line_up(X=X, y=y, sample_weight=sample_weight)
        predict = _LookUp(tree, tree.prediction, type(self).__name__)
        cluster = Cluster()
        scored = cluster.on_partitions(partial(_score_partition, predict=predict), partitions)
        parts = cluster.total(np.concatenate, scored)
        if parts is None:
            raise ValueError("X has no rows of any weight.")
        weight, loss, mean, squares = parts.T
        if tree.target.classes is not None:
            return float(1 - loss.sum() / weight.sum())
        mean = mean - mean[0]  # keeps a constant target exact
        spread = squares.sum() + weight @ (mean - np.average(mean, weights=weight)) ** 2
        return float(1 - loss.sum() / spread if spread else loss.sum() == 0)


def _score_partition(
    _: int, X: Any, y: Any, sample_weight: Any, predict: _LookUp
) -> NDArray[Any] | None:
    """One line: the weight, the loss, and a numeric target's mean and squares about it."""
    predicted, classify = predict(X), predict.tree.target.classes is not None
    count = len(predicted)
    weights = np.ones(count) if sample_weight is None else weights_as_given(sample_weight, count)
    if not weights.any():
        return None
    target = learn_target(y, count, classify=classify, frequency_weights=False)
    values, classes = target.values, target.kind.classes
    if classes is not None:
        if isinstance(classes[0], str) != isinstance(predicted[0], str):
            raise ValueError("y and the model's classes must both be text, or both be numbers.")
        return np.array([[weights.sum(), weights @ (classes[values] != predicted), 0, 0]])
    mean = values[0] + np.average(values - values[0], weights=weights)
    loss, squares = weights @ (values - predicted) ** 2, weights @ (values - mean) ** 2
    return np.array([[weights.sum(), loss, mean, squares]])
