"""A tree as collapsible HTML that needs no script, for notebooks and the report."""

from prunus._fitting.fit import Fit
from prunus._html import render
from prunus.export.show.advice import advice
from prunus.export.show.folding import fold, smaller_trees
from prunus.export.show.summary import Summary, split_notes
from prunus.tree.conditions import brief_conditions, routing_note

_MAX_DEPTH, _CONDITION_LENGTH = 24, 110
_OPEN_LEAVES, _OPEN_DEPTH = 30, 3


def outline(fit: Fit, max_leaves: int, *, alone: bool) -> str:
    """Nested ``details`` elements, one line a node. If ``alone``, the tree's notes follow."""
    tree = fit.tree
    folded = fold(tree, max_leaves, _MAX_DEPTH)
    summary, nodes = Summary(tree, folded.positions), folded.tree.nodes
    columns = {"node": list(map(str, nodes.number.tolist()))}
    columns |= summary.counts(summary.figures) | summary.estimates()
    bars = summary.figures.estimate - min(summary.figures.estimate.min(), 0)
    level = fit.plan.root_level
    footnotes = [*advice(summary, level), routing_note(tree), *tree.notes] if alone else []
    if len(folded.tree) < len(tree):
        footnotes[:0] = folded.notice("rules() lists"), smaller_trees(fit)
    return render(
        "outline.html",
        summary=summary,
        nodes=nodes,
        conditions=brief_conditions(folded.tree, [_CONDITION_LENGTH] * len(nodes)),
        notes=[mark or note for mark, note in zip(folded.marks, split_notes(nodes), strict=True)],
        columns=columns,
        widths={k: max(map(len, [summary.heading(k), *cells])) for k, cells in columns.items()},
        bars=100 * bars / (bars.max() or 1),
        open_depth=_MAX_DEPTH if folded.tree.n_leaves <= _OPEN_LEAVES else _OPEN_DEPTH,
        footnotes=footnotes,
    )
