"""Links the rows that share values which chance would not give them, as after a join.

Rows that are equal in some fields form a *group*. A group of several rows is a *cluster* if, among
the other groups, chance would hardly give one the same values. See ``_engine/safeguards``.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from math import log

import numpy as np

from prunus._data import Target
from prunus._engine.prepare.equal_keys import group_keys
from prunus._engine.safeguards.fields import code_numbers
from prunus._engine.safeguards.matching import Matcher
from prunus._engine.safeguards.probes import Probes
from prunus._engine.stats.clusters import measure_clusters
from prunus._growth.settings import Clusters
from prunus._safeguards import LEVEL
from prunus._safeguards.dependence import Cause, centred
from prunus.tree.nodes import Integers
from prunus.tree.schema import Column

# The chance that a row is linked to an independent one.
_FALSE_LINK = 0.01
# Short columns that go together make some rows repeat, however many there are. So unless this share
# of the rows repeat, only a group's few rarest values count.
_MANY_REPEATS = 0.3
# Chance leaves more groups single than double, so if this share repeat, near misses do not count.
_NEARLY_ALL = 0.75
# Short columns that differ within clusters, and yet were the same in the probes' nearest rows.
_MOST_DROPPED = 3
# Copies of this mean size can hide clusters of the rows that they copy.
_MOSTLY_COPIES = 1.5
# The share of the target's variance that may lie within clusters of copies.
_COPY_VARIANCE = 0.1
LEAST_EFFECT = 1.15
"""A smaller design effect is left alone: it hardly moves a p-value, and false links can give it."""
LEAST_SHARE = 0.005
"""Of the rows that must repeat. Fewer reach that effect only as a very rare class."""
N_ALONE, N_POOLED = 24, 8
"""So many columns get a field each, and any others share so many."""


@dataclass(frozen=True)
class Links:
    """Clusters of rows, the fields that they share as a bit mask, and their design effect."""

    clusters: Clusters
    shared: int
    effect: float
    target: Target

    @cached_property
    def cause(self) -> Cause:
        """Copies share their target too, but for a few that chance joins to others."""
        rows = np.flatnonzero(self.clusters.linked >= 0)
        codes, values = self.clusters.linked[rows], centred(self.target)
        within = values[rows] - (np.bincount(codes, values[rows]) / np.bincount(codes))[codes]
        variance = within @ within / (len(rows) - self.clusters.count)
        return "copies" if variance <= _COPY_VARIANCE * values.var() else "shared columns"

    @property
    def size(self) -> float:
        """The mean number of rows in a cluster, counting each row that is alone as one."""
        linked = self.clusters.linked
        return len(linked) / (self.clusters.count + np.count_nonzero(linked < 0))


@dataclass(frozen=True)
class Linker:
    """Looks for clusters in ``fields``: those of the columns, and then that of a numeric target."""

    fields: Integers
    n_levels: list[int]
    """For each field of the columns: of a category, or else 0."""
    target: Target
    sampled: float = 1.0
    """The share of all the groups that these rows hold."""
    least_effect: float = LEAST_EFFECT
    of_row: Integers | None = None
    """If the fields are those of groups, each row's."""

    @staticmethod
    def blank_fields(n_columns: int, target: Target, is_whole_table: bool = True) -> Integers:
        """Zeros for the columns to be added to."""
        is_number = not target.kind.n_classes
        fields = np.zeros((n_columns + is_number, len(target.values)), np.uint16)
        if is_number:
            code_numbers(target.values, fields[-1], is_whole_table)
        return fields

    @classmethod
    def of(cls, fields: Integers, alone: Sequence[Column], target: Target) -> Linker:
        """The columns that are ``alone`` in a field come first."""
        n_levels = [len(column.levels) * (column.kind == "category") for column in alone]
        n_pooled = len(fields) - len(alone) - (not target.kind.n_classes)
        return cls(fields, n_levels + [0] * n_pooled, target)

    def search(self) -> Iterator[Links]:
        """The clusters of the most telling fields, and any that copies form in turn."""
        matcher, every = Matcher(self.fields, len(self.n_levels)), (1 << len(self.n_levels)) - 1
        probes = Probes(matcher, -log(_FALSE_LINK))
        shared = probes.most_telling()
        choices = dict.fromkeys([shared & every, shared] if shared & every else [])
        wanted: Iterable[int] = (each for each in choices if probes.may_link(each, _MANY_REPEATS))
        if LEAST_SHARE < probes.n_repeats / self.fields.shape[1] <= _MANY_REPEATS:
            wanted = chain(wanted, [every])  # the probes may have missed these
        if links := self._first(matcher, wanted):
            yield links
            if self.of_row is None and links.cause == "copies" and links.size > _MOSTLY_COPIES:
                yield from self._of_groups(matcher, links.shared & every).search()

    def copies(self) -> Links | None:
        """The clusters of rows that are equal in every column."""
        choices = {(1 << len(self.n_levels)) - 1, (1 << len(self.fields)) - 1}
        return self._first(Matcher(self.fields, len(self.n_levels)), sorted(choices))

    def _of_groups(self, matcher: Matcher, shared: int) -> Linker:
        codes, examples, _ = group_keys(matcher.keys(shared))
        chosen = [field for field in range(len(self.n_levels)) if shared >> field & 1]
        fields = self.fields[chosen].take(examples, axis=1)
        n_levels = [self.n_levels[field] for field in chosen]
        return replace(self, fields=fields, n_levels=n_levels, of_row=codes)

    def _first(self, matcher: Matcher, choices: Iterable[int]) -> Links | None:
        """Short columns may need the target too, but one that they determine proves nothing."""

        def count_groups(shared: int) -> int:
            return len(group_keys(matcher.keys(shared))[1])

        for links in filter(None, (self._link(matcher, shared) for shared in choices)):
            columns = links.shared & ((1 << len(self.n_levels)) - 1)
            if columns == links.shared or count_groups(columns) < count_groups(links.shared):
                return links
        return None

    def _link(self, matcher: Matcher, shared: int) -> Links | None:
        """The clusters of the ``shared`` fields, less any that turn out to differ within them."""
        limit = _FALSE_LINK * self.sampled
        for n_dropped in range(_MOST_DROPPED + 1):
            keys = matcher.keys(shared)
            codes, examples, sizes = group_keys(keys)
            share = 1 - len(sizes) / len(codes)
            if share <= LEAST_SHARE or len(sizes) == 1:
                break
            repeated = np.flatnonzero(sizes > 1)
            asked, half = examples[repeated], len(repeated) / 2
            # A category of about one level a group only names them, and may well be the cause.
            naming = sum(1 << field for field, n in enumerate(self.n_levels) if n >= half)
            likely, sure = matcher.chances(shared & ~naming, examples, asked) < limit
            likely = likely if share > _MANY_REPEATS else sure
            if not self._of(codes, len(sizes), repeated[likely], shared):
                break
            # Columns that go together make repeats likelier than that, but then near misses too.
            near = matcher.near_misses(shared, keys, examples, asked)
            n_doubted = (near >= limit).sum(axis=1)
            n_differing = np.count_nonzero(n_doubted > half)
            if n_dropped + n_differing > _MOST_DROPPED:
                break
            if n_differing:
                shared ^= 1 << int(n_doubted.argmax())
                continue
            is_clear = near.sum(axis=0) < limit
            if (
                likely if len(repeated) > _NEARLY_ALL * len(sizes) else likely & is_clear
            ).sum() <= half:
                repeated = repeated[sure & is_clear]
            return self._of(codes, len(sizes), repeated, shared)
        return None

    def _of(self, codes: Integers, n_groups: int, chosen: Integers, shared: int) -> Links | None:
        """With the ``chosen`` groups as clusters. None unless they matter to the target."""
        if not len(chosen):
            return None
        numbers = np.full(n_groups, -1, np.int32)
        numbers[chosen] = np.arange(len(chosen))
        linked = numbers[codes] if self.of_row is None else numbers[codes][self.of_row]
        effect, log_p = measure_clusters(linked, len(chosen), self.target, False)
        if effect < self.least_effect or log_p > log(LEVEL):
            return None
        return Links(Clusters(linked, len(chosen)), shared, effect, self.target)
