"""Learns a column's levels, and codes new labels by them."""

from __future__ import annotations

import operator
import re
import warnings
from itertools import filterfalse, repeat
from typing import Any

import numpy as np

from prunus._data.raw import Array, recode
from prunus.tree.schema import MISSING, UNSEEN, Column

NUMBER = re.compile(r"\s*[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?\s*")


def sort_levels(codes: Array, labels: list[Any]) -> tuple[Array, list[Any]]:
    """Recode by the labels that occur, sorted with numbers before text."""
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
    """Whole floats as integers, since one gap is enough to turn integers into floats."""
    if float not in set(map(type, levels)):
        return tuple(levels)
    return tuple(int(x) if isinstance(x, float) and x.is_integer() else x for x in levels)


def match_levels(codes: Array, labels: list[Any], column: Column) -> Array:
    """Recode by a column's levels. Text for numeric levels, or the reverse, is an error."""
    new_codes = list(map(column.codes.get, labels, repeat(UNSEEN)))
    if UNSEEN in new_codes and column.levels:
        is_text = column.holds_text
        if is_text is not None and set(map(type, labels)) != {str if is_text else int}:
            strays = [code for code, x in enumerate(labels) if isinstance(x, str) != is_text]
            rows = np.isin(codes, strays).nonzero()[0]
            if len(rows):
                held, holds = ("text", "numbers") if is_text else ("numbers", "text")
                raise TypeError(
                    f"Column {column.name!r} held {held} in training but now holds {holds}, "
                    f"such as {labels[codes[rows[0]]]!r}."
                )
    return recode(codes, new_codes, len(column.levels))


def warn_if_numbers(codes: Array, column: Column) -> None:
    """Warn about text that is mostly numbers: a stray value probably spoilt its parsing."""
    levels = column.levels
    sample = levels[:: len(levels) // 16 + 1]
    if 4 * len(_not_numbers(sample)) > 3 * len(sample):
        return
    strays = set(_not_numbers(levels))
    if 2 * len(strays) >= len(levels) or (not strays and column.holds_text):
        return
    if not strays:  # numbers, some of them written as text
        strays = {level for level in levels if isinstance(level, str)}
    is_stray = np.array([*map(strays.__contains__, levels), False])[codes]
    warnings.warn(
        f"Column {column.name!r} is mostly numbers but also holds text, first "
        f"{levels[codes[is_stray.argmax()]]!r}, so it is treated as categories. Convert it to "
        "numbers, or name it in categorical_features.",
        stacklevel=2,
    )


def _not_numbers(levels: tuple[Any, ...]) -> list[str]:
    text = (level for level in levels if isinstance(level, str) and not level.isdecimal())
    return list(filterfalse(NUMBER.fullmatch, text))
