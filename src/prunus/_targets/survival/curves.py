"""What a node keeps of its rows' follow-up, and how its curve is read from that."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from prunus._engine.predict.follow_up import Cohort, cumulative_hazards
from prunus.tree.nodes import Floats, Integers, Nodes
from prunus.tree.tally import Tally
from prunus.tree.target import Z_95

KNOTS = 128
"""A curve with more steps is thinned to these, which moves it by less than 0.004."""
MARKS = 13
"""The round times, from 0, at which the weight at risk is kept."""
LEAST_EXPOSURE = 1e-9
"""For rows that leave before the first event. They say nothing, but a rate needs a divisor."""
_LEAST_WEIGHT = 1e-100  # as a share of the greatest, so that squares stay above 0
_UNITS = {"days": 86_400.0, "hours": 3600.0, "minutes": 60.0}


@dataclass(frozen=True)
class Subjects:
    """Rows in order of time, with weights as shares of the greatest, which is ``unit``."""

    leaves: Integers
    time: Floats
    event: Floats
    weight: Floats
    square: Floats
    """What a row adds to a variance."""
    unit: float

    @classmethod
    def of(cls, rows: Tally) -> Subjects:
        """At one time, the events come first."""
        assert rows.cases
        order, unit = time_order(rows.cases.values), float(rows.cases.weights.max())
        time, event = rows.cases.values.take(order, axis=0).T
        weight = (rows.cases.weights[order] / unit).clip(_LEAST_WEIGHT)
        square = weight / unit if rows.are_counts else weight**2
        return cls(rows.cases.leaves[order], time, event, weight, square, unit)

    def total(self, nodes: Nodes, amounts: Floats) -> Floats:
        """The sum in each node."""
        return nodes.totals(self.leaves, amounts)


def time_order(values: Floats) -> Integers:
    """Sorts rows of (time, event), with the events of one time first."""
    # The bits of floats that are not negative sort as the floats do, and leave the top one spare.
    keys = np.ascontiguousarray(values[:, 0]).view(np.uint64) << np.uint64(1)
    return np.argsort(keys | (values[:, 1] == 0))


def exposures(values: Floats, weights: Floats | None) -> Floats:
    """The cumulative hazard of all rows at each row's time: the events expected of it."""
    order, found = time_order(values), np.empty(len(values))
    time, event = values.take(order, axis=0).T
    weight = np.ones(len(order)) if weights is None else weights[order]
    found[order] = cumulative_hazards(time, event, weight)[0]
    return found.clip(LEAST_EXPOSURE)


def describe(nodes: Nodes, rows: Tally, are_durations: bool) -> tuple[Floats, dict[str, Floats]]:
    """Each node's hazard ratio and statistics; docs/saved-format.md lists them."""
    f = Subjects.of(rows)
    hazard, at_risk = cumulative_hazards(f.time, f.event, f.weight)
    exposure, amounts = hazard.clip(LEAST_EXPOSURE), f.weight * f.event
    weight, squares, events, expected, logs = (
        f.total(nodes, x)
        for x in (f.weight, f.square, amounts, f.weight * exposure, amounts * np.log(exposure))
    )
    weight, squares, expected = (np.where(weight > 0, x, 1) for x in (weight, squares, expected))
    ratio, step = events / expected, _round_step(f.time[-1], are_durations)
    ratio[0] = events[0] > 0  # but for the least exposure, it is so already
    cohort = Cohort(f.leaves, f.time, f.event, f.weight, f.square, hazard, at_risk)
    stats = cohort.describe(nodes.right, ratio, marks(step), KNOTS)
    # Variances are kept as multiples of those of so many plain rows, so that they follow what
    # groups and copies leave of the effective rows.
    usual = squares / weight
    # One more event of the usual size, so that a node with few or none has a spread.
    prior = (1 - expected / expected[0]).clip(0) * usual
    noise = np.where(expected < expected[0], stats.pop("noise").clip(0), 0)
    stats["dispersion"] = (noise / usual + prior) / (events + usual)
    stats["greenwood"] = stats["greenwood"].clip(0) * (weight / usual)[:, None]
    stats["at_risk"] /= weight[:, None]
    stats["baseline"] = np.zeros_like(stats["times"])
    stats["baseline"][0] = _mean_between(stats["times"][0], f, hazard)
    deviance = -2 * (logs + events * np.log(np.where(events > 0, ratio, 1)))
    return ratio, stats | {
        "events": events / weight,
        "expected": expected / weight,
        "deviance": deviance.clip(0) / weight,
        "likelihood_ratio": nodes.gains(deviance).clip(0) / usual,
        "mark_step": np.full(len(nodes), step),
    }


