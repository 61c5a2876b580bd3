"""Finds the next term: a split of any leaf, the root of a new tree, or a slope.

Most gains change little from one term to the next. So each *offer*, which is a column in one
region or a slope, keeps its last merit, and is searched again only when that would win.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from math import log

import numpy as np

from prunus._engine.stats.tails import log_chi2_tail
from prunus._engine.sums.leaves import LeafSearch, log_lost
from prunus._sums.joint import Joint
from prunus._sums.terms import RECORDED, Line, Region, Split, Term
from prunus.tree.nodes import Floats, Integers, Mask

DOUBT_SCALE = 8.0
"""The share of a step that new rows do not bear out falls by e for so much evidence."""
# A split of a leaf counts for this share of its gain, since a main effect holds better.
_LEAF_DISCOUNT = 0.8
# A leaf's own dispersion counts for at least this share of the whole's. Otherwise a leaf that is
# fitted almost exactly would be split for what is left.
_LEAST_DISPERSION = 0.3
STALE, _SEARCHED, _TESTED = range(3)
_CELLS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Search:
    """What all the growths of one fit share."""

    leaves: LeafSearch
    lines: list[Line]
    n_columns: int
    log_columns: float
    """Of the count of those that can be split."""
    groups: Integers | None
    min_leaf: float
    limits: tuple[float, ...]
    """Those to which splits see the response and its fit winsorised, if there are any."""


class Offers(ABC):
    """Those of one region, or the slopes. An offer that is due for a search has infinite merit."""

    discount = 1.0

    def __init__(self, is_open: Mask) -> None:
        self.is_open, self.merit = is_open, np.where(is_open, np.inf, -np.inf)
        self.log_p, self.stage = np.zeros(len(is_open)), np.zeros(len(is_open), np.int8)
        self.terms: dict[int, Term] = {}

    def forget(self) -> None:
        """Make the stale offers due for a search."""
        self.merit[self.is_open & (self.stage == STALE)] = np.inf

    def advance(self, at: int, joint: Joint) -> None:
        """Search a stale offer along with its near rivals, or test one that has been searched."""
        merit = self.merit[at]
        if self.stage[at] == STALE:
            (which,) = ((self.stage == STALE) & (self.merit >= min(merit, merit / 2))).nonzero()
            gain, log_p = self._search(which, joint)
            # Offers that chance could explain go by their p-values, below all others.
            doubt = 1e-9 * joint.dispersion * np.maximum(log_p, 0)
            self.merit[which], self.log_p[which] = (
                self.discount * gain * _credit(log_p) - doubt,
                log_p,
            )
            self.stage[which] = _SEARCHED
            return
        self.stage[at], before = _TESTED, self.log_p[at]
        if before < 0:
            self.terms[at], self.log_p[at] = self._test(at, joint)
            self.terms[at].evidence = -self.log_p[at]
            self.merit[at] *= _credit(self.log_p[at]) / _credit(before)

    @abstractmethod
    def _search(self, which: Integers, joint: Joint) -> tuple[Floats, Floats]:
        """Some offers' gains, and log p-values that allow for the search."""

    @abstractmethod
    def _test(self, at: int, joint: Joint) -> tuple[Term, float]:
        """An offer's term, and its log p-value once it has also faced Wald's test."""


def _credit(log_p: Floats) -> Floats:
    """The share of a gain that a term of this evidence can be trusted with."""
    return np.expm1(np.minimum(log_p, 0) / DOUBT_SCALE) ** 2


