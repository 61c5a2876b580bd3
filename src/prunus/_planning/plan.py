"""Checks an estimator's parameters and resolves them into a plan for one fit."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Iterable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, inf
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from prunus._checks import expect, is_flag, is_number, is_one_of, is_whole
from prunus._data.class_weights import check_class_weight, row_weights
from prunus._data.classes import class_codes
from prunus._data.costs import check_costs
from prunus._growth.settings import Settings
from prunus._planning.directions import check_directions, read_directions
from prunus._targets import KINDS
from prunus.pruning import CostComplexity, ErrorBased, ReducedError, Significance
from prunus.pruning._base import ROOT_LEVEL, Holdout, Pruner
from prunus.tree.schema import Schema
from prunus.tree.target import Smoothing, TargetKind

_PRUNERS: dict[str, type[Pruner]] = {
    "cost_complexity": CostComplexity,
    "reduced_error": ReducedError,
    "error_based": ErrorBased,
    "significance": Significance,
}
# Backward pruning sizes the tree, so growth stops only where noise would do as well.
_LOOSE_LEVEL = 1.0
# Where p-values are not corrected, and so cannot say how far to shrink.
_USUAL_SMOOTHING = 2.0
_USUAL_FOLDS = 5
# A limit on leaves up to this asks for the best tree of that size.
_READABLE_LEAVES = 64
_MUTABLE = (dict, list, np.ndarray, BaseEstimator)


@dataclass(frozen=True)
class Plan:
    """An estimator's checked parameters, as they were at one moment."""

    criterion: str
    significance: Any
    correction: bool
    robust: bool
    min_samples_leaf: float
    min_weight_fraction_leaf: float
    monotonic_cst: Any
    max_depth: int | None
    max_leaf_nodes: int | None
    pruning: Any
    cv: Any
    smoothing: Any
    lookahead: int
    optimize: Any
    categorical_features: Any
    date_parts: bool
    frequency_weights: bool
    n_jobs: int | None
    random_state: Any
    verbose: int
    costs: Any
    class_weight: Any
    pos_label: Any
    event: Any
    control: Any
    horizon: Any
    tweedie_power: Any
    quantile: Any
    validated: bool
    """Whether a validation set was given."""

    @classmethod
    def of(cls, model: Any, criteria: tuple[str, ...], validated: bool = False) -> Plan:
        """Refuse bad parameters before any data is read."""
        given: list[Any] = [getattr(model, name, None) for name in cls.__match_args__[:-1]]
        given = [copy(x) if isinstance(x, _MUTABLE) else x for x in given]
        given.append(validated)
        plan = cls(*given)
        _check_growth(plan, criteria)
        _check_rest(plan)
        _ = plan.holdout
        return plan

    @cached_property
    def kind(self) -> TargetKind:
        """The kind of target, before its name or its classes are known."""
        return KINDS[self.criterion].of(self)

    @cached_property
    def pruner(self) -> Pruner | None:
        """The method of backward pruning."""
        # Textbook p-values are far too small to prune by.
        by_folds = self.cv is not None or self.validated or not self.correction
        return resolve_pruner(self.pruning, by_folds)

    @cached_property
    def holdout(self) -> Holdout:
        """The folds that the pruner needs."""
        return "none" if self.pruner is None else self.pruner._check(self.kind)

    @property
    def root_level(self) -> float | None:
        """The p-value that the root's split must be under, if growth or pruning goes by that."""
        level = self._level() or 1
        if isinstance(self.pruner, Significance):
            level = min(level, self.pruner.level, ROOT_LEVEL)
        return level if level < 1 else None

    @property
    def is_robust(self) -> bool:
        """Whether the fit allows for clusters and caps extremes. Textbook tests do neither."""
        return bool(self.robust and self.correction)

    @property
    def resolved_smoothing(self) -> Smoothing:
        """As ``Tree.smoothing``."""
        if not isinstance(self.smoothing, str):
            return float(self.smoothing)
        return "auto" if self.correction else _USUAL_SMOOTHING

    def weights(self, y: Any, sample_weight: Any, kind: TargetKind) -> Any:
        """``sample_weight``, multiplied by any ``class_weight``."""
        if self.class_weight is not None and self.frequency_weights and self.correction:
            warnings.warn(
                "With frequency_weights=True, class_weight counts each row as several cases, so "
                "noise can pass for evidence. To favour a class, use costs instead.",
                stacklevel=3,
            )
        return row_weights(self.class_weight, y, sample_weight, kind, self.frequency_weights)

    def lacks_pos_label(self, kind: TargetKind) -> bool:
        """Whether ``pos_label`` is given, and is not one of the classes."""
        return self.pos_label is not None and self._pos_code(kind) == len(kind.terms.labels)

    def _pos_code(self, kind: TargetKind) -> int | None:
        labels = np.array(kind.terms.labels, object)
        return None if self.pos_label is None else int(class_codes([self.pos_label], labels)[0])

    def settings(self, n_rows: float) -> Settings:
        """How to grow on so many rows."""
        least = self.min_samples_leaf
        return Settings(
            criterion=self.kind.working_kind.criterion,
            level=self._level(),
            correction=bool(self.correction),
            min_leaf=float(least if is_whole(least) else max(ceil(least * n_rows), 1)),
            max_depth=self.max_depth,
            max_leaves=self.max_leaf_nodes,
            lookahead=int(self.lookahead),
            frequency_weights=bool(self.frequency_weights),
            optimize=self._optimized_loss(),
            power=self.kind.working_kind.power,
        )

    def constrained(
        self, settings: Settings, schema: Schema, kind: TargetKind, weight: float
    ) -> Settings:
        """With the constraints, for these columns and a total ``weight``."""
        if kind.model.least_rows > settings.min_leaf:
            settings = replace(settings, min_leaf=float(kind.model.least_rows))
        directions = self.directions(schema, kind)
        least = float(self.min_weight_fraction_leaf * weight)
        if not (least or directions):
            return settings
        return replace(settings, min_weight=least, directions=directions)

    def directions(self, schema: Schema, kind: TargetKind) -> tuple[int, ...] | None:
        """As ``Tree.directions``."""
        directions = read_directions(self.monotonic_cst, schema, kind)
        if directions and self._pos_code(kind) == 0 and len(kind.terms.labels) == 2:
            return tuple(-way for way in directions)
        return directions

    def dates_to_part(self, schema: Schema, kind: TargetKind) -> list[int]:
        """The columns whose parts may be split on. No part rises with a monotone column."""
        if not self.date_parts or schema.is_numeric:
            return []
        ways = self.directions(schema, kind)
        return [j for j, c in enumerate(schema.inputs) if c.is_time and not (ways and ways[j])]

    def checked_cv(self) -> Any:
        """Only work that makes folds needs ``cv``, which a saved model may have lost."""
        cv = _USUAL_FOLDS if self.cv is None else self.cv
        valid = cv >= 2 if is_whole(cv) else hasattr(cv, "split") or isinstance(cv, Iterable)
        wanted = "None, a number of folds of at least 2, a splitter or a list of splits"
        expect(valid and not isinstance(cv, str), "cv", cv, wanted)
        return cv

    def rng(self) -> np.random.Generator:
        """The source of the folds."""
        seed = self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31 - 1)
        return np.random.default_rng(seed)

    def _optimized_loss(self) -> str | None:
        by_default = self.correction and (self.max_leaf_nodes or inf) <= _READABLE_LEAVES
        if not (by_default if isinstance(self.optimize, str) else self.optimize):
            return None
        working = self.kind.working_kind
        loss = self.pruner and self.pruner._loss(self.kind)
        return loss if loss in working.scoring.losses else working.scoring.losses[0]

    def _level(self) -> float | None:
        level = self.significance
        if not isinstance(level, str):
            return None if level is None else float(level)
        if self.pruner is None:
            return ROOT_LEVEL
        return None if is_one_of(self.pruning, "significance") else _LOOSE_LEVEL


