"""Takes what the columns predict out of the outcome, so that what is left shows the effect."""

from __future__ import annotations

import numpy as np

from prunus._targets.uplift.assignment import check_balance, check_chances, check_columns
from prunus._targets.uplift.experiment import Units, check_arms
from prunus.tree.auxiliary import Auxiliary
from prunus.tree.nodes import Floats


def against_the_mean(outcome: Floats, treated: Floats, chance: Floats) -> Units:
    """For rows that no tree of the outcome has been grown on."""
    adjusted = outcome - outcome.mean()
    effect = adjusted * _contrast(treated, chance)
    return Units(outcome, treated, chance, adjusted, effect)


def against_a_tree(units: Units, rows: Auxiliary, knows_chances: bool, are_shares: bool) -> Units:
    """Check how the treatment was assigned, and subtract a prediction of the untreated outcome.

    A tree that had seen a row would learn part of its effect, so each is predicted from the others.
    """
    treated, chance = units.treated, units.chance
    check_arms(treated)
    share = float(np.average(treated, weights=rows.weights))
    if np.ptp(chance):
        check_chances(treated, share, chance, rows)
    else:  # the share that chance gave serves better than the one that was planned
        chance = np.full(len(treated), share)
    check_columns(treated, rows, knows_chances)
    contrast = _contrast(treated, chance)
    outcome = units.outcome if are_shares else rows.capped(units.outcome)
    inverse = np.abs(contrast) * (1 if rows.weights is None else rows.weights)
    overall = np.subtract(*(np.average(outcome, 0, inverse * t) for t in (treated, 1 - treated)))
    untreated = outcome - overall * treated
    fitted = rows.cross_fit(untreated)
    if not knows_chances:
        check_balance(treated, share, fitted, rows)
    residual = untreated - fitted.prediction
    effect = overall + residual * contrast
    return Units(units.outcome, treated, chance, residual + overall * treated, effect)


def _contrast(treated: Floats, chance: Floats) -> Floats:
    """One over the chance of the row's arm; negative for a control."""
    return np.asarray(1 / (chance + treated - 1))
