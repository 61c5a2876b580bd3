"""The printed tree."""

from __future__ import annotations

from prunus.export.show.summary import Summary
from prunus.export.show.tables import OPTIMISTIC
from prunus.tree.conditions import edge_conditions
from prunus.tree.nodes import Nodes
from prunus.tree.table import aligned
from prunus.tree.tree import Tree

_MAX_LEVELS = 6
_MAX_INDENT = 24


def tree_text(tree: Tree) -> str:
    """One line a node: its condition, its figures and the evidence for its split."""
    summary, nodes = Summary(tree), tree.nodes
    is_leaf = nodes.is_leaf.tolist()
    conditions = zip(_twigs(nodes), edge_conditions(tree, _MAX_LEVELS), strict=True)
    columns = [
        ["node", *map(str, nodes.number.tolist())],
        ["", *(twig + condition for twig, condition in conditions)],
    ]
    flush_left = [False, True]
    for role, cells in summary.columns().items():
        if role not in ("rows", "estimate") and not (
            role == "predicts" and summary.follows_decision
        ):
            cells = [cell if leaf else "" for cell, leaf in zip(cells, is_leaf, strict=True)]
        columns.append([summary.name if role == "estimate" else role, *cells])
        flush_left.append(role == "predicts")
    if any(notes := summary.split_notes()):
        columns.append(["split", *notes])
        flush_left.append(True)
    return "\n".join([summary.headline, *aligned(columns, flush_left), OPTIMISTIC])


def _twigs(nodes: Nodes) -> list[str]:
    """The lines that tie each node to its parent. Very deep nodes state their depth instead."""
    twigs, stems = [""], [""]
    links = zip(nodes.parent.tolist()[1:], nodes.depth.tolist()[1:], strict=True)
    for position, (parent, depth) in enumerate(links, 1):
        stem, is_first = stems[parent], position == parent + 1
        if depth > _MAX_INDENT:
            twigs.append(f"{stem}[depth {depth}] ")
            stems.append(stem)
        else:
            twigs.append(stem + ("├─ " if is_first else "└─ "))
            stems.append(stem + ("│  " if is_first else "   "))
    return twigs
