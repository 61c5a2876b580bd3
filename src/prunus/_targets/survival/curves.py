"""What a node keeps of its rows' follow-up, and how its curve is read from that."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from prunus._engine.predict.follow_up import Cohort, cumulative_hazards
from prunus.tree.nodes import Floats, Integers, Nodes
from prunus.tree.tally import Tally
from prunus.tree.target import Z_95

# A node keeps every time of its rows, or so many knots: fewer in a tree of very many nodes.
MOST_KNOTS, _FEWEST_KNOTS, _KNOTS_OF_A_TREE = 1536, 384, 3 << 16
# Past so many rows, times are rounded down, and equal rows are pooled. A leaf has about so many
# rows at each rounded time, unless that leaves fewer times than a curve has knots.
_MOST_ROWS, _POOLED_ROWS = 1 << 18, 16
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
        order, unit = time_order(rows.by_row.values), float(rows.by_row.weights.max())
        time, event = rows.by_row.values.take(order, axis=0).T
        weight = (rows.by_row.weights[order] / unit).clip(_LEAST_WEIGHT)
        square = weight / unit if rows.are_counts else weight**2
        return cls(rows.by_row.leaves[order], time, event, weight, square, unit)

    @classmethod
    def pooled(cls, rows: Tally, round_times: Floats) -> Subjects:
        """In far less memory. The numbers at risk at the ``round_times`` stay exact."""
        (time, event), n_nodes = rows.by_row.values.T, len(rows.weight)
        grid, count = np.sort(time), max(2 * len(time) // n_nodes // _POOLED_ROWS, MOST_KNOTS)
        if np.count_nonzero(grid[1:] != grid[:-1]) > count:
            last = grid[-MOST_KNOTS // 2 :]  # these move a curve most, so they stay apart
            grid = np.concatenate([grid[:: len(time) // count], last, round_times])
        grid = np.unique(grid)
        cells = (2 * grid.searchsorted(time, "right") - 1 - (event > 0)) * n_nodes
        cells += rows.by_row.leaves
        found, unit = np.unique(cells), float(rows.by_row.weights.max())
        cells, weights = found.searchsorted(cells), (rows.by_row.weights / unit).clip(_LEAST_WEIGHT)
        weight = np.asarray(np.bincount(cells, weights), float)
        square = weight / unit if rows.are_counts else np.bincount(cells, weights**2).astype(float)
        moment, leaves = np.divmod(found, n_nodes)
        return cls(leaves, grid[moment // 2], 1.0 - moment % 2, weight, square, unit)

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
    step = _round_step(rows.by_row.values[:, 0].max(), are_durations)
    is_large = len(rows.by_row.leaves) > _MOST_ROWS
    f = Subjects.pooled(rows, marks(step)) if is_large else Subjects.of(rows)
    room = np.clip(_KNOTS_OF_A_TREE // len(nodes), _FEWEST_KNOTS, MOST_KNOTS)
    n_knots = int(min(room, np.count_nonzero(np.diff(f.time)) + 1))
    hazard, at_risk = cumulative_hazards(f.time, f.event, f.weight)
    exposure, amounts = hazard.clip(LEAST_EXPOSURE), f.weight * f.event
    weight, squares, events, expected, logs = (
        f.total(nodes, x)
        for x in (f.weight, f.square, amounts, f.weight * exposure, amounts * np.log(exposure))
    )
    weight, squares, expected = (np.where(weight > 0, x, 1) for x in (weight, squares, expected))
    ratio = events / expected
    ratio[0] = events[0] > 0  # but for the least exposure, it is so already
    cohort = Cohort(f.leaves, f.time, f.event, f.weight, f.square, hazard, at_risk)
    stats = cohort.describe(nodes.right, ratio, marks(step), n_knots)
    # Variances are kept as multiples of those of so many plain rows, so that they follow what
    # groups and copies leave of the effective rows.
    usual = squares / weight
    # One more event of the usual size, so that a node with few or none has a spread.
    prior = (1 - expected / expected[0]).clip(0) * usual
    noise = np.where(expected < expected[0], stats.pop("noise").clip(0), 0)
    stats["dispersion"] = (noise / usual + prior) / (events + usual)
    stats["greenwood"].clip(0, out=stats["greenwood"])
    stats["greenwood"] *= (weight / usual)[:, None]
    stats["at_risk"] /= weight[:, None]
    stats["baseline"] = np.zeros((len(nodes), n_knots))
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


def step_at(knots: Floats, heights: Floats, times: Floats) -> Floats:
    """Reads a curve that starts at 1."""
    return np.append(1, heights)[knots.searchsorted(times, "right")]


def continued(nodes: Nodes, position: int, ratio: float) -> tuple[Floats, Floats]:
    """The knots and heights of a node's curve, and past its follow-up those of the cohort's.

    There the node's hazard is taken to be ``ratio`` times that of all rows.
    """
    knots, heights = nodes.stats["times"], nodes.stats["survival"]
    last = nodes.stats["follow_up"][position]
    is_later = knots[0] > last
    tail = (heights[0, is_later] / step_at(knots[0], heights[0], last)) ** ratio
    own = heights[position]
    return np.append(knots[position], knots[0, is_later]), np.append(own, own[-1] * tail)


def survival_at(nodes: Nodes, ratios: Floats, times: Floats) -> Floats:
    """Nodes x times, for the leaves. It is NaN where no row of the cohort was followed so long."""
    found = np.full((len(nodes), len(times)), np.nan)
    for leaf in np.flatnonzero(nodes.is_leaf).tolist():
        found[leaf] = step_at(*continued(nodes, leaf, ratios[leaf]), times)
    return np.where(times <= nodes.stats["follow_up"][0], found, np.nan)


def survival_given(
    nodes: Nodes, ratios: Floats, leaves: Integers, lasted: Floats, times: Floats
) -> Floats:
    """Rows x times: the chance of lasting so much longer than each row has ``lasted``."""
    found, order = np.full((len(leaves), len(times)), np.nan), np.argsort(leaves, kind="stable")
    cohort = nodes.stats["times"][0], nodes.stats["survival"][0]
    for rows in np.split(order, np.flatnonzero(np.diff(leaves[order], prepend=-1)))[1:]:
        leaf, moments = leaves[rows[0]], lasted[rows, None] + np.append(0, times)
        heights = step_at(*continued(nodes, leaf, ratios[leaf]), moments)
        # A row that has outlasted all those of its leaf goes on by the leaf's ratio to the cohort.
        is_alone = heights[:, 0] == 0
        heights[is_alone] = step_at(*cohort, moments[is_alone]) ** ratios[leaf]
        heights[moments > nodes.stats["follow_up"][0]] = np.nan
        found[rows] = heights[:, 1:] / np.where(heights[:, :1] > 0, heights[:, :1], np.nan)
    return found


def kaplan_meier(nodes: Nodes, position: int, times: Floats) -> Floats:
    """A node's own curve and its 95% limits, at some times; NaN past its follow-up unless 0."""
    stats = nodes.stats
    lines = stats["survival"][position], *band(nodes, position)
    found = np.array([step_at(stats["times"][position], line, times) for line in lines])
    is_known = (times <= stats["follow_up"][position]) | (found[0] == 0)
    return np.where(is_known & (nodes.rows[position] > 0), found, np.nan)


