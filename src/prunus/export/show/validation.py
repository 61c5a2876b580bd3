"""A tree beside new rows: expected against observed in each leaf, and overall scores."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import mean_absolute_error

from prunus._data import Target, learn_target, read_groups, read_target
from prunus._data.pairing import warn_if_reordered
from prunus._planning.plan import Plan
from prunus._routing.summing import tally_rows
from prunus.export.show.figures import Figures, whole
from prunus.export.show.monitoring import Arrivals, Monitoring, monitored
from prunus.export.show.screening import auc_limits, decision_scores
from prunus.export.show.summary import Summary
from prunus.tree.nodes import Integers
from prunus.tree.table import Table
from prunus.tree.tally import Tally
from prunus.tree.tree import Tree
from prunus.tree.wording import label_text, shortened

_WIDEST_CONFUSION, _LISTED_ERRORS = 150, 20


@dataclass(frozen=True)
class NewRows:
    """Rows that were sent down a tree."""

    arrivals: Arrivals
    target: Target
    sums: Tally
    has_class_weight: bool
    weights_count_rows: bool
    unknown: list[Any]
    """Classes that the model lacks. In ``target`` their codes follow those of its own."""

    @classmethod
    def read(
        cls,
        tree: Tree,
        plan: Plan,
        X: Any,
        y: Any,
        weights: Any,
        owner: str,
        groups: Any = None,
        **row_data: Any,
    ) -> NewRows:
        """Errors name the ``owner``."""
        kind, counted = tree.target, plan.frequency_weights
        arrivals = Arrivals.read(tree, plan, X, y, weights, owner)
        warn_if_reordered(X, y=y, sample_weight=weights, groups=groups)
        # Read as frequencies, weights keep the caller's units.
        reading = {"frequency_weights": True, "allow_unknown": True}
        target = read_target(y, arrivals.n_given, kind, weights, **reading, **row_data)
        row_indices: Any = slice(None) if target.weights is None else target.weights > 0
        sums = tally_rows(tree.nodes, arrivals.leaves, target.take(row_indices), counted)
        if groups is not None and sums.cases:
            codes = read_groups(groups, arrivals.n_given)[row_indices]
            sums = replace(sums, cases=replace(sums.cases, groups=codes))
        unknown: list[Any] = []
        if (is_unknown := target.is_unknown).any():
            given = learn_target(y, arrivals.n_given, kind)
            found, codes = np.unique(given.values[is_unknown], return_inverse=True)
            target.values[is_unknown] += codes.astype(target.values.dtype)
            unknown = [given.kind.labels[code] for code in found]
        has_class_weight = plan.class_weight is not None
        return cls(arrivals, target.take(row_indices), sums, has_class_weight, counted, unknown)

    @property
    def leaves(self) -> Integers:
        """The position of each row's leaf."""
        return self.arrivals.leaves


class Validation(Monitoring):
    """The table of ``validate``, with the overall ``scores`` and, for classes, ``confusion``."""

    def __init__(self, tree: Tree, new: NewRows) -> None:
        kind, leaves = tree.target, np.flatnonzero(tree.nodes.is_leaf)
        counts, shares = Figures(tree, leaves, new.sums).counts(), monitored(tree, new.arrivals)
        del counts["observed"]
        columns = {"leaf": tree.nodes.number[leaves], **counts}
        scores = {"rows": shares.scores["rows"]} | kind.scoring.scores(tree.estimates, new.sums)
        scores |= kind.scoring.ranking_scores(tree.estimates, new.sums)
        self._predictable, self._actual, self._sparse = kind.labels, kind.labels + new.unknown, None
        if kind.labels:
            columns["prediction"] = tree.prediction[leaves]
            self._sparse = _confusion_cells(tree, new)
            scores = _with_screening(scores, tree, new)
        elif kind.terms.predicts_y:
            y, weights = new.target.values, new.target.weights
            predicted = tree.prediction[new.leaves]
            scores["mae"] = mean_absolute_error(y, predicted, sample_weight=weights)
        scores["psi"] = shares.scores["psi"]
        compared = kind.scoring.compare(tree.estimates, tree.interval, new.sums)
        columns |= {name: values[leaves] for name, values in compared.items()}
        super().__init__(columns, scores, shares.risen, _note(tree, new))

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
        return super()._overall() | self.errors()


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
