"""A tree as collapsible HTML that needs no script, for notebooks and the report."""

from __future__ import annotations

from prunus._html import render
from prunus.export.show.folding import fold
from prunus.export.show.summary import Summary
from prunus.export.show.tables import OPTIMISTIC
from prunus.tree.conditions import edge_conditions
from prunus.tree.tree import Tree

_MAX_DEPTH, _MAX_LEVELS = 24, 12
_OPEN_LEAVES, _OPEN_DEPTH = 30, 3


def outline(tree: Tree, max_leaves: int) -> str:
    """Nested ``details`` elements, one line a node, folded beyond ``max_leaves``."""
    folded = fold(tree, max_leaves, _MAX_DEPTH)
    summary, nodes = Summary(folded.tree), folded.tree.nodes
    figures = {"node": list(map(str, nodes.number.tolist()))} | summary.columns()
    longest = {role: max(map(len, [role, *cells])) for role, cells in figures.items()}
    bars = summary.estimate - min(summary.estimate.min(), 0)
    return render(
        "outline.html",
        headline=Summary(tree).headline,
        folded=folded,
        summary=summary,
        nodes=nodes,
        conditions=edge_conditions(folded.tree, _MAX_LEVELS),
        notes=summary.split_notes(),
        figures=figures,
        widths={role: min(length, 30) + 1 for role, length in longest.items()},
        bars=100 * bars / (bars.max() or 1),
        open_depth=_MAX_DEPTH if folded.tree.n_leaves <= _OPEN_LEAVES else _OPEN_DEPTH,
        footnote=OPTIMISTIC,
    )
