"""cleanlab's label scores over scikit-learn's models, beside those of prunus."""

import warnings

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from bench.accuracy.tuned_sklearn import fit_tuned
from bench.datasets import text_columns
from bench.diagnosis import checks, faults
from bench.timing import timed

_MOST_LEVELS = 50


def labels(X, y, rng) -> dict:
    """Each method's ranking of 10% flipped labels, and its seconds on one thread."""
    import cleanlab.rank  # noqa: F401  so that the import is not timed

    flipped = rng.permutation(len(y)) < len(y) // 10
    y = faults.flip_labels(y, flipped, rng)
    row = {}
    for name, method in {
        "prunus": checks.label_scores,
        "tree": _tree,
        "boosting": _boosting,
    }.items():
        with threadpool_limits(1):
            seconds, scores = timed(lambda method=method: method(X, y))
        figures = checks.ranking(flipped, scores) | {"seconds": seconds}
        row |= {f"{name} {measure}": value for measure, value in figures.items()}
    return row


def _tree(X, y) -> np.ndarray:
    matrix, codes = _encoded(X, y)
    return _cleanlab(
        fit_tuned(DecisionTreeClassifier(random_state=0), matrix, codes), matrix, codes
    )


def _boosting(X, y) -> np.ndarray:
    model = HistGradientBoostingClassifier(early_stopping=True, random_state=0)
    return _cleanlab(model, *_encoded(X, y))


def _encoded(X, y) -> tuple[np.ndarray, np.ndarray]:
    common = {name: X[name].value_counts().index[:_MOST_LEVELS] for name in text_columns(X)}
    X = X.assign(**{name: X[name].where(X[name].isin(kept)) for name, kept in common.items()})
    return pd.get_dummies(X).to_numpy(np.float32), pd.factorize(y)[0]


def _cleanlab(model, matrix, codes) -> np.ndarray:
    from cleanlab.rank import get_label_quality_scores

    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        probabilities = cross_val_predict(model, matrix, codes, cv=folds, method="predict_proba")
    return -get_label_quality_scores(codes, probabilities)
