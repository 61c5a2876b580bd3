"""A class as the target. Estimates are probabilities, and rows hold positions in ``classes``."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import log
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from prunus._data import cost_matrix
from prunus._data.classes import (
    are_whole,
    class_codes,
    code_classes,
    describe_unknown,
    learn_classes,
    warn_of_odd_classes,
)
from prunus._data.positive import plain_positive
from prunus._data.target import read_y
from prunus._engine.predict import walks
from prunus._engine.predict.class_losses import LEAST_PROBABILITY, sum_losses
from prunus._engine.predict.shrinkage import shrinkage_of_shares
from prunus._targets.link_functions import LogitLink
from prunus.tree.display import Terms
from prunus.tree.link_function import LinkFunction
from prunus.tree.nodes import Floats, Integers, Nodes
from prunus.tree.tally import Summed, Tally
from prunus.tree.target import Z_95, Estimates, NodeModel, Scorer, TargetKind, interval_rows


class ClassModel(NodeModel["Classes"]):
    def share_by_size(self, nodes: Nodes, smoothing: float) -> Floats:
        """By each node's own size, so that a tiny leaf off a large node is shrunk too."""
        return nodes.effective_rows / (nodes.effective_rows + smoothing)

    def shrinkage(self, nodes: Nodes, wanted: Floats) -> Floats:
        return shrinkage_of_shares(nodes, wanted)

    def check_statistics(self, nodes: Nodes) -> str:
        adds_up = np.allclose(nodes.value.sum(axis=1), 1, 0, 1e-6) and nodes.value.min() >= 0
        return "" if adds_up else "a node's class shares do not add up to 1"

    def reported(self, nodes: Nodes) -> int | None:
        return rarer_class(nodes.value[0]) if self.kind.positive is None else self.kind.positive

    def decide(self, estimate: Floats) -> Integers:
        """The position of the class of least expected cost."""
        worth = estimate if self.kind.costs is None else -estimate @ self.kind.costs
        return np.asarray(worth.argmax(axis=-1))

    def predict(self, estimate: Floats) -> NDArray[Any]:
        return self.kind.classes[self.decide(estimate)]

    def interval(self, tree: Estimates) -> tuple[Floats, Floats]:
        """Agresti and Coull's, about both the raw share and the estimate."""
        rows = interval_rows(tree.nodes)[:, None] + Z_95**2

        def limit(share: Floats, sign: int) -> Floats:
            centre = share + (0.5 - share) * Z_95**2 / rows
            return (centre + sign * Z_95 * np.sqrt(centre * (1 - centre) / rows)).clip(0, 1)

        at = np.arange(len(tree.nodes)), tree.reported, None
        shares = tree.nodes.value[at], tree.estimate[at].clip(0, 1)
        return limit(np.minimum(*shares), -1), limit(np.maximum(*shares), 1)

    def sums(self, nodes: Nodes, leaves: Integers, y: NDArray[Any], w: Floats | None) -> Summed:
        """The weight of each class. The code after the last stands for an unknown one."""
        width = self.kind.n_classes + 1
        cells = np.bincount(leaves * width + y, w, len(nodes) * width).reshape(-1, width)
        return walks.sum_upward(nodes.parent, cells[:, :-1]), None

    def summarise(self, nodes: Nodes, rows: Tally) -> tuple[Floats, dict[str, Floats]]:
        return rows.sums / rows.divisor[:, None], {}


