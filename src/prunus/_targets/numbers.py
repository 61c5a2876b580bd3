"""A number as the target, under squared error. Estimates are means."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from prunus._engine.predict import walks
from prunus._targets.numeric import Numeric
from prunus.tree.nodes import Floats, Integers, Nodes
from prunus.tree.tally import Summed, Tally
from prunus.tree.target import Estimates, Kind_co, NodeModel, Scorer, interval_rows, sample_std

# A variance below this share of the sum that it was subtracted from is rounding error.
_ROUNDING = 1e-12
_FAR = 1e4  # standard deviations, which leave a variance half of its digits


class NumberModel(NodeModel["Numbers"]):
    statistics = MappingProxyType({"variance": 0.0, "capped": -np.inf})
    for_tests = ("test_rows",)  # for Welch's test

    def spread(self, nodes: Nodes) -> dict[str, Floats]:
        return {"std": sample_std(nodes)}

    def interval(self, tree: Estimates) -> tuple[Floats, Floats]:
        """Student's, about both the raw mean and the estimate."""
        nodes, size = tree.nodes, tree.nodes.effective_rows
        # A few rows seldom show their whole spread, so each node borrows a row from its parent.
        variance = nodes.stats["variance"] + nodes.stats["variance"][nodes.parent.clip(0)] / size
        means = nodes.value[:, 0], tree.estimate[:, 0]
        half = half_width(np.sqrt(variance) / np.sqrt(interval_rows(nodes)), size + 1)
        low = (np.minimum(*means) - half).clip(0 if self.kind.nonnegative else -np.inf)
        return low[:, None], (np.maximum(*means) + half)[:, None]

    def sums(self, nodes: Nodes, leaves: Integers, y: NDArray[Any], w: Floats | None) -> Summed:
        return walks.sum_powers(nodes.parent, nodes.value[:, 0], leaves, y, w, _unit(nodes)), None

    def summarise(self, nodes: Nodes, rows: Tally) -> tuple[Floats, dict[str, Floats]]:
        mean, variance = _moments(nodes, rows)
        mean = mean.clip(0 if self.kind.nonnegative else -np.inf)
        return mean[:, None], {"variance": variance, "capped": np.zeros(len(nodes))}

    def has_lost_digits(self, nodes: Nodes, earlier: Nodes) -> bool:
        """Squares are summed about the earlier means. If those are far off, a variance cancels."""
        mean = nodes.value[:, 0]
        reach = _FAR * np.sqrt(nodes.stats["variance"]) + abs(mean) / _FAR**3
        return bool(np.any(abs(mean - earlier.value[:, 0]) > reach))


class SquaredError(Scorer[Kind_co]):
    losses = ("squared_error",)

    def impurity(self, nodes: Nodes) -> Floats:
        return nodes.stats["variance"]

    def held_out_loss(self, nodes: Nodes, estimate: Floats, rows: Tally, loss: str) -> Floats:
        unit = _unit(nodes)
        shift = (estimate[:, 0] - nodes.value[:, 0]) / unit
        total = rows.sums[:, 1] + shift * (shift * rows.weight - 2 * rows.sums[:, 0])
        return np.asarray(total * unit**2)

    def held_out_squares(
        self, nodes: Nodes, estimate: Floats, rows: Tally, loss: str, scale: float
    ) -> tuple[Floats, Floats]:
        unit, (first, second, third, fourth) = _unit(nodes), rows.sums.T[:4]
        shift = (estimate[:, 0] - nodes.value[:, 0]) / unit
        own = fourth - shift * (
            4 * third - shift * (6 * second - shift * (4 * first - shift * rows.weight))
        )
        # The difference of two squared errors is linear in the target.
        root = (estimate[0, 0] - nodes.value[:, 0]) / unit
        middle = (shift + root) / 2
        change = 4 * (shift - root) ** 2 * (second + middle * (middle * rows.weight - 2 * first))
        return own * np.square(unit**2 / scale), change * np.square(unit**2 / scale)


class NumberScoring(SquaredError["Numbers"]):
    def advice(self, tree: Estimates) -> tuple[str, str]:
        """Amounts that spread further than their mean have a longer tail than the exponential."""
        mean, variance = float(tree.nodes.value[0, 0]), float(tree.nodes.stats["variance"][0])
        is_zero_or_one = math.isclose(variance, mean * (1 - mean), rel_tol=1e-6)
        is_skewed = self.kind.nonnegative and math.sqrt(variance) > mean and not is_zero_or_one
        return "", is_skewed * (
            "The target is skewed, so its largest values can hide a pattern. Fit np.log1p(y), or "
            "medians with criterion='absolute_error'."
        )

    def row_losses(self, estimate: Floats, y: NDArray[Any]) -> Floats:
        return np.asarray((y - estimate[:, 0]) ** 2)

    def scores(self, tree: Estimates, rows: Tally) -> dict[str, float]:
        squared = self.leaf_loss(tree, rows, "squared_error")
        variance = _moments(tree.nodes, rows)[1][0]
        # As in scikit-learn, a constant target scores 1 if it is matched and 0 if not.
        r2 = 1 - squared / variance if variance else squared == 0
        return {"r2": float(r2), "rmse": squared**0.5, "deviance": squared}

    def measure(
        self, tree: Estimates, rows: Tally, output: Integers
    ) -> tuple[Floats, Floats, Floats]:
        mean, variance = _moments(tree.nodes, rows)
        size = rows.weight**2 / np.where(rows.rows > 1, rows.weight_squares, np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            half = half_width(np.sqrt(variance / (size - 1)), size)
        return mean, mean - half, mean + half


@dataclass(frozen=True, eq=False)
class Numbers(Numeric):
    """A tally's sums are of the powers 1 to 4 of ``(y - node mean) / unit``, and of ``y``.

    ``capped`` is what a node's mean lacks of its rows' own, where extremes are shared out.
    """

    criterion: str = "squared_error"
    nonnegative: bool = False
    """Whether no training target was below zero. No interval is, then."""

    criteria = ("squared_error",)
    is_capped = True
    model, scoring = cached_property(NumberModel), cached_property(NumberScoring)

    def learnt_from(self, lowest: float) -> Self:
        return replace(self, nonnegative=bool(lowest >= 0))


def half_width(error: Floats, rows: Floats) -> Floats:
    """Of Student's 95% interval."""
    return np.asarray(special.stdtrit(np.maximum(rows - 1, 1), 0.975) * error)


def _unit(nodes: Nodes) -> float:
    """A scale that keeps the target's fourth powers finite."""
    variance = nodes.stats["variance"][0] if "variance" in nodes.stats else 0
    return float(np.sqrt(variance)) or max(abs(float(nodes.value[0, 0])), 1.0)


def _moments(nodes: Nodes, rows: Tally) -> tuple[Floats, Floats]:
    """The mean and the variance of each node's held-out rows; NaN if it has none."""
    unit = _unit(nodes)
    first, second = rows.sums.T[:2] / rows.divisor
    variance = np.where(second - first**2 < _ROUNDING * second, 0, second - first**2)
    # A step from the node's value that is larger than the mean would cancel the mean's digits.
    step, plain = first * unit, rows.sums[:, 4] / rows.divisor
    return np.where(abs(step) > abs(plain), plain, nodes.value[:, 0] + step), variance * unit**2
