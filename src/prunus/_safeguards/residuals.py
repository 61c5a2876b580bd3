"""Whether rows that belong together have alike residuals."""

from __future__ import annotations

import numpy as np
from scipy import special

from prunus._data import Target
from prunus._safeguards import LEVEL, SLIGHT
from prunus.tree.nodes import Floats, Integers

LEAST_Z = float(-special.ndtri(LEVEL))


def residuals(target: Target, leaves: Integers | None = None) -> Floats:
    """Weighted, from the mean of all rows or of their leaves. Each class has a score."""
    values, weights = target.values, target.weights
    if count := target.kind.n_classes:  # spread out, so that any contrast of them shows
        values = (np.arange(count) * (5**0.5 - 1) / 2 % 1).take(values)
    values = values - float(values.min())
    values /= values.max() or 1
    weighted = values if weights is None else values * weights
    if leaves is None:
        values -= weighted.sum() / (len(values) if weights is None else weights.sum())
    else:
        values -= np.bincount(leaves, weighted)[leaves] / np.bincount(leaves, weights)[leaves]
    values[np.abs(values) < 1e-12] = 0  # rounding is no pattern
    return values if weights is None else values * (weights / weights.max())


def clustering(units: Integers, residuals: Floats) -> float:
    """The z-score of the products of residuals within units; 0 if their design effect is slight."""
    squares = residuals**2
    totals, own = np.bincount(units, residuals), np.bincount(units, squares)
    excess, variance = totals @ totals - squares.sum(), 2 * (own @ own - squares @ squares)
    return float(excess / variance**0.5) if variance > 0 and excess > SLIGHT * own.sum() else 0.0


def are_neighbours_alike(residuals: Floats) -> bool:
    """Whether each row's residual is correlated with the next one's."""
    products = residuals[1:] * residuals[:-1]
    least = max(SLIGHT * (residuals @ residuals), LEAST_Z * (products @ products) ** 0.5)
    return bool(products.sum() > least)
