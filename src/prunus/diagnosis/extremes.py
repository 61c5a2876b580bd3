"""Numbers that do not belong to their column: codes for "unknown", and detached tails."""

import re

import numpy as np

from prunus.tree.nodes import Floats, Integers, Mask
from prunus.tree.wording import number_text

_FEWEST_VALUES = 20
_CODE = re.compile(r"-[19]|-?9+[789](\.9+)?|-?(7{3,}|8{3,})|-?(3276[78]|65535|214748364[78])")
_TAIL = 0.95  # the quantile at which a tail starts
_SPIKE = 0.2  # a value held by this share of the rows is no part of the spread
_PILE = 3  # the fewest repeats of a code that lies among other values
_LEAP = 2.5  # a ratio between neighbouring values that no long tail shows
# How far beyond the tail's start an outlier lies, in distances from the median to that start.
_FENCE = 2.5
# Small counts are far apart on a log scale (1, 2, 3), so a valley below needs this ratio.
_LOW_RATIO = float(np.log(4))
_NEARLY_ZERO = 0.01
# If this share of the values is whole, a fraction below them all is a slipped decimal point.
_COUNTS = 0.97


def sentinels(values: Floats) -> Mask:
    """Which values are a customary code for "unknown" that stands apart from the others."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    found = [
        distinct[i]
        for i in np.flatnonzero((counts >= _PILE) & (np.abs(distinct) >= 99)).tolist()
        if _is_code(distinct[i]) and _is_pile(distinct, counts, i)
    ]
    for sign in (1, -1):
        ends, rows = (sign * distinct)[::sign], counts[::sign]
        # Several codes may stand together, such as 998 and 999.
        rest = len(ends)
        while rest > 2 and _is_code(sign * ends[rest - 1]):
            rest -= 1
        for start in range(rest, len(ends)):
            if _stands_apart(ends[: start + 1], rows[: start + 1], sign):
                found += (sign * ends[start:]).tolist()
                break
    return np.isin(values, found)


def _is_code(value: float) -> bool:
    return _CODE.fullmatch(number_text(value)) is not None


def _is_pile(distinct: Floats, counts: Integers, i: int) -> bool:
    """Whether a value is repeated far more than those around it."""
    code = distinct[i]
    if len(distinct) < _FEWEST_VALUES:
        return False
    if code < 0:
        around = np.delete(counts, i)[max(i - 10, 0) : i + 10]
        return bool(counts[i] >= _PILE + 10 * np.median(around))
    # Prices like to end in nines, so a positive code must also be alone in the upper tail.
    near = counts[np.abs(distinct - code) < code / 4].sum() - counts[i]
    is_high = counts[:i].sum() > _TAIL * (counts.sum() - counts[i])
    return bool(code >= 999 and is_high and counts[i] > 2 * near)


def _stands_apart(distinct: Floats, counts: Integers, sign: int) -> bool:
    """Whether the last of some rising values is further out than a tail would reach."""
    code, top, next_down = distinct[-3:][::-1]
    if sign < 0 and top <= 0 < code:  # the only negative value
        # On a scale such as -1, 0, 1, 2 it is just the next step, unless rows pile up on it.
        if not np.isclose(code - top, top - next_down):
            return True
        return bool(len(distinct) > _FEWEST_VALUES and counts[-1] > 2 * counts[-2] + _PILE)
    low = distinct[np.searchsorted(np.cumsum(counts[:-1]), (1 - _TAIL) * counts[:-1].sum())]
    reach = max(top - low, top - next_down)
    return bool(code - top > reach * (1 if len(distinct) > _FEWEST_VALUES else 3))


def detached(values: Floats) -> Mask:
    """Which values lie beyond a valley, far from the rest. A long tail has no valley."""
    finite = np.sort(values[np.isfinite(values)])
    spike = _spike(finite)
    body = finite[finite != spike]
    if len(body) < _FEWEST_VALUES or len(np.unique(body)) < 3:
        return np.asarray(np.isinf(values))
    # A value between the body and the spike lies between two usual ones.
    low, high = np.fmin(-_limit(-body[::-1]), spike), np.fmax(_limit(body), spike)
    odd: Mask = np.isinf(values) | (values < low)
    sizes = body[body > 0]
    if len(sizes) < _FEWEST_VALUES or (body < 0).mean() > 1 - _TAIL:
        return np.asarray(odd | (values > high))
    # Amounts are often skewed: a high one must be far on a log scale too, a low one on either.
    logs = np.log(sizes)
    with np.errstate(over="ignore"):
        odd |= values > max(high, np.exp(_limit(logs)))
    odd |= values > np.fmax(_before_leap(sizes, len(finite)), spike)
    floor = np.exp(-_limit(-logs[::-1], _LOW_RATIO))
    if len(sizes) >= _TAIL * len(finite) and floor > _NEARLY_ZERO * np.median(sizes):
        odd |= (values > 0) & (values < floor)
    whole = sizes[sizes == np.floor(sizes)]
    if len(whole) >= _COUNTS * len(sizes):
        odd |= (values > 0) & (values < whole[0] / 2)
    return odd


def _before_leap(sizes: Floats, n_rows: int) -> float:
    """The last value of the tail before one that is ``_LEAP`` times as large; else infinity."""
    distinct, below = np.unique(sizes, return_index=True)
    beyond = len(sizes) - below[1:]
    leaps = (distinct[1:] / _LEAP > distinct[:-1]) & (beyond <= (1 - _TAIL) * n_rows)
    leaps[:_FEWEST_VALUES] = False
    return float(distinct[leaps.argmax()]) if leaps.any() else np.inf


def _spike(ordered: Floats) -> float:
    """The value that a large share of the rows hold, such as zero; NaN if there is none."""
    distinct, counts = np.unique(ordered, return_counts=True)
    least = _SPIKE if len(distinct) > _FEWEST_VALUES else 0.5
    return distinct[counts.argmax()] if counts.max(initial=0) > least * len(ordered) else np.nan


def _limit(ordered: Floats, least_width: float = 0.0) -> float:
    """The value above which rising values are detached; infinity if none is."""
    last = len(ordered) - 1
    start, middle = ordered[min(int(_TAIL * last), last - 3)], ordered[last // 2]
    next_below = ordered[max(np.searchsorted(ordered, start) - 1, 0)]
    step = max(start - middle, (middle - ordered[last // 10]) / 2, start - next_below)
    if step == 0:
        return np.inf
    # A valley is a window one step wide that holds at most half as many values as lie beyond it.
    width, edges = max(step, least_width), ordered[np.searchsorted(ordered, start) :]
    beyond = len(ordered) - np.searchsorted(ordered, edges + width, side="right")
    inside = len(ordered) - np.searchsorted(ordered, edges, side="right") - beyond
    valley = edges[np.argmax(inside <= beyond / 2)]
    return float(max(start + _FENCE * step, valley + width))
