"""Minimal cost-complexity pruning."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf, log
from typing import Any

import numpy as np

from prunus._checks import expect, is_number, is_one_of
from prunus.pruning._base import ROOT_LEVEL, Holdout, Pruned, Pruner, Trial
from prunus.pruning._path import Path
from prunus.pruning._validation import Curve, held_out_curve
from prunus.tree.nodes import Floats
from prunus.tree.target import TargetKind
from prunus.tree.tree import Tree

# On pure noise some tree beats the root by luck. So a tree needs a significant root, or else must
# beat the root by this many standard errors.
_ERRORS_BELOW_ROOT = 2.0
_USUAL_SE_RULE = 0.25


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
        least; 1 is the one-standard-error rule. "auto" is 0.25.
    """

    _keeps_grown = True

    def __init__(self, alpha: float | None = None, loss: str = "auto", se_rule: Any = "auto"):
        self.alpha = alpha
        self.loss = loss
        self.se_rule = se_rule

    def _check(self, kind: TargetKind) -> Holdout:
        alpha, rule = self.alpha, self.se_rule
        losses = ("auto", *kind.scoring.losses)
        expect(alpha is None or (is_number(alpha) and alpha >= 0), "alpha", alpha, "None or >= 0")
        expect(is_one_of(self.loss, *losses), "loss", self.loss, f"one of {losses}")
        valid = is_one_of(rule, "auto") or (is_number(rule) and 0 <= rule < inf)
        expect(valid, "se_rule", rule, "'auto' or a number >= 0")
        return "folds" if alpha is None else "none"

    def _loss(self, kind: TargetKind) -> str:
        return kind.scoring.losses[0] if self.loss == "auto" else self.loss

    @property
    def _errors(self) -> float:
        return _USUAL_SE_RULE if isinstance(self.se_rule, str) else float(self.se_rule)

    def _path(self, tree: Tree) -> Path:
        return Path.of(tree, self._loss(tree.target))

    def _prune(self, tree: Tree, trials: Sequence[Trial]) -> Pruned:
        path = self._path(tree)
        if self.alpha is not None or not trials:  # a single row leaves none to hold out
            return Pruned(path.tree_at(int(path.step_at(self.alpha or 0.0))))
        curve = held_out_curve(path, trials, self._loss(tree.target))
        step, se = self._choose(path, curve)
        return Pruned(path.tree_at(step), path.table(curve.loss, se))

    def _choose(self, path: Path, curve: Curve) -> tuple[int, Floats]:
        """The step, and the standard errors that chose it."""
        best, root = np.argmin(curve.loss), len(curve.loss) - 1
        margin = curve.loss[root] - curve.loss[best]
        beats_root = margin > _ERRORS_BELOW_ROOT * curve.se_from_root[best]
        if not (beats_root or path.tree.nodes.log_p[0] <= log(ROOT_LEVEL)):
            return root, curve.se
        # With rare events or outliers, the noise that all trees share swamps even a sure gain.
        se = curve.se if curve.se[best] < margin else np.minimum(curve.se, curve.se_from_root)
        limit = curve.loss[best] + self._errors * se[best] + 1e-12 * curve.loss[root]
        return int(np.flatnonzero(curve.loss <= limit)[-1]), se
