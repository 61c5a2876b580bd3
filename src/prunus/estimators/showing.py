"""The methods that show a fitted tree."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

from prunus._checks import expect, is_whole
from prunus._data import read_row
from prunus.estimators.fitted import FittedModel
from prunus.export.show.outline import outline
from prunus.export.show.pruning_plot import plot_path
from prunus.export.show.tables import explanation, nodes_table, rules_table
from prunus.export.show.text import tree_text
from prunus.export.show.tree_plot import plot_tree
from prunus.tree.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PRINTED_LEAVES, _NOTEBOOK_LEAVES = 30, 100


class Showing(FittedModel):
    """Text, tables and pictures, which need no rows."""

    verbose: int

    def __str__(self) -> str:
        return self.to_text(_PRINTED_LEAVES) if hasattr(self, "tree_") else repr(self)

    def _fitted_html(self) -> str:
        return outline(self._fit, _NOTEBOOK_LEAVES, alone=True)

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
        return tree_text(self._fit, max_leaves, show_missing)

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
