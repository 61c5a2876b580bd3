"""Estimates the nodes of a finished tree again, from rows.

The splits were chosen on something else: a working response, capped rows, a part of the rows or
other rows altogether.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from prunus._safeguards.caps import Caps
from prunus._safeguards.dependence import Dependence
from prunus.tree.nodes import Nodes
from prunus.tree.tally import Tally
from prunus.tree.target import TargetKind
from prunus.tree.tree import Tree


def reestimate(
    tree: Tree, tally: Callable[[Tree, Caps], Tally], caps: Caps, dependence: Dependence | None
) -> Tree:
    """The same splits, with the counts and the estimates of the rows that ``tally`` sums up.

    Estimates have the true weights, and what was observed the true targets too.
    """
    kind, rows = tree.target, tally(tree, caps)
    nodes = summarised(tree.nodes, kind, rows)
    if caps.n_weights:
        weighted = summarised(tree.nodes, kind, tally(tree, replace(caps, n_weights=0)))
        nodes = replace(weighted, effective_rows=nodes.effective_rows)
    if caps.n_targets:
        with np.errstate(all="ignore"):  # only the means are used, and they cannot overflow
            capped = summarised(tree.nodes, kind, tally(tree, Caps())).value - nodes.value
        nodes = replace(nodes, stats={**nodes.stats, "capped": capped[:, 0]})
    return replace(tree, nodes=dependence.discounted(nodes) if dependence else nodes)


def summarised(nodes: Nodes, kind: TargetKind, rows: Tally) -> Nodes:
    """The same splits, with all else from the tally. A node without rows copies its parent."""
    value, stats = kind.summarise(nodes, rows)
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
        kept=np.full(len(nodes), np.nan),
    )
