"""Grows the regression trees that a working response rests on, all from one presort."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from prunus._fitting.notes import notes
from prunus._fitting.preparing import find_caps, prepare
from prunus._fitting.training import Training
from prunus._growth.folds import Fold, count_folds
from prunus._growth.memory import MemorySource
from prunus._growth.row_hashes import content_keys
from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._targets import Numbers
from prunus._workers import Workers
from prunus.tree.nodes import Floats
from prunus.tree.tree import Tree

# Nobody reads these trees, so they need no pruning, only leaves too large to follow their noise.
_LEVEL, _FEWEST_ROWS, _MOST_LEAVES = 0.05, 10, 100


@dataclass(frozen=True, slots=True)
class Stump:
    """The best single split of a response."""

    column: str
    log_p: float
    means: tuple[float, float]
    """Of the two sides."""
    is_exact: bool
    """Whether the response is constant on both."""
    is_of_two_values: bool
    """Whether its column has no more."""


@dataclass(frozen=True, slots=True)
class Fitted:
    """Each row's prediction by a tree that saw neither it nor the rest of its cluster."""

    prediction: Floats
    columns: tuple[int, ...]
    """Those that the trees split on."""


def regression_plan(plan: Plan) -> Plan:
    """Reads the rows as ``plan`` does. What shapes the user's tree does not shape these."""
    return replace(
        plan,
        criterion="squared_error",
        significance=_LEVEL,
        correction=True,
        robust=plan.is_robust,
        min_samples_leaf=1,
        min_weight_fraction_leaf=0.0,
        monotonic_cst=None,
        max_depth=None,
        max_leaf_nodes=None,
        pruning=None,
        lookahead=0,
        optimize=False,
    )


class HelperTrees:
    """Grows regression trees on the rows in hand. A response has one number for each row."""

    def __init__(self, plan: Plan, rows: Training, workers: Workers) -> None:
        settings = plan.settings(rows.size(plan.frequency_weights))
        memory = MemorySource(rows.features, rows.target, settings, workers, robust=plan.is_robust)
        self.plan, self.workers = regression_plan(plan), workers
        self.rows = replace(rows, shared=memory)
        self.weights, self.clusters = rows.target.weights, rows.group_codes()
        self.counted = rows.counted and self.clusters is None
        self.said: tuple[str, ...] = ()

    def capped(self, response: Floats) -> Floats:
        """Without the gross values that no column explains. The fit's notes say so."""
        rows = self._with(response)
        caps = replace(find_caps(self.plan, rows), n_weights=0)
        self.said += tuple(notes(self.plan, rows.schema, None, caps))
        return response.clip(caps.low, caps.high)

    def cross_fit(self, response: Floats) -> Fitted:
        """Grow a tree on each half of the rows, and predict the other half."""
        size, features = self.rows.size(self.plan.frequency_weights), self.rows.features
        least = max(_FEWEST_ROWS, size // 2 // _MOST_LEAVES)
        memory = self._source(response, replace(self.plan.settings(size), min_leaf=least))
        mean = np.average(response, weights=self.weights)
        prediction, used = np.full(len(response), mean), set[int]()
        for fold in self._halves(memory):
            nodes = memory.grow_on(fold.train, fold.train_weights, self.workers)
            tree = Tree(features.schema, memory.target.kind, nodes, "auto")
            leaves = tree.router.leaves(features.values, features.n_rows, fold.test)
            steps = (tree.estimate[:, 0] - mean)[leaves]
            if fold.test_weights is not self.weights:  # a row's cases are dealt between the halves
                steps *= np.divide(fold.test_weights, self.weights)[fold.test]  # type: ignore[arg-type]
            prediction[fold.test] += steps
            used.update(tree.used_features)
        return Fitted(prediction if used else np.full(len(response), mean), tuple(sorted(used)))

    def best_split(self, response: Floats) -> Stump | None:
        """None if no column divides the rows. This also finds the ``clusters``."""
        settings = replace(self.plan.settings(len(response)), level=None, max_depth=1)
        prepared = prepare(self.plan, self._with(response), self.workers, settings)
        if self.clusters is None and prepared.dependence:
            self.clusters = prepared.dependence.together
        nodes = prepared.source.grow(self.plan, prepared.settings, "none")[0]
        if len(nodes) == 1:
            return None
        j, (_, left, right) = nodes.feature[0], nodes.value[:, 0]
        is_exact = not nodes.stats["variance"][1:].any()
        is_of_two_values = is_exact and len(np.unique(self.rows.features.column(j))) == 2
        name = self.rows.schema.columns[j].name
        return Stump(name, nodes.log_p[0], (left, right), is_exact, is_of_two_values)

    def best_column(self, response: Floats, among: Collection[int]) -> str:
        """The name of the one with the strongest split."""
        memory = self._source(response, self.plan.settings(len(response)))
        gain = memory.stumps(np.arange(len(response)))[1]
        return self.rows.schema.columns[max(among, key=gain.__getitem__)].name

    def _with(self, response: Floats) -> Training:
        values = np.ascontiguousarray(response)
        return replace(self.rows, target=replace(self.rows.target, kind=Numbers(), values=values))

    def _source(self, response: Floats, settings: Settings) -> MemorySource:
        assert self.rows.shared
        return self.rows.shared.lent(self._with(response).target, settings, self.workers)

    def _halves(self, memory: MemorySource) -> list[Fold]:
        """They follow from the rows' content, so that an edit finds the halves of the fit."""
        keys = content_keys(memory.presort, memory.features)
        clusters = self.clusters
        if clusters is not None:  # some may have no rows in hand
            clusters = np.unique(clusters, return_inverse=True)[1]
        return count_folds(2, memory.target, self.counted, np.random.default_rng(0), keys, clusters)
