"""Would another sample choose the same splits? Each is searched for again on halves of its rows.

A random half differs from its sample about as much as a bootstrap sample does, or as the sample
differs from its population. Unlike a bootstrap sample it holds no copies, which the tests would
take for evidence, to the gain of columns with many values.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from prunus._data import Features, Target
from prunus._fitting.guiding import Guide
from prunus._fitting.memory import MemorySource
from prunus._fitting.plan import Plan
from prunus._fitting.settings import Settings
from prunus._fitting.workers import Workers
from prunus.tree.nodes import Floats, Integers
from prunus.tree.table import Table
from prunus.tree.tree import Tree
from prunus.tree.wording import cut_value

_NAMES = "node", "feature", "share", "cut_low", "cut_high", "rival", "rival_share"
_TAIL = 0.025


def stability_table(
    plan: Plan, tree: Tree, X: Any, y: Any, weights: Any, n_resamples: int = 100
) -> Table:
    """One line a split, in preorder. Rows of a class that the tree lacks are left out."""
    root = Guide.at(plan, tree, 0, 0, X, y, weights, None, drop_unknown=True)
    tree, data, leaves, settings = root.tree, root.data, root.leaves, root.settings
    nodes, n_columns = tree.nodes, len(tree.schema.columns)
    priors = None
    if settings.correction:
        priors = MemorySource(data.features, data.target, settings, Workers()).root_priors()
    # Half the rows need half the least size. Whether a split is significant is not in question.
    settings = replace(settings, min_leaf=ceil(settings.min_leaf / 2), level=None, max_depth=None)
    # In this order, the rows of every node are one slice.
    order = np.argsort(leaves, kind="stable")
    features, target = data.features.take(order), data.target.take(order)
    starts, stops = np.searchsorted(leaves[order], [np.arange(len(tree)), nodes.end])
    seed = int(plan.rng().integers(2**63))

    def resample(position: int) -> tuple[Any, ...]:
        rows = slice(starts[position], stops[position])
        own = replace(settings, priors=priors if position and priors else (1,) * n_columns)
        rng = np.random.default_rng([seed, int(nodes.number[position])])
        chosen = _choices(features.take(rows), target.take(rows), own, n_resamples, rng, workers)
        return _line(tree, position, *chosen)

    with Workers(plan.n_jobs, features.n_rows * n_columns * n_resamples) as workers:
        lines = workers.map(resample, np.flatnonzero(~nodes.is_leaf).tolist())
    return Table({name: [line[i] for line in lines] for i, name in enumerate(_NAMES)})


def _choices(
    features: Features,
    target: Target,
    settings: Settings,
    count: int,
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[Integers, Floats]:
    """The column and the cut that each of ``count`` halves chooses; none if there are no rows."""
    if features.n_rows == 0:
        return np.empty(0, int), np.empty(0)
    counts = target.weights if settings.frequency_weights else None
    if counts is not None:  # a row that stands for many must be able to go both ways
        twice = np.tile(np.arange(features.n_rows), 2)
        features, target = features.take(twice), target.take(twice)
    found, order = [], range(len(features.schema.columns))
    # The earlier of two equal columns wins, so every other resample sees them in reverse.
    for step, wanted in ((1, count - count // 2), (-1, count // 2)):
        own = replace(settings, priors=settings.priors and settings.priors[::step])
        view = features.only_columns(order[::step])
        halver = MemorySource(view, target, own, workers.alone(), branch=True).halver()
        halvings = _halvings(features.n_rows, counts, ceil(wanted / 2), rng)
        choices = [choice for halving in halvings for choice in halver.search(*halving)]
        found += [(order[::step][j] if j >= 0 else -1, cut) for j, cut in choices[:wanted]]
    columns, cuts = zip(*found, strict=True)
    return np.array(columns), np.array(cuts)


def _halvings(
    n_rows: int, counts: Floats | None, number: int, rng: np.random.Generator
) -> Iterator[tuple[Any, Floats | None]]:
    """Each row's side, by the toss of a coin. Rows with ``counts`` come twice, and share them."""
    if counts is None:
        for tosses in rng.integers(0, 256, (number, ceil(n_rows / 8)), np.uint8):
            yield np.unpackbits(tosses, count=n_rows), None
        return
    tosses = np.ceil(counts).clip(max=2.0**62).astype(np.int64)
    for _ in range(number):
        first = rng.binomial(tosses, 0.5) / tosses
        is_whole = (first == 0) | (first == 1)
        sides = np.concatenate([first == 0, first < 1]).view(np.uint8)
        yield sides, np.where(is_whole, 0.5, [first, 1 - first]).ravel() * np.tile(counts, 2)


def _line(tree: Tree, position: int, chosen: Integers, cuts: Floats) -> tuple[Any, ...]:
    j, columns = int(tree.nodes.feature[position]), tree.schema.columns
    shares = np.bincount(chosen[chosen >= 0], minlength=j + 1) / (len(chosen) or np.nan)
    share, shares[j] = shares[j], 0
    rival = int(shares.argmax())
    cuts = np.sort(cuts[chosen == j])
    low = high = np.nan
    if len(cuts) and not columns[j].has_levels:
        beyond = int(_TAIL * len(cuts))
        low, high = (cut_value(columns[j], float(cuts[at])) for at in (beyond, -1 - beyond))
    name = columns[rival].name if shares[rival] > 0 else None
    return tree.nodes.number[position], columns[j].name, share, low, high, name, shares[rival]
