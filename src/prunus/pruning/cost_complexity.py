"""Minimal cost-complexity pruning."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import inf, log

import numpy as np

from prunus._checks import expect, is_number, is_one_of
from prunus.pruning._base import Evidence, Pruned, Pruner, Trial
from prunus.pruning._path import Path
from prunus.pruning._validation import Curve, Validation
from prunus.tree.nodes import Floats
from prunus.tree.target import TargetKind
from prunus.tree.tree import Tree

# On pure noise some tree beats the root by luck. So a tree needs one of two proofs.
_ROOT_LEVEL = 0.01
_ERRORS_BELOW_ROOT = 2.0


class CostComplexity(Pruner):
    """Collapse the weakest link again and again, then choose one tree of that sequence.

    Parameters
    ----------
    alpha : float, optional
        The price of a leaf, in mean training loss. By default held-out rows choose it.
    loss : {"auto", "brier", "log_loss", "error", "squared_error", "deviance"}
        What orders the links and judges the trees. "auto" is the Brier score for classes and
        the criterion for numbers. "error" counts the estimator's ``costs``.
    se_rule : float
        Take the smallest tree whose held-out loss is within this many standard errors of the
        least.
    """

    def __init__(self, alpha: float | None = None, loss: str = "auto", se_rule: float = 0.25):
        self.alpha = alpha
        self.loss = loss
        self.se_rule = se_rule

    def _check(self, kind: TargetKind) -> Evidence:
        alpha, rule = self.alpha, self.se_rule
        losses = ("auto", *kind.losses)
        expect(alpha is None or (is_number(alpha) and alpha >= 0), "alpha", alpha, "None or >= 0")
        expect(is_one_of(self.loss, *losses), "loss", self.loss, f"one of {losses}")
        expect(is_number(rule) and 0 <= rule < inf, "se_rule", rule, "a number >= 0")
        return Evidence.FOLDS if alpha is None else Evidence.NONE

    def _loss(self, kind: TargetKind) -> str:
        return kind.losses[0] if self.loss == "auto" else self.loss

    def _prune(self, tree: Tree, trials: Sequence[Trial], tune_smoothing: bool) -> Pruned:
        path = Path.of(tree, self._loss(tree.target))
        if self.alpha is not None or not trials:  # a single row leaves none to hold out
            step = int(path.step_at(self.alpha or 0.0))
            return Pruned(path.tree_at(step), path.table(step))
        validation = Validation(path, trials, self._loss(tree.target))
        smoothing = validation.best_smoothing() if tune_smoothing else tree.smoothing
        curve = validation.curve(smoothing)
        step, se = self._choose(curve, root_log_p=tree.nodes.log_p[0])
        return Pruned(
            replace(path.tree_at(step), smoothing=smoothing), path.table(step, curve.loss, se)
        )

    def _choose(self, curve: Curve, root_log_p: float) -> tuple[int, Floats]:
        """The step, and the standard errors that chose it."""
        best, root = np.argmin(curve.loss), len(curve.loss) - 1
        margin = curve.loss[root] - curve.loss[best]
        beats_root = margin > _ERRORS_BELOW_ROOT * curve.se_from_root[best]
        if not (beats_root or root_log_p <= log(_ROOT_LEVEL)):
            return root, curve.se
        # With rare events or outliers, the noise that all trees share swamps even a sure gain.
        se = curve.se if curve.se[best] < margin else np.minimum(curve.se, curve.se_from_root)
        limit = curve.loss[best] + self.se_rule * se[best] + 1e-12 * curve.loss[root]
        return int(np.flatnonzero(curve.loss <= limit)[-1]), se
