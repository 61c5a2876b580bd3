"""Values that are ordinary for their column, but far from those of similar rows."""

from dataclasses import dataclass

import numpy as np

from prunus._data import Features
from prunus.diagnosis.refits import as_target, grow, source_of
from prunus.diagnosis.study import leaves_of, some_rows, unit_ranks
from prunus.tree.nodes import Floats, Integers
from prunus.tree.tree import Tree

_FEWEST_ROWS = 100
_ROWS_TO_GROW_ON = 30_000
_LEAF = 20
_REPEATED = 3
_TRIM = 0.1  # the share cut from each end of a leaf's values, which leaves its middle range
# Distances from that range, in its own widths: suspect, suspect on a log scale, and nearly so.
_FAR, _FAR_IN_RATIOS, _NEAR = 3.0, 2.0, 1.2
# As shares of the column's range: the slack added to a leaf's range, which may have no width; the
# widest leaf that can flag a cell; and the widest that can clear it.
_SLACK, _NARROW, _GOOD_WITNESS = 0.1, 0.5, 0.3


@dataclass(frozen=True)
class Peers:
    """For each row, the middle range of the rows in its leaf, and how many ranges away it is."""

    low: Floats
    high: Floats
    distance: Floats
    tree: Tree


def far_from_peers(
    features: Features, others: list[int], values: Floats, rng: np.random.Generator
) -> tuple[Integers, Peers] | None:
    """The rows whose value the ``others`` columns rule out. ``values`` is NaN in rows to skip."""
    rows = np.flatnonzero(~np.isnan(values))
    if len(rows) < _FEWEST_ROWS or not others:
        return None
    low, high = np.quantile(values[rows], [_TRIM, 1 - _TRIM])
    distinct, counts = np.unique(values[rows], return_counts=True)
    if low == high or counts.max() > len(rows) / 2:
        return None  # nearly constant, so every other value would look odd
    slack = max(_SLACK * (high - low), float(np.median(np.diff(distinct))))
    peers = _peers(features.only_columns(others), values, rows, slack, rng)
    # Zero often means "none", which differs in kind from any amount.
    far = (peers.distance > _FAR) & (values != 0) & ((peers.low != 0) | (peers.high != 0))
    # Errors seldom repeat, so a value that several like rows share is a rare but real one.
    pairs = np.column_stack([peers.low[far], peers.high[far], values[far]])
    _, pair, repeats = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
    far[far] = repeats[pair.ravel()] < _REPEATED
    # If more rows are nearly far than far, the column is merely erratic.
    if not far.any() or far.sum() < ((peers.distance > _NEAR) & ~far).sum():
        return None
    far &= peers.high - peers.low < _NARROW * (high - low)  # or else the column alone says as much
    # Positive amounts are often skewed, so a high one must be far on a log scale too.
    sizes = np.flatnonzero(far & (peers.low > 0) & (values > peers.high))
    bottom, top, own = np.log([peers.low[sizes], peers.high[sizes], values[sizes]])
    far[sizes] = own - top > _FAR_IN_RATIOS * (top - bottom)
    # The fault may be in the column that placed the row, so ask again without that one.
    chief = others[peers.tree.importances().argmax()]
    if rest := [j for j in others if j != chief]:
        witness = _peers(features.only_columns(rest), values, rows, slack, rng)
        is_precise = witness.high - witness.low < _GOOD_WITNESS * (high - low)
        far &= ~(is_precise & (witness.distance < _NEAR / 2))
    return np.flatnonzero(far), peers


def _peers(
    features: Features, values: Floats, rows: Integers, slack: float, rng: np.random.Generator
) -> Peers:
    chosen = some_rows(rows, _ROWS_TO_GROW_ON, rng)
    # Ranks, so that the wrong values cannot draw splits to themselves.
    target = as_target(unit_ranks(values[chosen]))
    tree = grow(source_of(features.take(chosen), target, level=0.01, min_leaf=_LEAF))
    own, leaves = values[rows], leaves_of(tree, features, rows)
    order = np.argsort(own)
    ordered = own[order[np.argsort(leaves[order].astype(np.uint16), kind="stable")]]
    counts = np.bincount(leaves)
    ends, trimmed = np.cumsum(counts), (_TRIM * counts).astype(int)
    low, high, distance = np.zeros((3, len(values)))
    low[rows] = ordered[(ends - counts + trimmed)[leaves]]
    high[rows] = ordered[(ends - 1 - trimmed)[leaves]]
    beyond = np.maximum(own - high[rows], low[rows] - own)
    distance[rows] = beyond / (high[rows] - low[rows] + slack)
    return Peers(low, high, distance, tree)
