"""What every pruning method has in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator

from prunus.pruning._path import Path
from prunus.tree.nodes import Nodes
from prunus.tree.table import Table
from prunus.tree.tally import Tally
from prunus.tree.target import TargetKind
from prunus.tree.tree import Tree

Holdout = Literal["none", "folds", "last"]
"""The folds that a method needs if there is no validation set: none; all, beside the tree of all
rows; or the last, whose tree is the one to prune. In time order, it has the most past."""

ROOT_LEVEL = 0.01
"""On pure noise, about this share of fits split."""

_MOST_DENSE_OUTPUTS = 256


class Trial:
    """A grown tree and the rows held out from it, which in memory are those of a ``fold``.

    With many classes, nearly all shares and sums are 0. A trial that must ``wait`` for the other
    folds then holds them as sparse arrays, and makes them dense on each use.
    """

    def __init__(
        self, nodes: Nodes, held_out: Tally, fold: Any = None, *, wait: bool = False
    ) -> None:
        self.fold, self._sparse = fold, None
        if wait and nodes.value.shape[1] > _MOST_DENSE_OUTPUTS:
            self._sparse = csr_array(nodes.value), csr_array(held_out.sums)
            nothing = np.empty((len(nodes), 0))
            nodes, held_out = replace(nodes, value=nothing), replace(held_out, sums=nothing)
        self._nodes, self._held_out = nodes, held_out

    @property
    def nodes(self) -> Nodes:
        """The tree."""
        if self._sparse is None:
            return self._nodes
        return replace(self._nodes, value=self._sparse[0].toarray())

    @property
    def held_out(self) -> Tally:
        """The sums of the held-out rows in each node."""
        if self._sparse is None:
            return self._held_out
        return replace(self._held_out, sums=self._sparse[1].toarray())


@dataclass(frozen=True)
class Pruned:
    """A pruned tree, and the table that chose it if rows were held out."""

    tree: Tree
    path: Table | None = None


class Pruner(BaseEstimator, ABC):  # type: ignore[misc]
    """Tree in, tree out."""

    _keeps_grown: ClassVar[bool] = False
    """Whether its trees lie on the path of the grown tree, so that users can go back up that."""

    @abstractmethod
    def _check(self, kind: TargetKind) -> Holdout:
        """Refuse bad parameters before anything is grown, and say what pruning will need."""

    def _loss(self, kind: TargetKind) -> str:
        """What the method judges a tree by."""
        return kind.scoring.losses[0]

    def _path(self, tree: Tree) -> Path:
        """The nested trees that ``prune`` chooses among."""
        return Path.of(tree, tree.target.scoring.losses[0])

    @abstractmethod
    def _prune(self, tree: Tree, trials: Sequence[Trial]) -> Pruned:
        """Prune a grown tree."""
