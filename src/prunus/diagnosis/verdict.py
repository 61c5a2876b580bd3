"""Runs the checks, and holds their answers."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, replace
from functools import cache, partial
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from prunus._workers import Workers, run_steps
from prunus.diagnosis.cells import find_cells
from prunus.diagnosis.clock import Clock
from prunus.diagnosis.drift import find_drift
from prunus.diagnosis.figures import Course, draw_columns, draw_course, draw_curve
from prunus.diagnosis.labels import rank_labels
from prunus.diagnosis.learning import learning_curve
from prunus.diagnosis.reading import read_study, with_caps, with_fewer_classes
from prunus.diagnosis.refits import Forest, source_of
from prunus.diagnosis.relevance import judge_columns
from prunus.diagnosis.repeats import merge_copies
from prunus.diagnosis.study import Study
from prunus.diagnosis.unexplained import find_unexplained
from prunus.diagnosis.words import Finding, Paragraph
from prunus.estimators.base import BaseTree
from prunus.export.show.report import Appendix
from prunus.export.show.summary import counted
from prunus.tree.nodes import Integers
from prunus.tree.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Trees of many rows differ less, so fewer of them are needed.
_REPEATED_ROWS, _FEWEST_REPEATS, _MOST_REPEATS = 1_000_000, 6, 20
_SERIOUS = 0.05  # a fault with less at stake is not named in the heading
_TABLES = {
    "Suspect cells": "cells",
    "Suspect labels": "labels",
    "Learning curve": "learning_curve",
    "Unexplained leaves": "unexplained",
    "Columns": "features",
    "Changes over time": "drift",
}


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Appendix):
    """What ``prunus.diagnose`` found. It prints its verdict. ``row`` is a position in ``X``.

    Attributes
    ----------
    verdict : str
        A paragraph on each kind of fault, the most serious first, with what to do next.
    cells : Table
        Cells that look corrupted, the most suspect first.
    labels : Table
        Every row, from the target that is least like those of similar rows.
    learning_curve : Table
        Held-out loss by the number of training rows.
    unexplained : Table
        Large leaves that stay mixed although no column helps.
    features : Table
        Whether each column is a leak of the target, useful, redundant or irrelevant.
    drift : Table
        Leaves whose outcome changes along ``time``.
    copies : Table
        Rows that repeat an earlier one, if there are more than chance would give.
    needs_more_rows : bool
        Whether the learning curve is still falling, or there are too few rows to tell.
    thin_leaves : array of int
        The leaves whose estimates rest on too few training rows.
    """

    verdict: str
    cells: Table
    labels: Table
    learning_curve: Table
    unexplained: Table
    features: Table
    drift: Table
    copies: Table
    needs_more_rows: bool
    thin_leaves: Integers
    _course: Course | None

    def __repr__(self) -> str:
        paragraphs = self.verdict.split("\n\n")
        return "\n\n".join(textwrap.fill(p, 100, break_on_hyphens=False) for p in paragraphs)

    def _repr_html_(self) -> str:
        return "".join(f"<p>{escape(paragraph)}</p>" for paragraph in self.verdict.split("\n\n"))

    def tables(self) -> dict[str, Table]:
        """The tables by title. That of repeated rows is left out if it is empty."""
        copies = {"Repeated rows": self.copies} if self.copies.n_rows else {}
        return copies | {title: getattr(self, name) for title, name in _TABLES.items()}

    def figures(self) -> dict[str, Figure]:
        """New Matplotlib figures by title: the curve, the columns and the clearest change."""
        curve = self.learning_curve
        axes = {"Learning curve": draw_curve(curve)} if curve.n_rows else {}
        axes["Columns"] = draw_columns(self.features)
        if self._course is not None:
            axes["Change over time"] = draw_course(self._course)
        return {title: drawn.figure for title, drawn in axes.items()}  # type: ignore[misc]


def diagnose(
    model: BaseTree,
    X: Any,
    y: Any,
    time: Any = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
) -> Diagnosis:
    """Say what is wrong with some data, and what to do about it.

    Parameters
    ----------
    model : TreeClassifier or TreeRegressor
        A fitted tree, which is left as it is. It supplies the leaves, the columns, ``n_jobs``,
        ``verbose`` and, if that is a whole number, ``random_state``.
    X : data frame or array of shape (rows, columns)
        The training rows or new ones. Copies of a row are named, and count as one row.
    y : array of shape (rows,)
        Their target.
    time : str, int or array of shape (rows,), optional
        When each row happened, or the name or position of that column of ``X``. It holds numbers
        or dates, and rows without one are left out of the search for changes.
    sample_weight : array of shape (rows,), optional
        Weights as in ``fit``. Rows of weight 0 are left out.
    groups : array of shape (rows,), optional
        The customer, patient or other unit of each row. Rows of one group are held out together,
        and are not taken as independent evidence.

    Returns
    -------
    Diagnosis
        It prints a short verdict, and holds a table for each kind of fault.

    Examples
    --------
    >>> import prunus
    >>> X, y = [[i % 50] for i in range(200)], [i % 50 > 24 for i in range(200)]
    >>> X[7] = [-999]
    >>> prunus.diagnose(prunus.TreeClassifier().fit(X, y), X, y).cells["row"].tolist()
    [7]
    """
    if not isinstance(model, BaseTree):
        raise TypeError(
            f"model must be a fitted TreeClassifier or TreeRegressor, not {type(model).__name__}."
        )
    tree, plan = model.tree_, model._plan()
    study = read_study(tree, plan, X, y, sample_weight, groups)
    study, copies = merge_copies(study, plan.frequency_weights)
    study, capped = with_caps(study, plan)
    study, pooled = with_fewer_classes(study)
    clock = None if time is None else Clock.of(study, time)
    with Workers(model.n_jobs, study.n_rows * study.n_columns) as workers:
        study = replace(study, workers=workers)
        return _run_checks(study, clock, copies, capped + pooled, plan.verbose)


def _run_checks(
    study: Study, clock: Clock | None, copies: Finding, notes: list[Paragraph], verbose: int
) -> Diagnosis:
    source = source_of(study.features, study.target, study.groups)
    repeats = int(np.clip(_REPEATED_ROWS // study.n_rows, _FEWEST_REPEATS, _MOST_REPEATS))
    forest = cache(partial(Forest.of, source, study.groups, repeats, study.rng(0), study.workers))
    checks = {
        "cells": lambda: find_cells(study),
        "labels": lambda: rank_labels(study, forest()),
        "learning_curve": lambda: learning_curve(study, source),
        "unexplained": lambda: find_unexplained(study, forest()),
        "features": lambda: judge_columns(study, forest()),
        "drift": lambda: find_drift(study, clock),
    }
    findings = {"copies": copies} | run_steps("Diagnosing", checks, verbose)
    learning: Any = findings["learning_curve"]
    drift: Any = findings["drift"]
    paragraphs = notes + [p for finding in findings.values() for p in finding.paragraphs]
    return Diagnosis(
        verdict=_verdict(study, paragraphs),
        **{name: finding.table for name, finding in findings.items()},
        needs_more_rows=learning.falling,
        thin_leaves=learning.thin_leaves,
        _course=Course.of(study, clock, drift.changes[0]) if clock and drift.changes else None,
    )


def _verdict(study: Study, paragraphs: list[Paragraph]) -> str:
    paragraphs = sorted(paragraphs, key=lambda paragraph: -paragraph.stake)
    size = f"{counted(study.n_given, 'row')} and {counted(study.n_columns, 'column')}"
    headlines = "; ".join(p.headline for p in paragraphs if p.headline and p.stake >= _SERIOUS)
    heading = f"Diagnosis of {size}." + f" Look first at: {headlines}." * bool(headlines)
    return "\n\n".join([heading, *(paragraph.text for paragraph in paragraphs)])
