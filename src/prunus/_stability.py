"""Would another sample choose the same splits? Each is searched for again on halves of its rows.

A random half differs from its sample about as much as a bootstrap sample does, or as the sample
differs from its population. Unlike a bootstrap sample it holds no copies, which the tests would
take for evidence, to the gain of columns with many values.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from math import ceil
from typing import Any

import numpy as np

from prunus._data import Features, Target
from prunus._editing.guide import Guide
from prunus._fitting.nuisance import fit_nuisance
from prunus._fitting.training import Training
from prunus._growth.memory import MemorySource
from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._workers import Workers
from prunus.tree.nodes import Floats, Integers
from prunus.tree.table import Table
from prunus.tree.tree import Tree
from prunus.tree.wording import cut_value

_NAMES = "node", "feature", "share", "cut_low", "cut_high", "rival", "rival_share"
_TAIL, _COINS_AT_ONCE = 0.025, 100_000
# Without end: each row's side, and its weight if that changes.
_Halvings = Iterator[tuple[Any, Floats | None]]


@dataclass(frozen=True)
class _Resampled:
    """Rows to resample. Those of one cluster, such as a day or a group, go the same way."""

    features: Features
    target: Target
    clusters: Integers | None

    def take(self, rows: Integers | slice) -> _Resampled:
        clusters = None if self.clusters is None else self.clusters[rows]
        return _Resampled(self.features.take(rows), self.target.take(rows), clusters)


def stability_table(
    plan: Plan,
    tree: Tree,
    X: Any,
    y: Any,
    weights: Any,
    groups: Any = None,
    count: int = 100,
    **row_data: Any,
) -> Table:
    """One line a split, from ``count`` resamples. Rows of an unknown class are left out."""
    data = Training.for_tree(plan, tree, X, y, weights, groups, inspected=True, **row_data)
    root = Guide.at(plan, tree, 0, 0, fit_nuisance(plan, data, inspected=True))
    tree, nodes, n_columns = root.tree, root.tree.nodes, len(tree.schema.columns)
    every, settings = _prepare(root)
    # In this order, the rows of every node are one slice.
    order = np.argsort(root.leaves, kind="stable")
    starts, stops = np.searchsorted(root.leaves[order], [np.arange(len(tree)), nodes.end])
    every, seed = every.take(order), int(plan.rng().integers(2**63))

    def resample(position: int) -> tuple[Any, ...]:
        own = settings.only_rows(order[starts[position] : stops[position]])
        if position == 0:
            own = replace(own, priors=(1,) * n_columns)
        elif nodes.reliability[parent := nodes.parent[position]] < 1:
            own = replace(own, inherited=(int(nodes.feature[parent]), nodes.reliability[parent]))
        rng = np.random.default_rng([seed, int(nodes.number[position])])
        rows = every.take(slice(starts[position], stops[position]))
        return _line(tree, position, *_choices(rows, own, count, rng, workers.alone()))

    with Workers(plan.n_jobs, len(order) * n_columns * count, plan.verbose) as workers:
        workers.expect(int((stops - starts)[~nodes.is_leaf].sum()) * count, "Resampling")
        lines = workers.map(resample, np.flatnonzero(~nodes.is_leaf).tolist())
    return Table({name: [line[i] for line in lines] for i, name in enumerate(_NAMES)})


def _prepare(root: Guide) -> tuple[_Resampled, Settings]:
    """The rows as the fit saw them, and the settings for half of them."""
    settings = root.prepared.settings
    source = root.prepared.source.memory.using(settings)
    # Whether a split is significant is not in question, only which one wins.
    settings = replace(
        settings,
        priors=source.root_priors() if settings.correction else None,
        min_leaf=ceil(settings.min_leaf / 2),
        min_weight=settings.min_weight / 2,
        level=None,
        max_depth=None,
        optimize=None,
    )
    clusters = root.data.group_codes()
    if clusters is None:
        clusters = root.prepared.findings.held_out_together(root.data.features.n_rows)
    # A node has too few rows to tell an identifier again.
    blank = dict.fromkeys(source.identifiers, np.zeros(source.features.n_rows, np.int8))
    features = source.features.with_columns(blank) if blank else source.features
    return _Resampled(features, source.target, clusters), settings


def _choices(
    rows: _Resampled, settings: Settings, count: int, rng: np.random.Generator, workers: Workers
) -> tuple[Integers, Floats]:
    """The column and the cut that each of ``count`` halves chooses; none if there are no rows."""
    n_rows, order = rows.features.n_rows, range(len(rows.features.schema.columns))
    if n_rows == 0:
        return np.empty(0, int), np.empty(0)
    if settings.frequency_weights and rows.target.weights is not None and rows.clusters is None:
        halvings = _shared_counts(rows.target.weights, rng)
        rows = rows.take(np.tile(np.arange(n_rows), 2))
    else:
        halvings = _tosses(n_rows, rows.clusters, rng)
    found = []
    # The earlier of two equal columns wins, so half of the resamples see them in reverse.
    for columns, wanted in ((order, count - count // 2), (order[::-1], count // 2)):
        view, own = rows.features.only_columns(columns), settings.only_columns(columns)
        halver = MemorySource(view, rows.target, own, workers, branch=True).halver()
        for done, halving in zip(range(0, wanted, 2), halvings, strict=False):
            pair = list(halver.search(*halving))[: wanted - done]
            found += [(columns[j] if j >= 0 else -1, cut) for j, cut in pair]
            workers.advance(n_rows * len(pair))
    chosen, cuts = zip(*found, strict=True)
    return np.array(chosen), np.array(cuts)


def _tosses(n_rows: int, clusters: Integers | None, rng: np.random.Generator) -> _Halvings:
    """A coin for each row, or for each cluster."""
    codes = None if clusters is None else np.unique(clusters, return_inverse=True)[1]
    at_once = min(ceil(_COINS_AT_ONCE / n_rows), 50)
    while True:
        coins = rng.integers(0, 256, (at_once, ceil(n_rows / 8)), np.uint8)
        sides = np.unpackbits(coins, axis=1, count=n_rows)
        yield from zip(sides if codes is None else sides.take(codes, axis=1), repeat(None))


def _shared_counts(counts: Floats, rng: np.random.Generator) -> _Halvings:
    """A coin for each of the rows that a row stands for. It comes twice, so as to go both ways."""
    coins = np.ceil(counts).clip(max=2.0**62).astype(np.int64)
    while True:
        first = rng.binomial(coins, 0.5) / coins
        goes_one_way = (first == 0) | (first == 1)
        sides = np.concatenate([first == 0, first < 1]).view(np.uint8)
        yield sides, (np.where(goes_one_way, 0.5, [first, 1 - first]) * counts).ravel()


def is_stability_of(tree: Tree, table: Table) -> bool:
    """Whether it is a table of ``stability_table`` whose splits are all in the tree."""
    splits = {(node.number, node.feature) for node in tree}
    return "rival" in table and splits.issuperset(zip(table["node"], table["feature"], strict=True))


def _line(tree: Tree, position: int, chosen: Integers, cuts: Floats) -> tuple[Any, ...]:
    j, columns = int(tree.nodes.feature[position]), tree.schema.columns
    own, inputs = tree.split_inputs[position], np.take(tree.schema.owners, chosen[chosen >= 0])
    shares = np.bincount(inputs, minlength=own + 1) / (len(chosen) or np.nan)
    share, shares[own] = shares[own], 0
    rival = int(shares.argmax())
    cuts = np.sort(cuts[chosen == j])
    low = high = np.nan
    if len(cuts) and not columns[j].has_levels:
        beyond = int(_TAIL * len(cuts))
        low, high = (cut_value(columns[j], float(cuts[at])) for at in (beyond, -1 - beyond))
    name = columns[rival].name if shares[rival] > 0 else None
    return tree.nodes.number[position], columns[j].name, share, low, high, name, shares[rival]
