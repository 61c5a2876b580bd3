"""Constrained trees: test AUC beside scikit-learn's at equal leaves, and their time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from bench import datasets
from bench.claims.portfolios import portfolio
from bench.timing import median_time
from prunus import TreeClassifier, TreeRegressor

# The class at risk, the columns that must raise its probability, and those that must lower it.
RISKS = {
    "credit": ("bad", ["Debt", "Amount", "Expenses"], ["Income", "Assets", "Seniority"]),
    "lending_club": ("bad", ["int_rate", "revol_util", "inq_last_6mths"], ["annual_inc"]),
    "pima": (None, ["glucose", "mass", "age", "pedigree"], []),
}
PLAIN = {"significance": None, "correction": False, "pruning": None, "smoothing": 0}


def auc(repeats: int) -> Iterator[dict]:
    """Both learners get the same table, with medians for missing values and one-hot levels."""
    for name, (risk, rising, falling) in RISKS.items():
        frame = datasets.load(name)
        y = (frame["target"] == (risk or frame["target"].value_counts().idxmin())).to_numpy()
        X = pd.get_dummies(frame.drop(columns="target"), dtype=float)
        X = X.fillna(X.median())
        signs = np.isin(X.columns, rising) * 1 - np.isin(X.columns, falling)
        assert np.count_nonzero(signs) == len(rising + falling)
        splitters = [StratifiedKFold(5, shuffle=True, random_state=seed) for seed in range(repeats)]
        for limit in (8, 16, 32):
            scores = []
            for train, test in (fold for splitter in splitters for fold in splitter.split(X, y)):
                ours = TreeClassifier(monotonic_cst=signs, max_leaf_nodes=limit)
                leaves = ours.fit(X.iloc[train], y[train]).get_n_leaves()
                theirs = DecisionTreeClassifier(
                    monotonic_cst=signs, max_leaf_nodes=max(leaves, 2), random_state=0
                ).fit(X.iloc[train], y[train])
                risks = [model.predict_proba(X.iloc[test])[:, 1] for model in (ours, theirs)]
                scores.append([leaves, *(roc_auc_score(y[test], risk) for risk in risks)])
            figures = zip(("leaves", "prunus", "scikit-learn"), np.mean(scores, 0), strict=True)
            yield {"section": "Monotone AUC", "set": name, "limit": limit, **dict(figures)}


def time_ratios() -> Iterator[dict]:
    """The time to fit with constraints and put the leaves in order, over that without."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200_000, 20))
    y = X[:, :5].sum(axis=1) + X[:, 5] * X[:, 6] + 2 * rng.normal(size=len(X))
    signs, claims = [1] * 5 + [0] * 10 + [-1] * 5, portfolio(0, "smooth", "poisson", 200_000)
    cases = {
        "classes, plain, depth 8": (TreeClassifier(max_depth=8, **PLAIN), signs, (X, y > 0)),
        "numbers, plain, depth 8": (TreeRegressor(max_depth=8, **PLAIN), signs, (X, y)),
        "classes, default": (TreeClassifier(), signs, (X, y > 0)),
        "Poisson, default": (
            TreeRegressor(criterion="poisson"),
            {"age": -1, "bonus": 1, "value": 1},
            (claims.X, claims.y, claims.weight),
        ),
    }
    for name, (free, constraints, data) in cases.items():
        models = free, clone(free).set_params(monotonic_cst=constraints)
        times = [
            median_time(lambda m=m, data=data: m.fit(*data).tree_.estimate)["seconds"]
            for m in models
        ]
        yield {"section": "Time with constraints", "fit": name, "ratio": times[1] / times[0]}
