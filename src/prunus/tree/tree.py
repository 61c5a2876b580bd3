"""The immutable model: nodes, the columns that they test, and the estimates that they give."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prunus._engine.predict import monotone
from prunus._engine.predict.routing import Router
from prunus._engine.predict.shapley import Shapley
from prunus._engine.predict.shrinkage import shrunk_estimates
from prunus.tree.nodes import Floats, Integers, Nodes, Stop
from prunus.tree.schema import Schema
from prunus.tree.target import Estimates, Smoothing, TargetKind, credibility, sample_std


@dataclass(frozen=True, eq=False)
class Tree:
    """A fitted tree. Iterate over it for its nodes, or index it by node number."""

    schema: Schema
    target: TargetKind
    nodes: Nodes
    smoothing: Smoothing = 0.0
    weight_unit: float = 1.0
    """The user's weight that a weight of 1 in ``nodes`` stands for."""
    notes: tuple[str, ...] = ()
    """What the fit set aside or changed in the data."""
    directions: tuple[int, ...] | None = None
    """Whether the leaves' last output must rise (1) or fall (-1) with each column."""
    missing_shares: tuple[float, ...] = ()
    """The share of the training rows that lack each input; none if they are unknown."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        return f"<Tree of {self.n_leaves} leaves>"

    def __len__(self) -> int:
        return len(self.nodes)

    def __iter__(self) -> Iterator[Node]:
        return (Node(self, position) for position in range(len(self)))

    def __getitem__(self, number: int) -> Node:
        return Node(self, self.nodes.position(number))

    @property
    def root(self) -> Node:
        """Node 0."""
        return Node(self, 0)

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return (len(self) + 1) // 2

    @cached_property
    def estimate(self) -> Floats:
        """Smoothed class probabilities, or the smoothed mean: nodes x outputs."""
        estimate = self.nodes.value
        if self.smoothing:
            estimate = shrunk_estimates(self.nodes.parent, estimate, self.shrinkage)
            estimate = self.target.model.bounded(self.nodes, estimate)
        if self.directions is not None:
            estimate = monotone.in_order(self.nodes, estimate, self.directions)
        return _frozen(estimate)

    @cached_property
    def shrinkage(self) -> Floats:
        """The share of the step from its parent's value that each node's estimate keeps."""
        if not np.isnan(self.nodes.shrinkage).any():
            return self.nodes.shrinkage
        if self.smoothing == 0:
            return np.ones(len(self))
        return self.target.model.shrinkage(
            self.nodes, credibility(self.target, self.nodes, self.smoothing)
        )

    @cached_property
    def observed(self) -> Floats:
        """The raw estimate of each node's training rows, as they were given."""
        value, capped = self.nodes.value, self.nodes.stats.get("capped")
        value = value if capped is None else value + capped[:, None]
        return _frozen(np.where(self.nodes.rows[:, None] > 0, value, np.nan))

    @property
    def weights(self) -> Floats:
        """The total ``sample_weight`` of each node's training rows."""
        return self.nodes.weight * self.weight_unit

    @cached_property
    def decision(self) -> Integers:
        """The position of the class that each node predicts."""
        return _frozen(self.target.model.decide(self.estimate))

    @cached_property
    def reported(self) -> Integers:
        """The output that each node reports on: one throughout, or else its own decision."""
        output = self.target.model.reported(self.nodes)
        return self.decision if output is None else _frozen(np.full(len(self), output))

    @property
    def estimates(self) -> Estimates:
        """What the kind of target needs for intervals and scores."""
        return Estimates(self.nodes, self.weight_unit, self.estimate, self.decision, self.reported)

    @cached_property
    def prediction(self) -> NDArray[Any]:
        """The class label or the number that each node predicts."""
        return _frozen(self.target.model.predict(self.estimate))

    @cached_property
    def std(self) -> Floats:
        """The sample standard deviation of a numeric target in each node."""
        return _frozen(sample_std(self.nodes))

    @property
    def spread(self) -> dict[str, Floats]:
        """As ``NodeModel.spread``; NaN for a node without rows."""
        spread, has_rows = self.target.model.spread(self.nodes), self.nodes.rows > 0
        return {name: np.where(has_rows, values, np.nan) for name, values in spread.items()}

    @cached_property
    def interval(self) -> tuple[Floats, Floats]:
        """The 95% limits of each node's ``reported`` estimate, as a single column."""
        with np.errstate(divide="ignore", invalid="ignore"):  # for nodes without rows
            low, high = self.target.model.interval(self.estimates)
        return low[self.nodes.stand_in], high[self.nodes.stand_in]

    def importances(self) -> Floats:
        """Each input's share of the impurity that the splits remove."""
        nodes = self.nodes
        inner = ~nodes.is_leaf
        gain = nodes.gains(self.target.scoring.impurity(nodes) * nodes.weight)[inner].clip(0)
        total = np.bincount(self.split_inputs[inner], gain, len(self.schema.inputs))
        return np.asarray(total / (total.sum() or 1.0))

    @cached_property
    def used_features(self) -> tuple[int, ...]:
        """The positions of the columns that some node splits on."""
        return tuple(np.flatnonzero(np.bincount(self.nodes.feature + 1)[1:]).tolist())

    @cached_property
    def split_inputs(self) -> Integers:
        """The input that each node splits on, as a whole or by a part; -1 for a leaf."""
        return _frozen(np.append(self.schema.owners, -1)[self.nodes.feature])

    @cached_property
    def used_inputs(self) -> tuple[int, ...]:
        """The positions of the inputs that some node splits on, as a whole or by a part."""
        return tuple(sorted({int(self.schema.owners[j]) for j in self.used_features}))

    @cached_property
    def router(self) -> Router:
        """Finds the position of each row's leaf."""
        return Router(self.nodes, self.schema.columns)

    @cached_property
    def shapley(self) -> Shapley:
        """Finds each row's SHAP values."""
        nodes = self.nodes
        if not nodes.weight.all():  # each branch needs a share of its parent
            subtree = nodes.end - np.arange(len(nodes)) + 1
            nodes = replace(nodes, weight=nodes.weight + 1e-15 * nodes.weight[0] * subtree)
        return Shapley(self.router, nodes, self.split_inputs, self.estimate)


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


