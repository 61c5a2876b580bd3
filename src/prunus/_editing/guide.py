"""Guided induction: rank, force or continue the splits at one node.

Each of these runs the ordinary search on the node's rows.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import log
from typing import Any, NoReturn

import numpy as np

from prunus._checks import is_whole
from prunus._data import Features
from prunus._data.cuts import named_part, read_cut, read_levels
from prunus._editing.refitting import has_same_rows, refit_in_memory, warn_if_weighted
from prunus._fitting.flow import fit_tree
from prunus._fitting.preparing import Prepared, prepare
from prunus._fitting.reestimating import reestimate, with_total_of
from prunus._fitting.training import Presorted, Training
from prunus._growth.folds import NoFoldsError
from prunus._growth.memory import MemorySource
from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._safeguards.dependence import Dependence
from prunus._workers import Workers
from prunus.tree.conditions import edge_condition
from prunus.tree.nodes import Integers, Nodes, Stop
from prunus.tree.schema import MISSING, Column, Schema
from prunus.tree.table import Table
from prunus.tree.tree import Tree


@dataclass(frozen=True)
class Guide:
    """A node of a tree, with the data that passes through the tree."""

    plan: Plan
    settings: Settings
    """Before any allowance for dependent rows."""
    tree: Tree
    position: int
    next_number: int
    data: Training
    prepared: Prepared[Presorted]
    leaves: Integers
    """The position of each row's leaf."""
    rows: Integers
    """The rows that reach the node."""

    @classmethod
    def at(cls, plan: Plan, tree: Tree, node: int, next_number: int, data: Training) -> Guide:
        """Send the data down to a node."""
        position, features = tree.nodes.position(node), data.features
        settings = plan.settings(tree.nodes.rows[0])
        settings = plan.constrained(settings, data.schema, data.kind, tree.nodes.weight[0])
        tree = replace(tree, schema=data.schema, directions=settings.directions)
        leaves = tree.router.leaves(features.values, features.n_rows)
        below = np.flatnonzero((position <= leaves) & (leaves < tree.nodes.end[position]))
        if not len(below):
            raise ValueError(f"No row of X reaches node {node}.")
        prepared = prepare(plan, data, Workers(), settings)
        return cls(plan, settings, tree, position, next_number, data, prepared, leaves, below)

    def _with_priors(self, settings: Settings) -> Settings:
        """Below the root, columns have the priors that the root would give them."""
        if not (self.position and settings.correction):
            return settings
        return replace(settings, priors=self._source(self.prepared.settings).root_priors())

    def _source(self, settings: Settings) -> MemorySource:
        return self.prepared.source.memory.using(settings)

    def candidates(self) -> Table:
        """Every column's best split, in the order in which growth would prefer them."""
        source = self._source(self._with_priors(self.prepared.settings))
        stumps, gain, rank, too_small = source.stumps(self.rows)
        stumps = [self._retested(stump, source.settings) for stump in stumps]
        order = np.lexsort((-_rounded(gain), _rounded(rank), too_small, np.isnan(rank)))
        # A date gets one line, for the best split of it or of its parts.
        firsts = np.unique(np.take(self.tree.schema.owners, order), return_index=True)[1]
        order = order[np.sort(firsts)]
        log_p = np.array([stumps[j].log_p[0] for j in order])
        return Table(
            {
                "feature": [self.tree.schema.columns[j].name for j in order],
                "condition": [self._condition(stumps[j]) for j in order],
                "gain": gain[order] / self.prepared.working_kind.terms.gain_unit,
                "statistic": np.array([stumps[j].statistic[0] for j in order]),
                "p_value": np.exp(log_p),
                "log10_p": log_p / log(10),
                "too_small": too_small[order],
            }
        )

    def split(self, j: int, at: Any) -> Tree:
        """The tree with a forced split on the input ``j`` at the node."""
        j = self._whole_or_part(j, at)
        stump = self._best_stump(j) if at is None else self._stump_at(j, at)
        if len(stump) == 1:
            self._refuse_split(j, at)
        stump = replace(
            stump,
            feature=np.array([j, -1, -1]),
            forced=np.array([True, False, False]),
            stop=np.where(stump.stop == Stop.MAX_DEPTH, Stop.MANUAL, stump.stop),
        )
        prepared, data = self.prepared, self.data
        rows = data.where(np.isin(np.arange(len(self.leaves)), self.rows))
        branch = replace(self.tree, nodes=stump)
        dependence = self._dependence_at(self.position, self.rows)
        stump = reestimate(branch, rows, prepared.caps, dependence).nodes
        if data.kind.model.too_thin(stump).any():
            name = self.tree.schema.columns[j].name
            raise ValueError(
                f"Column {name!r} cannot split this node there: one side would have too few rows "
                f"to estimate the {data.kind.terms.estimate}."
            )
        if prepared.working_kind is not data.kind:
            stump = data.kind.model.confirmed(stump, prepared.settings.design_effects, 0)
        return self._with(self._graft(self.tree.nodes, self.position, stump, self.next_number))

    def _dependence_at(self, position: int, rows: Integers) -> Dependence | None:
        whole = self.prepared.dependence
        return whole.below(self.tree.nodes, position, rows) if whole else None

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
        stump, gain = self._stump(j, self.tree.schema.columns[j], self.data.features.column(j))
        return len(stump) == 1, stump.log_p[0] if self.settings.correction else -gain

    def _with(self, nodes: Nodes) -> Tree:
        # A new root has the weights of the rows in hand; any other graft takes the tree's.
        is_new = self.position == 0 and nodes.weight[0] != self.tree.nodes.weight[0]
        unit = self.data.weight_unit if is_new else self.tree.weight_unit
        return replace(self.tree, nodes=nodes, weight_unit=unit)

    def _retested(self, stump: Nodes, settings: Settings) -> Nodes:
        if not settings.correction:
            return stump
        return self.prepared.working_kind.model.retested(stump, settings.design_effects)

    def _refuse_split(self, j: int, at: Any) -> NoReturn:
        settings = replace(self.prepared.settings, directions=None)
        free = replace(self, prepared=replace(self.prepared, settings=settings))
        cause = "its rows would all go one way, or already share one target"
        if len(free._best_stump(j) if at is None else free._stump_at(j, at)) > 1:
            cause = "that would break monotonic_cst"
        elif self.data.kind.power:
            cause += ", or one side would have no y above zero"
        name, where = self.tree.schema.columns[j].name, "" if at is None else f" at {at!r}"
        raise ValueError(f"Column {name!r} cannot split this node{where}: {cause}.")

    def grow(self) -> Tree:
        """The tree with a fitted branch in place of each leaf below the node.

        At the root, other rows replace the training rows.
        """
        if self.position == 0 and len(self.tree) > 1:
            fresh = refit_in_memory(self.plan, self.tree, self.data, self.prepared)
            if not has_same_rows(self.tree, slice(None), fresh.nodes, slice(None)):
                return replace(self, tree=fresh)._grow_leaves()
        return self._grow_leaves()

    def _grow_leaves(self) -> Tree:
        nodes, limit, number = self.tree.nodes, self.settings.max_leaves, self.next_number
        settings, caps = self._with_priors(self.settings), self.prepared.caps
        for leaf in np.unique(self.leaves[self.rows])[::-1].tolist():  # a graft shifts later ones
            leaves = limit and max(limit - len(nodes) // 2, 1)
            remaining = replace(settings.below(int(nodes.depth[leaf])), max_leaves=leaves)
            in_leaf = self.leaves == leaf
            rows = self.data.where(in_leaf)
            findings = caps, self._dependence_at(leaf, np.flatnonzero(in_leaf))
            try:
                branch = fit_tree(self.plan, rows, None, remaining, findings).tree.nodes
            except NoFoldsError:  # one group or one period, so no split of it can be validated
                if len(rows.target.values) == len(self.rows):
                    raise
                continue
            nodes = self._graft(nodes, leaf, branch, number)
            number += len(branch) - 1
        return self._with(nodes)

    def _graft(self, nodes: Nodes, position: int, branch: Nodes, number: int) -> Nodes:
        # Below the root, other rows would leave the nodes above with totals that do not add up.
        tree, whole = replace(self.tree, nodes=nodes), None
        if self.data.kind.model.is_relative:  # the branch knows only its own rows
            grafted = replace(tree, nodes=nodes.grafted(position, branch, number))
            whole = reestimate(
                grafted, self.data, self.prepared.caps, self.prepared.dependence
            ).nodes
            same = has_same_rows(tree, slice(position + 1), whole, slice(position + 1))
        else:
            same = has_same_rows(tree, position, branch, 0)
        if position and not same:
            raise ValueError(
                f"The rows that reach node {nodes.number[position]} differ in number, target or "
                "weight from those that it was grown on. Pass the training X, y and sample_weight."
            )
        if not same and self.data.target.weights is None:
            warn_if_weighted(self.plan, self.tree)
        if whole is not None:
            return whole
        weight = branch.weight * (nodes.weight[position] / branch.weight[0] if position else 1)
        # What copies and groups took off the node's effective rows holds below it too.
        discount = min(nodes.effective_rows[position] / branch.effective_rows[0], 1) if same else 1
        branch = replace(branch, weight=weight, effective_rows=branch.effective_rows * discount)
        branch = with_total_of(branch, nodes, position) if position else branch
        return nodes.grafted(position, branch, number)

    def _best_stump(self, j: int) -> Nodes:
        columns = self.tree.schema.columns
        # The user may have chosen the column after seeing how well all the others do.
        return self._stump(j, columns[j], self.data.features.column(j), len(columns) - 1)[0]

    def _stump(self, j: int, column: Column, values: Any, n_unread: int = 0) -> tuple[Nodes, float]:
        """The best split of ``values``, which stand for column ``j``, and its gain."""
        settings = self.prepared.settings.only_columns([j])
        features = Features(Schema((column,), named=False), len(values), [values])
        source = MemorySource(features, self.prepared.source.memory.target, settings, Workers())
        stumps, gain, _, _ = source.stumps(self.rows, n_unread)
        return self._retested(stumps[0], settings), gain[0]

    def _stump_at(self, j: int, at: Any) -> Nodes:
        """The split that the user describes. Missing values go where they fit better."""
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
