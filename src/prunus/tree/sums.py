"""The immutable model of a sum: a baseline, small trees and slopes, whose effects add up."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from math import log2
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prunus._engine.sums.design import add_slope
from prunus.tree.nodes import Floats, Integers
from prunus.tree.schema import Schema
from prunus.tree.target import TargetKind
from prunus.tree.tree import Tree

FIGURES = ("low", "high", "p_value")
"""Of each effect. A tree holds them in ``Nodes.stats``."""


@dataclass(frozen=True)
class Slope:
    """A line in a column, or in its logarithm to base 2, that is level outside a range."""

    column: int
    start: float
    stop: float
    is_log: bool
    centre: float = 0.0
    """The mean of the line's variable. There, and for a missing value, the slope adds nothing."""
    spread: float = 1.0
    """The variable's standard deviation."""
    effect: float = 0.0
    """Of one unit, or of one doubling."""
    low: float = 0.0
    high: float = 0.0
    p_value: float = 1.0
    rows: float = 0.0
    """The training rows that have a value."""
    evidence: float = 0.0
    """As in ``Nodes``."""

    @property
    def ends(self) -> tuple[float, float]:
        """The line's variable at the start and at the stop."""
        return (log2(self.start), log2(self.stop)) if self.is_log else (self.start, self.stop)

    def add(self, values: Any, effect: float, out: Floats) -> Floats:
        """Add to ``out`` what some ``effect`` gives the rows of ``Features.values``."""
        add_slope(values, self.column, self.start, self.stop, self.is_log, self.centre, effect, out)
        return out


SumPart = Tree | Slope


@dataclass(frozen=True, eq=False)
class Deciles(Tree):
    """A tree on a sum's own estimate. Its leaves stand in for a tree's in gains and validation."""

    expected: Floats = field(kw_only=True)
    """The mean of the sum's estimates in each node."""

    def __reduce__(self) -> tuple[Any, ...]:
        made = partial(Deciles, weight_unit=self.weight_unit, expected=self.expected)
        return made, (self.schema, self.target, self.nodes)

    @cached_property
    def estimate(self) -> Floats:
        return self.expected


@dataclass(frozen=True, eq=False)
class TreeSum:
    """A row's *score* is the sum of its parts: its prediction, its log odds or its logarithm."""

    schema: Schema
    parts: tuple[SumPart, ...]
    """The baseline, as a tree of one leaf; then the others, whose training mean is 0."""
    deciles: Deciles
    notes: tuple[str, ...] = ()
    missing_shares: tuple[float, ...] = ()
    """As in ``Tree``."""

    @property
    def target(self) -> TargetKind:
        """What is predicted."""
        return self.deciles.target

    @property
    def n_terms(self) -> int:
        """The baseline, the splits and the slopes."""
        return 1 + sum(1 if isinstance(p, Slope) else p.n_leaves - 1 for p in self.parts)

    @cached_property
    def used_features(self) -> tuple[int, ...]:
        """The positions of the columns that some part reads."""
        return tuple(sorted({j for part in self.parts for j in columns_of(part)}))

    @cached_property
    def used_inputs(self) -> tuple[int, ...]:
        """The positions of the inputs that some part reads, as a whole or by a part of a date."""
        return tuple(sorted({int(self.schema.owners[j]) for j in self.used_features}))

    @property
    def split_inputs(self) -> Integers:
        """The input of each split and each slope."""
        return self.schema.owners.take(np.concatenate([*map(split_columns, self.parts)]))

    def importances(self) -> Floats:
        """Each input's share of the parts' variances."""
        shares = np.concatenate([variances(part) for part in self.parts])
        total = np.bincount(self.split_inputs, shares, len(self.schema.inputs))
        return np.asarray(total / (total.sum() or 1.0))


Model = Tree | TreeSum


def scores_of(parts: Iterable[SumPart], values: Any, n_rows: int) -> Floats:
    """The sum of some parts, for the rows of ``Features.values``."""
    scores = np.zeros(n_rows)
    for part in parts:
        if isinstance(part, Slope):
            part.add(values, part.effect, scores)
        else:
            scores += part.nodes.value[:, 0].take(part.router.leaves(values, n_rows))
    return scores


def split_columns(part: SumPart) -> NDArray[Any]:
    """The column of each of a part's terms."""
    if isinstance(part, Slope):
        return np.array([part.column])
    return part.nodes.feature[~part.nodes.is_leaf]


def columns_of(part: SumPart) -> list[int]:
    """The columns that a part reads, in the order in which it first does."""
    return list(dict.fromkeys(split_columns(part).tolist()))


def variances(part: SumPart) -> Floats:
    """What each of a part's terms adds to its variance in the training rows."""
    if isinstance(part, Slope):
        return np.array([(part.effect * part.spread) ** 2])
    nodes = part.nodes
    squares = nodes.weight / nodes.weight[0] * nodes.value[:, 0] ** 2
    return np.asarray(-nodes.gains(squares)[~nodes.is_leaf]).clip(0)
