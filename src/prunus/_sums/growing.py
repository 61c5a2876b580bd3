"""Adds one term at a time, fits all of them again, and drops those that have become idle."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from math import log

import numpy as np
from scipy import special

from prunus._data import Features
from prunus._sums.joint import Joint, Response
from prunus._sums.moving import move_instead
from prunus._sums.offers import STALE, Offers, Search, Slopes, Splits, best_offer
from prunus._sums.terms import Line, Region, Split, Term
from prunus.pruning._base import ROOT_LEVEL

# Below this share of its first dispersion, what a fit leaves is rounding error.
_EXACT = 1e-16
# No later term is likely to pay for one with a higher p-value.
_LOG_HOPELESS = log(0.5)


@dataclass(frozen=True)
class Limits:
    """The parameters of a sum that a tree does not have, or has with another meaning."""

    max_terms: int
    max_depth: int | None
    slopes: bool
    level: float


class Growth:
    """One sum. Each term earns its evidence and costs ``-log(level)``, as in ``Significance``."""

    def __init__(
        self, search: Search, features: Features, response: Response, limits: Limits
    ) -> None:
        self.search, self.limits = search, limits
        self.joint = Joint(features, response, (), None).solve()
        self._root = Splits(search, Region(np.arange(features.n_rows)), response.weights)
        self._slopes = Slopes(search)
        self._leaves: dict[Region, Splits] = {}
        self._line_at: dict[Term, int] = {}
        # An idle term is one that would not have been significant even if it had been planned.
        self._idle = special.chdtri(1, limits.level)

    def sums(self) -> Iterator[tuple[Joint, bool]]:
        """The fit after each step, and whether its terms have paid better than any before."""
        limits, exact = self.limits, _EXACT * self.joint.dispersion
        yield self.joint, True
        # The first term faces a stricter level, which splits and slopes share.
        surplus, best = log(min(ROOT_LEVEL / limits.level, 1) / 2), 0.0
        for step in range(2 * limits.max_terms):  # some steps move a term, or drop one
            if len(self.joint.coefficients) >= limits.max_terms or self.joint.dispersion <= exact:
                return
            if (term := self._next_term(step)) is None:
                return
            if isinstance(term, Split) and move_instead(self.joint, term, self.search.min_leaf):
                self._refit(self.joint.terms)
                self._leaves = {}
                continue
            self.joint.add(term)
            self.joint.solve(tolerance=1.0)
            surplus += term.evidence + log(limits.level)
            if surplus > best:
                self._drop_idle(term)
            yield self.joint, surplus > best
            best = max(best, surplus)

    def _next_term(self, step: int) -> Term | None:
        every, level = self._offers(), log(self.limits.level)
        if step & (step - 1) == 0:  # early terms change the most, so the intervals double
            for offers in every:
                offers.forget()
        found = best_offer(every, self.joint)
        if found is None or found[0].log_p[found[1]] > level:
            for offers in every:
                offers.forget()
            found = best_offer(every, self.joint)
        if found is None or found[0].log_p[found[1]] >= max(_LOG_HOPELESS, level):
            return None
        offers, at = found
        term = offers.terms[at]
        for each in every:
            each.stage[:] = STALE
        if isinstance(term, Line):
            offers.is_open[at], offers.merit[at], self._line_at[term] = False, -np.inf, at
            offers.forget()  # a slope can unmask another that it is correlated with
        return term

    def _offers(self) -> list[Offers]:
        """Those of the terms as they are, with what each must pay for."""
        splits = self.joint.splits
        divided = {split.region for split in splits}
        leaves = [side for split in splits for side in split.sides if side not in divided]
        self._leaves = {leaf: self._leaves.get(leaf) or self._open(leaf) for leaf in leaves}
        banded = _banded(splits)
        log_columns = self.search.log_columns
        for leaf, offers in self._leaves.items():
            offers.log_trials[:] = log_columns + log(len(leaves) + 1)
            if (column := banded.get(leaf.path()[0])) is not None:
                offers.log_trials[column] = log_columns
        # A column's further steps divide its bands, and start no other tree.
        root = self._root
        was_banded = np.isinf(root.log_trials)
        root.log_trials[:], root.log_trials[list(banded.values())] = log_columns, np.inf
        root.merit[was_banded], root.merit[np.isinf(root.log_trials)] = np.inf, -np.inf
        return [root, self._slopes, *self._leaves.values()]

    def _open(self, leaf: Region) -> Splits:
        offers = Splits(self.search, leaf, self.joint.response.weights)
        # Most interactions are of columns that matter alone. The others wait for a full search.
        offers.merit[self._root.merit <= 0] = 0
        offers.merit[[term.column for term in self.joint.terms]] = np.inf
        used = {split.column for split in leaf.path()}
        if len(used) == self.limits.max_depth:
            offers.is_open &= np.isin(np.arange(self.search.n_columns), list(used))
            offers.merit[~offers.is_open] = -np.inf
        return offers

    def _drop_idle(self, newest: Term) -> None:
        """The weakest first. A split goes only after those below it."""
        while True:
            joint = self.joint
            wald = (joint.coefficients**2 / joint.inverse.diagonal())[1:] / joint.dispersion
            weak = (joint.terms[at] for at in wald.argsort() if wald[at] < self._idle)
            idle = next((t for t in weak if t is not newest and _can_go(t, joint.splits)), None)
            if idle is None:
                return
            if isinstance(idle, Line):
                self._slopes.is_open[self._line_at[idle]] = True
            self._refit([term for term in joint.terms if term is not idle])

    def _refit(self, terms: list[Term]) -> None:
        self.joint = Joint(self.joint.features, self.joint.response, terms, self.joint).solve()


def _banded(splits: list[Split]) -> dict[Split, int]:
    """The roots of the trees that split on a single column, with that column."""
    roots = [(*split.region.path(), split)[0] for split in splits]
    mixed = {root for root, split in zip(roots, splits, strict=True) if split.column != root.column}
    return {root: root.column for root in roots if root not in mixed}


def _can_go(term: Term, splits: list[Split]) -> bool:
    """Unless it has splits below it, or keeps two sets of bands of one column apart."""
    if any(split.region.above is term for split in splits):
        return False
    columns = _banded([split for split in splits if split is not term]).values()
    return len(set(columns)) == len(columns)
