"""The kind of target: each node's hazard as a multiple of that of all rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from prunus._data.follow_up import read_follow_up
from prunus._data.limits import MAX_TARGET
from prunus._engine.predict.shrinkage import shrinkage_of_means
from prunus._targets.numbers import Numbers
from prunus._targets.rates import Rates
from prunus._targets.survival import curves
from prunus._targets.survival.curves import Subjects
from prunus._targets.survival.scores import concordance, integrated_brier
from prunus.tree.display import Counted, Terms
from prunus.tree.nodes import Floats, Integers, Nodes
from prunus.tree.tally import Tally
from prunus.tree.target import (
    Estimates,
    NodeModel,
    Scorer,
    TargetKind,
    interval_rows,
    quotient,
)
from prunus.tree.tree import Tree

# The engine refuses a branch whose rate is 0, so every row gets this much. It also keeps the loss
# of an event finite where none was expected.
_LEAST_RATIO = 1e-6
_CURVE = "times", "survival", "greenwood", "baseline"
_FIGURES = "events", "expected", "deviance", "dispersion", "follow_up", "mark_step", "at_risk"
_TESTS = "log_rank", "likelihood_ratio"
_TERMS = Terms(
    "hazard ratio",
    gains="",
    predicts_y=False,
    form=".2f",
    loss="deviance",
    compared="events",
    main_scores=("concordance", "integrated_brier", "psi"),
    heads_column=True,
    panel="curves",
    note="The hazard is relative to all rows. A median that is inf or blank was not reached.",
)


class HazardModel(NodeModel["Hazards"]):
    needs_cases = True
    statistics = MappingProxyType(
        dict.fromkeys((*_FIGURES, *_TESTS, *_CURVE), 0.0) | {"median": -1.0}
    )

    def check_mean(self, mean: Floats) -> None:
        if mean[0] == 0:
            raise ValueError(
                "y has no events: every row of any weight is censored, so there is no hazard to "
                "estimate. The flag must be true, or 1, where the event happened."
            )

    def check_statistics(self, nodes: Nodes) -> str:
        stats = nodes.stats
        falls = (np.diff(stats["survival"], prepend=1) <= 0).all()
        if not (falls and (np.diff(stats["times"]) >= 0).all()):
            return "a survival curve is out of order"
        in_range = (nodes.value >= 0).all() and stats["expected"].all() and stats["mark_step"].all()
        in_range = in_range and stats["follow_up"].max() <= MAX_TARGET
        return "" if in_range else "a hazard is out of range"

    def test_limits(self, nodes: Nodes, lookahead: int, is_grouped: bool) -> Floats:
        """A split's statistic is at most that of the log-rank test among the node's own rows.

        Where a node's hazard is not proportional to that of all rows, its ratio depends on the
        length of follow-up, so a column that only shortens that would pass for a cause.
        """
        limit = nodes.stats["log_rank"]
        if lookahead:  # which tests a split together with those below it
            limit = limit + np.add(*nodes.of_children(limit))
        if is_grouped:  # less what the engine took off its own test for them
            limit = limit * quotient(nodes.statistic, nodes.stats["likelihood_ratio"])
        return limit

    def sums(self, nodes: Nodes, leaves: Integers, y: NDArray[Any], w: Floats | None) -> Floats:
        """Of the events."""
        return nodes.totals(leaves, y[:, 1] if w is None else y[:, 1] * w)[:, None]

    def summarise(self, nodes: Nodes, rows: Tally) -> tuple[Floats, dict[str, Floats]]:
        ratio, stats = curves.describe(nodes, rows, self.kind.are_durations)
        return ratio[:, None], stats

    def statistic_shape(self, name: str) -> tuple[int, ...]:
        return (curves.KNOTS,) if name in _CURVE else (curves.MARKS,) if name == "at_risk" else ()

    def counted_columns(self, tree: Estimates, rows: Tally | None) -> dict[str, Counted]:
        if rows is not None:
            return {"events": Counted(rows.sums[:, 0])}
        nodes = tree.nodes
        median = np.where(nodes.stats["median"] < 0, np.inf, nodes.stats["median"])
        median, last = np.where(nodes.rows > 0, [median, nodes.stats["follow_up"]], np.nan)
        return {
            "events": Counted(nodes.stats["events"] * nodes.weight * tree.weight_unit),
            "median": Counted(self._as_times(median), lambda time: self.time_text(nodes, time)),
            "follow_up": Counted(self._as_times(last), None),
        }

    def _as_times(self, times: Floats) -> NDArray[Any]:
        if not self.kind.are_durations:
            return times
        return np.array([timedelta(seconds=t) if t < np.inf else None for t in times.tolist()])

    def time_text(self, nodes: Nodes, time: Any) -> str:
        """A median, to about three digits of the tree's longest follow-up, or of itself."""
        if time is None or not time < (timedelta.max if self.kind.are_durations else np.inf):
            return "not reached" if time == time else ""
        unit, size = curves.time_unit(nodes.stats["follow_up"][0], self.kind.are_durations)
        number = time.total_seconds() / size if self.kind.are_durations else time
        return f"{number:{',.0f' if 100 <= number < 1e15 else '.3g'}} {unit}".rstrip()

    def overview(self, tree: Estimates) -> str:
        columns = self.counted_columns(tree, None)
        events, median = columns["events"].values[0], columns["median"].values[0]
        count = format(events, ",.0f" if events >= 1000 else ".4g")
        noun = "event" if count == "1" else "events"
        return f"{count} {noun} (median {self.time_text(tree.nodes, median)}) in"

    def step_sizes(self, nodes: Nodes) -> Floats:
        """The events, times the shares of the expected ones that lie on each side."""
        expected = nodes.stats["expected"] * nodes.weight
        left, right = (quotient(side, expected) for side in nodes.of_children(expected))
        return nodes.stats["events"] * nodes.effective_rows * left * right

    def shrinkage(self, nodes: Nodes, wanted: Floats) -> Floats:
        return shrinkage_of_means(nodes, wanted, of_rates=True)

    def interval(self, tree: Estimates) -> tuple[Floats, Floats]:
        """It spans both the raw ratio and the estimate."""
        nodes, ends = tree.nodes, (tree.nodes.value[:, 0], tree.estimate[:, 0])
        size = nodes.stats["dispersion"] / (nodes.stats["expected"] * interval_rows(nodes))
        low, high = _limits(np.minimum(*ends), size)[0], _limits(np.maximum(*ends), size)[1]
        return low[:, None], high[:, None]


