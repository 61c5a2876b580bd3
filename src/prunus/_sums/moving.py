"""Moves an earlier cut, or widens a slope's range, where that spares the sum a term.

Both were chosen while other effects were still part of the noise. A split that would only patch
one of them shows where to look.
"""

from __future__ import annotations

import numpy as np

from prunus._sums.joint import Joint
from prunus._sums.terms import Region, Split, short_cut
from prunus.tree.nodes import Floats, Integers

# Two cuts are taken for one if no more than this share of a region's rows lies between them.
_NEAR = 0.05


def move_instead(joint: Joint, patch: Split, min_leaf: float) -> bool:
    """Change a term if that gains at least half as much as the ``patch``. The fit is then stale."""
    features, weights = joint.features, joint.response.weights
    for line in joint.lines:
        if line.column == patch.column and (whole := line.widened(features, weights)):
            (gain,), (step,), _ = joint.gains(whole.values(features)[None])
            # Only if the tails go on about as the line does.
            ratio = step / joint.coefficients[1 + joint.terms.index(line)]
            if gain > patch.gain / 2 and 0.5 < ratio < 2:
                line.slope = whole.slope
                return True
    above = [split for split in patch.region.path() if split.column == patch.column]
    if not above or features.schema.columns[patch.column].kind != "number":
        return False
    split = min(above, key=lambda split: abs(split.record["cut"] - patch.record["cut"]))
    gain, cut = _best_cut(joint, split, patch.record["cut"])
    if not gain > patch.gain / 2:
        return False
    moved = [each for each in joint.splits if each is split or split in each.region.path()]
    for tried in (cut, split.record["cut"]):  # back again if a leaf gets too small
        split.record["cut"] = tried
        for each in moved:
            each.move_to(features, weights)
        if min(len(side.rows) for each in moved for side in each.sides) >= min_leaf:
            break
    return bool(split.record["cut"] == cut)


def _best_cut(joint: Joint, split: Split, limit: float) -> tuple[float, float]:
    """The gain and the place of the best cut from the split's own up to a ``limit``."""
    old, rows = split.record["cut"], split.region.rows
    values = joint.features.column(split.column)[rows].astype(float)
    way = 1 if limit > old else -1
    is_between = (values > min(old, limit)) & (values <= max(old, limit))
    if not (np.isfinite(limit - old) and 0 < is_between.sum() <= _NEAR * len(rows)):
        return 0.0, old
    order = np.argsort(way * values[is_between], kind="stable")
    rows, values = rows[is_between][order], values[is_between][order]
    left, right = (_effects(joint, side, rows) for side in split.sides)
    change = way * (left - right - joint.coefficients[1 + joint.splits.index(split)])
    gains = (change * (2 * joint.gradient[rows] - joint.curvature[rows] * change)).cumsum()
    gains[:-1][values[1:] == values[:-1]] = -np.inf
    best = int(gains.argmax())
    cut = limit if best == len(rows) - 1 else short_cut(*np.sort(values[best : best + 2]).tolist())
    return float(gains[best]), cut


def _effects(joint: Joint, region: Region, rows: Integers) -> Floats:
    """What the splits below a region would add to some rows."""
    for at, split in enumerate(joint.splits, 1):
        if split.region is region:
            left, right = (_effects(joint, side, rows) for side in split.sides)
            step = joint.coefficients[at]
            return np.where(split.goes_right[rows], right + step, left) - float(split.share * step)
    return np.zeros(len(rows))
