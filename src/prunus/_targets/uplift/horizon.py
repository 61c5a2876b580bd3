"""Turns censored times into a number for each row, whose mean is the share that lasts."""

import numpy as np

from prunus._engine.predict.follow_up import cumulative_hazards
from prunus._targets.survival.curves import time_order
from prunus.tree.nodes import Floats

# A curve that falls to 0 may do so for this share of the rows, which were censored before.
_MOST_UNSEEN = 0.05


def pseudo_observations(values: Floats, weights: Floats, horizon: float) -> Floats | None:
    """Of Kaplan and Meier's estimate at the horizon, by the infinitesimal jackknife.

    ``values`` are rows x (time, event). Without censoring the result is 1 for the rows that outlast
    the horizon, and 0 for the others. It is None if follow-up ends too soon for an estimate.
    """
    order, found = time_order(values), np.zeros(len(values))
    (time, event), weight = values[order].T, weights[order] / weights.max()
    event = event * (time <= horizon)
    at_risk = cumulative_hazards(time, event, weight)[1]
    starts = np.flatnonzero(np.diff(time, prepend=-1))
    moment = np.cumsum(np.diff(time, prepend=-1) > 0) - 1
    events = np.add.reduceat(weight * event, starts)
    survivors = np.append(at_risk[starts[1:]], 0) + np.add.reduceat(weight * (1 - event), starts)
    hazard = events / at_risk[starts]
    if not survivors[-1]:  # the last row also stands for the censored rows that might have lasted
        unseen = (np.prod(1 - hazard[:-1]) / at_risk[-1] - 1 / at_risk[0]) * weight[-1]
        return found if unseen <= _MOST_UNSEEN or time[-1] == horizon else None
    if time[-1] < horizon:
        return None
    martingale = event / survivors[moment] - np.cumsum(hazard / survivors)[moment]
    found[order] = np.prod(1 - hazard) * (1 - at_risk[0] * martingale)
    return found
