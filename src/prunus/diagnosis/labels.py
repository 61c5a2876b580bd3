"""Wrong labels: rows whose target the trees that did not see them contradict."""

from __future__ import annotations

from functools import singledispatch

import numpy as np

from prunus._data.raw import Array
from prunus._targets import Classes
from prunus.diagnosis.refits import Forest
from prunus.diagnosis.study import Finding, Study, percent
from prunus.export.show.summary import counted
from prunus.tree.nodes import Floats
from prunus.tree.table import Table
from prunus.tree.target import TargetKind

_SUSPECT_ODDS = 4.0
_SUSPECT_ERRORS = 4.0
_ROWS_A_BAND, _BANDS = 100, 10
_MEAN_ERROR = np.sqrt(2 / np.pi)  # of a normal variable, in standard deviations
_LEAST_ERROR = 0.01  # in standard deviations of the target, for rules that have no noise


def rank_labels(study: Study, forest: Forest) -> Finding:
    """Every row, the most surprising first."""
    columns, meaning, bound = _judge(study.target.kind, study.target.values, forest.estimates)
    order = np.argsort(-columns["score"], kind="stable")
    table = Table({"row": order} | {name: cells[order] for name, cells in columns.items()}, meaning)
    count = int(columns["suspect"].sum())
    if count == 0:
        return Finding(table, "Labels: none is clearly at odds with those of similar rows.")
    words = (
        f"Suspect labels: in {counted(count, 'row')} ({percent(count / study.n_rows)}) the target "
        f"is clearly at odds with those of similar rows. {bound}Check the top of the labels table "
        "against its source. Do not drop rows unchecked: an uncertain outcome gives some "
        "surprises too."
    )
    return Finding(table, words)


@singledispatch
def _judge(kind: TargetKind, y: Array, estimates: Floats) -> tuple[dict[str, Array], str, str]:
    """The table's columns, its note, and any sentence on how many labels can be wrong."""
    suggested = kind.predict(estimates)
    errors, usual = np.abs(y - suggested), np.empty(len(y))
    # Errors often grow with the estimate, so each is compared with those of like estimates too.
    bands = min(max(len(y) // _ROWS_A_BAND, 1), _BANDS)
    for rows in np.array_split(np.argsort(suggested, kind="stable"), bands):
        usual[rows] = (errors[rows].mean() + errors.mean()) / 2 / _MEAN_ERROR
    score = errors / usual.clip(max(_LEAST_ERROR * y.std(), np.finfo(float).tiny))
    columns = {"label": y, "suggested": suggested, "score": score}
    meaning = "score is the distance from the estimate, in usual errors of such estimates."
    return columns | {"suspect": score > _SUSPECT_ERRORS}, meaning, ""


@_judge.register
def _(kind: Classes, y: Array, estimates: Floats) -> tuple[dict[str, Array], str, str]:
    likeliest, best, own = estimates.argmax(1), estimates.max(1), estimates[np.arange(len(y)), y]
    # A rare class is unlikely everywhere, so its rows must also be odd among their own kind.
    usual = np.bincount(y, own)[y] / np.bincount(y)[y]
    suspect = (best > 0.5) & (best >= _SUSPECT_ODDS * own) & (own < usual / 2)
    surest, bound = np.argsort(-best, kind="stable")[: len(y) // 4], ""
    if len(surest) >= _ROWS_A_BAND:
        bound = (
            f"In the surest quarter of the rows {percent((likeliest != y)[surest].mean())} "
            "disagree, so about that share at most was changed at random. "
        )
    columns = {"label": kind.classes[y], "suggested": kind.classes[likeliest]}
    meaning = "score is the out-of-fold probability of any other label."
    return columns | {"score": (1 - own).clip(0), "suspect": suspect}, meaning, bound
