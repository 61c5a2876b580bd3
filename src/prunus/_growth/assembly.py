"""Turns the engine's records into the nodes of one tree."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prunus._engine.grow.records import RECORD
from prunus._targets import Numbers
from prunus.tree.nodes import Nodes
from prunus.tree.target import TargetKind

Records = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]
_NOT_FIELDS = ("start", "depth", "test_rows", "variance", "deviance")


def assemble(parts: Sequence[Records], kind: TargetKind, in_order: bool) -> Nodes:
    """Join the records of several growers. Those of one depth-first grower are ``in_order``."""
    records, values, levels = parts[0]
    if not in_order:
        # NumPy copies raw bytes far faster than it copies fields.
        raw = np.concatenate([part[0].view(f"V{records.itemsize}") for part in parts])
        found = raw.view(records.dtype)
        order = np.argsort(found["start"].astype(np.int64) << 32 | found["depth"], kind="stable")
        records = raw.take(order).view(records.dtype)
        values = np.concatenate([part[1] for part in parts]).take(order, axis=0)
        levels = np.concatenate([part[2] for part in parts])
        if len(levels):
            starts = np.cumsum(sizes := found["level_count"] + found["left_count"]) - sizes
            counts = sizes[order]
            moved_by = np.repeat(starts[order] - (np.cumsum(counts) - counts), counts)
            levels = levels[np.arange(len(levels)) + moved_by]
    left_levels = levels[:0]
    if len(levels):
        counts = np.empty((len(records), 2), np.intp)
        counts[:, 0], counts[:, 1] = records["level_count"], records["left_count"]
        is_left = np.frombuffer(b"\0\1" * len(records), bool).repeat(counts.ravel())
        levels, left_levels = levels[~is_left], levels[is_left]
    names, count = records.dtype.names or (), len(records)
    fields = {name: records[name] for name in names if name not in _NOT_FIELDS}
    wanted = *kind.model.statistics, *kind.model.for_tests
    stats = {name: records[name] if name in names else np.zeros(count) for name in wanted}
    number = np.arange(count, dtype=np.int32)
    return Nodes(
        number=number, value=values, levels=levels, left_levels=left_levels, stats=stats, **fields
    )


def single_leaf(value: float) -> Nodes:
    """A tree of a number, in which all rows can be summed up."""
    record = np.zeros(1, RECORD)
    record["feature"] = -1
    return assemble([(record, np.array([[value]]), np.empty(0, np.int32))], Numbers(), True)