def _mean_between(knots: Floats, rows: Subjects, hazard: Floats) -> Floats:
    """Of the rows from each knot to the next, so that thinning keeps the total expected."""
    starts, where = np.unique(rows.time.searchsorted(knots), return_inverse=True)
    sums = np.add.reduceat([rows.weight * hazard, rows.weight], starts, axis=1)
    return np.asarray(sums[0] / sums[1])[where]


def time_unit(last: float, are_durations: bool) -> tuple[str, float]:
    """The name and the size of the unit in which to write times up to ``last``."""
    if not are_durations:
        return "", 1.0
    return next((unit for unit in _UNITS.items() if last >= 5 * unit[1]), ("seconds", 1.0))


def _round_step(last: float, are_durations: bool) -> float:
    unit = time_unit(last, are_durations)[1]
    least = max(last / unit / (MARKS - 1), 1e-300) if last else 1
    power = 10.0 ** math.floor(math.log10(least))
    return unit * next(k * power for k in (1, 2, 5, 10) if k * power >= least)


def marks(step: float) -> Floats:
    """The multiples of a round step, as they would be typed: 0.3, and not 3 x 0.1."""
    return np.array([float(f"{k * step:.12g}") for k in range(MARKS)])


def carried(nodes: Nodes, positions: Integers, times: Floats) -> Floats:
    """Positions x times: the curves, which stay level after their last event."""
    knots, heights = nodes.stats["times"], nodes.stats["survival"]
    found = [np.append(1, heights[i])[knots[i].searchsorted(times, "right")] for i in positions]
    return np.array(found)


def survival_at(nodes: Nodes, times: Floats) -> Floats:
    """Nodes x times, for the leaves. It is NaN where no row was followed so long.

    A curve that has reached 0 is known for as long as any row of the tree was followed.
    """
    leaves, last = np.flatnonzero(nodes.is_leaf), nodes.stats["follow_up"]
    ends = np.where(nodes.stats["survival"][leaves, -1] > 0, last[leaves], last[0])
    found = np.full((len(nodes), len(times)), np.nan)
    found[leaves] = np.where(times <= ends[:, None], carried(nodes, leaves, times), np.nan)
    return found


def band(nodes: Nodes, position: int) -> tuple[Floats, Floats]:
    """The 95% limits at each knot of a node's curve: Greenwood's, on the log-log scale."""
    height = nodes.stats["survival"][position]
    rows = (nodes.effective_rows / nodes.design_effect)[nodes.stand_in[position]]
    error = np.sqrt(nodes.stats["greenwood"][position] / rows)
    with np.errstate(all="ignore"):
        power = np.exp(Z_95 * error / -np.log(height))
        is_inside = (height > 0) & (height < 1)
        low, high = (np.where(is_inside, height**p, height) for p in (power, 1 / power))
    return low, high


def against_baseline(nodes: Nodes, time: Floats, event: Floats) -> tuple[Floats, Floats]:
    """The events and the exposures of new rows, up to the last follow-up in training."""
    knots, baseline = nodes.stats["times"][0], nodes.stats["baseline"][0]
    exposure = np.append(0, baseline)[knots.searchsorted(time, "right")]
    # Before the first event in training, the hazard is taken to be half of that event's.
    least = max(baseline[0] / 2, LEAST_EXPOSURE)
    event = event * (time <= nodes.stats["follow_up"][0])
    return event, exposure.clip(np.where(event > 0, least, LEAST_EXPOSURE))
