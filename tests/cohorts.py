"""Simulated follow-up, and naive estimates of it."""

import numpy as np
import pandas as pd


def cohort(seed=0, n_rows=800, steps=12, ratio=3.0):
    """Columns a and b raise the hazard, and c only shortens follow-up. Times are in ``steps``."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((n_rows, 3)), columns=list("abc"))
    X["site"] = rng.choice(list("uvw"), n_rows)
    life = rng.exponential(size=n_rows) / ratio ** (1.0 * (X.a > 0.5) + 0.7 * (X.b > 0.6))
    end = 2 * X.c + 0.02
    time = np.minimum(life, end)
    return X, pd.DataFrame({"event": life <= end, "time": time * steps // 1 if steps else time})


def exposures(y, weights):
    """The cumulative hazard at each row's time."""
    time, event = y.time.to_numpy(), y.event.to_numpy()
    at_risk = (time[:, None] <= time) @ weights
    return (time[:, None] >= time) @ (weights * event / at_risk)


def harrell(risk, y, weights):
    time, event = y.time.to_numpy(), y.event.to_numpy()
    pairs = event[:, None] & ((time[:, None] < time) | (time[:, None] == time) & ~event)
    pairs = pairs * np.outer(weights, weights)
    return (pairs * (np.sign(risk[:, None] - risk) + 1) / 2).sum() / pairs.sum()


def derivatives(figure, weights):
    """Of a function of the weights, by each weight."""
    steps = 1e-5 * np.eye(len(weights))
    return np.array([(figure(weights + step) - figure(weights - step)) / 2e-5 for step in steps])
