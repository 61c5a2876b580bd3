"""The nodes of a tree, as parallel arrays in preorder."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prunus._engine.predict import walks

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


class Stop(IntEnum):
    """Why a leaf was not split. The engine's ``Stop`` uses the same numbers."""

    NONE = 0
    PURE = 1
    MIN_SAMPLES_LEAF = 2
    MAX_DEPTH = 3
    MAX_LEAF_NODES = 4
    NO_SPLIT = 5
    NOT_SIGNIFICANT = 6
    PRUNED = 7
    MANUAL = 8
    NOT_SUPPORTED = 9


_IF_UNSET = {
    "has_missing": True,
    "reliability": 1.0,
    "shrinkage": np.nan,
    "evidence": 0.0,
    "design_effect": 1.0,
    "is_flag": False,
    "left_count": 0,
}
MOST_EVIDENCE = 1e9
"""The engine records no more for any split."""
FIXED_IN_ADVANCE = 2e9
"""The evidence of a split that the rows in its nodes did not choose: the user's, or a refit's."""
_IF_LEAF = {
    "feature": -1,
    "cut": np.nan,
    "level_count": 0,
    "forced": False,
    "has_missing": False,
    "reliability": 1.0,
    "is_flag": False,
    "left_count": 0,
}
LISTS = {"levels": "level_count", "left_levels": "left_count"}
"""The arrays that hold a list for each node, end to end, and those that hold their lengths."""


def _unset() -> NDArray[Any]:
    return np.empty(0)


