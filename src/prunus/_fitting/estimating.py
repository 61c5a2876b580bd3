"""The figures of a tree's nodes: from the rows that growth saw, and then from the true rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from prunus._engine.safeguards.excess import restore_excess
from prunus._fitting.preparing import Prepared
from prunus._fitting.rows import Source
from prunus._fitting.training import Presorted
from prunus._safeguards.caps import Caps
from prunus.tree.nodes import Nodes
from prunus.tree.tally import Cases, Tally
from prunus.tree.target import TargetKind
from prunus.tree.tree import Tree


def estimated(tree: Tree, tally: Callable[[Tree], Tally]) -> Nodes:
    """The tree's splits, with all else from the rows that ``tally`` sums up in it."""
    nodes = summarised(tree.nodes, tree.target, tally(tree))
    if tree.target.model.has_lost_digits(nodes, tree.nodes):
        return summarised(nodes, tree.target, tally(replace(tree, nodes=nodes)))
    return nodes


def summarised(nodes: Nodes, kind: TargetKind, rows: Tally) -> Nodes:
    """The same splits, with all else from the tally. A node without rows copies its parent."""
    value, stats = kind.model.summarise(nodes, rows)
    if rows.has_others is not None:
        nodes = nodes.without_values_seen(rows.has_others)
    # As a share, since the square of a tiny weight is 0.
    with np.errstate(divide="ignore", invalid="ignore"):
        squares = rows.weight_squares / rows.weight / rows.weight
        effective_rows = 1 / np.fmax(squares, 1 / rows.rows)
    nodes = replace(nodes, rows=rows.rows)
    at: Any = slice(None) if rows.rows.all() else nodes.stand_in  # curves are slow to copy
    return replace(
        nodes,
        weight=rows.weight,
        effective_rows=effective_rows,
        design_effect=np.ones(len(nodes)),
        value=value[at],
        stats={name: values[at] for name, values in stats.items()},
        has_missing=nodes.has_missing if rows.has_missing is None else rows.has_missing,
        shrinkage=np.full(len(nodes), np.nan),
    )


def restored(tree: Tree, prepared: Prepared[Source]) -> Tree:
    """With the counts and the totals of all the rows, and intervals that allow for their units."""
    rows, findings, nodes = prepared.rows, prepared.findings, tree.nodes
    caps, effective_rows = findings.caps, nodes.effective_rows / prepared.settings.copies
    if findings.copies or caps.n_weights:
        nodes = estimated(tree, partial(rows.tally, caps=replace(caps, n_weights=0)))
    if findings.multiplicity > 1 or caps.n_weights:
        nodes = nodes.replaced(effective_rows=np.maximum(effective_rows, nodes.rows > 0))
    if isinstance(prepared.source, Presorted):
        nodes = prepared.source.widened(replace(tree, nodes=nodes), findings)
    if caps.limits:
        nodes = _with_excess(nodes, tree.target, rows.beyond(tree, caps.limits), caps, rows.counted)
    return tree if nodes is tree.nodes else replace(tree, nodes=nodes)


def _with_excess(nodes: Nodes, kind: TargetKind, cases: Cases, caps: Caps, counted: bool) -> Nodes:
    """Give back what winsorising took. No column predicts the extremes, so all nodes share them."""
    clipped = cases.values.clip(caps.low, caps.high)
    value, variance, capped = restore_excess(
        nodes, cases, caps.seen(cases.values), clipped, counted, getattr(kind, "nonnegative", False)
    )
    effects = nodes.design_effect
    if caps.has_extremes:
        value, capped = value + capped[0], capped - capped[0]
        # They widen the intervals, but not the variances, which would let them prune the tree.
        spread = (cases.values - clipped) ** 2 @ (cases.weights / nodes.weight[0])
        own = variance + variance[nodes.parent.clip(0)] / nodes.effective_rows.clip(1)
        effects = effects + spread / np.maximum(own, 1e-200 * spread or 1)
    at = nodes.stand_in
    stats = {**nodes.stats, "variance": variance[at], "capped": capped[at]}
    return replace(nodes, value=value[at, None], stats=stats, design_effect=effects)
