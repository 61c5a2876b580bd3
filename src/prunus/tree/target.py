"""What a tree asks of its target. ``prunus._targets`` has one class for each kind."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from prunus._engine.predict import shrinkage
from prunus.tree.auxiliary import Auxiliary
from prunus.tree.nodes import Floats, Integers, Mask, Nodes
from prunus.tree.tally import Tally

Smoothing = float | Literal["auto"]

Z_95 = float(special.ndtri(0.975))
# A split is chosen because its sides differ, which makes them stray further than a fixed group of
# rows would. Without this factor on the variance, 95% intervals hold 90% of weak effects.
_SELECTION = 4 / 3
# Of a step with no evidence, new rows lose this share. The loss falls by a factor of e for each
# _DOUBT_SCALE of evidence. Both were fitted to held-out rows of real tables.
_DOUBT, _DOUBT_SCALE = 0.8, 8.0


class Estimates(Protocol):
    """What a kind of target may read of a ``Tree``."""

    def __len__(self) -> int: ...
    @property
    def nodes(self) -> Nodes: ...
    @property
    def weight_unit(self) -> float: ...
    @property
    def estimate(self) -> Floats: ...
    @property
    def decision(self) -> Integers: ...
    @property
    def reported(self) -> Integers: ...
    @property
    def interval(self) -> tuple[Floats, Floats]: ...


@dataclass(frozen=True, slots=True)
class Terms:
    """What printouts, tables and pictures call a kind's figures. One without a name is left out."""

    estimate: str = "mean"
    weight: str = "weight"
    events: str = ""
    """The total of weight times target."""
    relative: str = ""
    """An estimate as a multiple of the root's."""
    is_share: bool = False
    """Whether estimates are probabilities, to be shown as percentages."""
    spread: str = "std"
    """What ``TargetKind.spread`` gives: one figure, or the two ends of a range."""
    has_totals: bool = True
    """Whether estimates are means, so that weight times estimate is a total."""
    is_effect: bool = False
    """Whether estimates are differences between two arms, whose gains are a Qini curve."""
    predicts_y: bool = True
    """Whether a prediction stands for a row's own ``y``, so that each row has an error."""
    form: str = ""
    """The format of estimates, if their digits should not follow from the spread of ``y``."""
    compared: str = ""
    """What ``TargetKind.compare`` sets side by side, if that is not the estimate."""
    main_scores: tuple[str, ...] = ()
    """Those that the report opens with, if they are not the usual ones."""
    heads_column: bool = False
    """Whether the estimate's own name must stand over it, to tell it from the other figures."""
    panel: str = "bars"
    """The picture beside each leaf, as ``export/show/leaf_table.py`` lists it."""
    pairs: tuple[tuple[str, str], ...] = ()
    """Of the kind's own columns, those that a narrow picture drops together, in that order."""
    note: str = ""
    """Stands under the table of rules, to explain the kind's own columns."""


@dataclass(frozen=True, slots=True)
class Counted:
    """A column of a kind's own: something that was counted or measured in each node's rows."""

    values: NDArray[Any]
    wording: Literal["count", "estimate"] | Callable[[Any], str] | None = "count"
    """How printouts and pictures write a value. With None, only tables have the column."""


