"""Wrong labels: rows whose target the trees that did not see them contradict."""

from __future__ import annotations

import numpy as np

from prunus._data.raw import Array
from prunus.diagnosis.refits import Forest
from prunus.diagnosis.study import Finding, Study, counted, percent
from prunus.tree.nodes import Floats, Mask
from prunus.tree.table import Table

_SUSPECT_ODDS = 4.0
_SUSPECT_ERRORS = 4.0
_ROWS_A_BAND = 100
_BANDS = 10
_SUREST = 0.25
_ADVICE = (
    "Check the top of the labels table against its source. Do not drop rows unchecked: an "
    "uncertain outcome gives some surprises too."
)


def rank_labels(study: Study, forest: Forest) -> Finding:
    """Every row, the most surprising first."""
    values, classes = study.target.values, study.target.kind.classes
    label: Array
    suggested: Array
    if classes is None:
        label, suggested = values, forest.estimates[:, 0]
        score = _in_usual_errors(np.abs(values - suggested), suggested, study.base_loss)
        suspect = score > _SUSPECT_ERRORS
        meaning = "score is the distance from the estimate, in usual errors of such estimates."
    else:
        likeliest = forest.estimates.argmax(axis=1)
        own, best = forest.estimates[np.arange(len(values)), values], forest.estimates.max(axis=1)
        label, suggested, score = classes[values], classes[likeliest], (1 - own).clip(0)
        # A rare class is unlikely everywhere, so its rows must also be odd among their own kind.
        usual = np.bincount(values, own)[values] / np.bincount(values)[values]
        suspect = (best > 0.5) & (best >= _SUSPECT_ODDS * own) & (own < usual / 2)
        meaning = "score is the out-of-fold probability of any other label."
    order = np.argsort(-score, kind="stable")
    columns = {"label": label, "suggested": suggested, "score": score, "suspect": suspect}
    table = Table({"row": order} | {name: cells[order] for name, cells in columns.items()}, meaning)
    return Finding(table, _words(study, forest, suspect))


def _in_usual_errors(errors: Floats, estimates: Floats, variance: float) -> Floats:
    """Errors often grow with the estimate, so each is compared with those of like estimates."""
    overall = errors.mean()
    usual = np.empty(len(errors))
    bands = min(max(len(errors) // _ROWS_A_BAND, 1), _BANDS)
    for rows in np.array_split(np.argsort(estimates, kind="stable"), bands):
        usual[rows] = (errors[rows].mean() + overall) / 2
    # The mean absolute error of a normal variable is 0.8 standard deviations.
    return np.asarray(errors / (np.maximum(usual / 0.8, 0.01 * np.sqrt(variance)) + 1e-300))


def _words(study: Study, forest: Forest, suspect: Mask) -> str:
    count = int(suspect.sum())
    if count == 0:
        return "Labels: none is clearly at odds with those of similar rows."
    words = (
        f"Suspect labels: in {counted(count, 'row')} ({percent(count / study.n_rows)}) the target "
        "is clearly at odds with those of similar rows. "
    )
    n_surest = int(_SUREST * study.n_rows)
    if study.target.kind.classes is not None and n_surest >= _ROWS_A_BAND:
        surest = np.argsort(-forest.estimates.max(axis=1), kind="stable")[:n_surest]
        misses = forest.estimates[surest].argmax(axis=1) != study.target.values[surest]
        words += (
            f"In the surest quarter of the rows {percent(misses.mean())} disagree, so about that "
            "share at most was changed at random. "
        )
    return words + _ADVICE