class HazardScoring(Scorer["Hazards"]):
    losses = ("deviance",)

    def impurity(self, nodes: Nodes) -> Floats:
        return nodes.stats["deviance"]

    def held_out_loss(self, nodes: Nodes, estimate: Floats, rows: Tally, loss: str) -> Floats:
        terms, factors, followed = _deviance_terms(nodes, estimate, rows)
        sums = [followed.total(nodes, followed.weight * term) for term in terms]
        return np.asarray((factors * sums).sum(axis=0) * followed.unit)

    def held_out_squares(
        self, nodes: Nodes, estimate: Floats, rows: Tally, loss: str, scale: float
    ) -> tuple[Floats, Floats]:
        terms, factors, followed = _deviance_terms(nodes, estimate, rows)
        sums = [[followed.total(nodes, followed.weight * a * b) for a in terms] for b in terms]
        own, change = (
            np.einsum("an,bn,abn->n", f / scale, f / scale, sums) * followed.unit
            for f in (factors, factors - factors[:, :1])
        )
        return own, change

    def row_losses(self, estimate: Floats, y: NDArray[Any]) -> Floats:
        expected = estimate[:, 0].clip(_LEAST_RATIO) * curves.exposures(y, None)
        return np.asarray(2 * special.kl_div(y[:, 1], expected))

    def scores(self, tree: Estimates, rows: Tally) -> dict[str, float]:
        return concordance(tree.estimate[:, 0], Subjects.of(rows))

    def ranking_scores(self, tree: Estimates, rows: Tally) -> dict[str, float]:
        return integrated_brier(tree.nodes, Subjects.of(rows))

    def measure(
        self, tree: Estimates, rows: Tally, output: Integers
    ) -> tuple[Floats, Floats, Floats]:
        events, exposure, size = _new_events(tree.nodes, rows)
        return events / exposure, *_limits(events / exposure, size / exposure)

    def compare(
        self, tree: Estimates, interval: tuple[Floats, Floats], rows: Tally
    ) -> dict[str, Floats]:
        """In events. The test allows for the chance in both cohorts' counts."""
        nodes, ratio = tree.nodes, tree.estimate[:, 0]
        events, exposure, size = _new_events(nodes, rows)
        trained = (nodes.stats["expected"] * nodes.effective_rows)[nodes.stand_in]
        # The root of a Poisson count has a variance of a quarter, whatever its mean.
        gap = np.abs(np.sqrt(events / exposure) - np.sqrt(ratio))
        p_value = 2 * special.ndtr(-2 * gap / np.sqrt(size / exposure + 1 / trained))
        low, high = _limits(events, size)
        figures = {"expected": ratio * exposure, "observed": events, "low": low, "high": high}
        return figures | {"p_value": p_value}