@dataclass(frozen=True, repr=False)
class Node:
    """A read-only view of one node."""

    _tree: Tree
    _position: int

    def __repr__(self) -> str:
        role = "leaf" if self.is_leaf else f"split on {self.feature!r}"
        return f"<Node {self.number}: {role}, {self.rows:g} rows>"

    @property
    def number(self) -> int:
        """The number that tables, pictures and ``apply`` use."""
        return int(self._tree.nodes.number[self._position])

    @property
    def is_leaf(self) -> bool:
        """Whether the node has no children."""
        return bool(self._tree.nodes.is_leaf[self._position])

    @property
    def children(self) -> tuple[Node, ...]:
        """The left and the right child; empty for a leaf."""
        if self.is_leaf:
            return ()
        right = int(self._tree.nodes.right[self._position])
        return Node(self._tree, self._position + 1), Node(self._tree, right)

    @property
    def feature(self) -> str | None:
        """The name of the column split on."""
        feature = self._tree.nodes.feature[self._position]
        return None if self.is_leaf else self._tree.schema.columns[feature].name

    @property
    def rows(self) -> float:
        """The number of training rows."""
        return float(self._tree.nodes.rows[self._position])

    @property
    def prediction(self) -> Any:
        """The predicted class or number."""
        return self._tree.prediction[self._position]

    @property
    def estimate(self) -> Floats:
        """The class probabilities, or the mean as a single item."""
        return np.asarray(self._tree.estimate[self._position])

    @property
    def p_value(self) -> float:
        """The p-value of the node's split."""
        return float(np.exp(self._tree.nodes.log_p[self._position]))

    @property
    def stop_reason(self) -> str | None:
        """Why a leaf was not split."""
        return Stop(self._tree.nodes.stop[self._position]).name.lower() if self.is_leaf else None
