"""Checks an estimator's parameters and resolves them into a plan for one fit."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, inf
from typing import Any

import numpy as np

from prunus._checks import expect, is_flag, is_number, is_one_of, is_whole
from prunus._fitting.settings import Settings
from prunus.pruning import CostComplexity, ErrorBased, ReducedError, Significance
from prunus.pruning._base import Evidence, Pruner

_PRUNERS: dict[str, type[Pruner]] = {
    "cost_complexity": CostComplexity,
    "reduced_error": ReducedError,
    "error_based": ErrorBased,
    "significance": Significance,
}
_FORWARD_LEVEL = 0.01
# Backward pruning sizes the tree, so growth stops only where noise would do as well.
_LOOSE_LEVEL = 1.0
# For the methods that have no folds to choose it by.
_USUAL_SMOOTHING = 2.0


@dataclass(frozen=True)
class Plan:
    """Everything about a fit that does not depend on the rows."""

    model: Any
    classify: bool
    pruner: Pruner | None
    evidence: Evidence

    @classmethod
    def of(cls, model: Any, classify: bool) -> Plan:
        """Refuse bad parameters before any data is read."""
        _check_growth(model, classify)
        _check_rest(model)
        pruner = resolve_pruner(model.pruning)
        evidence = Evidence.NONE if pruner is None else pruner._check(classify)
        return cls(model, classify, pruner, evidence)

    @property
    def tunes_smoothing(self) -> bool:
        """Whether held-out rows may choose the smoothing."""
        return isinstance(self.model.smoothing, str)

    @property
    def smoothing(self) -> float:
        """The smoothing to use unless it is tuned."""
        return _USUAL_SMOOTHING if self.tunes_smoothing else float(self.model.smoothing)

    def settings(self, n_rows: float) -> Settings:
        """How to grow on so many rows."""
        model = self.model
        least = model.min_samples_leaf
        return Settings(
            criterion=model.criterion,
            level=self._level(),
            correction=bool(model.correction),
            min_leaf=float(least if is_whole(least) else max(ceil(least * n_rows), 1)),
            max_depth=model.max_depth,
            max_leaves=model.max_leaf_nodes,
            lookahead=int(model.lookahead),
            frequency_weights=bool(model.frequency_weights),
        )

    def checked_cv(self) -> Any:
        """Only work that makes folds needs ``cv``, which a saved model may have lost."""
        cv = self.model.cv
        valid = cv >= 2 if is_whole(cv) else hasattr(cv, "split") or isinstance(cv, Iterable)
        wanted = "a number of folds of at least 2, a splitter or a list of splits"
        expect(valid and not isinstance(cv, str), "cv", cv, wanted)
        return cv

    def rng(self) -> np.random.Generator:
        """The source of the folds."""
        seed = self.model.random_state
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31 - 1)
        return np.random.default_rng(seed)

    def _level(self) -> float | None:
        level = self.model.significance
        if not isinstance(level, str):
            return None if level is None else float(level)
        if self.pruner is None:
            return _FORWARD_LEVEL
        if isinstance(self.pruner, Significance):
            return None
        return _LOOSE_LEVEL


def resolve_pruner(pruning: Any) -> Pruner | None:
    """The object for the ``pruning`` parameter."""
    if pruning is None or isinstance(pruning, Pruner):
        return pruning
    wanted = f"None, one of {tuple(_PRUNERS)} or an object from prunus.pruning"
    expect(is_one_of(pruning, *_PRUNERS), "pruning", pruning, wanted)
    return _PRUNERS[pruning]()


def _check_growth(model: Any, classify: bool) -> None:
    criteria = ("entropy", "gini") if classify else ("squared_error",)
    expect(is_one_of(model.criterion, *criteria), "criterion", model.criterion, f"in {criteria}")
    level = model.significance
    valid = level is None or is_one_of(level, "auto") or (is_number(level) and 0 < level <= 1)
    expect(valid, "significance", level, "'auto', None, or above 0 and at most 1")
    least = model.min_samples_leaf
    valid = 1 <= least < 2**53 if is_whole(least) else is_number(least) and 0 < least < 1
    expect(valid, "min_samples_leaf", least, "a count of at least 1 or a share between 0 and 1")
    for name, lowest in (("max_depth", 1), ("max_leaf_nodes", 2)):
        limit = getattr(model, name)
        valid = limit is None or (is_whole(limit) and limit >= lowest)
        expect(valid, name, limit, f"None or a whole number of at least {lowest}")
    valid = is_whole(model.lookahead) and model.lookahead in (0, 1)
    expect(valid, "lookahead", model.lookahead, "0 or 1 (deeper lookahead is not supported)")
    for name in ("correction", "frequency_weights"):
        expect(is_flag(getattr(model, name)), name, getattr(model, name), "True or False")


def _check_rest(model: Any) -> None:
    strength, seed, jobs = model.smoothing, model.random_state, model.n_jobs
    valid = is_one_of(strength, "auto") or (is_number(strength) and 0 <= strength < inf)
    expect(valid, "smoothing", strength, "'auto' or a number of at least 0")
    generator = isinstance(seed, np.random.RandomState | np.random.Generator)
    valid = seed is None or generator or (is_whole(seed) and seed >= 0)
    expect(valid, "random_state", seed, "None, a whole number of at least 0 or a NumPy generator")
    valid = jobs is None or (is_whole(jobs) and jobs != 0)
    expect(valid, "n_jobs", jobs, "None or a whole number other than 0")
    valid = is_flag(model.verbose) or (is_whole(model.verbose) and model.verbose >= 0)
    expect(valid, "verbose", model.verbose, "a boolean or a whole number of at least 0")
