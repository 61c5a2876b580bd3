"""The printed tree."""

from prunus._fitting.fit import Fit
from prunus.export.show.advice import advice
from prunus.export.show.folding import fold, smaller_trees
from prunus.export.show.summary import Summary
from prunus.tree.conditions import brief_conditions, routing_note
from prunus.tree.nodes import Nodes
from prunus.tree.table import aligned
from prunus.tree.wording import plain

_TREE_WIDTH, _MAX_INDENT = 84, 16


def tree_text(fit: Fit, max_leaves: int | None, show_missing: bool = False) -> str:
    """One line a node: its condition and its rows and, for a leaf, its figures."""
    tree = fit.tree
    folded = fold(tree, max_leaves or tree.n_leaves, len(tree))
    summary, nodes = Summary(tree, folded.positions), folded.tree.nodes
    twigs, marks = _twigs(nodes), folded.marks
    room = (_TREE_WIDTH - len(twig + mark) for twig, mark in zip(twigs, marks, strict=True))
    words = zip(twigs, brief_conditions(folded.tree, room, show_missing), marks, strict=True)
    columns = [
        (["node", *map(str, nodes.number.tolist())], False),
        (["", *(f"{twig}{condition} {mark}".rstrip() for twig, condition, mark in words)], True),
    ]
    is_leaf = nodes.is_leaf.tolist()
    for role, cells in (summary.counts(summary.figures) | summary.estimates()).items():
        if role != "rows":
            cells = [cell if leaf else "" for cell, leaf in zip(cells, is_leaf, strict=True)]
        columns.append(([summary.heading(role), *cells], role == "predicts"))
    if nodes.forced.any():
        columns.append((["split", *("forced" * forced for forced in nodes.forced.tolist())], True))
    notes = [
        folded.notice("to_text() shows"),
        smaller_trees(fit) if len(folded.tree) < len(tree) else "",
        *advice(summary, fit.plan.root_level),
        "" if show_missing else routing_note(folded.tree),
        *map(plain, tree.notes),
    ]
    return "\n".join([summary.headline, *aligned(columns), *filter(None, notes)])


def _twigs(nodes: Nodes) -> list[str]:
    """The lines that tie each node to its parent. Very deep nodes state their depth instead."""
    twigs, stems = [""], [""]
    links = zip(nodes.parent.tolist()[1:], nodes.depth.tolist()[1:], strict=True)
    for position, (parent, depth) in enumerate(links, 1):
        stem = stems[parent]
        twig, onward = ("|-- ", "|   ") if position == parent + 1 else ("`-- ", "    ")
        if depth > _MAX_INDENT:
            twig, onward = f"[depth {depth}] ", ""
        twigs.append(stem + twig)
        stems.append(stem + onward)
    return twigs
