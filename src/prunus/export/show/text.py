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
    on_every_node = {"rows", "estimate", "predicts" if summary.follows_decision else ""}
    figures = summary.columns() | {"split": summary.split_notes()}
    for role, cells in figures.items():
        if role not in {*on_every_node, "split"}:
            cells = [cell if leaf else "" for cell, leaf in zip(cells, is_leaf, strict=True)]
        if any(cells):
            columns.append([summary.name if role == "estimate" else role, *cells])
    flush_left = [cells[0] in ("", "predicts", "split") for cells in columns]
    return "\n".join([summary.headline, *aligned(columns, flush_left), OPTIMISTIC])


def _twigs(nodes: Nodes) -> list[str]:
    """The lines that tie each node to its parent. Very deep nodes state their depth instead."""
    twigs, stems = [""], [""]
    links = zip(nodes.parent.tolist()[1:], nodes.depth.tolist()[1:], strict=True)
    for position, (parent, depth) in enumerate(links, 1):
        stem = stems[parent]
        twig, onward = ("├─ ", "│  ") if position == parent + 1 else ("└─ ", "   ")
        if depth > _MAX_INDENT:
            twig, onward = f"[depth {depth}] ", ""
        twigs.append(stem + twig)
        stems.append(stem + onward)
    return twigs
