"""Reads ``monotonic_cst``."""

from typing import Any

import numpy as np

from prunus._checks import expect, is_number, is_whole
from prunus.tree.schema import Schema
from prunus.tree.target import TargetKind


def check_directions(given: Any) -> None:
    """Refuse what is wrong whatever the columns are."""
    values = list(dict(given).values()) if hasattr(given, "items") else given
    valid = given is None or (
        np.ndim(values) == 1 and all(is_number(x) and x in (-1, 0, 1) for x in values)
    )
    expect(valid, "monotonic_cst", given, "None, or a dict by column name or an array, of 1, 0, -1")


def read_directions(given: Any, schema: Schema, kind: TargetKind) -> tuple[int, ...] | None:
    """The way in which each column must move the target's last output; None if all are free."""
    if given is None:
        return None
    directions = _by_name(dict(given), schema) if hasattr(given, "items") else list(given)
    if len(directions) != schema.n_features:
        raise ValueError(
            f"monotonic_cst has {len(directions)} items, but X has {schema.n_features} columns."
        )
    directions = [directions[position] for position in schema.positions]
    if not any(directions):
        return None
    if kind.n_classes > 2:
        raise ValueError(f"monotonic_cst needs two classes, but y has {kind.n_classes}.")
    directions = [directions[j] for j in schema.owners]
    for column, direction in zip(schema.columns, directions, strict=True):
        if direction and column.part:
            raise ValueError(
                f"monotonic_cst constrains column {column.name!r}, but this tree may split on its "
                f"{column.part}, which has no order. Fit again with the constraint."
            )
        if direction and column.kind == "category" and column.levels:
            raise ValueError(
                f"monotonic_cst constrains column {column.name!r}, whose levels have no order. "
                "Make it an ordered categorical, or leave it free."
            )
    return tuple(map(int, directions))


def _by_name(given: dict[Any, Any], schema: Schema) -> list[Any]:
    names = [f"x{position}" for position in range(schema.width)] if schema.width else schema.names
    positions = {name: j for j, name in enumerate(names)}
    directions = [0] * len(positions)
    for key, direction in given.items():
        name = f"x{key}" if is_whole(key) and not schema.named else str(key)
        if name not in positions:
            cause = "is not a column of X" if schema.named else "needs X to have column names"
            raise ValueError(f"monotonic_cst names {key!r}, which {cause}.")
        directions[positions[name]] = direction
    return directions
