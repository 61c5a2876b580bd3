"""Learns a column's levels, and codes new labels by them."""

from __future__ import annotations

import operator
import re
import warnings
from itertools import filterfalse, repeat
from typing import Any

import numpy as np

from prunus._data.raw import Array, Raw, code_dtype, labelled, recode
from prunus.tree.schema import MISSING, UNSEEN, Column

NUMBER = re.compile(r"\s*[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?\s*")
DATETIME_LABEL = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d(:(?!00Z?$)[\d.]+)?)?Z?")
DURATION_LABEL = re.compile(r"(-?\d+ days?, )?(0|[1-9]\d?):\d\d:[\d.]+")


def sort_levels(raw: Raw) -> tuple[Array, list[Any]]:
    """Code a column by the labels that occur, sorted with numbers before text."""
    codes, labels = labelled(raw)
    if raw.is_sorted:
        return codes.astype(code_dtype(len(labels)), copy=False), labels
    occurs = np.zeros(len(labels) + 1, bool)
    occurs[codes] = True
    order = occurs[:-1].nonzero()[0].tolist()
    try:
        order.sort(key=labels.__getitem__)
    except TypeError:
        order.sort(key=lambda code: (isinstance(labels[code], str), labels[code]))
    levels = list(map(labels.__getitem__, order))
    if any(map(operator.eq, levels, levels[1:])):
        return keep_order(codes, labels, levels)
    new_codes = np.full(len(labels), MISSING)
    new_codes[order] = np.arange(len(order))
    return recode(codes, new_codes, len(levels)), levels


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


def match_levels(raw: Raw, column: Column) -> Array:
    """Code new data by a column's levels."""
    codes, labels = labelled(raw)
    new_codes = list(map(column.codes.get, labels, repeat(UNSEEN)))
    if UNSEEN in new_codes and column.holds_text is not None:
        _refuse_other_type(codes, labels, column)
        if raw.kind in ("datetime", "duration") and not _is_label_of(column.levels[0], raw):
            raise TypeError(
                f"Column {column.name!r} held labels such as {column.levels[0]!r} in training "
                f"but now holds {raw.kind}s, such as {labels[0]}."
            )
    return recode(codes, new_codes, len(column.levels))


def _refuse_other_type(codes: Array, labels: list[Any], column: Column) -> None:
    """Refuse text for numeric levels, or the reverse: every row would count as unseen."""
    is_text = column.holds_text
    if {cls is str for cls in set(map(type, labels))} == {is_text}:
        return
    strays = [code for code, label in enumerate(labels) if isinstance(label, str) != is_text]
    rows = np.isin(codes, strays).nonzero()[0]
    if len(rows):
        held, holds = ("text", "numbers") if is_text else ("numbers", "text")
        raise TypeError(
            f"Column {column.name!r} held {held} in training but now holds {holds}, "
            f"such as {labels[codes[rows[0]]]!r}."
        )


def _is_label_of(level: str, raw: Raw) -> bool:
    """Whether a level is written as the times of ``raw`` would be labelled."""
    if raw.kind == "duration":
        return DURATION_LABEL.fullmatch(level) is not None
    return bool(DATETIME_LABEL.fullmatch(level)) and level.endswith("Z") == bool(raw.time_zone)


def warn_if_numbers(codes: Array, column: Column) -> None:
    """Warn about text that is mostly numbers: a stray value probably spoilt its parsing."""
    levels = column.levels
    sample = levels[:: len(levels) // 16 + 1]
    if 4 * len(_not_numbers(sample)) > 3 * len(sample):
        return
    strays = set(_not_numbers(levels))
    if len(levels) - len(strays) < max(2, len(strays)):
        return
    # Text that is all digits is probably codes, unless it stands beside real numbers.
    strays = strays or {
        level
        for level in levels
        if isinstance(level, str) and ("." in level or not column.holds_text)
    }
    if not strays:
        return
    is_stray = np.array([*map(strays.__contains__, levels), False])[codes]
    warnings.warn(
        f"Column {column.name!r} looks like numbers but holds text, first "
        f"{levels[codes[is_stray.argmax()]]!r}, so it is treated as categories. Convert it to "
        "numbers, or name it in categorical_features.",
        stacklevel=2,
    )


def _not_numbers(levels: tuple[Any, ...]) -> list[str]:
    text = (level for level in levels if isinstance(level, str) and not level.isdecimal())
    return list(filterfalse(NUMBER.fullmatch, text))
