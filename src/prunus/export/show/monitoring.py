"""New rows beside the training rows, without their target: where they go, and what they lack."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special, stats

from prunus._data import Features, read_features
from prunus._data.target import weight_unit, weights_as_given
from prunus._html import render
from prunus._planning.plan import Plan
from prunus.export.show.figures import whole
from prunus.tree.nodes import Floats, Integers
from prunus.tree.schema import MISSING, UNSEEN
from prunus.tree.sums import Model
from prunus.tree.table import Table
from prunus.tree.tree import Tree

# A rise must pass a test at this level, and be of this share of the rows, since among very many
# rows any rise is significant.
_LEVEL = _LEAST_RISE = 0.01
_RISEN_NOTE = "Shares of the rows. Such values all take one branch of each split on their column."


@dataclass(frozen=True)
class Arrivals:
    """The new rows that have some weight."""

    features: Features
    leaves: Integers
    """The position of each row's leaf."""
    rows: Floats
    """Each node's rows, or their weight if weights count rows."""
    weight: Floats | None
    """Each node's weight, with any ``class_weight``; None if the rows are simply counted."""
    n_given: int
    """With the rows that have no weight."""

    @classmethod
    def read(cls, tree: Tree, plan: Plan, X: Any, y: Any, weights: Any, owner: str) -> Arrivals:
        """``y`` is needed only for ``class_weight``. Errors name the ``owner``."""
        features = read_features(X, tree.schema, tree.used_features, owner=owner)
        if not (n_given := features.n_rows):
            raise ValueError("X has no rows." if y is None else "X and y have no rows.")
        leaves, totals = tree.router.leaves(features.values, n_given), tree.nodes.totals
        given = None if weights is None else weights_as_given(weights, n_given)
        weight = None if given is None else totals(leaves, given)
        rows = weight if plan.frequency_weights and weight is not None else None
        if plan.class_weight is not None and (plan.frequency_weights or given is not None):
            if y is None:
                raise ValueError("The leaves' weights include class_weight, so this needs y.")
            weight = totals(leaves, plan.weights(y, weights, tree.target))
        if given is not None and not given.all():
            weight_unit(0, given.max(), False)  # refuses weights that are all zero
            features, leaves = features.take(given > 0), leaves[given > 0]
        return cls(features, leaves, totals(leaves) if rows is None else rows, weight, n_given)


class Monitoring(Table):
    """A table of ``validate``, its overall ``scores``, and the values that have ``risen``."""

    def __init__(
        self, columns: dict[str, Any], scores: dict[str, float], risen: Table, note: str = ""
    ) -> None:
        super().__init__(columns, note)
        self.scores, self.risen = scores, risen

    def _overall(self) -> dict[str, Table]:
        tables = {
            "Scores": Table({"score": list(self.scores), "value": list(self.scores.values())})
        }
        if self.risen.n_rows:
            tables["Columns with more missing or unseen values than in training"] = self.risen
        return tables

    def _text(self, max_rows: int | None) -> str:
        extras = (f"{title}\n{table._text(max_rows)}" for title, table in self._overall().items())
        return "\n\n".join([super()._text(max_rows), *extras])

    def to_html(self, max_rows: int | None = None) -> str:
        """All the tables as HTML."""
        extras = render("tables.html", tables=self._overall(), max_rows=max_rows)
        return super().to_html(max_rows) + extras


def monitored(tree: Tree, new: Arrivals) -> Monitoring:
    """Each leaf's share then and now."""
    nodes, is_leaf = tree.nodes, tree.nodes.is_leaf
    then, now = (nodes.rows, new.rows) if new.weight is None else (nodes.weight, new.weight)
    then, now = then[is_leaf] / then[0], now[is_leaf] / now[0]
    psi = population_stability(then, now, nodes.rows[0], new.rows[0])
    columns = {"leaf": nodes.number[is_leaf], "rows": whole(new.rows[is_leaf])}
    columns |= {"training_share": then, "share": now, "psi": psi}
    scores = {"rows": whole(new.rows[:1]).item(), "psi": float(psi.sum())}
    return Monitoring(columns, scores, risen_values(tree, tree, new.features, new.leaves))


def population_stability(then: Floats, now: Floats, rows_then: float, rows_now: float) -> Floats:
    """What each group adds to the PSI, from its shares of the training rows and of the new ones."""
    # One empty group would make the index infinite, so it gets its due, up to half a row.
    then, now = (
        np.where(own > 0, own, np.minimum(other, 0.5 / n_rows))
        for own, other, n_rows in ((then, now, rows_then), (now, then, rows_now))
    )
    then, now = then / then.sum(), now / now.sum()
    return np.asarray(special.kl_div(now, then) + special.kl_div(then, now))


def risen_values(model: Model, tree: Tree, features: Features, leaves: Integers) -> Table:
    """The columns in use that have more missing or unseen values than in training, worst first.

    The ``leaves`` are of ``tree``, which is the model or its deciles.
    """
    found = list(_gaps(model, tree, features, leaves))
    names, kinds, then, now = (np.array([gap[k] for gap in found]) for k in range(4))
    n_then, n_now, known = round(tree.nodes.rows[0]), features.n_rows, np.nan_to_num(then)
    # Fisher's exact test, on one side.
    before, after = np.rint(known * n_then), np.rint(now * n_now)
    p_value = stats.hypergeom.sf(after - 1, float(n_then + n_now), before + after, n_now)
    risen = np.flatnonzero((now - known >= _LEAST_RISE) & (p_value * len(found) < _LEVEL))
    risen = risen[np.argsort((known - now)[risen], kind="stable")]
    columns = {"column": names, "values": kinds, "training_share": then, "share": now}
    return Table({name: values[risen] for name, values in columns.items()}, _RISEN_NOTE)


def _gaps(
    model: Model, tree: Tree, features: Features, leaves: Integers
) -> Iterator[tuple[str, str, float, float]]:
    """Each used column's name, a kind of gap in it, and its shares in training and now."""
    nodes = tree.nodes
    for j in model.used_inputs:
        column, values = model.schema.columns[j], features.column(j)
        is_missing = values == MISSING if column.has_levels else np.isnan(values)
        then, now = model.missing_shares[j] if model.missing_shares else np.nan, is_missing.mean()
        # Where the share is unknown, a rise is sure if values are missing at a split that saw none.
        is_reached = nodes.totals(leaves[is_missing]) > 0
        if (
            then == then
            or now == 1
            or (is_reached & ~nodes.has_missing)[tree.split_inputs == j].any()
        ):
            yield column.name, "missing", then, now
        if column.has_levels:
            yield column.name, "unseen", 0.0, np.mean(values == UNSEEN)
