"""95% intervals for a share and for a mean."""

from __future__ import annotations

import numpy as np
from scipy import special

from prunus.tree.nodes import Floats

_Z = float(special.ndtri(0.975))


def share_interval(share: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Wilson's score interval."""
    pull = _Z**2 / rows
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * (share * (1 - share)).clip(0) + pull**2 / 4) / (1 + pull)
    # Rounding must not leave a share of exactly 0 or 1 outside its own interval.
    return (centre - half).clip(0, share), (centre + half).clip(share, 1)


def mean_interval(mean: Floats, std: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Student's interval."""
    half = special.stdtrit(np.maximum(rows - 1, 1), 0.975) * std / np.sqrt(rows)
    return mean - half, mean + half
