"""The median, or another quantile, of a number as the target, under the pinball loss."""

from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from prunus._engine.predict.quantiles import mid_ranks, sum_pinball, values_at
from prunus._targets.numbers import Numbers
from prunus._targets.numeric import Numeric
from prunus.tree.display import Terms
from prunus.tree.nodes import Floats, Integers, Nodes
from prunus.tree.tally import Cases, Summed, Tally
from prunus.tree.target import Z_95, Estimates, NodeModel, Scorer, TargetKind, interval_rows

# Two marks this close about a level find both of the values that it may lie exactly between.
_EITHER_SIDE = np.array([1 - 1e-12, 1 + 1e-12])
_ENDINGS = {1: "st", 2: "nd", 3: "rd"}


class QuantileModel(NodeModel["Quantiles"]):
    statistics = MappingProxyType(
        {"loss": 0.0, "lower_quartile": -np.inf, "upper_quartile": -np.inf}
        | {"below": 0.0, "above": 0.0}
    )

    def step_sizes(self, nodes: Nodes) -> Floats:
        return super().step_sizes(nodes) * self.kind.tails

    def bounded(self, nodes: Nodes, estimate: Floats) -> Floats:
        """Within the raw quantile's own limits, since a parent's can be of another order."""
        with np.errstate(divide="ignore", invalid="ignore"):  # for nodes without rows
            scale = 1 / np.sqrt(nodes.effective_rows)
            low = nodes.value[:, 0] - nodes.stats["below"] * scale
            high = nodes.value[:, 0] + nodes.stats["above"] * scale
        return np.asarray(estimate[:, 0].clip(low, high)[nodes.stand_in, None])

    def sums(self, nodes: Nodes, leaves: Integers, y: NDArray[Any], w: Floats | None) -> Summed:
        return np.empty((len(nodes), 0)), Cases.of(leaves, y, w)

    def summarise(self, nodes: Nodes, rows: Tally) -> tuple[Floats, dict[str, Floats]]:
        """The limits are the order statistics that a binomial count of rows could reach."""
        cases, quantile = rows.by_row, self.kind.quantile
        with np.errstate(divide="ignore", invalid="ignore"):
            size = np.fmax(np.fmin(rows.weight / rows.weight_squares * rows.weight, rows.rows), 1)
        reach = Z_95 * np.sqrt(quantile * (1 - quantile) / size) + 0.5 / size
        centres = np.outer([quantile, 0.25, 0.75], _EITHER_SIDE).ravel()
        levels = np.column_stack(
            [np.tile(centres, (len(nodes), 1)), quantile - reach, quantile + reach]
        )
        order, marks = cases.values.argsort(), levels.clip(0, 1 - 1e-9) * rows.weight[:, None]
        by_value = cases.leaves[order], cases.values[order], cases.weights[order]
        *pairs, low, high = values_at(nodes.parent, *by_value, marks).T
        value, lower, upper = (a / 2 + b / 2 for a, b in zip(pairs[::2], pairs[1::2], strict=True))
        # Few rows may all lie on one side of the quantile. The rest is taken to be an exponential
        # tail, on the scale of the node's quartiles or of its parent's.
        scale = np.fmax(upper - lower, (upper - lower)[nodes.parent.clip(0)]) / np.log(3)
        beyond = -np.expm1(np.log(0.025) / size)
        below = value - low + scale * np.log(beyond / quantile).clip(0)
        above = high - value + scale * np.log(beyond / (1 - quantile)).clip(0)
        loss = self.kind.scoring.held_out_loss(nodes, value[:, None], rows, "pinball")
        return value[:, None], {
            "loss": loss / rows.divisor,
            "lower_quartile": lower,
            "upper_quartile": upper,
            "below": below.clip(0) * np.sqrt(size),
            "above": above.clip(0) * np.sqrt(size),
        }

    def spread(self, nodes: Nodes) -> dict[str, Floats]:
        return {name: nodes.stats[name] for name in ("lower_quartile", "upper_quartile")}

    def interval(self, tree: Estimates) -> tuple[Floats, Floats]:
        """About both the raw quantile and the estimate."""
        nodes, root = tree.nodes, np.sqrt(interval_rows(tree.nodes))[:, None]
        low = np.minimum(nodes.value, tree.estimate) - nodes.stats["below"][:, None] / root
        high = np.maximum(nodes.value, tree.estimate) + nodes.stats["above"][:, None] / root
        return low.clip(0 if self.kind.nonnegative else -np.inf), high


