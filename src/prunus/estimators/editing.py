"""The methods that return a changed copy of a fitted model."""

from __future__ import annotations

from copy import copy
from typing import Any, Self

from prunus._checks import expect, is_dask, is_flag
from prunus._editing.guide import Guide, column_position
from prunus._editing.refitting import refit
from prunus._fitting.fit import Fit
from prunus._fitting.nuisance import fit_nuisance
from prunus._fitting.preparing import prepare
from prunus._fitting.training import Training
from prunus._planning.plan import Plan
from prunus._workers import Workers
from prunus.estimators.fitted import FittedModel
from prunus.tree.table import Table


class Editing(FittedModel):
    """Each edit leaves this model as it is. Nodes that remain keep their numbers."""

    def prune(self, n_leaves: int | None = None, alpha: float | None = None) -> Self:
        """A new model with another tree of ``pruning_path_``. Give one of the parameters.

        Parameters
        ----------
        n_leaves : int, optional
            Take the largest tree with at most this many leaves.
        alpha : float, optional
            Take the tree of least cost at this price for a leaf.
        """
        return self._with(self._fit.pruned(n_leaves, alpha))

    def collapse(self, node: int) -> Self:
        """A new model in which this node is a leaf."""
        return self._with(self._fit.collapsed(node))

    def candidates(
        self,
        node: int,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        **row_data: Any,
    ) -> Table:
        """Every column's best split of the rows that reach a node, best first.

        ``gain`` is the fall in impurity per row, in bits for entropy.
        ``too_small`` marks a column that can only be split by breaking ``min_samples_leaf``.
        """
        return self._guide(node, X, y, sample_weight, groups, **row_data).candidates()

    def split(
        self,
        node: int,
        feature: str | int,
        X: Any,
        y: Any,
        at: Any = None,
        *,
        keep: bool = False,
        sample_weight: Any = None,
        groups: Any = None,
        **row_data: Any,
    ) -> Self:
        """A new model with a forced split, in place of the node's split and its branches.

        Parameters
        ----------
        node : int
            The node's number.
        feature : str or int
            The column's name or position.
        X, y, sample_weight, groups
            The training data.
        at : optional
            The greatest value, date or ordered level that goes left; or, for a category, the
            level or levels that go right. For a date, it may also be the hours, weekdays or
            months that go right. By default, the column's best split.
        keep : bool
            Keep the node's two branches below the new split, with their numbers and p-values and
            the estimates of their new rows. A branch that is left without rows is dropped, with
            the split that led to it, and the printout names its leaves.
        """
        expect(is_flag(keep), "keep", keep, "True or False")
        j = column_position(self._fit.tree.schema, feature)
        guide = self._guide(node, X, y, sample_weight, groups, **row_data)
        return self._with(self._fit.edited(guide.split(j, at, keep), guide.prepared.plan))

    def grow(
        self,
        node: int,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        **row_data: Any,
    ) -> Self:
        """A new model, grown from each leaf at or below a node as ``fit`` would on its rows.

        ``X``, ``y``, ``sample_weight`` and ``groups`` are the training data.
        """
        guide = self._guide(node, X, y, sample_weight, groups, **row_data)
        return self._with(self._fit.edited(guide.grow(), guide.prepared.plan))

    def refit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **row_data: Any
    ) -> Self:
        """A new model with the same splits, and the counts, estimates and intervals of these rows.

        Nodes keep their numbers, and splits their p-values. A leaf with few rows or none leans on
        its parent, and the printout names it.

        Parameters
        ----------
        X, y, sample_weight, groups
            As for ``fit``. They replace the training rows, and may be Dask collections.
        """
        fit, plan = self._fit, self._plan_to_edit()
        self._check_rows(X, y, **row_data)
        if is_dask(X):
            from prunus._dask.refitting import refit_on_workers

            tree = refit_on_workers(plan, fit.tree, X, y, sample_weight, groups)
        else:
            rows = Training.for_tree(plan, fit.tree, X, y, sample_weight, groups, **row_data)
            rows = fit_nuisance(plan, rows)
            tree = refit(fit.tree, prepare(plan, rows, Workers()))
        return self._with(fit.edited(tree, plan))

    def _plan_to_edit(self) -> Plan:
        """The parameters as they are now, if they still describe the fitted target."""
        fitted = self._fit.plan
        plan = self._plan(fitted.validated)
        of_target = "criterion", "quantile", "tweedie_power", "event", "control", "horizon"
        for name in (*of_target, "frequency_weights"):
            is_free = name == "criterion" and self.tree_.target.n_classes  # both estimate shares
            if getattr(plan, name) != getattr(fitted, name) and not is_free:
                raise ValueError(f"{name} has changed since the tree was fitted. Call fit again.")
        return plan

    def _guide(
        self, node: int, X: Any, y: Any, sample_weight: Any, groups: Any, **row_data: Any
    ) -> Guide:
        fit, plan = self._fit, self._plan_to_edit()
        self._check_rows(X, y, **row_data)
        rows = Training.for_tree(plan, fit.tree, X, y, sample_weight, groups, **row_data)
        return Guide.at(plan, fit.tree, node, fit.next_number, fit_nuisance(plan, rows))

    def _with(self, fit: Fit) -> Self:
        edited = copy(self)
        edited.pruning, edited._state = copy(edited.pruning), fit
        return edited
