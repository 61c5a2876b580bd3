"""Counts and limits on weight, for a working response whose weights are exposures.

The engine has one weight a row. Where that is an exposure, the user's weights must be said in rows.
"""

from dataclasses import replace

import numpy as np

from prunus._data import Target
from prunus._growth.settings import Settings
from prunus.tree.nodes import Floats, Integers

# Counts are spread over no more cells than this, or than so many times those given. Past that a
# row stands for several cases, and the tests understate the evidence.
_MOST_CELLS, _MOST_TIMES = 5_000_000, 4


def spread_counts(counts: Floats, n_columns: int) -> tuple[Integers, Floats]:
    """Each row's position, once for each case that it counts; and the count of each copy."""
    most = max(_MOST_CELLS / n_columns, _MOST_TIMES * len(counts))
    copies = np.ceil(counts / max(counts.sum() / most, 1)).clip(1).astype(np.intp)
    return np.arange(len(counts)).repeat(copies), (counts / copies).repeat(copies)


def limits_in_rows(settings: Settings, target: Target, counted: bool) -> Settings:
    """A branch needs so many rows that even the lightest have the least weight."""
    least = max(settings.min_weight, settings.min_leaf * counted)
    if least and target.weights is not None:
        least = int(np.sort(target.weights).cumsum().searchsorted(least * (1 - 1e-12))) + 1
    rows = max(np.ceil(least), 1 if counted else settings.min_leaf)
    return replace(settings, min_leaf=float(rows), min_weight=0.0, frequency_weights=False)