def resolve_pruner(pruning: Any, by_folds: bool) -> Pruner | None:
    """The object for the ``pruning`` parameter. For "auto", it depends on ``by_folds``."""
    if pruning is None or isinstance(pruning, Pruner):
        return pruning
    wanted = f"None, one of {('auto', *_PRUNERS)} or an object from prunus.pruning"
    expect(is_one_of(pruning, "auto", *_PRUNERS), "pruning", pruning, wanted)
    return _PRUNERS.get(pruning, CostComplexity if by_folds else Significance)()


def _check_growth(plan: Plan, criteria: tuple[str, ...]) -> None:
    expect(is_one_of(plan.criterion, *criteria), "criterion", plan.criterion, f"in {criteria}")
    level = plan.significance
    valid = level is None or is_one_of(level, "auto") or (is_number(level) and 0 < level <= 1)
    expect(valid, "significance", level, "'auto', None, or above 0 and at most 1")
    least = plan.min_samples_leaf
    valid = 1 <= least < 2**53 if is_whole(least) else is_number(least) and 0 < least < 1
    expect(valid, "min_samples_leaf", least, "a count of at least 1 or a share between 0 and 1")
    least, power = plan.min_weight_fraction_leaf, plan.tweedie_power
    valid = is_number(least) and 0 <= least <= 0.5
    expect(valid, "min_weight_fraction_leaf", least, "a share from 0 to 0.5")
    valid = "tweedie" not in criteria or (is_number(power) and 1 <= power <= 2)
    expect(valid, "tweedie_power", power, "a number from 1 (Poisson) to 2 (gamma)")
    valid = "quantile" not in criteria or (is_number(plan.quantile) and 0 < plan.quantile < 1)
    expect(valid, "quantile", plan.quantile, "a share between 0 and 1, such as 0.9")
    check_directions(plan.monotonic_cst)
    for name, lowest in (("max_depth", 1), ("max_leaf_nodes", 2)):
        limit = getattr(plan, name)
        valid = limit is None or (is_whole(limit) and limit >= lowest)
        expect(valid, name, limit, f"None or a whole number of at least {lowest}")
    valid = is_whole(plan.lookahead) and plan.lookahead in (0, 1)
    expect(valid, "lookahead", plan.lookahead, "0 or 1 (deeper lookahead is not supported)")
    valid = is_flag(plan.optimize) or is_one_of(plan.optimize, "auto")
    expect(valid, "optimize", plan.optimize, "'auto', True or False")
    for name in ("correction", "robust", "date_parts", "frequency_weights"):
        expect(is_flag(getattr(plan, name)), name, getattr(plan, name), "True or False")


def _check_rest(plan: Plan) -> None:
    expect(isinstance(plan.pos_label, Hashable), "pos_label", plan.pos_label, "None or one class")
    for name in ("event", "control", "horizon"):
        value = getattr(plan, name)
        expect(
            np.ndim(value) == 0 and isinstance(value, Hashable), name, value, "None or one value"
        )
    check_costs(plan.costs)
    check_class_weight(plan.class_weight)
    strength, seed, jobs = plan.smoothing, plan.random_state, plan.n_jobs
    valid = is_one_of(strength, "auto") or (is_number(strength) and 0 <= strength < inf)
    expect(valid, "smoothing", strength, "'auto' or a number of at least 0")
    generator = isinstance(seed, np.random.RandomState | np.random.Generator)
    valid = seed is None or generator or (is_whole(seed) and seed >= 0)
    expect(valid, "random_state", seed, "None, a whole number of at least 0 or a NumPy generator")
    valid = jobs is None or (is_whole(jobs) and jobs != 0)
    expect(valid, "n_jobs", jobs, "None or a whole number other than 0")
    valid = is_flag(plan.verbose) or (is_whole(plan.verbose) and plan.verbose >= 0)
    expect(valid, "verbose", plan.verbose, "a boolean or a whole number of at least 0")
