"""The figures of a screening test, for one class against the rest, on rows that were held out."""

import numpy as np

from prunus.export.show.figures import ratio
from prunus.tree.nodes import Floats, Integers, Mask
from prunus.tree.target import Z_95


def decision_scores(is_event: Mask, is_called: Mask, weights: Floats) -> dict[str, float]:
    """How the rows that were predicted to be of the class match those that are; NaN for 0 / 0."""
    cells = np.bincount(2 * is_event + is_called, weights, 4).astype(float).reshape(2, 2)
    specificity, sensitivity = ratio(cells.diagonal(), cells.sum(axis=1)).tolist()
    npv, ppv = ratio(cells.diagonal(), cells.sum(axis=0)).tolist()
    return {"sensitivity": sensitivity, "specificity": specificity, "ppv": ppv, "npv": npv}


def auc_limits(is_event: Mask, ranks: Integers, weights: Floats, counts: bool) -> dict[str, float]:
    """DeLong's 95% interval, from the dense ``ranks`` of the estimates. Weights may be ``counts``.

    A row's placement is the share of the other class that it is rightly ranked against. The AUC is
    the mean placement in either class, and its variance is the sum of those of the two means.
    """
    area, variance = np.nan, 0.0
    for own, is_own in ((True, is_event), (False, ~is_event)):
        weight, total = weights[is_own], weights[is_own].sum()
        others = np.bincount(ranks[~is_own], weights[~is_own], ranks.max() + 1)
        if not (total and others.any()):
            break
        below = (others.cumsum() - others / 2) / others.sum()
        placement, share = (below if own else 1 - below)[ranks[is_own]], weight / total
        squares = share / total if counts else share**2  # they add up to 1 / effective rows
        area, spare = share @ placement, 1 - squares.sum()
        variance += squares @ (placement - area) ** 2 / spare if spare > 0 else np.nan
    low, high = np.clip(area + Z_95 * np.sqrt(variance) * np.array([-1, 1]), 0, 1).tolist()
    return {"auc_low": low, "auc_high": high}
