"""The conditions on a tree's edges. Every printed, drawn or exported rule comes from here.

``branches`` says where any value goes. The wording describes the training rows: it leaves out
missing values, levels and values of a flag that a split never saw, unless ``show_missing`` asks for
them. So it may hold for neither branch, but never holds for the wrong one.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from prunus.tree.schema import Column
from prunus.tree.tree import Tree
from prunus.tree.wording import hours_text, level_text, plain, shortened, value_text

ALL_ROWS = "all rows"
_FEWEST_LEVELS, _MOST_LEVELS, _LONGEST_NAME, _LONGEST_CONDITION = 2, 12, 44, 110
# In a picture, in characters: a list on an edge, a list in the key, and a name or a single level.
_LIST_ON_EDGE, _LIST_IN_KEY, _NAME_ON_EDGE = 40, 800, 80


@dataclass(slots=True)
class Range:
    """``above < value <= up_to``, or a missing value if ``missing``.

    ``above`` is None if there is no lower limit. An unseen label of an ``ordered`` column counts
    as missing.
    """

    column: Column
    above: float | None
    up_to: float
    missing: bool
    is_flag: bool = False
    """Whether to word it for rows whose only values are 0 and 1."""

    def omits(self, value: float) -> bool:
        """Whether the wording leaves out a value that takes the branch."""
        return self.is_flag and value not in (0, 1)

    def within(self, outer: Range) -> Range:
        """The values that meet both conditions."""
        above = max((x for x in (self.above, outer.above) if x is not None), default=None)
        up_to = min(self.up_to, outer.up_to)
        is_flag = self.is_flag or outer.is_flag
        return Range(self.column, above, up_to, self.missing and outer.missing, is_flag)

    def alternatives(self, max_levels: int | None = None) -> list[str]:
        """The wording, to be joined by "or"."""
        column, above, up_to = self.column, self.above, self.up_to
        name = plain(column.name)
        count = 2 if column.kind == "boolean" else len(column.levels)
        if column.kind in ("boolean", "ordered"):
            above = None if above is None or above < 0 else math.floor(min(above, count - 1))
            up_to = math.inf if up_to >= count - 1 else math.floor(max(up_to, -1))
            first, last = 0 if above is None else above + 1, min(up_to, count - 1)
            if first > last:
                return _no_value(name, self.missing)
            if first == last:
                return _or_missing(f"{name} = {value_text(column, first)}", self.missing)
        if above is None and up_to == math.inf:
            return _or_missing(f"{name} is not missing", self.missing)
        if above is not None and above >= up_to:
            return _no_value(name, self.missing)
        if self.is_flag:
            words = f"{name} = {int(up_to >= 1)}"
        elif above is None:
            words = f"{name} <= {value_text(column, up_to)}"
        elif up_to == math.inf:
            words = f"{name} > {value_text(column, above)}"
        else:
            words = f"{value_text(column, above)} < {name} <= {value_text(column, up_to)}"
        return _or_missing(words, self.missing)


@dataclass(slots=True)
class LevelSet:
    """One of the levels ``codes``, or if ``negated`` any other label, seen in training or not."""

    column: Column
    codes: frozenset[int]
    negated: bool
    missing: bool
    is_partial: bool = False
    """Whether other levels take the branch too, of which the split saw no rows."""

    def omits(self, value: float) -> bool:
        """Whether the wording leaves out a level that takes the branch."""
        return self.is_partial and value not in self.codes

    def narrowed(self, seen: frozenset[int]) -> LevelSet:
        """As a list of those of its levels that were ``seen`` in training."""
        return LevelSet(self.column, seen, False, self.missing, len(seen) < self.n_levels)

    def within(self, outer: LevelSet) -> LevelSet:
        """The labels that meet both conditions."""
        if self.negated:
            codes = outer.codes | self.codes if outer.negated else outer.codes - self.codes
        else:
            codes = self.codes - outer.codes if outer.negated else self.codes & outer.codes
        negated = self.negated and outer.negated
        return LevelSet(self.column, codes, negated, self.missing and outer.missing)

    @property
    def n_levels(self) -> int:
        """How many of the column's levels meet the condition."""
        return len(self.column.levels) - len(self.codes) if self.negated else len(self.codes)

    def shorter(self, outer: LevelSet | None) -> LevelSet:
        """The same levels, among those of ``outer``, as a list of them or of the others."""
        if self.column.part == "hour":  # a range is as short either way
            return self
        others = replace(self, negated=not self.negated)
        others = others if outer is None else others.within(outer)
        negated = others.n_levels < self.n_levels
        side = others if negated else self
        codes = side.codes
        if side.negated:
            codes = frozenset(range(len(self.column.levels))) - codes
        return LevelSet(self.column, codes, negated, self.missing)

    def alternatives(self, max_levels: int | None = None) -> list[str]:
        """The wording, to be joined by "or". Lists beyond ``max_levels`` are cut short."""
        column, count = self.column, len(self.codes)
        name, n_others = plain(column.title), len(column.levels) - count
        if count == 0 or (column.part and n_others == 0):
            if self.negated == (count == 0):
                return _or_missing(f"{plain(column.name)} is not missing", self.missing)
            return _no_value(plain(column.name), self.missing)
        if column.part == "hour":
            first, *rest = hours_text(
                set(column.levels) - self.codes if self.negated else self.codes
            )
            return [f"{name} {first}", *rest, *["missing"] * self.missing]
        if self.negated and 0 < n_others < count:
            others = (code for code in range(count + n_others) if code not in self.codes)
            words = f"{name} {self._listed(others, n_others, max_levels, '=', 'in')}"
            return [words, *["unseen"] * (not column.part), *["missing"] * self.missing]
        signs = ("!=", "not in") if self.negated else ("=", "in")
        words = f"{name} {self._listed(sorted(self.codes), count, max_levels, *signs)}"
        return _or_missing(words, self.missing)

    def _listed(
        self, codes: Iterable[int], count: int, max_levels: int | None, one: str, many: str
    ) -> str:
        shown = count if max_levels is None or count <= max_levels + 1 else max_levels
        labels = [level_text(self.column.levels[code]) for code in islice(codes, shown)]
        if shown < count:
            labels.append(f"... {count - shown:,} more")
        return f"{one} {labels[0]}" if count == 1 else f"{many} {{{', '.join(labels)}}}"


