"""What every pruning method has in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeVar

from sklearn.base import BaseEstimator

from prunus.tree.nodes import Nodes
from prunus.tree.table import Table
from prunus.tree.target import HeldOut, TargetKind
from prunus.tree.tree import Tree

Fold = TypeVar("Fold")


class Evidence(Enum):
    """The held-out rows that a method needs when there is no validation set."""

    NONE = auto()
    FOLDS = auto()
    """Every fold's tree, beside the tree of all rows."""
    HOLDOUT = auto()
    """One fold, whose tree is the one to prune."""

    def choose(self, folds: Sequence[Fold]) -> Sequence[Fold]:
        """The folds to grow. The last of a time-ordered splitter has the most past to grow on."""
        return folds[-1:] if self is Evidence.HOLDOUT else folds


@dataclass(frozen=True, slots=True)
class Trial:
    """A grown tree and the rows held out from it."""

    nodes: Nodes
    held_out: HeldOut


@dataclass(frozen=True)
class Pruned:
    """A pruned tree, and the table that chose it if there is one."""

    tree: Tree
    path: Table | None = None


class Pruner(BaseEstimator, ABC):  # type: ignore[misc]
    """Tree in, tree out."""

    @abstractmethod
    def _check(self, kind: TargetKind) -> Evidence:
        """Refuse bad parameters before anything is grown, and say what pruning will need."""

    def _loss(self, kind: TargetKind) -> str:
        """What the method judges a tree by."""
        return kind.losses[0]

    @abstractmethod
    def _prune(self, tree: Tree, trials: Sequence[Trial], tune_smoothing: bool) -> Pruned:
        """Prune a grown tree."""
