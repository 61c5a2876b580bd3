"""Learns a column's levels, and codes new labels by them."""

import operator
import warnings
from datetime import datetime, timedelta
from itertools import repeat
from typing import Any

import numpy as np

from prunus._data.raw import Array, Raw, code_dtype, compact, labelled, recode
from prunus.tree.labels import (
    AMBIGUOUS,
    MISSING,
    UNSEEN,
    LevelIndex,
    as_flag,
    as_number,
    folded,
    spells_missing,
)
from prunus.tree.schema import Column

_SIZEABLE_BATCH = 30
"""Fewer rows may all be new by chance."""
_ROWS_A_LABEL = 20
"""So many rows usually show every label, and then the rest need not be read."""


def sort_levels(raw: Raw) -> tuple[Array, list[Any]]:
    """Code a column by the labels that occur, sorted with numbers before text."""
    codes, labels = labelled(raw)
    if raw.is_sorted:
        return codes.astype(code_dtype(len(labels)), copy=False), labels
    occurs, head = np.zeros(len(labels) + 1, bool), _ROWS_A_LABEL * len(labels)
    occurs[codes[:head]] = True
    if not occurs[:-1].all():
        occurs[codes[head:]] = True
    order = occurs[:-1].nonzero()[0].tolist()
    try:
        order.sort(key=labels.__getitem__)
    except TypeError:
        labels = _numbers_as_their_text(labels, order)
        order.sort(key=lambda code: (isinstance(labels[code], str), labels[code]))
    levels = list(map(labels.__getitem__, order))
    if any(map(operator.eq, levels, levels[1:])):
        return keep_order(codes, labels, levels)
    new_codes = np.full(len(labels), MISSING)
    new_codes[order] = np.arange(len(order))
    return recode(codes, new_codes, len(levels)), levels


def _numbers_as_their_text(labels: list[Any], used: list[int]) -> list[Any]:
    """Give 5001 the label "5001" if both occur, as when a file is parsed in chunks."""
    texts = LevelIndex(tuple({labels[code] for code in used if isinstance(labels[code], str)}))
    codes = (UNSEEN if isinstance(label, str) else texts.find(label) for label in labels)
    return [x if code < 0 else texts.levels[code] for x, code in zip(labels, codes, strict=True)]


def keep_order(codes: Array, labels: list[Any], levels: list[Any]) -> tuple[Array, list[Any]]:
    """Recode by ``levels`` in the order given, merging those that are equal."""
    code_of = {level: code for code, level in enumerate(dict.fromkeys(levels))}
    new_codes = list(map(code_of.get, labels, repeat(MISSING)))
    return recode(codes, new_codes, len(code_of)), list(code_of)


def canonical(levels: list[Any]) -> tuple[Any, ...]:
    """Whole floats as integers, since one missing value turns integers into floats."""
    if not levels or isinstance(levels[0], str):
        return tuple(levels)
    return tuple(int(x) if isinstance(x, float) and x.is_integer() else x for x in levels)


def match_levels(raw: Raw, column: Column, *, warn: bool = False) -> Array:
    """Code new data by a column's levels. With ``warn``, say if it seems to be misread."""
    codes, labels = labelled(raw)
    index = column.index
    if raw.kind == "number" and raw.values.dtype.kind == "f":
        _refuse_rounded(labels, raw.values.dtype, column)
    new_codes = list(map(index.exact.get, labels, repeat(UNSEEN)))
    is_exact = UNSEEN not in new_codes or not column.levels
    if not is_exact and (
        index.types != {str} or index.has_spellings or set(map(type, labels)) != {str}
    ):
        new_codes = list(map(index.find, labels))
    if new_codes == list(range(len(labels))):  # as when a large batch has every level
        matched = codes.astype(code_dtype(len(column.levels)), copy=False)
    else:
        matched = recode(codes, new_codes, len(column.levels))
    if warn and index.read_as_missing:
        _warn_if_level_was_lost(column, matched)
    if is_exact:
        return matched
    if AMBIGUOUS in new_codes and (rows := np.flatnonzero(matched == AMBIGUOUS)).size:
        raise TypeError(
            f"Column {column.name!r} holds {labels[codes[rows[0]]]!r}, which could be any of "
            "several of its levels. Read the column with the type that it had in training."
        )
    if UNSEEN in new_codes:
        _check_unseen(raw, column, matched, codes, labels, warn)
    return matched


