"""Wrong labels: rows whose target the trees that did not see them contradict."""

from __future__ import annotations

from functools import singledispatch

import numpy as np

from prunus._data.raw import Array
from prunus._targets import Classes
from prunus.diagnosis.refits import Forest
from prunus.diagnosis.study import Study
from prunus.diagnosis.words import Finding, Paragraph, percent
from prunus.export.show.summary import counted
from prunus.tree.nodes import Floats
from prunus.tree.table import Table
from prunus.tree.target import TargetKind
from prunus.tree.wording import first_few, label_text

_SUSPECT_ODDS = 4.0
_SUSPECT_ERRORS = 4.0
_RECOGNISED = 0.25  # the share of a class that the trees must get right, to judge its labels
_DISTINCT = 3  # a distinct class has so many recognised rows for each that is in doubt
_ROWS_A_BAND, _BANDS = 100, 10
_FEWEST_EVENTS = 20
_MEAN_ERROR = np.sqrt(2 / np.pi)  # of a normal variable, in standard deviations
_LEAST_ERROR = 0.01  # in standard deviations of the target, for rules that have no noise


def rank_labels(study: Study, forest: Forest) -> Finding:
    """Every row, the most surprising first."""
    columns, meaning, remark = _judge(study.target.kind, study, forest.estimates)
    rows = np.flatnonzero(study.stand_in >= 0)
    rows = rows[np.argsort(-columns["score"][study.stand_in[rows]], kind="stable")]
    table = Table(
        {"row": rows, "label": study.labels[rows]}
        | {name: cells[study.stand_in[rows]] for name, cells in columns.items()},
        meaning,
    )
    count = int(table["suspect"].sum())
    if count == 0:
        text = f"Labels: none is clearly at odds with those of similar rows.{remark}"
        return Finding(table, [Paragraph(text)])
    text = (
        f"Suspect labels: in {counted(count, 'row')} ({percent(count / len(rows))}) the target is "
        f"clearly at odds with those of similar rows.{remark} Check the top of the labels table "
        "against its source. Do not drop rows unchecked: an uncertain outcome gives some "
        "surprises too."
    )
    return Finding(table, [Paragraph(text, count / len(rows))])


@singledispatch
def _judge(kind: TargetKind, study: Study, estimates: Floats) -> tuple[dict[str, Array], str, str]:
    """The table's columns, its note, and any remark for the verdict."""
    y, suggested = study.labels[study.origin], kind.model.predict(estimates)
    errors, capped = (
        kind.scoring.row_errors(estimates, v, study.weights) for v in (y, study.target.values)
    )
    usual = _usual_errors(capped, suggested)
    # Where most targets are zero, the others are a rare class, and are compared among themselves.
    if _FEWEST_EVENTS <= len(events := np.flatnonzero(y)) < len(y) / 2:
        usual[events] = _usual_errors(capped[events], suggested[events])
    score = errors / usual.clip(max(_LEAST_ERROR * study.base_loss**0.5, np.finfo(float).tiny))
    meaning = "score is the distance from the estimate, in usual errors of such estimates."
    return {"suggested": suggested, "score": score, "suspect": score > _SUSPECT_ERRORS}, meaning, ""


def _usual_errors(errors: Floats, estimates: Floats) -> Floats:
    """Errors often grow with the estimate, so those of like estimates count for half."""
    usual, bands = np.empty(len(errors)), min(max(len(errors) // _ROWS_A_BAND, 1), _BANDS)
    for rows in np.array_split(np.argsort(estimates, kind="stable"), bands):
        usual[rows] = (errors[rows].mean() + errors.mean()) / 2 / _MEAN_ERROR
    return usual


@_judge.register
def _(kind: Classes, study: Study, estimates: Floats) -> tuple[dict[str, Array], str, str]:
    """A rare class is unlikely everywhere, so a low probability alone says little against it."""
    y, shares = study.target.values, estimates.mean(axis=0)
    likeliest, best, own = estimates.argmax(1), estimates.max(1), estimates[np.arange(len(y)), y]

    def class_mean(values: Array) -> Floats:
        return np.asarray(np.bincount(y, values)[y] / np.bincount(y)[y])

    is_right = likeliest == y
    odd = (best > 0.5) & (best >= _SUSPECT_ODDS * own) & (own < class_mean(own) / 2)
    is_judged = class_mean(is_right) >= _RECOGNISED
    is_distinct = class_mean(is_right) >= _DISTINCT * class_mean(~is_right & ~odd)
    # Where a class overlaps the others, the odds must hold even if all classes were equally common.
    odd_anyway = best * shares[y] >= _SUSPECT_ODDS * own * shares[likeliest]
    suspect = odd & is_judged & (is_distinct | odd_anyway)
    surest, remark = np.argsort(-best, kind="stable")[: len(y) // 4], ""
    if suspect.any() and is_judged.all() and len(surest) >= _ROWS_A_BAND:
        remark = (
            f" In the surest quarter of the rows {percent(1 - is_right[surest].mean())} disagree, "
            "so about that share at most was changed at random."
        )
    if unjudged := [label_text(label) for label in kind.classes[np.unique(y[~is_judged])]]:
        remark += (
            f" The trees recognise too few rows of {first_few(unjudged)} to judge those labels."
        )
    columns = {"suggested": kind.classes[likeliest], "score": (1 - own).clip(0), "suspect": suspect}
    return columns, "score is the out-of-fold probability of any other label.", remark
