"""Estimates the nodes of a finished tree again, from rows.

The splits were chosen on something else: a working response, capped rows, a part of the rows or
other rows altogether.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from prunus._engine.safeguards.excess import restore_excess
from prunus._fitting.rows import Summable
from prunus._safeguards.caps import Caps
from prunus._safeguards.dependence import Dependence
from prunus.tree.nodes import Nodes
from prunus.tree.tally import Tally
from prunus.tree.target import TargetKind
from prunus.tree.tree import Tree


def reestimate(tree: Tree, rows: Summable, caps: Caps, dependence: Dependence | None) -> Tree:
    """The same splits, with the counts and the estimates of these rows.

    Estimates have the true weights, and what was observed the true targets too.
    """
    kind = tree.target
    nodes = summarised(tree.nodes, kind, rows.tally(tree, caps))
    if caps.n_weights:
        weighted = summarised(tree.nodes, kind, rows.tally(tree, replace(caps, n_weights=0)))
        nodes = replace(weighted, effective_rows=nodes.effective_rows)
    return restored(replace(tree, nodes=nodes), rows, caps, dependence)


def restored(tree: Tree, rows: Summable, caps: Caps, dependence: Dependence | None) -> Tree:
    """From the figures of capped targets and independent rows to those of the true rows."""
    nodes, kind = tree.nodes, tree.target
    if caps.limits:
        cases, is_counted = rows.beyond(tree, caps.limits), rows.counted
        values = caps.seen(cases.values), cases.values.clip(caps.low, caps.high)
        value, variance, capped = restore_excess(
            nodes, cases, *values, is_counted, getattr(kind, "nonnegative", False)
        )
        at = nodes.stand_in
        stats = {**nodes.stats, "variance": variance[at], "capped": capped[at]}
        nodes = replace(nodes, value=value[at, None], stats=stats)
    return replace(tree, nodes=dependence.discounted(nodes) if dependence else nodes)


def with_total_of(branch: Nodes, nodes: Nodes, position: int) -> Nodes:
    """A branch with the share of a winsorised total that the node which it replaces was given."""
    have, want = branch.value[0, 0], nodes.value[position, 0]
    if "capped" not in branch.stats or (
        branch.stats["capped"][0] == nodes.stats["capped"][position]
    ):
        return branch
    is_positive = want >= 0 and have > 0 and branch.value.min() >= 0
    value = branch.value * (want / have) if is_positive else branch.value + (want - have)
    capped = branch.stats["capped"] + (branch.value - value)[:, 0]
    return replace(branch, value=value, stats={**branch.stats, "capped": capped})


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
    return replace(
        nodes,
        weight=rows.weight,
        effective_rows=effective_rows,
        value=value[nodes.stand_in],
        stats={name: values[nodes.stand_in] for name, values in stats.items()},
        has_missing=nodes.has_missing if rows.has_missing is None else rows.has_missing,
        shrinkage=np.full(len(nodes), np.nan),
    )