def _refuse_rounded(labels: list[Any], dtype: np.dtype[Any], column: Column) -> None:
    """Long IDs lose their last digits as floats, and would be taken for others."""
    limit = 2 ** (np.finfo(dtype).nmant + 1)
    large = {x for x in labels if type(x) is float and abs(x) >= limit}
    if large:
        numbers = [
            x for x in column.index.by_number if limit < abs(x) <= float(np.finfo(dtype).max)
        ]
        for number, rounded in zip(numbers, np.array(numbers, dtype).tolist(), strict=True):
            if rounded in large and rounded != number:
                raise TypeError(
                    f"Column {column.name!r} now holds {dtype}, which has too few digits for "
                    f"levels such as {number}. Read it as integers or as text."
                )


def _could_be_levels(labels: list[Any], raw: Raw, index: LevelIndex) -> bool:
    """Whether the labels are the sort of thing that some level is, or can be read as."""
    if raw.kind == "duration":
        return any(isinstance(key, timedelta) for key in index.by_meaning)
    if raw.kind == "datetime":
        zones = {key.tzinfo is None for key in index.by_meaning if isinstance(key, datetime)}
        return (raw.time_zone is None) in zones
    if str in index.types and str in map(type, labels):
        return True
    return any(
        (index.by_number and as_number(x) is not None) or (index.by_flag and as_flag(x) is not None)
        for x in labels
    )


def _warn_if_level_was_lost(column: Column, matched: Array) -> None:
    """Missing values, and no row of a level such as "None", are what read_csv makes of it."""
    if not (matched == MISSING).any():
        return
    for code in column.index.read_as_missing:
        if not (matched == code).any():
            blanks = ", na_values=['']" * bool(column.levels[code])  # or numbers would turn to text
            warnings.warn(
                f"Column {column.name!r} has missing values, and no row of its level "
                f"{column.levels[code]!r}. If that was read as missing, pass keep_default_na=False"
                f"{blanks} to pandas.read_csv.",
                stacklevel=2,
            )
            return


def _first_slip(column: Column, unseen: list[Any]) -> str | None:
    """Describe an unseen label that was probably meant as a level, or as a missing value."""
    for label in unseen:
        code = column.index.by_folded.get(folded(label), UNSEEN) if isinstance(label, str) else -1
        if code >= 0:
            return (
                f"{label!r}, which differs from its level {column.levels[code]!r} only in case or "
                "spaces, and so counts as an unseen level. Spell it as in training."
            )
        if spells_missing(label):
            return f"{label!r}, which counts as an unseen level. If it means missing, pass None."
    return None


def _check_unseen(
    raw: Raw, column: Column, matched: Array, codes: Array, labels: list[Any], warn: bool
) -> None:
    """One value of another type may be a new level that was read alone; several are a mistake."""
    unseen = codes[matched == UNSEEN]
    n_seen = np.count_nonzero(matched >= 0)
    if warn and (slip := _first_slip(column, [labels[code] for code in compact(unseen)[1]])):
        warnings.warn(f"Column {column.name!r} holds {slip}", stacklevel=2)
        return
    if len(unseen) <= 9 * n_seen:
        return
    strays = [labels[code] for code in unseen[:100].tolist()]
    is_foreign = n_seen == 0 and not _could_be_levels(strays, raw, column.index)
    held = f"Column {column.name!r} held labels such as {column.levels[0]!r} in training"
    if is_foreign and len(unseen) > 1:
        raise TypeError(f"{held} but now holds values of another type, such as {strays[0]!r}.")
    if warn and (is_foreign or len(unseen) >= _SIZEABLE_BATCH):
        warnings.warn(
            f"{held}, but nearly all its values are now unseen, such as {strays[0]!r}, so those "
            "rows all take one branch. Check the column's spelling and type.",
            stacklevel=2,
        )
