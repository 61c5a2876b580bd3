"""What the classifier and the regressor share."""

from __future__ import annotations

from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from prunus._dask.partitions import is_dask
from prunus._data import read_features
from prunus._fitting.workers import Workers
from prunus.estimators.editing import EditingMixin
from prunus.estimators.fitting import fit_in_memory
from prunus.estimators.on_dask import fit_on_dask, look_up_lazily
from prunus.estimators.parameters import Plan, resolve_pruner
from prunus.estimators.showing import ShowingMixin
from prunus.pruning import CostComplexity
from prunus.pruning._path import Path
from prunus.tree.nodes import Floats, Integers
from prunus.tree.table import Table
from prunus.tree.tree import Tree

_MIN_ROWS_TO_SHARE = 50_000


class BaseTree(ShowingMixin, EditingMixin, BaseEstimator):  # type: ignore[misc]
    """Holds a fitted tree. The work is done elsewhere."""

    criterion: str
    pruning: Any
    n_jobs: int | None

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
        X : data frame or array of shape (rows, columns)
            Numbers, text, categories, booleans, dates and gaps, as they are. If it is a Dask
            collection, ``y`` and ``sample_weight`` must be too, and the rows stay on the cluster.
        y : array of shape (rows,)
            The target, without gaps.
        sample_weight : array of shape (rows,), optional
            Relative weights, or counts if ``frequency_weights`` is set.
        X_val, y_val : optional
            A validation set. It takes the place of ``cv`` for the methods that hold rows out.
        groups : array of shape (rows,), optional
            Rows of one group stay in the same fold.

        Returns
        -------
        self
        """
        plan = self._plan()
        plan.checked_cv()
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together.")
        fit = fit_on_dask if is_dask(X) else fit_in_memory
        fitted = fit(plan, X, y, sample_weight, X_val, y_val, groups)
        self._adopt(fitted.tree, fitted.path, fitted.grown)
        return self

    def apply(self, X: Any) -> Integers:
        """The node number of each row's leaf."""
        numbers: Integers = self._look_up(self._fitted_tree().nodes.number, X)
        return numbers.astype(np.intp)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of least expected cost, or the smoothed mean, of each row's leaf."""
        return self._look_up(self._fitted_tree().prediction, X)

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self._fitted_tree().n_leaves

    def get_depth(self) -> int:
        """The number of splits above the deepest leaf."""
        return int(self._fitted_tree().nodes.depth.max())

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the impurity that the tree's splits remove."""
        return self._fitted_tree().importances(self._criterion)

    @property
    def pruning_path_(self) -> Table:
        """The weakest-link sequence, with held-out losses if they chose the tree."""
        tree = self._fitted_tree()
        table = self._weakest_links().table(chosen=0) if self._path is None else self._path
        return Table({**table, "chosen": table["leaves"] == tree.n_leaves})

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``pruning__se_rule`` and the like also work if ``pruning`` is a name."""
        if any(name.startswith("pruning__") for name in params):
            params["pruning"] = resolve_pruner(params.get("pruning", self.pruning))
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's arguments unchanged, as scikit-learn requires."""
        for name in arguments.keys() - {"self"}:
            setattr(self, name, arguments[name])

    def _plan(self) -> Plan:
        return Plan.of(self, isinstance(self, ClassifierMixin))

    def _adopt(self, tree: Tree, path: Table | None, grown: Tree | None = None) -> None:
        """Become fitted. Without ``grown``, the path can be followed only downward."""
        # Parameters that are set later must not change what this fit reports.
        pruner = self.pruning
        self._pruner = copy(pruner) if isinstance(pruner, CostComplexity) else CostComplexity()
        self._criterion = self.criterion
        self.tree_, self._path, self._grown = tree, path, tree if grown is None else grown
        self._next_number = int(self._grown.nodes.number.max()) + 1
        self.n_features_in_ = len(tree.schema.columns)
        if tree.schema.named:
            self.feature_names_in_ = np.array(tree.schema.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if tree.target.classes is not None:
            self.classes_ = tree.target.classes

    def _fitted_tree(self) -> Tree:
        try:
            return self.tree_
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet. Call fit first."
            ) from None

    def _look_up(self, by_node: NDArray[Any], X: Any) -> NDArray[Any]:
        """For each row of ``X``, its leaf's item of ``by_node``."""
        tree = self.tree_
        try:
            features = read_features(X, tree.schema, tree.used_features, owner=type(self).__name__)
        except TypeError:  # asking first would slow every one-row prediction
            if not is_dask(X):
                raise
            lazy: NDArray[Any] = look_up_lazily(tree, by_node, X, type(self).__name__)
            return lazy
        router, values, n_rows = tree.router, features.values, features.n_rows
        if n_rows < _MIN_ROWS_TO_SHARE:
            return by_node.take(router.leaves(values, n_rows), axis=0)
        result = np.empty((n_rows, *by_node.shape[1:]), by_node.dtype)
        by_node = np.ascontiguousarray(by_node)

        def fill(start: int, stop: int) -> None:
            # In pieces, so that the leaves stay in the cache and Ctrl-C is heard.
            for first in range(start, stop, _MIN_ROWS_TO_SHARE):
                rows = range(first, min(first + _MIN_ROWS_TO_SHARE, stop))
                leaves = router.leaves(values, n_rows, rows)
                by_node.take(leaves, axis=0, out=result[first : rows.stop], mode="clip")

        with Workers(self.n_jobs, 2 * n_rows) as workers:
            workers.share(fill, n_rows)
        return result

    def _weakest_links(self) -> Path:
        return Path.of(self._grown, self._pruner._loss(self._grown))

    def _se_rule(self) -> float | None:
        validated = not np.isnan(self.pruning_path_["validation_loss"]).all()
        return self._pruner.se_rule if validated else None
