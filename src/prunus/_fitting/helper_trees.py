"""Grows the regression trees that a working response rests on, all from one presort."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from prunus._fitting.notes import cap_notes
from prunus._fitting.preparing import find_caps
from prunus._fitting.training import Training
from prunus._growth.folds import Fold, count_folds
from prunus._growth.memory import MemorySource
from prunus._growth.row_hashes import unordered_keys
from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._safeguards.finding import Fields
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
class CrossFit:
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
        settings = rows.adapted(plan, plan.settings(rows.size(plan.frequency_weights)))
        memory = MemorySource(rows.features, rows.target, settings, workers, robust=plan.is_robust)
        self.plan, self.workers = regression_plan(plan), workers
        self.rows = replace(rows, shared=memory)
        self.weights, self.clusters = rows.target.weights, rows.group_codes()
        self.counted, self.memory = rows.counted and self.clusters is None, memory
        self.said: tuple[str, ...] = ()
        self.tested_weights = np.broadcast_to(1.0, rows.features.n_rows)
        """With the dominant ones capped, as the test of a split sees them."""
        if self.weights is not None:
            self.tested_weights = self.weights.clip(max=find_caps(self.plan, rows).weight)

    def link(self, response: Floats) -> None:
        """Without groups, take copies or units that are alike in a response as the ``clusters``."""
        if self.clusters is None and self.plan.is_robust and not self.counted:
            links = Fields(self.memory, self._with(response).target).links()
            self.clusters = links.codes if links else None

    def capped(self, response: Floats) -> Floats:
        """Without the extremes that no column explains. The fit's notes say so."""
        rows = self._with(response)
        caps = find_caps(self.plan, rows)
        if caps.has_extremes:
            caps = replace(caps, limits=(caps.low, caps.high), n_weights=0)
            self.said += tuple(cap_notes(rows, caps))
        return response.clip(caps.low, caps.high)

    def cross_fit(self, response: Floats, treated: Floats) -> CrossFit:
        """Grow a tree on each half of the rows, and predict the other half."""
        size, features = self.rows.size(self.plan.frequency_weights), self.rows.features
        least = max(_FEWEST_ROWS, size // 2 // _MOST_LEAVES)
        memory = self._source(response, replace(self.plan.settings(size), min_leaf=least))
        mean = np.average(response, weights=self.weights)
        prediction, used = np.full(len(response), mean), set[int]()
        for fold in self._halves(memory, treated):
            weights = fold.train_weights
            if self.clusters is not None:
                weights = _with_even_arms(treated, fold)
            nodes = memory.grow_on(fold.train, weights, self.workers)
            tree = Tree(features.schema, memory.target.kind, nodes, "auto")
            leaves = tree.router.leaves(features.values, features.n_rows, fold.test)
            steps = (tree.estimate[:, 0] - mean)[leaves]
            if fold.test_weights is not self.weights:  # a row's cases are dealt between the halves
                steps *= np.divide(fold.test_weights, self.weights)[fold.test]  # type: ignore[arg-type]
            prediction[fold.test] += steps
            used.update(tree.used_features)
            del leaves, steps  # the next tree can reuse their memory
        return CrossFit(prediction if used else np.full(len(response), mean), tuple(sorted(used)))

    def best_split(self, response: Floats) -> Stump | None:
        """None if no column divides the rows."""
        settings = replace(self.plan.settings(len(response)), level=None, max_depth=1)
        if self.clusters is not None and self.plan.is_robust:
            settings = replace(settings, groups=self.clusters.astype(np.int32))
        rows = self._with(response)
        target = replace(find_caps(self.plan, rows), limits=None).applied(rows.target)
        nodes = self.memory.lent(target, settings, self.workers).grow()[0]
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
        return self.memory.lent(self._with(response).target, settings, self.workers)

    def _halves(self, memory: MemorySource, treated: Floats) -> list[Fold]:
        """They follow from the rows' content, so that an edit finds the halves of the fit."""
        keys, rng = unordered_keys(memory.presort, memory.features), np.random.default_rng(0)
        strata = None if self.clusters is None else treated.astype(np.uint8)
        return count_folds(2, memory.target, self.counted, rng, keys, self.clusters, strata)


def _with_even_arms(treated: Floats, fold: Fold) -> Floats | None:
    """Weights under which a half's arms have their shares of the whole.

    With few clusters they do not, and a tree of the treated would learn the effect itself.
    """
    weights = np.ones(len(treated)) if fold.train_weights is None else fold.train_weights
    arm = treated.astype(np.intp)
    own = np.bincount(arm[fold.train], weights[fold.train], 2)
    return weights * (np.bincount(arm, weights) / own)[arm] if own.all() else fold.train_weights