def share_at_risk(nodes: Nodes, position: int, times: Floats) -> Floats:
    """Of a node's weight. A file of format 3 knows it only at the round times."""
    stats = nodes.stats
    share = np.append(1, stats["remaining"][position])[stats["times"][position].searchsorted(times)]
    time, mark = np.nonzero(times[:, None] == marks(stats["mark_step"][position]))
    share[(stats["remaining"][position, 0] < 0) & (times > 0)] = np.nan
    share[time] = stats["at_risk"][position, mark]
    return np.where(times > stats["follow_up"][position], 0, share)


def median_limits(nodes: Nodes) -> Floats:
    """2 x nodes: when each end of the band first falls to a half, or else infinity."""
    is_below = np.array(band(nodes, slice(None))) <= 0.5
    return np.asarray(np.where(is_below, nodes.stats["times"], np.inf).min(axis=-1))


def corners(nodes: Nodes, position: int, heights: Floats) -> tuple[Floats, Floats]:
    """The points that draw some heights at a node's knots as steps, up to its last follow-up."""
    times = np.concatenate(
        [[0], nodes.stats["times"][position], [nodes.stats["follow_up"][position]]]
    )
    return times.repeat(2)[1:-1], np.append(1, heights).repeat(2)


def band(nodes: Nodes, position: int | slice) -> tuple[Floats, Floats]:
    """The 95% limits at each knot of a node's curve: Greenwood's, on the log-log scale."""
    height = nodes.stats["survival"][position]
    rows = (nodes.effective_rows / nodes.design_effect)[nodes.stand_in[position], None]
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
    least = max(baseline[(baseline > 0).argmax()] / 2, LEAST_EXPOSURE)
    event = event * (time <= nodes.stats["follow_up"][0])
    return event, exposure.clip(np.where(event > 0, least, LEAST_EXPOSURE))
