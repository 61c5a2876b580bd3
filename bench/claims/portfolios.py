"""Simulated motor portfolios, whose true frequency and cost are known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

POLICIES, FREQUENCY = 40_000, 0.06
POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}
# Each gives the logarithm of the frequency, up to a constant.
TARIFFS = {
    "four classes": lambda X: 1.0 * (X["age"] < 27) + 0.7 * X["urban"],
    "three factors": lambda X: 0.9 * (X["age"] < 25) + 0.6 * (X["bonus"] > 80) + 0.45 * X["urban"],
    "smooth": lambda X: (
        1.1 * np.exp((18 - X["age"]) / 8)
        + 0.014 * X["bonus"].clip(upper=130)
        + 0.35 * X["urban"]
        + 0.3 * X["region"].isin(list("ABC"))
    ),
}


@dataclass(frozen=True)
class Sample:
    """``y`` and its true ``mean`` are for each unit of ``weight``."""

    X: pd.DataFrame
    y: np.ndarray
    weight: np.ndarray
    mean: np.ndarray


def policies(rng: np.random.Generator, count: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Rating factors, and exposures of a week to a year."""
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 85, count),
            "bonus": 50 + rng.exponential(18, count).round(),
            "power": rng.lognormal(4.3, 0.35, count).round(),
            "value": rng.lognormal(9.5, 0.6, count),
            "urban": rng.random(count) < 0.4,
            "region": pd.Categorical(rng.choice(list("ABCDEFGHIJKL"), count)),
            "brand": pd.Categorical(rng.integers(0, 25, count)),
            "noise": rng.normal(size=count),
        }
    )
    return X, np.where(rng.random(count) < 0.4, 1, rng.uniform(0.02, 1, count))


def portfolio(seed: int, tariff: str, criterion: str, count: int = POLICIES) -> Sample:
    """Claim frequency, pure premium, or the severity of the policies with a claim."""
    rng = np.random.default_rng(seed)
    X, exposure = policies(rng, count)
    frequency = np.exp(TARIFFS[tariff](X).to_numpy(float))
    frequency *= FREQUENCY / frequency.mean()
    severity = np.where(X["power"] > 95, 2400.0, 1500.0)
    claims = rng.poisson(frequency * exposure)
    cost = rng.gamma(2.0 * claims, severity / 2)
    if criterion == "poisson":
        return Sample(X, claims / exposure, exposure, frequency)
    if criterion == "tweedie":
        return Sample(X, cost / exposure, exposure, frequency * severity)
    some = claims > 0
    return Sample(X[some], cost[some] / claims[some], claims[some], severity[some])


def _rare_costs(rng: np.random.Generator, exposure: np.ndarray, sigma: float) -> np.ndarray:
    return rng.poisson(FREQUENCY * exposure) * rng.lognormal(0, sigma, len(exposure)) / exposure


# Targets that depend on no column: the criterion, and a function of the exposures.
NOISE = {
    "Poisson counts": ("poisson", lambda rng, w: rng.poisson(FREQUENCY * w) / w),
    "overdispersed, rare": (
        "poisson",
        lambda rng, w: rng.poisson(FREQUENCY * w * rng.gamma(0.1, 10, len(w))) / w,
    ),
    "overdispersed, common": (
        "poisson",
        lambda rng, w: rng.poisson(5 * w * rng.gamma(0.5, 2, len(w))) / w,
    ),
    "lognormal costs": ("gamma", lambda rng, w: rng.lognormal(0, 1.5, len(w))),
    "Pareto costs": ("gamma", lambda rng, w: 1 + rng.pareto(1.5, len(w))),
    "equal costs with zeros": ("tweedie", lambda rng, w: _rare_costs(rng, w, 0)),
    "lognormal costs with zeros": ("tweedie", lambda rng, w: _rare_costs(rng, w, 1.5)),
}
