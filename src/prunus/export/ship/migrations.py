"""Brings the fields of a file that an earlier release saved up to today's format."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, convert

from prunus.export.ship.saved_format import (
    Amounts,
    Counts,
    JsonFloats,
    Positions,
    SavedModel,
    SavedSum,
    SavedTarget,
    Sizes,
    parse,
)
from prunus.tree.nodes import FIXED_IN_ADVANCE, MOST_EVIDENCE

Document = dict[str, Any]


def loads(content: bytes) -> SavedModel | SavedSum:
    """Parse a file of any version, and check the type of every field."""
    version, document = parse(content)
    for migrate in (_from_version_1, _from_version_2, _from_version_3)[version - 1 :]:
        document = migrate(document)
    return convert(document, SavedSum) if "parts" in document else convert(document, SavedModel)


class _OldNodes(Struct):
    effective_rows: Sizes
    log_p: JsonFloats


class _OldPath(Struct):
    leaves: Counts


class _OldModel(Struct):
    """The fields that migrations read."""

    parameters: dict[str, Any]
    smoothing: Annotated[float, Meta(ge=0)]
    target: SavedTarget
    nodes: _OldNodes
    pruning_path: _OldPath | None


def _from_version_1(document: Document) -> Document:
    """It shrank every node by its own size, and did not say where values had been missing."""
    old = convert(document, _OldModel)
    sizes = old.nodes.effective_rows
    nodes = document["nodes"] | {
        "has_missing": [True] * len(sizes),
        "reliability": [1.0] * len(sizes),
        "deviance": [0.0] * len(sizes),
        "capped": [0.0] * len(sizes),
        "kept": [size / (size + old.smoothing) for size in sizes],
    }
    return document | {"weight_unit": 1.0, "notes": [], "nodes": nodes}


def _from_version_2(document: Document) -> Document:
    """It split dates only into earlier and later, and drew nothing from the tests of splits."""
    old, path = convert(document, _OldModel), document["pruning_path"]
    evidence = np.nan_to_num(-np.array(old.nodes.log_p, float)).clip(0, MOST_EVIDENCE)
    nodes = document["nodes"] | {"evidence": evidence.tolist(), "left_levels": []}
    nodes |= {"is_flag": [False] * len(evidence), "left_count": [0] * len(evidence)}
    # Every kind of target had these three, with zeros in those that it did not use.
    stats = {name: nodes.pop(name, None) for name in ("variance", "deviance", "capped")}
    is_number = old.target.classes is None
    is_mean = old.parameters.get("criterion", "squared_error") == "squared_error"
    used = ("variance", "capped" if is_mean else "deviance") if is_number else ()
    return document | {
        "estimator": "TreeRegressor" if is_number else "TreeClassifier",
        "parameters": old.parameters | {"date_parts": False},
        "nodes": nodes,
        "statistics": {name: stats[name] for name in used},
        "pruning_path": path and path | {"expected_loss": [None] * len(path["leaves"])},
    }


class _Version3(Struct):
    class Nodes(Struct):
        evidence: JsonFloats

    nodes: Nodes
    target: SavedTarget
    statistics: dict[str, list[Any]]


def _from_version_3(document: Document) -> Document:
    """Its effective rows held the design effects, and a refit's intervals paid for selection.

    It named neither the statuses nor the arms, and kept no numbers at risk between round times.
    """
    old = convert(document, _Version3)
    evidence, learnt, statistics = old.nodes.evidence, old.target.learnt, old.statistics
    if "times" in statistics:
        learnt["statuses"], statistics["remaining"] = [], [-1.0] * len(statistics["times"])
    if "outcomes" in learnt:
        learnt |= {"treatment_name": "treatment", "arm_labels": [], "follow_up": None}
    if any(statistics.get("capped", ())):
        statistics["capped"] = _without_rounding(convert(document["nodes"], _Means), statistics)
    below = 4 / 3 if evidence[:1] == [FIXED_IN_ADVANCE] else 1.0
    effects = [1.0] + [below] * (len(evidence) - 1)
    return document | {
        "target": document["target"] | {"learnt": learnt},
        "nodes": document["nodes"] | {"design_effect": effects},
        "statistics": statistics,
    }


class _Means(Struct):
    right: Positions
    weight: Amounts
    value: list[float]


def _without_rounding(nodes: _Means, statistics: dict[str, list[float]]) -> list[float]:
    """Under weights of a vast range, an observed mean could lose all its digits. Restore them."""
    weight, value, capped = np.array(nodes.weight), np.array(nodes.value), statistics["capped"]
    observed, rounding = value + capped, 1e-12 * np.ptp(value)
    for node in np.flatnonzero(np.greater(nodes.right, 0) & (weight > 0))[::-1].tolist():
        children = [node + 1, nodes.right[node]]
        mean = observed.take(children, mode="clip") @ (
            weight.take(children, mode="clip") / weight[node]
        )
        if 1e-6 * abs(mean) < abs(mean - observed[node]) <= rounding:
            observed[node], capped[node] = mean, float(mean - value[node])
    return capped
