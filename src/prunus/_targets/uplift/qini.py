"""The Qini curve: what treating the leaves gains, from the highest estimate down."""

from __future__ import annotations

import numpy as np

from prunus._targets.uplift.experiment import Units
from prunus.tree.nodes import Floats
from prunus.tree.tally import Cases


def qini_curve(weight: Floats, effect: Floats, overall: float) -> Floats:
    """The gain in the mean outcome of all rows, from treating those up to each item.

    A leaf that lacks an arm says nothing for or against its rank, so it has the overall effect.
    """
    gains = weight * np.where(np.isnan(effect), overall, effect)
    return np.asarray(gains.cumsum() / weight.sum())


def qini_area(weight: Floats, curve: Floats) -> float:
    """Between a curve and the straight line to its end, which is treating rows at random."""
    return float(weight @ (curve + np.append(0, curve[:-1])) / weight.sum() - curve[-1]) / 2


def best_area(cases: Cases, are_shares: bool) -> float:
    """That of an order which knows each row's arm and outcome.

    Numbers count from their mean, as they have no natural zero.
    """
    units, weights = Units(*cases.values.T), cases.weights
    outcome = units.outcome - (0 if are_shares else np.average(units.outcome, weights=weights))
    arm, inverse = units.treated.astype(np.intp), 1 / units.own_propensity
    scale = np.array([-1, 1]) * weights.sum() / np.bincount(arm, weights * inverse, 2)
    effect = outcome * inverse * scale[arm]
    order = np.argsort(-effect)
    return qini_area(weights[order], qini_curve(weights[order], effect[order], 0))