Condition = Range | LevelSet


def _or_missing(words: str, missing: bool) -> list[str]:
    return [words, "missing"] if missing else [words]


def _no_value(name: str, missing: bool) -> list[str]:
    return [f"{name} is missing" if missing else f"no {name}"]


def wording(condition: Condition, max_levels: int | None = None) -> str:
    """A condition in words, which are exact unless ``max_levels`` shortens a list."""
    return " or ".join(condition.alternatives(max_levels))


def branches(tree: Tree, position: int) -> tuple[Condition, Condition]:
    """The conditions of a split's left and right branch."""
    nodes = tree.nodes
    column = tree.schema.columns[nodes.feature[position]]
    left = bool(nodes.missing_left[position])
    if column.kind == "category":
        codes = frozenset(nodes.listed_levels(position).tolist())
        return LevelSet(column, codes, True, left), LevelSet(column, codes, False, not left)
    cut = float(nodes.cut[position])
    return Range(column, None, cut, left), Range(column, cut, math.inf, not left)


def _descend(
    tree: Tree, positions: Iterable[int], show_missing: bool
) -> Iterator[tuple[int, Condition, Condition]]:
    """For each node below the root: its parent, the condition of its edge, and that condition
    merged with the earlier ones on the same column.

    ``positions`` are in preorder and include every ancestor of each.
    """
    nodes = tree.nodes
    merged: dict[int, Any] = {}
    trail: list[tuple[int, int, Condition | None]] = []
    for position in positions:
        parent = int(nodes.parent[position])
        while trail and trail[-1][0] != parent:
            _, feature, earlier = trail.pop()
            merged[feature] = earlier
        feature = int(nodes.feature[parent])
        edge = branches(tree, parent)[position != parent + 1]
        edge.missing &= show_missing or bool(nodes.has_missing[parent])
        if isinstance(edge, Range):
            edge.is_flag = not show_missing and bool(nodes.is_flag[parent])
        outer = merged.get(feature)
        trail.append((position, feature, outer))
        merged[feature] = both = edge if outer is None else edge.within(outer)
        if isinstance(both, LevelSet):
            # An edge's list leaves out the levels that an earlier split sent elsewhere.
            edge = replace(both, missing=edge.missing)
            if not show_missing:
                seen = frozenset(nodes.levels_seen_left(parent).tolist())
                edge, both = _shortest(edge, both, outer, seen, position == parent + 1)
        yield parent, edge, both


def _shortest(
    edge: LevelSet, merged: LevelSet, outer: LevelSet | None, seen: frozenset[int], is_left: bool
) -> tuple[LevelSet, LevelSet]:
    """An edge and its merged condition, worded so that siblings visibly share out their rows.

    Either one list is on both sides, with "in" and "not in", or each side lists its own levels,
    of which the left names only those ``seen`` in training. The shorter pair is taken.
    """
    n_levels = outer.n_levels if outer else len(edge.column.levels)
    n_right = n_levels - edge.n_levels if is_left else edge.n_levels
    is_listed = seen and edge.column.part != "hour"
    if is_listed and len(seen) + n_right <= 2 * min(n_right, n_levels - n_right):
        return (edge.narrowed(seen), merged.narrowed(seen)) if is_left else (edge, merged)
    rule = merged.shorter(None)
    if is_listed and is_left and rule.negated and len(seen) <= len(rule.codes):
        rule = rule.narrowed(seen)
    return edge.shorter(outer), rule


def edges(tree: Tree, positions: Iterable[int], show_missing: bool = False) -> list[Condition]:
    """The condition on the edge into each of ``positions``, which descend from the root."""
    return [edge for _, edge, _ in _descend(tree, positions, show_missing)]


