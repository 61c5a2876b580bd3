"""Error-based pruning, as in C4.5."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from scipy import special

from prunus._checks import expect, is_number
from prunus._engine.predict.weakest_link import worth_collapsing
from prunus.pruning._base import Holdout, Pruned, Pruner, Trial
from prunus.tree.target import TargetKind
from prunus.tree.tree import Tree


class ErrorBased(Pruner):
    """Bottom up, keep a branch only if its pessimistic error is below that of a leaf.

    A leaf's error rate is taken at the upper limit of its exact binomial interval, so no rows are
    held out. It is defined for classes only.

    Parameters
    ----------
    confidence : float
        The chance that the true rate is above that limit. Smaller values prune more.
    """

    def __init__(self, confidence: float = 0.25):
        self.confidence = confidence

    def _check(self, kind: TargetKind) -> Holdout:
        if "error" not in kind.scoring.losses:
            raise ValueError(
                "pruning='error_based' counts wrong classes, so it prunes only a TreeClassifier. "
                "Use 'cost_complexity', 'reduced_error' or 'significance'."
            )
        value = self.confidence
        expect(is_number(value) and 0 < value < 1, "confidence", value, "between 0 and 1")
        return "none"

    def _loss(self, kind: TargetKind) -> str:
        return kind.scoring.losses[-1]

    def _prune(self, tree: Tree, trials: Sequence[Trial]) -> Pruned:
        nodes = tree.nodes
        right = nodes.value.max(axis=1) * nodes.effective_rows
        limit = special.betaincinv(nodes.effective_rows - right + 1, right, 1 - self.confidence)
        collapse = worth_collapsing(nodes.right, limit * nodes.weight, 0.0)
        return Pruned(replace(tree, nodes=nodes.collapsed(collapse)))
