"""Grows the best tree that a search can find within the limits on size."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, inf, log2

import numpy as np

from prunus._engine.grow.growth import Grower
from prunus._engine.optimize.optimizer import Optimizer
from prunus._engine.optimize.plans import PlannedTree
from prunus._growth.assembly import assemble
from prunus._growth.folds import Fold, content_order
from prunus._growth.memory import MemorySource
from prunus._growth.row_hashes import content_keys
from prunus._growth.settings import Settings
from prunus._workers import Workers
from prunus.pruning._base import Trial
from prunus.tree.nodes import Floats, Integers, Mask, Nodes

# The search covers the first leaves of a larger tree, and growth then goes on greedily.
_MOST_LEAVES = 256
# More rows would hardly change which tree is best, so the search sees only this many.
_MOST_ROWS = 50_000
# Effort is counted in greedy trees: _CELLS over the cells that one tree visits, within limits.
_LEAST_EFFORT, _MOST_EFFORT = 30, 120
_CELLS = 6e7
# The search stops when this share of its effort has passed with next to no gain.
_PATIENCE = 0.3
# A fold's tree only has to be typical of what the search finds, and most gains come early.
_FOLD_SHARE = 0.25
# Rollouts grow by a criterion that is a poor guide to errors, so those take a longer search.
# On fewer rows than this, a longer search only fits more noise.
_ERROR_SHARE, _ERROR_ROWS = 2.5, 2000
# The criterion whose gain is the fall in each loss, or is nearest to it.
_CRITERIA = {"brier": "gini", "error": "gini", "log_loss": "entropy"}


def grow_optimized(
    source: MemorySource, loss: str, folds: Sequence[Fold], whole: bool
) -> tuple[Nodes, list[Trial]]:
    """As ``MemorySource.grow``. If the greedy tree stands, so do the folds' greedy trees."""
    workers, visible = source.workers, _visible_rows(source)
    searches = [_Search(source, loss, fold.train, fold.train_weights, visible) for fold in folds]
    if whole:
        rows = np.arange(source.features.n_rows)
        searches.append(_Search(source, loss, rows, source.target.weights, visible))
    workers.expect(sum(len(search.rows) for search in searches))
    *others, main = searches
    inner = workers.alone() if others else workers
    greedy_stands = False

    def grow(search: _Search) -> Nodes:
        nonlocal greedy_stands
        if search is main:
            nodes, greedy_stands = main.best(inner)
        else:
            nodes = search.greedy(inner) if greedy_stands else search.typical(inner)
        workers.advance(len(search.rows))
        return nodes

    best, *trees = workers.map(grow, [main, *others])
    if greedy_stands and workers.count > 1:  # a fold may have started before that was known
        trees = workers.map(lambda search: search.greedy(inner), others)
    grown = zip([*trees, best], folds, strict=False)
    return best, [source.judge_fold(nodes, fold) for nodes, fold in grown]


def _visible_rows(source: MemorySource) -> Mask:
    """Of many rows, an even share that does not depend on their order."""
    n_rows = source.features.n_rows
    visible = np.full(n_rows, n_rows <= _MOST_ROWS)
    if n_rows > _MOST_ROWS:
        order = content_order(content_keys(source.presort, source.features), source.target)
        visible[order[np.arange(_MOST_ROWS) * n_rows // _MOST_ROWS]] = True
    return visible


@dataclass(frozen=True, eq=False)
class _Search:
    """For the tree of some rising ``rows``. The ``weights`` and ``visible`` cover all rows."""

    source: MemorySource
    loss: str
    rows: Integers
    weights: Floats | None
    visible: Mask

    def best(self, workers: Workers) -> tuple[Nodes, bool]:
        """The tree found, if the loss and the evidence favour it; and whether it is greedy."""
        greedy = self._grow(self._size, workers)
        if self._size < 2:
            return greedy, True
        share = _ERROR_SHARE if self.loss == "error" and len(self.rows) >= _ERROR_ROWS else 1
        planned, is_clear = self._search(PlannedTree.of(greedy), share, workers)
        found = None
        if is_clear or not self._needs_margin:
            found = self._grow(self._limit, workers, planned)
            if self._limit == inf:  # there is no greedy tree of the same size to compare
                return found, False
        if self._size < self._limit:
            greedy = self.greedy(workers)
        if found is not None and self._total_loss(found) < self._total_loss(greedy) * (1 - 1e-12):
            return found, False
        return greedy, True

    def greedy(self, workers: Workers) -> Nodes:
        return self.source.grow_on(self.rows, self.weights, workers)

    def typical(self, workers: Workers) -> Nodes:
        """The tree that a shorter search finds."""
        greedy = PlannedTree.of(self._seen()._grow(self._size, workers))
        return self._grow(self._limit, workers, self._search(greedy, _FOLD_SHARE, workers)[0])

    @property
    def _needs_margin(self) -> bool:
        """Greedy growth does not aim at the error rate, so any lower error beats its tree."""
        return self.source.settings.correction and self.loss != "error"

    @property
    def _limit(self) -> float:
        leaves, depth = self.source.settings.max_leaves, self.source.settings.max_depth
        return min(leaves or inf, inf if depth is None or depth > 30 else 2**depth)

    @property
    def _size(self) -> int:
        return int(min(self._limit, _MOST_LEAVES))

    def _seen(self) -> _Search:
        seen = self.rows[self.visible[self.rows]]
        return replace(self, rows=seen) if len(seen) else self

    def _search(
        self, greedy: PlannedTree, share: float, workers: Workers
    ) -> tuple[PlannedTree, bool]:
        source, rows = self.source, self._seen().rows
        settings = _for_rollouts(source.settings, self.loss, len(rows) / len(self.rows))
        sample = source.sample(settings, rows, self.weights)
        cells = len(rows) * len(source.features.schema.columns) * log2(self._size)
        effort = np.clip(_CELLS / cells, _LEAST_EFFORT, _MOST_EFFORT)
        patience = _PATIENCE * effort if self._needs_margin else inf
        costs = _scaled(getattr(source.target.kind, "costs", None))
        optimizer = Optimizer(sample, self._size, self.loss, costs, source.settings.level, workers)
        return optimizer.search(greedy, share * effort, patience), optimizer.is_clearly_better()

    def _grow(self, leaves: float, workers: Workers, planned: PlannedTree | None = None) -> Nodes:
        sample = self.source.sample(self.source.settings, self.rows, self.weights)
        grower = Grower(sample, int(min(leaves, sample.count)), workers.count, workers.map, planned)
        grower.grow(None, 1, 0)
        return assemble([grower.records.arrays()], self.source.target.kind, in_order=False)

    def _total_loss(self, nodes: Nodes) -> float:
        losses = self.source.target.kind.scoring.training_loss(nodes, self.loss) * nodes.weight
        return float(losses[nodes.is_leaf].sum())


def _for_rollouts(settings: Settings, loss: str, share_seen: float) -> Settings:
    return replace(
        settings,
        criterion=_CRITERIA.get(loss, settings.criterion),
        level=None,
        lookahead=0,
        min_leaf=ceil(settings.min_leaf * share_seen),
        min_weight=settings.min_weight * share_seen,
    )


def _scaled(costs: Floats | None) -> Floats | None:
    """So that the mean error costs 1. The search's penalties are on that scale."""
    if costs is None or not costs.any():
        return costs
    return np.asarray(costs / costs.sum() * (costs.size - len(costs)))
