"""A tree beside new rows: expected against observed in each leaf, and overall scores."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse, stats
from sklearn.metrics import mean_absolute_error

from prunus._data import Target, learn_target, read_features, read_target
from prunus._data.pairing import warn_if_reordered
from prunus._html import render
from prunus._planning.plan import Plan
from prunus._routing.summing import tally_rows
from prunus.export.show.figures import Figures, whole
from prunus.export.show.screening import auc_limits, decision_scores
from prunus.export.show.summary import Summary
from prunus.tree.nodes import Floats, Integers
from prunus.tree.table import Table
from prunus.tree.tally import Tally
from prunus.tree.tree import Tree
from prunus.tree.wording import label_text, shortened

_WIDEST_CONFUSION, _LISTED_ERRORS = 150, 20


@dataclass(frozen=True)
class NewRows:
    """Rows that were sent down a tree."""

    leaves: Integers
    """The position of each row's leaf."""
    target: Target
    sums: Tally
    weight_as_fitted: Floats | None
    """Each leaf's weight, with any ``class_weight``; None if the rows are simply counted."""
    has_class_weight: bool
    weights_count_rows: bool
    unknown: list[Any]
    """Classes that the model lacks. In ``target`` their codes follow those of its own."""

    @classmethod
    def read(
        cls, tree: Tree, plan: Plan, X: Any, y: Any, weights: Any, owner: str, **row_data: Any
    ) -> NewRows:
        """Errors name the ``owner``."""
        kind, counted = tree.target, plan.frequency_weights
        features = read_features(X, tree.schema, tree.used_features, owner=owner)
        warn_if_reordered(X, y=y, sample_weight=weights)
        # Read as frequencies, weights keep the caller's units.
        target = read_target(
            y,
            features.n_rows,
            kind,
            weights,
            frequency_weights=True,
            allow_unknown=True,
            **row_data,
        )
        leaves = tree.router.leaves(features.values, features.n_rows)
        row_indices: Any = slice(None) if target.weights is None else target.weights > 0
        sums = tally_rows(tree.nodes, leaves[row_indices], target.take(row_indices), counted)
        unknown: list[Any] = []
        if kind.n_classes and (is_unknown := target.values == kind.n_classes).any():
            given = learn_target(y, features.n_rows, kind)
            found, codes = np.unique(given.values[is_unknown], return_inverse=True)
            target.values[is_unknown] += codes.astype(target.values.dtype)
            unknown = [given.kind.labels[code] for code in found]
        as_fitted = None if weights is None else sums.weight
        has_class_weight = plan.class_weight is not None
        if has_class_weight and (counted or weights is not None):
            as_fitted = np.bincount(leaves, plan.weights(y, weights, kind), len(tree)).astype(float)
        return cls(
            leaves[row_indices],
            target.take(row_indices),
            sums,
            as_fitted,
            has_class_weight,
            counted,
            unknown,
        )


