"""The effect of a treatment as the target. Estimates are differences between two arms."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from prunus._data.classes import class_codes, code_classes, describe_unknown, learn_classes
from prunus._data.columns import as_numbers
from prunus._data.follow_up import FollowUp, read_follow_up, read_times
from prunus._data.positive import warn_if_renamed
from prunus._data.raw import Raw
from prunus._data.target import open_y, read_y, weights_as_given
from prunus._targets.classes import Classes, usual_positive
from prunus._targets.numbers import Numbers, SquaredError, half_width
from prunus._targets.numeric import Numeric
from prunus._targets.survival.hazards import columns_of_follow_up
from prunus._targets.uplift.arms import Arms
from prunus._targets.uplift.experiment import (
    Units,
    check_arms,
    read_propensity,
    read_treatment,
    treated_arm,
)
from prunus._targets.uplift.horizon import pseudo_observations
from prunus._targets.uplift.influences import Influences
from prunus._targets.uplift.qini import best_area, qini_area, qini_curve
from prunus.tree.display import Counted, Terms
from prunus.tree.nodes import Floats, Integers, Mask, Nodes
from prunus.tree.schema import Column
from prunus.tree.tally import Cases, Summed, Tally
from prunus.tree.target import Estimates, NodeModel, TargetKind, interval_rows
from prunus.tree.wording import label_text, plain, value_text

FEWEST_IN_AN_ARM = 10
_ARMS = "control", "treated"
_EFFECT = Units._fields.index("effect")
_PARAMETERS = "pos_label", "control", "horizon", "event"
_NUMBERS = Numbers()


class EffectModel(NodeModel["Effects"]):
    statistics = MappingProxyType(
        {"variance": 0.0, "error": 0.0, "treated": 0.0, "control": 0.0}
        | {"observed_treated": -np.inf, "observed_control": -np.inf}
    )

    @property
    def least_rows(self) -> float:
        return self.kind.min_samples_leaf

    def too_thin(self, nodes: Nodes) -> Mask:
        return np.minimum(*(nodes.stats[arm] for arm in _ARMS)) < FEWEST_IN_AN_ARM

    def sums(self, nodes: Nodes, leaves: Integers, y: NDArray[Any], w: Floats | None) -> Summed:
        powers = _NUMBERS.model.sums(nodes, leaves, np.ascontiguousarray(y[:, _EFFECT]), w)[0]
        return powers, Cases.of(leaves, y, w)

    def summarise(self, nodes: Nodes, rows: Tally) -> tuple[Floats, dict[str, Floats]]:
        """A node that lacks an arm has the difference of the nearest node above with both."""
        arms = self.kind.arms(nodes, rows)
        above = arms.stand_in()
        size = rows.weight / np.where(rows.weight > 0, np.sqrt(rows.weight_squares), np.nan)
        stats = {
            "variance": _NUMBERS.model.summarise(nodes, rows)[1]["variance"],
            "error": np.nan_to_num(arms.error[above]) * size,
        }
        for name, count, observed in zip(_ARMS, arms.rows, arms.observed, strict=True):
            stats |= {name: count, f"observed_{name}": np.nan_to_num(observed)}
        return self.kind.in_range(np.nan_to_num(arms.difference[above]))[:, None], stats

    def counted_columns(self, tree: Estimates, rows: Tally | None) -> dict[str, Counted]:
        if rows is None:
            stats = tree.nodes.stats
            counts = np.array([stats[name] for name in _ARMS]) * (tree.nodes.rows > 0)
            means = np.where(counts > 0, [stats[f"observed_{name}"] for name in _ARMS], np.nan)
        else:
            arms = self.kind.arms(tree.nodes, rows)
            counts, means = arms.rows, arms.observed
        return {
            "treated": Counted(counts[1]),
            "control": Counted(counts[0]),
            "observed_treated": Counted(means[1], "estimate"),
            "observed_control": Counted(means[0], "estimate"),
        }

    def aside(self, tree: Estimates) -> str:
        kind, treated = self.kind, tree.nodes.stats["treated"][0]
        marks = [(f"{treated:,.0f} treated", kind.treatment_name, kind.arm_labels)]
        if kind.follow_up:
            marks.append(("event", kind.follow_up.event_name, kind.follow_up.statuses))
        return "; ".join(
            f"{what}: {plain(name)} = {label_text(x[-1])}" for what, name, x in marks if x
        )

    def step_sizes(self, nodes: Nodes) -> Floats:
        return np.minimum(*nodes.of_children(_smaller_arm(nodes)))

    def interval(self, tree: Estimates) -> tuple[Floats, Floats]:
        """Student's, about both the raw difference and the estimate.

        It has the fewest degrees of freedom that Welch's could have.
        """
        nodes = tree.nodes
        error = nodes.stats["error"] / np.sqrt(interval_rows(nodes))
        half = half_width(error, _smaller_arm(nodes))[:, None]
        both = nodes.value, tree.estimate
        return self.kind.in_range(np.minimum(*both) - half), self.kind.in_range(
            np.maximum(*both) + half
        )


class EffectScoring(SquaredError["Effects"]):
    def row_losses(self, estimate: Floats, y: NDArray[Any]) -> Floats:
        return _NUMBERS.scoring.row_losses(estimate, y[:, _EFFECT])

    def scores(self, tree: Estimates, rows: Tally) -> dict[str, float]:
        effect, low, high = self.measure(tree, rows, tree.reported)
        leaves = np.flatnonzero(tree.nodes.is_leaf)
        order = leaves[np.argsort(-tree.estimate[leaves, 0], kind="stable")]
        curve = qini_curve(rows.weight[order], effect[order], effect[0])
        # Leaves with one estimate are one step, as nothing orders them.
        ends = np.append(np.diff(tree.estimate[order, 0]) != 0, True)
        area = qini_area(np.diff(rows.weight[order].cumsum()[ends], prepend=0), curve[ends])
        best = best_area(rows.by_row, self.kind.is_share)
        overall = {"effect": effect[0], "effect_low": low[0], "effect_high": high[0]}
        return {"qini": area / best if best else 0.0} | {k: float(x) for k, x in overall.items()}

    def measure(
        self, tree: Estimates, rows: Tally, output: Integers
    ) -> tuple[Floats, Floats, Floats]:
        arms = self.kind.arms(tree.nodes, rows)
        effect, half = arms.difference, half_width(arms.error, arms.effective_rows.min(axis=0))
        if rows.by_row.groups is not None:  # only the leaves and the root are read
            by_leaf = Influences.of(rows, rows.by_row.leaves, len(effect))
            whole = Influences.of(rows, np.zeros_like(rows.by_row.leaves), 1)
            half = half_width(by_leaf.errors, by_leaf.freedom + 1)
            half[:1] = half_width(whole.errors, whole.freedom + 1)
        return effect, self.kind.in_range(effect - half), self.kind.in_range(effect + half)


@dataclass(frozen=True, eq=False)
class Effects(Numeric):
    """Values are ``Units``. Losses are the squared errors of their ``effect``.

    ``error`` is the standard error of a node's difference, times the root of its effective rows, so
    that it can be scaled to what those rows are worth.
    """

    criterion: str = "uplift"
    pos_label: Any = None
    control: Any = None
    horizon: Any = None
    event: Any = None
    treatment_name: str = "treatment"
    arm_labels: tuple[bool | int | float | str, ...] = ()
    """That of the controls, and that of the treated. An old file names none."""
    follow_up: FollowUp | None = None
    """The columns of ``y``, if there is a horizon."""
    outcomes: tuple[bool | int | float | str, ...] = ()
    """If ``y`` has two classes: the other one, and then the one whose rate is compared."""
    decimals: int = 1
    """That percentages need, to show that rate."""
    needs_propensity: bool = False
    """Whether the chances differed by row in training."""
    min_samples_leaf: float = 0.0
    """So many rows should hold enough of each arm."""

    criteria = ("uplift",)
    model, scoring = cached_property(EffectModel), cached_property(EffectScoring)
    learnt = (
        "outcomes",
        "decimals",
        "needs_propensity",
        "treatment_name",
        "arm_labels",
        "follow_up",
    )

    @classmethod
    def of(cls, parameters: Any) -> Self:
        ignored = "event" if parameters.horizon is None else "pos_label"
        if getattr(parameters, ignored) is not None:
            raise ValueError("event needs a horizon, and pos_label is for a y of two classes.")
        return cls(**{name: getattr(parameters, name) for name in _PARAMETERS})

    def learn(self, y: Any, n_rows: int, **row_data: Any) -> tuple[Self, Floats]:
        if self.horizon is None:
            if open_y(y)[0].shape[1] == 2:
                raise ValueError("y has two columns. For an event flag and a time, set horizon.")
            name, raw = read_y(y, n_rows)
            kind = replace(self, name=name, is_duration=raw.kind == "duration")
            kind = kind._with_outcomes(y, raw)
            return kind._with_arms(kind._outcome(raw), **row_data)
        known, values = read_follow_up(y, n_rows, self.event)
        horizon = self._horizon(known)
        text = value_text(Column("", "duration"), horizon * 1e6) if known.are_durations else horizon
        kind = replace(self, name=f"{known.time_name} > {label_text(text)}", follow_up=known)
        return kind._with_arms(values, **row_data)

    def read(self, y: Any, n_rows: int, allow_unknown: bool = False, **row_data: Any) -> Floats:
        if self.needs_propensity and row_data.get("propensity") is None:
            raise ValueError(
                "The model was fitted with a propensity, so these rows need one too. If they all "
                "had the same chance of treatment, pass that one number."
            )
        if self.follow_up:
            outcome = read_follow_up(y, n_rows, self.event, self.follow_up)[1]
        else:
            outcome = self._outcome(read_y(y, n_rows)[1])
        return self._with_arms(outcome, **row_data)[1]

    @property
    def is_share(self) -> bool:
        """Whether effects are differences of probabilities."""
        return bool(self.outcomes or self.follow_up)

    def _with_outcomes(self, y: Any, raw: Raw) -> Self:
        """Text is classes, and so are 0 and 1. Other numbers are, only if one is ``pos_label``."""
        numbers = as_numbers(raw)
        zeros, ones = (np.count_nonzero(numbers == value) for value in (0, 1))
        is_flag = zeros and ones and zeros + ones == len(raw.values)
        is_text = numbers is None and not self.is_duration
        if not (is_text or self.pos_label is not None or is_flag):
            return self
        classes, codes = learn_classes(y, raw)
        if len(classes) != 2:
            raise ValueError(
                f"y must be a number or have two classes, but has {len(classes):,} class"
                f"{'es' * (len(classes) > 1)}. Compare one with the rest, as in y == "
                f"{classes.item(-1)!r}."
            )
        labels, sizes = classes.tolist(), np.bincount(codes).astype(float)
        positive = usual_positive(labels, sizes) or 0
        if self.pos_label is not None:
            positive = int(class_codes([self.pos_label], classes)[0])
            if positive == 2:
                raise ValueError(f"pos_label is {describe_unknown(self.pos_label, classes)}.")
        decimals = max(-math.floor(math.log10(sizes.min() / len(codes))) - 1, 1)
        return replace(self, outcomes=(labels[1 - positive], labels[positive]), decimals=decimals)

    def _outcome(self, raw: Raw) -> Floats:
        if self.outcomes:
            return code_classes(raw, np.array(self.outcomes, object), False).astype(float)
        return self._numbers(raw)

    def _with_arms(
        self, outcome: Floats, treatment: Any, propensity: Any = None, sample_weight: Any = None
    ) -> tuple[Self, Floats]:
        """With a horizon, ``outcome`` is rows x (time, event)."""
        n_rows = len(outcome)
        name, codes, labels = read_treatment(treatment, n_rows)
        arm = treated_arm(name, labels, self.control, self.arm_labels)
        kind = replace(self, treatment_name=name, arm_labels=(labels[1 - arm], labels[arm]))
        if self.arm_labels and name != "treatment":  # which an array is called
            warn_if_renamed(name, self.treatment_name, kind.arm_labels, "arm")
        treated = (codes == arm).astype(float)
        weights = weights_as_given(1 if sample_weight is None else sample_weight, n_rows)
        if weights.any():  # which is refused elsewhere
            check_arms(treated[weights > 0])
        propensity = read_propensity(treated.mean() if propensity is None else propensity, n_rows)
        if not self.follow_up:
            return kind, np.array(Units.against_the_mean(outcome, treated, propensity)).T
        lasts, horizon = np.zeros(n_rows), self._horizon(self.follow_up)
        for k, label in enumerate(labels):  # each arm by itself, as censoring may differ
            if len(rows := np.flatnonzero((codes == k) & (weights > 0))):
                if (found := pseudo_observations(outcome[rows], weights[rows], horizon)) is None:
                    raise ValueError(
                        f"horizon is {self.horizon}, but no row in which {name!r} is {label!r} "
                        "was followed for so long. Choose an earlier one."
                    )
                lasts[rows] = found
        return kind, np.array([*Units.against_the_mean(lasts, treated, propensity), *outcome.T]).T

    def _horizon(self, known: FollowUp) -> float:
        return float(read_times(self.horizon, known.are_durations, "horizon")[0])

    @cached_property
    def working_kind(self) -> TargetKind:
        return Numbers(name=self.name)

    def working(self, values: Floats, weights: Floats | None) -> tuple[Floats, Floats | None]:
        return np.ascontiguousarray(values[:, _EFFECT]), weights

    def columns_of_y(self, values: NDArray[Any]) -> list[tuple[TargetKind, NDArray[Any]]]:
        if self.follow_up:
            return columns_of_follow_up(self.follow_up, values[:, -2:])
        outcome = Units.of(values).outcome
        if not self.outcomes:
            return [(self, outcome)]
        classes = Classes(name=self.name, classes=np.array(self.outcomes, object))
        return [(classes, outcome.astype(np.uint16))]

    def for_splitter(self, values: NDArray[Any]) -> NDArray[Any]:
        return Units.of(values).treated.astype(int)

    @cached_property
    def terms(self) -> Terms:
        return Terms(
            "effect",
            labels=self.outcomes[-1:] or (None,),
            gains="qini",
            predicts_y=False,
            form=f"z.{self.decimals}%" if self.is_share else "",
            main_scores=("qini", "psi"),
            compared="effect of the treatment",
            panel="forest",
            pairs=(("treated", "control"), ("observed_treated", "observed_control")),
            note="observed is the effect before smoothing. Unlike the arms' own figures, it is "
            "adjusted for the columns and for any propensity.",
            leak_share=math.inf,
            too_few=" with enough of both arms",
            no_split="no split changes the effect significantly",
        )

    def arms(self, nodes: Nodes, rows: Tally) -> Arms:
        return Arms(nodes, rows, self.is_share)

    def in_range(self, effects: Floats) -> Floats:
        return effects.clip(-1, 1) if self.is_share else effects


def _smaller_arm(nodes: Nodes) -> Floats:
    """What its rows are worth."""
    worth = nodes.effective_rows / np.where(nodes.rows > 0, nodes.rows, 1)
    return np.asarray(np.minimum(*(nodes.stats[arm] for arm in _ARMS)) * worth)
