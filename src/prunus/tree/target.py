"""What a tree asks of its target, by job. ``prunus._targets`` answers for each kind."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import special

from prunus._engine.predict.shrinkage import shrinkage_of_means
from prunus.tree.display import Counted, Terms
from prunus.tree.link_function import LinkFunction
from prunus.tree.nodes import Floats, Integers, Mask, Nodes
from prunus.tree.tally import Summed, Tally

Smoothing = float | Literal["auto"]

Z_95 = float(special.ndtri(0.975))
# A split is chosen because its sides differ, which makes them stray further than a fixed group of
# rows would. Without this factor on the variance, 95% intervals hold 90% of weak effects.
_SELECTION = 4 / 3
# Of a step with no evidence, new rows lose this share. The loss falls by a factor of e for each
# _DOUBT_SCALE of evidence. Both were fitted to held-out rows of real tables.
_DOUBT, _DOUBT_SCALE = 0.8, 8.0


Kind_co = TypeVar("Kind_co", bound="TargetKind", covariant=True)


@dataclass(frozen=True, slots=True)
class Estimates:
    """A tree's nodes with what they predict. The fields are those of ``Tree``."""

    nodes: Nodes
    weight_unit: float
    estimate: Floats
    decision: Integers
    reported: Integers


@dataclass(frozen=True, eq=False)
class TargetKind(ABC):
    """What is predicted, how ``y`` is read, and the response that the engine splits on.

    A kind reads ``y`` into *values*, with a first axis for the rows. The engine splits on their
    ``working`` response. ``row_data`` is what else the kind needs of each row, such as a treatment.
    """

    criterion: str
    name: str = "y"
    classes: NDArray[Any] | None = None
    is_duration: bool = field(default=False, kw_only=True)
    """Whether ``y`` holds durations. All figures are then in seconds."""

    criteria: ClassVar[tuple[str, ...]]
    is_capped: ClassVar[bool] = False
    """Whether splits see the target winsorised."""
    has_exposure: ClassVar[bool] = False
    """Whether the working response has exposures for weights, in place of the user's."""
    model: ClassVar[cached_property[NodeModel[Any]]]
    scoring: ClassVar[cached_property[Scorer[Any]]]
    learnt: ClassVar[tuple[str, ...]] = ()
    """Further fields that ``learn`` sets. They are saved as JSON, and loaded by their types."""

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}  # no cached parts

    @classmethod
    def of(cls, parameters: Any) -> Self:
        """The kind that an estimator's parameters ask for, before any ``y`` is read."""
        return cls(parameters.criterion)

    @abstractmethod
    def learn(self, y: Any, n_rows: int, **row_data: Any) -> tuple[Self, NDArray[Any]]:
        """Read a training target: the kind with its name and all else it learns, and the values."""

    @abstractmethod
    def read(
        self, y: Any, n_rows: int, allow_unknown: bool = False, **row_data: Any
    ) -> NDArray[Any]:
        """The values of further rows. An unknown class gets the code after the last."""

    @property
    def working_kind(self) -> TargetKind:
        """Of the response that the engine splits on: classes, numbers or rates."""
        return self

    def working(self, values: Floats, weights: Floats | None) -> tuple[Floats, Floats | None]:
        """That response and its weights, if ``working_kind`` is another kind."""
        return values, weights

    @property
    def n_classes(self) -> int:
        """0 for a number."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def labels(self) -> list[Any]:
        """The classes; none for a number."""
        return [] if self.classes is None else list(self.classes)

    @cached_property
    def terms(self) -> Terms:
        """The names of the figures that are shown."""
        return Terms()

    @cached_property
    def link(self) -> LinkFunction:
        """What a sum of trees models the mean by."""
        return LinkFunction()

    @property
    def power(self) -> float:
        """Of the Tweedie deviance that scores splits; 0 for any other criterion."""
        return 0.0

    def learnt_from(self, lowest: float) -> Self:
        """With what it needs to know of the training targets."""
        return self

    def strata(self, values: NDArray[Any]) -> NDArray[Any]:
        """A key whose runs the folds should share evenly."""
        return np.zeros(len(values), np.uint8)

    def for_score(self) -> TargetKind:
        """The kind that reads and scores rows for ``score``."""
        return self

    def columns_of_y(self, values: NDArray[Any]) -> list[tuple[TargetKind, NDArray[Any]]]:
        """If values have several columns, those of ``y`` as targets of their own."""
        return []

    def for_splitter(self, values: NDArray[Any]) -> NDArray[Any]:
        """The ``y`` that scikit-learn's splitters take for what it is."""
        return values


