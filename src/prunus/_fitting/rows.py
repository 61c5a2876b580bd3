"""What a fit asks of its training rows, whether they are in memory or on a cluster."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._safeguards.caps import Caps, Extremes
from prunus._safeguards.dependence import Dependence
from prunus.pruning._base import Holdout, Trial
from prunus.tree.nodes import Nodes
from prunus.tree.schema import Schema
from prunus.tree.target import HeldOut, TargetKind
from prunus.tree.tree import Tree


@dataclass(frozen=True)
class Grown:
    """The tree to prune, a trial for each fold, and what growth found out about the rows."""

    nodes: Nodes
    trials: list[Trial]
    dependence: Dependence | None
    identifiers: Collection[int]


class Rows(Protocol):
    """A source of training rows."""

    @property
    def schema(self) -> Schema: ...

    @property
    def kind(self) -> TargetKind: ...

    @property
    def weight_unit(self) -> float:
        """The user's weight that growth sees as 1."""

    def size(self, frequency_weights: bool) -> float:
        """The number of rows, or their weight if weights count rows."""

    def extremes(self) -> Extremes:
        """The outermost targets, and the greatest weights, as growth would see them."""

    def has_missing(self, column: int) -> bool:
        """Whether any row lacks a value in the column."""

    def grow(self, plan: Plan, settings: Settings, needs: Holdout, caps: Caps) -> Grown:
        """Grow on capped rows, with the folds that the pruner ``needs``."""

    def summed(self, tree: Tree, caps: Caps) -> HeldOut:
        """The sums of all the rows in each node of a tree."""
