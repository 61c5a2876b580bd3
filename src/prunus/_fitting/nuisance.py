"""Takes what the columns predict out of the outcome, so that what is left shows the effect."""

from dataclasses import replace
from math import ceil

import numpy as np

from prunus._fitting.assignment import check_balance, check_columns, check_propensity
from prunus._fitting.helper_trees import HelperTrees
from prunus._fitting.training import Training
from prunus._planning.plan import Plan
from prunus._targets.uplift.effects import FEWEST_IN_AN_ARM, Effects
from prunus._targets.uplift.experiment import Units, check_arms, contrast
from prunus._workers import Workers
from prunus.tree.nodes import Floats


def fit_nuisance(plan: Plan, rows: Training, inspected: bool = False) -> Training:
    """Adjust the outcomes of an experiment. Other rows need no nuisance model, and are unchanged.

    Rows that only check a tree are ``inspected``, and are not refused as confounded.
    """
    if not isinstance(kind := rows.kind, Effects):
        return rows
    is_known = inspected or rows.given.row_data.get("propensity") is not None
    units = Units.of(rows.target.values)
    with Workers(plan.n_jobs, rows.n_cells) as workers:
        trees = HelperTrees(plan, rows, workers)
        _adjust(units, trees, is_known, kind.is_share)
    # Growth cannot count the arms, so it asks for rows that should hold twice enough of each.
    share = min(np.minimum(units.propensity, 1 - units.propensity).mean(), 1 - units.treated.mean())
    least_rows = ceil(2 * FEWEST_IN_AN_ARM / min(share, units.treated.mean()))
    varies = bool(np.ptp(units.propensity))
    kind = replace(kind, min_samples_leaf=least_rows, needs_propensity=varies)
    target = replace(rows.target, kind=kind)
    return replace(trees.rows, target=target, notes=trees.said)


def _adjust(units: Units, rows: HelperTrees, knows_propensity: bool, are_shares: bool) -> None:
    """Check how the treatment was assigned, and subtract a prediction of the untreated outcome.

    A tree that had seen a row would learn part of its effect, so each is predicted from the others.
    The units were made for this fit, so they are changed in place, to save memory.
    """
    treated, propensity = units.treated, units.propensity
    check_arms(treated)
    rows.link(treated)
    share = float(np.average(treated, weights=rows.weights))
    if np.ptp(propensity):
        check_propensity(treated, share, propensity, rows)
    else:  # the share that chance gave serves better than the one that was planned
        propensity[:] = share
    check_columns(treated, rows, knows_propensity)
    untreated = units.adjusted
    untreated[:] = units.outcome if are_shares else rows.capped(units.outcome)
    overall = _difference(untreated, units, rows.weights)
    untreated -= overall * treated
    fitted = rows.cross_fit(untreated, treated)
    if not knows_propensity:
        check_balance(treated, fitted, rows)
    units.effect[:] = overall + (untreated - fitted.prediction) * contrast(treated, propensity)
    units.adjusted[:] = units.outcome - fitted.prediction  # estimates keep the extremes


def _difference(outcome: Floats, units: Units, weights: Floats | None) -> float:
    inverse = (1 if weights is None else weights) / units.own_propensity
    arms = units.treated, 1 - units.treated
    return float(np.subtract(*(np.average(outcome, 0, inverse * arm) for arm in arms)))
