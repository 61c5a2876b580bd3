"""Minimal cost-complexity pruning."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import inf, log
from typing import Any

import numpy as np

from prunus._checks import expect, is_number, is_one_of
from prunus.pruning._base import Evidence, Pruned, Pruner, Trial
from prunus.pruning._path import Path
from prunus.pruning._validation import Curve, Validation
from prunus.tree.nodes import Floats, Nodes
from prunus.tree.target import TargetKind
from prunus.tree.tree import Tree

# On pure noise some tree beats the root by luck. So a tree needs one of two proofs.
_ROOT_LEVEL = 0.01
_ERRORS_BELOW_ROOT = 2.0
# Held-out rows cannot size a tree that beats the root by fewer standard errors than this.
_CLEAR_GAIN = 5.0
# Unless held-out rows speak against it, a split stays if it has this p-value times its share of
# the rows; or, if they are noisy, the second p-value.
_SURE_LEVEL, _LIKELY_LEVEL = 0.05, 0.2
# If the root's own loss is this uncertain, a few hundred events make it up. Tests then have little
# power, so the level is laxer still, and smoothing tames the splits that are wrong.
_FEW_EVENTS_ERROR, _FEW_EVENTS_LEVEL = 0.04, 0.8
# A branch of fewer rows is a lucky run far more often than not, so it gets neither lax level.
_TINY_BRANCH = 5
# A larger tree also adds insignificant splits. Each significant one justifies this many leaves.
_LEAVES_A_SPLIT = 3


class CostComplexity(Pruner):
    """Collapse the weakest link again and again, then choose one tree of that sequence.

    Parameters
    ----------
    alpha : float, optional
        The price of a leaf, in mean training loss. By default held-out rows choose it.
    loss : {"auto", "brier", "log_loss", "error", "squared_error", "deviance"}
        What orders the links and judges the trees. "auto" is the Brier score for classes and
        the criterion for numbers. "error" counts the estimator's ``costs``.
    se_rule : "auto" or float
        Take the smallest tree whose held-out loss is within this many standard errors of the
        least; 1 is the one-standard-error rule. "auto" is at most 0.35, and also keeps the
        significant splits that held-out rows are too noisy to judge, as with rare events.
    """

    def __init__(self, alpha: float | None = None, loss: str = "auto", se_rule: Any = "auto"):
        self.alpha = alpha
        self.loss = loss
        self.se_rule = se_rule

    def _check(self, kind: TargetKind) -> Evidence:
        alpha, rule = self.alpha, self.se_rule
        losses = ("auto", *kind.losses)
        expect(alpha is None or (is_number(alpha) and alpha >= 0), "alpha", alpha, "None or >= 0")
        expect(is_one_of(self.loss, *losses), "loss", self.loss, f"one of {losses}")
        valid = is_one_of(rule, "auto") or (is_number(rule) and 0 <= rule < inf)
        expect(valid, "se_rule", rule, "'auto' or a number >= 0")
        return Evidence.FOLDS if alpha is None else Evidence.NONE

    def _loss(self, kind: TargetKind) -> str:
        return kind.losses[0] if self.loss == "auto" else self.loss

    def _errors(self, kind: TargetKind) -> float:
        return kind.usual_se_rule if isinstance(self.se_rule, str) else float(self.se_rule)

    def _prune(self, tree: Tree, trials: Sequence[Trial], tune_smoothing: bool) -> Pruned:
        path = Path.of(tree, self._loss(tree.target))
        if self.alpha is not None or not trials:  # a single row leaves none to hold out
            step = int(path.step_at(self.alpha or 0.0))
            return Pruned(path.tree_at(step), path.table(step))
        validation = Validation(path, trials, self._loss(tree.target))
        smoothing = validation.best_smoothing() if tune_smoothing else tree.smoothing
        curve = validation.curve(smoothing)
        step, se = self._choose(path, curve)
        return Pruned(
            replace(path.tree_at(step), smoothing=smoothing), path.table(step, curve.loss, se)
        )

    def _choose(self, path: Path, curve: Curve) -> tuple[int, Floats]:
        """The step, and the standard errors that chose it."""
        best, root = np.argmin(curve.loss), len(curve.loss) - 1
        margin = curve.loss[root] - curve.loss[best]
        beats_root = margin > _ERRORS_BELOW_ROOT * curve.se_from_root[best]
        is_significant = path.tree.nodes.log_p[0] <= log(_ROOT_LEVEL)
        if not (beats_root or is_significant):
            return root, curve.se
        # With rare events or outliers, the noise that all trees share swamps even a sure gain.
        se = curve.se if curve.se[best] < margin else np.minimum(curve.se, curve.se_from_root)
        limit = (
            curve.loss[best] + self._errors(path.tree.target) * se[best] + 1e-12 * curve.loss[root]
        )
        step = np.flatnonzero(curve.loss <= limit)[-1]
        # Most significant splits change no predicted class, so the error rate would not keep them.
        if isinstance(self.se_rule, str) and is_significant and self.loss != "error":
            significant = path.splits_with(_level_to_keep(path.tree.nodes, curve))
            largest = np.argmax(curve.loss <= curve.loss[best] + curve.se[best])
            worth = _LEAVES_A_SPLIT * significant - path.n_leaves()
            step -= np.argmax(worth[min(largest, step) : step + 1][::-1])
        return int(step), se


def _level_to_keep(nodes: Nodes, curve: Curve) -> Floats:
    """The p-value at which a node's split stays. The noisier the held-out loss, the laxer."""
    best, rows = np.argmin(curve.loss), nodes.rows
    if curve.loss[-1] - curve.loss[best] > _CLEAR_GAIN * curve.se[best]:
        return _SURE_LEVEL * rows / float(rows[0])
    few_events = curve.se[-1] > _FEW_EVENTS_ERROR * curve.loss[-1]
    is_tiny = np.minimum(np.roll(rows, -1), rows[nodes.right]) < _TINY_BRANCH
    return np.where(is_tiny, _SURE_LEVEL, _FEW_EVENTS_LEVEL if few_events else _LIKELY_LEVEL)
