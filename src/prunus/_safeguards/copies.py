"""Finds rows whose columns repeat beyond chance, as after a join or oversampling.

A table of a few short columns repeats by chance, and then its rows also agree in part far more
often than in full. So the columns are dealt into two halves. A row is *isolated* if each half alone
tells it from all different rows, and only the repeats of isolated rows count as copies.
Where no rows are isolated, copies still show if the whole table was multiplied.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from prunus._data import Target
from prunus._engine.prepare.equal_keys import group_keys
from prunus._growth.row_hashes import Keys
from prunus._safeguards.dependence import Dependence, design_effect
from prunus.tree.nodes import Integers, Mask

# With fewer, the halves could be two codings of one short column, or the repeats a coincidence.
_FEWEST_ISOLATED, _FEWEST_REPEATED = 50, 10
# Copies that overstate the evidence by less than this do no harm.
_LEAST_EFFECT = 1.15


@dataclass(frozen=True)
class Copies:
    """``codes`` are equal for a row and its copies; ``effect`` is their design effect."""

    codes: Integers
    effect: float

    def dependence(self, n_columns: int, groups: Dependence | None = None) -> Dependence:
        """Of the copies alone, or of the ``groups`` that they lie in."""
        copied = 1 - (int(self.codes.max()) + 1) / len(self.codes)
        clusters = groups or Dependence(self.effect, np.ones(n_columns))
        return replace(clusters, copied=copied, of_copies=self.effect)


def find_copies(
    keys: Keys, target: Target, judged: Mask | None = None, least_effect: float = _LEAST_EFFECT
) -> Copies | None:
    """None unless they matter. In a sample, only ``judged`` rows come with all their peers."""
    codes, example, sizes = group_keys(keys[0] + keys[1])
    if len(sizes) < _FEWEST_ISOLATED or len(codes) - len(sizes) < _FEWEST_REPEATED:
        return None
    isolated = _is_alone(keys[0][example]) & _is_alone(keys[1][example])
    if judged is not None:
        isolated &= judged[example]
    if isolated.sum() < _FEWEST_ISOLATED or (sizes[isolated] > 1).sum() < _FEWEST_REPEATED:
        return _multiples(keys, example, sizes, target)
    rows = isolated[codes]
    effect = design_effect(codes[rows], target.take(rows), trimmed=True)
    return Copies(_by_content(keys), effect) if effect >= least_effect else None


def _multiples(keys: Keys, example: Integers, sizes: Integers, target: Target) -> Copies | None:
    """Copies if one number divides how often each row occurs with each target."""
    if np.gcd.reduce(sizes) == 1:
        return None
    n_combinations = [len(np.unique(half)) for half in keys[:2, example]]
    if min(n_combinations) > 1 and np.prod(n_combinations) == len(sizes) and not np.ptp(sizes):
        return None  # a factorial experiment, whose replicates are meant
    codes = _by_content(keys)
    by_weight = () if target.weights is None else (target.weights,)
    order = np.lexsort((*by_weight, target.values, codes))
    starts = np.flatnonzero(np.diff(codes[order]) | (np.diff(target.values[order]) != 0)) + 1
    times = int(np.gcd.reduce(starts))
    if times == 1:
        return None
    clusters = np.empty_like(codes)
    clusters[order] = np.arange(len(order)) // times
    return Copies(clusters, design_effect(clusters, target))


def _by_content(keys: Keys) -> Integers:
    """Codes for the distinct rows that do not depend on where those stand."""
    return np.unique(keys[0] + keys[1], return_inverse=True)[1]


def _is_alone(keys: Keys) -> Mask:
    codes, _, sizes = group_keys(keys)
    return np.asarray(sizes[codes] == 1)
