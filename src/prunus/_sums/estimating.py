"""From a sum's terms to its parts: shrunk effects, with their intervals and p-values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from prunus._sums.joint import WEAK_RIDGE, Joint
from prunus._sums.offers import DOUBT_SCALE
from prunus._sums.terms import Region, Split
from prunus._targets import Numbers
from prunus.tree.nodes import LISTS, Floats, Integers, Nodes, Stop
from prunus.tree.sums import FIGURES, SumPart, variances
from prunus.tree.target import Smoothing
from prunus.tree.tree import Tree

# Of a term with no evidence, new rows lose this share. A split is also shrunk as if by so many
# rows without a step. Both were fitted to held-out rows of real tables.
_DOUBT, _PRIOR_ROWS = 0.4, 4.0
_LEAF = {
    **{"feature": -1, "cut": np.nan, "missing_left": False, "has_missing": False},
    **{"is_flag": False, "statistic": np.nan, "evidence": 0.0, "levels": (), "left_levels": ()},
}


def estimated_parts(
    joint: Joint, smoothing: Smoothing, unit_codes: Sequence[Integers]
) -> list[SumPart]:
    """The baseline, and then the parts from the most important down.

    Intervals allow for whichever of the ``unit_codes`` widens them most.
    """
    response, count = joint.response, 1 + len(joint.splits)
    below = {split.region: split for split in joint.splits}
    roots = [Region(np.arange(joint.features.n_rows))]
    roots += [split.region for split in joint.splits if not split.region.above]
    identity = np.eye(len(joint.coefficients))
    columns = dict(zip(joint.splits, identity[1:], strict=False))
    trees = [
        list(_preorder(root, below, columns, identity[0] * (root is roots[0]))) for root in roots
    ]
    slopes = identity[count:] / np.array([line.slope.spread for line in joint.lines])[:, None]
    contrasts = np.vstack([*(contrast for tree in trees for _, contrast in tree), slopes])
    figures = _figures(joint, contrasts, smoothing, unit_codes)
    *of_trees, of_slopes = np.split(figures, np.cumsum([len(tree) for tree in trees]))
    parts: list[SumPart] = [
        Tree(joint.features.schema, Numbers(), _nodes(tree, own, below, response.weights))
        for tree, own in zip(trees, of_trees, strict=True)
    ]
    for line, own in zip(joint.lines, of_slopes.tolist(), strict=True):
        named = dict(zip(("effect", *FIGURES), own, strict=True))
        parts.append(replace(line.slope, evidence=line.evidence, **named))
    return [parts[0], *sorted(parts[1:], key=lambda part: -variances(part).sum())]


def _preorder(
    region: Region, below: dict[Region, Split], columns: dict[Split, Floats], contrast: Floats
) -> Iterator[tuple[Region, Floats]]:
    """Each node, with what gives its effect from the coefficients."""
    yield region, contrast
    if split := below.get(region):
        for way, side in enumerate(split.sides):
            step = columns[split] * (way - split.share)
            yield from _preorder(side, below, columns, contrast + step)


def _figures(
    joint: Joint, contrasts: Floats, smoothing: Smoothing, unit_codes: Sequence[Integers]
) -> Floats:
    """A line for each contrast, the baseline first. Its interval and test are of the plain fit."""
    response = joint.response
    joint.solve(WEAK_RIDGE if smoothing else 0.0, 1e-6 if smoothing else 1e-16)
    raw, (error, df) = contrasts @ joint.coefficients, _errors(joint, contrasts, unit_codes)
    if smoothing:
        joint.solve(tolerance=1e-6, extra=_shrinkage(joint, smoothing))
    raw, shrunk = response.unit * np.array([raw, contrasts @ joint.coefficients])
    raw[0], shrunk[0], error = (
        raw[0] + response.offset,
        shrunk[0] + response.offset,
        error * response.unit,
    )
    half = special.stdtrit(df, 0.975) * error
    ratio = np.divide(np.abs(raw), error, out=np.where(raw == 0, 0, np.inf), where=error > 0)
    low, high = np.minimum(raw - half, shrunk), np.maximum(raw + half, shrunk)
    return np.column_stack([shrunk, low, high, 2 * special.stdtr(df, -ratio)])


def _errors(
    joint: Joint, contrasts: Floats, unit_codes: Sequence[Integers]
) -> tuple[Floats, Floats]:
    """The largest of the model's standard error and the sandwiches', and its degrees of freedom."""
    spare, size = max(joint.n_rows - len(joint.coefficients), 1), np.abs(contrasts).max(axis=1)
    contrasts = contrasts / np.where(size > 0, size, 1)[:, None]  # so that squares are finite
    influences = contrasts @ joint.inverse
    by_model = joint.dispersion * np.vecdot(influences, contrasts)
    by_rows = np.vecdot(influences @ joint.gram(joint.gradient**2), influences)
    variance, df = (
        np.maximum(by_model, by_rows) * joint.n_rows / spare,
        np.full(len(size), 1.0 * spare),
    )
    for units in unit_codes:
        for at in np.flatnonzero(size):
            own, own_df = joint.sandwich(joint.times(influences[at]), joint.gradient, units)
            if own > variance[at]:
                variance[at], df[at] = own, own_df
    return size * np.sqrt(variance), df


def _shrinkage(joint: Joint, smoothing: Smoothing) -> Floats:
    """The ridge on each term. It falls with the share of the noise that the fit leaves."""
    response, weights = joint.response, joint.response.weights
    residuals = weights * (response.y - response.y @ weights / weights.sum())
    noise = min(float(joint.gradient @ joint.gradient / (residuals @ residuals or 1)), 1.0)
    is_split = np.arange(len(joint.terms)) < len(joint.splits)
    by_row = np.asarray(noise * joint.curvature.mean() * is_split)
    if smoothing != "auto":
        return np.asarray(smoothing * by_row)
    evidence = np.array([term.evidence for term in joint.terms])
    doubt = _DOUBT * noise**0.5 * np.exp(-evidence / DOUBT_SCALE)
    return np.asarray(_PRIOR_ROWS * by_row + doubt / (1 - doubt) / joint.inverse.diagonal()[1:])


def _nodes(
    tree: list[tuple[Region, Floats]], figures: Floats, below: dict[Region, Split], weights: Floats
) -> Nodes:
    regions = [region for region, _ in tree]
    records = [_record(below[region]) if region in below else _LEAF for region in regions]
    rows = np.array([len(region.rows) for region in regions], float)
    weight = np.array([weights[region.rows].sum() for region in regions])
    stats = dict(zip(FIGURES, figures.T[1:].copy(), strict=True))
    return nodes_of(records, rows=rows, weight=weight, value=figures[:, :1].copy(), stats=stats)


def _record(split: Split) -> dict[str, Any]:
    return split.record | {"evidence": split.evidence}


def nodes_of(records: list[dict[str, Any]], **figures: Any) -> Nodes:
    """The nodes of some records in preorder. What a record lacks is as in a leaf."""
    columns = {name: [each.get(name, usual) for each in records] for name, usual in _LEAF.items()}
    arrays: dict[str, Any] = {n: np.array(c) for n, c in columns.items() if n not in LISTS}
    for name, count in LISTS.items():
        arrays[name] = np.concatenate(columns[name]).astype(np.int32)
        arrays[count] = np.array([len(codes) for codes in columns[name]])
    is_leaf = arrays["feature"] < 0
    return Nodes(
        number=np.arange(len(records)),
        forced=np.zeros(len(records), bool),
        log_p=np.where(is_leaf, np.nan, -arrays["evidence"]),
        stop=is_leaf * int(Stop.NOT_SIGNIFICANT),
        effective_rows=figures["rows"],
        **arrays,
        **figures,
    )
