"""A tree as collapsible HTML that needs no script, for notebooks and the report."""

from __future__ import annotations

from html import escape

import numpy as np

from prunus.export.show.folding import fold
from prunus.export.show.summary import Summary
from prunus.export.show.tables import OPTIMISTIC
from prunus.tree.conditions import edge_conditions
from prunus.tree.tree import Tree

_MAX_DEPTH, _MAX_LEVELS = 24, 12
_OPEN_LEAVES, _OPEN_DEPTH = 30, 3

# Colours are inherited or translucent, so that the outline suits light and dark notebooks.
_STYLE = """<style>
.prunus-tree{font:13px/1.4 system-ui,sans-serif;font-variant-numeric:tabular-nums;overflow-x:auto;
  max-width:1120px}
.prunus-tree .line{display:flex;align-items:center;gap:12px;padding:3px 0}
.prunus-tree .line:hover{background:#8882}
.prunus-tree summary{cursor:pointer;list-style:none}
.prunus-tree summary::-webkit-details-marker{display:none}
.prunus-tree .line::before{content:"•";flex:0 0 10px;margin-right:-8px;opacity:.55}
.prunus-tree summary.line::before{content:"▸"}
.prunus-tree details[open]>summary.line::before{content:"▾"}
.prunus-tree .heading::before{content:""}
.prunus-tree .below{margin-left:4px;padding-left:12px;border-left:1px solid #8885}
.prunus-tree .line>span{flex:none;text-align:right;overflow-wrap:anywhere}
.prunus-tree .line>.condition{flex:1;min-width:12em;text-align:left}
.prunus-tree .heading,.prunus-tree small{opacity:.7}
.prunus-tree small{margin-left:.5em;white-space:nowrap}
.prunus-tree .bar{width:90px;height:10px}
.prunus-tree .bar>i{display:block;height:100%;background:#56b4e9}
</style>"""


def outline(tree: Tree, max_leaves: int) -> str:
    """Nested ``details`` elements, one line a node, folded beyond ``max_leaves``."""
    folded = fold(tree, max_leaves, _MAX_DEPTH)
    nodes = folded.tree.nodes
    heading, *lines = _lines(folded.tree, folded.leaves_below.tolist())
    open_depth = _MAX_DEPTH if folded.tree.n_leaves <= _OPEN_LEAVES else _OPEN_DEPTH
    depths, parts = [*nodes.depth.tolist(), 0], []
    for line, depth, next_depth in zip(lines, depths, depths[1:], strict=False):
        if next_depth > depth:
            tag = "<details open>" if depth < open_depth else "<details>"
            parts.append(f'{tag}<summary class="line">{line}</summary><div class="below">')
        else:
            parts.append(
                f'<div class="line">{line}</div>' + "</div></details>" * (depth - next_depth)
            )
    body = "\n".join(parts)
    return (
        f'{_STYLE}<div class="prunus-tree"><p><b>{escape(Summary(tree).headline)}</b></p>'
        f'<div class="line heading">{heading}</div>\n{body}'
        f"<p>{folded.notice} {OPTIMISTIC}</p></div>"
    )


def _lines(tree: Tree, leaves_below: list[int]) -> list[str]:
    """The cells of the heading and of each node."""
    summary = Summary(tree)
    notes = [
        f"{count:,} leaves folded" if is_leaf and count > 1 else note
        for note, is_leaf, count in zip(
            summary.split_notes(), tree.nodes.is_leaf.tolist(), leaves_below, strict=True
        )
    ]
    conditions = zip(["", *edge_conditions(tree, _MAX_LEVELS)], ["", *notes], strict=True)
    columns = [
        [
            f'<span class="condition">{escape(words)} <small>{escape(note)}</small></span>'
            for words, note in conditions
        ]
    ]
    figures = {"node": list(map(str, tree.nodes.number.tolist()))} | summary.columns()
    for role, cells in figures.items():
        if role == "estimate":
            columns.append(_bars(summary))
        cells = [summary.name if role == "estimate" else role, *cells]
        width = min(max(map(len, cells)), 30 if role == "95% interval" else 14) + 1
        columns.append([f'<span style="width:{width}ch">{escape(cell)}</span>' for cell in cells])
    return ["".join(cells) for cells in zip(*columns, strict=True)]


def _bars(summary: Summary) -> list[str]:
    lengths = summary.estimate - min(summary.estimate.min(), 0)
    percents = np.append(0, 100 * lengths / (lengths.max() or 1))
    return [f'<span class="bar"><i style="width:{p:.0f}%"></i></span>' for p in percents.tolist()]
