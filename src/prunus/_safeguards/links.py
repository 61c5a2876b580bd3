"""Links the rows that share values which chance would not give them, as after a join.

Rows that are equal in some fields (see ``_engine/safeguards``) form a *set*. Chance is judged in
two ways: by the product of the values' frequencies; and, as columns go together, by the *near
misses*: the rows that differ from a set by one step in one field.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from prunus._data import Target
from prunus._engine.prepare.row_keys import rank_keys
from prunus._engine.safeguards.matching import choose_probes, hash_rows, nearest_rows, surprises
from prunus._growth.row_hashes import Keys
from prunus._safeguards import LEVEL, SLIGHT
from prunus._safeguards.residuals import LEAST_Z, clustering, residuals
from prunus.tree.nodes import Floats, Integers, Mask

# So many rows are compared with all the others, to see which fields rows share.
_PROBES = 8
# A category's level of so many rows is a product or a store. With fewer, it is an ID in a join.
_ROWS_OF_A_UNIT = 10


@dataclass(frozen=True)
class Links:
    """Each row's set, and the fields that a set shares."""

    codes: Integers
    shared: Mask
    role: Literal["copies", "units", "recurring"]
    """Sets with other targets are a sample of many units, or a few that will come again."""
    keys: Keys
    """Of each row's content."""

    @property
    def multiplicity(self) -> float:
        """The mean number of rows in a set."""
        return len(self.codes) / (int(self.codes.max()) + 1)

    def stand_ins(self) -> Integers:
        """For each row, the one that stands for its set. The order of the rows has no say."""
        least = np.full(self.codes.max() + 1, self.keys.max())
        np.minimum.at(least, self.codes, self.keys)
        rows, chosen = np.flatnonzero(self.keys == least[self.codes]), np.zeros(len(least), int)
        chosen[self.codes[rows[::-1]]] = rows[::-1]
        return chosen[self.codes]


class _Sets:
    """The rows in the order of their keys, whose low bits make room for the rows' numbers."""

    def __init__(self, keys: Keys) -> None:
        self.keys, self.bits = keys, np.uint64(len(keys).bit_length())
        packed = np.sort(keys >> self.bits << self.bits | np.arange(len(keys), dtype=np.uint64))
        self.ordered = packed >> self.bits
        self.rows = (packed - (self.ordered << self.bits)).view(np.int64)
        self.is_repeat = np.append(False, self.ordered[1:] == self.ordered[:-1])
        self.repeats = self.rows[self.is_repeat]
        self.n_repeats = len(self.repeats)
        self.count = len(keys) - self.n_repeats

    @cached_property
    def codes(self) -> Integers:
        codes = np.zeros(len(self.keys), np.int64)
        codes[self.rows] = np.cumsum(~self.is_repeat) - 1
        return codes

    def examples(self, count: int) -> Integers:
        """Some of the rows that repeat another."""
        return _spaced(self.repeats, count)

    def holds(self, keys: Keys) -> Mask:
        wanted = keys >> self.bits
        return np.asarray(
            self.ordered.take(self.ordered.searchsorted(wanted), mode="clip") == wanted
        )