class Splits(Offers):
    """Each column's best split of a region, which pays for ``log_trials`` other searches."""

    def __init__(self, search: Search, region: Region, weights: Floats) -> None:
        super().__init__(np.ones(search.n_columns, bool))
        self.search, self.region, self.log_trials = search, region, np.zeros(search.n_columns)
        self.discount = _LEAF_DISCOUNT if region.above else 1.0
        is_trained = weights[region.rows] > 0
        self._rows = region.rows if is_trained.all() else region.rows[is_trained]
        self._records = np.empty(search.n_columns, object)
        self._places = np.zeros(search.n_columns, int)

    def _search(self, which: Integers, joint: Joint) -> tuple[Floats, Floats]:
        response, least = joint.response, _LEAST_DISPERSION * joint.dispersion
        # For classes, weights of the curvature would give a surprising row a wild response.
        weights = response.kind.link.test_weights(response.weights, joint.curvature)
        gradient = joint.gradient
        if self.search.limits:
            low, high = self.search.limits
            gradient = weights * (response.y.clip(low, high) - joint.score.clip(low, high))
        gain, log_p, self._records[which] = self.search.leaves.search(
            self._rows, which, gradient, joint.curvature, weights, least
        )
        self._places[which], self.is_open[which] = np.arange(len(which)), log_p < np.inf
        return gain, log_p + self.log_trials[which]

    def _test(self, at: int, joint: Joint) -> tuple[Term, float]:
        records, _, levels = self._records[at].arrays()
        place = self._places[at]
        found, earlier = records[place], records[:place]
        start = (earlier["level_count"] + earlier["left_count"]).sum()
        middle = start + found["level_count"]
        record = {name: found[name].item() for name in RECORDED}
        record["levels"] = levels[start:middle].copy()
        record["left_levels"] = levels[middle : middle + found["left_count"]].copy()
        region = self.region if self.region.above else Region(self.region.rows)
        features, weights = joint.features, joint.response.weights
        split = Split(region, record).divide(features, weights).with_larger_left(features, weights)
        if not record["has_missing"]:  # the printout promises the larger branch
            record["missing_left"] = len(split.sides[0].rows) >= len(split.sides[1].rows)
        # The engine has allowed for any groups.
        split.gain, wald = joint.test(split.values(features), None)
        return split, self.log_p[at] + log_lost(found["statistic"], wald, found["reliability"])


class Slopes(Offers):
    """The score test of each line that is not yet in the sum."""

    def __init__(self, search: Search) -> None:
        super().__init__(np.ones(len(search.lines), bool))
        self.search, self._log_trials = search, log(len(search.lines) or 1)

    def _search(self, which: Integers, joint: Joint) -> tuple[Floats, Floats]:
        lines, features, gains = self.search.lines, joint.features, []
        at_once = _CELLS_AT_ONCE // features.n_rows + 1
        for first in range(0, len(which), at_once):
            columns = np.zeros((len(which[first : first + at_once]), features.n_rows))
            for at, column in zip(which[first:], columns, strict=False):
                lines[at].values(features, column)
            gains += joint.gains(columns)[0].tolist()
        log_p = [log_chi2_tail(gain / joint.dispersion, 1) for gain in gains]
        return np.array(gains), np.array(log_p) + self._log_trials

    def _test(self, at: int, joint: Joint) -> tuple[Term, float]:
        """The line goes on through its tails if they bear it out."""
        line, features = self.search.lines[at], joint.features
        whole = line.widened(features, joint.response.weights)
        forms = [whole, replace(line)] if whole else [replace(line)]
        columns = np.array([form.values(features) for form in forms])
        best = int(joint.gains(columns)[0].argmax()) if len(forms) > 1 else 0
        wald = joint.test(columns[best], self.search.groups)[1]
        return forms[best], max(self.log_p[at], log_chi2_tail(wald, 1) + self._log_trials)


def best_offer(every: list[Offers], joint: Joint) -> tuple[Offers, int] | None:
    """The offer of greatest merit, once it has been searched and tested against this fit."""
    tops = [offers.merit.max(initial=-np.inf) for offers in every]
    while max(tops) > -np.inf:
        offers = every[place := tops.index(max(tops))]
        at = int(offers.merit.argmax())
        if offers.stage[at] == _TESTED:
            return offers, at
        offers.advance(at, joint)
        tops[place] = offers.merit.max()
    return None
