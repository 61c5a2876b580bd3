"""A tree as one SELECT.

One CASE finds each row's leaf, and every other output is looked up by the leaf's number.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

import numpy as np

from prunus.export.ship.dialects import DIALECTS, Dialect
from prunus.export.ship.sql_writer import Writer
from prunus.export.show.tables import probability_names
from prunus.tree.conditions import branches
from prunus.tree.nodes import Floats, Nodes
from prunus.tree.tree import Tree

_LEAVES_A_CASE = 32
"""Engines try each WHEN in turn, so more leaves than this are first halved by their number."""


def tree_sql(
    tree: Tree,
    table: str | Sequence[str],
    dialect: str,
    prefix: str,
    extra: Mapping[str, Floats] = {},
) -> str:
    """The query for the table's columns, and each row's leaf, estimates and ``extra`` figures."""
    if not isinstance(dialect, str) or dialect.lower() not in DIALECTS:
        raise ValueError(f"dialect must be one of {', '.join(DIALECTS)}, not {dialect!r}.")
    if not isinstance(prefix, str):
        raise TypeError(f"prefix must be a string, not {prefix!r}.")
    engine = DIALECTS[dialect.lower()]
    wanted = [prefix + name for name in ("leaf", "prediction", *probability_names(tree), *extra)]
    names = _output_names(wanted, engine)
    _refuse_clashes(tree, names, engine)
    _refuse_past(engine.max_columns, len(tree.schema.inputs) + len(names), "columns", engine)

    writer = Writer(engine, [*tree.schema.names, tree.target.name, *names])
    leaf = _bind_leaf(tree, writer)
    own_columns, rows = writer.source(_table_parts(table))
    parts = [f"SELECT\n  {own_columns}", f"\nFROM {rows}"]
    length = sum(map(len, parts))
    for output, name in zip(_outputs(tree, writer, leaf, extra), names, strict=True):
        if writer.readable and output != leaf:
            output = f"CASE WHEN {leaf} IS NOT NULL THEN {output} END"
        parts.insert(-1, f",\n  {output} AS {writer.name(name)}")
        length += len(parts[-2])
        _refuse_past(engine.max_length, length, "characters", engine)
    return "".join(parts)


def _bind_leaf(tree: Tree, writer: Writer) -> str:
    """The row's leaf; NULL if one of its times cannot be read, since it is not missing either."""
    case = _leaf_case(tree, writer)
    readable = "\n  AND ".join(writer.readable.values())
    return writer.bind(f"CASE WHEN {readable} THEN {case} END" if readable else case, "leaf")


def _outputs(tree: Tree, writer: Writer, leaf: str, extra: Mapping[str, Floats]) -> Iterator[str]:
    """The leaf, the prediction and each class's probability."""
    leaves = np.flatnonzero(tree.nodes.is_leaf)
    leaves = leaves[np.argsort(tree.nodes.number[leaves])]
    numbers = tree.nodes.number[leaves].tolist()
    yield leaf
    if probability_names(tree):
        yield _look_up(leaf, numbers, [*map(writer.literal, tree.prediction[leaves].tolist())])
    for estimates in (*tree.estimate.T, *extra.values()):
        results = [writer.real(x) if x == x else "NULL" for x in estimates[leaves].tolist()]
        yield f"CAST({_look_up(leaf, numbers, results)} AS {writer.dialect.double})"


def _look_up(leaf: str, numbers: list[int], results: list[str]) -> str:
    """The result that belongs to the leaf's number. The numbers rise."""
    usual, n_usual = Counter(results).most_common(1)[0]
    if n_usual == len(results):
        return usual
    if len(results) - n_usual > _LEAVES_A_CASE:
        half = len(results) // 2
        low = _look_up(leaf, numbers[:half], results[:half])
        high = _look_up(leaf, numbers[half:], results[half:])
        return f"CASE WHEN {leaf} < {numbers[half]}\n    THEN {low}\n    ELSE {high} END"
    pairs = zip(numbers, results, strict=True)
    whens = "".join(f" WHEN {number} THEN {result}" for number, result in pairs if result != usual)
    return f"CASE {leaf}{whens} ELSE {usual} END"


def _output_names(wanted: list[str], dialect: Dialect) -> list[str]:
    """Valid, distinct names. Those that need no change are served first, so they keep theirs."""
    names = [dialect.shortened(dialect.not_in_names.sub("_", name)) for name in wanted]
    names = [dialect.not_in_names.sub("_", name) for name in names]  # a cut may end in a space
    plain, taken = set(map(dialect.identity, names)), set()
    for i in sorted(range(len(names)), key=lambda i: names[i] != wanted[i]):
        if dialect.identity(names[i]) in taken:
            numbered = (dialect.shortened(names[i], f"_{n}") for n in count(2))
            names[i] = next(x for x in numbered if dialect.identity(x) not in plain)
            plain.add(dialect.identity(names[i]))
        taken.add(dialect.identity(names[i]))
    return names


def _refuse_past(limit: int | None, size: int, unit: str, dialect: Dialect) -> None:
    if limit is not None and size > limit:
        raise ValueError(
            f"The query would have more than {limit:,} {unit}, which is the limit of "
            f"{dialect.name}. Use a tree with fewer leaves, classes or columns."
        )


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
    spellings = Counter(map(dialect.identity, names))
    for name in (names[j] for j in tree.used_inputs):
        if spellings[dialect.identity(name)] > 1:
            raise ValueError(
                f"Column {name!r} differs from another only in letter case or past the longest "
                f"name, so {dialect.name} cannot tell them apart; rename one and fit again."
            )


def _nesting(nodes: Nodes) -> list[int]:
    """How many CASEs deep each subtree is, if only the shallower branch of a split is nested."""
    nesting = [0] * len(nodes)
    right = nodes.right.tolist()
    for position in np.flatnonzero(~nodes.is_leaf)[::-1].tolist():
        shallow, deep = sorted((nesting[position + 1], nesting[right[position]]))
        nesting[position] = max(shallow + 1, deep)
    return nesting


def _leaf_case(tree: Tree, writer: Writer) -> str:
    """The CASE that gives the number of a row's leaf.

    The deeper branch of each split continues the same CASE with further WHENs. So nesting grows
    with the logarithm of the leaves, never with depth: SQLite's parser stops at about 20 levels.
    """
    nesting, right = _nesting(tree.nodes), tree.nodes.right.tolist()
    pieces = []
    pending = [(0, 1, False)]  # a node, its indent, and whether its CASE is already open
    while pending:
        position, indent, is_open = pending.pop()
        line = "\n" + "  " * indent
        if right[position] < 0:
            number = tree.nodes.number[position]
            pieces.append(f"{line}  ELSE {number}{line}END" if is_open else str(number))
            continue
        children = position + 1, right[position]
        side = int(nesting[children[1]] < nesting[children[0]])
        test = writer.test(branches(tree, position)[side])
        pieces.append(f"{'' if is_open else 'CASE'}{line}  WHEN {test} THEN ")
        pending += [(children[1 - side], indent, True), (children[side], indent + 1, False)]
    return "".join(pieces)