class QuantileScoring(Scorer["Quantiles"]):
    losses = ("pinball",)

    def impurity(self, nodes: Nodes) -> Floats:
        return nodes.stats["loss"]

    def advice(self, tree: Estimates) -> tuple[str, str]:
        if not np.array_equal(*self.kind.model.interval(tree)):
            return "", ""
        cause = f"most targets near the {self.kind.terms.estimate} are equal, so no split moves it"
        return cause, "Try another quantile, or criterion='squared_error'."

    def _sum(self, nodes: Nodes, estimate: Floats, rows: Tally, scale: float = 0) -> Floats:
        cases = rows.by_row
        by_row = cases.leaves, cases.values, cases.weights
        return sum_pinball(nodes.parent, *by_row, estimate[:, 0], self.kind.quantile, scale)

    def held_out_loss(self, nodes: Nodes, estimate: Floats, rows: Tally, loss: str) -> Floats:
        return np.asarray(self._sum(nodes, estimate, rows)[0])

    def held_out_squares(
        self, nodes: Nodes, estimate: Floats, rows: Tally, loss: str, scale: float
    ) -> tuple[Floats, Floats]:
        squares, changes = self._sum(nodes, estimate, rows, scale)
        return squares, changes

    def row_losses(self, estimate: Floats, y: NDArray[Any]) -> Floats:
        error = y - estimate[:, 0]
        return np.asarray(np.maximum(self.kind.quantile * error, (self.kind.quantile - 1) * error))

    def scores(self, tree: Estimates, rows: Tally) -> dict[str, float]:
        loss = self.leaf_loss(tree, rows, "pinball")
        flat = self.kind.model.summarise(tree.nodes, rows)[1]["loss"][0]
        below = _weights_below(tree, rows)
        shares = {name: float(weight.sum() / rows.weight[0]) for name, weight in below.items()}
        return {"d2": float(1 - loss / flat if flat else loss == 0), "pinball_loss": loss} | shares

    def measure(
        self, tree: Estimates, rows: Tally, output: Integers
    ) -> tuple[Floats, Floats, Floats]:
        value, stats = self.kind.model.summarise(tree.nodes, rows)
        root = np.sqrt(rows.weight_squares) / rows.divisor
        return value[:, 0], value[:, 0] - stats["below"] * root, value[:, 0] + stats["above"] * root

    def compare(
        self, tree: Estimates, interval: tuple[Floats, Floats], rows: Tally
    ) -> dict[str, Floats]:
        shares = {name: x / rows.divisor for name, x in _weights_below(tree, rows).items()}
        return super().compare(tree, interval, rows) | shares


@dataclass(frozen=True, eq=False)
class Quantiles(Numeric):
    """Splits are on ranks, whose tests hold under any skew.

    ``below`` and ``above`` are the distances from a node's quantile to its 95% limits, times the
    root of its rows, so that they can be scaled to what those rows are worth.
    """

    criterion: str = "absolute_error"
    quantile: float = 0.5
    nonnegative: bool = False
    """As in ``Numbers``."""

    criteria = ("absolute_error", "quantile")
    model, scoring = cached_property(QuantileModel), cached_property(QuantileScoring)

    @classmethod
    def of(cls, parameters: Any) -> Self:
        quantile = parameters.quantile if parameters.criterion == "quantile" else 0.5
        return cls(parameters.criterion, quantile=float(quantile))

    def learnt_from(self, lowest: float) -> Self:
        return replace(self, nonnegative=bool(lowest >= 0))

    @cached_property
    def terms(self) -> Terms:
        percent = f"{100 * self.quantile:g}"
        last = int(percent[-1]) if percent.isdigit() and percent[:-1] != "1" else 0
        name = (
            "median" if self.quantile == 0.5 else f"{percent}{_ENDINGS.get(last, 'th')} percentile"
        )
        return Terms(name, spread="quartiles", gains="", loss="pinball loss")

    @cached_property
    def working_kind(self) -> TargetKind:
        return Numbers(name=self.name)

    def working(self, values: Floats, weights: Floats | None) -> tuple[Floats, Floats | None]:
        """The ranks, mixed with a power of them that spreads out the side of the quantile."""
        ranks, tails = mid_ranks(values.argsort(), values, weights), self.tails
        if self.quantile > 0.5:
            ranks = tails * ranks + (1 - tails) * ranks ** (1 / tails)
        elif self.quantile < 0.5:
            ranks = tails * ranks - (1 - tails) * (1 - ranks) ** (1 / tails)
        return ranks, weights

    @property
    def tails(self) -> float:
        """The share of rows that lie as far out as the quantile, on either side."""
        return 2 * min(self.quantile, 1 - self.quantile)


def _weights_below(tree: Estimates, rows: Tally) -> dict[str, Floats]:
    """In each leaf, of the rows under its estimate, without and with those that equal it."""
    cases = rows.by_row
    errors = cases.values - tree.estimate[cases.leaves, 0]
    sides = {"share_below": errors < 0, "share_at_or_below": errors <= 0}
    return {
        name: np.asarray(np.bincount(cases.leaves, side * cases.weights, len(tree.nodes)), float)
        for name, side in sides.items()
    }