class Validation(Table):
    """The table of ``validate``, with the overall ``scores`` and, for classes, ``confusion``."""

    def __init__(self, tree: Tree, new: NewRows) -> None:
        kind, leaves = tree.target, np.flatnonzero(tree.nodes.is_leaf)
        counts = Figures(tree, leaves, new.sums).counts()
        del counts["observed"]
        columns = {"leaf": tree.nodes.number[leaves], **counts}
        self.scores: dict[str, float] = {"rows": whole(new.sums.rows[:1]).item()}
        self.scores |= kind.scoring.scores(tree.estimates, new.sums) | kind.scoring.ranking_scores(
            tree.estimates, new.sums
        )
        self._predictable, self._actual, self._sparse = kind.labels, kind.labels + new.unknown, None
        if kind.labels:
            columns["prediction"] = tree.prediction[leaves]
            self._sparse = _confusion_cells(tree, new)
            self.scores = _with_screening(self.scores, tree, new)
        elif kind.terms.predicts_y:
            y, weights = new.target.values, new.target.weights
            predicted = tree.prediction[new.leaves]
            self.scores["mae"] = mean_absolute_error(y, predicted, sample_weight=weights)
        self.scores["psi"] = _population_stability(tree, new)
        compared = kind.scoring.compare(tree.estimates, tree.interval, new.sums)
        columns |= {name: values[leaves] for name, values in compared.items()}
        super().__init__(columns, _note(tree, new))

    @cached_property
    def confusion(self) -> Table | None:
        """Rows, or their weight, by ``actual`` and predicted class; None for a number."""
        if self._sparse is None:
            return None
        names = (f"predicted_{label}" for label in self._predictable)
        cells = dict(zip(names, self._sparse.toarray().T, strict=True))
        return Table({"actual": self._actual} | cells)

    def errors(self) -> dict[str, Table]:
        """The confusion matrix by its title, or its largest errors if it is too wide to show."""
        width = sum(len(f"  predicted_{label}") for label in self._predictable)
        if self._sparse is None or width <= _WIDEST_CONFUSION:
            return {} if self.confusion is None else {"Confusion matrix": self.confusion}
        (actual, predicted), amounts = self._sparse.coords, self._sparse.data
        wrong = np.flatnonzero(actual != predicted)
        top = wrong[np.argsort(-amounts[wrong], kind="stable")[:_LISTED_ERRORS]]
        columns = {
            "actual": [self._actual[k] for k in actual[top]],
            "predicted": [self._actual[k] for k in predicted[top]],
            "rows": amounts[top],
        }
        return {"Most frequent errors": Table(columns, "The confusion matrix is too wide to show.")}

    def _overall(self) -> dict[str, Table]:
        scores = Table({"score": list(self.scores), "value": list(self.scores.values())})
        return {"Scores": scores} | self.errors()

    def _text(self, max_rows: int | None) -> str:
        extras = (f"{title}\n{table._text(max_rows)}" for title, table in self._overall().items())
        return "\n\n".join([super()._text(max_rows), *extras])

    def to_html(self, max_rows: int | None = None) -> str:
        """The three tables as HTML."""
        extras = render("tables.html", tables=self._overall(), max_rows=max_rows)
        return super().to_html(max_rows) + extras


def _with_screening(scores: dict[str, float], tree: Tree, new: NewRows) -> dict[str, float]:
    """If one class is reported on, add how well it is told from the rest."""
    label, weights = tree.target.model.reported(tree.nodes), new.target.weights
    if label is None:
        return scores
    is_event = new.target.values == label
    weights = np.ones(len(is_event)) if weights is None else weights
    ranks = np.unique(tree.estimate[:, label], return_inverse=True)[1][new.leaves]
    limits = auc_limits(is_event, ranks, weights, new.weights_count_rows)
    decisions = decision_scores(is_event, (tree.decision == label)[new.leaves], weights)
    ranking = {name: scores.pop(name) for name in ("auc", "ks")}
    return scores | decisions | {"auc": ranking["auc"]} | limits | ranking


def _note(tree: Tree, new: NewRows) -> str:
    summary = Summary(tree, np.zeros(1, int))
    subject = "each leaf's predicted class" if summary.follows_decision else summary.subject
    compared = summary.terms.compared or f"{summary.terms.estimate} of {subject}"
    note = f"Expected and observed are the {compared}."
    if new.has_class_weight:
        note += "\nExpected is weighted by class_weight, and observed is not."
    return "\n".join(filter(None, [note, unknown_note(new)]))


def unknown_note(new: NewRows) -> str:
    """Names the classes that the model lacks, if there are any."""
    listed = shortened(", ".join(map(label_text, new.unknown)), 200)
    return listed and f"Classes that the model does not know count as errors: {listed}."


def _confusion_cells(tree: Tree, new: NewRows) -> Any:
    """Sparse, as there may be thousands of classes."""
    weights, count = new.target.weights, tree.target.n_classes
    amounts = np.ones(len(new.leaves), np.int64) if weights is None else whole(weights)
    where = new.target.values, tree.decision[new.leaves]
    return sparse.coo_array((amounts, where), (count + len(new.unknown), count)).tocsr().tocoo()


def _population_stability(tree: Tree, new: NewRows) -> float:
    """How far the leaves' shares of the new rows are from their shares in training."""
    nodes, sums, weight = tree.nodes, new.sums, new.weight_as_fitted
    before = (nodes.rows if weight is None else nodes.weight)[nodes.is_leaf]
    now = (sums.weight if weight is None else weight)[nodes.is_leaf]
    # One empty leaf would make the index infinite, so it gets its due, up to half a row.
    filler = np.minimum(before / before.sum(), 0.5 / sums.rows[0]) * now.sum()
    now = np.where(now > 0, now, filler)
    return float(stats.entropy(now, before) + stats.entropy(before, now))
