"""Tables with a known slope, step and interaction, for the tests of sums."""

import numpy as np
import pandas as pd
from scipy.special import expit

from prunus import TreeSumClassifier, TreeSumRegressor

CRITERIA = ("squared_error", "classes", "poisson", "gamma", "tweedie")
PARTS = {"baseline", "slope of a", "b", "c and k"}


def estimator(criterion, **parameters):
    if criterion == "classes":
        return TreeSumClassifier(**parameters)
    return TreeSumRegressor(criterion=criterion, **parameters)


def drawn(rng, criterion, score, noise=1.0):
    """A target whose mean has this score."""
    score = np.asarray(score)
    if criterion == "squared_error":
        return score + noise * rng.normal(size=len(score))
    if criterion == "classes":
        return rng.random(len(score)) < expit(score)
    if criterion == "gamma":
        return rng.gamma(3, np.exp(score) / 3)
    counts = rng.poisson(np.exp(score))
    return 1.0 * counts if criterion == "poisson" else rng.gamma(2 * counts, 0.5)


def planted(seed, criterion="squared_error", n_rows=3000, noise=1.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 5)), columns=list("abcde"))
    X["k"] = rng.choice(list("pqrs"), n_rows)
    score = 0.5 * X.a + (X.b > 0.3) + 1.5 * ((X.c > 0) & X.k.isin(["p", "q"])) - 0.7
    return X, drawn(rng, criterion, score, noise)


def untidy(seed, criterion, n_rows=2500):
    """Columns of every kind, most of which matter, with missing values."""
    rng = np.random.default_rng(seed)
    hours = rng.integers(0, 24 * 700, n_rows).astype("m8[h]")
    X = pd.DataFrame(
        {
            "age": rng.normal(40, 12, n_rows).astype(np.float32),
            "income": np.round(rng.lognormal(10, 1, n_rows)) * (rng.random(n_rows) > 0.05),
            "visits": rng.poisson(3, n_rows),
            "it's": rng.choice(["a", "b'c", "<d>", "e, f"], n_rows),
            "size": pd.Categorical(rng.choice(["s", "m", "l"], n_rows), ["s", "m", "l"], True),
            "flag": rng.random(n_rows) < 0.4,
            "when": (np.datetime64("2020-01-01T00") + hours).astype("M8[us]"),
        }
    )
    effects = [
        (X.age - 40) / 20,
        0.5 * (np.log(X.income.clip(lower=500)) - 10),
        1.0 * (X.visits > 3) * X.flag,
        1.0 * X["it's"].isin(["b'c", "<d>"]),
        0.8 * (X["size"] > "s"),
        0.8 * (X.when.dt.day_of_week > 4),
    ]
    score = rng.choice([-0.8, 0.8], len(effects)) @ np.array(effects, float)
    for name in ("age", "income", "it's", "size"):
        X[name] = X[name].mask(rng.random(n_rows) < 0.1 * rng.integers(2))
    return X, drawn(rng, criterion, score - score.mean())


def names(model):
    return {name.replace("k and c", "c and k") for name in model.terms()["name"]}


def means(model, X):
    return model.predict_proba(X)[:, 1] if hasattr(model, "classes_") else model.predict(X)
