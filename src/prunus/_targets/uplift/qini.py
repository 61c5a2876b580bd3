"""The Qini curve: what treating the leaves gains, from the highest estimate down."""

from __future__ import annotations

import numpy as np
from scipy import special

from prunus._targets.uplift.experiment import Units
from prunus._targets.uplift.influences import Influences
from prunus.tree.nodes import Floats, Integers, Nodes
from prunus.tree.tally import Cases, Tally
from prunus.tree.target import Z_95, interval_rows


def qini_curve(weight: Floats, effect: Floats, overall: float) -> Floats:
    """The gain in the mean outcome of all rows, from treating those up to each item.

    A leaf that lacks an arm says nothing for or against its rank, so it has the overall effect.
    """
    gains = weight * np.where(np.isnan(effect), overall, effect)
    return np.asarray(gains.cumsum() / weight.sum())


def qini_margins(nodes: Nodes, ranked: Integers, gains: Floats, new: Tally | None) -> Floats:
    """Half the 95% interval at each point of the curve ``gains`` of some ``ranked`` leaves.

    Both the leaves' effects and their shares of the rows are uncertain.
    """
    weight = (nodes if new is None else new).weight
    share = weight[ranked] / weight[0]
    effect = np.diff(gains, prepend=0) / np.where(share > 0, share, np.inf)
    if new is None:
        variances = np.nan_to_num(nodes.stats["error"] ** 2 / interval_rows(nodes).clip(1e-300))
        variance = np.cumsum(share**2 * variances[ranked])
        variance += (np.cumsum(share * effect**2) - gains**2).clip(0) / nodes.effective_rows[0]
        # Groups that span leaves make all the rows less certain than the leaves add up to.
        variance += max(variances[0] - variance[-1], 0) * share.cumsum() ** 2
        return np.asarray(Z_95 * np.sqrt(variance))
    rank = np.zeros(len(nodes), np.intp)
    rank[ranked] = np.arange(len(ranked))
    cells = Influences.of(new, rank[new.by_row.leaves], len(ranked))

    def running(amounts: Floats) -> Floats:
        return np.bincount(cells.part, amounts / cells.copies, len(ranked)).cumsum()

    # A unit moves a point by the steps of its cells so far, less its share of the point's height.
    steps = share[cells.part] * cells.influence + cells.share * effect[cells.part]
    before = steps.cumsum() - steps
    before -= before[cells.unit.searchsorted(cells.unit)]
    own = np.bincount(cells.unit, cells.share)[cells.unit]
    variance = running(steps * (steps + 2 * before)) - 2 * gains * running(steps * own)
    variance += gains**2 * running(cells.share * own)[-1]
    n_units = (cells.copies * cells.share / own).sum()
    freedom = np.minimum(np.where(share > 0, cells.freedom, 0).cumsum(), n_units - 1)
    freedom = np.where(freedom > 1e-6, freedom.clip(1), np.nan)  # an arm of one unit has no spread
    return np.asarray(special.stdtrit(freedom, 0.975) * np.sqrt(variance.clip(0)))


def qini_area(weight: Floats, curve: Floats) -> float:
    """Between a curve and the straight line to its end, which is treating rows at random."""
    return float(weight @ (curve + np.append(0, curve[:-1])) / weight.sum() - curve[-1]) / 2


def best_area(cases: Cases, are_shares: bool) -> float:
    """That of an order which knows each row's arm and outcome.

    Numbers count from their mean, as they have no natural zero.
    """
    units, weights = Units.of(cases.values), cases.weights
    outcome = units.outcome - (0 if are_shares else np.average(units.outcome, weights=weights))
    arm, inverse = units.treated.astype(np.intp), 1 / units.own_propensity
    scale = np.array([-1, 1]) * weights.sum() / np.bincount(arm, weights * inverse, 2)
    effect = outcome * inverse * scale[arm]
    order = np.argsort(-effect)
    return qini_area(weights[order], qini_curve(weights[order], effect[order], 0))