@dataclass(frozen=True)
class Linker:
    """Looks for sets of rows in ``fields``, which hold ranks."""

    fields: Integers
    n_levels: Sequence[int]
    """Of each field that is a category; otherwise 0."""
    target: Target
    n_unique: int = 0
    """The further columns, in which no two rows tie."""
    sampled: float = 1.0
    """The share of all the sets that these rows hold."""

    @cached_property
    def _salts(self) -> Keys:
        """The fields', dealt by content so that column order has no say; then the target's."""
        ranks = self.fields.sum(axis=1, dtype=np.uint16).argsort(kind="stable").argsort()
        return np.asarray(rank_keys(0, len(ranks) + 2)[1:][np.append(ranks, len(ranks))])

    @cached_property
    def _whole_keys(self) -> Keys:
        return hash_rows(self.fields, self._salts)

    @cached_property
    def _targets(self) -> NDArray[np.float32]:
        """As they would be after a float32 store."""
        values = self.target.values
        return np.asarray(values / (max(np.abs(values).max() / 1e30, 1)), np.float32) + 0

    def search(self) -> Links | None:
        """Copies, or else units."""
        shared = self._most_telling()
        # Half of the rows must have a mate, which makes a quarter of them repeats.
        while shared.any() and _share_repeated(keys := self._keys(shared)) >= 1 / 4:
            sets = _Sets(keys)
            if found := self._copies(sets, shared):
                return found
            if not self._is_surprising(sets, shared):
                break
            near = self._near_misses(sets, shared).mean(axis=1)
            if near.max() < 1 / 2:
                return self._units(sets, shared) or self.exact_copies()
            # A short column differs within the units, but each probe's nearest row shared it.
            shared = shared & (np.arange(len(near)) != near.argmax())
        return self.exact_copies()

    def exact_copies(self) -> Links | None:
        """Those that are equal in every field."""
        if _share_repeated(self._with_target(self._whole_keys, self._targets)) < LEVEL / 2:
            return None
        return self._copies(_Sets(self._whole_keys), np.ones(len(self.fields), bool))

    def _keys(self, shared: Mask) -> Keys:
        return hash_rows(self.fields, self._salts[:-1] * shared)

    def _most_telling(self) -> Mask:
        """The fields in which half of the probes or more share the most with their nearest rows.

        A nearest row also shares some by luck, so this tries what two probes have in common.
        """
        probes = choose_probes(self._whole_keys, _PROBES)
        surprise = surprises(self.fields, probes)
        nearest = nearest_rows(self.fields, probes, surprise, self._whole_keys)
        agrees = (self.fields[:, probes] == self.fields[:, nearest]).T
        choices = (agrees[:, None] & agrees).reshape(-1, len(self.fields))
        beyond_chance = choices @ surprise.T - log(self.fields.shape[1])
        backs = (beyond_chance > 0) & ~(choices @ ~agrees.T)
        merits = (beyond_chance * backs).sum(axis=1) * (2 * backs.sum(axis=1) >= len(probes))
        return np.asarray(choices[merits.argmax()] & merits.any())

    def _is_surprising(self, sets: _Sets, shared: Mask, more: Floats | float = 0) -> bool:
        """Whether independent columns would seldom give a set its values. A target adds more."""
        if not sets.n_repeats:
            return False
        telling = shared & ~self._names(sets) & self._are_original(sets)
        surprise = surprises(self.fields, sets.examples(_PROBES)) @ telling + more
        return bool(np.mean(surprise > log(sets.count / self.sampled / LEVEL)) > 1 / 2)

    def _names(self, sets: _Sets) -> Mask:
        """The categories of about one level a set. They name the sets, and may be the cause."""
        return np.asarray(2 * np.array(self.n_levels) >= sets.count)

    def _are_original(self, sets: _Sets) -> Mask:
        """Whether a field is the first with its order of the rows; a logarithm adds nothing."""
        ranks = self.fields[:, _spaced(sets.rows, _PROBES**3)].astype(float)
        prints = np.abs((ranks - ranks[:, :1]) @ np.sqrt(np.arange(ranks.shape[1]))).round(3)
        return np.asarray(~np.tril(prints[:, None] == prints, -1).any(axis=1))

    def _near_misses(self, sets: _Sets, shared: Mask) -> Mask:
        """Fields x examples: whether there is one. A missing value is no step from the least."""
        rows, steps = sets.examples(_PROBES**2), self._salts[:-1, None]
        keys, ranks = sets.keys[rows], self.fields[:, rows]
        found = sets.holds(keys + steps) & (ranks > 0) | sets.holds(keys - steps) & (ranks > 1)
        return np.asarray(found & shared[:, None])

    def _with_target(self, keys: Keys, targets: NDArray[np.float32]) -> Keys:
        return np.asarray(keys + targets.view(np.uint32) * self._salts[-1])

    def _copies(self, units: _Sets, shared: Mask) -> Links | None:
        """The rows of the ``units`` that share their target too, if that proves them copies."""
        if not units.n_repeats or 2 * shared.sum() < len(shared) + self.n_unique:
            return None
        targets = self._targets
        sets = _Sets(self._with_target(units.keys, targets))
        if not (self._matter(sets) and self._stands_out(sets, units, shared)):
            return None
        rows, ordered = sets.examples(_PROBES), np.sort(targets)
        ties = ordered.searchsorted(targets[rows], "right") - ordered.searchsorted(targets[rows])
        # A target that the columns determine adds no surprise.
        more = np.log(len(targets) / ties) * (sets.count > units.count)
        if not self._is_surprising(sets, shared, more):
            return None
        if not (shared.all() or self._are_apart(units, shared)):
            return None
        # By chance, units share a common target too, such as months without a claim.
        dealt = np.random.default_rng(0).permutation(ordered)
        by_chance = _Sets(self._with_target(units.ordered << units.bits, dealt))
        are_one = sets.count - units.count <= SLIGHT * (by_chance.count - units.count)
        are_proven = are_one or by_chance.n_repeats <= SLIGHT * sets.n_repeats
        return self._linked(sets, shared, "copies") if are_proven else None

    def _stands_out(self, sets: _Sets, units: _Sets, shared: Mask) -> bool:
        """Whether repeats are commoner than near misses. Chance gives more of the latter."""
        rows, values = sets.examples(_PROBES**2), np.unique(self._targets)
        places = values.searchsorted(self._targets[rows]) + np.array([[-1], [1]])
        others = values.take(places, mode="clip")
        of_target = sets.holds(self._with_target(units.keys[rows], others))
        of_target = (of_target & (others != self._targets[rows])).any(axis=0)
        near = np.vstack([self._near_misses(sets, shared), of_target]).mean(axis=1).max()
        return bool(near / self.sampled < min(sets.n_repeats / len(sets.keys), 1 / 2))

    def _units(self, sets: _Sets, shared: Mask) -> Links | None:
        """A few rows that happen to be alike do not make the table a sample of units."""
        are_units = _usual_size(sets) > 1 and self._matter(sets) and self._are_apart(sets, shared)
        return self._linked(sets, shared, "units") if are_units else None

    def _are_apart(self, sets: _Sets, shared: Mask) -> bool:
        """Whether most sets are far from the nearest other, in the surprise of what differs.

        Many short columns that go together, such as symptoms, make kinds of rows and not units.
        """
        firsts = sets.rows[~sets.is_repeat]
        fields = self.fields[shared].take(firsts, axis=1)
        probes = sets.codes[sets.examples(_PROBES)]
        surprise = surprises(fields, probes)
        nearest = nearest_rows(fields, probes, surprise, sets.keys[firsts])
        gaps = (surprise * (fields[:, probes] != fields[:, nearest]).T).sum(axis=1)
        return bool(np.median(gaps) > -log(SLIGHT))

    def _matter(self, sets: _Sets) -> bool:
        return clustering(sets.codes, residuals(self.target)) > LEAST_Z

    def _linked(self, sets: _Sets, shared: Mask, role: Literal["copies", "units"]) -> Links:
        size = _usual_size(sets)
        is_named = (self._names(sets) & shared).any()
        is_named &= role == "units" or size >= _ROWS_OF_A_UNIT
        recur = is_named or size**2 >= len(sets.codes) / self.sampled
        return Links(sets.codes, shared, "recurring" if recur else role, self._whole_keys)


def _share_repeated(keys: Keys) -> float:
    halves = np.sort((keys >> np.uint64(32)).astype(np.uint32))  # far quicker than whole keys
    return int(np.count_nonzero(halves[1:] == halves[:-1])) / len(keys)


def _usual_size(sets: _Sets) -> float:
    return float(np.median(np.bincount(sets.codes)[sets.codes]))


def _spaced(rows: Integers, count: int) -> Integers:
    count = min(count, len(rows))
    return rows[(2 * np.arange(count) + 1) * len(rows) // max(2 * count, 1)]