@dataclass(frozen=True, eq=False)
class NodeModel(ABC, Generic[Kind_co]):
    """What a node keeps of its rows, and the estimate and the interval that follow from it."""

    kind: Kind_co

    statistics: ClassVar[Mapping[str, float]] = {}
    """The names of ``Nodes.stats``, each with the least value that it can have."""
    for_tests: ClassVar[tuple[str, ...]] = ()
    """Further figures of the engine's, which the test of a split reads and ``finish`` drops."""

    @property
    def least_rows(self) -> float:
        """The minimum rows in a leaf that the kind needs."""
        return 0.0

    def too_thin(self, nodes: Nodes) -> Mask:
        """Which nodes lack the rows for an estimate, in a way that growth cannot see."""
        return np.zeros(len(nodes), bool)

    @abstractmethod
    def summarise(self, nodes: Nodes, rows: Tally) -> tuple[Floats, dict[str, Floats]]:
        """``Nodes.value`` and ``Nodes.stats`` for these rows. Nodes without rows do not matter."""

    def has_lost_digits(self, nodes: Nodes, earlier: Nodes) -> bool:
        """Whether rows that were summed about the ``earlier`` values must be summed again."""
        return False

    def spread(self, nodes: Nodes) -> dict[str, Floats]:
        """Figures that show how each node's rows vary, in the target's units."""
        return {}

    def counted_columns(self, tree: Estimates, rows: Tally | None) -> dict[str, Counted]:
        """The kind's own columns, for the training rows or for new ``rows``.

        Printouts and pictures show them in place of ``observed``.
        """
        return {}

    def aside(self, tree: Estimates) -> str:
        """What the headline adds on the rows, such as which were taken for the treated."""
        return ""

    def overview(self, tree: Estimates) -> str:
        """Words for all the rows in place of their estimate, such as "12 events in"."""
        return ""

    def check_statistics(self, nodes: Nodes) -> str:
        """What is wrong with the statistics of a loaded tree; nothing if a fit could give them."""
        return ""

    def statistic_shape(self, name: str) -> tuple[int, ...]:
        """Of a statistic of one node. A length of -1 differs from tree to tree."""
        return ()

    def share_by_size(self, nodes: Nodes, smoothing: float) -> Floats:
        """A half for a node of ``smoothing`` rows. Siblings share one, so that totals hold."""
        size, spread = self.step_sizes(nodes), self.kind.scoring.impurity(nodes)
        # A step that dwarfs the spread within both sides needs little shrinking.
        noise = quotient(np.maximum(*nodes.of_children(spread)), spread)
        return nodes.of_parent(quotient(size, size + smoothing * noise))

    def step_sizes(self, nodes: Nodes) -> Floats:
        """The rows that each split's step rests on."""
        return np.minimum(*nodes.of_children(nodes.effective_rows))

    def shrinkage(self, nodes: Nodes, wanted: Floats) -> Floats:
        """The shares ``wanted``, or less where an estimate would leave its range."""
        return shrinkage_of_means(nodes, wanted, of_rates=False)

    def bounded(self, nodes: Nodes, estimate: Floats) -> Floats:
        """Shrunk estimates, held within any limits that a node's own rows set."""
        return estimate

    def test_limits(self, nodes: Nodes, lookahead: int, is_grouped: bool) -> Floats:
        """The greatest statistic that the kind's own figures allow a split of the working response.

        A split that changes no estimate has none.
        """
        return np.where(np.equal(*nodes.of_children(nodes.value[:, 0])), 0, np.inf)

    def decide(self, estimate: Floats) -> Integers:
        """The output that each node's prediction is of."""
        return np.zeros(len(estimate), np.intp)

    def reported(self, nodes: Nodes) -> int | None:
        """The output that every node reports on; None if each reports on its own decision."""
        return 0

    def check_mean(self, mean: Floats) -> None:
        """Refuse training rows with this raw estimate."""

    def predict(self, estimate: Floats) -> NDArray[Any]:
        """The label or the number that each estimate stands for."""
        return estimate[:, 0]

    @abstractmethod
    def interval(self, tree: Estimates) -> tuple[Floats, Floats]:
        """As ``Tree.interval``."""

    @abstractmethod
    def sums(self, nodes: Nodes, leaves: Integers, y: NDArray[Any], w: Floats | None) -> Summed:
        """``Tally.sums`` and ``cases`` for rows whose leaves are at the positions ``leaves``."""


