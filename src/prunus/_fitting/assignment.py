"""Refuses rows whose treatment was not assigned as the user says."""

from math import log

import numpy as np
from scipy import special

from prunus._fitting.helper_trees import CrossFit, HelperTrees
from prunus._targets.uplift.effects import FEWEST_IN_AN_ARM
from prunus.tree.nodes import Floats

# Of each of the two tests for confounding. A refusal stops a whole search of many fits, so it must
# be very rare. Less imbalance does little harm, as estimates allow for what the columns predict.
_LEVEL = 2e-5
_REMEDY = (
    "so a difference between the arms may be confounding, not an effect. Pass each row's chance of "
    "treatment as propensity. If whole groups were randomised, pass groups. If the column was "
    "measured after the treatment, drop it. If this is chance in a randomised experiment, pass the "
    "share that was treated as propensity."
)


def check_columns(treated: Floats, rows: HelperTrees, knows_propensity: bool) -> None:
    """Refuse a column that is the treatment or, unless that is allowed for, predicts it."""
    if not (split := rows.best_split(treated)):
        return
    is_significant = split.log_p < log(_LEVEL)
    if split.is_exact and len(treated) < 2 * FEWEST_IN_AN_ARM:
        return  # in so few rows, a column may match the arms by chance
    if split.is_exact and (is_significant or split.is_of_two_values):
        raise ValueError(
            f"Column {split.column!r} of X tells exactly who was treated. If it is the treatment, "
            "drop it from X. If it decided the treatment, no like rows are in both arms, and no "
            "effect can be estimated."
        )
    if is_significant and not knows_propensity:
        low, high = sorted(split.means)
        raise ValueError(
            f"Column {split.column!r} predicts who was treated ({low:.1%} of some rows and "
            f"{high:.1%} of the others, p < {_LEVEL:.5f}), {_REMEDY}"
        )


def check_balance(treated: Floats, outcome: CrossFit, rows: HelperTrees) -> None:
    """Refuse arms that the columns lead one to expect different outcomes of.

    That is the imbalance which passes for an effect. One test of it finds what is spread too thinly
    over the columns for the test of any one.
    """
    if not outcome.columns:
        return
    share, mean = (np.average(x, 0, rows.tested_weights) for x in (treated, outcome.prediction))
    scores = (treated - share) * (outcome.prediction - mean)
    if abs(_standard_score(scores, rows)) > -special.ndtri(_LEVEL / 2):
        raise ValueError(
            f"The arms differ in the columns that predict the outcome (p < {_LEVEL:.5f}), most "
            f"of all in {rows.best_column(treated, outcome.columns)!r}, {_REMEDY}"
        )


def check_propensity(treated: Floats, share: float, propensity: Floats, rows: HelperTrees) -> None:
    """Refuse chances that fit the treatment clearly worse than one chance for all does."""
    excess = (treated - propensity) ** 2 - (treated - share) ** 2
    if _standard_score(excess, rows) > -special.ndtri(_LEVEL):
        own, others = (np.average(propensity, weights=arm) for arm in (treated, 1 - treated))
        raise ValueError(
            f"propensity does not fit treatment: {share:.1%} of rows were treated, but it averages "
            f"{own:.1%} among them and {others:.1%} among the controls. It must be each row's "
            "chance of being treated, whichever arm the row was in."
        )


def _standard_score(scores: Floats, rows: HelperTrees) -> float:
    """Their weighted total, over its standard error if their expectation is 0."""
    scores = scores / (np.abs(scores).max() or 1)
    weights = rows.tested_weights
    parts = scores * weights
    if rows.clusters is not None:
        parts = np.asarray(np.bincount(rows.clusters, parts), float)
    if rows.counted:
        return float(parts.sum() / ((parts @ scores) ** 0.5 or 1))
    # The jackknife's, since a heavy unit draws the share of the treated toward its own arm.
    sizes = weights if rows.clusters is None else np.bincount(rows.clusters, weights)
    error = np.linalg.norm(parts / (1 - sizes / sizes.sum()).clip(1e-15))
    return float(parts.sum() / (error or 1))
