"""The estimator of hazards and survival curves."""

from __future__ import annotations

from typing import Any, Self

from prunus._checks import is_dask
from prunus._data.follow_up import read_times
from prunus._targets import Hazards
from prunus._targets.survival.curves import survival_at
from prunus.estimators.base import BaseTree
from prunus.estimators.trees import _complete
from prunus.tree.nodes import Floats


def _refuse_dask(*given: Any) -> None:
    if any(map(is_dask, given)):
        raise ValueError(
            "SurvivalTree takes Dask collections only to predict. Compute the rows, or a sample "
            "of them."
        )


class SurvivalTree(BaseTree):
    """A decision tree for times to an event, some of which are censored.

    ``predict`` gives each row's hazard relative to all training rows, and ``predict_survival``
    the Kaplan-Meier curve of its leaf. ``rules`` adds ``events``, ``median`` and ``follow_up``,
    the leaf's last time. ``validate`` compares counts of events.

    Parameters
    ----------
    {shared}

    Examples
    --------
    >>> from prunus import SurvivalTree
    >>> X = [[i] for i in range(100)]
    >>> y = [(True, 1 + i % 5) if i < 50 else (i % 2 == 0, 20 + i % 7) for i in range(100)]
    >>> SurvivalTree().fit(X, y).predict_survival([[9], [90]], [2, 10]).round(2).tolist()
    [[0.6, 0.0], [1.0, 1.0]]
    """

    _criteria = Hazards.criteria
    criterion = "survival"

    def __init__(
        self,
        *,
        significance: float | str | None = "auto",
        correction: bool = True,
        robust: bool = True,
        min_samples_leaf: float = 10,
        min_weight_fraction_leaf: float = 0.0,
        monotonic_cst: Any = None,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        pruning: Any = "auto",
        cv: Any = None,
        smoothing: float | str = "auto",
        lookahead: int = 0,
        optimize: bool | str = "auto",
        categorical_features: Any = "from_dtype",
        date_parts: bool = True,
        frequency_weights: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Grow and prune a tree. If this fails, the model stays as it was.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (rows, columns)
            What was known at the start of follow-up.
        y : two columns in either order, or scikit-survival's structured array
            A flag that is true or 1 where the event happened, and the time of that or else of
            the row's last sighting, as a number or a duration.
        sample_weight : array of shape (rows,), optional
            Relative weights, or counts if ``frequency_weights`` is set.
        groups : array of shape (rows,), optional
            Rows that are not independent, such as a patient's two eyes.
        X_val, y_val : optional
            A validation set, to prune on.

        Returns
        -------
        self
        """
        _refuse_dask(X_val, y_val)
        return super().fit(X, y, sample_weight, X_val=X_val, y_val=y_val, groups=groups)

    def predict_survival(self, X: Any, times: Any) -> Floats:
        """The chance of having had no event by each time, from the curve of each row's leaf.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (rows, columns)
        times : one time or a list of them
            Numbers or durations, as in training.

        Returns
        -------
        array of shape (rows, times)
            NaN past the leaf's last follow-up. A curve that has reached 0 stays there until the
            last follow-up of any leaf.
        """
        tree = self.tree_
        curves = survival_at(tree.nodes, read_times(times, Hazards.of_tree(tree).are_durations))
        return self._look_up(curves, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's C: the share of pairs in which the row with the earlier event ranks higher."""
        return super().score(X, y, sample_weight)

    def _check_rows(self, X: Any, y: Any, **row_data: Any) -> None:
        super()._check_rows(X, y, **row_data)
        _refuse_dask(X, y)


_complete(SurvivalTree)
