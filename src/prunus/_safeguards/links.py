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
from prunus._engine.safeguards.fields import code_numbers
from prunus._engine.safeguards.groups import Groups
from prunus._engine.safeguards.matching import Matcher
from prunus._engine.safeguards.probes import Probes
from prunus._engine.stats.clusters import measure_clusters
from prunus._growth.settings import Clusters
from prunus._safeguards import LEVEL
from prunus._safeguards.dependence import Cause, centred
from prunus._targets import Numbers
from prunus.tree.nodes import Floats, Integers, Mask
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
    finer: tuple[Links, ...] = ()
    """Those of further fields, which differ within these clusters."""

    @cached_property
    def values(self) -> Floats:
        """The centred target."""
        return centred(self.target)

    @cached_property
    def residuals(self) -> Floats:
        """Each value less the mean of its cluster; 0 for a row that is alone."""
        codes, values = self.clusters.linked + 1, self.values
        means = np.bincount(codes, values) / np.maximum(np.bincount(codes), 1)
        return np.asarray((values - means[codes]) * (codes > 0))

    @cached_property
    def cause(self) -> Cause:
        """Copies share their target too, but for a few that chance joins to others."""
        values, n_linked = self.values, np.count_nonzero(self.clusters.linked >= 0)
        within = self.residuals @ self.residuals / (n_linked - self.clusters.count)
        total = (values @ values - values.sum() ** 2 / len(values)) / len(values)
        return "copies" if within <= _COPY_VARIANCE * total else "shared columns"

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

    @property
    def _columns(self) -> int:
        """The mask of all the fields but the target's."""
        return (1 << len(self.n_levels)) - 1

    def search(self) -> Iterator[Links]:
        """The clusters of the most telling fields, and any within or around them; finer first."""
        matcher, every = Matcher(self.fields, len(self.n_levels)), self._columns
        probes = Probes(matcher, -log(_FALSE_LINK))
        shared = probes.most_telling()
        choices = dict.fromkeys([shared & every, shared] if shared & every else [])
        wanted: Iterable[int] = (each for each in choices if probes.may_link(each, _MANY_REPEATS))
        if LEAST_SHARE < probes.n_repeats / self.fields.shape[1] <= _MANY_REPEATS:
            wanted = chain(wanted, [every])  # the probes may have missed these
        if not (links := self._first(matcher, wanted)):
            return
        if self.of_row is not None:
            yield links
        elif links.cause != "copies":
            copies = self._link(matcher, shared) if shared > every else None  # with the target
            finer = copies if copies and copies.shared > every else self._within(links)
            yield from filter(None, (finer, links))
        else:
            yield links
            if links.size > _MOSTLY_COPIES:
                yield from self._of_groups(matcher, links.shared & every).search()

    def copies(self) -> Links | None:
        """The clusters of rows that are equal in every column."""
        choices = {self._columns, (1 << len(self.fields)) - 1}
        return self._first(Matcher(self.fields, len(self.n_levels)), sorted(choices))

    def _of_groups(self, matcher: Matcher, shared: int) -> Linker:
        groups = Groups(matcher, shared)
        chosen = [field for field in range(len(self.n_levels)) if shared >> field & 1]
        fields = self.fields[chosen].take(groups.examples, axis=1)
        n_levels = [self.n_levels[field] for field in chosen]
        return replace(self, fields=fields, n_levels=n_levels, of_row=groups.codes)

    def _first(self, matcher: Matcher, choices: Iterable[int]) -> Links | None:
        """Short columns may need the target too, but one that they determine proves nothing."""
        for links in filter(None, (self._link(matcher, shared) for shared in choices)):
            shared, columns = links.shared, links.shared & self._columns
            if columns == shared or Groups(matcher, columns).count < Groups(matcher, shared).count:
                return links
        return None

    def _link(self, matcher: Matcher, shared: int) -> Links | None:
        """The clusters of the ``shared`` fields, less any that turn out to differ within them."""
        limit = _FALSE_LINK * self.sampled
        finer: list[Links] = []
        while True:
            groups = Groups(matcher, shared)
            share, half = 1 - groups.count / self.fields.shape[1], groups.n_repeated / 2
            if share <= LEAST_SHARE or groups.count == 1:
                break
            # A category of about one level a group only names them, and may well be the cause.
            naming = sum(1 << field for field, n in enumerate(self.n_levels) if n >= half)
            likely, sure = groups.unlikely(shared & ~naming, limit)
            likely = likely if share > _MANY_REPEATS else sure
            if not (links := self._of(groups, likely, shared)):
                break
            # Columns that go together make repeats likelier than that, but then near misses too.
            n_doubted, is_clear = groups.near_misses(limit)
            n_differing = sum(count > half for count in n_doubted)
            if len(finer) + n_differing > _MOST_DROPPED:
                break
            if n_differing:
                shared ^= 1 << n_doubted.index(max(n_doubted))
                finer.append(links)
                continue
            nearly_all = groups.n_repeated > _NEARLY_ALL * groups.count
            most = np.count_nonzero(likely if nearly_all else likely & is_clear) > half
            links = self._of(groups, np.ones_like(sure) if most else sure & is_clear, shared)
            return links and replace(links, finer=tuple(finer))
        return None

    def _of(self, groups: Groups, chosen: Mask, shared: int) -> Links | None:
        """With the ``chosen`` groups as clusters. None unless they matter to the target."""
        linked, count = groups.linked(chosen)
        if not count:
            return None
        clusters = Clusters(linked if self.of_row is None else linked[self.of_row], count)
        effect = self._effect(clusters, self.target)
        return Links(clusters, shared, effect, self.target) if effect else None

    def _within(self, links: Links) -> Links | None:
        """The finer clusters that are most alike in what ``links`` leave, as copies are."""
        left = Target(Numbers(), links.residuals, self.target.weights)
        effects = [self._effect(each.clusters, left) for each in links.finer]
        return links.finer[effects.index(max(effects))] if any(effects) else None

    def _effect(self, clusters: Clusters, target: Target) -> float:
        """The design effect, or 0 if it is slight or not significant."""
        effect, log_p = measure_clusters(clusters.linked, clusters.count, target, False)
        return effect if effect >= self.least_effect and log_p <= log(LEVEL) else 0
