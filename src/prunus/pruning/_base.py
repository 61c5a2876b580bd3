"""What every pruning method has in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from sklearn.base import BaseEstimator

from prunus._fitting.held_out import Trial
from prunus.tree.table import Table
from prunus.tree.tree import Tree


class Evidence(Enum):
    """The held-out rows that a method needs when there is no validation set."""

    NONE = auto()
    FOLDS = auto()
    """Every fold's tree, beside the tree of all rows."""
    HOLDOUT = auto()
    """One fold, whose tree is the one to prune."""


@dataclass(frozen=True)
class Pruned:
    """A pruned tree, and the table that chose it if there is one."""

    tree: Tree
    path: Table | None = None


class Pruner(BaseEstimator, ABC):  # type: ignore[misc]
    """Tree in, tree out."""

    @abstractmethod
    def _check(self, classify: bool) -> Evidence:
        """Refuse bad parameters before anything is grown, and say what pruning will need."""

    @abstractmethod
    def _prune(self, tree: Tree, trials: Sequence[Trial], tune_smoothing: bool) -> Pruned:
        """Prune a grown tree."""
