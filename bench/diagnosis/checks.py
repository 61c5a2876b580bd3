"""One trial of each check on one set. Each returns the figures of a row of results."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

import prunus
from bench.datasets import is_regression
from bench.diagnosis import faults
from prunus.diagnosis.clock import Clock
from prunus.diagnosis.drift import find_drift
from prunus.diagnosis.reading import read_study
from prunus.diagnosis.repeats import merge_copies
from prunus.diagnosis.study import Study

PLACED_WITHIN = 0.05


def fit(X, y):
    return (prunus.TreeRegressor if is_regression(y) else prunus.TreeClassifier)().fit(X, y)


def diagnose(X, y, time=None):
    return prunus.diagnose(fit(X, y), X, y, time)


def _flagged(X, y) -> set[tuple[int, str]]:
    cells = diagnose(X, y).cells
    return set(zip(cells["row"].tolist(), cells["feature"], strict=True))


def cells(X, y, rng) -> dict:
    """Gross errors go into 5% of the rows. Flags on the set's own oddities count as false."""
    spoilt, planted = faults.corrupt_cells(X, faults.GROSS, len(X) // 20, rng)
    flagged, untouched = _flagged(spoilt, y), _flagged(X, y)
    found = len(flagged & planted.keys())
    row = {"untouched": len(untouched) / X.size}
    if planted:
        row |= {"precision": found / max(len(flagged), 1), "recall": found / len(planted)}
    spoilt, subtle = faults.corrupt_cells(X, faults.SUBTLE, len(X) // 50, rng)
    for cells, kinds in ((flagged, planted), (_flagged(spoilt, y), subtle)):
        hits = pd.Series([cell in cells for cell in kinds], list(kinds.values()), float)
        row |= hits.groupby(level=0).mean().to_dict()
    return row


def ranking(flipped: np.ndarray, scores: np.ndarray) -> dict:
    return {"auc": roc_auc_score(flipped, scores), "ap": average_precision_score(flipped, scores)}


def label_scores(X, y) -> np.ndarray:
    labels = diagnose(X, y).labels
    return labels["score"][np.argsort(labels["row"])]


def missing_attribute(X, y, rng) -> dict:
    """The target follows a small tree of the set and, in one segment, a coin that is not in X."""
    inside, coin = faults.segment(X, rng), rng.random(len(X)) < 0.5
    rule = fit(X, y).set_params(max_leaf_nodes=6, pruning=None).fit(X, y).predict(X)
    if is_regression(y):
        y = pd.Series(rule + y.std() * (0.2 * rng.normal(size=len(y)) + 2 * inside * coin))
    else:
        y = pd.Series(np.where(inside, np.where(coin, *y.value_counts().index[:2]), rule))
    model = fit(X, y)
    first = prunus.diagnose(model, X, y).unexplained["leaf"][:1]
    return {"in_segment": inside[model.apply(X) == first[0]].mean() if len(first) else 0.0}


def columns(X, y, rng) -> dict:
    noise, real = faults.noise_columns(len(X), rng), faults.real_columns(y, rng)
    table = diagnose(pd.concat([noise, X, real], axis="columns"), y).features
    relevant = pd.Series(table["relevant"], table["feature"])
    return {"noise": relevant[noise.columns].mean(), "real": relevant[real.columns].mean()}


def _leaks(X, y) -> set[str]:
    table = diagnose(X, y).features
    return set(table["feature"][table["role"] == "leak"])


def leaks(X, y, rng) -> dict:
    """Each kind of leak is planted alone. So is a strong column, which must not be flagged."""
    found = {k: k in _leaks(X.assign(**{k: leak}), y) for k, leak in faults.leaks(y, rng).items()}
    false = _leaks(X, y) | _leaks(X.assign(strong=faults.strong_column(y, rng)), y)
    return found | {"false": len(false)}


def zero_codes(X, y, rng) -> dict:
    """Up to three measurements each lose some values to zero. The set's own zeros are true."""
    names = rng.permutation(faults.measurements(X))[:3].tolist()
    lost = {name: rng.random(len(X)) < rng.choice([0.02, 0.05, 0.2]) for name in names}
    spoilt = X.assign(**{name: X[name].mask(rows, 0) for name, rows in lost.items()})
    cells = pd.DataFrame(diagnose(spoilt, y).cells)
    is_code = cells["reason"].astype(str).str.contains("code for a missing")
    counts = cells["feature"][is_code & (cells["value"] == 0)].value_counts()
    found = [counts.get(name, 0) == rows.sum() for name, rows in lost.items()]
    return {
        "found": np.mean(found) if found else np.nan,
        "false": len(set(counts.index) - set(lost)),
    }


def copies(X, y, rng) -> dict:
    """The share of planted copies that are named, and what is named with none planted."""
    row = {"untouched": diagnose(X, y).copies.n_rows / len(X)}
    for name, rows in faults.repeats(len(X), rng).items():
        named = diagnose(X.iloc[rows], y.iloc[rows]).copies["row"]
        row[name] = np.isin(np.flatnonzero(pd.Index(rows).duplicated()), named).mean()
    return row


def _study(X, y) -> Study:
    model = fit(X, y)
    study = read_study(model.tree_, model._plan(), X, y)
    return merge_copies(study, weights_count_rows=False)[0]


def _drift(study: Study, time: np.ndarray):
    """The one check alone, as hundreds of trials cannot wait for the other five."""
    return find_drift(study, Clock.of(study, time)).table


def false_alarms(X, y, trials: int, rng) -> dict:
    """Under a shuffled time, and under one that moves the mix of rows but no pattern."""
    study = _study(X, y)
    ranks = X.rank(pct=True).fillna(0.5).to_numpy()
    shuffled = mixed = 0
    for trial in range(trials):
        study = replace(study, seed=trial)
        shuffled += _drift(study, rng.permutation(len(X))).n_rows > 0
        if trial % 4 == 0:
            time = ranks[:, rng.integers(X.shape[1])] + rng.normal(0, 0.3, len(X))
            mixed += _drift(study, time).n_rows > 0
    return {"shuffled": shuffled / trials, "mix": mixed / len(range(0, trials, 4))}


def planted_change(X, y, rng, *, time_is_a_column: bool) -> dict:
    """A segment's outcome changes at a random time. The tree is fitted to the changed rows."""
    time, moment = rng.random(len(X)), rng.uniform(0.25, 0.75)
    y = faults.shift_outcome(y, faults.segment(X, rng) & (time >= moment), rng)
    X = X.assign(time=time) if time_is_a_column else X
    found = _drift(_study(X, y), time)["changed_at"]
    placed = len(found) > 0 and abs(found[0] - moment) <= PLACED_WITHIN
    return {"found": float(len(found) > 0), "placed": float(placed)}
