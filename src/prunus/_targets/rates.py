"""A count, a rate or a cost as the target, under a Poisson, gamma or Tweedie deviance."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from prunus._engine.predict import walks
from prunus._engine.predict.shrinkage import shrinkage_of_means
from prunus._targets.link_functions import LogLink
from prunus._targets.numbers import Numbers
from prunus._targets.numeric import Numeric
from prunus.tree.display import Terms
from prunus.tree.link_function import LinkFunction
from prunus.tree.nodes import Floats, Integers, Nodes
from prunus.tree.tally import Summed, Tally
from prunus.tree.target import (
    Estimates,
    NodeModel,
    Scorer,
    TargetKind,
    interval_rows,
    quotient,
)

# A fold may have no events to grow on. This share of the root's mean keeps its losses finite.
_LEAST_RATIO = 1e-12
_TINY = np.finfo(float).tiny
_NO_SIDE = ", or one side would have no y above zero"


class RateModel(NodeModel["Rates"]):
    statistics = MappingProxyType({"variance": 0.0, "deviance": 0.0})

    def check_statistics(self, nodes: Nodes) -> str:
        return "a rate is negative" if nodes.value.min() < 0 else ""

    def check_mean(self, mean: Floats) -> None:
        if mean[0] == 0:
            raise ValueError(
                f"criterion={self.kind.criterion!r} needs some y above zero; all are zero."
            )

    def step_sizes(self, nodes: Nodes) -> Floats:
        """By the number of equal events that would vary as the node's total does."""
        mean = nodes.value[:, 0]
        events = (
            nodes.effective_rows
            * quotient(mean, np.hypot(mean, np.sqrt(nodes.stats["variance"]))) ** 2
        )
        left, right = nodes.of_children(nodes.weight)
        return events * quotient(left, nodes.weight) * quotient(right, nodes.weight)

    def shrinkage(self, nodes: Nodes, wanted: Floats) -> Floats:
        return shrinkage_of_means(nodes, wanted, of_rates=True)

    def interval(self, tree: Estimates) -> tuple[Floats, Floats]:
        """It spans both the raw mean, which chance made extreme, and the estimate."""
        nodes, unit = tree.nodes, _unit(tree.nodes)
        mean, estimate = nodes.value[:, 0] / unit, tree.estimate[:, 0] / unit
        noise = nodes.stats["variance"] / unit / unit / nodes.effective_rows
        size = self.kind.event_size(nodes, mean, mean, noise, nodes.weight, nodes.effective_rows)
        size *= nodes.effective_rows / interval_rows(nodes)
        low = _gamma_interval(np.minimum(mean, estimate), size)[0]
        high = _gamma_interval(np.maximum(mean, estimate), size)[1]
        return unit * low[:, None], unit * high[:, None]

    def sums(self, nodes: Nodes, leaves: Integers, y: NDArray[Any], w: Floats | None) -> Summed:
        own = walks.sum_deviances(
            len(nodes), leaves, y, w, _unit(nodes), self.kind.power, self.kind.counted
        )
        return walks.sum_upward(nodes.parent, own), None

    def summarise(self, nodes: Nodes, rows: Tally) -> tuple[Floats, dict[str, Floats]]:
        unit, weight = _unit(nodes), rows.weight.clip(_TINY)
        ratio = rows.sums[:, 0] / weight
        mean = ratio[:, None] * unit
        variance = _squares_about(rows, ratio) / rows.weight_squares.clip(_TINY) * unit * unit
        deviance = (self.kind.scoring.held_out_loss(nodes, mean, rows, "deviance") / weight).clip(0)
        return mean, {"variance": variance, "deviance": deviance}


class RateScoring(Scorer["Rates"]):
    losses = ("deviance",)

    def impurity(self, nodes: Nodes) -> Floats:
        return nodes.stats["deviance"]

    def _line(self, nodes: Nodes, estimate: Floats) -> tuple[Floats, Floats]:
        """The intercept and the slope in ``u`` of each node's deviance, less ``a``."""
        ratio = (estimate[:, 0] / _unit(nodes)).clip(_LEAST_RATIO)
        slope = -2 * special.boxcox(ratio, 1 - self.kind.power)
        deviances = walks.unit_deviances(ratio, self.kind.power)
        return -deviances - slope * ratio, slope

    def held_out_loss(self, nodes: Nodes, estimate: Floats, rows: Tally, loss: str) -> Floats:
        intercept, slope = self._line(nodes, estimate)
        total = rows.sums[:, 1] + intercept * rows.weight + slope * rows.sums[:, 0]
        return np.asarray(total * _unit(nodes) ** (2 - self.kind.power))

    def held_out_squares(
        self, nodes: Nodes, estimate: Floats, rows: Tally, loss: str, scale: float
    ) -> tuple[Floats, Floats]:
        intercept, slope = self._line(nodes, estimate)
        ones, u, a, uu, ua, aa = rows.sums.T[3:]

        def squares(intercept: Floats, slope: Floats) -> Floats:
            return np.asarray(intercept * (intercept * ones + 2 * slope * u) + slope**2 * uu)

        own = squares(intercept, slope) + 2 * (intercept * a + slope * ua) + aa
        factor = np.square(_unit(nodes) ** (2 - self.kind.power) / scale) * rows.weight[0] / ones[0]
        return own * factor, squares(intercept - intercept[0], slope - slope[0]) * factor

    def row_losses(self, estimate: Floats, y: NDArray[Any]) -> Floats:
        mean = estimate[:, 0].clip(_LEAST_RATIO * (estimate.max(initial=0) or 1))
        return np.asarray(
            walks.unit_deviances(y / mean, self.kind.power) * mean ** (2 - self.kind.power)
        )

    def row_errors(self, estimate: Floats, y: NDArray[Any], weights: Floats) -> Floats:
        """The weight is an exposure, and a rate over a short one is more erratic."""
        return np.sqrt(self.row_losses(estimate, y) * weights)

    def scores(self, tree: Estimates, rows: Tally) -> dict[str, float]:
        unit, leaves = _unit(tree.nodes), tree.nodes.is_leaf
        u, _, uu = rows.sums.T[:3] / rows.weight[0]
        ratio, share = tree.estimate[:, 0] / unit, rows.weight / rows.weight[0]
        squared = max((uu + ratio * (ratio * share - 2 * u))[leaves].sum(), 0)
        deviance = self.leaf_loss(tree, rows, "deviance")
        mean = np.full((len(tree.nodes), 1), u[0] * unit)
        null = self.held_out_loss(tree.nodes, mean, rows, "deviance")[0] / rows.weight[0]
        varies = uu[0] - u[0] ** 2 > _LEAST_RATIO * uu[0]
        return {
            "r2": float(1 - squared / (uu[0] - u[0] ** 2) if varies else squared < _LEAST_RATIO),
            "rmse": float(squared**0.5 * unit),
            "deviance": deviance,
            "d2": float(1 - deviance / null if varies else squared < _LEAST_RATIO),
        }

    def measure(
        self, tree: Estimates, rows: Tally, output: Integers
    ) -> tuple[Floats, Floats, Floats]:
        unit, weight = _unit(tree.nodes), rows.divisor
        expected, observed = tree.estimate[:, 0] / unit, rows.sums[:, 0] / weight
        noise = _squares_about(rows, observed) / weight**2
        size = self.kind.event_size(tree.nodes, observed, expected, noise, weight, rows.rows)
        low, high = _gamma_interval(observed, size)
        return observed * unit, low * unit, high * unit


