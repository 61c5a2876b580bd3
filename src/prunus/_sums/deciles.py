"""Ten bands of a sum's estimates, as a tree."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np

from prunus._data import Target
from prunus._fitting.estimating import summarised
from prunus._routing.summing import tally_rows
from prunus._sums.estimating import nodes_of
from prunus._sums.terms import short_cut
from prunus.tree.nodes import Floats, Integers
from prunus.tree.schema import Column, Schema
from prunus.tree.sums import Deciles
from prunus.tree.target import TargetKind


def deciles_of(estimate: Floats, target: Target) -> Deciles:
    """Of the training rows. Rows of one estimate stay together, so there may be fewer than ten."""
    kind, own = target.kind, estimate[:, target.kind.link.reported]
    ends = np.unique(np.sort(own)[(np.arange(1, 11) * len(own) - 1) // 10]).tolist()
    cuts = [short_cut(low, high) for low, high in pairwise(ends)]
    split = {"feature": 0, "missing_left": True}
    records = [record for cut in cuts for record in (split | {"cut": cut}, {})] + [{}]
    ones = np.ones(len(records))
    # A kind of target sums up its rows about the values that the nodes have so far.
    value = np.outer(ones, estimate.mean(axis=0))
    nodes = nodes_of(records, rows=ones, weight=ones, value=value, stats={})
    # The deciles are numbered from 1, and the nodes above them come after.
    in_turn = np.argsort(~nodes.is_leaf[1:], kind="stable") + 1
    nodes = nodes.replaced(number=np.append(0, in_turn).argsort())
    leaves = np.flatnonzero(nodes.is_leaf)[np.searchsorted(cuts, own)]
    nodes = summarised(nodes, kind, tally_rows(nodes, leaves, target, False))
    deciles = Deciles(
        deciles_schema(kind), kind, nodes, weight_unit=target.weight_unit, expected=value
    )
    return expecting(deciles, leaves, estimate, target.weights)


def deciles_schema(kind: TargetKind) -> Schema:
    """The one column that they split on."""
    return Schema((Column(kind.link.output),), named=False)


def expecting(
    deciles: Deciles, leaves: Integers, estimate: Floats, weights: Floats | None
) -> Deciles:
    """With the mean ``estimate`` of the rows at these ``leaves``, in each node that has any."""
    totals, weights = deciles.nodes.totals, np.ones(len(leaves)) if weights is None else weights
    sums = np.column_stack([totals(leaves, weights * output) for output in estimate.T])
    weight = totals(leaves, weights)[:, None]
    expected = np.divide(sums, weight, out=deciles.expected.copy(), where=weight > 0)
    return replace(deciles, expected=expected)
