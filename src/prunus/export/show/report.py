"""The report: one HTML file that runs no script and fetches nothing."""

from __future__ import annotations

import io
from base64 import b64encode
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np

from prunus._html import render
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

_OUTLINE_LEAVES = 500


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
    used = np.argsort(-importances, kind="stable")[: np.count_nonzero(importances)]
    return render(
        "report.html",
        summary=Summary(tree),
        svg_url=_svg_url,
        picture=plot_tree(tree, None, None, pyplot=False).figure,
        outline=outline(tree, _OUTLINE_LEAVES),
        rules=_rules(tree),
        importances=[(plain(tree.schema.columns[j].name), importances[j]) for j in used],
        pruning=plot_path(path, se_rule, None, pyplot=False).figure,
        validation=validation,
        diagnosis=diagnosis,
    )


def _svg_url(figure: Any) -> str:
    """For an ``img``, where an SVG can run no script and its ids cannot clash with another's."""
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"


def _rules(tree: Tree) -> Table:
    """The exact rules, with the same rounded figures as the picture."""
    summary, leaves = Summary(tree), np.flatnonzero(tree.nodes.is_leaf).tolist()
    columns = {"leaf": tree.nodes.number[leaves], "rule": leaf_rules(tree)}
    for role, cells in summary.columns().items():
        heading = f"rate of {summary.name}" if len(summary.labels) in (1, 2) else summary.name
        columns[heading if role == "estimate" else role] = [cells[leaf] for leaf in leaves]
    return Table(columns, OPTIMISTIC)
