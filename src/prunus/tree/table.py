"""Tabular results that need no data frame library."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from prunus._html import render
from prunus.tree.wording import number_text, plain, shortened

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

_SHOWN_ROWS = 60
_FIGURE = re.compile(r"(p [<=] )?([-+,.%\de]| to )*")
_LONG_CELL, _ALIGNED_WIDTH = 60, 200


class Table(dict[str, Any]):
    """A dict of equal-length columns that prints aligned and shows as HTML in a notebook.

    ``to_pandas`` and ``to_polars`` give a frame, for anything more. ``print`` shows
    every row; the prompt and notebooks show the top of a long table.

    Parameters
    ----------
    columns : mapping of str to sequence
        Each becomes a NumPy array, except that a column holding ``None`` stays a list.
    note : str
        Shown under the table.
    """

    def __init__(self, columns: Mapping[str, Any], note: str = "") -> None:
        super().__init__({name: _as_column(values) for name, values in columns.items()})
        self.note = note
        if len({len(values) for values in self.values()}) > 1:
            raise ValueError("The columns of a table must be equally long.")

    @property
    def n_rows(self) -> int:
        """The length of each column."""
        return len(next(iter(self.values()), ()))

    def to_pandas(self) -> pd.DataFrame:
        """The columns as a pandas frame. Needs pandas."""
        import pandas as pd

        return pd.DataFrame(dict(self))

    def to_polars(self) -> pl.DataFrame:
        """The columns as a Polars frame, with nulls for NaN. Needs Polars.

        A column of several types, such as the cuts of numbers and of dates, becomes text.
        """
        import polars as pl

        return pl.DataFrame({name: _of_one_type(x) for name, x in self.items()}, nan_to_null=True)

    def __str__(self) -> str:
        return self._text(None)

    def __repr__(self) -> str:
        return self._text(_SHOWN_ROWS)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        # IPython would otherwise show any dict as a dict.
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        return self.to_html(_SHOWN_ROWS)

    def to_html(self, max_rows: int | None = None) -> str:
        """The table as HTML, up to ``max_rows``."""
        rows, notes = list(zip(*self._cells(max_rows), strict=True)), self._notes(max_rows)
        return render("table.html", rows=rows or [()], is_text=self._is_text(), notes=notes)

    def _text(self, max_rows: int | None) -> str:
        notes = [textwrap.fill(note, 100) for note in self._notes(max_rows)]
        # Columns with long cells go last, where they push no figures off the screen.
        columns = zip(self._cells(max_rows), self._is_text(), strict=True)
        ordered = sorted(columns, key=lambda column: max(_LONG_CELL, *map(len, column[0])))
        return "\n".join(aligned(ordered) + notes)

    def _is_text(self) -> list[bool]:
        return [any(map(_is_words, values[:100])) for values in self.values()]

    def _notes(self, max_rows: int | None) -> list[str]:
        is_cut = max_rows is not None and self.n_rows > max_rows
        first = [f"The first {max_rows:,} of {self.n_rows:,} rows."] if is_cut else []
        return first + self.note.splitlines()

    def _cells(self, max_rows: int | None) -> list[list[str]]:
        """Each column as text, under its name."""
        return [[plain(name), *map(_cell, values[:max_rows])] for name, values in self.items()]


def aligned(columns: Iterable[tuple[Sequence[str], bool]]) -> list[str]:
    """Lines in which the cells of each column stand under one another, flush left if marked.

    A very long cell overflows, so that it does not pad every other line.
    """
    from wcwidth import wcswidth  # on first use, so that importing prunus stays quick

    padded = []
    for cells, left in columns:
        widths = [wcswidth(cell) for cell in cells]
        widest = min(max(widths), _ALIGNED_WIDTH)
        pairs = zip(cells, (" " * (widest - width) for width in widths), strict=True)
        padded.append([cell + space if left else space + cell for cell, space in pairs])
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]


def _as_column(values: Any) -> NDArray[Any] | list[Any]:
    """In a form that pandas and Polars both read with its type.

    Polars takes an object array for opaque objects unless it holds only text, and refuses a list
    of several types.
    """
    if isinstance(values, np.ndarray) and values.dtype != object:
        return values.copy()
    items = [item.item() if isinstance(item, np.generic) else item for item in values]
    types = set(map(type, items))
    if types <= {int, float} or types == {bool}:
        return np.array(items)
    if list in types:
        types = {type(part) for item in items for part in item or ()} | {type(None)}
    is_mixed = len({float if kind is int else kind for kind in types} - {type(None)}) > 1
    return np.fromiter(items, object) if types == {str} or is_mixed else items


def _of_one_type(values: Any) -> Any:
    """Polars would keep an array of objects as such, and could then neither write nor filter it."""
    if not (isinstance(values, np.ndarray) and values.dtype == object):
        return values
    items = [None if x != x else x for x in values.tolist()]
    if len({type(x) for x in items if x is not None}) == 1 and list not in map(type, items):
        return items
    return [x if x is None else [*map(str, x)] if isinstance(x, list) else str(x) for x in items]


def _is_words(value: Any) -> bool:
    """Whether a cell reads as text, not as a figure that was rounded to text."""
    return isinstance(value, list) or (isinstance(value, str) and not _FIGURE.fullmatch(value))


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return shortened(plain(", ".join(map(str, value))), 40)
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if not isinstance(value, float | np.floating):
        return "" if value is None else plain(str(value))
    if value != value:
        return ""
    if abs(float(value)) < 1e12 and round(value, 3) == value:  # such as a cut
        return number_text(float(value))
    return f"{value:.0f}" if 1e4 <= abs(float(value)) < 1e15 else f"{value:.4g}"
