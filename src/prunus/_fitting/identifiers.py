"""The rule by which a fit sets a column aside as an identifier, in memory and on Dask."""

from collections.abc import Callable

from prunus._engine.prepare.presort import MOST_NARROW_LEVELS, THIN_ROWS
from prunus.tree.nodes import Integers
from prunus.tree.schema import Column


def is_identifier(column: Column, n_rows: int, count_levels: Callable[[], Integers]) -> bool:
    """Whether every row has a level that is too rare to test. Levels are counted only if needed."""
    many = len(column.levels) > max(MOST_NARROW_LEVELS, n_rows / THIN_ROWS)
    if column.kind != "category" or not many:
        return False
    sizes = count_levels()
    return bool(sizes.sum() == n_rows and sizes.max() < THIN_ROWS)
