"""Guided induction: rank, force or continue the splits at one node.

Each of these runs the ordinary search on the node's rows.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from math import log
from typing import Any, NoReturn

import numpy as np

from prunus._checks import is_whole
from prunus._data import Features
from prunus._data.cuts import named_part, read_cut, read_levels
from prunus._editing.refitting import has_same_rows, refit, warn_if_weighted
from prunus._fitting.finishing import finish
from prunus._fitting.flow import grow_and_prune
from prunus._fitting.notes import dropped_note
from prunus._fitting.preparing import Prepared, prepare
from prunus._fitting.training import Presorted, Training
from prunus._growth.folds import NoFoldsError, Part
from prunus._growth.memory import MemorySource
from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._safeguards.finding import Findings
from prunus._workers import Workers
from prunus.tree.conditions import edge_condition
from prunus.tree.nodes import FIXED_IN_ADVANCE, Floats, Integers, Mask, Nodes, Stop
from prunus.tree.rearranging import with_split, without_thin_branches
from prunus.tree.schema import MISSING, Column, Schema
from prunus.tree.table import Table
from prunus.tree.tree import Tree


@dataclass(frozen=True)
class Guide:
    """A node of a tree, with the data that passes through the tree."""

    tree: Tree
    position: int
    next_number: int
    prepared: Prepared[Presorted]
    leaves: Integers
    """The position of each distinct row's leaf."""
    rows: Integers
    """Those that reach the node."""

    @classmethod
    def at(cls, plan: Plan, tree: Tree, node: int, next_number: int, data: Training) -> Guide:
        """Send the data down to a node."""
        position = tree.nodes.position(node)
        settings = plan.settings(tree.nodes.rows[0])
        settings = plan.constrained(settings, data.schema, data.kind, tree.nodes.weight[0])
        tree = replace(tree, schema=data.schema, directions=settings.directions)
        prepared = prepare(plan, data, Workers(), settings)
        features = prepared.source.rows.features
        leaves = tree.router.leaves(features.values, features.n_rows)
        below = np.flatnonzero((position <= leaves) & (leaves < tree.nodes.end[position]))
        if not len(below):
            raise ValueError(f"No row of X reaches node {node}.")
        return cls(tree, position, next_number, prepared, leaves, below)

    @property
    def data(self) -> Training:
        """The distinct rows."""
        return self.prepared.source.rows

    def _with_priors(self) -> Settings:
        """Below the root, columns have the priors that the root would give them."""
        settings = self.prepared.settings
        if not (self.position and settings.correction):
            return settings
        return replace(settings, priors=self._source(settings).root_priors())

    def _source(self, settings: Settings) -> MemorySource:
        return self.prepared.source.memory.using(settings)

    @cached_property
    def _stumps(self) -> tuple[list[Nodes], Floats, Floats, Mask]:
        """Each p-value allows for all columns, as a user may choose one after seeing the others."""
        return self._source(self._with_priors()).stumps(self.rows)

    def _tested(self, stump: Nodes) -> Nodes:
        """As a fit tests it, but at no level. It is a leaf if a side is too thin."""
        settings = replace(self.prepared.settings, level=None, lookahead=0)
        return finish(stump, replace(self.prepared, settings=settings), Part(self.rows, None)).nodes

    def candidates(self) -> Table:
        """Every column's best split, in the order in which growth would prefer them."""
        stumps, gain, rank, too_small = self._stumps
        tested = list(map(self._tested, stumps))
        too_small = too_small | [len(a) < len(b) for a, b in zip(tested, stumps, strict=True)]
        order = np.lexsort((-_rounded(gain), _rounded(rank), too_small, np.isnan(rank)))
        # A date gets one line, for the best split of it or of its parts.
        firsts = np.unique(np.take(self.tree.schema.owners, order), return_index=True)[1]
        order = order[np.sort(firsts)]
        log_p = np.array([tested[j].log_p[0] for j in order])
        return Table(
            {
                "feature": [self.tree.schema.columns[j].name for j in order],
                "condition": [self._condition(stumps[j]) for j in order],
                "gain": gain[order] / self.data.kind.working_kind.terms.gain_unit,
                "statistic": np.array([tested[j].statistic[0] for j in order]),
                "p_value": np.exp(log_p),
                "log10_p": log_p / log(10),
                "too_small": too_small[order],
            }
        )

    def split(self, j: int, at: Any, keep: bool) -> Tree:
        """The tree with a forced split on the input ``j`` at the node, above any that it keeps."""
        j = self._whole_or_part(j, at)
        stump = self._best_stump(j) if at is None else self._stump_at(j, at, keep)
        if len(stump) == 1:
            self._refuse_split(j, at)
        stump = replace(
            stump,
            feature=np.array([j, -1, -1]),
            forced=np.array([True, False, False]),
            stop=np.where(stump.stop == Stop.MAX_DEPTH, Stop.MANUAL, stump.stop),
        )
        if len(stump := self._tested(stump)) == 1:
            name = self.tree.schema.columns[j].name
            raise ValueError(
                f"Column {name!r} cannot split this node there: one side would have too few rows "
                f"to estimate the {self.data.kind.terms.estimate}."
            )
        if at is not None:  # nothing was searched for
            stump = stump.replaced(evidence=np.array([FIXED_IN_ADVANCE, 0, 0]))
        if not self._check_own_rows() and not self.prepared.rows.has_weights:
            warn_if_weighted(self.prepared.plan, self.tree)
        if keep and not self.tree.nodes.is_leaf[self.position]:
            return self._above_its_branches(stump)
        return self._finished(self.tree.nodes.grafted(self.position, stump, self.next_number))

    def _above_its_branches(self, stump: Nodes) -> Tree:
        """The tree with the stump's split in place of the node's, less any branch left empty."""
        nodes, at, features = self.tree.nodes, self.position, self.data.features
        router = replace(self.tree, nodes=stump).router
        goes_right = router.leaves(features.values, features.n_rows, self.rows) == 2
        went_right = self.leaves[self.rows] >= nodes.right[at]
        # Each branch follows its rows, which another column or other levels may send the other way.
        is_swapped = np.mean(goes_right & went_right) < goes_right.mean() * went_right.mean()
        tree = self._finished(with_split(nodes, at, stump, bool(is_swapped)))
        is_thin = (tree.nodes.rows == 0) | tree.target.model.too_thin(tree.nodes)
        is_thin[: at + 1] = is_thin[nodes.end[at] :] = False
        if not is_thin.any():
            return tree
        dropped = tree.nodes.number[is_thin & tree.nodes.is_leaf].tolist()
        tree = self._finished(without_thin_branches(tree.nodes, is_thin))
        return replace(tree, notes=(*tree.notes, dropped_note(nodes.number[at], dropped)))

    def _check_own_rows(self) -> bool:
        """Whether these are the tree's own rows. Only at the root may others replace them."""
        same = has_same_rows(self.tree, self._finished(self.tree.nodes).nodes)
        if self.position and not same:
            raise ValueError(
                f"The rows that reach node {self.tree.nodes.number[self.position]} or the others "
                "differ in number, target or weight from those that it was grown on. Pass the "
                "training X, y and sample_weight."
            )
        return same

    def _finished(self, nodes: Nodes) -> Tree:
        tree = finish(nodes, self.prepared, is_tested=True)
        return replace(tree, notes=self.tree.notes, directions=self.tree.directions)

    def _whole_or_part(self, j: int, at: Any) -> int:
        """The input, or the part of it that ``at`` names or that splits best."""
        schema = self.tree.schema
        choices = schema.with_its_parts(j)
        if at is None:
            return min(choices, key=self._rank) if len(choices) > 1 else j
        part = named_part(at) if schema.columns[j].is_time else None
        for choice in choices:
            if schema.columns[choice].part == part:
                return choice
        raise ValueError(
            f"The fit did not offer the {part} of column {schema.columns[j].name!r}. That needs "
            f"date_parts=True, no monotonic_cst on the column, and {part}s that repeat in the rows."
        )

    def _rank(self, j: int) -> tuple[bool, float]:
        stumps, gain, _, _ = self._stumps
        is_corrected = self.prepared.settings.correction
        return len(stumps[j]) == 1, stumps[j].log_p[0] if is_corrected else -gain[j]

    def _refuse_split(self, j: int, at: Any) -> NoReturn:
        settings = replace(self.prepared.settings, directions=None)
        free = replace(self, prepared=replace(self.prepared, settings=settings))
        cause = "its rows would all go one way, or already share one target"
        cause += self.data.kind.terms.no_side
        if len(free._best_stump(j) if at is None else free._stump_at(j, at)) > 1:
            cause = "that would break monotonic_cst"
        name, where = self.tree.schema.columns[j].name, "" if at is None else f" at {at!r}"
        raise ValueError(f"Column {name!r} cannot split this node{where}: {cause}.")

    def grow(self) -> Tree:
        """The tree with a fitted branch in place of each leaf below the node.

        At the root, other rows replace the training rows.
        """
        tree = self.tree if self._check_own_rows() else refit(self.tree, self.prepared)
        nodes, number, settings = tree.nodes, self.next_number, self._with_priors()
        for leaf in np.unique(self.leaves[self.rows])[::-1].tolist():  # a graft shifts later ones
            leaves = settings.max_leaves and max(settings.max_leaves - len(nodes) // 2, 1)
            remaining = replace(settings.below(int(nodes.depth[leaf])), max_leaves=leaves)
            in_leaf = self.leaves == leaf
            try:
                branch = self._branch(in_leaf, remaining)
            except NoFoldsError:  # one group or one period, so no split of it can be validated
                if in_leaf.sum() == len(self.rows):
                    raise
                continue
            nodes = nodes.grafted(leaf, branch, number)
            number += len(branch) - 1
        return replace(self._finished(nodes), notes=tree.notes)

    def _branch(self, in_leaf: Mask, settings: Settings) -> Nodes:
        """The tree of a leaf's rows, under what the safeguards found in the whole table."""
        plan, found, rows = self.prepared.plan, self.prepared.findings, self.data.where(in_leaf)
        suspicions = tuple(each.take(in_leaf) for each in found.suspicions)
        findings, settings = (
            Findings(found.caps, suspicions=suspicions),
            settings.only_rows(in_leaf),
        )
        with Workers(plan.n_jobs, rows.n_cells, plan.verbose) as workers:
            source = rows.source(plan, settings, found.caps, workers)
            prepared = Prepared(plan, rows, rows, source, settings, findings)
            return grow_and_prune(prepared, workers)[2].tree.nodes

    def _best_stump(self, j: int) -> Nodes:
        columns = self.tree.schema.columns
        if j in self.prepared.source.identifiers:  # which the fit did not sort
            return self._stump(j, columns[j], self.data.features.column(j), len(columns) - 1)[0]
        return self._stumps[0][j]

    def _stump(self, j: int, column: Column, values: Any, n_unread: int = 0) -> tuple[Nodes, float]:
        """The best split of ``values``, which stand for column ``j``, and its gain."""
        settings = self.prepared.settings.only_columns([j])
        features = Features(Schema((column,), named=False), len(values), [values])
        source = MemorySource(features, self.prepared.source.memory.target, settings, Workers())
        stumps, gain, _, _ = source.stumps(self.rows, n_unread)
        return stumps[0], gain[0]

    def _stump_at(self, j: int, at: Any, keep: bool = False) -> Nodes:
        """The split that the user describes. Missing values go where they fit better.

        If a cut is moved above branches that it must ``keep``, they stay with their branch.
        """
        column, values = self.tree.schema.columns[j], self.data.features.column(j)
        missing = values == MISSING if column.has_levels else np.isnan(values)
        has_missing = missing[self.rows].any()
        known = values[self.rows][~missing[self.rows]]
        cut, listed, left_levels = np.nan, np.empty(0, np.int32), np.empty(0, np.int32)
        if column.kind == "category":
            listed = read_levels(at, column)
            right = np.isin(values, listed)
            left_levels = np.setdiff1d(known, listed).astype(np.int32)
        else:
            cut = read_cut(at, column)
            right = values.astype(np.float64) > cut
        divides = right[self.rows].any() and not (right | missing)[self.rows].all()
        sides = [right, right | missing] if has_missing and divides else [right]
        stumps = [self._stump(j, Column("", "boolean"), side) for side in sides]
        best = int(np.argmax([gain if len(stump) > 1 else -1 for stump, gain in stumps]))
        nodes = self.tree.nodes
        if keep and nodes.feature[self.position] == j and column.kind != "category":
            best = 0 if nodes.missing_left[self.position] else len(sides) - 1
        stump = stumps[best][0]
        if len(stump) == 1:
            return stump
        is_flag = column.kind == "number" and 0 <= cut < 1 and np.isin(known, (0, 1)).all()
        return replace(
            stump,
            cut=np.array([cut, np.nan, np.nan]),
            missing_left=np.array([best == 0, False, False]) if has_missing else stump.missing_left,
            has_missing=np.array([has_missing, False, False]),
            level_count=np.array([len(listed), 0, 0]),
            levels=listed,
            is_flag=np.array([is_flag, False, False]),
            left_count=np.array([len(left_levels), 0, 0]),
            left_levels=left_levels,
        )

    def _condition(self, stump: Nodes) -> str | None:
        return edge_condition(replace(self.tree, nodes=stump), 1) if len(stump) > 1 else None


def column_position(schema: Schema, feature: Any) -> int:
    """The position of the column that the user names."""
    if is_whole(feature) and feature in schema.positions:
        return schema.positions.index(feature)
    if (isinstance(feature, str) or is_whole(feature)) and str(feature) in schema.names:
        return schema.names.index(str(feature))
    raise ValueError(f"feature must be a column's name or position, not {feature!r}.")


def _rounded(values: Any) -> Any:
    """So that columns which differ only by rounding keep their order, as they do in growth."""
    return np.round(values / (np.abs(np.nan_to_num(values)).max() or 1), 11)
