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

from prunus._data.follow_up import COMPETING, FollowUp, read_follow_up
from prunus._data.limits import MAX_TARGET
from prunus._engine.predict.shrinkage import shrinkage_of_means
from prunus._targets.classes import Classes
from prunus._targets.numbers import Numbers
from prunus._targets.rates import Rates
from prunus._targets.survival import curves
from prunus._targets.survival.curves import Subjects
from prunus._targets.survival.scores import concordance, integrated_brier
from prunus.tree.display import Counted, Terms
from prunus.tree.nodes import Floats, Integers, Nodes
from prunus.tree.tally import Cases, Summed, Tally
from prunus.tree.target import (
    Estimates,
    NodeModel,
    Scorer,
    TargetKind,
    interval_rows,
    quotient,
)
from prunus.tree.tree import Tree
from prunus.tree.wording import label_text, plain

# The engine refuses a branch whose rate is 0, so every row gets this much. It also keeps the loss
# of an event finite where none was expected.
_LEAST_RATIO = 1e-6
_CURVE = "times", "survival", "greenwood", "baseline"
_FIGURES = "events", "expected", "deviance", "dispersion", "follow_up", "mark_step", "at_risk"
_TESTS = "log_rank", "likelihood_ratio"
_FEW_AT_RISK = 10
_RATIO = (
    "O/E is the events over those expected at the hazard of all rows. hazard_ratios() compares the "
    "leaves."
)
_TERMS = Terms(
    "O/E ratio",
    gains="",
    predicts_y=False,
    form=".2f",
    loss="deviance",
    compared="events",
    main_scores=("concordance", "integrated_brier", "psi"),
    heads_column=True,
    panel="curves",
    leak_share=0.86,
    no_split="no split changes the hazard clearly. The log-rank test misses curves that cross",
    pairs=(("median_low", "median_high"),),
    note=f"{_RATIO} A median that is inf or blank was not reached.",
)


