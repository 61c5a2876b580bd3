"""The report: one HTML file that runs no script and fetches nothing."""

from __future__ import annotations

import io
from base64 import b64encode
from html import escape
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np

from prunus.export.show.outline import outline
from prunus.export.show.pruning_plot import plot_path
from prunus.export.show.summary import Summary
from prunus.export.show.tables import OPTIMISTIC
from prunus.export.show.tree_plot import plot_tree
from prunus.tree.conditions import leaf_rules
from prunus.tree.nodes import Floats
from prunus.tree.table import Table
from prunus.tree.tree import Tree
from prunus.tree.wording import plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OUTLINE_LEAVES, _DIAGNOSIS_ROWS = 500, 25
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body{font:15px/1.5 system-ui,sans-serif;color:#1f2933;background:#fff;max-width:1400px;
  margin:2em auto;padding:0 1.5em;overflow-wrap:anywhere}
h1{font-size:1.6em;margin-bottom:0} h3{font-size:1em;margin-bottom:.3em}
h2{font-size:1.2em;margin-top:2em;border-bottom:1px solid #d5dbe1}
img{display:block;max-width:100%;height:auto;margin:1em 0}
table+p,table+p+p{color:#5f6b76;font-size:13px;margin:.5em 0}
table{display:block;width:fit-content;max-width:100%;max-height:62em;overflow:auto;
  border-collapse:collapse;font-size:13px;font-variant-numeric:tabular-nums}
th,td{padding:4px 10px;text-align:right;vertical-align:top;white-space:nowrap}
th{color:#5f6b76;font-weight:500;background:#fff;position:sticky;top:0}
tbody tr:nth-child(odd){background:#f3f5f7}
td[style]{white-space:normal;overflow-wrap:break-word}
.rules td{white-space:nowrap}
.rules td:nth-child(2){white-space:normal;overflow-wrap:anywhere;min-width:20em}
.rules th,.rules td:last-child{white-space:normal;overflow-wrap:normal;max-width:12em}
.importance{height:10px;margin-top:5px;background:#56b4e9}
@media print{table{overflow:visible;max-height:none} h2{break-after:avoid}}
"""


@runtime_checkable
class Diagnosis(Protocol):
    """What the report needs of the result of ``prunus.diagnose``."""

    @property
    def verdict(self) -> str:
        """Paragraphs of plain text."""

    def tables(self) -> dict[str, Table]:
        """Tables by title."""

    def figures(self) -> dict[str, Figure]:
        """Figures by title."""


def report_html(
    tree: Tree,
    path: Table,
    se_rule: float | None,
    importances: Floats,
    validation: Table | None,
    diagnosis: Diagnosis | None,
) -> str:
    """The whole page."""
    title = escape(f"Decision tree for {plain(tree.target.name)}")
    sections = {
        "Tree": _image(plot_tree(tree, None, None, pyplot=False).figure, Summary(tree).headline),
        "Explore the branches": outline(tree, _OUTLINE_LEAVES),
        "Rules": f'<div class="rules">{_rules(tree).to_html()}</div>',
        "Column importances": _importances(tree.schema.names, importances),
        "Pruning": _image(plot_path(path, se_rule, None, pyplot=False).figure, "Loss against size"),
    }
    if validation is not None:
        sections["Validation"] = validation.to_html()
    if diagnosis is not None:
        sections["Diagnosis"] = _diagnosis(diagnosis)
    body = "\n".join(f"<h2>{heading}</h2>\n{html}" for heading, html in sections.items())
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        f"<title>{title}</title><style>{_STYLE}</style></head>\n"
        f"<body><h1>{title}</h1>\n{body}</body></html>\n"
    )


def _image(figure: Any, description: str) -> str:
    """As an ``img``, an SVG can run no script, and its ids cannot clash with another's."""
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    data = b64encode(svg.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{data}">'


def _rules(tree: Tree) -> Table:
    """The exact rules, with the same rounded figures as the picture."""
    summary, leaves = Summary(tree), np.flatnonzero(tree.nodes.is_leaf).tolist()
    columns = {"leaf": tree.nodes.number[leaves], "rule": leaf_rules(tree)}
    for role, cells in summary.columns().items():
        heading = f"rate of {summary.name}" if len(summary.labels) in (1, 2) else summary.name
        columns[heading if role == "estimate" else role] = [cells[leaf] for leaf in leaves]
    return Table(columns, OPTIMISTIC)


def _importances(names: list[str], importances: Floats) -> str:
    used = np.argsort(-importances, kind="stable")[: np.count_nonzero(importances)]
    rows = "".join(
        f'<tr><td style="text-align:left">{escape(plain(names[j]))}</td>'
        f"<td>{importances[j]:.1%}</td>"
        f'<td><div class="importance" style="width:{300 * importances[j]:.0f}px"></div></td></tr>'
        for j in used
    )
    return (
        f"<table><tbody>{rows}</tbody></table><p>"
        "Each column's share of the impurity that the splits remove. "
        f"The tree gains from {len(used):,} of {len(names):,} columns.</p>"
    )


def _diagnosis(diagnosis: Diagnosis) -> str:
    paragraphs = diagnosis.verdict.split("\n\n")
    parts = [f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs]
    parts += [_image(figure, title) for title, figure in diagnosis.figures().items()]
    for title, table in diagnosis.tables().items():
        parts.append(f"<h3>{escape(title)}</h3>{table.to_html(_DIAGNOSIS_ROWS)}")
    return "\n".join(parts)