@dataclass(frozen=True, eq=False)
class Nodes:
    """Read-only arrays with one item a node, indexed by *position* in preorder.

    An inner node's left child is the next position. Users never see positions, only ``number``.

    A split on a ``category`` column sends its listed levels right and every other label, seen
    or not, left. Any other split sends ``value <= cut`` left; a cut of infinity splits on
    missing values alone. They follow ``missing_left``, as do an ``ordered`` column's unseen labels.
    """

    number: Integers
    feature: Integers
    """The column split on; -1 for a leaf."""
    cut: Floats
    """NaN for a leaf and for a split on categories."""
    missing_left: Mask
    level_count: Integers
    """How many codes of ``levels`` belong to the node."""
    forced: Mask
    statistic: Floats
    """For a leaf, that of the split that was refused or pruned; NaN if there was none."""
    log_p: Floats
    """The natural logarithm of the p-value."""
    stop: Integers
    rows: Floats
    """Training rows; with frequency weights, their total. After a refit there may be none."""
    weight: Floats
    effective_rows: Floats
    value: Floats
    """The unsmoothed estimate, such as class shares or a mean: nodes x outputs."""
    levels: Integers
    """The listed codes of all nodes, end to end, each node's in rising order."""
    has_missing: Mask = field(default_factory=_unset)
    """Whether any training row at the split may have lacked a value in its column."""
    reliability: Floats = field(default_factory=_unset)
    """The share of the split's difference that is not noise among many levels; otherwise 1."""
    shrinkage: Floats = field(default_factory=_unset)
    """As ``Tree.shrinkage``, if a file fixed it; otherwise NaN."""
    evidence: Floats = field(default_factory=_unset)
    """Minus ``log_p``, or ``FIXED_IN_ADVANCE``. Pruning and shrinkage go by it."""
    design_effect: Floats = field(default_factory=_unset)
    """The factor on the variance of the node's estimate, for dependent rows and extremes."""
    is_flag: Mask = field(default_factory=_unset)
    """Whether the cut is known to part rows of 0 from rows of 1, with no other value."""
    left_count: Integers = field(default_factory=_unset)
    """How many codes of ``left_levels`` belong to the node; 0 if they are many or unknown."""
    left_levels: Integers = field(default_factory=lambda: np.empty(0, np.int32))
    """As ``levels``: those of the training rows that went left. Only the wording uses them."""
    stats: Mapping[str, Floats] = field(default_factory=dict)
    """What else the kind of target knows of each node, as ``TargetKind.statistics`` names it."""

    def __post_init__(self) -> None:
        arrays = vars(self)
        for name, value in _IF_UNSET.items():
            if not len(arrays[name]):
                arrays[name] = np.array([value]).repeat(len(self.number))
        for array in self.arrays().values():
            array.setflags(write=False)

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]]) -> Nodes:
        """The nodes that have these ``arrays``."""
        own = dict(arrays)
        stats = {name: own.pop(name) for name in arrays if name not in _FIELDS}
        return cls(**own, stats=stats)

    def __reduce__(self) -> tuple[Any, ...]:
        return Nodes.of, (self.arrays(),)

    def __len__(self) -> int:
        return len(self.number)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The stored arrays by name, those of ``stats`` among them."""
        return dict(zip(_FIELDS, _stored(self), strict=True), **self.stats)

    def replaced(self, **arrays: NDArray[Any]) -> Nodes:
        """The same splits with other figures; several times faster than ``dataclasses.replace``."""
        for array in arrays.values():
            array.setflags(write=False)
        nodes, own = object.__new__(Nodes), vars(self)
        vars(nodes).update({name: own[name] for name in _KEPT if name in own}, **arrays)
        return nodes

    @cached_property
    def is_leaf(self) -> Mask:
        """Whether each node is a leaf."""
        return self.feature < 0

    @cached_property
    def _links(self) -> tuple[Integers, Integers, Integers, Integers]:
        return walks.link(self.is_leaf)

    @property
    def parent(self) -> Integers:
        """The position of each node's parent; -1 for the root."""
        return self._links[0]

    @property
    def right(self) -> Integers:
        """The position of each node's right child; -1 for a leaf."""
        return self._links[1]

    @property
    def end(self) -> Integers:
        """Each node's subtree is the positions from its own up to, not including, this one."""
        return self._links[2]

    @property
    def depth(self) -> Integers:
        """The number of splits above each node."""
        return self._links[3]

    @cached_property
    def level_start(self) -> Integers:
        """Where each node's codes begin in ``levels``."""
        return np.cumsum(self.level_count, dtype=np.int64) - self.level_count

    def totals(self, leaves: Integers, amounts: Floats | None = None) -> Floats:
        """Each node's sum of ``amounts``, or its count, of rows whose leaves are at ``leaves``."""
        return walks.sum_upward(self.parent, np.bincount(leaves, amounts, len(self)))

    def gains(self, loss: Floats) -> Floats:
        """How much each split lowers a total ``loss``, given for each node as a leaf."""
        inner, gains = (~self.is_leaf).nonzero()[0], np.zeros(len(self))
        gains[inner] = loss[inner] - loss[inner + 1] - loss[self.right[inner]]
        return gains

    def of_parent(self, by_split: Floats) -> Floats:
        """For each node, the figure of the split above it; 1 for the root."""
        figures = by_split[self.parent]
        figures[0] = 1
        return figures

    def of_children(self, by_node: Floats) -> tuple[Floats, Floats]:
        """The figures of each node's left and right child. Those of a leaf mean nothing."""
        return np.concatenate([by_node[1:], by_node[:1]]), by_node[self.right]

    @property
    def are_refitted(self) -> bool:
        """Whether the rows in the nodes are other than those that chose the splits."""
        is_fixed = self.evidence == FIXED_IN_ADVANCE  # only a refit marks the leaves too
        return bool(is_fixed[0] and is_fixed[self.is_leaf].any())

    @property
    def are_selected(self) -> Mask:
        """Whether each node lies below a split that its rows helped to choose."""
        chosen = (self.evidence != FIXED_IN_ADVANCE) & ~self.is_leaf
        return np.asarray((chosen - np.bincount(self.end, chosen)[: len(self)]).cumsum() > chosen)

    @cached_property
    def stand_in(self) -> Integers:
        """Each node's own position or, if no row reached it, that of the nearest one above."""
        positions = np.arange(len(self))
        while (is_empty := self.rows[positions] == 0).any():
            positions[is_empty] = self.parent[positions[is_empty]]
        return positions

    def listed_levels(self, position: int) -> Integers:
        """The level codes that a node sends right."""
        start = self.level_start[position]
        return self.levels[start : start + self.level_count[position]]

    def levels_seen_left(self, position: int) -> Integers:
        """The level codes of the training rows that a node sent left; none if they are unknown."""
        end = self._left_end[position]
        return self.left_levels[end - self.left_count[position] : end]

    @cached_property
    def _left_end(self) -> Integers:
        return np.cumsum(self.left_count, dtype=np.int64)

    def without_statistic(self, name: str) -> Nodes:
        """The same nodes, less one of ``stats``."""
        nodes = self.replaced()
        vars(nodes)["stats"] = {key: array for key, array in self.stats.items() if key != name}
        return nodes

    def without_values_seen(self, splits: Mask) -> Nodes:
        """Without what ``is_flag`` and ``left_levels`` say of some splits."""
        return replace(
            self,
            is_flag=self.is_flag & ~splits,
            left_count=self.left_count * ~splits,
            left_levels=self.left_levels[np.repeat(~splits, self.left_count)],
        )

    def position(self, number: int) -> int:
        """The position of the node that users know by ``number``."""
        found = np.flatnonzero(self.number == number) if isinstance(number, _WHOLE) else ()
        if len(found) == 0:
            raise ValueError(f"The tree has no node {number!r}; nodes() lists its numbers.")
        return int(found[0])

    def path(self, position: int) -> list[int]:
        """The positions from the root down to a node."""
        return [int(above) for above in np.flatnonzero(self.end[: position + 1] > position)]

    def survivors(self, collapse: Mask) -> Mask:
        """Which nodes remain when the marked ones become leaves."""
        reach = np.maximum.accumulate(np.where(collapse, self.end, 0))
        return np.concatenate([[True], reach[:-1] <= np.arange(1, len(self))])

    def collapsed(self, collapse: Mask, reason: Stop = Stop.PRUNED) -> Nodes:
        """The tree in which the marked nodes are leaves."""
        collapse = collapse & ~self.is_leaf
        if not np.count_nonzero(collapse):
            return self
        keep = self.survivors(collapse)
        positions, splits = keep.nonzero()[0], keep & ~collapse
        arrays = {
            name: array[splits.repeat(getattr(self, LISTS[name]))]
            if name in LISTS
            else array[positions]
            for name, array in self.arrays().items()
        }
        leaves = collapse[positions].nonzero()[0]
        for name, value in {**_IF_LEAF, "stop": int(reason)}.items():
            arrays[name][leaves] = value
        return Nodes.of(arrays)

    def grafted(self, position: int, branch: Nodes, first_number: int) -> Nodes:
        """The tree with ``branch`` in place of a subtree; new nodes count from ``first_number``."""
        numbers = np.arange(first_number - 1, first_number - 1 + len(branch))
        numbers[0] = self.number[position]
        added = replace(branch, number=numbers).arrays()
        end = self.end[position]
        joined = {}
        for name, array in self.arrays().items():
            start, stop = position, end
            if name in LISTS:
                start, stop = (getattr(self, LISTS[name])[:at].sum() for at in (position, end))
            joined[name] = end_to_end(array[:start], added[name], array[stop:])
        return Nodes.of(joined)


def end_to_end(*parts: NDArray[Any]) -> NDArray[Any]:
    """One array of the nodes of several trees. A shorter curve repeats its last step."""
    if parts[0].ndim == 1:
        return np.concatenate(parts)
    width = max(part.shape[1] for part in parts)
    return np.concatenate([part.take(range(width), axis=1, mode="clip") for part in parts])


_FIELDS = dict.fromkeys(field.name for field in fields(Nodes) if field.name != "stats")
_stored = attrgetter(*_FIELDS)
_KEPT = (*_FIELDS, "stats", "is_leaf", "_links")
_WHOLE = (int, np.integer)
