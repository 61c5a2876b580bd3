"""Simulated experiments with a known effect."""

import numpy as np
import pandas as pd


def experiment(rng, n_rows, share=0.5, numeric=False, varies=True):
    """X, y, the arguments that say who was treated, and each row's true effect.

    ``visits`` moves the outcome, and the chance of treatment if that is "by row", but no effect.
    """
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 85, n_rows),
            "visits": rng.poisson(3, n_rows),
            "plan": rng.choice(list("abcd"), n_rows),
            "noise": rng.normal(size=n_rows),
        }
    )
    effect = 0.02 + varies * np.where(X["age"] > 60, 0.2, -0.15 * (X["plan"] < "c"))
    chance = np.where(X["visits"] > 3, 0.8, 0.3) if share == "by row" else share
    treated = rng.random(n_rows) < chance
    arms = {"treatment": treated} | ({"propensity": chance} if share == "by row" else {})
    mean = 0.2 + 0.4 * (X["visits"] > 3).to_numpy() + treated * effect
    if numeric:
        return X, 10 * mean + rng.normal(0, 2, n_rows), arms, 10 * effect
    return X, rng.random(n_rows) < mean, arms, effect
