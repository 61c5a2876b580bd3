"""The gains table: how much of the target the highest leaves capture."""

import numpy as np

from prunus._targets.uplift.qini import qini_curve, qini_margins
from prunus.export.show.figures import Figures, ratio, whole
from prunus.export.show.validation import NewRows
from prunus.tree.conditions import leaf_rules
from prunus.tree.nodes import Floats
from prunus.tree.table import Table
from prunus.tree.tree import Tree


def _ranked_leaves(tree: Tree, new: NewRows | None) -> Figures:
    """The leaves from the highest estimate down, with the training rows or ``new`` ones."""
    leaves = np.flatnonzero(tree.nodes.is_leaf)
    estimate = tree.estimate[leaves, tree.reported[leaves]]
    return Figures(
        tree, leaves[np.argsort(-estimate, kind="stable")], None if new is None else new.sums
    )


def gains_curves(tree: Tree, new: NewRows | None) -> dict[str, Figures]:
    """The ranked leaves of the training rows, and of any ``new`` ones, by title."""
    curves = {"training rows": _ranked_leaves(tree, None)}
    return curves if new is None else curves | {"new rows": _ranked_leaves(tree, new)}


def gains_columns(figures: Figures) -> dict[str, Floats]:
    """Each leaf's lift, and its share and that of the leaves before it."""
    terms, weight, events = figures.tree.target.terms, figures.weight, figures.events
    share, cumulative = weight / weight.sum(), weight.cumsum() / weight.sum()
    if terms.gains == "qini":
        qini = qini_curve(weight, figures.observed, figures.overall[0])
        margin = qini_margins(figures.tree.nodes, figures.positions, qini, figures.new)
        limits = {"cumulative_low": qini - margin, "cumulative_high": qini + margin}
        return {"share": share, "cumulative_share": cumulative, "qini": qini} | limits
    if not terms.gains:
        raise ValueError(
            f"gains and plot_gains need totals, which a tree of the {terms.estimate} does not "
            "predict. Use rules() or validate()."
        )
    # Ratios to a total that is negative, or cancels to nothing, would mislead.
    is_positive = events.sum() > 1e-9 * np.abs(events).sum()
    columns = {
        "share": share,
        "lift": ratio(figures.observed, figures.overall * is_positive),
        "cumulative_share": cumulative,
        "cumulative_capture": ratio(events.cumsum(), events.sum() * is_positive),
    }
    kind = figures.tree.target
    if kind.terms.is_share and kind.model.reported(figures.tree.nodes) is not None:
        columns["woe"] = _weight_of_evidence(figures)
    return columns


def gains_table(tree: Tree, new: NewRows | None) -> Table:
    """One line a leaf, the highest estimate first."""
    figures = _ranked_leaves(tree, new)
    rules = dict(zip(np.flatnonzero(tree.nodes.is_leaf).tolist(), leaf_rules(tree), strict=True))
    gains, counts = gains_columns(figures), figures.counts()
    observed = counts.pop("observed")
    columns = {
        "leaf": tree.nodes.number[figures.positions],
        "rule": [rules[position] for position in figures.positions.tolist()],
        "rows": counts["rows"],
        "share": gains["share"],
        **counts,
        **({} if "qini" in gains else {"events": whole(figures.events)}),
        "observed": observed,
        "estimate": figures.estimate,
    }
    table = Table(columns | gains)
    if "qini" in gains:
        table.note = (
            "qini is the change in the mean outcome of all rows from treating those so far, with "
            f"its 95% limits.{' The rows that chose the splits flatter it.' * (new is None)}"
        )
    if new is not None and new.has_class_weight:
        table.note = "The estimate is weighted by class_weight, and the other figures are not."
    return table


def _weight_of_evidence(figures: Figures) -> Floats:
    """The log of a leaf's share of the events over its share of the other rows."""
    events, others = figures.events, figures.weight * (1 - np.nan_to_num(figures.observed))
    # A leaf with none of one kind would be infinite, so it gets half a row of each.
    added = np.where(events * others > 0, 0, ratio(figures.weight, figures.rows) / 2)
    odds = ratio(events + added, events.sum()) / ratio(others + added, others.sum())
    return np.asarray(np.log(odds))
