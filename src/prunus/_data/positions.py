"""Finds columns in a frame, by name or by position."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from prunus._data.frames import Frame
from prunus.tree.schema import Schema
from prunus.tree.wording import first_few


def input_positions(
    frame: Frame, schema: Schema, owner: str, used: Iterable[int] | None = None
) -> Sequence[int]:
    """Where each input is in the frame. With names, it may lack those not ``used``: they get -1."""
    n_columns = schema.n_features
    if has_numbered_columns(frame, schema):
        return list(map(int, schema.names))
    if frame.names is None or not schema.named:
        if frame.shape[1] != n_columns:
            raise ValueError(
                f"X has {frame.shape[1]} features, but {owner} is expecting {n_columns} features "
                "as input."
            )
        return schema.positions
    names = schema.names
    if frame.names == names:
        return range(n_columns)
    refuse_duplicates(frame.names, names)
    position_of = {name: position for position, name in enumerate(frame.names)}
    missing = [name for name in names if name not in position_of]
    if missing and used is not None:
        needed = {schema.columns[j].name for j in used}
        missing = [name for name in missing if name in needed]
    if missing:
        listed = first_few(list(map(repr, missing)), 10)
        role = "was fitted on" if used is None else "uses"
        raise ValueError(f"X lacks columns that {owner} {role}: {listed}.")
    return [position_of.get(name, -1) for name in names]


def has_numbered_columns(frame: Frame, schema: Schema) -> bool:
    """Whether a frame's labels 0, 1, 2, ... include all names, as after a fit on ``X[[2, 0]]``."""
    if not (frame.is_numbered and schema.named):
        return False
    return set(schema.names) <= set(map(str, range(frame.shape[1])))


def refuse_duplicates(names: list[str], needed: list[str]) -> None:
    """Refuse a frame in which one of the ``needed`` names repeats."""
    if len(set(names)) < len(names):
        counts = Counter(names)
        for name in needed:
            if counts[name] > 1:
                raise ValueError(f"X has duplicate columns named {name!r}; rename or drop them.")


def categorical_positions(choice: Any, frame: Frame) -> set[int]:
    """The columns that ``categorical_features`` chooses."""
    if choice is None or (isinstance(choice, str) and choice == "from_dtype"):
        return set()
    is_list = isinstance(choice, Iterable) and not isinstance(choice, str)
    items: list[Any] = list(choice) if is_list else [None]
    n_columns = frame.shape[1]
    if all(isinstance(item, str) for item in items):
        position_of = {name: position for position, name in enumerate(frame.names or ())}
        for name in items:
            if name not in position_of:
                cause = "is not a column of X" if frame.names else "needs X to have column names"
                raise ValueError(f"categorical_features names {name!r}, which {cause}.")
        return {position_of[name] for name in items}
    if all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_columns:
            raise ValueError(
                f"categorical_features is a mask of {len(items)} values, but X has {n_columns} "
                "columns."
            )
        return {position for position, item in enumerate(items) if item}
    if not all(isinstance(item, int | np.integer) for item in items):
        raise ValueError(
            "categorical_features must be 'from_dtype' or a list of names, of positions or of "
            f"booleans, not {choice!r}."
        )
    if min(items) < 0 or max(items) >= n_columns:
        if set(map(str, items)) <= set(frame.names or ()):  # labels such as 2021
            return categorical_positions(list(map(str, items)), frame)
        raise ValueError(f"categorical_features must hold positions from 0 to {n_columns - 1}.")
    return set(map(int, items))