@dataclass(frozen=True, eq=False)
class TargetKind(ABC):
    """What is predicted, and its arithmetic.

    A kind reads ``y`` into *values*, with a first axis for the rows. The engine splits on their
    ``working`` response. Nodes hold the kind's own raw estimate, nodes x outputs, and statistics.
    """

    criterion: str
    name: str = "y"
    classes: NDArray[Any] | None = None
    is_duration: bool = field(default=False, kw_only=True)
    """Whether ``y`` holds durations. All figures are then in seconds."""
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    """What ``completed`` changed in the rows in hand."""
    least_rows: float = field(default=0.0, kw_only=True)
    """That a branch of them needs. If there are any, a grown tree is also ``vetted``."""

    criteria: ClassVar[tuple[str, ...]]
    losses: ClassVar[tuple[str, ...]]
    """What pruning may minimise. The first judges estimates, and the last judges predictions."""
    is_capped: ClassVar[bool] = True
    """Whether gross targets and dominant weights may be capped."""
    loss_title: ClassVar[str] = "loss"
    """The first of ``losses``, in words."""
    statistics: ClassVar[Mapping[str, float]] = {}
    """The names of ``Nodes.stats``, each with the least value that it can have."""
    needs_cases: ClassVar[bool] = False
    """Whether a ``Tally`` must hold the rows themselves."""
    needs_auxiliary: ClassVar[bool] = False
    """Whether the rows that estimate a tree must be ``completed``."""
    has_exposure: ClassVar[bool] = False
    """Whether the working response has exposures for weights, in place of the user's."""
    is_relative: ClassVar[bool] = False
    """Whether a node's estimate depends on the rows outside it."""
    learnt: ClassVar[tuple[str, ...]] = ()
    """Further fields that ``learn`` sets. They are saved as JSON, and loaded by their types."""

    @classmethod
    def of(cls, parameters: Any) -> Self:
        """The kind that an estimator's parameters ask for, before any ``y`` is read."""
        return cls(parameters.criterion)

    @abstractmethod
    def learn(self, y: Any, n_rows: int) -> tuple[Self, NDArray[Any]]:
        """Read a training target: the kind with its name and all else it learns, and the values."""

    @abstractmethod
    def read(self, y: Any, n_rows: int, allow_unknown: bool = False) -> NDArray[Any]:
        """The values of further rows. An unknown class gets the code after the last."""

    def completed(self, y: Any, values: Floats, rows: Auxiliary) -> tuple[Self, Floats]:
        """The kind and its values, with what other trees of the same rows add to them."""
        return self, values

    def vetted(self, nodes: Nodes, rows: Tally) -> Nodes:
        """The working response's nodes, with the statistics for its tests and for ``too_thin``."""
        return nodes

    def too_thin(self, nodes: Nodes) -> Mask:
        """Which nodes lack the rows for an estimate, in a way that growth cannot see."""
        return np.zeros(len(nodes), bool)

    @property
    def working_kind(self) -> TargetKind:
        """Of the response that the engine splits on: classes, numbers or rates."""
        return self

    def working(self, values: Floats, weights: Floats | None) -> tuple[Floats, Floats | None]:
        """That response and its weights, if ``working_kind`` is another kind."""
        return values, weights

    @abstractmethod
    def summarise(self, nodes: Nodes, rows: Tally) -> tuple[Floats, dict[str, Floats]]:
        """``Nodes.value`` and ``Nodes.stats`` for these rows. Nodes without rows do not matter."""

    def spread(self, nodes: Nodes) -> dict[str, Floats]:
        """Figures that show how each node's rows vary, in the target's units."""
        return {}

    def counted_columns(self, tree: Estimates, rows: Tally | None) -> dict[str, Counted]:
        """The kind's own columns, for the training rows or for new ``rows``.

        Printouts and pictures show them in place of ``observed``.
        """
        return {}

    def overview(self, tree: Estimates) -> str:
        """Words for all the rows in place of their estimate, such as "12 events in"."""
        return ""

    def check_statistics(self, nodes: Nodes) -> str:
        """What is wrong with the statistics of a loaded tree; nothing if a fit could give them."""
        return ""

    def statistic_shape(self, name: str) -> tuple[int, ...]:
        """Of a statistic of one node."""
        return ()

    @property
    def n_classes(self) -> int:
        """0 for a number."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def labels(self) -> list[Any]:
        """The classes; none for a number."""
        return [] if self.classes is None else list(self.classes)

    @property
    def terms(self) -> Terms:
        """The names of the figures that are shown."""
        return Terms()

    @property
    def decides_by_reported(self) -> bool:
        """Whether a reader can tell each prediction from the one estimate that is shown."""
        return True

    @property
    def power(self) -> float:
        """Of the Tweedie deviance that scores splits; 0 for any other criterion."""
        return 0.0

    @property
    def gain_unit(self) -> float:
        """What ``impurity`` is divided by when it is shown."""
        return 1.0

    def credibility(self, nodes: Nodes, smoothing: Smoothing) -> Floats:
        """The share of the step from its parent's value that each node deserves to keep."""
        if smoothing != "auto":
            return self.share_by_size(nodes, smoothing) * nodes.of_parent(nodes.reliability)
        # Where the splits have removed most of the loss, a step of little evidence holds better.
        share = nodes.weight / nodes.weight[0]
        loss = self.training_loss(nodes, self.losses[0]) * share
        noise = quotient(np.add(*nodes.of_children(loss)), loss[0] * share)
        doubt = _DOUBT * np.sqrt(noise) * np.exp(-nodes.evidence / _DOUBT_SCALE)
        return self.credibility(nodes, 1.0) * nodes.of_parent(1 - doubt)

    def share_by_size(self, nodes: Nodes, smoothing: float) -> Floats:
        """A half for a node of ``smoothing`` rows. Siblings share one, so that totals hold."""
        size, spread = self.step_sizes(nodes), self.impurity(nodes)
        # A step that dwarfs the spread within both sides needs little shrinking.
        noise = quotient(np.maximum(*nodes.of_children(spread)), spread)
        return nodes.of_parent(quotient(size, size + smoothing * noise))

    def step_sizes(self, nodes: Nodes) -> Floats:
        """The rows that each split's step rests on."""
        return np.minimum(*nodes.of_children(nodes.effective_rows))

    def kept(self, nodes: Nodes, wanted: Floats) -> Floats:
        """The shares ``wanted``, or less where an estimate would leave its range."""
        return shrinkage.kept_for_means(nodes, wanted, of_rates=False)

    def bounded(self, nodes: Nodes, estimate: Floats) -> Floats:
        """Shrunk estimates, held within any limits that a node's own rows set."""
        return estimate

    def learnt_from(self, lowest: float) -> Self:
        """With what it needs to know of the training targets."""
        return self

    def retested(self, nodes: Nodes, design_effects: Floats | None) -> Nodes:
        """With tests that use what growth found out about both sides of each split."""
        return nodes

    def confirmed(self, nodes: Nodes, design_effects: Floats | None, lookahead: int) -> Nodes:
        """With the tests of another working response, as far as the kind's own figures agree.

        A split that changes no estimate has no evidence.
        """
        differs = np.not_equal(*nodes.of_children(nodes.value[:, 0]))
        return replace(nodes, evidence=nodes.evidence * differs)

    def decide(self, estimate: Floats) -> Integers:
        """The output that each node's prediction is of."""
        return np.zeros(len(estimate), np.intp)

    def reported(self, nodes: Nodes) -> int | None:
        """The output that every node reports on; None if each reports on its own decision."""
        return 0

    def observed(self, tree: Estimates, rows: Tally) -> Floats:
        """Each node's raw value in held-out rows, for every output; NaN if it has none."""
        return self.measure(tree, rows, tree.reported)[0][:, None]

    def ranking_scores(self, tree: Estimates, rows: Tally) -> dict[str, float]:
        """How well the estimates order held-out rows."""
        return {}

    def strata(self, values: NDArray[Any]) -> NDArray[Any]:
        """A key whose runs the folds should share evenly."""
        return np.zeros(len(values), np.uint8)

    def as_outputs(self, values: NDArray[Any]) -> NDArray[Any]:
        """Target values as rows x outputs, so that the mean of some rows is their raw estimate."""
        return values[:, None]

    def output_label(self, output: int) -> Any:
        """The class that an output stands for; None for a number."""
        return None

    def output_title(self, output: int) -> str:
        """What an output estimates, in words."""
        return f"mean {self.name}{' in seconds' * self.is_duration}"

    def in_type_of_y(self, prediction: NDArray[Any]) -> NDArray[Any]:
        """Predictions as users get them."""
        return np.rint(prediction * 1e6).astype("m8[us]") if self.is_duration else prediction

    def for_score(self) -> TargetKind:
        """The kind that reads and scores rows for ``score``."""
        return self

    def columns_of_y(self, values: NDArray[Any]) -> list[tuple[TargetKind, NDArray[Any]]]:
        """If ``y`` has several columns, each as a target of its own. ``X`` must hold none."""
        return []

    def for_splitter(self, values: NDArray[Any]) -> NDArray[Any]:
        """The ``y`` that scikit-learn's splitters take for what it is."""
        return values

    def check_mean(self, mean: Floats) -> None:  # noqa: B027
        """Refuse training rows with this raw estimate."""

    @abstractmethod
    def predict(self, estimate: Floats) -> NDArray[Any]:
        """The label or the number that each estimate stands for."""

    @abstractmethod
    def impurity(self, nodes: Nodes) -> Floats:
        """Each node's mean impurity under the criterion."""

    @abstractmethod
    def interval(self, tree: Estimates) -> tuple[Floats, Floats]:
        """As ``Tree.interval``."""

    @abstractmethod
    def sums(self, nodes: Nodes, leaves: Integers, y: NDArray[Any], w: Floats | None) -> Floats:
        """``Tally.sums`` for rows whose leaves are at the positions ``leaves``."""

    def training_loss(self, nodes: Nodes, loss: str) -> Floats:
        """Each node's mean loss on its own rows, without smoothing. Most kinds have only one."""
        return self.impurity(nodes)

    @abstractmethod
    def held_out_loss(self, nodes: Nodes, estimate: Floats, rows: Tally, loss: str) -> Floats:
        """Each node's total loss on held-out rows."""

    @abstractmethod
    def held_out_squares(
        self, nodes: Nodes, estimate: Floats, rows: Tally, loss: str, scale: float
    ) -> tuple[Floats, Floats]:
        """Each node's sums of (loss / scale)², and of the square of its change from the root's."""

    @abstractmethod
    def row_losses(self, estimate: Floats, y: NDArray[Any]) -> Floats:
        """The first of ``losses`` for each row, given an estimate for each row."""

    @abstractmethod
    def scores(self, tree: Estimates, rows: Tally) -> dict[str, float]:
        """How well the leaves do on held-out rows. The first is what ``score`` returns."""

    @abstractmethod
    def measure(
        self, tree: Estimates, rows: Tally, output: Integers
    ) -> tuple[Floats, Floats, Floats]:
        """One output's value among each node's held-out rows, and its 95% limits."""

    def compare(self, tree: Estimates, rows: Tally) -> dict[str, Floats]:
        """For each node's reported output: ``expected``, ``observed``, its limits and a p-value.

        Both are uncertain, so their intervals are joined as in Newcombe's test of a difference.
        """
        expected = tree.estimate[np.arange(len(tree)), tree.reported]
        observed, low, high = self.measure(tree, rows, tree.reported)
        above = np.hypot(tree.interval[1][:, 0] - expected, observed - low)
        below = np.hypot(expected - tree.interval[0][:, 0], high - observed)
        with np.errstate(divide="ignore", invalid="ignore"):
            z = Z_95 * np.abs(observed - expected) / np.where(observed > expected, above, below)
        p_value = np.where(observed == expected, 1, 2 * special.ndtr(-z))
        figures = {"expected": expected, "observed": observed, "low": low, "high": high}
        return figures | {"p_value": p_value}

    def leaf_loss(self, tree: Estimates, rows: Tally, loss: str) -> float:
        """The mean loss of the held-out rows in their leaves."""
        total = self.held_out_loss(tree.nodes, tree.estimate, rows, loss)[tree.nodes.is_leaf].sum()
        return float(max(total, 0) / rows.weight[0])


def quotient(part: Floats, whole: Floats) -> Floats:
    """From 0 to 1, and 1 where there is no whole."""
    return np.maximum(np.divide(part, whole, out=np.ones(len(part)), where=part < whole), 0)


def sample_std(nodes: Nodes) -> Floats:
    """Of each node's rows; 0 if the kind of target keeps no variance."""
    size, variance = nodes.effective_rows, nodes.stats.get("variance", 0)
    return np.asarray(np.sqrt(variance * size / np.where(size > 1, size - 1, 1)))


def rows_after_selection(nodes: Nodes) -> Floats:
    """The rows that an interval may count on in each node."""
    return nodes.effective_rows / np.where(nodes.parent < 0, 1, _SELECTION)
