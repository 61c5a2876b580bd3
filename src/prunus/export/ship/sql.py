"""A tree as one SELECT.

Each output is a CASE over the table's own columns. There is no subquery, so a column of the table
can never be mistaken for an output, and a row costs only as many tests as its leaf is deep.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from prunus._data.raw import EXACT_INTEGERS
from prunus._extras import require
from prunus.export.ship.dialects import DIALECTS, Dialect
from prunus.export.show.tables import probability_names
from prunus.tree.conditions import Condition, LevelSet, Range, branches
from prunus.tree.nodes import Nodes
from prunus.tree.schema import Column
from prunus.tree.tree import Tree

_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def tree_sql(tree: Tree, table: str | Sequence[str], dialect: str, prefix: str) -> str:
    """The query that returns the table's columns, and each row's leaf and estimates."""
    if not isinstance(dialect, str) or dialect.lower() not in DIALECTS:
        raise ValueError(f"dialect must be one of {', '.join(DIALECTS)}, not {dialect!r}.")
    if not isinstance(prefix, str):
        raise TypeError(f"prefix must be a string, not {prefix!r}.")
    writer = _Writer(DIALECTS[dialect.lower()])
    source = ".".join(map(writer.name, _table_parts(table)))
    names = [prefix + name for name in ("leaf", "prediction", *probability_names(tree))]
    _refuse_clashes(tree, names, writer.dialect)

    leaves, pieces = _case(tree, writer)
    parts = [""] * (2 * len(leaves) + 1)
    parts[::2] = pieces

    def case(results: list[str]) -> str:
        parts[1::2] = results
        return "".join(parts)

    outputs = [case([str(number) for number in tree.nodes.number[leaves].tolist()])]
    if tree.target.classes is not None:
        labels = [writer.literal(label) for label in tree.target.classes.tolist()]
        outputs.append(case([labels[k] for k in tree.decision[leaves].tolist()]))
    for estimates in tree.estimate[leaves].T.tolist():
        outputs.append(f"CAST({case([*map(writer.real, estimates)])} AS {writer.dialect.double})")
    pairs = zip(outputs, names, strict=True)
    selected = "".join(f",\n  {output} AS {writer.name(name)}" for output, name in pairs)
    return f"SELECT\n  t.*{selected}\nFROM {source} AS t"


def _table_parts(table: str | Sequence[str]) -> Sequence[str]:
    parts = table.split(".") if isinstance(table, str) else table
    if not (
        isinstance(parts, list | tuple) and parts and all(isinstance(p, str) and p for p in parts)
    ):
        raise ValueError(
            f"table must be a name such as 'schema.table', or a tuple of its parts, not {table!r}."
        )
    return parts


def _refuse_clashes(tree: Tree, outputs: list[str], dialect: Dialect) -> None:
    names = tree.schema.names
    known = {name.lower(): name for name in [tree.target.name, *names]}
    for output in outputs:
        if output.lower() in known:
            raise ValueError(
                f"The output {output!r} clashes with the column {known[output.lower()]!r}; "
                "pass another prefix, such as prefix='tree_'."
            )
    spellings = Counter(map(str.lower, names))
    for name in (names[j] for j in tree.used_features):
        if dialect.names_ignore_case and spellings[name.lower()] > 1:
            raise ValueError(
                f"Column {name!r} differs from another only in letter case, so {dialect.name} "
                "cannot tell them apart; rename one and fit again."
            )


def _nesting(nodes: Nodes) -> list[int]:
    """How many CASEs deep each subtree is, if only the shallower branch of a split is nested."""
    nesting = [0] * len(nodes)
    right = nodes.right.tolist()
    for position in np.flatnonzero(~nodes.is_leaf)[::-1].tolist():
        shallow, deep = sorted((nesting[position + 1], nesting[right[position]]))
        nesting[position] = max(shallow + 1, deep)
    return nesting


def _case(tree: Tree, writer: _Writer) -> tuple[list[int], list[str]]:
    """The leaves in the order that the CASE reaches them, and the text around their results.

    The deeper branch of each split continues the same CASE with further WHENs. So nesting grows
    with the logarithm of the leaves, never with depth: SQLite's parser stops at about 20 levels.
    """
    nesting, right = _nesting(tree.nodes), tree.nodes.right.tolist()
    leaves: list[int] = []
    pieces = [""]
    pending = [(0, 1, False)]  # a node, its indent, and whether its CASE is already open
    while pending:
        position, indent, is_open = pending.pop()
        line = "\n" + "  " * indent
        if right[position] < 0:
            pieces[-1] += f"{line}  ELSE " if is_open else ""
            pieces.append(f"{line}END" if is_open else "")
            leaves.append(position)
            continue
        children = position + 1, right[position]
        side = int(nesting[children[1]] < nesting[children[0]])
        test = writer.test(branches(tree, position)[side])
        pieces[-1] += f"{'' if is_open else 'CASE'}{line}  WHEN {test} THEN "
        pending += [(children[1 - side], indent, True), (children[side], indent + 1, False)]
    return leaves, pieces


class _Writer:
    """Names, literals and tests in one dialect."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        sqlglot = require("sqlglot", "sql")
        self._expressions = sqlglot.exp
        self._generator = sqlglot.Dialect.get_or_raise(dialect.name).generator()
        # sqlglot is slow, and a big tree repeats its names and labels.
        self.name = cache(self._name)
        self._string = cache(self._quote)
        self._levels: dict[str, tuple[str, list[Any]]] = {}

    def _name(self, name: str) -> str:
        return self._generate(self._expressions.to_identifier(name, quoted=True), name)

    def _quote(self, text: str) -> str:
        return self._generate(self._expressions.Literal.string(text), text)

    def _generate(self, expression: Any, text: str) -> str:
        if "\0" in text:
            raise ValueError(f"{text!r} holds a NUL character, which SQL text cannot.")
        return str(self._generator.sql(expression))

    def real(self, value: float) -> str:
        """A float64. Without an exponent, most engines would read it as a decimal."""
        if math.isinf(value):
            return self.dialect.infinity.format(sign="-" * (value < 0))
        text = format(value, self.dialect.float_format)
        return text if "e" in text else text.removesuffix(".0") + "e0"

    def literal(self, label: Any) -> str:
        """A class or a level."""
        if isinstance(label, str):
            return self._string(label)
        return self.real(label) if isinstance(label, float) else str(label).upper()

    def test(self, condition: Condition) -> str:
        """True for the rows that take one branch of a split; false or NULL for the others."""
        if isinstance(condition, Range) and condition.column.kind == "ordered":
            condition = _as_level_set(condition)
        if isinstance(condition, LevelSet):
            value, labels = self._level_reader(condition.column)
            listed = ", ".join(self.literal(labels[code]) for code in sorted(condition.codes))
            comparison = f"{'NOT IN' if condition.negated else 'IN'} ({listed})" if listed else ""
            takes_values = condition.negated
        else:
            value, comparison = self._comparison(condition)
            takes_values = condition.above is None
        if comparison:
            test = f"{value} {comparison}"
            return f"COALESCE({test}, TRUE)" if condition.missing else test
        if takes_values == condition.missing:
            return self.literal(takes_values)
        return f"{value} IS NULL" if condition.missing else f"{value} IS NOT NULL"

    def _read(self, template: str, column: Column) -> str:
        # Unqualified, SQLite would take the name of an absent column for a string.
        return template.format(f"t.{self.name(column.name)}")

    def _comparison(self, condition: Range) -> tuple[str, str]:
        """The column's value, and its comparison with the cut; empty if there is no cut."""
        column, dialect = condition.column, self.dialect
        sign, cut = ("<=", condition.up_to) if condition.above is None else (">", condition.above)
        if column.kind in ("number", "boolean"):
            value = self._read(getattr(dialect, column.kind), column)
            return value, "" if cut == math.inf else f"{sign} {self.real(cut)}"
        moment = dialect.naive if column.time_zone is None else dialect.zoned
        templates = dialect.duration if column.kind == "duration" else moment
        if templates is None:
            raise ValueError(
                f"Column {column.name!r} holds durations, for which {dialect.name} has no type; "
                "convert it to a number of seconds and fit again."
            )
        value = self._read(templates[0], column)
        if cut == math.inf:
            return value, ""
        # The model drops nanoseconds, so all of the cut's microsecond goes left.
        sign, microseconds = "<" if sign == "<=" else ">=", math.floor(cut) + 1
        text = str(np.datetime64(microseconds, "us")).replace("T", " ").removesuffix(".000000")
        return value, f"{sign} {templates[1].format(microseconds=microseconds, text=text)}"

    def _level_reader(self, column: Column) -> tuple[str, list[Any]]:
        """The column's value, and its levels in the type that they are compared in."""
        if column.name not in self._levels:
            labels, types = list(column.levels), set(map(type, column.levels))
            if str in types or not types:
                template, labels = self.dialect.text, list(map(str, labels))
                if labels and all(map(_DAY.fullmatch, labels)):
                    # The table may hold these days as timestamps, whose text has a time.
                    template = template.format(f"REPLACE({template}, ' 00:00:00', '')")
            elif types == {bool}:
                template, labels = self.dialect.boolean, list(map(int, labels))
            elif types == {int} and max(map(abs, labels)) > EXACT_INTEGERS:
                template = f"CASE WHEN {self.dialect.number} IS NOT NULL THEN {{0}} END"
            else:
                template, labels = self.dialect.number, list(map(float, labels))
            self._levels[column.name] = self._read(template, column), labels
        return self._levels[column.name]


def _as_level_set(condition: Range) -> LevelSet:
    """List the levels of a range. Unseen labels go with missing values, so that side is NOT IN."""
    above = -1 if condition.above is None else condition.above
    codes = frozenset(
        code
        for code in range(len(condition.column.levels))
        if (above < code <= condition.up_to) != condition.missing
    )
    return LevelSet(condition.column, codes, condition.missing, condition.missing)
