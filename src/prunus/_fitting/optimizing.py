"""Grows the best tree that a search can find within the limits on size."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf, log2

import numpy as np

from prunus._engine.grow.growth import Grower
from prunus._engine.optimize.optimizer import Optimizer
from prunus._engine.optimize.plans import PlannedTree
from prunus._engine.prepare.sample import Sample
from prunus._fitting.assembly import assemble
from prunus._fitting.settings import Settings
from prunus._fitting.workers import Workers
from prunus.tree.nodes import Nodes
from prunus.tree.target import TargetKind

# The search covers the first leaves of a larger tree, and growth then goes on greedily.
_MOST_LEAVES = 256
# Effort is counted in greedy trees. Between these limits, it is what so many cells allow.
_LEAST_EFFORT, _MOST_EFFORT = 20, 150
_CELLS = 6e7
# A fold's tree only has to be typical of what the search finds, and most gains come early.
_FOLD_SHARE = 0.3
# The criterion whose gain is the fall in each loss, or is nearest to it.
_CRITERIA = {"brier": "gini", "error": "gini", "log_loss": "entropy"}


@dataclass(frozen=True)
class TreeSearch:
    """``sample`` gives a fresh copy of the same rows, since growth uses one up."""

    sample: Callable[[Settings], Sample]
    settings: Settings
    loss: str
    kind: TargetKind
    workers: Workers

    def grow(self, n_columns: int, is_fold: bool) -> Nodes:
        """The tree that the search finds, unless the greedy one has no more training loss."""
        limit = self._limit()
        size = int(min(limit, _MOST_LEAVES))
        greedy = self._grow(size)
        if size < 2:
            return greedy
        found = self._grow(limit, self._search(greedy, size, n_columns, is_fold))
        if limit == inf:
            return found
        greedy = self._grow(limit) if size < limit else greedy
        return found if self._loss(found) < self._loss(greedy) * (1 - 1e-12) else greedy

    def _limit(self) -> float:
        leaves, depth = self.settings.max_leaves, self.settings.max_depth
        return min(leaves or inf, inf if depth is None else 2 ** min(depth, 62))

    def _search(self, greedy: Nodes, size: int, n_columns: int, is_fold: bool) -> PlannedTree:
        settings = self.settings
        criterion = _CRITERIA.get(self.loss, settings.criterion)
        sample = self.sample(replace(settings, criterion=criterion, level=None, lookahead=0))
        cells = sample.count * n_columns * log2(size)
        effort = np.clip(_CELLS / cells, _LEAST_EFFORT, _MOST_EFFORT)
        costs = getattr(self.kind, "costs", None)
        optimizer = Optimizer(sample, size, self.loss, costs, settings.level, self.workers)
        return optimizer.search(PlannedTree.of(greedy), effort * (_FOLD_SHARE if is_fold else 1))

    def _grow(self, leaves: float, planned: PlannedTree | None = None) -> Nodes:
        sample, workers = self.sample(self.settings), self.workers
        grower = Grower(sample, int(min(leaves, sample.count)), workers.count, workers.map, planned)
        grower.grow(None, 1, 0)
        return assemble([grower.records.arrays()], in_order=False)

    def _loss(self, nodes: Nodes) -> float:
        losses = self.kind.training_loss(nodes, self.loss) * nodes.weight
        return float(losses[nodes.is_leaf].sum())
