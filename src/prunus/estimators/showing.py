"""The methods that show and ship a fitted tree."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

from sklearn import get_config
from sklearn.utils import estimator_html_repr

from prunus._checks import expect, is_whole
from prunus._data import read_row
from prunus._stability import is_stability_of, stability_table
from prunus.estimators.fitted import FittedModel
from prunus.estimators.save import save_model
from prunus.export.files import FilePath, write_atomically
from prunus.export.ship.sql import tree_sql
from prunus.export.show.charts import plot_calibration, plot_gains
from prunus.export.show.folding import fold
from prunus.export.show.gains import gains_curves, gains_table
from prunus.export.show.outline import outline
from prunus.export.show.pruning_plot import plot_path
from prunus.export.show.report import Diagnosis, report_html
from prunus.export.show.tables import explanation, nodes_table, rules_table
from prunus.export.show.text import tree_text
from prunus.export.show.tree_plot import plot_tree
from prunus.export.show.validation import NewRows, Validation
from prunus.tree.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PRINTED_LEAVES, _NOTEBOOK_LEAVES = 30, 100


class Showing(FittedModel):
    """Hands the fitted tree to ``prunus.export``."""

    verbose: int

    def __str__(self) -> str:
        return self.to_text(_PRINTED_LEAVES) if hasattr(self, "tree_") else repr(self)

    def _repr_html_inner(self) -> str:
        """What scikit-learn shows in a notebook, unless its display is set to text."""
        if hasattr(self, "tree_"):
            return outline(self.tree_, _NOTEBOOK_LEAVES, alone=True)
        return str(estimator_html_repr(self))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = {"text/plain": repr(self)}
        if get_config()["display"] == "diagram":
            bundle["text/html"] = self._repr_html_inner()
        return bundle

    def to_text(self, max_leaves: int | None = None, *, show_missing: bool = False) -> str:
        """The tree as text. ``print(model)`` shows the same, folded past 30 leaves.

        Parameters
        ----------
        max_leaves : int, optional
            Fold a larger tree to this many branches, keeping those that remove most loss.
        show_missing : bool
            As for ``rules``.
        """
        valid = max_leaves is None or (is_whole(max_leaves) and max_leaves >= 1)
        expect(valid, "max_leaves", max_leaves, "None or a whole number of at least 1")
        return tree_text(self.tree_, max_leaves, show_missing)

    def nodes(self, *, show_missing: bool = False) -> Table:
        """List every node, the root first and each parent before its children.

        Parameters
        ----------
        show_missing : bool
            As for ``rules``.

        Returns
        -------
        Table
            ``node, parent, depth, is_leaf``, the ``condition`` that leads into the node, its
            counts as in ``rules``, and its ``prediction``. Its split has a ``feature``, a ``cut``
            (the greatest value that goes left) or ``levels`` (those that go right), ``statistic,
            p_value, log10_p`` and ``forced``. Levels of a date are those of its ``part``: "hour",
            "weekday" or "month". A leaf has a ``stop_reason``, and keeps the test of the split
            that was refused or pruned.
        """
        return nodes_table(self.tree_, show_missing)

    def rules(self, *, show_missing: bool = False) -> Table:
        """List every leaf with its rule, which selects exactly the leaf's training rows.

        Parameters
        ----------
        show_missing : bool
            Say where missing values and unseen labels go even if training had none there. The
            rules then hold for any row.

        Returns
        -------
        Table
            ``leaf, rule``; the counted ``rows, share, weight, observed``; and the estimated
            ``prediction, low, high``. Classes add the ``label`` reported on, its ``events``,
            ``probability`` and ``lift``, and each ``probability_<class>``. Numbers add ``std``, and
            rates add ``exposure``, ``events`` and ``relative``.
        """
        return rules_table(self.tree_, show_missing)

    def explain(self, row: Any) -> Table:
        """Follow one row from the root to its leaf.

        Parameters
        ----------
        row : one-row frame, series, dict or sequence of values

        Returns
        -------
        Table
            One line per step: ``node, condition``, the row's ``value``, a ``flag`` if that is
            ``missing`` or ``unseen``, and the node's ``rows``, ``prediction`` and each
            ``probability_<class>``.
        """
        tree = self.tree_
        features = read_row(row, tree.schema, tree.used_features)
        leaf = int(tree.router.leaves(features.values, 1)[0])
        return explanation(tree, leaf, lambda j: float(features.column(j)[0]))

    def validate(self, X: Any, y: Any, sample_weight: Any = None) -> Validation:
        """Compare what each leaf expects with what happens on new rows.

        Parameters
        ----------
        X, y, sample_weight
            Rows that the model was not fitted on.

        Returns
        -------
        Table
            ``leaf``, its counts as in ``rules``, and ``expected, observed, low, high, p_value``:
            means, or shares of ``label``. A small p-value says that the leaf's estimate does not
            hold. The table also has ``scores``, a dict with ``psi`` and with ``auc`` and ``ks`` or
            ``deviance``, and for classes a ``confusion`` table. One ``label`` adds the scores
            ``auc_low, auc_high, sensitivity, specificity, ppv`` and ``npv``.
        """
        return Validation(self.tree_, self._new_rows(X, y, sample_weight))

    def gains(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Table:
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
        new = self._optional_rows(X, y, sample_weight)
        return gains_table(self.tree_, new)

    def stability(
        self,
        X: Any,
        y: Any,
        n_resamples: int = 100,
        *,
        sample_weight: Any = None,
        groups: Any = None,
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
        plan = replace(self._fit.plan, verbose=self.verbose)
        return stability_table(plan, self.tree_, X, y, sample_weight, groups, n_resamples)

    def _new_rows(self, X: Any, y: Any, sample_weight: Any) -> NewRows:
        return NewRows.read(self.tree_, self._fit.plan, X, y, sample_weight, type(self).__name__)

    def _optional_rows(self, X: Any, y: Any, sample_weight: Any) -> NewRows | None:
        if (X is None) != (y is None) or (X is None and sample_weight is not None):
            raise ValueError("X and y must be given together, and sample_weight only with them.")
        return None if X is None else self._new_rows(X, y, sample_weight)

    def plot(
        self,
        ax: Axes | None = None,
        highlight: Any = None,
        *,
        width: float | None = None,
        labels: Mapping[str, str] | None = None,
        columns: Sequence[str] | None = None,
    ) -> Axes:
        """Draw the tree, folded if it has over 30 leaves or 12 levels. Needs the plot extra.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            The picture is scaled to fit. By default a new figure is made, of the size it needs.
        highlight : row or int, optional
            A row, as for ``explain``, or a node number, whose path is marked.
        width : float, optional
            Of the new figure, in inches. The tree is laid out for it, with no text under 7 points.
        labels : dict, optional
            Other names for columns of the data, for the target, or for the ``columns`` below.
        columns : list of str, optional
            The figures beside each leaf, in order, such as ``["rows", "estimate", "interval"]``.
            By default, those of the printout, or as many of them as fit.

        Returns
        -------
        matplotlib Axes
        """
        if not isinstance(highlight, Integral | None):
            highlight = self.explain(highlight)["node"][-1]
        position = None if highlight is None else self.tree_.nodes.position(int(highlight))
        return plot_tree(self.tree_, ax, position, width, labels, columns)

    def plot_pruning(self, ax: Axes | None = None) -> Axes:
        """Draw ``pruning_path_``: loss against size, and the chosen tree. Needs the plot extra.

        Parameters
        ----------
        ax : matplotlib Axes, optional

        Returns
        -------
        matplotlib Axes
        """
        return plot_path(self.pruning_path_, self._fit.se_rule, ax)

    def plot_gains(
        self, X: Any = None, y: Any = None, sample_weight: Any = None, *, ax: Axes | None = None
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
        new = self._optional_rows(X, y, sample_weight)
        return plot_gains(gains_curves(self.tree_, new), ax)

    def plot_calibration(
        self, X: Any, y: Any, sample_weight: Any = None, *, ax: Axes | None = None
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
        return plot_calibration(self.tree_, self.validate(X, y, sample_weight), ax)

    def report(
        self,
        path: FilePath,
        X: Any = None,
        y: Any = None,
        diagnosis: Diagnosis | None = None,
        *,
        sample_weight: Any = None,
        stability: Table | None = None,
    ) -> None:
        """Write the model's documentation as one HTML file. Needs the plot extra.

        It holds the tree and its rules, the data, what the fit set aside or changed, gains,
        validation, stability, the settings and the pruning curve.

        Parameters
        ----------
        path : str or path
        X, y, sample_weight : optional
            New rows, which add validation, their gains and the stability of the top splits.
        diagnosis : optional
            The result of ``prunus.diagnose``. Its tables show cells of single rows.
        stability : Table, optional
            The result of ``stability`` on the training rows, to show in place of that on ``X``.
        """
        fit = self._fit
        if not isinstance(diagnosis, Diagnosis | None):
            raise TypeError(f"diagnosis must come from diagnose(), not be {type(diagnosis)}.")
        new = self._optional_rows(X, y, sample_weight)
        if stability is None and new is not None:
            top = fold(fit.tree, _PRINTED_LEAVES, len(fit.tree)).tree
            plan = replace(fit.plan, verbose=self.verbose)
            stability = stability_table(plan, top, X, y, sample_weight)
            stability.note = "Measured on the new rows, for the splits at the top of the tree."
        elif not (stability is None or is_stability_of(fit.tree, stability)):
            raise TypeError("stability must come from this model's stability().")
        names = self.get_params(deep=False).keys() - {"n_jobs", "verbose"}
        parameters = {name: getattr(fit.plan, name) for name in sorted(names)}
        write_atomically(
            path, report_html(fit, parameters, new, stability, diagnosis, self.verbose)
        )

    def to_sql(self, table: str | Sequence[str], dialect: str = "duckdb", prefix: str = "") -> str:
        """Write the tree as one ``SELECT`` that agrees with ``predict``. Needs the sql extra.

        Parameters
        ----------
        table : str or tuple of str
            A name such as ``"sales.orders"``, or its parts if they hold dots. Names are quoted.
        dialect : {"duckdb", "sqlite", "postgres", "mysql", "spark", "bigquery", "snowflake"}
        prefix : str
            Put before the name of each new column.

        Returns
        -------
        str
            A query for the table's columns, ``leaf``, ``prediction`` and each
            ``probability_<class>``.
        """
        return tree_sql(self.tree_, table, dialect, prefix)

    def save(self, path: FilePath) -> None:
        """Write the model as JSON, atomically, for ``prunus.load``.

        Branches that were pruned away are left out, as their tiny leaves can expose single rows.

        Parameters
        ----------
        path : str or path
        """
        save_model(self, path)
