"""The methods that show and ship a fitted tree."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

from sklearn import get_config
from sklearn.utils import estimator_html_repr

from prunus._data import read_features, read_row, read_target
from prunus._fitting.held_out import sum_rows
from prunus.estimators.fitted import FittedModel
from prunus.estimators.save import save_model
from prunus.export.files import FilePath, write_atomically
from prunus.export.ship.sql import tree_sql
from prunus.export.show.checks import Validation, explanation, validation
from prunus.export.show.outline import outline
from prunus.export.show.pruning_plot import plot_path
from prunus.export.show.report import Diagnosis, report_html
from prunus.export.show.tables import nodes_table, rules_table
from prunus.export.show.text import tree_text
from prunus.export.show.tree_plot import plot_tree
from prunus.tree.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NOTEBOOK_LEAVES = 100


class Showing(FittedModel):
    """Hands the fitted tree to ``prunus.export``."""

    def __str__(self) -> str:
        return tree_text(self.tree_) if hasattr(self, "tree_") else repr(self)

    def _repr_html_inner(self) -> str:
        """What scikit-learn shows in a notebook, unless its display is set to text."""
        if hasattr(self, "tree_"):
            return outline(self.tree_, _NOTEBOOK_LEAVES)
        return str(estimator_html_repr(self))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = {"text/plain": repr(self)}
        if get_config()["display"] == "diagram":
            bundle["text/html"] = self._repr_html_inner()
        return bundle

    def nodes(self) -> Table:
        """List every node, the root first and each parent before its children.

        Returns
        -------
        Table
            ``node, parent, depth, is_leaf, feature, condition, rows, prediction, statistic,
            p_value, log10_p, stop_reason, forced``. ``condition`` leads into the node. The test
            is that of its split; a leaf keeps that of the split that was refused or pruned.
        """
        return nodes_table(self.tree_)

    def rules(self) -> Table:
        """List every leaf with its exact rule, the conditions on one column merged.

        Returns
        -------
        Table
            ``leaf, rule, rows, share, prediction, low, high``. Classes add the ``probability``
            and ``lift`` of the predicted class, and each ``probability_<class>``; numbers add
            ``std``. The 95% limits come from the training rows, so they are optimistic;
            ``validate`` gives honest ones.
        """
        return rules_table(self.tree_)

    def explain(self, row: Any) -> Table:
        """Follow one row from the root to its leaf.

        Parameters
        ----------
        row : one-row frame, series, dict or sequence of values

        Returns
        -------
        Table
            One line a step: ``node, condition``, the row's ``value``, a ``flag`` if that is
            ``missing`` or ``unseen``, and the node's ``rows``, ``prediction`` and each
            ``probability_<class>``.
        """
        tree = self.tree_
        features = read_row(row, tree.schema)
        leaf = int(tree.router.leaves(features.values, 1)[0])
        return explanation(tree, leaf, lambda j: float(features.column(j)[0]))

    def validate(self, X: Any, y: Any) -> Validation:
        """Compare what each leaf expects with what happens on new rows.

        Parameters
        ----------
        X, y
            Rows that the model was not fitted on. Only then are the intervals honest.

        Returns
        -------
        Table
            ``leaf, rows, expected, observed, low, high, p_value``: means, or shares of the
            leaf's ``prediction``. A small p-value says that the leaf's estimate does not hold.
            The table also has ``scores``, a dict, and for classes a ``confusion`` table.
        """
        tree = self.tree_
        features = read_features(X, tree.schema, tree.used_features, owner=type(self).__name__)
        target = read_target(y, features.n_rows, tree.target)
        leaves = tree.router.leaves(features.values, features.n_rows)
        return validation(tree, leaves, target.values, sum_rows(tree.nodes, leaves, target, False))

    def plot(self, ax: Axes | None = None, highlight: Any = None) -> Axes:
        """Draw the tree, folded if it has over 30 leaves or 12 levels. Needs the plot extra.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            The picture is scaled to fit. By default a new figure is made, of the size it needs.
        highlight : row or int, optional
            A row, as for ``explain``, or a node number, whose path is marked.

        Returns
        -------
        matplotlib Axes
        """
        tree = self.tree_
        if highlight is None:
            return plot_tree(tree, ax, None)
        node = highlight if isinstance(highlight, Integral) else self.explain(highlight)["node"][-1]
        return plot_tree(tree, ax, tree.nodes.position(int(node)))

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

    def report(
        self, path: FilePath, X: Any = None, y: Any = None, diagnosis: Diagnosis | None = None
    ) -> None:
        """Write one HTML file that needs no network. Needs the plot extra.

        It holds the picture, a collapsible tree, the rules, the columns' importances and the
        pruning curve.

        Parameters
        ----------
        path : str or path
        X, y : optional
            New rows, which add the tables of ``validate``.
        diagnosis : optional
            The result of ``prunus.diagnose``. Its tables show cells of single rows.
        """
        tree = self.tree_
        if (X is None) != (y is None):
            raise ValueError("X and y must be given together.")
        if not isinstance(diagnosis, Diagnosis | None):
            raise TypeError(f"diagnosis must come from diagnose(), not be {type(diagnosis)}.")
        checked = None if X is None else self.validate(X, y)
        facts = self.pruning_path_, self._fit.se_rule, self.feature_importances_
        write_atomically(path, report_html(tree, *facts, checked, diagnosis))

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
        """Write the model as JSON, in one step, for ``prunus.load``.

        Branches that were pruned away are left out, as their tiny leaves can expose single rows.

        Parameters
        ----------
        path : str or path
        """
        save_model(self, path)
