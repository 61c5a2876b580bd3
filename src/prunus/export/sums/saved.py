"""A sum as JSON fields; docs/saved-format.md describes them."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np
from msgspec import structs

from prunus._data.limits import MAX_TARGET
from prunus._sums.deciles import deciles_schema
from prunus._targets import Numbers
from prunus.export.ship import saved_tree as trees
from prunus.export.ship.saved_figures import check_figures
from prunus.export.ship.saved_format import SavedSlope, SavedSum, SavedTree, check, write_array
from prunus.tree.schema import Schema
from prunus.tree.sums import FIGURES, Deciles, Slope, SumPart, TreeSum
from prunus.tree.target import TargetKind
from prunus.tree.tree import Tree


def write_sum(model: TreeSum) -> dict[str, Any]:
    """The fields that ``read_sum`` needs."""
    return trees.write_shared(model, model.deciles.weight_unit) | {
        "parts": list(map(_write_part, model.parts)),
        "deciles": _write_part(model.deciles),
        "expected": write_array(model.deciles.expected),
    }


def _write_part(part: SumPart) -> dict[str, Any]:
    if isinstance(part, Slope):
        return {"type": "slope"} | asdict(part)
    return {"type": "tree"} | trees.write_nodes(part)


def read_sum(saved: SavedSum, kind: TargetKind) -> TreeSum:
    """Rebuild a sum for the ``kind`` of target that the saved parameters imply."""
    schema, kind, missing = trees.read_shared(saved, kind)
    check(kind.n_classes in (0, 2), "a sum has two classes")
    check(np.isfinite(missing), "a column lacks its 'missing_share'")
    parts = tuple(_read_part(fields, schema) for fields in saved.parts)
    is_baseline = [isinstance(part, Tree) and len(part) == 1 for part in parts]
    check(is_baseline[0] and not any(is_baseline[1:]), "the baseline is absent or misplaced")
    own, stats = deciles_schema(kind), trees.read_statistics(saved.deciles, kind)
    nodes = trees.read_nodes(saved.deciles.nodes, own, kind, stats)
    check_figures(Tree(own, kind, nodes))
    expected = np.reshape(saved.expected, nodes.value.shape)
    deciles = Deciles(own, kind, nodes, weight_unit=saved.weight_unit, expected=expected)
    return TreeSum(schema, parts, deciles, tuple(saved.notes), missing)


def _read_part(fields: SavedTree | SavedSlope, schema: Schema) -> SumPart:
    if isinstance(fields, SavedSlope):
        slope, columns = Slope(**structs.asdict(fields)), schema.columns
        is_number = slope.column < len(columns) and columns[slope.column].kind == "number"
        check(is_number, "a slope's column holds no numbers")
        is_valid = 0 < slope.stop - slope.start < np.inf and (slope.start > 0 or not slope.is_log)
        check(
            is_valid and slope.ends[0] <= slope.centre <= slope.ends[1], "a slope has no such range"
        )
        reach = slope.effect * (slope.ends[1] - slope.ends[0])
        _check_effects(slope.low, slope.effect, slope.high, reach)
        return slope
    stats = {name: np.array(values) for name, values in fields.statistics.items()}
    check(stats.keys() == set(FIGURES), f"a part's 'statistics' must be {list(FIGURES)}")
    nodes = trees.read_nodes(fields.nodes, schema, Numbers(), stats)
    check([len(x) == len(nodes) for x in stats.values()], "a part lacks a figure of some node")
    check((stats["p_value"] >= 0) & (stats["p_value"] <= 1), "a p-value is out of range")
    check(nodes.weight[0] > 0, "a part has no rows")
    _check_effects(stats["low"], nodes.value[:, 0], stats["high"], nodes.value)
    return Tree(schema, Numbers(), nodes)


def _check_effects(low: Any, effect: Any, high: Any, reach: Any) -> None:
    check((low <= effect) & (effect <= high), "an effect lies outside its interval")
    check(np.abs(reach) <= 1e6 * MAX_TARGET, "an effect is out of range")
