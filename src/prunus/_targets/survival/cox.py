"""A Cox model with one hazard for each leaf."""

from dataclasses import dataclass

import numpy as np

from prunus._engine.predict.cox import partial_likelihood
from prunus._engine.predict.follow_up import cumulative_hazards
from prunus._targets.survival.curves import Subjects
from prunus.tree.nodes import Floats, Integers

# A ratio without a finite estimate grows by a factor of e a step, until its gain is under this.
_CONVERGED, _MOST_STEPS = 1e-10, 60


@dataclass(frozen=True)
class Cox:
    """The ``log_hazard`` of each of the ``leaves``. Only differences have a meaning."""

    leaves: Integers
    """The positions of those with events. The ratio of any other is 0."""
    log_hazard: Floats
    covariance: Floats
    n_groups: Floats
    """The effective number that each leaf's events lie in; infinite if there are no groups."""

    def errors_against(self, reference: int) -> tuple[Floats, Floats]:
        """The standard errors of the differences from one of the ``leaves``, by its index; and
        their degrees of freedom. A leaf of one group has neither."""
        own, freedom = (
            self.covariance.diagonal(),
            self.n_groups.clip(max=self.n_groups[reference]) - 1,
        )
        freedom = np.where(freedom > 1e-6, freedom.clip(1), np.nan)
        variance = (own + own[reference] - 2 * self.covariance[reference]).clip(0)
        return np.sqrt(variance * (1 + 1 / freedom)), freedom


def fit_cox(rows: Subjects, are_counts: bool, units: Integers | None) -> Cox:
    """Newton's method. ``units`` are codes of groups of rows, which come in order of time.

    With those, or with weights that are not counts, the covariance is the sandwich's.
    """
    events = np.bincount(rows.leaves, rows.weight * rows.event)
    leaves, is_used = np.flatnonzero(events), events[rows.leaves] > 0
    group, events = ((events > 0).cumsum() - 1)[rows.leaves[is_used]], events[leaves]
    time, event, weight = rows.time[is_used], rows.event[is_used], rows.weight[is_used]
    exposure = np.bincount(group, weight * cumulative_hazards(time, event, weight)[0])
    log_hazard, best = np.log(events / exposure), -np.inf
    step, inverse = np.zeros(len(leaves)), np.zeros((len(leaves),) * 2)
    for _ in range(_MOST_STEPS):
        log_risk, expected, information = partial_likelihood(
            group, time, event, weight, np.exp(log_hazard), rows.unit * are_counts
        )
        if (likelihood := float(events @ log_hazard) - log_risk) < best - _CONVERGED * abs(best):
            step /= 2  # it overshot
            log_hazard -= step
            continue
        best, inverse[1:, 1:] = likelihood, np.linalg.inv(information[1:, 1:])
        step = inverse @ (events - expected)
        step /= max(np.abs(step).max() / 2, 1)
        log_hazard += step
        if step @ (events - expected) < _CONVERGED:
            break
    n_groups = np.full(len(leaves), np.inf)
    if are_counts and units is None:
        return Cox(leaves, log_hazard, inverse / rows.unit, n_groups)
    scores = _scores(group, time, event, weight, np.exp(log_hazard))
    if units is not None:
        scores = np.array([np.bincount(units[is_used], score) for score in scores])
        cells, cell = np.unique(units[is_used] * np.int64(len(leaves)) + group, return_inverse=True)
        n_groups = events**2 / np.bincount(
            cells % len(leaves), np.bincount(cell, weight * event) ** 2
        )
    return Cox(leaves, log_hazard, inverse @ (scores @ scores.T) @ inverse, n_groups)


def _scores(group: Integers, time: Floats, event: Floats, weight: Floats, ratio: Floats) -> Floats:
    """Groups x rows: each row's part in the slope of the likelihood, by Breslow's hazard."""
    first, last = time.searchsorted(time), time.searchsorted(time, "right") - 1
    risk = weight * ratio[group]
    total = risk[::-1].cumsum()[::-1][first]
    hazard, scores = weight * event / total, np.zeros((len(ratio), len(time)))
    residual = weight * event - risk * hazard.cumsum()[last]
    for k, score in enumerate(scores):
        share = (risk * (group == k))[::-1].cumsum()[::-1][first] / total
        score += residual * (group == k) - weight * event * share
        score += risk * (hazard * share).cumsum()[last]
    return scores
