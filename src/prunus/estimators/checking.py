"""The methods that check a fitted tree against rows, and report on it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from prunus._checks import expect, is_whole
from prunus._stability import is_stability_of, stability_table
from prunus.estimators.fitted import FittedModel
from prunus.export.files import FilePath, write_atomically
from prunus.export.show.charts import plot_calibration, plot_gains
from prunus.export.show.folding import fold
from prunus.export.show.gains import gains_curves, gains_table
from prunus.export.show.monitoring import Arrivals, Monitoring, monitored
from prunus.export.show.report import Appendix, report_html
from prunus.export.show.validation import NewRows, Validation
from prunus.tree.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_RESAMPLED_LEAVES = 30


class Checking(FittedModel):
    """Validation, gains, stability and the report that holds them."""

    def validate(
        self, X: Any, y: Any = None, sample_weight: Any = None, **row_data: Any
    ) -> Monitoring:
        """Compare what each leaf expects with what happens on new rows.

        Parameters
        ----------
        X, y, sample_weight
            Rows that the model was not fitted on. Without ``y``, only ``X`` is compared with the
            training rows: each leaf's ``rows``, ``training_share``, ``share`` and part of ``psi``.

        Returns
        -------
        Table
            ``leaf``, its counts as in ``rules``, and ``expected, observed, low, high, p_value``:
            means, or shares of ``label``. A small p-value says that the leaf's estimate does not
            hold. The table also has ``scores``, a dict with ``psi`` and with ``auc`` and ``ks`` or
            ``deviance``, and for classes a ``confusion`` table. One ``label`` adds the scores
            ``auc_low, auc_high, sensitivity, specificity, ppv`` and ``npv``. ``risen`` lists the
            columns in use that have more missing or unseen values than in training.
        """
        tree, owner = self.tree_, type(self).__name__
        if y is not None:
            return Validation(tree, self._new_rows(X, y, sample_weight, **row_data))
        if any(data is not None for data in row_data.values()):
            raise TypeError(f"Unexpected keyword argument without y: {', '.join(row_data)}.")
        return monitored(tree, Arrivals.read(tree, self._fit.plan, X, None, sample_weight, owner))

    def gains(
        self, X: Any = None, y: Any = None, sample_weight: Any = None, **row_data: Any
    ) -> Table:
        """List the leaves from the highest estimate down, with what they capture between them.

        Parameters
        ----------
        X, y, sample_weight : optional
            New rows to count. By default, the training rows.

        Returns
        -------
        Table
            ``leaf, rule, rows, share, weight, events, observed, estimate, lift, cumulative_share,
            cumulative_capture``, and for one ``label`` its weight of evidence, ``woe``. For a
            number, ``events`` is the total of ``y``.
        """
        new = self._optional_rows(X, y, sample_weight, **row_data)
        return gains_table(self.tree_, new)

    def stability(
        self,
        X: Any,
        y: Any,
        n_resamples: int = 100,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        **row_data: Any,
    ) -> Table:
        """Search for each split again on random halves of its rows, to see if it would recur.

        Parameters
        ----------
        X, y, sample_weight, groups
            The training data. The rows of a group, or copies of a row, stay in one half.
        n_resamples : int
            How many halves to try at each split. ``random_state`` seeds them.

        Returns
        -------
        Table
            One line per split, the root first: ``node, feature``, the ``share`` of resamples that
            choose that column, ``cut_low`` and ``cut_high`` around 95% of their cuts, and the
            ``rival`` column that wins most often instead, with its ``rival_share``.
        """
        expect(is_whole(n_resamples) and n_resamples >= 1, "n_resamples", n_resamples, "at least 1")
        self._check_rows(X, y, **row_data)
        plan = replace(self._fit.plan, verbose=self.verbose)
        return stability_table(
            plan, self.tree_, X, y, sample_weight, groups, n_resamples, **row_data
        )

    def _new_rows(self, X: Any, y: Any, sample_weight: Any, **row_data: Any) -> NewRows:
        self._check_rows(X, y, **row_data)
        return NewRows.read(
            self.tree_, self._fit.plan, X, y, sample_weight, type(self).__name__, **row_data
        )

    def _optional_rows(self, X: Any, y: Any, sample_weight: Any, **row_data: Any) -> NewRows | None:
        if (X is None) != (y is None) or (X is None and sample_weight is not None):
            raise ValueError("X and y must be given together, and sample_weight only with them.")
        if X is None and any(data is not None for data in row_data.values()):
            raise TypeError(f"Unexpected keyword argument without X and y: {', '.join(row_data)}.")
        return None if X is None else self._new_rows(X, y, sample_weight, **row_data)

    def plot_gains(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        ax: Axes | None = None,
        **row_data: Any,
    ) -> Axes:
        """Draw ``gains`` for the training rows, and for any new ones. Needs the plot extra.

        Parameters
        ----------
        X, y, sample_weight : optional
            New rows, which add a second curve.
        ax : matplotlib Axes, optional

        Returns
        -------
        matplotlib Axes
        """
        new = self._optional_rows(X, y, sample_weight, **row_data)
        return plot_gains(gains_curves(self.tree_, new), ax)

    def plot_calibration(
        self, X: Any, y: Any, sample_weight: Any = None, *, ax: Axes | None = None, **row_data: Any
    ) -> Axes:
        """Draw ``validate``: observed against expected in each leaf. Needs the plot extra.

        Parameters
        ----------
        X, y, sample_weight
            Rows that the model was not fitted on.
        ax : matplotlib Axes, optional

        Returns
        -------
        matplotlib Axes
        """
        return plot_calibration(self.tree_, self._new_rows(X, y, sample_weight, **row_data), ax)

    def report(
        self,
        path: FilePath,
        X: Any = None,
        y: Any = None,
        diagnosis: Appendix | None = None,
        *,
        sample_weight: Any = None,
        stability: Table | None = None,
        **row_data: Any,
    ) -> None:
        """Write the model's documentation as one HTML file. Needs the plot extra.

        It holds the tree and its rules, the data, what the fit set aside or changed, gains,
        validation, stability, the settings and the pruning curve.

        Parameters
        ----------
        path : str or path
        X, y, sample_weight : optional
            New rows, which add validation, their gains and the stability of the top splits. ``X``
            alone adds the leaves' shares, and the columns with more missing or unseen values.
        diagnosis : optional
            The result of ``prunus.diagnose``. Its tables show cells of single rows.
        stability : Table, optional
            The result of ``stability`` on the training rows, to show in place of that on ``X``.
        """
        fit = self._fit
        if not isinstance(diagnosis, Appendix | None):
            raise TypeError(f"diagnosis must come from diagnose(), not be {type(diagnosis)}.")
        new, shares = None, None
        if X is not None and y is None:
            shares = self.validate(X, None, sample_weight, **row_data)
        elif new := self._optional_rows(X, y, sample_weight, **row_data):
            shares = monitored(fit.tree, new.arrivals)
        if stability is None and new is not None:
            top = fold(fit.tree, _RESAMPLED_LEAVES, len(fit.tree)).tree
            plan = replace(fit.plan, verbose=self.verbose)
            stability = stability_table(plan, top, X, y, sample_weight, **row_data)
            stability.note = "Measured on the new rows, for the splits at the top of the tree."
        elif not (stability is None or is_stability_of(fit.tree, stability)):
            raise TypeError("stability must come from this model's stability().")
        names = self.get_params(deep=False).keys() - {"n_jobs", "verbose"}
        parameters = {name: getattr(fit.plan, name) for name in sorted(names)}
        write_atomically(
            path, report_html(fit, parameters, new, shares, stability, diagnosis, self.verbose)
        )
