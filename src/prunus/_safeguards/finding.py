"""Finds how presorted rows depend on one another: as groups, by shared values, or in time."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from dataclasses import replace

import numpy as np

from prunus._data import Target
from prunus._engine.prepare.row_keys import count_values
from prunus._engine.safeguards.fields import code_fields, count_tied_pairs
from prunus._engine.safeguards.likeness import measure_likeness
from prunus._engine.stats.clusters import measure_clusters
from prunus._growth.memory import MemorySource
from prunus._growth.settings import Clusters, Settings
from prunus._safeguards.dependence import Cause, Clustering, Dependence, centred
from prunus._safeguards.drift import Drift, measure_drift, screen_drift
from prunus._safeguards.links import LEAST_EFFECT, LEAST_SHARE, N_ALONE, N_POOLED, Linker
from prunus._targets import Numbers
from prunus.tree.nodes import Floats, Integers
from prunus.tree.tree import Tree

_PERIOD_BITS = 12
# A tree that allows for too little drift takes much of it for real, so the effect is measured again
# on the tree that it allows, until it changes by less than this factor.
_SETTLED, _MOST_PILOTS = 1.3, 5
_PILOT_LEVEL, _PILOT_LEAF = 0.01, 5


def find_dependence(
    source: MemorySource, groups: Integers | None, seeks_links: bool = True, counted: bool = False
) -> Dependence | None:
    """None if the rows are independent. If weights are ``counted``, only ``groups`` are not."""
    found = [] if groups is None else [_of_groups(source, groups)]
    if not (counted or source.settings.frequency_weights):
        found += linked(source) if seeks_links else ()
        for j, column in enumerate(source.features.schema.inputs):
            if column.is_time and (drifting := _in_time(source, j, found)):
                found.append(drifting)
    return Dependence(tuple(found)) if found else None


def _of_groups(source: MemorySource, groups: Integers) -> Clustering:
    clusters, counted = Clusters(groups.astype(np.int32), int(groups.max()) + 1), source.settings
    effect, _ = measure_clusters(
        clusters.linked, clusters.count, source.target, counted.frequency_weights
    )
    return _clustering(source, "groups", effect, clusters, ())


def linked(source: MemorySource, least_effect: float = LEAST_EFFECT) -> Iterator[Clustering]:
    """The clusters of rows that share values beyond chance."""
    inputs, target = source.features.schema.inputs, source.target
    n_rows = source.features.n_rows
    pairs = count_tied_pairs(source.presort, len(inputs))
    # Rarer ties come first, so that fields do not depend on the order of the columns.
    order = pairs.argsort(kind="stable")
    limits = pairs[order].searchsorted([LEAST_SHARE * n_rows, n_rows * (n_rows - 1) / 2])
    chosen = order[limits[0] : limits[1]]
    if len(chosen) + (not target.kind.n_classes) < 2:
        return
    n_fields = min(len(chosen), N_ALONE + N_POOLED)
    n_alone = n_fields if n_fields == len(chosen) else N_ALONE
    fields = Linker.blank_fields(n_fields, target)
    code_fields(source.presort, chosen, n_alone, fields, n_fields)
    alone = [inputs[j] for j in chosen[:n_alone].tolist()]
    for links in replace(Linker.of(fields, alone, target), least_effect=least_effect).search():
        places = np.arange(len(chosen))
        places[n_alone:] = n_alone + places[n_alone:] % N_POOLED
        columns = tuple(sorted(chosen[(links.shared >> places) % 2 > 0].tolist()))
        found = _clustering(source, links.cause, links.effect, links.clusters, columns)
        yield replace(found, size=links.size)


def _clustering(
    source: MemorySource, cause: Cause, effect: float, clusters: Clusters, columns: tuple[int, ...]
) -> Clustering:
    codes = clusters.codes()
    sizes = np.bincount(codes)
    shared = np.zeros(len(source.features.schema.columns), np.uint8)
    shared[list(columns)] = 1
    likeness, n_names = measure_likeness(source.presort, codes, sizes, shared)
    # A few levels of many rows each, such as plans, are no sample, unless the user says so.
    is_factor = (n_names**2 <= len(codes)) & (cause != "groups")
    likeness[(n_names > 0) & is_factor & (cause != "time")] = 0
    naming = np.flatnonzero((n_names > 0) & ~is_factor & (cause != "time")).tolist()
    return Clustering(cause, effect, likeness.round(7), clusters, columns, tuple(naming))


def _in_time(source: MemorySource, j: int, known: list[Clustering]) -> Clustering | None:
    """The drift along a date, if it exceeds what the ``known`` clusters account for."""
    shift = max(int(count_values(source.presort)[j]).bit_length() - _PERIOD_BITS, 0)
    fields = np.zeros((1, source.features.n_rows), np.uint16)
    code_fields(source.presort, np.array([j]), 1, fields, 1, shift)
    periods = fields[0].astype(np.intp)

    def clustering(drift: Drift) -> Clustering:
        blocks = np.where(periods > 0, (periods - 1) // drift.reach, -1).astype(np.int32)
        clusters = Clusters(blocks, int(blocks.max()) + 1)
        return _clustering(source, "time", drift.effect, clusters, (j,))

    if not (start := screen_drift(periods, _weighted(centred(source.target), source.target))):
        return None
    least = LEAST_EFFECT * max((each.at(each.likeness)[j] for each in known), default=1)
    found = clustering(Drift(start, 1))
    for _ in range(_MOST_PILOTS):
        left = _unexplained(source, j, [*known, found])
        drift = measure_drift(periods, _weighted(left, source.target))
        if not drift or drift.effect < least:
            return None
        change, found = drift.effect / found.effect, clustering(drift)
        if 1 / _SETTLED < change < _SETTLED:
            break
    return found


def _unexplained(source: MemorySource, j: int, clusterings: list[Clustering]) -> Floats:
    """The residuals of a tree of significant splits, and then of one on the date ``j`` alone.

    The first finds a real change in some of its branches at best. What it leaves is no drift.
    """
    features, weights = source.features, source.target.weights
    settings = Settings("squared_error", _PILOT_LEVEL, True, _PILOT_LEAF, None, None, 0, False)
    settings = Dependence(tuple(clusterings)).allowed_for(settings)
    pilot, kind = copy(source), source.target.kind
    pilot.settings = replace(settings, criterion=kind.criterion, power=kind.power)
    left = _residuals(centred(source.target), pilot)
    columns, workers = features.schema.with_its_parts(j), source.workers.alone()
    date, own = features.only_columns(columns), settings.only_columns(columns)
    return _residuals(left, MemorySource(date, Target(Numbers(), left, weights), own, workers))


def _residuals(values: Floats, pilot: MemorySource) -> Floats:
    """From the means of the leaves of the pilot's tree, which leaves the presort unspent."""
    features, weights = pilot.features, pilot.target.weights
    nodes = pilot.grow_on(np.arange(features.n_rows), weights, pilot.workers.alone())
    router = Tree(features.schema, pilot.target.kind, nodes).router
    leaves = router.leaves(features.values, features.n_rows)
    totals = np.bincount(leaves, values if weights is None else values * weights)
    residuals = values - totals[leaves] / np.bincount(leaves, weights)[leaves]
    return np.where(np.abs(residuals) < 1e-12, 0, residuals)  # rounding is no drift


def _weighted(values: Floats, target: Target) -> Floats:
    return values if target.weights is None else values * (target.weights / target.weights.max())
