"""How each column becomes small integers, and how a split on those becomes one on the column."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from prunus._dask.survey import Seen, Survey
from prunus._data import Features
from prunus._data.date_parts import repeating_parts
from prunus._data.levels import canonical, sort_levels
from prunus._data.raw import Array, Raw, code_dtype
from prunus._data.text import warn_if_misread
from prunus._engine.distributed.blocks import count_edges_below
from prunus._growth.identifiers import has_id_name, is_identifier
from prunus.tree.nodes import Floats, Integers, Mask, Nodes
from prunus.tree.schema import MISSING, Column, Schema


@dataclass(frozen=True, slots=True)
class Code:
    """The coding of one column. -1 stands for a missing value."""

    kind: str
    """What growth takes the column for. The ranges of a continuous column are ordered levels."""
    count: int
    edges: Floats | None = None
    """For numbers and times: a value's code is the number of these below it."""
    values: Floats | None = None
    """The value of each code, if each has just one."""

    def encode(self, values: Array) -> Array:
        """The codes of values that were read by the column's schema."""
        if self.count == 0:
            return np.full(len(values), MISSING, np.int8)
        if self.edges is None:
            return values.astype(code_dtype(self.count))
        codes = np.empty(len(values), code_dtype(self.count))
        # An array that came in a message may start at any byte.
        count_edges_below(values, np.require(self.edges, requirements="A"), codes)
        return codes

    def decode(self, codes: Array) -> Array:
        """What growth compares: true values where they are known, or else the codes."""
        return codes if self.values is None else np.append(self.values, np.nan).take(codes)

    def bin_values(self) -> Floats:
        """What growth compares for each bin: missing values first, and the bin for pooling last."""
        values = np.arange(self.count) if self.values is None else self.values
        return np.concatenate([[np.nan], values, [np.nan]])

    def sides(self, split: Nodes) -> Mask:
        """Whether each bin goes right at the first node of ``split``."""
        right: Mask = self.bin_values() > split.cut[0]
        right[split.listed_levels(0) + 1] = True
        right[0] = not split.missing_left[0]
        return right


@dataclass(frozen=True)
class Coding:
    """The coding of every column of ``schema``."""

    schema: Schema
    codes: tuple[Code, ...]

    @classmethod
    def of(cls, survey: Survey, pools_thin_levels: bool, robust: bool) -> Coding:
        """Settle the schema and the codes. Identifiers get none, as in ``MemorySource``."""
        n_rows = sum(survey.rows.values())
        columns = tuple(map(_column, survey.columns))

        def identifies(seen: Seen, column: Column) -> bool:
            by_name = robust and survey.named and seen.is_distinct and has_id_name(column)
            return by_name or is_identifier(column, n_rows, partial(_sizes, seen))

        codes = tuple(
            Code("category", 0)
            if pools_thin_levels and identifies(seen, column)
            else _code(seen, column)
            for seen, column in zip(survey.columns, columns, strict=True)
        )
        return cls(Schema(columns, survey.named), codes)

    def with_parts(self, survey: Survey, dates: Iterable[int]) -> Coding:
        """With the parts that repeat in the columns at some positions."""
        inputs = self.schema.inputs
        parts = {j: repeating_parts(inputs[j], survey.columns[j].hours) for j in dates}
        schema = self.schema.with_parts(parts)
        added = (Code(part.search_kind, len(part.levels)) for part in schema.columns[len(inputs) :])
        return Coding(schema, (*self.codes, *added))

    @property
    def identifiers(self) -> list[int]:
        """The columns that were set aside."""
        columns = enumerate(self.schema.columns)
        filled = [j for j, column in columns if column.levels or column.kind == "number"]
        return [j for j in filled if self.codes[j].kind == "category" and not self.codes[j].count]

    @cached_property
    def first_bin(self) -> Integers:
        """Where each column starts in a node's histogram, and where the last one ends."""
        return np.cumsum([0, *(code.count + 2 for code in self.codes)], dtype=np.int64)

    @cached_property
    def working_schema(self) -> Schema:
        """The columns as growth takes them."""
        columns = [
            replace(column, kind="ordered") if code.kind == "ordered" else column
            for column, code in zip(self.schema.columns, self.codes, strict=True)
        ]
        return replace(self.schema, columns=tuple(columns))

    def decode(
        self, columns: Sequence[Array], rows: Array | slice, used: Iterable[int] | None = None
    ) -> Features:
        """Some rows of the ``used`` coded columns, in the working schema."""
        values: list[Array | None] = [None] * len(columns)
        for j in range(len(columns)) if used is None else used:
            values[j] = self.codes[j].decode(columns[j][rows])
        return Features(self.working_schema, len(columns[0][rows]), values)

    def with_true_cuts(self, nodes: Nodes) -> Nodes:
        """Turn a tree of the working schema into one of the true schema."""
        cut, is_flag = nodes.cut.copy(), nodes.is_flag.copy()
        for j, code in enumerate(self.codes):
            if code.count > 2:  # a branch that a worker grew saw only some of the values
                is_flag[nodes.feature == j] = False
            if code.edges is not None and code.values is None:
                between_ranges = (nodes.feature == j) & np.isfinite(cut)
                cut[between_ranges] = code.edges[cut[between_ranges].astype(np.intp)]
        return replace(nodes, cut=cut, is_flag=is_flag)


def _column(seen: Seen) -> Column:
    if seen.column.kind != "category":
        return seen.column
    labels = [label for label, size in seen.sizes.items() if size]
    codes, levels = sort_levels(Raw("category", np.arange(len(labels)), labels))
    column = replace(seen.column, levels=canonical(levels))
    if seen.arrived_as and levels:
        warn_if_misread(column, codes, seen.arrived_as == "text", seen.sizes.total())
    return column


def _sizes(seen: Seen) -> Integers:
    return np.fromiter(seen.sizes.values(), np.int64)


def _code(seen: Seen, column: Column) -> Code:
    sketch = seen.sketch
    if sketch is None:
        return Code(column.kind, len(column.levels))
    edges = sketch.edges(column.kind)
    if sketch.complete:
        return Code(column.kind, len(sketch.values), edges, sketch.values)
    return Code("ordered", len(edges) + 1, edges)
