"""What the classifier and the regressor share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from prunus._checks import is_dask, is_one_of
from prunus._data.class_weights import weigh_validation
from prunus._fitting.adjustments import adjusted_rows
from prunus._fitting.flow import fit_tree
from prunus._fitting.nuisance import fit_nuisance
from prunus._fitting.rows import Rows, Source
from prunus._fitting.training import Training
from prunus._planning.plan import Plan, resolve_pruner
from prunus._routing.predicting import look_up
from prunus.estimators.checking import Checking
from prunus.estimators.editing import Editing
from prunus.estimators.exchanging import Exchanging
from prunus.estimators.other_parameters import refuse_other_parameters
from prunus.estimators.showing import Showing
from prunus.estimators.summing import summing
from prunus.tree.nodes import Integers
from prunus.tree.table import Table
from prunus.tree.tally import Tally
from prunus.tree.tree import Tree


class BaseTree(Showing, Checking, Editing, Exchanging):
    """Fitting and predicting. The work is done elsewhere."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        groups: Any = None,
    ) -> Self:
        """Grow and prune a tree. If this fails, the model stays as it was.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (rows, columns)
            Numbers, text, categories, booleans, dates and missing values, as they are. If it is a
            Dask collection, so are ``y`` and ``sample_weight``, and the rows stay on the cluster.
        y : array of shape (rows,)
            The target, without missing values.
        sample_weight : array of shape (rows,), optional
            Relative weights, or counts if ``frequency_weights`` is set.
        X_val, y_val : optional
            A validation set, to prune on in place of the folds of ``cv``.
        groups : array of shape (rows,), optional
            Rows that are not independent, such as a customer's. The tests allow for them, and
            they stay in one fold.

        Returns
        -------
        self
        """
        return self._fit_rows(X, y, sample_weight, groups, X_val, y_val)

    def _fit_rows(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        X_val: Any = None,
        y_val: Any = None,
        **row_data: Any,
    ) -> Self:
        self._check_rows(X, y, **row_data)
        plan = self._plan(validated=X_val is not None)
        plan.checked_cv()
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together.")
        validation = None if X_val is None else _validation(plan, X_val, y_val)
        if is_dask(X):
            # Importing prunus must not import _dask. A new worker unpickles its functions on two
            # threads at once, which would wait for each other's import locks.
            from prunus._dask.rows import DaskRows

            rows: Rows[Source] = DaskRows(plan, X, y, sample_weight, groups)
        else:
            rows = fit_nuisance(plan, Training.read(plan, X, y, sample_weight, groups, **row_data))
        self._state = fit_tree(plan, rows, validation)
        return self

    def apply(self, X: Any) -> Integers:
        """The node number of each row's leaf."""
        numbers: Integers = self._look_up(self.tree_.nodes.number, X)
        return numbers.astype(np.intp)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of least expected cost, or the smoothed estimate, of each row's leaf."""
        tree = self.tree_
        return self._look_up(tree.target.scoring.in_type_of_y(tree.prediction), X)

    def adjustments(self, X: Any, y: Any, sample_weight: Any = None, **row_data: Any) -> Table:
        """List the training rows that a fit counts once, or that its splits see capped.

        Returns
        -------
        Table
            ``row`` (its position), ``adjustment`` ("copy", "capped weight", "extreme target" or
            "winsorised target") and ``copy_of``, the first row of its copies or else -1.
        """
        self._check_rows(X, y, **row_data)
        plan = self._fit.plan
        return adjusted_rows(plan, Training.read(plan, X, y, sample_weight, None))

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self.tree_.n_leaves

    def get_depth(self) -> int:
        """The number of splits above the deepest leaf."""
        return int(self.tree_.nodes.depth.max())

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy for classes, R² for means, or D² of the pinball loss for quantiles."""
        return self._score(X, y, sample_weight)

    def _score(self, X: Any, y: Any, sample_weight: Any, **row_data: Any) -> float:
        self._check_rows(X, y, **row_data)
        tree, given = self.tree_, {"X": X, "y": y, "sample_weight": sample_weight}
        kind = tree.target.for_score()
        summed = summing(given, allow_unknown=True, owner=type(self).__name__, **row_data)
        rows = summed(tree if kind is tree.target else replace(tree, target=kind))
        return next(iter(kind.scoring.scores(tree.estimates, rows).values()))

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``pruning__level`` and the like also work if ``pruning`` is a name."""
        refuse_other_parameters(params.keys() - self.get_params(deep=False), self, ValueError)
        if any(name.startswith("pruning__") for name in params):
            pruning = params.get("pruning", self.pruning)
            if is_one_of(pruning, "significance") and is_one_of(self.significance, "auto"):
                params.setdefault("significance", None)  # the name also asks for a full tree
            params["pruning"] = resolve_pruner(pruning, by_folds="pruning__level" not in params)
        super().set_params(**params)
        return self

    def _look_up(self, by_node: NDArray[Any], X: Any) -> NDArray[Any]:
        if is_dask(X):
            from prunus._dask.predicting import look_up_lazily

            lazy: NDArray[Any] = look_up_lazily(self.tree_, by_node, X, type(self).__name__)
            return lazy
        return look_up(self.tree_, by_node, X, type(self).__name__, self.n_jobs)


def _validation(plan: Plan, X_val: Any, y_val: Any) -> Callable[[Tree], Tally]:
    """What sums up a validation set in a tree, with its classes weighted as in training."""
    summed = summing({"X_val": X_val, "y_val": y_val})
    if plan.class_weight is None:
        return summed
    return lambda tree: weigh_validation(summed(tree), plan.class_weight, tree.target)