def edge_conditions(tree: Tree, show_missing: bool = False) -> list[str]:
    """The wording of the edge into every node."""
    return [ALL_ROWS, *map(wording, edges(tree, range(1, len(tree)), show_missing))]


def row_conditions(tree: Tree, leaf: int, values: Iterable[float | None]) -> list[str]:
    """The wording of each edge down to a row's ``leaf``, such that it holds for the row.

    ``values`` are those that the splits test; None for one that is missing or unseen.
    """
    usual, full = (edges(tree, tree.nodes.path(leaf)[1:], is_full) for is_full in (False, True))
    steps = zip(usual, full, values, strict=True)
    return [ALL_ROWS, *(wording(b if x is None or a.omits(x) else a) for a, b, x in steps)]


def edge_condition(tree: Tree, position: int) -> str:
    """The wording of the edge into one node."""
    return wording(edges(tree, tree.nodes.path(position)[1:])[-1]) if position else ALL_ROWS


def brief_conditions(tree: Tree, lengths: Iterable[int], show_missing: bool = False) -> list[str]:
    """As ``edge_conditions``, with long names and lists visibly cut to fit each node's length."""
    every = edges(tree, range(1, len(tree)), show_missing)
    return [ALL_ROWS, *map(_brief, every, islice(lengths, 1, None))]


def _brief(condition: Condition, length: int) -> str:
    column = replace(condition.column, name=shortened(condition.column.name, _LONGEST_NAME))
    condition = replace(condition, column=column)
    # A sample of a long list says little, so it may as well be small.
    is_long = isinstance(condition, LevelSet) and len(condition.codes) > 2 * _MOST_LEVELS
    for max_levels in range(_FEWEST_LEVELS if is_long else _MOST_LEVELS, _FEWEST_LEVELS - 1, -1):
        words = wording(condition, max_levels)
        if len(words) <= length:
            break
    return shortened(words, _LONGEST_CONDITION)


def keyed_conditions(tree: Tree) -> tuple[list[str], list[str]]:
    """As ``edge_conditions``, but long lists go by a number; and the key that gives them in full.

    Only a list that nobody would read is cut short.
    """
    conditions, numbers = [ALL_ROWS], dict[str, int]()
    for edge in edges(tree, range(1, len(tree))):
        column = replace(edge.column, name=shortened(edge.column.name, _NAME_ON_EDGE))
        words = wording(named := replace(edge, column=column))
        if isinstance(edge, LevelSet) and len(edge.codes) > 1 and column.part != "hour":
            levels = ", ".join(level_text(column.levels[code]) for code in sorted(edge.codes))
            if len(levels) > _LIST_IN_KEY:
                words = wording(named, _FEWEST_LEVELS)
            elif len(levels) > _LIST_ON_EDGE:
                number = numbers.setdefault(levels, len(numbers) + 1)
                words = words.replace(f"{{{levels}}}", f"list {number}")
        conditions.append(shortened(words, 2 * _NAME_ON_EDGE))
    return conditions, [f"List {number}: {levels}" for levels, number in numbers.items()]


def leaf_rules(tree: Tree, show_missing: bool = False, max_levels: int | None = None) -> list[str]:
    """The rule of each leaf, with the conditions on one column merged."""
    is_leaf, features = tree.nodes.is_leaf.tolist(), tree.nodes.feature.tolist()
    clauses: dict[int, dict[int, str]] = {0: {}}
    rules = []
    steps = _descend(tree, range(1, len(tree)), show_missing)
    for position, (parent, _, merged) in enumerate(steps, 1):
        own = clauses[parent].copy() if position == parent + 1 else clauses.pop(parent)
        alternatives = merged.alternatives(max_levels)
        words = " or ".join(alternatives)
        own[features[parent]] = f"({words})" if len(alternatives) > 1 else words
        if is_leaf[position]:
            rules.append(" and ".join(own.values()) if len(own) > 1 else words)
        else:
            clauses[position] = own
    return rules or [ALL_ROWS]


def routing_note(tree: Tree) -> str:
    """Says where the values go that the training data hold, but that some split never saw."""
    notes = []
    if _leaves_out_missing(tree):
        notes.append("Missing values that a split never saw take its larger branch.")
    steps = _descend(tree, range(1, len(tree)), False) if tree.nodes.left_count.any() else ()
    if any(isinstance(edge, LevelSet) and edge.is_partial for _, edge, _ in steps):
        notes.append("Any other category goes to the first branch.")
    return " ".join(notes)


def _leaves_out_missing(tree: Tree) -> bool:
    """Whether a column had missing values, and they can reach a split on it that met none."""
    nodes = tree.nodes
    feature, has_missing = nodes.feature, nodes.has_missing & ~nodes.is_leaf
    for position in np.flatnonzero(np.isin(feature, feature[has_missing]) & ~has_missing).tolist():
        path = np.array(nodes.path(position))
        is_their_way = nodes.missing_left[path[:-1]] == (np.diff(path) == 1)
        if is_their_way[feature[path[:-1]] == feature[position]].all():
            return True
    return False
