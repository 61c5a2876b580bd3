"""Zero as a code for a missing value, as in a blood pressure of 0."""

from __future__ import annotations

import numpy as np
from scipy import special

from prunus.diagnosis.refits import out_of_fold
from prunus.diagnosis.study import Study, some_rows
from prunus.tree.nodes import Floats, Mask

_FEWEST_ZEROS, _FEWEST_DISTINCT = 3, 10
_FEWEST_STEPS = 5  # from zero to the lowest values, in the column's own resolution
# Counts and amounts run down toward zero, and measurements stop well short of it: their 1st
# percentile is at least these shares of their 10th or of their 25th. Less will do, and more rows
# may be zero, in a column whose zeros come with those of a clear case.
_ALONE, _TOGETHER = ((0.7, 0.55), 0.35), ((0.3, 0.2), 0.6)
_LEVEL = 0.001
_EXPLAINED = 0.5  # the rise in the chance of a zero that other columns must show
_ROWS_TO_EXPLAIN = 10_000


def zero_codes(study: Study, predictors: list[list[int]]) -> set[int]:
    """The columns in which zero stands for a missing value."""
    numeric = [j for j, column in enumerate(study.tree.schema.columns) if column.kind == "number"]
    zeros = {j: study.numbers(j) == 0 for j in numeric if _is_apart(study.numbers(j), *_TOGETHER)}

    def is_code(j: int) -> bool:
        # Values that go missing together must not vouch for each other.
        others = [k for k in predictors[j] if k not in zeros]
        return not (others and _is_explained(study, j, others, zeros[j]))

    codes = {j for j in zeros if _is_apart(study.numbers(j), *_ALONE) and is_code(j)}
    coded = np.any([zeros[j] for j in codes], axis=0)
    partners = zeros.keys() - codes if codes else set()
    return codes | {j for j in partners if _come_with(zeros[j], coded) and is_code(j)}


def _is_apart(values: Floats, ratios: tuple[float, float], largest_share: float) -> bool:
    """Whether there are zeros, and the other values are positive and keep away from them."""
    n_zeros, rest = np.count_nonzero(values == 0), values[values > 0]
    if not _FEWEST_ZEROS <= n_zeros <= largest_share * (n_zeros + len(rest)) or (values < 0).any():
        return False
    distinct = np.unique(rest)
    if len(distinct) < _FEWEST_DISTINCT:
        return False
    lowest, *higher = np.quantile(rest, [0.01, 0.1, 0.25], method="lower")
    if np.count_nonzero(rest < lowest / 3) > n_zeros / 2:  # the zeros merely end a tail
        return False
    floor = np.multiply(ratios, higher).min()
    return bool(lowest >= max(floor, _FEWEST_STEPS * np.diff(distinct).min()))


def _is_explained(study: Study, j: int, others: list[int], zero: Mask) -> bool:
    """Whether other columns pick the zeros out, as "no garage" does a garage's area of 0."""
    rng = study.rng(10, j)
    rows = np.union1d(
        *(some_rows(np.flatnonzero(part), _ROWS_TO_EXPLAIN, rng) for part in (zero, ~zero))
    )
    chance = out_of_fold(study.features.only_columns(others).take(rows), zero[rows], rng)
    return bool(chance[zero[rows]].mean() - chance[~zero[rows]].mean() > _EXPLAINED)


def _come_with(zero: Mask, coded: Mask) -> bool:
    """Whether most of the rows with a code have these zeros too, beyond chance."""
    both, count = int(zero[coded].sum()), int(coded.sum())
    return bool(both > count / 2 and special.bdtrc(both - 1, count, zero.mean()) < _LEVEL)
