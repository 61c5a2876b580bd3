"""The rules by which a fit knows a column for an identifier, in memory and on Dask."""

import re
from collections.abc import Callable

import numpy as np

from prunus._data.raw import Array
from prunus._engine.prepare.presort import MOST_NARROW_LEVELS, THIN_ROWS
from prunus.tree.nodes import Integers
from prunus.tree.schema import Column

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+|\d+|#")
_ID_NAME = re.compile(
    r"(.* )?(id|uid|pk)( [xy\d])?|id .*|(unnamed|level|index level) 0.*|index|idx|no|nr|#"
    r"|(row|record|case|line|serial|obs|sl|sr|user|customer|order) ?(id|index|no|nr|num|number)"
    r"|row( ?names?)?"
)
_HEAD = 32
# Among n numbers drawn from a range of n² / 40, chance alone makes 20 pairs equal.
_ROWS_A_CHANCE_PAIR = 40
_FEW_ROWS = 10


def has_id_name(column: Column) -> bool:
    """Whether a column of numbers is called "Id", "customer_id", "Unnamed: 0" or the like."""
    if column.kind != "number":
        return False
    return not column.name or bool(_ID_NAME.fullmatch(" ".join(_WORD.findall(column.name)).lower()))


def are_distinct_integers(values: Array) -> bool:
    """Whether all are whole numbers that differ. The first few rule out nearly every column."""
    head = values[:_HEAD].tolist()
    if len(set(head)) < len(head) or any(value % 1 for value in head):
        return False
    return bool((values == np.floor(values)).all()) and len(np.unique(values)) == len(values)


def is_numbering(n_rows: int, span: float) -> bool:
    """Whether distinct integers lie too close together to differ by chance."""
    return n_rows > _FEW_ROWS and n_rows - 1 <= span < max(n_rows, n_rows**2 / _ROWS_A_CHANCE_PAIR)


def is_identifier(column: Column, n_rows: int, count_levels: Callable[[], Integers]) -> bool:
    """Whether every row has a level that is too rare to test. Levels are counted only if needed."""
    many = len(column.levels) > max(MOST_NARROW_LEVELS, n_rows / THIN_ROWS)
    if column.kind != "category" or not many:
        return False
    sizes = count_levels()
    return bool(sizes.sum() == n_rows and sizes.max() < THIN_ROWS)
