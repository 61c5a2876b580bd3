"""A tree beside new rows: the path of one, and expected against observed for many."""

from __future__ import annotations

from collections.abc import Callable
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import mean_absolute_error

from prunus.export.show.tables import counts, probability_columns
from prunus.tree.conditions import path_conditions
from prunus.tree.nodes import Integers
from prunus.tree.schema import MISSING, UNSEEN, Column
from prunus.tree.table import Table
from prunus.tree.target import HeldOut
from prunus.tree.tree import Tree
from prunus.tree.wording import value_text

_HONEST = (
    "These intervals are honest if the tree never saw these rows; "
    "those from training rows are optimistic."
)


def explanation(tree: Tree, leaf: int, cell: Callable[[int], float]) -> Table:
    """The steps down to ``leaf`` of a row whose value in column ``j`` is ``cell(j)``."""
    nodes = tree.nodes
    path = np.array(nodes.path(leaf))
    tested = [_describe(tree.schema.columns[j], cell(j)) for j in nodes.feature[path[:-1]].tolist()]
    values, flags = zip((None, None), *tested, strict=True)
    columns = {
        "node": nodes.number[path],
        "condition": path_conditions(tree, leaf),
        "value": values,
        "flag": flags,
        "rows": counts(nodes.rows[path]),
        "prediction": tree.prediction[path],
    }
    return Table(columns | probability_columns(tree, path))


def _describe(column: Column, value: float) -> tuple[str | None, str | None]:
    if value != value or (column.has_levels and value == MISSING):
        return None, "missing"
    if column.has_levels and value == UNSEEN:
        return None, "unseen"
    return value_text(column, value), None


class Validation(Table):
    """The table of ``validate``, with the overall ``scores`` and, for classes, ``confusion``."""

    def __init__(
        self, columns: dict[str, Any], note: str, scores: dict[str, float], confusion: Table | None
    ) -> None:
        super().__init__(columns, note)
        self.scores = scores
        self.confusion = confusion

    def _overall(self) -> dict[str, Table]:
        tables = {"Scores": Table({name: [score] for name, score in self.scores.items()})}
        return tables if self.confusion is None else tables | {"Confusion matrix": self.confusion}

    def _text(self, max_rows: int | None) -> str:
        extras = (f"{title}\n{table._text(max_rows)}" for title, table in self._overall().items())
        return "\n\n".join([super()._text(max_rows), *extras])

    def to_html(self, max_rows: int | None = None) -> str:
        """The three tables as HTML."""
        extras = (f"<h3>{escape(k)}</h3>{t.to_html(max_rows)}" for k, t in self._overall().items())
        return "".join([super().to_html(max_rows), *extras])


def validation(tree: Tree, reached: Integers, y: NDArray[Any], rows: HeldOut) -> Validation:
    """Compare each leaf with the rows that ``reached`` it, whose targets are ``y``."""
    kind, leaves = tree.target, tree.nodes.is_leaf
    columns = {"leaf": tree.nodes.number, "rows": counts(rows.rows)}
    scores = {"rows": len(y)} | kind.scores(tree, rows)
    if kind.labels:
        columns["prediction"] = tree.prediction
        note = "Expected and observed are shares of the predicted class."
        confusion = _confusion(kind.labels, y, tree.decision[reached])
    else:
        scores["mae"] = mean_absolute_error(y, tree.prediction[reached])
        note, confusion = "Expected and observed are means.", None
    columns |= kind.compare(tree, rows, tree.decision)
    of_leaves = {name: values[leaves] for name, values in columns.items()}
    return Validation(of_leaves, f"{note}\n{_HONEST}", scores, confusion)


def _confusion(classes: list[Any], actual: Integers, predicted: Integers) -> Table:
    count = len(classes)
    cells = np.bincount(predicted * count + actual, minlength=count**2).reshape(count, count)
    columns = {f"predicted_{label}": cells[k] for k, label in enumerate(classes)}
    return Table({"actual": classes} | columns)
