"""The methods that show and ship a fitted tree."""

from __future__ import annotations

from sklearn.utils.validation import check_is_fitted

from prunus.export.tables import nodes_table, rules_table
from prunus.export.text import tree_text
from prunus.tree.table import Table
from prunus.tree.tree import Tree


class ShowingMixin:
    """Hands the fitted tree to ``prunus.export``. List it before ``BaseEstimator``."""

    tree_: Tree

    def __str__(self) -> str:
        return tree_text(self.tree_) if hasattr(self, "tree_") else repr(self)

    def _shown_tree(self) -> Tree:
        check_is_fitted(self)
        return self.tree_

    def nodes(self) -> Table:
        """List every node."""
        return nodes_table(self._shown_tree())

    def rules(self) -> Table:
        """List every leaf with its exact rule."""
        return rules_table(self._shown_tree())
