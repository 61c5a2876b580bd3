"""The design effect of noise that drifts, so that neighbours in time are alike.

Rows are summed by *period*: one date, or a few that follow one another. Real changes also make
neighbours alike, so the effect is measured on the residuals of trees.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import fft, special

from prunus._safeguards import LEVEL
from prunus.tree.nodes import Floats, Integers

_SCALES = (1, 4, 16, 64)  # in periods
_SCREEN_LEVEL = 0.01


@dataclass(frozen=True)
class Drift:
    """A design effect, and the number of periods over which rows are alike."""

    effect: float
    reach: int


def screen_drift(periods: Integers, residuals: Floats) -> float | None:
    """The least design effect, if neighbouring periods, or runs of them, differ more than rows do.

    Period 0 holds the rows without a date.
    """
    totals, sizes = np.bincount(periods, residuals)[1:], np.bincount(periods)[1:]
    noise, least, passes = float(residuals @ residuals) / len(residuals), 1.0, False
    for scale in _SCALES:
        starts = np.arange(0, len(totals) + 1, scale)
        if len(starts) <= max(scale / 2, 2) or not noise:  # a few long runs would show the seasons
            break
        total, size = (np.diff(np.append(0, x.cumsum())[starts]) for x in (totals, sizes))
        apart = _differences(total / size, size, [1, -1])[::2]  # of pairs that share no period
        passes |= apart.sum() > noise * special.chdtri(len(apart), _SCREEN_LEVEL)
        # Third differences hardly see a smooth change, and their median misses a few steps.
        rough = _differences(total / size, size, [1, -3, 3, -1])
        least = max(least, _least_variance(rough) / noise)
        noise = min(noise, float(apart.mean())) if scale == 1 else noise
    return round(least, 7) if passes else None


def _differences(means: Floats, sizes: Floats, weights: list[int]) -> Floats:
    """Their squares, on the scale of one row's variance."""
    contrast = np.array(weights)
    variances = np.convolve(1 / sizes, contrast**2, "valid")
    return np.asarray(np.convolve(means, contrast, "valid") ** 2 / variances)


def _least_variance(squares: Floats) -> float:
    """By the sign test's lower limit for their median; 0 if they are too few."""
    rank = int((len(squares) + special.ndtri(_SCREEN_LEVEL) * len(squares) ** 0.5) / 2)
    return float(np.sort(squares)[rank - 1] / special.chdtri(1, 0.5)) if rank > 0 else 0


def measure_drift(periods: Integers, residuals: Floats) -> Drift | None:
    """Geyer's sum of autocovariances, up to the first pair that is not positive.

    None unless it is significant.
    """
    totals, squares = (np.bincount(periods, x)[1:] for x in (residuals, residuals**2))
    if not squares.any():
        return None
    spectrum = np.abs(fft.rfft(totals, 2 * len(totals))) ** 2
    covariances = fft.irfft(spectrum)[: len(totals) | 1] / squares.sum()
    pairs = covariances[1::2] + covariances[2::2]
    kept = covariances[1 : 1 + 2 * int(np.argmax(np.append(pairs, 0) <= 0))]
    effect = covariances[0] + 2 * kept.sum()
    df = squares.sum() ** 2 / (squares @ squares) / (1 + 2 * len(kept))
    if special.chdtrc(df, df * effect) > LEVEL:
        return None
    mean_lag = 2 * kept @ np.arange(1, len(kept) + 1) / effect
    return Drift(round(float(effect), 7), 1 + int(2 * max(mean_lag, 0)))