class ClassScoring(Scorer["Classes"]):
    losses = ("brier", "log_loss", "error")

    def observed(self, tree: Estimates, rows: Tally) -> Floats:
        return self.kind.model.summarise(tree.nodes, rows)[0]

    def ranking_scores(self, tree: Estimates, rows: Tally) -> dict[str, float]:
        """AUC and KS of the reported class against the rest, or their means over the classes."""
        reported, reached = (
            self.kind.model.reported(tree.nodes),
            tree.nodes.is_leaf & (rows.weight > 0),
        )
        is_event = np.repeat([True, False], reached.sum())
        areas, distances = [], []
        for k in range(self.kind.n_classes) if reported is None else [reported]:
            events = rows.sums[reached, k]
            others = rows.weight[reached] - events
            if events.any() and others.sum() > 1e-12 * rows.weight[0]:
                # The rows of a leaf share an estimate, so two weighted points stand for them all.
                scores, weights = np.tile(tree.estimate[reached, k], 2), np.append(events, others)
                false, true, _ = roc_curve(is_event, scores, sample_weight=weights.clip(0))
                areas.append(np.trapezoid(true, false))
                distances.append(np.abs(true - false).max())
        means = (float(np.mean(values or np.nan)) for values in (areas, distances))
        return dict(zip(("auc", "ks"), means, strict=True))

    def as_outputs(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(values[:, None] == np.arange(self.kind.n_classes))

    def as_labels(self, values: NDArray[Any]) -> NDArray[Any]:
        return self.kind.classes.take(values)

    def impurity(self, nodes: Nodes) -> Floats:
        return self.training_loss(
            nodes, "log_loss" if self.kind.criterion == "entropy" else "brier"
        )

    def _losses(self, weights: Floats, estimate: Floats, loss: str, scale: float = 0) -> Floats:
        decisions = self.kind.model.decide(estimate) if loss == "error" else None
        estimate = np.ascontiguousarray(estimate)
        return sum_losses(weights, estimate, loss, decisions, self.kind.costs, scale)

    def training_loss(self, nodes: Nodes, loss: str) -> Floats:
        return self._losses(nodes.value, nodes.value, loss)

    def held_out_loss(self, nodes: Nodes, estimate: Floats, rows: Tally, loss: str) -> Floats:
        return self._losses(rows.sums, estimate, loss)

    def held_out_squares(
        self, nodes: Nodes, estimate: Floats, rows: Tally, loss: str, scale: float
    ) -> tuple[Floats, Floats]:
        squares, changes = self._losses(rows.sums, estimate, loss, scale)
        return squares, changes

    def row_losses(self, estimate: Floats, y: NDArray[Any]) -> Floats:
        return self._losses(self.as_outputs(y).astype(float), estimate, "brier")

    def scores(self, tree: Estimates, rows: Tally) -> dict[str, float]:
        right = rows.sums[np.arange(len(tree.nodes)), tree.decision]
        # A class that the model does not know was given a probability of 0.
        unknown = (rows.weight - rows.sums.sum(axis=1)) * tree.nodes.is_leaf / rows.weight[0]
        unknown[unknown < 1e-12] = 0
        brier = float(unknown @ (np.vecdot(tree.estimate, tree.estimate) + 1))
        log_loss = float(-unknown.sum() * log(LEAST_PROBABILITY))
        return {
            "accuracy": float(right[tree.nodes.is_leaf].sum() / rows.weight[0]),
            "baseline_accuracy": float(right[0] / rows.weight[0]),
            # The errors of two classes are the same, and by custom only one counts.
            "brier": (self.leaf_loss(tree, rows, "brier") + brier)
            / (1 + (self.kind.n_classes == 2)),
            "log_loss": self.leaf_loss(tree, rows, "log_loss") + log_loss,
        }

    def measure(
        self, tree: Estimates, rows: Tally, output: Integers
    ) -> tuple[Floats, Floats, Floats]:
        weight = rows.divisor
        share = (rows.sums[np.arange(len(tree.nodes)), output] / weight).clip(0, 1)
        return share, *wilson_interval(share, weight**2 / rows.weight_squares)


@dataclass(frozen=True, eq=False)
class Classes(TargetKind):
    """``costs[actual, predicted]`` decides the class; without it the likeliest one wins."""

    criterion: str = "entropy"
    classes: NDArray[Any] = field(default_factory=lambda: np.empty(0))
    costs: Floats | None = None
    positive: int | None = None
    """The position of the class to report on, where the root's shares would not tell it."""

    criteria = ("entropy", "gini")
    model, scoring = cached_property(ClassModel), cached_property(ClassScoring)

    def learn(self, y: Any, n_rows: int, **row_data: Any) -> tuple[Self, NDArray[Any]]:
        name, raw = read_y(y, n_rows)
        classes, codes = learn_classes(y, raw)
        return replace(self, name=name, classes=classes), codes

    def read(
        self, y: Any, n_rows: int, allow_unknown: bool = False, **row_data: Any
    ) -> NDArray[Any]:
        return code_classes(read_y(y, n_rows)[1], self.classes, allow_unknown)

    def sizes(self, y: NDArray[Any], w: Floats | None, counted: bool) -> tuple[Floats, Floats]:
        """The weight of each class, and its rows. Weights may be ``counted`` as rows."""

        def totals(amounts: Any) -> Floats:
            if amounts is None and self.n_classes == 2:  # many times faster than a bincount
                ones = np.count_nonzero(y)
                return np.array([len(y) - ones, ones], float)
            return np.asarray(np.bincount(y, amounts, self.n_classes), float)

        weights = totals(w)
        return weights, weights if w is None or counted else totals(None if w.all() else w > 0)

    def with_counts(self, parameters: Any, weights: Floats, rows: Floats) -> Self:
        """With the costs and the class to report on, which follow from each class's size."""
        warn_of_odd_classes(self.labels, rows)
        costs, label = cost_matrix(parameters.costs, self.classes, weights), parameters.pos_label
        positive = usual_positive(self.labels, rows)  # weights may hide which is the rarer
        if label is not None and self.n_classes > 1:  # an early fold may have one class
            if (code := int(class_codes([label], self.classes)[0])) < self.n_classes:
                return replace(self, costs=costs, positive=code)
            # scikit-learn's ensembles and cross_val_predict number the classes before they fit.
            is_recoded = self.classes.dtype.kind == "i" and self.labels == [*range(self.n_classes)]
            if not is_recoded or parameters.monotonic_cst is not None:
                raise ValueError(
                    f"pos_label is {describe_unknown(label, self.classes)}."
                    + " monotonic_cst depends on it, so give the class's number." * is_recoded
                )
        return replace(self, costs=costs, positive=positive)

    def for_splitter(self, values: NDArray[Any]) -> NDArray[Any]:
        return self.classes[values] if are_whole(self.classes) else values

    @cached_property
    def link(self) -> LinkFunction:
        return LogitLink(self.positive or 0)

    @cached_property
    def terms(self) -> Terms:
        return Terms(
            "rate",
            events="events",
            relative="lift",
            labels=tuple(self.classes),
            decides_by_reported=self.n_classes <= 2 and self.costs is None,
            loss="squared error of all the classes' probabilities",
            gain_unit=log(2) if self.criterion == "entropy" else 1.0,
            leak_share=0.86,
            relative_digits=1,
            is_share=True,
        )

    def strata(self, values: NDArray[Any]) -> NDArray[Any]:
        return values


def usual_positive(labels: list[Any], sizes: Floats) -> int | None:
    """The position of the class to report on: the 1, true or yes of a flag, or else the rarer."""
    plain = plain_positive(labels, "class")
    return rarer_class(sizes) if plain is None else plain


def rarer_class(sizes: Floats) -> int | None:
    """The position of the rarer of two classes, or of the last if they tie; None among more."""
    return None if len(sizes) > 2 else 0 if sizes[0] < sizes[-1] else len(sizes) - 1


def wilson_interval(share: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """The 95% score interval of a share."""
    pull = Z_95**2 / rows
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * (share * (1 - share)).clip(0) + pull**2 / 4) / (1 + pull)
    # Rounding must not leave a share of exactly 0 or 1 outside its own interval.
    return (centre - half).clip(0, share), (centre + half).clip(share, 1)
