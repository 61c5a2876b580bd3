"""Harrell's C and the Brier score, of rows that were held out."""

from __future__ import annotations

import numpy as np

from prunus._engine.predict.follow_up import sum_pairs
from prunus._targets.survival.curves import Subjects, step_at, survival_at
from prunus.tree.nodes import Floats, Nodes
from prunus.tree.target import Z_95

# Later on, the few rows that are left would carry enormous weights.
_BRIER_SHARE, _BRIER_TIMES = 0.9, 101


def concordance(risk: Floats, rows: Subjects) -> dict[str, float]:
    """With limits by the infinitesimal jackknife; NaN if no two rows can be compared."""
    risks, ranks = np.unique(risk, return_inverse=True)
    right, pairs = sum_pairs(rows.time, rows.event, rows.weight, ranks[rows.leaves], len(risks))
    total = rows.weight @ pairs or np.nan  # each pair twice
    share = rows.weight @ right / total
    error = np.sqrt(rows.square @ (2 * (right - share * pairs) / total) ** 2)
    low, high = np.clip([share - Z_95 * error, share + Z_95 * error], 0, 1).tolist()
    return {"concordance": float(share), "concordance_low": low, "concordance_high": high}


def integrated_brier(nodes: Nodes, ratios: Floats, rows: Subjects) -> dict[str, float]:
    """Graf's score of the leaves' curves, and of the root's curve for every row.

    Rows are weighted by the inverse chance of not yet being censored, as these rows estimate it.
    """
    passed = rows.weight.cumsum()
    late = rows.time[passed.searchsorted(_BRIER_SHARE * (1 - 1e-12) * passed[-1])]
    horizon = float(min(late, nodes.stats["follow_up"][0]))
    times, leaves = np.linspace(0, horizon, _BRIER_TIMES), np.flatnonzero(nodes.is_leaf)
    # Row by row, the product comes to Kaplan and Meier's, as the events of one time come first.
    at_risk = rows.weight[::-1].cumsum()[::-1]
    staying = np.append(1, np.where(rows.event, 1, np.append(at_risk[1:], 0) / at_risk).cumprod())
    cells = leaves.searchsorted(rows.leaves) * (len(times) + 1) + times.searchsorted(rows.time)

    def by_cell(amounts: Floats) -> Floats:
        sums = np.bincount(cells, amounts, len(leaves) * (len(times) + 1))
        return np.asarray(sums, float).reshape(len(leaves), -1)

    staying = staying.clip(np.finfo(float).tiny)
    dead = by_cell(rows.weight * rows.event / staying[:-1]).cumsum(axis=1)[:, :-1]
    alive = by_cell(rows.weight)[:, :0:-1].cumsum(axis=1)[:, ::-1]
    alive /= staying[rows.time.searchsorted(times, "right")]

    def score(curves: Floats) -> float:
        errors = (dead * curves**2 + alive * (1 - curves) ** 2).sum(axis=0) / passed[-1]
        return float(np.trapezoid(errors) / (len(times) - 1))

    return {
        "integrated_brier": score(survival_at(nodes, ratios, times)[leaves]),
        "baseline_brier": score(
            step_at(nodes.stats["times"][0], nodes.stats["survival"][0], times)
        ),
        "brier_horizon": horizon,
    }