class HazardModel(NodeModel["Hazards"]):
    statistics = MappingProxyType(
        dict.fromkeys((*_FIGURES, *_TESTS, *_CURVE), 0.0) | {"median": -1.0, "remaining": -1.0}
    )

    def check_mean(self, mean: Floats) -> None:
        if mean[0] == 0:
            raise ValueError(
                "y has no events: every row of any weight is censored, so there is no hazard to "
                "estimate. The flag must be true, or 1, where the event happened, unless event= "
                "says otherwise."
            )

    def check_statistics(self, nodes: Nodes) -> str:
        stats = nodes.stats
        if len({stats[name].shape for name in (*_CURVE, "remaining")}) > 1:
            return "the lists of a survival curve differ in length"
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

    def sums(self, nodes: Nodes, leaves: Integers, y: NDArray[Any], w: Floats | None) -> Summed:
        """Of the events."""
        events = nodes.totals(leaves, y[:, 1] if w is None else y[:, 1] * w)
        return events[:, None], Cases.of(leaves, y, w)

    def summarise(self, nodes: Nodes, rows: Tally) -> tuple[Floats, dict[str, Floats]]:
        ratio, stats = curves.describe(nodes, rows, self.kind.are_durations)
        return ratio[:, None], stats

    def statistic_shape(self, name: str) -> tuple[int, ...]:
        if name in (*_CURVE, "remaining"):
            return (-1,)
        return (curves.MARKS,) if name == "at_risk" else ()

    def counted_columns(self, tree: Estimates, rows: Tally | None) -> dict[str, Counted]:
        if rows is not None:
            return {"events": Counted(rows.sums[:, 0])}
        nodes, kind = tree.nodes, self.kind
        median = np.where(nodes.stats["median"] < 0, np.inf, nodes.stats["median"])
        figures = median, *curves.median_limits(nodes), nodes.stats["follow_up"]
        median, low, high, last = np.where(nodes.rows > 0, figures, np.nan)
        # One row more or less would move a median that few rows were left to show.
        knot = (nodes.stats["times"] < median[:, None]).sum(axis=1)
        share = np.insert(nodes.stats["remaining"], 0, 1, axis=1)[np.arange(len(nodes)), knot]
        is_thin = (median < np.inf) & (share >= 0) & (share * nodes.rows < _FEW_AT_RISK - 1e-6)
        thin = f"* Fewer than {_FEW_AT_RISK} rows were still at risk at this median."

        def times(values: Floats, starred: Any = False, note: str = "") -> Counted:
            texts = np.array([kind.time_text(nodes, time) for time in values.tolist()], object)
            return Counted(kind.as_times(values), texts + np.where(starred, "*", ""), note)

        events = nodes.stats["events"] * nodes.weight * tree.weight_unit
        return {
            "events": Counted(events, note=COMPETING * (len(kind.statuses) > 2)),
            "median": times(median, is_thin, thin * bool(is_thin[nodes.is_leaf].any())),
            "median_low": times(low),
            "median_high": times(high),
            "follow_up": Counted(kind.as_times(last), None),
            "observed": Counted(
                np.where(nodes.rows > 0, nodes.value[:, 0], np.nan), "estimate", _RATIO
            ),
        }

    def overview(self, tree: Estimates) -> str:
        nodes, kind = tree.nodes, self.kind
        events, median = nodes.stats["events"][0] * nodes.weight[0], nodes.stats["median"][0]
        count = format(
            events * tree.weight_unit, ",.0f" if events * tree.weight_unit >= 1000 else ".4g"
        )
        flag = "".join(f"{plain(kind.event_name)} = {label_text(x)}; " for x in kind.statuses[-1:])
        median = kind.time_text(nodes, np.inf if median < 0 else median)
        return f"{count} {'event' if count == '1' else 'events'} ({flag}median {median}) in"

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

    def spread_of_y(self, nodes: Nodes) -> Floats:
        """That of the event flag."""
        return nodes.stats["events"] * (1 - nodes.stats["events"])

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
        return integrated_brier(tree.nodes, tree.estimate[:, 0], Subjects.of(rows))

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
    statuses: tuple[bool | int | float | str, ...] = ()
    """As in ``FollowUp``."""
    event: Any = None

    criteria = ("survival",)
    model, scoring = cached_property(HazardModel), cached_property(HazardScoring)
    has_exposure = True
    learnt = "event_name", "event_first", "are_durations", "statuses"

    @classmethod
    def of(cls, parameters: Any) -> Self:
        return cls(event=parameters.event)

    @classmethod
    def of_tree(cls, tree: Tree) -> Self:
        """The target of a survival tree."""
        assert isinstance(tree.target, cls)
        return tree.target

    def learn(self, y: Any, n_rows: int, **row_data: Any) -> tuple[Self, Floats]:
        found, values = read_follow_up(y, n_rows, self.event)
        self.model.check_mean(values[:, 1].max(keepdims=True))
        learnt = {name: getattr(found, name) for name in self.learnt}
        return replace(self, name=found.time_name, **learnt), values

    def read(self, y: Any, n_rows: int, allow_unknown: bool = False, **row_data: Any) -> Floats:
        return read_follow_up(y, n_rows, self.event, self.follow_up)[1]

    @property
    def follow_up(self) -> FollowUp:
        """The columns of ``y``."""
        return FollowUp(self.name, *(getattr(self, name) for name in self.learnt))

    def as_times(self, times: Floats) -> NDArray[Any]:
        """In the type that ``y`` had. Durations cannot be infinite or NaN, so those are None."""
        if not self.are_durations:
            return times
        return np.array([timedelta(seconds=t) if t < np.inf else None for t in times.tolist()])

    def time_text(self, nodes: Nodes, time: float) -> str:
        """To about three digits, in the unit that suits the tree's longest follow-up."""
        if not time < np.inf:
            return "not reached" if time == time else ""
        unit, size = curves.time_unit(nodes.stats["follow_up"][0], self.are_durations)
        return f"{time / size:{',.0f' if 100 <= time / size < 1e15 else '.3g'}} {unit}".rstrip()

    def columns_of_y(self, values: NDArray[Any]) -> list[tuple[TargetKind, NDArray[Any]]]:
        return columns_of_follow_up(self.follow_up, values)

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


def columns_of_follow_up(known: FollowUp, values: Floats) -> list[tuple[TargetKind, NDArray[Any]]]:
    """The time and the flag, each as a target of its own."""
    time = Numbers(name=known.time_name, is_duration=known.are_durations)
    flag = Classes(
        name=known.event_name, classes=np.array(known.statuses or (0, 1), object)[[0, -1]]
    )
    return [(time, values[:, 0]), (flag, values[:, 1].astype(np.uint16))]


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
