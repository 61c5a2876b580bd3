"""The estimator of hazards and survival curves."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from prunus._checks import is_dask
from prunus._data.follow_up import read_times
from prunus._data.pairing import warn_if_reordered
from prunus._targets import Hazards
from prunus._targets.survival.curves import (
    continued,
    step_at,
    survival_at,
    survival_given,
    time_unit,
)
from prunus.estimators.base import BaseTree
from prunus.estimators.trees import _complete
from prunus.export.ship.sql import tree_sql
from prunus.export.show.charts import plot_calibration
from prunus.export.show.survival_plot import plot_survival
from prunus.export.show.survival_tables import hazard_ratios, survival_table
from prunus.export.show.validation import NewRows
from prunus.tree.nodes import Floats
from prunus.tree.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _refuse_dask(*given: Any) -> None:
    if any(map(is_dask, given)):
        raise ValueError(
            "SurvivalTree takes Dask collections only to predict. Compute the rows, or a sample "
            "of them."
        )


@dataclass(frozen=True, eq=False)
class SurvivalFunction:
    """A step function of time, which is NaN past its ``domain``."""

    x: Floats
    y: Floats
    domain: tuple[float, float]
    are_durations: bool

    def __call__(self, times: Any) -> Any:
        """The chance of having had no event by one time, or by each of several."""
        at = read_times(times, True) if self.are_durations else np.asarray(times, float)
        found = np.where(at <= self.domain[1], step_at(self.x, self.y, at), np.nan)
        return found.reshape(np.shape(times))[()]


class SurvivalTree(RegressorMixin, BaseTree):  # type: ignore[misc]
    """A decision tree for times to an event, some of which are censored.

    ``predict`` gives each row's O/E ratio: its leaf's events over those expected at the hazard of
    all training rows. ``predict_survival`` gives the Kaplan-Meier curve of its leaf. ``rules`` adds
    ``events``, ``median`` with its 95% limits ``median_low`` and ``median_high``, and
    ``follow_up``, the leaf's last time. ``validate`` compares counts of events.

    Parameters
    ----------
    event : optional
        The flag's value that marks the event, such as ``"relapse"``, or 0 for CDISC's ``CNSR``.
        Every other value is censored. By default it is true, 1, "yes", "dead" or the like.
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
        event: Any = None,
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
            A flag that says whether the ``event`` happened, and the time of that or else of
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

    def predict_survival(self, X: Any, times: Any, given: Any = None) -> Floats:
        """The chance of having had no event by each time, from the curve of each row's leaf.

        Past a leaf's own follow-up, its hazard is that of all rows times its ``predict``.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (rows, columns)
        times : one time or a list of them
            Numbers or durations, as in training.
        given : one time, or array of shape (rows,), optional
            How long each row has lasted so far. The result is then its chance of lasting
            ``times`` longer.

        Returns
        -------
        array of shape (rows, times)
            NaN past the last follow-up of any training row.
        """
        tree, are_durations = self.tree_, Hazards.of_tree(self.tree_).are_durations
        times, ratios = read_times(times, are_durations), tree.estimate[:, 0]
        if given is None:
            return self._look_up(survival_at(tree.nodes, ratios, times), X)
        _refuse_dask(X, given)
        warn_if_reordered(X, given=given)
        leaves = self._look_up(np.arange(len(tree)), X)
        lasted = read_times(given, are_durations, "given")
        if np.ndim(given) and len(lasted) != len(leaves):
            raise ValueError(f"given has {len(lasted):,} times, but X has {len(leaves):,} rows.")
        return survival_given(tree.nodes, ratios, leaves, np.resize(lasted, len(leaves)), times)

    def predict_survival_function(self, X: Any) -> NDArray[Any]:
        """``predict_survival`` as one function of time for each row, as in scikit-survival.

        Returns
        -------
        array of shape (rows,)
            Call an item with times. Its steps are at ``x``, to the heights ``y``; durations are
            in seconds there.
        """
        tree, are_durations = self.tree_, Hazards.of_tree(self.tree_).are_durations
        domain = 0.0, float(tree.nodes.stats["follow_up"][0])
        functions = np.full(len(tree), None)
        for leaf in np.flatnonzero(tree.nodes.is_leaf).tolist():
            knots, heights = continued(tree.nodes, leaf, tree.estimate[leaf, 0])
            knots, first = np.unique(knots, return_index=True)
            functions[leaf] = SurvivalFunction(knots, heights[first], domain, are_durations)
        _refuse_dask(X)
        return functions.take(self._look_up(np.arange(len(tree)), X))

    def survival_table(self, times: Any) -> Table:
        """Each leaf's Kaplan-Meier estimate at some times, among its training rows.

        Parameters
        ----------
        times : one time or a list of them

        Returns
        -------
        Table
            ``leaf, time``, the rows or weight ``at_risk`` then, and ``survival`` with its 95%
            limits ``low`` and ``high``. These are NaN past the leaf's last follow-up.
        """
        return survival_table(self.tree_, times)

    def hazard_ratios(
        self,
        X: Any,
        y: Any,
        reference: int | None = None,
        *,
        sample_weight: Any = None,
        groups: Any = None,
    ) -> Table:
        """Compare the leaves in a Cox model of these rows, with Efron's method for ties.

        Parameters
        ----------
        X, y
            The training rows or, for figures that the choice of splits did not flatter, new ones.
        reference : int, optional
            A leaf's number. By default, that of least hazard among those with events.
        sample_weight, groups : optional
            As for ``fit``. Groups, and weights that are not counts, give robust intervals.
            With few groups they are widened, as by Student's t.

        Returns
        -------
        Table
            ``leaf, rows, events``, and the ``ratio`` with its 95% limits ``low`` and ``high`` and
            Wald's ``p_value``. A leaf without events has a ratio of 0, and no limits.
        """
        _refuse_dask(X, y)
        tree, owner = self.tree_, type(self).__name__
        new = NewRows.read(tree, self._fit.plan, X, y, sample_weight, owner, groups=groups)
        return hazard_ratios(tree, new, reference)

    def plot_survival(self, ax: Axes | None = None) -> Axes:
        """Draw the leaves' curves on one axis, over their numbers at risk. Needs the plot extra.

        A larger tree is folded to 8 branches. Up to three curves have their 95% bands.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default, a new figure 7 inches wide.

        Returns
        -------
        matplotlib Axes
        """
        return plot_survival(self.tree_, ax)

    def plot_calibration(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        ax: Axes | None = None,
        time: Any = None,
        **row_data: Any,
    ) -> Axes:
        """Draw each leaf's survival in new rows against that predicted. Needs the plot extra.

        Parameters
        ----------
        X, y, sample_weight
            Rows that the model was not fitted on.
        ax : matplotlib Axes, optional
        time : optional
            By default, a round time to which half of the rows were followed.

        Returns
        -------
        matplotlib Axes
        """
        return plot_calibration(
            self.tree_, self._new_rows(X, y, sample_weight, **row_data), ax, time=time
        )

    def to_sql(
        self,
        table: str | Sequence[str],
        dialect: str = "duckdb",
        prefix: str = "",
        *,
        times: Any = None,
    ) -> str:
        """Write the tree as one ``SELECT`` that agrees with ``predict``. Needs the sql extra.

        Parameters
        ----------
        table, dialect, prefix
            As for every tree.
        times : one time or a list of them, optional
            Adds ``predict_survival`` at each, as ``survival_365`` or ``survival_30_days``.
        """
        tree, kind, extra = self.tree_, Hazards.of_tree(self.tree_), {}
        if times is not None:
            times = read_times(times, kind.are_durations)
            unit, size = time_unit(tree.nodes.stats["follow_up"][0], kind.are_durations)
            names = (f"survival {time / size:.15g} {unit}".strip() for time in times)
            chances = survival_at(tree.nodes, tree.estimate[:, 0], times).T
            extra = {re.sub("[ .]", "_", name): x for name, x in zip(names, chances, strict=True)}
        return tree_sql(tree, table, dialect, prefix, extra)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's C: the share of pairs in which the row with the earlier event ranks higher."""
        return self._score(X, y, sample_weight)

    def _check_rows(self, X: Any, y: Any, **row_data: Any) -> None:
        super()._check_rows(X, y, **row_data)
        _refuse_dask(X, y)


_complete(SurvivalTree)