@dataclass(frozen=True, eq=False)
class Rates(Numeric):
    """The variance of a row is proportional to its mean to the ``power``, over its weight.

    A node's ``variance`` is by squared weight if weights are exposures.
    A tally's sums are of ``u = y / root mean`` and its deviance ``a`` from 1. A row's deviance from
    any estimate is ``a`` plus a line in ``u``, so they give every loss and its square. They are
    u, a and u² by weight; then the products of (1, u, a) with each other, by squared exposure.
    """

    criterion: str = "poisson"
    tweedie_power: float = 1.5
    counted: bool = False
    """Whether weights count rows, and so are not exposures."""

    criteria = ("poisson", "gamma", "tweedie")
    model, scoring = cached_property(RateModel), cached_property(RateScoring)

    @classmethod
    def of(cls, parameters: Any) -> Self:
        power, counted = parameters.tweedie_power, parameters.frequency_weights
        return cls(parameters.criterion, tweedie_power=power, counted=counted)

    @property
    def power(self) -> float:
        return {"poisson": 1.0, "gamma": 2.0}.get(self.criterion, self.tweedie_power)

    @cached_property
    def link(self) -> LinkFunction:
        return LogLink()

    @cached_property
    def terms(self) -> Terms:
        terms = Terms("mean", "weight", "total", "relative", loss="deviance", no_side=_NO_SIDE)
        if self.power == 2:
            return terms
        events = "events" if self.power == 1 else "total"
        return replace(terms, estimate="rate", weight="exposure", events=events)

    def check(self, values: NDArray[Any]) -> None:
        bad = values <= 0 if self.power == 2 else values < 0
        if bad.any():
            needed = "above zero" if self.power == 2 else "zero or more"
            hint = " For zeros, use 'tweedie' with a power below 2." if values.min() == 0 else ""
            raise ValueError(
                f"criterion={self.criterion!r} needs y to be {needed}, but it is "
                f"{values[bad][0]:g} in row {bad.argmax()}.{hint}"
            )

    def for_score(self) -> TargetKind:
        """R² takes any number, though a deviance does not."""
        return Numbers(name=self.name, is_duration=self.is_duration)

    def strata(self, values: NDArray[Any]) -> NDArray[Any]:
        return values > 0

    def event_size(
        self, nodes: Nodes, mean: Floats, model: Floats, noise: Floats, weight: Floats, rows: Floats
    ) -> Floats:
        """The quasi-Poisson scale: the size of equal events that would vary as each mean does.

        ``noise`` is the variance of that mean. A few rows seldom show their tail, so a node is
        taken to be at least as dispersed as the leaves are on average, about the ``model`` mean.
        """
        leaves, model = nodes.is_leaf & (rows > 1), model.clip(_LEAST_RATIO)
        dispersions = (noise * weight / model**self.power)[leaves]
        dispersion = dispersions @ rows[leaves] / max((rows[leaves] - 1).sum(), 1)
        own = noise / np.maximum(mean, _LEAST_RATIO) * rows / np.maximum(rows - 1, 1)
        usual = dispersion * model ** (self.power - 1) / weight
        return np.asarray(np.maximum(own, usual).clip(_LEAST_RATIO * np.maximum(model, mean)))


def _unit(nodes: Nodes) -> float:
    return float(nodes.value[0, 0]) or 1.0


def _squares_about(rows: Tally, ratio: Floats) -> Floats:
    """The sum of (exposure * (u - ratio))² in each node."""
    ones, u, _, uu = rows.sums.T[3:7]
    return np.asarray((uu + ratio * (ratio * ones - 2 * u)).clip(0))


def _gamma_interval(mean: Floats, size: Floats) -> tuple[Floats, Floats]:
    """The exact 95% limits of a Poisson count, for events of a given ``size``."""
    low = np.where(mean == 0, 0, special.gammaincinv(mean / size, 0.025))
    return size * low, size * special.gammaincinv(mean / size + 1, 0.975)