@dataclass(frozen=True, eq=False)
class Scorer(ABC, Generic[Kind_co]):
    """How well estimates fit rows: the losses that pruning goes by, and the scores of new rows."""

    kind: Kind_co

    losses: ClassVar[tuple[str, ...]]
    """What pruning may minimise. The first judges estimates, and the last judges predictions."""

    def observed(self, tree: Estimates, rows: Tally) -> Floats:
        """Each node's raw value in held-out rows, for every output; NaN if it has none."""
        return self.measure(tree, rows, tree.reported)[0][:, None]

    def ranking_scores(self, tree: Estimates, rows: Tally) -> dict[str, float]:
        """How well the estimates order held-out rows."""
        return {}

    def as_outputs(self, values: NDArray[Any]) -> NDArray[Any]:
        """Target values as rows x outputs, so that the mean of some rows is their raw estimate."""
        return values[:, None]

    def as_labels(self, values: NDArray[Any]) -> NDArray[Any]:
        """Target values as tables show them."""
        return values

    def in_type_of_y(self, predictions: NDArray[Any]) -> NDArray[Any]:
        """As ``predict`` returns them."""
        if self.kind.is_duration:
            return np.asarray(np.rint(predictions * 1e6).astype("m8[us]"))
        return predictions

    def advice(self, tree: Estimates) -> tuple[str, str]:
        """Any cause, and any remedy, that lie in this loss if a tree has one leaf."""
        return "", ""

    @abstractmethod
    def impurity(self, nodes: Nodes) -> Floats:
        """Each node's mean impurity under the criterion."""

    def training_loss(self, nodes: Nodes, loss: str) -> Floats:
        """Each node's mean loss on its own rows, without smoothing. Most kinds have only one."""
        return self.impurity(nodes)

    def spread_of_y(self, nodes: Nodes) -> Floats:
        """Each node's mean loss, of which a copy of ``y`` among the columns would leave none."""
        return self.training_loss(nodes, self.losses[0])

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

    def row_errors(self, estimate: Floats, y: NDArray[Any], weights: Floats) -> Floats:
        """How far each row lies from its estimate, on a scale that all rows share."""
        return np.sqrt(self.row_losses(estimate, y))

    @abstractmethod
    def scores(self, tree: Estimates, rows: Tally) -> dict[str, float]:
        """How well the leaves do on held-out rows. The first is what ``score`` returns."""

    @abstractmethod
    def measure(
        self, tree: Estimates, rows: Tally, output: Integers
    ) -> tuple[Floats, Floats, Floats]:
        """One output's value among each node's held-out rows, and its 95% limits."""

    def compare(
        self, tree: Estimates, interval: tuple[Floats, Floats], rows: Tally
    ) -> dict[str, Floats]:
        """For each node's reported output: ``expected``, ``observed``, its limits and a p-value.

        Both are uncertain, so their intervals are joined as in Newcombe's test of a difference.
        """
        expected = tree.estimate[np.arange(len(tree.nodes)), tree.reported]
        observed, low, high = self.measure(tree, rows, tree.reported)
        above = np.hypot(interval[1][:, 0] - expected, observed - low)
        below = np.hypot(expected - interval[0][:, 0], high - observed)
        with np.errstate(divide="ignore", invalid="ignore"):
            z = Z_95 * np.abs(observed - expected) / np.where(observed > expected, above, below)
        p_value = np.where(observed == expected, 1, 2 * special.ndtr(-z))
        figures = {"expected": expected, "observed": observed, "low": low, "high": high}
        return figures | {"p_value": p_value}

    def leaf_loss(self, tree: Estimates, rows: Tally, loss: str) -> float:
        """The mean loss of the held-out rows in their leaves."""
        total = self.held_out_loss(tree.nodes, tree.estimate, rows, loss)[tree.nodes.is_leaf].sum()
        return float(max(total, 0) / rows.weight[0])


def credibility(kind: TargetKind, nodes: Nodes, smoothing: Smoothing) -> Floats:
    """The share of the step from its parent's value that each node deserves to keep."""
    if smoothing != "auto":
        return kind.model.share_by_size(nodes, smoothing) * nodes.of_parent(nodes.reliability)
    # Where the splits have removed most of the loss, a step of little evidence holds better.
    share = nodes.weight / nodes.weight[0]
    loss = kind.scoring.training_loss(nodes, kind.scoring.losses[0]) * share
    noise = quotient(np.add(*nodes.of_children(loss)), loss[0] * share)
    doubt = _DOUBT * np.sqrt(noise) * np.exp(-nodes.evidence / _DOUBT_SCALE)
    return credibility(kind, nodes, 1.0) * nodes.of_parent(1 - doubt)


def quotient(part: Floats, whole: Floats) -> Floats:
    """From 0 to 1, and 1 where there is no whole."""
    return np.maximum(np.divide(part, whole, out=np.ones(len(part)), where=part < whole), 0)


def sample_std(nodes: Nodes) -> Floats:
    """Of each node's rows; 0 if the kind of target keeps no variance."""
    size, variance = nodes.effective_rows, nodes.stats.get("variance", 0)
    return np.asarray(np.sqrt(variance * size / np.where(size > 1, size - 1, 1)))


def interval_rows(nodes: Nodes) -> Floats:
    """The rows that an interval may count on in each node."""
    selection = np.where(nodes.are_selected, _SELECTION, 1)
    return np.asarray(nodes.effective_rows / (selection * nodes.design_effect))
