"""A tree beside new rows: the path of one, and expected against observed for many."""

from __future__ import annotations

from collections.abc import Callable
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from prunus.export.show.tables import counts, probability_columns
from prunus.tree.conditions import path_conditions
from prunus.tree.intervals import mean_interval, share_interval
from prunus.tree.nodes import Floats, Integers
from prunus.tree.schema import MISSING, UNSEEN, Column
from prunus.tree.table import Table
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


def validation(tree: Tree, reached: Integers, y: NDArray[Any]) -> Validation:
    """Compare each leaf with the class codes or numbers ``y`` of the rows that ``reached`` it."""
    leaves = np.flatnonzero(tree.nodes.is_leaf)
    rows = np.bincount(reached, minlength=len(tree))
    columns: dict[str, Any] = {"leaf": tree.nodes.number[leaves], "rows": rows[leaves]}
    size = np.where(rows > 0, rows, np.nan)  # a leaf that no row reached has nothing observed
    if tree.target.classes is None:
        figures, scores = _means(tree, reached, y, size), _number_scores(tree, reached, y)
        note, confusion = "Expected and observed are means.", None
    else:
        columns["prediction"] = tree.prediction[leaves]
        figures, scores = _shares(tree, reached, y, size), _class_scores(tree, reached, y)
        note = "Expected and observed are shares of the predicted class."
        confusion = _confusion(tree.target.classes, y, tree.decision[reached])
    names = ("expected", "observed", "low", "high", "p_value")
    columns |= {name: values[leaves] for name, values in zip(names, figures, strict=True)}
    return Validation(columns, f"{note}\n{_HONEST}", scores, confusion)


def _shares(tree: Tree, reached: Integers, y: Integers, size: Floats) -> tuple[Floats, ...]:
    expected = tree.estimate[np.arange(len(tree)), tree.decision].clip(0, 1)
    hits = np.bincount(reached, y == tree.decision[reached], len(tree))
    misses = size - hits
    # The two tails of the binomial distribution.
    at_least = np.where(hits == 0, 1, special.betainc(hits, misses + 1, expected))
    at_most = np.where(misses == 0, 1, special.betainc(misses, hits + 1, 1 - expected))
    p_value = np.minimum(2 * np.minimum(at_least, at_most), 1)
    return expected, hits / size, *share_interval(hits / size, size), p_value


def _means(tree: Tree, reached: Integers, y: Floats, size: Floats) -> tuple[Floats, ...]:
    expected = tree.estimate[:, 0]
    errors = y - expected[reached]
    bias = np.bincount(reached, errors, len(tree)) / size
    freedom = np.where(size > 1, size - 1, np.nan)
    std = np.sqrt(np.bincount(reached, (errors - bias[reached]) ** 2, len(tree)) / freedom)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(bias == 0, 0, np.abs(bias) * np.sqrt(size) / std)
    observed = expected + bias
    return expected, observed, *mean_interval(observed, std, size), 2 * special.stdtr(freedom, -t)


def _class_scores(tree: Tree, reached: Integers, y: Integers) -> dict[str, float]:
    given = tree.estimate[reached, y]
    brier = (tree.estimate**2).sum(axis=1)[reached] - 2 * given + 1
    return {
        "rows": len(y),
        "accuracy": float(np.mean(y == tree.decision[reached])),
        "baseline_accuracy": float(np.mean(y == tree.decision[0])),
        "brier": float(brier.mean()),
        "log_loss": float(-np.log(given.clip(np.finfo(float).eps)).mean()),
    }


def _number_scores(tree: Tree, reached: Integers, y: Floats) -> dict[str, float]:
    errors = y - tree.estimate[reached, 0]
    squared, variance = float(np.mean(errors**2)), float(y.var())
    return {
        "rows": len(y),
        "r2": 1 - squared / variance if variance else np.nan,
        "rmse": squared**0.5,
        "mae": float(np.abs(errors).mean()),
    }


def _confusion(classes: NDArray[Any], actual: Integers, predicted: Integers) -> Table:
    count = len(classes)
    cells = np.bincount(predicted * count + actual, minlength=count**2).reshape(count, count)
    columns = {f"predicted_{label}": cells[k] for k, label in enumerate(classes)}
    return Table({"actual": classes} | columns)
