"""Widens each node's interval by what its own totals over groups, days or units show."""

from __future__ import annotations

import numpy as np
from scipy import special

from prunus._data import Target
from prunus._engine.stats.design_effects import design_effects
from prunus.tree.nodes import Floats, Integers, Nodes


def widening(
    nodes: Nodes, leaves: Integers, units: Integers, target: Target, counted: bool
) -> Floats:
    """The design effects, raised as Student's t is where few units measure them."""
    values, classes = target.values.astype(float), None
    if target.kind.n_classes > 2:
        classes = nodes.value.argmax(axis=1)
    else:
        values /= np.abs(values).max() or 1
    effects, n_units = design_effects(
        nodes, leaves, units.astype(np.int64), values, target.weights, counted, classes
    )
    # Satterthwaite's: only the variance beyond that of independent rows is in doubt.
    df = np.maximum(n_units - 1, 2) / np.maximum(1 - 1 / effects, 1e-6) ** 2
    ratio = special.stdtrit(df, 0.975) / special.stdtrit(nodes.effective_rows.clip(2), 0.975)
    return np.asarray(effects * ratio.clip(1) ** 2)
