"""What the two estimators of a sum share. The work is done elsewhere."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from prunus._checks import expect, is_dask, is_flag, is_number, is_whole
from prunus._data import read_row
from prunus._fitting.training import Training
from prunus._html import render
from prunus._planning.plan import Plan
from prunus._routing.predicting import sum_parts
from prunus._sums.fitting import SumFit, fit_sum, refit_sum
from prunus._sums.growing import Limits
from prunus.estimators.exchanging import Shipping
from prunus.export.files import FilePath, write_atomically
from prunus.export.show.gains import gains_table
from prunus.export.show.monitoring import Monitoring
from prunus.export.show.report import Appendix
from prunus.export.sums.checking import Scored
from prunus.export.sums.lines import Sheet, explanation, lines_taken, terms_table
from prunus.export.sums.picture import plot_sum
from prunus.export.sums.report import sum_report
from prunus.tree.nodes import Floats
from prunus.tree.sums import TreeSum, scores_of
from prunus.tree.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_AS_FOR_TREES = (
    *("smoothing", "robust", "min_samples_leaf", "categorical_features", "date_parts"),
    *("n_jobs", "verbose"),
)


class BaseSum(Shipping[SumFit]):
    """Fitting, showing and checking a sum."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **row_data: Any
    ) -> Self:
        """Add terms while they are significant. If this fails, the model stays as it was.

        Parameters
        ----------
        X, y, sample_weight, groups
            As for a tree, but in memory. Weights are relative, or exposures.

        Returns
        -------
        self
        """
        plan, limits = self._plan(), self._limits()
        self._check_rows(X, y, **row_data)
        self._state = fit_sum(plan, limits, Training.read(plan, X, y, sample_weight, groups))
        return self

    def refit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """A new model with the same cuts and ranges, and the effects and intervals of these rows.

        Parameters
        ----------
        X, y, sample_weight, groups
            As for ``fit``. They replace the training rows.
        """
        fit, plan, refitted = self._fit, self._plan(), copy(self)
        if (plan.criterion, plan.tweedie_power) != (fit.plan.criterion, fit.plan.tweedie_power):
            raise ValueError("criterion or power has changed since the fit. Call fit again.")
        self._check_rows(X, y)
        rows = Training.for_tree(plan, fit.model, X, y, sample_weight, groups)
        refitted._state = refit_sum(fit, plan, rows)
        return refitted

    @property
    def n_terms_(self) -> int:
        """The count that ``max_terms`` limits."""
        return self._model.n_terms

    def contributions(self, X: Any) -> Floats:
        """What each part adds for each row.

        Returns
        -------
        array of shape (rows, parts)
            In the order of ``part`` in ``terms``, so the baseline first. A row adds up to its
            prediction, to the logarithm of that, or to the log odds of the reported class.
        """
        features = self._read(X)
        added = (scores_of([part], features.values, features.n_rows) for part in self._model.parts)
        return np.column_stack(list(added))

    def __str__(self) -> str:
        return self.to_text() if self._state else repr(self)

    def _fitted_html(self) -> str:
        sheet = Sheet(self._model)
        return render(
            "tables.html", tables={sheet.headline: sheet.table(*self._model.notes)}, max_rows=None
        )

    def to_text(self, *, show_missing: bool = False) -> str:
        """The sum as text, which ``print(model)`` shows. ``show_missing`` is as for ``rules``."""
        return Sheet(self._model, show_missing).text()

    def terms(self, *, show_missing: bool = False) -> Table:
        """List the baseline, each leaf and each slope. ``show_missing`` is as for ``rules``.

        Returns
        -------
        Table
            The number of the ``part`` and its ``name``; ``rule, rows``; the ``effect`` on the scale
            of ``contributions``, with ``low, high`` and the ``p_value`` of its being 0; and where
            parts multiply, the ``odds_ratio`` or ``factor``. A leaf's effect is beside the average
            row, and a slope's is for one unit or one doubling.
        """
        return terms_table(self._model, show_missing)

    def explain(self, row: Any) -> Table:
        """List what each part adds for a one-row frame, a series, a dict or a sequence of values.

        Returns
        -------
        Table
            ``part``, the ``rule`` that applies, the row's ``value``, a ``flag`` if that is missing
            or unseen, the ``effect``, and the ``prediction`` or ``probability`` so far.
        """
        model = self._model
        return explanation(model, read_row(row, model.schema, model.used_features))

    def plot(
        self,
        ax: Axes | None = None,
        highlight: Any = None,
        *,
        width: float | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> Axes:
        """Draw all the parts on one scale, by default 7 inches wide. Needs the plot extra.

        Parameters
        ----------
        ax, width, labels
            As for a tree.
        highlight : row, optional
            As for ``explain``. The lines that apply to it are marked.
        """
        model, marked = self._model, []
        if highlight is not None:
            marked = lines_taken(model, read_row(highlight, model.schema, model.used_features))
        return plot_sum(model, ax, marked, width, labels)

    def validate(self, X: Any, y: Any = None, sample_weight: Any = None) -> Monitoring:
        """As for a tree. Each ``leaf`` is a decile of the training rows' predictions."""
        scored = self._scored(X, y, sample_weight)
        return scored.validation(scored.new) if scored.new else scored.shares

    def gains(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Table:
        """As for a tree, by the deciles of ``validate``."""
        if (X is None) != (y is None) or (X is None and sample_weight is not None):
            raise ValueError("X and y must be given together, and sample_weight only with them.")
        if X is None:
            return gains_table(self._model.deciles, None)
        scored = self._scored(X, y, sample_weight)
        return gains_table(scored.deciles, scored.new)

    def report(
        self,
        path: FilePath,
        X: Any = None,
        y: Any = None,
        diagnosis: Appendix | None = None,
        *,
        sample_weight: Any = None,
    ) -> None:
        """Write the model's documentation as one HTML file, as for a tree. Needs the plot extra."""
        if X is None and not (y is None and sample_weight is None):
            raise ValueError("y and sample_weight can be given only with X.")
        if not isinstance(diagnosis, Appendix | None):
            raise TypeError(f"diagnosis must come from diagnose(), not be {type(diagnosis)}.")
        scored = None if X is None else self._scored(X, y, sample_weight)
        names = sorted(self.get_params().keys() - {"n_jobs", "verbose"})
        parameters = {name: self._fit.parameters[name] for name in names}
        write_atomically(path, sum_report(self._model, parameters, scored, diagnosis, self.verbose))

    @property
    def _model(self) -> TreeSum:
        return self._fit.model

    def _plan(self) -> Plan:
        """That of a tree with the same parameters."""
        raise NotImplementedError

    def _as_for_trees(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _AS_FOR_TREES}

    def _limits(self) -> Limits:
        most, depth, level = self.max_terms, self.max_depth, self.level
        expect(is_whole(most) and most >= 1, "max_terms", most, "a whole number of at least 1")
        valid = depth is None or (is_whole(depth) and depth >= 1)
        expect(valid, "max_depth", depth, "None or a whole number of at least 1")
        expect(is_flag(self.slopes), "slopes", self.slopes, "True or False")
        expect(is_number(level) and 0 < level <= 1, "level", level, "above 0 and at most 1")
        return Limits(int(most), depth, bool(self.slopes), float(level))

    def _check_rows(self, X: Any, y: Any, **row_data: Any) -> None:
        name = type(self).__name__
        if is_dask(X) or is_dask(y):
            raise TypeError(
                f"{name} needs its rows in memory. Call compute() on the Dask collection or on a "
                f"sample of it, or use {name.replace('Sum', '')}, which fits on a cluster."
            )
        if row_data.keys() & {"treatment", "propensity"}:
            raise TypeError(f"{name} estimates no uplift. For a treatment, use UpliftTree.")
        super()._check_rows(X, y, **row_data)

    def _scores(self, X: Any) -> Floats:
        self._check_rows(X, None)
        return sum_parts(self._model, X, type(self).__name__, self.n_jobs)

    def _scored(self, X: Any, y: Any, sample_weight: Any) -> Scored:
        self._check_rows(X, y)
        return Scored.read(self._model, self._fit.plan, self._read(X), X, y, sample_weight)