@dataclass(frozen=True, eq=False)
class Hazards(TargetKind):
    """Values are rows x (time, event). A node's value is its events over those expected.

    Splits are those of a Poisson tree whose clock is the cumulative hazard of all rows.
    """

    criterion: str = "survival"
    event_name: str = "event"
    event_first: bool = True
    are_durations: bool = False
    """Whether the times are. They are then kept in seconds."""

    criteria = ("survival",)
    model, scoring = cached_property(HazardModel), cached_property(HazardScoring)
    has_exposure = True
    learnt = "event_name", "event_first", "are_durations"

    @classmethod
    def of_tree(cls, tree: Tree) -> Self:
        """The target of a survival tree."""
        assert isinstance(tree.target, cls)
        return tree.target

    def learn(self, y: Any, n_rows: int, **row_data: Any) -> tuple[Self, Floats]:
        found = read_follow_up(y, n_rows)
        self.model.check_mean(found.values[:, 1].max(keepdims=True))
        learnt = {name: getattr(found, name) for name in self.learnt}
        return replace(self, name=found.time_name, **learnt), found.values

    def read(self, y: Any, n_rows: int, allow_unknown: bool = False, **row_data: Any) -> Floats:
        found = read_follow_up(y, n_rows, self.event_first)
        if found.are_durations != self.are_durations:
            held = "durations" if self.are_durations else "numbers"
            raise ValueError(f"The times of y were {held} in training, and must be so now.")
        return found.values

    def columns_of_y(self, values: NDArray[Any]) -> list[tuple[TargetKind, NDArray[Any]]]:
        time = Numbers(name=self.name, is_duration=self.are_durations)
        return [(time, values[:, 0]), (Numbers(name=self.event_name), values[:, 1])]

    def for_splitter(self, values: NDArray[Any]) -> NDArray[Any]:
        return values[:, 1].astype(np.intp)

    @cached_property
    def terms(self) -> Terms:
        return _TERMS

    @cached_property
    def working_kind(self) -> TargetKind:
        return Rates(name=self.name)

    def working(self, values: Floats, weights: Floats | None) -> tuple[Floats, Floats | None]:
        exposure = curves.exposures(values, weights)
        rates = values[:, 1] / exposure + _LEAST_RATIO
        return rates, exposure if weights is None else exposure * (weights / weights.max())


def _new_events(nodes: Nodes, rows: Tally) -> tuple[Floats, Floats, Floats]:
    """Each node's events and exposure, and the weight of a typical event; NaN without rows."""
    f = Subjects.of(rows)
    event, exposure = curves.against_baseline(nodes, f.time, f.event)
    blank = np.where(rows.weight > 0, f.unit, np.nan)
    events, exposure = (f.total(nodes, f.weight * x) * blank for x in (event, exposure))
    usual = rows.weight_squares / rows.divisor
    squares = f.total(nodes, f.square * event) * blank * blank
    return events, exposure, (squares + usual * usual) / (events + usual)


def _deviance_terms(
    nodes: Nodes, estimate: Floats, rows: Tally
) -> tuple[list[Floats], Floats, Subjects]:
    """A row's deviance in a node is the sum of three terms of the row times factors of the node."""
    followed, ratio = Subjects.of(rows), estimate[:, 0].clip(_LEAST_RATIO)
    event, exposure = curves.against_baseline(nodes, followed.time, followed.event)
    terms = [-event * (1 + np.log(exposure)), exposure, -event]
    return terms, 2 * np.array([np.ones(len(ratio)), ratio, np.log(ratio)]), followed


def _limits(amount: Floats, size: Floats) -> tuple[Floats, Floats]:
    """Jeffreys's 95% limits of a Poisson count, for events of a given ``size``."""
    with np.errstate(divide="ignore", invalid="ignore"):
        low, high = (size * special.gammaincinv(amount / size + 0.5, p) for p in (0.025, 0.975))
    return np.where(size == 0, amount, np.minimum(low, amount)), np.where(size == 0, amount, high)
