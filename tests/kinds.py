"""One table, with a model and a target of every kind that all depend on the same score."""

import numpy as np
import pandas as pd

from prunus import SurvivalTree, TreeClassifier, TreeRegressor, UpliftTree

EVERY_KIND = ("two classes", "three classes", "mean", "median", "poisson", "survival", "uplift")


def of_kind(kind, score, **parameters):
    """A model, and the arguments of its ``fit`` other than ``X``."""
    score, rng = np.asarray(score, float), np.random.default_rng(99)
    noisy = score + rng.normal(size=len(score))
    if kind == "survival":
        time, end = rng.exponential(np.exp(-score)), rng.exponential(8, len(score))
        y = pd.DataFrame({"event": time < end, "time": np.minimum(time, end)})
        return SurvivalTree(**parameters), {"y": y}
    if kind == "uplift":
        treated = rng.random(len(score)) < 0.5
        return UpliftTree(**parameters), {
            "y": noisy + score * (2 * treated - 2),
            "treatment": treated,
        }
    if "classes" in kind:
        shares = [0.6] if kind == "two classes" else [0.3, 0.7]
        return TreeClassifier(**parameters), {"y": np.digitize(noisy, np.quantile(noisy, shares))}
    criterion = {"mean": "squared_error", "median": "absolute_error"}.get(kind, kind)
    y = rng.poisson(np.exp(score / 2)) if kind == "poisson" else noisy
    return TreeRegressor(criterion=criterion, **parameters), {"y": y}


def patients(n_rows=3000, seed=0):
    """A table, and a score that depends on all its columns but ``noise`` and ``ward``."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "noise": rng.normal(size=n_rows),
            "age": rng.uniform(20, 90, n_rows),
            "ward": rng.choice(["north", "south"], n_rows),
            "marker": np.where(rng.random(n_rows) < 0.05, np.nan, rng.normal(size=n_rows)),
            "stage": rng.choice(["I", "II", "III"], n_rows),
        }
    )
    return X, 2.5 * (X["age"] > 61.3) + 1.5 * (X["marker"] > 0.5) + 1.2 * (X["stage"] == "III") - 2
